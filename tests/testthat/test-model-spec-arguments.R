test_that("a misspelt argument is named, with the caller's own among the candidates", {
  expect_bad_argument(lrisk_path(dist ~ speed, cars, lamda = 1), "`lamda`. Did you mean `lambda`")
  expect_bad_argument(lrisk_cv(dist ~ speed, cars, nfolds = 3), "Did you mean `folds`")
  expect_bad_argument(lrisk_path(dist ~ speed, cars, alpha = 1), "l1_ratio")
  expect_bad_argument(lrisk_path(dist ~ speed, cars, p = 0.9), "superquantile")
  expect_bad_argument(lrisk_path(dist ~ speed, cars, uniform(), 1, "squared"), "unnamed")
  expect_bad_argument(lrisk_shortfall(dist ~ speed, cars, 0.5, smoothing = 1), "`smoothing`")
  expect_bad_argument(lrisk_path_xy(cars[1], cars[2], subset = 1:5), "`subset`")
})

test_that("weights and subset are found in the data, also through a wrapper", {
  wrapper <- function(...) lrisk_path(..., lambda = 1)
  expected <- coef(lrisk_fit(dist ~ speed, cars, lambda = 1, weights = speed, subset = dist > 9))
  path <- wrapper(dist ~ speed, cars, weights = speed, subset = dist > 9)
  expect_equal(coef(path, 1), expected)
  expect_equal(coef(lrisk_path(dist ~ speed, cars, lambda = 1, weight = speed, sub = dist > 9), 1),
               expected)
  expect_equal(coef(eval(lrisk_extract(path)$call)), expected)
})

test_that("an abbreviated argument is found in the data through a wrapper", {
  wrapper <- function(...) lrisk_path(..., lambda = 1)
  expect_equal(
    coef(wrapper(dist ~ speed, cars, weight = speed), 1),
    coef(lrisk_fit(dist ~ speed, cars, lambda = 1, weights = speed))
  )
})

test_that("a missing argument that a wrapper passes on is left out", {
  wrapper <- function(action) lrisk_path(Ozone ~ Wind, airquality, lambda = 1, na.action = action)
  expect_identical(nobs(lrisk_extract(wrapper(na.omit))), 116L)
  expect_identical(wrapper()$coefficients, wrapper(na.omit)$coefficients)
  expect_bad_argument(lrisk_path(), "`formula` must be a formula")
})

test_that("random arguments are drawn in a fixed order, the response first", {
  set.seed(1)
  fit <- lrisk_fit_xy(rnorm(20), rnorm(20), uniform(), offset = rnorm(20), weights = runif(20))
  set.seed(1)
  drawn <- data.frame(y = rnorm(20), x1 = rnorm(20), w = runif(20), o = rnorm(20))
  expect_equal(coef(fit), coef(lm(y ~ x1, drawn, weights = w, offset = o)))
})

test_that("`data` can be left out", {
  y <- cars$dist
  x <- cars$speed
  expect_equal(coef(lrisk_path(y ~ x, lambda = 1), 1), coef(lrisk_fit(y ~ x, lambda = 1)))
})
