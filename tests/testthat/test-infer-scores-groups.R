four_groups <- function(shift, sd) {
  group <- rep(1:4, each = 200)
  data <- data.frame(group, x = stats::rnorm(800))
  data$y <- data$x + stats::rnorm(800, shift[group], sd[group])
  data
}

test_that("where one fixed group is the worst, the covariance is that of its own regression", {
  set.seed(1)
  data <- four_groups(c(1, 0, 0, 0), c(2, 1, 1, 1))
  fit <- lrisk_fit(y ~ x, data, superquantile(0.75), groups = group)
  alone <- lrisk_fit(y ~ x, data, uniform(), subset = group == 1)
  expect_covariance(plain_covariance(fit), vcov(alone), 1e-4)
  expect_match(printed(summary(fit)), "within groups")
})

test_that("intervals cover where two fixed groups tie", {
  set.seed(1)
  covered <- replicate(200, {
    data <- four_groups(c(1, -1, 0, 0), c(1, 1, 1, 1))
    limits <- confint(lrisk_fit(y ~ x, data, superquantile(0.75), groups = group))
    limits[, 1L] <= 0:1 & 0:1 <= limits[, 2L]
  })
  expect_lt(max(abs(rowMeans(covered) - 0.95)), 0.04)
})
