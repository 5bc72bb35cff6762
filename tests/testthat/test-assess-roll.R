days <- withr::with_seed(1, {
  n <- 160
  d <- data.frame(
    date = as.Date("2020-01-01") + seq_len(n), x = runif(n, 1, 3), w = runif(n, 1, 2),
    f = sample(c("a", "b", "c"), n, TRUE), site = rep_len(1:20, n)
  )
  transform(
    d, y = exp(x / 2 + rnorm(n) / 3), up = x + rnorm(n) > 2, k = rbinom(n, 5, x / 4),
    kind = cut(x + rnorm(n), c(-Inf, 1.5, 2.5, Inf), c("low", "mid", "high"))
  )
})

# The plain loop that a roll stands for.
loop <- function(fit, data, window, step, expanding = FALSE, ...) {
  blocks <- lapply(seq(window + 1, nrow(data), step), function(first) {
    refit <- update(fit, data = data[(if (expanding) 1 else first - window):(first - 1), ])
    as.matrix(predict(refit, data[first:min(first + step - 1, nrow(data)), ], ...))
  })
  drop(unname(do.call(rbind, blocks)))
}

rolled_fits <- list(
  lrisk_fit(y ~ log(x) + f + offset(w / 9), days, weights = w),
  lrisk_fit(y ~ scale(x) + I(w > 1.5), days, esrm(1), subset = w > 1.1, lambda = 0.1),
  lrisk_fit(y ~ splines::ns(log(x), 3) + poly(w, 2) + f, days, esrm(1), lambda = 0.1),
  lrisk_fit(y ~ scale(x) * w, days, esrm(1), lambda = 0.1),
  lrisk_fit(up ~ x * f, days, lambda = 0.01, l1_ratio = 1, penalty_factor = c(x = 0)),
  lrisk_fit(kind ~ x, days, model = FALSE), lrisk_fit(cbind(k, 5 - k) ~ x, days),
  lrisk_fit(y ~ x + w, days, superquantile(0.5), groups = site, lower = c(w = 0)),
  lrisk_fit(y ~ x + f, days, sparse = has_matrix()),
  lrisk_shortfall(y ~ x, days, 0.8, link = "log"), lrisk_shortfall(y ~ x, days, c(0.5, 0.8))
)

forecast_of <- function(roll) {
  unname(roll$predictions[[utils::tail(roll$fields, 1L)]])
}

test_that("a roll is a loop of refits, whichever way it reads the rows", {
  days$y[c(30, 130)] <- days$x[c(50, 140)] <- NA
  for (fit in rolled_fits) {
    roll <- lrisk_roll(fit, days, 100, 25)
    expect_equal(forecast_of(roll), loop(fit, days, 100, 25))
    expect_match(printed(roll), "3 of 3 converged")
  }
  expect_equal(unname(roll$predictions$quantile), loop(fit, days, 100, 25, type = "quantile"))
  expect_identical(roll$predictions[c("date", "y")], days[101:160, c("date", "y")])
  growing <- lrisk_roll(fit, days, 100, 25, expanding = TRUE)
  expect_equal(forecast_of(growing), loop(fit, days, 100, 25, TRUE))
})

test_that("smooths are built again in each window", {
  skip_if_not_installed("mgcv")
  fit <- lrisk_fit(y ~ s(x, k = 5), days, uniform())
  expect_equal(forecast_of(lrisk_roll(fit, days, 100, 30)), loop(fit, days, 100, 30))
})

test_that("later rows change no earlier prediction", {
  # A tuned BLAS rounds a row's product by the shape of the whole matrix, which a new level changes.
  withr::local_options(matprod = "internal")
  altered <- days
  later <- 131:160
  altered[later, c("x", "w", "y", "f")] <- list(9 * days$x[later], 9, 99, "new")
  for (fit in rolled_fits) {
    before <- lrisk_roll(fit, days, 100, 20)
    after <- suppressWarnings(lrisk_roll(fit, altered, 100, 20), "lrisk_warning")
    expect_identical(take_rows(forecast_of(after), 1:30), take_rows(forecast_of(before), 1:30))
    expect_false(identical(forecast_of(after), forecast_of(before)))
  }
  abs <- function(x) x - mean(x)
  for (formula in c(y ~ abs(x), y ~ cut(x, 3), y ~ c(x[-1], NA), y ~ offset(rev(x)))) {
    fit <- lrisk_fit(formula, days, uniform())
    expect_bad_argument(lrisk_roll(fit, days, 100, 20), "could look ahead")
  }
})

test_that("a matrix fit rolls with its values by row, here or on workers", {
  x <- as.matrix(days[c("x", "w")])
  fit <- lrisk_shortfall_xy(x, days$y, 0.8, weights = days$w)
  roll <- lrisk_roll(fit, x[, 2:1], 100, 30, y = days$y, weights = days$w)
  same <- lrisk_shortfall(y ~ x + w, days, 0.8, weights = w)
  expect_equal(roll$predictions$shortfall, loop(same, days, 100, 30), tolerance = 1e-6)
  expect_bad_argument(lrisk_roll(fit, x, 100, y = days$y), "needs `weights`")
  expect_identical(
    lrisk_roll(same, days, 100, 30, cluster = local_cluster()), lrisk_roll(same, days, 100, 30)
  )
})

test_that("dates are kept, and must not fall", {
  fit <- lrisk_fit(y ~ x, days)
  dates <- function(data) lrisk_roll(fit, data, 150, 10)$predictions$date
  expect_identical(dates(transform(days, date = format(date))), days$date[151:160])
  expect_identical(dates(`row.names<-`(days[-1], days$date)), days$date[151:160])
  monthly <- ts(days[c("x", "y")], start = 2000, frequency = 12)
  expect_identical(dates(monthly)[1], as.Date("2012-07-01"))
  expect_bad_data(dates(days[160:1, ]), "row 2 has the earlier date")
  panel <- lrisk_roll(fit, transform(days, date = date[rep(1:40, each = 4)]), 150, 5)
  expect_identical(panel$refits$to, c(148L, 152L))
  skip_if_not_installed("xts")
  expect_identical(dates(xts::xts(days[c("x", "y")], days$date)), days$date[151:160])
})

test_that("a failed refit or a new level loses only its own rows", {
  fit <- lrisk_fit(y ~ x + f, days, uniform())
  days$f[105] <- "d"
  expect_warning(roll <- lrisk_roll(fit, days, 100, 20), "1 of 3", class = "lrisk_new_level")
  expect_identical(which(is.na(roll$predictions$prediction)), 5L)
  expect_identical(is.na(coef(roll)[, "fd"]), c(TRUE, FALSE, FALSE))
  days$x[3] <- Inf
  expect_warning(roll <- lrisk_roll(fit, days, 120, 20), "Inf", class = "lrisk_refits_failed")
  expect_identical(is.na(roll$predictions$prediction), rep(c(TRUE, FALSE), each = 20))
  expect_false(roll$converged)
  expect_error(lrisk_roll(fit, days, 120, 40), "Every refit failed", class = "lrisk_bad_data")
})

test_that("bad arguments of a roll are named", {
  fit <- lrisk_fit(y ~ x, days)
  expect_bad_argument(lrisk_roll(fit, days, 160), "leaves none")
  expect_bad_argument(lrisk_roll(fit, days, 100, expandng = TRUE), "`expanding`")
  expect_bad_argument(lrisk_roll(lm(y ~ x, days), days, 100), "must come from")
  expect_bad_data(lrisk_roll(fit, days["y"], 100), "lacks `x`")
  expect_bad_data(lrisk_roll(update(fit, weights = days$w), days, 100), "`days` from outside")
  expect_bad_argument(lrisk_roll(update(fit, scale(y) ~ .), days, 100), "another scale")
})

test_that("rolls are compared on the rows that they share, and beside anything else", {
  fit <- lrisk_fit(y ~ x, days[1:100, ], weights = w)
  early <- lrisk_roll(fit, days, 80, 20)
  late <- lrisk_roll(update(fit, . ~ . + f), days[-(1:10), ], 90, 20)
  rows <- days[101:160, ]
  compare <- function(...) lrisk_compare(..., spectrum = esrm(1))
  expected <- compare(
    early = early$predictions$prediction[21:80], late = late$predictions$prediction, fit = fit,
    newdata = rows
  )
  expect_equal(compare(early, late, fit, newdata = days), expected)
  expect_equal(compare(early, late, fit = unname(predict(fit, days))), expected)
  expect_equal(compare(early, late, fit = rev(setNames(predict(fit, rows), rows$date))), expected)
  expect_bad_data(compare(early, odd = 1:7), "`odd` has 7 rows")
  other <- lrisk_roll(update(fit, log(y) ~ .), days, 80, 80)
  expect_bad_argument(compare(early, other), "different responses")
})

test_that("a rolled shortfall goes to the backtest and the comparison", {
  roll <- lrisk_roll(lrisk_shortfall(y ~ x, days, 0.2, tail = "lower"), days, 60, 50)
  table <- roll$predictions
  expect_equal(
    lrisk_backtest(roll)$p.value,
    lrisk_backtest(table$y, table$quantile, table$shortfall, 0.2, "lower")$p.value
  )
  expect_identical(attr(lrisk_backtest(roll), "rows")$date, table$date)
  flat <- list(quantile = 2, shortfall = 1.5)
  expect_equal(
    lrisk_compare(roll, flat),
    lrisk_compare(roll = table, flat, y = table$y, p = 0.2, tail = "lower", dependent = TRUE)
  )
  levels <- lrisk_roll(lrisk_shortfall(y ~ x, days, c(0.5, 0.8)), days, 60, 50)
  expect_identical(unique(lrisk_backtest(levels)$p), c(0.5, 0.8))
  expect_identical(lrisk_compare(levels)$p, c(0.5, 0.8))
  of_fit <- lrisk_roll(lrisk_fit(y ~ x, days), days, 60, 50)
  expect_bad_argument(lrisk_backtest(of_fit), "lrisk_compare")
})

test_that("a roll is drawn over the range of its dates", {
  withr::local_pdf(NULL)
  for (fit in rolled_fits[c(1, 5, 6, 7, 11)]) {
    roll <- lrisk_roll(fit, days, 100, 60)
    for (type in c("predictions", "coefficients")) {
      plot(roll, type)
      expect_equal(mean(par("usr")[1:2]), mean(as.double(days$date[101:160])))
    }
  }
})
