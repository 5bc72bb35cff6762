test_that("the bias equals full enumeration", {
  x <- c(3, -1, 4, 1, 5, 9, 2, 6, 5)
  spectra <- list(
    superquantile(0.7), superquantile(1), extremile(2.5), esrm(2), uniform(),
    custom_spectrum(function(t) t > 0.2 & t < 0.7)
  )
  for (spectrum in spectra) {
    expected <- vapply(1:9, function(m) mean(combn(x, m, lrisk, spectrum = spectrum)), 0)
    table <- as.data.frame(lrisk_batch_bias(x, spectrum, 1:9))
    expect_equal(table$expected, expected, tolerance = 1e-12)
    expect_equal(table$bias, expected - lrisk(x, spectrum), tolerance = 1e-12)
  }
})

test_that("large samples meet the hypergeometric weights and the bound", {
  set.seed(1)
  x <- sort(rexp(2000))
  sigma <- spectrum_weights(superquantile(0.9), 300)
  weights <- vapply(1:2000, function(i) 0.15 * sum(sigma * dhyper(0:299, i - 1, 2000 - i, 299)), 0)
  study <- lrisk_batch_bias(x, superquantile(0.9), 300)
  expect_equal(study$table$expected, sum(weights * x), tolerance = 1e-12)
  expect_equal(study$table$bound, 2 * sqrt(2) * 9 * max(x) * sqrt(1700 / (300 * 1999)))
  expect_identical(lrisk_batch_bias(7, esrm(1), 1)$table$expected, 7)
})

test_that("a batch cannot be larger than the sample", {
  expect_bad_argument(lrisk_batch_bias(1:5, uniform(), 6), "between 1 and 5")
  expect_bad_data(lrisk_batch_bias(c(1, NA), uniform(), 1), "row 2")
})
