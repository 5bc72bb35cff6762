# The rate and the bound for the L-risk of a sample, at ten sizes up to 10,000 with 1,000
# replicates. Fails if a rate is further than 0.1 from -1, or an mse is above its bound.
#
#   Rscript consistency.R [normal] [exponential] [t5]

library(lrisk)

sizes <- round(10^seq(2, 4, length.out = 10))
distributions <- list(
  normal = list(quantile = qnorm),
  exponential = list(quantile = qexp),
  t5 = list(quantile = qt, random = rt, df = 5)
)

run_study <- function(name, spectrum) {
  set.seed(1)
  arguments <- c(distributions[[name]], list(spectrum = spectrum, n = sizes))
  study <- do.call(lrisk_consistency, arguments)
  data.frame(
    losses = name, spectrum = format(spectrum), rate = study$rate, se = study$rate_se,
    mse_over_bound = max(study$table$mse / study$table$bound)
  )
}

cases <- commandArgs(trailingOnly = TRUE)
if (length(cases) == 0) cases <- names(distributions)
results <- do.call(rbind, lapply(match.arg(cases, names(distributions), TRUE), function(name) {
  spectra <- list(superquantile(0.5), superquantile(0.9), extremile(2), esrm(1))
  do.call(rbind, lapply(spectra, run_study, name = name))
}))
print(results, digits = 3, row.names = FALSE)
quit(status = as.integer(any(abs(results$rate + 1) > 0.1, results$mse_over_bound > 1)))
