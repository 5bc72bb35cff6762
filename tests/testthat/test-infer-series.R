autoregression <- function(n, phi = 0.9) c(arima.sim(list(ar = phi), n))
p_of_x <- function(fit, ...) drop1(fit, "x", ...)[["Pr(>Chisq)"]]

test_that("a persistent term with no effect is not significant in a time series", {
  p <- level_p_values(tested = 1:2, function() {
    data <- ts(cbind(x = autoregression(400), y = autoregression(400)))
    mean_fit <- lrisk_fit(y ~ x, data, uniform())
    c(p_of_x(lrisk_fit(y ~ x, data)), p_of_x(mean_fit), p_of_x(mean_fit, method = "plain"))
  })
  expect_level(p[1, ])
  expect_level(p[2, ])
  expect_gt(mean(p[3, ] < 0.05), 0.4)
  # The fit takes up the slowest swings as a trend.
  expect_level(level_p_values(function() {
    p_of_x(lrisk_fit_xy(cbind(x = 1:300), ts(autoregression(300)), uniform()))
  }))
})

test_that("the variance of a mean is about the long-run one, and a real effect is found", {
  set.seed(1)
  variances <- replicate(
    100, vcov(lrisk_fit(y ~ 1, list(y = ts(autoregression(5000, 0.5))), uniform()))
  )
  # Student's correction for 20 cosines is part of the covariance.
  expect_equal(5000 * mean(variances), 4 * (qt(0.975, 20) / qnorm(0.975))^2, tolerance = 0.1)
  x <- autoregression(1000)
  y <- ts(x + autoregression(1000))
  for (fit in list(lrisk_fit(y ~ x), lrisk_shortfall(y ~ x, p = 0.8, method = "rockafellar"))) {
    expect_lt(p_of_x(fit), 0.001)
    expect_gt(vcov(fit)[2, 2], 2 * vcov(update(fit, dependent = FALSE))[2, 2])
  }
})

test_that("dependence stretches a score interval, and does not make it endless", {
  fit <- lrisk_fit(Nile ~ 1)
  independent <- update(fit, dependent = FALSE)
  stretch <- sqrt(c(allow_thin(vcov(fit)) / allow_thin(vcov(independent))))
  reach <- function(fit) c(allow_thin(confint(fit))) - coef(fit)
  expect_identical(unname(summary(fit)$tests), "score")
  expect_equal(reach(fit), stretch * reach(independent), tolerance = 0.05)
})

test_that("a series of independent rows has about their errors, with smooths or a rare level", {
  skip_if_not_installed("mgcv")
  for (seed in 1:4) {
    set.seed(seed)
    d <- data.frame(x = rnorm(500), z = rnorm(500), f = sample(rep(letters[1:3], c(467, 30, 3))))
    d$y <- sin(d$x) + d$z + rnorm(500)
    new <- data.frame(x = -1:1, z = c(1, 0, 1), f = "a")
    for (formula in c(y ~ s(x) + s(z), y ~ te(x, z), y ~ poly(x, 3) * z + f)) {
      errors <- function(dependent) {
        fit <- lrisk_fit(formula, d, superquantile(0.5), dependent = dependent)
        suppressWarnings(predict(fit, new, se.fit = TRUE), "lrisk_warning")$se.fit
      }
      ratios <- errors(TRUE) / errors(FALSE)
      expect_gte(min(ratios), 1)
      expect_lt(max(ratios), 2)
    }
  }
})

test_that("a series is known in each form, and stays one through refits", {
  frame <- as.data.frame(Seatbelts)
  series <- lrisk_fit(drivers ~ PetrolPrice, Seatbelts, extremile(2))
  same <- list(
    lrisk_fit(drivers ~ PetrolPrice, frame, extremile(2), dependent = TRUE),
    lrisk_fit(ts(drivers) ~ PetrolPrice, frame, extremile(2)),
    lrisk_fit_xy(frame["PetrolPrice"], Seatbelts[, "drivers"], extremile(2)),
    update(update(series, spectrum = uniform()), spectrum = extremile(2)),
    update(update(series, data = frame), data = Seatbelts),
    lrisk_extract(lrisk_path(drivers ~ PetrolPrice, Seatbelts, extremile(2), lambda = 0))
  )
  for (fit in same) expect_covariance(vcov(fit), vcov(series), 1e-3)
  expect_match(printed(summary(series)), "allowing for autocorrelation")
  independent <- update(series, data = frame)
  expect_false(independent$dependent)
  expect_equal(vcov(update(series, dependent = FALSE)), vcov(independent))
  years <- rep(1:16, each = 12)
  expect_equal(vcov(series, cluster = years), vcov(independent, cluster = years))
  expect_equal(c(vcov(lrisk_fit(y ~ 1, list(y = ts(numeric(30))), uniform()))), 0)
  expect_bad_argument(update(series, dependent = "yes"), "`dependent`")
})

test_that("the folds and the bootstrap of a series are blocks", {
  set.seed(1)
  data <- ts(cbind(time = 1:300, y = autoregression(300, 0.97)))
  cv <- function(...) lrisk_cv(y ~ poly(time, 8), data, uniform(), lambda = 0, folds = 5, ...)
  blocks <- cv()
  expect_identical(as.integer(blocks$folds), rep(1:5, each = 60))
  expect_gt(blocks$points$estimate, 2 * cv(dependent = FALSE)$points$estimate)
  fit <- lrisk_fit(y ~ time, data, uniform())
  expect_identical(lrisk_boot(fit, 5)$block, 17L)
  expect_null(lrisk_boot(fit, 5, block = FALSE)$block)
})

test_that("a covariance from the package sandwich keeps the level where few rows carry a term", {
  skip_if_not_installed("sandwich")
  p <- level_p_values(function() {
    data <- data.frame(y = autoregression(600, 0.6))
    data$x <- splines::ns(exp(autoregression(600, 0.6)), 3)
    fit <- lrisk_fit(y ~ x, data)
    clustered <- sandwich::vcovCL(fit, cluster = rep(1:60, each = 10))
    c(p_of_x(fit, vcov = clustered), p_of_x(fit, vcov = clustered, method = "plain"))
  })
  expect_level(p[1, ])
  expect_gt(mean(p[2, ] < 0.05), 0.3)

  fit <- lrisk_fit(stations ~ exp(mag) + depth, quakes[1:400, ])
  table <- coef(summary(fit, vcov = sandwich::NeweyWest))
  expect_true("score" %in% summary(fit, vcov = sandwich::NeweyWest)$tests)
  skip_if_not_installed("lmtest")
  expect_equal(lmtest::coeftest(fit, sandwich::NeweyWest)[, ], table, ignore_attr = TRUE)
  expect_equal(
    lmtest::coefci(fit, vcov. = sandwich::NeweyWest), confint(fit, vcov = sandwich::NeweyWest),
    ignore_attr = TRUE
  )
})
