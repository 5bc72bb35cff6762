# The robust clustering of Mehta et al. (2023): three clouds and a cloud of outliers, under the
# mean, the truncated spectrum and the reversed extremile. It needs no data, so any folder will do.
# Fails unless the last two find the three clouds, and the mean does not.

source(
  file.path(dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))), "common.R")
)

set.seed(1)
truth <- rbind(c(-3, 0), c(0, 1), c(3, 0))
clouds <- truth[rep(1:3, each = 100), ] + rnorm(600, sd = sqrt(0.1))
outliers <- cbind(rnorm(100, -1, sqrt(5)), rnorm(100, -5, sqrt(5)))
x <- rbind(clouds, outliers)

spectra <- list(uniform(), trimmed(0.75), reverse_spectrum(extremile(5)))
fits <- lapply(spectra, function(spectrum) lrisk_kmeans(x, 3, spectrum))
misses <- vapply(fits, function(fit) max(predict(fit, truth, "distance")), 0)
cat("The greatest distance from a true centre to the nearest one found\n")
print(data.frame(spectrum = vapply(spectra, format, ""), distance = round(misses, 3)))
figure("clustering.png", 1, 3, for (fit in fits) plot(fit, cex.main = 1))
quit(status = as.integer(misses[1] < 1 || max(misses[-1]) > 0.2))
