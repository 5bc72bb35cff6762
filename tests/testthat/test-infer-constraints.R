test_that("under an equality the errors are those of the model that has it built in", {
  same <- linear_constraint(c(lat = 1, long = -1), 0, 0)
  for (spectrum in list(uniform(), superquantile(0.8))) {
    fit <- lrisk_fit(stations ~ mag + lat + long, quakes, spectrum, constraints = same)
    built_in <- lrisk_fit(stations ~ mag + I(lat + long), quakes, spectrum)
    errors <- function(fit) unname(sqrt(diag(vcov(fit, method = "plain"))))
    # The windows of ranks depend a little on the number of columns.
    expect_equal(
      expect_silent(errors(fit)), errors(built_in)[c(1:3, 3)],
      tolerance = if (is_mean(spectrum)) 1e-8 else 0.02
    )
  }
  expect_equal(vcov(fit)[1:3, 1:3], vcov(built_in), tolerance = 0.05, ignore_attr = TRUE)
})

test_that("a coefficient on its bound has no error, and a warning says what that means", {
  fit <- lrisk_fit(mpg ~ wt + hp, mtcars, uniform(), lower = c(hp = 0))
  expect_warning(covariance <- vcov(fit), "The limit on `hp` binds", class = "lrisk_binding")
  expect_true(all(is.na(covariance["hp", ])))
  expect_equal(covariance[1:2, 1:2], vcov(lrisk_fit(mpg ~ wt, mtcars, uniform())))
  expect_named(summary(fit)$notes, "lrisk_binding")
  expect_output(print(summary(fit)), "hold the\\s+binding\\s+constraints\\s+fixed")
  expect_identical(is.na(suppressWarnings(anova(fit))$Chisq), c(FALSE, TRUE))

  fixed <- lrisk_fit(mpg ~ wt, mtcars, lower = c("(Intercept)" = 50, wt = 0))
  expect_true(all(is.na(summary(fixed)$coefficients[, 2])))
})

test_that("a cap that binds leaves the errors to the bootstrap", {
  fit <- lrisk_fit(
    dist ~ speed, cars, uniform(), constraints = risk_constraint(superquantile(0.9), 550)
  )
  expect_warning(limits <- confint(fit), "lrisk_boot", class = "lrisk_binding")
  expect_true(all(is.na(limits)))
  expect_equal(
    summary(fit)$baselines["mean", "mean_loss"], mean(residuals(lm(dist ~ speed, cars))^2) / 2
  )
  set.seed(1)
  boot <- suppressWarnings(lrisk_boot(fit, 20))
  expect_true(all(is.finite(vcov(boot))))
})
