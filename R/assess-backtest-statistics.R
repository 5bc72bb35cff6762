# The statistics of a backtest. Each is for an upper tail that should hold this `share` of the
# `rows`, which are a data frame of `y`, `quantile` and `shortfall`.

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

# The `values` by which the adjusted responses miss the shortfall, and their `variances` under an
# exponential tail. They are in each row's unit, of which its forecast mean excess is the `margins`.
shortfall_errors <- function(rows, share) {
  margin <- rows$shortfall - rows$quantile
  unit <- pmax(abs(margin), least_unit_share * mean(abs(margin)))
  if (all(unit == 0)) unit <- 1
  list(
    values = (pmax(rows$y - rows$quantile, 0) / share - margin) / unit,
    variances = (2 / share - 1) * (margin / unit)^2, margins = margin / unit
  )
}

# The z value of a weighted sum of `errors`, whose variances are at least the `least`.
standardised_sum <- function(errors, least, weights) {
  variance <- max(sum(weights^2 * (errors - mean(errors))^2), sum(weights^2 * least))
  if (variance > 0) sum(weights * errors) / sqrt(variance) else 0
}

# Whether the rows that are `beyond` their quantile, and their excesses, have a trend in the rank
# of a `covariate`. It is NULL if that does not vary.
trend_test <- function(covariate, rows, beyond, tied, share) {
  if (length(unique(covariate)) < 2L) {
    return(NULL)
  }
  ranks <- rank(covariate)
  # A quantile on which responses are `tied`, such as 0, may rightly be exceeded less often.
  counted <- !rows$quantile %in% rows$quantile[tied]
  weights <- counted * (ranks - mean(ranks[counted]))
  has_rate <- any(weights[counted] != 0)
  rate <- if (has_rate) sum(weights * (beyond - share))^2 / (share * (1 - share) * sum(weights^2))
  # What is left of the shortfall's errors without the exceedances' is uncorrelated with them.
  errors <- shortfall_errors(rows, share)
  excesses <- errors$values - counted * errors$margins * (beyond - share) / share
  least <- ifelse(counted, errors$margins^2 / share, errors$variances)
  size <- standardised_sum(excesses, least, ranks - mean(ranks))^2
  chi_squared_test(sum(rate, size), 1 + has_rate)
}
