# Coverage of a shortfall's 95% intervals at p = 0.9 with clustered rows: 200 clusters of 10, whose
# shared effect is half of the errors' variance. One predictor is the cluster's and one the row's.
# Fails if a coefficient's coverage with `cluster` is outside 92% to 97%.

library(lrisk)
options(width = 120, lrisk.threads = 1)
replicates <- 1000
id <- rep(1:200, each = 10)
z <- qnorm(0.9)

# Each has the response of a linear predictor and a standard normal error, and the true intercept.
links <- list(
  identity = list(function(eta, error) eta + error, dnorm(z) / 0.1),
  log = list(function(eta, error) exp(eta + error / 2), 1 / 8 + log(pnorm(1 / 2 - z) / 0.1))
)

coverage <- function(link) {
  truth <- c(links[[link]][[2]], 0.5, -0.5)
  set.seed(1)
  rowMeans(replicate(replicates, {
    d <- data.frame(shared = rnorm(200)[id], own = rnorm(2000))
    d$y <- links[[link]][[1]](0.5 * (d$shared - d$own), (rnorm(200)[id] + rnorm(2000)) / sqrt(2))
    fit <- lrisk_shortfall(y ~ shared + own, d, 0.9, link = link)
    sapply(list(clustered = id, ignored = NULL), function(cluster) {
      limits <- confint(fit, cluster = cluster)
      limits[, 1] <= truth & truth <= limits[, 2]
    })
  }), dims = 2)
}

results <- suppressWarnings(lapply(setNames(nm = names(links)), coverage))
print(results)
shares <- sapply(results, function(shares) shares[, "clustered"])
quit(status = as.integer(any(shares < 0.92 | shares > 0.97)))
