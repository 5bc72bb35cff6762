# The interval for the L-risk of a stationary series, from its influence values in time order.

# Past this many degrees of freedom, more would shorten an interval by under 5%, and would miss more
# of a slow dependence.
max_cosines <- 20L

# The usual rule for the equal-weighted cosine estimator, up to that limit.
count_cosines <- function(n) {
  max(1L, min(floor(0.4 * n^(2 / 3)), max_cosines))
}

# influence_spread() for a series: the standard error and the skewness of the sum of `influence`.
series_spread <- function(influence) {
  c(cosine_error(influence), block_skewness(influence))
}

# The projections on the slowest cosines are nearly independent, and each has the variance of the
# sum. So the studentised sum follows t, with a degree of freedom for each.
cosine_error <- function(influence) {
  n <- length(influence)
  angles <- pi * (seq_len(n) - 0.5) / n
  projections <- vapply(seq_len(count_cosines(n)), function(j) sum(cos(j * angles) * influence), 0)
  sqrt(2 * mean(projections^2))
}

# The whole sum is that of about sqrt(n) nearly independent blocks. Their skewness is taken from all
# blocks of that length, wrapped around the end.
block_skewness <- function(influence) {
  n <- length(influence)
  size <- floor(sqrt(n))
  sums <- diff(cumsum(c(influence, influence[seq_len(size)])), lag = size)
  spread <- sqrt(mean(sums^2))
  if (spread > 0) mean((sums / spread)^3) * sqrt(size / n) else 0
}

# A matrix of the lower and upper limit. The Cornish-Fisher expansion moves both by
# g (2 t^2 + 1) / 6 standard errors, with g the skewness. A series estimates g too roughly to move
# a limit inward, or to invert Hall's cubic, so only the limit on the side of the skew is moved.
series_ends <- function(estimate, std_error, skewness, level, method, n) {
  t <- stats::qt((1 + level) / 2, count_cosines(n))
  shift <- if (method == "skew") skewness * (2 * t^2 + 1) / 6 else 0
  estimate + std_error * cbind(min(shift, 0) - t, max(shift, 0) + t)
}
