# A fit's rows. They are in the fit, or on its shards, or under `model = FALSE` in the user's data.
# That data is read only if it still gives exactly the fit's rows. `env` is where to look for it,
# after the place where the fit was made.

has_rows <- function(fit) {
  !is.null(fit[["y"]])
}

# What is left of a fit under `model = FALSE`.
without_rows <- function(fit, design) {
  if (is.null(fit$column_means)) fit$column_means <- design_means(design)
  fit[c(fit_row_fields, "by_group")] <- list(NULL)
  fit
}

#' A fit with its rows
#'
#' @param fit A fit or a shortfall.
#' @param env An environment: where to look for data.
#' @return The fit, with a value for each row in its `fit_row_fields`. If those had to be found
#'   again, it also has the `gathered` parts of `read_spec()`.
#' @noRd
with_rows <- function(fit, env = globalenv()) {
  fit <- check_model(fit)
  if (has_rows(fit)) {
    return(fit)
  }
  spec <- fit_spec(fit, env)
  spec$rows$model <- TRUE
  parts <- gather_parts(suppressWarnings(read_spec(spec), "lrisk_warning"))
  solution <- repeated_solution(fit, parts$design)
  rows <- row_results(parts$design, c(solution, fit["null_vectors"]))
  if (is_sharded(fit)) {
    left_out <- setdiff(seq_len(parts$source$count), parts$source$rows)
    parts$origin[c("row_names", "na.action")] <- list(
      parts$source$rows, if (length(left_out) > 0L) structure(left_out, class = "omit")
    )
  }
  found <- c(rows, parts$origin[c("model", "variables", "x", "response", "row_names", "na.action")])
  fit[c(names(found), "gathered")] <- c(found, list(parts))
  fit
}

# The same, or the fit as it is if its rows cannot be had.
with_available_rows <- function(fit, env) {
  tryCatch(with_rows(fit, env), lrisk_data_unavailable = function(error) check_model(fit))
}

# A fit's solution on its `design`. The risk weights that share out tied losses are known only to
# the exact solver, which is therefore run again. From the same start it repeats every bit; on
# shards, where steps are costly, it starts from the fit.
repeated_solution <- function(fit, design) {
  settings <- fit_settings(fit)
  settings$control$progress <- FALSE
  if (fit$solver != "newton" || !is_solved(fit$gap, fit$control)) {
    return(solution_at(fit$coefficients, estimator_of(fit)$equations(design, fit), settings))
  }
  if (is_sharded(fit)) settings$start <- check_start(fit$coefficients, design)
  solution <- suppressWarnings(solve_model(design, settings), "lrisk_warning")
  if (is_sharded(fit)) {
    solution$linear_predictors <- unname(design_predictor(design, fit$coefficients))
  }
  solution
}

# The values by row that these `coefficients` give.
solution_at <- function(coefficients, design, settings) {
  outcomes <- outcome_design(design)
  eta <- unname(design_predictor(outcomes, coefficients))
  losses <- row_losses(design$loss, outcomes$y, eta)
  counted <- active_design(outcomes)
  rows <- if (is.null(outcomes$weights)) seq_along(losses) else which(outcomes$weights > 0)
  q <- replace(numeric(length(losses)), rows, row_risk_weights(counted, losses[rows], settings))
  solution <- list(
    coefficients = coefficients, linear_predictors = eta, losses = losses, risk_weights = q
  )
  fold_outcomes(solution, design)
}

# The design that the fit was solved on. On shards its matrix stays with the workers.
fit_design <- function(fit, env = parent.frame()) {
  if (!is.null(fit[["gathered"]])) {
    return(fit$gathered$design)
  }
  if (is_sharded(fit)) {
    return(gather_parts(read_spec(fit_spec(fit, env)))$design)
  }
  design <- without_count_warnings(if (is_xy_fit(fit)) {
    arguments_design(fit, fit_matrix(fit, env))
  } else {
    frame_design(
      fit_frame(fit, env), fit$loss, fit$contrasts, fit_storage(fit), fit$group_weights, fit$smooths
    )
  })
  with_fixed_groups(design, has_fixed_groups(fit))
}

# The same where the predictors themselves are needed.
local_design <- function(fit, env) {
  fit_design(check_not_sharded(fit), env)
}

check_not_sharded <- function(fit) {
  if (is_sharded(fit)) check_supports(fit, "predictors") else fit
}

# The `x`, `y`, `weights`, `offset` and `groups` of a matrix fit.
fit_matrix <- function(fit, env) {
  if (has_rows(fit)) {
    return(list(
      x = fit$x, y = fit$response, weights = given_weights(fit), offset = fit$offset,
      groups = fit$groups
    ))
  }
  arguments <- as.list(whole_call(fit))[c("x", "y", "weights", "offset", "groups")]
  names(arguments) <- c("x", "y", "weights", "offset", "groups")
  found <- find_original(call_scopes(fit, env), function(scope) {
    values <- lapply(arguments, eval, scope)
    found <- matrix_fingerprint(arguments_design(fit, values))
    if (is_same_fingerprint(found, fit$fingerprint)) values
  })
  if (is.null(found)) abort_unavailable("The fit was made with `model = FALSE`")
  found
}

arguments_design <- function(fit, values) {
  xy_design(
    values$x, values$y, fit$loss, values$weights, values$offset, fit$intercept != "none",
    values$groups, fit$group_weights
  )
}

# The model frame of a formula fit, with the attribute "variables".
fit_frame <- function(fit, env) {
  check_not_table_fit(check_not_sharded(fit))
  if (!is.null(fit$model)) {
    return(`attr<-`(fit$model, "variables", fit$variables))
  }
  frame <- original_frame(fit, call_scopes(fit, env))
  if (is.null(frame)) abort_unavailable("The fit was made with `model = FALSE`")
  attributes(frame)[c("terms", "inputs", "source")] <- list(fit$terms, NULL, NULL)
  frame
}

# The first result of `read(scope)` that is not NULL. A scope in which it fails has no such data.
# Data that is drawn at random does not come out the same, and leaves the user's seed alone.
find_original <- function(scopes, read) {
  for (scope in scopes) {
    found <- try_or(with_stream(fixed_stream, suppressWarnings(read(scope))))
    if (!is.null(found)) {
      return(found)
    }
  }
  NULL
}

# The formula_frame() of the data that the fit's call names, if that still gives exactly the fit's
# rows in one of the `scopes`. Otherwise NULL.
original_frame <- function(fit, scopes) {
  call <- whole_call(fit)
  expected <- if (is.null(fit$model)) fit$fingerprint else frame_fingerprint(fit$model)
  find_original(scopes, function(scope) {
    frame <- call_frame(call, scope, fit_formula(fit, scope), eval(call[["data"]], scope))
    found <- frame_fingerprint(frame)
    if (!is_same_fingerprint(found, expected[names(found)])) {
      return(NULL)
    }
    attr(frame, "source")$scope <- scope
    frame
  })
}

# The fit's formula, seeing its own constants first and `env` after them. Constants that are named
# in `without` are looked up afresh.
fit_formula <- function(fit, env, without = character()) {
  formula <- stats::formula(fit$terms)
  kept <- environment(fit$terms)
  scope <- tryCatch(environment(fit_terms(fit)), lrisk_data_unavailable = function(error) kept)
  if (identical(scope, kept)) {
    constants <- as.list(kept, all.names = TRUE)
    scope <- list2env(constants[setdiff(names(constants), without)], parent = env)
    attr(scope, "cut") <- fit$inputs$cut
  }
  environment(formula) <- scope
  formula
}

#' Variables of the rows that a fit was made on
#'
#' Other packages read variables that a model frame lacks: emmeans needs the `x` of log(x), which a
#' fit keeps, and sandwich the `id` of `cluster = ~id`, which is read from the user's data.
#'
#' @param fit A formula fit or a shortfall.
#' @param names A character vector: the variables.
#' @param advice A string: what the user can do if one of them cannot be known.
#' @param env An environment: where to look for data.
#' @return A data frame with the fit's rows.
#' @noRd
fit_variables <- function(fit, names, advice, env = globalenv()) {
  columns <- if (!is.null(check_not_sharded(fit)$model)) stored_variables(fit)
  lacking <- setdiff(names, names(columns))
  rows <- fit$row_names
  if (length(lacking) > 0L || is.null(rows)) {
    frame <- original_frame(fit, data_scopes(fit, env))
    columns <- c(columns, source_variables(attr(frame, "source"), lacking))
    if (is.null(rows)) rows <- attr(frame, "row.names")
  }
  lost <- setdiff(names, names(columns))
  if (length(lost) > 0L) {
    abort(
      paste0(
        "The fit did not store ", enumerate(lost), ", and its data lacks that, or has gone or ",
        "changed. ", advice
      ),
      "lrisk_data_unavailable"
    )
  }
  structure(columns[names], names = names, class = "data.frame", row.names = rows)
}

# The call_scopes() from which columns that the fit did not use may be read. If its data was local,
# a namesake in the workspace may have the fit's rows and yet differ in those.
data_scopes <- function(fit, env) {
  could_hold_data <- function(scope) !fit$local_data || is_local(whole_call(fit)[["data"]], scope)
  Filter(could_hold_data, call_scopes(fit, env))
}

# All the columns of the fit's data, for its rows; or NULL if that cannot be had.
data_variables <- function(fit, env = globalenv()) {
  source <- attr(original_frame(fit, data_scopes(fit, env)), "source")
  if (is.list(source$data)) source_variables(source, setdiff(names(source$data), c("", NA)))
}

# The variables that a fit holds, with a value for each of its rows.
stored_variables <- function(fit, env = globalenv()) {
  columns <- as.list(stored_data(fit_frame(fit, env)))
  columns[is_data_column(fit, names(columns)) | names(columns) %in% names(fit$variables)]
}

# Those of `names` that the `source` of an original_frame() has, for the frame's rows.
source_variables <- function(source, names) {
  if (is.null(source)) {
    return(NULL)
  }
  found <- variable_values(names, source$data, source$scope)
  lapply(Filter(function(x) is.atomic(x) && NROW(x) == source$count, found), take_rows, source$rows)
}

# A field by row of a result that cannot find its rows again, such as a portfolio.
kept_rows <- function(result, field) {
  if (NROW(result[[field]]) == 0L) {
    abort(
      "This needs values by row, and the result was made with `model = FALSE`, which keeps none.",
      "lrisk_data_unavailable"
    )
  }
  result[[field]]
}

# The model frame, with the variables of the expression `extras` and the columns that it makes.
expanded_frame <- function(fit, extras, env = globalenv()) {
  frame <- fit_frame(fit, env)
  wanted <- as.list(attr(stats::terms(stats::as.formula(call("~", extras))), "variables"))[-1L]
  # Any other name, such as the `d` of d$id, is no column and belongs to whoever wrote `extras`.
  reads <- setdiff(expression_variables(extras), names(Filter(is.list, fit$inputs$prototypes)))
  names <- union(
    vapply(Filter(is.name, wanted), as.character, ""), reads[is_data_column(fit, reads)]
  )
  variables <- fit_variables(fit, names, "Give the values as a vector, not as a formula.", env)
  frame[names] <- variables
  for (expr in Filter(is.call, wanted)) {
    if (all(expression_variables(expr) %in% names)) {
      frame[[deparse1(expr)]] <- eval(expr, variables, environment(fit$terms))
    }
  }
  frame
}
