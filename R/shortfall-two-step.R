# The estimator of He, Tan and Zhou (2023): a quantile regression, and then one for the mean of the
# adjusted response. The solution is that of the second step, with the first's coefficients.
two_step_shortfall <- function(design, settings) {
  first <- quantile_step(design, settings)
  design <- adjusted_design(design, first$coefficients, settings$target)
  second <- without_rounding(solve_design(design, settings), design)
  second$gap <- max(first$gap, second$gap)
  second$converged <- first$converged && second$converged
  second$objective <- first$objective
  c(second, list(quantile_coefficients = first$coefficients))
}

quantile_step <- function(design, settings) {
  target <- settings$target
  if (target$link == "log") design$y <- log_response(design)
  design$loss <- settings$loss <- loss_quantile(target$p)
  design <- with_tail_ridge(design, target)
  if (settings$lambda > 0 || !is.null(design$ridge)) {
    curvature <- tail_share(target) / mean_excess(active_design(design), target)
    for (name in c("lambda", "smooth_penalty")) settings[[name]] <- curvature * settings[[name]]
  }
  settings["start"] <- list(NULL)
  without_rounding(suppressWarnings(solve_design(design, settings), "lrisk_not_unique"), design)
}

# Where most of the responses are 0, so is their quantile, and this fit's is e^-5 of the least
# positive response.
zero_margin <- 5

log_response <- function(design) {
  offset <- if (is.null(design$offset)) 0 else design$offset
  rates <- log(design$y) - offset
  counted <- is.finite(rates) & (if (is.null(design$weights)) TRUE else design$weights > 0)
  if (!any(counted)) abort_data("The response is always 0, so it has no logarithm to model.")
  pmax(rates, min(rates[counted]) - zero_margin) + offset
}

# How far the response lies beyond its overall quantile, on average where it does. The quantile loss
# has a curvature of about the tail's share over this.
mean_excess <- function(design, target) {
  y <- tail_sign(target) * (design$y - if (is.null(design$offset)) 0 else design$offset)
  level <- 1 - tail_share(target)
  scales <- c(
    lrisk(y, superquantile(level), design$weights) - value_at_risk(y, level, design$weights),
    diff(range(y)), 1
  )
  scales[scales > 1e-10 * scales[2L]][1L]
}

adjusted_response <- function(y, quantile, target) {
  beyond <- if (target$tail == "upper") pmax else pmin
  quantile + beyond(y - quantile, 0) / tail_share(target)
}

# The design of the second step.
adjusted_design <- function(design, quantile_coefficients, target) {
  quantile <- inverse_link(design$loss, unname(design_link(design, quantile_coefficients)))
  design$y <- adjusted_response(design$y, quantile, target)
  with_tail_ridge(design, target)
}

# As tail_inflation() does for a fit.
with_tail_ridge <- function(design, target) {
  if (!is.null(design$ridge)) {
    design$ridge <- design$ridge * min(1 / tail_share(target), max_inflation)
  }
  design
}

# A coefficient is rounding if it moves the fit by less than this share of the residuals.
rounding_share <- 1e-7

# Where a quantile lies on a heap of equal responses, the adjusted ones have no spread, and rounding
# errors would pass for significant. So those become zeros.
without_rounding <- function(solution, design) {
  link <- loss_link(design$loss)
  active <- active_design(design)
  fitted <- link$inverse(design_link(active, solution$coefficients))
  spread <- mean(abs(active$y - fitted)) / if (link$name == "log") mean(fitted) else 1
  moments <- column_moments(active, lrisk_control(threads = 1L))
  sizes <- c(if (design$intercept != "none") 1, sqrt(moments$sd^2 + moments$mean^2))
  b <- solution$coefficients
  negligible <- which(b != 0 & abs(b) * sizes < rounding_share * spread)
  if (length(negligible) > 0L) {
    solution$coefficients[negligible] <- 0
    solution$linear_predictors <- unname(design_link(design, solution$coefficients))
  }
  solution
}
