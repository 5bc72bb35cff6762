#' @rdname lrisk_allocate
#' @export
print.lrisk_allocation <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  print(as.data.frame(x), digits = digits, row.names = FALSE)
  # Taking columns of a data frame loses its attributes.
  total <- attr(x, "total")
  if (!is.null(total)) {
    benefit <- total[["standalone"]] - total[["risk"]]
    writeLines(c("", strwrap(paste0(
      "The risk is ", describe_spectrum(attr(x, "spectrum"), "totals"), " in ",
      count_of(attr(x, "nobs"), "scenario"), ": ", format(total[["risk"]], digits = digits),
      ". The standalone risks add up to ", format(total[["standalone"]], digits = digits),
      ", so the benefit of diversification is ", format(benefit, digits = digits),
      if (all(total > 0)) paste0(" (", format_percent(benefit / total[["standalone"]], 3L), ")"),
      "."
    ))))
  }
  invisible(x)
}

#' @rdname lrisk_allocate
#' @export
plot.lrisk_allocation <- function(x, ...) {
  if (!all(c("term", "standalone", "estimate", "conf.low", "conf.high") %in% names(x))) {
    abort_argument("This part of an allocation has lost some of its columns. Plot the whole.")
  }
  heights <- rbind(x$standalone, x$estimate)
  places <- draw_paired_bars(heights, x$term, c("Standalone", "Allocated"), list(...), list(
    ylim = range(0, 1.04 * c(heights, x$conf.low, x$conf.high), finite = TRUE), ylab = "Risk"
  ))
  graphics::segments(places[2L, ], x$conf.low, y1 = x$conf.high, lwd = 2)
  invisible(x)
}
