# The roll of a fit or a shortfall. Its *source* has the `fit`, the `settings` and `env` of its
# refits, and the `values` by row: the `data`, or the arguments of a matrix fit.

#' @export
roll_forward.default <- function(object, data, plan, given) { # nolint: object_name_linter.
  if (!is_model(object) && !has_levels(object)) {
    abort_argument(
      "`object` must come from lrisk_fit(), lrisk_shortfall() or lrisk_portfolio(), or be a ",
      "function that gives holdings, not ", describe_value(object), "."
    )
  }
  fit <- joint_model(object, "object")
  source <- list(
    fit = fit, settings = replicate_settings(updated_settings(fit, list()), plan$cluster),
    values = if (is_xy_fit(fit)) {
      rolled_matrix(fit, data, given)
    } else {
      rolled_frame(fit, data, given, plan$env)
    },
    # A function's frame is not sent to other processes.
    env = if (is.null(plan$cluster) || is.numeric(plan$cluster)) plan$env else globalenv()
  )
  observed <- lapply(observed_columns(source), take_rows, plan$later)
  source["shared"] <- list(shared_rows(source))
  outcomes <- run_tasks(
    seq_len(nrow(plan$blocks)), refit_block, list(plan$blocks, source), plan$cluster,
    random = is_searched(fit) || fit$solver != "newton"
  )
  forecasts <- bind_forecasts(report_refits(outcomes, plan$blocks), plan$blocks)
  new_roll(
    if (has_own_score(fit)) "shortfall" else "fit", plan, outcomes,
    c(observed["y"], forecasts, observed[-1L]), names(forecasts),
    call = fit$call, loss = fit$loss, target = source$settings[["target"]],
    spectrum = if (!has_own_score(fit)) fit$spectrum, group_weights = fit$group_weights,
    fixed_groups = if (has_groups(fit)) has_fixed_groups(fit)
  )
}

# The `k`th refit's `coefficients`, `gap` and whether it `converged`, and its `forecast`.
refit_block <- function(k, blocks, source) {
  rows <- block_rows(blocks, k)
  block <- shared_block(source, rows)
  parts <- if (is.null(block)) read_window(source, cut_spec(source, rows$window)) else block$parts
  model <- fit_model(parts)
  fits <- level_fits(model)
  if (!identical(fits[[1L]]$classes, source$fit$classes)) {
    abort_data(
      "The window has the classes ", enumerate(fits[[1L]]$classes, "\""), ", and the model has ",
      enumerate(source$fit$classes, "\""), "."
    )
  }
  list(
    coefficients = flat_coefficients(model), converged = model$converged,
    # A search has only the gap of its last step, which certifies no optimum.
    gap = if (!is_searched(model)) model$gap,
    forecast = if (is.null(block)) {
      forecast_rows(fits, source$values, rows$later)
    } else {
      design_forecast(fits, block$design)
    }
  )
}

# design_forecast() for these `rows` of the `values`. A new level spoils its own rows only.
forecast_rows <- function(fits, values, rows) {
  fit <- fits[[1L]]
  later <- lapply(values, take_rows, rows)
  response <- has_own_score(fit)
  if (response && is_xy_fit(fit)) response <- later$y
  later_design <- function(data) {
    tryCatch(newdata_design(fit, data, response, later$offset), lrisk_new_level = function(error) {
      is_new <- rows_with_level(error, data, fit)
      warn(error$message, "lrisk_new_level")
      data[is_new, ] <- NA
      later_design(data)
    })
  }
  design_forecast(fits, later_design(later[[1L]]))
}

# The rows of `data` that raised this `error` on a new level, which is a column's or a term's.
rows_with_level <- function(error, data, fit) {
  column <- data[[error$column]]
  if (is.null(column)) column <- new_frame(fit, data)[[error$column]]
  is_new <- as.character(column) %in% error$levels
  if (!any(is_new)) stop(error)
  is_new
}

# A named list of matrices with a row for each of the design's, and a column for each level or
# class. `fits` has the model of each level.
design_forecast <- function(fits, design) {
  fit <- fits[[1L]]
  if (!has_own_score(fit)) {
    means <- as.matrix(inverse_link(fit$loss, estimable_predictor(design, fit)))
    return(list(prediction = `colnames<-`(means, if (ncol(means) > 1L) fit$classes)))
  }
  forecasts <- sort_levels(lapply(fits, estimator_of(fit)$forecast, design), fit)
  do.call(Map, c(list(cbind), forecasts))
}

# The forecasts of all later rows, as vectors where they have one column.
bind_forecasts <- function(outcomes, blocks) {
  forecasts <- lapply(outcomes, function(outcome) outcome$value$forecast)
  model <- Find(Negate(is.null), forecasts)
  for (k in which(lengths(forecasts) == 0L)) {
    forecasts[[k]] <- lapply(model, take_rows, NA_integer_ + blocks$first[k]:blocks$last[k])
  }
  lapply(stats::setNames(nm = names(model)), function(field) {
    values <- do.call(rbind, lapply(forecasts, `[[`, field))
    if (ncol(values) == 1L) as.vector(values) else `rownames<-`(values, NULL)
  })
}
