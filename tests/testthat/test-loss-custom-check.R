rows <- amount_rows()

expect_bad_loss <- function(loss, pattern, formula = y ~ a, data = rows) {
  testthat::expect_error(lrisk_fit(formula, data, uniform(), loss), pattern,
                         class = "lrisk_bad_loss")
}

# The squared loss, with some functions replaced.
squared_but <- function(value = function(eta, y) (y - eta)^2 / 2, slope = function(eta, y) eta - y,
                        curvature = function(eta, y) 1) {
  custom_loss(value, slope, curvature)
}

test_that("correct losses raise no alarm, however sharp their bends", {
  for (unit in c(1e-3, 0.1, 1, 100)) {
    losses <- list(
      custom_huber(unit), custom_pseudo_huber(unit), custom_log_cosh(max(unit, 0.1)),
      custom_linex(max(unit, 0.5)), custom_power(1.2, unit), custom_power(1.5, unit),
      custom_power(4, unit)
    )
    for (loss in losses) {
      for (formula in c(y ~ a + b, count ~ f)) {
        fit <- suppressWarnings(lrisk_fit(formula, rows, uniform(), loss), "lrisk_not_unique")
        expect_true(fit$converged)
      }
    }
  }
  for (loss in list(custom_probit(), custom_cloglog(), custom_squared_hinge())) {
    expect_silent(lrisk_fit(am ~ wt + hp, mtcars, uniform(), loss))
  }
})

test_that("a wrong derivative is named, in any units", {
  for (unit in c(1, 1e8, 1e-8)) {
    data <- transform(rows, y = y * unit)
    for (factor in c(-1, 0, 1.02, 2)) {
      expect_bad_loss(squared_but(slope = function(eta, y) factor * (eta - y)), "`slope` is not",
                      data = data)
    }
    for (wrong in c(-1, 0, 1.1, 1e6)) {
      expect_bad_loss(squared_but(curvature = function(eta, y) wrong), "`curvature` is not",
                      data = data)
    }
  }
  probit <- custom_probit()$functions
  fisher <- function(eta, y) dnorm(eta)^2 / (pnorm(eta) * pnorm(-eta))
  expect_bad_loss(custom_loss(probit$value, probit$slope, fisher), "`curvature` is not", event ~ a)
})

test_that("a fault that shows only near the solution is found", {
  rows$y[1L] <- 5000
  rows$first <- seq_len(nrow(rows)) == 1L
  loss <- squared_but(curvature = function(eta, y) ifelse(eta > 4000, 2, 1))
  expect_bad_loss(loss, "`curvature` is not", y ~ first, rows)
})

test_that("a loss that is not convex is refused", {
  losses <- list(
    residual_custom(function(r) log1p(r^2), function(r) 2 * r / (1 + r^2),
                    function(r) 2 * (1 - r^2) / (1 + r^2)^2),
    residual_custom(function(r) -r^2, function(r) -2 * r, function(r) -2),
    residual_custom(function(r) pmin(r^2, 4), function(r) 2 * r * (r^2 < 4),
                    function(r) 2 * (r^2 < 4)),
    residual_custom(function(r) r^2 + cos(20 * r) / 100, function(r) 2 * r - sin(20 * r) / 5,
                    function(r) 2 - 4 * cos(20 * r))
  )
  for (loss in losses) expect_bad_loss(loss, "not convex")
})

test_that("a kink is refused, with what to use instead", {
  losses <- list(
    residual_custom(abs, sign, function(r) 0),
    residual_custom(function(r) r * (0.9 - (r < 0)), function(r) 0.9 - (r < 0), function(r) 0),
    residual_custom(function(r) r^2 + abs(r) / 10, function(r) 2 * r + sign(r) / 10, function(r) 2)
  )
  for (loss in losses) {
    for (formula in c(y ~ a, count ~ 1)) expect_bad_loss(loss, "kink.*loss_quantile", formula)
  }
  for (unit in c(1e8, 1e-8)) expect_bad_loss(losses[[1]], "kink", unit * y ~ a)
  hinge <- custom_loss(
    function(eta, y) pmax(1 - (2 * y - 1) * eta, 0),
    function(eta, y) -(2 * y - 1) * ((2 * y - 1) * eta < 1), function(eta, y) 0
  )
  expect_bad_loss(hinge, "kink", event ~ a)
})

test_that("a function that fails or gives the wrong thing is named", {
  expect_bad_loss(squared_but(slope = function(eta, y) stop("oops")), "`slope` failed: oops")
  expect_bad_loss(squared_but(value = function(eta, y) sum(y - eta)), "`value` must give one")
  expect_bad_loss(squared_but(value = function(eta, y) NULL), "`value`.*NULL")
  expect_bad_loss(squared_but(curvature = function(eta, y) "1"), "`curvature` must give one")
  expect_bad_loss(squared_but(curvature = function(eta, y) NaN), "`curvature` must be finite")
  expect_bad_loss(squared_but(slope = function(eta, y) eta * NA), "`slope` is NA")
  expect_bad_loss(squared_but(value = function(eta, y) (y - eta)^2 / length(y)), "alone")
  expect_bad_loss(custom_inverse_gamma(), "y = 0 its `value` is Inf", claim ~ a)
})

test_that("a failure inside the solver is the same error, and leaves it usable", {
  many <- simulated_rows(3000)
  failing <- squared_but(curvature = function(eta, y) if (length(y) == 3000) stop("late") else 1)
  expect_bad_loss(failing, "`curvature` failed: late", data = many)
  negative <- squared_but(curvature = function(eta, y) ifelse(y == many$y[2L], -1, 1))
  expect_bad_loss(negative, "not convex", data = many)
  expect_equal(coef(lrisk_fit(y ~ a, many, uniform(), squared_but())), coef(lm(y ~ a, many)))
})

test_that("the core gets Inf outside the domain, and curvatures that it can use", {
  gamma <- custom_inverse_gamma()
  expect_identical(expect_silent(call_custom_loss(gamma, "value", c(-1, 1), c(1, 1))), c(Inf, 0))
  patchy <- squared_but(curvature = function(eta, y) c(NaN, Inf, -1e-17, 1))
  expect_equal(call_custom_loss(patchy, "curvature", c(0, 1, 2, 3), numeric(4)), c(1, 1, 0, 1))
})
