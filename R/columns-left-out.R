# A column whose `penalty_factor` is Inf is left out of the fit. Its coefficient is a known 0, where
# that of an aliased column is unknown.

# The places of the coefficients that are neither aliased nor left out.
estimated_columns <- function(model) {
  known <- which(!is.na(as.matrix(model$coefficients)[, 1L]))
  known[!known %in% which(model$penalty_factor == Inf)]
}

# A sandwich_basis() of the estimated columns, extended to those left out. No working coefficient
# moves them, so their variance is 0.
with_left_out_columns <- function(basis, model) {
  known <- which(!is.na(as.matrix(model$coefficients)[, 1L]))
  places <- match(basis$kept, known)
  transform <- matrix(0, length(known), length(places))
  transform[places, ] <- basis$transform
  basis[c("kept", "transform")] <- list(known, transform)
  if (!is.null(basis$centre)) basis$centre <- replace(numeric(length(known)), places, basis$centre)
  basis
}

# The inverse of to_basis(): the columns in terms of the working ones, with 0 for those left out.
from_basis <- function(basis, model) {
  estimated <- basis$kept %in% estimated_columns(model)
  identity <- diag(length(basis$kept))
  forward <- to_basis(identity, basis)[estimated, , drop = FALSE]
  backsolve(forward, identity[estimated, , drop = FALSE])
}
