#' Plot a fit
#'
#' Draws one of these plots, according to `type`:
#' * `"quantiles"`: the quantiles of the training losses, with those of the same model fitted with
#'   `uniform()`. The horizontal axis stretches the tail, which is shaded. The bars below give the
#'   percentage change in the mean loss within each band of quantiles, so a negative bar is an
#'   improvement. They are omitted if you set `ylim` or `log`.
#' * `"weights"`: each observation's risk weight. Those that contribute most to the risk are
#'   labelled.
#' * `"groups"`: for a fit with `groups`, each group's mean loss, with its mean loss under
#'   `uniform()` if the data are available. For such a fit, the first two plots also show groups in
#'   place of observations.
#' * `"residuals"`: residuals against fitted values. For the multinomial loss, it is one minus the
#'   score of the true class, against the largest score.
#' * `"terms"`: each term's effect on the scale of the link, against its variable, with a 95%
#'   confidence band. A term of two numeric variables is drawn as coloured points. The argument
#'   `terms` selects terms.
#' * `"trace"`: the solver's convergence; see [lrisk_plot_trace()].
#'
#' Observations in the tail are drawn in colour. They are those with a positive risk weight or, if
#' all risk weights are positive, those with more weight than under `uniform()`. Under a
#' [decreasing spectrum][trimmed], the colour marks the trimmed observations or, if none is trimmed,
#' those with less weight than under `uniform()`.
#'
#' @param x A fit from [lrisk_fit()] or [lrisk_fit_xy()].
#' @param type A string: which plot to draw. `NULL` is `"groups"` if there are any, and otherwise
#'   `"quantiles"`, or `"residuals"` under a decreasing spectrum.
#' @param ... Graphical parameters.
#' @return `x`, invisibly.
#' @seealso [summary.lrisk_fit()], and `vignette("lrisk", package = "lrisk")` for how to read the
#'   default plot.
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

in_tail <- function(fit, units = risk_units(fit)) {
  q <- units$risk_weights
  masses <- unit_masses(units)
  if (is_searched(fit)) {
    return(is_discounted(q, masses))
  }
  if (any(q == 0 & masses > 0)) q > 0 else q > masses * (1 + 1e-6)
}

plot_weights <- function(fit, parameters, env) {
  units <- risk_units(fit, "group")
  q <- units$risk_weights
  draw_units(units, fit, seq_along(q), q, parameters, list(
    xlab = if (units$noun == "row") "Row" else "Group", ylab = "Risk weight",
    ylim = c(0, 1.1 * max(q))
  ))
  graphics::abline(h = 1 / units$count, lty = 3L, col = "grey40")
}

plot_residuals <- function(fit, parameters, env) {
  fitted <- inverse_link(fit$loss, fit$linear_predictors)
  if (is.matrix(fitted)) {
    rows <- seq_along(fit$y)
    x <- fitted[cbind(rows, max.col(fitted, "first"))]
    y <- 1 - fitted[cbind(rows, fit$y + 1)]
    labels <- list(xlab = "Largest score", ylab = "1 - score of the true class")
  } else {
    x <- fitted
    y <- fit$y - fitted
    labels <- list(xlab = "Fitted value", ylab = "Residual")
  }
  draw_units(risk_units(fit, NULL), fit, x, y, parameters, labels)
  graphics::abline(h = 0, lty = 3L, col = "grey40")
}

# The rows or groups that count. The tail is in colour, and its three largest parts are labelled.
draw_units <- function(units, fit, x, y, parameters, defaults) {
  if (!is.null(units$weights)) x[units$weights == 0] <- y[units$weights == 0] <- NA
  ranked <- risk_units(fit, "group")
  tail <- in_tail(fit, ranked)
  if (ranked$noun != units$noun) tail <- fit$groups %in% ranked$labels[tail]
  draw_plot(x, y, parameters, c(defaults, list(
    main = format(fit$spectrum), cex = 0.7, pch = ifelse(tail, 19L, 1L),
    col = ifelse(tail, tail_colour, "grey55")
  )))
  parts <- if (units$noun == "group") units$risk_weights * units$losses else risk_parts(fit)
  top <- core_largest(if (is_searched(fit)) tail * units$losses else parts, 3L)
  if (length(top) > 0L) {
    labels <- if (is.null(units$labels)) top else units$labels[top]
    sides <- c(4L, 2L, 3L)[seq_along(top)]
    graphics::text(x[top], y[top], as.character(labels), pos = sides, cex = 0.75, xpd = TRUE)
  }
}
