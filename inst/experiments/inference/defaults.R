# Tests a term with no effect in the cases where a plain sandwich, or a test that ignores how the
# fit was made, fails; and checks lrisk_ci() in two far tails. Fails if a default test rejects more
# than 8.5% of samples at the 5% level, if one for dependent rows is withheld in more than 1%, or if
# an interval misses more than 8%.
#
#   Rscript defaults.R [REPLICATES [PATTERN]]

library(lrisk)
options(lrisk.threads = 1)
arguments <- commandArgs(trailingOnly = TRUE)
replicates <- if (length(arguments) > 0) as.integer(arguments[1]) else 1000
pattern <- if (length(arguments) > 1) arguments[2] else ""

p_value <- function(fit, ...) drop1(fit, "x", ...)[["Pr(>Chisq)"]]
autoregression <- function(n, phi) c(arima.sim(list(ar = phi), n, sd = sqrt(1 - phi^2)))

# `x` is correlated 0.9 with `a`, which has this `effect`.
correlated <- function(effect, n = 500) {
  a <- rnorm(n)
  data.frame(a, x = 0.9 * a + sqrt(0.19) * rnorm(n), y = effect * a + rnorm(n))
}
after_cv <- function(rule) {
  function() {
    cv <- lrisk_cv(y ~ ., correlated(1, 200), folds = 3, nlambda = 10, control = quiet)
    p_value(lrisk_extract(cv, rule))
  }
}
quiet <- lrisk_control(progress = FALSE)
skewed_spline <- function(vcov) {
  function() {
    data <- data.frame(y = autoregression(1000, 0.5))
    data$x <- splines::ns(exp(autoregression(1000, 0.5)), 3)
    p_value(lrisk_fit(y ~ x, data), vcov = vcov)
  }
}
series <- function(fit) {
  function() {
    p_value(fit(y ~ x, ts(cbind(x = autoregression(500, 0.9), y = autoregression(500, 0.9)))))
  }
}
# An interval that misses counts as a rejection.
interval <- function(draw, p, truth) {
  function() {
    limits <- lrisk_ci(draw(), superquantile(p))
    as.double(limits$conf.low <= truth && truth <= limits$conf.high)
  }
}
t3_quantile <- qt(0.975, 3)

cases <- list(
  cv_best = after_cv("best"),
  cv_one_se = after_cv("one_se"),
  beside_smooth = function() {
    z <- runif(500)
    data <- data.frame(z, x = sin(2 * pi * z) + rnorm(500, sd = 0.4))
    data$y <- 2 * sin(2 * pi * z) + rnorm(500)
    p_value(lrisk_fit(y ~ x + s(z), data))
  },
  guessed_groups = function() {
    hospital <- rep(1:20, each = 30)
    data <- data.frame(hospital, x = rnorm(20)[hospital], y = rnorm(20)[hospital] + rnorm(600))
    p_value(lrisk_fit(y ~ x, data, superquantile(0.5), groups = hospital))
  },
  beside_bound = function() p_value(lrisk_fit(y ~ a + x, correlated(0.15), lower = c(a = 0))),
  trimmed = function() {
    data <- data.frame(x = rnorm(50), y = c(rnorm(45), rnorm(5, 20)))
    p_value(lrisk_fit(y ~ x, data, trimmed(0.75)))
  },
  five_tail_rows = function() p_value(lrisk_fit(y ~ x, data.frame(x = rnorm(50), y = rexp(50)))),
  dependent_newey_west = skewed_spline(sandwich::NeweyWest),
  dependent_clusters = skewed_spline(function(fit) sandwich::vcovCL(fit, rep(1:100, each = 10))),
  dependent_fit = series(lrisk_fit),
  dependent_shortfall = series(function(formula, data) lrisk_shortfall(formula, data, 0.9)),
  interval_lognormal = interval(
    function() rlnorm(1000), 0.99, exp(0.5) * pnorm(1 - qnorm(0.99)) / 0.01
  ),
  interval_t3 = interval(
    function() rt(500, 3), 0.975, dt(t3_quantile, 3) * (3 + t3_quantile^2) / (2 * 0.025)
  )
)

results <- do.call(rbind, lapply(grep(pattern, names(cases), value = TRUE), function(name) {
  set.seed(1)
  p <- suppressWarnings(replicate(replicates, cases[[name]]()))
  row <- data.frame(name, rejected = mean(p < 0.05 & !is.na(p)), withheld = mean(is.na(p)))
  message(toString(row))
  row
}))
print(results, row.names = FALSE)
allowed <- ifelse(startsWith(results$name, "interval"), 0.08, 0.085)
must_be_given <- grepl("^(dependent|interval)", results$name)
quit(status = as.integer(any(results$rejected > allowed, results$withheld[must_be_given] > 0.01)))
