#' Distortion risk measures: the Wang and proportional hazard transforms
#'
#' A distortion premium replaces each exceedance probability \eqn{v} by a larger one, \eqn{g(v)},
#' and then takes the mean. For a non-negative loss \eqn{X} it is
#' \eqn{\int_0^\infty g(P(X > x)) dx}{the integral of g(P(X > x)) over x > 0}, which is the L-risk
#' of the [spectrum][spectra] with \eqn{S(t) = 1 - g(1 - t)}.
#'
#' | Spectrum | \eqn{g(v)} | Closed form |
#' |---|---|---|
#' | `wang(lambda)` | `pnorm(qnorm(v) + lambda)` | lognormal: `exp(mu + lambda * s + s^2 / 2)` |
#' | `proportional_hazard(power)` | `v^power` | exponential: `mean / power` |
#'
#' Both spectra have unbounded densities. Part of the premium therefore comes from losses larger
#' than any in a sample, and [lrisk()] of a sample tends to be too low. [lrisk_ci()] allows for that
#' by fitting a generalised Pareto tail. If the shape parameter of the tail is at least `power`, the
#' proportional hazard premium is infinite. If it is at least `power - 1/2`, the sample premium has
#' no finite asymptotic variance.
#'
#' @param lambda A number of at least 0 (the mean): the market price of risk.
#' @param power A number above 0 and at most 1 (the mean). Some authors give its reciprocal.
#' @param ... Must be empty.
#' @return An object of class `lrisk_spectrum`.
#' @references
#' Wang, S. (1995). Insurance pricing and increased limits ratemaking by proportional hazards
#' transforms. *Insurance: Mathematics and Economics*.
#'
#' Wang, S. (2000). A class of distortion operators for pricing financial and insurance risks.
#' *Journal of Risk and Insurance*.
#' @seealso [lrisk_shortfall()] models a premium by rating factors, and [lrisk_allocate()] allocates
#'   one to lines of business. `vignette("shortfall", package = "lrisk")` uses both.
#' @concept distortion risk measure
#' @examples
#' lrisk_population(qlnorm, wang(0.5))
#' exp(0.5 + 1 / 2)
#'
#' lrisk_ci(rivers, proportional_hazard(0.8))
#' @export
wang <- function(lambda = 0.5, ...) {
  check_not_data(list(lambda, ...), "wang", "0.5")
  check_dots_empty(...)
  builtin_spectrum("wang", check_number(lambda, "lambda", 0))
}

#' @rdname wang
#' @export
proportional_hazard <- function(power = 0.8, ...) {
  check_not_data(list(power, ...), "proportional_hazard", "0.8")
  check_dots_empty(...)
  if (!is_number(power) || power <= 0 || power > 1) {
    abort_argument(
      "`power` must be one number above 0 and at most 1, not ", describe_value(power), ".",
      if (is_number(power) && power > 1) {
        paste0(" Did you mean proportional_hazard(1 / ", power, ")?")
      }
    )
  }
  builtin_spectrum("proportional_hazard", as.double(power))
}

# The kinds of part whose density grows without bound towards the largest loss.
unbounded_kinds <- c("wang", "proportional_hazard")

# A table gives the weight of this top fraction to four digits, and that of a smaller one to fewer.
least_top_fraction <- 2^-32

# A table whose tail_power() is under this has a pole. That of wang(0.05) is 0.992.
pole_power <- 0.995

# The power of v with which the weight of the top fraction v vanishes: 1 for a bounded density.
tail_power <- function(spectrum) {
  weights <- spectrum_tail(spectrum, least_top_fraction * c(1, 16))
  if (weights[1L] > 0) log(weights[2L] / weights[1L], 16) else Inf
}

# Whether the density is unbounded towards the largest loss.
has_pole <- function(spectrum) {
  kinds <- spectrum$kind[spectrum$weight > 0]
  any(kinds %in% unbounded_kinds) || "custom" %in% kinds && tail_power(spectrum) < pole_power
}
