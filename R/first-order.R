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
  progress <- progress_reporter(control, problem)
  result <- core_first_order(problem, space, name, stochastic, control, progress)
  if (is.null(result)) abort_diverged(name, control$step)
  c(result, control["max_iter"])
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
