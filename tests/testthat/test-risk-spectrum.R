test_that("weights are the increments of each distribution function", {
  cases <- list(
    list(uniform(), function(t) t),
    list(superquantile(0.73), function(t) pmax(t - 0.73, 0) / 0.27),
    list(superquantile(1), function(t) as.double(t == 1)),
    list(extremile(2.5), function(t) t^2.5),
    list(esrm(3), function(t) expm1(3 * t) / expm1(3)),
    list(esrm(1e-12), function(t) t),
    list(esrm(1000), function(t) exp(1000 * (t - 1))),
    list(mix_spectra(uniform(), extremile(2), weights = c(1, 3)), function(t) (t + 3 * t^2) / 4)
  )
  for (case in cases) {
    for (n in c(1, 7, 1000)) {
      expect_equal(spectrum_weights(case[[1]], n), diff(case[[2]](0:n / n)), tolerance = 1e-10)
      expect_equal(spectrum_cdf(case[[1]], 0:n / n), case[[2]](0:n / n), tolerance = 1e-10)
    }
  }
})

test_that("densities integrate to the distribution functions", {
  for (spectrum in list(uniform(), superquantile(0.4), extremile(3), esrm(5))) {
    area <- integrate(function(t) spectrum_density(spectrum, t), 0, 0.8, rel.tol = 1e-9)$value
    expect_equal(area, spectrum_cdf(spectrum, 0.8))
  }
})

test_that("a tail that is whole only up to rounding has no stray row", {
  for (percent in 1:99) {
    for (n in c(100, 300)) {
      sigma <- spectrum_weights(superquantile(percent / 100), n)
      expect_equal(sum(sigma > 0), n * (100 - percent) / 100)
    }
  }
  expect_identical(sum(lrisk_weights(1:10, superquantile(0.7)) > 0), 3L)
  expect_identical(sum(lrisk_weights(1:10, superquantile(0.7), rep(0.1, 10)) > 0), 3L)
})

test_that("mixtures merge equal parts and drop empty ones", {
  inner <- mix_spectra(list(extremile(1), esrm(2)))
  mixture <- mix_spectra(inner, esrm(0), superquantile(0.5), weights = c(1, 1, 0))
  expect_identical(spectrum_core(mixture), list(
    kind = c("superquantile", "esrm"), parameter = c(0, 2), weight = c(0.75, 0.25), tail = NULL
  ))
})

test_that("mistakes get an error that says what was meant", {
  expect_bad_argument(superquantile(90), "superquantile\\(0.9\\)")
  expect_bad_argument(superquantile(cars$dist), "lrisk\\(x, superquantile")
  expect_bad_argument(superquantile(cars$dist, p = 0.9), "lrisk\\(x, superquantile")
  expect_bad_argument(superquantile(alpha = 0.9), "`alpha`")
  expect_bad_argument(extremile(cars), "lrisk\\(x, extremile")
  expect_bad_argument(superquantile(-0.1), "between 0 and 1")
  expect_bad_argument(extremile(0.5), "at least 1")
  expect_bad_argument(esrm(-1), "at least 0")
  expect_bad_argument(lrisk(1:3, 0.75), "superquantile\\(0.75\\)")
  expect_bad_argument(lrisk(1:3, uniform), "not a function")
  expect_bad_argument(mix_spectra(), "at least one")
  expect_bad_argument(mix_spectra(uniform(), esrm(1), c(1, 2)), "`weights = `")
  expect_bad_argument(mix_spectra(uniform(), esrm(1), weights = c(1, -1)), "non-negative")
  expect_bad_argument(spectrum_weights(uniform(), 0), "`n`")
})

test_that("an unknown kind of spectrum, and more weights than memory holds, are refused", {
  core <- replace(spectrum_core(esrm(1)), "kind", "later")
  expect_error(core_spectrum_weights(core, 5L), "Unknown kind of spectrum: later")
  expect_error(spectrum_weights(uniform(), 2e9), "`n`", class = "lrisk_too_large")
})
