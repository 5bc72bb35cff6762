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
      "`loss = loss_quantile(p), spectrum = uniform()`."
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

# `shares` are those of the tails that are meant.
describe_shortfall <- function(object, shares = tail_share(object)) {
  paste0(
    "Models the ", if (object$link == "log") "logarithm of the ", "mean of the ",
    if (object$tail == "upper") "highest " else "lowest ",
    enumerate(vapply(shares, format_percent, ""), ""), " of ", enumerate(response_label(object)),
    " given the predictors, by the method \"", object$method, "\"",
    if (object$method == "rockafellar") ", which assumes that the errors do not depend on them",
    describe_penalty(object), "."
  )
}

shortfall_notes <- function(object) {
  c(
    paste0(
      if (object$converged) "Converged" else "Not converged", " on ", count_of(object$nobs, "row"),
      describe_source(object), describe_dropped(object),
      ": relative duality gap ", format(object$gap, digits = 2L), "."
    ),
    describe_cautions(object)
  )
}

# The methods that are a fit's own.

#' @export
fitted.lrisk_shortfall <- fitted.lrisk_fit

#' @export
weights.lrisk_shortfall <- function(object, ...) {
  check_dots_empty(...)
  object <- upgrade(object)
  if (object$weighted) weights.lrisk_fit(with_rows(object, parent.frame()))
}

#' @export
model.frame.lrisk_shortfall <- model.frame.lrisk_fit

#' @export
nobs.lrisk_shortfall <- nobs.lrisk_fit

#' @export
df.residual.lrisk_shortfall <- df.residual.lrisk_fit

#' @export
formula.lrisk_shortfall <- formula.lrisk_fit

#' @export
model.matrix.lrisk_shortfall <- model.matrix.lrisk_fit

#' @export
vcov.lrisk_shortfall <- vcov.lrisk_fit

#' @export
confint.lrisk_shortfall <- confint.lrisk_fit

#' @export
anova.lrisk_shortfall <- anova.lrisk_fit

#' @export
drop1.lrisk_shortfall <- drop1.lrisk_fit
