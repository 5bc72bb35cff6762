# Shortfalls at two levels, where `x` has one effect at both and `z` does not. Fails if the test of
# equal effects rejects that of `x` in more than 7.5% of samples at the 5% level, or if the 95%
# interval of the value at risk at the higher level covers under 92% or over 97%. With under 100
# rows in the tail the density at the quantile is estimated roughly, and 90% is enough.
#
#   Rscript shortfall-levels.R [REPLICATES [PATTERN]]

library(lrisk)
options(lrisk.threads = 1)
arguments <- commandArgs(trailingOnly = TRUE)
replicates <- if (length(arguments) > 0) as.integer(arguments[1]) else 1000
pattern <- if (length(arguments) > 1) arguments[2] else ""

# The linear predictor is x + (1 + z) e, where e has this `quantile` function. Rows of one cluster
# share their predictors, and half the variance of the normal variable behind e.
cases <- list(
  normal = list(quantile = qnorm, p = c(0.8, 0.95), n = 1000, link = "identity", size = 1),
  exponential = list(quantile = qexp, p = c(0.75, 0.9), n = 3000, link = "identity", size = 1),
  log_link = list(
    quantile = function(t) qnorm(t, sd = 0.4), p = c(0.8, 0.95), n = 2000, link = "log", size = 1
  ),
  clusters = list(quantile = qnorm, p = c(0.75, 0.9), n = 2000, link = "identity", size = 5)
)

replicate_case <- function(case) {
  id <- rep(seq_len(case$n / case$size), each = case$size)
  data <- data.frame(x = runif(max(id))[id], z = rbinom(max(id), 1, 0.5)[id])
  errors <- case$quantile(pnorm((rnorm(max(id))[id] + rnorm(case$n)) / sqrt(2)))
  inverse <- make.link(case$link)$linkinv
  data$y <- inverse(data$x + (1 + data$z) * errors)
  cluster <- if (case$size > 1) id
  fit <- lrisk_shortfall(y ~ x + z, data, case$p, link = case$link)
  limits <- predict(
    lrisk_extract(fit, p = case$p[2]), data.frame(x = 0.8, z = 1), "quantile",
    interval = "confidence", cluster = cluster
  )
  truth <- inverse(0.8 + 2 * case$quantile(case$p[2]))
  rejected <- anova(fit, cluster = cluster)[["Pr(>Chisq)"]] < 0.05
  c(size = rejected[1], power = rejected[2], coverage = limits[2] <= truth && truth <= limits[3])
}

results <- t(vapply(cases[grepl(pattern, names(cases))], function(case) {
  set.seed(1)
  rowMeans(suppressWarnings(replicate(replicates, replicate_case(case)), "lrisk_thin_tail"))
}, numeric(3)))
print(results)
coverage <- results[, "coverage"]
tail_rows <- vapply(cases[rownames(results)], function(case) round(case$n * (1 - case$p[2])), 0)
least <- ifelse(tail_rows < 100, 0.9, 0.92)
quit(status = as.integer(any(results[, "size"] > 0.075, coverage < least, coverage > 0.97)))
