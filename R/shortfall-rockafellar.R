# The superquantile regression of Rockafellar, Royset and Miranda (2014). A lower tail is the upper
# tail of the negated response.
rockafellar_shortfall <- function(design, settings, target) {
  if (design$intercept == "none") {
    abort_argument("The method \"rockafellar\" needs an intercept. Add one, or use \"two_step\".")
  }
  sign <- if (target$tail == "upper") 1 else -1
  tail <- superquantile(1 - tail_share(target))
  spectrum <- averaged_superquantiles(tail_share(target))
  least_squares <- solve_design(design, settings)
  columns <- whitened_columns(design, least_squares$coefficients)
  # A second centring removes what rounding left of the first.
  x <- columns$x[, -1L, drop = FALSE]
  x <- sweep(x, 2L, drop(columns$masses %*% x))
  residuals <- sign * (design$y - least_squares$linear_predictors)
  found <- least_deviation(x, residuals, design$weights, spectrum, settings)
  residuals <- residuals - drop(x %*% found$slopes)
  change <- sign * c(lrisk(residuals, tail, design$weights) / columns$x[1L], found$slopes)
  coefficients <- least_squares$coefficients
  kept <- columns$basis$kept
  coefficients[kept] <- coefficients[kept] + drop(coefficient_loadings(columns$basis) %*% change)
  errors <- rockafellar_errors(x, residuals, columns$masses, spectrum, tail)
  list(
    coefficients = coefficients, quantile_coefficients = NULL, objective = found$deviation,
    gap = found$gap, inference = influence_inference(columns$basis, errors)
  )
}

# The mean of the superquantiles whose tails hold at most `share` of the rows.
averaged_superquantiles <- function(share) {
  custom_spectrum(cdf = function(t) {
    v <- pmin(1, (1 - t) / share)
    1 - v + v * log(pmax(v, 1e-300))
  })
}

# Minimises the L-risk of r = y - x b less the mean of r, which is constant as x is centred.
least_deviation <- function(x, y, weights, spectrum, settings) {
  y <- y - lrisk(y, uniform(), weights)
  found <- list(slopes = numeric(ncol(x)), deviation = lrisk(y, spectrum, weights), gap = 0)
  if (ncol(x) == 0L || found$deviation <= 0) {
    return(found)
  }
  settings[c("spectrum", "loss")] <- list(spectrum, linear_loss())
  solution <- solve_design(xy_design(x, y, settings$loss, weights, intercept = FALSE), settings)
  list(slopes = as_start(solution$coefficients), deviation = solution$risk, gap = solution$gap)
}

# Each row's share of the error of the intercept and the slopes, which solve
# sum_i (q_i - m_i) x_i = 0.
rockafellar_errors <- function(x, residuals, masses, spectrum, tail) {
  in_tail <- lrisk_weights(residuals, tail, masses)
  slopes <- x
  if (ncol(x) > 0L) {
    q <- lrisk_weights(residuals, spectrum, masses)
    work <- list(
      columns = plain_columns(x, lrisk_control()), ridge = numeric(ncol(x)),
      settings = list(spectrum = spectrum, smoothing = 0)
    )
    work$tail_units <- tail_rows(c(work$settings, list(weights = masses, risk_weights = q)))
    losses <- residuals - min(residuals)
    units <- list(losses = losses, masses = masses, weights = q, frequencies = NULL)
    gradients <- matrix_vectors(x, work$columns$control)
    scores <- rank_parts(gradients, masses, q, rank_units(units, work, all = TRUE), work)$scores
    scores <- core_vector_products(scores, diag(ncol(x))) - masses * x
    hessian <- secant_hessian(x, residuals, masses, spectrum, in_tail)
    slopes <- t(qr.coef(qr(hessian), t(scores)))
  }
  moved <- drop(slopes %*% crossprod(x, in_tail))
  cbind(risk_influence(residuals, tail, masses) - moved, slopes)
}

# The spectrum has a pole at the largest residuals, which tie at the optimum, so windows of ranks
# overstate the derivative of the equations. Central differences do not. Their step is a multiple of
# the tail's mean excess, chosen for coverage in simulations.
secant_hessian <- function(x, residuals, masses, spectrum, in_tail) {
  excess <- sum(in_tail * (residuals - min(residuals[in_tail > 0])))
  step <- max(3 * excess / effective_rows(in_tail)^(1 / 3), .Machine$double.xmin)
  weights <- function(r) lrisk_weights(r, spectrum, masses)
  changes <- vapply(seq_len(ncol(x)), function(j) {
    drop(crossprod(x, weights(residuals + step * x[, j]) - weights(residuals - step * x[, j])))
  }, numeric(ncol(x)))
  (as.matrix(changes) + t(changes)) / (4 * step)
}
