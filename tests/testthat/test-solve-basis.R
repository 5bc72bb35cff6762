test_that("ill-conditioned columns are kept or dropped as lm keeps or drops them", {
  expect_as_lm(Employed ~ ., longley)
  expect_as_lm(dist ~ poly(speed, 7, raw = TRUE), cars, 1e-6)
  set.seed(1)
  data <- data.frame(a = rnorm(50), y = rnorm(50))
  expect_as_lm(y ~ a + b, transform(data, b = a + 1e-6 * rnorm(50)), 1e-6)
  expect_as_lm(y ~ a + b, transform(data, b = a + 1e-9 * rnorm(50)))
})

test_that("a column that a sample of the rows misses is not taken for aliased", {
  set.seed(1)
  data <- data.frame(x = rnorm(20000), rare = seq_len(20000) == 777, y = rnorm(20000))
  expect_as_lm(y ~ x + rare, data)
})

test_that("ridge has its closed form, with standardised columns or without", {
  x <- as.matrix(mtcars[c("wt", "hp", "qsec")])
  centred <- scale(x, scale = FALSE)
  for (standardize in c(TRUE, FALSE)) {
    sizes <- if (standardize) colMeans(centred^2) else rep(1, 3)
    slopes <- solve(crossprod(centred) + diag(32 * 0.4 * sizes), crossprod(centred, mtcars$mpg))
    fit <- lrisk_fit_xy(x, mtcars$mpg, uniform(), lambda = 0.4, standardize = standardize)
    expect_equal(coef(fit)[-1], drop(slopes))
  }
})

test_that("a penalised constant column gets zero, and copies share their coefficient", {
  fit <- lrisk_fit(dist ~ speed + copy + one, cbind(cars, copy = cars$speed, one = 1), lambda = 1)
  expect_identical(coef(fit)[["one"]], 0)
  expect_equal(coef(fit)[["speed"]], coef(fit)[["copy"]])
})

test_that("a model with nothing to fit has the risk of its response", {
  fit <- lrisk_fit(dist ~ 0 + zero, cbind(cars, zero = 0))
  expect_identical(unname(coef(fit)), NA_real_)
  expect_equal(fit$risk, reference_risk(cars$dist^2 / 2, superquantile(0.9)))
})

test_that("columns past the range of doubles, and too many free ones, are refused", {
  expect_bad_data(lrisk_fit(dist ~ big, transform(cars, big = speed * 1e200)), "`big`.*units")
  expect_bad_data(lrisk_fit(dist ~ tiny, transform(cars, tiny = speed * 1e-200)), "`tiny`.*units")
  x <- matrix(seq_len(3 * 4001), 3)
  expect_error(lrisk_fit_xy(x, 1:3), "limit of 4,000", class = "lrisk_too_large")
})

test_that("a dummy that fits a far response leaves no rounding in the other rows", {
  data <- data.frame(y = c(1e13, women$weight), x = c(0, women$height), far = seq_len(16) == 1L)
  fit <- lrisk_fit(y ~ x + far, data, uniform())
  expect_equal(unname(coef(fit)[1:2]), unname(coef(lm(weight ~ height, women))), tolerance = 1e-6)
  problem <- stress_problem(6113)
  expect_certified(fit_problem(problem), problem)
})
