# The audit's losses, as functions of z: the linear predictor less `origin`. Each has a `value` and
# a `slope`, and one of
#   `curvature`;
#   `ramp`, if the slope is height * clip(z / width, -1, 1) + tilt;
#   `roots`, a list of matrices whose rows' outer products add up to the rows' Hessians.
# A loss with exponential tails has a `unit`, the size of its terms at a perfect fit.

audit_loss <- function(loss, y) {
  a <- loss$parameter
  switch(loss$name,
    squared = audit_expectile(y, 0.5),
    expectile = audit_expectile(y, a),
    absolute = audit_pinball(y, 1, 0),
    quantile = audit_pinball(y, 0.5, 0.5 - a),
    huber = audit_huber(y, a),
    logistic = audit_logistic(y),
    multinomial = audit_multinomial(y),
    poisson = audit_tweedie(y, 1),
    tweedie = audit_tweedie(y, a),
    gamma = audit_tweedie(y, 2),
    negbin = audit_negbin(y, a),
    stop("The audit has no formulas for the loss ", loss$name)
  )
}

audit_expectile <- function(y, tau) {
  side <- function(z) abs(tau - (z > 0))
  list(
    origin = y, value = function(z) side(z) * z^2, slope = function(z) 2 * side(z) * z,
    curvature = function(z) 2 * side(z)
  )
}

audit_pinball <- function(y, height, tilt) {
  list(
    origin = y, value = function(z) height * abs(z) + tilt * z,
    slope = function(z) height * sign(z) + tilt,
    ramp = list(height = height, tilt = tilt, width = 0)
  )
}

audit_huber <- function(y, delta) {
  slope <- function(z) pmax(pmin(z, delta), -delta)
  list(
    origin = y, value = function(z) slope(z) * (z - slope(z) / 2), slope = slope,
    ramp = list(height = delta, tilt = 0, width = delta)
  )
}

audit_logistic <- function(y) {
  side <- 2 * y - 1
  list(
    origin = 0, unit = 1, value = function(z) -stats::plogis(side * z, log.p = TRUE),
    slope = function(z) -side / (1 + exp(side * z)), curvature = stats::dlogis
  )
}

# `y` numbers the classes, and z has a column for each.
audit_multinomial <- function(y) {
  own <- cbind(seq_along(y), y)
  largest <- function(z) cbind(seq_along(y), max.col(z, "first"))
  probabilities <- function(z) {
    odds <- exp(z - z[largest(z)])
    odds / rowSums(odds)
  }
  value <- function(z) {
    top <- largest(z)
    z[top] - z[own] + log1p(rowSums(replace(exp(z - z[top]), top, 0)))
  }
  slope <- function(z) {
    others <- replace(probabilities(z), own, 0)
    replace(others, own, -rowSums(others))
  }
  # The Cholesky factor of diag(p) - pp' sets each class against those after it.
  roots <- function(z) {
    p <- probabilities(z)
    lapply(seq_len(ncol(p) - 1L), function(k) {
      later <- p * (col(p) > k)
      rest <- rowSums(later) + .Machine$double.xmin
      sqrt(p[, k] * rest / (p[, k] + rest)) * ((col(p) == k) - later / rest)
    })
  }
  list(origin = 0, unit = 1, value = value, slope = slope, roots = roots)
}

# The powers 1 and 2 are the Poisson and gamma losses. With z = log(mean / y) nothing large cancels.
audit_tweedie <- function(y, power) {
  zero <- y == 0
  size <- replace(y^(2 - power), zero, 1)
  rising <- 2 - power
  falling <- ifelse(zero, 0, 1 - power)
  integral <- function(rate, z) if (rate == 0) z else expm1(rate * z) / rate
  value <- function(z) {
    ifelse(zero, exp(rising * z) / rising, size * (integral(rising, z) - integral(1 - power, z)))
  }
  list(
    origin = log(replace(y, zero, 1)), unit = max(1, size), value = value,
    slope = function(z) size * (expm1(rising * z) - expm1(falling * z) + zero),
    curvature = function(z) size * (rising * exp(rising * z) - falling * exp(falling * z))
  )
}

# With z = log(mean / theta) this is a binomial deviance, of y successes and theta failures.
audit_negbin <- function(y, theta) {
  softplus <- function(z) -stats::plogis(-z, log.p = TRUE)
  least <- ifelse(y > 0, y * log1p(theta / y), 0) + theta * log1p(y / theta)
  list(
    origin = log(theta), unit = max(1, least),
    value = function(z) y * softplus(-z) + theta * softplus(z) - least,
    slope = function(z) theta / (1 + exp(-z)) - y / (1 + exp(z)),
    curvature = function(z) (y + theta) * stats::dlogis(z)
  )
}

# l(z + move) - l(z). A row that stays on a linear tail keeps every digit, however far out it is.
audit_loss_change <- function(loss, z, move) {
  change <- loss$value(z + move) - loss$value(z)
  if (is.null(loss$ramp)) {
    return(change)
  }
  linear <- pmin(sign(z) * z, sign(z) * (z + move)) > loss$ramp$width
  ifelse(linear, loss$slope(z) * move, change)
}
