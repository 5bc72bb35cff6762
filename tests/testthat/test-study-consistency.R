test_that("the mse falls as 1 / n and stays under the bound", {
  set.seed(1)
  n <- c(100, 400, 1600)
  studies <- list(
    lrisk_consistency(qnorm, superquantile(0.9), n, 500),
    lrisk_consistency(qexp, extremile(2), n, 500),
    lrisk_consistency(qt, esrm(1), n, 500, df = 5, random = rt)
  )
  for (study in studies) {
    expect_lt(abs(study$rate + 1), 0.1)
    expect_true(all(study$table$mse < study$table$bound))
    expect_equal(study$rate, coef(lm(log(mse) ~ log(n), as.data.frame(study)))[[2L]])
  }
  expect_lt(studies[[3L]]$moment, 5)
  # E Z^k = k! for the exponential.
  k <- studies[[2L]]$moment
  expect_equal(studies[[2L]]$table$bound, 8 * (k / (k - 2))^2 * gamma(k + 1)^(2 / k) / n)
})

test_that("the figures and their Monte Carlo errors are those of theory", {
  set.seed(2)
  mean <- lrisk_consistency(qnorm, uniform(), 5, 2000)$table
  expect_lt(abs(mean$variance - 1 / 5), 3 * mean$variance_se)
  expect_lt(abs(mean$coverage - (2 * pt(qnorm(0.975), 4) - 1)), 3 * mean$coverage_se)
  expect_equal(c(mean$bias_se, mean$mse_se) * sqrt(2000), sqrt(c(1 / 5, 2 / 25)), tolerance = 0.1)
  expect_identical(lrisk_consistency(round, superquantile(0.9), 100, 5)$table$coverage, 1)
  largest <- lrisk_consistency(qunif, superquantile(1), 9, 2000)$table
  expect_lt(abs(largest$bias + 1 / 10), 3 * largest$bias_se)
  expect_identical(c(largest$coverage, largest$bound), c(NA_real_, NA_real_))
})

test_that("heavy tails lose the bound, and then the risk", {
  set.seed(3)
  study <- lrisk_consistency(qt, superquantile(0.5), c(10, 20), 5, df = 2)
  expect_identical(study$table$bound, c(NA_real_, NA_real_))
  expect_match(printed(study), "There is no bound")
  expect_error(lrisk_consistency(qcauchy, esrm(1), 10), class = "lrisk_divergent")
})

test_that("forks give the serial study", {
  study <- function(cluster) {
    set.seed(4)
    lrisk_consistency(qexp, extremile(2), c(10, 30), 20, cluster)
  }
  expect_identical(study(2), study(NULL))
})

test_that("failed replicates are counted", {
  set.seed(5)
  flaky <- function(n) if (runif(1) < 0.2) NA else rexp(n)
  expect_warning(
    study <- lrisk_consistency(qexp, uniform(), 10, 50, random = flaky),
    class = "lrisk_replicates_failed"
  )
  expect_match(printed(study), paste(study$failures$count, "of 50 replicates failed.*`random`"))
})

test_that("bad arguments are refused", {
  expect_bad_argument(lrisk_consistency(qnorm, uniform(), c(10, NA)), "`n`")
  expect_bad_argument(lrisk_consistency(qnorm, uniform(), 10, 1), "`reps`")
  expect_bad_argument(lrisk_consistency(qnorm, uniform(), 10, repz = 5), "`repz`")
  expect_bad_argument(lrisk_consistency(qnorm, uniform(), 10, random = 1), "`random`")
  expect_error(lrisk_consistency(qnorm, uniform(), 2e9), class = "lrisk_too_large")
})
