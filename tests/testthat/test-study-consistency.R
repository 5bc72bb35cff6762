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
  mean <- lrisk_consistency(qnorm, uniform(), 5, 2000, method = "normal")$table
  expect_lt(abs(mean$variance - 1 / 5), 3 * mean$variance_se)
  expect_lt(abs(mean$coverage - (2 * pt(qnorm(0.975), 4) - 1)), 3 * mean$coverage_se)
  expect_equal(c(mean$bias_se, mean$mse_se) * sqrt(2000), sqrt(c(1 / 5, 2 / 25)), tolerance = 0.1)
  expect_identical(lrisk_consistency(round, superquantile(0.9), 100, 5)$table$coverage, 1)
  largest <- lrisk_consistency(qunif, superquantile(1), 9, 500)$table
  expect_lt(abs(largest$bias + 1 / 10), 3 * largest$bias_se)
  expect_identical(c(largest$coverage, largest$bound), c(NA_real_, NA_real_))
})

test_that("heavy tails lose the bound, and then the risk", {
  set.seed(3)
  study <- lrisk_consistency(qt, superquantile(0.5), c(10, 20), 5, df = 2)
  expect_identical(study$asymptotic_variance, Inf)
  expect_identical(study$table$bound, c(NA_real_, NA_real_))
  expect_match(printed(study), "There is no bound")
  expect_error(lrisk_consistency(qcauchy, esrm(1), 10), class = "lrisk_divergent")
})

test_that("the asymptotic variance is the closed form, and n times the variance tends to it", {
  withr::local_seed(6)
  study <- lrisk_consistency(qexp, superquantile(0.9), 500, 1000)
  expect_equal(study$asymptotic_variance, 19, tolerance = 1e-5)
  expect_within_error(study$table, "n_variance", 19, errors = 3)

  variance <- function(quantile, spectrum) asymptotic_variances(quantile, list(spectrum))
  q <- qnorm(0.99)
  excess <- c(dnorm(q) - 0.01 * q, 0.01 * (1 + q^2) - q * dnorm(q))
  expected <- (excess[2] - excess[1]^2) / 0.01^2
  expect_equal(variance(qnorm, superquantile(0.99)), expected, tolerance = 1e-5)
  # The influence function is U^2 under extremile(2).
  expect_equal(variance(qunif, extremile(2)), 1 / 5 - 1 / 9, tolerance = 1e-5)
  expect_equal(variance(qunif, trimmed(0.5)), 4 * (1 / 6 - (3 / 8)^2), tolerance = 1e-5)
  expect_equal(variance(function(t) qt(t, 2.2), uniform()), 11, tolerance = 1e-3)
  expect_equal(variance(function(t) 1e6 + qpois(t, 3), uniform()), 3, tolerance = 2e-3)
  expect_identical(variance(qunif, superquantile(1)), NA_real_)
})

test_that("the intervals are those of lrisk_ci(), by default, by method and for a series", {
  withr::local_seed(7)
  spectrum <- superquantile(0.8)
  series <- function(n) ts(rexp(n))
  cases <- list(
    list(rexp), list(rexp, method = "normal"), list(rexp, level = 0.5), list(series),
    list(rexp, dependent = TRUE), list(series, dependent = FALSE)
  )
  for (case in cases) {
    samples <- recording(case[[1L]])
    arguments <- list(qexp, spectrum, 80, 3, random = samples$generate)
    study <- do.call(lrisk_consistency, c(arguments, case[-1L]))
    expected <- lapply(tail(samples$drawn(80), 3), function(x) {
      do.call(lrisk_ci, c(list(x, spectrum), case[-1L]))
    })
    expect_equal(study$replicates[replicate_columns], do.call(rbind, expected))
    dependent <- identical(case[[1L]], series) || isTRUE(case$dependent)
    expect_identical(is.na(c(study$table$bound, study$asymptotic_variance)), rep(dependent, 2))
  }
})

test_that("there is no coverage where lrisk_ci() gives no interval", {
  withr::local_seed(8)
  spectrum <- superquantile(0.99)
  expect_warning(refused <- lrisk_ci(rlnorm(15), spectrum), class = "lrisk_thin_tail")
  expect_identical(refused$conf.low, NA_real_)
  study <- expect_silent(lrisk_consistency(qlnorm, spectrum, c(15, 100), 20))
  expect_identical(is.na(study$table$coverage), c(TRUE, FALSE))
  expect_identical(study$table$no_interval, c(1, 0))
  expect_match(printed(lrisk_consistency(qlnorm, spectrum, 15, 5)), "There is no coverage")
})

test_that("distributions, spectra and intervals are crossed", {
  withr::local_seed(9)
  study <- lrisk_consistency(
    list(flat = qunif, exp = qexp), list(uniform(), tail = superquantile(0.9)), c(100, 400), 40,
    method = c("normal", "skew"), random = list(exp = rexp)
  )
  labels <- list(c("uniform()", "tail"), c("flat", "exp"))
  expect_equal(study$truth, matrix(c(0.5, 0.95, 1, 1 + log(10)), 2, dimnames = labels))
  table <- study$table
  expect_identical(nrow(unique(table[c("design", "spectrum", "method", "n")])), 16L)
  expect_identical(table$truth, study$truth[cbind(table$spectrum, table$design)])
  limits <- rep(c(1 / 12, 1 / 30 - 1 / 400, 1, 19), each = 4)
  expect_equal(table$asymptotic_variance, limits, tolerance = 1e-5)
  expect_within_error(table[table$n == 400, ], "bias", 0)
  by_method <- split(table, table$method)
  expect_identical(by_method$normal$mse, by_method$skew$mse)
  expect_false(any(by_method$normal$width == by_method$skew$width))
  expect_identical(study$rate[["exp, tail, skew"]], table$rate[16L])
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
  expect_bad_argument(lrisk_consistency(qnorm, n = 10), "`spectrum` is missing")
  expect_bad_argument(lrisk_consistency(rivers, uniform(), 10), "For a sample")
  expect_bad_argument(lrisk_consistency(qnorm, list(uniform(), 0.9), 10), "`spectrum`")
  expect_bad_argument(lrisk_consistency(qnorm, uniform(), 10, method = c("skew", "t")), "`method`")
  two <- list(a = qnorm, b = qexp)
  expect_bad_argument(lrisk_consistency(two, uniform(), 10, random = rnorm), "must be a list")
  expect_bad_argument(lrisk_consistency(two, uniform(), 10, random = list(c = rnorm)), "`c`")
  expect_error(lrisk_consistency(qnorm, uniform(), 2e9), class = "lrisk_too_large")
})
