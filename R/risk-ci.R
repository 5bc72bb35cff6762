#' A confidence interval for the L-risk of a sample
#'
#' Treats `x` as independent draws or as a stationary series, and gives an interval for the
#' [L-risk of their distribution][lrisk_population()].
#'
#' The standard error is that of the mean of the influence values, which are the running sums of
#' \eqn{s(i/n) (x_{(i+1)} - x_{(i)})}. For `uniform()` it is `sd(x) / sqrt(n)`. It needs a finite
#' variance.
#'
#' The influence values of a tail are skewed, so with few values in it the normal interval is too
#' low. The default removes the skewness of the studentised estimate by Hall's cubic
#' transformation. Its interval is longer on the side of the tail.
#'
#' A tail of fewer than 5 values (10 for a series, or with `"normal"`) draws a warning of class
#' `lrisk_thin_tail`. With fewer than 4, the default interval would cover too seldom, and is `NA`.
#' With fewer than 2, or for a spectrum with a point mass, so is the standard error.
#'
#' @section Time series:
#' Large values of a series come in runs, so the interval for independent draws is far too short.
#' With `dependent = TRUE` the variance is the mean square of the influence values' projections on
#' the slowest cosines: \eqn{0.4 n^{2/3}} of them, and at most 20. The limits use Student's t with
#' that many degrees of freedom. `"skew"` then moves the limit on the side of the skew outward, by
#' the Cornish-Fisher term for the skewness of sums of \eqn{\sqrt{n}} consecutive values.
#'
#' For 2,500 values and `superquantile(0.975)`, the share of 95% intervals that cover is:
#'
#' | Series | `dependent = FALSE` | `dependent = TRUE` |
#' |---|---|---|
#' | independent normal | 95% | 96% |
#' | AR(0.7) | 81% | 96% |
#' | GARCH(0.08, 0.85) | 83% | 95% |
#' | GARCH(0.10, 0.88) | 48% | 83% |
#'
#' On the independent values the intervals are 9% longer. The last series stays calm or wild for
#' so long that a sample often lacks the spells that make its tail, and no interval sees those.
#' `experiments/inference/dependent.R` in the installed package measures these figures.
#'
#' The values must be in time order, with no trend: pass returns, not prices. Values that are
#' dropped, as missing or of weight zero, leave no gap.
#'
#' @inheritParams lrisk
#' @param level A number strictly between 0 and 1: the confidence level.
#' @param ... Must be empty; a misspelt argument is an error.
#' @param method A string: `"skew"`, or `"normal"` for the estimate plus or minus a multiple of its
#'   standard error. `NULL` is `"skew"`.
#' @param weights A non-negative numeric vector with a value for each row of `x`, or `NULL`. They
#'   count as sampling weights, so their scale does not matter.
#' @param dependent A logical value: are the values a series in time order? `NULL` means `TRUE` for
#'   a `ts`, `zoo` or `xts`.
#' @return A data frame with `estimate`, `std.error`, `conf.low` and `conf.high`. It has a row for
#'   each column of `x`, under that column's name.
#' @references
#' Hall, P. (1992). On the removal of skewness by transformation. *Journal of the Royal Statistical
#' Society B*, 54, 221-228.
#' @seealso [lrisk_consistency()] measures the coverage under a distribution of your choice.
#' @examples
#' lrisk_ci(rivers, superquantile(0.9))
#' lrisk_ci(rivers, superquantile(0.9), method = "normal")
#'
#' # Daily losses on four stock indices
#' lrisk_ci(-diff(log(EuStockMarkets)), superquantile(0.975))
#' @export
lrisk_ci <- function(x, spectrum, level = 0.95, ..., method = NULL, weights = NULL,
                     na.rm = FALSE, dependent = NULL) { # nolint: object_name_linter.
  check_dots_empty(...)
  risk_settings(spectrum, 0, "chi2")
  level <- check_level(level)
  method <- check_interval_method(method)
  if (!is.null(dependent)) check_flag(dependent, "dependent")
  check_flag(na.rm, "na.rm")
  weights <- weights_for(x, weights)
  interval <- function(values, name) {
    if (is.null(dependent)) dependent <- is_series(x) || is_series(values)
    sample_interval(risk_sample(values, weights, na.rm, name), spectrum, level, method, dependent)
  }
  if (!has_samples(x)) {
    return(interval(x, "x"))
  }
  intervals <- map_samples(x, interval)
  result <- do.call(rbind, unname(intervals))
  if (!is.null(names(intervals))) row.names(result) <- make.unique(sample_names(x))
  result
}

# With this many values in the tail, 95% intervals cover 94% of normal and lognormal samples. With
# 2.5 they cover 86%.
least_skew_tail <- 4

# `sample` comes from risk_sample().
sample_interval <- function(sample, spectrum, level, method, dependent) {
  estimate <- lrisk(sample$x, spectrum, sample$weights)
  influence <- risk_influence(sample$x, spectrum, sample$weights)
  spread <- if (dependent) series_spread(influence) else influence_spread(influence)
  # The correction for skewness keeps its level down to 5 values in the tail, but only for
  # independent ones. Other intervals need 10.
  enough <- if (method == "skew" && !dependent) 5 else 10
  supported <- tail_supports_interval(sample$x, spectrum, sample$weights, enough, !dependent)
  if (!supported) spread[] <- NA
  ends <- if (dependent) {
    series_ends(estimate, spread[1L], spread[2L], level, method, length(influence))
  } else {
    risk_ends(estimate, spread[1L], spread[2L], level, method)
  }
  tail <- effective_rows(lrisk_weights(sample$x, spectrum, sample$weights))
  if (method == "skew" && tail < least_skew_tail) ends[] <- NA
  list2DF(list(
    estimate = estimate, std.error = spread[1L], conf.low = ends[1L], conf.high = ends[2L]
  ))
}

check_interval_method <- function(method) {
  if (is.null(method)) "skew" else check_choice(method, "method", c("normal", "skew"))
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
  z <- stats::qnorm((1 + level) / 2)
  cbind(limit(z), limit(-z))
}

# How many equal weights would be as concentrated as q: n (1 - p) for a superquantile. With
# `frequencies`, each weight is shared by that many units.
effective_rows <- function(q, frequencies = NULL) {
  round(1 / sum(if (is.null(frequencies)) q^2 else q^2 / frequencies), 6L)
}

# Warns of a tail with fewer than `enough` values, and says whether a standard error exists at all.
tail_supports_interval <- function(x, spectrum, weights, enough = 10, offer_skew = FALSE,
                                   frequencies = NULL) {
  if (nrow(spectrum_atoms(spectrum)) > 0L) {
    warn(
      paste(
        "The spectrum puts a point mass on one quantile, so there is no standard error.",
        "Use one with a density, such as superquantile(0.99)."
      ),
      "lrisk_thin_tail"
    )
    return(FALSE)
  }
  rows_support_interval(lrisk_weights(x, spectrum, weights), frequencies, enough, offer_skew)
}

# The same for an estimate that gives its values the weights `q`.
rows_support_interval <- function(q, frequencies, enough = 10, offer_skew = FALSE) {
  rows <- effective_rows(q, frequencies)
  if (rows < enough) {
    warn(
      paste0(
        "The risk rests on about ", count_of(round(rows, 1L), "value"), ", too few for ",
        if (rows < 2) "a standard error" else "a reliable interval", ". Use a milder spectrum",
        if (offer_skew && rows >= 5) ", more data or `method = \"skew\"`." else " or more data."
      ),
      "lrisk_thin_tail"
    )
  }
  rows >= 2
}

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
