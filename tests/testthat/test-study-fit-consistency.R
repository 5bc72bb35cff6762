test_that("least squares has the error and the excess risk of theory", {
  set.seed(1)
  study <- lrisk_fit_consistency(
    generate_line, y ~ x, uniform(), c(50, 400), 150, truth = c(x = 2, "(Intercept)" = 1)
  )
  table <- as.data.frame(study)
  expect_true(all(abs(table$mse - 2 / table$n) < 3.5 * table$mse_se))
  expect_true(all(abs(table$excess_risk - 1 / table$n) < 3.5 * table$excess_risk_se))
  expect_true(all(abs(table$coverage - 0.94) < 0.04))
  expect_lt(abs(study$rate + 1), 3 * study$rate_se)
  expect_equal(c(rowsum(study$coefficients$mse, study$coefficients$n)), table$mse)
  expect_equal(table$asymptotic_variance, c(2, 2), tolerance = 0.05)
  expect_within_error(study$coefficients, "n_variance", 1)
  expect_equal(c(rowsum(study$coefficients$n_variance, study$coefficients$n)), table$n_variance)
  expect_match(printed(study), "n mse excess_risk coverage n_variance.* 50 ")
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  for (type in c("mse", "excess_risk", "coverage", "qq")) expect_silent(plot(study, type))
})

test_that("the reference sample gives the truth and the coding, on any number of workers", {
  study <- function(cluster) {
    set.seed(2)
    lrisk_fit_consistency(
      generate_line, y ~ poly(x, 2), extremile(2), c(50, 200), 20, cluster = cluster, lambda = 0.1
    )
  }
  serial <- study(NULL)
  expect_identical(study(2), serial)
  expect_true(all(serial$table$excess_risk > 0))
  expect_lt(serial$rate, -0.5)
})

test_that("each spectrum of a list has the estimates and intervals of lrisk_fit()", {
  withr::local_seed(4)
  spectra <- list(tail = superquantile(0.8), uniform())
  for (lambda in c(0, 0.1)) {
    samples <- recording(generate_line)
    study <- lrisk_fit_consistency(
      samples$generate, y ~ x, spectra, 60, 2, list("uniform()" = 1:2, tail = 3:4),
      lambda = lambda, level = 0.9
    )
    expect_identical(study$coefficients$truth, c(3, 4, 1, 2))
    expect_named(study$rate, c("tail", "uniform()"))
    expected <- lapply(spectra, function(spectrum) {
      fit <- lrisk_fit(y ~ x, samples$drawn(60)[[2L]], spectrum, lambda = lambda)
      suppressWarnings(cbind(coef(fit), sqrt(diag(vcov(fit))), confint(fit, level = 0.9)))
    })
    own <- study$replicates[study$replicates$replicate == 2L, replicate_columns]
    expect_equal(unname(as.matrix(own)), unname(do.call(rbind, expected)), tolerance = 1e-4)
  }
})

test_that("the asymptotic variance of a superquantile fit is that of theory", {
  withr::local_seed(5)
  study <- lrisk_fit_consistency(generate_line, y ~ x, superquantile(0.9), 1000, 2)
  edge <- qnorm(0.95)
  expected <- 1 / (0.1 + 2 * edge * dnorm(edge))
  expect_equal(study$coefficients$asymptotic_variance, rep(expected, 2), tolerance = 0.15)
})

test_that("failed replicates are counted, even if they are all of a size", {
  set.seed(3)
  fragile <- function(n) if (n == 10) stop("too small") else generate_line(n)
  expect_warning(
    study <- lrisk_fit_consistency(fragile, y ~ x, uniform(), c(10, 20), 4), "4 of 8.*too small",
    class = "lrisk_replicates_failed"
  )
  expect_identical(is.na(study$table$mse), c(TRUE, FALSE))
  expect_match(printed(study), "4 of 8 replicates failed")
})

test_that("bad arguments are refused", {
  study <- function(...) lrisk_fit_consistency(generate_line, y ~ x, uniform(), 20, 2, ...)
  expect_bad_argument(study(lamda = 1), "`lambda`")
  expect_bad_argument(study(truth = 1:3), "`truth`")
  expect_bad_argument(study(truth = c(a = 1, b = 2)), "`truth`")
  expect_bad_argument(lrisk_fit_consistency(rnorm, y ~ x, uniform(), 20), "data frame")
})
