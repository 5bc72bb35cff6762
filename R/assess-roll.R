#' Rolling-window forecasts and portfolio backtests
#'
#' Performs a rolling-origin (walk-forward) evaluation. The rows after the first `window` are
#' divided into blocks of `step` rows. For each block, the model is refitted to the rows just before
#' it and then predicts the block, so every prediction is out of sample. Pass the result to
#' [lrisk_compare()], [lrisk_backtest()] or [plot()][lrisk_roll_methods].
#'
#' Each refit is that of [update()] with the window as its data. Knots, scales, smoothing parameters
#' and a default spectrum are therefore chosen again in each window, while settings such as `lambda`
#' keep their values. To avoid look-ahead bias, do not tune those settings on the later rows. Every
#' variable must be a column of `data`, and each predictor must have been known before its row's
#' outcome, so compute lags and moving averages beforehand. A term that depends on other rows, such
#' as `I(x - mean(x))`, is refused.
#'
#' The rows must be in time order. Their dates are taken from a time series, from row names or from
#' a column of dates, and decreasing dates are an error. If several rows share a date, a window ends
#' before the date on which its block begins.
#'
#' If a refit fails, its predictions are `NA` or, for a portfolio, no trade is made. A warning of
#' class `lrisk_refits_failed` counts the failures, and `$refits` gives the cause of each. A row
#' with a factor level that its window lacks also gets `NA`.
#'
#' @section Portfolios:
#' A portfolio starts from its `current` holdings, or from cash, and is rebalanced to its new
#' optimum just before each block. The `cost` of those trades is deducted from the return of the
#' block's first row. From one row to the next, holdings \eqn{w} with the returns \eqn{r} drift to
#' \deqn{w_j (1 + r_j) / (1 + r'w / B),}{w * (1 + r) / (1 + sum(r * w) / B),}
#' where \eqn{B} is the `budget`, or 1 if the budget is not positive. Returns must therefore be
#' fractions and not percentages, and the results are exact for simple returns. The drifted holdings
#' become the `current` holdings of the next refit, for its costs and its `max_turnover`. An equally
#' weighted portfolio is rebalanced in the same way, as a benchmark.
#'
#' In place of a portfolio, you can give a function that computes holdings from a window's matrix of
#' returns. That evaluates any other rule, such as minimum variance, with a budget of 1.
#'
#' @param object A result of [lrisk_fit()], [lrisk_shortfall()], their forms for matrices, or
#'   [lrisk_portfolio()]; or a function that gives holdings. Only its settings are used, and not
#'   what it has fitted.
#' @param data A data frame, matrix or series with all the rows: the variables of a formula, the
#'   predictors of a matrix fit, or the returns of a portfolio.
#' @param window A positive whole number: the rows that each refit uses.
#' @param step A positive whole number: the rows that each refit predicts.
#' @param ... Named arguments that depend on the `object`.
#'   * A matrix fit needs `y`, and any `weights`, `offset` and `groups` that it had, for all rows.
#'   * A portfolio takes changes as `update()` does. `weights` and `benchmark` by scenario are for
#'     all rows, except that as many `weights` as a moving window has rows move with it.
#'   * A function takes `cost` and `current`, as [lrisk_portfolio()] does.
#' @param expanding A logical value: should each window start at the first row?
#' @param cluster `NULL`, a number of processes, a string or a cluster: where to compute the refits;
#'   see [lrisk_clusters]. A portfolio whose optimum depends on its `current` holdings is refitted
#'   sequentially, in this process.
#' @return A list of class `lrisk_roll`; see its [methods][lrisk_roll_methods]. Its fields include:
#'   * `predictions`: a data frame with a row for each later row. It has that `row`'s number, its
#'     `date` if there are any, and its `refit`. A fit adds the response `y` and the `prediction`,
#'     and a shortfall `y`, `quantile` and `shortfall`; these are matrices for several classes or
#'     levels. A portfolio adds its `return` after costs, its `cost` and `turnover`, and the return
#'     of `equal` holdings.
#'   * `refits`: a data frame with each refit's rows (`from`, `to`), its block (`first`, `last`),
#'     its `gap`, whether it `converged`, and any `error`.
#'   * `coefficients`: a matrix with a row for each refit.
#'   * `holdings`: for a portfolio, a matrix of what it held over each later row.
#' @seealso `vignette("judging", package = "lrisk")` evaluates forecasts, and
#'   `vignette("portfolios", package = "lrisk")` evaluates portfolios. See also [lrisk_cv()].
#' @examples
#' returns <- diff(log(EuStockMarkets))
#' days <- data.frame(loss = -returns[-1, "DAX"], before = abs(returns[-1859, "DAX"]))
#' model <- lrisk_shortfall(loss ~ before, days[1:500, ], p = 0.95)
#' rolled <- lrisk_roll(model, days, window = 500, step = 50)
#' rolled
#' lrisk_backtest(rolled)
#'
#' safest <- lrisk_roll(lrisk_portfolio(returns[1:500, ], cost = 1e-4), returns, 500, step = 50)
#' lrisk_compare(safest, spectrum = superquantile(0.95))
#' plot(safest)
#' @export
lrisk_roll <- function(object, data, window, step = 1, ..., expanding = FALSE, cluster = NULL) {
  if (any(missing(object), missing(data), missing(window))) {
    abort_argument("lrisk_roll() needs an `object` to refit, all its `data`, and a `window`.")
  }
  plan <- roll_plan(data, window, step, expanding)
  plan[c("cluster", "env")] <- list(check_cluster(cluster), parent.frame())
  roll_forward(object, data, plan, list(...))
}

# `plan` comes from roll_plan(), with the `cluster` and the caller's `env`. `given` has the user's
# further arguments.
roll_forward <- function(object, data, plan, given) {
  UseMethod("roll_forward")
}

is_roll <- function(x) {
  inherits(x, "lrisk_roll")
}

# The number of `rows`, their `dates` and `labels`, the `later` ones, and a row of `blocks` for each
# refit, which uses the rows `from` to `to` and predicts those from `first` to `last`.
roll_plan <- function(data, window, step, expanding) {
  if (!any(is.data.frame(data), is.atomic(data) && !is.null(data), is_matrix_object(data))) {
    abort_argument(
      "`data` must be a data frame, a matrix or a series in memory, not ", describe_value(data), "."
    )
  }
  plan <- list(
    rows = NROW(data), window = check_count(window, "window"), step = check_count(step, "step"),
    expanding = check_flag(expanding, "expanding"), dates = check_time_order(table_dates(data)),
    labels = distinct_row_names(data)
  )
  if (plan$window >= plan$rows) {
    abort_argument(
      "`window` is ", format_count(plan$window), ", which leaves none of the ",
      count_of(plan$rows, "row"), " of `data` to predict."
    )
  }
  first <- seq.int(plan$window + 1L, plan$rows, by = plan$step)
  times <- if (is.null(plan$dates)) seq_len(plan$rows) else unclass(plan$dates$values)
  to <- match(times[first], times) - 1L
  if (to[1L] == 0L) abort_argument("`window` must reach past the rows of the first date.")
  from <- if (plan$expanding) 1L else pmax(to - plan$window + 1L, 1L)
  blocks <- data.frame(from, to, first, last = c(first[-1L] - 1L, plan$rows))
  c(plan, list(later = first[1L]:plan$rows, blocks = blocks))
}

check_time_order <- function(dates) {
  if (is.null(dates) || never_falls(dates)) {
    return(dates)
  }
  steps <- diff(unclass(dates$values))
  row <- if (anyNA(steps)) which.max(is.na(dates$values)) else which.max(steps < 0) + 1L
  abort_data(
    "The rows of `data` must be in time order, but row ", format_count(row), " has ",
    if (anyNA(steps)) "no date" else paste("the earlier date", describe_date(dates, row)),
    ". Sort them from the oldest, or leave out a column of dates that are not the rows' times.",
    row = row
  )
}

# The rows of the `k`th of the `blocks`: those of its `window`, and the `later` ones.
block_rows <- function(blocks, k) {
  list(window = blocks$from[k]:blocks$to[k], later = blocks$first[k]:blocks$last[k])
}

#' The result of a roll
#'
#' @param kind A string: `"fit"`, `"shortfall"` or `"portfolio"`.
#' @param outcomes A list of each refit's `run_job()`, whose value has its `coefficients`, `gap` and
#'   whether it `converged`.
#' @param columns A named list of the values for each later row.
#' @param fields A character vector: the names of those that are forecasts.
#' @param ... The fields that only some kinds have.
#' @noRd
new_roll <- function(kind, plan, outcomes, columns, fields, ...) {
  values <- lapply(outcomes, `[[`, "value")
  field <- function(name, absent) vapply(values, function(x) c(x[[name]], absent)[1L], absent)
  refits <- data.frame(
    plan$blocks, gap = field("gap", NA_real_), converged = field("converged", NA),
    error = refit_errors(outcomes)
  )
  dates <- if (!is.null(plan$dates)) take_dates(plan$dates, plan$later)
  predictions <- structure(
    Filter(Negate(is.null), c(list(
      row = plan$later, date = if (!is.null(dates)) date_values(dates),
      refit = findInterval(plan$later, refits$first)
    ), columns)),
    class = "data.frame",
    row.names = if (is.null(plan$labels)) plan$later else plan$labels[plan$later]
  )
  roll <- list(
    kind = kind, predictions = predictions, refits = refits, fields = fields, dates = dates,
    coefficients = bind_coefficients(lapply(values, `[[`, "coefficients")),
    gap = if (!all(is.na(refits$gap))) max(refits$gap, na.rm = TRUE),
    converged = all(refits$converged, is.na(refits$error)), call = NULL, loss = NULL, target = NULL,
    spectrum = NULL, holdings = NULL, equal = NULL, group_weights = NULL, fixed_groups = NULL,
    format_version = format_version
  )
  own <- c(plan[c("rows", "window", "step", "expanding")], list(...))
  structure(replace(roll, names(own), own), class = "lrisk_roll")
}

refit_errors <- function(outcomes) {
  vapply(outcomes, function(outcome) c(outcome$error$message, NA_character_)[1L], "")
}

# A window may lack a level, and so a coefficient.
bind_coefficients <- function(coefficients) {
  names <- unique(unlist(lapply(coefficients, names)))
  rows <- lapply(coefficients, function(b) {
    if (identical(names(b), names)) b else c(b, NA_real_)[match(names, names(b))]
  })
  `colnames<-`(do.call(rbind, rows), names)
}

# Raises each kind of the refits' warnings once, and tells of their errors.
report_refits <- function(outcomes, blocks) {
  errors <- refit_errors(outcomes)
  failed <- which(!is.na(errors))
  where <- function(k) paste0("The first was on rows ", blocks$from[k], " to ", blocks$to[k], ": ")
  share <- function(count) paste(format_count(count), "of", count_of(length(outcomes), "refit"))
  if (length(failed) == length(outcomes)) {
    own <- setdiff(grep("^lrisk_", class(outcomes[[1L]]$error), value = TRUE), "lrisk_error")
    abort(paste0("Every refit failed. ", where(1L), errors[1L]), c("lrisk_refits_failed", own))
  }
  warnings <- lapply(outcomes, `[[`, "warnings")
  owners <- rep(seq_along(outcomes), lengths(warnings))
  warnings <- unname(do.call(c, warnings))
  kind <- function(x) if (inherits(x, "lrisk_warning")) class(x)[1L] else conditionMessage(x)
  kinds <- vapply(warnings, kind, "")
  for (i in which(!duplicated(kinds))) {
    count <- length(unique(owners[kinds == kinds[i]]))
    message <- paste0(share(count), " had this warning. ", where(owners[i]), warnings[[i]]$message)
    warning(replace(warnings[[i]], "message", message))
  }
  if (length(failed) > 0L) {
    warn(
      paste0(share(length(failed)), " failed. ", where(failed[1L]), errors[failed[1L]]),
      "lrisk_refits_failed"
    )
  }
  outcomes
}
