# The interval for an L-risk that lies partly beyond the data. With u a high threshold, g(v) the
# spectrum's weight on the top fraction v, and a generalised Pareto distribution above u,
#
#   risk = L-risk of min(x, u) + scale * integral over w > 0 of g(share * exp(-w)) exp(shape * w),
#
# where `share` is the probability above u. The limits are quantiles of its posterior distribution.

# A tail is fitted to at least this many values, which are at most half of the sample.
least_pareto_values <- 10L
# Ties, weights or dependence may leave it the worth of fewer independent values, down to this.
least_pareto_size <- 4
# If this many values tie for the largest, they are capped or discrete, and have no such tail.
capped_ties <- 3L

#' Fit a generalised Pareto tail
#'
#' @param sample A list from `risk_sample()`.
#' @param dependent A logical value: are its values in time order?
#' @return `NULL` if the sample has no such tail. Otherwise a list of the `threshold`; the `values`
#'   above it, sorted downward, and their `masses`; their `size`, as a number of independent and
#'   equal draws; and their `share` of the sample, with its `share_error`.
#' @noRd
pareto_tail <- function(sample, dependent = FALSE) {
  x <- sample$x
  n <- length(x)
  count <- max(floor(min(n / 5, 3 * sqrt(n))), least_pareto_values)
  if (2 * count > n || sum(x == max(x)) >= capped_ties) {
    return(NULL)
  }
  threshold <- sort(x, partial = n - count)[n - count]
  above <- which(x > threshold)
  above <- above[order(x[above], decreasing = TRUE)]
  masses <- masses_of(sample$weights, n)
  share <- sum(masses[above])
  size <- if (length(above) > 0L) effective_rows(masses[above] / share) else 0
  if (size < least_pareto_size) {
    return(NULL)
  }
  # Tied values stand for a range, which ends halfway to the next value.
  if (sum(x == threshold) > 1L) threshold <- (threshold + min(x[above])) / 2
  on_share <- masses * ((x > threshold) - share)
  inflation <- c(share = 1, size = 1)
  if (dependent) {
    # The shape and the scale move with the squares of the values on an exponential scale.
    squares <- stats::qexp(rev(stats::ppoints(length(above))))^2
    on_fit <- replace(numeric(n), above, masses[above] * (squares - mean(squares)))
    inflation[] <- c(dependence_inflation(on_share), dependence_inflation(on_fit))
  }
  list(
    threshold = threshold, values = x[above], masses = masses[above], share = share,
    size = max(size / inflation[["size"]], least_pareto_size),
    share_error = sqrt(inflation[["share"]] * sum(on_share^2))
  )
}

# The factor by which dependence raises the variance of a sum of `influence` values. It includes
# Student's correction at 95% for the error of that factor.
dependence_inflation <- function(influence) {
  widening <- stats::qt(0.975, count_cosines(length(influence))) / critical_z(0.95)
  max((widening * cosine_error(influence))^2 / sum(influence^2), 1, na.rm = TRUE)
}

# Evenly spread points in the unit cube of four dimensions. They serve in place of random draws, so
# an interval is the same on every call and needs no seed.
lattice_points <- function(count) {
  cbind((seq_len(count) - 0.5) / count, outer(seq_len(count), sqrt(c(2, 3, 5))) %% 1)
}

# Enough draws to leave about 50 outside an interval, within bounds on precision and time.
count_draws <- function(level) {
  min(max(round(50 / (1 - level)), 2000), 1e5)
}

# Posterior draws of a tail's `shape`, `scale` and `share`, each with a standard `normal` value.
#
# The prior is flat in the shape and the log scale. Let theta = shape / scale, and S be the sum of
# log(1 + theta y) over the k excesses y. Then theta has a density proportional to
# (theta / S)^(k - 1) exp(-S), and given theta the scale is S / theta over a Gamma(k - 1) variable.
pareto_draws <- function(tail, count = count_draws(0.95)) {
  points <- lattice_points(count)
  grid <- theta_posterior(tail)
  cell <- findInterval(points[, 1L], cumsum(grid$probability)) + 1L
  scale <- grid$ratio[cell] / stats::qgamma(points[, 2L], tail$size - 1)
  logit_error <- tail$share_error / (tail$share * (1 - tail$share))
  list(
    shape = grid$theta[cell] * scale, scale = scale,
    share = stats::plogis(stats::qnorm(points[, 3L], stats::qlogis(tail$share), logit_error)),
    normal = stats::qnorm(points[, 4L])
  )
}

# The coarse grid of t = log(1 + theta * largest excess), from a tail that ends at the largest value
# to one whose shape is far above 1.
theta_grid <- seq(-15.25, 40, by = 0.5)
# The fine grid has this many points, where the log density is within `theta_reach` of its peak.
theta_points <- 150L
theta_reach <- 12

# A grid of `theta`, with the `ratio` S / theta and the posterior `probability` of each point.
theta_posterior <- function(tail) {
  excess <- tail$values - tail$threshold
  weights <- tail$size * tail$masses / tail$share
  at <- function(t) {
    # The density is continuous at 0, where its formula is 0 / 0.
    theta <- expm1(replace(t, t == 0, 1e-9)) / excess[1L]
    sums <- drop(log1p(outer(theta, excess)) %*% weights)
    density <- t - sums - (tail$size - 1) * log(sums / theta)
    # Under a shape of -1, the likelihood has no maximum.
    density[sums < -tail$size] <- -Inf
    list(theta = theta, ratio = sums / theta, density = density - max(density))
  }
  ends <- range(theta_grid[at(theta_grid)$density > -theta_reach]) + c(-0.5, 0.5)
  grid <- at(seq(ends[1L], ends[2L], length.out = theta_points))
  c(grid[c("theta", "ratio")], list(probability = exp(grid$density) / sum(exp(grid$density))))
}

# The interval of a sample: its `ends`, and the `tail` with the posterior medians of its `shape`,
# its `scale` and the `risk`.
pareto_interval <- function(sample, tail, spectrum, level, dependent) {
  draws <- pareto_draws(tail, count_draws(level))
  risks <- body_draws(sample, tail, spectrum, draws, dependent) +
    draws$scale * tail_integrals(spectrum, tail$share, draws)
  found <- stats::quantile(risks, (1 + c(-level, 0, level)) / 2, names = FALSE, type = 1L)
  medians <- lapply(draws[c("shape", "scale")], stats::median)
  list(ends = found[-2L], tail = c(tail, medians, list(risk = found[2L], level = level)))
}

# The L-risk of min(x, threshold) for each draw. It is bounded, so its posterior is nearly normal:
# one part moves with the tail's share, and the rest is independent of the tail.
body_draws <- function(sample, tail, spectrum, draws, dependent) {
  body <- pmin(sample$x, tail$threshold)
  influence <- risk_influence(body, spectrum, sample$weights)
  on_share <- masses_of(sample$weights, length(body)) * ((sample$x > tail$threshold) - tail$share)
  slope <- sum(influence * on_share) / sum(on_share^2)
  rest <- influence - slope * on_share
  variance <- sum(rest^2) * if (dependent) dependence_inflation(rest) else 1
  lrisk(body, spectrum, sample$weights) + slope * (draws$share - tail$share) +
    sqrt(variance) * draws$normal
}

# The trapezoidal rule on this many nodes, and a spline through this many shapes, give the integral
# to three digits.
tail_nodes <- 400L
shape_nodes <- 30L
# From this shape on, no spectrum that gives the largest loss any weight has a finite risk. Larger
# ones are cut to it, so that their integrals do not overflow.
greatest_shape <- 10

# For each draw, the integral at the top of this file. It is found at the observed `share`, and then
# moved to the drawn one. Past the last node g is a power of v, so the integral may be infinite.
tail_integrals <- function(spectrum, share, draws) {
  shape <- pmin(draws$shape, greatest_shape)
  last <- max(log(share / least_top_fraction), 1)
  w <- seq(0, last, length.out = tail_nodes)
  g <- spectrum_tail(spectrum, share * exp(-w))
  terms <- g * w[2L] * c(0.5, rep(1, tail_nodes - 2L), 0.5)
  shapes <- seq(min(shape) - 0.01, max(shape), length.out = shape_nodes)
  sums <- pmax(drop(exp(outer(shapes, w)) %*% terms), .Machine$double.xmin)
  within <- exp(stats::splinefun(shapes, log(sums))(shape))
  beyond <- g[tail_nodes] * exp(shape * last) / pmax(tail_power(spectrum) - shape, 0)
  shift <- log(draws$share / share)
  between <- shift * spectrum_tail(spectrum, share * exp(shift / 2)) * exp(-shape * shift / 2)
  exp(shape * shift) * (within + beyond + between)
}

# For each draw, the value that is exceeded with this `probability`.
pareto_quantiles <- function(tail, draws, probability) {
  tail$threshold + draws$scale * expm1(draws$shape * log(draws$share / probability)) / draws$shape
}

# Whether the sample's L-risk seems to have no finite variance, so that its errors are too small.
has_heavy_tail <- function(sample, spectrum) {
  tail <- pareto_tail(sample)
  !is.null(tail) && stats::median(pareto_draws(tail)$shape) > tail_power(spectrum) - 1 / 2
}
