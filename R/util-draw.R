# What all plots share.

tail_colour <- "#D55E00"

mean_colour <- "#0072B2"

# plot(x, y), with the user's graphical `parameters` in place of the `defaults`.
# A title goes to the top of the margin, which leaves room for draw_legend().
draw_plot <- function(x, y, parameters, defaults) {
  chosen <- utils::modifyList(defaults, parameters)
  do.call(graphics::plot, c(list(x, y), chosen[names(chosen) != "main"]), quote = TRUE)
  if (!isFALSE(chosen[["ann"]])) {
    title <- c(chosen[endsWith(names(chosen), "main")], line = graphics::par("mar")[3L] - 1.2)
    do.call(graphics::title, title, quote = TRUE)
  }
}

# Calls `draw(...)` now, and again whenever the plot is redrawn at another size. Text that was laid
# out for the first size would otherwise overlap.
draw_at_each_size <- function(draw, ...) {
  arguments <- list(...)
  grDevices::recordGraphics(
    do.call(draw, arguments, quote = TRUE), list(draw = draw, arguments = arguments), baseenv()
  )
}

# A legend in the margin above the plot, where it covers no data. `...` goes to legend().
draw_legend <- function(labels, ...) {
  draw_at_each_size(legend_above, labels, ...)
}

legend_above <- function(labels, ...) {
  inches <- max(graphics::strwidth(labels, "inches")) + 4 * graphics::par("cin")[1L]
  lines <- max(floor(graphics::par("mar")[3L]), 1)
  wanted <- ceiling(length(labels) / lines)
  size <- min(0.8, graphics::par("pin")[1L] / (wanted * inches))
  columns <- min(max(floor(graphics::par("pin")[1L] / (size * inches)), wanted), length(labels))
  graphics::legend(
    "bottom", legend = paste0(labels, " "), ncol = columns, cex = size, inset = c(0, 1), xpd = NA,
    bty = "n", ...
  )
}

# A page has at most this many panels.
panels_a_page <- 9L

# Divides the page for several panels, and gives the graphical parameters to restore.
panel_layout <- function(count) {
  if (count > 1L) {
    shape <- if (count <= 3L) c(1L, count) else grDevices::n2mfrow(min(count, panels_a_page), 1.5)
    graphics::par(mfrow = shape, mar = c(4, 4, 1.5, 1))
  } else {
    list()
  }
}

draw_band <- function(x, y, ends, colour, discrete) {
  if (discrete) {
    graphics::segments(x, ends[[1L]], y1 = ends[[2L]], col = colour)
    graphics::points(x, y, pch = 19L, col = colour)
  } else {
    shade <- grDevices::adjustcolor(colour, 0.2)
    graphics::polygon(c(x, rev(x)), c(ends[[1L]], rev(ends[[2L]])), col = shade, border = NA)
    graphics::lines(x, y, col = colour, lwd = 2)
  }
}

line_colours <- function(count) {
  colours <- c("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "black", "tan4")
  rep_len(colours, count)
}

# Two bars for each of the `names`, as draw_plot() draws points. It gives their places.
draw_paired_bars <- function(heights, names, labels, parameters, defaults) {
  bars <- c(defaults, list(
    height = heights, beside = TRUE, names.arg = names, las = 2L, border = NA,
    col = c(mean_colour, tail_colour)
  ))
  bars <- utils::modifyList(bars, parameters)
  places <- do.call(graphics::barplot, bars, quote = TRUE)
  draw_legend(labels, fill = bars$col, border = NA)
  places
}
