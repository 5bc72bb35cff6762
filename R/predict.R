#' Predict from a fit
#'
#' Columns of `newdata` are matched by name and must be of the type that they had in training; text
#' and factors count as one type. A level that no training row had is an error, as is a column in
#' other units. A row with a missing value gets `NA`. As in [lm()], an `NA` coefficient counts as
#' zero, so a prediction for a combination that the training data could not tell apart depends on
#' how the model was written.
#'
#' @param object A fit from [lrisk_fit()] or [lrisk_fit_xy()].
#' @param newdata A data frame, or `NULL` for the training rows. For a fit from `lrisk_fit_xy()`, a
#'   numeric matrix or data frame, whose columns are taken in order if either side has no names.
#' @param type A string: `"response"` for the scale of the response (probabilities for classes),
#'   `"link"` for the linear predictor, or `"class"` for the most probable class.
#' @param ... Must be empty; a misspelt argument is an error.
#' @param offset A numeric vector or matrix, or `NULL`: the value of the fit's `offset` argument for
#'   the new rows. A formula fit needs it only if that argument cannot be computed from `newdata`.
#' @param se.fit A logical value: also give [standard errors][lrisk_inference]?
#' @param interval A string: `"none"`, or `"confidence"` for limits on the value that the
#'   population's minimiser predicts. They are found on the scale of the link (of the log odds, for
#'   a multinomial probability), and do not bound a new response.
#' @inheritParams lrisk_inference
#' @return One result for each row: a numeric vector, a matrix with a column for each class under
#'   the multinomial loss, or for `type = "class"` a factor, which is ordered if the response was.
#'   An `interval` adds a last dimension, with `fit`, `lwr` and `upr`. With `se.fit`, a list of that
#'   result, as `fit`, and `se.fit`.
#' @examples
#' fit <- lrisk_fit(Species ~ ., iris, spectrum = extremile(2), lambda = 0.01)
#' predict(fit, iris[c(1, 51, 101), ])
#' table(predict(fit, type = "class"), iris$Species)
#'
#' fit <- lrisk_fit(stations ~ mag, quakes)
#' predict(fit, data.frame(mag = c(4.5, 5.5)), interval = "confidence")
#' @importFrom stats predict
#' @export
predict.lrisk_fit <- function(object, newdata = NULL, type = c("response", "link", "class"), ...,
                              offset = NULL, se.fit = FALSE, # nolint: object_name_linter.
                              interval = c("none", "confidence"), level = 0.95, vcov = NULL,
                              method = "auto", cluster = NULL) {
  check_dots_empty(...)
  check_fit(object, "object")
  type <- check_prediction_type(type, object)
  if (!is.null(offset)) check_offset_wanted(object, newdata)
  limits <- check_choice(interval, "interval", c("none", "confidence")) == "confidence"
  uncertain <- check_flag(se.fit, "se.fit") || limits
  level <- check_level(level)
  if (uncertain && type == "class") {
    abort_argument("A class has no standard error or interval. Use `type = \"response\"`.")
  }
  if (is.null(newdata)) {
    design <- if (uncertain) fit_design(object, parent.frame())
    eta <- by_row(object, object$linear_predictors)
  } else {
    design <- newdata_design(object, newdata, offset = offset)
    eta <- design_link(design, object$coefficients)
  }
  fit <- link_to_type(eta, type, object)
  if (!uncertain) {
    return(fit)
  }
  inference <- fit_inference(object, vcov, parent.frame(), method, cluster)
  x <- prediction_rows(design, inference$basis, if (is.null(newdata)) object$na.action)
  x[!stats::complete.cases(eta), ] <- NA
  errors <- prediction_errors(x, eta, type, object, inference, if (limits) level)
  warn_problems(c(inference$problems, errors$problems))
  if (limits) fit <- with_methods(bind_limits(fit, errors$limits), errors$method)
  if (se.fit) list(fit = fit, se.fit = errors$se) else fit
}

check_prediction_type <- function(type, fit) {
  type <- check_choice(type, "type", c("response", "link", "class"))
  if (type == "class" && is.null(fit$classes)) {
    abort_argument("`type = \"class\"` needs a logistic or multinomial fit.")
  }
  type
}

check_offset_wanted <- function(fit, newdata) {
  if (is.null(newdata) || !takes_offset(fit)) {
    abort_argument("`offset` needs `newdata`, and a fit that was given an `offset` argument.")
  }
}

takes_offset <- function(fit) {
  !is.null(if (is_xy_fit(fit)) fit$offset else fit$inputs$offset)
}

link_to_type <- function(eta, type, fit) {
  if (type != "class") {
    return(if (type == "link") eta else inverse_link(fit$loss, eta))
  }
  codes <- if (is.matrix(eta)) max.col(eta, "first") else is_second_class(fit$loss, eta) + 1L
  stats::setNames(predicted_classes(codes, fit), if (is.matrix(eta)) rownames(eta) else names(eta))
}
