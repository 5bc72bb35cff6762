#' Methods for a rolling-window evaluation
#'
#' `print()` summarises the out-of-sample performance, and [lrisk_compare()] adds confidence
#' intervals. `lrisk_backtest()` tests the rolling forecasts of an expected shortfall model.
#' `plot()` draws the forecasts and the response over time or, for a portfolio, its wealth after
#' costs with that of the equally weighted portfolio. For a classifier, it draws the score that was
#' given to each observation's true class.
#'
#' @param x,object,fit A result of [lrisk_roll()].
#' @param type A string: `"predictions"`, or `"coefficients"` for the eight largest coefficients or
#'   holdings of each refit.
#' @param digits A whole number: the significant digits to show.
#' @param ... Graphical parameters for `plot()`. `print()` ignores it, and elsewhere it must be
#'   empty.
#' @return `coef()` gives a matrix with a row for each refit, `tidy()` the `predictions` as a
#'   tibble, and `lrisk_backtest()` a [backtest][lrisk_backtest()].
#' @seealso [lrisk_roll()] and `vignette("judging", package = "lrisk")`.
#' @examples
#' returns <- diff(log(EuStockMarkets))
#' parity <- lrisk_portfolio(returns[1:500, ], risk_budget = "equal")
#' plot(lrisk_roll(parity, returns, window = 500, step = 100), "coefficients")
#' @name lrisk_roll_methods
NULL

#' @rdname lrisk_roll_methods
#' @export
coef.lrisk_roll <- function(object, ...) {
  check_dots_empty(...)
  object$coefficients
}

#' @rdname lrisk_roll_methods
#' @exportS3Method generics::tidy
tidy.lrisk_roll <- function(x, ...) { # nolint: object_name_linter.
  check_foreign_dots(...)
  new_tibble(as.list(upgrade(x)$predictions))
}

#' @rdname lrisk_roll_methods
#' @export
print.lrisk_roll <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  if (!is.null(x$call)) writeLines(c("Rolling-window refits of:", format_call(x$call), ""))
  writeLines(c(strwrap(describe_roll(x)), ""))
  figures <- if (x$kind == "portfolio") rolled_portfolio_figures(x) else rolled_model_figures(x)
  if (is.null(figures)) {
    writeLines("No out-of-sample row has both a response and a prediction that can be scored.")
  } else {
    print(figures, digits = digits, row.names = FALSE)
  }
  failed <- sum(!is.na(x$refits$error))
  notes <- c(
    if (!is.null(x$spectrum)) paste0("The risk is ", describe_spectrum(x$spectrum), "."),
    if (failed > 0L) paste(count_of(failed, "refit"), "failed; see `$refits`."),
    if (!is.null(x$gap)) describe_refit_gaps(x$refits[is.na(x$refits$error), ], failed > 0L)
  )
  writeLines(c("", strwrap(paste(notes, collapse = " "))))
  invisible(x)
}

describe_roll <- function(x) {
  dates <- x$predictions[["date"]][c(1L, nrow(x$predictions))]
  paste0(
    count_of(nrow(x$refits), "refit"), " on a ", if (x$expanding) "growing" else "moving",
    " window of ", if (x$expanding) "at least ", count_of(x$window, "row"), ", each for the next ",
    count_of(x$step, "row"), ". That is ", count_of(nrow(x$predictions), "out-of-sample row"),
    if (!is.null(dates)) paste(c(", from", "to"), format(dates, digits = 7L), collapse = " "),
    "."
  )
}

describe_refit_gaps <- function(refits, others) {
  paste0(
    if (others) "Of the others, ", format_count(sum(refits$converged)), " of ",
    format_count(nrow(refits)), " converged",
    if (!anyNA(refits$gap)) {
      paste("; the largest relative duality gap is", format(max(refits$gap), digits = 2L))
    },
    "."
  )
}

# One model has nothing to be paired with.
paired_columns <- c("model", "difference", "std.error", "conf.low", "conf.high", "p.value")

rolled_model_figures <- function(x) {
  table <- tryCatch(
    suppressWarnings(
      if (is.null(x$spectrum)) lrisk_compare(x) else lrisk_compare(x, spectrum = x$spectrum),
      "lrisk_warning"
    ),
    lrisk_bad_data = function(error) NULL
  )
  if (!is.null(table)) table[setdiff(names(table), paired_columns)]
}

rolled_portfolio_figures <- function(x) {
  accounts <- list(x$predictions, x$equal)
  average <- function(field) vapply(accounts, function(account) mean(account[[field]]), 0)
  data.frame(
    holdings = c("portfolio", "equal"), mean_return = average("return"),
    risk = vapply(accounts, function(account) lrisk(-account$return, x$spectrum), 0),
    mean_cost = average("cost"), mean_turnover = average("turnover")
  )
}

#' @rdname lrisk_roll_methods
#' @export
plot.lrisk_roll <- function(x, type = c("predictions", "coefficients"), ...) {
  x <- upgrade(x)
  type <- check_choice(type, "type", c("predictions", "coefficients"))
  table <- x$predictions
  is_dated <- !is.null(table[["date"]]) && !is.character(table$date)
  time <- if (is_dated) table$date else table$row
  parameters <- utils::modifyList(list(xlab = if (is_dated) "Time" else "Row"), list(...))
  if (type == "coefficients") {
    sizes <- apply(abs(x$coefficients), 2L, max, 0, na.rm = TRUE)
    shown <- sort(utils::head(order(-sizes), max_rolled_lines))
    label <- if (x$kind == "portfolio") "Holding" else "Coefficient"
    plot_through_time(time, x$coefficients[table$refit, shown, drop = FALSE], label, parameters)
  } else if (x$kind == "portfolio") {
    returns <- list(Portfolio = table$return, "Equal holdings" = table$equal)
    wealth <- lapply(returns, function(r) x$capital * cumprod(1 + r / x$capital))
    plot_through_time(time, do.call(cbind, wealth), "Wealth after costs", parameters)
  } else {
    plot_rolled_forecasts(time, x, parameters)
  }
  invisible(x)
}

# As many as there are colours.
max_rolled_lines <- 8L

plot_rolled_forecasts <- function(time, roll, parameters) {
  table <- roll$predictions
  y <- table$y
  if (is.factor(y)) {
    chances <- table$prediction
    if (!is.matrix(chances)) chances <- cbind(1 - chances, chances)
    own <- chances[cbind(seq_along(y), as.integer(y))]
    return(plot_through_time(time, NULL, "Probability of the row's class", parameters, own))
  }
  if (is.matrix(y)) y <- y[, 1L] / rowSums(y)
  lines <- as.matrix(table[intersect(roll$fields, c("prediction", pair_fields))])
  beyond <- if (!is.null(table[["quantile"]])) {
    rowSums(quantile_sides(y, as.matrix(table$quantile)) == tail_sign(roll$target)) > 0
  }
  plot_through_time(time, lines, "Response", parameters, y, which(as.logical(beyond)))
}

# The columns of `lines` over any `points`, of which some are `marked`.
plot_through_time <- function(time, lines, label, parameters, points = NULL, marked = NULL) {
  is_marked <- seq_along(time) %in% marked
  draw_plot(time, if (is.null(points)) lines[, 1L] else points, parameters, list(
    type = if (is.null(points)) "n" else "p", ylab = label, cex = 0.5,
    ylim = range(lines, points, finite = TRUE), pch = ifelse(is_marked, 19L, 1L),
    col = ifelse(is_marked, tail_colour, "grey65")
  ))
  if (!is.null(lines)) {
    colours <- line_colours(max_rolled_lines)
    colours <- rep_len(setdiff(colours, if (any(is_marked)) tail_colour), ncol(lines))
    graphics::matlines(as.double(time), lines, lty = 1L, col = colours)
    draw_legend(colnames(lines), col = colours, lty = 1L)
  }
}
