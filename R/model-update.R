#' Refit a model with changes
#'
#' Fits the model again with other settings, another formula or other data. Settings that you do not
#' name keep their original values, even if the variables that supplied them have since changed.
#' `start` is not carried over, and a spectrum or loss that was left to the default is chosen again.
#'
#' Unless `data` is given, the observations are those of the original fit. A change of settings uses
#' the data stored in the fit. A change of formula, `weights`, `subset`, `offset`, `groups` or
#' `na.action` uses the original data if it still gives exactly those rows, and the stored data
#' otherwise. If the stored data lack a variable, there is an error of class
#' `lrisk_data_unavailable`.
#'
#' @param object A fit from [lrisk_fit()], [lrisk_fit_xy()] or [lrisk_shortfall()].
#' @param formula. A formula of changes, as for [update.formula()].
#' @param ... Named arguments of the function that made the fit. `NULL` restores a default.
#' @param evaluate A logical value: fit the model, or only return the changed call?
#' @return A fit, or a call.
#' @seealso [lrisk_saving] says what a fit stores. `vignette("inference", package = "lrisk")` uses
#'   `update()` to test nested models.
#' @examples
#' fit <- lrisk_fit(mpg ~ wt, mtcars)
#' update(fit, spectrum = extremile(2))
#' update(fit, . ~ . + hp)
#' @importFrom stats update
#' @export
update.lrisk_fit <- function(object, formula., ..., evaluate = TRUE) { # nolint: object_name_linter.
  object <- joint_model(object, "object")
  env <- parent.frame()
  changes <- check_changes(as.list(substitute(list(...)))[-1L], changeable_arguments(object))
  changes <- lapply(changes, without_source)
  formula <- if (!missing(formula.)) updated_formula(check_formula_fit(object), formula., env)
  call <- whole_call(object)
  call$start <- NULL
  if (!is.null(formula)) call$formula <- `attributes<-`(formula, NULL)
  call[names(changes)] <- changes
  call <- call[!vapply(call, is.null, NA)]
  if (!check_flag(evaluate, "evaluate")) {
    return(call)
  }

  # These are evaluated later, in the data.
  lazy <- if (!is_xy_fit(object)) row_arguments
  values <- list()
  for (i in which(!names(changes) %in% lazy)) {
    value <- ...elt(i)
    if (is.null(value) && names(changes)[i] %in% c(setting_names, "model", "intercept", "sparse")) {
      value <- default_argument(names(changes)[i], fitter_of(object))
    }
    values[names(changes)[i]] <- list(value)
  }
  settings <- updated_settings(object, values)
  if (!is.null(formula) && !"knots" %in% names(values)) {
    settings["knots"] <- list(carried_knots(settings$knots, formula))
  }
  change <- list(call = call, formula = formula, expressions = changes, values = values)
  parts <- read_spec(fit_spec(object, env, settings, change))
  fit_model(with_carried(parts, object, settings, values))
}

# The settings by column that the new `values` leave alone follow the columns that remain.
with_carried <- function(parts, object, settings, values) {
  if (!"penalty_factor" %in% names(values)) {
    parts$settings["penalty_factor"] <- list(carried_penalty_factor(object, parts$design))
  }
  for (side in setdiff(c("lower", "upper"), names(values))) {
    parts$settings[side] <- list(carried_bounds(settings[[side]], parts$design))
  }
  parts
}

#' @export
update.lrisk_shortfall_levels <- update.lrisk_fit

fitter_of <- function(fit) {
  if (is_xy_fit(fit)) lrisk_fit_xy else lrisk_fit
}

changeable_arguments <- function(fit) {
  estimator <- estimator_of(fit)
  known <- setdiff(names(formals(fitter_of(fit))), c("...", "formula"))
  if (!is.null(estimator$arguments)) {
    known <- intersect(known, c("data", "x", "y", estimator$arguments))
  }
  c(known, names(estimator$target))
}

check_changes <- function(changes, known) {
  given <- if (is.null(names(changes))) character(length(changes)) else names(changes)
  if (!all(given %in% known)) abort_unknown(setdiff(given, known), known)
  changes
}

# Constants that the change mentions take their present values; the others keep the fit's.
updated_formula <- function(fit, change, env) {
  change <- with_context(
    stats::as.formula(change, env), "`formula.` is not a formula", "lrisk_bad_argument"
  )
  env <- environment(change)
  mentioned <- Filter(function(name) exists(name, env), all.names(change))
  stats::update(fit_formula(fit, env, mentioned), without_source(change))
}

updated_settings <- function(fit, values) {
  arguments <- fit_settings(fit)
  arguments["start"] <- list(NULL)
  if (is.null(fit$call[["loss"]])) arguments["loss"] <- list(NULL)
  if (!is.null(fit$spectrum_reason)) arguments["spectrum"] <- list(NULL)
  arguments["dependent"] <- list(updated_dependent(fit, values))
  arguments[names(values)] <- values
  target <- updated_target(fit, arguments[["target"]], values)
  estimator_of(fit)$with_target(new_settings(arguments), target)
}

updated_target <- function(fit, target, values) {
  if (!is.null(values[["p"]]) && !is.null(values[["spectrum"]])) abort_two_targets()
  estimator <- estimator_of(fit)
  for (name in intersect(names(target), names(values))) {
    target[name] <- if (is.null(values[[name]])) estimator$target[name] else values[name]
  }
  if (!is.null(values[["p"]]) && is.null(values[["tail"]]) && is.null(fit$call[["tail"]])) {
    check_upper_is_meant(check_target(target)$p)
  }
  target
}

# Stored rows have lost their times, so only new data can show that they are no series. NULL looks
# at the rows again.
updated_dependent <- function(fit, values) {
  is_decided <- fit$dependent && !any(c("data", "y") %in% names(values))
  if (!is.null(fit$call[["dependent"]]) || is_decided) fit$dependent
}

carried_penalty_factor <- function(fit, design) {
  factor <- fit$penalty_factor
  if (fit$intercept != "none") factor <- factor[-1L]
  if (identical(coefficient_names(fit), design$names)) {
    unname(factor)
  } else if (any(names(factor) %in% design$names)) {
    factor[names(factor) %in% design$names]
  }
}

# The knots of a smooth that has gone go with it.
carried_knots <- function(knots, formula) {
  kept <- names(knots) %in% knot_names(stats::terms(formula, allowDotAsName = TRUE))
  if (any(kept)) knots[kept]
}
