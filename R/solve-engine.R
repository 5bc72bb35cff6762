# From a design and settings to a solution: the fields of a fit that the solver determines.
# A caller with many fits of one design can pass the `basis` of its active_design().
solve_design <- function(design, settings, basis = NULL) {
  if (!is.null(design$counts)) {
    return(fold_outcomes(solve_design(solver_design(design, settings), settings, basis), design))
  }
  started <- clock()
  solve_prepared(prepare_design(design, settings, basis), settings, started)
}

# The work that fits of one solver_design() can share.
prepare_design <- function(design, settings, basis = NULL) {
  solver <- find_solver(settings)
  counted <- active_design(design)
  if (is.null(basis)) basis <- working_basis(counted, settings)
  list(
    design = design, solver = solver, active = active_rows(design$weights), counted = counted,
    problem = engine_problem(counted, settings, basis)
  )
}

# `started` is a clock() time. A `warm` list has the risk `weights` that go with the problem's
# start, the `start_error` to begin with, and a core_workspace() of these rows. The solution then
# has its working coefficients as the attribute "working".
solve_prepared <- function(prepared, settings, started, warm = NULL) {
  problem <- prepared$problem
  active <- prepared$active
  counted <- prepared$counted
  problem$started <- started
  start_weights <- warm$weights
  if (!is.null(start_weights)) {
    problem$start_error <- warm$start_error
    if (!is.null(active)) start_weights <- start_weights[active]
    if (!is.null(problem$groups)) start_weights <- group_sums(start_weights, problem$groups)
    problem$start_weights <- start_weights
  }
  begun <- clock()
  result <- withCallingHandlers(
    prepared$solver$run(replace(problem, "workspace", list(warm$workspace)), settings),
    "std::bad_alloc" = function(error) {
      abort(
        "The solver ran out of memory. Free some, or use fewer rows or terms, or lrisk_shards().",
        "lrisk_too_large"
      )
    }
  )
  if (!is.finite(result$objective)) {
    abort_data(
      "The losses overflow. Change the units of the response or the offset, or give another ",
      "`start`."
    )
  }
  result <- diagnose(result, problem, counted, settings)
  # The trace starts with the basis, and its last step includes the diagnosis.
  result$seconds <- c(result$seconds[-length(result$seconds)] + begun, clock()) - started
  solution <- new_solution(result, problem, counted, settings, prepared$solver$name)
  check_custom_solution(counted, solution$coefficients, problem)
  if (!is.null(active)) solution <- add_inactive_rows(solution, prepared$design, active)
  warn_of(solution, settings, result)
  if (!is.null(warm)) attr(solution, "working") <- result$coefficients
  solution
}

run_newton <- function(problem, settings) {
  control <- settings$control
  control$max_iter <- newton_limit(control)
  capped <- length(problem$limits$given$caps) > 0L
  result <- if (capped) solve_capped(problem, control) else call_newton(problem, control)
  c(result, control["max_iter"])
}

call_newton <- function(problem, control) {
  result <- core_newton(problem, control, progress_reporter(control, problem), problem$workspace)
  if (!is.null(result$conflict)) abort_conflict(result$conflict, problem$limits)
  result
}

newton_limit <- function(control) {
  if (!is.null(control$max_iter)) control$max_iter else if (control$tol > 0) 2000L else 100L
}

clock <- function() {
  unclass(Sys.time())
}

# Quick fits stay silent; a long one reports every two seconds. The `problem` may say when the fit
# was `started`, and name a `task` that follows the fit itself.
progress_reporter <- function(control, problem = NULL) {
  if (!control$progress) {
    return(NULL)
  }
  before <- if (is.null(problem$started)) 0 else clock() - problem$started
  label <- if (is.null(problem$task)) "Iteration" else paste0(problem$task, ", iteration")
  due <- 2
  function(iteration, objective, seconds) {
    seconds <- before + seconds
    if (seconds < due) {
      return()
    }
    due <<- seconds + 2
    message(sprintf("%s %d: objective %.10g after %.0f s", label, iteration, objective, seconds))
  }
}

# The user's coefficients, as coef() gives them.
named_coefficients <- function(working, problem, design, prices = NULL) {
  basis <- problem$basis
  coefficients <- if (length(basis$kept) > 0L) {
    user_coefficients(basis, working, problem$shift)
  } else {
    matrix(0, length(design$names), problem$width)
  }
  if (!is.null(problem$limits)) {
    coefficients <- put_on_bounds(coefficients, working, problem$limits, prices)
  }
  coefficients[basis$aliased, ] <- NA
  attributes(coefficients) <- if (problem$width > 1L) {
    list(dim = dim(coefficients), dimnames = list(design$names, design$classes))
  } else {
    list(names = design$names)
  }
  coefficients
}

new_solution <- function(result, problem, design, settings, solver) {
  basis <- problem$basis
  coefficients <- named_coefficients(result$coefficients, problem, design, result$prices)
  if (problem$width > 1L && !is.null(result$linear_predictors)) {
    # The coefficients' free rows were centred, which moves every class's predictor alike.
    result$linear_predictors <- unname(design_predictor(design, coefficients))
    colnames(result$linear_predictors) <- design$classes
  }
  c(
    list(
      coefficients = coefficients, linear_predictors = result$linear_predictors,
      losses = result$losses, risk_weights = result$risk_weights, outcome_weights = NULL
    ),
    convergence_fields(result, settings$control),
    list(
      solver = solver, rank = basis$rank, scales = basis$scales,
      diagnostics = result$diagnostics, by_group = result_groups(design, result),
      binding = if (!is.null(problem$limits)) binding_table(result, problem),
      search = result[["search"]],
      iterates = iterate_matrix(result, function(b) {
        flat_coefficients(list(coefficients = named_coefficients(b, problem, design)))
      })
    )
  )
}

# The table of groups where only the core can give it. For local rows new_fit() makes it, which
# spares the replicates of a bootstrap.
result_groups <- function(design, result) {
  UseMethod("result_groups")
}

#' @export
result_groups.default <- function(design, result) {
  NULL
}

convergence_fields <- function(result, control) {
  steps <- seq_along(result$objectives) - 1L
  list(
    objective = result$objective, risk = result$risk, gap = result$gap,
    converged = result$gap <= control$tol, iterations = max(steps),
    trace = `attributes<-`(list(steps, result$passes, result$objectives, result$seconds), list(
      names = c("iteration", "passes", "objective", "seconds"), class = "data.frame",
      row.names = c(NA, -length(steps))
    ))
  )
}

add_inactive_rows <- function(solution, design, active) {
  others <- design_rows(design, which(!active))
  link <- as.matrix(design_predictor(others, solution$coefficients))
  merge <- function(counted, rest) {
    values <- matrix(0, length(active), NCOL(counted), dimnames = list(NULL, colnames(counted)))
    values[active, ] <- counted
    values[!active, ] <- rest
    if (is.matrix(counted)) values else as.vector(values)
  }
  solution$linear_predictors <- merge(solution$linear_predictors, link)
  solution$losses <- merge(solution$losses, row_losses(design$loss, others$y, link))
  solution$risk_weights <- merge(solution$risk_weights, 0)
  solution
}

# outcome_design() for a solver. A minibatch has at most as many rows as the design, and a smaller
# one is more biased, so a stochastic solver gets enough copies of the outcomes to fill one.
solver_design <- function(design, settings) {
  if (is.null(design$counts)) {
    return(design)
  }
  # The solver would name a bad value by its place among the outcomes.
  check_columns_finite(design)
  outcomes <- outcome_design(design)
  if (!isTRUE(first_order_solvers[[settings$solver, exact = FALSE]]$stochastic)) {
    return(outcomes)
  }
  n <- length(outcomes$y)
  copies <- ceiling(min(settings$control$batch_size, sum(outcomes$frequencies)) / n)
  design_rows(outcomes, rep(seq_len(n), copies))
}

# The coefficients as one named vector, class by class.
flat_coefficients <- function(model) {
  b <- model$coefficients
  if (!is.matrix(b)) {
    return(b)
  }
  stats::setNames(c(b), paste(colnames(b)[col(b)], rownames(b)[row(b)], sep = ":"))
}
