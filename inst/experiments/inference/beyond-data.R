# The coverage of lrisk_ci()'s default 95% interval where the risk reaches beyond the data, beside
# that of the "skew" interval. Fails if the default covers under 91% in any case, or if it is
# wider than the "skew" one in a case that does not need a fitted tail.
#
#   Rscript beyond-data.R [REPLICATES [PATTERN]]

library(lrisk)
arguments <- commandArgs(trailingOnly = TRUE)
replicates <- if (length(arguments) > 0) as.integer(arguments[1]) else 1000
pattern <- if (length(arguments) > 1) arguments[2] else ""

distributions <- list(
  lognormal = list(quantile = qlnorm, draw = rlnorm),
  pareto = list(quantile = function(t) (1 - t)^-0.4, draw = function(n) runif(n)^-0.4),
  exponential = list(quantile = qexp, draw = rexp),
  t3 = list(quantile = function(t) qt(t, 3), draw = function(n) rt(n, 3)),
  wide_lognormal = list(quantile = function(t) qlnorm(t)^1.3, draw = function(n) rlnorm(n)^1.3),
  normal = list(quantile = qnorm, draw = rnorm),
  # The lognormal of an AR(0.7) series.
  series = list(
    quantile = qlnorm, draw = function(n) exp(arima.sim(list(ar = 0.7), n, sd = sqrt(1 - 0.7^2)))
  )
)
cross <- function(kind, spectrum, n, distribution = names(distributions)[1:4]) {
  data.frame(kind, spectrum, n, distribution)
}
cases <- rbind(
  cross("far", "superquantile(0.995)", 500), cross("far", "wang(0.5)", 1000),
  cross("far", "proportional_hazard(0.7)", 1000),
  cross("far", "proportional_hazard(0.7)", 5000, "wide_lognormal"),
  cross("light", "wang(0.5)", 1000, "normal"),
  cross("series", "superquantile(0.995)", 1000, "series"),
  cross("easy", "superquantile(0.9)", 1000, c("normal", "lognormal")),
  cross("easy", "extremile(3)", 1000, c("normal", "lognormal"))
)
cases <- cases[grepl(pattern, do.call(paste, cases)), ]

measure <- function(spectrum, n, distribution) {
  spectrum <- eval(str2lang(spectrum))
  distribution <- distributions[[distribution]]
  truth <- suppressWarnings(lrisk_population(distribution$quantile, spectrum), "lrisk_inaccurate")
  set.seed(1)
  ends <- replicate(replicates, {
    x <- distribution$draw(n)
    skew <- suppressWarnings(lrisk_ci(x, spectrum, method = "skew"), "lrisk_thin_tail")
    unlist(c(lrisk_ci(x, spectrum)[3:4], skew[3:4]))
  })
  c(
    default = mean(ends[1, ] <= truth & truth <= ends[2, ]),
    skew = mean(ends[3, ] <= truth & truth <= ends[4, ]), infinite = mean(ends[2, ] == Inf),
    width_ratio = median((ends[2, ] - ends[1, ]) / (ends[4, ] - ends[3, ]))
  )
}

figures <- mapply(measure, cases$spectrum, cases$n, cases$distribution, USE.NAMES = FALSE)
results <- cbind(cases, t(figures))
print(results, digits = 3, row.names = FALSE)
missed <- with(results, default < 0.91 | kind == "easy" & width_ratio > 1)
quit(status = as.integer(any(missed)))
