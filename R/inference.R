#' Standard errors, intervals and tests for a fit
#'
#' `vcov()` estimates the covariance of the coefficients, `confint()` gives normal intervals, and
#' `anova()` gives a Wald test that all of a term's coefficients are zero.
#'
#' The rows are taken as independent draws, and the target is the minimiser of the L-risk in their
#' population. The model need not be true. The covariance is a sandwich whose bread has a *rank
#' term*, since a change of the coefficients also changes which rows weigh most. With `uniform()`
#' that term vanishes, and the result is that of `sandwich::sandwich()` for [lm()] or [glm()].
#' `vignette("inference", package = "lrisk")` gives the formula and the measured coverage.
#'
#' * Weights count as sampling weights, so their scale does not matter.
#' * With binomial counts, the trials are the independent draws, and count as the rows do below. For
#'   overdispersed counts, see [lrisk_interop] or give [lrisk_boot()] a group for each row.
#' * With `groups`, the groups are the independent draws, and count as the rows do below.
#' * With a ridge penalty or smoothing, the target is the penalised or smoothed minimiser.
#' * The absolute and quantile losses use a kernel estimate of the residuals' density at zero.
#' * Under a custom spectrum whose density is unbounded, the standard errors tend to be too small.
#' * `anova()` tests each term with all others in the model. As for any such test, that of a main
#'   effect beside its interaction depends on the contrasts.
#'
#' An L-risk is not a likelihood, so there is no `logLik()` or `AIC()`. Compare fits on new data
#' with [lrisk_compare()].
#'
#' @section Where the approximation fails:
#' Each case gives a warning of class `lrisk_inference` and of the class below, which says what to
#' do instead.
#'
#' | Case | Class | Result |
#' |---|---|---|
#' | Under 10 tail rows a coefficient, or in a factor's level | `lrisk_thin_tail` | unreliable |
#' | At most one a coefficient, or a spectrum with a point mass | `lrisk_thin_tail` | `NA` |
#' | Losses with few distinct values | `lrisk_tied_losses` | unreliable |
#' | Separated classes | `lrisk_separation` | `NA` |
#' | A classifier that ignores its predictors | `lrisk_collapsed` | `NA` |
#' | Coefficients that the tail does not determine | `lrisk_not_unique` | `NA` for those |
#' | An L1 penalty | `lrisk_l1_penalty` | `NA` |
#' | A fit on [shards][lrisk_shards] | `lrisk_sharded` | `NA` |
#' | A fit short of its optimum | `lrisk_not_converged` | unreliable |
#'
#' @param object A fit from [lrisk_fit()] or [lrisk_fit_xy()].
#' @param complete A logical value: keep rows and columns of `NA` for aliased coefficients?
#' @param parm A character or numeric vector: the names or places of the coefficients. The default
#'   is all.
#' @param level A number strictly between 0 and 1: the confidence level.
#' @param ... Must be empty; a misspelt argument is an error.
#' @param vcov A covariance matrix of the coefficients, or the result of [lrisk_boot()], to use in
#'   place of the sandwich; or `NULL`.
#' @return `vcov()` and `confint()` give matrices with a row for each coefficient. Multinomial
#'   coefficients are named `class:column`, class by class. `anova()` gives a table of class `anova`
#'   with a row for each term.
#' @seealso [summary.lrisk_fit()], [predict.lrisk_fit()], [lrisk_boot()]
#' @examples
#' fit <- lrisk_fit(stations ~ mag + poly(depth, 2), quakes, spectrum = superquantile(0.8))
#' sqrt(diag(vcov(fit)))
#' confint(fit, "mag")
#' anova(fit)
#' @name lrisk_inference
NULL

#' @rdname lrisk_inference
#' @importFrom stats vcov
#' @export
vcov.lrisk_fit <- function(object, complete = TRUE, ...) {
  check_dots_empty(...)
  check_flag(complete, "complete")
  covariance <- coefficient_covariance(fit_inference(object, NULL, parent.frame()), object)
  kept <- complete | !is.na(c(object$coefficients))
  covariance[kept, kept, drop = FALSE]
}

#' @rdname lrisk_inference
#' @importFrom stats confint
#' @export
confint.lrisk_fit <- function(object, parm, level = 0.95, ..., vcov = NULL) {
  check_dots_empty(...)
  level <- check_level(level)
  se <- coefficient_errors(fit_inference(object, vcov, parent.frame()), object)
  b <- flat_coefficients(object)
  label_limits(risk_limits(b, se, 0, level, "normal"), names(b), level, if (!missing(parm)) parm)
}

#' @rdname lrisk_inference
#' @importFrom stats anova
#' @export
anova.lrisk_fit <- function(object, ..., vcov = NULL) {
  if (...length() > 0L && is.null(...names()) && inherits(..1, "lrisk_fit")) {
    abort_argument(
      "anova() tests the terms of one fit. Call it on the larger model, or compare the fits on ",
      "new data with lrisk_compare()."
    )
  }
  check_dots_empty(...)
  inference <- fit_inference(object, vcov, parent.frame())
  b <- as.matrix(object$coefficients)[inference$basis$kept, , drop = FALSE]
  terms <- object$coefficient_terms
  labels <- unique(terms[seq_along(terms) > (object$intercept != "none")])
  # The last class's coefficients follow from the others'.
  free <- col(b) <= max(ncol(b) - 1L, 1L) & inference$basis$kept %in% estimated_columns(object)
  loadings <- coefficient_loadings(inference$basis)
  tests <- vapply(labels, function(label) {
    tested <- which(free & terms[inference$basis$kept] == label)
    c(length(tested), wald_statistic(b[tested], loadings[tested, , drop = FALSE], inference))
  }, numeric(2L))
  table <- data.frame(
    Df = tests[1L, ], Chisq = tests[2L, ],
    "Pr(>Chisq)" = stats::pchisq(tests[2L, ], tests[1L, ], lower.tail = FALSE),
    row.names = labels, check.names = FALSE
  )
  heading <- c(strwrap(describe_objective(object)), "Wald tests of each term, given the others:\n")
  structure(table, heading = heading, class = c("anova", "data.frame"))
}

# b' (L V L')^-1 b, by way of an orthonormal basis of the rows of L.
wald_statistic <- function(b, loadings, inference) {
  if (length(b) == 0L || !all(is_determined(loadings, inference))) {
    return(NA_real_)
  }
  parts <- qr(t(loadings), tol = 0)
  covariance <- crossprod(qr.Q(parts), inference$covariance %*% qr.Q(parts))
  scale <- sqrt(diag(covariance))
  if (!isTRUE(all(scale > 0))) {
    return(NA_real_)
  }
  z <- backsolve(qr.R(parts), b, transpose = TRUE) / scale
  sum(z * qr.coef(qr(covariance / tcrossprod(scale), tol = 1e-12), z))
}

# The coefficients as one named vector, class by class.
flat_coefficients <- function(model) {
  b <- model$coefficients
  if (!is.matrix(b)) {
    return(b)
  }
  stats::setNames(c(b), paste(colnames(b)[col(b)], rownames(b)[row(b)], sep = ":"))
}

label_limits <- function(limits, names, level, parm = NULL) {
  percent <- format(50 * (1 + c(-level, level)), trim = TRUE, scientific = FALSE, digits = 3L)
  dimnames(limits) <- list(names, paste(percent, "%"))
  if (is.null(parm)) {
    return(limits)
  }
  known <- if (is.numeric(parm)) abs(parm) %in% seq_along(names) else parm %in% names
  if (!all(known)) {
    abort_argument(
      "`parm` has ", enumerate(parm[!known]), ", but the coefficients are ", enumerate(names), "."
    )
  }
  limits[if (is.numeric(parm)) parm else as.character(parm), , drop = FALSE]
}
