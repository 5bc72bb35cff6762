test_that("a summary holds normal tests and the rows that carry most of the risk", {
  fit <- lrisk_fit(stations ~ mag + depth, quakes[-1L, ])
  result <- summary(fit, rows = 3, method = "corrected")
  z <- coef(fit) / standard_errors(fit)
  expect_equal(unname(coef(result)), unname(cbind(coef(fit), coef(fit) / z, z, 2 * pnorm(-abs(z)))))
  worst <- head(sort(residuals(fit)^2 / 2, decreasing = TRUE), 3L)
  expect_identical(result$rows$row, names(worst))
  expect_equal(result$rows$share, unname(worst) / 99.9 / fit$risk, tolerance = 1e-6)
  expect_match(printed(result), "worst 10%.*Std. Error.*rank term.*top 3 rows, with .*%.*Converged")
  expect_bad_argument(summary(fit, se = "boot"), "`se`")
})

test_that("a summary says why standard errors are missing or in doubt", {
  thin <- expect_silent(summary(lrisk_fit(dist ~ speed, cars, superquantile(0.8))))
  expect_match(printed(thin), "Std. Error.*determined by about .* rows for 2 coefficients")
  none <- printed(summary(lrisk_fit(dist ~ speed, cars, superquantile(0.99))))
  expect_match(none, "no standard errors")
  expect_false(grepl("Std. Error", none))
  expect_match(printed(summary(lrisk_fit(dist ~ speed, cars, uniform(), lambda = 1))), "the bias")
})

test_that("odd names stay text, and aliased columns are named", {
  data <- stats::setNames(cars[c(1, 1, 2)], c("stop(\"run\")", "length (mm)", "if"))
  result <- summary(lrisk_fit(`if` ~ ., data, uniform()))
  expect_identical(rownames(coef(result)), rownames(coef(summary(lm(`if` ~ ., data)))))
  expect_match(printed(result), "Aliased.*length \\(mm\\)")
})
