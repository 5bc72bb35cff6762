# Values that are given by coefficient, asset, constraint or row. Names decide where there are any,
# and one that matches nothing is an error. util-dates.R does the same for dates.

#' A vector of values, named by their labels
#'
#' @param x A vector, a list of single values, a table, a matrix, data frame or series with one row
#'   or one column, or a data frame of labels and values.
#' @param name A string: what to call `x` in messages.
#' @return A vector, whose names are the labels that `x` had along its length. Anything else is
#'   returned as it is, for the caller to refuse.
#' @noRd
labelled_vector <- function(x, name) {
  if (is_matrix_object(x)) x <- as.matrix(x)
  if (is.data.frame(x)) x <- labelled_matrix(x, name)
  if (identical(class(x), "list") && all(lengths(x) == 1L)) x <- unlist(lapply(x, unname))
  if (any(!is.atomic(x), is.null(x))) {
    return(x)
  }
  index <- if (inherits(x, "zoo")) attr(x, "index")
  x <- read_column(x, name)
  if (is.null(dim(x))) {
    return(if (is_categorical(index)) stats::setNames(x, index) else x)
  }
  if (sum(dim(x) > 1L) > 1L) x else drop_with_labels(x)
}

# An array of one row or one column as a named vector.
drop_with_labels <- function(x) {
  # One value may have a label on either side, of which the column's says what kind of value it is.
  along <- if (length(x) > 1L) which.max(dim(x)) else Position(Negate(is.null), dimnames(x))
  stats::setNames(as.vector(x), if (!is.na(along)) dimnames(x)[[along]])
}

# A data frame as a matrix. A single column of text among its numbers labels its rows.
labelled_matrix <- function(x, name) {
  x <- as.data.frame(x)
  text <- vapply(x, function(column) is.character(column) || is.factor(column), NA)
  labels <- if (sum(text) == 1L && ncol(x) > 1L) as.character(x[[which(text)]])
  values <- numeric_columns(if (is.null(labels)) x else x[!text])
  if (!is.null(labels)) rownames(values) <- labels
  # Row numbers that are left from taking a subset are no labels.
  if (is.null(labels) && !is.character(attr(x, "row.names"))) rownames(values) <- NULL
  values
}

#' Put labelled values in the order of the items that they are for
#'
#' @param labels A character vector with a label for each value.
#' @param items A list of the items' `names`, their `noun`, and any `aliases`: a list of further
#'   names for them, from the most general, each of which may stand for several.
#' @param argument A string: the argument that has the values.
#' @param complete A logical value: must every item have a value?
#' @return An integer vector with the place of each item's value, or `NA` if it has none.
#' @noRd
match_labels <- function(labels, items, argument, complete = FALSE) {
  if (identical(labels, items$names)) {
    return(seq_along(labels))
  }
  check_labels_known(labels, items, argument)
  places <- rep(NA_integer_, length(items$names))
  # An item's own name overrides a more general one.
  for (names in c(items$aliases, list(items$names))) {
    found <- match(names, labels)
    places[!is.na(found)] <- found[!is.na(found)]
  }
  if (complete && anyNA(places)) {
    abort_argument("`", argument, "` has no value for ", enumerate(items$names[is.na(places)]), ".")
  }
  places
}

# The same for `labels` that may be NULL, in which case the values are in order.
label_order <- function(labels, names, noun, argument, count = length(names)) {
  if (is.null(labels) || is.null(names)) {
    return(seq_len(count))
  }
  match_labels(labels, list(names = names, noun = noun), argument, complete = TRUE)
}

check_labels_known <- function(labels, items, argument) {
  check_distinct_labels(labels, argument)
  unknown <- setdiff(labels, c(items$names, unlist(items$aliases)))
  if (length(unknown) > 0L) {
    abort_argument(
      "`", argument, "` names ", enumerate(unknown), ", but the ", plural_of(items$noun), " are ",
      enumerate(items$names), "."
    )
  }
  shared <- intersect(labels, items$names[duplicated(items$names)])
  if (length(shared) > 0L) {
    abort_argument(
      "`", argument, "` names ", enumerate(shared), ", which several ", plural_of(items$noun),
      " are called."
    )
  }
}

check_distinct_labels <- function(labels, argument) {
  if (!all(nzchar(labels) & !is.na(labels))) {
    abort_argument("`", argument, "` must name all of its values, or none.")
  }
  if (anyDuplicated(labels) > 0L) {
    abort_argument(
      "`", argument, "` names ", enumerate(unique(labels[duplicated(labels)])), " twice."
    )
  }
}

#' A value for each item
#'
#' @param values A numeric vector from `labelled_vector()`, or `NULL`. Without names it has one
#'   value for each of the items' `slopes`, or one for them all.
#' @param items A list as for `match_labels()`. It also marks the `slopes`, which are all but the
#'   intercepts, and has the number of `classes` that share unnamed values.
#' @param otherwise A number: the value of the items that are given none.
#' @inheritParams match_labels
#' @noRd
align_values <- function(values, items, argument, otherwise) {
  result <- rep(otherwise, length(items$names))
  if (!is.null(names(values))) {
    places <- match_labels(names(values), items, argument)
    return(replace(result, !is.na(places), values[places[!is.na(places)]]))
  }
  count <- sum(items$slopes) / items$classes
  if (length(values) > 1L && length(values) != count) {
    abort_argument(
      "`", argument, "` must be one number, be named, or have one value for each ", items$noun,
      if (!all(items$slopes)) " but the intercept", ": ", count, ", not ", length(values), "."
    )
  }
  if (is.null(values)) result else replace(result, items$slopes, values)
}

# Items that have only their own names.
plain_items <- function(names, noun) {
  list(names = names, slopes = rep(TRUE, length(names)), noun = noun, classes = 1L)
}

# The columns of a matrix `x` in the order of those of `model`, if both name them all.
in_column_order <- function(x, model, name) {
  named <- function(labels) if (all(nzchar(labels))) labels
  places <- label_order(named(colnames(x)), named(colnames(model)), "column", name, ncol(x))
  x[, places, drop = FALSE]
}

# Ranks from 1 without gaps, which ties share.
dense_ranks <- function(x) {
  match(x, sort(unique(x)))
}
