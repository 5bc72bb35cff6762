# A net with one hidden layer, as the functions that lrisk_minimize() takes.
small_net <- function(x, y, hidden) {
  x <- cbind(1, x)
  inner <- seq_len(ncol(x) * hidden)
  forward <- function(w) {
    units <- tanh(x %*% matrix(w[inner], ncol(x)))
    list(units = units, residuals = drop(units %*% w[-inner]) - y)
  }
  list(
    size = length(inner) + hidden, losses = function(w) forward(w)$residuals^2 / 2,
    weighted_gradient = function(w, q) {
      stopifnot(q >= 0)
      pass <- forward(w)
      pull <- q * pass$residuals
      c(crossprod(x, (1 - pass$units^2) * outer(pull, w[-inner])), crossprod(pass$units, pull))
    }
  )
}

x <- cbind(1, quakes$mag, quakes$depth)[1:200, ]
y <- quakes$stations[1:200]
line_losses <- function(w, rows = seq_along(y)) drop(x[rows, , drop = FALSE] %*% w - y[rows])^2 / 2
line_gradients <- function(w) drop(x %*% w - y) * x
line_sum <- function(w, q, rows = seq_along(y)) {
  crossprod(x[rows, , drop = FALSE], q * (x[rows, , drop = FALSE] %*% w - y[rows]))
}

test_that("a weighted gradient reaches the exact optimum, with weights and groups too", {
  w <- rep(0:3, 50)
  g <- rep(1:20, each = 10)
  cases <- list(
    list(), list(weights = w), list(groups = g),
    list(groups = g, weights = w, group_weights = "size")
  )
  for (case in cases) {
    exact <- do.call(lrisk_fit_xy, c(list(x[, -1], y, superquantile(0.8)), case))
    for (given in list(list(weighted_gradient = line_sum), list(gradients = line_gradients))) {
      arguments <- c(list(numeric(3), line_losses, spectrum = superquantile(0.8)), given, case)
      found <- expect_silent(do.call(lrisk_minimize, arguments))
      expect_equal(found$objective, exact$objective, tolerance = 1e-7)
      expect_equal(found$by_group$loss, exact$by_group$loss, tolerance = 1e-3)
    }
  }
})

test_that("the gap of conjugate gradients is not below the true one", {
  exact <- lrisk_fit_xy(x[, -1], y, extremile(2))$objective
  for (iterations in c(8, 12, 16, 20)) {
    found <- lrisk_minimize(
      numeric(3), line_losses, spectrum = extremile(2), weighted_gradient = line_sum,
      control = list(tol = 0, max_iter = iterations)
    )
    excess <- 1 - exact / found$objective
    expect_gte(found$gap, min(excess, 1e-3) - 1e-9)
  }
})

test_that("minibatches take a weighted gradient of some rows", {
  run <- function(...) {
    set.seed(1)
    control <- list(step = 1e-6, max_iter = 3, tol = 0, keep_iterates = TRUE)
    lrisk_minimize(numeric(3), line_losses, ..., solver = "sgd", control = control)$iterates
  }
  by_row <- function(w, rows = seq_along(y)) line_gradients(w)[rows, ]
  expect_equal(run(weighted_gradient = line_sum), run(by_row))
  expect_identical(dim(run(by_row)), c(4L, 3L))
  expect_error(run(by_row, groups = y %% 5), "`groups`", class = "lrisk_unsupported")
})

test_that("a wrong weighted gradient is found out", {
  minimize <- function(f, ...) lrisk_minimize(c(1, 1, 1), line_losses, weighted_gradient = f, ...)
  wrong <- function(w, q) line_sum(w, q) * c(1, 2, 1)
  check <- lrisk_check_gradients(c(1, 1, 1), line_losses, weighted_gradient = wrong)
  expect_identical(check$ok, c(TRUE, FALSE, TRUE))
  ignores_q <- function(w, q) colMeans(line_gradients(w))
  expect_warning(
    minimize(ignores_q, control = list(tol = 0, max_iter = 1)), class = "lrisk_bad_gradients"
  )
  expect_error(minimize(function(w, q) 1), "one value a parameter", class = "lrisk_bad_callback")
  expect_error(minimize(function(w, q) w / 0), "at `start`", class = "lrisk_bad_callback")
  expect_bad_argument(minimize(line_sum, gradients = line_gradients), "only one")
  expect_error(minimize(line_sum, solver = "lsvrg"), "`gradients`", class = "lrisk_unsupported")
})

test_that("on a small net it does as well as optim()", {
  set.seed(2)
  inputs <- matrix(runif(450, -2, 2), 150)
  net <- small_net(inputs, sin(2 * inputs[, 1]) + inputs[, 2] * inputs[, 3] + rnorm(150) / 5, 5)
  spectrum <- superquantile(0.9)
  ratios <- replicate(5, {
    start <- rnorm(net$size, sd = 0.3)
    peer <- optim(
      start, function(w) lrisk(net$losses(w), spectrum),
      function(w) net$weighted_gradient(w, lrisk_weights(net$losses(w), spectrum)),
      method = "BFGS", control = list(maxit = 500)
    )
    lrisk_minimize(
      start, net$losses, weighted_gradient = net$weighted_gradient,
      control = list(max_iter = 500, tol = 0)
    )$objective / peer$value
  })
  expect_lt(median(ratios), 1.02)
})

test_that("a net of 10,000 parameters trains", {
  set.seed(3)
  inputs <- matrix(rnorm(9800), 100)
  net <- small_net(inputs, sin(inputs[, 1]), 100)
  found <- lrisk_minimize(
    rnorm(net$size, sd = 0.05), net$losses, weighted_gradient = net$weighted_gradient,
    control = list(max_iter = 30, tol = 0)
  )
  expect_length(coef(found), 10000)
  expect_lt(found$objective, 0.01 * found$trace$objective[1])
})

test_that("under a falling spectrum it finds the trimmed fit from a start at another minimum", {
  set.seed(4)
  x <- cbind(1, rnorm(50))
  y <- c(10 + 2 * x[1:25, 2] + rnorm(25) / 10, -2 * x[26:50, 2] + rnorm(25) / 2)
  losses <- function(w) drop(x %*% w - y)^2 / 2
  minimize <- function(...) {
    lrisk_minimize(c(0, -2), losses, function(w) drop(x %*% w - y) * x, trimmed(0.5), ...)
  }
  found <- minimize()
  expect_equal(found$objective, lrisk_fit_xy(x[, 2], y, trimmed(0.5))$objective, tolerance = 1e-7)
  expect_match(printed(found), "best local minimum found, reached from [0-9]+ of 50")
  expect_gt(minimize(control = list(starts = 1))$objective, 2 * found$objective)
  expect_error(minimize(smoothing = 1), "`smoothing`", class = "lrisk_unsupported")
})
