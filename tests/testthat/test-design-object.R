test_that("rows of weight zero are as absent", {
  d <- transform(cars, dist = replace(dist, 1:2, 1e6), w = rep(0:1, c(2, 48)))
  fit <- lrisk_fit(dist ~ speed, d, weights = w)
  without <- lrisk_fit(dist ~ speed, d[-(1:2), ])
  expect_equal(unname(coef(fit)), c(-18.125, 4.25), tolerance = 1e-4)
  expect_identical(nobs(fit), 48L)
  expect_equal(fit$risk, without$risk)
  expect_equal(fit$risk_weights, c(0, 0, without$risk_weights), tolerance = 1e-4)
  expect_equal(coef(update(fit, lambda = 1)), coef(update(without, lambda = 1)), tolerance = 1e-4)
})

test_that("a level that only rows of weight zero have is left out", {
  fit <- lrisk_fit(breaks ~ tension, warpbreaks, uniform(), weights = tension != "L")
  expect_equal(coef(fit), coef(lm(breaks ~ tension, warpbreaks, tension != "L")))
  expect_identical(unname(is.na(fitted(fit))), warpbreaks$tension == "L")
  expect_error(predict(fit, warpbreaks), "\"L\"", class = "lrisk_new_level")
})

test_that("whole weights give the fit of repeated rows", {
  w <- rep(c(1, 1, 2, 1, 6), 10)
  fit <- lrisk_fit(dist ~ speed, cars, superquantile(0.8), weights = w)
  expect_equal(unname(coef(fit)), c(-6.5682, 3.5), tolerance = 1e-4)
  repeated <- lrisk_fit(dist ~ speed, cars[rep(1:50, w), ], superquantile(0.8))
  expect_equal(fit$objective, repeated$objective, tolerance = 1e-7)
})

test_that("aliased columns get NA, and the rest are as without them", {
  d <- transform(mtcars, total = wt + qsec, constant = 3, single = "a")
  expect_as_lm(mpg ~ wt + qsec + total + constant + hp, d)
  expect_as_lm(breaks ~ wool * tension, warpbreaks[1:45, ])
  fit <- lrisk_fit(mpg ~ wt + qsec + total + constant + single, d, extremile(2))
  without <- lrisk_fit(mpg ~ wt + qsec, d, extremile(2))
  expect_identical(names(which(is.na(coef(fit)))), c("total", "constant", "singlea"))
  expect_equal(coef(fit, complete = FALSE), coef(without), tolerance = 1e-5)
  expect_equal(predict(fit, d), fitted(fit))
})

test_that("a model matrix past the limit is refused before it is allocated", {
  # 2e5 rows and 4e10 columns
  d <- data.frame(y = 1:2e5, a = factor(1:2e5), b = factor(1:2e5))
  expect_error(lrisk_fit(y ~ a * b, d, lambda = 1), "8 GB.*`a:b`", class = "lrisk_too_large")
  skip_if_not_installed("withr")
  withr::local_options(lrisk.max_matrix_gb = 54 * 5.9 * 8e-9)
  expect_error(lrisk_fit(breaks ~ wool * tension, warpbreaks), "6 col", class = "lrisk_too_large")
  expect_as_lm(breaks ~ wool + tension, warpbreaks)
  expect_error(lrisk_fit(Species ~ 1, iris), "probabilities", class = "lrisk_too_large")
})

test_that("a design's rows can be taken with repeats", {
  fit <- lrisk_fit(dist ~ speed, cars, uniform(), weights = speed, offset = sqrt(speed))
  rows <- c(5, 5, 50:20)
  solution <- solve_design(design_rows(fit_design(fit), rows), fit_settings(fit))
  expected <- lm(dist ~ speed, cars[rows, ], weights = speed, offset = sqrt(speed))
  expect_equal(solution$coefficients, coef(expected))
})

test_that("new rows with their response are coded as in training", {
  fit <- lrisk_fit(Species ~ Sepal.Width, iris, uniform())
  new <- transform(iris[c(150, 60), ], Species = as.character(Species))
  design <- newdata_design(fit, new, response = TRUE)
  expect_identical(design$y, c(2, 1))
  losses <- row_losses(fit$loss, design$y, design_predictor(design, coef(fit)))
  expect_equal(losses, unname(residuals(fit, "loss")[c(150, 60)]))
})

test_that("a model needs a coefficient, and contrasts a factor", {
  expect_bad_argument(lrisk_fit(dist ~ 0, cars), "a term or an intercept")
  expect_bad_argument(lrisk_fit(dist ~ speed, cars, contrasts = list(f = "contr.sum")), "`f`")
  expect_bad_data(lrisk_fit(Species ~ 1, iris, offset = Sepal.Width), "3 classes")
})
