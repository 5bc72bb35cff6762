returns <- diff(log(as.matrix(as.data.frame(EuStockMarkets))))[1:500, ]

test_that("a cap on turnover moves what it may from the riskiest asset to the safest", {
  portfolio <- lrisk_portfolio(returns, current = 0.25, max_turnover = 0.2)
  expect_equal(unname(coef(portfolio)), c(0.25, 0.25, 0.15, 0.35))
  expect_equal(portfolio$turnover, 0.2)
  expect_identical(portfolio$binding$constraint, c("budget", "max_turnover"))
  loose <- update(portfolio, max_turnover = 1.9, lower = -1, max_gross = 3)
  expect_identical(loose$binding$constraint, "budget")
  expect_error(update(portfolio, upper = c(DAX = 0.1)), "max_turnover", class = "lrisk_infeasible")
  expect_error(lrisk_portfolio(returns, max_gross = 0.9), "max_gross", class = "lrisk_infeasible")
  expect_bad_argument(lrisk_portfolio(returns, max_turnover = 0.2), "`current`")
})

test_that("expected returns, caps on trading and the greatest ratio are GLPK's", {
  skip_if_not_installed("Rglpk")
  for (seed in 1:16) {
    given <- extended_portfolio(seed, sizes = c(31, 60), widths = c(3, 8))
    optimum <- simplex_portfolio(given)
    if (is.na(optimum)) {
      expect_error(do.call(lrisk_portfolio, given), class = "lrisk_unbounded")
      next
    }
    portfolio <- do.call(lrisk_portfolio, given)
    own <- judge_holdings(given, coef(portfolio))
    expect_equal(c(own$objective, portfolio$objective), rep(optimum, 2), tolerance = 1e-7)
    expect_true(portfolio$converged && own$in_bounds && own$outside < 1e-9)
  }
})

test_that("expected returns replace the means that they name, everywhere", {
  views <- c(CAC = 0.002)
  frontier <- lrisk_frontier(returns, expected = views, points = 3)
  expect_equal(coef(frontier)[, 3], c(DAX = 0, SMI = 0, CAC = 1, FTSE = 0))
  portfolio <- lrisk_portfolio(returns, expected = views, min_return = 0.001)
  means <- replace(colMeans(returns), "CAC", 0.002)
  expect_equal(sum(means * coef(portfolio)), 0.001)
  expect_equal(summary(portfolio, folds = 0)$assets$mean_return, unname(means))
  expect_identical(coef(update(portfolio, returns = returns[, 4:1]))["CAC"] > 0, c(CAC = TRUE))
  expect_bad_argument(lrisk_portfolio(returns, expected = c(CAK = 0.002)), "CAK")
})

test_that("the ratio's shadow prices are its rates of change", {
  best <- lrisk_portfolio(returns, extremile(5), max_ratio = TRUE, risk_free = 1e-4, upper = 0.6)
  price <- function(name) best$binding$shadow_price[best$binding$constraint == name]
  rate <- function(...) (update(best, ...)$ratio - best$ratio) / 1e-5
  expect_equal(price("SMI"), rate(upper = 0.6 + 1e-5), tolerance = 1e-3)
  expect_equal(price("budget"), rate(budget = 1 + 1e-5), tolerance = 1e-3)
  expect_match(printed(summary(best, folds = 2)), "Maximises the ratio .* above 1e-04 .* Ratio")
})

test_that("a ratio that has no maximum is refused", {
  best <- function(...) lrisk_portfolio(..., max_ratio = TRUE)
  expect_error(best(returns, risk_free = 0.02), "at most", class = "lrisk_infeasible")
  expect_error(best(cbind(returns, cash = 1e-4)), "cash", class = "lrisk_unbounded")
  expect_error(
    best(returns, risk_free = 0.01, lower = NULL, upper = NULL), "rising", class = "lrisk_unbounded"
  )
  expect_bad_argument(best(returns, budget = NULL), "`budget`")
})

test_that("risk budgets are met, under any convex spectrum", {
  skip_if_not_installed("Rglpk")
  withr::local_seed(1)
  spectra <- list(superquantile(0.8), superquantile(1), extremile(5), esrm(4))
  for (spectrum in spectra) {
    given <- list(
      returns = factor_returns(25, 6), spectrum = spectrum, risk_budget = prop.table(rexp(6)^3)
    )
    portfolio <- do.call(lrisk_portfolio, given)
    own <- judge_budgets(given, portfolio)
    expect_true(portfolio$converged && own$admissible)
    expect_lt(max(own$shares, own$excess), 1e-7)
    expect_equal(unname(portfolio$contributions / portfolio$risk), given$risk_budget)
  }
})

test_that("budgets are met to the tolerance where the steps' own gaps are already tiny", {
  skip_if_not_installed("Rglpk")
  for (seed in c(176, 234, 312, 369)) {
    given <- budgeted_problem(seed)
    own <- judge_budgets(given, do.call(lrisk_portfolio, given))
    expect_lt(max(own$shares, own$excess), 1e-8)
  }
})

test_that("a custom spectrum has the aims of the one that it copies", {
  for (aim in list(list(risk_budget = 1:4), list(max_ratio = TRUE, lower = -1, max_gross = 1.5))) {
    holdings <- function(spectrum) coef(do.call(lrisk_portfolio, c(list(returns, spectrum), aim)))
    copy <- custom_spectrum(function(t) t^4)
    expect_equal(holdings(copy), holdings(extremile(5)), tolerance = 1e-5)
  }
})

test_that("parity among multiples of one asset holds their inverses", {
  parity <- lrisk_portfolio(returns[, 1] %o% c(1, 2, 4), risk_budget = "equal", budget = 0.7)
  expect_equal(unname(coef(parity)), c(0.4, 0.2, 0.1))
})

test_that("risk budgets go with names, benchmarks and refits, or say why not", {
  shares <- function(portfolio) portfolio$contributions / portfolio$risk
  two <- lrisk_portfolio(cbind(returns, cash = 0), risk_budget = c(FTSE = 3, SMI = 1))
  expect_equal(unname(shares(two)), c(0, 0.25, 0, 0.75, 0))
  tracking <- lrisk_portfolio(returns[, -1], risk_budget = "equal", benchmark = returns[, 1])
  expect_equal(unname(shares(tracking)), rep(1 / 3, 3))
  parity <- lrisk_portfolio(returns, risk_budget = "equal")
  expect_equal(unname(shares(update(parity, returns = returns[, -1]))), rep(1 / 3, 3))
  expect_true(all(withr::with_seed(1, lrisk_boot(parity, 3))$replicates > 0.1))
  infeasible <- function(code, pattern) expect_error(code, pattern, class = "lrisk_infeasible")
  infeasible(update(parity, returns = cbind(returns, cash = 0)), "`cash` has no risk")
  infeasible(update(parity, returns = cbind(returns, hedge = -returns[, 1])), "some mix")
  infeasible(update(parity, upper = 0.25), "FTSE")
  infeasible(update(parity, current = 0.25, max_turnover = 0.01), "max_turnover")
  expect_bad_argument(update(parity, max_ratio = TRUE), "takes no `max_ratio`")
  expect_bad_argument(update(parity, risk_budget = c(1, -1, 1, 1)), "not negative")
  expect_warning(
    update(parity, control = lrisk_control(max_iter = 0)), class = "lrisk_not_converged"
  )
})
