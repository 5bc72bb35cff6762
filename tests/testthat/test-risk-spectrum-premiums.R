test_that("the premiums have their closed forms", {
  expect_equal(
    lrisk_population(qlnorm, wang(0.4), meanlog = 1, sdlog = 0.8), exp(1 + 0.4 * 0.8 + 0.8^2 / 2)
  )
  expect_equal(lrisk_population(qexp, proportional_hazard(0.7), rate = 2), 0.5 / 0.7)
  expect_equal(lrisk_population(qnorm, reverse_spectrum(wang(0.5))), -0.5)
  expect_warning(
    lrisk_population(function(t) (1 - t)^-0.6, proportional_hazard(0.5)), class = "lrisk_divergent"
  )
})

test_that("a sample's premium is the integral of its distorted survival function", {
  x <- sort(rivers)
  survival <- rev(seq_along(x)) / length(x)
  premium <- function(g) sum(diff(c(0, x)) * g(survival))
  expect_equal(lrisk(rivers, wang(0.5)), premium(function(v) pnorm(qnorm(v) + 0.5)))
  expect_equal(lrisk(rivers, proportional_hazard(0.6)), premium(function(v) v^0.6))
  mixed <- mix_spectra(wang(0.5), proportional_hazard(0.6), esrm(2))
  expect_equal(lrisk(rivers, reverse_spectrum(mixed)), -lrisk(-rivers, mixed))
  w <- rep_len(1:3, length(x))
  expect_equal(lrisk(x, mixed, w), lrisk(rep(x, w), mixed))
  expect_true(is_mean(wang(0)) && is_mean(proportional_hazard(1)))
})

test_that("fits, their errors and portfolios are those of the same spectra as tables", {
  pairs <- list(
    list(wang(0.5), function(t) pnorm(qnorm(t) - 0.5)),
    list(proportional_hazard(0.7), function(t) 1 - (1 - t)^0.7)
  )
  returns <- diff(log(EuStockMarkets))[1:200, ]
  for (pair in pairs) {
    spectra <- list(pair[[1]], custom_spectrum(cdf = pair[[2]]))
    fits <- lapply(spectra, function(s) lrisk_fit(stations ~ mag, quakes[1:300, ], s))
    expect_true(fits[[1]]$converged)
    expect_equal(coef(fits[[1]]), coef(fits[[2]]), tolerance = 1e-5)
    suppressWarnings(expect_covariance(vcov(fits[[1]]), vcov(fits[[2]]), 1e-3), "lrisk_thin_tail")
    risks <- vapply(spectra, function(s) lrisk_portfolio(returns, s)$risk, 0)
    expect_equal(risks[1], risks[2], tolerance = 1e-6)
    expect_true(has_pole(spectra[[1]]) && has_pole(spectra[[2]]))
  }
  expect_false(has_pole(custom_spectrum(density = function(t) t^50)))
  expect_false(has_pole(reverse_spectrum(wang(1))))
})

test_that("parameters that cannot be meant are refused", {
  expect_bad_argument(wang(-1), "`lambda`")
  expect_bad_argument(wang(rivers), "lrisk\\(x, wang")
  expect_bad_argument(proportional_hazard(0), "above 0")
  expect_bad_argument(proportional_hazard(1.25), "1 / 1.25")
})

test_that("a few superquantiles have the risk of the whole spectrum", {
  withr::local_seed(1)
  samples <- cbind(rexp(20000), rlnorm(20000), rbinom(20000, 1, 0.1) * rexp(20000))
  spectra <- list(
    wang(runif(1)), proportional_hazard(runif(1, 0.6, 1)), extremile(runif(1, 1, 20)),
    mix_spectra(esrm(8), superquantile(0.99)), custom_spectrum(sigma = c(1, 1, 4)),
    custom_spectrum(density = function(t) 1 + 0 * t), uniform()
  )
  for (spectrum in spectra) {
    found <- superquantile_mixture(spectrum)
    parts <- lapply(c(0, 1 - found$shares), superquantile)
    mixed <- mix_spectra(parts, weights = c(found$mean_weight, found$weights))
    expect_lt(max(abs(lrisk(samples, mixed) / lrisk(samples, spectrum) - 1)), 0.01)
    expect_equal(found$mean_weight + sum(found$weights), 1)
  }
})
