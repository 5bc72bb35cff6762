test_that("each loss has the documented value", {
  values <- list(
    list("squared", function(y, e) (y - e)^2 / 2),
    list("absolute", function(y, e) abs(y - e)),
    list(loss_quantile(0.3), function(y, e) (y - e) * (0.3 - (y < e))),
    list(loss_huber(5), function(y, e) ((y - e)^2 - pmax(abs(y - e) - 5, 0)^2) / 2),
    list("poisson", function(y, e) y * log(y) - y * e - y + exp(e))
  )
  for (value in values) {
    fit <- lrisk_fit(dist ~ speed, cars, extremile(2), value[[1]])
    expect_equal(residuals(fit, "loss"), value[[2]](cars$dist, predict(fit, type = "link")))
  }
})

test_that("losses print and are checked", {
  expect_output(print(loss_quantile(0.9)), "quantile(0.9)", fixed = TRUE)
  expect_bad_argument(loss_quantile(1), "strictly between")
  expect_bad_argument(loss_huber(0), "above 0")
  expect_bad_argument(lrisk_fit(dist ~ speed, cars, loss = "huber"), "loss_huber")
  expect_bad_argument(lrisk_fit(dist ~ speed, cars, loss = loss_huber), "not a function")
})

test_that("class probabilities do not overflow", {
  p <- inverse_link(check_loss("multinomial"), rbind(c(1000, 0, 1000), NA))
  expect_equal(p, rbind(c(0.5, 0, 0.5), NA))
})
