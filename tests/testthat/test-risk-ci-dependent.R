test_that("the standard error of a series' mean comes from its slowest cosines", {
  n <- length(Nile)
  cosines <- sqrt(2) * cos(pi * outer(seq_len(n) - 0.5, 1:8) / n)
  se <- sqrt(mean(coef(lm(Nile ~ cosines))[-1L]^2))
  half <- qt(0.95, 8) * se
  expect_equal(
    unlist(lrisk_ci(Nile, uniform(), 0.9, method = "normal"), use.names = FALSE),
    c(mean(Nile), se, mean(Nile) - half, mean(Nile) + half)
  )
})

test_that("only the limit on the side of the skew moves, and it moves outward", {
  symmetric <- lrisk_ci(lynx, superquantile(0.8), method = "normal")
  skewed <- lrisk_ci(lynx, superquantile(0.8))
  expect_identical(skewed[1:3], symmetric[1:3])
  expect_gt(skewed$conf.high, symmetric$conf.high)
  expect_equal(lrisk_ci(-lynx, uniform())$conf.low, -lrisk_ci(lynx, uniform())$conf.high)
  expect_equal(unlist(lrisk_ci(ts(rep(2, 40)), esrm(2)), use.names = FALSE), c(2, 0, 2, 2))
  expect_warning(result <- lrisk_ci(ts(1), uniform()), class = "lrisk_thin_tail")
  expect_identical(result$conf.high, NA_real_)
})

test_that("a series is dependent unless the user says otherwise", {
  values <- as.numeric(Nile)
  series <- lrisk_ci(values, esrm(2), dependent = TRUE)
  expect_identical(lrisk_ci(Nile, esrm(2)), series)
  expect_identical(lrisk_ci(Nile, esrm(2), dependent = FALSE), lrisk_ci(values, esrm(2)))
  expect_equal(lrisk_ci(ts(c(NA, values)), esrm(2), weights = rep(3, 101), na.rm = TRUE), series)
  expect_bad_argument(lrisk_ci(Nile, esrm(2), dependent = "yes"), "`dependent`")
  skip_if_not_installed("zoo")
  expect_identical(lrisk_ci(zoo::zoo(values), esrm(2)), series)
  expect_equal(lrisk_ci(zoo::zoo(cbind(values, 1)), esrm(2))$conf.high, c(series$conf.high, 1))
})

test_that("intervals cover the tail of an autoregression, and of a volatile series", {
  set.seed(1)
  count <- 150
  noise <- matrix(rnorm(2600 * count), ncol = count)
  coverage <- function(series, truth, ...) {
    limits <- lrisk_ci(ts(series[-(1:100), ]), superquantile(0.975), ...)
    mean(limits$conf.low < truth & truth < limits$conf.high)
  }
  autoregression <- filter(noise * sqrt(1 - 0.7^2), 0.7, "recursive")
  truth <- dnorm(qnorm(0.975)) / 0.025
  expect_gte(coverage(autoregression, truth), 0.92)
  expect_lt(coverage(autoregression, truth, dependent = FALSE), 0.85)
  variance <- 1
  for (time in 1:2600) {
    noise[time, ] <- sqrt(variance) * noise[time, ]
    variance <- 0.07 + 0.08 * noise[time, ]^2 + 0.85 * variance
  }
  expect_gte(coverage(noise, mean(noise[noise > quantile(noise, 0.975)])), 0.87)
})
