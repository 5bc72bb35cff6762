expect_misaligned <- function(code, pattern = NULL) {
  testthat::expect_error(code, pattern, class = "lrisk_misaligned_series")
}

test_that("a lag that moves only the times is refused", {
  x <- Nile
  expect_misaligned(lrisk_fit(x ~ lag(x, -1), spectrum = uniform()), "no row for .1871")
  expect_misaligned(lrisk_fit(x ~ log(lag(x, -1)), spectrum = uniform(), subset = x > 800))
  expect_misaligned(lrisk_fit(c(x) ~ lag(x, -1), spectrum = uniform()))
  expect_misaligned(lrisk_fit(dist ~ lag(speed), cars, uniform()), "is not lagged")
  expect_misaligned(lrisk_fit(front ~ lag(rear, -1), Seatbelts, uniform()))
  expect_misaligned(lrisk_fit_xy(lag(x, -1), x, uniform()), "`y` and `x`")
  expect_misaligned(lrisk_path_xy(data.frame(z = lag(x, -1)), x, uniform(), nlambda = 2))
  expect_misaligned(lrisk_fit(x ~ 1, spectrum = uniform(), weights = lag(x)), "`weights`")
})

test_that("aligned series are as in lm", {
  expect_as_lm(now ~ before, ts.intersect(now = Nile, before = lag(Nile, -1)))
  expect_as_lm(y ~ ., freeny)
  fit <- expect_silent(lrisk_fit(diff(mdeaths) ~ diff(fdeaths), spectrum = uniform()))
  expect_equal(coef(fit), coef(lm(diff(mdeaths) ~ diff(fdeaths))))
})

test_that("zoo and xts series are checked too, and are resampled by row", {
  skip_if_not_installed("xts")
  dates <- as.Date("2020-01-01") + 1:50
  x <- xts::xts(cbind(speed = cars$speed), dates)
  y <- zoo::zoo(cars$dist, dates)
  late <- zoo::zoo(cars$dist, dates + 1)
  expect_misaligned(lrisk_fit(late ~ x, spectrum = uniform()))
  expect_misaligned(lrisk_fit_xy(x, late, uniform()))
  fit <- expect_silent(lrisk_fit(y ~ lag(x), spectrum = uniform()))
  expect_equal(unname(coef(fit)), unname(coef(lm(cars$dist[-1] ~ cars$speed[-50]))))
  replicates <- function(x, y) {
    set.seed(1)
    lrisk_boot(expect_silent(lrisk_fit_xy(x, y, uniform())), 5, block = FALSE)$replicates
  }
  expect_equal(replicates(x, y), replicates(as.matrix(cars["speed"]), cars$dist))
})

test_that("a lag is refused inside a call that drops its times", {
  expect_misaligned(lrisk_fit(Nile ~ as.numeric(lag(Nile, -1)), spectrum = uniform()))
  expect_misaligned(lrisk_fit(dist ~ c(stats::lag(speed)), cars, uniform()), "is not lagged")
  expect_misaligned(lrisk_fit(dist ~ factor(lag(speed) > 9), cars, uniform()))
  lag <- function(x) c(NA, x[-length(x)])
  fit <- expect_silent(lrisk_fit(dist ~ log(lag(speed)), cars, uniform()))
  expect_equal(coef(fit), coef(lm(dist ~ log(lag(speed)), cars)))
})
