# The rate and the bound for the L-risk of a sample, at ten sizes up to 10,000 with 1,000
# replicates. Fails if a rate is further than 0.1 from -1, or an mse is above its bound.
#
#   Rscript consistency.R [normal] [exponential] [t5]

library(lrisk)

quantiles <- list(normal = qnorm, exponential = qexp, t5 = function(t) qt(t, 5))
samplers <- list(normal = rnorm, exponential = rexp, t5 = function(n) rt(n, 5))
spectra <- list(superquantile(0.5), superquantile(0.9), extremile(2), esrm(1))

cases <- commandArgs(trailingOnly = TRUE)
cases <- if (length(cases) == 0) names(quantiles) else match.arg(cases, names(quantiles), TRUE)
set.seed(1)
study <- lrisk_consistency(
  quantiles[cases], spectra, round(10^seq(2, 4, length.out = 10)), random = samplers[cases]
)
results <- aggregate(
  cbind(rate, rate_se, mse_over_bound = mse / bound) ~ spectrum + design, study$table, max
)
print(results, digits = 3, row.names = FALSE)
quit(status = as.integer(any(abs(results$rate + 1) > 0.1, results$mse_over_bound > 1)))
