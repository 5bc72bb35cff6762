# An audit of a fit's certificate in plain R, which calls nothing in the package. For weights q in
# P(sigma), the least q'l(b) + penalty(b) - smoothing * D(q) bounds the optimum from below. The fit
# claims such a bound, and the claim is false if the audit attains a value under it.

# What a true certificate may be off by: in the objective or the gap, and in a sum of weights.
audit_tolerance <- 2e-9
audit_weight_tolerance <- 1e-10
# A row of extreme leverage may need a weight below the rounding of the others, as this gives it.
audit_trace <- 1e-12
# A loss on a linear tail is far out beyond this multiple of the typical loss.
audit_far_loss <- 1e3
# Where "far out" begins is a convention, so a converged fit may miss by this many tolerances.
audit_near_factor <- 10
# The error of a sum of some tens of products, over the sum of their sizes.
audit_rounding <- 4e-15
# A loss with exponential tails can fall for ever, so gaps are relative to at least this many units.
audit_least_objective <- 1e-6
# The search from the audit's own start has far to go. The one from the fit looks only nearby: its
# corners start rounded by a small part of the objective.
audit_cold_steps <- 150L
audit_warm_steps <- 8L
audit_warm_blur <- 1e-7

# The rows at the fit's coefficients, and how far rounding may have moved each.
audit_rows <- function(model) {
  loss <- audit_loss(model$loss, model$y)
  z <- audit_product(model$x, model$b, model$width) + (model$offset - loss$origin)
  size <- audit_product(abs(model$x), abs(model$b), model$width)
  size <- size + abs(model$offset) + abs(loss$origin)
  # A solver that centres its columns passes a typical row's error on to every row.
  error <- audit_rounding * (size + stats::median(size))
  slope <- pmax(abs(loss$slope(z - error)), abs(loss$slope(z + error)))
  list(
    loss = loss, z = z, losses = loss$value(z), error = error,
    loss_error = rowSums(as.matrix(slope * error))
  )
}

# What gaps are relative to: the objective, and the objective with far losses cut down to size.
audit_scales <- function(model, rows, q, objective, penalty, smoothing) {
  loss <- rows$loss
  # The objective of a perfect fit is rounding, which must pass as one tolerance.
  noise <- function(error) max(loss$value(c(-error, error))) / audit_tolerance
  least <- if (is.null(loss$unit)) noise(mean(rows$error)) else audit_least_objective * loss$unit
  # The divergence carries the square of the weights' rounding, and no scale may underflow.
  tiny <- max(1e-20 * smoothing, 1e-290)
  whole <- max(objective, least, tiny)
  if (is.null(loss$ramp)) {
    return(c(whole = whole, near = whole))
  }
  # Half of the rows can be fitted exactly, so the responses' spread has a say in what is typical.
  distances <- model$y - model$offset
  centre <- sort(distances)[ceiling(length(distances) / 2)]
  distances <- abs(distances - centre)
  distances <- sort(distances[distances > 0])
  # So has the fit's own, since losses that it causes by moving far are no constants.
  moved <- sqrt(mean((model$x %*% model$b - model$intercept * centre)^2))
  spread <- max(distances[ceiling(length(distances) / 2)], moved)
  typical <- max(stats::median(rows$losses), loss$value(c(-spread, spread)))
  if (max(rows$losses) <= audit_far_loss * typical) {
    return(c(whole = whole, near = whole))
  }
  near <- sum(q * pmin(rows$losses, audit_far_loss * typical)) + penalty
  c(whole = whole, near = min(whole, max(near, noise(stats::median(rows$error)), tiny)))
}

# How much lower q'l + penalty is at b than at the fit, row by row, less what may be rounding.
audit_gain <- function(model, rows, q, b) {
  step <- b - model$b
  move <- audit_product(model$x, step, model$width)
  move_error <- audit_rounding * audit_product(abs(model$x), abs(step), model$width)
  # Rounding in z matters only as far as the slope varies between the two points.
  slope <- rows$loss$slope
  margin <- rows$error + move_error
  variation <- abs(slope(rows$z + pmax(move, 0) + margin) - slope(rows$z + pmin(move, 0) - margin))
  error <- variation * pmin(margin, abs(move)) + abs(slope(rows$z + move)) * move_error
  change <- audit_loss_change(rows$loss, rows$z, move) + rowSums(as.matrix(error))
  penalty <- model$l1 * (abs(b) - abs(model$b)) + model$l2 * step * (b + model$b) / 2
  gain <- -sum((q * change)[q > 0], penalty)
  if (is.finite(gain)) gain else -Inf
}

# A start that owes nothing to the fit: no slopes, and an intercept amid the responses.
audit_start <- function(model, weighted) {
  b <- 0 * model$l1
  if (model$intercept && model$width == 1L) b[1L] <- -stats::median(weighted$shift)
  b
}

# The gains of a search from the audit's own start, and of one from the fit.
audit_searches <- function(model, rows, q, scale) {
  if (length(model$b) == 0L || !any(q > 0)) {
    return(c(cold = 0, warm = 0))
  }
  weighted <- audit_weighted_problem(model, q)
  start <- audit_start(model, weighted)
  z <- audit_product(weighted$x, start, model$width) + weighted$shift
  blur <- sum(weighted$q * weighted$loss$value(z))
  cold <- audit_minimise(weighted, start, blur, scale, audit_cold_steps)
  warm <- audit_minimise(weighted, model$b, audit_warm_blur * scale, scale, audit_warm_steps)
  c(cold = audit_gain(model, rows, q, cold), warm = audit_gain(model, rows, q, warm))
}

# What plain R makes of a fit:
#   objective  how far the reported objective is from the true one, over the objective;
#   excess     how far q is outside P(sigma), or from being shared by mass within groups;
#   gap        the gap that q leaves, over the objective;
#   near_gap   the same, over the objective without the constants of far rows;
#   cold_gain  how far below the fit the search from the audit's own start ended, on that scale.
# A `trace` mixes that share of the masses into q, which keeps it in P(sigma).
reference_audit <- function(fit, problem, trace = 0) {
  model <- audit_model(problem, fit)
  rows <- audit_rows(model)
  masses <- model$unit_masses
  q <- (1 - trace) * fit$risk_weights[model$rows] + trace * model$shares * masses[model$units]
  unit_q <- model$totals(q)
  losses <- model$totals(model$shares * rows$losses)
  errors <- model$totals(model$shares * rows$loss_error)
  best <- audit_best_weights(losses, masses, fit$spectrum, fit$smoothing, fit$divergence)
  charge <- function(q) fit$smoothing * audit_divergence(q, masses, fit$divergence)
  penalty <- sum(model$l1 * abs(model$b) + model$l2 * model$b * model$b / 2)
  objective <- sum(best * losses) - charge(best) + penalty
  best_rows <- model$shares * best[model$units]
  scales <- audit_scales(model, rows, best_rows, objective, penalty, fit$smoothing)

  weight_gap <- audit_weight_gap(losses, best, unit_q) - charge(best) + charge(unit_q)
  weight_gap <- weight_gap - sum(abs(best - unit_q) * errors)
  gains <- audit_searches(model, rows, q, scales[["near"]])
  # No loss is negative, so 0 is a bound whatever q is.
  gap <- min(max(weight_gap, 0) + max(gains, 0), max(objective, 0))
  misreport <- abs(fit$objective - objective) - sum(pmax(best, unit_q) * errors)
  unshared <- abs(q - model$shares * unit_q[model$units])
  c(
    objective = max(misreport, 0) / scales[["whole"]],
    excess = max(reference_excess(unit_q, fit$spectrum, masses), unshared),
    gap = gap / scales[["whole"]], near_gap = gap / scales[["near"]],
    cold_gain = gains[["cold"]] / scales[["near"]]
  )
}

# The measures of the audit that refute the fit's claims; none if its certificate stands.
audit_faults <- function(fit, problem) {
  limits <- c(
    objective = audit_tolerance + if (fit$converged) 0 else fit$gap,
    excess = audit_weight_tolerance, gap = fit$gap + audit_tolerance,
    near_gap = if (fit$converged) audit_near_factor * max(fit$control$tol, audit_tolerance)
  )
  faults <- function(trace) {
    audit <- reference_audit(fit, problem, trace)[names(limits)]
    audit[is.na(audit) | audit > limits]
  }
  found <- faults(0)
  # Any q gives a bound, so a second that proves the claimed gap clears the fit.
  if (length(found) > 0L && length(faults(audit_trace)) == 0L) found[0L] else found
}

format_faults <- function(faults) {
  paste(sprintf("%s %.1e", names(faults), faults), collapse = ", ")
}

expect_certified <- function(fit, problem, label = NULL) {
  testthat::expect_true(fit$converged, label = label)
  testthat::expect_identical(format_faults(audit_faults(fit, problem)), "", label = label)
}
