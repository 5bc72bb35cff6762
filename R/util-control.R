#' Control the solver
#'
#' The defaults suit almost every fit.
#'
#' @param tol A non-negative number. A fit has converged when its relative duality gap is at most
#'   `tol`. With 0 the solver runs `max_iter` iterations and gives no warning.
#' @param max_iter A whole number, or `NULL` for the solver's own limit. It counts Newton steps,
#'   full-batch iterations or epochs.
#' @param step A positive number, or `NULL` to let the solver choose: the step size of a first-order
#'   solver. See [solvers] for its units.
#' @param batch_size A positive whole number: the rows in a minibatch of a stochastic solver.
#' @param epoch_length A positive whole number, or `NULL` for one pass over the data: the steps in
#'   an epoch of a stochastic solver.
#' @param threads A positive whole number. Results do not depend on it.
#' @param progress A logical value: report on fits that take long?
#' @param ... Must be empty; a misspelt argument is an error.
#' @param kernels A string: `"auto"` uses the processor's vector instructions where it has them, and
#'   `"portable"` never does. The results agree up to rounding.
#' @param shortcuts A logical value: on large data, may the solver start from the fit to a
#'   subsample, and screen out observations that cannot reach the tail and columns that a lasso will
#'   not select? On small data, may a lasso path be followed from one penalty to the next? The
#'   duality gap covers all rows and columns either way.
#' @param decay A string: the size of step `t` of `"sgd"`. It is `step` for `"none"`,
#'   `min(step, 1 / (mu * t))` for `"inverse"`, with `mu` the strength of the ridge penalty, and
#'   `step / sqrt(t)` for `"sqrt"`.
#' @param average A logical value: should `"sgd"` and `"srda"` report the mean of their iterates?
#' @param sampling A string that says how `"lsvrg"` and `"lsvrg_prox"` sample observations:
#'   `"spectrum"` in proportion to their risk weights, or `"uniform"`.
#' @param keep_iterates A logical value: should a first-order solver keep its coefficients after
#'   each epoch or iteration, as the result's `iterates`?
#' @param starts A positive whole number, or `NULL` for the default: the number of random starts
#'   under a [decreasing spectrum][trimmed].
#' @return A list of class `lrisk_control`.
#' @seealso [lrisk_fit()], [solvers] and `vignette("solvers", package = "lrisk")`.
#' @examples
#' fit <- lrisk_fit(dist ~ speed, cars, control = lrisk_control(tol = 1e-10, threads = 1))
#' fit$gap
#' @export
lrisk_control <- function(tol = 1e-8, max_iter = NULL, step = NULL, batch_size = 64,
                          epoch_length = NULL, threads = getOption("lrisk.threads", 2),
                          progress = interactive(), ..., kernels = c("auto", "portable"),
                          shortcuts = TRUE, decay = c("none", "inverse", "sqrt"), average = FALSE,
                          sampling = c("spectrum", "uniform"), keep_iterates = FALSE,
                          starts = NULL) {
  check_dots_empty(...)
  control <- list(
    tol = check_number(tol, "tol", 0),
    max_iter = if (!is.null(max_iter)) check_count(max_iter, "max_iter", 0L),
    step = if (!is.null(step)) check_number(step, "step", 0, open = TRUE),
    batch_size = check_count(batch_size, "batch_size"),
    epoch_length = if (!is.null(epoch_length)) check_count(epoch_length, "epoch_length"),
    threads = check_count(threads, "threads"),
    progress = check_flag(progress, "progress"),
    kernels = check_choice(kernels, "kernels", c("auto", "portable")),
    shortcuts = check_flag(shortcuts, "shortcuts"),
    decay = check_choice(decay, "decay", c("none", "inverse", "sqrt")),
    average = check_flag(average, "average"),
    sampling = check_choice(sampling, "sampling", c("spectrum", "uniform")),
    keep_iterates = check_flag(keep_iterates, "keep_iterates"),
    starts = if (!is.null(starts)) check_count(starts, "starts")
  )
  class(control) <- "lrisk_control"
  last_made$control <- control
  control
}

# The last result of lrisk_control() needs no second check, which would be 3% of a small fit.
last_made <- new.env(parent = emptyenv())

# Checks every field again, since a control is a list that users can edit.
check_control <- function(control) {
  if (identical(control, last_made$control) && !is.null(control)) {
    return(control)
  }
  if (!is.list(control) || sum(nzchar(names(control))) != length(control)) {
    abort_argument("`control` must be an lrisk_control(), not ", describe_value(control), ".")
  }
  do.call(lrisk_control, unclass(control), quote = TRUE)
}

# The default `tol`.
usual_tolerance <- 1e-8

# Whether a result with this `gap` can be built on. `tol = 0` asks for every iteration, and not for
# a gap of 0.
is_solved <- function(gap, control) {
  !is.na(gap) & gap <= max(control$tol, usual_tolerance)
}

# `subject` says what was being solved for.
check_solved <- function(result, control, subject) {
  if (!is_solved(result$gap, control)) {
    abort(
      paste0(
        "The solver did not reach ", subject, ": its relative duality gap is ",
        format(result$gap, digits = 2L), ". Raise `max_iter` or `tol` in lrisk_control()."
      ),
      "lrisk_not_converged",
      gap = result$gap
    )
  }
  result
}
