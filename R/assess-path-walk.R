# Solves each point of the grid. Gives the `values` of keep(solution, settings), and the solver's
# `warnings`, each of which has its `point`. A `basis` is that of the penalised points.
walk_path <- function(design, settings, grid, keep, basis = NULL) {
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
      settings[c("spectrum", "lambda")] <- list(spectrum, lambda)
      # The working columns depend only on whether there is a penalty.
      kind <- if (lambda > 0) "penalised" else "free"
      if (is.null(shared[[kind]])) shared[[kind]] <- shared_preparation(design, settings, basis)
      solution <- withCallingHandlers(
        solve_point(shared[[kind]], settings, previous, earlier),
        lrisk_warning = note
      )
      earlier <- if (lambda < grid$lambda[1L]) previous
      previous <- solution
      values[[length(values) + 1L]] <- keep(fold_outcomes(previous, given), settings)
      previous$lambda <- lambda
      if (lambda == grid$lambda[1L]) first <- previous
    }
  }
  list(values = values, warnings = warnings)
}

shared_preparation <- function(design, settings, penalised_basis) {
  prepared <- prepare_design(design, settings, if (settings$lambda > 0) penalised_basis)
  # Workers keep the state of one solve only.
  c(prepared, if (!is_remote(design$x)) list(workspace = core_workspace(settings$control)))
}

# The solution at `settings`, started from the `previous` one. `earlier` is the one before that, if
# it has the same spectrum.
solve_point <- function(prepared, settings, previous, earlier) {
  # Working coefficients carry over to a smaller penalty, and the user's to any other point.
  follows <- settings$lambda > 0 && isTRUE(settings$lambda < previous$lambda)
  settings["start"] <- list(if (!follows) as_start(previous$coefficients))
  prepared$problem <- at_point(prepared$problem, settings)
  if (follows) {
    prepared$problem$start <- extrapolate(earlier, previous, settings$lambda, settings$l1_ratio)
  }
  warm <- list(
    weights = previous$risk_weights, start_error = start_error(earlier, previous),
    workspace = prepared$workspace
  )
  solve_prepared(prepared, settings, clock(), warm)
}

# Working coefficients from the last two solutions of a spectrum, of which `earlier` may be NULL. A
# lasso's coefficients are about linear in lambda until they reach zero.
extrapolate <- function(earlier, previous, lambda, l1_ratio) {
  last <- attr(previous, "working")
  if (is.null(earlier) || l1_ratio == 0) {
    return(last)
  }
  ahead <- (lambda - previous$lambda) / (previous$lambda - earlier$lambda)
  if (ahead > 1.5) {
    return(last)
  }
  used <- which(last != 0)
  b <- last[used] + ahead * (last[used] - attr(earlier, "working")[used])
  replace(last, used, b * (b * last[used] > 0))
}

# The next start is taken to be about as far from its solution as the last was.
start_error <- function(earlier, previous) {
  excess <- if (!is.null(earlier)) abs(previous$trace$objective[1L] / previous$objective - 1)
  if (isTRUE(is.finite(excess))) min(max(sqrt(excess), 5e-4), 0.01) else 0.005
}
