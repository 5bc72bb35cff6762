# Predictions of a fit for the rows of a design, with their standard errors and confidence limits.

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

link_to_type <- function(eta, type, fit) {
  if (type != "class") {
    return(if (type == "link") eta else inverse_link(fit$loss, eta))
  }
  codes <- if (is.matrix(eta)) max.col(eta, "first") else is_second_class(fit$loss, eta) + 1L
  stats::setNames(predicted_classes(codes, fit), if (is.matrix(eta)) rownames(eta) else names(eta))
}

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

# To hold a prediction, a refit centres the columns on its row. That fills a sparse matrix.
may_fill_matrix <- function(fit) {
  !isTRUE(fit$sparse) || is_auto_sparse(fit) && fits_in_memory(fit$nobs, NROW(fit$coefficients))
}

link_predictions <- function(x, fit, inference) {
  b <- fit$coefficients
  kept <- inference$coordinates$kept
  centrable <- fit$intercept != "none" && may_fill_matrix(fit)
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
