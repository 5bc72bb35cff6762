# The audit's own solver of  min_b q'l(b) + penalty(b)  for fixed weights q: Newton's method, by QR,
# with a line search on slopes alone, which the constants of far rows cannot disturb.
#
# Rows of a loss with linear tails and the terms of the lasso are *ramps*. A ramp of height h has
# its corner rounded over mu / h, which changes the minimum by at most mu, and mu falls to nothing.
# Its curvature comes from a running estimate of its slope (the primal-dual Newton method), so that
# a step can cross many corners. The solver need not be right: the audit values its result afresh.

# The Newton decrement, over the objective, at which to stop: far below the tolerance of 1e-8.
audit_precision <- 1e-11
# The same for exponential tails. On its way out along one, a row with a predictor of 1e12 hides all
# but 1e-12 of the decrement of the others.
audit_tail_precision <- 1e-21
# A column is dependent if QR leaves less of it than this. A row of 1e12 can leave only 1e-12.
audit_rank_tolerance <- 1e-13
# Enough trials to find a step of any size that a double can hold.
audit_line_trials <- 60L

# The weighted problem, as smooth rows, ramps and a ridge.
audit_weighted_problem <- function(model, q) {
  rows <- q > 0
  x <- model$x[rows, , drop = FALSE]
  loss <- audit_loss(model$loss, model$y[rows])
  shift <- model$offset[rows] - loss$origin
  size <- length(model$l1)
  unit_rows <- function(places) outer(which(places), seq_len(size), "==") + 0
  lasso <- model$l1 > 0
  none <- numeric(sum(lasso))
  ramps <- list(
    x = unit_rows(lasso), shift = none, height = model$l1[lasso], tilt = none, width = none
  )
  smooth <- is.null(loss$ramp)
  if (!smooth) {
    ramps <- list(
      x = rbind(x, ramps$x), shift = c(shift, none),
      height = c(q[rows] * loss$ramp$height, ramps$height),
      tilt = c(q[rows] * loss$ramp$tilt, none), width = c(rep(loss$ramp$width, nrow(x)), none)
    )
  }
  # Moving all classes alike changes no loss, so the last keeps its unpenalised coefficients.
  redundant <- model$width > 1L & seq_len(size) > size - ncol(x) & !lasso & model$l2 == 0
  list(
    x = x, q = q[rows], shift = shift, loss = loss, smooth = smooth, width = model$width,
    ramps = ramps, l2 = model$l2, ridge = sqrt(model$l2[model$l2 > 0]) * unit_rows(model$l2 > 0),
    moving = which(!redundant), last = new.env()
  )
}

# A matrix whose cross-product is the Hessian of the smooth rows.
audit_hessian_root <- function(weighted, z) {
  x <- weighted$x
  if (weighted$width == 1L) {
    return(sqrt(weighted$q * weighted$loss$curvature(z)) * x)
  }
  classes <- rep(seq_len(weighted$width), each = ncol(x))
  repeated <- sqrt(weighted$q) * x[, rep(seq_len(ncol(x)), weighted$width), drop = FALSE]
  do.call(rbind, lapply(weighted$loss$roots(z), function(root) root[, classes] * repeated))
}

# Solves crossprod(root) step = -gradient. A quadratic problem is factorised only once.
audit_newton_step <- function(weighted, root, gradient) {
  step <- numeric(length(gradient))
  last <- weighted$last
  if (!identical(root, last$root)) {
    last$root <- root
    root <- root[, weighted$moving, drop = FALSE]
    # Entries whose squares underflow would make the factor infinite.
    root[!is.finite(root) | abs(root) < sqrt(.Machine$double.xmin)] <- 0
    last$factor <- qr.default(root, tol = audit_rank_tolerance)
  }
  triangle <- last$factor$qr
  kept <- seq_len(last$factor$rank)
  rank <- sum(cumprod(triangle[cbind(kept, kept)] != 0))
  if (rank > 0L) {
    columns <- weighted$moving[last$factor$pivot[seq_len(rank)]]
    half <- backsolve(triangle, gradient[columns], rank, transpose = TRUE)
    step[columns] <- -backsolve(triangle, half, rank)
  }
  step
}

# Lengths shrink ever faster, grow steadily, and then halve their bracket on the log scale.
audit_next_length <- function(low, high) {
  if (low == 0) return(high * min(high, 0.5))
  if (high == Inf) 4 * low else sqrt(low) * sqrt(high)
}

# A length at which the rising function `slope` has lost most of `first`, its negative value at 0.
audit_line_search <- function(slope, first) {
  low <- 0
  high <- Inf
  at <- 1
  for (trial in seq_len(audit_line_trials)) {
    left <- slope(at) / first
    if (is.na(left)) left <- -Inf
    # Past the minimum, the slope at halfway must show that the value has fallen.
    if (abs(left) < 0.1 && (left >= 0 || slope(at / 2) / first > -left)) return(at)
    if (left > 0) low <- at else high <- at
    if (high < 1.01 * low) break
    at <- audit_next_length(low, high)
  }
  low
}

# A ramp's slope, from -1 to 1, is its position over this radius.
audit_ramp_radius <- function(ramps, position, mu) {
  sqrt(pmax.int(abs(position), ramps$width)^2 + (mu / ramps$height)^2)
}

# One Newton step. A state has the coefficients `b`, the smooth rows' `z`, the ramps' `position` and
# estimated slopes `dual`, and `mu`.
audit_advance <- function(weighted, state) {
  ramps <- weighted$ramps
  radius <- audit_ramp_radius(ramps, state$position, state$mu)
  slopes <- state$position / radius
  outside <- abs(state$position) > ramps$width
  bend <- pmax.int(1 - state$dual * slopes * outside, .Machine$double.eps) / radius
  gradient <- c(crossprod(ramps$x, ramps$height * slopes + ramps$tilt)) + weighted$l2 * state$b
  root <- rbind(sqrt(ramps$height * bend) * ramps$x, weighted$ridge)
  if (weighted$smooth) {
    gradient <- gradient + c(crossprod(weighted$x, weighted$q * weighted$loss$slope(state$z)))
    root <- rbind(audit_hessian_root(weighted, state$z), root)
  }
  step <- audit_newton_step(weighted, root, gradient)
  state$decrement <- -sum(gradient * step)
  if (!is.finite(state$decrement) || state$decrement <= 0) {
    return(replace(state, "decrement", 0))
  }
  move <- audit_product(weighted$x, step, weighted$width)
  shift <- c(ramps$x %*% step)
  slope_at <- function(at) {
    position <- state$position + at * shift
    pull <- ramps$height * position / audit_ramp_radius(ramps, position, state$mu) + ramps$tilt
    rows <- if (weighted$smooth) weighted$q * weighted$loss$slope(state$z + at * move) * move
    sum(rows, pull * shift, weighted$l2 * (state$b + at * step) * step)
  }
  at <- audit_line_search(slope_at, -state$decrement)
  if (at == 0) state$decrement <- 0
  state$b <- state$b + at * step
  state$z <- state$z + at * move
  state$position <- state$position + at * shift
  # An estimate goes at most 99% of the way to a bound.
  dual <- pmin.int(slopes + bend * shift, 0.99 + 0.01 * state$dual)
  state$dual <- pmax.int(dual, -0.99 + 0.01 * state$dual)
  state
}

# Coefficients after at most `steps` steps from b. The rounding of all corners together starts at
# `blur`, and ends negligible beside `scale`, the size of the objective.
audit_minimise <- function(weighted, b, blur, scale, steps) {
  ramps <- weighted$ramps
  count <- length(ramps$height)
  final_blur <- audit_precision * scale
  blur <- if (count > 0L) max(blur, final_blur) else final_blur
  goal <- scale * if (is.null(weighted$loss$unit)) audit_precision else audit_tail_precision
  state <- list(
    b = b, z = audit_product(weighted$x, b, weighted$width) + weighted$shift,
    position = c(ramps$x %*% b) + ramps$shift, dual = numeric(count)
  )
  for (step in seq_len(steps)) {
    state$mu <- blur / max(count, 1L)
    state <- audit_advance(weighted, state)
    if (blur == final_blur && state$decrement <= goal) break
    # Once the rounded problem is solved to its own accuracy, sharpen it 5 to 100 times.
    if (state$decrement < blur) {
      blur <- max(min(state$decrement, blur / 5), blur / 100, final_blur)
    }
  }
  state$b
}
