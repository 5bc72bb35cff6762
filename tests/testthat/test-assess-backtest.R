normal_tail <- c(qnorm(0.975), dnorm(qnorm(0.975)) / 0.025)

test_that("the tests of exceedances are likelihood ratios", {
  withr::local_seed(1)
  y <- c(arima.sim(list(ar = 0.5), 1500))
  tests <- lrisk_backtest(y, normal_tail[1], normal_tail[2], 0.975)
  hit <- y > normal_tail[1]
  rate <- 2 * diff(dbinom(sum(hit), 1500, c(0.025, mean(hit)), log = TRUE))
  chain <- glm(hit[-1] ~ hit[-1500], binomial())
  expect_identical(tests$test, c("rate", "independence", "shortfall"))
  expect_equal(tests$statistic[1:2], c(rate, chain$null.deviance - chain$deviance))
  expect_equal(
    tests$p.value,
    c(pchisq(tests$statistic[1:2], 1, lower.tail = FALSE), 2 * pnorm(-tests$statistic[3]))
  )
  lower <- lrisk_backtest(-1e6 * y, -1e6 * normal_tail[1], -1e6 * normal_tail[2], 0.025, "lower")
  expect_equal(lower$statistic, tests$statistic)
})

test_that("true forecasts pass, and a shortfall that is too mild fails", {
  withr::local_seed(1)
  p <- level_p_values(tested = 1:3, function() {
    y <- rnorm(2500)
    p_values <- function(share) {
      lrisk_backtest(y, normal_tail[1], share * normal_tail[2], 0.975)$p.value
    }
    c(p_values(1), p_values(0.9)[3])
  })
  for (test in 1:3) expect_level(p[test, ])
  expect_gt(mean(p[4, ] < 0.05), 0.9)
  # Counts tie with their quantile, which is then exceeded less often than its level says.
  counts <- rpois(5000, 2)
  expect_gt(min(lrisk_backtest(counts, 4, 4 + sum(1:30 * dpois(5:34, 2)) / 0.1, 0.9)$p.value), 0.01)
})

test_that("a fit's backtest is that of its predictions", {
  fit <- lrisk_shortfall(Ozone ~ Temp, airquality[1:80, ], 0.6, link = "log")
  later <- airquality[81:153, ]
  expect_warning(own <- lrisk_backtest(newdata = later, fit = fit), class = "lrisk_rows_dropped")
  later <- later[!is.na(later$Ozone), ]
  given <- lrisk_backtest(
    later$Ozone, predict(fit, later, "quantile"), predict(fit, later), 0.6, time_order = FALSE
  )
  expect_equal(own$p.value, given$p.value)
  expect_output(print(own), "exceeded in [0-9]+ of 65 rows, where 26 were expected")
  withr::local_pdf(NULL)
  expect_invisible(plot(own))
})

test_that("independence is tested only for rows in time order", {
  fit <- lrisk_shortfall(stations ~ mag, quakes[1:500, ], 0.9)
  later <- quakes[501:1000, ]
  is_tested <- function(...) "independence" %in% lrisk_backtest(fit, ...)$test
  days <- as.Date("2020-01-01") + 1:500
  expect_false(is_tested(later))
  expect_false(is_tested(cbind(later, born = rev(days))))
  expect_true(is_tested(later, time_order = TRUE))
  expect_true(is_tested(ts(later)))
  expect_true(is_tested(cbind(later, day = days)))
  expect_true(is_tested(`row.names<-`(later, format(days))))
})

test_that("forecasts that are right only on average fail, and true ones pass", {
  # A claim occurs with a chance that varies, and its size is exponential.
  size_p <- function(n, chance, mixed = 0) {
    scale <- rlnorm(n, 0, 0.5)
    y <- rbinom(n, 1, chance) * rexp(n) * scale^(1 - mixed)
    quantile <- scale * pmax(log(chance / 0.05), 0)
    tests <- lrisk_backtest(y, quantile, quantile + scale * pmin(chance / 0.05, 1), 0.95)
    tests$p.value[tests$test == "size"]
  }
  expect_level(level_p_values(function() size_p(1000, 1)))
  expect_level(level_p_values(function() size_p(1000, runif(1000, 0.01, 0.1))))
  expect_gt(mean(null_p_values(function() size_p(1000, 1, mixed = 0.5), 50) < 0.05), 0.9)
})

test_that("an offset for time on risk fails its backtest, and a term for it passes", {
  set.seed(1)
  s <- data.frame(e = runif(6e4, 0.02, 1))
  s$y <- rbinom(6e4, 1, 0.15 * s$e) * rlnorm(6e4, 7)
  past <- seq_len(3e4)
  p_values <- function(formula) {
    tests <- lrisk_backtest(lrisk_shortfall(formula, s[past, ], 0.99, link = "log"), s[-past, ])
    setNames(tests$p.value, tests$test)
  }
  expect_lt(max(p_values(y ~ offset(log(e)))[c("size", "offset")]), 0.001)
  expect_gt(min(p_values(y ~ poly(log(e), 3))), 0.01)
})

test_that("forecasts that cannot be meant are refused", {
  expect_error(lrisk_backtest(rnorm(9), -2, -3, 0.975), "Check `tail`")
  expect_error(lrisk_backtest(rnorm(9), 1:2, 3, 0.9), "`quantile` must have one value for each")
  expect_error(lrisk_backtest(c(1, Inf), 1, 2, 0.9), "`y` is Inf")
  expect_error(lrisk_backtest(lm(dist ~ speed, cars), cars), "takes a result of lrisk_shortfall")
  expect_equal(lrisk_backtest(numeric(200), 1, 2, 0.9)$statistic[1:2], c(-400 * log(0.9), 0))
})
