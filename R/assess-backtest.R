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
#' the offset varies.
#'
#' `"shortfall"` asks whether \eqn{q + (y - q)_+ / (1 - p)} averages the forecast shortfall, in units
#' of each row's distance from its quantile to its shortfall (Acerbi and Szekely 2017). Errors in the
#' quantile hardly affect it. A sample that lacks the rare large values understates its own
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
#' `plot()` draws the responses and both forecasts in order, with the exceedances in colour.
#'
#' @param ... The arguments of one of the methods. `plot()` takes graphical parameters.
#' @param fit A result of [lrisk_shortfall()].
#' @param newdata A data frame with the predictors and the response, or a matrix of predictors.
#' @param offset The new rows' offset, for a fit that needs it, as in [predict.lrisk_fit()].
#' @param y A numeric vector of outcomes. With a fit, give it only if that is of a matrix.
#' @param quantile,shortfall Numeric vectors of their forecasts, with the sign of `y`. One number
#'   holds for all rows.
#' @param p,tail A number and a string, as for [lrisk_shortfall()]. For returns, a value at risk at
#'   97.5% is a negative `quantile` with `p = 0.025, tail = "lower"`.
#' @param time_order A logical value: are the rows in order of time? `NULL` takes `newdata` to be
#'   so if it is a time series, or has a column or row names of rising dates.
#' @param x A backtest.
#' @param digits A whole number: the significant digits to show.
#' @return A data frame of class `lrisk_backtest`, with the columns `test`, `statistic` and
#'   `p.value`. A fit at several levels has rows for each, and a column `p`.
#' @references
#' Acerbi, C. and Szekely, B. (2017). General properties of backtestable statistics. Working paper.
#'
#' Christoffersen, P. F. (1998). Evaluating interval forecasts. *International Economic Review*.
#'
#' Kupiec, P. H. (1995). Techniques for verifying the accuracy of risk measurement models.
#' *Journal of Derivatives*.
#'
#' Nolde, N. and Ziegel, J. F. (2017). Elicitability and backtesting: perspectives for banking
#' regulation. *Annals of Applied Statistics*.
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
#' @export
lrisk_backtest <- function(...) {
  UseMethod("lrisk_backtest", Find(function(x) is_model(x) || has_levels(x), list(...)))
}

#' @rdname lrisk_backtest
#' @export
lrisk_backtest.lrisk_shortfall <- function(fit, newdata, ..., offset = NULL, y = NULL,
                                           time_order = NULL) {
  check_dots_empty(...)
  fits <- level_fits(fit)
  if (missing(newdata)) abort_argument("`newdata` is missing. Pass rows that the fit has not seen.")
  design <- forecast_designs(fits[1L], newdata, list(y = y, offset = offset))[[1L]]
  if (is.null(time_order)) time_order <- is_in_time_order(newdata) || is_series(y)
  forecasts <- level_forecasts(fits, design)
  tests <- lapply(seq_along(fits), function(k) {
    rows <- c(list(y = design$y), forecasts[[k]])
    # Every level leaves out the same rows.
    suppressWarnings(
      new_backtest(rows, unclass(fits[[k]])[c("p", "tail")], time_order, design$offset),
      if (k > 1L) "lrisk_rows_dropped" else character()
    )
  })
  if (!has_levels(fit)) {
    return(tests[[1L]])
  }
  structure(
    bind_levels(fit$p, tests),
    by_level = tests, format_version = format_version, class = class(tests[[1L]])
  )
}

#' @export
lrisk_backtest.lrisk_shortfall_levels <- lrisk_backtest.lrisk_shortfall

#' @rdname lrisk_backtest
#' @export
lrisk_backtest.default <- function(y, quantile, shortfall, p, tail = c("upper", "lower"), ...,
                                   time_order = TRUE) {
  check_dots_empty(...)
  if (any(missing(y), missing(quantile), missing(shortfall), missing(p))) {
    abort_argument(
      "lrisk_backtest() takes a result of lrisk_shortfall() and `newdata`, or else `y`, ",
      "`quantile`, `shortfall` and `p`."
    )
  }
  target <- list(
    p = check_number(p, "p", 0, 1, open = TRUE),
    tail = check_choice(tail, "tail", c("upper", "lower"))
  )
  given <- paired_rows(list(y = y, quantile = quantile, shortfall = shortfall))
  rows <- Map(function(x, name) {
    x <- as_numbers(x, name)
    check_length(if (length(x) == 1L) rep(x, NROW(y)) else x, name, NROW(y))
  }, given, names(given))
  if (isTRUE(mean(tail_sign(target) * (rows$shortfall - rows$quantile) < 0, na.rm = TRUE) > 0.9)) {
    abort_argument(
      "`shortfall` is milder than `quantile` for the ", target$tail, " tail. Check `tail`, and ",
      "that both have the sign of `y`."
    )
  }
  new_backtest(rows, target, time_order)
}

# `rows` is a list of `y`, `quantile` and `shortfall`. `offset` is NULL or has a value for each.
new_backtest <- function(rows, target, time_order, offset = NULL) {
  check_flag(time_order, "time_order")
  Map(check_missing_or_finite, rows, names(rows))
  rows <- list2DF(lapply(rows, unname))
  complete <- check_some_complete(stats::complete.cases(rows), "the data")
  scored <- tail_sign(target) * rows[complete, ]
  share <- tail_share(target)
  rounding <- 1e-9 * mean(abs(scored$y - scored$quantile))
  beyond <- scored$y - scored$quantile > rounding
  tied <- abs(scored$y - scored$quantile) <= rounding
  exceeded <- min(max(share * nrow(scored), sum(beyond)), sum(beyond | tied))
  errors <- shortfall_errors(scored, share)
  z <- standardised_sum(errors$values, errors$variances, 1)
  trend <- function(covariate) trend_test(covariate, scored, beyond, tied, share)
  tests <- rbind(
    rate = chi_squared_test(rate_statistic(exceeded, nrow(scored), share), 1),
    independence = if (time_order) chi_squared_test(independence_statistic(beyond), 1),
    shortfall = c(z, 2 * stats::pnorm(-abs(z))),
    size = trend(scored$shortfall), offset = trend(offset[complete])
  )
  tests <- data.frame(
    test = rownames(tests), statistic = tests[, 1L], p.value = tests[, 2L], row.names = NULL
  )
  rows[!complete, ] <- NA
  rows$beyond <- replace(complete, complete, beyond)
  structure(
    tests,
    rows = rows, target = target, format_version = format_version,
    class = c("lrisk_backtest", "data.frame")
  )
}

#' @rdname lrisk_backtest
#' @export
print.lrisk_backtest <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  sentences <- vapply(backtest_levels(x), function(level) {
    rows <- attr(level, "rows")
    target <- attr(level, "target")
    count <- sum(stats::complete.cases(rows))
    paste0(
      if (is.null(x[["p"]])) "The" else paste0("At p = ", target$p, " the"),
      " quantile was exceeded in ", format_count(sum(rows$beyond)), " of ", count_of(count, "row"),
      ", where ", format_count(round(count * tail_share(target), 1L)), " were due."
    )
  }, "")
  if (length(sentences) > 0L) writeLines(c(strwrap(sentences), ""))
  print(as.data.frame(x), digits = digits, row.names = FALSE)
  invisible(x)
}

#' @rdname lrisk_backtest
#' @export
plot.lrisk_backtest <- function(x, ...) {
  levels <- backtest_levels(x)
  if (length(levels) == 0L) {
    abort_argument("This part of a backtest has lost its rows. Plot the whole.")
  }
  layout <- panel_layout(length(levels))
  on.exit(graphics::par(layout))
  for (level in levels) {
    label <- if (length(levels) > 1L) paste("p =", attr(level, "target")$p)
    plot_forecasts(attr(level, "rows"), list(...), label)
  }
  invisible(x)
}

# The backtests of one level each. Taking columns of a data frame loses them.
backtest_levels <- function(x) {
  if (is.null(attr(x, "rows"))) attr(x, "by_level") else list(x)
}

plot_forecasts <- function(rows, parameters, level) {
  draw_plot(seq_along(rows$y), rows$y, parameters, list(
    xlab = paste(c("Row", level), collapse = ", at "), ylab = "Response",
    ylim = range(rows[1:3], finite = TRUE), cex = 0.5,
    pch = ifelse(rows$beyond, 19L, 1L), col = ifelse(rows$beyond, tail_colour, "grey65")
  ))
  colours <- c(Quantile = "#0072B2", Shortfall = "black")
  graphics::matlines(rows[c("quantile", "shortfall")], lty = 1L, col = colours)
  draw_legend(names(colours), col = colours, lty = 1L)
}
