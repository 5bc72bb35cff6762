# The one reader of columns.

# The numbers that a numeric or logical vector stands for, as plain doubles. A plain double vector
# is not copied.
as_numbers <- function(x, name) {
  check_storage(x, name)
  if (!(is.numeric(x) || is.logical(x) || inherits(x, "difftime")) || !is_one_column(x)) {
    abort_data("`", name, "` must be a numeric vector, not ", describe_value(x), ".", column = name)
  }
  as.double(x)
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
  weights <- check_length(as_numbers(weights, "weights"), "weights", n)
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
