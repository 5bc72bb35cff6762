returns <- 100 * diff(log(EuStockMarkets[1:61, ]))

# The losses `-x %*% w`, as of a portfolio with no budget.
minimize_linear <- function(x, ...) {
  lrisk_minimize(numeric(ncol(x)), function(w) -drop(x %*% w), function(w) -x, ...)
}

expect_unbounded <- function(code) {
  testthat::expect_warning(minimum <- code, "unbounded", class = "lrisk_unbounded")
  testthat::expect_false(minimum$converged)
  testthat::expect_identical(minimum$gap, Inf)
  testthat::expect_lt(minimum$iterations, 1000)
  invisible(minimum)
}

test_that("a holding that gains in every row makes the objective unbounded, for any solver", {
  x <- cbind(returns[, 1:2], sure = 1 + abs(returns[, 3L]))
  expect_match(printed(expect_unbounded(minimize_linear(x))), "Unbounded")
  expect_unbounded(minimize_linear(1e-6 * x, extremile(2), weights = rep(0:2, 20)))
  expect_unbounded(minimize_linear(x, lambda = 0.1, l1_ratio = 1))
  for (solver in c("gradient", "nesterov", "subgradient")) {
    expect_unbounded(minimize_linear(x, solver = solver))
  }
})

test_that("one parameter may run off while another settles, and the fall may be slow", {
  y <- cars$dist
  expect_unbounded(lrisk_minimize(
    c(0, 0), function(w) (y - w[1L])^2 / 2 - w[2L], function(w) cbind(w[1L] - y, -1), uniform()
  ))
  expect_unbounded(lrisk_minimize(1, function(w) -y * log(w), function(w) -y / w, uniform()))
})

test_that("a minimum that is far away, or only approached, is not called unbounded", {
  x <- cbind(1 + abs(returns[, 1L]))
  ridge <- expect_silent(minimize_linear(x, uniform(), lambda = 1e-6))
  expect_equal(coef(ridge), mean(x) / 1e-6, tolerance = 1e-3)
  decay <- suppressWarnings(classes = "lrisk_not_converged", lrisk_minimize(
    0, function(w) x * exp(-w), function(w) -x * exp(-w), control = list(max_iter = 100)
  ))
  expect_false(decay$unbounded)
  # Every holding loses in its worst rows, so none is best.
  expect_false(suppressWarnings(minimize_linear(returns, control = list(max_iter = 100)))$unbounded)
})
