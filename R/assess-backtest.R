#' Backtest forecasts of the value at risk and the expected shortfall
#'
#' Tests forecasts against what then happened. They can come from a [shortfall][lrisk_shortfall()]
#' and rows that it has not seen, or from anywhere else.
#'
#' | `test` | A small p-value says that | Statistic |
#' |---|---|---|
#' | `"rate"` | the quantile is exceeded too often, or too seldom | likelihood ratio (Kupiec 1995) |
#' | `"independence"` | exceedances follow each other | likelihood ratio (Christoffersen 1998) |
#' | `"shortfall"` | the shortfall is too mild (positive), or too severe | z |
#' | `"size"` | large forecasts err one way, and small ones the other | chi-squared |
#' | `"offset"` | the errors follow the model's offset | chi-squared |
#'
#' Independence is tested only for rows in time order, and the last two only where the forecast or
#' the offset varies. A value at risk alone has no `"shortfall"`, and its `"size"` is of the rate
#' alone. A model of a spectrum has the last three, for the adjusted response of its mixture.
#'
#' `"shortfall"` asks whether \eqn{q + (y - q)_+ / (1 - p)} averages the forecast shortfall, in
#' units of each row's distance from its quantile to its shortfall (Acerbi and Szekely 2017). Errors
#' in the quantile hardly affect it. A sample that lacks the rare large values understates its own
#' variance, so that is taken to be no less than an exponential tail's.
#'
#' Forecasts can be right on average and wrong in every row. So `"size"` and `"offset"` test
#' conditional calibration (Nolde and Ziegel 2017), on two degrees of freedom: whether exceedances
#' grow more frequent, or larger, with the rank of the forecast shortfall or of the offset.
#'
#' Responses that equal their quantile are counted toward the nominal rate. Rows with a missing
#' value are left out, with a warning of class `lrisk_rows_dropped`. The tests have little power
#' until about ten exceedances are due.
#'
#' @section The traffic light:
#' The zone is green while the binomial probability of at most the observed number of exceedances is
#' under 95%, yellow from there, and red from 99.99% (Basel Committee 1996). For 250 days at 99%,
#' yellow begins at 5 exceedances and red at 10. A count that is no more than is due is always
#' green. A longer series also gets the zone of its last 250 rows.
#'
#' @section The monitor:
#' A p-value holds for one look at the data. Repeated every day, a test will sooner or later reject
#' right forecasts. The monitor may be read every day (Wang, Wang and Ziegel 2025). Day \eqn{t} has
#' the e-value
#' \deqn{e_t = \frac{(y_t - q_t)_+}{(1 - p) (s_t - q_t)},}
#' with \eqn{q} the quantile and \eqn{s} the shortfall. For a value at risk alone it is
#' \eqn{1 / (1 - p)} on an exceedance, and 0 otherwise. The *evidence* is the running product of
#' \eqn{1 - \lambda_t + \lambda_t e_t}. The stake \eqn{\lambda_t} is
#' \eqn{\sum (e - 1) / \sum (e - 1)^2} over the 250 days before, kept between 0 and 1/2; in it,
#' \eqn{e} counts as at most \eqn{10 / (1 - p)}.
#'
#' The alarm is raised when the evidence reaches `1 / false_alarm`. If each forecast is right given
#' the past, the probability that this ever happens is at most `false_alarm`. Keep the first day
#' fixed as you add new ones. The monitor looks only for forecasts that are too mild, and needs rows
#' in time order.
#'
#' @section Dates:
#' The times of a series, names that are dates, or a column of rising dates in `newdata` stay on the
#' result and its plots. Rows in time order are sorted by those.
#'
#' @param ... The arguments of one of the methods. `plot()` takes graphical parameters.
#' @param fit A result of [lrisk_shortfall()].
#' @param newdata A data frame with the predictors and the response, or a matrix of predictors.
#' @param offset The new rows' offset, for a fit that needs it, as in [predict.lrisk_fit()].
#' @param y A numeric vector of outcomes. With a fit, give it only if that is of a matrix.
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
