# The time of a consistency study over that of drawing and sorting its samples in plain R: ten sizes
# from 10 to 10,000, and 1,000 replicates.
#
#   Rscript cost.R

library(lrisk)

cost_ratio <- function(quantile, random) {
  n <- round(10^seq(1, 4, length.out = 10))
  study <- system.time(lrisk_consistency(quantile, superquantile(0.9), n))[["elapsed"]]
  plain <- system.time(for (size in rep(n, 1000)) sort(random(size)))[["elapsed"]]
  c(study = study, plain = plain, ratio = study / plain)
}

print(rbind(normal = cost_ratio(qnorm, rnorm), exponential = cost_ratio(qexp, rexp)), digits = 3)
