# Cross-validation of models that make no path: shortfalls, falling spectra, and fits whose
# smoothness is to be refined. Each point is a refit with other settings.

# The multiples of the picked smoothness to try.
smooth_multiples <- 10^seq(3, -1, by = -0.5)
# The `parts` of a fitted `model`, as read_spec() gives them for cross-validation under a
# `spectrum`.
model_parts <- function(model, env, spectrum) {
  parts <- read_spec(fit_spec(model, env, with_fit_spectrum(fit_settings(model), spectrum)))
  if (!is.null(parts$frame)) {
    # Folds may be labelled with or without the rows that were dropped.
    dropped <- attr(parts$frame, "na.action")
    count <- nrow(parts$frame) + length(dropped)
    parts$source <- list(count = count, rows = setdiff(seq_len(count), dropped))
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
    grid$lambda <- grid_estimator(settings, grid)$penalties(design, settings, grid)
  }
  points <- expand.grid(
    lambda = grid$lambda, smooth_penalty = sort(unique(multiples), decreasing = TRUE),
    spectrum = names(grid$spectra), stringsAsFactors = FALSE, KEEP.OUT.ATTRS = FALSE
  )
  points[c("spectrum", "lambda", "smooth_penalty")]
}

point_settings <- function(settings, point, spectra) {
  settings <- with_fit_spectrum(settings, spectra[[point$spectrum]])
  changed <- list(point$lambda, point$smooth_penalty, NULL)
  replace(settings, c("lambda", "smooth_penalty", "start"), changed)
}

# As path_plan().
refit_plan <- function(parts, settings, grid, multiples, call, rows) {
  points <- refit_points(parts$design, settings, grid, multiples)
  check_held_out_size(2 * rows, nrow(points))
  list(
    points = points, solve = "refit_each", grid = list(points = points, spectra = grid$spectra),
    labels = paste0(point_labels(points), ", smooth_penalty = ", signif(points$smooth_penalty, 4L))
  )
}

# As walk_path(), but each point is solved on its own.
refit_each <- function(design, settings, grid, keep) {
  warnings <- list()
  values <- lapply(seq_len(nrow(grid$points)), function(k) {
    settings <- point_settings(settings, grid$points[k, ], grid$spectra)
    note <- function(warning) {
      warnings[[length(warnings) + 1L]] <<- replace(warning, "point", k)
      tryInvokeRestart("muffleWarning")
    }
    keep(withCallingHandlers(solve_model(design, settings), lrisk_warning = note), settings)
  })
  list(values = values, warnings = warnings)
}

# The models at a cross-validation's choices, named by their places.
chosen_fits <- function(cv, parts, grid) {
  lapply(stats::setNames(nm = unique(c(cv$best, cv$one_se))), function(k) {
    refit_at(parts, point_settings(parts$settings, cv$points[k, ], grid$spectra))
  })
}

# The model on all rows, with a call that would make it.
refit_at <- function(parts, settings) {
  call <- parts$origin$call
  call$lambda <- if (settings$lambda > 0) settings$lambda
  call$smooth_penalty <- if (has_smooths(parts$design)) settings$smooth_penalty
  if (is.null(estimator_of(settings)$score_name)) call$spectrum <- spectrum_call(settings$spectrum)
  parts$origin$call <- call
  if (!identical(settings$spectrum, parts$settings$spectrum)) {
    parts$design <- pick_smoothness(parts$design, settings)
  }
  fit_model(replace(parts, "settings", list(settings)))
}
