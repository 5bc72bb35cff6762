test_that("for least squares, the correction is that of HC3", {
  skip_if_not_installed("sandwich")
  # The errors are largest in the rows of high leverage, so the pooled variance is no higher.
  data <- data.frame(a = 1:60, y = (1:60) * c(-1, 1))
  corrected <- vcov(lrisk_fit(y ~ 0 + a, data, uniform()), method = "corrected")
  expect_covariance(corrected, sandwich::vcovHC(lm(y ~ 0 + a, data), "HC3"))
})

test_that("a level is carried by its own rows", {
  data <- data.frame(level = rep(c("a", "b", "c"), c(6, 12, 40)), y = c(-1, 1))
  inference <- fit_inference(lrisk_fit(y ~ 0 + level, data, uniform()), method = "corrected")
  expect_equal(
    effective_units(coefficient_loadings(inference$coordinates), inference), c(6, 12, 40)
  )
})

test_that("a level whose few rows happen to agree gets the pooled variance", {
  data <- transform(simulated_rows(400), rare = seq_len(400) <= 3)
  data$y[data$rare] <- 5 + c(-1, 0, 1) / 1000
  fit <- lrisk_fit(y ~ rare, data, uniform())
  expect_lt(vcov(fit)[2L, 2L], 0.01)
  corrected <- suppressWarnings(vcov(fit, method = "corrected"))
  expect_equal(corrected[2L, 2L], vcov(lm(y ~ rare, data))[2L, 2L], tolerance = 0.05)
})

test_that("a coefficient that few rows carry is named wherever a Wald test is built", {
  data <- transform(simulated_rows(1000), rare = seq_len(1000) <= 4)
  fit <- lrisk_fit(y ~ a + rare, data, extremile(2))
  expect_named_thin <- function(code) expect_warning(code, "`rareTRUE`", class = "lrisk_thin_tail")
  expect_named_thin(vcov(fit))
  expect_named_thin(confint(fit, method = "plain"))
  expect_silent(confint(fit))
  skip_if_not_installed("sandwich")
  skip_if_not_installed("lmtest")
  expect_silent(lmtest::coeftest(fit))
  expect_named_thin(lmtest::waldtest(fit, "rare"))
  expect_named_thin(sandwich::estfun(fit))
})

test_that("with normal predictors and errors, the correction costs little width", {
  set.seed(1)
  ratios <- replicate(40, {
    x <- matrix(rnorm(5 * 2000), 2000)
    limits <- confint(lrisk_fit_xy(x, rnorm(2000)))
    # The asymptotic variance is 2.276 times that of least squares.
    mean(limits[, 2L] - limits[, 1L]) / (2 * qnorm(0.975) * sqrt(2.276 / 2000))
  })
  expect_gt(mean(ratios), 0.97)
  expect_lt(mean(ratios), 1.15)
})

test_that("the pseudo-inverse inverts what it can, in any units", {
  set.seed(1)
  x <- matrix(rnorm(60), 20) %*% diag(c(1, 1e6, 1e3))
  expect_equal(pseudo_inverse(crossprod(x), 1)$inverse, chol2inv(qr.R(qr(x))))
  gram <- crossprod(cbind(x, x[, 2L] + x[, 3L]))
  found <- pseudo_inverse(gram, 1)
  expect_equal(gram %*% found$inverse %*% gram, gram)
  expect_equal(c(found$flat / found$flat[2L]), c(0, 1, 1, -1))
})
