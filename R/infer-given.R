# A covariance that the user gives in place of the sandwich.

# The arguments are those of fit_inference(). A covariance that is taken as it is comes with the
# fit's `own` inference, if that is needed to tell which tests to withhold.
given_inference <- function(fit, vcov, env, method, cluster) {
  if (!method %in% c("auto", "plain") || !is.null(cluster)) {
    abort_argument(
      "`vcov` replaces the package's own methods. Leave out `cluster`, and `method` unless it is ",
      "\"plain\"."
    )
  }
  is_boot <- inherits(vcov, "lrisk_boot")
  wants_own <- method == "auto" && (!is_boot && !is_smooth_mean(fit) || may_be_untested(fit))
  own <- if (wants_own) own_inference(fit, env, "auto", dependent = FALSE)
  allows_for_leverage <- !is_boot && needs_own_tests(own)
  covariance <- suppressWarnings(
    given_covariance(fit, vcov), if (allows_for_leverage) "lrisk_inference" else character()
  )
  if (allows_for_leverage && !is_own_covariance(covariance, own)) {
    return(with_given_covariance(own, covariance))
  }
  list(
    coordinates = plain_coordinates(fit), covariance = covariance,
    free = matrix(0, nrow(covariance), 0L), problems = NULL, method = "given", own = own
  )
}

# That of the coefficients that are not aliased.
given_covariance <- function(fit, vcov) {
  covariance <- with_context(covariance_from(fit, vcov), "`vcov` failed", "lrisk_bad_argument")
  covariance <- unname(covariance_part(covariance, fit, !is.na(flat_coefficients(fit))))
  if (!all(is.finite(covariance), diag(covariance) >= 0)) {
    abort_argument("`vcov` must be a finite covariance matrix, with no negative variance.")
  }
  covariance
}

# Whether few rows may carry some hypothesis, so that no sandwich alone can test it.
needs_own_tests <- function(own) {
  identical(own$method, "auto") && !is.null(own$high_leverage) &&
    (needs_pooling(own) || own$parts$discrete)
}

is_own_covariance <- function(covariance, own) {
  loadings <- coefficient_loadings(own$coordinates)
  isTRUE(all.equal(covariance, loadings %*% tcrossprod(error_covariance(own), loadings)))
}

# The estimators of the package sandwich build on the plain sandwich, and so fail where that does.
# There, a given `covariance` says only by how much dependence raises the plain one. The `own`
# inference for independent rows does the rest.
with_given_covariance <- function(own, covariance) {
  back <- working_loadings(own$work)
  given <- back %*% tcrossprod(covariance, back)
  own$corrected <- error_covariance(own)
  own$baseline <- plain_sandwich(own)
  replace(own, c("covariance", "bias"), list(given, NULL))
}

# By what factor the covariance of combinations exceeds its `baseline`, on average over their
# directions (Rao and Scott 1981). It is at least 1.
design_effect <- function(loadings, inference) {
  if (is.null(inference[["baseline"]])) {
    return(1)
  }
  root <- pseudo_inverse(loadings %*% tcrossprod(inference$baseline, loadings), 0)$root
  directions <- crossprod(root, loadings)
  max(mean(rowSums((directions %*% inference$covariance) * directions)), 1, na.rm = TRUE)
}

# For each combination, the corrected sandwich's standard error with the design effect of a given
# covariance; or 0 if none was given.
corrected_errors <- function(loadings, inference) {
  if (is.null(inference[["corrected"]])) {
    return(0)
  }
  variances <- function(covariance) rowSums((loadings %*% covariance) * loadings)
  effects <- pmax(variances(inference$covariance) / variances(inference$baseline), 1, na.rm = TRUE)
  sqrt(variances(inference$corrected) * effects)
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
  # A bootstrap of several levels has the coefficients of them all.
  at_level <- paste(fit[["p"]], names(b), sep = ":")
  if (all(at_level %in% rownames(covariance))) {
    covariance <- unname(covariance[at_level, at_level, drop = FALSE])
  }
  held <- if (nrow(covariance) == length(b)) rep(TRUE, length(b)) else !is.na(b)
  if (!is.numeric(covariance) || any(dim(covariance) != sum(held))) {
    abort_argument(
      "`vcov` must be a covariance matrix with a row and a column for ",
      enumerate(names(b)[!is.na(b)]),
      "; the result of lrisk_boot() for this fit; or a function of ",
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
