# Standard errors are sums over the rows of vectors the size of the coefficients. These are
# described here and formed in the core, a few at a time, so that no matrix of them is held.

#' A vector for each of some rows
#'
#' Vector `i` is `scales[i]` times the sum of `factors[i, ] %x% x[rows[i], ]`, the `terms` and the
#' `squares`.
#'
#' @param columns A list of `x`, a working_basis() of it without a transform, and a `control`.
#' @param rows An integer vector, best increasing.
#' @param factors A numeric matrix with a row for each of `rows`, or a vector for one column.
#' @param terms A list of block_term()s.
#' @param squares `NULL`, or a list that adds `multiples[i] * pulls * (x[rows[i], ] - means)^2`.
#' @noRd
row_vectors <- function(columns, rows, factors, terms = list(), squares = NULL) {
  list(
    columns = columns, rows = rows, stored_rows = rows, factors = factors, terms = terms,
    squares = squares, scales = NULL
  )
}

# The same vectors, with a copy of their own rows. Passes over scattered rows are slow.
gather_rows <- function(vectors) {
  columns <- vectors$columns
  if (is.matrix(columns$x)) {
    vectors$columns$x <- core_gather_rows(columns$x, vectors$stored_rows, columns$control)
    vectors$stored_rows <- seq_along(vectors$rows)
  }
  vectors
}

# Adds `multiples[i] * table[blocks[i], ]` to vector i. The core reads the table by block.
block_term <- function(blocks, multiples, table) {
  list(blocks = blocks, multiples = multiples, table = t(table))
}

# The columns of a dense matrix, as they are.
plain_columns <- function(x, control) {
  d <- ncol(x)
  basis <- list(intercept = FALSE, stored = seq_len(d), centres = numeric(d), factors = rep(1, d))
  list(x = x, basis = basis, control = control)
}

# The rows of a dense matrix.
matrix_vectors <- function(x, control) {
  row_vectors(plain_columns(x, control), seq_len(nrow(x)), rep(1, nrow(x)))
}

scale_vectors <- function(vectors, scales) {
  if (!is.null(scales)) {
    vectors$scales <- if (is.null(vectors$scales)) scales else vectors$scales * scales
  }
  vectors
}

# The vectors at the `places` of the list.
pick_vectors <- function(vectors, places) {
  pick <- function(part, fields) replace(part, fields, lapply(part[fields], take_rows, places))
  vectors <- pick(vectors, c("rows", "stored_rows", "factors", "scales"))
  vectors$terms <- lapply(vectors$terms, pick, c("blocks", "multiples"))
  if (!is.null(vectors$squares)) vectors$squares <- pick(vectors$squares, "multiples")
  vectors
}

# The passes over the vectors, which src/r_scores.cpp describes.
vector_gram <- function(vectors) {
  vector_pass(vectors, "core_vector_gram")
}

vector_total <- function(vectors) {
  vector_pass(vectors, "core_vector_total")
}

vector_sums <- function(vectors, blocks, count) {
  vector_pass(vectors, "core_vector_sums", count = count, blocks = blocks)
}

vector_products <- function(vectors, directions) {
  vector_pass(vectors, "core_vector_products", directions, by_vector = TRUE)
}

product_squares <- function(vectors, directions) {
  vector_pass(vectors, "core_product_squares", directions, by_vector = TRUE)
}

product_fourths <- function(vectors, directions) {
  vector_pass(vectors, "core_product_fourths", directions)
}

# Runs the function named `pass` where the columns are. `blocks` has a number for each vector. The
# result has a row for each if it is `by_vector`, and otherwise is a sum over them.
vector_pass <- function(vectors, pass, ..., blocks = NULL, by_vector = FALSE) {
  UseMethod("vector_pass", vectors$columns$x)
}

#' @export
vector_pass.default <- function(vectors, pass, ..., blocks = NULL, by_vector = FALSE) {
  pass <- get(pass, topenv(), mode = "function")
  if (is.null(blocks)) pass(vectors, ...) else pass(vectors, blocks, ...)
}

# The sum of the outer products, over a list of sets of vectors.
total_gram <- function(sets) {
  Reduce(`+`, lapply(sets, vector_gram))
}

# Unlike scale_vectors(), this leaves alone the terms that are added later.
scale_factors <- function(vectors, scales) {
  vectors$factors <- scales * vectors$factors
  vectors
}
