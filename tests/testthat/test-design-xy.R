x <- as.matrix(mtcars[c("wt", "hp")])
y <- mtcars$mpg

test_that("a matrix fit is the formula fit", {
  fit <- lrisk_fit_xy(x, y, extremile(2), lambda = 0.1, weights = mtcars$gear, offset = mtcars$am)
  expected <- lrisk_fit(
    mpg ~ wt + hp, mtcars, extremile(2),
    lambda = 0.1, weights = gear, offset = am
  )
  expect_equal(coef(fit), coef(expected), tolerance = 1e-5)
  expect_equal(predict(fit, x, offset = mtcars$am), fitted(expected), tolerance = 1e-5)
  expect_equal(model.matrix(fit), model.matrix(expected)[, ])
  expect_bad_argument(predict(fit, x), "pass `offset`")
  expect_equal(coef(lrisk_fit_xy(x, y, uniform(), intercept = FALSE)), lm.fit(x, y)$coefficients)
  expect_named(coef(lrisk_fit_xy(cbind(1:32, a = y^2), y, uniform())), c("(Intercept)", "x1", "a"))
  expect_named(coef(lrisk_fit_xy(x[, 0], y, uniform())), "(Intercept)")
})

test_that("a double matrix is never copied", {
  skip_if_not(capabilities("profmem"))
  set.seed(1)
  big <- matrix(rnorm(4e4), ncol = 20)
  log <- tempfile()
  on.exit(unlink(log))
  utils::Rprofmem(log, threshold = 1e5)
  fit <- update(lrisk_fit_xy(big, rnorm(2000)), lambda = 1)
  predict(fit, big)
  utils::Rprofmem(NULL)
  expect_identical(grep("^3[0-9]{5} :", readLines(log), value = TRUE), character())
})

test_that("new columns are matched by name, or else by position", {
  fit <- lrisk_fit_xy(x, y, uniform())
  expect_equal(predict(fit, x[, 2:1]), fitted(fit))
  expect_equal(predict(fit, cbind(mtcars, note = "text")), fitted(fit))
  expect_equal(predict(fit, unname(x)), unname(fitted(fit)))
  expect_equal(predict(fit, x[3, ]), fitted(fit)[[3]])
  expect_identical(unname(is.na(predict(fit, replace(x, 2, NA)))), 1:32 == 2)
  expect_bad_data(predict(fit, mtcars[1:4]), "lacks `wt`")
  expect_bad_data(predict(fit, matrix(1, 2, 3)), "2 columns")
  expect_bad_data(predict(fit, replace(x, 34, Inf)), "`hp` is Inf in row 2")
})

test_that("bad matrices are refused by name", {
  expect_error(lrisk_fit_xy(replace(x, 34, NaN), y), "hp", class = "lrisk_error")
  expect_bad_data(lrisk_fit_xy(x, replace(y, 4, NA)), "`y` is NA in row 4")
  expect_bad_data(lrisk_fit_xy(x, replace(y > 20, 4, NA)), "`y` is NA in row 4")
  expect_bad_data(lrisk_fit_xy(x, y[-1]), "32 rows")
  expect_bad_data(lrisk_fit_xy(x[0, ], y[0]), "no rows")
  expect_bad_data(lrisk_fit_xy(iris[-1], iris[[1]]), "`Species`")
  expect_bad_data(lrisk_fit_xy(as.matrix(iris), iris[[1]]), "numeric matrix")
  expect_bad_argument(lrisk_fit_xy(mpg ~ wt, mtcars), "lrisk_fit\\(\\)")
  expect_bad_argument(formula(lrisk_fit_xy(x, y)), "no formula")
})

test_that("a one-column Matrix is a response", {
  skip_if_not_installed("Matrix")
  fit <- lrisk_fit_xy(cars["speed"], Matrix::Matrix(cars$dist), uniform())
  expect_equal(coef(fit), coef(lm(dist ~ speed, cars)))
})
