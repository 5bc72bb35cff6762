ozone <- na.omit(airquality[c("Ozone", "Temp", "Wind")])

test_that("a shortfall is beyond its quantile and within the response's sign", {
  extreme <- expand.grid(Temp = c(0, 60, 120), Wind = c(0, 20, 60))
  for (method in c("two_step", "rockafellar")) {
    expect_silent(fit <- lrisk_shortfall(Ozone ~ Temp + Wind, ozone, 0.9, method))
    for (rows in list(NULL, extreme)) {
      quantile <- predict(fit, rows, "quantile")
      expect_true(all(predict(fit, rows) >= quantile & quantile >= 0 & predict(fit, rows) > 0))
    }
    expect_equal(fitted(fit), predict(fit, ozone))
    expect_equal(unname(fitted(fit) + residuals(fit)), ozone$Ozone)
    # The other tail of the negated response is the mirror image.
    mirrored <- lrisk_shortfall(-Ozone ~ Temp + Wind, ozone, 0.1, method, tail = "lower")
    expect_equal(predict(mirrored, extreme), -predict(fit, extreme), tolerance = 1e-5)
    lower <- lrisk_shortfall(Ozone ~ Temp + Wind, ozone, 0.2, method, tail = "lower")
    expect_true(all(predict(lower, extreme) <= predict(lower, extreme, "quantile")))
    expect_identical(min(predict(lower, extreme)), 0)
  }
})

test_that("rows that are in order keep the model's values, and the others are counted", {
  fit <- lrisk_shortfall(Ozone ~ Temp + Wind, ozone, 0.9)
  x <- model.matrix(fit)
  line <- drop(x %*% coef(fit))
  quantile <- drop(x %*% coef(fit, type = "quantile"))
  expect_lt(min(line), -30)
  expect_equal(predict(fit, type = "link"), line)
  kept <- line >= pmax(quantile, min(fitted(fit))) & quantile >= 0
  expect_equal(fitted(fit)[kept], line[kept])
  expect_identical(fit$overruled, sum(!kept))
  expect_output(print(summary(fit)), paste("adjusted in", sum(!kept), "of 116 rows"))

  # A response of either sign has no floor, and a trend runs on below the training rows.
  set.seed(1)
  d <- data.frame(x = runif(500, 5, 10))
  d$y <- d$x + runif(500)
  trend <- lrisk_shortfall(y ~ x, d, 0.9)
  expect_identical(trend$overruled, 0L)
  expect_equal(unname(predict(trend, data.frame(x = 3))), 3.95, tolerance = 0.01)
  signed <- update(trend, I(y - 8) ~ .)
  expect_equal(unname(predict(signed, data.frame(x = 0))), -7.05, tolerance = 0.01)
})

test_that("the floor is that of repeated rows, in any order", {
  ozone$w <- rep(1:2, 58)
  weighted <- lrisk_shortfall(Ozone ~ Temp + Wind, ozone, 0.9, weights = w)
  repeated <- lrisk_shortfall(Ozone ~ Temp + Wind, ozone[rev(rep(1:116, ozone$w)), ], 0.9)
  expect_equal(predict(weighted, ozone), predict(repeated, ozone), tolerance = 1e-5)
})

test_that("an interval holds its forecast and keeps the sign", {
  fit <- lrisk_shortfall(Ozone ~ Temp + Wind, ozone, 0.9)
  found <- allow_thin(predict(fit, ozone, interval = "confidence", se.fit = TRUE))$fit
  expect_equal(found[, "fit"], fitted(fit))
  expect_true(all(found[, "lwr"] >= 0 & found[, "lwr"] < found[, "fit"]))
  expect_true(all(found[, "upr"] > found[, "fit"]))
})

test_that("several levels rise with the level", {
  tails <- lrisk_shortfall(stations ~ mag + depth, quakes, c(0.9, 0.95, 0.975), link = "log")
  rising <- function(values) !any(apply(values, 1, is.unsorted))
  alone <- sapply(tails$fits, fitted)
  expect_false(rising(alone))
  expect_equal(fitted(tails), t(apply(alone, 1, sort)), ignore_attr = TRUE)
  expect_equal(predict(tails, quakes), fitted(tails))
  expect_equal(residuals(tails), quakes$stations - fitted(tails))
  expect_true(rising(predict(tails, quakes, "quantile")))
  expect_true(all(predict(tails, quakes, "quantile") <= fitted(tails)))
  limits <- allow_thin(predict(tails, quakes, interval = "confidence"))
  expect_equal(sapply(limits, function(level) level[, "fit"]), fitted(tails))
  expect_gt(tails$overruled[[2]], tails$fits[[2]]$overruled)
  expect_match(summary(tails)[[2]]$notes, paste("in", tails$overruled[[2]], "of"), all = FALSE)
  tested <- attr(lrisk_backtest(tails, quakes), "by_level")
  expect_equal(attr(tested[[2]], "rows")$shortfall, unname(fitted(tails)[, 2]))
  gaps <- predict(tails, replace(quakes[1:3, ], "mag", list(c(5, NA, 4))))
  expect_identical(unname(rowSums(is.na(gaps))), c(0, 3, 0))
})
