# Regression for an L-risk of the response, on samples of 3,000 rows (10,000 for claims). Fails if a
# slope has a bias of 2% or more, or if its default 95% interval covers under 92% or over 97%.
#
#   Rscript premiums.R [REPLICATES [PATTERN]]

library(lrisk)
options(lrisk.threads = 1)
arguments <- commandArgs(trailingOnly = TRUE)
replicates <- if (length(arguments) > 0) as.integer(arguments[1]) else 1000
pattern <- if (length(arguments) > 1) arguments[2] else ""

# Each has its `link`, the response for a predictor `x`, and the true slope for a spectrum.
designs <- list(
  heteroscedastic = list(
    link = "identity", n = 3000, draw = function(x) 1 + x + (1 + x) * rexp(length(x)),
    slope = function(spectrum) 1 + lrisk_population(qexp, spectrum)
  ),
  multiplicative = list(
    link = "log", n = 3000, draw = function(x) exp(1 + x) * rexp(length(x)),
    slope = function(spectrum) 1
  ),
  # Four policies in five have no claim.
  claims = list(
    link = "log", n = 10000,
    draw = function(x) exp(7 + x) * rbinom(length(x), 1, 0.2) * rgamma(length(x), 2),
    slope = function(spectrum) 1
  )
)
spectra <- c("wang(0.5)", "proportional_hazard(0.7)", "extremile(5)")
cases <- rbind(
  expand.grid(spectrum = spectra, design = names(designs)[1:2], stringsAsFactors = FALSE),
  data.frame(spectrum = "wang(0.5)", design = "claims")
)
cases <- cases[grepl(pattern, paste(cases$design, cases$spectrum)), ]

measure <- function(spectrum, design) {
  spectrum <- eval(str2lang(spectrum))
  design <- designs[[design]]
  truth <- design$slope(spectrum)
  set.seed(1)
  found <- replicate(replicates, {
    x <- runif(design$n)
    data <- data.frame(x, y = design$draw(x))
    fit <- lrisk_shortfall(y ~ x, data, spectrum = spectrum, link = design$link)
    c(coef(fit)[["x"]], confint(fit, "x"))
  })
  c(
    truth = truth, bias = mean(found[1, ]) / truth - 1,
    bias_se = sd(found[1, ]) / truth / sqrt(replicates),
    coverage = mean(found[2, ] <= truth & truth <= found[3, ])
  )
}

results <- cbind(cases, t(mapply(measure, cases$spectrum, cases$design, USE.NAMES = FALSE)))
print(results, digits = 3, row.names = FALSE)
quit(status = as.integer(with(results, any(abs(bias) >= 0.02, coverage < 0.92, coverage > 0.97))))
