# A solver has a name, a function that picks its working columns, and one that runs it on a problem.
find_solver <- function(name, settings, design) {
  check_choice(name, "solver", c("auto", "newton"))
  list(name = "newton", basis = working_basis, run = run_newton)
}
