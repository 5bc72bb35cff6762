test_that("a misspelt argument is an error that names it", {
  fit <- lrisk_fit(dist ~ speed, cars)
  expect_bad_argument(lrisk_fit(dist ~ speed, cars, lamda = 1), "`lamda`.*mean `lambda`")
  expect_bad_argument(lrisk_fit_xy(cars$speed, cars$dist, wieghts = absent), "`wieghts`")
  expect_bad_argument(predict(fit, new_data = cars), "`new_data`.*mean `newdata`")
  expect_bad_argument(update(fit, lamda = 1), "`lamda`")
  expect_bad_argument(residuals(fit, tpye = "loss"), "`tpye`")
  expect_bad_argument(weights(fit, kind = "risk"), "`kind`")
  expect_bad_argument(fitted(fit, cars), "unnamed")
  expect_bad_argument(mix_spectra(uniform(), esrm(1), weigths = 1:2), "`weigths`")
  expect_error(lrisk(1:3, uniform(), wieghts = 1:3), "wieghts")
})

test_that("other packages' arguments get directions", {
  expect_bad_argument(lrisk_fit(dist ~ speed, cars, tau = 0.9), "loss_quantile")
  expect_bad_argument(lrisk_fit(dist ~ speed, cars, alpha = 0.9), "l1_ratio")
  expect_bad_argument(lrisk_fit(dist ~ speed, cars, p = 0.9), "superquantile")
  expect_bad_argument(lrisk_fit(dist ~ speed, cars, family = poisson), "`loss`")
})

test_that("numbers are checked for type, length and range", {
  for (bad in list(NA, NaN, Inf, -1, "1", 1:2, NULL, TRUE, factor(1))) {
    expect_bad_argument(check_number(bad, "size", 0), "`size` must be one number of at least 0")
  }
  expect_bad_argument(check_count(1.5, "n"), "whole")
  expect_identical(check_number(c(a = 1L), "size", 0), 1)
})
