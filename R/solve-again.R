# Solving a model again with changes, for what is only a step towards a result: a baseline, the null
# model of a grid, or a fit under a hypothesis. The exact solver does it, silently.

# `...` has the settings that change.
changed_settings <- function(settings, ...) {
  control <- lrisk_control(threads = settings$control$threads, progress = FALSE)
  changes <- list(solver = "auto", start = NULL, control = control)
  changes[...names()] <- list(...)
  replace(settings, names(changes), changes)
}

# The solution, joined with its settings. A caller with many solves of one design can pass a
# `basis`.
solve_again <- function(design, settings, ..., basis = NULL) {
  settings <- changed_settings(settings, ...)
  c(suppressWarnings(solve_design(design, settings, basis), "lrisk_warning"), settings)
}

# The smoothing that a refit starts with, as a share of the risk. Its start is near its optimum.
refit_start_error <- 0.02

# The same without the diagnosis, for the many refits of a test: the minimiser as a new_point(), or
# NULL if the solver does not reach the tolerance `tol`.
solve_to <- function(tol, design, settings, basis = working_basis(design, settings), start = NULL) {
  settings["start"] <- list(start)
  problem <- engine_problem(design, settings, basis)
  problem$start_error <- refit_start_error
  settings$control[c("tol", "max_iter", "progress")] <- list(tol, NULL, FALSE)
  result <- run_newton(problem, settings)
  if (!is_solved(result$gap, settings$control)) {
    return(NULL)
  }
  coefficients <- named_coefficients(result$coefficients, problem, design)
  new_point(coefficients, result$linear_predictors, result$losses, result$risk_weights)
}

# Coefficients in the user's units, and what they give for each row. For `slopes` see
# balance_kink().
new_point <- function(coefficients, eta, losses, weights) {
  coefficients <- as.matrix(coefficients)
  list(
    coefficients = replace(coefficients, is.na(coefficients), 0), eta = eta, losses = losses,
    weights = weights, slopes = NULL
  )
}

# Coefficients as check_start() would give them.
as_start <- function(coefficients) {
  if (!is.null(coefficients)) replace(unname(coefficients), is.na(coefficients), 0)
}

constant_design <- function(design, offset) {
  design$x <- matrix(0, length(design$y), 0L)
  design[c("intercept", "names", "terms")] <- list("implicit", "(Intercept)", "(Intercept)")
  replace(design, c("offset", "ridge"), list(offset, NULL))
}

design_losses <- function(design, coefficients) {
  row_losses(design$loss, design$y, design_predictor(design, coefficients))
}
