# What the penalties of smooth terms mean for inference. `work$smooth_ridge` is their part of the
# Hessian's diagonal.

# For each working coefficient, the share of it that the data decide and not the penalties.
effective_shares <- function(inference) {
  1 - diag(inference$inverse$inverse) * inference$work$ridge
}

# Taken as a prior, a penalty adds this to the covariance (Wahba 1983; Wood 2017, section 6.10). Its
# scale is the ratio of the scores' variance to the rows' curvature.
smoothing_bias <- function(inference, meat) {
  ridge <- inference$work$smooth_ridge
  if (!any(ridge > 0)) {
    return(NULL)
  }
  bread <- inference$inverse$inverse
  dispersion <- sum(bread * meat) / sum(effective_shares(inference))
  dispersion * bread %*% (ridge * bread)
}

# The covariance for standard errors and intervals. A test that a term is 0 has no bias to allow
# for.
error_covariance <- function(inference) {
  if (is.null(inference[["bias"]])) inference$covariance else inference$covariance + inference$bias
}

# A summary's `table` of the smooths, and the `problems` of their tests; or NULL.
summarise_smooths <- function(fit, inference) {
  if (!has_smooths(fit)) {
    return(NULL)
  }
  columns <- lapply(fit$smooths, `[[`, "columns")
  names(columns) <- vapply(fit$smooths, `[[`, "", "label")
  loadings <- coefficient_loadings(inference$coordinates)
  tests <- test_hypotheses(
    lapply(columns, columns_hypothesis, fit = fit, loadings = loadings), inference
  )
  edf <- NA_real_
  if (!is.null(inference$work)) {
    shares <- rowSums(matrix(effective_shares(inference), length(inference$work$basis$kept)))
    edf <- vapply(columns, function(own) sum(shares[inference$work$basis$kept %in% own]), 0)
  }
  table <- cbind(
    edf = edf, Df = tests$df, Chisq = tests$statistic,
    "Pr(>Chisq)" = stats::pchisq(tests$statistic, tests$df, lower.tail = FALSE)
  )
  rownames(table) <- names(columns)
  list(table = table, method = tests$method, problems = tests$problems)
}

print_smooths <- function(table, digits) {
  if (!is.null(table)) {
    cat("\nSmooth terms:\n")
    stats::printCoefmat(
      table, digits, has.Pvalue = TRUE, cs.ind = 1L, tst.ind = 3L, signif.legend = FALSE
    )
  }
}

# Marks the flat_coefficients() that belong to no smooth.
is_linear_coefficient <- function(model) {
  !row(as.matrix(model$coefficients)) %in% smooth_places(model)
}

# Prints the coefficients, and for smooths only their names.
print_coefficients <- function(model, digits) {
  linear <- setdiff(seq_len(NROW(model$coefficients)), smooth_places(model))
  print(take_rows(model$coefficients, linear), digits = digits, print.gap = 2L)
  if (has_smooths(model)) {
    labels <- vapply(model$smooths, `[[`, "", "label")
    writeLines(c("", strwrap(paste0("Smooth terms: ", enumerate(labels, "", most = 20L), "."))))
  }
}

# A linear term that is correlated with a smooth's covariate takes up what the penalty smooths away.
# So the covariance of the linear terms is raised to their mean squared distance from the truth, as
# the unpenalised fit shows it. An interval of 1.96 such errors has its level whatever the
# bias (Armstrong and Kolesar 2020). A random effect's penalty is a model, and stays.
with_smoothing_bias <- function(inference, model) {
  work <- inference$work
  curves <- smooth_places(model, Negate(is_random_effect))
  slopes <- row(as.matrix(model$coefficients)) > (model$intercept != "none")
  linear <- (is_linear_coefficient(model) & slopes)[!is.na(c(model$coefficients))]
  if (length(curves) == 0L || !any(linear)) {
    return(inference)
  }
  hessian <- inference$parts$hessian
  is_curve <- work$basis$kept %in% curves
  removed <- is_curve * work$smooth_ridge
  loadings <- coefficient_loadings(inference$coordinates)[linear, , drop = FALSE]
  bread <- loadings %*% unheld_inverse(hessian - diag(removed, length(removed)), work)$inverse
  bias <- bread %*% (removed * working_point(work, work$point))
  wanted <- bread %*% tcrossprod(inference$meat, bread) + tcrossprod(bias)
  covariance <- inference$covariance
  own <- loadings %*% tcrossprod(covariance, loadings)
  rise <- raise_variance(own, wanted, 0, function(directions) 1) - own
  # The other coefficients move with the linear ones as they do in the sample.
  moves <- covariance %*% crossprod(loadings, pseudo_inverse(own, 0)$inverse)
  inference$baseline <- covariance
  inference$covariance <- covariance + moves %*% tcrossprod(rise, moves)
  inference
}
