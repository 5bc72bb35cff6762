# The interior-point method under limits, caps and groups, and on working sets of the rows. Its
# problems take some tens of steps, where the method that it falls back on takes hundreds.
few_steps <- 45

test_that("portfolios of many assets are GLPK's, with fewer scenarios than assets or more", {
  skip_if_not_installed("Rglpk")
  for (seed in c(2, 4, 7, 9, 11, 12, 13)) {
    given <- many_portfolio(seed)
    given[c("max_ratio", "risk_free")] <- NULL
    found <- do.call(lrisk_portfolio, given)
    own <- judge_holdings(given, coef(found))
    expect_true(found$converged && own$in_bounds && own$outside < 1e-9, label = seed)
    expect_equal(own$objective, simplex_portfolio(given), tolerance = 1e-7, label = seed)
  }
})

test_that("holdings end exactly on their bounds, and a cap is one solve", {
  skip_if_not_installed("Rglpk")
  set.seed(1)
  stressed <- runif(1000) < 0.2
  returns <- ifelse(stressed, -0.2, 0.2) + ifelse(stressed, 2, 1) * matrix(rnorm(1000 * 150), 1000)
  for (cap in list(NULL, 0.4)) {
    given <- list(
      returns = returns / 100, spectrum = superquantile(0.95), lower = 0, upper = 0.02,
      max_risk = if (!is.null(cap)) cap / 100
    )
    found <- do.call(lrisk_portfolio, given)
    holdings <- coef(found)
    expect_equal(
      judge_holdings(given, holdings)$objective, simplex_portfolio(given), tolerance = 1e-8
    )
    expect_lt(found$iterations, few_steps)
    expect_true(any(holdings == 0) && any(holdings == 0.02))
    expect_gt(min(pmin(holdings, 0.02 - holdings)[!holdings %in% c(0, 0.02)]), 1e-6)
  }
  expect_equal(found$risk, 0.004, tolerance = 1e-9)
})

test_that("a wide portfolio that is unbounded, or whose cap is too low, says so", {
  set.seed(1)
  returns <- factor_returns(100, 300)
  expect_error(lrisk_portfolio(returns, lower = NULL, upper = NULL), class = "lrisk_unbounded")
  least <- lrisk_portfolio(returns)$risk
  expect_error(lrisk_portfolio(returns, max_risk = least - 1e-3), "the least risk is")
})

test_that("a quantile regression on merged rows is quantreg's, in awkward data too", {
  skip_if_not_installed("quantreg")
  set.seed(1)
  n <- 5000
  x <- cbind(matrix(rnorm(n * 68), n), rare = rep(1:0, c(7, n - 7)), far = rt(n, 1))
  y <- drop(x[, 1:5] %*% (1:5)) + exp(x[, 1] / 2) * rt(n, 2)
  weights <- exp(rnorm(n))
  for (rows in list(seq_len(n), order(y))) {
    fit <- lrisk_fit_xy(x[rows, ], y[rows], uniform(), loss_quantile(0.8), weights = weights[rows])
    peer <- quantreg::rq.wfit(cbind(1, x), y, 0.8, weights, method = "fn")
    expect_true(fit$converged)
    expect_equal(unname(coef(fit)), unname(peer$coefficients), tolerance = 1e-5)
    expect_lt(fit$iterations, few_steps)
    # A step on all rows takes at least six passes.
    expect_lt(max(fit$trace$passes), 6 * fit$iterations)
  }
})

test_that("working sets change no optimum, and threads no bit", {
  for (seed in c(1:4, 6, 7, 9, 10)) {
    problem <- many_problem(seed)
    fit <- fit_problem(problem, threads = 2)
    whole <- fit_problem(problem, shortcuts = FALSE)
    expect_true(fit$converged && whole$converged, label = seed)
    expect_equal(fit$objective, whole$objective, tolerance = 2e-8, label = seed)
    own <- judge_point(problem, fit, replace(as.matrix(coef(fit)), is.na(coef(fit)), 0))
    expect_true(own$in_bounds && own$outside < 1e-9, label = seed)
    expect_identical(coef(fit_problem(problem, threads = 1)), coef(fit))
  }
})

test_that("the worst groups' absolute errors are those of the linear programme", {
  skip_if_not_installed("Rglpk")
  set.seed(1)
  x <- matrix(rnorm(200 * 40), 200)
  y <- rowSums(x[, 1:4]) + rt(200, 3)
  groups <- sample(rep_len(1:50, 200))
  # The variables are the coefficients, the threshold, the rows' errors and the groups' excesses.
  none <- matrix(0, 200, 50)
  rows <- rbind(
    cbind(1, x, 0, diag(200), none), cbind(-1, -x, 0, diag(200), none),
    cbind(matrix(0, 50, 41), 1, -outer(1:50, groups, "==") / 4, diag(50))
  )
  solved <- Rglpk::Rglpk_solve_LP(
    c(numeric(41), 1, numeric(200), rep(1 / 10, 50)), rows, rep(">=", 450), c(y, -y, numeric(50)),
    list(lower = list(ind = 1:42, val = rep(-Inf, 42)))
  )
  fit <- lrisk_fit_xy(x, y, superquantile(0.8), "absolute", groups = groups)
  expect_equal(fit$objective, solved$optimum, tolerance = 1e-8)
  expect_lt(fit$iterations, few_steps)
})

test_that("a cap on a portfolio of many heavy-tailed scenarios is met in one solve", {
  set.seed(1)
  returns <- factor_returns(10000, 60)
  cap <- 1.1 * lrisk_portfolio(returns)$risk
  capped <- lrisk_portfolio(returns, max_risk = cap)
  expect_true(capped$converged)
  expect_lt(capped$iterations, few_steps)
  # The least risk for that return is another route to the same point of the frontier.
  expect_equal(
    lrisk_portfolio(returns, min_return = capped$expected_return)$risk, cap, tolerance = 1e-7
  )
})
