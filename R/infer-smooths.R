# What the penalties of smooth terms mean for inference. `work$smooth_ridge` is their part of the
# Hessian's diagonal.

# For each working coefficient, the share of it that the data decide and not the penalties.
effective_shares <- function(inference) {
  1 - diag(inference$inverse$inverse) * inference$work$ridge
}

# Taken as a prior, a penalty adds this to the covariance (Wahba 1983; Wood 2017, section 6.10).
smoothing_bias <- function(inference, ridge) {
  if (!any(ridge > 0)) {
    return(NULL)
  }
  bread <- inference$inverse$inverse
  prior_dispersion(inference) * bread %*% (ridge * bread)
}

# The `ridge` for smoothing_bias(). A higher cost of the degrees of freedom makes a curve's penalty
# about that many times the one that its prior calls for, and so its squared bias too.
bias_ridge <- function(work, model) {
  is_curve <- work$basis$kept %in% smooth_places(model, Negate(is_random_effect))
  work$smooth_ridge * ifelse(is_curve, edf_cost(fit_settings(model), work$design$loss), 1)
}

# The prior's scale: the ratio of the scores' variance to the rows' curvature. Where fixed groups
# tie, that ratio has no bound, so it is taken with the groups' weights held as they are.
prior_dispersion <- function(inference) {
  work <- inference$work
  parts <- inference$parts
  if (!is.null(parts$fixed_weight_scores)) {
    scores <- independent_scores(list(scores = parts$fixed_weight_scores), work, inference$clusters)
    inference$meat <- total_gram(scores) * cluster_factor(inference$clusters)
    inference$inverse <- unheld_inverse(parts$curvature, work)
  }
  sum(inference$inverse$inverse * inference$meat) / sum(effective_shares(inference))
}

# The covariance for standard errors and intervals. A test that a term is 0 has no bias to allow
# for.
error_covariance <- function(inference) {
  if (is.null(inference[["bias"]])) inference$covariance else inference$covariance + inference$bias
}

# Standard errors take dense matrices over all the coefficients. With this many that is a minute,
# and it grows as their cube.
max_inferred_effects <- 1500L

wide_effect_obstacle <- function(model) {
  count <- free_coefficients(model)
  if (count > max_inferred_effects && has_wide_effect(model$smooths)) {
    c(lrisk_too_large = paste0(
      "There are no standard errors, as the random effects make ", count_of(count, "coefficient"),
      ", past the limit of ", format_count(max_inferred_effects), ". To test the other terms, ",
      "fit without the effect and give its factor to summary() as `cluster`."
    ))
  }
}

# A summary's `table` of the smooths, and the `problems` of their tests; or NULL.
summarise_smooths <- function(fit, inference) {
  if (!has_smooths(fit)) {
    return(NULL)
  }
  columns <- lapply(fit$smooths, `[[`, "columns")
  names(columns) <- vapply(fit$smooths, `[[`, "", "label")
  loadings <- coefficient_loadings(inference$coordinates)
  # With a degree of freedom for each of so many levels, a test would be slow and have no power.
  tested <- replace(columns, vapply(fit$smooths, is_wide_effect, NA), list(integer()))
  tests <- test_hypotheses(
    lapply(tested, columns_hypothesis, fit = fit, loadings = loadings), inference
  )
  tests$df[lengths(tested) == 0L] <- NA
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

# A linear term takes up some of what the penalties leave out of the smooths that it is correlated
# with, so its covariance is raised for that, in tests too.
with_smoothing_bias <- function(inference, model) {
  slopes <- row(as.matrix(model$coefficients)) > (model$intercept != "none")
  linear <- (is_linear_coefficient(model) & slopes)[!is.na(c(model$coefficients))]
  if (!has_smooths(model) || !any(linear)) {
    return(inference)
  }
  work <- inference$work
  ridge_of <- function(chosen) work$basis$kept %in% smooth_places(model, chosen) * work$smooth_ridge
  loadings <- coefficient_loadings(inference$coordinates)[linear, , drop = FALSE]
  covariance <- inference$covariance
  own <- loadings %*% tcrossprod(covariance, loadings)
  # The other coefficients move with the linear ones as they do in the sample.
  moves <- covariance %*% crossprod(loadings, pseudo_inverse(own, 0)$inverse)
  spread <- function(rise) moves %*% tcrossprod(rise, moves)
  inference$baseline <- covariance
  curves <- ridge_of(Negate(is_random_effect))
  if (any(curves > 0)) {
    wanted <- unpenalised_error(inference, loadings, curves)
    rise <- raise_variance(own, wanted, 0, function(directions) 1) - own
    inference$covariance <- covariance + spread(rise)
  }
  # Random effects are drawn anew in each sample, so for a linear term their prior is no bias but
  # part of the variance.
  prior <- smoothing_bias(inference, ridge_of(is_random_effect))
  if (!is.null(prior)) {
    drawn <- spread(loadings %*% tcrossprod(prior, loadings))
    inference[c("covariance", "bias")] <- list(inference$covariance + drawn, inference$bias - drawn)
    inference$drawn <- drawn
  }
  inference
}

# Random effects carry a combination if they add this share to the variance that the rows give it.
carrying_effect_share <- 0.25

# Whether they do, for each row of `loadings`. The score test knows only the rows' variance, so it
# cannot test such a one.
is_carried_by_effects <- function(loadings, inference) {
  if (is.null(inference[["drawn"]])) {
    return(logical(nrow(loadings)))
  }
  variances <- function(covariance) rowSums((loadings %*% covariance) * loadings)
  variances(inference$drawn) > carrying_effect_share * variances(inference$baseline)
}

# The mean squared distance of combinations from the truth, as the fit without the `ridge` of its
# curves shows it. An interval of 1.96 such errors has its level whatever the bias (Armstrong and
# Kolesar 2020).
unpenalised_error <- function(inference, loadings, ridge) {
  work <- inference$work
  hessian <- inference$parts$hessian - diag(ridge, length(ridge))
  bread <- loadings %*% unheld_inverse(hessian, work)$inverse
  bias <- bread %*% (ridge * working_point(work, work$point))
  bread %*% tcrossprod(inference$meat, bread) + tcrossprod(bias)
}
