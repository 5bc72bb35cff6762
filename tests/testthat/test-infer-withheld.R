# `b` has no effect, and is correlated 0.9 with `a`.
correlated_rows <- function(n, effect = 1) {
  data <- data.frame(a = stats::rnorm(n))
  data$b <- 0.9 * data$a + sqrt(0.19) * stats::rnorm(n)
  data$y <- effect * data$a + stats::rnorm(n)
  data
}
p_of_b <- function(fit, ...) drop1(fit, "b", ...)[["Pr(>Chisq)"]]

test_that("a penalty that biases the coefficients leaves no tests or intervals", {
  set.seed(1)
  data <- correlated_rows(1000)
  fit <- lrisk_fit(y ~ a + b, data, lambda = 1)
  expect_lt(p_of_b(fit, method = "corrected"), 0.001)
  withheld <- function(code) {
    expect_warning(values <- code, "lambda = 0", class = "lrisk_penalty")
    expect_true(all(is.na(values)))
  }
  withheld(p_of_b(fit))
  withheld(p_of_b(fit, vcov = diag(3)))
  withheld(p_of_b(update(fit, l1_ratio = 1), vcov = diag(3)))
  withheld(confint(fit))
  withheld(predict(fit, data[1:2, ], interval = "confidence")[, -1])
  withheld(predict(fit, data[1:2, ], "terms", interval = "confidence")$lwr)
  withheld(p_of_b(lrisk_shortfall(y ~ a + b, data, 0.8, lambda = 1)))
  table <- coef(summary(fit))
  expect_true(all(is.na(table[, 3:4])) && all(table[, 2] > 0))
  expect_match(printed(summary(fit)), "no tests or intervals")
  expect_equal(
    p_of_b(update(fit, lambda = 1e-6)), p_of_b(update(fit, lambda = 0)), tolerance = 0.01
  )
})

test_that("the tests that a penalty leaves keep their level", {
  p <- null_p_values(reps = 500, function() {
    p_of_b(lrisk_fit(y ~ a + b, correlated_rows(300), uniform(), lambda = 10^runif(1, -3, -1)))
  })
  expect_true(mean(is.na(p)) > 0.2 && mean(is.na(p)) < 0.8)
  expect_lte(mean(p < 0.05, na.rm = TRUE), 0.085)
})

test_that("a bound that binds by chance does not make its neighbour look sure", {
  p <- level_p_values(least = 300, function() {
    fit <- lrisk_fit(y ~ a + b, correlated_rows(300, 0.12), uniform(), lower = c(a = 0))
    c(p_of_b(fit), p_of_b(fit, method = "plain"))
  })
  expect_level(p[1, ])
  expect_gt(mean(p[2, ] < 0.05), 0.1)
})

test_that("a linear term that is correlated with a smooth keeps its level", {
  skip_if_not_installed("mgcv")
  p <- level_p_values(function() {
    data <- data.frame(z = runif(300))
    data$b <- sin(2 * pi * data$z) + rnorm(300, sd = 0.4)
    data$y <- 2 * sin(2 * pi * data$z) + rnorm(300)
    fit <- lrisk_fit(y ~ b + s(z, bs = "cr"), data, uniform(), smooth_penalty = 5)
    c(p_of_b(fit), p_of_b(fit, method = "plain"))
  })
  expect_level(p[1, ])
  expect_gt(mean(p[2, ] < 0.05), 0.2)
})

test_that("a term that varies between groups is tested only if they are known to be fixed", {
  set.seed(1)
  hospital <- rep(1:20, each = 30)
  data <- data.frame(hospital, a = rnorm(600), b = rnorm(20)[hospital])
  data$mixed <- rnorm(20)[hospital] + 2 * rnorm(600)
  data$y <- rnorm(20)[hospital] + rnorm(600)
  fit <- lrisk_fit(y ~ a + b + mixed, data, extremile(2), groups = hospital)
  expect_identical(unname(is.na(coef(summary(fit))[, 4])), c(FALSE, FALSE, TRUE, TRUE))
  expect_warning(limits <- confint(fit), "fixed_groups = TRUE", class = "lrisk_guessed_groups")
  expect_identical(unname(is.na(limits[, 1])), c(FALSE, FALSE, TRUE, TRUE))
  expect_warning(p <- p_of_b(fit, vcov = diag(4)), class = "lrisk_guessed_groups")
  expect_identical(p, NA_real_)
  for (choice in c(TRUE, FALSE)) {
    expect_false(anyNA(coef(summary(update(fit, fixed_groups = choice)))))
  }
})
