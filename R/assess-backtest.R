#' Backtest forecasts of the value at risk and the expected shortfall
#'
#' Tests forecasts of the value at risk (VaR) and the expected shortfall (ES) against the realised
#' outcomes. The forecasts can come from [lrisk_shortfall()] applied to new data, or from any other
#' source.
#'
#' | `test` | A small p-value says that | Statistic |
#' |---|---|---|
#' | `"rate"` | the VaR is exceeded too often, or too seldom | likelihood ratio (Kupiec 1995) |
#' | `"independence"` | exceedances cluster in time | likelihood ratio (Christoffersen 1998) |
#' | `"shortfall"` | the ES understates (positive statistic) or overstates the risk | z |
#' | `"size"` | the calibration differs between large and small forecasts | chi-squared |
#' | `"offset"` | the calibration depends on the model's offset | chi-squared |
#'
#' `"rate"` is the unconditional coverage test. Independence is tested only for observations in time
#' order, and the last two tests are done only if the forecast or the offset varies. A VaR without
#' an ES has no `"shortfall"` test, and its `"size"` test concerns only the exceedance rate. A model
#' with a `spectrum` has the last three tests, based on its adjusted response.
#'
#' `"shortfall"` tests whether the [adjusted response][lrisk_shortfall()] minus the forecast ES has
#' mean zero, after dividing each difference by the distance between its VaR and its ES (Acerbi and
#' Szekely 2017). It is insensitive to errors in the VaR. A sample without the rare large values
#' underestimates its own variance, so the test uses at least the variance of an exponential tail.
#'
#' Forecasts can be correct on average and still be wrong for every observation. `"size"` and
#' `"offset"` therefore test conditional calibration (Nolde and Ziegel 2017), with two degrees of
#' freedom. They ask whether exceedances become more frequent, or larger, with the rank of the
#' forecast ES or of the offset.
#'
#' Ties between a response and its VaR are counted toward the nominal rate. Rows with a missing
#' value are left out, with a warning of class `lrisk_rows_dropped`. The tests have little power
#' unless about ten exceedances or more are expected.
#'
#' @section The Basel traffic light:
#' The zone depends on the binomial probability of at most the observed number of exceedances. It is
#' green below 95%, yellow from 95%, and red from 99.99% (Basel Committee 1996). For 250 days at the
#' 99% level, yellow begins at 5 exceedances and red at 10. A count that does not exceed its
#' expected value is always green. For a longer series, the zone of the last 250 observations is
#' also given.
#'
#' @section Sequential monitoring:
#' A p-value is valid for a single look at the data, and a test that is repeated every day will
#' eventually reject correct forecasts. The *monitor* is an e-backtest, which remains valid however
#' often it is inspected (Wang, Wang and Ziegel 2025). Day \eqn{t} has the e-value
#' \deqn{e_t = \frac{\max(y_t - q_t, 0)}{(1 - p) (s_t - q_t)},}{%
#'   e = max(y - q, 0) / ((1 - p) * (s - q)),}
#' where \eqn{q} is the VaR and \eqn{s} is the ES. For a VaR alone, the e-value is \eqn{1 / (1 - p)}
#' at an exceedance and 0 otherwise. The *evidence* is the e-process, the cumulative product of
#' \eqn{1 - \lambda_t + \lambda_t e_t}{1 - lambda + lambda * e}. The betting fraction
#' \eqn{\lambda_t}{lambda} is \eqn{\sum (e - 1) / \sum (e - 1)^2}{sum(e - 1) / sum((e - 1)^2)} over
#' the previous 250 days, with each \eqn{e} truncated at \eqn{10 / (1 - p)}, and is restricted to
#' lie between 0 and 1/2.
#'
#' An alarm is raised when the evidence reaches `1 / false_alarm`. If every forecast is correct
#' given the past, the probability that this ever happens is at most `false_alarm`. Keep the first
#' day fixed as you add new days. The monitor detects only forecasts that understate the risk, and
#' it needs observations in time order.
#'
#' @section Dates:
#' Dates are taken from the times of a series, from names that are dates, or from a column of
#' increasing dates in `newdata`. They are kept in the result and shown in its plots, and
#' observations in time order are sorted by them.
#'
#' @param ... The arguments of one of the methods. `plot()` takes graphical parameters.
#' @param fit A result of [lrisk_shortfall()].
#' @param newdata A data frame with the predictors and the response, or a matrix of predictors.
#' @param offset A numeric vector or `NULL`: the offset of the new rows, for a fit that needs it, as
#'   in [predict.lrisk_fit()].
#' @param y A numeric vector of outcomes. With a fit, give it only if the fit was made from a
#'   matrix.
#' @param quantile,shortfall Numeric vectors of their forecasts, with the sign of `y`. One number
#'   holds for all rows. `shortfall` may be `NULL`.
#' @param p,tail A number and a string, as for [lrisk_shortfall()]. For returns, a value at risk at
#'   97.5% is a negative `quantile` with `p = 0.025, tail = "lower"`.
#' @param time_order A logical value: are the rows in order of time? `NULL` takes `newdata` to be
#'   so if it is a time series, or has a column or row names of rising dates.
#' @param false_alarm A number strictly between 0 and 1: the monitor's rate of false alarms.
#' @param x,object A backtest.
#' @param which A string: `"forecasts"` draws the responses and the forecasts in order, with the
#'   exceedances in colour, and `"monitor"` draws the evidence.
#' @param digits A whole number: the significant digits to show.
#' @return A data frame of class `lrisk_backtest`, with the columns `test`, `statistic` and
#'   `p.value`. A fit at several levels has rows for each, and a column `p`. For one level, the
#'   attribute `"rows"` is a data frame of the responses and forecasts, with whether each is
#'   `beyond` its quantile, the monitor's `evidence` after it, and any `date`.
#'
#'   `summary()` gives a data frame with a row for each level: how many rows `exceeded` and were
#'   `due`, their `zone`, the `recent_exceeded` and `recent_zone` of the last 250, the greatest
#'   `evidence`, and the date or row of the first `alarm`, which is `NA` if there was none.
#' @references
#' Acerbi, C. and Szekely, B. (2017). General properties of backtestable statistics. Working paper.
#'
#' Basel Committee on Banking Supervision (1996). Supervisory framework for the use of backtesting
#' in conjunction with the internal models approach to market risk capital requirements.
#'
#' Christoffersen, P. F. (1998). Evaluating interval forecasts. *International Economic Review*.
#'
#' Kupiec, P. H. (1995). Techniques for verifying the accuracy of risk measurement models.
#' *Journal of Derivatives*.
#'
#' Nolde, N. and Ziegel, J. F. (2017). Elicitability and backtesting: perspectives for banking
#' regulation. *Annals of Applied Statistics*.
#'
#' Wang, Q., Wang, R. and Ziegel, J. (2025). E-backtesting. *Management Science*.
#' @concept value at risk
#' @concept expected shortfall
#' @seealso [lrisk_roll()] makes out-of-sample forecasts, and [lrisk_compare()] compares them. See
#'   `vignette("judging", package = "lrisk")`.
#' @examples
#' fit <- lrisk_shortfall(stations ~ mag, quakes[1:500, ], p = 0.9, link = "log")
#' lrisk_backtest(fit, quakes[-(1:500), ])
#'
#' # A normal model with a constant variance fails on share prices
#' y <- diff(log(EuStockMarkets))[, "DAX"]
#' normal <- sd(y) * c(qnorm(0.025), -dnorm(qnorm(0.025)) / 0.025)
#' tested <- lrisk_backtest(y, normal[1], normal[2], p = 0.025, tail = "lower")
#' tested
#' plot(tested)
#' plot(tested, which = "monitor")
#'
#' # A value at risk alone
#' summary(lrisk_backtest(-y, sd(y) * qnorm(0.99), p = 0.99))
#' @export
lrisk_backtest <- function(...) {
  gives_forecasts <- function(x) is_model(x) || has_levels(x) || inherits(x, "lrisk_roll")
  UseMethod("lrisk_backtest", Find(gives_forecasts, list(...)))
}

#' @rdname lrisk_backtest
#' @export
lrisk_backtest.lrisk_shortfall <- function(fit, newdata, ..., offset = NULL, y = NULL,
                                           time_order = NULL, false_alarm = 0.05) {
  check_dots_empty(...)
  fits <- level_fits(fit)
  if (missing(newdata)) abort_argument("`newdata` is missing. Pass rows that the fit has not seen.")
  design <- forecast_designs(fits[1L], newdata, list(y = y, offset = offset))[[1L]]
  if (is.null(time_order)) time_order <- is_in_time_order(newdata) || is_series(y)
  dates <- first_dates(list(newdata, y), length(design$y))
  forecasts <- level_forecasts(fits, design)
  backtest_each_level(fit$p, length(fits), function(k) {
    rows <- c(list(y = design$y), forecasts[[k]])
    target <- unclass(fits[[k]])[c("p", "tail")]
    new_backtest(rows, target, time_order, false_alarm, dates, design$offset)
  })
}

# The backtests that `test(k)` gives for this `count` of levels `p`, as one.
backtest_each_level <- function(p, count, test) {
  tests <- lapply(seq_len(count), function(k) {
    # Every level leaves out the same rows.
    suppressWarnings(test(k), if (k > 1L) "lrisk_rows_dropped" else character())
  })
  if (count == 1L) {
    return(tests[[1L]])
  }
  structure(
    bind_levels(p, tests),
    by_level = tests, format_version = format_version, class = class(tests[[1L]])
  )
}

#' @export
lrisk_backtest.lrisk_shortfall_levels <- lrisk_backtest.lrisk_shortfall

#' @rdname lrisk_backtest
#' @export
lrisk_backtest.default <- function(y, quantile, shortfall = NULL, p, tail = c("upper", "lower"),
                                   ..., time_order = TRUE, false_alarm = 0.05) {
  check_dots_empty(...)
  if (any(missing(y), missing(quantile), missing(p))) {
    abort_argument(
      "lrisk_backtest() takes a result of lrisk_shortfall() and `newdata`, or else `y`, ",
      "`quantile`, any `shortfall`, and `p`. Without a `shortfall`, give `p` by its name."
    )
  }
  target <- list(
    p = check_number(p, "p", 0, 1, open = TRUE),
    tail = check_choice(tail, "tail", c("upper", "lower"))
  )
  # A shortfall shows which tail is meant, but a quantile alone does not.
  if (is.null(shortfall) && missing(tail)) check_upper_is_meant(target$p)
  given <- list(y = y, quantile = quantile)
  given$shortfall <- shortfall
  dates <- first_dates(given, NROW(y))
  rows <- Map(function(x, name) {
    x <- as_numbers(x, name)
    check_length(if (length(x) == 1L) rep(x, NROW(y)) else x, name, NROW(y))
  }, paired_rows(given), names(given))
  check_forecast_order(rows, target, "`shortfall`")
  new_backtest(rows, target, time_order, false_alarm, dates)
}

# The forecast_dates() of the first of the `arguments` that has them for all `n` rows. The others
# are put in its order.
first_dates <- function(arguments, n) {
  Find(function(dates) length(dates) == n && n > 0L, lapply(arguments, forecast_dates))
}

#' A backtest of one level
#'
#' @param rows A list of the numeric vectors `y`, `quantile` and any `shortfall`. For a spectrum,
#'   `quantile` is a matrix.
#' @param target A list of the `p` and the `tail`.
#' @param time_order,false_alarm The user's arguments.
#' @param dates,offset `NULL`, or vectors with a value for each row.
#' @noRd
new_backtest <- function(rows, target, time_order, false_alarm, dates = NULL, offset = NULL) {
  check_flag(time_order, "time_order")
  false_alarm <- check_number(false_alarm, "false_alarm", 0, 1, open = TRUE)
  Map(check_missing_or_finite, rows, names(rows))
  # Prices are often saved with the latest first.
  ranked <- if (time_order && is_time(dates)) order(dates) else seq_along(rows$y)
  rows <- lapply(rows, function(x) unname(take_rows(x, ranked)))
  complete <- check_some_complete(do.call(stats::complete.cases, unname(rows)), "the data")
  scored <- lapply(rows, function(x) tail_sign(target) * take_rows(x, complete))
  size <- if (is.null(scored$shortfall)) scored$quantile else scored$shortfall
  covariates <- list(size = size, offset = offset[ranked][complete])
  found <- if (has_spectrum(target)) {
    mixture_tests(scored, covariates, target)
  } else {
    level_tests(scored, covariates, tail_share(target), time_order)
  }
  kept <- list2DF(lapply(Filter(Negate(is.matrix), rows), replace, !complete, NA))
  kept$beyond <- if (!is.null(found$beyond)) replace(complete, complete, found$beyond)
  kept$evidence <- if (!is.null(found$evidence)) replace(kept$y, complete, found$evidence)
  kept$date <- dates[ranked]
  tests <- found$tests
  structure(
    data.frame(
      test = rownames(tests), statistic = tests[, 1L], p.value = tests[, 2L], row.names = NULL
    ),
    rows = kept, target = target, false_alarm = false_alarm, format_version = format_version,
    class = c("lrisk_backtest", "data.frame")
  )
}
