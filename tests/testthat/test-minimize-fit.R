squared_callbacks <- function(x, y) {
  list(
    losses = function(w, rows = TRUE) drop(y[rows] - x[rows, , drop = FALSE] %*% w)^2 / 2,
    gradients = function(w, rows = TRUE) {
      drop(x[rows, , drop = FALSE] %*% w - y[rows]) * x[rows, , drop = FALSE]
    }
  )
}

minimize_squares <- function(x, y, ...) {
  own <- squared_callbacks(x, y)
  lrisk_minimize(stats::setNames(numeric(ncol(x)), colnames(x)), own$losses, own$gradients, ...)
}

test_that("hand-written squared loss matches lrisk_fit", {
  x <- model.matrix(mpg ~ wt + hp + disp, mtcars)
  cases <- list(
    list(spectrum = superquantile(0.9)), list(spectrum = uniform()),
    list(spectrum = extremile(2), weights = rep(c(0, 1, 2, 5), 8)),
    list(spectrum = superquantile(0.5), smoothing = 2, divergence = "kl"),
    list(spectrum = esrm(2), lambda = 0.5), list(spectrum = esrm(2), lambda = 20, l1_ratio = 1)
  )
  for (case in cases) {
    case$control <- list(tol = 1e-11)
    own <- expect_silent(do.call(minimize_squares, c(list(x, mtcars$mpg), case)))
    case[c("intercept", "standardize")] <- FALSE
    fit <- do.call(lrisk_fit_xy, c(list(x, mtcars$mpg), case))
    expect_equal(own$objective, fit$objective, tolerance = 1e-10)
    expect_equal(coef(own), coef(fit), tolerance = 1e-4)
    expect_identical(coef(own) == 0, coef(fit) == 0)
    expect_equal(sum(own$risk_weights * own$losses), sum(fit$risk_weights * fit$losses),
                 tolerance = 1e-5)
    expect_equal(own$losses, fit$losses, tolerance = 1e-4)
  }
})

test_that("every solver takes the same steps as in lrisk_fit, or picks its own", {
  x <- cbind(1, cars$speed / 10)
  optimum <- lrisk_fit_xy(x, cars$dist, extremile(2), intercept = FALSE)$objective
  for (solver in first_order_names) {
    control <- lrisk_control(tol = 0, max_iter = 3, step = 0.01, batch_size = 8)
    set.seed(1)
    own <- minimize_squares(x, cars$dist, extremile(2), solver = solver, control = control)
    set.seed(1)
    fit <- lrisk_fit_xy(x, cars$dist, extremile(2), intercept = FALSE, standardize = FALSE,
                        solver = solver, control = control)
    expect_equal(coef(own), unname(coef(fit)), label = solver)
    free <- minimize_squares(x * rep(c(1e-5, 1e5), each = 50), cars$dist, extremile(2),
                             solver = solver, control = list(tol = 0, max_iter = 40))
    expect_equal(free$objective, optimum, tolerance = 0.01, label = solver)
    expect_lte(free$objective * (1 - free$gap), optimum * (1 + 1e-12))
  }
})

test_that("linear losses of both signs reach the minimum of the linear programme", {
  skip_if_not_installed("quantreg")
  returns <- unclass(100 * diff(log(EuStockMarkets))) + 5
  excess <- returns[, 1:3] - returns[, 4]
  losses <- function(w) -(returns[, 4] + excess %*% w)
  gradients <- function(w) -excess
  own <- expect_silent(lrisk_minimize(rep(0.25, 3), losses, gradients, superquantile(0.95)))
  # The CVaR is the mean plus a check loss. One far row adds the mean to quantile regression.
  x <- rbind(cbind(1, excess), c(0, 0.05 / 0.95 * colSums(excess)))
  b <- quantreg::rq.fit(x, c(-returns[, 4], 1e6), 0.95)$coefficients[-1]
  expect_lt(own$risk, 0)
  expect_equal(own$risk, lrisk(c(losses(b)), superquantile(0.95)), tolerance = 1e-8)
  expect_match(printed(own), "worst 5% of losses.*Converged: estimated gap")
})

test_that("a non-linear model matches nls, past points where it is undefined", {
  data <- Puromycin[Puromycin$state == "treated", ]
  share <- function(w) data$conc / (w[["half"]] + data$conc)
  residual <- function(w) w[["top"]] * share(w) - data$rate
  own <- lrisk_minimize(
    c(top = 150, half = 0.5),
    function(w) if (w[["half"]] < 0) rep(NaN, 12) else residual(w)^2,
    function(w) 2 * residual(w) * share(w) * cbind(1, -w[["top"]] / (w[["half"]] + data$conc)),
    uniform()
  )
  reference <- nls(rate ~ top * conc / (half + conc), data, c(top = 200, half = 0.1))
  expect_equal(coef(own), coef(reference), tolerance = 1e-4)
})

test_that("a perfect fit converges, and an objective with no minimum does not", {
  x <- cbind(1, 1:10)
  expect_equal(coef(expect_silent(minimize_squares(x, 3 + 2 * (1:10)))), c(3, 2))
  expect_warning(
    own <- lrisk_minimize(0, function(w) w * (1:3), function(w) 1:3, control = list(max_iter = 50)),
    class = "lrisk_not_converged"
  )
  expect_false(own$converged)
})

test_that("a minimum prints its rows, and gives its weights and losses", {
  x <- cbind(1, cars$speed)
  own <- minimize_squares(x, cars$dist, superquantile(0.86))
  expect_match(printed(own), "(7 rows)", fixed = TRUE)
  expect_match(printed(minimize_squares(x, cars$dist, superquantile(0.99))), "under one row")
  expect_null(weights(own))

  prior <- rep(0:4, 10)
  own <- minimize_squares(x, cars$dist, uniform(), weights = prior, control = list(tol = 1e-12))
  reference <- lm(dist ~ speed, cars, weights = prior)
  expect_equal(weights(own), weights(reference))
  expect_equal(weights(own, "risk"), prior / sum(prior))
  expect_equal(residuals(own), unname(residuals(reference))^2 / 2, tolerance = 1e-5)
  expect_bad_argument(residuals(own, "response"), "`type`")
})

test_that("bad arguments are refused", {
  expect_bad_argument(lrisk_minimize(1, sin), "`gradients` is missing")
  expect_bad_argument(lrisk_check_gradients(1, sin), "`gradients` is missing")
  expect_bad_argument(lrisk_minimize(1, gradients = cos), "`losses` is missing")
  expect_bad_argument(lrisk_minimize(losses = sin, gradients = cos), "`start` is missing")
  x <- cbind(1, cars$speed)
  expect_bad_argument(minimize_squares(x, cars$dist, lamda = 1), "`lambda`")
  expect_bad_argument(minimize_squares(x, cars$dist, solver = "newton"), "`solver`")
  expect_bad_data(minimize_squares(x, cars$dist, weights = 1:3), "`weights`")
  expect_bad_argument(lrisk_minimize(NA, sin, cos), "`start`")
  expect_bad_argument(lrisk_minimize(1, 2, cos), "`losses`")
  expect_error(lrisk_minimize(1, sin, cos, solver = "sgd"), "row indices",
               class = "lrisk_unsupported")
  expect_error(
    minimize_squares(x, cars$dist, solver = "lsvrg", control = list(step = 10)),
    class = "lrisk_diverged"
  )
})
