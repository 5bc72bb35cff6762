# What lrisk_compare() gives for estimators that have a score of their own.

is_forecaster <- function(model) {
  has_levels(model) || has_own_score(model) || is_predictions(model) && model$kind == "shortfall"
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
}

# The fields of a target that say what is forecast, and not how it was fitted.
forecast_aim <- function(target) {
  target[setdiff(names(target), c("method", "link"))]
}

# The target that all the models have, and that any `p` and `tail` give.
compared_target <- function(new) {
  targets <- Filter(length, lapply(new$models, function(model) {
    if (is_predictions(model)) model$target else fit_settings(joint_model(model))$target
  }))
  given <- Filter(Negate(is.null), new[c("p", "tail")])
  if (length(given) > 0L || length(targets) == 0L) {
    usual <- c(targets, list(two_step_estimator()$target))[[1L]]
    targets <- c(targets, list(check_target(replace(usual, names(given), given))))
    if (length(targets) == 1L && is.null(given$tail)) check_upper_is_meant(targets[[1L]]$p)
  }
  if (length(unique(lapply(targets, forecast_aim))) > 1L) {
    abort_argument("The shortfalls have different levels or tails, so they cannot be compared.")
  }
  targets[[1L]]
}

number_of_levels <- function(target) {
  if (is.numeric(target$p)) length(target$p) else 1L
}

level_target <- function(target, k) {
  if (number_of_levels(target) > 1L) replace(target, "p", target$p[k]) else target
}

compare_levels <- function(new, level, env) {
  target <- compared_target(new)
  check_new_response(new$models, new$y)
  is_given <- vapply(new$models, is_predictions, NA)
  levels <- lapply(new$models[!is_given], level_fits)
  designs <- if (!all(is_given)) forecast_designs(lapply(levels, `[[`, 1L), new$data, new)
  y <- forecast_response(new, designs)
  training <- if (!all(is_given)) fit_design(levels[[1L]][[1L]], env)
  tables <- lapply(seq_len(number_of_levels(target)), function(k) {
    fits <- lapply(levels, `[[`, k)
    forecasts <- new$models
    forecasts[!is_given] <- Map(
      function(fit, design) estimator_of(fit)$forecast(fit, design), fits, designs
    )
    forecasts[is_given] <- Map(
      given_forecast, forecasts[is_given], names(forecasts)[is_given], list(target), k, length(y)
    )
    if (!all(is_given)) {
      forecasts <- c(forecasts, baseline_forecast(fits[[1L]], training, designs[[1L]]))
    }
    # Every level leaves out the same rows.
    suppressWarnings(
      compare_forecasts(forecasts, y, level_target(target, k), new, level),
      if (k > 1L) "lrisk_rows_dropped" else character()
    )
  })
  if (length(tables) == 1L) tables[[1L]] else bind_levels(target$p, tables)
}

# One data frame from the `tables` of the levels `p`.
bind_levels <- function(p, tables) {
  rows <- do.call(Map, c(list(c), unname(tables)))
  list2DF(c(list(p = rep(p, vapply(tables, nrow, 0L))), rows))
}

# The new rows, with their response, as each fit codes them. `given` has their `y` and `offset`,
# each of which may be NULL.
forecast_designs <- function(fits, newdata, given) {
  check_new_response(fits, given$y)
  if (!is.null(given$offset) && !any(vapply(fits, takes_offset, NA))) {
    check_offset_wanted(fits[[1L]], newdata)
  }
  lapply(fits, function(fit) {
    response <- if (is_xy_fit(fit)) given$y else TRUE
    newdata_design(fit, newdata, response, if (takes_offset(fit)) given$offset)
  })
}

# The response that the fits' `designs` and the rolls agree on, or else the user's.
forecast_response <- function(new, designs) {
  rolled <- lapply(Filter(is_predictions, new$models), `[[`, "y")
  responses <- Filter(length, c(lapply(designs, `[[`, "y"), rolled))
  check_same_responses(responses)
  y <- if (length(responses) > 0L) responses[[1L]] else as_numbers(new$y, "y")
  check_missing_or_finite(y, "y")
  y
}

# NULL, or a list with the forecast of the estimator's baseline, fitted to the `training` design.
baseline_forecast <- function(fit, training, design) {
  baseline <- estimator_of(fit)$baseline
  if (!is.null(baseline)) list(constant = baseline(training, design, fit_settings(fit)))
}

# The forecast for `n` rows at the `k`th level of the `target`, from predictions.
given_forecast <- function(model, name, target, k, n) {
  if (is.null(model$target) && !is.numeric(target$p)) {
    abort_argument("A `quantile` and a `shortfall` can be scored only at a level `p`.")
  }
  forecast <- lapply(model$fields, function(values) {
    if (ncol(values) != number_of_levels(target)) {
      abort_data(
        enumerate(name), " has forecasts for ", count_of(ncol(values), "level"), ", and `p` has ",
        number_of_levels(target), "."
      )
    }
    check_length(if (nrow(values) == 1L) rep(values[, k], n) else values[, k], name, n)
  })
  check_forecast_order(forecast, target, paste("The `shortfall` of", enumerate(name)))
}

# A `forecast` that a user gave, unless it has the wrong sign or tail. `subject` names its
# shortfall.
check_forecast_order <- function(forecast, target, subject) {
  is_milder <- tail_sign(target) * (forecast$shortfall - forecast$quantile) < 0
  if (isTRUE(mean(is_milder, na.rm = TRUE) > most_crossed_share)) {
    abort_argument(
      subject, " is ", if (target$tail == "upper") "below" else "above", " its `quantile`, which ",
      "is impossible for the ", target$tail, " tail. Check `tail`, and that both have the sign of ",
      "the response."
    )
  }
  forecast
}

# Forecasts that cross in more than this share of the rows have the wrong sign or tail.
most_crossed_share <- 0.9

compare_forecasts <- function(forecasts, y, target, new, level) {
  estimator <- estimator_of(list(target = target))
  parts <- lapply(forecasts, function(forecast) list(y = y, eta = do.call(cbind, forecast)))
  rows <- scored_rows(parts, check_loss("squared"), new)
  y <- y[rows$rows]
  kept <- lapply(unname(forecasts), lapply, `[`, rows$rows)
  scores <- do.call(cbind, lapply(kept, estimator$score, y, rows$weights, target))
  check_finite(scores, "A score", rows$rows, "Its prediction overflows.")
  table <- paired_table(scores, rows, uniform(), level)
  diagnostics <- if (!is.null(estimator$diagnostics)) {
    by_row <- do.call(Map, c(list(cbind), lapply(kept, estimator$diagnostics, y, target)))
    lapply(by_row, held_out_risks, rows, uniform())
  }
  model <- make.unique(names(forecasts), " ")
  list2DF(c(list(model = model), diagnostics, list(score = table$risk), table[-1L]))
}
