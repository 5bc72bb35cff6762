#' Use a model of the expected shortfall
#'
#' Intervals are normal, and bound the shortfall, not a new response.
#'
#' @param object,x A result of [lrisk_shortfall()], or its summary.
#' @param newdata A data frame, or `NULL` for the training rows.
#' @param interval A string: `"none"` or `"confidence"`.
#' @inheritParams predict.lrisk_fit
#' @inheritParams lrisk_inference
#' @param digits A whole number: the significant digits to show.
#' @param ... Must be empty, except in `print()`, `nobs()`, `df.residual()` and `formula()`, which
#'   ignore it.
#' @return What these methods give for [lm()]. `residuals()` is the response minus the shortfall.
#' @examples
#' top <- lrisk_shortfall(stations ~ mag + depth, quakes, p = 0.9)
#' confint(top)
#' predict(top, quakes[1:3, ], se.fit = TRUE)
#' @name lrisk_shortfall_methods
NULL

#' @rdname lrisk_shortfall_methods
#' @export
predict.lrisk_shortfall <- function(object, newdata = NULL, ..., offset = NULL,
                                    se.fit = FALSE, # nolint: object_name_linter.
                                    interval = c("none", "confidence"), level = 0.95) {
  check_dots_empty(...)
  if (!is.null(offset)) check_offset_wanted(object, newdata)
  limits <- check_choice(interval, "interval", c("none", "confidence")) == "confidence"
  level <- check_level(level)
  own <- is.null(newdata)
  design <- if (own) fit_design(object) else newdata_design(object, newdata, offset = offset)
  fit <- if (own) stats::fitted(object) else design_link(design, object$coefficients)
  if (!check_flag(se.fit, "se.fit") && !limits) {
    return(fit)
  }
  inference <- shortfall_inference(object)
  x <- prediction_rows(design, inference$basis, if (own) object$na.action)
  errors <- prediction_errors(x, fit, "link", object, inference, if (limits) level)
  if (limits) fit <- bind_limits(fit, errors$limits)
  if (se.fit) list(fit = fit, se.fit = errors$se) else fit
}

shortfall_inference <- function(object) {
  warn_problems(object$inference$problems)
  object$inference
}

#' @rdname lrisk_shortfall_methods
#' @export
vcov.lrisk_shortfall <- function(object, complete = TRUE, ...) {
  check_dots_empty(...)
  kept <- check_flag(complete, "complete") | !is.na(object$coefficients)
  coefficient_covariance(shortfall_inference(object), object)[kept, kept, drop = FALSE]
}

#' @rdname lrisk_shortfall_methods
#' @export
confint.lrisk_shortfall <- function(object, parm, level = 0.95, ...) {
  check_dots_empty(...)
  b <- object$coefficients
  se <- coefficient_errors(shortfall_inference(object), object)
  limits <- risk_limits(b, se, 0, check_level(level), "normal")
  label_limits(limits, names(b), level, if (!missing(parm)) parm)
}

#' @rdname lrisk_shortfall_methods
#' @export
fitted.lrisk_shortfall <- function(object, ...) {
  check_dots_empty(...)
  by_row(object, object$linear_predictors)
}

#' @rdname lrisk_shortfall_methods
#' @export
residuals.lrisk_shortfall <- function(object, ...) {
  check_dots_empty(...)
  by_row(object, object$y - object$linear_predictors)
}

#' @rdname lrisk_shortfall_methods
#' @export
nobs.lrisk_shortfall <- function(object, ...) {
  object$nobs
}

#' @rdname lrisk_shortfall_methods
#' @export
df.residual.lrisk_shortfall <- df.residual.lrisk_fit

#' @rdname lrisk_shortfall_methods
#' @export
formula.lrisk_shortfall <- function(x, ...) {
  formula_for(x, sys.function(sys.parent()))
}

#' @rdname lrisk_shortfall_methods
#' @export
model.matrix.lrisk_shortfall <- model.matrix.lrisk_fit

#' @rdname lrisk_shortfall_methods
#' @export
summary.lrisk_shortfall <- function(object, ...) {
  check_dots_empty(...)
  b <- object$coefficients
  table <- coefficient_table(b, coefficient_errors(object$inference, object))
  result <- list(
    call = object$call, description = describe_shortfall(object),
    coefficients = table[!is.na(b), , drop = FALSE],
    notes = c(object$inference$problems, shortfall_notes(object))
  )
  structure(result, class = "summary.lrisk_shortfall")
}

coefficient_table <- function(b, se, z = b / se) {
  cbind(Estimate = b, "Std. Error" = se, "z value" = z, "Pr(>|z|)" = 2 * stats::pnorm(-abs(z)))
}

#' @rdname lrisk_shortfall_methods
#' @export
print.lrisk_shortfall <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  print_heading(x$call, describe_shortfall(x))
  print(x$coefficients, digits = digits, print.gap = 2L)
  writeLines(c("", strwrap(shortfall_notes(x))))
  invisible(x)
}

#' @rdname lrisk_shortfall_methods
#' @export
print.summary.lrisk_shortfall <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  print_heading(x$call, x$description)
  stats::printCoefmat(x$coefficients, digits = digits)
  writeLines(c("", strwrap(x$notes)))
  invisible(x)
}

describe_shortfall <- function(object) {
  paste0(
    "Models the mean of the ", if (object$tail == "upper") "highest " else "lowest ",
    format_percent(tail_share(object)), " of ", enumerate(names(object$model)[1L]),
    " given the predictors, by the method \"", object$method, "\"",
    if (object$method == "rockafellar") ", which assumes that the errors do not depend on them", "."
  )
}

shortfall_notes <- function(object) {
  c(
    paste0(
      if (object$converged) "Converged" else "Not converged", " on ", count_of(object$nobs, "row"),
      if (!is.null(object$na.action)) paste0(" (", stats::naprint(object$na.action), ")"),
      ": relative duality gap ", format(object$gap, digits = 2L), "."
    ),
    describe_cautions(object)
  )
}
