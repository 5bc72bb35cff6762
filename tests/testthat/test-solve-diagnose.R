test_that("a fit that is cut short says so, with its gap", {
  short <- function() lrisk_fit(mpg ~ ., mtcars, control = lrisk_control(max_iter = 2))
  warning <- expect_warning(short(), "Raise `max_iter`", class = "lrisk_not_converged")
  expect_gt(warning$gap, 1e-8)
})

test_that("a classifier that cannot get the tail right collapses to zero", {
  formula <- case ~ spontaneous + age
  expect_warning(
    fit <- lrisk_fit(formula, infert, superquantile(0.8), "logistic"), "less risk-averse",
    class = "lrisk_collapsed"
  )
  expect_identical(unname(coef(fit)), numeric(3))
  expect_equal(fit$risk, log(2))
  expect_true(fit$converged)
  expect_silent(lrisk_fit(formula, infert, superquantile(0.1), "logistic"))
  expect_warning(
    fit <- lrisk_fit(tension ~ breaks, warpbreaks, superquantile(0.9)), class = "lrisk_collapsed"
  )
  expect_equal(fit$risk, log(3))
})

test_that("a level with no row in the tail is named, and gets its smallest mean loss", {
  set.seed(1)
  data <- data.frame(site = gl(3, 40, labels = c("calm", "rough", "wild")), x = rnorm(120))
  data$y <- data$x + rexp(120) * c(0.1, 5, 6)[data$site]
  warning <- expect_warning(fit <- lrisk_fit(y ~ x + site, data), class = "lrisk_not_unique")
  expect_identical(warning$terms, "site")
  expect_true(fit$converged)
  expect_identical(sum(weights(fit, type = "risk")[data$site == "calm"]), 0)
  expect_equal(mean(residuals(fit)[data$site == "calm"]), 0, tolerance = 1e-4)
  expect_silent(lrisk_fit(y ~ x + site, data, extremile(2)))
  expect_silent(lrisk_fit(y ~ x + site, data, lambda = 1e-3))
})

test_that("the median of an even number of values is not unique, and of an odd number is", {
  y <- c(1, 2, 4, 100)
  expect_warning(fit <- lrisk_fit(y ~ 1, NULL, uniform(), "absolute"), class = "lrisk_not_unique")
  expect_equal(fit$risk, mean(abs(y - 3)))
  expect_equal(unname(coef(expect_silent(lrisk_fit(y[-1] ~ 1, NULL, uniform(), "absolute")))), 4)
})

test_that("a level whose counts are all zero is separated", {
  data <- transform(InsectSprays, count = count * (spray != "C"))
  for (spectrum in list(uniform(), superquantile(0.5))) {
    warning <- expect_warning(
      lrisk_fit(count ~ spray, data, spectrum, "poisson"), class = "lrisk_separation"
    )
    expect_identical(warning$coefficients, "sprayC")
  }
})

test_that("one separated class among several is found", {
  expect_warning(lrisk_fit(Species ~ ., iris, extremile(2)), class = "lrisk_separation")
  expect_silent(lrisk_fit(Species ~ Sepal.Width, iris, uniform()))
})

test_that("a tie is broken for the same mean loss wherever the solver stopped", {
  skip_if_not_installed("Matrix")
  set.seed(2)
  n <- 20000
  d <- data.frame(g = factor(sample(150, n, TRUE, (1:150)^-1.5)), x = rnorm(n))
  d$y <- d$x + rnorm(n)
  means <- vapply(c(TRUE, FALSE), function(shortcuts) {
    control <- lrisk_control(shortcuts = shortcuts)
    fit <- function() lrisk_fit(y ~ g + x, d, superquantile(0.9), control = control, sparse = TRUE)
    mean(suppressWarnings(fit(), "lrisk_not_unique")$losses)
  }, 0)
  expect_equal(means[1], means[2], tolerance = 5e-5)
})
