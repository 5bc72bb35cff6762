# One round of the pilot fit in solve-smoothness.R, for each kind of loss. Each is a function of the
# pilot and its linear predictor `eta`. It gives what it found, and the `scale` of a change in that.

# The smoothness of the working response `z` with these `weights`.
working_fit <- function(pilot, z, weights) {
  design <- pilot$design
  level <- design$offset
  if (design$intercept != "none") level <- level + stats::weighted.mean(z - level, weights)
  found <- search_smoothness(
    pilot$columns, z - level, weights, sum(pilot$counts), pilot$cost, pilot$settings$control
  )
  eta <- found$fitted + level
  list(sp = found$sp, eta = eta, curvature = 1, scale = weighted_size(z - eta, weights))
}

squares_round <- function(pilot, eta) {
  working_fit(pilot, pilot$design$y, pilot$design$weights)
}

# Fisher's scoring, for a loss with a link: the curvature is that for a response at its mean.
scoring_round <- function(pilot, eta) {
  design <- pilot$design
  expected <- if (design$loss$link == "log") exp(eta) else design$y
  curvatures <- core_loss_derivatives(design$loss, expected, eta)$curvatures
  curvatures <- pmax(curvatures, 1e-8 * mean(curvatures))
  z <- eta - core_loss_derivatives(design$loss, design$y, eta)$slopes / curvatures
  replace(working_fit(pilot, z, design$weights * curvatures), "scale", 1)
}

# A residual below this share of the response's typical spread is one that the fit passes through.
interpolated_share <- 1e-5

# For any other loss the working response is eta - slope / (mean curvature), which is bounded if the
# slopes are. Steps of least squares need not converge there, so the solver gives the new predictor.
pseudo_round <- function(pilot, eta) {
  design <- pilot$design
  weights <- design$weights
  y <- design$y - design$offset
  spread <- weighted_distance(abs(y - value_at_risk(y, 0.5, weights)), weights)
  rounding <- interpolated_share * spread
  slopes <- function(shift) core_loss_derivatives(design$loss, design$y, eta + shift)$slopes
  counted <- abs(design$y - eta) > rounding & weights > 0
  width <- if (any(counted)) curvature_width(pilot, design$y - eta, counted) else spread
  rises <- (slopes(width) - slopes(-width)) / (2 * width)
  curvature <- stats::weighted.mean(rises, if (any(counted)) counted * weights else weights)
  if (!isTRUE(curvature > 0)) {
    return(squares_round(pilot, eta))
  }
  # A row on a kink gets the mean of the slopes on its two sides.
  z <- eta - (slopes(rounding) + slopes(-rounding)) / (2 * curvature)
  found <- working_fit(pilot, z, weights)
  found$curvature <- curvature
  penalised <- with_smoothness(design, found$sp, curvature / sum(weights))
  penalised["groups"] <- list(NULL)
  solved <- solve_to(pilot$settings$control$tol, active_design(penalised), pilot$settings)
  if (!is.null(solved)) found$eta <- unname(design_predictor(penalised, c(solved$coefficients)))
  found
}

# The curvature is measured over at least this many observations, or half of them.
least_curvature_rows <- 20

# How far around the fit the curvature is measured: as far as holds as many of the `counted`
# residuals as lie on the side with fewer. For a quantile that stays within its own tail.
curvature_width <- function(pilot, residuals, counted) {
  weights <- pilot$design$weights[counted]
  above <- stats::weighted.mean(residuals[counted] > 0, weights)
  least <- min(least_curvature_rows / sum(pilot$counts[counted]), 0.5)
  # The residual at the edge is inside, whatever the rounding.
  1.001 * value_at_risk(abs(residuals[counted]), max(min(above, 1 - above), least), weights)
}
