test_that("a reversed spectrum has the weights in the other order", {
  spectra <- list(
    superquantile(0.7), superquantile(1), extremile(3.5), esrm(2), uniform(), trimmed(0.3),
    custom_spectrum(function(t) 1 + sin(9 * t)), custom_spectrum(cdf = function(t) t^1.5),
    custom_spectrum(sigma = c(1, 5, 2)), mix_spectra(trimmed(0.5), esrm(3), weights = c(1, 2))
  )
  for (spectrum in spectra) {
    reversed <- reverse_spectrum(spectrum)
    expect_equal(spectrum_weights(reversed, 17), rev(spectrum_weights(spectrum, 17)))
    expect_equal(spectrum_weights(reverse_spectrum(reversed), 17), spectrum_weights(spectrum, 17))
    w <- seq_along(precip) %% 3
    expect_equal(lrisk(precip, reversed, w), -lrisk(-precip, spectrum, w))
    expect_equal(
      lrisk_population(qunif, reversed), 1 - lrisk_population(qunif, spectrum), ignore_attr = TRUE
    )
  }
})

test_that("trimmed() is the mean of the best, with no stray weight for an outlier", {
  for (n in c(7, 21, 47, 1000)) {
    x <- c(seq_len(n - 1), 1e150)
    for (kept in c(1, 5, n - 1)) expect_equal(lrisk(x, trimmed(kept / n)), (kept + 1) / 2)
  }
  expect_equal(lrisk(precip, trimmed(1)), mean(precip))
  expect_output(print(trimmed(0.8)), "best 80% of losses")
  expect_output(print(reverse_spectrum(extremile(2))), "only 1% of the")
  for (keep in list(0, 75, NA, "a")) expect_bad_argument(trimmed(keep), "`keep`")
  expect_bad_argument(trimmed(precip), "lrisk\\(x")
  expect_bad_argument(reverse_spectrum(0.9), "must be a spectrum")
})

test_that("weights are a step density", {
  talk <- custom_spectrum(sigma = c(3, 7))
  expect_equal(lrisk(c(10, 0), talk), 7)
  expect_equal(spectrum_weights(talk, 4), c(0.15, 0.15, 0.35, 0.35))
  same <- mix_spectra(uniform(), superquantile(0.5), weights = c(0.6, 0.4))
  expect_equal(
    lrisk_fit(dist ~ speed, cars, talk)$objective, lrisk_fit(dist ~ speed, cars, same)$objective
  )
  for (sigma in list(c(1, -1), c(0, 0), c(1, NA), "a", numeric())) {
    expect_bad_argument(custom_spectrum(sigma = sigma), "`sigma`")
  }
  expect_bad_argument(custom_spectrum(c(0.3, 0.7)), "`sigma = `")
  expect_bad_argument(custom_spectrum(sqrt, sigma = 1), "alone")
})
