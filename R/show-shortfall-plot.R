#' @rdname lrisk_shortfall_methods
#' @export
plot.lrisk_shortfall <- function(x, type = c("response", "residuals", "terms"), ...) {
  fit <- with_rows(x, parent.frame())
  type <- check_choice(type, "type", c("response", "residuals", "terms"))
  if (type == "terms") {
    plot_terms(fit, list(...), parent.frame())
    return(invisible(x))
  }
  shown <- plotted_rows(fit, parent.frame())
  if (type == "response") {
    plot_tail_response(shown, fit, list(...))
  } else {
    plot_excesses(shown, fit, list(...))
  }
  invisible(x)
}

# A data frame of the rows that have weight. A row is `beyond` its quantile, or for a spectrum its
# fitted value.
plotted_rows <- function(fit, env) {
  forecast <- own_forecast(fit, env)
  shown <- data.frame(
    y = fit$y, shortfall = forecast$shortfall, masses = masses_of(fit$weights, length(fit$y)),
    adjusted = adjusted_response(fit$y, forecast$quantile, fit),
    boundary = forecast[[if (has_spectrum(fit)) "shortfall" else "quantile"]]
  )[positive_rows(fit), ]
  shown$beyond <- quantile_sides(shown$y, shown$boundary, fitted_rounding) == tail_sign(fit)
  shown
}

fitted_label <- function(fit) {
  paste("Fitted", if (has_spectrum(fit)) format(fit$p) else "shortfall")
}

calibration_bins <- 10L

plot_tail_response <- function(shown, fit, parameters) {
  draw_plot(shown$shortfall, shown$y, parameters, list(
    xlab = fitted_label(fit), ylab = response_label(fit), cex = 0.6,
    pch = ifelse(shown$beyond, 19L, 1L), col = ifelse(shown$beyond, tail_colour, "grey65")
  ))
  graphics::abline(0, 1)
  bins <- ceiling(calibration_bins * rank(shown$shortfall, ties.method = "max") / nrow(shown))
  sums <- rowsum(shown$masses * cbind(1, shown$shortfall, shown$adjusted), bins)
  graphics::points(
    sums[, 2L] / sums[, 1L], sums[, 3L] / sums[, 1L], pch = 21L, bg = "white", cex = 1.5, lwd = 2
  )
}

plot_excesses <- function(shown, fit, parameters) {
  if (has_spectrum(fit)) {
    excess <- shown$adjusted - shown$shortfall
    label <- "Adjusted response minus fitted value"
  } else {
    if (!any(shown$beyond)) abort_data("No row lies beyond its fitted quantile.")
    shown <- shown[shown$beyond, ]
    excess <- shown$y - shown$shortfall
    label <- "Response minus shortfall, in the tail"
  }
  draw_plot(shown$shortfall, excess, parameters, list(
    xlab = fitted_label(fit), ylab = label, pch = 19L, cex = 0.6, col = tail_colour
  ))
  graphics::abline(h = 0, lty = 3L, col = "grey40")
  graphics::lines(stats::lowess(shown$shortfall, excess, iter = 0L), lwd = 2)
}
