#' Effects and tables with marginaleffects, modelsummary, texreg, insight and car
#'
#' Once lrisk is loaded, these packages accept results of [lrisk_fit()] and [lrisk_shortfall()] that
#' were fitted with a formula.
#'
#' @section Regression tables:
#' `modelsummary::modelsummary()` and texreg's `screenreg()`, `texreg()` and `htmlreg()` show the
#' tests of [summary.lrisk_fit()], with one row for each smooth term, as in [tidy()][lrisk_tidiers].
#' Below the coefficients they show these in-sample statistics:
#'
#' | For `lrisk_fit()` | Meaning |
#' |---|---|
#' | Spectrum | The spectrum. texreg omits it, because it takes only numbers. |
#' | Risk | The L-risk of the losses. |
#' | Risk explained | One minus the ratio of that risk to the risk of the best constant. |
#' | Mean loss | The mean loss, with the prior weights. |
#'
#' For `uniform()` and the squared loss, the risk explained is R squared. It is not given for a
#' trimmed fit.
#'
#' | For `lrisk_shortfall()` | Meaning |
#' |---|---|
#' | Tail level | The level `p`. |
#' | Beyond the quantile | The exceedance rate, which should be near the tail's probability. |
#' | Gain in score | How far the [Fissler-Ziegel score][lrisk_compare()] is below the constant's. |
#'
#' A model at [several levels][lrisk_shortfall_levels] gets a column for each level in texreg, and
#' in modelsummary with `shape = term ~ p`. For modelsummary to show their statistics too, pass it
#' the list `x$fits`.
#'
#' @section Effects:
#' marginaleffects gives predictions, comparisons and slopes, of `type = "response"` or `"link"`.
#' Its standard errors come from [vcov()][lrisk_inference] by the delta method, and `vcov = ~id`
#' gives the cluster-robust ones of lrisk. It recognises models from a list of classes, so loading
#' lrisk adds to `options(marginaleffects_model_classes)`.
#'
#' car's `Anova()`, `linearHypothesis()`, `deltaMethod()` and `vif()` also use `vcov()`. All of
#' these tests are Wald tests, so a coefficient that is determined by a few high-leverage
#' observations gives a warning that names it. Test that coefficient with [summary.lrisk_fit()] or
#' [anova.lrisk_fit()]. For a multinomial fit, `Anova()` gives the tests of `anova()`, and
#' `linearHypothesis()` takes names such as `class:column`.
#'
#' insight's `get_data()` returns the data stored in the fit, even if the original data have since
#' changed. Other columns, such as those for the `by` argument of marginaleffects, are read from the
#' original data if those still give the fit's rows. `model_info()` uses `family()`, which names the
#' family whose deviance is the loss, although a fit does not assume that distribution. `is_model()`
#' knows only insight's own list of classes, so the easystats packages that call it refuse a fit.
#'
#' @seealso [lrisk_interop] for sandwich, lmtest, emmeans and mice, [lrisk_engine()] for tidymodels,
#'   and `vignette("workflow", package = "lrisk")`.
#' @examples
#' fit <- lrisk_fit(stations ~ mag + depth, quakes)
#' top <- lrisk_shortfall(stations ~ mag + depth, quakes, p = 0.9, link = "log")
#' if (requireNamespace("texreg", quietly = TRUE)) texreg::screenreg(list(fit, top))
#' if (requireNamespace("marginaleffects", quietly = TRUE)) marginaleffects::avg_slopes(top)
#' @name lrisk_reporting
NULL

# A named list of the numbers that stand beneath a model's coefficients.
table_statistics <- function(model, env) {
  model <- check_model(model, "model")
  own <- estimator_of(model)$statistics
  if (!is.null(own)) {
    return(own(model, env))
  }
  baselines <- fit_gains(with_available_rows(model, env), NULL, env)$baselines
  Filter(Negate(is.null), list(
    Risk = model$risk,
    "Risk explained" = if (!is.null(baselines)) 1 - model$risk / baselines["constant", "risk"],
    "Mean loss" = baselines["fit", "mean_loss"]
  ))
}

# nolint start: object_name_linter, object_length_linter.

# modelsummary asks this before glance(), and adds the number of rows.
#' @exportS3Method performance::model_performance
model_performance.lrisk_fit <- function(model, ...) {
  spectrum <- if (!has_own_score(model)) list(Spectrum = format(model$spectrum))
  # modelsummary prints every digit of a statistic that it does not know.
  statistics <- lapply(table_statistics(model, parent.frame()), signif, 4L)
  table <- data.frame(c(spectrum, statistics), check.names = FALSE)
  structure(table, class = c("performance_model", "data.frame"))
}

#' @exportS3Method performance::model_performance
model_performance.lrisk_shortfall_levels <- function(model, ...) {
  structure(data.frame(nobs = model$nobs), class = c("performance_model", "data.frame"))
}

# modelsummary asks this before tidy(). The default method reads only the linear terms of a summary.
#' @exportS3Method parameters::model_parameters
model_parameters.lrisk_fit <- function(model, ci = 0.95, ..., vcov = NULL) {
  if (!has_smooths(model)) {
    return(NextMethod())
  }
  if (is.character(vcov)) vcov <- insight::get_varcov(model, vcov = vcov)
  table <- tidy.lrisk_fit(model, !is.null(ci), if (is.null(ci)) 0.95 else ci, vcov = vcov)
  names(table)[names(table) == "y.level"] <- "response"
  insight::standardize_names(as.data.frame(table), style = "easystats")
}

# nolint end

# texreg's extract(). `...` may hold the `vcov`, `method` and `cluster` of tidy().
extract_for_texreg <- function(model, ...) {
  tests <- tidy.lrisk_fit(model, ...)
  known <- !is.na(tests$estimate)
  statistics <- c(unlist(table_statistics(model, parent.frame())), "Num. obs." = model$nobs)
  labels <- tests$term
  linear <- is_linear_coefficient(model)
  labels[seq_len(sum(linear))] <- names(flat_coefficients(model))[linear]
  texreg::createTexreg(
    labels[known], tests$estimate[known], tests$std.error[known],
    tests$p.value[known], gof.names = names(statistics), gof = unname(statistics),
    gof.decimal = names(statistics) != "Num. obs."
  )
}

extract_levels <- function(model, ...) {
  unname(Map(function(table, p) {
    table@model.name <- paste("p =", p)
    table
  }, lapply(model$fits, extract_for_texreg, ...), model$p))
}

# extract() is an S4 generic, for which NAMESPACE has no delayed registration.
register_with_texreg <- function(...) {
  table <- new.env()
  methods::setPackageName("lrisk", table)
  for (class in model_classes()) {
    methods::setOldClass(class, where = table)
    methods::setMethod(texreg::extract, class, extract_for_texreg, where = table)
  }
  methods::setOldClass("lrisk_shortfall_levels", where = table)
  methods::setMethod(texreg::extract, "lrisk_shortfall_levels", extract_levels, where = table)
}
