#' Solvers
#'
#' The `solver` argument of [lrisk_fit()] and [lrisk_minimize()] takes one of the names below. Use
#' `"newton"`, the default for a fit, unless you are comparing algorithms. Every solver reports its
#' duality gap, and has converged only if the gap is at most `tol`.
#'
#' In the update rules, `b` is the coefficients, `mu` is the strength of the ridge penalty, `g[i]`
#' is the gradient of the loss of observation `i`, `g` is the gradient of the L-risk, and `t` counts
#' the steps from 1.
#'
#' * `"newton"`: the exact solver, which uses an augmented Lagrangian method with Newton steps or an
#'   interior-point method, according to the problem.
#' * `"sgd"`: minibatch stochastic gradient descent, `b <- (1 - step * mu) * b - step * v`, where
#'   `v` is the gradient of the L-risk of `batch_size` observations drawn without replacement. See
#'   `decay` and `average` in [lrisk_control()].
#' * `"srda"`: stochastic regularised dual averaging, `b <- -vbar / (mu + 1 / (step * t))`, where
#'   `vbar` is the mean of all `v` so far.
#' * `"lsvrg"`: the variance-reduced method of Mehta et al. (2023). Each epoch stores a checkpoint
#'   `b0`, its risk weights `q` and its gradient `g0`. It then draws observations `i` from `q`, and
#'   takes the step of `"sgd"` with `v = g[i](b) - g[i](b0) + g0`. With `sampling = "uniform"`, the
#'   difference is multiplied by `n * q[i]`.
#' * `"lsvrg_prox"`: `"lsvrg"` with a proximal update of the weights. Each epoch moves `z = n * q`
#'   to the projection of `z + losses / nu`, where `nu` is adapted. Up to half of the resulting
#'   change in `g0` is added a second time, which damps oscillations.
#' * `"prospect"`: the method of Mehta et al. (2024). Tables hold each observation's last loss,
#'   gradient `G[i]` and weight `r[i]`, and `q` is the risk weights of the stored losses. For `i`
#'   drawn uniformly, `v = n * q[i] * g[i](b) - n * r[i] * G[i] + sum(r * G)` and
#'   `b <- (b - step * v) / (1 + step * mu)`. The entries for `i` are then replaced by those used in
#'   `v`. It is meant for a positive `smoothing`, however small.
#' * `"subgradient"`: the step of `"sgd"` with `g` and the step size `step / sqrt(t)`.
#' * `"dual_averaging"`: `b <- -step / beta * sum(g / norm(g))`, with the sum over all iterates,
#'   where `beta` starts at 1 and grows by `1 / beta`.
#' * `"gradient"`: the step of `"sgd"` with `g`.
#' * `"nesterov"`: the same with Nesterov's momentum.
#' * `"lbfgs"`: limited-memory BFGS with 50 pairs and a Wolfe line search, whose first trial step is
#'   `step`.
#'
#' The last three need a differentiable objective. If `smoothing` is positive, they minimise the
#' smoothed L-risk. Otherwise they run inside a proximal point method on the risk weights, which
#' smooths the weights toward their previous values and converges to the exact optimum.
#'
#' `"sgd"` and `"srda"` are biased: they converge to the minimiser of the expected L-risk of a
#' minibatch (see [lrisk_batch_bias()]), and `smoothing` acts within each minibatch. `"lsvrg"` can
#' stall on the unsmoothed superquantile, whereas `"lsvrg_prox"` does not. Call [set.seed()] to
#' reproduce a run of a stochastic solver.
#'
#' By default `max_iter` is 128 epochs for `"sgd"` and `"srda"`, 512 for the other stochastic
#' solvers, 10,000 iterations for the last three and 2,000 for the rest.
#'
#' @section The step size:
#' Without a `step` in [lrisk_control()], a solver chooses a step size and adapts it, undoes any
#' iteration that increases the objective sharply, and returns its best iterate. It works on
#' whitened columns, so their units do not matter. With a lasso penalty or more than 500 columns,
#' they are only centred and scaled.
#'
#' With a `step`, the update rules hold as written and the last iterate is returned. For
#' `standardize = FALSE` they apply to the columns as given, starting from zero, and otherwise they
#' apply to the standardised columns. Divergence is an error of class `lrisk_diverged`.
#'
#' @section Limitations:
#' [lrisk_support] lists what each solver refuses. In addition, `"prospect"` takes at most 20,000
#' observations, because the time of its epoch is of the order of `n^2`.
#'
#' With unequal weights, `"sgd"` and `"srda"` draw observations with replacement, in proportion to
#' their weights. Only `"newton"` warns when the minimiser is not unique.
#'
#' @section The trace:
#' A fit's `trace` has a row for each epoch or iteration, which [lrisk_plot_trace()] draws. Its
#' `seconds` include the preprocessing of the columns, and the last row includes the checks for
#' uniqueness and separation. For a first-order solver, `passes` is the number of observations
#' evaluated, divided by `n`. It includes the search for a step size, and excludes the work for the
#' trace and the duality gap. With `keep_iterates = TRUE` in [lrisk_control()], the field `iterates`
#' of a first-order fit is a matrix of the coefficients for each row of the trace.
#'
#' @references
#' Mehta, R., Roulet, V., Pillutla, K., Liu, L. and Harchaoui, Z. (2023). Stochastic optimization
#' for spectral risk measures. *AISTATS*.
#'
#' Mehta, R., Roulet, V., Pillutla, K. and Harchaoui, Z. (2024). Distributionally robust
#' optimization with bias and variance reduction. *ICLR*.
#'
#' Laguel, Y., Malick, J. and Harchaoui, Z. (2020). First-order optimization for
#' superquantile-based supervised learning. *IEEE MLSP*.
#' @seealso `vignette("solvers", package = "lrisk")` explains and compares the methods. See also
#'   [lrisk_control()] and [lrisk_plot_trace()].
#' @examples
#' set.seed(1)
#' lrisk_fit(mpg ~ wt + hp, mtcars, extremile(2), solver = "lsvrg_prox")
#'
#' # Twenty epochs of the published method
#' fit <- lrisk_fit(
#'   mpg ~ wt + hp, mtcars, extremile(2),
#'   solver = "sgd", control = lrisk_control(step = 0.05, batch_size = 8, max_iter = 20, tol = 0)
#' )
#' fit$gap
#' @name solvers
NULL

# What each first-order solver is: does it draw rows, what does it refuse, and its limit on
# iterations.
first_order_solvers <- local({
  row_refusals <- c("custom_loss", "shards", "sparse", "own_groups", "no_row_indices")
  entry <- function(stochastic, max_iter, ...) {
    list(
      stochastic = stochastic, max_iter = max_iter,
      refuses = c("constraints", ..., if (stochastic) row_refusals)
    )
  }
  list(
    sgd = entry(TRUE, 128L, "groups"),
    srda = entry(TRUE, 128L, "groups"),
    lsvrg = entry(TRUE, 512L, "non_smooth", "no_row_gradients"),
    lsvrg_prox = entry(TRUE, 512L, "non_smooth", "no_row_gradients"),
    prospect = entry(TRUE, 512L, "non_smooth", "no_row_gradients", "groups"),
    subgradient = entry(FALSE, 2000L),
    dual_averaging = entry(FALSE, 2000L),
    gradient = entry(FALSE, 10000L),
    nesterov = entry(FALSE, 10000L),
    lbfgs = entry(FALSE, 10000L, "lasso")
  )
})

# A solver has a name, and a function that runs it on a problem.
find_solver <- function(settings) {
  name <- check_choice(settings$solver, "solver", c("auto", "newton", names(first_order_solvers)))
  if (is_falling(settings$spectrum)) {
    return(list(name = "search", run = run_search))
  }
  if (name %in% c("auto", "newton")) {
    return(list(name = "newton", run = run_newton))
  }
  check_decay(name, settings)
  list(name = name, run = function(problem, settings) run_first_order(name, problem, settings))
}

check_decay <- function(solver, settings) {
  ridge <- settings$lambda * (1 - settings$l1_ratio)
  if (solver == "sgd" && settings$control$decay == "inverse" && ridge == 0) {
    abort_argument("`decay = \"inverse\"` needs a ridge penalty. Set `lambda`, or use \"sqrt\".")
  }
}
