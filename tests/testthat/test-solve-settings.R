test_that("settings are checked by name", {
  bad <- list(
    spectrum = "mean", lambda = -1, l1_ratio = 2, standardize = NA, smoothing = -1,
    divergence = "l2", solver = 1, start = 1:3, penalty_factor = 1:2, model = "no"
  )
  for (name in names(bad)) {
    expect_bad_argument(do.call(lrisk_fit, c(list(dist ~ speed, cars), bad[name])), name)
  }
})

test_that("penalty factors give the ridge closed form, by position, name or term", {
  d <- transform(mtcars, cyl = factor(cyl))
  x <- model.matrix(mpg ~ wt + cyl, d)
  expected <- solve(crossprod(x) / 32 + diag(0.5 * c(0, 1, 0, 3)), crossprod(x, d$mpg) / 32)[, 1]
  for (factor in list(c(1, 0, 3), c(cyl8 = 3, cyl6 = 0), c(cyl = 3, cyl6 = 0))) {
    fit <- lrisk_fit(
      mpg ~ wt + cyl, d, uniform(),
      lambda = 0.5, standardize = FALSE, penalty_factor = factor
    )
    expect_equal(coef(fit), expected, tolerance = 1e-6)
  }
  expect_bad_argument(lrisk_fit(mpg ~ wt, d, penalty_factor = c(hp = 0)), "`hp`")
})

test_that("a start is matched by name, with NA as zero", {
  design <- fit_design(lrisk_fit(dist ~ speed, cars))
  expect_identical(check_start(c(speed = 2, "(Intercept)" = NA), design), c(0, 2))
  fit <- lrisk_fit(Species ~ Sepal.Width, iris, uniform(), lambda = 0.1)
  expect_identical(check_start(coef(fit)[2:1, 3:1], fit_design(fit)), unname(coef(fit)))
  expect_bad_argument(update(fit, start = 1:6), "2 x 3 matrix")
})
