#' Use a model of the expected shortfall
#'
#' A shortfall has the methods of a fit. [vcov()], [confint()], [anova()], [drop1()], [update()],
#' [model.matrix()] and [lrisk_boot()] take the same arguments as for one; see [lrisk_inference].
#' Intervals bound the shortfall, not a new response. Where a forecast was
#' [put in order][lrisk_shortfall], its interval moves with it.
#'
#' `plot()` draws one of these, by `type`:
#' * `"response"`: the response against the fitted shortfall, with the rows beyond their quantile in
#'   colour. The large points are the shortfalls that were observed in tenths of the rows, and
#'   should lie on the line.
#' * `"residuals"`: the excess of those rows over their shortfall, which should average 0
#'   everywhere.
#' * `"terms"`: each term's effect on the scale of the link, with a 95% band.
#'
#' @param object,x A result of [lrisk_shortfall()], or its summary.
#' @param newdata A data frame, or `NULL` for the training rows.
#' @param type A string. For `predict()`: `"response"` for the shortfall, `"link"` for its linear
#'   predictor, `"quantile"` for the value at risk, or `"terms"` as for [predict.lrisk_fit()]. For
#'   `residuals()`: `"response"` or `"partial"`. For `coef()`: `"shortfall"` or `"quantile"`.
#' @param interval A string: `"none"` or `"confidence"`. The quantile has no interval.
#' @inheritParams predict.lrisk_fit
#' @inheritParams lrisk_inference
#' @param digits A whole number: the significant digits to show.
#' @param ... Must be empty, except in `print()`, which ignores it, and in `plot()`, which takes
#'   graphical parameters.
#' @return What these methods give for [lm()]. `residuals()` is the response minus the shortfall.
#' @examples
#' top <- lrisk_shortfall(stations ~ mag + depth, quakes, p = 0.9, link = "log")
#' confint(top)
#' predict(top, quakes[1:3, ], se.fit = TRUE)
#' predict(top, quakes[1:3, ], type = "quantile")
#' drop1(top)
#' plot(top)
#' @name lrisk_shortfall_methods
NULL

#' @rdname lrisk_shortfall_methods
#' @export
coef.lrisk_shortfall <- function(object, complete = TRUE, ..., type = c("shortfall", "quantile")) {
  check_dots_empty(...)
  object <- upgrade(object)
  if (check_choice(type, "type", c("shortfall", "quantile")) == "quantile") {
    object$coefficients <- quantile_coefficients(object)
  }
  coef.lrisk_fit(object, complete)
}

#' @rdname lrisk_shortfall_methods
#' @export
predict.lrisk_shortfall <- function(object, newdata = NULL,
                                    type = c("response", "link", "quantile", "terms"), ...,
                                    offset = NULL, se.fit = FALSE, # nolint: object_name_linter.
                                    interval = c("none", "confidence"), level = 0.95, vcov = NULL,
                                    method = "auto", cluster = NULL, terms = NULL, exclude = NULL) {
  check_dots_empty(...)
  object <- check_model(object, "object")
  type <- check_choice(type, "type", shortfall_types)
  env <- parent.frame()
  infer <- function() fit_inference(object, vcov, env, method, cluster)
  wanted <- check_uncertainty(se.fit, interval, level)
  if (is_terms_type(type, terms)) {
    return(predict_terms(object, newdata, terms, wanted, infer, env, exclude))
  }
  if (type == "quantile" && (wanted$se || !is.null(wanted$level))) {
    abort_unsupported(
      "The quantile has no standard errors here. For those, use lrisk_fit() with ",
      "`loss = loss_quantile(p)`."
    )
  }
  design <- prediction_design(object, newdata, offset, exclude, env)
  predict_tail(object, design, type, wanted, infer, env)
}

# As predict_rows(), with the forecasts in order.
predict_tail <- function(object, design, type, wanted, infer, env) {
  if (is.null(design)) object <- with_rows(object, env)
  if (type == "link") {
    return(predict_rows(object, design, type, wanted, infer, env))
  }
  forecast <- if (is.null(design)) {
    lapply(own_forecast(object, env), by_row, fit = object)
  } else {
    shortfall_forecast(object, design)
  }
  if (type == "quantile") {
    return(forecast$quantile)
  }
  linear <- predict_rows(object, design, type, wanted, infer, env)
  if (wanted$se) {
    replace(linear, "fit", list(moved_to(forecast$shortfall, linear$fit, object)))
  } else {
    moved_to(forecast$shortfall, linear, object)
  }
}

shortfall_types <- c("response", "link", "quantile", "terms")

# The `linear` model's predictions, with the `shortfall` that is in order in their place. Their
# limits move with them on the scale of the link, and keep the sign of the response.
moved_to <- function(shortfall, linear, fit) {
  if (!is.matrix(linear)) {
    return(shortfall)
  }
  estimate <- linear[, "fit"]
  limits <- linear[, c("lwr", "upr")]
  moved <- if (fit$link == "log") limits * (shortfall / estimate) else limits + (
    shortfall - estimate
  )
  linear[] <- c(shortfall, within_sign(moved, fit$order))
  linear
}

#' @export
fitted.lrisk_shortfall <- function(object, ...) {
  check_dots_empty(...)
  object <- with_rows(object, parent.frame())
  by_row(object, own_forecast(object, parent.frame())$shortfall)
}

# The `forecast` of a shortfall's own rows.
own_forecast <- function(fit, env, forecast = shortfall_forecast) {
  design <- fit_design(fit, env)
  lapply(forecast(fit, design), function(x) unname(replace(x, design$unknown_x, NA)))
}

#' @rdname lrisk_shortfall_methods
#' @export
residuals.lrisk_shortfall <- function(object, type = c("response", "partial"), ...) {
  check_dots_empty(...)
  object <- with_rows(object, parent.frame())
  if (check_choice(type, "type", c("response", "partial")) == "response") {
    return(by_row(object, object$y - own_forecast(object, parent.frame())$shortfall))
  }
  quantile <- own_forecast(object, parent.frame(), linear_forecast)$quantile
  partial_residuals(object, parent.frame(), adjusted_response(object$y, quantile, object))
}

#' @rdname lrisk_shortfall_methods
#' @export
summary.lrisk_shortfall <- function(object, ..., vcov = NULL, method = "auto", cluster = NULL) {
  check_dots_empty(...)
  object <- check_model(object, "object")
  inference <- fit_inference(object, vcov, parent.frame(), method, cluster)
  result <- c(
    list(call = object$call, description = describe_shortfall(object)),
    test_tables(object, vcov, inference)
  )
  result$notes <- c(result$notes, shortfall_notes(object))
  structure(result, class = "summary.lrisk_shortfall")
}

#' @rdname lrisk_shortfall_methods
#' @export
print.lrisk_shortfall <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  fit <- upgrade(x)
  print_heading(fit$call, describe_shortfall(fit))
  print_coefficients(fit, digits)
  writeLines(c("", strwrap(shortfall_notes(fit))))
  invisible(x)
}

#' @rdname lrisk_shortfall_methods
#' @export
print.summary.lrisk_shortfall <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  print_tests(x, digits)
  invisible(x)
}

shortfall_notes <- function(object) {
  c(
    paste0(
      if (object$converged) "Converged" else "Not converged", " on ", count_of(object$nobs, "row"),
      describe_source(object), describe_dropped(object),
      ": relative duality gap ", format(object$gap, digits = 2L), "."
    ),
    describe_overruled(object),
    describe_binding(object$binding, getOption("digits") - 3L), describe_cautions(object)
  )
}

# At several levels, `overruled` has a count for each.
describe_overruled <- function(object) {
  if (any(object$overruled > 0L)) {
    paste0(
      "The model was overruled in ", enumerate(format_count(object$overruled), ""), " of ",
      count_of(object$nobs, "row"), if (length(object$overruled) > 1L) ", by level",
      ", to keep the fitted values in order; see ?lrisk_shortfall."
    )
  }
}

#' @export
weights.lrisk_shortfall <- function(object, ...) {
  check_dots_empty(...)
  object <- upgrade(object)
  if (object$weighted) weights.lrisk_fit(with_rows(object, parent.frame()))
}

#' @rdname lrisk_shortfall_methods
#' @export
plot.lrisk_shortfall <- function(x, type = c("response", "residuals", "terms"), ...) {
  fit <- with_rows(x, parent.frame())
  type <- check_choice(type, "type", c("response", "residuals", "terms"))
  if (type == "terms") {
    plot_terms(fit, list(...), parent.frame())
    return(invisible(x))
  }
  rows <- positive_rows(fit)
  shown <- c(
    own_forecast(fit, parent.frame()),
    list(y = fit$y, masses = masses_of(fit$weights, length(fit$y)))
  )
  shown <- list2DF(lapply(shown, `[`, rows))
  shown$beyond <- tail_sign(fit) * (shown$y - shown$quantile) > 1e-7 *
    mean(abs(shown$y - shown$quantile))
  if (type == "response") {
    plot_tail_response(shown, fit, list(...))
  } else {
    plot_excesses(shown, list(...))
  }
  invisible(x)
}

calibration_bins <- 10L

plot_tail_response <- function(shown, fit, parameters) {
  draw_plot(shown$shortfall, shown$y, parameters, list(
    xlab = "Fitted shortfall", ylab = response_label(fit), cex = 0.6,
    pch = ifelse(shown$beyond, 19L, 1L), col = ifelse(shown$beyond, tail_colour, "grey65")
  ))
  graphics::abline(0, 1)
  bins <- ceiling(calibration_bins * rank(shown$shortfall, ties.method = "max") / nrow(shown))
  adjusted <- adjusted_response(shown$y, shown$quantile, fit)
  sums <- rowsum(shown$masses * cbind(1, shown$shortfall, adjusted), bins)
  graphics::points(
    sums[, 2L] / sums[, 1L], sums[, 3L] / sums[, 1L], pch = 21L, bg = "white", cex = 1.5, lwd = 2
  )
}

plot_excesses <- function(shown, parameters) {
  if (!any(shown$beyond)) abort_data("No row lies beyond its fitted quantile.")
  shown <- shown[shown$beyond, ]
  excess <- shown$y - shown$shortfall
  draw_plot(shown$shortfall, excess, parameters, list(
    xlab = "Fitted shortfall", ylab = "Response less shortfall, in the tail", pch = 19L, cex = 0.6,
    col = tail_colour
  ))
  graphics::abline(h = 0, lty = 3L, col = "grey40")
  graphics::lines(stats::lowess(shown$shortfall, excess, iter = 0L), lwd = 2)
}
