# Tests and intervals that the default does not give, since no standard error would make them hold
# their level. An inference's `untested` is NULL, or has the `problem` that says so, and for groups
# that were guessed to be fixed, the `between` of between_groups(). One that `has_limits` withholds
# only the standard errors and tests.

may_be_untested <- function(fit) {
  fit$lambda > 0 || has_guessed_groups(fit)
}

has_guessed_groups <- function(fit) {
  has_fixed_groups(fit) && is.null(fit$call[["fixed_groups"]])
}

why_untested <- function(fit, inference) {
  if (!may_be_untested(fit) || is.null(inference$covariance)) {
    return(NULL)
  }
  own <- if (is.null(inference[["own"]])) inference else inference$own
  if (fit$lambda > 0 && !is_bias_negligible(fit, own)) {
    return(list(problem = c(lrisk_penalty = paste(
      "There are no tests or intervals, as the penalty biases the coefficients: a term with no",
      "effect absorbs part of the effect of a correlated term. For tests, refit with `lambda = 0`."
    ))))
  }
  if (has_guessed_groups(fit) && !is.null(own$work)) {
    between <- between_groups(own$work)
    # A covariance that is taken as given is of the user's coefficients.
    if (!is.null(inference[["own"]])) between$loadings <- coefficient_loadings(own$coordinates)
    list(between = between, problem = c(lrisk_guessed_groups = paste(
      "A term that varies between the groups has no test until you say what was sampled. Refit",
      "with `fixed_groups = TRUE` if these are the only groups of interest, or with `FALSE` if",
      "they are a sample of many."
    )))
  }
}

# A constant fit has no standard errors, but the score test still shows which coefficients the data
# allow, unless they are biased or their units of sampling were guessed.
has_only_limits <- function(fit) {
  has_collapsed_slopes(fit) && !may_be_untested(fit)
}

collapsed_inference <- function(fit, env, cluster) {
  fit$diagnostics$collapsed <- FALSE
  inference <- own_inference(fit, env, "score", cluster)
  inference$untested <- list(has_limits = TRUE, problem = c(lrisk_collapsed = paste(
    "The fit is a constant, and has no tests. These intervals hold the values that the score test",
    "does not reject."
  )))
  inference
}

# Whether an inference has no tests at all.
is_biased <- function(inference) {
  !is.null(inference[["untested"]]) && is.null(inference$untested$between)
}

# A bias of this many standard errors raises a test's level from 5% to 5.7%.
negligible_bias <- 0.25

# Whether Newton's step to the fit without `lambda` is negligible for every coefficient.
is_bias_negligible <- function(fit, inference) {
  work <- inference$work
  if (is.null(work) || fit$l1_ratio > 0) {
    return(FALSE)
  }
  ridge <- work$scaled_ridge
  unpenalised <- unheld_inverse(inference$parts$hessian - diag(ridge, length(ridge)), work)
  loadings <- coefficient_loadings(inference$coordinates)
  bias <- loadings %*% unpenalised$inverse %*% (ridge * working_point(work, work$point))
  ncol(unpenalised$flat) == 0L &&
    all(abs(bias) <= negligible_bias * combination_errors(loadings, inference), na.rm = TRUE)
}

# The `places` of the `combinations` of test_combinations() that get no test, and the `problem`; or
# NULL. Whatever was sampled, an intercept or a prediction is that of these groups.
withheld_tests <- function(combinations, inference) {
  untested <- inference[["untested"]]
  places <- if (is_biased(inference)) {
    seq_len(nrow(combinations$loadings))
  } else if (!is.null(untested)) {
    which(combinations$slopes & is_between_groups(combinations$loadings, untested$between))
  }
  if (length(places) > 0L) list(places = places, problem = untested$problem)
}

# The same for the `hypotheses` of test_hypotheses().
withheld_hypotheses <- function(hypotheses, inference) {
  found <- lapply(hypotheses, function(one) {
    withheld_tests(list(loadings = one$loadings, slopes = TRUE), inference)
  })
  places <- which(lengths(found) > 0L)
  if (length(places) > 0L) list(places = places, problem = inference$untested$problem)
}

# An analysis of variance by group: the `total` and the `between` cross-products of the working
# columns, the `ratio` of the two degrees of freedom, the `critical` F, and the `residual` F of the
# losses' slopes.
between_groups <- function(work) {
  codes <- work$groups$codes
  frequencies <- frequencies_of(work$design, length(codes))
  sizes <- group_sums(frequencies, codes)
  df <- pmax(c(length(sizes) - 1, sum(sizes) - length(sizes)), 1)
  sums <- vector_sums(all_rows(work, frequencies), codes, length(sizes))
  classes <- diag(ncol(work$coordinates$classes))
  slopes <- as.matrix(loss_derivatives(work, work$point)$slopes)[, 1L]
  means <- group_sums(frequencies * slopes, codes) / sizes
  between <- sum(sizes * (means - stats::weighted.mean(means, sizes))^2)
  list(
    total = classes %x% vector_gram(all_rows(work, sqrt(frequencies))),
    between = classes %x% crossprod(sums / sqrt(sizes)), ratio = df[2L] / df[1L],
    critical = stats::qf(1 - between_significance, df[1L], df[2L]),
    residual = df[2L] / df[1L] * between / sum(frequencies * (slopes - means[codes])^2)
  )
}

# A column that was dealt out to the rows at random looks as if it varied between groups this often.
between_significance <- 1e-4
# If the groups were sampled, a variance larger by this share would raise the level to 8.5%.
harmless_excess <- 0.3

# Whether each combination's test would change if the groups were sampled. With s the share of its
# column's variation that is between them, its variance would be about 1 + s F times as large, where
# F is that of the residuals. Those say nothing of a column that is mostly between groups, as the
# fit has used it to make them small.
is_between_groups <- function(loadings, anova) {
  if (!is.null(anova[["loadings"]])) loadings <- loadings %*% anova$loadings
  directions <- loadings %*% pseudo_inverse(anova$total, 0)$inverse
  squares <- function(products) rowSums((directions %*% products) * directions)
  share <- pmin(squares(anova$between) / squares(anova$total), 1)
  is_real <- anova$ratio * share / (1 - share) > anova$critical
  (is_real & (share > 1 / 2 | share * anova$residual > harmless_excess)) %in% TRUE
}
