# What is asked of a design's matrix, which is dense, sparse or a remote_matrix().

is_sparse <- function(x) {
  isS4(if (is_remote(x)) x$empty else x)
}

# x %*% b, as a dense matrix.
matrix_product <- function(x, b) {
  UseMethod("matrix_product")
}

#' @export
matrix_product.default <- function(x, b) {
  as.matrix(x %*% b)
}

# The cross-product of the working columns of a `basis` with `values`, a matrix.
correlate <- function(x, basis, values, control) {
  UseMethod("correlate")
}

#' @export
correlate.default <- function(x, basis, values, control) {
  core_correlate(x, basis, values, control)
}

# The basis of columns that are used as they are.
plain_basis <- function(count) {
  list(
    intercept = FALSE, stored = seq_len(count), centres = numeric(count), factors = rep(1, count),
    transform = NULL
  )
}

# Takes a number from each column.
shift_columns <- function(x, shifts) {
  UseMethod("shift_columns")
}

#' @export
shift_columns.default <- function(x, shifts) {
  as.matrix(x) - rep(shifts, each = nrow(x))
}

column_sums <- function(x) {
  if (isS4(x)) Matrix::colSums(x) else colSums(x)
}

active_design <- function(design) {
  active <- active_rows(design$weights)
  if (is.null(active)) {
    return(design)
  }
  check_columns_finite(design)
  design_rows(design, which(active))
}

# The solver finds non-finite predictors in the rows that it sees; this covers the others.
check_columns_finite <- function(design) {
  x <- design$x
  if (is_remote(x) || core_first_nonfinite(if (isS4(x)) x@x else x) == 0) {
    return()
  }
  names <- utils::tail(design$names, ncol(design$x))
  for (j in seq_along(names)) check_finite(design$x[, j], names[j], rownames(design$x))
}

positive_rows <- function(fit) {
  if (is.null(fit$weights)) seq_along(fit$y) else which(fit$weights > 0)
}

# A few rows are enough for a scale.
scale_rows <- 1001L
