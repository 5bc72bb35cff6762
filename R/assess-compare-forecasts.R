# What lrisk_compare() gives for estimators that have a score of their own.

is_forecaster <- function(model) {
  has_levels(model) || has_own_score(model)
}

# `given` names the arguments of the call.
check_forecasters <- function(fits, given) {
  if (!all(vapply(fits, is_forecaster, NA))) {
    abort_argument("A shortfall can be compared only with other shortfalls.")
  }
  unused <- intersect(given, c("spectrum", "loss", "groups", "group_weights", "fixed_groups"))
  if (length(unused) > 0L) {
    abort_argument(
      "Shortfalls have their own score, and take no ", enumerate(unused, last = "or"), "."
    )
  }
  tails <- lapply(fits, function(fit) unclass(joint_model(fit))[c("p", "tail")])
  if (length(unique(tails)) > 1L) {
    abort_argument("The shortfalls have different levels or tails, so they cannot be compared.")
  }
}

# `given` has the new rows' `y` and `offset`, each of which may be NULL.
compare_levels <- function(fits, newdata, given, weights, level, env) {
  levels <- lapply(fits, level_fits)
  at_level <- function(k) lapply(levels, `[[`, k)
  designs <- forecast_designs(at_level(1L), newdata, given)
  first <- levels[[1L]]
  training <- fit_design(first[[1L]], env)
  tables <- lapply(seq_along(first), function(k) {
    # Every level leaves out the same rows.
    suppressWarnings(
      compare_forecasts(at_level(k), designs, training, weights, level),
      if (k > 1L) "lrisk_rows_dropped" else character()
    )
  })
  if (length(tables) == 1L) tables[[1L]] else bind_levels(fits[[1L]]$p, tables)
}

# One data frame from the `tables` of the levels `p`.
bind_levels <- function(p, tables) {
  rows <- do.call(Map, c(list(c), unname(tables)))
  list2DF(c(list(p = rep(p, vapply(tables, nrow, 0L))), rows))
}

# The new rows, with their response, as each fit codes them.
forecast_designs <- function(fits, newdata, given) {
  check_new_response(fits, given$y)
  if (!is.null(given$offset) && !any(vapply(fits, takes_offset, NA))) {
    check_offset_wanted(fits[[1L]], newdata)
  }
  designs <- lapply(fits, function(fit) {
    response <- if (is_xy_fit(fit)) given$y else TRUE
    newdata_design(fit, newdata, response, if (takes_offset(fit)) given$offset)
  })
  if (length(unique(lapply(designs, `[[`, "y"))) > 1L) {
    abort_argument("The fits have different responses, so their scores cannot be compared.")
  }
  designs
}

# The baseline is fitted to the `training` design of the first fit.
compare_forecasts <- function(fits, designs, training, weights, level) {
  settings <- fit_settings(fits[[1L]])
  estimator <- estimator_of(settings)
  forecasts <- Map(function(fit, design) estimator_of(fit)$forecast(fit, design), fits, designs)
  if (!is.null(estimator$baseline)) {
    baseline <- estimator$baseline(training, designs[[1L]], settings)
    forecasts <- c(forecasts, list(constant = baseline))
  }
  y <- designs[[1L]]$y
  parts <- lapply(forecasts, function(forecast) list(y = y, eta = do.call(cbind, forecast)))
  rows <- scored_rows(parts, check_loss("squared"), weights, list())
  y <- y[rows$rows]
  kept <- lapply(unname(forecasts), lapply, `[`, rows$rows)
  scores <- do.call(cbind, lapply(kept, estimator$score, y, rows$weights, settings$target))
  check_finite(scores, "A score", rows$rows, "Its prediction overflows.")
  table <- paired_table(scores, rows, uniform(), level)
  diagnostics <- if (!is.null(estimator$diagnostics)) {
    by_row <- do.call(Map, c(list(cbind), lapply(kept, estimator$diagnostics, y, settings$target)))
    lapply(by_row, held_out_risks, rows, uniform())
  }
  model <- make.unique(names(forecasts), " ")
  list2DF(c(list(model = model), diagnostics, list(score = table$risk), table[-1L]))
}
