returns <- diff(log(EuStockMarkets))[1:500, ]

# Each takes a named vector.
containers <- list(
  vector = identity, list = as.list, column = function(x) cbind(value = x),
  row = function(x) rbind(value = x), array = function(x) array(x, dimnames = list(names(x))),
  frame = function(x) data.frame(value = x),
  wide_frame = function(x) data.frame(as.list(x), check.names = FALSE),
  long_frame = function(x) data.frame(label = names(x), value = unname(x)),
  tibble = function(x) tibble::tibble(label = factor(names(x)), value = unname(x)),
  Matrix = function(x) Matrix::Matrix(cbind(value = x)),
  xts = function(x) xts::xts(t(x), as.Date("2020-01-01"))
)

test_that("values by coefficient, asset or constraint are matched by name in every container", {
  for (package in c("tibble", "Matrix", "xts")) skip_if_not_installed(package)
  assets <- c(DAX = 0.4, SMI = 0.3, CAC = 0.2, FTSE = 0.1)
  slopes <- c(wt = -2, hp = -0.02, qsec = 0.1)
  sectors <- rbind(euro = c(DAX = 1, SMI = 0, CAC = 1, FTSE = 0), other = c(0, 1, 0, 1))
  holdings <- function(...) coef(lrisk_portfolio(returns, ...))
  fit <- function(...) coef(lrisk_fit(mpg ~ wt + hp + qsec, mtcars, esrm(1), ...))
  unsolved <- lrisk_control(tol = 0, max_iter = 0)
  cases <- list(
    list(assets, function(x) holdings(upper = x, budget = 0.9)),
    list(assets / 2, function(x) holdings(lower = x)),
    list(assets, function(x) holdings(current = x, cost = 0.001)),
    list(assets / 100, function(x) holdings(current = 0.25, cost = x)),
    list(assets, function(x) holdings(benchmark = x, upper = 0.35)),
    list(assets, function(x) holdings(constraints = linear_constraint(x, lower = 0.3))),
    list(c(euro = 0.8, other = 0.3), function(x) {
      holdings(constraints = linear_constraint(sectors, upper = x))
    }),
    list(slopes, function(x) fit(lower = x)), list(slopes, function(x) fit(upper = x)),
    list(abs(slopes), function(x) fit(lambda = 1, penalty_factor = x)),
    list(slopes, function(x) fit(constraints = linear_constraint(x, 1, 1))),
    list(c("(Intercept)" = 30, slopes), function(x) fit(start = x, control = unsolved)),
    list(c(a = 1, b = 3), function(x) mix_spectra(a = uniform(), b = esrm(1), weights = x)$weight)
  )
  for (case in cases) {
    values <- case[[1L]]
    expected <- case[[2L]](unname(values))
    expect_false(isTRUE(all.equal(case[[2L]](unname(rev(values))), expected)))
    for (contain in containers) {
      expect_equal(case[[2L]](contain(rev(values))), expected)
      expect_bad_argument(
        case[[2L]](contain(stats::setNames(values, c(names(values)[-1L], "typo")))), "`typo`"
      )
    }
  }
})

test_that("named limits give the known holdings", {
  holdings <- function(...) unname(round(coef(lrisk_portfolio(returns, ...)), 6))
  sectors <- rbind(euro = c(DAX = 1, SMI = 0, CAC = 1, FTSE = 0), other = c(0, 1, 0, 1))
  expect_equal(
    holdings(constraints = linear_constraint(sectors, upper = c(other = 0.3, euro = 0.8))),
    c(0.676548, 0.014779, 0.023452, 0.285221)
  )
  sectors <- rbind(euro = sectors[1, ], swiss = c(0, 1, 0, 0), uk = c(0, 0, 0, 1))
  expect_equal(
    holdings(constraints = linear_constraint(sectors, upper = c(uk = 0.4))),
    c(0.110271, 0.489729, 0, 0.4)
  )
  w <- c(FTSE = 0.1, CAC = 0.2, SMI = 0.3, DAX = 0.4)
  expect_equal(holdings(upper = cbind(w)), 4:1 / 10)
  expect_equal(
    holdings(benchmark = data.frame(weight = w), upper = 0.35), c(0.35, 0.320356, 0.217603, 0.11204)
  )
  expect_bad_argument(linear_constraint(unname(sectors), upper = c(uk = 0.4)), "no names")
})

test_that("matrices by coefficient or class are matched by name on both sides", {
  fit <- lrisk_fit(mpg ~ wt + hp, mtcars, uniform())
  covariance <- suppressWarnings(vcov(fit))
  expect_equal(confint(fit, vcov = covariance[3:1, c(2, 3, 1)]), confint(fit, vcov = covariance))
  offset <- outer(iris$Sepal.Length, c(setosa = 0, versicolor = 1, virginica = 3))
  classes <- function(...) coef(lrisk_fit(Species ~ Sepal.Width, iris, uniform(), lambda = 1, ...))
  b <- classes(offset = offset)
  expect_equal(classes(offset = offset[, 3:1]), b)
  unsolved <- lrisk_control(tol = 0, max_iter = 0)
  expect_equal(classes(start = b[2:1, 3:1], control = unsolved), b)
})

# Each takes values and their dates.
dated <- list(
  names = function(x, dates) stats::setNames(x, dates),
  compact_names = function(x, dates) stats::setNames(x, format(dates, "%Y%m%d")),
  matrix = function(x, dates) matrix(x, dimnames = list(format(dates), "value")),
  frame = function(x, dates) data.frame(value = x, row.names = format(dates)),
  zoo = function(x, dates) zoo::zoo(x, dates), xts = function(x, dates) xts::xts(x, dates),
  midnights = function(x, dates) xts::xts(x, as.POSIXct(format(dates), "Asia/Tokyo")),
  closes = function(x, dates) zoo::zoo(x, as.POSIXct(paste(dates, "22:00"), "America/New_York"))
)

test_that("values by date are matched by date in every container, or refused", {
  skip_if_not_installed("xts")
  r <- returns[1:60, ]
  dates <- as.Date("2020-01-01") + 1:60
  index <- drop(r %*% 4:1) / 9
  weights <- seq(1, 3, length.out = 60)
  tables <- list(
    `rownames<-`(r, format(dates)), data.frame(r, row.names = format(dates)), xts::xts(r, dates)
  )
  cases <- list(
    list(index, function(r, x) coef(lrisk_portfolio(r, benchmark = x))),
    list(weights, function(r, x) coef(lrisk_portfolio(r, superquantile(0.5), weights = x))),
    list(index^2, function(r, x) coef(lrisk_fit_xy(r, x, uniform()))),
    list(weights, function(r, x) coef(lrisk_fit_xy(r, index^2, uniform(), weights = x))),
    list(index, function(r, x) coef(lrisk_fit_xy(r, index^2, uniform(), offset = x))),
    list(weights, function(r, x) lrisk(r, superquantile(0.5), weights = x)),
    list(index, function(r, x) lrisk_backtest(r[, 1, drop = FALSE], x, 1, 0.5)$statistic)
  )
  for (case in cases) {
    values <- case[[1L]]
    expected <- case[[2L]](r, values)
    for (table in tables) {
      for (contain in dated) {
        found <- expect_silent(case[[2L]](table, contain(rev(values), rev(dates))))
        expect_equal(found, expected)
        expect_error(
          case[[2L]](table, contain(values, dates + 1)), class = "lrisk_misaligned_series"
        )
      }
    }
  }
  frame <- data.frame(date = rev(dates), index = rev(index))
  expect_equal(cases[[1L]][[2L]](tables[[3L]], frame), cases[[1L]][[2L]](r, index))
  by_day <- lrisk_fit(
    DAX ~ SMI, tables[[2L]], uniform(), weights = rev(dated$names(weights, dates))
  )
  expect_equal(coef(by_day), coef(lm(DAX ~ SMI, tables[[2L]], weights = weights)))
})

test_that("months match across classes, and dates that cannot be compared are refused", {
  skip_if_not_installed("xts")
  monthly <- ts(returns[1:36, ], start = c(2001, 1), frequency = 12)
  index <- drop(returns[1:36, ] %*% 4:1) / 9
  ends <- seq(as.Date("2001-02-01"), by = "month", length.out = 36) - 1
  track <- function(returns, benchmark) coef(lrisk_portfolio(returns, benchmark = benchmark))
  for (benchmark in list(xts::xts(index, ends), zoo::zoo(index, zoo::as.yearmon(ends)))) {
    expect_equal(track(monthly, benchmark), track(returns[1:36, ], index))
  }
  expect_bad_data(track(monthly, xts::xts(index, ends + 1)), "no row for")
  days <- ts(returns[1:36, ], start = 1991.5, frequency = 260)
  expect_bad_data(track(days, xts::xts(index, ends)), "cannot be compared")
})
