#' Predict from a fit
#'
#' Columns of `newdata` are matched by name and must be of the type that they had in training; text
#' and factors count as one type. A level that no training row had is an error, as is a column in
#' other units. A row with a missing value gets `NA`. So does a row that the fit cannot estimate,
#' because it breaks a linear relation that made a column aliased in training. An example is a
#' combination of levels that no training row had.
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
#' @param interval A string: `"none"`, or `"confidence"` for limits on the value that the
#'   population's minimiser predicts. They are found on the scale of the link (of the log odds, for
#'   a multinomial score), and do not bound a new response.
#' @param terms A character or numeric vector that chooses some for `type = "terms"`, or `NULL`.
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
#' @examples
#' fit <- lrisk_fit(Species ~ ., iris, spectrum = extremile(2), lambda = 0.01)
#' predict(fit, iris[c(1, 51, 101), ])
#' table(predict(fit, type = "class"), iris$Species)
#'
#' fit <- lrisk_fit(stations ~ mag, quakes)
#' predict(fit, data.frame(mag = c(4.5, 5.5)), interval = "confidence")
#' @importFrom stats predict
#' @export
predict.lrisk_fit <- function(object, newdata = NULL,
                              type = c("response", "link", "class", "terms"), ...,
                              offset = NULL, se.fit = FALSE, # nolint: object_name_linter.
                              interval = c("none", "confidence"), level = 0.95, vcov = NULL,
                              method = "auto", cluster = NULL, terms = NULL) {
  check_dots_empty(...)
  object <- check_fit(object, "object")
  type <- check_choice(type, "type", c("response", "link", "class", "terms"))
  env <- parent.frame()
  infer <- function() fit_inference(object, vcov, env, method, cluster)
  wanted <- check_uncertainty(se.fit, interval, level)
  if (is_lazy_table(newdata)) {
    return(predict_table(object, newdata, type, wanted, offset))
  }
  if (is_terms_type(type, terms)) {
    return(predict_terms(object, newdata, terms, wanted$se, wanted$level, infer, env))
  }
  type <- check_prediction_type(type, object)
  if (!is.null(offset)) check_offset_wanted(object, newdata)
  design <- if (!is.null(newdata)) newdata_design(object, newdata, offset = offset)
  predict_rows(object, design, type, wanted, infer, env)
}

# Whether standard errors are wanted (`se`), and the `level` of the limits or NULL for none.
check_uncertainty <- function(se, interval, level) {
  ends <- check_choice(interval, "interval", c("none", "confidence")) == "confidence"
  level <- check_level(level)
  list(se = check_flag(se, "se.fit"), level = if (ends) level)
}

is_terms_type <- function(type, terms) {
  if (type != "terms" && !is.null(terms)) abort_argument("`terms` needs `type = \"terms\"`.")
  type == "terms"
}

# `design` is NULL for the fit's own rows. `wanted` comes from check_uncertainty(), and `infer` is a
# function that gives the inference.
predict_rows <- function(object, design, type, wanted, infer, env) {
  own <- is.null(design)
  uncertain <- wanted$se || !is.null(wanted$level)
  if (uncertain && type == "class") {
    abort_argument("A class has no standard error or interval. Use `type = \"response\"`.")
  }
  if (own) {
    object <- with_rows(object, env)
    design <- if (uncertain) local_design(object, env)
    eta <- by_row(object, object$linear_predictors)
  } else {
    eta <- estimable_predictor(design, object)
  }
  fit <- link_to_type(eta, type, object)
  if (!uncertain) {
    return(fit)
  }
  inference <- infer()
  x <- prediction_rows(design, inference$coordinates, if (own) object$na.action)
  x[!stats::complete.cases(eta), ] <- NA
  errors <- prediction_errors(x, eta, type, object, inference, wanted$level)
  warn_problems(c(inference$problems, errors$problems))
  if (!is.null(wanted$level)) fit <- with_methods(bind_ends(fit, errors$ends), errors$method)
  if (wanted$se) list(fit = fit, se.fit = errors$se) else fit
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
  if (is_xy_fit(fit)) fit$has_offset else !is.null(fit$inputs$offset)
}

link_to_type <- function(eta, type, fit) {
  if (type != "class") {
    return(if (type == "link") eta else inverse_link(fit$loss, eta))
  }
  codes <- if (is.matrix(eta)) max.col(eta, "first") else is_second_class(fit$loss, eta) + 1L
  stats::setNames(predicted_classes(codes, fit), if (is.matrix(eta)) rownames(eta) else names(eta))
}

# Standard errors and intervals for predictions.

# The rows of the model matrix with its intercept, and without its aliased columns.
prediction_rows <- function(design, coordinates, na_action) {
  n <- nrow(design$x)
  check_matrix_size(
    n, length(coordinates$kept) * ncol(coordinates$classes), "The gradients of the predictions",
    "Predict fewer rows at a time."
  )
  stats::naresid(na_action, dense_columns(design, seq_len(n), coordinates$kept))
}

# test_combinations() of the predictions, on their own scale. `eta` has their linear predictors.
prediction_errors <- function(x, eta, type, fit, inference, level) {
  labels <- paste("prediction", seq_len(nrow(x)))
  odds <- is.matrix(eta) && type == "response"
  centre <- if (odds) log_odds(eta, fit$loss) else eta
  tests <- lapply(seq_len(NCOL(eta)), function(k) {
    combinations <- if (is.matrix(eta)) {
      class_predictions(x, eta, k, odds, fit, inference$coordinates)
    } else {
      link_predictions(x, fit, inference)
    }
    found <- test_combinations(c(combinations, list(labels = labels)), inference, level)
    # The combinations leave out the offset, and are linear where the log odds are not.
    found$ends <- found$ends + (as.matrix(centre)[, k] - combinations$estimates)
    found
  })
  gather <- function(field) unlist(lapply(tests, `[[`, field))
  link <- if (odds) find_link_function("logit") else loss_link(fit$loss)
  if (type == "link") link <- find_link_function("identity")
  se <- eta
  se[] <- abs(link$derivative(c(centre))) * gather("se")
  problems <- gather("problems")
  list(
    se = se, method = gather("method"), problems = problems[!duplicated(names(problems))],
    ends = if (!is.null(level)) link$inverse(do.call(rbind, lapply(tests, `[[`, "ends")))
  )
}

# To hold a prediction, a refit centres the columns on its row. That would fill a sparse matrix.
link_predictions <- function(x, fit, inference) {
  b <- fit$coefficients
  kept <- inference$coordinates$kept
  centrable <- fit$intercept != "none" && !isTRUE(fit$sparse)
  list(
    loadings = to_coordinates(x, inference$coordinates), estimates = drop(x %*% b[kept]),
    restriction = function(i) {
      if (centrable) list(columns = 1L, shares = replace(numeric(length(b)), kept, x[i, ]))
    }
  )
}

# Class k's linear predictors, or by the delta method its log `odds`.
class_predictions <- function(x, eta, k, odds, fit, coordinates) {
  classes <- coordinates$classes
  weights <- classes[k, , drop = FALSE]
  if (odds) {
    shares <- inverse_link(fit$loss, eta[, -k, drop = FALSE])
    weights <- rep(weights, each = nrow(eta)) - shares %*% classes[-k, , drop = FALSE]
  }
  x <- to_coordinates(x, coordinates)
  list(
    loadings = do.call(cbind, lapply(seq_len(ncol(weights)), function(a) weights[, a] * x)),
    estimates = numeric(nrow(x)), restriction = function(i) NULL
  )
}

# The log odds of a class are its predictor less the log-sum-exp of the others.
log_odds <- function(eta, loss) {
  odds <- eta
  for (k in seq_len(ncol(eta))) {
    others <- eta[, -k, drop = FALSE]
    largest <- cbind(seq_len(nrow(eta)), max.col(others, "first"))
    odds[, k] <- eta[, k] - others[largest] + log(inverse_link(loss, others)[largest])
  }
  odds
}

bind_ends <- function(fit, ends) {
  # An inverse link may fall.
  ends <- c(pmin(ends[, 1L], ends[, 2L]), pmax(ends[, 1L], ends[, 2L]))
  labels <- if (is.matrix(fit)) dimnames(fit) else list(names(fit))
  array(
    c(fit, ends), c(NROW(fit), ncol(fit), 3L), c(labels, list(c("fit", "lwr", "upr")))
  )
}
