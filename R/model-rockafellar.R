# The superquantile regression of Rockafellar, Royset and Miranda (2014).
rockafellar_estimator <- function() {
  takes_no <- function(what) paste0("takes no ", what, ". Use \"two_step\".")
  shortfall_estimator(
    "The method \"rockafellar\"",
    refuses = c(
      no_intercept = "needs an intercept. Add one, or use \"two_step\".",
      log_link = takes_no("log link"), smooths = takes_no("smooth terms"),
      shards = takes_no("sharded data"), penalty = takes_no("penalty"),
      constraints = takes_no("bounds or constraints"),
      corrected_tests = "has only the uncorrected sandwich covariance.",
      leverage = "has no leverages by row. Use the type \"HC0\" or \"HC1\"."
    ),
    solve = rockafellar_shortfall, influence = rockafellar_influence, penalties = function(...) 0
  )
}

rockafellar_shortfall <- function(design, settings) {
  target <- settings$target
  sign <- tail_sign(target)
  settings["start"] <- list(NULL)
  solution <- solve_design(design, settings)
  active <- active_design(design)
  columns <- whitened_columns(active, solution$coefficients)
  x <- centred_slopes(columns)
  residuals <- sign * (active$y - unname(design_predictor(active, solution$coefficients)))
  spectrum <- averaged_superquantiles(target)
  found <- least_deviation(x, residuals, active$weights, spectrum, settings)
  residuals <- residuals - drop(x %*% found$slopes)
  level <- lrisk(residuals, target_spectrum(target), active$weights)
  working <- sign * c(level / columns$x[1L], found$slopes)
  change <- coefficient_loadings(columns$coordinates) %*% working
  kept <- columns$coordinates$kept
  solution$coefficients[kept] <- solution$coefficients[kept] + drop(change)
  solution$linear_predictors <- unname(design_predictor(design, solution$coefficients))
  solution[c("objective", "gap")] <- found[c("deviation", "gap")]
  solution$converged <- found$gap <= settings$control$tol
  quantile <- list(
    quantile_coefficients = NULL, quantile_floor = -Inf,
    quantile_shift = quantile_shift(sign * (residuals - level), active$weights, target)
  )
  with_order(c(solution, quantile), design, target)
}

# The errors do not depend on the predictors, so the quantile is the shortfall plus that of the
# `residuals`. There is one for each of the level_targets().
quantile_shift <- function(residuals, weights, target) {
  sign <- tail_sign(target)
  counted <- if (is.null(weights)) TRUE else weights > 0
  vapply(level_targets(target), function(level) {
    sign * value_at_risk(sign * residuals[counted], 1 - tail_share(level), weights[counted])
  }, 0)
}

# The columns that are not aliased, orthonormal under the `masses`, and their `coordinates`.
whitened_columns <- function(design, coefficients) {
  kept <- which(!is.na(coefficients))
  masses <- masses_of(design$weights, length(design$y))
  x <- dense_columns(design, seq_along(masses), kept)
  centre <- if (design$intercept != "none") c(0, drop(masses %*% x)[-1L])
  coordinates <- list(kept = kept, centre = centre, transform = diag(ncol(x)), classes = matrix(1))
  gram <- crossprod(sqrt(masses) * to_coordinates(x, coordinates))
  diag(gram) <- diag(gram) * (1 + 1e-12)
  coordinates$transform <- backsolve(chol(gram), diag(ncol(x)))
  list(x = to_coordinates(x, coordinates), masses = masses, coordinates = coordinates)
}

# Those but the intercept. A second centring removes what rounding left of the first.
centred_slopes <- function(columns) {
  x <- columns$x[, -1L, drop = FALSE]
  sweep(x, 2L, drop(columns$masses %*% x))
}

# The mean of the superquantiles whose tails lie within the target's, or that mixture of such means.
averaged_superquantiles <- function(target) {
  mixture <- target_mixture(target)
  custom_spectrum(cdf = function(t) {
    v <- pmin(outer(1 - t, c(1, mixture$shares), `/`), 1)
    drop((1 - v + v * log(pmax(v, 1e-300))) %*% c(mixture$mean_weight, mixture$weights))
  })
}

# Minimises the L-risk of r = y - x b less the mean of r, which is constant as x is centred.
least_deviation <- function(x, y, weights, spectrum, settings) {
  y <- y - lrisk(y, uniform(), weights)
  found <- list(slopes = numeric(ncol(x)), deviation = lrisk(y, spectrum, weights), gap = 0)
  if (ncol(x) == 0L || found$deviation <= 0) {
    return(found)
  }
  settings[c("spectrum", "loss", "penalty_factor")] <- list(spectrum, linear_loss(), NULL)
  solution <- solve_design(xy_design(x, y, settings$loss, weights, intercept = FALSE), settings)
  list(slopes = as_start(solution$coefficients), deviation = solution$risk, gap = solution$gap)
}

rockafellar_influence <- function(design, fit) {
  columns <- whitened_columns(active_design(design), fit$coefficients)
  residuals <- tail_sign(fit) * (design$y - fit$linear_predictors)[positive_rows(fit)]
  errors <- rockafellar_errors(centred_slopes(columns), residuals, columns$masses, fit)
  if (isTRUE(fit[["of_quantile"]])) errors[, 1L] <- quantile_errors(residuals, columns$masses, fit)
  list(coordinates = columns$coordinates, errors = tail_sign(fit) * errors)
}

# Each row's share of the error of the quantile at the mean of the predictors, from `residuals`
# about that quantile. The slopes do not move it to first order.
quantile_errors <- function(residuals, masses, target) {
  signs <- residual_signs(residuals)
  density <- sum(masses * kernel_at_zero(residuals, signs, masses))
  masses * ((signs > 0) - tail_share(target)) / density
}

# Each row's share of the error of the intercept and the slopes, which solve
# sum_i (q_i - m_i) x_i = 0.
rockafellar_errors <- function(x, residuals, masses, target) {
  spectrum <- averaged_superquantiles(target)
  tail <- target_spectrum(target)
  in_tail <- lrisk_weights(residuals, tail, masses)
  slopes <- x
  if (ncol(x) > 0L) {
    q <- lrisk_weights(residuals, spectrum, masses)
    scores <- ranked_influence(x, residuals, masses, q, spectrum) - masses * x
    # Under an exponential tail, the two are the same.
    excess <- if (has_spectrum(target)) {
      sum((q - in_tail) * residuals)
    } else {
      sum(in_tail * (residuals - min(residuals[in_tail > 0])))
    }
    hessian <- secant_hessian(x, residuals, masses, spectrum, excess, effective_rows(in_tail))
    slopes <- t(qr.coef(qr(hessian), t(scores)))
  }
  moved <- drop(slopes %*% crossprod(x, in_tail))
  cbind(risk_influence(residuals, tail, masses) - moved, slopes)
}

# The spectrum has a pole at the largest residuals, which tie at the optimum, so windows of ranks
# overstate the derivative of the equations. Central differences do not. Their step is a multiple of
# the tail's mean `excess`, chosen for coverage in simulations.
secant_hessian <- function(x, residuals, masses, spectrum, excess, tail_rows) {
  step <- max(3 * excess / tail_rows^(1 / 3), .Machine$double.xmin)
  weights <- function(r) lrisk_weights(r, spectrum, masses)
  changes <- vapply(seq_len(ncol(x)), function(j) {
    drop(crossprod(x, weights(residuals + step * x[, j]) - weights(residuals - step * x[, j])))
  }, numeric(ncol(x)))
  (as.matrix(changes) + t(changes)) / (4 * step)
}
