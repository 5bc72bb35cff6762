# The estimator of He, Tan and Zhou (2023): a quantile regression at each level of the target, and
# then one for the mean of the adjusted response. The solution is that of the second step, with the
# first's coefficients.
two_step_shortfall <- function(design, settings) {
  first <- first_step(design, settings)
  adjusted <- adjusted_design(design, first, settings$target)
  second <- solve_design(adjusted, settings)
  # A zero in the place of a tiny coefficient could break a constraint.
  if (!is_constrained(settings)) second <- without_rounding(second, adjusted)
  second$gap <- max(first$gap, second$gap)
  second$converged <- first$converged && second$converged
  second$objective <- first$objective
  quantile <- c(first[c("quantile_coefficients", "quantile_floor")], list(quantile_shift = NULL))
  with_order(c(second, quantile), design, settings$target)
}

# The quantile_step()s of a target's levels, joined.
first_step <- function(design, settings) {
  steps <- lapply(level_targets(settings$target), function(target) {
    quantile_step(design, replace(settings, "target", list(target)))
  })
  field <- function(name) unlist(lapply(steps, `[[`, name))
  list(
    quantile_coefficients = bind_quantiles(lapply(steps, `[[`, "coefficients")),
    quantile_floor = steps[[1L]]$quantile_floor, gap = max(field("gap")),
    converged = all(field("converged")),
    objective = sum(target_mixture(settings$target)$weights * field("objective"))
  )
}

# The quantile regression for a target of one level.
quantile_step <- function(design, settings) {
  first <- quantile_problem(design, settings)
  solution <- suppressWarnings(solve_design(first$design, first$settings), "lrisk_not_unique")
  solution <- without_rounding(solution, first$design)
  c(solution, list(quantile_coefficients = solution$coefficients, quantile_floor = first$floor))
}

# Its `design` and `settings`, and the `floor` of log_response().
quantile_problem <- function(design, settings) {
  target <- settings$target
  settings <- without_constraints(settings)
  floor <- -Inf
  if (target$link == "log") {
    logged <- log_response(design)
    design$y <- logged$y
    floor <- logged$floor
  }
  design$loss <- settings$loss <- loss_quantile(target$p)
  design <- with_tail_ridge(design, target)
  if (settings$lambda > 0 || !is.null(design$ridge)) {
    curvature <- tail_share(target) / mean_excess(active_design(design), target)
    for (name in c("lambda", "smooth_penalty")) settings[[name]] <- curvature * settings[[name]]
  }
  settings["start"] <- list(NULL)
  list(design = design, settings = settings, floor = floor)
}

# The logarithm of a response of 0 is taken to be this far below that of the least positive one.
zero_margin <- 5

# A fitted quantile that is this near to the least positive response, in logarithms, is on it.
floor_margin <- 1e-3

# The logarithms `y`, and the `floor`: the linear predictor, less its offset, below which a quantile
# is 0.
log_response <- function(design) {
  offset <- if (is.null(design$offset)) 0 else design$offset
  rates <- log(design$y) - offset
  counted <- is.finite(rates) & (if (is.null(design$weights)) TRUE else design$weights > 0)
  if (!any(counted)) abort_data("The response is always 0, so it has no logarithm to model.")
  least <- min(rates[counted])
  has_zeros <- any(design$y == 0 & (if (is.null(design$weights)) TRUE else design$weights > 0))
  list(
    y = pmax(rates, least - zero_margin) + offset,
    floor = if (has_zeros) least - floor_margin else -Inf
  )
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

# The gamma loss of the second step needs a positive response. So an adjusted response of 0 counts
# as this share of the least positive one, which is too little to move a mean.
zero_share <- 1e-6

# The design of the second step. `first` is the first step, or a shortfall.
adjusted_design <- function(design, first, target) {
  quantile <- unname(forecast_quantile(replace(first, "null_vectors", list(NULL)), design))
  design$y <- adjusted_response(design$y, quantile, target)
  if (first$quantile_floor > -Inf) {
    offset <- if (is.null(design$offset)) 0 else design$offset
    design$y <- pmax(design$y, zero_share * exp(first$quantile_floor + offset))
  }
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

# Where a quantile lies on tied responses, the adjusted ones have no spread, and rounding
# errors would pass for significant. So those become zeros.
without_rounding <- function(solution, design) {
  link <- loss_link(design$loss)
  active <- active_design(design)
  fitted <- link$inverse(design_predictor(active, solution$coefficients))
  spread <- mean(abs(active$y - fitted)) / if (link$name == "log") mean(fitted) else 1
  moments <- column_moments(place_design(active), lrisk_control(threads = 1L))
  sizes <- c(if (design$intercept != "none") 1, sqrt(moments$sd^2 + moments$mean^2))
  b <- solution$coefficients
  negligible <- which(b != 0 & abs(b) * sizes < rounding_share * spread)
  if (length(negligible) > 0L) {
    solution$coefficients[negligible] <- 0
    solution$linear_predictors <- unname(design_predictor(design, solution$coefficients))
  }
  solution
}

# The forecast for a `design` of the model with no terms, fitted to `training`. Both keep their
# offset.
constant_forecast <- function(training, design, settings) {
  settings <- changed_settings(without_constraints(settings), lambda = 0, penalty_factor = NULL)
  solution <- two_step_shortfall(constant_design(training, training$offset), settings)
  scored_forecast(c(solution, settings["target"]), constant_design(design, design$offset))
}
