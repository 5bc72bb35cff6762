# lrisk_allocate() on 2,000 scenarios of three lines. Normal lines have the closed form
# mean + Cov(line, total) / sd(total) * (the L-risk of a standard normal). Fails if the allocations
# do not sum to the total's risk, if their mean is 1% or more from the truth, or if a 95% interval
# covers under 92% or over 97%.
#
#   Rscript allocation.R [REPLICATES]

library(lrisk)
arguments <- commandArgs(trailingOnly = TRUE)
replicates <- if (length(arguments) > 0) as.integer(arguments[1]) else 1000
n <- 2000

means <- c(1, 2, 3)
covariance <- rbind(c(1, 0.8, -0.3), c(0.8, 4, 0.5), c(-0.3, 0.5, 2))
shapes <- c(0.5, 1, 2)
lines <- list(
  normal = list(
    draw = function() matrix(rnorm(3 * n), n) %*% chol(covariance) + rep(means, each = n),
    truth = function(spectrum) {
      means + rowSums(covariance) / sqrt(sum(covariance)) * lrisk_population(qnorm, spectrum)
    }
  ),
  # Independent gamma lines of one scale share their total in proportion to their shapes.
  gamma = list(
    draw = function() matrix(rgamma(3 * n, rep(shapes, each = n)), n),
    truth = function(spectrum) {
      shapes / sum(shapes) * lrisk_population(qgamma, spectrum, shape = sum(shapes))
    }
  )
)
spectra <- list(superquantile(0.9), superquantile(0.975), extremile(5), wang(0.5))

measure <- function(name, spectrum) {
  truth <- lines[[name]]$truth(spectrum)
  set.seed(1)
  found <- replicate(replicates, {
    x <- lines[[name]]$draw()
    parts <- lrisk_allocate(x, spectrum)
    stopifnot(abs(sum(parts$estimate) / lrisk(rowSums(x), spectrum) - 1) < 1e-12)
    cbind(parts$estimate / truth - 1, parts$conf.low <= truth & truth <= parts$conf.high)
  })
  data.frame(
    lines = name, spectrum = format(spectrum), line = 1:3, bias = rowMeans(found[, 1, ]),
    coverage = rowMeans(found[, 2, ])
  )
}

results <- do.call(rbind, Map(measure, rep(names(lines), each = length(spectra)), spectra))
print(results, digits = 3, row.names = FALSE)
quit(status = as.integer(with(results, any(abs(bias) >= 0.01, coverage < 0.92, coverage > 0.97))))
