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
#' @param se.fit A logical value: also give [standard errors][lrisk_inference]?
#' @param interval A string: `"none"`, or `"confidence"` for limits on the value that the
#'   population's minimiser predicts. They are normal on the scale of the link (of the log odds, for
#'   a multinomial probability), and do not bound a new response.
#' @inheritParams lrisk_inference
#' @return One result for each row: a numeric vector, a matrix with a column for each class under
#'   the multinomial loss, or a factor for `type = "class"`. An `interval` adds a last dimension,
#'   with `fit`, `lwr` and `upr`. With `se.fit`, a list of that result, as `fit`, and `se.fit`.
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
                              interval = c("none", "confidence"), level = 0.95, vcov = NULL) {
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
  inference <- fit_inference(object, vcov, parent.frame())
  x <- prediction_rows(design, inference$basis, if (is.null(newdata)) object$na.action)
  errors <- prediction_errors(x, eta, type, object$loss, inference)
  if (limits) fit <- prediction_limits(fit, errors, level)
  if (se.fit) list(fit = fit, se.fit = errors$se) else fit
}

prediction_rows <- function(design, basis, na_action) {
  n <- nrow(design$x)
  check_matrix_size(
    n, length(basis$kept) * ncol(basis$classes), "The gradients of the predictions",
    "Predict fewer rows at a time."
  )
  stats::naresid(na_action, to_basis(dense_columns(design, seq_len(n), basis$kept), basis))
}

# The standard errors `se` of predictions, by the delta method. Intervals are made for `centre`,
# whose standard errors are `spread`, and `back()` takes them to the scale of the predictions.
prediction_errors <- function(x, eta, type, loss, inference) {
  classes <- inference$basis$classes
  x[!stats::complete.cases(eta), ] <- NA
  # `weights` has a column for each working class, and one row or a row for each of x.
  along <- function(weights) {
    blocks <- lapply(seq_len(ncol(weights)), function(a) weights[, a] * x)
    combination_errors(do.call(cbind, blocks), inference)
  }
  spread <- centre <- eta
  odds <- is.matrix(eta) && type == "response"
  for (k in seq_len(NCOL(eta))) {
    cells <- (k - 1L) * NROW(eta) + seq_len(NROW(eta))
    weights <- classes[k, , drop = FALSE]
    if (odds) {
      # The log odds of a class are its predictor less the log-sum-exp of the others.
      others <- eta[, -k, drop = FALSE]
      shares <- inverse_link(loss, others)
      largest <- cbind(seq_len(nrow(eta)), max.col(others, "first"))
      centre[cells] <- eta[cells] - others[largest] + log(shares[largest])
      weights <- rep(weights, each = nrow(eta)) - shares %*% classes[-k, , drop = FALSE]
    }
    spread[cells] <- along(weights)
  }
  link <- if (odds) find_link_function("logit") else loss_link(loss)
  if (type == "link") link <- find_link_function("identity")
  slope <- abs(link$derivative(c(centre)))
  list(se = slope * spread, centre = centre, spread = spread, back = link$inverse)
}

prediction_limits <- function(fit, errors, level) {
  limits <- errors$back(risk_limits(c(errors$centre), c(errors$spread), 0, level, "normal"))
  # An inverse link may fall.
  limits <- c(pmin(limits[, 1L], limits[, 2L]), pmax(limits[, 1L], limits[, 2L]))
  labels <- if (is.matrix(fit)) dimnames(fit) else list(names(fit))
  array(
    c(fit, limits), c(NROW(fit), ncol(fit), 3L), c(labels, list(c("fit", "lwr", "upr")))
  )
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
