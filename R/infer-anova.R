#' Test terms, or compare nested fits
#'
#' `anova(fit)` tests, for each term, that all of its coefficients are zero, with all other terms in
#' the model (type III tests). The test of a main effect that also appears in an interaction depends
#' on the contrasts, so `drop1()` leaves such terms out. `anova(smaller, larger)` tests the
#' restrictions that reduce the larger model to the smaller one. Wald or score tests are
#' [chosen][lrisk_inference] as in `summary()`.
#'
#' Nested fits must have the same observations, response, weights, spectrum, loss and penalty. The
#' columns of the larger model must span those of the smaller, as a spline basis spans a straight
#' line.
#'
#' @inheritParams lrisk_inference
#' @param ... For `anova()`, further fits, in increasing or decreasing order of nesting. Otherwise
#'   it must be empty.
#' @param scope A formula or a character vector: the terms to test. The default is those that are in
#'   no interaction.
#' @param test The string `"Chisq"`. An L-risk has no likelihood ratio or F test.
#' @return A table of class `anova` with the columns `Df`, `Chisq` and `Pr(>Chisq)`, and a row for
#'   each term. For several fits it has a row for each, with its `Risk` and its test against the fit
#'   before. If score tests were used, the attribute `"method"` says for which rows.
#' @seealso [lrisk_compare()] for models that are not nested, and
#'   `vignette("inference", package = "lrisk")`.
#' @examples
#' line <- lrisk_fit(stations ~ mag + depth, quakes, spectrum = superquantile(0.8))
#' curve <- update(line, . ~ mag + poly(depth, 3))
#' drop1(curve)
#' anova(line, curve)
#' @importFrom stats anova
#' @export
anova.lrisk_fit <- function(object, ..., vcov = NULL, method = "auto", cluster = NULL,
                            test = "Chisq") {
  check_choice(test, "test", "Chisq")
  env <- parent.frame()
  infer <- function(fit) fit_inference(fit, vcov, env, method, cluster)
  fits <- list(object, ...)
  if (length(fits) > 1L && all(vapply(fits, is_model, NA))) {
    return(compare_nested(unname(fits), infer, env))
  }
  check_dots_empty(...)
  object <- check_model(object, "object")
  test_terms(object, term_labels(object), infer(object))
}

#' @rdname anova.lrisk_fit
#' @importFrom stats drop1
#' @export
drop1.lrisk_fit <- function(object, scope, ..., vcov = NULL, method = "auto", cluster = NULL,
                            test = "Chisq") {
  check_dots_empty(...)
  check_choice(test, "test", "Chisq")
  object <- check_model(object, "object")
  labels <- term_labels(object)
  if (missing(scope)) {
    scope <- if (is_xy_fit(object)) labels else intersect(stats::drop.scope(object$terms), labels)
  } else if (inherits(scope, "formula")) {
    if (!is_xy_fit(object)) scope <- stats::update(stats::formula(object$terms), scope)
    scope <- attr(stats::terms(scope), "term.labels")
  }
  if (!is.character(scope) || !all(scope %in% labels)) {
    abort_argument("`scope` must name some of the terms, which are ", enumerate(labels), ".")
  }
  test_terms(object, unique(scope), fit_inference(object, vcov, parent.frame(), method, cluster))
}

term_labels <- function(fit) {
  terms <- fit$coefficient_terms
  unique(terms[seq_along(terms) > (fit$intercept != "none")])
}

test_terms <- function(fit, labels, inference) {
  loadings <- coefficient_loadings(inference$coordinates)
  hypotheses <- lapply(stats::setNames(nm = labels), function(label) {
    columns_hypothesis(fit, which(fit$coefficient_terms == label), loadings)
  })
  tests <- test_hypotheses(hypotheses, inference)
  warn_problems(c(inference$problems, tests$problems))
  choice <- describe_score_tests(tests$method, inference)
  title <- paste(if (is.null(choice)) "Wald tests" else "Tests", "of each term, given the others:")
  anova_table(tests, labels, c(describe_objective(fit), choice, title))
}

# That the coefficients of these columns are 0. `loadings` are the fit's coefficient_loadings().
columns_hypothesis <- function(fit, columns, loadings) {
  b <- as.matrix(fit$coefficients)
  kept <- which(!is.na(b[, 1L]))
  b <- b[kept, , drop = FALSE]
  columns <- intersect(columns, estimated_columns(fit))
  tested <- which(col(b) <= free_classes(b) & kept %in% columns)
  list(loadings = loadings[tested, , drop = FALSE], estimate = b[tested], columns = columns)
}

anova_table <- function(tests, labels, heading, ...) {
  table <- data.frame(
    ...,
    Df = tests$df, Chisq = tests$statistic,
    "Pr(>Chisq)" = stats::pchisq(tests$statistic, tests$df, lower.tail = FALSE),
    row.names = labels, check.names = FALSE
  )
  heading <- strwrap(heading)
  heading[length(heading)] <- paste0(heading[length(heading)], "\n")
  with_methods(structure(table, heading = heading, class = c("anova", "data.frame")), tests$method)
}
