test_that("smooth, stepped and unbounded spectra are tabulated to 12 digits", {
  # Each density, with the mass of its top fraction v.
  cases <- list(
    list(function(t) 7 * t^2, function(v) 1 - (1 - v)^3),
    list(function(t) t > 0.9, function(v) pmin(10 * v, 1)),
    list(function(t) (1 - t)^-0.5, sqrt),
    list(function(t) (1 - t)^-0.9, function(v) v^0.1),
    list(function(t) t^-0.5, function(v) 1 - sqrt(1 - v)),
    list(function(t) -log(1 - t), function(v) ifelse(v > 0, v - v * log(v), 0)),
    list(function(t) exp(1000 * (t - 1)), function(v) -expm1(-1000 * v))
  )
  set.seed(1)
  v <- c(0, 2^-(30:1), runif(1000), 1)
  for (case in cases) {
    by_cdf <- custom_spectrum(cdf = function(t) 5 - 3 * case[[2]](1 - t))
    for (spectrum in list(custom_spectrum(case[[1]]), by_cdf)) {
      expect_lt(max(abs(spectrum_core(spectrum)$tail(v) - case[[2]](v))), 1e-12)
    }
  }
})

test_that("a staircase on the dyadic grid is not taken for a line", {
  stairs <- custom_spectrum(function(t) ceiling(1024 * t))
  expect_equal(spectrum_weights(stairs, 2048), rep(1:1024, each = 2) / (1024 * 1025))
})

test_that("the density comes back normalised from either form", {
  t <- c(0.01, 0.3, 0.999)
  expect_equal(spectrum_density(custom_spectrum(function(t) t^2), t), 3 * t^2)
  expect_equal(spectrum_density(custom_spectrum(cdf = function(t) t^3), t), 3 * t^2)
})

test_that("a custom spectrum fits as the built-in one does, alone or mixed", {
  tail <- custom_spectrum(function(t) t > 0.8)
  pairs <- list(
    list(custom_spectrum(function(t) t, function(t) t^2), extremile(2)),
    list(tail, superquantile(0.8)),
    list(mix_spectra(tail, esrm(1)), mix_spectra(superquantile(0.8), esrm(1)))
  )
  for (pair in pairs) {
    for (w in list(NULL, rep(1:5, 10))) {
      fits <- lapply(pair, function(s) lrisk_fit(dist ~ speed, cars, s, weights = w))
      expect_true(fits[[1]]$converged)
      expect_equal(fits[[1]]$objective, fits[[2]]$objective, tolerance = 1e-7)
    }
  }
})

test_that("a decreasing density serves for a sample but not for a fit", {
  trimmed <- custom_spectrum(function(t) t > 0.1 & t < 0.9)
  expect_equal(lrisk(precip, trimmed), mean(precip, trim = 0.1))
  expect_equal(lrisk(c(5, 1, 9), custom_spectrum(cdf = function(t) t >= 0.5)), 5)
  expect_bad_argument(lrisk_fit(dist ~ speed, cars, trimmed), "never decreases")
  expect_bad_argument(lrisk(precip, trimmed, smoothing = 1), "never decreases")
  falling <- custom_spectrum(function(t) 1 - t)
  expect_true(spectrum_is_monotone(mix_spectra(falling, extremile(2), weights = 1:2)))
  expect_false(spectrum_is_monotone(mix_spectra(falling, extremile(2), weights = 2:1)))
})

test_that("the user's function and its environment are not kept", {
  spectrum <- local({
    ballast <- runif(1e6)
    custom_spectrum(function(t) t + 0 * length(ballast))
  })
  expect_lt(length(serialize(spectrum, NULL)), 5e4)
})

test_that("what is not a spectrum is refused", {
  expect_bad_argument(custom_spectrum(), "needs")
  expect_bad_argument(custom_spectrum(1:3), "must be a function")
  expect_bad_argument(custom_spectrum(function(t) 1), "Vectorize")
  expect_bad_argument(custom_spectrum(function(t) t - 0.5), "non-negative")
  expect_bad_argument(custom_spectrum(function(t) 0 * t), "some mass")
  expect_bad_argument(custom_spectrum(function(t) 1 / (1 - t)), "finite integral")
  expect_bad_argument(custom_spectrum(cdf = function(t) sin(3 * t)), "non-decreasing")
  expect_bad_argument(custom_spectrum(function(t) t, function(t) t^3), "not the integral")
})
