#' Use a fit with sandwich, lmtest and emmeans
#'
#' `estfun()` and `bread()` include the [rank term][lrisk_inference], so `sandwich::sandwich()` is
#' [vcov()], and `sandwich::vcovCL()` allows for clustered rows. Pass the result to
#' `lmtest::coeftest()`, or as `vcov` to [summary.lrisk_fit()]. A fit has no hat values, so the
#' types of covariance are `"HC0"` and `"HC1"`. A fit with `groups` has no scores by row, and its
#' own `vcov()` is by group.
#'
#' For binomial counts, `estfun()` sums the scores of each row's trials, as it does for [glm()]. So
#' `vcovCL()` takes a cluster for each row, and `sandwich::sandwich()` takes the rows as the
#' independent draws, which allows for overdispersion. `vcov()` and `vcovHC()` take the trials.
#'
#' `emmeans::emmeans()` takes a formula fit or a [shortfall][lrisk_shortfall()], and another
#' covariance as `vcov.`. For a multinomial fit it gives probabilities, with the classes as a factor
#' named after the response. For binomial counts it weighs cells by their trials, but holds a
#' covariate at its mean over the rows, as it does for [glm()].
#'
#' A fit does not keep the environment that it was made in. If its data is local to a function, give
#' `vcovCL()` the clusters as a vector, and give `emmeans()` the `data` if the formula transforms a
#' predictor.
#'
#' @examplesIf requireNamespace("sandwich", quietly = TRUE)
#' fit <- lrisk_fit(weight ~ Time + Diet, ChickWeight, extremile(2))
#' summary(fit, vcov = sandwich::vcovCL(fit, cluster = ChickWeight$Chick), rows = 0)
#' @name lrisk_interop
NULL

# nolint start: object_name_linter.

#' @exportS3Method sandwich::estfun
estfun.lrisk_fit <- function(x, ...) {
  stats::naresid(x$na.action, fit_sandwich(x, parent.frame())$scores)
}

#' @exportS3Method sandwich::bread
bread.lrisk_fit <- function(x, ...) {
  fit_sandwich(x, parent.frame())$bread
}

# The default method takes each score for a residual times the row's predictors; these are not.
#' @exportS3Method sandwich::vcovHC
vcovHC.lrisk_fit <- function(x, type = c("HC0", "HC1"), ...) {
  check_dots_empty(...)
  adjust <- check_choice(type, "type", c("HC0", "HC1")) == "HC1"
  if (!has_trials(x) || !is.null(x$by_group)) {
    return(sandwich::sandwich(x, adjust = adjust))
  }
  covariance <- stats::vcov(check_has_rows(x), complete = FALSE)
  if (adjust) covariance * x$ntrials / (x$ntrials - ncol(covariance)) else covariance
}

# The default method needs the coefficients as a vector.
#' @exportS3Method lmtest::coeftest
coeftest.lrisk_fit <- function(x, vcov. = NULL, df = NULL, ...) {
  if (is.null(vcov.)) vcov. <- stats::vcov(x)
  if (is.function(vcov.)) vcov. <- vcov.(x, ...)
  x$coefficients <- flat_coefficients(x)
  lmtest::coeftest.default(x, vcov. = vcov., df = df)
}

#' @exportS3Method emmeans::recover_data
recover_data.lrisk_fit <- function(object, ..., params = "pi") {
  terms <- stats::delete.response(check_formula_fit(object)$terms)
  constants <- names(Filter(Negate(is.function), as.list(environment(terms))))
  data <- emmeans::recover_data(
    object$call, terms, object$na.action, ...,
    frame = object$model, params = c(params, constants)
  )
  # Proportional means weigh a cell by its trials.
  if (has_trials(object) && is.data.frame(data) && nrow(data) == length(object$weights)) {
    data[["(weights)"]] <- object$weights
  }
  data
}

#' @exportS3Method emmeans::emm_basis
emm_basis.lrisk_fit <- function(object, trms, xlev, grid, ..., vcov. = stats::vcov) {
  # emmeans adds offsets itself.
  object$inputs["offset"] <- list(NULL)
  design <- newdata_design(object, grid)
  b <- flat_coefficients(object)
  basis <- list(
    X = as.matrix(design$x), bhat = unname(b), nbasis = estimability::all.estble,
    V = if (is.function(vcov.)) vcov.(object) else vcov.,
    dffun = function(k, dfargs) Inf, dfargs = list(),
    misc = link_labels(object$loss)
  )
  if (nrow(basis$V) == length(b)) basis$V <- basis$V[!is.na(b), !is.na(b), drop = FALSE]
  if (anyNA(b)) {
    basis$nbasis <- estimability::nonest.basis(as.matrix(active_design(fit_design(object))$x))
  }
  if (is.matrix(object$coefficients)) probability_basis(basis, object, design) else basis
}

#' @exportS3Method emmeans::recover_data
recover_data.lrisk_shortfall <- recover_data.lrisk_fit

#' @exportS3Method emmeans::emm_basis
emm_basis.lrisk_shortfall <- emm_basis.lrisk_fit

# nolint end

# What emmeans needs to take results back to the scale of the response.
link_labels <- function(loss) {
  link <- loss_link(loss)$name
  if (link %in% c("identity", "softmax")) {
    return(list())
  }
  family <- if (loss_support(loss) == "binary") "binomial" else loss$name
  emmeans::.std.link.labels(list(link = link, family = family), list())
}

# Takes the probability of each class at each row of the grid as a parameter, by the delta method.
probability_basis <- function(basis, fit, design) {
  if (!is.null(fit$offset)) abort_argument("emmeans() takes no multinomial fit with an offset.")
  p <- inverse_link(fit$loss, design_link(design, fit$coefficients))
  x <- basis$X[, !is.na(fit$coefficients[, 1L]), drop = FALSE]
  classes <- seq_len(ncol(p))
  jacobian <- do.call(rbind, lapply(classes, function(k) {
    do.call(cbind, lapply(classes, function(j) p[, k] * ((j == k) - p[, j]) * x))
  }))
  known <- rep(estimability::is.estble(basis$X, basis$nbasis), ncol(p))
  jacobian <- jacobian[known, , drop = FALSE]
  basis[c("X", "bhat", "V", "nbasis", "misc")] <- list(
    diag(length(p)), replace(as.vector(p), !known, NA), jacobian %*% tcrossprod(basis$V, jacobian),
    if (all(known)) estimability::all.estble else diag(length(p))[, !known, drop = FALSE],
    list(ylevs = stats::setNames(list(fit$classes), all.vars(fit$terms)[1L]))
  )
  basis
}
