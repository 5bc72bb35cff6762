#' Methods for a cross-validation
#'
#' `coef()` and `predict()` use the chosen point of the path that was fitted to all the data. For
#' standard errors, intervals or `type = "terms"`, first make that point an ordinary fit with
#' [lrisk_extract()].
#'
#' `plot()` draws the scores against the penalty or, if there is only one penalty, against the level
#' of the spectra. The bars extend one paired standard error to each side, so a point whose bar
#' meets the dotted line is within one standard error of the best. A circle marks the best point,
#' and a square marks the choice of the one-standard-error rule.
#'
#' @param object,x A result of [lrisk_cv()] or [lrisk_cv_xy()].
#' @param rule A string: `"best"` or `"one_se"`.
#' @param type A string: `"response"`, `"link"` or `"class"`, as for [predict.lrisk_fit()].
#' @inheritParams predict.lrisk_fit
#' @param digits A whole number: the significant digits to show.
#' @param ... For `plot()`, graphical parameters. `print()` ignores it. Otherwise it must be empty.
#' @return `coef()` and `predict()` give what they give for a fit. The others return `x` invisibly.
#' @seealso [lrisk_cv()], [lrisk_extract()] and `vignette("workflow", package = "lrisk")`.
#' @examples
#' cv <- lrisk_cv(mpg ~ ., mtcars, extremile(2), folds = rep(1:4, 8), nlambda = 15)
#' plot(cv)
#' predict(cv, mtcars[1:3, ], rule = "one_se")
#' @name lrisk_cv_methods
NULL

#' @rdname lrisk_cv_methods
#' @export
coef.lrisk_cv <- function(object, rule = c("best", "one_se"), ...) {
  check_dots_empty(...)
  object$path$coefficients[[chosen_point(object, rule)]]
}

#' @rdname lrisk_cv_methods
#' @export
predict.lrisk_cv <- function(object, newdata = NULL, type = c("response", "link", "class"), ...,
                             rule = c("best", "one_se"), offset = NULL, exclude = NULL) {
  check_dots_empty(...)
  path <- check_path(object$path)
  chosen <- list(stored_point(path, chosen_point(object, rule)))
  predict_points(path$template, chosen, newdata, type, offset, exclude, parent.frame())[[1L]]
}

chosen_point <- function(cv, rule) {
  upgrade(cv)[[check_choice(rule, "rule", c("best", "one_se"))]]
}

#' @rdname lrisk_cv_methods
#' @export
print.lrisk_cv <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  template <- check_path(x$path)$template
  losses <- paste0("held-out ", if (has_groups(template)) "group-mean ", "losses")
  print_grid_heading(x$call, paste0(
    "Cross-validation in ", count_of(nlevels(x$folds), "fold"), " of ",
    describe_grid(check_path(x$path)),
    ". The estimate is ", describe_spectrum(x$measure, losses), ".",
    if (has_fixed_groups(template)) " The groups are taken as fixed, so folds split their rows."
  ))
  points <- x$points[setdiff(names(x$points), c("mean_loss", "converged"))]
  print(data.frame(points[c(x$best, x$one_se), ], row.names = c("best", "one_se")), digits = digits)
  if (length(x$path$spectra) > 1L) {
    cat("\nThe best point of each spectrum:\n")
    ranked <- points[order(points$estimate), ]
    rows <- match(names(x$path$spectra), ranked$spectrum)
    print(ranked[rows, ], digits = digits, row.names = FALSE)
  }
  print_cv_notes(upgrade(x))
  invisible(x)
}

print_cv_notes <- function(cv) {
  unscored <- cv$unscored
  failed <- sum(!cv$points$converged)
  notes <- c(
    if (unscored > 0L) paste0("Not scored, for a rare level: ", count_of(unscored, "row"), "."),
    if (failed > 0L) paste0("Not converged in every fit: ", count_of(failed, "point"), ".")
  )
  if (length(notes) > 0L) writeLines(c("", notes))
}

#' @rdname lrisk_cv_methods
#' @export
plot.lrisk_cv <- function(x, ...) {
  points <- x$points
  path <- check_path(x$path)
  low <- points$estimate - points$excess.se
  high <- points$estimate + points$excess.se
  places <- draw_grid_axes(path, c(points$estimate, low, high), list(...), list(
    ylab = paste("Held-out risk:", format(x$measure))
  ))
  places <- rep_len(places, nrow(points))
  lines <- if (length(path$lambda) > 1L) length(path$spectra) else 1L
  line <- rep(seq_len(lines), each = nrow(points) / lines)
  colours <- line_colours(lines)
  graphics::abline(h = points$estimate[x$best], lty = 3L, col = "grey40")
  graphics::segments(places, low, y1 = high, col = grDevices::adjustcolor(colours, 0.3)[line])
  for (rows in split(order(places), line[order(places)])) {
    graphics::lines(places[rows], points$estimate[rows], "o", pch = 20L, col = colours[line[rows]])
  }
  chosen <- c(x$best, x$one_se)
  graphics::points(places[chosen], points$estimate[chosen], pch = 1:0, cex = 2, lwd = 1.5)
  labels <- if (lines > 1L) names(path$spectra)
  draw_legend(
    c(labels, "best", "one_se"),
    col = c(colours[seq_along(labels)], "black", "black"), pch = c(rep(19L, length(labels)), 1:0)
  )
  invisible(x)
}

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

# NULL where the `measure` of the losses is the score.
cv_score_name <- function(cv) {
  estimator_of(joint_model(cv$fits[[1L]]))$score_name
}

describe_cv_measure <- function(cv) {
  if (is.null(cv_score_name(cv))) paste("risk:", format(cv$measure)) else cv_score_name(cv)
}

#' @export
print.lrisk_refit_cv <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  fit <- x$fits[[1L]]
  score <- cv_score_name(x)
  print_grid_heading(x$call, paste0(
    "Cross-validation in ", count_of(nlevels(x$folds), "fold"), " of ",
    count_of(nrow(x$points), "model"),
    " on ", count_of(fit$nobs, "row"), ". The estimate is ",
    if (is.null(score)) describe_spectrum(x$measure, "losses") else paste("the mean", score),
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
  ends <- list(points$estimate - points$excess.se, points$estimate + points$excess.se)
  draw_plot(places, points$estimate, list(...), list(
    type = "n", log = "x", xlab = along, ylab = paste("Held-out", describe_cv_measure(x)),
    ylim = range(points$estimate, ends, x$baseline$estimate, finite = TRUE)
  ))
  others <- setdiff(tuned_settings(x), along)
  lines <- split(
    seq_along(places), if (length(others) > 0L) points[others] else "best", drop = TRUE
  )
  colours <- line_colours(length(lines))
  for (k in seq_along(lines)) {
    rows <- lines[[k]]
    graphics::lines(places[rows], points$estimate[rows], col = colours[k])
    draw_band(places[rows], points$estimate[rows], lapply(ends, `[`, rows), colours[k], TRUE)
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
