#' Extract the parts of a fit
#'
#' Values by row are in the order of the data. Under [na.exclude()] they are padded with `NA` where
#' rows were left out.
#'
#' For binomial counts, a row's response is its proportion of successes, and its loss is the mean
#' over its trials; both are `NA` if it has none. Its weights are sums over its trials, so the prior
#' ones are those of [glm()]. `nobs()` counts rows, as for `glm()`.
#'
#' @param object,x,formula A fit from [lrisk_fit()] or [lrisk_fit_xy()].
#' @param type A string. For `residuals()`, `"response"` is the response minus the fitted value (for
#'   a classifier, the class indicator minus the score), `"loss"` is each observation's loss, and
#'   `"partial"` is as for [glm()]. For `weights()`, `"prior"` is the weights that were given, and
#'   `"risk"` is the risk weights: the worst-case distribution over the observations, which sums to
#'   1 and is the dual solution.
#' @param complete A logical value: keep the `NA` coefficients of aliased columns?
#' @param ... Must be empty, except in the methods that take no other argument, which ignore it.
#' @return
#' * `coef()`: a named vector, or for the multinomial loss a matrix with a column for each class.
#' * `fitted()`: values on the scale of the response, so for classes scores from 0 to 1.
#' * `residuals()`, `weights()`: one value a row; prior weights are `NULL` if none were given.
#' * `nobs()`: the number of rows of positive weight.
#' * `df.residual()`: that number less the free coefficients, as `mice::pool()` needs it. The
#'   package's own tests and intervals do not use it.
#' * `formula()`, `terms()`, `model.frame()`, `model.matrix()`: as for [lm()]. A fit from
#'   `lrisk_fit_xy()` has only the last.
#' @seealso [predict.lrisk_fit()], [summary.lrisk_fit()], [lrisk_tidiers] and
#'   `vignette("lrisk", package = "lrisk")`.
#' @examples
#' fit <- lrisk_fit(mpg ~ wt + hp, mtcars, spectrum = superquantile(0.8))
#' coef(fit)
#'
#' # The rows that carry most of the risk
#' share <- weights(fit, type = "risk") * residuals(fit, type = "loss") / fit$risk
#' head(sort(share, decreasing = TRUE))
#' @name lrisk_fit_methods
NULL

#' @rdname lrisk_fit_methods
#' @importFrom stats coef
#' @export
coef.lrisk_fit <- function(object, complete = TRUE, ...) {
  check_dots_empty(...)
  b <- object$coefficients
  if (check_flag(complete, "complete")) {
    b
  } else if (is.matrix(b)) {
    b[!is.na(b[, 1L]), , drop = FALSE]
  } else {
    b[!is.na(b)]
  }
}

#' @rdname lrisk_fit_methods
#' @importFrom stats fitted
#' @export
fitted.lrisk_fit <- function(object, ...) {
  check_dots_empty(...)
  object <- with_rows(object, parent.frame())
  by_row(object, inverse_link(object$loss, object$linear_predictors))
}

#' @rdname lrisk_fit_methods
#' @importFrom stats residuals
#' @export
residuals.lrisk_fit <- function(object, type = c("response", "loss", "partial"), ...) {
  check_dots_empty(...)
  object <- with_rows(object, parent.frame())
  type <- check_choice(type, "type", c("response", "loss", "partial"))
  if (type == "partial") {
    return(partial_residuals(object, parent.frame()))
  }
  if (type == "loss") {
    return(by_row(object, object$losses))
  }
  fitted <- inverse_link(object$loss, object$linear_predictors)
  observed <- if (is.matrix(fitted)) object$y == col(fitted) - 1L else object$y
  by_row(object, observed - fitted)
}

#' @rdname lrisk_fit_methods
#' @importFrom stats weights
#' @export
weights.lrisk_fit <- function(object, type = c("prior", "risk"), ...) {
  check_dots_empty(...)
  risk <- check_choice(type, "type", c("prior", "risk")) == "risk"
  object <- check_model(object)
  if (risk || object$weighted || has_trials(object)) object <- with_rows(object, parent.frame())
  values <- if (risk) object$risk_weights else object$weights
  if (!is.null(values)) by_row(object, values)
}

#' @rdname lrisk_fit_methods
#' @importFrom stats nobs
#' @export
nobs.lrisk_fit <- function(object, ...) {
  object$nobs
}

#' @rdname lrisk_fit_methods
#' @importFrom stats df.residual
#' @export
df.residual.lrisk_fit <- function(object, ...) {
  max(object$nobs - free_coefficients(upgrade(object)), 0L)
}

#' @rdname lrisk_fit_methods
#' @importFrom stats formula
#' @export
formula.lrisk_fit <- function(x, ...) {
  formula_for(check_formula_fit(x), sys.function(sys.parent()))
}

#' @rdname lrisk_fit_methods
#' @importFrom stats terms
#' @export
terms.lrisk_fit <- function(x, ...) {
  check_formula_fit(x)$terms
}

#' @rdname lrisk_fit_methods
#' @importFrom stats model.frame
#' @export
model.frame.lrisk_fit <- function(formula, ...) {
  check_dots_empty(...)
  `attr<-`(fit_frame(check_formula_fit(formula), parent.frame()), "variables", NULL)
}

#' @rdname lrisk_fit_methods
#' @importFrom stats model.matrix
#' @export
model.matrix.lrisk_fit <- function(object, ...) {
  check_dots_empty(...)
  design <- local_design(without_auto_sparse(check_model(object)), parent.frame())
  x <- if (design$intercept == "implicit") cbind(1, design$x) else design$x
  if (is_xy_fit(object)) colnames(x) <- design$names
  if (!is.null(design$unknown_x)) x[design$unknown_x, ] <- NA
  x
}
