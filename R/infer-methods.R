#' Standard errors, intervals and tests for a fit
#'
#' `vcov()` estimates the covariance of the coefficients, and `confint()` gives their intervals.
#' [summary()][summary.lrisk_fit], [anova()][anova.lrisk_fit], [predict()][predict.lrisk_fit] and
#' [tidy()][lrisk_tidiers] use the same methods.
#'
#' The rows are taken as independent draws, and the target is the minimiser of the L-risk in their
#' population. The model need not be true. The covariance is a sandwich whose bread has a *rank
#' term*, since a change of the coefficients also changes which rows weigh most. With `uniform()`
#' that term vanishes, and the result is that of `sandwich::sandwich()` for [lm()] or [glm()].
#' `vignette("inference", package = "lrisk")` gives the formulas and the measured coverage.
#'
#' * Weights count as sampling weights, so their scale does not matter.
#' * With binomial counts, the trials are the independent draws, and count as the rows do below. For
#'   overdispersed counts, give each row its own `cluster`.
#' * With `groups`, the groups are the independent draws, and count as the rows do below. If they
#'   are [fixed][lrisk_fit], the rows are drawn within them.
#' * With a ridge penalty or smoothing, the target is the penalised or smoothed minimiser.
#' * The absolute and quantile losses use a kernel estimate of the residuals' density at zero.
#' * Under a custom spectrum whose density is unbounded, the standard errors tend to be too small.
#'
#' An L-risk is not a likelihood, so there is no `logLik()` or `AIC()`. Compare fits on new data
#' with [lrisk_compare()].
#'
#' @section Methods:
#' The coefficient of a skewed predictor or a rare level rests on a few rows of the tail, and the
#' plain sandwich is then far too small.
#'
#' | `method` | Standard errors | Tests and intervals |
#' |---|---|---|
#' | `"plain"` | the sandwich | Wald's |
#' | `"corrected"` | the sandwich corrected for leverage | Wald's |
#' | `"score"` | corrected | the score test, and the values that it does not reject |
#' | `"auto"` | corrected | Wald's where 15 rows or more carry the estimate, else the score test |
#'
#' For `uniform()` with a smooth loss, `"auto"` is `"plain"`. Where the losses take few distinct
#' values, it is `"score"`.
#'
#' The score test fits the model under the hypothesis, so its z value is not the estimate over the
#' standard error. Its interval takes about ten fits, need not be symmetric, and is infinite on a
#' side where the rows reject nothing. To bound the time, `"auto"` gives it to at most 50 estimates
#' in a call, the thinnest first, and to fewer in a large model. `"score"` has no such limit.
#'
#' Printed tables say where score tests were used. Other results then have an attribute `"method"`,
#' with `"Wald"` or `"score"` for each row.
#'
#' @section Where the approximation fails:
#' Each case gives a warning of class `lrisk_inference` and of the class below, which says what to
#' do instead. The first two concern only standard errors and Wald's tests, such as those that
#' sandwich, lmtest and emmeans build.
#'
#' | Case | Class | Result |
#' |---|---|---|
#' | Under 5 rows carry an estimate; for `"plain"`, under 8 | `lrisk_thin_tail` | unreliable |
#' | Losses with few distinct values | `lrisk_tied_losses` | unreliable |
#' | Under 10 tail rows a coefficient | `lrisk_thin_tail` | unreliable |
#' | At most one a coefficient, or a spectrum with a point mass | `lrisk_thin_tail` | `NA` |
#' | Separated classes | `lrisk_separation` | `NA` |
#' | A fit that ignores its predictors | `lrisk_collapsed` | `NA` |
#' | Coefficients that the tail does not determine | `lrisk_not_unique` | only a score test |
#' | [Constraints][constraints] that bind | `lrisk_binding` | hold them; `NA` for a cap |
#' | An L1 penalty | `lrisk_l1_penalty` | `NA` |
#' | [Shards][lrisk_shards] that are no longer loaded | `lrisk_sharded` | `NA` |
#' | A fit short of its optimum | `lrisk_not_converged` | `NA` |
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
#' @param vcov `NULL`, or what to use in place of the sandwich, with Wald's tests: a covariance
#'   matrix of the coefficients, the result of [lrisk_boot()], or a function of the fit that gives
#'   either, such as `sandwich::NeweyWest`.
#' @param method A string: `"auto"`, `"corrected"`, `"score"` or `"plain"`; see Methods in
#'   [lrisk_inference].
#' @param cluster `NULL`, or labels of dependent rows: a vector with one for each row, or a formula
#'   such as `~id`. The clusters are then the independent draws.
#' @return Matrices with a row for each coefficient. Multinomial coefficients are named
#'   `class:column`, class by class.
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
  inference <- fit_inference(object, vcov, parent.frame(), method, cluster)
  places <- chosen_places(names(flat_coefficients(object)), if (!missing(parm)) parm)
  tests <- test_coefficients(inference, object, level, places = places)
  warn_problems(c(inference$problems, tests$problems))
  with_methods(label_ends(tests$ends, names(tests$se), level), tests$method)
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
