test_that("a value at risk alone has the same tests of its exceedances", {
  withr::local_seed(1)
  scale <- rlnorm(1000, 0, 0.3)
  y <- scale * rnorm(1000)
  alone <- lrisk_backtest(y, 1.64 * scale, p = 0.95)
  expect_identical(alone$test, c("rate", "independence", "size"))
  both <- lrisk_backtest(y, 1.64 * scale, 2.06 * scale, 0.95)
  expect_identical(alone$statistic[1:2], both$statistic[1:2])
  expect_lt(lrisk_backtest(y, 1.64 * scale^3, p = 0.95)$p.value[3], 0.001)
  expect_bad_argument(lrisk_backtest(y, 1.64, 0.95), "give `p` by its name")
  expect_bad_argument(lrisk_backtest(y, -1.64, p = 0.05), "which tail")
})

test_that("the traffic light has the zones of the Basel table", {
  light <- function(count, days = 250) {
    summary(lrisk_backtest(rep(0:1, c(days - count, count)), 0.5, p = 0.99))
  }
  expect_identical(
    vapply(0:11, function(count) light(count)$zone, ""),
    rep(c("green", "yellow", "red"), c(5, 5, 2))
  )
  expect_identical(light(0, days = 3)$zone, "green")
  zones <- light(10, days = 1000)[c("zone", "recent_zone")]
  expect_identical(unlist(zones, use.names = FALSE), c("green", "red"))
})

test_that("the monitor follows its formula, and a later day changes no earlier one", {
  withr::local_seed(1)
  y <- 1.2 * rnorm(400)
  evidence <- function(...) attr(lrisk_backtest(...), "rows")$evidence
  by_loop <- function(e) {
    cumprod(vapply(seq_along(e), function(t) {
      past <- utils::tail(pmin(e[seq_len(t - 1)], 100), 250) - 1
      stake <- if (t == 1) 0 else min(max(sum(past) / sum(past^2), 0), 0.5)
      1 - stake + stake * e[t]
    }, 0))
  }
  found <- evidence(y, 1.28, 1.75, 0.9)
  expect_equal(found, by_loop(pmax(y - 1.28, 0) / (0.1 * 0.47)))
  expect_equal(evidence(-y, -1.28, p = 0.1, tail = "lower"), by_loop((y > 1.28) / 0.1))
  expect_equal(evidence(y[1:300], 1.28, 1.75, 0.9), found[1:300])
  tested <- lrisk_backtest(y, 1.28, 1.75, 0.9, false_alarm = 0.1)
  expect_identical(summary(tested)$alarm, min(which(found >= 10)))
  expect_identical(max(evidence(y, 1.28, 1.28, 0.9)), Inf)
  expect_null(evidence(y, 1.28, 1.75, 0.9, time_order = FALSE))
})

test_that("false alarms are no more frequent than stated", {
  shortfall <- dnorm(qnorm(0.9)) / 0.1
  expect_level(level_p_values(function() {
    y <- rnorm(500)
    rows <- list(y = y, quantile = qnorm(0.9), shortfall = shortfall)
    1 / max(monitor_evidence(rows, y > qnorm(0.9), 0.1))
  }))
})

test_that("dates stay on the result and its plots", {
  withr::local_seed(1)
  withr::local_pdf(NULL)
  days <- as.Date("2021-03-01") + 0:299
  y <- setNames(replace(1.5 * rnorm(300), 2, NA), days)
  tested <- function(y) suppressWarnings(lrisk_backtest(y, 1.28, 1.75, 0.9), "lrisk_rows_dropped")
  found <- tested(y)
  expect_identical(attr(found, "rows")$date, days)
  expect_equal(summary(found)$alarm, days[summary(tested(unname(y)))$alarm])
  expect_match(printed(found), format(summary(found)$alarm))
  expect_identical(tested(rev(y)), found)
  for (which in c("forecasts", "monitor")) {
    plot(found, which = which)
    expect_equal(mean(par("usr")[1:2]), mean(as.numeric(days)))
  }
  monthly <- tested(ts(unname(y), start = c(2000, 2), frequency = 12))
  expect_identical(attr(monthly, "rows")$date[2], as.Date("2000-03-01"))
  fit <- lrisk_shortfall(stations ~ mag, quakes[1:700, ], c(0.8, 0.9))
  levels <- lrisk_backtest(fit, cbind(quakes[701:1000, ], day = days))
  expect_identical(attr(attr(levels, "by_level")[[2]], "rows")$date, days)
  expect_bad_argument(plot(lrisk_backtest(fit, quakes), which = "monitor"), "time order")
})
