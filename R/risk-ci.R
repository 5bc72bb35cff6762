#' A confidence interval for CVaR or another L-risk
#'
#' Treats `x` as an independent sample or as a stationary time series, and gives a confidence
#' interval for the [L-risk of its distribution][lrisk_population()].
#'
#' The standard error is that of the mean of the empirical influence function, whose values are the
#' cumulative sums of \eqn{s(i/n) (x_{(i+1)} - x_{(i)})}{s(i/n) * (x(i+1) - x(i))} over the order
#' statistics, with \eqn{s} the spectrum. For `uniform()` it is `sd(x) / sqrt(n)`. The distribution
#' must have a finite variance.
#'
#' The influence function of a tail risk is skewed, so the normal interval lies too low when the
#' tail has few observations. The method `"skew"` removes the skewness of the studentised estimate
#' by the cubic transformation of Hall (1992), which lengthens the interval on the side of the tail.
#' It is the default, except in the cases of the next section.
#'
#' @section Extrapolating beyond the data:
#' If the tail has fewer than 5 observations (10 for a time series), or the spectrum is
#' [unbounded][wang], the risk depends on values larger than any in the sample. The default method
#' is then `"pareto"`. The printed result says so, and its [plot][plot.lrisk_pareto_ci] shows how
#' well the tail fits.
#'
#' That method uses peaks over a threshold. The largest
#' \eqn{\min(n / 5, 3 \sqrt{n})}{min(n / 5, 3 * sqrt(n))} values, and at least 10, are modelled by a
#' generalised Pareto distribution above the next largest value. The confidence limits are posterior
#' quantiles of the risk, under a prior that is flat in the shape and the log scale. They include
#' the uncertainty in the exceedance probability and in the values below the threshold. The upper
#' limit is `Inf` if the data do not rule out a tail with an infinite risk. No random numbers are
#' drawn.
#'
#' The `estimate` and its `std.error` are still those of the sample L-risk, which tends to be too
#' low in these cases, and the interval is extended if necessary to contain it. The table gives the
#' coverage of 95% intervals in 1,000 samples for each cell, with that of `"skew"` in brackets.
#'
#' | Spectrum | \eqn{n} | Exponential | Lognormal | Student's t(3) | Pareto(2.5) |
#' |---|---|---|---|---|---|
#' | `superquantile(0.995)` | 500 | 95% | 95% | 94% | 96% |
#' | `wang(0.5)` | 1,000 | 94% (94%) | 96% (94%) | 94% (90%) | 95% (89%) |
#' | `proportional_hazard(0.7)` | 1,000 | 94% (93%) | 95% (89%) | 93% (82%) | 94% (74%) |
#'
#' Under `wang(0.5)` the interval is 2% longer than that of `"skew"` for normal data, 10% longer for
#' exponential data, and three times as long for the Pareto. The script
#' `experiments/inference/beyond-data.R` in the installed package measures these figures.
#'
#' No tail is fitted to fewer than 20 values, or if three or more values tie for the maximum, as
#' they do at a policy limit. The default is then `"skew"`. Both it and `"normal"` give a warning of
#' class `lrisk_thin_tail` where extrapolation would be needed, and `"normal"` also warns with fewer
#' than 10 observations in the tail. With fewer than 4 the coverage would be too low, so the
#' interval is `NA`, and with fewer than 2 the standard error is `NA` too. A spectrum with a point
#' mass has neither, by any method.
#'
#' @section Time series:
#' The large values of a time series tend to cluster, so an interval that assumes independence is
#' far too short. With `dependent = TRUE`, the long-run variance of the influence function is
#' estimated by the equal-weighted cosine estimator (Lazarus et al. 2018), with
#' \eqn{0.4 n^{2/3}}{0.4 * n^(2/3)} cosines and at most 20. The limits use Student's t with that
#' many degrees of freedom. `"skew"` then extends the limit on the side of the skew by a
#' Cornish-Fisher term, using the skewness of sums of \eqn{\sqrt{n}}{sqrt(n)} consecutive values.
#' `"pareto"` divides the effective number of exceedances by the ratio of the long-run variance to
#' the variance under independence.
#'
#' For 2,500 values and `superquantile(0.975)`, the coverage of 95% intervals is:
#'
#' | Series | `dependent = FALSE` | `dependent = TRUE` |
#' |---|---|---|
#' | independent normal | 95% | 96% |
#' | AR(0.7) | 81% | 96% |
#' | GARCH(0.08, 0.85) | 83% | 95% |
#' | GARCH(0.10, 0.88) | 48% | 83% |
#'
#' For the independent values, allowing for dependence makes the intervals 9% longer. The volatility
#' of the last series is so persistent that a sample often contains none of the turbulent periods
#' that determine its tail, which no interval can correct. The script
#' `experiments/inference/dependent.R` in the installed package measures these figures.
#'
#' The values must be in time order and have no trend, so pass returns and not prices. If values are
#' dropped, because they are missing or have weight zero, their neighbours are treated as
#' consecutive.
#'
#' @inheritParams lrisk
#' @param level A number strictly between 0 and 1: the confidence level.
#' @param ... Must be empty; a misspelt argument is an error.
#' @param method A string: `"skew"`, `"pareto"`, or `"normal"` for the estimate plus or minus a
#'   multiple of its standard error. `NULL` or `"auto"` chooses between the first two.
#' @param weights A non-negative numeric vector with a value for each row of `x`, or `NULL`. They
#'   count as sampling weights, so their scale does not matter.
#' @param dependent A logical value: are the values a series in time order? `NULL` means `TRUE` for
#'   a `ts`, `zoo` or `xts`.
#' @return A data frame with `estimate`, `std.error`, `conf.low` and `conf.high`. It has a row for
#'   each column of `x`, under that column's name. If a tail was fitted, it also has the class
#'   `lrisk_pareto_ci`, and an attribute `"method"` with the method of each row.
#' @references
#' Hall, P. (1992). On the removal of skewness by transformation. *Journal of the Royal Statistical
#' Society B*, 54, 221-228.
#'
#' Lazarus, E., Lewis, D. J., Stock, J. H. and Watson, M. W. (2018). HAR inference: recommendations
#' for practice. *Journal of Business and Economic Statistics*.
#' @seealso [lrisk()] gives the estimate alone. [lrisk_consistency()] measures the coverage under a
#'   distribution of your choice, as in `vignette("consistency", package = "lrisk")`.
#' @examples
#' lrisk_ci(rivers, superquantile(0.9))
#' lrisk_ci(rivers, superquantile(0.9), method = "normal")
#'
#' # The worst 1% of 141 rivers
#' lrisk_ci(rivers, superquantile(0.99))
#'
#' # Daily losses on four stock indices
#' lrisk_ci(-diff(log(EuStockMarkets)), superquantile(0.975))
#' @export
lrisk_ci <- function(x, spectrum, level = 0.95, ..., method = NULL, weights = NULL,
                     na.rm = FALSE, dependent = NULL) { # nolint: object_name_linter.
  check_dots_empty(...)
  core <- risk_settings(spectrum, 0, "chi2")$core
  level <- check_level(level)
  method <- check_interval_method(method)
  if (!is.null(dependent)) check_flag(dependent, "dependent")
  check_flag(na.rm, "na.rm")
  weights <- weights_for(x, weights)
  interval <- function(values, name) {
    if (is.null(dependent)) dependent <- is_series(x) || is_series(values)
    sample <- risk_sample(values, weights, na.rm, name)
    sample_interval(sample, spectrum, core, level, method, dependent, name)
  }
  if (!has_samples(x)) {
    return(interval_table(list(interval(x, "x"))))
  }
  intervals <- map_samples(x, interval)
  result <- interval_table(unname(intervals))
  if (!is.null(names(intervals))) row.names(result) <- make.unique(sample_names(x))
  result
}

check_interval_method <- function(method) {
  methods <- c("auto", "normal", "skew", "pareto")
  if (is.null(method)) "auto" else check_choice(method, "method", methods)
}

# The data frame of a list of sample_interval()s.
interval_table <- function(intervals) {
  figures <- vapply(intervals, `[[`, numeric(4L), "figures")
  table <- list2DF(list(
    estimate = figures[1L, ], std.error = figures[2L, ], conf.low = figures[3L, ],
    conf.high = figures[4L, ]
  ))
  tails <- lapply(intervals, `[[`, "tail")
  if (all(lengths(tails) == 0L)) {
    return(table)
  }
  structure(
    table,
    method = ifelse(lengths(tails) > 0L, "pareto", "skew"), tails = tails[lengths(tails) > 0L],
    format_version = format_version, class = c("lrisk_pareto_ci", "data.frame")
  )
}

# The `figures` of a risk_sample(), which are a row of lrisk_ci(), and the `tail` if one was fitted.
# `core` is the spectrum_core().
sample_interval <- function(sample, spectrum, core, level, method, dependent, name) {
  estimate <- core_risk(sample$x, core, sample$weights, 0, "chi2")
  if (!spectrum_supports_interval(spectrum)) {
    return(list(figures = c(estimate, NA, NA, NA)))
  }
  q <- core_risk_weights(sample$x, core, sample$weights, 0, "chi2")
  rows <- effective_rows(q)
  influence <- risk_influence(sample$x, spectrum, sample$weights)
  errors <- influence_interval(estimate, influence, level, method, dependent)
  figures <- c(estimate, supported_errors(errors, rows, method))
  enough <- enough_tail_values(method, dependent)
  if (method != "pareto" && rows >= enough && !has_pole(spectrum)) {
    return(list(figures = figures))
  }
  tail <- useful_tail(sample, q, method, dependent)
  if (is.null(tail)) {
    report_unfitted_tail(q, method, enough, dependent, name)
    return(list(figures = figures))
  }
  found <- pareto_interval(sample, tail, spectrum, level, dependent)
  figures[3:4] <- range(found$ends, estimate)
  list(figures = figures, tail = c(found$tail, list(conf.low = figures[3L])))
}

# The correction for skewness keeps its level down to 5 values in the tail, but only for independent
# ones. Other intervals need 10.
enough_tail_values <- function(method, dependent) {
  if (method == "normal" || dependent) 10 else 5
}

# The pareto_tail() of a sample with the risk weights `q`, or NULL if the `method` takes none. A
# tail is no help to a risk that rests on a few values below it.
useful_tail <- function(sample, q, method, dependent) {
  tail <- if (method %in% c("auto", "pareto")) pareto_tail(sample, dependent)
  if (is.null(tail)) {
    return(NULL)
  }
  if (effective_rows(q[sample$x <= tail$threshold]) >= enough_tail_values(method, dependent)) tail
}

# For a sample with the risk weights `q` that needs a fitted tail, and gets none.
report_unfitted_tail <- function(q, method, enough, dependent, name) {
  needs <- paste(
    "A generalised Pareto tail needs", 2L * least_pareto_values, "values or more, with few ties",
    "among the largest, and no dominant weights."
  )
  if (method == "pareto") {
    abort_data("No tail can be fitted to ", enumerate(name), ". ", needs, column = name)
  }
  if (effective_rows(q) < enough) {
    return(rows_support_interval(q, NULL, enough, !dependent))
  }
  warn(
    paste(
      "The spectrum is unbounded, so this interval is too low unless the values are capped or",
      "their tail is light.", if (method == "auto") needs else "Use `method = \"pareto\"`."
    ),
    "lrisk_thin_tail"
  )
}
