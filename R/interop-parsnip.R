#' Use lrisk in tidymodels
#'
#' Once lrisk is loaded, `"lrisk"` is an engine for parsnip's `linear_reg()`, `logistic_reg()` and
#' `multinom_reg()`. Their `penalty` is the `lambda` of [lrisk_fit()] and their `mixture` is its
#' `l1_ratio`; both default to 0. These two and the engine argument `level` can be tuned. Tune them
#' on a [tail metric][tail_rmse()], because the RMSE favours the level 0, which is the mean loss.
#'
#' Case weights become the fit's `weights`. Without a `level` or a `spectrum`, `lrisk_fit()` chooses
#' its default spectrum. A classifier needs a low level, because at a high level the optimum is
#' usually a constant. `type = "prob"` gives calibrated probabilities only at the level 0, and at
#' other levels it gives a score for each class.
#'
#' `lrisk_engine()` is the function that parsnip calls, and `tail_level()` is the dials parameter
#' for `level`.
#'
#' @param formula A formula.
#' @param data A data frame.
#' @param level A number from 0 to 1: the level of the superquantile; or `NULL`.
#' @param spectrum A [spectrum][spectra] to use in its place.
#' @param weights A numeric vector, or `NULL`.
#' @param ... Further values for [lrisk_fit()], such as `loss`, from `set_engine()`. `groups`,
#'   `offset` and `subset` may name columns of the data.
#' @param range A numeric vector: the least and the greatest level to try.
#' @return `lrisk_engine()` gives a fit, and `tail_level()` a parameter of dials.
#' @seealso [tail_rmse()]. [lrisk_cv()] does the same tuning without tidymodels, as in
#'   `vignette("workflow", package = "lrisk")`.
#' @examplesIf requireNamespace("parsnip", quietly = TRUE)
#' model <- parsnip::set_engine(parsnip::linear_reg(penalty = 0.01), "lrisk", level = 0.8)
#' fitted <- parsnip::fit(model, stations ~ mag + depth, quakes)
#' predict(fitted, quakes[1:3, ])
#' @export
lrisk_engine <- function(formula, data, level = NULL, spectrum = NULL, weights = NULL, ...) {
  if (!is.null(level)) {
    if (!is.null(spectrum)) abort_argument("Give `level` or `spectrum`, not both.")
    spectrum <- superquantile(level)
  }
  written <- lapply(dots_expressions(environment()), function(expr) {
    # parsnip hands on what it could not evaluate as a quosure, which is a formula.
    while (called_name(expr) == "~") expr <- .subset2(expr, length(expr))
    expr
  })
  # Only `groups = site` and the like are looked for in the data. The others go as values, so that
  # no column can be taken for one of them.
  given <- Map(function(expr, name, place) {
    reads_data <- name %in% row_arguments && any(expression_variables(expr) %in% names(data))
    if (reads_data) expr else ...elt(place)
  }, written, names(written), seq_along(written))
  given <- c(list(formula = formula, spectrum = spectrum), given)
  given$weights <- weights
  eval(as.call(c(quote(lrisk_fit), data = quote(data), given)))
}

#' @rdname lrisk_engine
#' @export
tail_level <- function(range = c(0, 0.95)) {
  dials::new_quant_param(
    "double", range, inclusive = c(TRUE, TRUE), label = c(tail_level = "Level of the superquantile")
  )
}

register_with_parsnip <- function(...) {
  register_engine("linear_reg", "regression", list())
  register_engine("logistic_reg", "classification", list(loss = "logistic"))
  register_engine("multinom_reg", "classification", list(loss = "multinomial"))
}

register_engine <- function(model, mode, defaults) {
  # parsnip refuses a second registration, as when lrisk is loaded again.
  if ("lrisk" %in% parsnip::show_engines(model)$engine) {
    return(invisible())
  }
  parsnip::set_model_engine(model, mode, "lrisk")
  parsnip::set_dependency(model, "lrisk", "lrisk", mode)
  tunable <- function(name, own, package, parameter) {
    parsnip::set_model_arg(model, "lrisk", name, own, list(pkg = package, fun = parameter), FALSE)
  }
  tunable("penalty", "lambda", "dials", "penalty")
  tunable("mixture", "l1_ratio", "dials", "mixture")
  # set_engine() drops any argument that is listed here as the engine's own name for one. This entry
  # only tells dials of `level`, so it gives a name that is not used.
  tunable("level", ".level", "lrisk", "tail_level")
  parsnip::set_fit(model, mode, "lrisk", list(
    interface = "formula", protect = c("formula", "data", "weights"),
    func = c(pkg = "lrisk", fun = "lrisk_engine"), defaults = defaults
  ))
  parsnip::set_encoding(model, mode, "lrisk", list(
    predictor_indicators = "traditional", compute_intercept = TRUE, remove_intercept = TRUE,
    allow_sparse_x = FALSE
  ))
  predictions <- parsnip_predictions(model)
  for (type in names(predictions)) {
    parsnip::set_pred(model, mode, "lrisk", type, predictions[[type]])
  }
}

# For each of parsnip's types: the arguments of predict(), and a function that reshapes its result.
parsnip_predictions <- function(model) {
  prediction <- function(post, ...) {
    list(
      pre = NULL, post = post, func = c(fun = "predict"),
      args = list(object = quote(object$fit), newdata = quote(new_data), ...)
    )
  }
  interval <- function(post, ...) {
    prediction(post, interval = "confidence", level = quote(level), se.fit = TRUE, ...)
  }
  if (model == "linear_reg") {
    return(list(
      numeric = prediction(NULL), raw = prediction(NULL), conf_int = interval(numeric_ends),
      pred_int = prediction(response_ends, interval = "prediction", level = quote(level))
    ))
  }
  c(
    list(
      class = prediction(function(x, object) as.character(x), type = "class"),
      prob = prediction(class_probabilities), raw = prediction(NULL)
    ),
    if (model == "logistic_reg") list(conf_int = interval(class_ends, type = "link"))
  )
}

numeric_ends <- function(x, object) {
  with_std_error(list(.pred_lower = x$fit[, "lwr"], .pred_upper = x$fit[, "upr"]), x, object)
}

response_ends <- function(x, object) {
  new_tibble(list(.pred_lower = x[, "lwr"], .pred_upper = x[, "upr"]))
}

# As for glm(), the standard error is that of the log odds.
class_ends <- function(x, object) {
  second <- stats::plogis(x$fit[, c("lwr", "upr"), drop = FALSE])
  columns <- list(1 - second[, 2L], 1 - second[, 1L], second[, 1L], second[, 2L])
  names(columns) <- paste0(".pred_", c("lower_", "upper_"), rep(object$fit$classes, each = 2L))
  with_std_error(columns, x, object)
}

with_std_error <- function(columns, x, object) {
  is_wanted <- isTRUE(object$spec$method$pred$conf_int$extras$std_error)
  new_tibble(c(columns, list(.std_error = if (is_wanted) x$se.fit)))
}

# A column for each level of the outcome, also for one that a resample lacks.
class_probabilities <- function(x, object) {
  known <- if (is.matrix(x)) x else cbind(1 - x, x)
  columns <- lapply(match(object$lvl, object$fit$classes), function(place) {
    if (is.na(place)) 0 * known[, 1L] else known[, place]
  })
  new_tibble(stats::setNames(columns, object$lvl))
}
