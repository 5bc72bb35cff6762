fit_beside_ballast <- function(by_value = FALSE) {
  ballast <- runif(1e6) # nolint: object_usage_linter.
  k <- 2 # nolint: object_usage_linter.
  shift <- 3
  lift <- function(x, times = 1) if (times == 0) x else lift(x + shift, times - 1)
  formula <- dist ~ poly(speed, k) + log(lift(speed))
  if (by_value) do.call(lrisk_fit, list(formula, cars)) else lrisk_fit(formula, cars)
}

test_that("a fit keeps only the locals that its formula uses", {
  for (by_value in c(FALSE, TRUE)) {
    fit <- fit_beside_ballast(by_value)
    expect_lt(length(serialize(fit, NULL)), 1e5)
    expect_lt(length(serialize(update(fit, . ~ . - 1), NULL)), 1e5)
    expect_setequal(names(environment(formula(fit))), c("k", "lift", "shift"))
  }
})

test_that("a saved fit predicts and refits in a fresh process", {
  skip_without_child()
  fit <- fit_beside_ballast()
  path <- tempfile()
  on.exit(unlink(path))
  saveRDS(fit, path)
  result <- callr::r(function(path) {
    library(lrisk)
    fit <- readRDS(path)
    list(predict(fit, cars[5:9, ]), coef(update(fit, lambda = 1)))
  }, list(path))
  expect_equal(result, list(fitted(fit)[5:9], coef(update(fit, lambda = 1))))
})

test_that("a constant keeps the value that it had", {
  power <- 2
  options <- list(shift = 1)
  fit <- lrisk_fit(dist ~ I(speed^power + options$shift), cars)
  power <- 3
  options <- NULL
  expect_equal(predict(fit, cbind(cars, power = 5)), fitted(fit))
})

test_that("a variable of the rows never comes from the environment", {
  speed <- cars$speed
  fit <- lrisk_fit(dist ~ speed, cars["dist"])
  expect_bad_data(predict(fit, cars["dist"]), "lacks `speed`")
  expect_bad_data(predict(lrisk_fit(cars$dist ~ cars$speed), cars), "with `data`")
})
