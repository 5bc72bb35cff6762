# How often lrisk_compare() tells two equally good forecasts of a GARCH(0.1, 0.85) series apart at
# the 5% level, in 1,000 replicates. Each forecast is the true volatility times an error of its own,
# whose logarithm is an AR(1). Fails if any rate for a series is above 8.5%.
#
#   Rscript comparisons.R [REPLICATES [DAYS PERSISTENCE]]

library(lrisk)
options(width = 120)

given <- as.double(commandArgs(trailingOnly = TRUE))
replicates <- c(given, 1000)[1]
p <- 0.975
normal_tail <- c(qnorm(p), dnorm(qnorm(p)) / (1 - p))

rejections <- function(days, persistence) {
  set.seed(1)
  rowMeans(replicate(replicates, {
    z <- rnorm(days)
    step <- function(variance, z) 0.05 + (0.85 + 0.1 * z^2) * variance
    scale <- sqrt(Reduce(step, z[-days], 1, accumulate = TRUE))
    forecasts <- replicate(2, simplify = FALSE, {
      shocks <- rnorm(days, sd = sqrt(1 - persistence^2))
      scale * exp(0.2 * c(stats::filter(shocks, persistence, "recursive", init = rnorm(1))))
    })
    pairs <- lapply(forecasts, function(s) {
      list(quantile = normal_tail[1] * s, shortfall = normal_tail[2] * s)
    })
    variances <- lapply(forecasts, `^`, 2)
    y <- ts(scale * z)
    tables <- list(
      shortfall = lrisk_compare(pairs, y = y, p = p),
      variance = lrisk_compare(variances, y = y^2, spectrum = uniform(), loss = "gamma"),
      worst_tenth = lrisk_compare(variances, y = y^2, spectrum = superquantile(0.9)),
      as_independent = lrisk_compare(pairs, y = y, p = p, dependent = FALSE)
    )
    vapply(tables, function(table) table$p.value[2] < 0.05, NA)
  }))
}

cells <- expand.grid(days = c(500, 2500), persistence = c(0, 0.9, 0.98))
if (length(given) == 3) cells <- data.frame(days = given[2], persistence = given[3])
rates <- do.call(rbind, Map(rejections, cells$days, cells$persistence))
print(cbind(cells, rates), digits = 3)
quit(status = as.integer(any(rates[, colnames(rates) != "as_independent"] > 0.085)))
