#' The efficient frontier of return against risk
#'
#' Traces the portfolios of [lrisk_portfolio()] at evenly spaced expected returns, from the one with
#' the least risk to the one with the greatest return. Each is warm-started from its neighbours,
#' and has its own duality gap.
#'
#' Both ends must converge, or there is an error of class `lrisk_not_converged`. Where no bound
#' limits the return, the frontier's range of expected returns is as wide as that of the assets.
#'
#' @inheritParams lrisk_portfolio
#' @param min_return,max_risk Numbers or `NULL`: the expected return at which the frontier starts,
#'   and the risk at which it ends.
#' @param ... Must be empty; a misspelt argument is an error. `plot()` takes graphical parameters.
#' @param points A whole number of at least 2: how many portfolios. There is only one if the safest
#'   also has the greatest return.
#' @param object,x A frontier.
#' @param newdata Returns as for [predict.lrisk_portfolio()].
#' @param type A string: `"frontier"` plots the return against the risk, and `"holdings"` the
#'   largest positions against the risk.
#' @param digits A whole number: the significant digits to show.
#' @return A list of class `lrisk_frontier`. Its fields include:
#'   * `points`: a data frame with each portfolio's `expected_return`, `risk`, `value_at_risk`,
#'     `costs`, `gap`, `converged` and `iterations`.
#'   * `coefficients`: a matrix of the holdings, with a column for each portfolio.
#'   * `gap`, `converged`: the largest relative duality gap, and whether every point converged.
#'
#'   `coef()` gives the holdings, and `predict()` a matrix of their returns before costs.
#' @seealso `vignette("portfolios", package = "lrisk")` and [lrisk_portfolio()].
#' @examples
#' frontier <- lrisk_frontier(diff(log(EuStockMarkets)), points = 8)
#' frontier
#' plot(frontier)
#' plot(frontier, type = "holdings")
#' @export
lrisk_frontier <- function(returns, spectrum = superquantile(0.95), ..., points = 20, lower = 0,
                           upper = 1, budget = 1, min_return = NULL, max_risk = NULL,
                           constraints = NULL, weights = NULL, benchmark = NULL, current = NULL,
                           cost = 0, expected = NULL, max_turnover = NULL, max_gross = NULL,
                           control = lrisk_control(), model = TRUE) {
  check_dots_empty(...)
  count <- check_count(points, "points", 2L)
  call <- without_data(stored_call(match.call(), "lrisk_frontier", environment()))
  market <- read_market(own_arguments(environment()))
  check_memory(
    count * (point_bytes + 8 * length(market$means)),
    paste("The frontier would have", count_of(count, "point")), "Use fewer `points`."
  )
  trading <- open_trading(market)
  on.exit(core_workspace_close(trading$workspace))
  traced <- trace_frontier(trading, count)
  fields <- stats::setNames(nm = names(traced[[1L]]$figures))
  points <- list2DF(
    lapply(fields, function(field) unlist(lapply(traced, `[[`, c("figures", field))))
  )
  frontier <- list(
    points = points, coefficients = do.call(cbind, lapply(traced, `[[`, "holdings")),
    gap = max(points$gap), converged = all(points$converged), spectrum = market$spectrum,
    benchmark = if (market$model) market$benchmark else market$benchmark[0L],
    nobs = length(market$design$y), call = call, format_version = format_version
  )
  warn_of_portfolio(as.list(points[which.max(points$gap), ]), market$control)
  structure(frontier, class = "lrisk_frontier")
}

# A list with the `holdings` and the `figures` of each portfolio.
trace_frontier <- function(trading, count) {
  market <- trading$market
  keep <- function(solution) {
    list(holdings = solution$holdings, figures = portfolio_figures(solution, market))
  }
  highest <- highest_return(trading)
  previous <- earlier <- least_risk(trading, market$min_return)
  check_solved(previous, market$control, "the least risk")
  traced <- list(keep(previous))
  lowest <- previous$expected_return
  spread <- return_spread(market)
  if (is.null(highest)) highest <- lowest + spread
  if (highest - lowest <= 1e-10 * spread) {
    return(traced)
  }
  for (target in seq(lowest, highest, length.out = count)[-1L]) {
    solution <- least_risk(trading, target, 2 * previous$coefficients - earlier$coefficients)
    earlier <- previous
    previous <- solution
    traced[[length(traced) + 1L]] <- keep(solution)
  }
  traced
}

# NULL if there is none.
highest_return <- function(trading) {
  market <- trading$market
  top <- if (is.null(market$max_risk)) {
    greatest_return(trading, market$control)
  } else {
    check_solved(best_return(trading), market$control, "the greatest return under `max_risk`")
  }
  top$expected_return
}

#' @rdname lrisk_frontier
#' @export
predict.lrisk_frontier <- function(object, newdata, ...) {
  check_dots_empty(...)
  object <- upgrade(object)
  if (missing(newdata)) abort_argument("A frontier keeps no scenarios. Give them as `newdata`.")
  new_returns(newdata, rownames(object$coefficients)) %*% object$coefficients
}

#' @rdname lrisk_frontier
#' @export
print.lrisk_frontier <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  print_grid_heading(x$call, paste0(
    "A frontier of ", count_of(nrow(x$points), "portfolio"), ". The risk is ",
    describe_portfolio_risk(x), "."
  ))
  shown <- x$points[c("expected_return", "risk", "value_at_risk")]
  print(cbind(shown, assets = colSums(x$coefficients != 0)), digits = digits)
  writeLines(c("", strwrap(describe_gaps(x))))
  invisible(x)
}

#' @rdname lrisk_frontier
#' @export
plot.lrisk_frontier <- function(x, type = c("frontier", "holdings"), ...) {
  x <- upgrade(x)
  risk <- x$points$risk
  label <- paste0("Risk: ", format(x$spectrum), " of the losses")
  if (check_choice(type, "type", c("frontier", "holdings")) == "frontier") {
    draw_plot(risk, x$points$expected_return, list(...), list(
      type = "o", pch = 19, col = tail_colour, xlab = label, ylab = "Expected return"
    ))
  } else {
    plot_holdings(risk, x$coefficients, list(...), label)
  }
  invisible(x)
}

# The largest positions get a colour and a name, in room that is left for the legend.
plot_holdings <- function(risk, holdings, parameters, label) {
  colours <- grDevices::palette.colors(8L)
  named <- utils::head(order(-apply(abs(holdings), 1L, max)), length(colours))
  line_and_margins <- 4 * graphics::par("cin")[1L]
  inches <- max(graphics::strwidth(rownames(holdings)[named], "inches")) + line_and_margins
  share <- min(inches / graphics::par("pin")[1L], 0.6)
  room <- c(0, share / (1 - share) * diff(range(risk)))
  draw_plot(range(risk), range(holdings), parameters, list(
    type = "n", xlim = range(risk) + room, xlab = label, ylab = "Holding"
  ))
  graphics::matlines(risk, t(holdings), lty = 1, col = "grey80")
  graphics::matlines(risk, t(holdings[named, , drop = FALSE]), lty = 1, lwd = 2, col = colours)
  draw_at_each_size(
    graphics::legend, "topright", legend = rownames(holdings)[named], col = colours, lwd = 2,
    bty = "n"
  )
}
