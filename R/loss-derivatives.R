# The derivatives of the losses with respect to the linear predictors, as inference needs them.

# For the `rows` of working_rows(), or all of them for NULL:
#   slopes   a row of first derivatives for each
#   roots    matrices of that shape; a row's second derivative is the sum of its outer products
#   weights  what the second derivatives count with
loss_derivatives <- function(work, point, rows = NULL) {
  own <- function(values) if (is.null(rows)) values else take_rows(values, rows)
  loss <- work$design$loss
  if (is_nonsmooth(loss)) {
    found <- kink_derivatives(work, point)
    return(list(
      slopes = own(found$slopes), roots = list(own(found$root)), weights = own(found$weights)
    ))
  }
  y <- own(work$design$y)
  found <- core_loss_derivatives(loss, y, own(point$eta))
  weights <- own(point$weights)
  if (length(found$coupling) == 0L) {
    return(list(slopes = found$slopes, roots = list(sqrt(found$curvatures)), weights = weights))
  }
  # diag(p) - p p' is the sum over the classes of p_k (e_k - p) (e_k - p)'.
  classes <- work$coordinates$classes
  p <- matrix(found$coupling, length(y))
  mean <- p %*% classes
  roots <- lapply(seq_len(ncol(p)), function(k) {
    sqrt(p[, k]) * (rep(classes[k, ], each = length(y)) - mean)
  })
  list(slopes = matrix(found$slopes, length(y)) %*% classes, roots = roots, weights = weights)
}

# A kink's curvature is the jump in the slope times the density of the residuals at 0. The slopes
# are those of kink_slopes(), unless the point brings its own.
kink_derivatives <- function(work, point) {
  masses <- work$masses
  weights <- point$weights
  # Rows at the kink have the least loss, but their groups need not.
  if (is.null(work$groups)) {
    lowest <- which.min(point$losses)
    smoothed <- work$settings$smoothing > 0
    weights <- masses *
      if (smoothed) weights[lowest] / masses[lowest] else density_above(work$settings$spectrum, 0)
  }
  r <- work$design$y - point$eta
  signs <- residual_signs(r)
  density <- if (any(weights > 0)) kernel_at_zero(r, signs, masses) else numeric(length(r))
  list(
    slopes = if (is.null(point$slopes)) kink_slopes(work$design$loss, signs) else point$slopes,
    root = sqrt(core_loss_traits(work$design$loss)$kink * density), weights = weights
  )
}

# A row on the kink has the mean of the slopes beside it.
kink_slopes <- function(loss, signs) {
  traits <- core_loss_traits(loss)
  mean(traits$tails) - signs * traits$kink / 2
}

# Whether more weight sits on a kink than the fit can put there, as under an integer response.
has_ties_on_kink <- function(work, point) {
  if (!is_nonsmooth(work$design$loss)) {
    return(FALSE)
  }
  frequencies <- frequencies_of(work$design, length(work$masses))
  on_kink <- residual_signs(work$design$y - point$eta) == 0 & point$weights > 0
  sum(frequencies * on_kink) > sqrt(sum(frequencies)) + length(work$ridge)
}

# The fit runs through some rows, whose residuals are zero but for the solver's tolerance.
residual_signs <- function(r) {
  sizes <- abs(r)
  sign(r) * (sizes > 1e-6 * core_quantile(sizes, 0.75))
}

# Powell's estimate of each row's density of residuals at 0. The normal kernel has the variance of
# a window between two quantiles, with the bandwidth of Hall and Sheather (1988).
kernel_at_zero <- function(r, signs, masses) {
  rank <- order(r)
  below <- sum(masses * (1 - signs)) / 2
  z <- stats::qnorm(min(max(below, 1e-9), 1 - 1e-9))
  h <- (1.5 * stats::qnorm(0.975)^2 * stats::dnorm(z)^2 / (2 * z^2 + 1) * sum(masses^2))^(1 / 3)
  ends <- findInterval(below + c(-h, h), cumsum(masses[rank])) + 1L
  width <- diff(r[rank[pmin(ends, length(r))]]) / 2
  off <- abs(r[signs != 0])
  # Where many residuals tie at 0, the window reaches the nearest that does not.
  width <- max(width, if (length(off) > 0L) min(off) else 1)
  stats::dnorm(r, sd = width / sqrt(3))
}
