# The superquantile(0.9) and the mean of the squared losses of residuals.
scored <- function(r, weights = rep(1, length(r))) {
  c(lrisk(r^2 / 2, superquantile(0.9), weights), stats::weighted.mean(r^2 / 2, weights))
}

best_shift <- function(r, weights = rep(1, length(r))) {
  r - stats::optimize(function(a) scored(r - a, weights)[1L], range(r), tol = 1e-9)$minimum
}

expected_baselines <- function(fit, data) {
  least_squares <- stats::lm.wfit(stats::model.matrix(fit), data$y, data$w)$residuals
  r <- list(
    stats::residuals(fit), best_shift(data$y, data$w), least_squares,
    best_shift(least_squares, data$w)
  )
  t(vapply(r, scored, numeric(2L), data$w))
}

test_that("the baselines are the best constant, least squares, and that with its intercept moved", {
  data <- simulated_rows(500)
  data$w[1:2] <- 0
  fit <- lrisk_fit(y ~ a + b, data, weights = w)
  result <- summary(fit)
  expected <- expected_baselines(fit, data)
  expect_equal(unname(as.matrix(result$baselines)), expected, tolerance = 1e-4)
  expect_equal(result$mean_residual, weighted.mean(residuals(fit), data$w))
  price <- format_percent(expected[1L, 2L] / expected[3L, 2L] - 1, 2L)
  expect_match(printed(result), paste0("constant.*intercept refitted.*", price, ".*mean residual"))
})

test_that("with very many rows they are estimated, outliers included, and say so", {
  data <- simulated_rows(21e4)
  data$y[7L] <- 500
  fit <- lrisk_fit(y ~ a + b, data, weights = w)
  seed <- .Random.seed
  result <- summary(fit)
  expect_identical(.Random.seed, seed)
  expect_lt(max(abs(as.matrix(result$baselines) / expected_baselines(fit, data) - 1)), 0.03)
  expect_match(printed(result), "estimated from [56],... rows")
})

test_that("other losses, groups, penalties and left-out columns have baselines", {
  data <- transform(simulated_rows(600), g = gl(30, 20))
  fits <- list(
    lrisk_fit(count ~ a, data, loss = "poisson"), lrisk_fit(class ~ a, data, extremile(2)),
    lrisk_fit(y ~ a, data, esrm(2), groups = g), lrisk_fit(y ~ a, data, smoothing = 1),
    lrisk_fit(y ~ a + b, data, lambda = 0.01, l1_ratio = 1),
    lrisk_fit(y ~ a + b, data, penalty_factor = c(b = Inf))
  )
  for (fit in fits) {
    risks <- summary(fit)$baselines[c("fit", "constant"), "risk"]
    constant <- suppressWarnings(update(fit, . ~ 1, penalty_factor = NULL), "lrisk_collapsed")
    expect_equal(risks, c(fit$risk, constant$risk), tolerance = 1e-6)
  }
})

test_that("a sparse model is summarised without a dense matrix of its rows", {
  skip_if_not_installed("Matrix")
  skip_if_not_installed("withr")
  data <- transform(simulated_rows(2e4), g = gl(40, 500))
  expected <- coef(summary(lrisk_fit(y ~ a + g, data, extremile(2))))
  fit <- lrisk_fit(y ~ a + g, data, extremile(2), sparse = TRUE)
  withr::local_options(lrisk.max_matrix_gb = 8e-9 * 2e4 * 10)
  expect_equal(coef(summary(fit)), expected, tolerance = 1e-3)
})
