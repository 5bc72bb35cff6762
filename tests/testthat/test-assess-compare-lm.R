train <- quakes[c(TRUE, FALSE), ]
test <- quakes[c(FALSE, TRUE), ]
compare <- function(..., newdata = test) lrisk_compare(..., newdata = newdata, spectrum = uniform())

half_deviance <- function(family, y, mean) mean(family$dev.resids(y, c(mean), 1)) / 2

test_that("a glm is scored by half its deviance, whatever its link", {
  for (family in list(gaussian(), gaussian("log"), poisson(), poisson("sqrt"), Gamma())) {
    fit <- glm(stations ~ poly(mag, 2), family, train)
    mean <- predict(fit, test, "response")
    expect_equal(compare(fit)$risk, half_deviance(family, test$stations, mean))
  }
})

test_that("lm() and glm() tie with the same models from this package", {
  formula <- stations ~ mag + offset(depth / 1000)
  expect_tie <- function(...) testthat::expect_lt(abs(compare(...)$difference[2L]), 1e-6)
  expect_tie(lm(formula, train), lrisk_fit(formula, train, uniform()))
  expect_tie(lrisk_fit(formula, train, uniform(), "poisson"), glm(formula, poisson, train))
  responses <- expression(stations > 30, factor(stations > 30), cbind(stations, 40))
  for (response in responses) {
    formula <- reformulate("mag", response)
    expect_tie(glm(formula, binomial, train), lrisk_fit(formula, train, uniform()))
  }
})

test_that("an offset argument reaches the new rows", {
  expected <- compare(fit = lm(stations ~ mag + offset(depth / 50), train))
  expect_equal(compare(fit = lm(stations ~ mag, train, offset = depth / 50)), expected)
  stored <- lm(stations ~ mag, train, offset = train$depth / 50)
  expect_bad_argument(compare(stored), "pass `offset`")
  expect_equal(compare(fit = stored, offset = test$depth / 50), expected)
  skip_if_not_installed("mgcv")
  smooth <- mgcv::gam(stations ~ mag, data = train, offset = depth / 50)
  expect_equal(compare(fit = smooth), expected)
})

test_that("a gam is scored with the parameter that it estimated", {
  skip_if_not_installed("mgcv")
  fit <- mgcv::gam(stations ~ s(mag, k = 4), mgcv::nb(), train)
  mean <- predict(fit, test, "response")
  expect_equal(compare(fit)$risk, half_deviance(fit$family, test$stations, mean))
  expect_equal(compare(fit, loss = "absolute")$risk, mean(abs(test$stations - mean)))
  test$mag[1L] <- NA
  expect_warning(compare(fit, newdata = test), class = "lrisk_rows_dropped")
  robust <- mgcv::gam(stations ~ mag, mgcv::scat(), train)
  expect_error(compare(robust), "Scaled t", class = "lrisk_unsupported")
})

test_that("models that cannot be scored are refused", {
  fit <- lm(stations ~ mag, train)
  expect_bad_argument(compare(fit, glm(stations ~ mag, poisson, train)), "Choose one")
  expect_bad_argument(compare(fit, lm(log(stations) ~ mag, train)), "different responses")
  expect_bad_argument(compare(glm(stations ~ 1, inverse.gaussian, train)), "No built-in loss")
  expect_bad_argument(compare(lm(cbind(stations, depth) ~ mag, train)), "one response")
  negative <- transform(test, mag = 0)
  expect_bad_data(compare(fit, loss = "poisson", newdata = negative), "cannot score that mean")
  mag <- train$mag
  expect_bad_data(compare(fit, newdata = test["stations"]), "lacks `mag`")
})
