# The power of the default test of a dummy of 30 rows under the absolute loss, beside that of a test
# which knows the null distribution of its statistic, the fall in the objective. Fails if the
# default is more than 15 points behind.
#
#   Rscript power.R [REPLICATES]

library(lrisk)
options(lrisk.threads = 1)
replicates <- as.integer(c(commandArgs(trailingOnly = TRUE), 1000)[1])

# The shifts of the dummy's rows, in standard deviations of the residuals.
shifts <- c(0, 0.5, 1, 2)
spread <- sigma(lm(stations ~ mag, quakes))

draw <- function(shift) {
  data <- transform(quakes, rare = seq_len(1000) %in% sample(1000, 30))
  data$stations <- data$stations + shift * spread * data$rare
  fit <- lrisk_fit(stations ~ mag + rare, data, superquantile(0.9), "absolute")
  c(p = drop1(fit, "rare")[["Pr(>Chisq)"]], fall = update(fit, . ~ mag)$risk - fit$risk)
}

set.seed(1)
draws <- lapply(shifts, function(shift) suppressWarnings(replicate(replicates, draw(shift))))
critical <- quantile(draws[[1]]["fall", ], 0.95)
results <- data.frame(
  shift = shifts,
  default = vapply(draws, function(x) mean(x["p", ] < 0.05), 0),
  simulated_null = vapply(draws, function(x) mean(x["fall", ] > critical), 0)
)
print(results, row.names = FALSE)
quit(status = as.integer(any(results$simulated_null - results$default > 0.15)))
