few <- lrisk_control(starts = 30)

test_that("a trimmed fit's errors are those of least squares without the outliers, and more", {
  skip_if_not_installed("MASS")
  phones <- as.data.frame(MASS::phones)
  set.seed(1)
  fit <- lrisk_fit(calls ~ year, phones, trimmed(0.6))
  expect_match(printed(summary(fit)), "without 8 outliers")
  expect_lt(coef(summary(fit))["year", 4], 1e-10)
  clean <- lrisk_fit(calls ~ year, phones[-(14:21), ], uniform())
  expect_covariance(
    vcov(fit),
    allow_thin(vcov(clean, method = "corrected")) * (qt(0.975, 14) / qnorm(0.975))^2 +
      tcrossprod(coef(fit) - coef(clean)),
    1e-4
  )
})

test_that("the tests of a trimmed fit keep their level", {
  expect_level(level_p_values(function() {
    data <- data.frame(x = rnorm(60), y = c(rnorm(55), rnorm(5, 20)))
    drop1(lrisk_fit(y ~ x, data, trimmed(0.75), control = few))[["Pr(>Chisq)"]]
  }))
})

test_that("counts are reweighted by their deviance, and classes get no errors", {
  data <- simulated_rows(400)
  data$count[1:20] <- 500
  fit <- lrisk_fit(count ~ a, data, trimmed(0.9), "poisson", control = few)
  clean <- glm(count ~ a, poisson(), data[-(1:20), ])
  ratios <- sqrt(diag(vcov(fit)) / diag(vcov(clean)))
  expect_true(all(ratios > 0.8 & ratios < 3))
  classifier <- lrisk_fit(event ~ a, data, trimmed(0.98), control = few)
  expect_warning(covariance <- vcov(classifier), "uniform", class = "lrisk_not_convex")
  expect_true(all(is.na(covariance)))
})
