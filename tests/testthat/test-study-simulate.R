t_interval <- function(x) lm(x ~ 1)

test_that("the table is what a plain loop over the same samples gives", {
  withr::local_seed(1)
  samples <- recording(rexp)
  study <- lrisk_study(
    samples$generate, list(t = t_interval, median = median), c(20, 5), 60,
    list(t = 1, median = 0.7), level = 0.8, null = 0.75
  )
  table <- as.data.frame(study)
  expect_identical(table$n, c(5L, 20L, 5L, 20L))
  for (i in 1:2) {
    drawn <- samples$drawn(table$n[i])
    means <- sapply(drawn, mean)
    errors <- sapply(drawn, sd) / sqrt(table$n[i])
    ends <- sapply(drawn, function(x) t.test(x, conf.level = 0.8)$conf.int)
    own <- subset(study$replicates, estimator == "t" & n == table$n[i])
    expect_identical(own$replicate, 1:60)
    expect_equal(unname(as.matrix(own[replicate_columns])), unname(cbind(means, errors, t(ends))))
    averaged <- list(
      bias = means - 1, mse = (means - 1)^2, coverage = ends[1, ] < 1 & ends[2, ] > 1,
      width = ends[2, ] - ends[1, ], rejection = ends[1, ] > 0.75 | ends[2, ] < 0.75
    )
    for (name in names(averaged)) {
      expect_equal(table[[name]][i], mean(averaged[[name]]))
      expect_equal(table[[paste0(name, "_se")]][i], sd(averaged[[name]]) / sqrt(60))
    }
    expect_equal(table$variance[i], var(means))
    expect_equal(table$se_ratio[i], sqrt(mean(errors^2)) / sd(means))
    expect_equal(table$bias[i + 2L], mean(sapply(drawn, median)) - 0.7)
  }
  expect_equal(table$rate[1:2], rep(diff(log(table$mse[1:2])) / log(4), 2))
  expect_identical(table$coverage[3:4], c(NA_real_, NA_real_))
  expect_identical(table$no_interval, c(0, 0, 1, 1))
})

test_that("the Monte Carlo errors are the spread of the figures between studies", {
  withr::local_seed(2)
  interval <- function(x) list2DF(list(estimate = mean(x), std.error = sd(x) / sqrt(length(x))))
  tables <- do.call(rbind, replicate(80, simplify = FALSE, {
    lrisk_study(rnorm, interval, c(4, 16), 80, 0)$table[1L, ]
  }))
  for (name in c("variance", "se_ratio", "rate")) {
    ratio <- mean(tables[[paste0(name, "_se")]]) / sd(tables[[name]])
    expect_lt(abs(log(ratio)), log(1.3), label = name)
  }
})

test_that("rates tell a root-n estimator from a faster one, under both random generators", {
  withr::local_seed(3)
  sizes <- c(0.2, 4) * min_twister_size
  table <- lrisk_study(runif, c(mean = mean, max = max), sizes, 500, c(mean = 0.5, max = 1))$table
  expect_within_error(table, "rate", c(-1, -1, -2, -2))
  expect_within_error(table, "mse", c(1 / (12 * sizes), 2 / ((sizes + 1) * (sizes + 2))))
})

test_that("the samples depend on the seed alone, and the user's generator is left as it was", {
  study <- function(estimators, reps = 30, ...) {
    withr::local_seed(4)
    result <- lrisk_study(rnorm, estimators, c(5, min_twister_size), reps, ...)
    list(means = subset(result$replicates, estimator == "mean"), after = runif(1))
  }
  plain <- study(list(mean = mean), truth = 0)
  expect_false(anyDuplicated(plain$means$estimate) > 0L)
  seeding <- function(x) {
    set.seed(1, "Knuth-TAOCP-2002")
    runif(1)
  }
  expect_identical(study(list(mean = mean, seeding = seeding), reference_n = 300), plain)
  longer <- study(list(mean = mean), 50, truth = 0)$means
  expect_identical(longer$estimate[longer$replicate <= 30], plain$means$estimate)
})

test_that("`truth` is matched by term, generator and estimator", {
  generators <- list(a = rnorm, b = rexp)
  estimators <- list(range = function(x) c(low = min(x), high = max(x)), mean = mean)
  truth_of <- function(truth) {
    lrisk_study(generators, estimators, 5, 2, truth, reference_n = 5)$table$truth
  }
  expect_identical(truth_of(7), rep(7, 6))
  expect_identical(truth_of(c(high = 2, low = 1)), c(1, 2, NA, 1, 2, NA))
  expect_identical(truth_of(c(b = 2, a = 1)), c(1, 1, 1, 2, 2, 2))
  expect_identical(truth_of(list(mean = 3, range = 1:2)), c(1, 2, 3, 1, 2, 3))
  nested <- list(b = list(mean = 6, range = c(high = 5, low = 4)), a = c(range = 1, mean = 3))
  expect_identical(truth_of(nested), c(1, 1, 3, 4, 5, 6))
  expect_bad_argument(truth_of(c(low = 1, hihg = 2)), "`hihg`.*`high`")
  expect_bad_argument(truth_of(1:2), "2 values, but `mean`")
  expect_bad_argument(truth_of(list(a = 1, c = 2)), "generators .*`b`.*estimators")
  expect_bad_argument(truth_of(list(a = "1")), "`truth\\$a`")
})

test_that("a truth that fits no term stops the study early", {
  samples <- recording(rnorm)
  expect_bad_argument(lrisk_study(samples$generate, mean, 5, 5000, c(mu = 0)), "`mu`")
  expect_lt(length(samples$drawn(5)), 500)
})

test_that("a missing truth is the estimator's value on a large sample, whose error counts", {
  withr::local_seed(5)
  samples <- recording(rexp)
  study <- lrisk_study(
    samples$generate, list(a = mean, b = mean), 10, 100, list(a = 1), reference_n = 1000
  )
  table <- study$table
  expect_identical(table$truth, c(1, mean(samples$drawn(1000)[[1L]])))
  expect_equal(table$bias_se^2, table$variance * c(1 / 100, 1 / 100 + 10 / 1000))
  expect_match(printed(study), "own value on a sample of 1,000")

  small <- function(x) if (length(x) > 10) stop("too long") else mean(x)
  expect_warning(study <- lrisk_study(rexp, small, 10, 5), "too long", class = "lrisk_no_truth")
  expect_true(is.na(study$table$bias) && study$table$variance > 0)
  expect_bad_argument(lrisk_study(function(n) sample(50, n), mean, 10), "`reference_n`")
})

test_that("a failure costs only its own estimate, and is counted", {
  withr::local_seed(6)
  generate <- function(n) if ((u <- runif(1)) < 0.1) stop("no sample") else u
  estimators <- list(
    picky = function(u) if (u > 0.8) stop("too large") else u, all = identity,
    infinite = function(u) u / (u < 0.5), never = function(u) stop("never")
  )
  expect_warning(
    study <- lrisk_study(generate, estimators, 1, 200, 0), "of 800 .* never",
    class = "lrisk_replicates_failed"
  )
  values <- matrix(study$replicates$estimate, 200)
  u <- values[, 2L]
  expect_identical(values[, -2L], cbind(replace(u, u > 0.8, NA), replace(u, u > 0.5, NA), NA))
  expect_identical(study$table$failures, colMeans(is.na(values)))
  expect_equal(study$table$bias[1:3], colMeans(values, na.rm = TRUE)[1:3])
  count <- function(text) study$failures$count[study$failures$message == text]
  expect_identical(count("no sample"), rep(sum(is.na(u)), 4))
  expect_identical(count("too large"), sum(u > 0.8, na.rm = TRUE))
  expect_identical(count("The estimate is not finite."), sum(u > 0.5, na.rm = TRUE))
  expect_error(
    lrisk_study(rnorm, estimators["never"], 5, 3, 0), "Every.*never",
    class = "lrisk_replicates_failed"
  )
})

test_that("warnings are counted, and reported once", {
  withr::local_seed(7)
  noisy <- function(u) {
    if (u > 0.5) warning("large")
    u
  }
  warnings <- capture_warnings(study <- lrisk_study(runif, list(noisy = noisy), 1, 100, 0.5))
  large <- sum(study$replicates$estimate > 0.5)
  expect_length(warnings, 1L)
  expect_match(warnings, paste(large, "warnings.*`noisy`: large"))
  expect_identical(study$warnings$count, large)
})

test_that("bad arguments are refused", {
  expect_bad_argument(lrisk_study(rnorm, mean, 10, levl = 0.9), "`level`")
  expect_bad_argument(lrisk_study(rnorm(5), mean, 10), "`generate`")
  expect_bad_argument(lrisk_study(rnorm, n = 10), "`estimators` is missing")
  expect_bad_argument(lrisk_study(rnorm, list(mean), 10), "needs a name")
  expect_bad_argument(lrisk_study(rnorm, list(a = mean, a = median), 10), "`a` twice")
  expect_bad_argument(lrisk_study(rnorm, list(a = mean, b = 1), 10), "`estimators\\$b`")
  expect_bad_argument(lrisk_study(rnorm, mean), "`n` is missing")
  expect_bad_argument(lrisk_study(rnorm, mean, 10, 1), "`reps`")
  expect_bad_argument(lrisk_study(rnorm, mean, 10, level = 95), "`level`")
  expect_bad_argument(lrisk_study(rnorm, mean, 10, reference_n = 5), "`reference_n`")
  expect_bad_argument(lrisk_study(rnorm, mean, 10, cluster = "many"), "`cluster`")
  expect_error(lrisk_study(rnorm, mean, 10, 1e9), "`reps`", class = "lrisk_too_large")
})
