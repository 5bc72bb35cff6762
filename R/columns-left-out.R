# A column whose `penalty_factor` is Inf is left out of the fit. Its coefficient is a known 0, where
# that of an aliased column is unknown.

# The places of the coefficients that are neither aliased nor left out.
estimated_columns <- function(model) {
  known <- which(!is.na(as.matrix(model$coefficients)[, 1L]))
  known[!known %in% which(model$penalty_factor == Inf)]
}
