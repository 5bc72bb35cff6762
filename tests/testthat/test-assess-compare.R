train <- quakes[c(TRUE, FALSE), ]
test <- quakes[c(FALSE, TRUE), ]

test_that("under uniform() the comparison is a paired test of the mean loss", {
  small <- lrisk_fit(stations ~ mag, train, uniform())
  large <- lrisk_fit(stations ~ mag + offset(depth / 100), train)
  losses <- sapply(list(small, large), function(fit) (test$stations - predict(fit, test))^2 / 2)
  paired <- t.test(losses[, 2L], losses[, 1L], paired = TRUE)
  result <- lrisk_compare(small, other = large, newdata = test, spectrum = uniform(), level = 0.9)
  expect_identical(result$model, c("small", "other"))
  expect_equal(result$risk, colMeans(losses))
  expect_equal(result$std.error, c(NA, paired$stderr))
  expect_equal(result$conf.high[2L], paired$estimate[[1L]] + qnorm(0.95) * paired$stderr)
  expect_equal(result$p.value[2L], 2 * pnorm(-abs(paired$statistic[[1L]])))

  tail <- lrisk_compare(list(small, large, small), newdata = test, spectrum = superquantile(0.9))
  excess <- apply(losses, 2L, function(x) pmax(x - sort(x)[450L], 0))
  expect_equal(tail$difference[2L], diff(apply(losses, 2L, function(x) mean(sort(x)[451:500]))))
  expect_equal(tail$std.error, c(NA, sd(excess[, 2L] - excess[, 1L]) / 0.1 / sqrt(500), 0))
  expect_identical(tail$p.value[3L], 1)
})

test_that("missing values and zero weights drop a row for every fit", {
  fits <- list(a = lrisk_fit(stations ~ mag, train), b = lrisk_fit(stations ~ depth, train))
  compare <- function(...) lrisk_compare(fits, spectrum = extremile(2), ...)
  expected <- compare(newdata = test[-(1:2), ])
  expect_equal(compare(newdata = test, weights = rep(c(0, 3), c(2, 498))), expected)
  test$depth[1L] <- test$stations[2L] <- NA
  expect_warning(result <- compare(newdata = test), "2 rows", class = "lrisk_rows_dropped")
  expect_identical(result, expected)
  expect_warning(compare(newdata = test[3:9, ]), class = "lrisk_thin_tail")
})

test_that("matrix fits and classifiers are scored", {
  xy <- lrisk_fit_xy(train["mag"], train$stations, esrm(1))
  result <- lrisk_compare(xy, newdata = test["mag"], y = test$stations, spectrum = esrm(1))
  expect_equal(result$risk, lrisk((test$stations - predict(xy, test["mag"]))^2 / 2, esrm(1)))
  expect_bad_argument(lrisk_compare(xy, newdata = test["mag"], spectrum = esrm(1)), "`y`")
  fit <- lrisk_fit(Species ~ ., iris, extremile(2), lambda = 0.1)
  expect_equal(lrisk_compare(fit, newdata = iris[150:1, ], spectrum = extremile(2))$risk, fit$risk)
})

test_that("losses that cannot be compared are refused", {
  fit <- lrisk_fit(stations ~ mag, train)
  compare <- function(...) lrisk_compare(fit, ..., newdata = test, spectrum = uniform())
  huber <- update(fit, loss = loss_huber(5))
  expect_bad_argument(compare(huber), "Choose one")
  expect_equal(
    compare(huber, loss = "absolute")$risk[2L], mean(abs(test$stations - predict(huber, test)))
  )
  expect_bad_argument(compare(update(fit, loss = "poisson"), loss = "squared"), "different scales")
  expect_bad_argument(compare(update(fit, log(.) ~ .)), "different responses")
  expect_bad_argument(compare(smooth = loess(stations ~ mag, train)), "`loess`")
  expect_bad_argument(compare(levle = 0.9), "`level`")
  expect_bad_argument(lrisk_compare(fit, new_data = test), "`newdata`")
  expect_bad_argument(lrisk_compare(fit, newdata = test), "`spectrum` is missing")
})

test_that("the fits' weights are read in the new rows", {
  train <- transform(quakes[1:500, ], w = depth^2)
  test <- transform(quakes[-(1:500), ], w = replace(depth^2, 3, NA))
  fits <- list(
    lrisk_fit(stations ~ mag, train, weights = w), lm(stations ~ mag, train, weights = w)
  )
  risks <- function(...) {
    suppressWarnings(
      lrisk_compare(fits, newdata = test, spectrum = esrm(2), ...), "lrisk_rows_dropped"
    )
  }
  losses <- sapply(fits, function(fit) (test$stations - predict(fit, test))^2 / 2)
  expect_equal(risks()$risk, lrisk(losses[-3, ], esrm(2), test$w[-3]))
  expect_equal(risks(weights = w), risks())
  expect_equal(risks(weights = FALSE)$risk, lrisk(losses, esrm(2)))
  test$w <- NULL
  expect_warning(risks(), "`weights = FALSE`", class = "lrisk_other_weights")
})
