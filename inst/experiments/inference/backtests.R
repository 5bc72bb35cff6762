# The size and the power of lrisk_backtest() at the 5% level, on 2,500 days of GARCH losses at
# p = 0.975. Fails if a test rejects the true forecasts in more than 8% of samples, or if the three
# together reject forecasts that are 25% too mild in fewer than 80%.

library(lrisk)
options(width = 120)
replicates <- 1000
days <- 2500
p <- 0.975

student <- function(df) {
  unit <- sqrt((df - 2) / df)
  q <- qt(p, df)
  list(
    draw = function(n) unit * rt(n, df),
    tail = unit * c(q, dt(q, df) * (df + q^2) / ((df - 1) * (1 - p)))
  )
}
# Each has a generator of unit variance, and its quantile and shortfall.
shocks <- list(
  normal = list(draw = rnorm, tail = c(qnorm(p), dnorm(qnorm(p)) / (1 - p))),
  "t, 5 df" = student(5), "t, 3 df" = student(3)
)

volatility <- function(shock) {
  sqrt(Reduce(function(v, z) 0.05 + (0.85 + 0.1 * z^2) * v, shock[-days], 1, accumulate = TRUE))
}

rejections <- function(shock) {
  set.seed(1)
  rowMeans(replicate(replicates, {
    z <- shock$draw(days)
    scale <- volatility(z)
    rejects <- function(mildness) {
      forecasts <- outer(scale, mildness * shock$tail)
      tests <- lrisk_backtest(scale * z, forecasts[, 1], forecasts[, 2], p)
      setNames(tests$p.value < 0.05, tests$test)
    }
    c(rejects(1), too_mild = any(rejects(0.75)), shortfall_10_mild = any(rejects(c(1, 0.9))))
  }))
}

results <- t(sapply(shocks, rejections))
print(results)
quit(status = as.integer(any(results[, 1:3] > 0.08, results[, "too_mild"] < 0.8)))
