# The statistics of a backtest. Each is for an upper tail that should hold this `share` of the
# `rows`, which are a list of `y`, `quantile` and any `shortfall`.

# The `tests` of one level, as a matrix of their statistics and p-values; which rows are `beyond`
# their quantile; and in `time_order` the monitor's `evidence`. Each of the `covariates` is tested
# for a trend.
level_tests <- function(rows, covariates, share, time_order) {
  n <- length(rows$y)
  sides <- quantile_sides(rows$y, rows$quantile)
  beyond <- sides > 0
  tied <- sides == 0
  exceeded <- min(max(share * n, sum(beyond)), sum(beyond | tied))
  errors <- if (!is.null(rows$shortfall)) shortfall_errors(rows, share)
  tests <- c(
    list(
      rate = chi_squared_test(rate_statistic(exceeded, n, share), 1),
      independence = if (time_order) chi_squared_test(independence_statistic(beyond), 1),
      shortfall = if (!is.null(errors)) mean_error_test(errors)
    ),
    lapply(Filter(varies, covariates), trend_test, rows, errors, beyond, tied, share)
  )
  list(
    tests = do.call(rbind, tests), beyond = beyond,
    evidence = if (time_order) monitor_evidence(rows, beyond, share)
  )
}

# The `tests` of a mixture of shortfalls.
mixture_tests <- function(rows, covariates, target) {
  errors <- mixture_errors(rows, replace(target, "tail", "upper"))
  trends <- lapply(Filter(varies, covariates), function(covariate) {
    ranks <- rank(covariate)
    chi_squared_test(standardised_sum(errors$values, errors$variances, ranks - mean(ranks))^2, 1)
  })
  list(tests = do.call(rbind, c(list(shortfall = mean_error_test(errors)), trends)))
}

varies <- function(covariate) {
  length(unique(covariate)) > 1L
}

mean_error_test <- function(errors) {
  z <- standardised_sum(errors$values, errors$variances, 1)
  c(z, 2 * stats::pnorm(-abs(z)))
}

chi_squared_test <- function(statistic, df) {
  c(statistic, stats::pchisq(statistic, df, lower.tail = FALSE))
}

# Twice the log likelihood ratio of counts against those that are `due`.
count_deviance <- function(counts, due) {
  max(2 * sum((counts * log(counts / due))[counts > 0]), 0)
}

rate_statistic <- function(count, n, share) {
  count_deviance(c(count, n - count), n * c(share, 1 - share))
}

independence_statistic <- function(beyond) {
  n <- length(beyond)
  pairs <- matrix(tabulate(1L + beyond[-n] + 2L * beyond[-1L], 4L), 2L)
  count_deviance(pairs, outer(rowSums(pairs), colSums(pairs)) / (n - 1))
}

# A row's unit is no less than this share of the usual one.
least_unit_share <- 0.1

error_units <- function(spreads) {
  if (all(spreads == 0)) 1 else pmax(spreads, least_unit_share * mean(spreads))
}

# The `values` by which the adjusted responses miss the shortfall, and their `variances` under an
# exponential tail. They are in each row's unit, of which its forecast mean excess is the `margins`.
shortfall_errors <- function(rows, share) {
  margin <- rows$shortfall - rows$quantile
  unit <- error_units(abs(margin))
  list(
    values = (pmax(rows$y - rows$quantile, 0) / share - margin) / unit,
    variances = (2 / share - 1) * (margin / unit)^2, margins = margin / unit
  )
}

# The same for a mixture. A row's variance is that of its adjusted response if the response were
# rounded to its forecast quantiles, and its unit is the root of that.
mixture_errors <- function(rows, target) {
  error <- function(y) adjusted_response(y, rows$quantile, target) - rows$shortfall
  shares <- target_mixture(target)$shares
  edges <- c(1, shares, 0)
  masses <- -diff(sqrt(edges[-1L] * edges[-length(edges)]))
  variances <- Reduce(`+`, lapply(seq_along(masses), function(k) {
    masses[k] * error(rows$quantile[, k])^2
  }))
  unit <- error_units(sqrt(variances))
  list(values = error(rows$y) / unit, variances = variances / unit^2)
}

# The z value of a weighted sum of `errors`, whose variances are at least the `least`.
standardised_sum <- function(errors, least, weights) {
  variance <- max(sum(weights^2 * (errors - mean(errors))^2), sum(weights^2 * least))
  if (variance > 0) sum(weights * errors) / sqrt(variance) else 0
}

# Whether the rows that are `beyond` their quantile, and their excesses, have a trend in the rank
# of a `covariate`. Without shortfall_errors() it may be NULL, if no rate can be tested.
trend_test <- function(covariate, rows, errors, beyond, tied, share) {
  ranks <- rank(covariate)
  # A quantile on which responses are `tied`, such as 0, may rightly be exceeded less often.
  counted <- !rows$quantile %in% rows$quantile[tied]
  weights <- counted * (ranks - mean(ranks[counted]))
  has_rate <- any(weights[counted] != 0)
  rate <- if (has_rate) sum(weights * (beyond - share))^2 / (share * (1 - share) * sum(weights^2))
  if (is.null(errors)) {
    return(if (has_rate) chi_squared_test(rate, 1))
  }
  # What is left of the shortfall's errors without the exceedances' is uncorrelated with them.
  excesses <- errors$values - counted * errors$margins * (beyond - share) / share
  least <- ifelse(counted, errors$margins^2 / share, errors$variances)
  size <- standardised_sum(excesses, least, ranks - mean(ranks))^2
  chi_squared_test(sum(rate, size), 1 + has_rate)
}
