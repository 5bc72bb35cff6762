#' Regression for the expected shortfall of the response
#'
#' Models the mean of the response beyond its `p`-quantile, given the predictors: its superquantile,
#' or expected shortfall. The line runs through one tail of the data. [lrisk_fit()] answers another
#' question: it minimises the superquantile of the *losses*, so large errors of either sign count.
#'
#' `"two_step"` fits the `p`-quantile \eqn{q(x)}, and then least squares to
#' \eqn{q + (y - q)_+ / (1 - p)}. It stays right when the spread of the response changes with the
#' predictors, provided that both the quantile and the shortfall are linear in the model's columns.
#'
#' `"rockafellar"` picks the slopes that minimise a deviation of the residuals: the average of their
#' superquantiles at the levels from `p` to 1, less their mean. The intercept is their
#' `p`-superquantile. This estimates the shortfall only if the errors do not depend on the
#' predictors.
#'
#' Standard errors are sandwich estimates that treat weights as sampling weights. They need about 10
#' rows in the tail for each coefficient; with fewer there is a warning of class `lrisk_thin_tail`,
#' and with at most one they are `NA`. In simulations with three coefficients, `p = 0.9`, normal or
#' exponential errors and 500 or 2,000 rows, 95% intervals covered 91% to 97% of the time.
#'
#' @inheritParams lrisk_fit
#' @param data A data frame, list or environment that holds the variables. Those not in it are taken
#'   from the formula's environment.
#' @param p A number strictly between 0 and 1: the level of the quantile at which the tail begins.
#'   The top tenth is `p = 0.9`, and the bottom tenth is `p = 0.1, tail = "lower"`.
#' @param method A string: `"two_step"` or `"rockafellar"`.
#' @param ... Any of `weights`, `subset`, `na.action`, `offset`, `contrasts` and `control`, as for
#'   [lrisk_fit()].
#' @param tail A string: `"upper"` for the mean above the quantile, `"lower"` for that below it.
#' @return A list of class `lrisk_shortfall`; see its [methods][lrisk_shortfall_methods]. Its fields
#'   include:
#'   * `coefficients`: a named vector, with `NA` for aliased columns.
#'   * `quantile_coefficients`: those of the first step, or `NULL` for `"rockafellar"`.
#'   * `objective`: the mean quantile loss of the first step, or the least deviation.
#'   * `gap`, `converged`: the largest relative duality gap, and whether it is within the tolerance.
#' @references
#' He, X., Tan, K. M. and Zhou, W.-X. (2023). Robust estimation and inference for expected shortfall
#' regression with many regressors. *Journal of the Royal Statistical Society B*.
#'
#' Rockafellar, R. T., Royset, J. O. and Miranda, S. I. (2014). Superquantile regression with
#' applications to buffered reliability, uncertainty quantification, and conditional value-at-risk.
#' *European Journal of Operational Research*.
#' @examples
#' top <- lrisk_shortfall(stations ~ mag, quakes, p = 0.9)
#' summary(top)
#' predict(top, data.frame(mag = 5), interval = "confidence")
#' lrisk_shortfall(stations ~ mag, quakes, p = 0.1, tail = "lower")
#' @export
lrisk_shortfall <- function(formula, data, p, method = c("two_step", "rockafellar"), ...,
                            tail = c("upper", "lower")) {
  if (missing(p)) abort_argument("`p` is missing. Say where the tail begins, such as `p = 0.9`.")
  target <- list(
    p = check_number(p, "p", 0, 1, open = TRUE),
    tail = check_choice(tail, "tail", c("upper", "lower")),
    method = check_choice(method, "method", c("two_step", "rockafellar"))
  )
  spec <- passed_spec(
    "lrisk_shortfall", "frame", match.call(), parent.frame(),
    allowed = c("weights", "subset", "na.action", "offset", "contrasts", "control"),
    fixed = list(loss = "squared", spectrum = uniform())
  )
  parts <- read_spec(spec)
  settings <- complete_settings(parts$settings, parts$design)
  estimator <- if (target$method == "two_step") two_step_shortfall else rockafellar_shortfall
  estimate <- estimator(active_design(parts$design), settings, target)
  parts$origin$call <- spec$caller_call
  new_shortfall(parts, settings, target, estimate)
}

# The fields that describe the rows are those of a fit, so new data is coded in the same way.
new_shortfall <- function(parts, settings, target, estimate) {
  design <- parts$design
  fitted <- unname(design_link(design, estimate$coefficients))
  solution <- list(linear_predictors = fitted, losses = fitted)
  fit <- unclass(new_fit(design, settings, solution, parts$origin))
  fit[c("losses", "requested_solver", setdiff(setting_names, "loss"))] <- NULL
  estimate$converged <- estimate$gap <= settings$control$tol
  rows <- tail_share(target) * effective_rows(masses_of(design$weights, length(design$y)))
  count <- sum(!is.na(estimate$coefficients))
  if (rows < 10 * count - 1e-6) {
    none <- rows <= count + 1e-6
    if (none) estimate$inference["covariance"] <- list(NULL)
    estimate$inference$problems <- c(lrisk_thin_tail = paste0(
      "The tail holds about ", count_of(round(rows, 1L), "row"), " for ",
      count_of(count, "coefficient"), ", so the standard errors are ",
      if (none) "missing" else "unreliable", ". Use a wider tail, fewer terms or more rows."
    ))
  }
  structure(c(estimate, target, fit), class = "lrisk_shortfall")
}

tail_share <- function(target) {
  if (target$tail == "upper") 1 - target$p else target$p
}

# The second step's equations do not change with the quantile to first order, so its own sandwich is
# the covariance.
two_step_shortfall <- function(design, settings, target) {
  first <- design
  first$loss <- settings$loss <- loss_quantile(target$p)
  quantile <- suppressWarnings(solve_design(first, settings), "lrisk_not_unique")
  beyond <- if (target$tail == "upper") pmax else pmin
  q <- quantile$linear_predictors
  design$y <- q + beyond(design$y - q, 0) / tail_share(target)
  settings$loss <- design$loss
  second <- solve_design(design, settings)
  columns <- whitened_columns(design, second$coefficients)
  errors <- columns$masses * (design$y - second$linear_predictors) * columns$x
  list(
    coefficients = second$coefficients, quantile_coefficients = quantile$coefficients,
    objective = quantile$objective, gap = max(quantile$gap, second$gap),
    inference = influence_inference(columns$basis, errors)
  )
}

# The columns that are not aliased, orthonormal under the `masses`, and their `basis`.
whitened_columns <- function(design, coefficients) {
  kept <- which(!is.na(coefficients))
  masses <- masses_of(design$weights, length(design$y))
  x <- dense_columns(design, seq_along(masses), kept)
  centre <- if (design$intercept != "none") c(0, drop(masses %*% x)[-1L])
  basis <- list(kept = kept, centre = centre, transform = diag(ncol(x)), classes = matrix(1))
  gram <- crossprod(sqrt(masses) * to_basis(x, basis))
  diag(gram) <- diag(gram) * (1 + 1e-12)
  basis$transform <- backsolve(chol(gram), diag(ncol(x)))
  list(x = to_basis(x, basis), masses = masses, basis = basis)
}

# `errors` holds each row's share of the error of the working coefficients.
influence_inference <- function(basis, errors) {
  covariance <- if (!anyNA(errors)) crossprod(errors)
  list(basis = basis, covariance = covariance, free = matrix(0, ncol(errors), 0L), problems = NULL)
}
