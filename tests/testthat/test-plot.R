test_that("every plot is drawn for every kind of fit, and leaves the margins alone", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  layout <- par("mar", "mfrow", "xpd")
  fits <- list(
    lrisk_fit(Ozone ~ Temp, airquality, weights = Day - 1, na.action = na.exclude),
    lrisk_fit(Species ~ ., iris, extremile(2), lambda = 0.1),
    lrisk_fit(am ~ wt, mtcars, uniform(), "logistic"),
    lrisk_fit(I(0 * dist) ~ speed, cars, model = FALSE),
    lrisk_fit_xy(cars["speed"], cars$dist, esrm(1), "poisson")
  )
  for (fit in fits) {
    for (type in c("quantiles", "weights", "residuals")) {
      expect_identical(expect_silent(plot(fit, type, main = "A fit", col = 4)), fit)
    }
  }
  expect_identical(par("mar", "mfrow", "xpd"), layout)
  expect_bad_argument(plot(fit, "qq"), "\"residuals\"")
})

test_that("the quantile plot spans the losses of the fit and of least squares", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  fit <- lrisk_fit(dist ~ speed, cars)
  plot(fit, yaxs = "i")
  expect_equal(par("usr")[3:4], range(fit$losses, residuals(lm(dist ~ speed, cars))^2 / 2))
})

test_that("the tail is the rows with weight, or with more than their mass", {
  fit <- lrisk_fit(dist ~ speed, cars, superquantile(0.8))
  expect_gt(min(fit$losses[in_tail(fit)]), max(fit$losses[!in_tail(fit)]) - 1e-4)
  expect_true(sum(in_tail(fit)) %in% 10:13)
  expect_true(sum(in_tail(update(fit, spectrum = extremile(2)))) %in% 24:26)
  expect_false(any(in_tail(update(fit, spectrum = uniform()))))
})
