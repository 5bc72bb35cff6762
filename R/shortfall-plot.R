#' @rdname lrisk_shortfall_methods
#' @export
plot.lrisk_shortfall <- function(x, type = c("response", "residuals", "terms"), ...) {
  fit <- with_rows(x, parent.frame())
  type <- check_choice(type, "type", c("response", "residuals", "terms"))
  if (type == "terms") {
    plot_terms(fit, list(...), parent.frame())
    return(invisible(x))
  }
  rows <- positive_rows(fit)
  shown <- c(
    own_forecast(fit, parent.frame()),
    list(y = fit$y, masses = masses_of(fit$weights, length(fit$y)))
  )
  shown <- list2DF(lapply(shown, `[`, rows))
  shown$beyond <- tail_sign(fit) * (shown$y - shown$quantile) > 1e-7 *
    mean(abs(shown$y - shown$quantile))
  if (type == "response") {
    plot_tail_response(shown, fit, list(...))
  } else {
    plot_excesses(shown, list(...))
  }
  invisible(x)
}

calibration_bins <- 10L

plot_tail_response <- function(shown, fit, parameters) {
  draw_plot(shown$shortfall, shown$y, parameters, list(
    xlab = "Fitted shortfall", ylab = response_label(fit), cex = 0.6,
    pch = ifelse(shown$beyond, 19L, 1L), col = ifelse(shown$beyond, tail_colour, "grey65")
  ))
  graphics::abline(0, 1)
  bins <- ceiling(calibration_bins * rank(shown$shortfall, ties.method = "max") / nrow(shown))
  adjusted <- adjusted_response(shown$y, shown$quantile, fit)
  sums <- rowsum(shown$masses * cbind(1, shown$shortfall, adjusted), bins)
  graphics::points(
    sums[, 2L] / sums[, 1L], sums[, 3L] / sums[, 1L], pch = 21L, bg = "white", cex = 1.5, lwd = 2
  )
}

plot_excesses <- function(shown, parameters) {
  if (!any(shown$beyond)) abort_data("No row lies beyond its fitted quantile.")
  shown <- shown[shown$beyond, ]
  excess <- shown$y - shown$shortfall
  draw_plot(shown$shortfall, excess, parameters, list(
    xlab = "Fitted shortfall", ylab = "Response less shortfall, in the tail", pch = 19L, cex = 0.6,
    col = tail_colour
  ))
  graphics::abline(h = 0, lty = 3L, col = "grey40")
  graphics::lines(stats::lowess(shown$shortfall, excess, iter = 0L), lwd = 2)
}
