test_that("a new row that an aliased fit cannot estimate gets NA, and the others what lm gives", {
  set.seed(1)
  d <- data.frame(a = rnorm(60, 1e6), b = runif(60) / 1e4, k = 5, zero = 0)
  d$sum <- d$a + 1e4 * d$b
  d$y <- d$sum - 1e6 + rnorm(60)
  new <- d[rep(1, 5), ]
  new[1, c("a", "sum")] <- new[1, c("a", "sum")] + 50
  new[2:4, c("sum", "k", "zero")] <- new[2:4, c("sum", "k", "zero")] + diag(0.01, 3)
  known <- c(TRUE, FALSE, FALSE, FALSE, TRUE)
  expected <- replace(predict(lm(y ~ a + b, d), new), !known, NA)
  fits <- list(
    lrisk_fit(y ~ ., d, uniform()), lrisk_fit(y ~ ., d, uniform(), sparse = has_matrix()),
    lrisk_fit(y ~ ., d, uniform(), model = FALSE), lrisk_fit_xy(d[1:5], d$y, uniform())
  )
  for (fit in fits) expect_equal(predict(fit, new), expected, tolerance = 1e-6)
  path <- lrisk_path(y ~ ., d, uniform(), c(1, 0))
  expect_identical(unname(is.na(predict(path, new))), cbind(FALSE, !known, deparse.level = 0))
  others <- suppressWarnings(list(
    predict(fits[[1]], new, interval = "confidence")[, "lwr"], predict(path, new, lambda = 0),
    predict(lrisk_shortfall(y ~ ., d, 0.5), new, type = "quantile"),
    predict(lrisk_fit(cut(y, 3) ~ ., d, uniform()), new, type = "class")
  ))
  for (predicted in others) expect_identical(unname(is.na(predicted)), !known)
})

test_that("an empty cell is not estimable, whichever column stands for it", {
  for (cell in c("A L", "B H")) {
    absent <- paste(warpbreaks$wool, warpbreaks$tension) == cell
    fit <- lrisk_fit(breaks ~ wool * tension, warpbreaks[!absent, ], uniform())
    expected <- replace(ave(warpbreaks$breaks, warpbreaks[2:3]), absent, NA)
    expect_equal(unname(predict(fit, warpbreaks)), expected)
    weighted <- lrisk_fit(breaks ~ wool * tension, warpbreaks, uniform(), weights = 1 - absent)
    expect_equal(unname(fitted(weighted)), expected)
  }
})

test_that("every training row of a wide or nearly collinear model is estimable", {
  set.seed(2)
  x <- matrix(rnorm(600), 20)
  fit <- lrisk_fit_xy(x, rnorm(20), uniform())
  expect_false(anyNA(predict(fit, x)))
  expect_true(all(is.na(predict(fit, x + rnorm(600)))))
  fit <- lrisk_fit(Employed ~ . + I(GNP - Year) + I(Year^2), longley, uniform())
  expect_equal(predict(fit, longley), fitted(fit))
})
