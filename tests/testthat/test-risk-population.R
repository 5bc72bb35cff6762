pareto <- function(t, shape) (1 - t)^(-1 / shape)

test_that("closed forms are met", {
  expect_risk <- function(quantile, spectrum, value, ...) {
    expect_equal(expect_silent(lrisk_population(quantile, spectrum, ...)), value, tolerance = 1e-9)
  }
  for (p in c(0.5, 0.9, 0.9999)) {
    expect_risk(qnorm, superquantile(p), 3 + 2 * dnorm(qnorm(p)) / (1 - p), mean = 3, sd = 2)
    expect_risk(qexp, superquantile(p), 1 - log(1 - p))
    expect_risk(qunif, superquantile(p), (1 + p) / 2)
    for (a in c(1.1, 3)) {
      expect_risk(pareto, superquantile(p), a / (a - 1) * (1 - p)^(-1 / a), shape = a)
    }
  }
  expect_risk(qnorm, uniform(), 0)
  expect_risk(qnorm, extremile(2), 1 / sqrt(pi))
  expect_risk(qexp, extremile(5), sum(1 / 1:5))
  expect_risk(pareto, extremile(3), 3 * beta(3, 1 / 3), shape = 1.5)
  expect_risk(qunif, esrm(1000), 1 - 1 / 1000)
  expect_risk(qunif, mix_spectra(esrm(1), superquantile(1)), (1 / expm1(1) + 1) / 2)
  expect_risk(function(t) 1e-8 * qexp(t), extremile(2), 1.5e-8)
})

test_that("steps, custom spectra and point masses are integrated", {
  expect_equal(lrisk_population(qpois, uniform(), lambda = 30), 30)
  empirical <- function(t) quantile(precip, t, type = 1)
  expect_equal(lrisk_population(empirical, esrm(3)), lrisk(precip, esrm(3)))
  wang <- custom_spectrum(cdf = function(t) pnorm(qnorm(t) - 0.5))
  expect_equal(lrisk_population(qnorm, wang), 0.5)
  expect_equal(lrisk_population(qexp, custom_spectrum(cdf = function(t) t >= 0.5)), log(2))
  expect_equal(lrisk_population(qcauchy, custom_spectrum(function(t) t > 0.1 & t < 0.9)), 0)
})

test_that("divergence and doubt are reported", {
  expect_divergent <- function(value, ...) {
    expect_warning(result <- lrisk_population(...), "diverges", class = "lrisk_divergent")
    expect_identical(result, value)
  }
  expect_divergent(Inf, pareto, superquantile(0.9), shape = 1)
  expect_divergent(Inf, pareto, esrm(1), shape = 0.5)
  expect_divergent(Inf, qexp, superquantile(1))
  expect_divergent(-Inf, function(t) -1 / t, uniform())
  expect_divergent(NaN, qcauchy, uniform())
  slow <- function(t) 1 / ((1 - t) * (1 - log(1 - t)))
  expect_warning(lrisk_population(slow, uniform()), class = "lrisk_inaccurate")
})

test_that("what is not a quantile function is refused", {
  expect_bad_argument(lrisk_population(precip, uniform()), "For a sample")
  expect_bad_argument(lrisk_population(dnorm, uniform()), "non-decreasing")
  expect_bad_argument(lrisk_population(function(t) 1, uniform()), "Vectorize")
  expect_bad_argument(lrisk_population(qnorm, uniform(), maen = 1), "`maen`.*`mean`")
  expect_bad_argument(lrisk_population(qnorm, 0.9), "superquantile\\(0.9\\)")
})
