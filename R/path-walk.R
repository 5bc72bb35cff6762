# Solves each point of the grid. Gives the `values` of keep(solution, settings), and the solver's
# `warnings`, each of which has its `point`.
walk_path <- function(design, settings, grid, keep) {
  given <- design
  design <- solver_design(given, settings)
  shared <- values <- warnings <- list()
  on.exit(lapply(unlist(lapply(shared, `[[`, "workspace")), core_workspace_close))
  first <- list(coefficients = settings$start)
  note <- function(warning) {
    if (settings$lambda == min(grid$lambda) || !inherits(warning, "lrisk_collapsed")) {
      warning$point <- length(values) + 1L
      warnings[[length(warnings) + 1L]] <<- warning
    }
    tryInvokeRestart("muffleWarning")
  }
  for (spectrum in grid$spectra) {
    previous <- first
    earlier <- NULL
    for (lambda in grid$lambda) {
      warm <- warm_start(earlier, previous, lambda, settings$l1_ratio)
      settings[c("spectrum", "lambda", "start")] <- list(
        spectrum, lambda, check_start(warm$coefficients, design)
      )
      # The working columns depend only on whether there is a penalty.
      kind <- if (lambda > 0) "penalised" else "free"
      if (is.null(shared[[kind]])) shared[[kind]] <- shared_work(design, settings)
      warm$workspace <- shared[[kind]]$workspace
      earlier <- if (lambda < grid$lambda[1L]) previous
      previous <- withCallingHandlers(
        solve_design(design, settings, shared[[kind]]$basis, warm),
        lrisk_warning = note
      )
      values[[length(values) + 1L]] <- keep(fold_outcomes(previous, given), settings)
      previous$lambda <- lambda
      if (lambda == grid$lambda[1L]) first <- previous
    }
  }
  list(values = values, warnings = warnings)
}

shared_work <- function(design, settings) {
  list(
    basis = find_solver(settings$solver, settings, design)$basis(active_design(design), settings),
    workspace = core_workspace(settings$control)
  )
}

# A start from the last two solutions of a spectrum, of which `earlier` may be NULL. A lasso's
# coefficients are about linear in lambda until they reach zero. The start_error follows how far the
# last start was from its solution.
warm_start <- function(earlier, previous, lambda, l1_ratio) {
  warm <- list(
    coefficients = previous$coefficients, weights = previous$risk_weights, start_error = 0.005
  )
  if (is.null(earlier)) {
    return(warm)
  }
  ahead <- (lambda - previous$lambda) / (previous$lambda - earlier$lambda)
  if (l1_ratio > 0 && ahead <= 1.5) {
    b <- previous$coefficients + ahead * (previous$coefficients - earlier$coefficients)
    warm$coefficients <- b * (b * previous$coefficients > 0)
  }
  excess <- abs(previous$trace$objective[1L] / previous$objective - 1)
  if (is.finite(excess)) warm$start_error <- min(max(sqrt(excess), 5e-4), 0.01)
  warm
}
