#' Expected shortfall models at several levels
#'
#' [lrisk_shortfall()] with several values of `p` fits a model at each level. Where those models
#' cross, their fitted and predicted values are sorted so that they increase with the level.
#'
#' `vcov(joint = TRUE)` gives the joint covariance of the coefficients at all levels, which are
#' named `level:column`. Each diagonal block is that level's own `vcov()`, and the correlations
#' between levels come from the influence functions of the observations or clusters. `anova()` uses
#' it for a Wald test that a term has the same coefficients at every level. That hypothesis holds
#' under the identity link if the term only shifts the response, and under the log link if it only
#' rescales the response. Smooth terms are not tested, because each level has its own penalty.
#'
#' `plot()` draws each coefficient against the level, with its 95% confidence interval.
#' [lrisk_boot()] refits all levels to the same resamples, and [lrisk_cv()] chooses one penalty for
#' all of them. [lrisk_compare()], [lrisk_backtest()] and [tidy()][lrisk_tidiers] give rows for each
#' level, and [regression tables][lrisk_reporting] give a column. For anything else, take out one
#' model with `lrisk_extract(x, p = )`, which equals the model fitted at that level alone.
#'
#' @param object,x A result of [lrisk_shortfall()] with several levels.
#' @param p A number: one of its levels.
#' @inheritParams lrisk_shortfall_methods
#' @param parm A character or numeric vector: the coefficients to draw. The default is all that
#'   belong to no smooth.
#' @param method A string, as for [lrisk_inference]. The joint covariance does not take `"score"`.
#' @param joint A logical value: give one matrix for all levels, and not a list?
#' @param type A string. For `vcov()` and `anova()`, `"shortfall"` or `"quantile"`; for `predict()`,
#'   as for [one level][lrisk_shortfall_methods].
#' @param digits A whole number: the significant digits to show.
#' @param ... Passed to the method for each shortfall. `plot()` takes graphical parameters, and for
#'   `vcov()` and `anova()` it must be empty.
#' @return The result is a list of class `lrisk_shortfall_levels`, with the levels `p`, the `fits`,
#'   their largest `gap` and whether all `converged`. `coef()`, `fitted()`, `residuals()` and
#'   `predict()` give a matrix with a column for each level, or a list where each level has more
#'   than a vector. `summary()`, `confint()` and `vcov()` give a list. `anova()` gives a table with
#'   a row for each term.
#' @seealso [lrisk_shortfall_methods] and `vignette("shortfall", package = "lrisk")`.
#' @examples
#' tails <- lrisk_shortfall(stations ~ mag + depth, quakes, c(0.5, 0.7, 0.8, 0.9), link = "log")
#' tails
#' plot(tails)
#' anova(tails)
#' predict(tails, quakes[1:3, ])
#' drop1(lrisk_extract(tails, p = 0.9))
#' @name lrisk_shortfall_levels
NULL

# nolint start: object_name_linter, object_length_linter.

#' @rdname lrisk_shortfall_levels
#' @export
lrisk_extract.lrisk_shortfall_levels <- function(object, p, ...) {
  check_dots_empty(...)
  place <- if (!missing(p) && is_number(p)) which(abs(object$p - p) < 1e-12)
  if (length(place) != 1L) abort_argument("`p` must be ", enumerate(object$p, "", "or", 20L), ".")
  object$fits[[place]]
}

# nolint end

# What a `generic` gives for each level.
by_level <- function(levels, generic, ...) {
  bind_vectors(lapply(levels$fits, generic, ...))
}

bind_vectors <- function(values) {
  if (is.numeric(values[[1L]]) && is.null(dim(values[[1L]]))) do.call(cbind, values) else values
}

#' @rdname lrisk_shortfall_levels
#' @export
predict.lrisk_shortfall_levels <- function(object, newdata = NULL, type = "response", ...) {
  type <- check_choice(type, "type", shortfall_types)
  if (is_lazy_table(newdata)) {
    return(predict_table(upgrade(object), newdata, type, asks_more = ...length() > 0L))
  }
  values <- lapply(object$fits, stats::predict, newdata, type, ...)
  if (!type %in% c("response", "quantile")) {
    return(bind_vectors(values))
  }
  if (!is.list(values[[1L]])) {
    return(bind_vectors(sort_levels(values, object$fits[[1L]])))
  }
  sorted <- sort_levels(lapply(values, `[[`, "fit"), object$fits[[1L]])
  Map(function(value, fit) replace(value, "fit", list(fit)), values, sorted)
}

#' @export
coef.lrisk_shortfall_levels <- function(object, ...) {
  by_level(object, stats::coef, ...)
}

#' @export
fitted.lrisk_shortfall_levels <- function(object, ...) {
  bind_vectors(sort_levels(lapply(object$fits, stats::fitted, ...), object$fits[[1L]]))
}

#' @export
residuals.lrisk_shortfall_levels <- function(object, type = "response", ...) {
  type <- check_choice(type, "type", c("response", "partial"))
  residuals <- by_level(object, stats::residuals, type, ...)
  if (type == "partial") {
    return(residuals)
  }
  residuals + (by_level(object, stats::fitted) - stats::fitted(object))
}

#' @rdname lrisk_shortfall_levels
#' @export
summary.lrisk_shortfall_levels <- function(object, ...) {
  object <- upgrade(object)
  for (k in seq_along(object$p)) object$fits[[k]]$overruled <- object$overruled[[k]]
  by_level(object, summary, ...)
}

#' @export
confint.lrisk_shortfall_levels <- function(object, ...) {
  by_level(object, stats::confint, ...)
}

#' @rdname lrisk_shortfall_levels
#' @export
vcov.lrisk_shortfall_levels <- function(object, complete = TRUE, ..., joint = FALSE,
                                        method = "auto", cluster = NULL, type = "shortfall") {
  check_dots_empty(...)
  if (!check_flag(joint, "joint")) {
    return(by_level(object, stats::vcov, complete, method = method, cluster = cluster, type = type))
  }
  models <- lapply(object$fits, typed_model, type, parent.frame())
  inference <- joint_inference(models, parent.frame(), method, cluster)
  warn_problems(inference$problems)
  kept <- check_flag(complete, "complete") | !is.na(c(object$coefficients))
  inference$covariance[kept, kept, drop = FALSE]
}

#' @rdname lrisk_shortfall_levels
#' @export
anova.lrisk_shortfall_levels <- function(object, ..., method = "auto", cluster = NULL,
                                         type = "shortfall") {
  check_dots_empty(...)
  models <- lapply(object$fits, typed_model, type, parent.frame())
  first <- models[[1L]]
  terms <- intersect(term_labels(first), first$coefficient_terms[is_linear_coefficient(first)])
  if (length(terms) == 0L) abort_argument("The model has no linear term to test.")
  inference <- joint_inference(models, parent.frame(), method, cluster)
  warn_problems(inference$problems)
  b <- do.call(cbind, lapply(models, `[[`, "coefficients"))
  tests <- test_equal_effects(b, inference$covariance, first, terms)
  if (inference$biased) tests$statistic[] <- NA
  title <- paste("Wald tests that each term has the same effect on the", type, "at all levels:")
  anova_table(tests, terms, c(describe_objective(joint_model(object)), title))
}

#' @rdname lrisk_shortfall_levels
#' @export
print.lrisk_shortfall_levels <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  joint <- joint_model(x)
  print_heading(x$call, describe_objective(joint))
  print_coefficients(joint, digits)
  joint[c("binding", "overruled")] <- list(NULL, upgrade(x)$overruled)
  writeLines(c("", strwrap(shortfall_notes(joint))))
  invisible(x)
}

#' @rdname lrisk_shortfall_levels
#' @export
plot.lrisk_shortfall_levels <- function(x, parm, ...) {
  # A `type` that is a word, such as "terms", asks for a plot of one level.
  if (isTRUE(nchar(list(...)[["type"]]) > 1L)) abort_several_levels()
  b <- x$coefficients
  places <- if (missing(parm)) {
    which(is_linear_coefficient(x$fits[[1L]]))
  } else {
    chosen_places(rownames(b), parm)
  }
  places <- places[!is.na(b[places, 1L])]
  intervals <- suppressWarnings(stats::confint(x, places), "lrisk_inference")
  layout <- panel_layout(length(places))
  on.exit(graphics::par(layout))
  for (k in seq_along(places)) {
    ends <- lapply(1:2, function(side) vapply(intervals, `[`, 0, k, side))
    draw_plot(x$p, b[places[k], ], list(...), list(
      type = "n", ylim = range(b[places[k], ], ends, finite = TRUE), xlab = "Level",
      ylab = rownames(b)[places[k]]
    ))
    graphics::abline(h = 0, lty = 3L, col = "grey40")
    graphics::lines(x$p, b[places[k], ], col = tail_colour)
    draw_band(x$p, b[places[k], ], ends, tail_colour, discrete = TRUE)
  }
  invisible(x)
}

#' @export
nobs.lrisk_shortfall_levels <- function(object, ...) {
  object$nobs
}

#' @export
weights.lrisk_shortfall_levels <- function(object, ...) {
  stats::weights(object$fits[[1L]], ...)
}

# drop1(), add1() and model.matrix() begin by asking for the terms.
#' @export
terms.lrisk_shortfall_levels <- function(x, ...) {
  abort_several_levels()
}

#' @export
formula.lrisk_shortfall_levels <- function(x, ...) {
  stats::formula(x$fits[[1L]])
}
