returns <- diff(log(EuStockMarkets))[1:500, ]

expect_not_returns <- function(x, pattern) {
  testthat::expect_error(lrisk_portfolio(x), pattern, class = "lrisk_not_returns")
}

test_that("codes for missing returns are refused by name, in percent and as fractions", {
  for (code in c(-99.99, -999, -99, 9999)) {
    coded <- 100 * returns
    coded[1:6, "FTSE"] <- code
    expect_not_returns(coded, paste0("`FTSE` is ", code, " in 6 rows"))
  }
  coded[, "FTSE"] <- replace(100 * returns[, "FTSE"], 1:490, -99.99)
  expect_not_returns(coded / 100, "-0.9999 in 490 rows")
  expect_not_returns(replace(returns, 7, -66), "`DAX` is -66 in 1 row, from row 7")
  expect_bad_data(predict(lrisk_portfolio(returns), coded), "code for a missing return")
  expect_bad_data(lrisk_portfolio(100 * returns[, 1:3], benchmark = coded[, 4]), "code")
})

test_that("indices, calendar columns, prices and gross returns are refused", {
  days <- as.Date("2001-01-01") + 1:500
  others <- list(
    0:499, 500:1, -250:249, rep(1:5, 100), rep(0:6, length.out = 500), rep(0:1, 250),
    as.numeric(format(days, "%Y")), as.numeric(format(days, "%m")), as.numeric(days)
  )
  for (column in others) {
    for (unit in c(1, 100)) expect_not_returns(cbind(X = column, unit * returns), "^`X` seems")
  }
  expect_not_returns(cbind(returns, year = 2020), "`year`")
  prices <- EuStockMarkets[1:500, ]
  prices[1:450, "DAX"] <- 0
  expect_not_returns(prices, "look like prices")
  expect_not_returns(cbind(returns, new = prices[, "DAX"]), "`new` look like prices")
  expect_not_returns(withr::with_seed(1, prices[sample(500), -1]), "No scenario has a loss")
  for (unit in c(1, 100)) expect_not_returns(unit * (1 + returns[1:20, ]), "gross returns")
})

test_that("cash, crashes and small tables of gains are returns", {
  bills <- seq(0.45, 0.01, length.out = 500)
  ordinary <- list(
    cbind(returns, cash = 1e-4), cbind(100 * returns, cash = 5), cbind(100 * returns, bills),
    cbind(returns, cash = 0), replace(returns, 9, -1), replace(returns, 9, -0.99),
    replace(100 * returns, 9, -99), replace(100 * returns, 1:3, -9.99), round(1e6 * returns),
    round(100 * returns), rbind(c(5, 3), c(12, 4), c(2, 6), c(9, 5))
  )
  for (x in ordinary) expect_true(expect_silent(lrisk_portfolio(x))$converged)
})

test_that("missing returns are counted, with the remedy", {
  expect_bad_data(lrisk_portfolio(cbind(returns, X = NA)), "`X` is empty")
  short <- replace(returns, c(1:30, 501:520), NA)
  expect_bad_data(
    lrisk_portfolio(short), "50 missing values, in `DAX` and `SMI`.*na.omit.*470 rows"
  )
})

test_that("holdings in money are refused unless the budget is in money too", {
  money <- c(2e4, 1e4, 3e4, 4e4)
  expect_bad_argument(lrisk_portfolio(returns, current = money, cost = 0.001), "amounts of money")
  expect_bad_argument(lrisk_portfolio(returns, benchmark = money / 1e3), "percentages")
  expect_equal(
    coef(lrisk_portfolio(returns, current = money, cost = 0.001, budget = 1e5, upper = 1e5)) / 1e5,
    coef(lrisk_portfolio(returns, current = money / 1e5, cost = 0.001))
  )
})

test_that("a portfolio of cash has no risk to share out", {
  assets <- summary(lrisk_portfolio(cbind(returns, cash = 0)))$assets
  expect_identical(assets$holding, c(0, 0, 0, 0, 1))
  expect_identical(assets$share, numeric(5))
})

test_that("a limit is accepted as it was printed, and a tail's share is not taken for its level", {
  for (rows in list(1:500, 1:300, 101:400, 201:500)) {
    greatest <- max(colMeans(returns[rows, ]))
    least <- lrisk_portfolio(returns[rows, ])$risk
    for (digits in c(4, 7)) {
      top <- lrisk_portfolio(returns[rows, ], min_return = signif(greatest, digits))
      expect_equal(top$expected_return, greatest, tolerance = 10^(1 - digits))
      safest <- lrisk_portfolio(returns[rows, ], max_risk = signif(least, digits))
      expect_equal(safest$risk, least, tolerance = 10^(1 - digits))
    }
    expect_error(lrisk_portfolio(returns[rows, ], min_return = 1.001 * greatest), "at most")
  }
  expect_bad_argument(lrisk_portfolio(returns, 0.05), "superquantile\\(0.95\\)")
})

test_that("everything in one asset is an ordinary start or benchmark, under tight bounds too", {
  withr::local_seed(1)
  wide <- matrix(rnorm(2000), 100, dimnames = list(NULL, letters[1:20])) / 100
  spread <- lrisk_portfolio(wide, upper = 0.1, current = c(a = 1), cost = 0.001)
  expect_equal(spread$costs, 0.001 * 2 * (1 - coef(spread)[["a"]]))
  expect_equal(
    lrisk_portfolio(wide, upper = 0.1, benchmark = c(a = 1))$risk,
    lrisk_portfolio(wide, upper = 0.1, benchmark = wide[, "a"])$risk
  )
})
