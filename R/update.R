#' Refit with changes
#'
#' Fits the model again with other settings, another formula or other data. Settings that are not
#' named keep the values that they had, whatever has since become of the variables that gave them.
#' `start` is not carried over.
#'
#' Unless `data` is given, the rows are those of the original fit. A change of settings uses the
#' stored rows. A change of formula, `weights`, `subset`, `offset`, `groups` or `na.action` uses the
#' original data if it still gives exactly those rows, and the stored rows otherwise. If they lack a
#' variable, the error has the class `lrisk_data_unavailable`.
#'
#' @param object A fit from [lrisk_fit()] or [lrisk_fit_xy()].
#' @param formula. A formula of changes, as for [update.formula()].
#' @param ... Named arguments of the function that made the fit. `NULL` restores a default.
#' @param evaluate A logical value: fit the model, or only return the changed call?
#' @return A fit, or a call.
#' @examples
#' fit <- lrisk_fit(mpg ~ wt, mtcars)
#' update(fit, spectrum = extremile(2))
#' update(fit, . ~ . + hp)
#' @importFrom stats update
#' @export
update.lrisk_fit <- function(object, formula., ..., evaluate = TRUE) { # nolint: object_name_linter.
  check_fit(object, "object")
  env <- parent.frame()
  fitter <- if (is_xy_fit(object)) lrisk_fit_xy else lrisk_fit
  changes <- check_changes(as.list(substitute(list(...)))[-1L], fitter)
  formula <- if (!missing(formula.)) updated_formula(check_formula_fit(object), formula., env)
  call <- object$call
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
      value <- eval(formals(fitter)[[names(changes)[i]]])
    }
    values[names(changes)[i]] <- list(value)
  }
  settings <- updated_settings(object, values)
  refit <- if (is_xy_fit(object)) {
    updated_xy(object, values, settings$loss, call)
  } else {
    rows_updater(object, values)(object, formula, changes, values, settings$loss, call, env)
  }
  if (!"penalty_factor" %in% names(values)) {
    settings["penalty_factor"] <- list(carried_penalty_factor(object, refit$design))
  }
  fit_model(refit$design, settings, refit$origin)
}

check_changes <- function(changes, fitter) {
  known <- setdiff(names(formals(fitter)), c("...", "formula"))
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
  stats::update(fit_formula(fit, env, mentioned), change)
}

updated_settings <- function(fit, values) {
  arguments <- fit_settings(fit)
  arguments["start"] <- list(NULL)
  if (is.null(fit$call[["loss"]])) arguments["loss"] <- list(NULL)
  arguments[names(values)] <- values
  new_settings(arguments)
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

updated_xy <- function(fit, values, loss, call) {
  data <- list(
    x = fit$x, y = fit$response, weights = fit$weights, offset = fit$offset,
    intercept = fit$intercept != "none", groups = fit$groups
  )
  data[names(values)] <- values
  intercept <- check_flag(data$intercept, "intercept")
  design <- xy_design(
    data$x, data$y, loss, data$weights, data$offset, intercept, data$groups,
    updated_group_weights(fit, values, data$groups)
  )
  list(design = design, origin = xy_origin(design, data$y, call))
}

updated_group_weights <- function(fit, values, groups) {
  updated_value(values, "group_weights", if (!is.null(groups)) fit$group_weights)
}

updated_value <- function(values, name, otherwise) {
  if (name %in% names(values)) values[[name]] else otherwise
}

rows_updater <- function(fit, values) {
  if (is_shards(updated_value(values, "data", fit$shards$data))) updated_shards else updated_rows
}

# The contrasts for a model whose `factors` are these.
updated_contrasts <- function(fit, values, call, factors) {
  kept <- !"data" %in% names(values) || !is.null(call[["contrasts"]])
  old <- fit$contrasts[intersect(names(fit$contrasts), factors)]
  updated_value(values, "contrasts", if (kept) old)
}

updated_shards <- function(fit, formula, changes, values, loss, call, env) {
  shards <- updated_value(values, "data", fit$shards$data)
  if (is.null(formula)) formula <- fit_formula(fit, env)
  extras <- shard_extras(call, shards, environment(formula), env)
  unchanged <- setdiff(names(fit$shards$extras), names(changes))
  extras[unchanged] <- fit$shards$extras[unchanged]
  terms <- stats::terms(formula)
  predictors <- as.character(attr(terms, "variables"))[-1L][in_terms(terms)]
  request <- list(
    formula = formula, extras = extras,
    na.action = updated_value(values, "na.action", eval(call[["na.action"]], env)),
    contrasts = updated_contrasts(fit, values, call, predictors),
    sparse = updated_value(values, "sparse", fit$sparse),
    group_weights = updated_group_weights(fit, values, extras$groups)
  )
  sharded_model(shards, request, loss, call, env)
}

updated_rows <- function(fit, formula, changes, values, loss, call, env) {
  same_rows <- is.null(formula) &&
    !any(c("data", row_arguments, "na.action") %in% names(changes))
  frame <- if (same_rows) {
    structure(fit_frame(fit, env), inputs = fit$inputs)
  } else {
    if (is.null(formula)) formula <- fit_formula(fit, env)
    updated_frame(fit, formula, changes, values, call, env)
  }
  contrasts <- updated_contrasts(fit, values, call, categorical_predictors(frame))
  model <- check_flag(updated_value(values, "model", is.null(fit$fingerprint)), "model")
  sparse <- updated_value(values, "sparse", isTRUE(fit$sparse))
  group_weights <- updated_group_weights(fit, values, frame[["(groups)"]])
  design <- frame_design(frame, loss, contrasts, check_flag(sparse, "sparse"), group_weights)
  list(design = design, origin = frame_origin(frame, call, model))
}

updated_frame <- function(fit, formula, changes, values, call, env) {
  source <- if ("data" %in% names(values)) values else original_data(fit, env)
  if (!is.null(source)) {
    return(call_frame(call, env, formula, source$data))
  }
  if (is.null(fit$model)) abort_unavailable("The fit was made with `model = FALSE`")
  # A new `subset` replaces the old one, and may ask for rows that were never stored.
  if ("subset" %in% names(changes) && !is.null(fit$call[["subset"]])) {
    abort_unavailable("The fit stored only the rows of its own `subset`")
  }
  kept <- as.list(environment(fit$terms), all.names = TRUE)
  changed <- Filter(function(name) {
    !is.function(kept[[name]]) && !identical(kept[[name]], get0(name, environment(formula)))
  }, names(kept))
  reuse_frame(fit, formula, changes, env, changed)
}
