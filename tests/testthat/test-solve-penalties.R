test_that("a lasso grid starts where the first coefficient enters", {
  cases <- list(
    list(mpg ~ .), list(mpg ~ 0 + wt + hp), list(mpg ~ ., standardize = FALSE, weights = 1:32),
    list(mpg ~ ., penalty_factor = c(wt = 0, hp = 0.2)), list(carb ~ wt + hp, loss = "poisson"),
    list(mpg ~ wt + hp, loss = loss_huber(2)), list(am ~ wt + hp, loss = "logistic"),
    list(factor(gear) ~ wt + hp)
  )
  for (case in cases) {
    path <- do.call(lrisk_path, c(case[1], list(mtcars, esrm(0.2)), case[-1], list(
      l1_ratio = 0.8, nlambda = 2, lambda_min_ratio = 0.98
    )))
    free <- sum(case$penalty_factor == 0)
    expect_identical(path$points$nonzero[1], free)
    expect_gt(path$points$nonzero[2], free)
  }
})

test_that("the grid follows the units of the data", {
  for (ratio in 0:1) {
    path <- function(d) lrisk_path(mpg ~ wt + hp, d, esrm(2), l1_ratio = ratio, nlambda = 4)
    plain <- path(mtcars)
    scaled <- path(transform(mtcars, mpg = 1e8 * mpg, wt = wt / 1e8, hp = hp + 1e9))
    expect_equal(scaled$lambda, plain$lambda * 1e8^ratio, tolerance = 1e-6)
    expect_equal(predict(scaled), 1e8 * predict(plain), tolerance = 1e-6, ignore_attr = TRUE)
  }
})

test_that("a ridge grid runs from nearly no slopes to nearly no penalty", {
  risks <- lrisk_path(mpg ~ wt + hp, mtcars, esrm(2), nlambda = 3)$points$risk
  expect_equal(risks[1], lrisk_fit(mpg ~ 1, mtcars, esrm(2))$risk, tolerance = 0.03)
  expect_equal(risks[3], lrisk_fit(mpg ~ wt + hp, mtcars, esrm(2))$risk, tolerance = 1e-3)
})

test_that("there is a grid when nothing can be penalised or explained", {
  expect_identical(lrisk_path(dist ~ 1, cars)$lambda, 0)
  path <- expect_silent(lrisk_path(y ~ x, data.frame(y = 3, x = 1:9), l1_ratio = 1, nlambda = 2))
  expect_equal(unname(coef(path)), cbind(c(3, 0), c(3, 0)))
})

test_that("a lasso grid starts at the first slope where rows lie on a kink", {
  set.seed(1)
  x <- matrix(rnorm(1200), 300)
  sparse_counts <- rpois(300, exp(-0.7 + 0.4 * x[, 1]))
  counts <- rpois(300, exp(0.3 + 0.6 * x[, 1]))
  for (spectrum in list(uniform(), superquantile(0.5))) {
    for (loss in list("absolute", loss_quantile(0.8))) {
      path <- suppressWarnings(lrisk_path_xy(x, counts, spectrum, loss = loss, l1_ratio = 1))
      expect_identical(path$points$nonzero[1], 0L)
      expect_lt(path$points$objective[2], path$points$objective[1] * (1 - 1e-6))
    }
  }
  # The median regression of these is 0 even without a penalty.
  path <- lrisk_path_xy(x, sparse_counts, uniform(), loss = "absolute", l1_ratio = 1)
  expect_equal(path$points$risk, rep(mean(sparse_counts), 50))
  expect_identical(path$points$nonzero, integer(50))
})

test_that("more points than memory holds are refused", {
  too_large <- function(code) expect_error(code, "`nlambda`", class = "lrisk_too_large")
  too_large(lrisk_path(dist ~ speed, cars, nlambda = 1e9))
  too_large(lrisk_path_xy(cbind(cars$speed), cars$dist, lapply(1:10, esrm), nlambda = 1e6))
  too_large(lrisk_cv(dist ~ speed, cars, nlambda = 1e9))
})
