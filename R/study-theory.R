# What theory says of the L-risk of a sample from a known distribution.

#' The limit, the asymptotic variance and the bound
#'
#' @param quantile A quantile function of `t` alone.
#' @param spectra A named list of spectra.
#' @param independent A logical value: are the draws independent? If not, only the limit is known.
#' @return A matrix with a column for each spectrum. Its rows are the `truth`, the asymptotic
#'   `variance`, the `constant` that is n times the bound, and the order of its `moment`.
#' @noRd
sampling_theory <- function(quantile, spectra, independent) {
  truth <- vapply(spectra, function(spectrum) {
    suppressWarnings(lrisk_population(quantile, spectrum), "lrisk_divergent")
  }, 0)
  if (!all(is.finite(truth))) abort(divergence_message, "lrisk_divergent")
  if (!independent) {
    return(rbind(truth, variance = NA, constant = NA, moment = NA))
  }
  moment <- best_moment(quantile)
  constant <- 2 * vapply(spectra, function(s) spectrum_range(s)[2L], 0)^2 * moment$factor
  bounded <- is.finite(constant)
  rbind(
    truth, variance = asymptotic_variances(quantile, spectra),
    constant = ifelse(bounded, constant, NA), moment = ifelse(bounded, moment$order, NA)
  )
}

# The least `factor` (k / (k - 2))^2 (E|Z|^k)^(2/k) of the bound, and the `order` k that gives it.
best_moment <- function(quantile) {
  rule <- quadrature_rule(checked_function(quantile, "quantile"))
  unit <- max(sum(rule$weights * abs(rule$values)), .Machine$double.xmin)
  orders <- c(2.05, 2.1, seq(2.25, 5, 0.25), 6:10, 12, 16, 24)
  factors <- vapply(orders, function(k) {
    moment <- apply_rule(rule, function(z) abs(z / unit)^k)
    if (isTRUE(moment$error < 1e-3)) (unit * k / (k - 2))^2 * moment$value^(2 / k) else Inf
  }, 0)
  list(factor = min(factors), order = orders[which.min(factors)])
}

# The grid has this many cells each time the distance to the nearer end of (0, 1) doubles. The
# trapezoidal rule then has a relative error of about 1e-6.
cells_per_doubling <- 256L
# In a narrower cell, the rise of the spectrum's distribution function is mostly rounding.
min_resolved_width <- 1e-9

# For each spectrum s, the variance of the influence function: the integral of s dQ up to a uniform
# point. A point mass has no such variance.
asymptotic_variances <- function(quantile, spectra) {
  distances <- 2^seq(log2(end_width), -1, by = 1 / cells_per_doubling)
  t <- unique(c(1 - (1 - distances), 1 - rev(distances)))
  widths <- diff(t)
  rises <- diff(checked_function(quantile, "quantile")(1 - t))
  # apply_rule() extrapolates from the values at 1, 4 and 16 times the least distance.
  near_end <- 1L + c(0L, 2L, 4L) * cells_per_doubling
  ends <- list(match(distances[near_end], t), match(1 - distances[near_end], t))
  vapply(spectra, function(spectrum) {
    if (nrow(spectrum_atoms(spectrum)) > 0L) {
      return(NA_real_)
    }
    density <- ifelse(
      widths > min_resolved_width, diff(spectrum_cdf(spectrum, t)) / widths,
      spectrum_density(spectrum, t[-1L] - widths / 2)
    )
    influence <- c(0, cumsum(density * rises))
    rule <- list(
      values = influence, weights = (c(widths, 0) + c(0, widths)) / 2,
      ends = lapply(ends, function(places) influence[places])
    )
    centre <- sum(rule$weights * influence)
    apply_rule(rule, function(value) (value - centre)^2)$value
  }, 0)
}

# Adds n times the variance to a study's table, and its limit.
with_scaled_variance <- function(table, asymptotic_variance) {
  table$n_variance <- table$n * table$variance
  table$n_variance_se <- table$n * table$variance_se
  table$asymptotic_variance <- asymptotic_variance
  table
}
