test_that("print says in words what is minimised", {
  expect_match(
    printed(lrisk_fit(dist ~ speed, cars)),
    "mean of the worst 10% of squared losses \\(5 rows\\).* on 50 rows. The .*half.* Converged"
  )
  fit <- lrisk_fit(Ozone ~ Wind, airquality, extremile(2), lambda = 0.5, smoothing = 2)
  expect_match(printed(fit), "worst of 2 .*chi2 smoothing of 2, plus a ridge .*37 observations")
  expect_match(printed(lrisk_fit(dist ~ speed, cars, weights = speed)), "by weight")
  expect_match(printed(lrisk_fit(factor(am) ~ wt, mtcars, uniform())), "probability of \"1\"")
  expect_match(printed(lrisk_fit(dist ~ speed + I(-speed), cars)), "Aliased .*`I\\(-speed\\)`")
})

test_that("a tail under one row is the largest loss, and print says so", {
  fit <- lrisk_fit(y ~ 1, data.frame(y = c(1, 2, 4, 7, 20)), superquantile(0.99))
  expect_equal(c(coef(fit)[[1]], fit$risk), c(10.5, 45.125), tolerance = 1e-7)
  expect_match(printed(fit), "tail is under one row")
  expect_match(printed(update(fit, spectrum = superquantile(0.8))), "(1 row)", fixed = TRUE)
})

test_that("print does not hide a failure to converge", {
  fit <- suppressWarnings(lrisk_fit(mpg ~ ., mtcars, control = lrisk_control(max_iter = 1)))
  expect_match(printed(fit), "Not converged")
})

test_that("data passed by value is not printed", {
  fit <- do.call(lrisk_fit, list(dist ~ speed, cars, esrm(1)))
  expect_match(printed(fit), "(formula = dist ~ speed, data = `<data.frame>`", fixed = TRUE)
})
