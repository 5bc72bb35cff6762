clustered_rows <- function(count = 60, size = 20) {
  id <- rep(seq_len(count), each = size)
  data <- data.frame(id, a = stats::rnorm(length(id)), z = stats::rnorm(count)[id])
  data$y <- data$a + stats::rnorm(count)[id] + stats::rexp(length(id))
  data
}

test_that("the plain sandwich of clusters is that of vcovCL", {
  skip_if_not_installed("sandwich")
  set.seed(1)
  data <- clustered_rows(200, 5)
  data$a[3L] <- NA
  fit <- lrisk_fit(y ~ a + z, data, uniform())
  expected <- sandwich::vcovCL(lm(y ~ a + z, data), ~id, type = "HC0")
  expect_covariance(vcov(fit, cluster = data$id), expected)
  expect_covariance(vcov(fit, cluster = ~id), expected)
  tail <- update(fit, spectrum = superquantile(0.8))
  allow_thin(expect_covariance(
    vcov(tail, method = "plain", cluster = ~id), sandwich::vcovCL(tail, ~id, type = "HC0")
  ))
})

test_that("a placebo that is constant within clusters keeps its level only with them", {
  p <- level_p_values(tested = 2L, function() {
    data <- clustered_rows()
    fit <- lrisk_fit(y ~ a + z, data)
    c(drop1(fit, "z")[[3L]], drop1(fit, "z", cluster = ~id, method = "score")[[3L]])
  })
  expect_gt(mean(p[1L, ] < 0.05), 0.25)
  expect_level(p[2L, ])
})

test_that("clusters that cannot be are refused", {
  set.seed(1)
  data <- clustered_rows()
  fit <- lrisk_fit(y ~ a, data, extremile(2))
  expect_error(vcov(fit, cluster = 1:3), "`cluster`", class = "lrisk_error")
  expect_error(vcov(fit, cluster = rep(1, 1200)), "two labels", class = "lrisk_bad_data")
  expect_error(vcov(fit, cluster = replace(data$id, 2, NA)), "`cluster`", class = "lrisk_bad_data")
  expect_error(vcov(fit, cluster = ~absent), "absent", class = "lrisk_error")
  expect_bad_argument(vcov(fit, cluster = ~ id + z), "one variable")
  expect_error(vcov(update(fit, groups = id), cluster = 1:1200), "splits", class = "lrisk_bad_data")
})
