returns <- diff(log(as.matrix(as.data.frame(EuStockMarkets))))[1:400, ]

test_that("update() keeps the values that the arguments had", {
  most <- 0.4
  own <- returns
  first <- lrisk_portfolio(own, upper = most, cost = 1e-4, benchmark = c(DAX = 1))
  most <- 1
  rm(own)
  direct <- function(returns, ...) {
    coef(lrisk_portfolio(returns, ..., upper = 0.4, cost = 1e-4, benchmark = c(DAX = 1)))
  }
  expect_identical(coef(update(first, spectrum = esrm(5))), direct(returns, esrm(5)))
  expect_identical(coef(update(first, returns = returns[1:99, -2])), direct(returns[1:99, -2]))
  expect_identical(
    update(first, budget = 0.5, evaluate = FALSE),
    quote(lrisk_portfolio(returns = own, upper = most, benchmark = c(DAX = 1), cost = 1e-4,
                          budget = 0.5))
  )
  expect_bad_argument(update(first, uper = 1), "upper")
})

test_that("values by scenario stay with their scenarios", {
  age <- 0.99^(400:1)
  first <- lrisk_portfolio(returns[, -1], weights = age, benchmark = returns[, 1])
  expect_identical(coef(update(first)), coef(first))
  expect_error(update(first, returns = returns[1:99, -1]), "weights", class = "lrisk_error")
  bare <- update(first, model = FALSE)
  expect_null(bare$returns)
  expect_identical(coef(update(bare)), coef(first))
  returns <- 2 * returns
  expect_error(update(bare), "have changed", class = "lrisk_data_unavailable")
})

test_that("a replicate is the portfolio of the drawn scenarios", {
  portfolio <- lrisk_portfolio(returns, upper = 0.5, min_return = -1)
  drawn <- withr::with_seed(1, lrisk_boot(portfolio, 3))
  streams <- withr::with_seed(1, new_streams(3))
  by_hand <- t(sapply(streams, function(stream) {
    coef(update(portfolio, returns = returns[with_stream(stream, sample(400, replace = TRUE)), ]))
  }))
  expect_equal(drawn$replicates, by_hand, tolerance = 1e-6)
  expect_match(printed(lrisk_boot(portfolio, 3, block = 20)), "400 rows in blocks of 20")
  expect_match(printed(lrisk_boot(portfolio, 3, groups = rep(1:40, each = 10))), "40 groups")
  expect_identical(
    seeded_replicates(portfolio, 4, local_cluster()), seeded_replicates(portfolio, 4)
  )

  demanding <- update(portfolio, upper = 1, min_return = max(colMeans(returns)))
  withr::local_seed(1)
  expect_warning(lrisk_boot(demanding, 20), "`min_return`", class = "lrisk_replicates_failed")
})

test_that("a portfolio is tidied", {
  skip_if_not_installed("generics")
  portfolio <- lrisk_portfolio(returns)
  table <- generics::tidy(portfolio)
  expect_identical(setNames(table$estimate, table$term), coef(portfolio))
  expect_equal(sum(table$contribution), lrisk(-returns %*% coef(portfolio), superquantile(0.95)))
  expect_identical(generics::glance(portfolio)$risk, portfolio$risk)
})

test_that("a summary's held-out figures are those of solving without each block", {
  set.seed(1)
  returns <- matrix(rnorm(100 * 40, sd = 0.01), 100)
  weights <- runif(100)
  solve <- function(rows) {
    lrisk_portfolio(
      returns[rows, ], superquantile(0.9), lower = -0.1, weights = weights[rows], cost = 1e-4,
      current = 1 / 40
    )
  }
  portfolio <- solve(1:100)
  gains <- unlist(lapply(split(1:100, rep(1:4, each = 25)), function(rows) {
    others <- solve(-rows)
    predict(others, returns[rows, ]) - others$costs
  }))
  found <- summary(portfolio, folds = 4)
  expect_equal(
    found$held_out[c("expected_return", "risk")],
    c(
      expected_return = weighted.mean(gains, weights),
      risk = lrisk(-gains, superquantile(0.9), weights)
    ),
    tolerance = 1e-5
  )
  expect_gt(found$held_out[["risk"]], 3 * portfolio$risk)
  expect_match(printed(portfolio), "In-sample")
  expect_match(printed(found), "In-sample +Held out")
  expect_null(summary(portfolio, folds = 0)$held_out)
  expect_bad_argument(summary(portfolio, folds = 1), "`folds`")
})

test_that("a summary says why it has no held-out figures", {
  returns <- diff(log(EuStockMarkets))[1:200, ]
  greedy <- lrisk_portfolio(returns, min_return = max(colMeans(returns)))
  expect_match(printed(summary(greedy)), "no held-out figures. The sample cannot meet")
})
