# Cross-validation of models that make no path: shortfalls, falling spectra, and fits whose
# smoothness is to be refined. Each point is a refit with other settings.

# The multiples of the picked smoothness to try. A shortfall's penalties are fewer and closer than a
# path's, as each costs a quantile regression from the start.
smooth_multiples <- 10^seq(3, -1, by = -0.5)
shortfall_penalties <- 15L
shortfall_penalty_ratio <- 1e-4

# The `parts` of a fitted `model`, as read_spec() gives them for cross-validation.
model_parts <- function(model, env) {
  parts <- read_spec(fit_spec(model, env))
  if (!is.null(parts$frame)) {
    dropped <- seq_len(rows_before_na_action(parts$frame)) %in% model$na.action
    # Folds may be labelled with or without the rows that were dropped.
    places <- replace(cumsum(!dropped), dropped, NA)
    parts$source <- list(
      data = lapply(stored_variables(model), take_rows, places), count = length(dropped),
      rows = which(!dropped), env = environment(model$terms)
    )
  }
  parts
}

refines_smoothness <- function(parts, grid, multiples) {
  is_left_open <- is.null(grid$lambda) && parts$settings$l1_ratio == 0
  !is.null(multiples) || has_smooths(parts$design) && is_left_open
}

# A data frame of the settings to try.
refit_points <- function(design, settings, grid, multiples) {
  if (!is.null(multiples) && !has_smooths(design)) {
    abort_argument("`smooth_penalty` needs a model with smooth terms.")
  }
  if (refines_smoothness(list(design = design, settings = settings), grid, multiples)) {
    if (is.null(multiples)) multiples <- smooth_multiples
    if (is.null(grid$lambda)) grid$lambda <- settings$lambda
  } else {
    multiples <- settings$smooth_penalty
  }
  if (is.null(grid$lambda)) {
    choose <- if (is.null(settings$target)) falling_grid else shortfall_grid
    grid$lambda <- choose(design, settings, grid)
  }
  points <- expand.grid(
    lambda = grid$lambda, smooth_penalty = sort(unique(multiples), decreasing = TRUE),
    spectrum = names(grid$spectra), stringsAsFactors = FALSE, KEEP.OUT.ATTRS = FALSE
  )
  points[c("spectrum", "lambda", "smooth_penalty")]
}

has_falling <- function(grid) {
  any(vapply(grid$spectra, is_falling, NA))
}

# The penalties of a fit to the mean, and few of them, as each costs a search.
falling_grid <- function(design, settings, grid) {
  grid[c("spectra", "count")] <- list(list(uniform()), min(grid$count, shortfall_penalties))
  default_penalties(active_design(outcome_design(design)), settings, grid)$lambda
}

# The penalties of the second step where the quantile is constant, and 0 if the rows allow it.
shortfall_grid <- function(design, settings, grid) {
  if (settings$target$method == "rockafellar") {
    return(0)
  }
  design <- active_design(design)
  plain <- replace(settings, c("lambda", "penalty_factor"), list(0, NULL))
  level <- quantile_step(constant_design(design, design$offset), plain)$linear_predictors
  design$y <- adjusted_response(design$y, inverse_link(design$loss, level), settings$target)
  if (is.null(grid$ratio)) grid$ratio <- shortfall_penalty_ratio
  has_rows_enough <- tail_share(settings$target) * length(design$y) > length(design$names)
  unique(c(default_penalties(design, settings, grid)$lambda, if (has_rows_enough) 0))
}

point_settings <- function(settings, point, spectra) {
  changed <- list(spectra[[point$spectrum]], point$lambda, point$smooth_penalty, NULL)
  replace(settings, c("spectrum", "lambda", "smooth_penalty", "start"), changed)
}

# `multiples` is NULL, or the values of `smooth_penalty` to try.
new_refit_cv <- function(parts, grid, multiples, measure, folds, cluster, call) {
  force(cluster)
  folds <- assign_folds(folds, parts)
  settings <- complete_settings(parts$settings, parts$design)
  points <- refit_points(parts$design, settings, grid, multiples)
  check_matrix_size(2 * length(folds), nrow(points), "The held-out losses", "Use a smaller grid.")
  labels <- paste0(point_labels(points), ", smooth_penalty = ", signif(points$smooth_penalty, 4L))
  outcomes <- run_folds(
    refit_fold, parts, folds, settings, cluster, labels, points = points, spectra = grid$spectra
  )
  order <- order(folds, na.last = NA)
  rows <- held_out_rows(parts$design, order)
  losses <- held_out_columns(outcomes, parts$design$y[order], rows, settings$target)
  scored <- score_points(losses[, seq_len(nrow(points)), drop = FALSE], rows, measure)
  points <- data.frame(points, scored, converged = Reduce(`&`, lapply(outcomes, `[[`, "converged")))
  best <- which.min(points$estimate)
  cv <- list(
    call = call, measure = measure, points = points, best = best,
    one_se = simplest_point(points, best, grid), folds = folds,
    baseline = if (!is.null(settings$target)) constant_baseline(losses, best, rows),
    format_version = format_version
  )
  cv$fits <- lapply(stats::setNames(nm = unique(c(cv$best, cv$one_se))), function(k) {
    refit_at(parts, point_settings(parts$settings, points[k, ], grid$spectra))
  })
  structure(cv, class = c("lrisk_refit_cv", "lrisk_cv"))
}

# For each point, the `held_out` losses of a fit or the forecast of a shortfall. The constant
# shortfall comes last.
refit_fold <- function(fold, source, folds, settings, points, spectra) {
  if (source$sparse) loadNamespace("Matrix")
  test <- which(folds == fold)
  design <- fold_design(source, test)
  held_out <- outcome_design(design_rows(design, test))
  training <- active_design(design_rows(design, -test))
  score <- if (is.null(settings$target)) {
    function(solution) design_losses(held_out, solution$coefficients)
  } else {
    function(solution) shortfall_forecast(solution, held_out)
  }
  warnings <- list()
  solved <- lapply(seq_len(nrow(points)), function(k) {
    solution <- withCallingHandlers(
      solve_model(training, point_settings(settings, points[k, ], spectra)),
      lrisk_warning = function(warning) {
        warnings[[length(warnings) + 1L]] <<- replace(warning, "point", k)
        tryInvokeRestart("muffleWarning")
      }
    )
    list(held_out = score(solution), converged = solution$converged)
  })
  constant <- if (!is.null(settings$target)) list(constant_forecast(training, held_out, settings))
  list(
    held_out = c(lapply(solved, `[[`, "held_out"), constant), warnings = warnings,
    converged = vapply(solved, `[[`, NA, "converged")
  )
}

# A matrix of the losses or the scores, fold by fold, with a column for each model.
held_out_columns <- function(outcomes, y, rows, target) {
  by_fold <- lapply(outcomes, `[[`, "held_out")
  if (is.null(target)) {
    return(do.call(rbind, lapply(by_fold, function(fold) do.call(cbind, fold))))
  }
  join <- function(...) do.call(Map, c(list(c), list(...)))
  shortfall_scores(do.call(Map, c(list(join), unname(by_fold))), y, rows$weights, target)
}

# The last of the `scores` is the constant's.
constant_baseline <- function(scores, best, rows) {
  pair <- scores[, c(best, ncol(scores))]
  means <- held_out_risks(pair, rows, uniform())
  errors <- held_out_errors(pair, rows, uniform(), 1L)
  data.frame(
    estimate = means[2L], std.error = errors[1L, 2L], excess = means[2L] - means[1L],
    excess.se = errors[2L, 2L]
  )
}

# The model on all rows, with a call that would make it.
refit_at <- function(parts, settings) {
  call <- parts$origin$call
  call$lambda <- if (settings$lambda > 0) settings$lambda
  call$smooth_penalty <- if (has_smooths(parts$design)) settings$smooth_penalty
  if (is.null(settings$target)) call$spectrum <- spectrum_call(settings$spectrum)
  parts$origin$call <- call
  fit_model(replace(parts, "settings", list(settings)))
}
