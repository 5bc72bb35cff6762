# The length of the default 95% intervals over that of the exact asymptotic ones, for 2,000 rows of
# five normal predictors with normal errors, in 1,000 replicates. Fails if a coefficient's mean
# ratio is above 1.15.
#
#   Rscript width.R

library(lrisk)

size <- 2000
predictors <- 5
reps <- 1000
allowed <- 1.15

# Under symmetric errors e the fit is an M-estimator with the score s e, where s is the spectrum's
# density at the rank of |e|. By Stein's identity that score's mean slope is the mean of s e^2.
exact_variance <- function(spectrum, points = 1e6) {
  squares <- qchisq(ppoints(points), 1)
  density <- points * spectrum_weights(spectrum, points)
  mean(density^2 * squares) / mean(density * squares)^2
}

run_case <- function(spectrum) {
  set.seed(1)
  lengths <- replicate(reps, {
    limits <- confint(lrisk_fit_xy(matrix(rnorm(predictors * size), size), rnorm(size), spectrum))
    limits[, 2] - limits[, 1]
  })
  ratios <- rowMeans(lengths) / (2 * qnorm(0.975) * sqrt(exact_variance(spectrum) / size))
  data.frame(spectrum = format(spectrum), mean = mean(ratios), highest = max(ratios))
}

spectra <- list(superquantile(0.5), superquantile(0.9), extremile(2))
results <- do.call(rbind, lapply(spectra, run_case))
print(results, digits = 3, row.names = FALSE)
quit(status = as.integer(any(results$highest > allowed)))
