# The pseudo-inverse of a symmetric matrix and a `root` of it, with root %*% t(root) the inverse,
# and the `flat` directions that it leaves out. `typical` is as in working_rows().
pseudo_inverse <- function(matrix, typical) {
  scales <- equilibration(matrix, typical)
  scaled <- matrix * tcrossprod(scales)
  # Cholesky's method is ten times as fast, where the matrix is clearly definite.
  factor <- suppressWarnings(chol(scaled, pivot = TRUE, tol = 1e-7))
  if (attr(factor, "rank") == nrow(matrix) && all(diag(factor) > 0)) {
    inverse <- backsolve(factor, diag(nrow(matrix)))
    root <- scales * inverse[order(attr(factor, "pivot")), , drop = FALSE]
    return(list(inverse = tcrossprod(root), root = root, flat = root[, 0L, drop = FALSE]))
  }
  parts <- eigen(scaled, symmetric = TRUE)
  flat <- parts$values <= 1e-11 * parts$values[1L]
  vectors <- scales * parts$vectors
  root <- vectors[, !flat, drop = FALSE] * rep(1 / sqrt(parts$values[!flat]), each = nrow(matrix))
  list(inverse = tcrossprod(root), root = root, flat = vectors[, flat, drop = FALSE])
}

# Scales that give a matrix a unit diagonal, but for entries that are only rounding.
equilibration <- function(matrix, typical) {
  diagonal <- diag(matrix)
  1 / sqrt(pmax(diagonal, (1e-4 * typical)^2 * min(diagonal[1L], max(diagonal)), 1e-280))
}
