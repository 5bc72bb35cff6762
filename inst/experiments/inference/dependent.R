# The coverage of lrisk_ci()'s 95% intervals for superquantile(0.975) of 2,500 values in time order,
# with 1,000 replicates. Fails if a series' default interval covers less often than its target.
#
#   Rscript dependent.R [SEED]

library(lrisk)

size <- 2500
reps <- 1000
burn_in <- 1000
p <- 0.975
spectrum <- superquantile(p)

# Each generator gives a matrix with `count` series of variance 1 as its columns.
autoregression <- function(phi) {
  function(count) {
    noise <- matrix(rnorm((burn_in + size) * count, sd = sqrt(1 - phi^2)), ncol = count)
    stats::filter(noise, phi, "recursive")[-seq_len(burn_in), ]
  }
}

garch <- function(alpha, beta) {
  function(count) {
    variance <- rep(1, count)
    series <- matrix(0, count, size)
    for (time in seq_len(burn_in + size) - burn_in) {
      value <- sqrt(variance) * rnorm(count)
      variance <- 1 - alpha - beta + alpha * value^2 + beta * variance
      if (time > 0) series[, time] <- value
    }
    t(series)
  }
}

# The mean of the worst values among 10 million others.
simulated_risk <- function(generate) {
  values <- generate(4000)
  mean(values[values > quantile(values, p)])
}

normal_risk <- function(generate) dnorm(qnorm(p)) / (1 - p)

cases <- list(
  independent = list(generate = autoregression(0), risk = normal_risk, target = 0.93),
  "AR(0.7)" = list(generate = autoregression(0.7), risk = normal_risk, target = 0.92),
  "GARCH(0.08, 0.85)" = list(generate = garch(0.08, 0.85), risk = simulated_risk, target = 0.87),
  "GARCH(0.10, 0.88)" = list(generate = garch(0.10, 0.88), risk = simulated_risk, target = NA)
)

run_case <- function(case) {
  values <- case$generate(reps)
  truth <- case$risk(case$generate)
  coverage <- function(limits) mean(limits$conf.low <= truth & truth <= limits$conf.high)
  width <- function(limits) mean(limits$conf.high - limits$conf.low)
  series <- lrisk_ci(ts(values), spectrum)
  independent <- lrisk_ci(values, spectrum)
  data.frame(
    as_independent = coverage(independent), as_series = coverage(series), target = case$target,
    width_ratio = width(series) / width(independent)
  )
}

set.seed(as.integer(c(commandArgs(trailingOnly = TRUE), 1)[1]))
results <- do.call(rbind, lapply(cases, run_case))
print(results, digits = 3)
quit(status = as.integer(any(results$as_series < results$target, na.rm = TRUE)))
