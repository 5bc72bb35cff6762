#' Use a model of the expected shortfall
#'
#' A shortfall has the methods of a fit. [vcov()], [confint()], [anova()], [drop1()], [update()],
#' [model.matrix()] and [lrisk_boot()] take the same arguments as for one; see [lrisk_inference].
#' Intervals bound the shortfall, not a new response. For time series, pass
#' `vcov = sandwich::NeweyWest`.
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
                                    method = "auto", cluster = NULL, terms = NULL) {
  check_dots_empty(...)
  object <- check_model(object, "object")
  type <- check_choice(type, "type", c("response", "link", "quantile", "terms"))
  env <- parent.frame()
  infer <- function() fit_inference(object, vcov, env, method, cluster)
  wanted <- check_uncertainty(se.fit, interval, level)
  if (is_terms_type(type, terms)) {
    return(predict_terms(object, newdata, terms, wanted$se, wanted$level, infer, env))
  }
  if (type == "quantile" && (wanted$se || !is.null(wanted$level))) {
    abort_unsupported(
      "The quantile has no standard errors here. For those, use lrisk_fit() with ",
      "`loss = loss_quantile(p)`."
    )
  }
  if (!is.null(offset)) check_offset_wanted(object, newdata)
  if (is.null(newdata)) {
    object <- with_rows(object, env)
    if (type == "quantile") {
      return(by_row(object, own_forecast(object, env)$quantile))
    }
    return(predict_rows(object, NULL, type, wanted, infer, env))
  }
  design <- newdata_design(object, newdata, offset = offset)
  forecast <- shortfall_forecast(object, design)
  warn_of_crossing(forecast, object, "predicted")
  if (type == "quantile") {
    forecast$quantile
  } else {
    predict_rows(object, design, type, wanted, infer, env)
  }
}

# shortfall_forecast() of a shortfall's own rows.
own_forecast <- function(fit, env) {
  design <- fit_design(fit, env)
  lapply(shortfall_forecast(fit, design), function(x) unname(replace(x, design$unknown_x, NA)))
}

#' @rdname lrisk_shortfall_methods
#' @export
residuals.lrisk_shortfall <- function(object, type = c("response", "partial"), ...) {
  check_dots_empty(...)
  object <- with_rows(object, parent.frame())
  if (check_choice(type, "type", c("response", "partial")) == "response") {
    return(by_row(object, object$y - inverse_link(object$loss, object$linear_predictors)))
  }
  quantile <- own_forecast(object, parent.frame())$quantile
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
    describe_binding(object$binding, getOption("digits") - 3L), describe_cautions(object)
  )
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
