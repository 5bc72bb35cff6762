#' Plot a fit
#'
#' Draws one of these, by `type`:
#' * `"quantiles"`: the quantiles of the training losses, beside those of the same model fitted
#'   with `uniform()`. The axis stretches the tail, which is shaded. Bars beneath give the change in
#'   the mean loss of each band of quantiles: what the other rows pay, and what the tail gains. They
#'   are left out if you set `ylim` or `log`.
#' * `"weights"`: each row's risk weight. The heaviest carriers of risk are labelled.
#' * `"groups"`: for a fit with `groups`, each group's mean loss, beside that under `uniform()` if
#'   the rows can still be had. The first two plots then show groups in place of rows.
#' * `"residuals"`: residuals against fitted values. For the multinomial loss, one minus the
#'   probability of the true class against the largest probability.
#' * `"terms"`: each term's effect on the scale of the link, against its variable and with a 95%
#'   band. A term of two numeric variables is drawn in colours at the rows. `terms =` chooses some.
#' * `"trace"`: the solver's convergence; see [lrisk_plot_trace()].
#'
#' The tail is the rows with any risk weight or, where all have some, those with more than in the
#' mean. They are drawn in colour. Under a [falling spectrum][trimmed], the colour marks the rows
#' that are left out or, where none is, those with less weight than in the mean.
#'
#' @param x A fit from [lrisk_fit()] or [lrisk_fit_xy()].
#' @param type A string: which plot to draw. `NULL` is `"groups"` if there are any, and otherwise
#'   `"quantiles"`, or `"residuals"` under a falling spectrum.
#' @param ... Graphical parameters.
#' @return `x`, invisibly.
#' @examples
#' fit <- lrisk_fit(stations ~ mag, quakes, spectrum = superquantile(0.9))
#' plot(fit)
#' plot(fit, type = "residuals")
#' @export
plot.lrisk_fit <- function(x, type = NULL, ...) {
  fit <- check_fit(x, "x")
  if (is.null(type)) {
    type <- if (has_groups(fit)) "groups" else if (is_searched(fit)) "residuals" else "quantiles"
  }
  # Each takes the fit, the user's graphical parameters and where to look for unstored data.
  plots <- list(
    quantiles = plot_quantiles,
    weights = plot_weights,
    residuals = plot_residuals,
    groups = plot_groups,
    terms = plot_terms,
    trace = plot_trace
  )
  type <- check_choice(type, "type", names(plots))
  needs_rows <- type != "trace" && (type != "groups" || is.null(fit$by_group))
  if (needs_rows) fit <- with_rows(fit, parent.frame())
  plots[[type]](fit, list(...), parent.frame())
  invisible(x)
}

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

# A legend in the margin above the plot, where it covers no data. `...` goes to legend().
draw_legend <- function(labels, ...) {
  inches <- max(graphics::strwidth(labels, "inches")) + 4 * graphics::par("cin")[1L]
  lines <- max(floor(graphics::par("mar")[3L]), 1)
  wanted <- ceiling(length(labels) / lines)
  size <- min(0.8, graphics::par("pin")[1L] / (wanted * inches))
  columns <- min(max(floor(graphics::par("pin")[1L] / (size * inches)), wanted), length(labels))
  graphics::legend(
    "bottom", legend = labels, ncol = columns, cex = size, inset = c(0, 1), xpd = NA, bty = "n", ...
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

tail_colour <- "#D55E00"

in_tail <- function(fit) {
  q <- fit$risk_weights
  masses <- masses_of(fit$weights, length(q))
  if (is_searched(fit)) {
    return(is_discounted(q, masses))
  }
  if (any(q == 0 & masses > 0)) q > 0 else q > masses * (1 + 1e-6)
}

plot_weights <- function(fit, parameters, env) {
  fit <- by_group_or_row(fit)
  q <- fit$risk_weights
  draw_rows(fit, seq_along(q), q, parameters, list(
    xlab = if (fit$unit == "row") "Row" else "Group", ylab = "Risk weight",
    ylim = c(0, 1.1 * max(q))
  ))
  graphics::abline(h = 1 / fit$nobs, lty = 3L, col = "grey40")
}

plot_residuals <- function(fit, parameters, env) {
  fitted <- inverse_link(fit$loss, fit$linear_predictors)
  if (is.matrix(fitted)) {
    rows <- seq_along(fit$y)
    x <- fitted[cbind(rows, max.col(fitted, "first"))]
    y <- 1 - fitted[cbind(rows, fit$y + 1)]
    labels <- list(xlab = "Largest probability", ylab = "1 - probability of the true class")
  } else {
    x <- fitted
    y <- fit$y - fitted
    labels <- list(xlab = "Fitted value", ylab = "Residual")
  }
  draw_rows(fit, x, y, parameters, labels)
  graphics::abline(h = 0, lty = 3L, col = "grey40")
}

# The rows that count, with the tail in colour and the three that weigh most on it labelled.
draw_rows <- function(fit, x, y, parameters, defaults) {
  if (!is.null(fit$weights)) x[fit$weights == 0] <- y[fit$weights == 0] <- NA
  tail <- in_tail(by_group_or_row(fit))
  if (length(tail) < length(x)) tail <- fit$groups %in% fit$by_group$group[tail]
  draw_plot(x, y, parameters, c(defaults, list(
    main = format(fit$spectrum), cex = 0.7, pch = ifelse(tail, 19L, 1L),
    col = ifelse(tail, tail_colour, "grey55")
  )))
  top <- core_largest(if (is_searched(fit)) tail * fit$losses else risk_parts(fit), 3L)
  if (length(top) > 0L) {
    sides <- c(4L, 2L, 3L)[seq_along(top)]
    graphics::text(x[top], y[top], row_labels(fit, top), pos = sides, cex = 0.75, xpd = TRUE)
  }
}
