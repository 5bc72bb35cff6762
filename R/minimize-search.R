# lrisk_minimize() under a falling spectrum. Its solvers descend on that L-risk as it is, as the
# kinks are concave and stop none of them. Each start after the user's fits a few random units.

# A start costs many calls to R, so there are fewer than for a fit.
user_starts <- 50L
subset_iterations <- 50L
# The subsets have these multiples of the number of parameters in turn, and at most half the units.
subset_multiples <- c(1L, 2L, 4L)
# Objectives that agree to this are those of one minimum.
same_minimum <- 1e-6

search_callbacks <- function(callbacks, start, active, weights, settings) {
  check_supported(c("trimmed", if (settings$smoothing > 0) "smoothing"))
  starts <- if (is.null(settings$control$starts)) user_starts else settings$control$starts
  best <- minimize_callbacks(callbacks, start, active, weights, settings)
  objectives <- best$objective
  for (size in length(start) * rep_len(subset_multiples, starts - 1L)) {
    subset <- sort(sample.int(length(active), min(size, ceiling(length(active) / 2))))
    # The fit to a few units may go where the user's functions are not defined.
    result <- tryCatch(
      suppressWarnings({
        from <- fit_subset(callbacks, start, active[subset], settings)
        minimize_callbacks(restarted(callbacks, from), from, active, weights, settings)
      }),
      lrisk_bad_callback = function(error) NULL, lrisk_diverged = function(error) NULL
    )
    objectives <- c(objectives, result$objective)
    if (!is.null(result) && is_better(result, best, settings$control$tol)) best <- result
  }
  reached <- sum(abs(objectives - best$objective) <= same_minimum * abs(best$objective))
  c(best, list(search = list(starts = starts, reached = reached)))
}

# Of two results at one minimum, the one that has converged is the better.
is_better <- function(result, best, tol) {
  margin <- same_minimum * abs(best$objective)
  result$objective < best$objective - margin ||
    result$objective <= best$objective + margin && best$gap > max(result$gap, tol)
}

fit_subset <- function(callbacks, start, units, settings) {
  settings[c("spectrum", "solver", "control")] <- list(
    uniform(), "auto", lrisk_control(1e-4, subset_iterations, threads = 1L, progress = FALSE)
  )
  settings$solver <- user_solver(settings, callbacks)
  minimize_callbacks(callbacks, start, units, NULL, settings)$coefficients
}

restarted <- function(callbacks, start) {
  replace(callbacks, "first", list(callbacks$losses(start)))
}
