# lrisk_audit() with its defaults, on 2,000 rows and four columns. Fails if its 95% interval covers
# the truth in under 90% of the replicates of any case, or if it finds a subpopulation in more than
# 7.5% of those of pure noise.
#
#   Rscript audits.R [REPLICATES [PATTERN]]

library(lrisk)
options(width = 120)

given <- commandArgs(trailingOnly = TRUE)
replicates <- as.integer(c(given, 500)[1])
size <- 2000

people <- function(n) {
  data.frame(
    age = runif(n, 20, 80), income = rlnorm(n), sex = sample(c("f", "m"), n, TRUE),
    region = sample(c("north", "east", "south", "west"), n, TRUE)
  )
}

# Each case has the expected loss, and draws losses that have it.
squared_errors <- function(expected) expected * rchisq(length(expected), 1)
mistakes <- function(expected) rbinom(length(expected), 1, expected)
cases <- list(
  trend = list(function(d) (0.5 + (d$age - 20) / 50)^2 + 0.5 * (d$sex == "f"), squared_errors),
  corner = list(function(d) 1 + 3 * (d$age > 60 & d$sex == "f"), squared_errors),
  mistakes = list(function(d) plogis(-2 + 1.5 * (d$region == "west") - log(d$income)), mistakes),
  noise = list(function(d) rep(1, nrow(d)), squared_errors)
)

run_case <- function(case) {
  set.seed(1)
  truth <- lrisk(case[[1]](people(1e6)), superquantile(0.8))
  runs <- replicate(replicates, {
    d <- people(size)
    audit <- lrisk_audit(case[[2]](case[[1]](d)), d)
    c(
      unlist(audit[c("estimate", "std.error", "raw_risk", "found")]),
      coverage = audit$conf.low <= truth && truth <= audit$conf.high,
      above_mean = audit$conf.low > audit$mean_loss
    )
  })
  c(truth = truth, rowMeans(runs), sd = sd(runs["estimate", ]))
}

chosen <- grepl(c(given[-1], "")[1], names(cases))
results <- as.data.frame(do.call(rbind, lapply(cases[chosen], run_case)))
print(results, digits = 3)
false_alarms <- results$found[rownames(results) == "noise"]
quit(status = as.integer(any(results$coverage < 0.9, false_alarms > 0.075)))
