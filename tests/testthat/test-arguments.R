test_that("a misspelt argument is named, with the caller's own among the candidates", {
  expect_bad_argument(lrisk_path(dist ~ speed, cars, lamda = 1), "`lamda`. Did you mean `lambda`")
  expect_bad_argument(lrisk_cv(dist ~ speed, cars, nfolds = 3), "Did you mean `folds`")
  expect_bad_argument(lrisk_path(dist ~ speed, cars, alpha = 1), "l1_ratio")
  expect_bad_argument(lrisk_path(dist ~ speed, cars, p = 0.9), "superquantile")
  expect_bad_argument(lrisk_path(dist ~ speed, cars, uniform(), 1, "squared"), "unnamed")
  expect_bad_argument(lrisk_shortfall(dist ~ speed, cars, 0.5, lambda = 1), "`lambda`")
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

test_that("`data` can be left out", {
  y <- cars$dist
  x <- cars$speed
  expect_equal(coef(lrisk_path(y ~ x, lambda = 1), 1), coef(lrisk_fit(y ~ x, lambda = 1)))
})
