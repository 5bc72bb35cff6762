test_that("allocations are the derivatives of the total's risk, and sum to it", {
  withr::local_seed(1)
  x <- matrix(rexp(600), 200, dimnames = list(NULL, c("a", "b (net)", "if")))
  w <- runif(200)
  for (spectrum in list(superquantile(0.8), wang(0.5), esrm(3), trimmed(0.8))) {
    found <- lrisk_allocate(x, spectrum, w)
    slopes <- vapply(1:3, function(j) {
      risk <- function(h) lrisk(rowSums(x) + h * x[, j], spectrum, w)
      (risk(1e-7) - risk(-1e-7)) / 2e-7
    }, 0)
    expect_equal(found$estimate, slopes, tolerance = 1e-6)
    expect_equal(sum(found$estimate), lrisk(rowSums(x), spectrum, w))
    expect_equal(found$benefit, unname(lrisk(x, spectrum, w)) - slopes, tolerance = 1e-5)
    expect_equal(found$share, slopes / sum(slopes), tolerance = 1e-6)
  }
  expect_identical(found$term, colnames(x))
})

test_that("normal lines have their closed form and its standard error", {
  withr::local_seed(1)
  n <- 50000
  sds <- c(1, 2)
  found <- lrisk_allocate(matrix(rnorm(2 * n, sd = rep(sds, each = n)), n), superquantile(0.9))
  slopes <- sds^2 / 5
  q <- qnorm(0.9)
  shortfall <- dnorm(q) / 0.1
  expect_equal(found$estimate, slopes * sqrt(5) * shortfall, tolerance = 0.02)
  # A line is a multiple of the total, and an independent remainder.
  of_total <- 5 * ((0.1 * (1 + q^2) - q * dnorm(q)) / 0.01 - (shortfall - q)^2)
  variances <- slopes^2 * of_total + (sds^2 - 5 * slopes^2) / 0.1
  expect_equal(found$std.error * sqrt(n), sqrt(variances), tolerance = 0.03)
})

test_that("the intervals hold their level", {
  missed <- level_p_values(function() {
    found <- lrisk_allocate(matrix(rgamma(600, rep(1:2, each = 300)), 300), extremile(2))
    truth <- (3 + 15 / 16) / 3
    as.double(found$conf.low[1] <= truth && truth <= found$conf.high[1])
  })
  expect_level(missed)
})

test_that("a line that is a multiple of the total has its interval, also for a series", {
  total <- -diff(log(EuStockMarkets))[, "DAX"]
  columns <- c("estimate", "std.error", "conf.low", "conf.high")
  for (values in list(total, as.numeric(total))) {
    found <- lrisk_allocate(cbind(values / 4, 3 * values / 4), superquantile(0.95))
    expect_equal(4 * unlist(found[1, columns]), unlist(lrisk_ci(values, superquantile(0.95))))
  }
})

test_that("ties, order, missing rows and zero weights change nothing", {
  withr::local_seed(1)
  x <- data.frame(a = rpois(300, 1), b = rpois(300, 3))
  found <- lrisk_allocate(x, superquantile(0.8))
  expect_equal(lrisk_allocate(x[300:1, ], superquantile(0.8)), found)
  more <- rbind(x, c(NA, 1), c(1e6, 0))
  expect_equal(lrisk_allocate(more, superquantile(0.8), c(rep(2, 301), 0), na.rm = TRUE), found)
  hedged <- lrisk_allocate(cbind(x$a, -x$a), superquantile(0.8))
  expect_equal(hedged$estimate, c(1, -1) * mean(x$a))
  expect_identical(hedged$share, c(NA_real_, NA_real_))
})

test_that("given risk weights decide how a tie is shared", {
  x <- cbind(a = c(0, 2, 0), b = c(0, 0, 2))
  expect_equal(allocate_risk(x, superquantile(0.5))$estimate, c(1, 1))
  expect_equal(allocate_risk(x, superquantile(0.5), q = c(0, 0.4, 0.6))$estimate, c(0.8, 1.2))
})

test_that("thin and heavy tails are reported, and bad input is refused", {
  withr::local_seed(1)
  expect_warning(found <- lrisk_allocate(trees, superquantile(0.9)), class = "lrisk_thin_tail")
  expect_true(all(is.na(found$conf.low)))
  heavy <- matrix(runif(4000)^-0.5, 2000)
  expect_warning(lrisk_allocate(heavy, proportional_hazard(0.7)), "beyond the data")
  expect_bad_data(lrisk_allocate(rivers, esrm(1)), "a column for each part")
  expect_bad_data(lrisk_allocate(iris, esrm(1)), "`Species`")
  expect_bad_data(lrisk_allocate(airquality, esrm(1)), "`Ozone` is NA in row 5")
  expect_bad_data(lrisk_allocate(trees[0, ], esrm(1)), "no complete row")
  expect_bad_data(lrisk_allocate(trees, esrm(1), 1:3), "`weights`")
  expect_bad_argument(lrisk_allocate(trees), "`spectrum` is missing")
  expect_bad_argument(lrisk_allocate(trees, esrm(1), levle = 0.9), "`level`")
})

test_that("an allocation prints its benefit, and plots", {
  withr::local_pdf(NULL)
  found <- lrisk_allocate(trees, esrm(1))
  benefit <- sum(lrisk(trees, esrm(1))) - lrisk(rowSums(trees), esrm(1))
  expect_match(printed(found), format(benefit, digits = 4), fixed = TRUE)
  expect_invisible(plot(found))
  expect_gt(par("usr")[4], max(found$conf.high))
  expect_bad_argument(plot(found[1:2]), "lost")
})

test_that("a portfolio is allocated on its own scenarios and on new ones", {
  returns <- diff(log(EuStockMarkets))
  early <- returns[1:500, ]
  portfolios <- list(
    lrisk_portfolio(early, risk_budget = "equal", weights = rep(0:1, 250)),
    lrisk_portfolio(early, cost = 1e-3, current = 0.25, benchmark = early[, "DAX"], upper = 0.5)
  )
  for (portfolio in portfolios) {
    own <- lrisk_allocate(portfolio)
    expect_equal(own$estimate, unname(portfolio$contributions), tolerance = 1e-6)
    expect_true(all(is.na(own$std.error)))
  }
  expect_equal(lrisk_allocate(portfolios[[1]])$share, rep(0.25, 4), tolerance = 1e-6)
  later <- returns[501:1500, ]
  holdings <- coef(portfolios[[1]])
  worst <- order(later %*% holdings)[1:50]
  found <- lrisk_allocate(portfolios[[1]], newdata = later[, 4:1])
  expect_equal(found$estimate, unname(-colMeans(later[worst, ]) * holdings))
  expect_true(all(found$std.error > 0))
})
