#' Standard errors, confidence intervals and tests for a fit
#'
#' `vcov()` estimates the covariance matrix of the coefficients, and `confint()` gives their
#' confidence intervals. [summary()][summary.lrisk_fit], [anova()][anova.lrisk_fit],
#' [predict()][predict.lrisk_fit] and [tidy()][lrisk_tidiers] use the same methods.
#'
#' The estimand is the minimiser of the L-risk in the population, and the model need not be
#' correctly specified. The covariance is a sandwich (robust) estimator. Its Hessian has an
#' additional *rank term*, because a change in the coefficients also changes the ranks of the
#' losses, and hence their weights. With `uniform()` that term vanishes, and the result is that of
#' `sandwich::sandwich()` for [lm()] or [glm()]. `vignette("inference", package = "lrisk")` gives
#' the formula, and the measured size of the tests and coverage of the intervals.
#'
#' * Observations are assumed to be independent, unless they are clustered or form a time series.
#' * Weights are treated as sampling weights, so their scale does not matter.
#' * With binomial counts, the trials are the independent observations. To allow for overdispersion,
#'   give each row its own `cluster`.
#' * With `groups`, the groups are the independent observations. If the groups are
#'   [fixed][lrisk_fit], the rows are treated as a stratified sample.
#' * With `smoothing`, the estimand is the minimiser of the smoothed L-risk.
#' * The absolute and quantile losses use a kernel estimate of the residuals' density at zero.
#' * Under a custom spectrum whose density is unbounded, the standard errors tend to be too small.
#' * The pages on [trimmed fits][trimmed], [constraints] and [smooth terms][smooths] describe their
#'   own standard errors.
#'
#' An L-risk is not a likelihood, so there is no `logLik()` or `AIC()`. Compare fits on new data
#' with [lrisk_compare()].
#'
#' @section Methods:
#' The coefficient of a skewed predictor or a rare factor level is determined by a few high-leverage
#' observations in the tail, and the uncorrected sandwich variance is then far too small. The
#' *effective sample size* of an estimate is the number of observations that effectively determine
#' it.
#'
#' | `method` | Covariance | Tests and intervals |
#' |---|---|---|
#' | `"plain"` | the uncorrected sandwich | Wald |
#' | `"corrected"` | the sandwich corrected for leverage | Wald |
#' | `"score"` | corrected | the score test, and intervals that invert it |
#' | `"auto"` | corrected | Wald if the effective sample size is 15 or more, and otherwise score |
#'
#' For `uniform()` with a smooth loss, `"auto"` means `"plain"`. If the losses take few distinct
#' values, it means `"score"`.
#'
#' The score test refits the model under the null hypothesis. Its interval takes about ten fits,
#' need not be symmetric, and is infinite on a side where the data reject no value. It contains 0
#' exactly when the test does not reject. A coefficient table then shows the standard error implied
#' by the test, which is the estimate divided by its z value, and not that of `vcov()`. If that z
#' value is under 0.5, the table shows the distance to the 95% limit on the side of 0, divided by
#' 1.96.
#'
#' To limit the computing time, `"auto"` uses the score test for at most 50 coefficients, starting
#' with the smallest effective sample sizes, and for fewer in a large model. It does not use it for
#' predictions. Those remaining estimates get Student's t intervals, with about as many degrees of
#' freedom as their effective sample size. An interval therefore never depends on which others were
#' requested. `"score"` has no such limits.
#'
#' Printed tables say where score tests were used. Other results then have an attribute `"method"`,
#' with `"Wald"` or `"score"` for each row.
#'
#' @section Dependent observations:
#' For a fit to a [time series][lrisk_fit], every method but `"plain"` is robust to
#' heteroscedasticity and autocorrelation (HAC), using the equal-weighted cosine estimator of the
#' long-run variance (Lazarus et al. 2018). Fewer cosines are used for a more persistent series, and
#' the covariance includes Student's correction for their number. The errors must be stationary, and
#' the series must be long relative to its autocorrelation: 100 observations are too few for an
#' autocorrelation of 0.9. If rows were left out of the fit, their neighbours are treated as
#' consecutive.
#'
#' The estimators of the package sandwich, such as `NeweyWest()` and `vcovCL()`, have no correction
#' for leverage. If one is given as `vcov`, it is used unchanged for estimates with an effective
#' sample size of 15 or more. The others get the score test, rescaled by the ratio of the given
#' standard error to the uncorrected sandwich one. With `method = "plain"` any `vcov` is used
#' unchanged, and so is a bootstrap by default.
#'
#' @section When results are unreliable or missing:
#' Each case below gives a warning that says what to do. It has the class `lrisk_inference` and the
#' class in the table. The first two cases affect only `vcov()` and the Wald tests that other
#' packages, such as emmeans and car, build on it.
#'
#' | Case | Class | Result |
#' |---|---|---|
#' | An effective sample size under 5; for `"plain"`, under 8 | `lrisk_thin_tail` | unreliable |
#' | Losses with few distinct values | `lrisk_tied_losses` | unreliable |
#' | Under 10 tail observations per coefficient | `lrisk_thin_tail` | unreliable Wald tests |
#' | At most one per coefficient, or a spectrum with a point mass | `lrisk_thin_tail` | `NA` |
#' | Separated classes | `lrisk_separation` | `NA` |
#' | A constant fit | `lrisk_collapsed` | only `confint()`, and not for a classifier |
#' | Coefficients that the tail does not identify | `lrisk_not_unique` | only a score test |
#' | Coefficients fixed by [constraints]; all, under an active cap | `lrisk_binding` | `NA` |
#' | A lasso or elastic-net penalty | `lrisk_l1_penalty` | `NA` |
#' | A ridge penalty whose bias is over 0.25 standard errors | `lrisk_penalty` | no tests |
#' | A between-group term, if `fixed_groups` was guessed | `lrisk_guessed_groups` | no test |
#' | A trimmed classifier, or a trimmed fit with `groups` | `lrisk_not_convex` | `NA` |
#' | [Shards][lrisk_shards] that are no longer loaded | `lrisk_sharded` | `NA` |
#' | A fit that has not converged | `lrisk_not_converged` | `NA` |
#'
#' Under a ridge penalty, any `method` but `"auto"` gives tests and intervals for the penalised
#' population minimiser. They do not tell you whether a term has an effect.
#'
#' One failure gives no warning, because a sample cannot reveal it: the population minimiser may
#' depend on rare, extreme observations that the sample does not contain.
#'
#' @param object A fit from [lrisk_fit()] or [lrisk_fit_xy()].
#' @param complete A logical value: keep rows and columns of `NA` for aliased coefficients?
#' @param parm A character or numeric vector: the names or positions of the coefficients. The
#'   default is all of them.
#' @param level A number strictly between 0 and 1: the confidence level.
#' @param ... Must be empty; a misspelt argument is an error.
#' @param vcov `NULL`, or a replacement for the sandwich estimator: a covariance matrix of the
#'   coefficients, the result of [lrisk_boot()], or a function of the fit that returns either, such
#'   as `sandwich::NeweyWest`; see "Dependent observations" in [lrisk_inference].
#' @param method A string: `"auto"`, `"corrected"`, `"score"` or `"plain"`; see Methods in
#'   [lrisk_inference].
#' @param cluster `NULL`, or the labels for cluster-robust standard errors: a vector with one label
#'   for each row, or a formula such as `~id`.
#' @return Matrices with a row for each coefficient. Multinomial coefficients are named
#'   `class:column`, class by class.
#' @references
#' Chung, E. and Romano, J. P. (2013). Exact and asymptotically robust permutation tests. *Annals of
#' Statistics*.
#'
#' Lazarus, E., Lewis, D. J., Stock, J. H. and Watson, M. W. (2018). HAR inference: recommendations
#' for practice. *Journal of Business and Economic Statistics*.
#' @seealso `vignette("inference", package = "lrisk")`, [lrisk_boot()], [anova.lrisk_fit()] and
#'   [lrisk_interop].
#' @examples
#' fit <- lrisk_fit(stations ~ mag + poly(depth, 2), quakes, spectrum = superquantile(0.8))
#' sqrt(diag(vcov(fit)))
#' confint(fit, "mag")
#'
#' growth <- lrisk_fit(weight ~ Time, ChickWeight, extremile(2))
#' confint(growth, cluster = ~Chick)
#' @name lrisk_inference
NULL

#' @rdname lrisk_inference
#' @importFrom stats vcov
#' @export
vcov.lrisk_fit <- function(object, complete = TRUE, ..., method = "auto", cluster = NULL) {
  check_dots_empty(...)
  check_flag(complete, "complete")
  object <- check_model(object, "object")
  inference <- fit_inference(object, NULL, parent.frame(), method, cluster)
  warn_problems(c(inference$problems, coefficient_caveats(inference, object)))
  kept <- complete | !is.na(c(object$coefficients))
  coefficient_covariance(inference, object)[kept, kept, drop = FALSE]
}

#' @rdname lrisk_inference
#' @importFrom stats confint
#' @export
confint.lrisk_fit <- function(object, parm, level = 0.95, ..., vcov = NULL, method = "auto",
                              cluster = NULL) {
  check_dots_empty(...)
  level <- check_level(level)
  object <- check_model(object, "object")
  inference <- fit_inference(object, vcov, parent.frame(), method, cluster, for_limits = TRUE)
  places <- chosen_places(names(flat_coefficients(object)), if (!missing(parm)) parm)
  tests <- test_coefficients(inference, object, level, places = places)
  warn_problems(c(inference$problems, tests$problems))
  with_methods(label_ends(tests$ends, names(tests$se), level), tests$method)
}

# Tied responses can hold a sample's fit at a constant where the population's is not one. That
# leaves no curvature to estimate, but the score test needs none, so it still bounds the
# coefficients.
has_collapsed_slopes <- function(fit) {
  isTRUE(fit$diagnostics$collapsed) && is.null(fit$classes)
}

label_ends <- function(ends, names, level, parm = NULL) {
  percent <- format(50 * (1 + c(-level, level)), trim = TRUE, scientific = FALSE, digits = 3L)
  dimnames(ends) <- list(names, paste(percent, "%"))
  ends[chosen_places(names, parm), , drop = FALSE]
}

# The places among `names` that an `argument` such as confint()'s `parm` chooses.
chosen_places <- function(names, parm, argument = "parm", noun = "coefficients") {
  if (is.null(parm)) {
    return(seq_along(names))
  }
  known <- if (is.numeric(parm)) abs(parm) %in% seq_along(names) else parm %in% names
  if (!all(known)) {
    abort_argument(
      "`", argument, "` has ", enumerate(parm[!known]), ", but the ", noun, " are ",
      enumerate(names), "."
    )
  }
  if (is.numeric(parm)) seq_along(names)[parm] else match(as.character(parm), names)
}
