#' Predict from a fit
#'
#' Columns of `newdata` are matched by name, and must have the type that they had in training; text
#' and factors count as one type. A factor level that did not occur in training is an error, as is a
#' column in other units. A row with a missing value gives `NA`. So does a row whose prediction is
#' not estimable, because it violates the linear dependence that made a column aliased. An example
#' is a combination of factor levels that did not occur in training.
#'
#' @section Prediction intervals:
#' The model is cross-validated with ten folds, as by [lrisk_cv()], and quantiles of the held-out
#' residuals are added to each prediction. The limits therefore need not be symmetric, and they are
#' valid under any spectrum. Under the log link Pearson residuals are used, so that the interval
#' widens with the prediction. The folds are the same in each call.
#'
#' The coverage is marginal: it holds on average over new observations from the same distribution as
#' the training data. On six real data sets, 90% intervals covered 89.6% to 90.3% of the held-out
#' responses, as measured by `experiments/inference/prediction-intervals.R` in the installed
#' package. Under heteroscedasticity, observations with larger errors are covered less often; for
#' intervals that adapt to that, fit two quantiles with [loss_quantile()].
#'
#' Each call refits the model ten times, so pass all new rows at once. A 95% interval needs at least
#' 39 training observations. Classifiers have no prediction intervals.
#'
#' @param object A fit from [lrisk_fit()] or [lrisk_fit_xy()].
#' @param newdata A data frame, or `NULL` for the training rows. For a fit from `lrisk_fit_xy()`, a
#'   numeric matrix or data frame, whose columns are taken in order if either side has no names.
#'   A [lazy table][lrisk_tables] gives a lazy table.
#' @param type A string: `"response"` for the scale of the response (for classes a score from 0
#'   to 1, which is a probability only under `uniform()`),
#'   `"link"` for the linear predictor, `"class"` for the class with the highest score, or `"terms"`
#'   for each term's part of the linear predictor.
#' @param ... Must be empty; a misspelt argument is an error.
#' @param offset A numeric vector or matrix, or `NULL`: the value of the fit's `offset` argument for
#'   the new rows. A formula fit needs it only if that argument cannot be computed from `newdata`.
#' @param se.fit A logical value: also give [standard errors][lrisk_inference]?
#' @param interval A string: `"none"`; `"confidence"` for limits on the value that the population's
#'   minimiser predicts, which are found on the scale of the link (of the log odds, for a
#'   multinomial score); or `"prediction"` for limits on a new response.
#' @param terms A character or numeric vector that chooses some for `type = "terms"`, or `NULL`.
#' @param exclude A character vector of terms that are taken to be 0, or `NULL`. With a random
#'   effect such as `"s(id)"` it predicts for a new `id`. `newdata` may lack variables that only
#'   those read.
#' @inheritParams lrisk_inference
#' @return One result for each row: a numeric vector, a matrix with a column for each class under
#'   the multinomial loss, or for `type = "class"` a factor, which is ordered if the response was.
#'   An `interval` adds a last dimension, with `fit`, `lwr` and `upr`. With `se.fit`, a list of that
#'   result, as `fit`, and `se.fit`.
#'
#'   `type = "terms"` gives what it does for [lm()], so [termplot()] works: a matrix with a column
#'   for each term, centred on the training rows, and the attribute `"constant"`. With `se.fit` or
#'   an `interval` it gives a list of such matrices. A multinomial fit adds a dimension for the
#'   classes.
#' @seealso "Interpreting the coefficients" in [lrisk_fit()] says what is predicted, and
#'   [lrisk_compare()] scores predictions. `vignette("inference", package = "lrisk")` covers the
#'   confidence intervals.
#' @examples
#' fit <- lrisk_fit(Species ~ ., iris, spectrum = extremile(2), lambda = 0.01)
#' predict(fit, iris[c(1, 51, 101), ])
#' table(predict(fit, type = "class"), iris$Species)
#'
#' fit <- lrisk_fit(stations ~ mag, quakes)
#' predict(fit, data.frame(mag = c(4.5, 5.5)), interval = "confidence")
#' predict(fit, data.frame(mag = c(4.5, 5.5)), interval = "prediction", level = 0.9)
#' @importFrom stats predict
#' @export
predict.lrisk_fit <- function(object, newdata = NULL,
                              type = c("response", "link", "class", "terms"), ...,
                              offset = NULL, se.fit = FALSE, # nolint: object_name_linter.
                              interval = c("none", "confidence", "prediction"), level = 0.95,
                              vcov = NULL, method = "auto", cluster = NULL, terms = NULL,
                              exclude = NULL) {
  check_dots_empty(...)
  object <- check_fit(object, "object")
  type <- check_choice(type, "type", c("response", "link", "class", "terms"))
  env <- parent.frame()
  infer <- function() fit_inference(object, vcov, env, method, cluster)
  interval <- check_choice(interval, "interval", c("none", "confidence", "prediction"))
  if (is_lazy_table(newdata)) {
    asks_more <- any(!isFALSE(se.fit), interval != "none", !is.null(c(offset, exclude)))
    return(predict_table(object, newdata, type, asks_more))
  }
  bounds_responses <- interval == "prediction"
  if (bounds_responses) check_has_prediction_limits(object, type)
  wanted <- check_uncertainty(se.fit, if (bounds_responses) "none" else interval, level)
  if (is_terms_type(type, terms)) {
    return(predict_terms(object, newdata, terms, wanted, infer, env, exclude))
  }
  type <- check_prediction_type(type, object)
  design <- prediction_design(object, newdata, offset, exclude, env)
  predicted <- predict_rows(object, design, type, wanted, infer, env)
  if (!bounds_responses) {
    return(predicted)
  }
  values <- if (wanted$se) predicted$fit else predicted
  values <- bind_ends(values, prediction_limits(object, values, level, exclude, env))
  if (wanted$se) replace(predicted, "fit", list(values)) else values
}
