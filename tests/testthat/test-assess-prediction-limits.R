test_that("limits are the quantiles of the residuals of refits to other folds", {
  # The rows of a series fall into ten blocks, so the folds are known.
  fit <- lrisk_fit(dist ~ speed, cars, uniform(), dependent = TRUE)
  folds <- rep(1:10, each = 5)
  residuals <- unlist(lapply(1:10, function(k) {
    (cars$dist - predict(lm(dist ~ speed, cars[folds != k, ]), cars))[folds == k]
  }))
  new <- data.frame(speed = c(10, NA))
  limits <- predict(fit, new, interval = "prediction", level = 0.8)
  expected <- predict(fit, new)[[1]] + c(0, quantile(residuals, c(0.1, 0.9), type = 6))
  expect_equal(limits[1, ], setNames(expected, c("fit", "lwr", "upr")), tolerance = 1e-6)
  expect_true(all(is.na(limits[2, ])))
  both <- predict(fit, new, interval = "prediction", level = 0.8, se.fit = TRUE)
  expect_identical(both$fit, limits)
  expect_identical(both$se.fit, predict(fit, new, se.fit = TRUE)$se.fit)
})

test_that("limits cover new rows under skewed errors, and widen under the log link", {
  set.seed(1)
  draw <- function(n) transform(data.frame(x = runif(n, 0, 3)), y = exp(x) * rexp(n))
  train <- draw(2000)
  test <- draw(5000)
  covered <- function(fit) {
    limits <- predict(fit, test, interval = "prediction", level = 0.9)
    test$y >= limits[, "lwr"] & test$y <= limits[, "upr"]
  }
  expect_equal(mean(covered(lrisk_fit(y ~ x, train))), 0.9, tolerance = 0.025)
  gamma <- covered(lrisk_fit(y ~ x, train, loss = "gamma"))
  expect_equal(
    c(tapply(gamma, test$x > 1.5, mean)), c(0.9, 0.9), tolerance = 0.03, ignore_attr = TRUE
  )
})

test_that("limits are the same in every call, use no seed and ignore rows without weight", {
  fit <- lrisk_fit_xy(as.matrix(quakes["mag"]), quakes$stations)
  set.seed(1)
  seed <- .Random.seed
  limits <- predict(fit, cbind(mag = 5), interval = "prediction")
  expect_identical(.Random.seed, seed)
  runif(1)
  expect_identical(predict(fit, cbind(mag = 5), interval = "prediction"), limits)
  more <- rbind(quakes, transform(quakes[1:50, ], stations = 1e6))
  padded <- lrisk_fit(stations ~ mag, more, weights = rep(1:0, c(1000, 50)))
  expect_equal(
    c(predict(padded, data.frame(mag = 5), interval = "prediction")), c(limits), tolerance = 1e-5
  )
})

test_that("limits without a random effect allow for its spread", {
  skip_if_not_installed("mgcv")
  set.seed(1)
  d <- transform(data.frame(g = gl(100, 6)), y = rnorm(100, sd = 3)[g] + rnorm(600))
  fit <- lrisk_fit(y ~ s(g, bs = "re"), d, uniform())
  width <- function(...) diff(predict(fit, d[1, ], interval = "prediction", ...)[2:3])
  expect_equal(c(width(), width(exclude = "s(g)")), 3.92 * c(1.1, sqrt(10)), tolerance = 0.15)
})

test_that("what has no prediction interval says so", {
  interval <- function(fit, ...) predict(fit, interval = "prediction", ...)
  expect_error(interval(lrisk_fit(mpg ~ wt, mtcars)), "39 held-out rows", class = "lrisk_bad_data")
  expect_error(interval(lrisk_fit(am ~ wt, mtcars, loss = "logistic")), class = "lrisk_unsupported")
  expect_error(
    interval(lrisk_fit(stations ~ mag, quakes, loss = "poisson"), type = "link"), "response"
  )
  expect_error(interval(lrisk_shortfall(dist ~ speed, cars, 0.5)), class = "lrisk_bad_argument")
})
