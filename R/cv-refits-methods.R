# The methods of ?lrisk_cv_methods, for a cross-validation that has its chosen `fits` and no path.

#' @export
lrisk_extract.lrisk_refit_cv <- function(object, # nolint: object_name_linter.
                                         rule = c("best", "one_se"), ...) {
  check_dots_empty(...)
  object <- upgrade(object)
  object$fits[[as.character(object[[check_choice(rule, "rule", c("best", "one_se"))]])]]
}

#' @export
coef.lrisk_refit_cv <- function(object, rule = c("best", "one_se"), ...) {
  stats::coef(lrisk_extract(object, rule, ...))
}

#' @export
predict.lrisk_refit_cv <- function(object, ..., rule = c("best", "one_se")) {
  stats::predict(lrisk_extract(object, rule), ...)
}

# The settings that differ between the points; `lambda` if none does.
tuned_settings <- function(cv) {
  names <- c("spectrum", "lambda", "smooth_penalty")
  tuned <- names[vapply(cv$points[names], function(x) length(unique(x)) > 1L, NA)]
  if (length(tuned) > 0L) tuned else "lambda"
}

describe_cv_measure <- function(cv) {
  if (is_shortfall(cv$fits[[1L]])) "Fissler-Ziegel score" else paste("risk:", format(cv$measure))
}

#' @export
print.lrisk_refit_cv <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  fit <- x$fits[[1L]]
  print_grid_heading(x$call, paste0(
    "Cross-validation in ", count_of(nlevels(x$folds), "fold"), " of ",
    count_of(nrow(x$points), "model"),
    " on ", count_of(fit$nobs, "row"), ". The estimate is ",
    if (is_shortfall(fit)) "the mean Fissler-Ziegel score" else describe_spectrum(
      x$measure, "losses"
    ),
    " of the held-out rows; lower is better."
  ))
  shown <- x$points[c(x$best, x$one_se), c(
    tuned_settings(x), "estimate", "std.error", "excess", "excess.se"
  )]
  row.names(shown) <- c("best", "one_se")
  if (!is.null(x$baseline)) shown["constant", names(x$baseline)] <- x$baseline
  print(shown, digits = digits)
  print_cv_notes(upgrade(x))
  invisible(x)
}

#' @export
plot.lrisk_refit_cv <- function(x, ...) {
  points <- x$points
  along <- utils::tail(c("lambda", setdiff(tuned_settings(x), "spectrum")), 1L)
  values <- points[[along]]
  # A penalty of 0 is drawn a step below the least of the others.
  places <- pmax(values, min(values[values > 0], 1) / 3 * any(values == 0))
  limits <- list(points$estimate - points$excess.se, points$estimate + points$excess.se)
  draw_plot(places, points$estimate, list(...), list(
    type = "n", log = "x", xlab = along, ylab = paste("Held-out", describe_cv_measure(x)),
    ylim = range(points$estimate, limits, x$baseline$estimate, finite = TRUE)
  ))
  others <- setdiff(tuned_settings(x), along)
  lines <- split(
    seq_along(places), if (length(others) > 0L) points[others] else "best", drop = TRUE
  )
  colours <- line_colours(length(lines))
  for (k in seq_along(lines)) {
    rows <- lines[[k]]
    graphics::lines(places[rows], points$estimate[rows], col = colours[k])
    draw_band(places[rows], points$estimate[rows], lapply(limits, `[`, rows), colours[k], TRUE)
  }
  chosen <- c(x$best, x$one_se)
  graphics::points(places[chosen], points$estimate[chosen], pch = 1:0, cex = 2, lwd = 1.5)
  if (!is.null(x$baseline)) graphics::abline(h = x$baseline$estimate, lty = 2L)
  key <- data.frame(
    label = c("best", "one_se", "constant"), pch = c(1, 0, NA), lty = c(0, 0, 2), col = "black"
  )
  key <- key[seq_len(2L + !is.null(x$baseline)), ]
  if (length(lines) > 1L) {
    key <- rbind(key, data.frame(label = names(lines), pch = 19, lty = 0, col = colours))
  }
  draw_legend(key$label, pch = key$pch, lty = key$lty, col = key$col)
  invisible(x)
}
