stocks <- diff(log(EuStockMarkets))
cvar <- function(holdings, returns = stocks) {
  reference_risk(-drop(returns %*% holdings), superquantile(0.95))
}

test_that("the optima of the four indices are those of the linear programme", {
  expect_equal(cvar(coef(lrisk_portfolio(stocks))), 0.0167644196, tolerance = 5e-9)
  spread <- lrisk_portfolio(stocks, upper = 0.4)
  expect_equal(spread$risk, 0.0180602645, tolerance = 5e-9)
  expect_identical(max(coef(spread)), 0.4)
  expect_equal(lrisk_portfolio(stocks, min_return = 7e-4)$risk, 0.0188887468, tolerance = 5e-9)
  best <- lrisk_portfolio(stocks, max_risk = 0.019)
  expect_equal(mean(stocks %*% coef(best)), 0.00070565182, tolerance = 5e-9)
  expect_lte(cvar(coef(best)), 0.019 + 1e-12)
  expect_true(best$converged)
  expect_identical(
    coef(lrisk_portfolio(stocks, max_risk = 1)), c(DAX = 0, SMI = 1, CAC = 0, FTSE = 0)
  )
})

test_that("random portfolios of every kind match GLPK", {
  skip_if_not_installed("Rglpk")
  # The last seeds once stalled at a vertex, or were called infeasible or unbounded.
  for (seed in c(1:30, 60, 108, 123, 213, 217, 389, 1248)) {
    given <- random_portfolio(seed)
    optimum <- simplex_portfolio(given)
    if (is.na(optimum)) {
      expect_error(do.call(lrisk_portfolio, given), class = "lrisk_unbounded")
      next
    }
    found <- do.call(lrisk_portfolio, given)
    own <- judge_holdings(given, coef(found))
    expect_true(found$converged && own$in_bounds && own$outside < 1e-10, label = seed)
    expect_lt(abs(own$objective - optimum), 1e-7 * max(abs(optimum), 1e-5))
    expect_equal(c(found$risk, found$expected_return), c(own$risk, own$return))
    expect_equal(sum(found$contributions), own$risk)
  }
})

test_that("a cap on a second risk matches GLPK", {
  skip_if_not_installed("Rglpk")
  given <- list(
    returns = stocks[1:200, ], spectrum = superquantile(0.8), lower = 0, upper = 1,
    constraints = list(worst = risk_constraint(superquantile(1), 0.04))
  )
  expect_equal(do.call(lrisk_portfolio, given)$risk, simplex_portfolio(given), tolerance = 1e-7)
  given$max_risk <- 0.0095
  best <- do.call(lrisk_portfolio, given)
  expect_equal(best$expected_return, simplex_portfolio(given), tolerance = 1e-7)
  expect_lte(max(-predict(best)), 0.04 + 1e-10)
})

test_that("the worst-case weights prove the optimum, and a short run's gap is a bound", {
  set.seed(1)
  returns <- factor_returns(12000, 30)
  for (spectrum in list(superquantile(0.95), extremile(10))) {
    found <- lrisk_portfolio(returns, spectrum, upper = 0.1)
    q <- weights(found, type = "risk")
    expect_lt(reference_excess(q, spectrum, rep(1 / 12000, 12000)), 1e-12)
    # Under those weights the best holdings are a tenth in each of the ten best assets.
    expect_equal(mean(sort(-drop(q %*% returns))[1:10]), found$risk, tolerance = 2e-8)
  }
  expect_warning(
    short <- lrisk_portfolio(returns, spectrum, upper = 0.1, control = lrisk_control(max_iter = 4)),
    class = "lrisk_not_converged"
  )
  expect_gt(short$risk, found$risk)
  expect_lte(short$risk * (1 - short$gap), found$risk)
  expect_equal(sum(short$contributions), short$risk)
})

test_that("shadow prices are derivatives of the risk, or of the return", {
  slope <- function(name, at, field, ...) {
    ends <- lapply(
      at + c(-1e-8, 1e-8),
      function(x) do.call(lrisk_portfolio, c(list(stocks, ...), setNames(list(x), name)))
    )
    (ends[[2]][[field]] - ends[[1]][[field]]) / 2e-8
  }
  price <- function(found, name) found$binding$shadow_price[found$binding$constraint == name]
  target <- lrisk_portfolio(stocks, min_return = 7e-4)
  expect_equal(price(target, "min_return"), slope("min_return", 7e-4, "risk"), tolerance = 1e-5)
  expect_equal(
    price(target, "budget"), slope("budget", 1, "risk", min_return = 7e-4), tolerance = 1e-5
  )
  capped <- lrisk_portfolio(stocks, max_risk = 0.019)
  expect_equal(
    price(capped, "max_risk"), slope("max_risk", 0.019, "expected_return"), tolerance = 1e-5
  )
})

test_that("contributions, the value at risk and predictions are what they say", {
  found <- lrisk_portfolio(stocks, extremile(10), upper = 0.4)
  holdings <- coef(found)
  risk <- function(w) reference_risk(-drop(stocks %*% w), extremile(10))
  euler <- vapply(1:4, function(j) {
    (risk(holdings * (1 + 1e-4 * (1:4 == j))) - risk(holdings * (1 - 1e-4 * (1:4 == j)))) / 2e-4
  }, 0)
  expect_equal(summary(found)$assets$contribution, euler, tolerance = 1e-4)
  expect_equal(found$value_at_risk, quantile(-stocks %*% holdings, 0.95, type = 1, names = FALSE))
  expect_equal(predict(found), drop(stocks %*% holdings))
  later <- as.data.frame(stocks[1:3, 4:1])
  later$DAX[2] <- NA
  later$note <- "ignored"
  expect_equal(unname(predict(found, later)), replace(predict(found)[1:3], 2, NA))
  expect_equal(predict(found, stocks[1, ]), predict(found)[1])
  expect_error(predict(found, stocks[, 1:3]), "FTSE")
  expect_error(predict(found, new_data = stocks), "new_data")
  expect_output(print(found), "Expected return.*Value at risk, 95%.*Risk.*Converged")
  expect_output(print(summary(found)), "contribution")
})

test_that("every container of returns, and any units, give the same portfolio", {
  skip_if_not_installed("xts")
  expected <- lrisk_portfolio(stocks, upper = c(FTSE = 0.5))
  plain <- matrix(stocks, ncol = 4, dimnames = dimnames(stocks))
  dated <- xts::xts(plain, as.Date("2000-01-01") + seq_len(nrow(plain)))
  for (returns in list(plain, as.data.frame(plain), dated, 100 * plain, 1e-8 * plain)) {
    expect_equal(coef(lrisk_portfolio(returns, upper = c(FTSE = 0.5))), coef(expected))
  }
  money <- lrisk_portfolio(stocks, upper = c(1e6, 1e6, 1e6, 5e5), budget = 1e6)
  expect_equal(coef(money), 1e6 * coef(expected))
})

test_that("probabilities are repeated scenarios", {
  counts <- rep_len(c(0, 1, 3), 300)
  weighted <- lrisk_portfolio(stocks[1:300, ], weights = counts)
  repeated <- lrisk_portfolio(stocks[rep(1:300, counts), ])
  fields <- c("coefficients", "risk", "value_at_risk", "expected_return")
  expect_equal(weighted[fields], repeated[fields])
  expect_identical(unique(weights(weighted, type = "risk")[counts == 0]), 0)
})

test_that("a benchmark that can be held is matched, and dear trades are not made", {
  index <- c(DAX = 0.2, CAC = 0.3, FTSE = 0.5)
  for (benchmark in list(index, c(0.2, 0, 0.3, 0.5), drop(stocks[, names(index)] %*% index))) {
    tracker <- lrisk_portfolio(stocks, benchmark = benchmark)
    expect_equal(coef(tracker)[names(index)], index, tolerance = 1e-8)
    expect_true(tracker$converged)
  }
  kept <- lrisk_portfolio(stocks, current = index, cost = 0.05)
  expect_identical(coef(kept)[names(index)], index)
  forced <- lrisk_portfolio(stocks, current = index, cost = 0.05, upper = 0.4)
  expect_equal(forced$costs, 0.01)
  expect_identical(forced$binding[forced$binding$side == "upper", "constraint"], "FTSE")
})

test_that("prices, dates and gaps in place of returns are named", {
  expect_error(
    lrisk_portfolio(EuStockMarkets), "`DAX`.*look like prices", class = "lrisk_not_returns"
  )
  expect_error(lrisk_portfolio(EuStockMarkets / 1e5), "look like prices")
  frame <- as.data.frame(stocks)
  expect_error(
    lrisk_portfolio(cbind(frame, gold = EuStockMarkets[-1, 1])), "`gold` look like prices"
  )
  days <- as.Date("2000-01-01") + seq_len(nrow(frame))
  expect_error(lrisk_portfolio(cbind(day = days, frame)), "`day` holds")
  expect_error(lrisk_portfolio(cbind(day = format(days), frame)), "`day` holds")
  expect_error(
    lrisk_portfolio(cbind(day = as.numeric(format(days, "%Y%m%d")), frame)),
    "`day` seems to hold dates"
  )
  expect_error(lrisk_portfolio(1 + stocks), "gross returns", class = "lrisk_not_returns")
  expect_error(
    lrisk_portfolio(stocks, benchmark = EuStockMarkets[-1, 1]), "`benchmark` look like prices"
  )
  expect_error(predict(lrisk_portfolio(stocks), EuStockMarkets), class = "lrisk_not_returns")
  expect_error(lrisk_portfolio(replace(stocks, 1, NA)), "`DAX` is NA in row 1")
  cash <- 1e-4 * (2 + sin(seq_len(nrow(frame)) / 200))
  expect_silent(lrisk_portfolio(cbind(frame, cash)))
})

test_that("what cannot be had says why", {
  error <- expect_error(lrisk_portfolio(stocks, upper = 0.2), class = "lrisk_infeasible")
  expect_setequal(error$constraints, c("budget", colnames(stocks)))
  expect_error(
    lrisk_portfolio(stocks, min_return = 0.01), "`min_return` >= 0.01.*at most 0.0008178997"
  )
  expect_error(lrisk_portfolio(stocks, max_risk = 0.01), "least risk is 0.01676442")
  expect_error(
    lrisk_portfolio(stocks, max_risk = 0.018, min_return = 7e-4), "`max_risk`.*`min_return`"
  )
  expect_error(lrisk_portfolio(stocks[1:3, ], lower = -Inf, upper = Inf), class = "lrisk_unbounded")
  expect_error(lrisk_portfolio(stocks, cost = -1), "negative")
  expect_error(lrisk_portfolio(stocks, upper = c(DOW = 1)), "the assets are")
  expect_error(lrisk_portfolio(stocks, benchmark = 1:7), "1,859 scenarios")
  expect_error(lrisk_portfolio(stocks, maxrisk = 1), "Did you mean `max_risk`")
  expect_error(lrisk_portfolio(matrix(0, 2, 4001)), class = "lrisk_too_large")
})

test_that("a frontier's points are the portfolios of their returns", {
  frontier <- lrisk_frontier(stocks, points = 5, upper = 0.6, current = 0.25, cost = 1e-5)
  expect_true(frontier$converged)
  expect_equal(diff(frontier$points$expected_return, differences = 2), numeric(3))
  for (k in 1:5) {
    target <- frontier$points$expected_return[k]
    alone <- lrisk_portfolio(stocks, upper = 0.6, current = 0.25, cost = 1e-5, min_return = target)
    expect_equal(frontier$points$risk[k], alone$risk, tolerance = 1e-8)
  }
  expect_equal(coef(frontier)[, 5], c(DAX = 0.4, SMI = 0.6, CAC = 0, FTSE = 0))
  expect_equal(predict(frontier, stocks[1:9, ]), stocks[1:9, ] %*% coef(frontier))
  part <- lrisk_frontier(stocks, points = 2, min_return = 7e-4, max_risk = 0.019)
  expect_equal(part$points$risk, c(0.0188887468, 0.019))
  expect_true(
    all(diff(lrisk_frontier(stocks, points = 3, lower = NULL, upper = NULL)$points$risk) > 0)
  )
  expect_identical(nrow(lrisk_frontier(stocks[, 1])$points), 1L)
  expect_output(print(frontier), "A frontier of 5 portfolios")
  withr::local_pdf(NULL)
  plot(frontier)
  expect_equal(mean(par("usr")[1:2]), mean(range(frontier$points$risk)))
  expect_invisible(plot(frontier, type = "holdings"))
})

test_that("the plot of a portfolio spans its holdings and their shares of the risk", {
  short <- lrisk_portfolio(stocks, lower = -1)
  withr::local_pdf(NULL)
  expect_invisible(plot(short, main = "Four indices"))
  spanned <- range(summary(short)$assets[c("holding", "share")])
  expect_equal(par("usr")[3:4], spanned, tolerance = 0.02)
})
