# From the influence values of an estimate to its standard error and its limits.

# The standard error and the two limits of an estimate, from its influence values. Every `method`
# but "normal" corrects for their skewness.
influence_interval <- function(estimate, influence, level, method, dependent) {
  if (method != "normal") method <- "skew"
  spread <- if (dependent) series_spread(influence) else influence_spread(influence)
  ends <- if (dependent) {
    series_ends(estimate, spread[1L], spread[2L], level, method, length(influence))
  } else {
    risk_ends(estimate, spread[1L], spread[2L], level, method)
  }
  c(spread[1L], ends)
}

# With this many values in the tail, 95% intervals cover 94% of normal and lognormal samples. With
# 2.5 they cover 86%.
least_skew_tail <- 4

# An influence_interval(), with NA for what a tail of so few `rows` cannot give.
supported_errors <- function(errors, rows, method) {
  if (rows < 2) errors[] <- NA
  if (rows < least_skew_tail && method != "normal") errors[2:3] <- NA
  errors
}

# Each value's share of the error of lrisk(x), to first order. The shares sum to 0. Subtract those
# of two samples of the same rows to pair them.
risk_influence <- function(x, spectrum, weights = NULL) {
  rank <- order(x)
  masses <- masses_of(weights, length(x))[rank]
  density <- density_above(spectrum, cumsum(masses)[-length(x)])
  replace(x, rank, sorted_influence(x[rank], density, masses))
}

sorted_influence <- function(sorted, density, masses) {
  values <- c(0, cumsum(density * diff(sorted)))
  masses * (values - sum(masses * values))
}

# The density just above t, so that rounding in t does not decide the side of a step.
density_above <- function(spectrum, t) {
  spectrum_density(spectrum, pmin(t + 1e-12, 1 - 1e-12))
}

# The standard error and the skewness of an estimate, from its influence values. With `frequencies`,
# each value is the sum of that many equal ones.
influence_spread <- function(influence, frequencies = NULL) {
  n <- if (is.null(frequencies)) length(influence) else sum(frequencies)
  each <- if (is.null(frequencies)) influence else influence / frequencies
  squares <- influence * each
  total <- sum(squares)
  c(sqrt(total * n / (n - 1)), if (total > 0) sum(squares / total * each) / sqrt(total) else 0)
}

# A matrix of lower and upper limits. Hall's transformation takes the studentised estimate t to
# t + g t^2 / 3 + g^2 t^3 / 27 + g / 6, which is normal to second order; g is the skewness.
risk_ends <- function(estimate, std_error, skewness, level, method) {
  limit <- function(z) {
    if (method == "skew") {
      z <- z - skewness / 6
      cube <- 1 + skewness * z
      root <- sign(cube) * abs(cube)^(1 / 3)
      # 3 (root - 1) / g, in a form that holds at g = 0.
      z <- 3 * z / (root^2 + root + 1)
    }
    estimate - z * std_error
  }
  z <- critical_z(level)
  cbind(limit(z), limit(-z))
}

critical_z <- function(level) {
  stats::qnorm((1 + level) / 2)
}

# How many equal weights would be as concentrated as q: n (1 - p) for a superquantile. With
# `frequencies`, each weight is shared by that many units.
effective_rows <- function(q, frequencies = NULL) {
  round(1 / sum(if (is.null(frequencies)) q^2 else q^2 / frequencies), 6L)
}

# Warns of a tail with too few values, and says whether a standard error exists at all.
tail_supports_interval <- function(x, spectrum, weights, frequencies = NULL) {
  spectrum_supports_interval(spectrum) &&
    rows_support_interval(lrisk_weights(x, spectrum, weights), frequencies)
}

spectrum_supports_interval <- function(spectrum) {
  has_atoms <- nrow(spectrum_atoms(spectrum)) > 0L
  if (has_atoms) {
    warn(
      paste(
        "The spectrum puts a point mass on one quantile, so there is no standard error.",
        "Use one with a density, such as superquantile(0.99)."
      ),
      "lrisk_thin_tail"
    )
  }
  !has_atoms
}

# As tail_supports_interval(), for an estimate that gives its values the weights `q` and needs
# `enough` of them.
rows_support_interval <- function(q, frequencies, enough = 10, offer_skew = FALSE) {
  rows <- effective_rows(q, frequencies)
  if (rows < enough) {
    warn(
      paste0(
        "The risk is determined by about ", count_of(round(rows, 1L), "value"), ", too few for ",
        if (rows < 2) "a standard error" else "a reliable interval",
        ". Use a less risk-averse spectrum",
        if (offer_skew && rows >= 5) ", more data or `method = \"skew\"`." else " or more data."
      ),
      "lrisk_thin_tail"
    )
  }
  rows >= 2
}
