# The specification of a refit, from what a fit stored.

#' The specification of a fit, with changes
#'
#' @param fit A list of class `lrisk_fit`.
#' @param env An environment: where to look for what the fit did not store.
#' @param settings A list from `new_settings()`.
#' @param change A list of the refit's `call` and, where they change, the `formula`, the
#'   `expressions` of other arguments, and the `values` of those that are not evaluated in the data.
#' @noRd
fit_spec <- function(fit, env, settings = fit_settings(fit),
                     change = list(call = whole_call(fit))) {
  data <- updated_value(change, "data", fit$shards$data)
  if (is.null(change$values)) check_not_table_fit(fit)
  if (needs_table(fit, change)) data <- find_table(fit, env)
  kind <- if (is_xy_fit(fit)) "matrix" else data_kind(data)
  rows <- switch(kind,
    matrix = refit_matrix(fit, change, env),
    frame = refit_frame(fit, change, env),
    shards = refit_shards(fit, data, change, env),
    table = refit_table(fit, data, change, env)
  )
  # Unless the data changes, its name means what it meant where the first fit was made.
  first <- if (!any(c("data", "x") %in% names(change$values))) call_scopes(fit, env)[1L]
  new_spec(kind, settings, rows, change$call, env, unique(c(first, list(env))))
}

updated_value <- function(change, name, otherwise) {
  if (name %in% names(change$values)) change$values[[name]] else otherwise
}

# Storage that was left open is chosen again for a changed model. Rows that are only read again keep
# theirs, so that the solver repeats its result.
updated_sparse <- function(fit, change) {
  is_open <- !is.null(change$values) && is.null(fit$call[["sparse"]])
  check_sparse(updated_value(change, "sparse", if (!is_open) fit_storage(fit)))
}

updated_group_weights <- function(fit, change, groups) {
  updated_value(change, "group_weights", if (!is.null(groups)) fit$group_weights)
}

# A choice that was left to the rule is made again only for other groups.
updated_fixed_groups <- function(fit, change, groups) {
  regrouped <- "groups" %in% names(change$expressions)
  kept <- !is.null(groups) && !(regrouped && is.null(fit$call[["fixed_groups"]]))
  check_fixed_groups(updated_value(change, "fixed_groups", if (kept) has_fixed_groups(fit)))
}

# The contrasts for a model whose `factors` are these.
updated_contrasts <- function(fit, change, factors) {
  kept <- !"data" %in% names(change$values) || !is.null(change$call[["contrasts"]])
  old <- fit$contrasts[intersect(names(fit$contrasts), factors)]
  updated_value(change, "contrasts", if (kept) old)
}

refit_matrix <- function(fit, change, env) {
  # Under `model = FALSE` the old rows are looked for only if some of them are still needed.
  delayedAssign("old", fit_matrix(fit, env))
  by_row <- function(name) {
    updated_value(change, name, if (has_rows(fit) || !is.null(fit$call[[name]])) old[[name]])
  }
  matrix_arguments(function(name) {
    switch(name,
      intercept = updated_value(change, name, fit$intercept != "none"),
      model = updated_value(change, name, keeps_rows(fit)),
      group_weights = updated_group_weights(fit, change, by_row("groups")),
      fixed_groups = updated_fixed_groups(fit, change, by_row("groups")),
      by_row(name)
    )
  })
}

refit_shards <- function(fit, shards, change, env) {
  formula <- if (is.null(change$formula)) fit_formula(fit, env) else change$formula
  extras <- shard_extras(row_expressions(change$call), shards, environment(formula), env)
  unchanged <- setdiff(names(fit$shards$extras), names(change$expressions))
  extras[unchanged] <- fit$shards$extras[unchanged]
  terms <- stats::terms(formula)
  predictors <- as.character(attr(terms, "variables"))[-1L][in_terms(terms)]
  list(
    formula = formula, data = shards, extras = extras,
    na.action = updated_value(change, "na.action", eval(change$call[["na.action"]], env)),
    contrasts = updated_contrasts(fit, change, predictors),
    model = check_flag(updated_value(change, "model", keeps_rows(fit)), "model"),
    sparse = updated_sparse(fit, change),
    group_weights = updated_group_weights(fit, change, extras$groups),
    fixed_groups = updated_fixed_groups(fit, change, extras$groups)
  )
}

changes_rows <- function(change) {
  !is.null(change$formula) ||
    any(c("data", row_arguments, "na.action") %in% names(change$expressions))
}

refit_frame <- function(fit, change, env) {
  frame <- if (changes_rows(change)) {
    updated_frame(fit, change, env)
  } else {
    same_frame(fit, fit_frame(fit, env), env)
  }
  list(
    frame = frame, contrasts = updated_contrasts(fit, change, categorical_predictors(frame)),
    model = check_flag(updated_value(change, "model", was_model_kept(fit)), "model"),
    sparse = updated_sparse(fit, change),
    group_weights = updated_group_weights(fit, change, frame[["(groups)"]]),
    fixed_groups = updated_fixed_groups(fit, change, frame[["(groups)"]])
  )
}

updated_frame <- function(fit, change, env) {
  formula <- if (is.null(change$formula)) fit_formula(fit, env) else change$formula
  # The changed call is evaluated in `env`, so the data counts only if it is found from there.
  source <- if ("data" %in% names(change$values)) {
    change$values
  } else {
    attr(original_frame(fit, list(env)), "source")
  }
  if (!is.null(source)) {
    return(call_frame(change$call, env, formula, source$data))
  }
  stored <- fit_frame(fit, env)
  # A new `subset` replaces the old one, and may ask for rows that were never stored.
  if ("subset" %in% names(change$expressions) && !is.null(fit$call[["subset"]])) {
    abort_unavailable("The fit stored only the rows of its own `subset`")
  }
  kept <- as.list(environment(fit$terms), all.names = TRUE)
  changed <- Filter(function(name) {
    !is.function(kept[[name]]) && !identical(kept[[name]], get0(name, environment(formula)))
  }, names(kept))
  reuse_frame(fit, stored, formula, change$expressions, env, changed)
}
