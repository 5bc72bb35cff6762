test_that("intervals follow from the covariance, and missing rows are padded", {
  fit <- lrisk_shortfall(Ozone ~ Temp, airquality, 0.7, na.action = na.exclude)
  x <- cbind(1, c(75, NA, 90))
  se <- sqrt(rowSums((x %*% vcov(fit)) * x))
  new <- data.frame(Temp = x[, 2])
  predicted <- allow_thin(predict(
    fit, new, se.fit = TRUE, interval = "conf", level = 0.9, method = "corrected"
  ))
  expect_equal(unname(predicted$se.fit), se)
  expect_equal(unname(predicted$fit[, "upr"]), drop(x %*% coef(fit)) + qnorm(0.95) * se)
  expect_equal(confint(fit, "Temp", 0.9, method = "corrected"), confint.default(fit, "Temp", 0.9))
  expect_equal(unname(fitted(fit) + residuals(fit)), airquality$Ozone)
  expect_equal(predict(fit, interval = "confidence")[, "fit"], fitted(fit))
  expect_equal(summary(fit, method = "corrected")$coefficients[, 2], sqrt(diag(vcov(fit))))
  expect_named(coef(update(fit, . ~ . + Wind, p = 0.5)), c("(Intercept)", "Temp", "Wind"))
  expect_bad_argument(predict(fit, new_data = airquality), "new_data")
})

test_that("print says which tail is modelled", {
  fit <- lrisk_shortfall(stations ~ mag, quakes, 0.1, tail = "lower")
  expect_match(printed(fit), "mean of the lowest 10% of `stations`.*Converged on 1,000 rows")
  expect_match(printed(summary(fit)), "Std. Error")
})
