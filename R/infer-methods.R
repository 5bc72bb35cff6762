#' Standard errors, intervals and tests for a fit
#'
#' `vcov()` estimates the covariance of the coefficients, and `confint()` gives their intervals.
#' [summary()][summary.lrisk_fit], [anova()][anova.lrisk_fit], [predict()][predict.lrisk_fit] and
#' [tidy()][lrisk_tidiers] use the same methods.
#'
#' The target is the minimiser of the L-risk in the rows' population. The model need not be true.
#' The covariance is a sandwich whose bread has a *rank term*, since a change of the coefficients
#' also changes which rows weigh most. With `uniform()` that term vanishes, and the result is that
#' of `sandwich::sandwich()` for [lm()] or [glm()]. `vignette("inference", package = "lrisk")` gives
#' the formulas and the measured levels.
#'
#' * The rows are taken as independent draws, unless they are in clusters or in time order.
#' * Weights count as sampling weights, so their scale does not matter.
#' * With binomial counts, the trials are the independent draws, and count as the rows do below. For
#'   overdispersed counts, give each row its own `cluster`.
#' * With `groups`, the groups are the independent draws, and count as the rows do below. If they
#'   are [fixed][lrisk_fit], the rows are drawn within them.
#' * With `smoothing`, the target is the smoothed minimiser.
#' * The absolute and quantile losses use a kernel estimate of the residuals' density at zero.
#' * Under a custom spectrum whose density is unbounded, the standard errors tend to be too small.
#' * [Trimmed fits][trimmed], [constraints] and [smooth terms][smooths] have notes of their own.
#'
#' An L-risk is not a likelihood, so there is no `logLik()` or `AIC()`. Compare fits on new data
#' with [lrisk_compare()].
#'
#' @section Methods:
#' The coefficient of a skewed predictor or a rare level rests on a few rows of the tail, and the
#' plain sandwich is then far too small.
#'
#' | `method` | Covariance | Tests and intervals |
#' |---|---|---|
#' | `"plain"` | the sandwich | Wald's |
#' | `"corrected"` | the sandwich corrected for leverage | Wald's |
#' | `"score"` | corrected | the score test, and the values that it does not reject |
#' | `"auto"` | corrected | Wald's where 15 rows or more carry the estimate, else the score test |
#'
#' For `uniform()` with a smooth loss, `"auto"` is `"plain"`. Where the losses take few distinct
#' values, it is `"score"`.
#'
#' The score test fits the model under the hypothesis. Its interval takes about ten fits, need not
#' be symmetric, and is infinite on a side where the rows reject nothing. It holds 0 exactly when
#' the test does not reject. A table then shows the standard error that agrees with both, which is
#' the estimate over its z value, and not that of `vcov()`. Where that z is under 0.5, it is the
#' distance to the 95% limit on the side of 0, over 1.96.
#'
#' To bound the time, `"auto"` gives score tests to at most 50 coefficients of a fit, the thinnest
#' first, and to fewer in a large model. It gives none to predictions. Where few rows carry those
#' estimates, their limits are Student's, with about a degree of freedom for each such row. So no
#' interval depends on what else is asked for. `"score"` has no such bounds.
#'
#' Printed tables say where score tests were used. Other results then have an attribute `"method"`,
#' with `"Wald"` or `"score"` for each row.
#'
#' @section Dependent rows:
#' For a fit to a [time series][lrisk_fit], every method but `"plain"` allows for autocorrelation,
#' by the equal-weighted cosine estimator of the long-run variance. It uses fewer cosines for a more
#' persistent series, and the covariance includes Student's correction for their number. The series
#' must be stationary about the model, and long beside its dependence: 100 rows are too few for an
#' autocorrelation of 0.9. Rows that the fit left out leave no gap.
#'
#' The estimators of the package sandwich, such as `NeweyWest()` and `vcovCL()`, build on the plain
#' sandwich. Given as `vcov`, they are used as they are where 15 rows or more carry an estimate.
#' Elsewhere the score test is used, and its interval is stretched as they stretch the plain one.
#' `method = "plain"` takes any `vcov` as it is, as the default does a bootstrap.
#'
#' @section Where there is no answer:
#' Each case gives a warning of class `lrisk_inference` and of the class below, which says what to
#' do instead. The first two concern only `vcov()` and the Wald tests that others build on it, as
#' emmeans and car do.
#'
#' | Case | Class | Result |
#' |---|---|---|
#' | Under 5 rows carry an estimate; for `"plain"`, under 8 | `lrisk_thin_tail` | unreliable |
#' | Losses with few distinct values | `lrisk_tied_losses` | unreliable |
#' | Under 10 tail rows a coefficient | `lrisk_thin_tail` | unreliable Wald tests |
#' | At most one a coefficient, or a spectrum with a point mass | `lrisk_thin_tail` | `NA` |
#' | Separated classes | `lrisk_separation` | `NA` |
#' | A fit that ignores its predictors | `lrisk_collapsed` | only `confint()`; not for classes |
#' | Coefficients that the tail does not determine | `lrisk_not_unique` | only a score test |
#' | What binding [constraints] fix; everything under a cap that binds | `lrisk_binding` | `NA` |
#' | An L1 penalty | `lrisk_l1_penalty` | `NA` |
#' | A ridge penalty whose bias is over 0.25 standard errors | `lrisk_penalty` | no tests |
#' | A term that varies between groups guessed to be fixed | `lrisk_guessed_groups` | no test |
#' | A trimmed fit to classes or groups | `lrisk_not_convex` | `NA` |
#' | [Shards][lrisk_shards] that are no longer loaded | `lrisk_sharded` | `NA` |
#' | A fit short of its optimum | `lrisk_not_converged` | `NA` |
#'
#' Under a ridge penalty, any `method` but `"auto"` gives tests and intervals for the penalised
#' minimiser. They do not say whether a term has an effect.
#'
#' One failure draws no warning, since a sample cannot show it: the population's fit may hang on
#' rare, extreme rows that the sample lacks.
#'
#' @param object A fit from [lrisk_fit()] or [lrisk_fit_xy()].
#' @param complete A logical value: keep rows and columns of `NA` for aliased coefficients?
#' @param parm A character or numeric vector: the names or places of the coefficients. The default
#'   is all.
#' @param level A number strictly between 0 and 1: the confidence level.
#' @param ... Must be empty; a misspelt argument is an error.
#' @param vcov `NULL`, or what to use in place of the sandwich: a covariance matrix of the
#'   coefficients, the result of [lrisk_boot()], or a function of the fit that gives either, such as
#'   `sandwich::NeweyWest`; see Dependent rows in [lrisk_inference].
#' @param method A string: `"auto"`, `"corrected"`, `"score"` or `"plain"`; see Methods in
#'   [lrisk_inference].
#' @param cluster `NULL`, or labels of dependent rows: a vector with one for each row, or a formula
#'   such as `~id`. The clusters are then the independent draws.
#' @return Matrices with a row for each coefficient. Multinomial coefficients are named
#'   `class:column`, class by class.
#' @references
#' Chung, E. and Romano, J. P. (2013). Exact and asymptotically robust permutation tests. *Annals of
#' Statistics*.
#'
#' Lazarus, E., Lewis, D. J., Stock, J. H. and Watson, M. W. (2018). HAR inference: recommendations
#' for practice. *Journal of Business and Economic Statistics*.
#' @seealso [lrisk_boot()], [lrisk_interop]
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
