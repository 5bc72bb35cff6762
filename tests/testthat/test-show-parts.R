test_that("the extractors agree with lm", {
  d <- transform(airquality, Month = factor(Month))
  fit <- lrisk_fit(Ozone ~ . - Day, d, uniform(), weights = Day)
  reference <- lm(Ozone ~ . - Day, d, weights = Day)
  expect_identical(nobs(fit), nobs(reference))
  expect_equal(unname(weights(fit)), weights(reference))
  expect_equal(model.matrix(fit), model.matrix(reference))
  expect_equal(model.frame(fit), model.frame(reference), ignore_formula_env = TRUE)
  expect_equal(terms(fit), terms(reference), ignore_formula_env = TRUE)
  expect_equal(formula(fit), formula(reference), ignore_formula_env = TRUE)
  expect_equal(na.action(fit), na.action(reference))
  expect_null(weights(lrisk_fit(dist ~ speed, cars)))
})

test_that("losses and risk weights make up the risk", {
  fit <- lrisk_fit(dist ~ speed, cars, extremile(2))
  expect_equal(lrisk(residuals(fit, "loss"), extremile(2)), fit$risk)
  expect_equal(sum(weights(fit, "risk") * residuals(fit, "loss")), fit$risk, tolerance = 1e-7)
})

test_that("residuals of classes are indicators minus probabilities", {
  d <- iris
  d$Sepal.Width[4] <- NA
  fit <- lrisk_fit(Species ~ Sepal.Width, d, uniform(), na.action = na.exclude)
  expected <- diag(3)[d$Species, ] - predict(fit, d)
  expect_equal(residuals(fit), expected)
  expect_identical(predict(fit, type = "class"), predict(fit, d, "class"))
})
