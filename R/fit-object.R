# A fit is a plain list. Every field is always present, even if NULL, so `$` never matches in part.
# Values by row are stored unnamed and unpadded; the methods add both.
new_fit <- function(design, settings, solution, origin) {
  if (!is.null(design$unknown_x)) {
    # A mark for each row recycles over the columns of a matrix.
    solution$linear_predictors[design$unknown_x] <- NA
    solution$losses[design$unknown_x] <- NA
  }
  y <- design$y
  if (!is.null(design$unknown_y)) {
    y[design$unknown_y] <- NA
    solution$losses[design$unknown_y] <- NA
  }
  if (is.null(solution$by_group)) {
    solution["by_group"] <- list(group_table(design, solution$losses, solution$risk_weights))
  }
  fit <- c(
    solution,
    settings[setdiff(names(settings), names(solution))],
    list(
      requested_solver = settings$solver,
      y = y, weights = design$weights, offset = design$offset, classes = design$classes,
      nobs = count_rows(design), groups = design$groups, group_weights = design$group_weights,
      fixed_groups = design$fixed_groups,
      counts = design$counts, trial_weights = design$trial_weights, ntrials = count_trials(design),
      intercept = design$intercept, coefficient_terms = design$terms,
      xlevels = design$xlevels, contrasts = design$contrasts, sparse = is_sparse(design$x),
      smooths = design$smooths, sp = smoothing_parameters(design$smooths)
    ),
    origin,
    list(format_version = format_version)
  )
  if (is_remote(design$x)) fit[fit_row_fields] <- list(NULL)
  class(fit) <- "lrisk_fit"
  fit
}

count_rows <- function(design) {
  UseMethod("count_rows")
}

#' @export
count_rows.default <- function(design) {
  if (is.null(active_rows(design$weights))) {
    length(design$y)
  } else {
    sum(design$weights > 0)
  }
}

# An origin holds what a fit remembers of where its rows came from.
new_origin <- function(call, row_names, terms = NULL, inputs = NULL, na_action = NULL, model = NULL,
                       fingerprint = NULL, x = NULL, response = NULL, shards = NULL,
                       variables = NULL) {
  list(
    call = call, row_names = row_names, terms = terms, inputs = inputs, na.action = na_action,
    model = model, fingerprint = fingerprint, x = x, response = response, shards = shards,
    variables = variables
  )
}

frame_origin <- function(frame, call, model = TRUE, variables = NULL) {
  if (!model && !is.null(variables)) variables$columns <- list()
  inputs <- attr(frame, "inputs")
  attr(frame, "inputs") <- NULL
  new_origin(
    call, attr(frame, "row.names"), attr(frame, "terms"), inputs, attr(frame, "na.action"),
    model = if (model) frame, fingerprint = if (!model) frame_fingerprint(frame),
    variables = variables
  )
}

xy_origin <- function(design, y, call) {
  new_origin(call, rownames(design$x), x = design$x, response = y)
}

# A field that a saved fit lacks is NULL.
fit_origin <- function(fit) {
  lapply(stats::setNames(nm = names(new_origin(NULL, NULL))), function(name) fit[[name]])
}

is_xy_fit <- function(fit) {
  is.null(fit$terms)
}

coefficient_names <- function(fit) {
  if (is.matrix(fit$coefficients)) rownames(fit$coefficients) else names(fit$coefficients)
}

check_fit <- function(fit, name = "fit") {
  if (!inherits(fit, "lrisk_fit")) {
    abort_argument("`", name, "` must come from lrisk_fit(), not be ", describe_value(fit), ".")
  }
  check_model(fit, name)
}

is_model <- function(x) {
  inherits(x, c("lrisk_fit", "lrisk_shortfall"))
}

# A fit or a shortfall, in today's format.
check_model <- function(fit, name = "fit") {
  if (has_levels(fit)) {
    abort_argument("This takes one level of a shortfall. Choose it with lrisk_extract(fit, p = ).")
  }
  if (!is_model(fit)) {
    abort_argument(
      "`", name, "` must come from lrisk_fit() or lrisk_shortfall(), not be ", describe_value(fit),
      "."
    )
  }
  check_format(fit, "fit")
  # A saved fit's sparse matrix has no methods until its package is loaded.
  if (isTRUE(fit$sparse)) loadNamespace("Matrix")
  if (is_shortfall(fit)) upgrade_shortfall(fit) else fit
}

# A saved fit may lack the newer settings.
stored_settings <- function(model) {
  settings <- stats::setNames(unclass(model)[setting_names], setting_names)
  if (is.null(settings$smooth_penalty)) settings$smooth_penalty <- 1
  settings
}

fit_settings <- function(fit) {
  settings <- stored_settings(fit)
  settings$solver <- fit$requested_solver
  settings$loss <- upgrade_loss(fit$loss)
  if (is_shortfall(fit)) settings$target <- unclass(fit)[target_fields]
  settings
}

# The design that the fit was solved on. `env` is where to look for data that it did not store.
fit_design <- function(fit, env = parent.frame()) {
  if (!is.null(fit[["gathered"]])) {
    return(fit$gathered$design)
  }
  design <- without_count_warnings(if (is_xy_fit(fit)) {
    xy_design(
      fit$x, fit$response, fit$loss, given_weights(fit), fit$offset, fit$intercept != "none",
      fit$groups, fit$group_weights
    )
  } else {
    frame_design(
      fit_frame(fit, env), fit$loss, fit$contrasts, isTRUE(fit$sparse), fit$group_weights,
      fit[["smooths"]]
    )
  })
  with_fixed_groups(design, has_fixed_groups(fit))
}

# The same for another solve, for which the rows may stay on workers.
refit_design <- function(fit, env) {
  if (has_rows(fit)) fit_design(fit, env) else read_spec(fit_spec(fit, env))$design
}

# Whether the rows of a fit, or of its summary, are in this process.
has_rows <- function(fit) {
  is.null(fit$shards)
}

# A fit stores no design, so its generics dispatch on this empty one of the same class.
design_prototype <- function(fit) {
  if (has_rows(fit)) list() else as_sharded_design(list())
}

has_worker_weights <- function(fit) {
  !is.null(fit$shards$extras$weights)
}

check_has_rows <- function(fit) {
  if (!has_rows(fit)) {
    abort_unsupported(
      "This needs the fit's rows, which stay on the workers. Use predict() with `newdata`. While ",
      "the shards are loaded, summary() and vcov() give standard errors."
    )
  }
  fit
}

fit_frame <- function(fit, env) {
  check_has_rows(fit)
  if (!is.null(fit$model)) {
    return(fit$model)
  }
  original <- original_data(fit, env)
  if (is.null(original)) abort_unavailable("The fit was made with `model = FALSE`")
  structure(original$frame, terms = fit$terms, inputs = NULL)
}

# The data that the fit's call names and its frame, if they still give exactly the fit's rows.
# Otherwise NULL.
original_data <- function(fit, env) {
  found <- tryCatch(
    suppressWarnings({
      data <- eval(fit$call[["data"]], env)
      list(data = data, frame = call_frame(fit$call, env, fit_formula(fit, env), data))
    }),
    error = function(error) if (is_time_limit(error)) stop(error)
  )
  same <- !is.null(found) && if (is.null(fit$model)) {
    isTRUE(all.equal(frame_fingerprint(found$frame), fit$fingerprint, tolerance = 1e-14))
  } else {
    identical(c(found$frame), c(fit$model))
  }
  if (same) found
}

# The fit's formula, seeing its own constants first and `env` after them.
fit_formula <- function(fit, env, without = character()) {
  formula <- stats::formula(fit$terms)
  kept <- as.list(environment(fit$terms), all.names = TRUE)
  environment(formula) <- list2env(kept[setdiff(names(kept), without)], parent = env)
  formula
}

# A few numbers for each column, which change if a value changes or moves.
frame_fingerprint <- function(frame) {
  lapply(frame, function(x) {
    labels <- if (is_categorical(x)) observed_levels(x)
    values <- as.double(if (is.null(labels)) x else match_levels(x, labels))
    list(labels, length(values), sum(values * cos(seq_along(values))))
  })
}

abort_unavailable <- function(reason) {
  abort(
    paste0(
      reason, ", and its data has gone or changed. Fit again, or pass `data` to update()."
    ),
    "lrisk_data_unavailable"
  )
}
