# The derivatives of a fit's losses, as the sandwich needs them.

# `first` holds each row's derivatives with respect to its linear predictors, and `second(a, b)`
# gives the second derivatives times the risk weights. `curvatures` sums each row's second
# derivatives without those weights; it is NULL for a kink.
loss_derivatives <- function(design, model, rows, masses, classes) {
  y <- design$y[rows]
  q <- model$risk_weights[rows]
  eta <- unname(take_rows(model$linear_predictors, rows))
  if (is_kinked(design$loss)) {
    return(kink_derivatives(design, model, y - eta, q, masses))
  }
  found <- core_loss_derivatives(design$loss, y, eta)
  first <- matrix(found$slopes, length(y)) %*% classes
  if (length(found$coupling) == 0L) {
    return(list(
      first = first, curvatures = found$curvatures, second = function(a, b) q * found$curvatures
    ))
  }
  coupling <- matrix(found$coupling, length(y))
  moved <- coupling %*% classes
  list(first = first, curvatures = rowSums(coupling * (1 - coupling)), second = function(a, b) {
    q * (drop(coupling %*% (classes[, a] * classes[, b])) - moved[, a] * moved[, b])
  })
}

# A kink's curvature is the jump in the slope times the density of the residuals `r` at 0. A row on
# the kink has the mean of the slopes beside it.
kink_derivatives <- function(design, model, r, q, masses) {
  traits <- core_loss_traits(design$loss)
  # Rows at the kink have the least loss, but their groups need not.
  if (is.null(design$groups)) {
    least <- if (model$smoothing > 0) q[1L] / masses[1L] else density_above(model$spectrum, 0)
    q <- least * masses
  }
  list(
    first = matrix(mean(traits$tails) - residual_signs(r) * traits$kink / 2),
    second = function(a, b) traits$kink * q * kernel_at_zero(r, masses)
  )
}

# The fit runs through some rows, whose residuals are zero but for the solver's tolerance.
residual_signs <- function(r) {
  sign(r) * (abs(r) > 1e-6 * stats::quantile(abs(r), 0.75, names = FALSE))
}

# Powell's estimate of each row's density of residuals at 0. The normal kernel has the variance of
# a window between two quantiles, with the bandwidth of Hall and Sheather (1988).
kernel_at_zero <- function(r, masses) {
  rank <- order(r)
  below <- sum(masses * (1 - residual_signs(r))) / 2
  z <- stats::qnorm(min(max(below, 1e-9), 1 - 1e-9))
  h <- (1.5 * stats::qnorm(0.975)^2 * stats::dnorm(z)^2 / (2 * z^2 + 1) * sum(masses^2))^(1 / 3)
  ends <- findInterval(below + c(-h, h), cumsum(masses[rank])) + 1L
  width <- diff(r[rank[pmin(ends, length(r))]]) / 2
  off <- abs(r[residual_signs(r) != 0])
  # Where many residuals tie at 0, the window reaches the nearest that does not.
  width <- max(width, if (length(off) > 0L) min(off) else 1)
  stats::dnorm(r, sd = width / sqrt(3))
}

loss_curvature <- function(x, loss) {
  k <- ncol(loss$first)
  block <- function(a) (a - 1L) * ncol(x) + seq_len(ncol(x))
  curvature <- matrix(0, k * ncol(x), k * ncol(x))
  for (a in seq_len(k)) {
    for (b in seq_len(a)) {
      weight <- loss$second(a, b)
      used <- which(weight != 0)
      scaled <- sqrt(abs(weight[used])) * x[used, , drop = FALSE]
      part <- crossprod(scaled, if (any(weight < 0)) sign(weight[used]) * scaled)
      curvature[block(a), block(b)] <- part
      curvature[block(b), block(a)] <- part
    }
  }
  curvature
}
