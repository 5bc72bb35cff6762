test_that("normal errors give the closed form", {
  set.seed(1)
  n <- 5e4
  x <- matrix(rnorm(2 * n), n)
  y <- rnorm(n)
  least_squares <- diag(vcov(lm(y ~ x)))
  for (case in list(c(0.5, 1.077), c(0.9, 2.276))) {
    ratio <- diag(vcov(lrisk_fit_xy(x, y, superquantile(case[1L])))) / least_squares
    expect_lt(abs(mean(ratio) / case[2L] - 1), 0.1)
  }
})

test_that("intervals cover under skewed, heteroscedastic errors and for a classifier", {
  coverage <- function(formula, spectrum) {
    generate <- function(n) simulated_rows(n, sample.int(1e8, 1L))
    set.seed(1)
    lrisk_fit_consistency(generate, formula, spectrum, 1000, 150, reference_n = 3e4)$table$coverage
  }
  expect_equal(coverage(y ~ a + b, superquantile(0.8)), 0.945, tolerance = 0.035)
  expect_equal(coverage(event ~ a + b, extremile(2)), 0.945, tolerance = 0.035)
})

test_that("under smoothing the sandwich is the jackknife", {
  data <- simulated_rows(150)
  for (divergence in c("chi2", "kl")) {
    fit <- lrisk_fit(y ~ a, data, superquantile(0.9), smoothing = 20, divergence = divergence)
    expect_covariance(plain_covariance(fit), jackknife_covariance(fit), 0.02)
  }
})

test_that("losses with few values keep their ranks, in any order of the rows", {
  data <- data.frame(g = rep(c("a", "b"), c(60, 90)))
  data$y <- rep(c(TRUE, FALSE, TRUE, FALSE), c(45, 15, 15, 75))
  fit <- lrisk_fit(y ~ g, data, esrm(0.5))
  expect_warning(covariance <- vcov(fit, method = "plain"), class = "lrisk_tied_losses")
  expect_covariance(covariance, jackknife_covariance(fit), 0.01)
  expect_silent(vcov(update(fit, spectrum = uniform())))
  rounded <- transform(simulated_rows(400), y = round(y), a = round(a))
  ordered <- function(rows) {
    suppressWarnings(vcov(lrisk_fit(y ~ a, rounded[rows, ], superquantile(0.7))))
  }
  expect_covariance(ordered(400:1), ordered(1:400), 1e-3)
})

test_that("a density with a pole at 1 agrees with the bootstrap", {
  wang <- custom_spectrum(cdf = function(t) pnorm(qnorm(t) - 0.5))
  fit <- lrisk_fit(stations ~ mag, quakes, wang)
  set.seed(1)
  expect_lt(max(abs(standard_errors(fit) / standard_errors(lrisk_boot(fit, 100)) - 1)), 0.25)
})

test_that("blocks of ranks, and a tail taken apart from the rest, change little", {
  data <- simulated_rows(6e4)
  fit <- lrisk_fit(y ~ a + b, data, weights = w)
  work <- working_rows(fit_design(fit), fit)
  units <- list(
    losses = fit$losses, masses = work$masses, weights = fit$risk_weights, frequencies = NULL
  )
  every <- c(core_rank_blocks(units, Inf, 1e5, fit$control), count = 6e4)
  expect_length(every$losses, 6e4)
  gradients <- all_rows(work, -residuals(fit))
  slow <- rank_parts(gradients, work$masses, fit$risk_weights, every, work)
  fast <- linearise(work)
  expect_lt(length(fast$rows), 1e4)
  expect_covariance(fast$hessian - fast$curvature, slow$hessian, 0.02)
  expect_covariance(total_gram(independent_scores(fast, work)), total_gram(list(slow$scores)), 0.01)
})
