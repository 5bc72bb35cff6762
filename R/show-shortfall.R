#' Methods for an expected shortfall model
#'
#' A result of [lrisk_shortfall()] has the usual methods of a fit. [vcov()], [confint()], [anova()],
#' [drop1()], [update()], [model.matrix()] and [lrisk_boot()] take the same arguments as they do for
#' [lrisk_fit()]; see [lrisk_inference]. Intervals are confidence intervals for the expected
#' shortfall, not prediction intervals for a new response. If a prediction was
#' [adjusted to prevent crossing][lrisk_shortfall], its interval is shifted with it.
#'
#' With `type = "quantile"`, `coef()`, `vcov()`, `confint()`, `summary()` and `predict()` refer to
#' the value at risk. Its standard errors come from the sandwich covariance of the quantile
#' regression, as for [lrisk_fit()] with [loss_quantile()]. A model with a `spectrum` gives the
#' coefficients and predictions of the quantile at each of its levels, without standard errors.
#'
#' `plot()` draws one of these, according to `type`:
#' * `"response"`: the response against the fitted expected shortfall, with the exceedances of the
#'   fitted quantile in colour. The large points are the empirical expected shortfalls within
#'   deciles of the fitted values, and should lie on the line.
#' * `"residuals"`: for the exceedances, the response minus the expected shortfall, which should
#'   average 0 everywhere. For a model with a `spectrum`, it is the adjusted response minus the
#'   fitted value, for every observation.
#' * `"terms"`: each term's effect on the scale of the link, with a 95% confidence band.
#'
#' @param object,x A result of [lrisk_shortfall()], or its summary.
#' @param newdata A data frame, a matrix or a lazy table, as for [predict.lrisk_fit()], or `NULL`
#'   for the training rows.
#' @param type A string. For `predict()`: `"response"` for the shortfall, `"link"` for its linear
#'   predictor, `"quantile"` for the value at risk, or `"terms"` as for [predict.lrisk_fit()]. For
#'   `residuals()`: `"response"` or `"partial"`. For `coef()`, `vcov()`, `confint()` and
#'   `summary()`: `"shortfall"` or `"quantile"`.
#' @param interval A string: `"none"` or `"confidence"`.
#' @inheritParams predict.lrisk_fit
#' @inheritParams lrisk_inference
#' @param digits A whole number: the significant digits to show.
#' @param ... Must be empty, except in `print()`, which ignores it, and in `plot()`, which takes
#'   graphical parameters.
#' @return What these methods give for [lm()]. `residuals()` is the response minus the shortfall.
#' @seealso [lrisk_shortfall_levels], [lrisk_backtest()] and
#'   `vignette("shortfall", package = "lrisk")`.
#' @examples
#' top <- lrisk_shortfall(stations ~ mag + depth, quakes, p = 0.9, link = "log")
#' confint(top)
#' predict(top, quakes[1:3, ], se.fit = TRUE)
#' predict(top, quakes[1:3, ], type = "quantile", interval = "confidence")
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
vcov.lrisk_shortfall <- function(object, complete = TRUE, ..., method = "auto", cluster = NULL,
                                 type = c("shortfall", "quantile")) {
  check_dots_empty(...)
  model <- typed_model(object, type, parent.frame())
  arguments <- list(model, complete, method = method, cluster = cluster)
  # A fit that kept no rows looks for them where the user called from.
  do.call(vcov.lrisk_fit, arguments, quote = TRUE, envir = parent.frame())
}

#' @rdname lrisk_shortfall_methods
#' @export
confint.lrisk_shortfall <- function(object, parm, level = 0.95, ..., vcov = NULL, method = "auto",
                                    cluster = NULL, type = c("shortfall", "quantile")) {
  check_dots_empty(...)
  model <- typed_model(object, type, parent.frame(), vcov)
  arguments <- list(
    model, if (!missing(parm)) parm, level, vcov = vcov, method = method, cluster = cluster
  )
  do.call(confint.lrisk_fit, arguments, quote = TRUE, envir = parent.frame())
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
  infer <- function(model = object) fit_inference(model, vcov, env, method, cluster)
  wanted <- check_uncertainty(se.fit, interval, level)
  if (is_lazy_table(newdata)) {
    asks_more <- is_uncertain(wanted) || !is.null(c(offset, exclude))
    return(predict_table(object, newdata, type, asks_more))
  }
  if (is_terms_type(type, terms)) {
    return(predict_terms(object, newdata, terms, wanted, infer, env, exclude))
  }
  design <- prediction_design(object, newdata, offset, exclude, env)
  if (type == "quantile" && is_uncertain(wanted)) {
    predict_quantile(object, typed_model(object, type, env, vcov), design, wanted, infer, env)
  } else {
    predict_tail(object, design, type, wanted, infer, env)
  }
}

is_uncertain <- function(wanted) {
  wanted$se || !is.null(wanted$level)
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
    return(sorted_quantiles(forecast$quantile, object))
  }
  if (!is_uncertain(wanted)) {
    return(forecast$shortfall)
  }
  linear <- predict_rows(object, design, type, wanted, infer, env)
  if (wanted$se) {
    replace(linear, "fit", list(moved_to(forecast$shortfall, linear$fit, object)))
  } else {
    moved_to(forecast$shortfall, linear, object)
  }
}

# The quantiles of a mixture are sorted, as those of several levels are.
sorted_quantiles <- function(quantile, fit) {
  if (is.matrix(quantile)) {
    ranked <- order(row(quantile), tail_sign(fit) * quantile)
    quantile[] <- matrix(quantile[ranked], nrow(quantile), byrow = TRUE)
    colnames(quantile) <- names(level_targets(fit))
  }
  quantile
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
  moved <- switch(fit$link,
    log = limits * (shortfall / estimate),
    identity = limits + (shortfall - estimate)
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
summary.lrisk_shortfall <- function(object, ..., vcov = NULL, method = "auto", cluster = NULL,
                                    type = c("shortfall", "quantile")) {
  check_dots_empty(...)
  object <- check_model(object, "object")
  type <- check_choice(type, "type", c("shortfall", "quantile"))
  model <- typed_model(object, type, parent.frame(), vcov)
  inference <- fit_inference(model, vcov, parent.frame(), method, cluster)
  description <- describe_shortfall(object)
  if (type == "quantile") description <- paste(description, "The table is for the quantile.")
  result <- c(
    list(call = object$call, description = description), test_tables(model, vcov, inference)
  )
  result$notes <- c(result$notes, shortfall_notes(object), describe_unbounded(object))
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

describe_unbounded <- function(object) {
  if (has_spectrum(object) && has_pole(object$p)) {
    paste(
      "The spectrum is unbounded. If the response has a heavy tail, the level of the fitted values",
      "and its errors are too low; lrisk_ci() of the response shows by how much."
    )
  }
}

# At several levels, `overruled` has a count for each.
describe_overruled <- function(object) {
  if (any(object$overruled > 0L)) {
    paste0(
      "Fitted values were adjusted in ", enumerate(format_count(object$overruled), ""), " of ",
      count_of(object$nobs, "row"), if (length(object$overruled) > 1L) ", by level",
      ", to prevent crossing and keep them in range; see ?lrisk_shortfall."
    )
  }
}

#' @export
weights.lrisk_shortfall <- function(object, ...) {
  check_dots_empty(...)
  object <- upgrade(object)
  if (object$weighted) weights.lrisk_fit(with_rows(object, parent.frame()))
}
