# Methods for the package sandwich; see ?lrisk_interop.

# nolint start: object_name_linter.

#' @exportS3Method sandwich::estfun
estfun.lrisk_fit <- function(x, ...) {
  x <- with_rows(x, parent.frame())
  scores <- fit_sandwich(x)$scores
  caller <- sys.function(sys.parent())
  if (identical(caller, sandwich::meatPC) || identical(caller, sandwich::meatHC)) {
    scores <- divisible_scores(scores, x)
  }
  stats::naresid(x$na.action, scores)
}

#' @exportS3Method sandwich::bread
bread.lrisk_fit <- function(x, ...) {
  fit_sandwich(x, parent.frame())$bread
}

#' @exportS3Method sandwich::estfun
estfun.lrisk_view <- function(x, ...) {
  x$scores
}

#' @exportS3Method sandwich::bread
bread.lrisk_view <- function(x, ...) {
  x$bread
}

# The default method takes each score for a residual times the row's predictors; these are not.
#' @exportS3Method sandwich::vcovHC
vcovHC.lrisk_fit <- function(x, type = c("HC0", "HC1", "HC2", "HC3"), ...) {
  check_foreign_dots(..., .fixed = list(omega = NULL, sandwich = TRUE, cluster = NULL))
  type <- if (identical(type, "HC")) "HC0" else check_choice(type, "type", paste0("HC", 0:3))
  x <- with_rows(x, parent.frame())
  by_trial <- has_trials(x) && !has_groups(x)
  # The power of one less its leverage by which a row's score is divided.
  power <- c(HC0 = 0, HC1 = 0, HC2 = 0.5, HC3 = 1)[[type]]
  if (power > 0) check_supports(x, "leverage")
  covariance <- if (by_trial) {
    stats::vcov(x, complete = FALSE, method = "plain")
  } else {
    parts <- fit_sandwich(x, leverage = power > 0)
    scores <- if (power > 0) parts$scores / (1 - parts$leverage)^power else parts$scores
    crossprod(scores %*% parts$bread / nrow(scores))
  }
  n <- if (by_trial) x$ntrials else x$nobs
  if (type == "HC1") covariance * n / (n - free_coefficients(x)) else covariance
}

# The default method would count rows of weight zero, and cannot prewhiten multinomial scores, which
# sum to zero over the classes. NeweyWest(), kernHAC() and weave() end here too.
#' @exportS3Method sandwich::vcovHAC
vcovHAC.lrisk_fit <- function(x, order.by = NULL, ..., sandwich = TRUE, data = list()) {
  x <- with_rows(x, parent.frame())
  parts <- fit_sandwich(x)
  rows <- positive_rows(x)
  free <- free_coordinates(x)
  view <- new_view(
    scores = parts$scores[rows, , drop = FALSE] %*% free * (length(rows) / nrow(parts$scores)),
    residuals = as.matrix(stats::residuals(padded_for(x, length(x$y))))[rows, 1L]
  )
  if (inherits(order.by, "formula")) {
    columns <- stats::model.matrix(order.by, data)
    order.by <- columns[, ncol(columns)]
  }
  if (!is.null(order.by)) order.by <- on_fitted_rows(order.by, "order.by", x)[rows, 1L]
  meat <- sandwich::vcovHAC(view, order.by, ..., sandwich = FALSE)
  outside <- if (check_flag(sandwich, "sandwich")) {
    parts$bread %*% free / sqrt(length(rows))
  } else {
    free * sqrt(nrow(parts$scores) / length(rows))
  }
  structure(outside %*% tcrossprod(meat, outside), diagnostics = attr(meat, "diagnostics"))
}

# The default method refits the call with `subset`, whose numbers then point into other rows.
#' @exportS3Method sandwich::vcovBS
vcovBS.lrisk_fit <- function(x, cluster = NULL, ...) {
  x <- check_supports(with_rows(x, parent.frame()), "row_resampling")
  design <- fit_design(x, parent.frame())
  settings <- fit_settings(x)
  settings["start"] <- list(NULL)
  view <- resampling_view(x, design, function(resample) solve_model(resample, settings))
  sandwich::vcovBS(view, counted_clusters(cluster, x), ...)
}

# nolint end

# For callers that recover a row's residual by dividing its scores by its predictors. Rounding error
# over a predictor of 0 would be infinite.
divisible_scores <- function(scores, fit) {
  if (!is_smooth_mean(fit) || is_penalised(fit) || is.matrix(fit$coefficients)) {
    abort_unsupported(
      "vcovPC() and meatHC() take each score for a residual times the row's predictors, which ",
      "holds only for uniform() with a smooth loss, one linear predictor and no penalty. Use ",
      "vcovPL(), vcovCL() or vcovHC()."
    )
  }
  x <- as.matrix(stats::model.matrix(fit))[, !is.na(fit$coefficients), drop = FALSE]
  replace(scores, which(x == 0), 0)
}

# Orthonormal columns that span the coefficients that can vary. Each is named by its column of the
# model matrix, since sandwich knows the intercept by name.
free_coordinates <- function(fit) {
  b <- flat_coefficients(fit)
  kept <- coefficient_names(fit)[!is.na(as.matrix(fit$coefficients)[, 1L])]
  classes <- class_contrasts(NCOL(fit$coefficients))
  coordinates <- classes %x% diag(length(kept))
  dimnames(coordinates) <- list(names(b)[!is.na(b)], rep(kept, ncol(classes)))
  coordinates
}

# `values` as a data frame with the fit's rows. They may include those that had missing values.
on_fitted_rows <- function(values, name, fit) {
  values <- as.data.frame(values)
  n <- length(fit$y)
  if (nrow(values) > n && nrow(values) == n + length(fit$na.action)) {
    values <- values[-unclass(fit$na.action), , drop = FALSE]
  }
  check_length(values, name, n)
}

# The clusters of the rows of positive weight. Levels that those lack are no clusters.
counted_clusters <- function(cluster, fit) {
  if (is.null(cluster)) cluster <- attr(fit, "cluster")
  if (is.null(cluster)) {
    return(NULL)
  }
  if (inherits(cluster, "formula")) cluster <- cluster_frame(cluster, fit)
  cluster <- droplevels(on_fitted_rows(cluster, "cluster", fit)[positive_rows(fit), , drop = FALSE])
  Map(check_complete, cluster, "cluster", list(row.names(cluster)))
  cluster
}

# A view of the rows of positive weight. `estimate(design)` gives a list with `coefficients`.
resampling_view <- function(fit, design, estimate) {
  design <- active_design(design)
  b <- flat_coefficients(fit)
  refit <- function(subset = seq_along(design$y), weights = NULL, start = NULL, ...) {
    check_dots_empty(...)
    resample <- design_rows(design, subset)
    if (!is.null(weights)) resample <- reweighted_design(resample, weights)
    solution <- suppressWarnings(estimate(resample), "lrisk_not_unique")
    found <- c(solution$coefficients)
    # Without one of its columns a sample's coefficients mean something else.
    if (any(is.na(found) != is.na(b)) || !is_solved(solution$gap, fit$control)) found[] <- NA
    list(coefficients = found[!is.na(b)])
  }
  # The default method evaluates each refit in the environment of the terms.
  terms <- structure(list(), .Environment = emptyenv())
  new_view(coefficients = b[!is.na(b)], nobs = length(design$y), terms = terms, refit = refit)
}

reweighted_design <- function(design, factors) {
  times <- function(weights) if (is.null(weights)) factors else weights * factors
  if (!is.null(design$counts)) design$trial_weights <- times(design$trial_weights)
  design$weights <- times(design$weights)
  design
}
