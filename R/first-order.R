# Runs a first-order solver on a linear model.

first_order_control <- function(name, control) {
  if (is.null(control$max_iter)) control$max_iter <- first_order_solvers[[name]]$max_iter
  if (name == "prospect") control$sampling <- "uniform"
  control
}

# Each step of Prospect ranks all the rows, so an epoch of this many takes seconds.
max_prospect_rows <- 20000L

check_prospect_size <- function(rows, size) {
  if (rows > max_prospect_rows) {
    abort(
      paste0(
        "The solver \"prospect\" ranks all the rows at each step, so it takes up to ",
        format_count(max_prospect_rows), ", not ", format_count(rows), ". Use \"lsvrg_prox\"."
      ),
      "lrisk_too_large"
    )
  }
  check_matrix_size(rows, size, "Prospect's table of gradients", "Use \"lsvrg_prox\".")
}

# NULL, or a matrix with a row for each iterate. `read` gives the coefficients of one.
iterate_matrix <- function(result, read) {
  if (length(result$iterates) > 0L) {
    iterates <- asplit(matrix(result$iterates, ncol = length(result$objectives)), 2L)
    do.call(rbind, lapply(iterates, function(b) read(as.vector(b))))
  }
}

run_first_order <- function(name, problem, settings) {
  if (name == "prospect") check_prospect_size(nrow(problem$x), length(problem$cold_start))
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
