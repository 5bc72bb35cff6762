# The coverage of the default 95% intervals for coefficients: 2,000 rows, five predictors and 1,000
# replicates of each case. Fails if a case's mean coverage is outside 93% to 97%, or if a
# coefficient's is under 92%.
#
#   Rscript coverage.R [normal] [skewed] [heteroscedastic] [logistic]

library(lrisk)

slopes <- c(3, -2, 1, 0.5, 0)
responses <- list(
  normal = function(eta, x) eta + rnorm(length(eta)),
  skewed = function(eta, x) eta + rexp(length(eta)) - 1,
  heteroscedastic = function(eta, x) eta + exp(x[, 1] / 3) * rnorm(length(eta)),
  logistic = function(eta, x) eta + rlogis(length(eta)) > 0
)

generator <- function(response) {
  function(n) {
    x <- matrix(rnorm(5 * n), n)
    data.frame(x, y = response(drop(0.5 + x %*% slopes), x))
  }
}

# Under symmetric errors every spectrum has the generating coefficients as its minimiser.
minimiser <- function(name, spectrum) {
  if (name %in% c("normal", "heteroscedastic")) {
    return(c(0.5, slopes))
  }
  data <- generator(responses[[name]])(2e6)
  coef(lrisk_fit_xy(data[1:5], data$y, spectrum))
}

run_case <- function(name, spectrum) {
  set.seed(1)
  truth <- minimiser(name, spectrum)
  study <- lrisk_fit_consistency(
    generator(responses[[name]]), y ~ ., spectrum,
    n = 2000, reps = 1000, truth = truth, reference_n = 2000
  )
  data.frame(
    case = name, spectrum = format(spectrum), coverage = study$table$coverage,
    se = study$table$coverage_se, lowest = min(study$coefficients$coverage),
    highest = max(study$coefficients$coverage), failed = sum(study$failures$count)
  )
}

cases <- commandArgs(trailingOnly = TRUE)
if (length(cases) == 0) cases <- names(responses)
results <- do.call(rbind, lapply(match.arg(cases, names(responses), TRUE), function(name) {
  # No classifier gets the worst 10% of these rows right, so that fit would be a constant.
  spectra <- list(superquantile(0.5), superquantile(0.9), extremile(2))
  if (name == "logistic") spectra <- spectra[-2]
  do.call(rbind, lapply(spectra, run_case, name = name))
}))
print(results, digits = 3, row.names = FALSE)
quit(status = as.integer(any(abs(results$coverage - 0.95) > 0.02 | results$lowest < 0.92)))
