# How often lrisk_backtest()'s monitor raises an alarm at any time in 2,500 days of GARCH losses,
# at p = 0.975. Fails if it does so for the true forecasts more often than its `false_alarm`. The
# last column is its power where the last 250 losses are 30% larger than was forecast.
#
#   Rscript monitor.R [REPLICATES]

library(lrisk)
arguments <- commandArgs(trailingOnly = TRUE)
replicates <- if (length(arguments) > 0) as.integer(arguments[1]) else 1000
days <- 2500
p <- 0.975

# Shocks of unit variance.
shocks <- list(
  normal = list(draw = rnorm, quantile = qnorm),
  t4 = list(draw = function(n) rt(n, 4) / sqrt(2), quantile = function(t) qt(t, 4) / sqrt(2))
)

volatility <- function(z) {
  variance <- rep(1, length(z))
  for (t in seq_along(z)[-1]) variance[t] <- 0.07 + (0.08 * z[t - 1]^2 + 0.85) * variance[t - 1]
  sqrt(variance)
}

measure <- function(name, with_shortfall) {
  shock <- shocks[[name]]
  shortfall <- lrisk_population(shock$quantile, superquantile(p))
  set.seed(1)
  evidence <- replicate(replicates, {
    z <- shock$draw(days)
    s <- volatility(z)
    greatest <- function(y) {
      tested <- lrisk_backtest(y, s * shock$quantile(p), if (with_shortfall) s * shortfall, p)
      summary(tested)$evidence
    }
    c(greatest(s * z), greatest(s * z * rep(c(1, 1.3), c(days - 250, 250))))
  })
  rates <- c(0.2, 0.05, 0.01)
  alarms <- vapply(rates, function(rate) rowMeans(evidence >= 1 / rate), numeric(2))
  data.frame(
    shocks = name, with_shortfall, false_alarm = rates, alarms = alarms[1, ], power = alarms[2, ]
  )
}

results <- do.call(rbind, Map(measure, rep(names(shocks), each = 2), c(TRUE, FALSE)))
print(results, row.names = FALSE)
quit(status = as.integer(any(results$alarms > results$false_alarm)))
