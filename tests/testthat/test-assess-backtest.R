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
  p <- null_p_values(function() {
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
  given <- lrisk_backtest(later$Ozone, predict(fit, later, "quantile"), predict(fit, later), 0.6)
  expect_equal(own$p.value, given$p.value)
  expect_output(print(own), "exceeded in [0-9]+ of 65 rows, where 26 were due")
  withr::local_pdf(NULL)
  expect_invisible(plot(own))
})

test_that("forecasts that cannot be meant are refused", {
  expect_error(lrisk_backtest(rnorm(9), -2, -3, 0.975), "Check `tail`")
  expect_error(lrisk_backtest(rnorm(9), 1:2, 3, 0.9), "`quantile` must have one value for each")
  expect_error(lrisk_backtest(c(1, Inf), 1, 2, 0.9), "`y` is Inf")
  expect_error(lrisk_backtest(lm(dist ~ speed, cars), cars), "takes a result of lrisk_shortfall")
  expect_equal(lrisk_backtest(numeric(200), 1, 2, 0.9)$statistic[1:2], c(-400 * log(0.9), 0))
})
