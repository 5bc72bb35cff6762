prices <- as.matrix(as.data.frame(EuStockMarkets))[1:301, ]
returns <- prices[-1, ] / prices[-301, ] - 1

# The returns after costs of a fund that counts its units of each asset.
by_units <- function(choose, window, step, cost, start = numeric(4)) {
  units <- start / prices[window + 1, ]
  sapply((window + 1):300, function(day) {
    value <- units * prices[day, ]
    held <- target <- if (any(value != 0)) value / sum(value) else value
    if ((day - window - 1) %% step == 0) target <- choose((day - window):(day - 1), held)
    units <<- target / prices[day, ]
    sum(units * prices[day + 1, ]) - 1 - sum(cost * abs(target - held))
  })
}

test_that("holdings drift, pay their costs and are the next refit's current ones", {
  cases <- list(
    list(), list(cost = 1e-4), list(current = 0.25, max_turnover = 0.1, cost = c(1, 2, 0, 1) / 1e4),
    list(risk_budget = "equal", cost = 1e-3), list(weights = 0.99^(200:1), upper = 0.5)
  )
  for (case in cases) {
    solve <- function(rows, ...) {
      do.call(lrisk_portfolio, c(list(returns[rows, ]), modifyList(case, list(...))))
    }
    roll <- lrisk_roll(solve(1:200), returns, 200, 30)
    fund <- function(choose) {
      by_units(choose, 200, 30, c(case$cost, 0)[seq_len(max(length(case$cost), 1))],
               rep(max(case$current, 0), 4))
    }
    own <- fund(function(rows, held) coef(solve(rows, current = held)))
    expect_equal(roll$predictions$return, own, tolerance = 1e-6)
    expect_equal(roll$predictions$equal, fund(function(...) rep(0.25, 4)))
    expect_lte(max(roll$predictions$turnover), min(case$max_turnover, 2) + 1e-10)
    expect_equal(rowSums(roll$holdings), rep(1, 100))
  }
  table <- lrisk_compare(roll, spectrum = superquantile(0.8))
  expect_identical(table$model, c("roll", "equal"))
  expect_equal(table$risk[1], lrisk(-own, superquantile(0.8)), tolerance = 1e-6)
  expect_match(printed(roll), "4 of 4 converged")
})

test_that("later returns change no earlier holding", {
  portfolio <- lrisk_portfolio(returns, cost = 1e-4, benchmark = c(DAX = 1), upper = 0.4)
  altered <- returns
  altered[251:300, ] <- 5 * returns[1:50, 4:1]
  rolls <- lapply(list(returns, altered), function(data) lrisk_roll(portfolio, data, 200, 10))
  expect_identical(rolls[[2]]$holdings[1:51, ], rolls[[1]]$holdings[1:51, ])
  expect_identical(rolls[[2]]$predictions[1:50, ], rolls[[1]]$predictions[1:50, ])
  expect_false(identical(rolls[[2]]$holdings, rolls[[1]]$holdings))
})

test_that("a function of the returns rolls in the same way, from a table with dates", {
  rule <- function(past) prop.table(1 / apply(past, 2, var))
  table <- data.frame(day = format(as.Date("2020-01-01") + 1:300), returns)
  roll <- lrisk_roll(rule, table, 200, 30, cost = 1e-3)
  expect_equal(
    roll$predictions$return, by_units(function(rows, held) rule(returns[rows, ]), 200, 30, 1e-3)
  )
  withr::local_pdf(NULL)
  plot(roll)
  expect_equal(mean(par("usr")[1:2]), mean(as.double(as.Date(table$day[201:300]))))
  expect_error(lrisk_roll(function(past) "all", returns, 200, 50), class = "lrisk_refits_failed")
})

test_that("values by scenario are cut to each window, and a budget is the unit", {
  portfolio <- lrisk_portfolio(returns[1:200, -1], benchmark = returns[1:200, 1])
  weights <- rep(0:2, 100)
  roll <- lrisk_roll(portfolio, returns, 200, 50, benchmark = returns[, 1], weights = weights)
  last <- 51:250
  direct <- lrisk_portfolio(
    returns[last, -1], benchmark = returns[last, 1], weights = weights[last]
  )
  expect_equal(coef(roll)[2, ], coef(direct))
  expect_bad_argument(lrisk_roll(portfolio, returns, 200, 50), "`benchmark`")
  plain <- lrisk_portfolio(returns, cost = 1e-4)
  expect_equal(
    lrisk_roll(plain, returns, 200, 50, budget = 100, upper = 100)$predictions$return,
    100 * lrisk_roll(plain, returns, 200, 50)$predictions$return
  )
})

test_that("a portfolio that cannot be refitted is held, and one that is lost ends the roll", {
  best <- sapply(c(0, 50), function(shift) max(colMeans(returns[shift + 1:200, ])))
  portfolio <- lrisk_portfolio(returns[1:200, ], min_return = mean(best))
  expect_warning(roll <- lrisk_roll(portfolio, returns, 200, 50), class = "lrisk_refits_failed")
  expect_identical(is.na(roll$refits$error), c(TRUE, FALSE))
  expect_identical(roll$predictions$turnover[51], 0)
  expect_bad_data(lrisk_roll(portfolio, 100 * returns, 200), "fractions")
  expect_error(lrisk_roll(function(past) c(DAX = 500), returns, 200), class = "lrisk_ruined")
})
