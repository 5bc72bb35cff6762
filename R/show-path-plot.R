#' Plot a path
#'
#' @param x A path from [lrisk_path()] or [lrisk_path_xy()].
#' @param type A string. `"coefficients"` draws each coefficient but the intercept, per standard
#'   deviation of its column if the path has `standardize = TRUE`, and labels the eight largest.
#'   They run against the penalty or, if there is only one, against the spectra's level.
#'   `"tradeoff"` draws the tail risk of each fit against its mean loss, on the training rows.
#' @param ... Graphical parameters.
#' @param lambda,spectrum As for [coef.lrisk_path()]: the part of the path to draw. Coefficients
#'   need one spectrum or one penalty, and by default are those of the last spectrum.
#' @param measure A [spectrum][spectra] that defines the tail risk, or `NULL` for the last one drawn
#'   (`superquantile(0.9)` if that is the mean).
#' @return `x`, invisibly.
#' @seealso [lrisk_path()], [lrisk_path_methods] and `vignette("workflow", package = "lrisk")`.
#' @examples
#' spectra <- lapply(c(0, 0.5, 0.7, 0.9), superquantile)
#' path <- lrisk_path(Ozone ~ ., airquality, spectra, l1_ratio = 1, nlambda = 15)
#' plot(path, spectrum = superquantile(0.7))
#' plot(path, lambda = 1)
#' plot(path, "tradeoff")
#' @export
plot.lrisk_path <- function(x, type = c("coefficients", "tradeoff"), ..., lambda = NULL,
                            spectrum = NULL, measure = NULL) {
  type <- check_choice(type, "type", c("coefficients", "tradeoff"))
  path <- check_path(x)
  grid <- picked_grid(path, lambda, spectrum)
  if (type == "coefficients" && length(grid$lambda) > 1L) {
    if (!is.null(spectrum) && length(grid$spectra) > 1L) {
      abort_argument("A plot of coefficients needs one `spectrum` or one `lambda`.")
    }
    grid$spectra <- utils::tail(grid$spectra, 1L)
  }
  picked <- path_coefficients(path, grid$lambda, grid$spectra, parent.frame())
  if (type == "coefficients") {
    plot_coefficients(path$template, grid, picked, list(...))
  } else {
    design <- outcome_design(fit_design(path$template, parent.frame()))
    plot_tradeoff(design, grid, picked, measure, list(...))
  }
  invisible(x)
}

# Draws an empty plot whose horizontal axis runs over the penalties or, if there is only one, over
# the spectra. Gives their places. `margin` is the share of room to add on the right.
draw_grid_axes <- function(grid, heights, parameters, defaults, margin = 0) {
  axis <- if (length(grid$lambda) > 1L) penalty_axis(grid$lambda) else spectrum_axis(grid$spectra)
  limits <- range(axis$places)
  draw_plot(limits, range(heights, finite = TRUE), parameters, c(defaults, list(
    type = "n", xaxt = "n", xlab = axis$title, xlim = limits + c(0, margin * diff(limits))
  )))
  graphics::axis(1L, axis$ticks, axis$labels)
  axis$places
}

# Penalties fall to the right on a log scale, on which 0 stands a step beyond the smallest.
penalty_axis <- function(lambda) {
  ends <- log10(range(lambda[lambda > 0]))
  ticks <- if (diff(ends) > 0) grDevices::axisTicks(ends, TRUE) else 10^ends[1L]
  zero <- max(diff(ends) / 8, 0.1) - ends[1L]
  list(
    title = "lambda", places = ifelse(lambda > 0, -log10(lambda), zero),
    ticks = c(-log10(ticks), if (min(lambda) == 0) zero),
    labels = c(vapply(ticks, format, ""), if (min(lambda) == 0) "0")
  )
}

spectrum_axis <- function(spectra) {
  family <- spectrum_family(spectra)
  if (is.null(family)) {
    places <- seq_along(spectra)
    return(list(title = "Spectrum", places = places, ticks = places, labels = names(spectra)))
  }
  places <- family$levels
  list(title = paste("Level of the", family$kind), places = places, ticks = places, labels = places)
}

plot_coefficients <- function(fit, grid, picked, parameters) {
  first <- picked[[1L]]
  slopes <- rep_len(seq_len(NROW(first)) > (fit$intercept != "none"), length(first))
  if (!any(slopes)) abort_argument("The model has only an intercept, so there is nothing to draw.")
  values <- matrix(unlist(picked, use.names = FALSE) * fit$scales, length(first))
  values <- replace(values, is.na(values), 0)[slopes, , drop = FALSE]
  labels <- names(flat_coefficients(fit))[slopes]
  places <- draw_grid_axes(grid, c(0, values), parameters, list(
    main = if (length(grid$lambda) > 1L) names(grid$spectra) else paste("lambda =", grid$lambda),
    ylab = if (fit$standardize) "Coefficient per standard deviation" else "Coefficient"
  ), margin = 0.22)
  graphics::abline(h = 0, lty = 3L, col = "grey50")
  along <- order(places)
  values <- values[, along, drop = FALSE]
  last <- values[, length(along)]
  drawn <- which(rowSums(values != 0) > 0)
  drawn <- drawn[order(abs(last[drawn]))]
  named <- utils::tail(drawn, 8L)
  if (length(named) == 0L) {
    return()
  }
  colours <- c(rep("grey70", length(drawn) - length(named)), rev(line_colours(length(named))))
  style <- utils::modifyList(list(col = colours, lty = 1L, lwd = 1.5), parameters)
  graphics::matlines(
    places[along], t(values[drawn, , drop = FALSE]),
    type = if (length(along) > 10L) "l" else "o", pch = 20L,
    col = style$col, lty = style$lty, lwd = style$lwd
  )
  colours <- utils::tail(rep_len(style$col, length(drawn)), length(named))
  draw_at_each_size(label_curves, max(places), last[named], labels[named], colours)
}

# Writes the `labels` beside the ends of their curves.
label_curves <- function(x, y, labels, colours) {
  heights <- spread_out(y, 1.25 * graphics::strheight("M"))
  graphics::text(x, heights, labels, pos = 4L, cex = 0.8, xpd = TRUE, col = colours)
}

# The heights nearest to `y` that are at least `gap` apart.
spread_out <- function(y, gap) {
  steps <- gap * seq_along(y)
  replace(y, order(y), stats::isoreg(sort(y) - steps)$yf + steps)
}

plot_tradeoff <- function(design, grid, picked, measure, parameters) {
  if (is.null(measure)) {
    measure <- grid$spectra[[length(grid$spectra)]]
    if (is_mean(measure)) measure <- superquantile(0.9)
  }
  check_spectrum(measure, name = "measure")
  risks <- vapply(picked, function(b) {
    units <- design_units(design, design_losses(design, b))
    c(mean_loss(units), lrisk(units$losses, measure, units$weights))
  }, numeric(2L))
  draw_plot(risks[1L, ], risks[2L, ], parameters, list(
    type = "n", xlab = "Mean loss", ylab = paste("Tail risk:", format(measure))
  ))
  colours <- line_colours(length(grid$spectra))
  single <- length(grid$lambda) == 1L
  if (single) graphics::lines(risks[1L, ], risks[2L, ], col = "grey60")
  by_spectrum <- function(row) matrix(risks[row, ], length(grid$lambda))
  graphics::matlines(by_spectrum(1L), by_spectrum(2L), "o", lty = 1L, pch = 19L, col = colours)
  draw_legend(names(grid$spectra), col = colours, pch = 19L)
}
