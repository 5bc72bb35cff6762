# Pairs values that were computed for some rows with those rows: by date, by name or by position.

describe_rows <- function(x) {
  list(count = NROW(x), dates = table_dates(x), labels = distinct_row_names(x))
}

# The distinct names of the rows, or NULL. The numbers 1, 2, 3 in order are no names.
distinct_row_names <- function(x) {
  if (is.data.frame(x) && .row_names_info(x) <= 0L) {
    return(NULL)
  }
  labels <- if (is.null(dim(x)) && is.atomic(x)) names(x) else rownames(x)
  if (!anyDuplicated(labels) && !isTRUE(all(labels == seq_along(labels)))) labels
}

# `x`, which is called `name`, in the order of the rows of `owner`, whose describe_rows() is
# `wanted`.
in_row_order <- function(x, name, wanted, owner) {
  order <- row_order(describe_rows(x), wanted, c(name, owner))
  if (is.null(order)) x else take_rows(series_values(x), order)
}

# Where each `wanted` row is among the `given` ones, or NULL if they pair by position. Both are as
# from describe_rows(), and `names` says whose they are.
row_order <- function(given, wanted, names) {
  # A difference in length has a message of its own.
  if (given$count != wanted$count) {
    NULL
  } else if (!is.null(given$dates) && !is.null(wanted$dates)) {
    date_order(given$dates, wanted$dates, names)
  } else if (is.null(wanted$labels)) {
    order <- match(seq_len(wanted$count), given$labels)
    if (!anyNA(order)) order
  } else if (!is.null(given$labels)) {
    as_dates <- function(labels) list(unit = "label", values = labels, zoned = FALSE)
    date_order(as_dates(given$labels), as_dates(wanted$labels), names)
  }
}

# split() by `codes` from 1 to `count`, without the cost of making a factor of them.
split_by_code <- function(x, codes, count) {
  attributes(codes) <- list(levels = as.character(seq_len(count)), class = "factor")
  `names<-`(split.default(x, codes), NULL)
}
