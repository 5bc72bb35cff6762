short <- lrisk_control(max_iter = 1)

expect_unsolved <- function(code, pattern) {
  testthat::expect_error(suppressWarnings(code), pattern, class = "lrisk_not_converged")
}

test_that("a frontier under a cap and without bounds ends at the greatest return", {
  ends <- vapply(c(46, 23, 29, 95), function(seed) {
    set.seed(seed)
    n <- sample(c(30, 100, 250), 1)
    d <- sample(c(5, 20), 1)
    r <- (matrix(rt(n * d, 4), n) + rnorm(n) %o% runif(d) + rep(runif(d, 0, 0.3), each = n)) / 100
    free <- list(r, lower = NULL, upper = NULL, cost = 0.001, current = 0.05)
    cap <- 1.1 * do.call(lrisk_portfolio, c(free, list(superquantile(0.98))))$risk
    frontier <- do.call(lrisk_frontier, c(free, list(
      superquantile(0.9), points = 3, constraints = risk_constraint(superquantile(0.98), cap)
    )))
    expect_true(frontier$converged)
    # The search over target returns is another route to the same end.
    other <- do.call(lrisk_portfolio, c(free, list(superquantile(0.98), max_risk = cap)))
    expect_equal(frontier$points$expected_return[3], other$expected_return, tolerance = 1e-6)
    frontier$points$expected_return[3]
  }, 0)
  expect_equal(ends[1], 0.0033595, tolerance = 2e-5)
})

test_that("an unconverged solve is no end of a frontier, and shows no limit to be infeasible", {
  returns <- diff(log(EuStockMarkets))
  expect_unsolved(lrisk_frontier(returns, control = short), "did not reach")
  least <- lrisk_portfolio(returns)$risk
  expect_unsolved(
    lrisk_portfolio(returns, max_risk = 1.0001 * least, control = short), "least risk"
  )
})

test_that("an unconverged fit has no tests", {
  fit <- suppressWarnings(lrisk_fit(stations ~ mag + depth, quakes, control = short))
  expect_true(all(is.na(coef(summary(fit))[, -1])))
  expect_warning(expect_true(all(is.na(confint(fit)))), class = "lrisk_not_converged")
  larger <- lrisk_fit(stations ~ poly(mag, 2) + depth, quakes)
  expect_unsolved(anova(fit, larger), "smaller model")
  every_step <- lrisk_fit(stations ~ mag + depth, quakes, control = lrisk_control(tol = 0))
  expect_equal(vcov(every_step), vcov(update(fit, control = NULL)), tolerance = 1e-3)
})

test_that("steps past the optimum do not lose it, whatever the order of the rows", {
  optimum <- lrisk_fit(stations ~ mag + depth, quakes)$objective
  set.seed(1)
  fits <- replicate(100, simplify = FALSE, {
    lrisk_fit(stations ~ mag + depth, quakes[sample(1000), ], control = lrisk_control(tol = 0))
  })
  field <- function(name) vapply(fits, `[[`, 0, name)
  expect_equal(field("iterations"), rep(100, 100))
  expect_lt(max(field("gap")), 1e-12)
  expect_equal(field("objective"), rep(optimum, 100), tolerance = 1e-12)
})

test_that("a point that has not converged in every fold is not chosen", {
  validate <- function(...) lrisk_cv(stations ~ mag + depth, quakes, folds = rep(1:2, 500), ...)
  expect_unsolved(validate(lambda = c(1, 0.1), control = short), "No point")
  cv <- suppressWarnings(validate(
    list(uniform(), superquantile(0.9)), 0, superquantile(0.9),
    control = lrisk_control(max_iter = 3)
  ))
  expect_identical(cv$points$converged, c(TRUE, FALSE))
  expect_identical(c(cv$best, cv$one_se), c(1L, 1L))
  expect_identical(is.na(cv$points$estimate), c(FALSE, TRUE))
})
