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

# The coordinates c in which a first-order solver steps. For each class the working coefficients are
#   origin + H (scales * c + e_1 lift'c),
# where H is `head` in the first columns and the identity in the others. `l1`, `l2` and `start` are
# the problem's, in those coordinates.

# Up to this many columns, a solver that picks its own step works on whitened ones.
max_whitened_columns <- 500

solver_space <- function(problem, settings) {
  size <- length(problem$basis$kept)
  space <- if (!is.null(settings$control$step)) {
    stated_space(problem, settings$standardize)
  } else {
    gram <- if (size %in% seq_len(max_whitened_columns) && all(problem$l1 == 0)) {
      design_gram(problem, problem$basis, settings$control)
    }
    if (is.null(gram)) gram <- rep(1, size)
    balanced_space(problem$curvature * gram, problem$l2[seq_len(size)])
  }
  if (is.null(space$origin)) space$origin <- numeric(size * problem$width)
  from_zero <- !is.null(settings$control$step) && !settings$standardize
  start <- problem$start
  if (is.null(start)) start <- if (from_zero) space$origin else problem$cold_start
  space$start <- space_coordinates(space, start - space$origin)
  space$l1 <- problem$l1 * space$scales
  space$l2 <- if (is.null(space$l2)) problem$l2 * space$scales^2 else rep(space$l2, problem$width)
  space
}

new_space <- function(scales, head = diag(0), inverse = diag(0), lift = 0 * scales, origin = NULL,
                      l2 = NULL) {
  list(scales = scales, head = head, inverse = inverse, lift = lift, origin = origin, l2 = l2)
}

# A given step is in the units of the penalty: the user's own columns, or the standardised ones.
stated_space <- function(problem, standardize) {
  basis <- problem$basis
  space <- new_space(1 / penalty_units(basis))
  if (!is.null(basis$transform)) {
    space$inverse <- basis$transform
    space$head <- backsolve(basis$transform, diag(basis$free))
  }
  if (!standardize && basis$intercept) {
    zero <- matrix(0, length(basis$shares), problem$width)
    space$origin <- working_coefficients(basis, zero, problem$shift)
    space$lift <- c(0, basis$centres)
  } else if (basis$intercept) {
    space$lift <- c(0, basis$centres - basis$means) / basis$scales[basis$kept]
  }
  space
}

# Coordinates in which `curvature` (a matrix, or its diagonal) and the ridge penalty add up to the
# identity. A rotation then makes the penalty diagonal again.
balanced_space <- function(curvature, l2) {
  if (!is.matrix(curvature)) {
    return(new_space(1 / sqrt(curvature + l2)))
  }
  size <- length(l2)
  unit <- 1 / sqrt(diag(curvature) + l2)
  total <- unit * t(unit * curvature)
  diag(total) <- 1 + 1e-10
  root <- chol(total)
  whiten <- unit * backsolve(root, diag(size))
  ridge <- eigen(crossprod(sqrt(l2) * whiten), symmetric = TRUE)
  new_space(
    rep(1, size), whiten %*% ridge$vectors, t(crossprod(root, ridge$vectors) / unit),
    l2 = pmax(ridge$values, 0) * (seq_len(size) <= sum(l2 > 0))
  )
}

# The c that moves the working coefficients from the origin by `change`.
space_coordinates <- function(space, change) {
  if (length(change) == 0L) {
    return(change)
  }
  u <- matrix(change, length(space$scales))
  head <- seq_len(ncol(space$head))
  u[head, ] <- space$inverse %*% u[head, , drop = FALSE]
  u <- u / space$scales
  u[1L, ] <- u[1L, ] - colSums(u * space$lift)
  as.vector(u)
}
