test_that("update is the fit with the changed arguments", {
  fit <- lrisk_fit(Ozone ~ Wind + Solar.R, airquality, uniform())
  reference <- lm(Ozone ~ Wind + Solar.R, airquality)
  changes <- alist(
    list(. ~ . + Temp), list(log(.) ~ . - Solar.R), list(weights = Day), list(subset = Month > 6),
    list(data = airquality[1:80, ]), list(offset = Temp), list(na.action = na.exclude)
  )
  for (change in changes) {
    arguments <- as.list(change)[-1]
    expect_equal(
      fitted(do.call(update, c(list(fit), arguments))),
      fitted(do.call(update, c(list(reference), arguments)))
    )
  }
  expect_identical(
    update(fit, lambda = 1, spectrum = NULL, evaluate = FALSE),
    quote(lrisk_fit(formula = Ozone ~ Wind + Solar.R, data = airquality, lambda = 1))
  )
  expect_identical(update(fit, spectrum = NULL)$spectrum, superquantile(0.9))
})

test_that("data that has changed or gone is replaced by the stored rows", {
  d <- mtcars
  level <- extremile(2)
  fit <- lrisk_fit(mpg ~ wt + poly(hp, 2), d, level, weights = gear)
  refit <- function(formula, ...) lrisk_fit(formula, mtcars, extremile(2), ...)
  level <- uniform()
  qsec <- hp <- rev(mtcars$qsec)
  for (state in c("changed", "gone")) {
    if (state == "changed") d$mpg <- rev(d$mpg) else rm(d)
    expect_equal(
      coef(update(fit, lambda = 1)), coef(refit(mpg ~ wt + poly(hp, 2), weights = gear, lambda = 1))
    )
    expect_equal(coef(update(fit, weights = NULL)), coef(refit(mpg ~ wt + poly(hp, 2))))
    changed <- update(fit, log(.) ~ . - wt + scale(wt), subset = wt > 2)
    expected <- refit(log(mpg) ~ poly(hp, 2) + scale(wt), weights = gear, subset = wt > 2)
    expect_equal(coef(changed), coef(expected))
    expect_equal(predict(changed, mtcars[1:3, ]), predict(expected, mtcars[1:3, ]))
    expect_error(update(fit, . ~ . + qsec), "`qsec`", class = "lrisk_data_unavailable")
    larger <- refit(log(mpg) ~ poly(hp, 2) + scale(wt) + log(hp), weights = gear, subset = wt > 2)
    expect_equal(coef(update(changed, . ~ . + log(hp))), coef(larger))
  }
})

test_that("a constant that the change mentions takes its present value", {
  k <- 1
  d <- cars
  fit <- lrisk_fit(dist ~ poly(speed, k), d, uniform())
  k <- 3
  expect_length(coef(update(fit, log(.) ~ .)), 2)
  expect_length(coef(update(fit, . ~ poly(speed, k))), 4)
  rm(d)
  expect_equal(coef(update(fit, . ~ poly(speed, k))), coef(lm(dist ~ poly(speed, k), cars)))
})

test_that("penalty factors follow their columns", {
  fit <- lrisk_fit(mpg ~ wt + hp, mtcars, uniform(), lambda = 1, penalty_factor = c(2, 0))
  expected <- lrisk_fit(mpg ~ hp + qsec, mtcars, uniform(), lambda = 1, penalty_factor = c(0, 1))
  expect_equal(coef(update(fit, . ~ hp + qsec)), coef(expected))
})

test_that("a matrix fit keeps its own data", {
  x <- cbind(speed = cars$speed)
  fit <- lrisk_fit_xy(x, cars$dist)
  x[] <- 0
  expect_equal(coef(update(fit, spectrum = uniform())), coef(lm(dist ~ speed, cars)))
  changed <- update(fit, spectrum = uniform(), y = log(cars$dist), intercept = FALSE)
  expect_equal(coef(changed), coef(lm(log(dist) ~ 0 + speed, cars)))
  expect_bad_argument(update(fit, . ~ 1), "no formula")
})
