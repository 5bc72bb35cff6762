# The one reader of columns. Every variable of a formula, matrix, sample, new row or shard passes
# through read_column(), and so do weights, offsets and groups.

# `x` as values whose storage means what its class does: NA wherever it is missing, and with no
# times or value labels. Factors, dates and amounts keep their class. A plain vector is not read.
read_column <- function(x, name) {
  if (is_plain(x) || !is.atomic(x)) {
    return(x)
  }
  check_storage(x, name)
  x <- series_values(mark_missing(x))
  if (inherits(x, "haven_labelled")) x <- c(unclass(x))
  reveal_numbers(x, name)
}

is_plain <- function(x) {
  is.factor(x) || !(is.object(x) || is.complex(x) || is.raw(x)) && is.null(attr(x, "tsp"))
}

# Stores NA wherever the class of `x`, or of a part of it, calls a value missing.
mark_missing <- function(x) {
  if (is.data.frame(x) || identical(class(x), "list")) {
    return(`oldClass<-`(replace(unclass(x), TRUE, lapply(x, mark_missing)), oldClass(x)))
  }
  if (!is.atomic(x) || !may_hide_missing(x)) {
    return(x)
  }
  if (inherits(x, "haven_labelled_spss")) {
    return(without_missing_codes(x))
  }
  stored <- unclass(x)
  missing <- is.na(x)
  hidden <- if (length(missing) == length(stored)) which(as.vector(missing) & !is.na(stored))
  if (length(hidden) == 0L) x else `oldClass<-`(replace(stored, hidden, NA), oldClass(x))
}

# The classes named store their missing values as NA, or are refused.
may_hide_missing <- function(x) {
  is.object(x) && !inherits(x, c("factor", "Date", "POSIXct", "difftime", "poly", "integer64"))
}

# A labelled vector with NA for the codes that an SPSS file declares missing. is.na() knows them
# only where haven is loaded, which it need not be on a worker or after readRDS().
without_missing_codes <- function(x) {
  stored <- unclass(x)
  range <- attr(x, "na_range")
  missing <- stored %in% attr(x, "na_values")
  if (!is.null(range)) missing <- missing | (stored >= range[1L] & stored <= range[2L])
  structure(
    replace(stored, which(missing), NA),
    na_values = NULL, na_range = NULL, class = setdiff(class(x), "haven_labelled_spss")
  )
}

# Evaluates `expr` in `data` and then `env`, with the missing values of its variables marked, so
# that log(x) is missing wherever `x` is.
eval_columns <- function(expr, data, env) {
  indirect <- any(c("get", "eval") %in% all.names(expr))
  named <- if (indirect) resolve_lookups(expr, data, env) else expr
  values <- variable_values(expression_variables(named), data, env)
  marked <- lapply(values[vapply(values, function(x) is.object(x) || is.list(x), NA)], mark_missing)
  if (length(marked) == 0L) {
    eval(expr, data, env)
  } else if (is.environment(data)) {
    eval(expr, marked, data)
  } else {
    eval(expr, replace(as.list(data), names(marked), marked), env)
  }
}

# A named list of the variables' values, with NULL for those that have none.
variable_values <- function(names, data, env) {
  inside <- if (is.environment(data)) logical(length(names)) else names %in% names(data)
  if (is.list(data) && all(inside)) {
    return(.subset(data, names))
  }
  if (is.environment(data)) env <- data
  outside <- lapply(stats::setNames(nm = names[!inside]), function(name) {
    bound_value(name, env)[[1L]]
  })
  c(if (any(inside)) .subset(data, names[inside]), outside)
}

# model.matrix() reads a column's storage, whatever its class. Ask the class for the numbers.
reveal_numbers <- function(x, name) {
  if (!is.object(x) || is_categorical(x) || !is.null(dim(x))) {
    return(x)
  }
  numbers <- with_context(as.double(x), paste(enumerate(name), "cannot be read as numbers"))
  if (identical(numbers, as.double(unclass(x)))) x else numbers
}

# The numbers that a numeric or logical vector stands for, as plain doubles. A plain double vector
# is not copied.
as_numbers <- function(x, name, rows = NULL) {
  if (is_matrix_object(x)) x <- as.matrix(x)
  if (is.data.frame(x) && ncol(x) == 1L) x <- x[[1L]]
  values <- read_column(x, name)
  if (is.character(values) || is.factor(values)) check_no_bad_cells(values, name, rows)
  if (!holds_amounts(values) || !is_one_column(values)) {
    abort_data("`", name, "` must be a numeric vector, not ", describe_value(x), ".", column = name)
  }
  as.double(values)
}

holds_amounts <- function(x) {
  is.numeric(x) || is.logical(x) || inherits(x, "difftime")
}

# integer64 keeps its bits in doubles, which read as numbers near 1e-320.
check_storage <- function(x, name) {
  if (inherits(x, "integer64") || is.complex(x) || is.raw(x)) {
    abort_data(
      enumerate(name), " is of class ", class(x)[1L], ", which is not stored as ordinary numbers. ",
      "Convert it first, for example with as.numeric().",
      column = name
    )
  }
}

check_weights <- function(weights, n, rows = NULL) {
  if (is.null(weights)) {
    return(NULL)
  }
  weights <- check_length(as_numbers(weights, "weights", rows), "weights", n)
  check_finite(weights, "weights", rows)
  if (min(weights) < 0) {
    abort_value(weights, which.max(weights < 0), "weights", rows, "Weights cannot be negative.")
  }
  total <- sum(weights)
  if (total == 0 || total == Inf) {
    abort_data("`weights` must have a positive, finite sum, not ", total, ".", column = "weights")
  }
  weights
}
