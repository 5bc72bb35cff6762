#' @rdname lrisk_backtest
#' @export
print.lrisk_backtest <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  levels <- backtest_levels(x)
  opening <- describe_levels(levels, describe_exceedances)
  if (length(opening) > 0L) writeLines(c(strwrap(opening), ""))
  print(as.data.frame(x), digits = digits, row.names = FALSE)
  closing <- describe_levels(levels, function(level) {
    if (has_exceedances(level)) c(describe_traffic_light(level), describe_monitor(level))
  })
  if (length(closing) > 0L) writeLines(c("", strwrap(closing)))
  invisible(x)
}

# Sentences on each of the `levels`. `describe` gives them without their first word, "The".
describe_levels <- function(levels, describe) {
  unlist(lapply(levels, function(level) {
    first <- if (length(levels) > 1L) paste("At p =", attr(level, "target")$p, "the") else "The"
    sprintf("%s %s", first, describe(level))
  }))
}

has_exceedances <- function(level) {
  !has_spectrum(attr(level, "target"))
}

describe_exceedances <- function(level) {
  target <- attr(level, "target")
  rows <- tested_rows(level)
  dates <- rows[["date"]][c(1L, nrow(rows))]
  period <- if (!is.null(rows[["evidence"]]) && !is.null(dates)) {
    paste0(" from ", paste(format(dates, digits = 7L), collapse = " to "))
  }
  counted <- paste0(count_of(nrow(rows), "row"), period)
  if (has_spectrum(target)) {
    return(paste0("forecasts are of the ", describe_target(target), ", for ", counted, "."))
  }
  paste0(
    "quantile was exceeded in ", format_count(sum(rows$beyond)), " of ", counted, ", where ",
    format_count(round(nrow(rows) * tail_share(target), 1L)), " were expected."
  )
}

describe_traffic_light <- function(level) {
  found <- summarise_backtest(level)
  paste0(
    "traffic light is ", found$zone,
    if (!is.na(found$recent_zone)) {
      paste0(
        " for all rows, and ", found$recent_zone, " for the last ", basel_days, ", which have ",
        count_of(found$recent_exceeded, "exceedance")
      )
    },
    "."
  )
}

describe_monitor <- function(level) {
  found <- summarise_backtest(level)
  if (is.na(found$evidence)) {
    return(NULL)
  }
  rate <- attr(level, "false_alarm")
  place <- if (is.null(attr(level, "rows")[["date"]])) "in row" else "at"
  when <- format(found$alarm, digits = 7L)
  alarm <- if (is.na(found$alarm)) "no alarm" else paste("an alarm", place, when)
  paste0(
    "monitor raised ", alarm, ". Its e-process peaked at ", format(signif(found$evidence, 3L)),
    ", and the threshold for ", format_percent(rate), " false alarms is ",
    format_count(1 / rate, 3L), "."
  )
}

#' @rdname lrisk_backtest
#' @export
summary.lrisk_backtest <- function(object, ...) {
  check_dots_empty(...)
  levels <- whole_backtest_levels(object)
  if (!has_exceedances(levels[[1L]])) {
    abort_unsupported("The backtest of a spectrum has no exceedances to summarise. Print it.")
  }
  do.call(rbind, lapply(levels, summarise_backtest))
}

summarise_backtest <- function(level) {
  target <- attr(level, "target")
  share <- tail_share(target)
  rows <- tested_rows(level)
  evidence <- rows[["evidence"]]
  has_window <- !is.null(evidence) && nrow(rows) > basel_days
  recent <- utils::tail(rows$beyond, basel_days)
  data.frame(
    p = target$p, nobs = nrow(rows), exceeded = sum(rows$beyond), due = share * nrow(rows),
    zone = traffic_light(rows$beyond, share),
    recent_exceeded = if (has_window) sum(recent) else NA_integer_,
    recent_zone = if (has_window) traffic_light(recent, share) else NA_character_,
    evidence = if (is.null(evidence)) NA_real_ else max(evidence),
    alarm = (if (is.null(rows[["date"]])) rows$place else rows$date)[alarm_place(level, rows)]
  )
}

# The first of the `rows` whose evidence raises the alarm, or NA.
alarm_place <- function(level, rows) {
  which(rows[["evidence"]] >= 1 / attr(level, "false_alarm"))[1L]
}

# The complete rows, with the `place` of each among all.
tested_rows <- function(level) {
  rows <- attr(level, "rows")
  cbind(rows, place = seq_len(nrow(rows)))[!is.na(rows$y), ]
}

# The backtests of one level each. Taking columns of a data frame loses them.
backtest_levels <- function(x) {
  if (is.null(attr(x, "rows"))) attr(x, "by_level") else list(x)
}

whole_backtest_levels <- function(x) {
  levels <- backtest_levels(x)
  if (length(levels) == 0L) {
    abort_argument("This part of a backtest has lost its rows. Use the whole.")
  }
  levels
}

#' @rdname lrisk_backtest
#' @export
plot.lrisk_backtest <- function(x, ..., which = c("forecasts", "monitor")) {
  levels <- whole_backtest_levels(x)
  is_monitor <- check_choice(which, "which", c("forecasts", "monitor")) == "monitor"
  if (is_monitor && is.null(attr(levels[[1L]], "rows")[["evidence"]])) {
    abort_argument("This backtest has no monitor. That needs rows in time order, and a level `p`.")
  }
  layout <- panel_layout(length(levels))
  on.exit(graphics::par(layout))
  for (level in levels) {
    rows <- tested_rows(level)
    has_times <- !is.null(rows[["date"]]) && !is.character(rows$date)
    rows$time <- if (has_times) rows$date else rows$place
    label <- if (has_times) "Time" else "Row"
    if (length(levels) > 1L) label <- paste0(label, ", at p = ", attr(level, "target")$p)
    (if (is_monitor) plot_monitor else plot_forecasts)(level, rows, label, list(...))
  }
  invisible(x)
}

plot_forecasts <- function(level, rows, label, parameters) {
  colours <- c(quantile = mean_colour, shortfall = "black")
  colours <- colours[names(colours) %in% names(rows)]
  beyond <- if (is.null(rows[["beyond"]])) FALSE else rows$beyond
  draw_plot(rows$time, rows$y, parameters, list(
    xlab = label, ylab = "Response", ylim = range(rows[c("y", names(colours))]), cex = 0.5,
    pch = ifelse(beyond, 19L, 1L), col = ifelse(beyond, tail_colour, "grey65")
  ))
  for (name in names(colours)) graphics::lines(rows$time, rows[[name]], col = colours[[name]])
  labels <- c(quantile = "Quantile", shortfall = "Shortfall")
  target <- attr(level, "target")
  if (has_spectrum(target)) labels[["shortfall"]] <- format(target$p)
  draw_legend(labels[names(colours)], col = colours, lty = 1L)
}

# Evidence past these, which may be 0 or infinite, is drawn at them.
plotted_evidence <- c(1e-12, 1e12)

plot_monitor <- function(level, rows, label, parameters) {
  threshold <- 1 / attr(level, "false_alarm")
  evidence <- pmin(pmax(rows$evidence, plotted_evidence[1L]), plotted_evidence[2L])
  draw_plot(rows$time, evidence, parameters, list(
    type = "s", log = "y", ylim = range(evidence, threshold), xlab = label,
    ylab = "Evidence against the forecasts"
  ))
  graphics::abline(h = threshold, lty = 2L, col = tail_colour)
  alarm <- alarm_place(level, rows)
  graphics::points(rows$time[alarm], evidence[alarm], pch = 19L, col = tail_colour)
  draw_legend("Alarm", col = tail_colour, lty = 2L)
}
