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
#' low. The method `"skew"` removes the skewness of the studentised estimate by Hall's cubic
#' transformation. Its interval is longer on the side of the tail. It is the default, unless the
#' risk reaches beyond the data.
#'
#' @section Beyond the data:
#' A sample does not show the whole risk if its tail has fewer than 5 values (10 for a series), or
#' if the spectrum is [unbounded][wang]. The default is then `"pareto"`. The result says so when it
#' is printed, and its [plot][plot.lrisk_pareto_ci] shows how the tail fits.
#'
#' That method takes the largest \eqn{\min(n / 5, 3 \sqrt{n})} values, and at least 10, to follow a
#' generalised Pareto distribution above the next one. Its limits are quantiles of the risk's
#' posterior distribution, under a prior that is flat in the shape and the log scale. They include
#' the errors of the tail's probability and of the values below it. The upper limit is `Inf` if the
#' data do not rule out a tail whose risk is infinite. No random numbers are drawn.
#'
#' The `estimate` and its `std.error` are still those of the sample's own L-risk, which tends to be
#' too low there, and the interval is extended to hold it if need be. In 1,000 samples a cell,
#' the share of 95% intervals that cover is as follows, with that of `"skew"` in brackets:
#'
#' | Spectrum | \eqn{n} | Exponential | Lognormal | Student's t(3) | Pareto(2.5) |
#' |---|---|---|---|---|---|
#' | `superquantile(0.995)` | 500 | 95% | 95% | 94% | 96% |
#' | `wang(0.5)` | 1,000 | 94% (94%) | 96% (94%) | 94% (90%) | 95% (89%) |
#' | `proportional_hazard(0.7)` | 1,000 | 94% (93%) | 95% (89%) | 93% (82%) | 94% (74%) |
#'
#' Under `wang(0.5)` the interval is 2% longer than `"skew"`'s for normal values, 10% for
#' exponential ones, and three times as long for the Pareto. `experiments/inference/beyond-data.R`
#' in the installed package measures these figures.
#'
#' No tail is fitted to fewer than 20 values, or where three or more tie for the largest, as they do
#' at a policy limit. The default is then `"skew"`, which like `"normal"` gives a warning of class
#' `lrisk_thin_tail` where the risk reaches beyond the data (`"normal"` needs 10 values in the
#' tail). With fewer than 4 values in the tail it would cover too seldom, and is `NA`. With fewer
#' than 2 so is the standard error. A spectrum with a point mass has neither, by any method.
#'
#' @section Time series:
#' Large values of a series come in runs, so the interval for independent draws is far too short.
#' With `dependent = TRUE` the variance is the mean square of the influence values' projections on
#' the slowest cosines: \eqn{0.4 n^{2/3}} of them, and at most 20. The limits use Student's t with
#' that many degrees of freedom. `"skew"` then moves the limit on the side of the skew outward, by
#' the Cornish-Fisher term for the skewness of sums of \eqn{\sqrt{n}} consecutive values.
#' `"pareto"` counts the tail's values as fewer, by the factor by which that variance exceeds the
#' one for independent draws.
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
#' @seealso [lrisk_consistency()] measures the coverage under a distribution of your choice.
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
