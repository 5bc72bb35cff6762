#' A user-defined loss function
#'
#' Makes a loss from three R functions, for the `loss` argument of [lrisk_fit()] and related
#' functions. It works with the exact solver and its duality gap, standard errors, paths,
#' cross-validation, the bootstrap, groups and shards. The stochastic [solvers] and fits to
#' [lazy tables][lrisk_tables] do not accept it.
#'
#' The loss must be convex in the linear predictor `eta`, and continuously differentiable. Its
#' second derivative may jump, as that of the Huber loss does. For a non-smooth loss, use
#' `"absolute"`, [loss_quantile()] or [lrisk_minimize()].
#'
#' Observations are ranked by their losses. A term that depends on `y` alone, which [glm()] could
#' drop, therefore changes the fit under any spectrum but `uniform()`. The built-in [losses] are 0
#' for a perfect prediction. Negative values are allowed, but a large constant reduces precision,
#' because `tol` is relative to the objective.
#'
#' @section The functions:
#' * Each function is called with any number of rows, in any order, and must treat each row
#'   independently of the others.
#' * Where the loss is undefined or overflows, `value` or `slope` may return `Inf` or `NaN`, and the
#'   solver then shortens its step. Their warnings are suppressed. The optimum must lie in the
#'   interior of the domain, and separation is detected only if the formulas do not overflow for a
#'   large `eta`.
#' * Where only `curvature` is not finite, a finite difference of `slope` replaces it.
#' * The loss keeps a copy of the variables and functions that these functions use, so a saved fit
#'   works in another R session. Variables that they read by a computed name are looked up when
#'   needed, as for [a formula][lrisk_saving].
#'
#' @section Checks:
#' Every fit evaluates the functions on a sample of its rows, near the best constant predictor and
#' near the solution. It compares `slope` with finite differences of `value`, and `curvature` with
#' finite differences of `slope`, and it looks for non-differentiable points and concave regions. A
#' failed check, or an error in one of the functions, is an error of class `lrisk_bad_loss`. The
#' checks cannot prove convexity, which the duality gap assumes.
#'
#' @section Two classes:
#' A logical response or a factor with two levels reaches the functions as 0 and 1, with 1 for the
#' second class. The links `"logit"`, `"probit"`, `"cloglog"` and `"cauchit"` take only two classes.
#' Under any other link, `predict(type = "class")` gives the class that has the smaller loss.
#'
#' @param value A function of two numeric vectors of one length, the linear predictors `eta` and
#'   the responses `y`, that gives each row's loss.
#' @param slope A function of `eta` and `y`: the derivative of `value` with respect to `eta`.
#' @param curvature A function of `eta` and `y`: the derivative of `slope` with respect to `eta`. If
#'   that is constant it may give one number.
#' @param ... Must be empty; a misspelt argument is an error.
#' @param link A string that [make.link()] knows. Its inverse takes `eta` to the scale of the
#'   response, in [fitted()], [predict()][predict.lrisk_fit] and emmeans. The three functions always
#'   get `eta` itself.
#' @param label A string that names the loss in printed results.
#' @return An object of class `lrisk_loss`.
#' @seealso [losses] lists the built-in losses, which `vignette("lrisk", package = "lrisk")`
#'   introduces. [lrisk_minimize()] fits models that are not linear in their parameters.
#' @examples
#' # Probit regression. The logarithms keep it accurate far into the tails.
#' mills <- function(z) exp(dnorm(z, log = TRUE) - pnorm(z, log.p = TRUE))
#' probit <- custom_loss(
#'   value = function(eta, y) -pnorm((2 * y - 1) * eta, log.p = TRUE),
#'   slope = function(eta, y) -(2 * y - 1) * mills((2 * y - 1) * eta),
#'   curvature = function(eta, y) {
#'     z <- (2 * y - 1) * eta
#'     mills(z) * (z + mills(z))
#'   },
#'   link = "probit", label = "probit"
#' )
#' lrisk_fit(am ~ wt, mtcars, uniform(), probit)
#' coef(glm(am ~ wt, binomial("probit"), mtcars))
#'
#' # LINEX: predicting too short a stopping distance costs exponentially, too long only linearly.
#' linex <- function(a) {
#'   custom_loss(
#'     function(eta, y) expm1(a * (y - eta)) - a * (y - eta),
#'     function(eta, y) -a * expm1(a * (y - eta)),
#'     function(eta, y) a^2 * exp(a * (y - eta)),
#'     label = "LINEX"
#'   )
#' }
#' summary(lrisk_fit(dist ~ speed, cars, extremile(2), linex(0.05)))
#' @export
custom_loss <- function(value, slope, curvature, ..., link = "identity", label = "custom") {
  check_dots_empty(...)
  absent <- c(value = missing(value), slope = missing(slope), curvature = missing(curvature))
  if (any(absent)) {
    abort_argument(
      "custom_loss() needs ", enumerate(names(which(absent))), ", as function(eta, y). For a loss ",
      "without a second derivative, see lrisk_minimize()."
    )
  }
  functions <- list(value = value, slope = slope, curvature = curvature)
  for (name in names(functions)) check_loss_function(functions[[name]], name)
  link <- check_choice(link, "link", c("identity", probability_links, mean_links))
  support <- if (link %in% probability_links) "binary" else "real"
  loss <- new_loss("custom", link = link, support = support, label = check_string(label, "label"))
  capture <- least_capture(
    function(capture) lapply(functions, copy_function, capture), trial_values, functions
  )
  loss$functions <- capture$value
  if (capture$computes) loss$lookup <- new_lookup(functions, trial_values)
  loss
}

# What a loss's functions give on a grid that has rows of each sign of residual, and both classes.
trial_values <- function(functions) {
  grid <- expand.grid(eta = c(-30, -2, -0.3, 0.2, 0.7, 3, 40), y = c(0, 0.4, 1, 6))
  lapply(functions, function(f) f(grid$eta, grid$y))
}

loss_functions <- function(loss) {
  if (is.null(loss[["lookup"]])) {
    loss$functions
  } else {
    looked_up(loss$lookup, trial_values, loss$functions, "The custom loss")
  }
}

check_loss_function <- function(f, name) {
  if (!is.function(f)) {
    abort_argument("`", name, "` must be a function(eta, y), not ", describe_value(f), ".")
  }
  arguments <- names(formals(args(f)))
  if (length(arguments) < 2L && !"..." %in% arguments) {
    abort_argument("`", name, "` must take two arguments, as function(eta, y) does.")
  }
  if (arguments[1L] == "y" || identical(arguments[2L], "eta")) {
    abort_argument("`", name, "` must take the linear predictor first: function(eta, y).")
  }
}

is_custom_loss <- function(loss) {
  !is.null(loss[["functions"]])
}

abort_loss <- function(...) {
  abort(paste0(...), c("lrisk_bad_loss", "lrisk_bad_argument"))
}

describe_point <- function(eta, y) {
  paste0("At eta = ", format(eta, digits = 6L), " and y = ", format(y, digits = 6L))
}

# What the function `name` gives, as one double for each row.
run_custom_function <- function(loss, name, eta, y) {
  subject <- paste0("The custom loss's `", name, "`")
  result <- with_context(
    suppressWarnings(loss_functions(loss)[[name]](eta, y)), paste(subject, "failed"),
    c("lrisk_bad_loss", "lrisk_bad_argument")
  )
  constant <- name == "curvature" && length(result) == 1L
  if (!(is.numeric(result) || is.logical(result)) || !(constant || length(result) == length(eta))) {
    abort_loss(
      subject, " must give one number for each row, but gave ", describe_value(result), " for ",
      count_of(length(eta), "row"), ". Use vectorised functions, such as pmax() and ifelse(), and ",
      "no data but `eta` and `y`."
    )
  }
  if (constant) rep(as.double(result), length(eta)) else as.double(result)
}

# The core's way to a custom loss. A value that is not finite becomes Inf, from which a line search
# retreats. Curvatures are finite and not negative.
call_custom_loss <- function(loss, name, eta, y) {
  result <- run_custom_function(loss, name, eta, y)
  switch(name,
    value = replace(result, !is.finite(result), Inf),
    slope = result,
    curvature = usable_curvatures(result, loss, eta, y)
  )
}

# A formula that cancels can leave a curvature negative by this share of the largest.
curvature_rounding <- 1e-8

usable_curvatures <- function(curvatures, loss, eta, y) {
  unknown <- which(!is.finite(curvatures))
  if (length(unknown) > 0L) {
    curvatures[unknown] <- slope_differences(loss, eta[unknown], y[unknown], mean(abs(eta)))
  }
  least <- which.min(curvatures)
  if (curvatures[least] < -curvature_rounding * max(curvatures)) {
    abort_loss(
      "The custom loss is not convex, or its `curvature` is wrong. ",
      describe_point(eta[least], y[least]), " that is ", format(curvatures[least], digits = 4L),
      ", and it must not be negative."
    )
  }
  pmax(curvatures, 0)
}

# Near the cube root of the machine's precision, a central difference is most accurate.
difference_step <- 1e-5

# Stands in for a curvature that is infinite at one point, as that of abs(y - eta)^1.5 is, or whose
# formula overflows. `size` is a typical eta. Outside the loss's domain the result is 0.
slope_differences <- function(loss, eta, y, size) {
  step <- difference_step * pmax(abs(eta), if (isTRUE(size > 0)) size else 1)
  slope <- function(at) run_custom_function(loss, "slope", at, y)
  differences <- (slope(eta + step) - slope(eta - step)) / (2 * step)
  inside <- is.finite(run_custom_function(loss, "value", eta, y) + slope(eta))
  bad <- which(inside & !is.finite(differences))[1L]
  if (!is.na(bad)) {
    abort_loss(
      "The custom loss's `curvature` is not finite. ", describe_point(eta[bad], y[bad]),
      " the loss is finite, but its slope nearby is not. Is this the edge of its domain?"
    )
  }
  ifelse(inside, differences, 0)
}
