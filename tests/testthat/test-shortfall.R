test_that("two steps recover the conditional shortfall of either tail under unequal spread", {
  withr::local_seed(1)
  d <- data.frame(x = runif(40000, 0, 2))
  d$y <- 1 + 2 * d$x + (0.5 + d$x) * (rexp(40000) - 1)
  # The mean of Exp(1) - 1 above its 0.9-quantile, and below its 0.2-quantile.
  cases <- list(list(0.9, "upper", -log(0.1)), list(0.2, "lower", 4 * log(0.8)))
  for (case in cases) {
    fit <- lrisk_shortfall(y ~ x, d, case[[1]], tail = case[[2]])
    error <- coef(fit) - (c(1, 2) + c(0.5, 1) * case[[3]])
    expect_true(fit$converged)
    expect_lt(max(abs(error) / sqrt(diag(vcov(fit)))), 3)
    expect_lt(max(abs(error)), 0.1)
  }
})

test_that("two steps are rq() and then lm(), with weights and an offset", {
  skip_if_not_installed("quantreg")
  skip_if_not_installed("sandwich")
  d <- transform(quakes, w = 1 + abs(sin(1:1000)))
  fit <- lrisk_shortfall(stations ~ mag + lat + offset(depth / 99), d, 0.8, weights = w)
  first <- quantreg::rq(I(stations - depth / 99) ~ mag + lat, 0.8, d, weights = w)
  q <- predict(first, d) + d$depth / 99
  d$z <- q + pmax(d$stations - q, 0) / 0.2
  second <- lm(z ~ mag + lat + offset(depth / 99), d, weights = w)
  expect_equal(fit$quantile_coefficients, coef(first), tolerance = 1e-6)
  expect_equal(coef(fit), coef(second), tolerance = 1e-6)
  expect_equal(vcov(fit), sandwich::sandwich(second), tolerance = 1e-5)
  expect_equal(predict(fit, d[1:3, ]), fitted(second)[1:3], tolerance = 1e-6)
})

test_that("both methods keep the invariances of a shortfall", {
  d <- transform(quakes[1:400, ], w = rep(0:3, 100), twice = 2 * mag, one = 1)
  for (method in c("two_step", "rockafellar")) {
    fit <- function(formula, data = d, p = 0.8, ...) lrisk_shortfall(formula, data, p, method, ...)
    plain <- fit(stations ~ mag + lat)
    expect_equal(unname(coef(fit(stations ~ 1))), lrisk(d$stations, superquantile(0.8)))
    expect_equal(coef(fit(-stations ~ mag + lat, p = 0.2, tail = "lower")), -coef(plain))
    moved <- fit(I(stations / 1e8) ~ I(mag * 1e8) + I(lat + 1e7))
    expect_equal(1e8 * fitted(moved), fitted(plain), tolerance = 1e-6)
    expect_equal(1e8 * sqrt(vcov(moved)[3, 3]), sqrt(vcov(plain)[3, 3]), tolerance = 0.02)
    aliased <- fit(stations ~ mag + lat + twice + one)
    expect_equal(coef(aliased), c(coef(plain), twice = NA, one = NA))
    expect_equal(vcov(aliased, complete = FALSE), vcov(plain))
    weighted <- fit(stations ~ mag + lat, weights = w)
    repeated <- fit(stations ~ mag + lat, d[rep(1:400, d$w), ])
    expect_equal(coef(weighted), coef(repeated), tolerance = 1e-6)
    expect_identical(nobs(weighted), 300L)
    expect_equal(unname(coef(expect_silent(fit(one ~ mag)))), c(1, 0))
    expect_equal(unname(coef(expect_silent(fit(I(mag / 3 + 1) ~ mag)))), c(1, 1 / 3))
  }
})

test_that("a thin tail is reported", {
  fit <- lrisk_shortfall(dist ~ speed, cars, 0.9)
  expect_warning(vcov(fit), "5 rows", class = "lrisk_thin_tail")
  fit <- lrisk_shortfall(dist ~ speed, cars, 0.99)
  expect_true(all(is.na(summary(fit)$coefficients[, 2])))
  expect_match(printed(summary(fit)), "standard errors are missing")
})

test_that("bad input is refused", {
  expect_bad_argument(lrisk_shortfall(dist ~ speed, cars), "`p` is missing")
  expect_bad_argument(lrisk_shortfall(dist ~ speed, cars, 90), "between 0 and 1")
  expect_bad_argument(lrisk_shortfall(dist ~ 0 + speed, cars, 0.5, "rockafellar"), "intercept")
  expect_bad_data(lrisk_shortfall(Species ~ ., iris, 0.5), "Species")
})
