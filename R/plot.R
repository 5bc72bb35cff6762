# plot(x, y), with the user's graphical `parameters` in place of the `defaults`.
draw_plot <- function(x, y, parameters, defaults) {
  do.call(graphics::plot, c(list(x, y), utils::modifyList(defaults, parameters)), quote = TRUE)
}
