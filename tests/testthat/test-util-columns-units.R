days <- data.frame(wait = as.difftime(cars$speed, units = "days"), root = sqrt(cars$speed))
hours <- transform(days, wait = as.difftime(24 * cars$speed, units = "hours"))

test_that("a matrix fit refuses new rows in other units, as a formula fit does", {
  expected <- unname(fitted(lm(cars$dist ~ wait + root, days)))
  fit <- lrisk_fit_xy(days, cars$dist, uniform())
  path <- lrisk_path_xy(days, cars$dist, uniform(), lambda = 0)
  for (model in list(fit, update(fit, smoothing = 0), path, lrisk_extract(path))) {
    expect_equal(c(predict(model, days[2:1])), expected)
    expect_equal(c(predict(model, data.matrix(days))), expected)
    expect_bad_data(predict(model, hours), "`wait` held amounts in days .* amounts in hours")
    expect_bad_data(predict(model, transform(days, wait = 1)), "holds numbers")
  }
  expect_bad_data(predict(lrisk_fit_xy(days$wait, cars$dist, uniform()), hours$wait), "hours")
  fit <- lrisk_fit_xy(data.matrix(days), cars$dist, uniform())
  expect_warning(predict(fit, hours), "`wait`", class = "lrisk_unknown_units")
})

test_that("a difference of times keeps its units, which R picks by its size", {
  d <- data.frame(y = cars$dist, start = as.POSIXct("2020-01-01", "UTC"))
  d$end <- d$start + 86400 * cars$speed
  new <- data.frame(start = d$start[1], end = d$start[1] + 3600 * c(6, 12))
  expected <- predict(lm(dist ~ speed, cars), data.frame(speed = c(0.25, 0.5)))
  expect_equal(predict(lrisk_fit(y ~ I(end - start), d, uniform()), new), expected)
  for (formula in c(y ~ as.numeric(end - start), y ~ scale(as.numeric(difftime(end, start))))) {
    fit <- lrisk_fit(formula, d, uniform())
    expect_equal(predict(fit, new), expected)
    expect_equal(predict(update(fit, weights = rep(2, 50)), new), expected)
  }
  expected <- mean(cars$dist - cars$speed) + c(0.25, 0.5)
  fit <- lrisk_fit(y ~ 1, d, uniform(), offset = end - start)
  expect_equal(unname(predict(fit, new)), expected)
  fit <- lrisk_fit(y ~ 1, d, uniform(), offset = as.numeric(end - start))
  expect_equal(unname(predict(fit, new)), expected)
})

test_that("a new response is converted, and an offset must be in the response's units", {
  fit <- lrisk_fit_xy(days["root"], days$wait, uniform())
  scored <- lrisk_compare(fit, newdata = days, y = hours$wait, spectrum = uniform())
  expect_equal(scored$risk, mean(residuals(lm(speed ~ sqrt(speed), cars))^2) / 2)
  expect_bad_data(lrisk_fit_xy(days["root"], days$wait, offset = hours$wait), "`offset` holds")
  expect_bad_data(lrisk_fit(wait ~ root + offset(hours$wait), days), "in hours")
})

test_that("amounts of the units package are told apart without it", {
  amounts <- function(numerator, denominator) {
    units <- list(numerator = numerator, denominator = denominator)
    structure(cars$speed, units = units, class = "units")
  }
  fit <- lrisk_fit_xy(amounts("km", "h"), cars$dist, uniform())
  expect_equal(predict(fit, amounts("km", "h")), unname(fitted(lm(dist ~ speed, cars))))
  expect_bad_data(predict(fit, amounts("m", "s")), "in km/h .* in m/s")
})
