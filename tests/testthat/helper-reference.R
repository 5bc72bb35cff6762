# Slow, obvious R for what the core computes.

reference_cdf <- function(spectrum, t) {
  parts <- Map(function(kind, a, weight) {
    weight * switch(kind,
      superquantile = if (a == 1) as.numeric(t >= 1) else pmax(t - a, 0) / (1 - a),
      extremile = t^a,
      esrm = (exp(a * (t - 1)) - exp(-a)) / (1 - exp(-a))
    )
  }, spectrum$kind, spectrum$parameter, spectrum$weight)
  Reduce(`+`, parts)
}

# The weight of each place, for masses that are in order.
reference_sigma <- function(spectrum, masses) {
  diff(reference_cdf(spectrum, c(0, utils::head(cumsum(masses), -1), 1)))
}

reference_risk <- function(losses, spectrum, masses = rep(1 / length(losses), length(losses))) {
  rank <- order(losses)
  sum(reference_sigma(spectrum, masses[rank]) * losses[rank])
}

# How far q is outside P(sigma): no set of rows may have more weight than the worst of its mass can.
reference_excess <- function(q, spectrum, masses) {
  rank <- order(q / masses)
  max(-q, abs(sum(q) - 1), cumsum(reference_sigma(spectrum, masses[rank]) - q[rank]))
}

reference_losses <- function(loss, y, eta) {
  if (loss$name == "multinomial") {
    top <- apply(eta, 1, max)
    return(top + log(rowSums(exp(eta - top))) - eta[cbind(seq_along(y), as.integer(y))])
  }
  eta <- drop(eta)
  r <- y - eta
  a <- loss$parameter
  switch(loss$name,
    squared = r^2 / 2,
    absolute = abs(r),
    quantile = r * (a - (r < 0)),
    huber = ifelse(abs(r) <= a, r^2 / 2, a * (abs(r) - a / 2)),
    logistic = -stats::plogis((2 * y - 1) * eta, log.p = TRUE),
    expectile = abs(a - (r < 0)) * r^2,
    poisson = ifelse(y > 0, y * (log(y) - eta), 0) - y + exp(eta),
    gamma = y * exp(-eta) - 1 - log(y) + eta,
    tweedie = y^(2 - a) / ((1 - a) * (2 - a)) - y * exp((1 - a) * eta) / (1 - a) +
      exp((2 - a) * eta) / (2 - a),
    negbin = ifelse(y > 0, y * (log(y) - eta), 0) - (y + a) * log((y + a) / (exp(eta) + a))
  )
}

reference_file <- function(...) {
  path <- file.path(Sys.getenv("LRISK_REFERENCE_DIR"), ...)
  testthat::skip_if_not(file.exists(path), "LRISK_REFERENCE_DIR does not hold the reference data")
  path
}
