#' Use a fit with sandwich, lmtest, emmeans and mice
#'
#' With `uniform()`, these packages give the same results for a fit as they give for [lm()] or
#' [glm()] with the covariance `sandwich::sandwich()`, apart from the exceptions below. Tests and
#' intervals use the normal distribution unless you give `df`. `coeftest()` and `coefci()` give
#' [the tests and intervals of lrisk][lrisk_inference]. All other tests are Wald tests, so a
#' coefficient that is determined by a few high-leverage observations gives a warning that names it.
#' Test that coefficient with [summary.lrisk_fit()].
#'
#' @section sandwich:
#' `estfun()` and `bread()` include the [rank term][lrisk_inference], so `sandwich()`, `vcovHC()`,
#' `vcovCL()`, `vcovPL()`, `vcovHAC()` and `NeweyWest()` can be computed under any spectrum. But
#' they are uncorrected sandwich estimators, which are far too small for a coefficient that is
#' determined by a few high-leverage observations. [summary.lrisk_fit()], `anova()`, `confint()` and
#' `coeftest()` correct for that when one of them is given as `vcov`, and emmeans does not.
#' `vcovBS()` and `vcovJK()` refit the model to the stored data. All of these functions also accept
#' a result of [lrisk_shortfall()].
#' * `vcovHC()` has the types `"HC0"` to `"HC3"`, and the other functions have the first two.
#'   `vcovPC()` accepts only an unpenalised `uniform()` fit with a smooth loss.
#' * Prior weights are scaled to a mean of 1, so `estfun()` and `bread()` each differ from those of
#'   [lm()] by a factor, which cancels in the covariance.
#' * `vcovHC()`, `vcovHAC()` and `vcovBS()` leave out rows of weight zero, and count only the free
#'   coefficients of a multinomial fit. `vcovCL()` and `vcovPL()` count all rows and coefficients in
#'   their small-sample corrections, and `vcovPL()` and `NeweyWest()` count them when choosing a
#'   lag. If that matters, leave the rows out with `subset`. For a multinomial fit, give
#'   `NeweyWest()` its `lag`.
#' * A fit with `groups` has no estimating functions for individual rows. Use its own `vcov()` or
#'   [lrisk_boot()], which allow for the groups.
#' * For binomial counts, `estfun()` sums over the trials of each row, as it does for [glm()].
#'   `vcovCL()` therefore takes a cluster label for each row, and `sandwich()` treats the rows as
#'   the independent units, which allows for overdispersion. `vcov()` and `vcovHC()` treat the
#'   trials as independent.
#'
#' @section lmtest and mice:
#' `coeftest()`, `coefci()`, `waldtest()` and `mice::pool()` accept results of [lrisk_fit()] and
#' [lrisk_shortfall()], also with aliased columns or several classes. `waldtest()` fits the smaller
#' models to the rows of the larger one. `lrtest()` is not available, because a fit has no
#' likelihood. Diagnostics such as `bptest()` and `dwtest()` refit the formula by least squares,
#' whatever the spectrum and the loss.
#'
#' @section emmeans:
#' `emmeans()` takes a formula fit or a shortfall. `vcov.` may be a matrix, the result of
#' [lrisk_boot()], or a function, which gets further arguments such as `cluster`.
#' * For a multinomial fit it gives each class's score, with the classes as a factor named after the
#'   response. `mode = "latent"` gives the linear predictors, centred over the classes.
#' * On the scale of the response, a column is called `prob` or `rate` only under `uniform()`. Other
#'   fits predict neither, and it is called `response`.
#' * `weights = "proportional"` weighs cells by the prior weights, or by the trials of binomial
#'   counts. A covariate is held at its plain mean over the rows, as for [lm()].
#' * `bias.adjust` needs a `sigma` from you, and `submodel` does not apply.
#'
#' @section Where the data come from:
#' A fit stores the variables of its formula, so emmeans uses the values that the model was fitted
#' to. `cluster = ~id` reads your data, provided that they still give the fit's rows; see
#' [lrisk_saving]. If the data are no longer available, give the clusters as a vector, or pass
#' `data` to `emmeans()`.
#'
#' @seealso [lrisk_tidiers], [lrisk_reporting] and `vignette("workflow", package = "lrisk")`.
#' @examplesIf requireNamespace("sandwich", quietly = TRUE)
#' fit <- lrisk_fit(weight ~ Time + Diet, ChickWeight, extremile(2))
#' summary(fit, vcov = sandwich::vcovCL(fit, cluster = ~Chick), rows = 0)
#' @name lrisk_interop
NULL

# Other packages' default methods want coefficients in a vector, none of them aliased or redundant,
# and rows that all count. A view shows them a fit in that form. Its fields answer the generics:
# `coefficients`, `nobs`, `df.residual` and `terms` by the default methods of stats, `scores` and
# `bread` for sandwich, and the function `refit` for update().
new_view <- function(...) {
  structure(list(...), class = "lrisk_view")
}

# Callers evaluate the result as if it were a call, which leaves a list as it is.
#' @export
update.lrisk_view <- function(object, ..., evaluate = TRUE) {
  object$refit(...)
}

# Marks the flat_coefficients() that can vary. The last class's follow from the others'.
is_free_coefficient <- function(fit) {
  b <- as.matrix(fit$coefficients)
  c(!is.na(b) & col(b) <= max(ncol(b) - 1L, 1L))
}

#' Check the `...` of a method for another package's generic
#'
#' That package's callers pass arguments that are meant for other classes, so an unknown name is an
#' error only if it resembles one of the method's own.
#'
#' @param ... The method's `...`.
#' @param .fixed A named list of arguments that would change the result for other classes, each with
#'   the only value that holds here.
#' @noRd
check_foreign_dots <- function(..., .fixed = list()) {
  own <- setdiff(names(formals(sys.function(sys.parent()))), "...")
  given <- names(dots_expressions(environment()))
  misspelt <- Filter(function(name) {
    typos <- min(utils::adist(name, own, ignore.case = TRUE))
    typos <= min(2, nchar(name) / 2) || any(startsWith(own, name), endsWith(own, name))
  }, setdiff(given, names(.fixed)))
  if (length(misspelt) > 0L) abort_unknown(misspelt, own)
  for (i in which(given %in% names(.fixed))) {
    if (!identical(...elt(i), .fixed[[given[i]]])) {
      abort_unsupported(
        "`", given[i], "` can only be ", describe_value(.fixed[[given[i]]]), " for this model."
      )
    }
  }
}
