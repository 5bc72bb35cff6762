train <- quakes[c(TRUE, FALSE), ]
test <- quakes[c(FALSE, TRUE), ]
tail_risk <- superquantile(0.9)

test_that("predictions give the table of their model, under every kind of loss", {
  train$deep <- factor(train$depth > 300, labels = c("shallow", "deep"))
  test$deep <- factor(test$depth > 300, labels = c("shallow", "deep"))
  train$zone <- cut(train$lat, c(-40, -24, -18, 0), c("south", "middle", "north"))
  test$zone <- cut(test$lat, c(-40, -24, -18, 0), c("south", "middle", "north"))
  cases <- list(
    list("stations", "squared"), list("stations", "poisson"), list("stations", loss_huber(3)),
    list("mag", "gamma"), list("deep", "logistic"), list("deep", "multinomial"),
    list("zone", "multinomial")
  )
  for (case in cases) {
    a <- lrisk_fit(reformulate("long", case[[1]]), train, uniform(), case[[2]])
    b <- update(a, . ~ . + I(long^2), spectrum = esrm(1))
    compare <- function(...) lrisk_compare(..., spectrum = tail_risk, weights = test$depth)
    expected <- compare(a = a, b = b, newdata = test)
    expect_equal(compare(a = a, b = predict(b, test), newdata = test), expected)
    expect_equal(
      compare(a = predict(a, test), b = predict(b, test), y = test[[case[[1]]]], loss = case[[2]]),
      expected
    )
  }
  tidy <- as.data.frame(predict(b, test)[, 3:1])
  names(tidy) <- paste0(".pred_", names(tidy))
  expect_equal(compare(a = predict(a, test), b = tidy, newdata = test, y = zone), expected)
  expect_bad_argument(compare(a, b = `names<-`(tidy, 1:3), newdata = test), "classes are")
  expect_bad_data(compare(a, b = tidy / 2, newdata = test), "add up to 1")
  expect_bad_data(compare(a, b = tidy[[1]], newdata = test), "needs the probabilities")
  expect_bad_data(compare(a, b = predict(b, test, "class"), newdata = test), "holds classes")
})

test_that("with no fit the response picks the loss, and counts are trials", {
  y <- test$stations > 30
  chance <- plogis(4 * (test$mag - 4.7))
  log_loss <- -mean(dbinom(y, 1, chance, log = TRUE))
  mean_loss <- function(...) lrisk_compare(..., spectrum = uniform())$risk
  expect_equal(mean_loss(chance, y = y), log_loss)
  expect_equal(mean_loss(chance, y = ifelse(y, "yes", "no")), log_loss)
  expect_equal(mean_loss(unname(cbind(1 - chance, chance)), y = y + 0), log_loss)
  expect_equal(mean_loss(chance, y = y + 0), mean((y - chance)^2) / 2)
  expect_equal(mean_loss(chance, y = factor(y), loss = "squared"), mean((y - chance)^2) / 2)
  counts <- glm(cbind(ncases, ncontrols) ~ agegp, binomial, esoph)
  expected <- mean_loss(counts, newdata = esoph)
  expect_equal(mean_loss(fitted(counts), y = cbind(esoph$ncases, esoph$ncontrols)), expected)
  expect_equal(mean_loss(counts, fitted(counts), newdata = esoph), rep(expected, 2))
  expect_warning(mean_loss(round(chance), y = y), class = "lrisk_certain_prediction")
  expect_silent(expect_lt(mean_loss(y + 0, y = y), 1e-15))
  expect_bad_data(mean_loss(qlogis(chance), y = y), "scale of the response")
})

test_that("predictions are paired with their rows, or refused", {
  fit <- lrisk_fit(stations ~ mag, train)
  own <- predict(fit, test)
  compare <- function(...) lrisk_compare(fit, ..., newdata = test, spectrum = tail_risk)
  expect_equal(compare(rev(own))$difference, c(0, 0))
  expect_equal(compare(p = own, tail = cbind(unname(own)))$difference, c(0, 0, 0))
  expect_error(compare(fitted(fit)), class = "lrisk_misaligned_series")
  expect_bad_data(compare(short = own[-1]), "`short` must have one value for each")
  expect_bad_data(compare(wild = replace(own, 3, Inf)), "`wild` is Inf in row 3")
  expect_warning(compare(replace(own, 3, NA)), class = "lrisk_rows_dropped")
  expect_bad_argument(compare(weigths = test$depth), "Did you mean `weights`")
  expect_identical(compare(loess = own, weighted = own)$model, c("fit", "loess", "weighted"))
  expect_bad_argument(compare(p = 0.9), "superquantile")
  expect_bad_argument(lrisk_compare(own, spectrum = tail_risk), "response as `y`")
  expect_bad_argument(lrisk_compare(own, newdata = test, spectrum = tail_risk), "response as `y`")
  days <- format(as.Date("2020-01-01") + 1:500)
  dated <- lrisk_compare(
    own = rev(setNames(own, days)), y = setNames(test$stations, days), spectrum = tail_risk
  )
  expect_equal(dated$risk, compare()$risk)
})

test_that("pairs of forecasts give the table of their shortfall", {
  pair <- function(fit) {
    list(quantile = predict(fit, test, "quantile"), shortfall = predict(fit, test))
  }
  for (target in list(list(0.9, "upper"), list(0.2, "lower"), list(c(0.5, 0.9), "upper"))) {
    a <- lrisk_shortfall(stations ~ 1, train, target[[1]], tail = target[[2]])
    b <- update(a, . ~ I(mag > 4.6))
    expected <- lrisk_compare(a = a, b = b, newdata = test)
    expect_equal(lrisk_compare(a = a, b = pair(b), newdata = test), expected)
    expect_equal(
      lrisk_compare(
        a = pair(a), b = pair(b), y = test$stations, p = target[[1]], tail = target[[2]]
      ),
      expected[expected$model != "constant", ], ignore_attr = TRUE
    )
  }
  flat <- list(quantile = 60, shortfall = 80)
  y <- test$stations
  expect_equal(
    lrisk_compare(flat, y = y, p = 0.9)$score, mean(60 + pmax(y - 60, 0) / 0.1) / 80 + log(80) - 1
  )
  expect_bad_argument(lrisk_compare(flat, y = y), "`p` is missing")
  expect_bad_argument(lrisk_compare(flat, y = y, p = 0.1), "which tail")
  expect_bad_argument(lrisk_compare(flat, y = y, p = 0.1, tail = "lower"), "above its")
  expect_bad_argument(lrisk_compare(b, newdata = test, p = 0.9), "different levels")
})

test_that("portfolios are compared by their returns, as a series", {
  returns <- diff(log(EuStockMarkets))
  late <- returns[-(1:900), ]
  safest <- lrisk_portfolio(returns[1:900, ])
  own <- drop(late %*% coef(safest))
  table <- lrisk_compare(safest, equal = rowMeans(late), newdata = late, spectrum = tail_risk)
  expect_equal(table$risk, c(lrisk(-own, tail_risk), lrisk(-rowMeans(late), tail_risk)))
  expect_equal(table$mean_return, c(mean(own), mean(late)))
  expect_equal(lrisk_compare(safest = own, equal = rowMeans(late), spectrum = tail_risk), table)
  # The 959 days make 240 runs, for which there are 15 cosines.
  expect_equal(table$conf.high[2], table$difference[2] + qt(0.975, 15) * table$std.error[2])
  fit <- lm(DAX ~ SMI, as.data.frame(late))
  expect_bad_argument(lrisk_compare(safest, fit, newdata = late, spectrum = tail_risk), "neither")
})

test_that("clusters are the independent draws", {
  fits <- list(lm(weight ~ Time, ChickWeight), lm(weight ~ Time + Diet, ChickWeight))
  compare <- function(...) lrisk_compare(fits, newdata = ChickWeight, spectrum = uniform(), ...)
  gains <- (residuals(fits[[2]])^2 - residuals(fits[[1]])^2) / 2
  se <- sqrt(sum(rowsum(gains - mean(gains), ChickWeight$Chick)^2) * 50 / 49) / 578
  table <- compare(cluster = Chick)
  expect_equal(table$std.error[2], se)
  expect_equal(table$p.value[2], 2 * pt(-abs(mean(gains)) / se, 49))
  expect_identical(compare(cluster = ~Chick), table)
  by_chick <- compare(groups = Chick, fixed_groups = FALSE)
  expect_equal(
    compare(groups = Chick, fixed_groups = FALSE, cluster = Chick)$std.error, by_chick$std.error
  )
  by_diet <- function(...) compare(groups = Diet, fixed_groups = TRUE, ...)$std.error[2]
  expect_gt(by_diet(cluster = Chick), 2 * by_diet())
  expect_bad_data(compare(groups = Chick, fixed_groups = FALSE, cluster = Time), "splits a group")
  expect_bad_argument(compare(cluster = Chick, dependent = TRUE), "not both")
})

test_that("equally good forecasts of a series are seldom told apart", {
  p_values <- level_p_values(function() {
    errors <- stats::filter(matrix(rnorm(1000), 500), 0.8, "recursive")
    lrisk_compare(errors[, 1], errors[, 2], y = ts(numeric(500)), spectrum = uniform())$p.value[2]
  })
  expect_level(p_values)
})
