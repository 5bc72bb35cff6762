#' Print and plot an interval from a generalised Pareto tail
#'
#' `print()` says below the table which intervals of [lrisk_ci()] come from a fitted tail, and
#' describes that tail. `plot()` draws a return level plot: each value above the threshold against
#' its return period, which is one over the probability of exceeding it. The line is the fitted
#' tail, and the band is its pointwise interval. Both extend to ten times the longest return period
#' in the sample. If the points bend away from the band, the tail fits badly and the interval should
#' not be trusted.
#'
#' @param x A result of [lrisk_ci()] that used a generalised Pareto tail.
#' @param ... Passed to [print.data.frame()], or graphical parameters for `plot()`.
#' @return `x`, invisibly.
#' @seealso [lrisk_ci()] and `vignette("shortfall", package = "lrisk")`.
#' @examples
#' far <- lrisk_ci(rivers, superquantile(0.99))
#' far
#' plot(far)
#' plot(lrisk_ci(rivers, superquantile(0.9), method = "pareto"))
#' @export
plot.lrisk_pareto_ci <- function(x, ...) {
  tails <- shown_tails(x)
  if (length(tails) == 0L) {
    abort_argument("This part of the intervals has no fitted tail. Plot the whole.")
  }
  layout <- panel_layout(length(tails))
  on.exit(graphics::par(layout))
  for (k in seq_along(tails)) {
    plot_pareto_tail(tails[[k]], if (nrow(x) > 1L) names(tails)[k] else "Value", list(...))
  }
  invisible(x)
}

#' @rdname plot.lrisk_pareto_ci
#' @export
print.lrisk_pareto_ci <- function(x, ...) {
  print(as.data.frame(x), ...)
  tails <- shown_tails(x)
  labels <- if (nrow(x) > 1L) paste0(names(tails), ": the") else "The"
  notes <- c(
    sprintf("%s interval is from %s", labels, vapply(tails, describe_pareto_tail, "")),
    if (Inf %in% x[["conf.high"]]) {
      "The data do not rule out a tail so heavy that the risk is infinite."
    }
  )
  if (length(notes) > 0L) writeLines(c("", strwrap(notes)))
  invisible(x)
}

# The tails of the rows that `x` has, named as those are. Rows may have been dropped, sorted or
# added, so each tail is found by the lower limit that it gave.
shown_tails <- function(x) {
  tails <- attr(x, "tails")
  rows <- match(vapply(tails, `[[`, 0, "conf.low"), x[["conf.low"]])
  stats::setNames(as.list(tails), row.names(x)[rows])[!is.na(rows)]
}

describe_pareto_tail <- function(tail) {
  paste0(
    "a generalised Pareto tail of shape ", format(round(tail$shape, 2L)), ", fitted to the ",
    count_of(length(tail$values), "value"), " above ", format(tail$threshold, digits = 4L),
    ". With that tail the risk is ", format(tail$risk, digits = 4L), "."
  )
}

# The fitted tail is drawn out to this multiple of the largest value's return period.
plotted_extrapolation <- 10

plot_pareto_tail <- function(tail, label, parameters) {
  periods <- 1 / (cumsum(tail$masses) - tail$masses / 2)
  grid <- exp(seq(-log(tail$share), log(plotted_extrapolation * periods[1L]), length.out = 50L))
  draws <- pareto_draws(tail)
  curves <- vapply(grid, function(period) {
    values <- pareto_quantiles(tail, draws, 1 / period)
    stats::quantile(values, (1 + c(-1, 0, 1) * tail$level) / 2, names = FALSE)
  }, numeric(3L))
  draw_plot(periods, tail$values, parameters, list(
    log = if (tail$threshold > 0) "xy" else "x", xlim = range(grid),
    ylim = range(tail$values, curves[2L, ]), pch = 19L, cex = 0.6,
    xlab = "Return period, in observations", ylab = label
  ))
  # A logarithmic axis has no place for a limit below 0.
  lower <- pmax(curves[1L, ], tail$threshold)
  draw_band(grid, curves[2L, ], list(lower, curves[3L, ]), tail_colour, discrete = FALSE)
}
