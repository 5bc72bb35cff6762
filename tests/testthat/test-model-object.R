test_that("a fit holds all that is needed to solve it again", {
  fits <- list(
    lrisk_fit(breaks ~ ., warpbreaks, esrm(2), "poisson", lambda = 0.1, penalty_factor = 1:3),
    lrisk_fit_xy(iris[1:2], iris$Species, extremile(2), lambda = 0.1, weights = rep(0:2, 50))
  )
  for (fit in fits) {
    fit <- unserialize(serialize(fit, NULL))
    expect_identical(fit$format_version, 4L)
    expect_identical(anyDuplicated(names(fit)), 0L)
    expect_identical(solve_design(fit_design(fit), fit_settings(fit))$coefficients, coef(fit))
  }
  fit$format_version <- 5L
  expect_bad_argument(predict(fit), "newer version")
})

test_that("without its frame a fit uses its data only while that is unchanged", {
  d <- warpbreaks
  fit <- lrisk_fit(breaks ~ wool, d, uniform(), model = FALSE)
  expect_null(fit$model)
  expect_equal(model.matrix(fit), model.matrix(breaks ~ wool, d))
  expect_equal(coef(update(fit, . ~ . + tension)), coef(lm(breaks ~ ., d)))
  d$wool <- rev(d$wool)
  expect_error(model.frame(fit), class = "lrisk_data_unavailable")
  expect_error(update(fit, lambda = 1), class = "lrisk_data_unavailable")
  expect_equal(predict(fit, warpbreaks), fitted(lm(breaks ~ wool, warpbreaks)))
})
