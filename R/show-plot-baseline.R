# The plots that set a fit beside the same model fitted to the mean.

# The mean loss of each row, trial outcome or group under uniform().
mean_fit_losses <- function(fit, env) {
  design <- outcome_design(fit_design(fit, env))
  settings <- without_caps(fit_settings(fit))
  solution <- solve_again(design, settings, spectrum = uniform(), smoothing = 0)
  design_units(design, solution$losses)$losses
}

# The share of the plot's height that the changes take, under the quantiles.
changes_height <- 0.3

plot_quantiles <- function(fit, parameters, env) {
  baseline <- mean_fit_losses(fit, env)
  units <- risk_units(fit)
  masses <- unit_masses(units)
  # A depth d stands for the quantile of level 1 - 10^-d.
  depth <- seq(0, log10(2 * units$count), length.out = 500L)
  quantiles <- function(losses) {
    rows <- which(masses > 0)
    rows <- rows[order(losses[rows], decreasing = TRUE)]
    losses[rows[pmin(findInterval(10^-depth, cumsum(masses[rows])) + 1L, length(rows))]]
  }
  own <- quantiles(units$losses)
  other <- quantiles(baseline)
  span <- range(own, other, finite = TRUE)
  has_room <- !any(c("ylim", "log") %in% names(parameters))
  room <- has_room * diff(span) * changes_height / (1 - changes_height)
  style <- utils::modifyList(list(col = tail_colour, lty = 1, lwd = 2), parameters)
  draw_plot(depth, own, parameters, list(
    type = "n", xaxt = "n", yaxt = if (has_room) "n" else "s", ylim = span - c(room, 0),
    xlab = "Quantile", ylab = paste0("Loss (", format(fit$loss), ")")
  ))
  shade_tail(sum(masses[in_tail(fit, units)]))
  ticks <- c(0, log10(2), seq_len(ceiling(max(depth))))
  graphics::axis(1L, ticks, vapply(1 - 10^-ticks, format_percent, "", 12L))
  if (has_room) {
    graphics::axis(2L, Filter(function(at) at >= span[1L] - room / 10, pretty(span)))
    draw_changes(band_changes(units$losses, baseline, masses, units$count), max(depth))
  }
  graphics::lines(depth, other, lty = 2L, col = mean_colour)
  graphics::lines(depth, own, col = style$col, lty = style$lty, lwd = style$lwd)
  draw_legend(
    c(format(fit$spectrum), "uniform()"),
    col = c(style$col[1L], mean_colour), lty = c(1L, 2L), lwd = c(style$lwd[1L], 1)
  )
}

shade_tail <- function(share) {
  if (share > 0) {
    sides <- graphics::grconvertY(0:1, "npc")
    graphics::rect(
      -log10(share), sides[1L], graphics::grconvertX(1, "npc"), sides[2L],
      col = "#FBEBDD", border = NA
    )
    graphics::box()
  }
}

# For bands of quantiles: the `depth` at which each begins, and the relative `change` of its mean
# loss from the `baseline`'s. The last has at least one of the `count` units.
band_changes <- function(losses, baseline, masses, count) {
  above <- c(1, 0.5, 10^-seq_len(9L))
  above <- above[above * count >= 1]
  counted <- masses > 0
  band_sums <- function(x) {
    worst <- function(share) share * lrisk(x[counted], superquantile(1 - share), masses[counted])
    -diff(c(vapply(above, worst, 0), 0))
  }
  before <- band_sums(baseline)
  data.frame(depth = -log10(above), change = (band_sums(losses) - before) / abs(before))
}

draw_changes <- function(bands, deepest) {
  ends <- c(bands$depth[-1L], deepest)
  change <- replace(bands$change, !is.finite(bands$change), NA)
  height <- function(share) graphics::grconvertY(changes_height * (1 + share) / 2, "npc")
  tops <- 0.8 * change / max(abs(change), 0.01, na.rm = TRUE)
  graphics::rect(
    bands$depth, height(0), ends, height(tops), border = "white",
    col = ifelse(change > 0, "grey60", tail_colour)
  )
  graphics::abline(h = height(0), col = "grey40")
  graphics::mtext("Change", 4L, 0.2, at = height(0), cex = 0.8 * graphics::par("cex"))
  labels <- ifelse(is.na(change), "", sub("^-0%", "+0%", sprintf("%+.0f%%", 100 * change)))
  graphics::text(
    (bands$depth + ends) / 2, height(0), labels,
    pos = ifelse(change > 0 | is.na(change), 1L, 3L), offset = 0.25, cex = 0.7
  )
}

# The groups by increasing loss. Names are shown for as many as fit.
plot_groups <- function(fit, parameters, env) {
  if (!has_groups(fit)) abort_argument("`type = \"groups\"` needs a fit with `groups`.")
  units <- risk_units(fit)
  rank <- order(units$losses)
  places <- seq_along(rank)
  baseline <- tryCatch(mean_fit_losses(fit, env), lrisk_data_unavailable = function(error) NULL)
  tail <- in_tail(fit, units)[rank]
  named <- units$count <= 60L
  draw_plot(places, units$losses[rank], parameters, list(
    xlab = if (named) "" else "Group, by increasing loss",
    ylab = paste0("Mean loss (", format(fit$loss), ")"), xaxt = if (named) "n" else "s",
    ylim = range(units$losses, baseline, fit$risk), pch = ifelse(tail, 19L, 1L),
    col = ifelse(tail, tail_colour, "grey55")
  ))
  if (named) {
    labels <- units$labels[rank]
    long <- which(nchar(labels, allowNA = TRUE) > 12L)
    labels[long] <- paste0("..", substring(labels[long], nchar(labels[long]) - 9L))
    graphics::axis(1L, places, labels, las = 2L, cex.axis = 0.7, gap.axis = -1)
  }
  graphics::abline(h = c(fit$risk, mean_loss(units)), lty = 1:2, col = c(tail_colour, "grey40"))
  if (!is.null(baseline)) {
    graphics::segments(places, baseline[rank], y1 = units$losses[rank], col = "grey80")
    graphics::points(places, baseline[rank], pch = 4L, col = mean_colour, cex = 0.8)
  }
  draw_legend(
    c(format(fit$spectrum), "Mean", if (!is.null(baseline)) "Mean-loss fit"),
    lty = c(1L, 2L, 0L), pch = c(NA, NA, 4L), col = c(tail_colour, "grey40", mean_colour)
  )
}
