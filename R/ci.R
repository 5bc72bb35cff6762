#' A confidence interval for the L-risk of a sample
#'
#' Treats `x` as independent draws, and gives an interval for the
#' [L-risk of their distribution][lrisk_population()].
#'
#' The standard error is that of the mean of the influence values, which are the running sums of
#' \eqn{s(i/n) (x_{(i+1)} - x_{(i)})}. For `uniform()` it is `sd(x) / sqrt(n)`. It needs a finite
#' variance.
#'
#' The influence values of a tail are skewed, so with few values in it the normal interval is too
#' low. `method = "skew"` removes the skewness of the studentised estimate by Hall's cubic
#' transformation. Its interval is longer on the side of the tail.
#'
#' A tail of fewer than 10 values (5 with `"skew"`) draws a warning of class `lrisk_thin_tail`. With
#' fewer than 2, or for a spectrum with a point mass, the standard error and the limits are `NA`.
#'
#' @inheritParams lrisk
#' @param level A number strictly between 0 and 1: the confidence level.
#' @param ... Must be empty; a misspelt argument is an error.
#' @param method A string: `"normal"` or `"skew"`.
#' @param weights A non-negative numeric vector as long as `x`, or `NULL`. They count as sampling
#'   weights, so their scale does not matter.
#' @return A data frame of one row, with `estimate`, `std.error`, `conf.low` and `conf.high`.
#' @references
#' Hall, P. (1992). On the removal of skewness by transformation. *Journal of the Royal Statistical
#' Society B*, 54, 221-228.
#' @seealso [lrisk_consistency()] measures the coverage under a distribution of your choice.
#' @examples
#' lrisk_ci(rivers, superquantile(0.9))
#' lrisk_ci(rivers, superquantile(0.9), method = "skew")
#' @export
lrisk_ci <- function(x, spectrum, level = 0.95, ..., method = c("normal", "skew"), weights = NULL,
                     na.rm = FALSE) { # nolint: object_name_linter.
  check_dots_empty(...)
  risk_settings(spectrum, 0, "chi2")
  level <- check_level(level)
  method <- check_interval_method(method)
  sample <- risk_sample(x, weights, check_flag(na.rm, "na.rm"))
  estimate <- lrisk(sample$x, spectrum, sample$weights)
  spread <- influence_spread(risk_influence(sample$x, spectrum, sample$weights))
  enough <- if (method == "skew") 5 else 10
  if (!tail_supports_interval(sample$x, spectrum, sample$weights, enough, TRUE)) spread[] <- NA
  limits <- risk_limits(estimate, spread[1L], spread[2L], level, method)
  data.frame(
    estimate = estimate, std.error = spread[1L], conf.low = limits[, 1L], conf.high = limits[, 2L]
  )
}

check_level <- function(level) {
  check_number(level, "level", 0, 1, open = TRUE)
}

check_interval_method <- function(method) {
  check_choice(method, "method", c("normal", "skew"))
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

masses_of <- function(weights, n) {
  if (is.null(weights)) rep(1 / n, n) else weights / sum(weights)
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
risk_limits <- function(estimate, std_error, skewness, level, method) {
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
  rows <- effective_rows(lrisk_weights(x, spectrum, weights), frequencies)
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
