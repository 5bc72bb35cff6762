deviation <- function(r, p) {
  v <- pmin(1, (1 - 0:length(r) / length(r)) / (1 - p))
  sum(diff(1 - v + ifelse(v > 0, v * log(v), 0)) * sort(r)) - mean(r)
}

test_that("the slope minimises the deviation, also with a far outlier on the other side", {
  for (low in c(2, -1e4)) {
    d <- transform(cars, dist = replace(dist, 1, low))
    fit <- lrisk_shortfall(dist ~ speed, d, 0.7, "rockafellar")
    # The deviation is piecewise linear, with kinks where two residuals tie.
    slopes <- outer(d$dist, d$dist, "-") / outer(d$speed, d$speed, "-")
    values <- vapply(unique(slopes[is.finite(slopes)]), function(b) {
      deviation(d$dist - b * d$speed, 0.7)
    }, 0)
    r <- d$dist - coef(fit)[[2]] * d$speed
    expect_true(fit$converged)
    expect_equal(c(fit$objective, deviation(r, 0.7)), rep(min(values), 2), tolerance = 1e-8)
    expect_equal(coef(fit)[[1]], lrisk(r, superquantile(0.7)))
  }
})

test_that("the minimum on concrete is the reference's", {
  path <- file.path(Sys.getenv("LRISK_REFERENCE_DIR"), "data", "concrete.csv")
  skip_if_not(file.exists(path))
  fit <- lrisk_shortfall(strength ~ ., read.csv(path), 0.9, "rockafellar")
  expect_true(fit$converged)
  expect_equal(deviation(residuals(fit), 0.9), 19.679625, tolerance = 3e-8)
})

test_that("the slope's standard error is that of rank regression", {
  withr::local_seed(1)
  d <- data.frame(x = rnorm(20000))
  d$y <- d$x + rexp(20000)
  # With exponential errors the rank term is 1, and the spectrum's variance is 2 / (1 - p) - 1.
  fit <- lrisk_shortfall(y ~ x, d, 0.8, "rockafellar")
  expect_equal(sqrt(20000 * vcov(fit)[2, 2]), 3, tolerance = 0.1)
})

test_that("a fit that stops short says so", {
  short <- lrisk_control(max_iter = 1)
  expect_warning(
    fit <- lrisk_shortfall(mpg ~ wt + hp, mtcars, 0.5, "rockafellar", control = short),
    class = "lrisk_not_converged"
  )
  expect_false(fit$converged)
})

test_that("with a modest tail the standard errors match the spread of the estimates", {
  withr::local_seed(1)
  draws <- replicate(60, {
    d <- data.frame(x = runif(400), y = rnorm(400))
    summary(lrisk_shortfall(y ~ x, d, 0.9, "rockafellar"))$coefficients[, 1:2]
  })
  expect_equal(rowMeans(draws[, 2, ]), apply(draws[, 1, ], 1, sd), tolerance = 0.2)
})
