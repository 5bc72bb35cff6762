# Everything that the package prints. Gaps and counts of steps depend on the machine's rounding.
expect_printed <- function(...) {
  withr::local_seed(1)
  without_gaps <- function(lines) {
    text <- paste(lines, collapse = "\n")
    text <- gsub("(relative\\s+duality|estimated)\\s+gap\\s+(is\\s+)?[-+.e0-9]*[0-9]", "gap", text)
    text <- gsub("gap\\s+after\\s+[0-9,]+\\s+iterations?", "gap", text)
    strsplit(gsub("(largest|:)\\s+gap", "\\1 gap", text), "\n")[[1L]]
  }
  for (call in as.list(substitute(list(...)))[-1L]) {
    result <- suppressWarnings(eval(call, parent.frame()), "lrisk_warning")
    testthat::expect_snapshot(print(result, digits = 3), transform = without_gaps)
  }
}

test_that("fits print as they did", {
  skip_if_not_installed("mgcv")
  expect_printed(
    lrisk_fit(Ozone ~ Temp + Wind, airquality),
    summary(lrisk_fit(stations ~ mag + depth, quakes)),
    lrisk_fit(mpg ~ wt + I(2 * wt), mtcars, esrm(1), weights = gear, smoothing = 0.1),
    lrisk_fit(mpg ~ wt, mtcars, weights = gear), lrisk_fit(mpg ~ wt, mtcars, model = FALSE),
    summary(lrisk_fit(weight ~ Time, ChickWeight, superquantile(0.5), groups = Chick)),
    lrisk_fit(stations ~ mag, quakes, superquantile(0.5), groups = depth > 300),
    lrisk_fit(cbind(ncases, ncontrols) ~ as.integer(agegp), esoph, superquantile(0.1)),
    lrisk_fit(Species ~ Sepal.Length, iris, esrm(1), lambda = 0.01, l1_ratio = 0.5),
    summary(lrisk_fit(stack.loss ~ Air.Flow + Water.Temp, stackloss, trimmed(0.75)))$rows,
    lrisk_fit(rating ~ complaints + advance, attitude, extremile(2), lower = 0),
    summary(lrisk_fit(stations ~ s(mag, k = 4), quakes, uniform())),
    lrisk_fit_xy(as.matrix(cars[1]), cars$dist),
    anova(lrisk_fit(stations ~ mag + depth, quakes, esrm(1))),
    anova(lrisk_fit(stations ~ mag, quakes), lrisk_fit(stations ~ mag + depth, quakes))
  )
})

test_that("shortfalls print as they did", {
  top <- lrisk_shortfall(stations ~ mag, quakes[1:600, ], 0.8, link = "log")
  expect_printed(
    top, summary(top),
    lrisk_shortfall(Ozone ~ Temp, airquality, 0.2, "rockafellar", tail = "lower"),
    lrisk_shortfall(stations ~ mag, quakes, c(0.5, 0.8), link = "log"),
    summary(lrisk_shortfall(dist ~ speed, cars, 0.8)), lrisk_backtest(top, quakes[-(1:600), ]),
    lrisk_cv(top, lambda = c(1, 0), folds = 3), lrisk_compare(top, newdata = quakes[-(1:600), ]),
    lrisk_shortfall(stations ~ mag, quakes, spectrum = wang(0.5), link = "log"),
    anova(lrisk_shortfall(stations ~ mag, quakes, c(0.5, 0.8))),
    lrisk_ci(rivers, superquantile(0.99)), lrisk_allocate(trees, esrm(1)),
    lrisk_backtest(-diff(log(EuStockMarkets))[, 1], 0.024, p = 0.99)
  )
})

test_that("paths, validations and bootstraps print as they did", {
  fit <- lrisk_fit(weight ~ Time, ChickWeight, esrm(1))
  expect_printed(
    lrisk_path(mpg ~ wt + hp, mtcars, list(uniform(), esrm(1)), c(1, 0.1), l1_ratio = 1),
    lrisk_cv(stations ~ mag + depth, quakes, esrm(1), c(1, 0.1, 0), folds = 3),
    lrisk_boot(fit, 9), lrisk_boot(fit, 9, groups = ChickWeight$Chick),
    lrisk_boot(fit, 9, block = 5),
    lrisk_boot(lrisk_fit(cbind(ncases, ncontrols) ~ as.integer(agegp), esoph, esrm(1)), 9),
    lrisk_compare(
      fit, lm = lm(weight ~ Time, ChickWeight), newdata = ChickWeight, spectrum = esrm(1)
    )
  )
})

test_that("the other results print as they did", {
  returns <- diff(log(EuStockMarkets))
  expect_printed(
    lrisk_portfolio(returns, upper = 0.4), summary(lrisk_portfolio(returns, max_risk = 0.019)),
    lrisk_frontier(returns, points = 3), lrisk_kmeans(scale(faithful), rbind(-1:-2, 1:2) / 2),
    lrisk_minimize(c(m = 0), function(w) (rivers - w)^2, function(w) 2 * (w - rivers), esrm(1)),
    lrisk_consistency(qexp, superquantile(0.5), c(20, 40), 20),
    lrisk_study(rexp, list(mean = mean, tail = function(x) lrisk_ci(x, esrm(1))), c(20, 40), 20),
    lrisk_batch_bias(rivers, esrm(1), 4),
    superquantile(0.9), trimmed(0.8), esrm(1), loss_huber(2), risk_constraint(esrm(1), 3),
    linear_constraint(c(a = 1, b = -2), 0, 1)
  )
})

test_that("rolls, audits and the further portfolios print as they did", {
  returns <- diff(log(EuStockMarkets))
  by_magnitude <- function(by, losses) lm(losses ~ mag, by)
  expect_printed(
    lrisk_roll(lrisk_shortfall(DAX ~ SMI, returns, 0.9), returns, 1000, 500),
    lrisk_roll(lrisk_portfolio(returns, cost = 1e-4), returns, 1000, 500),
    lrisk_audit(quakes$stations, quakes[c("mag", "depth")], learner = by_magnitude),
    lrisk_portfolio(returns, risk_budget = "equal"), lrisk_portfolio(returns, max_ratio = TRUE)
  )
})
