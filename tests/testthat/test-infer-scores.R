test_that("with uniform() the covariance is the sandwich of lm and glm", {
  skip_if_not_installed("sandwich")
  data <- simulated_rows(200)
  exact <- list(epsilon = 1e-14)
  expect_sandwich <- function(reference, loss = NULL) {
    fit <- lrisk_fit(formula(reference), data, uniform(), loss, weights = w)
    expect_identical(dimnames(vcov(fit)), dimnames(vcov(reference)))
    expect_covariance(vcov(fit), sandwich::sandwich(reference), 1e-5)
  }
  expect_sandwich(lm(y ~ a * class + offset(b), data, weights = w))
  expect_sandwich(lm(y ~ 0 + a, data, weights = w))
  expect_sandwich(glm(event ~ a + b, quasibinomial, data, w, control = exact))
  expect_sandwich(glm(count ~ a + offset(b), poisson, data, w, control = exact), "poisson")

  parts <- fit_sandwich(lrisk_fit(mpg ~ wt + hp, mtcars, uniform()))
  expect_equal(parts$scores, sandwich::estfun(lm(mpg ~ wt + hp, mtcars)))
  expect_equal(parts$bread, sandwich::bread(lm(mpg ~ wt + hp, mtcars)))
})

test_that("the sandwich is the jackknife for Huber, multinomial and ridge fits", {
  data <- simulated_rows(60)
  fits <- list(
    lrisk_fit(y ~ a + b, data, uniform(), loss_huber(1.5), weights = w),
    lrisk_fit(class ~ b, data, uniform(), weights = w),
    lrisk_fit(class ~ a, data, uniform(), lambda = 0.1),
    lrisk_fit(y ~ a + b, data, uniform(), lambda = 0.5, penalty_factor = c(3, 0), weights = w),
    lrisk_fit(y ~ 0 + a + b, data, uniform(), lambda = 0.5),
    lrisk_fit(event ~ a + b, data, uniform(), lambda = 0.2, standardize = FALSE)
  )
  for (fit in fits) expect_covariance(plain_covariance(fit), jackknife_covariance(fit), 0.01)
})

test_that("quantile losses have the variance of theory", {
  set.seed(1)
  data <- data.frame(x = rnorm(2e4), y = rnorm(2e4))
  for (loss in list("absolute", loss_quantile(0.8))) {
    tau <- if (is.character(loss)) 0.5 else 0.8
    se <- standard_errors(lrisk_fit(y ~ x, data, uniform(), loss))
    expect_lt(max(abs(se * sqrt(2e4 / (tau * (1 - tau))) * dnorm(qnorm(tau)) - 1)), 0.06)
  }
})

test_that("units, shifts and nearly collinear columns lose no digits", {
  data <- simulated_rows(400)
  data$a <- round(data$a * 64) / 64
  fit <- function(formula) lrisk_fit(formula, data, extremile(2))
  plain <- fit(y ~ a + b)
  se <- unname(standard_errors(plain))
  scaled <- fit(I(y * 1e8) ~ I(a * 1e-8) + I(b * 1e8))
  expect_equal(unname(standard_errors(scaled)) / se / c(1e8, 1e16, 1), rep(1, 3), tolerance = 1e-3)
  expect_equal(unname(standard_errors(fit(I(y + 1e9) ~ a + b))), se, tolerance = 1e-3)
  shifted <- fit(y ~ I(a + 1e9) + b)
  expect_equal(unname(standard_errors(shifted))[-1L], se[-1L], tolerance = 1e-3)
  errors <- function(fit) allow_thin(predict(fit, data[1:5, ], se.fit = TRUE))$se.fit
  expect_equal(errors(shifted), errors(plain), tolerance = 1e-3)
  raw <- fit(y ~ poly(a + 100, 3, raw = TRUE))
  expect_equal(errors(raw), errors(fit(y ~ poly(a, 3))), tolerance = 1e-3)
})

test_that("the scale of weights, zero weights and the interface change nothing", {
  data <- simulated_rows(300)
  expected <- vcov(lrisk_fit(y ~ a + b, data, superquantile(0.7), weights = w))
  padded <- rbind(transform(data[1:2, ], y = 1e6, w = 0), transform(data, w = 100 * w))
  fit <- lrisk_fit(y ~ a + b, padded, superquantile(0.7), weights = w)
  expect_covariance(vcov(fit), expected, 1e-3)
  parts <- fit_sandwich(fit)
  expect_identical(unname(parts$scores[1:2, ]), matrix(0, 2L, 3L))
  product <- parts$bread %*% crossprod(parts$scores) %*% parts$bread / 302^2
  expect_covariance(product, plain_covariance(fit))
  xy <- lrisk_fit_xy(data[c("a", "b")], data$y, superquantile(0.7), weights = data$w)
  expect_covariance(vcov(xy), expected, 1e-3)
})

test_that("sparse predictors give the dense results", {
  skip_if_not_installed("Matrix")
  data <- simulated_rows(400)
  dense <- lrisk_fit(y ~ a + class, data, extremile(2), lambda = 0.01)
  sparse <- update(dense, sparse = TRUE)
  expect_covariance(vcov(sparse), vcov(dense), 1e-3)
  limits <- function(fit) predict(fit, data[1:3, ], interval = "confidence")
  expect_equal(limits(sparse), limits(dense), tolerance = 1e-3)
  replicates <- function(fit) {
    set.seed(1)
    lrisk_boot(fit, 3)$replicates
  }
  expect_equal(replicates(sparse), replicates(dense), tolerance = 1e-3)
})
