# A covariance that the user gives in place of the sandwich.

given_inference <- function(fit, vcov) {
  estimable <- !is.na(flat_coefficients(fit))
  covariance <- with_context(covariance_from(fit, vcov), "`vcov` failed", "lrisk_bad_argument")
  covariance <- unname(covariance_part(covariance, fit, estimable))
  if (!all(is.finite(covariance), diag(covariance) >= 0)) {
    abort_argument("`vcov` must be a finite covariance matrix, with no negative variance.")
  }
  list(
    basis = plain_coordinates(fit), covariance = covariance,
    free = matrix(0, sum(estimable), 0L), problems = NULL, method = "given"
  )
}

# The matrix that `vcov` stands for. `...` goes to a function.
covariance_from <- function(fit, vcov, ...) {
  if (is.null(vcov)) {
    return(stats::vcov(fit))
  }
  if (is.function(vcov)) vcov <- vcov(fit, ...)
  if (inherits(vcov, "lrisk_boot")) stats::vcov(vcov) else as.matrix(vcov)
}

# The part of a `covariance` for the flat_coefficients() that `wanted` marks. It may have or lack
# the aliased ones.
covariance_part <- function(covariance, fit, wanted) {
  b <- flat_coefficients(fit)
  held <- if (nrow(covariance) == length(b)) rep(TRUE, length(b)) else !is.na(b)
  if (!is.numeric(covariance) || any(dim(covariance) != sum(held))) {
    abort_argument(
      "`vcov` must be a covariance matrix with a row and a column for ",
      enumerate(names(b)[!is.na(b)]), "; the result of lrisk_boot() for this fit; or a function of ",
      "the fit that gives either."
    )
  }
  # A symmetric matrix may be named on one side only.
  sides <- list(rownames(covariance), colnames(covariance))
  sides[lengths(sides) == 0L] <- list(unlist(sides))
  places <- lapply(sides, function(labels) {
    label_order(labels, names(b)[held], "coefficient", "vcov")[wanted[held]]
  })
  covariance[places[[1L]], places[[2L]], drop = FALSE]
}
