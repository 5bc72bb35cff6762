#' Minimise the L-risk of user-defined losses
#'
#' Finds the parameters that minimise the L-risk of any differentiable losses, using the first-order
#' [solvers] of [lrisk_fit()]. The losses may be negative, and the model need not be linear.
#'
#' `losses` may return `Inf` or `NaN` away from the starting point, and a solver that chooses its
#' own step size then backtracks. A function that fails, or returns a result of the wrong shape,
#' raises an error of class `lrisk_bad_callback`.
#'
#' @section Large models:
#' `gradients` returns the Jacobian, whose memory is the number of observations times the number of
#' parameters. `weighted_gradient` returns only a vector-Jacobian product, which is one pass of
#' backpropagation, so it sets no limit on the number of parameters.
#'
#' @section Decreasing spectra:
#' Under a [decreasing spectrum][trimmed], the solver starts from `start` and from 49 fits to small
#' random subsets, or from as many `starts` in total as `control` gives. The result is the best
#' local minimum found. The search calls R functions, so it uses one thread.
#'
#' @section Row indices:
#' The stochastic solvers need functions with a second argument. `losses(w, rows)` and
#' `gradients(w, rows)` must then return the listed rows, and still return all of them when `rows`
#' is left out. `"sgd"` and `"srda"` can instead take `weighted_gradient(w, q, rows)`, with a weight
#' for each listed row. Each step calls them, so in R these solvers are rarely the fastest.
#'
#' @section The duality gap:
#' The gap has two parts. The first is exact: the L-risk minus the mean loss under the current risk
#' weights `q`. The second is the distance of the `q`-weighted objective from its minimum, which is
#' *estimated* from a Newton step with a finite-difference Hessian. With more than 200 parameters,
#' or with a `weighted_gradient`, conjugate gradients replace that matrix. The gap is relative to
#' the larger of the absolute objective and the mean absolute loss.
#'
#' If every loss is convex in the parameters, a small gap indicates the global minimum. Otherwise it
#' indicates only a stationary point, usually a local minimum, so try several starting points.
#'
#' @section Unbounded problems:
#' From time to time, the objective is evaluated far along the direction of the solver's last step.
#' If it keeps decreasing along that ray, the solver stops with a gap of `Inf` and a warning of
#' class `lrisk_unbounded`. Errors and warnings from `losses` at those distant points are ignored.
#' An objective that diverges at a finite point, as `log(w)` does at 0, is reported only as a
#' failure to converge.
#'
#' @param start A numeric vector: the parameters to start from. Its names are kept.
#' @param losses A function of the parameters that returns a numeric vector of `n` losses.
#' @param gradients A function of the parameters that returns a numeric matrix with `n` rows and a
#'   column for each parameter. Row `i` is the gradient of loss `i`.
#' @param weighted_gradient `NULL`, or a function to use in place of `gradients`. It takes the
#'   parameters and a numeric vector `q` of `n` non-negative weights with any sum, and returns the
#'   gradient of `sum(q * losses(w))` as a numeric vector.
#' @param groups A vector or factor that labels each loss, or `NULL`. The L-risk is then that of the
#'   groups' mean losses.
#' @inheritParams lrisk_fit
#' @param spectrum A non-decreasing [spectrum][spectra], or a [decreasing][trimmed] one.
#' @param weights A non-negative numeric vector with one value for each loss, or `NULL`.
#' @param lambda A non-negative number: the strength of the penalty, which acts on all parameters as
#'   they are.
#' @param solver A string that names one of the [solvers] other than `"newton"`. `"auto"` picks
#'   `"lbfgs"`, or `"nesterov"` under a lasso penalty.
#' @param model A logical value: keep the values by row and by group? See [lrisk_saving].
#' @param check A logical value: warn if [lrisk_check_gradients()] finds fault at `start`?
#' @param x,object A result of `lrisk_minimize()`.
#' @param type A string. For `weights()`, `"prior"` is the weights that were given, or `NULL`, and
#'   `"risk"` is each row's worst-case weight. `residuals()` has only `"loss"`, each row's loss.
#' @param digits A whole number: the significant digits to show.
#' @return A list of class `lrisk_minimum`. Its fields `coefficients`, `objective`, `risk`, `gap`,
#'   `converged`, `iterations`, `solver`, `trace`, `by_group`, `search` and `iterates` are those of
#'   [lrisk_fit()]. `losses` and
#'   `risk_weights` hold each row's loss and worst-case weight, and `unbounded` says whether the
#'   objective was found to have no minimum.
#' @seealso [lrisk_check_gradients()], [custom_loss()] for a linear model with your own loss, and
#'   `vignette("superquantile", package = "lrisk")`.
#' @examples
#' # A non-linear model: the Michaelis-Menten curve
#' treated <- Puromycin[Puromycin$state == "treated", ]
#' share <- function(w) treated$conc / (w["half"] + treated$conc)
#' residual <- function(w) w["top"] * share(w) - treated$rate
#' curve <- lrisk_minimize(
#'   c(top = 200, half = 0.1),
#'   losses = function(w) residual(w)^2 / 2,
#'   gradients = function(w) {
#'     residual(w) * share(w) * cbind(1, -w["top"] / (w["half"] + treated$conc))
#'   },
#'   spectrum = extremile(2)
#' )
#' coef(curve)
#'
#' # A net with one hidden layer. Its losses are not convex, so a fixed number of steps is usual.
#' inputs <- cbind(1, scale(quakes[1:4]))
#' layer <- function(w) tanh(inputs %*% matrix(w[1:20], 5))
#' errors <- function(w) c(layer(w) %*% w[21:24] - scale(quakes$stations))
#' set.seed(1)
#' net <- lrisk_minimize(
#'   rnorm(24, sd = 0.3),
#'   losses = function(w) errors(w)^2 / 2,
#'   weighted_gradient = function(w, q) {
#'     pull <- q * errors(w)
#'     c(crossprod(inputs, (1 - layer(w)^2) * outer(pull, w[21:24])), crossprod(layer(w), pull))
#'   },
#'   control = lrisk_control(max_iter = 100, tol = 0)
#' )
#' net$risk
#' @export
lrisk_minimize <- function(start, losses, gradients, spectrum = superquantile(0.9), ...,
                           weights = NULL, lambda = 0, l1_ratio = 0, smoothing = 0,
                           divergence = "chi2", solver = "auto", check = TRUE,
                           control = lrisk_control(), weighted_gradient = NULL, groups = NULL,
                           group_weights = c("equal", "size"), model = TRUE) {
  check_dots_empty(...)
  keeps_rows <- check_flag(model, "model")
  start <- check_parameters(start)
  check_spectrum(spectrum)
  settings <- new_settings(list(
    spectrum = spectrum, lambda = lambda, l1_ratio = l1_ratio, standardize = FALSE,
    smoothing = smoothing, divergence = divergence, solver = solver, smooth_penalty = 1,
    control = control
  ))
  check_flag(check, "check")
  callbacks <- checked_callbacks(start, losses, gradients, weighted_gradient)
  settings$solver <- user_solver(settings, callbacks, !is.null(groups))
  weights <- check_weights(weights, callbacks$count)
  model <- list(
    weights = weights, groups = as_groups(read_column(groups, "groups"), callbacks$count),
    group_weights = check_group_weights(group_weights, groups),
    active = if (is.null(weights)) seq_len(callbacks$count) else which(weights > 0)
  )
  if (check) warn_of_gradients(compare_gradients(callbacks, start, model$active))
  result <- minimize_model(callbacks, start, model, settings)
  values <- callbacks$losses(result$coefficients)
  minimum <- c(
    list(coefficients = stats::setNames(result$coefficients, names(start))),
    convergence_fields(result, settings$control),
    list(
      losses = values, risk_weights = result$risk_weights, nobs = length(model$active),
      unbounded = result$unbounded, by_group = group_table(model, values, result$risk_weights),
      search = result[["search"]], iterates = result[["iterates"]]
    ),
    model[c("weights", "groups", "group_weights")],
    settings[c("spectrum", "lambda", "l1_ratio", "smoothing", "divergence", "solver", "control")],
    list(format_version = format_version)
  )
  minimum[c("ngroups", "ndropped", "weighted")] <- list(
    nrow(minimum$by_group), 0L, !is.null(weights)
  )
  if (!keeps_rows) {
    minimum[c("losses", "risk_weights", "weights", "groups", "by_group")] <- list(NULL)
  }
  class(minimum) <- "lrisk_minimum"
  if (minimum$unbounded) {
    warn_unbounded()
  } else if (!minimum$converged && settings$control$tol > 0) {
    warn_no_minimum(minimum)
  }
  minimum
}

# For a `model` of the rows' `weights`, `groups` and `group_weights`: the solver's result, with a
# risk weight for each row.
minimize_model <- function(callbacks, start, model, settings) {
  active <- model$active
  minimize <- if (is_falling(settings$spectrum)) search_callbacks else minimize_callbacks
  if (is.null(model$groups)) {
    result <- minimize(callbacks, start, active, model$weights[active], settings)
  } else {
    index <- index_groups(model$groups[active], model$weights[active], model$group_weights)
    units <- grouped_callbacks(callbacks, index, active)
    result <- minimize(units, start, seq_len(units$count), index$mass, settings)
    result$risk_weights <- index$shares * result$risk_weights[index$codes]
  }
  result$risk_weights <- replace(numeric(callbacks$count), active, result$risk_weights)
  result
}

user_solver <- function(settings, callbacks, is_grouped = FALSE) {
  name <- check_choice(settings$solver, "solver", c("auto", names(first_order_solvers)))
  if (name == "auto") name <- if (settings$lambda * settings$l1_ratio > 0) "nesterov" else "lbfgs"
  has <- c(
    own_groups = is_grouped, no_row_indices = !callbacks$take_rows,
    no_row_gradients = is.null(callbacks$gradients), lasso = settings$lambda * settings$l1_ratio > 0
  )
  check_supported(c(name, names(which(has))), solvers = names(first_order_solvers))
  check_decay(name, settings)
  if (name == "prospect") check_prospect_size(callbacks$count, callbacks$size)
  name
}

minimize_callbacks <- function(callbacks, start, active, weights, settings) {
  first <- starting_values(callbacks, start, active)
  if (all(weights == weights[1L])) weights <- NULL
  size <- if (any(first$losses != 0)) mean(abs(first$losses)) else 1
  penalty <- as.list(settings$lambda * c(l1 = settings$l1_ratio, l2 = 1 - settings$l1_ratio))
  control <- first_order_control(settings$solver, settings$control)
  is_summed <- is.null(callbacks$gradients)
  shape <- space_shape(callbacks, start, active, first$gradients, settings$solver)
  space <- user_space(first, size, penalty, control$step, shape)
  masses <- if (is.null(weights)) 1 / length(active) else weights / sum(weights)
  oracle <- user_oracle(
    callbacks, active, if (!is_falling(settings$spectrum)) masses, space, penalty
  )
  problem <- list(
    count = length(active), weights = weights, spectrum = spectrum_core(settings$spectrum),
    smoothing = settings$smoothing, divergence = settings$divergence,
    l1 = penalty$l1 * space$scales,
    l2 = if (is.null(space$l2)) penalty$l2 * space$scales^2 else space$l2,
    floor = 1e-16 * size, start = space_coordinates(space, start),
    gap_cost = min(length(start), max_hessian_products) + is_summed * 2L * sketch_size
  )
  objective <- distant_objective(callbacks, active, weights, settings$spectrum, penalty)
  is_unbounded <- unbounded_test(objective, start)
  gave_up <- FALSE
  # With `tol = 0` the user has asked for every iteration.
  oracle$give_up <- function(b) gave_up <<- control$tol > 0 && is_unbounded(oracle$parameters(b))
  result <- core_minimize(problem, oracle, settings$solver, control, progress_reporter(control))
  if (is.null(result)) abort_diverged(settings$solver, control$step)
  if (!is.finite(result$objective)) abort_callback("The objective is not finite next to `start`.")
  w <- result$coefficients <- oracle$parameters(result$coefficients)
  result["iterates"] <- list(iterate_matrix(result, function(b) {
    stats::setNames(oracle$parameters(b), names(start))
  }))
  stopped_short <- control$tol > 0 && result$gap > control$tol
  result$unbounded <- gave_up || has_run_away(objective, w, result$objective, size) ||
    (stopped_short && is_unbounded(w))
  if (result$unbounded) result$gap <- Inf
  result
}

warn_no_minimum <- function(minimum) {
  warn(
    paste0(
      "No minimum was reached: after ", count_of(minimum$iterations, "iteration"),
      " the estimated gap is ", format(minimum$gap, digits = 2L), ", above `tol` = ",
      format(minimum$control$tol), ". Check that the losses are smooth and have a minimum, or ",
      "raise `max_iter` or `tol` in lrisk_control()."
    ),
    "lrisk_not_converged",
    gap = minimum$gap
  )
}

#' @rdname lrisk_minimize
#' @export
print.lrisk_minimum <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  x <- upgrade(x)
  writeLines(strwrap(paste0(
    "Minimises ",
    describe_spectrum(x$spectrum, paste0(if (has_groups(x)) "group-mean ", "losses")),
    describe_tail(x),
    if (x$smoothing > 0) ", smoothed", describe_penalty(x), "."
  )))
  cat("\nParameters:\n")
  print(x$coefficients, digits = digits, print.gap = 2L)
  cat("\n")
  writeLines(strwrap(c(
    sub("relative duality", "estimated", describe_result(x, digits)),
    if (x$unbounded) "Unbounded: the objective has no minimum."
  )))
  invisible(x)
}

#' @rdname lrisk_minimize
#' @export
weights.lrisk_minimum <- function(object, type = c("prior", "risk"), ...) {
  check_dots_empty(...)
  risk <- check_choice(type, "type", c("prior", "risk")) == "risk"
  object <- upgrade(object)
  if (risk) kept_rows(object, "risk_weights") else if (object$weighted) kept_rows(object, "weights")
}

#' @rdname lrisk_minimize
#' @export
residuals.lrisk_minimum <- function(object, type = "loss", ...) {
  check_dots_empty(...)
  check_choice(type, "type", "loss")
  kept_rows(object, "losses")
}
