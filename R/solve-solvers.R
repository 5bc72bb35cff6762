#' Solvers
#'
#' The `solver` argument of [lrisk_fit()] and [lrisk_minimize()] takes one of the names below.
#' `"newton"`, the default for a fit, is the one to use unless you are comparing methods. Every
#' solver reports its duality gap, and has converged only if that is at most `tol`.
#'
#' With `mu` the strength of the ridge penalty, `g[i]` the gradient of row `i`'s loss, `g` that of
#' the L-risk and `t` counted from 1:
#'
#' * `"newton"`: Newton's method inside the recentring loop, which is described below. Where a
#'   superquantile's tail has few rows for each coefficient, it takes interior-point steps instead.
#' * `"sgd"`: `b <- (1 - step * mu) * b - step * v`, with `v` the gradient of the L-risk of
#'   `batch_size` rows drawn without replacement. See `decay` and `average` in [lrisk_control()].
#' * `"srda"`: `b <- -vbar / (mu + 1 / (step * t))`, with `vbar` the mean of all `v` so far.
#' * `"lsvrg"`: an epoch stores `b0`, its weights `q` and its gradient `g0`. Then it draws rows `i`
#'   from `q` and takes the step of `"sgd"` with `v = g[i](b) - g[i](b0) + g0`. Under
#'   `sampling = "uniform"` the difference is multiplied by `n * q[i]`.
#' * `"lsvrg_prox"`: `"lsvrg"`, but an epoch only moves `z = n * q` to the projection of
#'   `z + losses / nu`, for a `nu` that adapts. It adds up to half of the resulting change in `g0`
#'   once more, which damps oscillations.
#' * `"prospect"`: tables hold each row's last loss, gradient `G[i]` and weight `r[i]`, and `q` is
#'   the weights of the tabled losses. For a row `i` drawn uniformly,
#'   `v = n * q[i] * g[i](b) - n * r[i] * G[i] + sum(r * G)` and
#'   `b <- (b - step * v) / (1 + step * mu)`. Row `i`'s entries become those used in `v`. It is
#'   meant for a positive `smoothing`, however small.
#' * `"subgradient"`: the step of `"sgd"` with `g` and `step / sqrt(t)`.
#' * `"dual_averaging"`: `b <- -step / beta * sum(g / norm(g))` over all iterates, where `beta`
#'   starts at 1 and grows by `1 / beta`.
#' * `"gradient"`: the step of `"sgd"` with `g`.
#' * `"nesterov"`: the same with Nesterov's momentum.
#' * `"lbfgs"`: limited-memory BFGS with 50 pairs and a Wolfe line search. `step` is its first
#'   trial.
#'
#' The last three need a differentiable objective. They minimise the smoothed L-risk if `smoothing`
#' is positive. Otherwise they run inside the *recentring loop*, which smooths the weights towards
#' their previous values, and so ends at the exact optimum.
#'
#' `"sgd"` and `"srda"` are biased: they settle on the minimiser of the L-risk that a minibatch has
#' on average (see [lrisk_batch_bias()]). `smoothing` acts within each minibatch. `"lsvrg"` can
#' stall on the exact superquantile, which `"lsvrg_prox"` does not. The stochastic solvers follow
#' [set.seed()].
#'
#' By default `max_iter` is 128 epochs for `"sgd"` and `"srda"`, 512 for the other stochastic
#' solvers, 10,000 iterations for the last three and 2,000 for the rest.
#'
#' @section The step:
#' Without a `step` in [lrisk_control()], a solver picks one and adapts it, takes back an iteration
#' that goes badly wrong, and returns its best iterate. It works on whitened columns, so their units
#' do not matter. With a lasso penalty or more than 500 columns they are only centred and scaled.
#'
#' With a `step`, the formulas hold as written and the last iterate is returned. For
#' `standardize = FALSE` they hold for the columns as given, from a zero start; otherwise for the
#' standardised columns. A step that diverges is an error of class `lrisk_diverged`.
#'
#' @section Limits:
#' [lrisk_support] lists what each solver refuses. `"prospect"` also takes at most 20,000 rows, as
#' its epoch takes a time of the order of `n^2`.
#'
#' With unequal weights, `"sgd"` and `"srda"` draw rows with replacement, in proportion to them.
#' Only `"newton"` warns of a minimiser that is not unique.
#'
#' @section The trace:
#' A fit's `trace` has a row for each epoch or iteration, which [lrisk_plot_trace()] draws. Its
#' `seconds` run from the choice of working columns to the end of the checks for ties and
#' separation, which count with the last step. For a first-order solver, `passes` counts the rows
#' evaluated, over `n`. That includes the search for a step, and leaves out the work for the trace
#' and the gap. With `keep_iterates = TRUE` in [lrisk_control()], a first-order fit's `iterates` is
#' a matrix of the coefficients in each row of the trace.
#' @references
#' Mehta, R., Roulet, V., Pillutla, K., Liu, L. and Harchaoui, Z. (2023). Stochastic optimization
#' for spectral risk measures. *AISTATS*.
#'
#' Mehta, R., Roulet, V., Pillutla, K. and Harchaoui, Z. (2024). Distributionally robust
#' optimization with bias and variance reduction. *ICLR*.
#'
#' Laguel, Y., Malick, J. and Harchaoui, Z. (2020). First-order optimization for
#' superquantile-based supervised learning. *IEEE MLSP*.
#' @seealso `vignette("solvers", package = "lrisk")`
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
