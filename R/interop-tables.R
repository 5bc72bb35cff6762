#' Effects and tables with marginaleffects, modelsummary, texreg, insight and car
#'
#' These packages take a formula fit or a [shortfall][lrisk_shortfall()] once lrisk is loaded.
#'
#' @section Tables:
#' `modelsummary::modelsummary()` and texreg's `screenreg()`, `texreg()` and `htmlreg()` show the
#' tests of [summary.lrisk_fit()], with one row for each smooth term, as in [tidy()][lrisk_tidiers].
#' Beneath them stand these statistics, all of the training rows:
#'
#' | For a fit | |
#' |---|---|
#' | Spectrum | Not in texreg, which takes only numbers. |
#' | Risk | The L-risk of the losses. |
#' | Risk explained | One less its ratio to that of the best constant. |
#' | Mean loss | With the prior weights. |
#'
#' For `uniform()` and the squared loss, the risk explained is R squared. A trimmed fit has none.
#'
#' | For a shortfall | |
#' |---|---|
#' | Tail level | Its `p`. |
#' | Beyond the quantile | The share of the rows, which should be near that of the tail. |
#' | Gain in score | How far its [Fissler-Ziegel score][lrisk_compare()] is below the constant's. |
#'
#' [Several levels][lrisk_shortfall_levels] get a column each in texreg, and in modelsummary with
#' `shape = term ~ p`. To have their statistics there too, pass it the list `x$fits`.
#'
#' @section Effects:
#' marginaleffects gives predictions, comparisons and slopes, of `type = "response"` or `"link"`.
#' Its errors come from [vcov()][lrisk_inference] by the delta method, and `vcov = ~id` gives the
#' package's own clustered ones. It takes models by a list of classes, so loading lrisk adds to
#' `options(marginaleffects_model_classes)`.
#'
#' car's `Anova()`, `linearHypothesis()`, `deltaMethod()` and `vif()` use `vcov()` too. All these
#' tests are Wald's, so a coefficient that rests on a few rows draws a warning that names it. Test
#' that one with [summary.lrisk_fit()] or [anova.lrisk_fit()]. For a multinomial fit, `Anova()`
#' gives the tests of `anova()`, and `linearHypothesis()` takes names such as `class:column`.
#'
#' insight's `get_data()` gives the rows that the fit holds, whatever has become of the data since.
#' Other columns, as for marginaleffects' `by`, come from the data while that still gives those
#' rows. Its `model_info()` reads `family()`, which names the family whose deviance is the loss; a
#' fit assumes no such distribution. `is_model()` knows only insight's own list of classes, so the
#' easystats packages that ask it refuse a fit.
#'
#' @seealso [lrisk_interop] for sandwich, lmtest, emmeans and mice, and [lrisk_engine()] for
#'   tidymodels.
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
