#' Predict from a fit
#'
#' Columns of `newdata` are matched by name and must be of the type that they had in training; text
#' and factors count as one type. A level that no training row had is an error. A row with a missing
#' value gets `NA`. As in [lm()], an `NA` coefficient counts as zero, so a prediction for a
#' combination that the training data could not tell apart depends on how the model was written.
#'
#' @param object A fit from [lrisk_fit()] or [lrisk_fit_xy()].
#' @param newdata A data frame, or `NULL` for the training rows. For a fit from `lrisk_fit_xy()`, a
#'   numeric matrix or data frame, whose columns are taken in order if either side has no names.
#' @param type A string: `"response"` for the scale of the response (probabilities for classes),
#'   `"link"` for the linear predictor, or `"class"` for the most probable class.
#' @param ... Must be empty; a misspelt argument is an error.
#' @param offset A numeric vector or matrix, or `NULL`: the value of the fit's `offset` argument for
#'   the new rows. A formula fit needs it only if that argument cannot be computed from `newdata`.
#' @return One result for each row: a numeric vector, a matrix with a column for each class under
#'   the multinomial loss, or a factor for `type = "class"`.
#' @examples
#' fit <- lrisk_fit(Species ~ ., iris, spectrum = extremile(2), lambda = 0.01)
#' predict(fit, iris[c(1, 51, 101), ])
#' table(predict(fit, type = "class"), iris$Species)
#' @importFrom stats predict
#' @export
predict.lrisk_fit <- function(object, newdata = NULL, type = c("response", "link", "class"), ...,
                              offset = NULL) {
  check_dots_empty(...)
  check_fit(object, "object")
  type <- check_prediction_type(type, object)
  if (!is.null(offset)) check_offset_wanted(object, newdata)
  eta <- if (is.null(newdata)) {
    by_row(object, object$linear_predictors)
  } else {
    design_link(newdata_design(object, newdata, offset = offset), object$coefficients)
  }
  link_to_type(eta, type, object)
}

check_prediction_type <- function(type, fit) {
  type <- check_choice(type, "type", c("response", "link", "class"))
  if (type == "class" && is.null(fit$classes)) {
    abort_argument("`type = \"class\"` needs a logistic or multinomial fit.")
  }
  type
}

check_offset_wanted <- function(fit, newdata) {
  if (is.null(newdata) || is.null(if (is_xy_fit(fit)) fit$offset else fit$inputs$offset)) {
    abort_argument("`offset` needs `newdata`, and a fit that was given an `offset` argument.")
  }
}

link_to_type <- function(eta, type, fit) {
  if (type != "class") {
    return(if (type == "link") eta else inverse_link(fit$loss, eta))
  }
  structure(
    if (is.matrix(eta)) max.col(eta, "first") else (eta > 0) + 1L,
    names = if (is.matrix(eta)) rownames(eta) else names(eta),
    levels = fit$classes, class = "factor"
  )
}
