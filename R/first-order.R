# Runs a first-order solver on a linear model.

first_order_control <- function(name, control) {
  if (is.null(control$max_iter)) control$max_iter <- first_order_solvers[[name]]$max_iter
  control
}

run_first_order <- function(name, problem, settings) {
  stochastic <- first_order_solvers[[name]]$stochastic
  if (stochastic) {
    check_matrix_size(
      nrow(problem$x), ncol(problem$x), "The stochastic solver's copy of the rows",
      "Use solver = \"newton\", which needs none."
    )
    if (all(problem$weights == problem$weights[1L])) problem["weights"] <- list(NULL)
  }
  control <- first_order_control(name, settings$control)
  space <- solver_space(problem, settings)
  result <- core_first_order(problem, space, name, stochastic, control, progress_reporter(control))
  if (is.null(result)) abort_diverged(name, control$step)
  if (!is_residual_loss(problem$loss) && is.finite(result$objective) && result$gap > 1e-6) {
    bound <- weighted_bound(result, problem, settings)
    result$gap <- max(result$objective - bound, 0) / max(result$objective, problem$floor)
  }
  result
}

# The core's certificate takes one Newton step on the q-weighted problem. Far from the optimum that
# can leave a probability or a rate negative, and is then no bound, so the problem is solved.
weighted_bound <- function(result, problem, settings) {
  q <- result$risk_weights
  grouped <- !is.null(problem$groups)
  units <- if (grouped) group_sums(q, problem$groups) else q
  masses <- masses_of(problem[[if (grouped) "group_weights" else "weights"]], length(units))
  z <- units / masses
  terms <- if (problem$divergence == "kl") z * log(pmax(z, 1e-300)) else (z - 1)^2 / 2
  charge <- problem$smoothing * sum(masses * terms)
  problem[c("weights", "groups", "group_weights", "smoothing")] <- list(q, NULL, NULL, 0)
  weighted <- solve_again(problem, settings, uniform(), result["coefficients"])
  max(0, weighted$objective - weighted$gap * max(weighted$objective, problem$floor) - charge)
}

abort_diverged <- function(name, step) {
  abort(
    paste0(
      "The solver \"", name, "\" diverged",
      if (is.null(step)) {
        ". Try another solver or start."
      } else {
        paste0(" with `step` = ", format(step), ". Use a smaller one, or leave it to the solver.")
      }
    ),
    "lrisk_diverged",
    step = step
  )
}
