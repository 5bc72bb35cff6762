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
      class_predictions(x, eta, k, odds, fit, inference$basis)
    } else {
      link_predictions(x, fit, inference)
    }
    found <- test_combinations(c(combinations, list(labels = labels)), inference, level)
    # The combinations leave out the offset, and are linear where the log odds are not.
    found$limits <- found$limits + (as.matrix(centre)[, k] - combinations$estimates)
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
    limits = if (!is.null(level)) link$inverse(do.call(rbind, lapply(tests, `[[`, "limits")))
  )
}

# To hold a prediction, a refit centres the columns on its row. That would fill a sparse matrix.
link_predictions <- function(x, fit, inference) {
  b <- fit$coefficients
  kept <- inference$basis$kept
  centrable <- fit$intercept != "none" && !isTRUE(fit$sparse)
  list(
    loadings = to_basis(x, inference$basis), estimates = drop(x %*% b[kept]),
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
  x <- to_basis(x, coordinates)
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

bind_limits <- function(fit, limits) {
  # An inverse link may fall.
  limits <- c(pmin(limits[, 1L], limits[, 2L]), pmax(limits[, 1L], limits[, 2L]))
  labels <- if (is.matrix(fit)) dimnames(fit) else list(names(fit))
  array(
    c(fit, limits), c(NROW(fit), ncol(fit), 3L), c(labels, list(c("fit", "lwr", "upr")))
  )
}
