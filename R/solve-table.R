# The exact fit to a table that stays in its database.
#
# A pass is one query at given coefficients. It sorts the rows into *cells* by their loss, and
# returns each cell's sums; some rows, drawn at random, get a cell of their own. From the cells, R
# makes three things (solve-table-problems.R):
# * an upper bound on the objective at those coefficients;
# * a small problem whose objective is nowhere above the table's, so that the usual solver's bound
#   on its optimum is one on the table's too;
# * a small problem with about the table's curvature, whose minimiser is the next point.
# The bounds hold however rows fall into cells. The choice of cells (solve-table-plan.R) decides
# only how many passes are needed.

# Passes for the gap, unless `max_iter` says otherwise. Most fits need three or four.
max_table_iterations <- 30L
# The small problems are solved to these shares of the tolerance. A step's error is magnified in the
# next bound, which sees only the curvature of the rows that were drawn.
bound_tolerance_share <- 0.1
step_tolerance_share <- 1e-3
# Below this, sums over a table are mostly rounding.
least_table_tolerance <- 1e-11
# The lower bound is worth solving for once a step would gain less than this many tolerances.
near_tolerances <- 10

# As solve_design(), for a design from read_table(). The solution also has a weighted `sample`.
solve_table <- function(design, settings) {
  started <- clock()
  control <- settings$control
  tol <- max(control$tol, least_table_tolerance)
  limit <- if (is.null(control$max_iter)) max_table_iterations else max(control$max_iter, 1L)
  table <- with_hash(design$table, design)
  state <- first_state(design, table, settings)
  best <- trace <- NULL
  for (iteration in seq_len(limit)) {
    state <- next_state(state, table, settings, tol, iteration, iteration == limit)
    point <- state$point
    trace <- rbind(trace, c(table$log$passes, point$objective, clock() - started))
    # The first point has not seen the columns that are constant in the first sample.
    is_done <- all(iteration > 1L, table_gap(point, state$lower) <= tol, point$is_settled)
    if (is_done || iteration <= 2L || point$objective < best$objective) best <- point
    if (is_done) break
  }
  if (state$has_skipped) check_same_census(table)
  table_solution(best, state, trace, settings)
}

# The state of a fit has the `step` whose coefficients the next pass takes, the `effort`, the best
# `lower` bound, and from the last pass its `cells`, its `sample` and the `point` that it assessed.
first_state <- function(design, table, settings) {
  scales <- if (settings$lambda > 0 && settings$standardize) table_scales(table)
  design <- replace(unclass(design), "table", NULL)
  list(
    design = design, scales = scales, sample = c(design, list(copies = rep(1, length(design$y)))),
    step = solve_step(design, settings, scales, settings$start, usual_tolerance),
    effort = first_effort(table), lower = 0, point = NULL, has_skipped = FALSE
  )
}

next_state <- function(state, table, settings, tol, iteration, is_last) {
  b <- state$step$coefficients
  plan <- plan_pass(table, state$sample, state$step, settings, state$effort, iteration)
  state$has_skipped <- state$has_skipped || !is.null(plan$kept)
  cells <- read_cells(table, state$design, b, plan, describe_pass(state$point, state$lower))
  if (is.null(cells)) {
    state$effort$may_skip <- FALSE
    return(next_state(state, table, settings, tol, iteration, is_last))
  }
  point <- assess_cells(cells, settings, state$step)
  point$null_vectors <- state$step$null_vectors
  rows <- pull_in_outliers(step_design(cells), b)
  step <- solve_step(rows, settings, state$scales, b, step_tolerance_share * tol)
  point <- with_gain(point, state$point, rows, step, settings, tol)
  if (point$gain <= near_tolerances * tol * point$scale || is_last) {
    problem <- bound_problem(cells, settings)
    bound <- solve_cells(
      problem$design, problem$settings, state$scales, b, bound_tolerance_share * tol,
      diagnosed = FALSE
    )
    state$lower <- max(state$lower, bound$lower)
    point$escape <- as_start(bound$coefficients) - as_start(b)
  }
  effort <- next_effort(state$effort, point, table_gap(point, state$lower), tol)
  found <- list(
    step = step, point = point, sample = cell_sample(cells, state$sample), effort = effort,
    cells = cells
  )
  replace(state, names(found), found)
}

# solve_cells() with the null_vectors() of the same rows. Those of a sample would not do: it may
# lack the few rows in which a column is not 0.
solve_step <- function(rows, settings, scales, start, tol) {
  step <- solve_cells(rows, settings, scales, start, tol)
  step$null_vectors <- null_vectors(rows, settings, step$coefficients)
  step
}

table_gap <- function(point, lower) {
  max(point$objective - lower, 0) / point$scale
}

describe_pass <- function(point, lower) {
  if (is.null(point)) {
    return("checking the sample's fit")
  }
  gap <- if (lower > 0) sprintf(", gap %.2g", table_gap(point, lower))
  paste0(sprintf("objective %.10g", point$objective), gap)
}

#' Solve a small problem that stands for the table
#'
#' @param design A design. It may have a `stand_in`: the `loss` and `y` to use in place of its own.
#' @param settings A list of the fit's settings.
#' @param scales `NULL`, or a numeric vector from `table_scales()`, for the penalty.
#' @param start `NULL`, or a numeric vector of coefficients.
#' @param tol A number: the relative gap to reach.
#' @param diagnosed A logical value: look for separation, collapse and ties?
#' @return A solution, with the `lower` bound on its objective, the `floor` of its gap, its rows'
#'   `weights`, and the `penalty` as a function of coefficients.
#' @noRd
solve_cells <- function(design, settings, scales, start, tol, diagnosed = TRUE) {
  settings$control[c("tol", "max_iter", "progress")] <- list(tol, NULL, FALSE)
  settings["start"] <- list(as_start(start))
  basis <- working_basis(design, settings)
  varying <- which(scales > 0)
  basis$scales[varying + basis$intercept] <- scales[varying]
  problem <- engine_problem(design, settings, basis)
  problem[names(design$stand_in)] <- design$stand_in
  if (!is.null(start)) problem$start_error <- refit_start_error
  result <- run_newton(problem, settings)
  if (!is.finite(result$objective)) {
    abort_data("The losses overflow. Change the units of the response or the offset.")
  }
  lower <- result$objective - result$gap * max(abs(result$objective), problem$floor)
  if (diagnosed) {
    settings$control$tol <- max(tol, usual_tolerance)
    result <- diagnose(result, problem, design, settings)
  }
  penalty <- function(b) {
    sizes <- abs(as_start(b)) * basis$scales
    parts <- basis$shares * (settings$l1_ratio * sizes + (1 - settings$l1_ratio) * sizes^2 / 2)
    settings$lambda * sum(parts[sizes > 0])
  }
  c(new_solution(result, problem, design, settings, "newton"), list(
    lower = if (result$gap < 1) lower else 0, floor = problem$floor, weights = design$weights,
    penalty = penalty, least_mean_loss = isTRUE(result$least_mean_loss)
  ))
}

# The solution at the `best` point. The last step is near it, and lends its diagnosis.
table_solution <- function(best, state, trace, settings) {
  step <- state$step
  separation <- separated_in_table(state$cells, settings)
  step$diagnostics$separation <- separation
  if (length(separation) > 0L) step$diagnostics$not_unique <- character()
  result <- list(
    objective = best$objective, risk = best$risk, gap = table_gap(best, state$lower),
    passes = c(0, trace[, 1L]), objectives = c(NA, trace[, 2L]), seconds = c(0, trace[, 3L])
  )
  fields <- c(
    list(coefficients = best$coefficients, null_vectors = best$null_vectors),
    convergence_fields(result, settings$control)
  )
  fields$trace <- list2DF(lapply(fields$trace, `[`, -1L))
  solution <- replace(step, names(fields), fields)
  solution[c("lower", "floor", "weights", "penalty", "least_mean_loss")] <- NULL
  solution[c("linear_predictors", "losses", "risk_weights")] <- list(NULL)
  warn_of(solution, settings, list(max_iter = 0, least_mean_loss = step$least_mean_loss))
  c(solution, list(sample = c(state$sample, list(means = cell_means(state$cells)))))
}

# The losses of separated rows fall below this share of the largest.
separated_loss_share <- 1e-6

# The coefficients that run off to infinity. Only real rows can show that, so it is judged by the
# cells that are one row. A row that stood in the way would have a large loss, and so be one.
separated_in_table <- function(cells, settings) {
  rows <- which(cells$is_pure)
  is_suspect <- !is_residual_loss(cells$loss) && length(rows) > 0L &&
    any(cells$low < separated_loss_share * max(cells$high, 1) & (cells$y == 0 | cells$y == 1))
  if (!is_suspect) {
    return(character())
  }
  settings[c("spectrum", "smoothing")] <- list(uniform(), 0)
  mean_fit <- solve_cells(design_rows(cells, rows), settings, NULL, NULL, usual_tolerance)
  mean_fit$diagnostics$separation
}
