test_that("sandwich gives vcov(), and with uniform() the clustered covariance of lm()", {
  skip_if_not_installed("sandwich")
  d <- transform(ChickWeight, w = 1 + Time %% 3, twice = 2 * Time)
  d$weight[3] <- NA
  fit <- lrisk_fit(weight ~ Time + twice + Diet, d, esrm(2), weights = w, na.action = na.exclude)
  expect_equal(sandwich::sandwich(fit), vcov(fit, complete = FALSE))
  expect_equal(sandwich::vcovHC(fit, "HC1"), vcov(fit, complete = FALSE) * 577 / 572)
  expect_identical(nrow(sandwich::estfun(fit)), 578L)
  expect_equal(
    sandwich::vcovCL(update(fit, spectrum = uniform()), cluster = d$Chick),
    sandwich::vcovCL(lm(weight ~ Time + twice + Diet, d, weights = w), d$Chick, type = "HC0")
  )
  chicks <- lrisk_fit(weight ~ Time, ChickWeight, esrm(2))
  expect_equal(sandwich::vcovCL(chicks, ~Chick), sandwich::vcovCL(chicks, ChickWeight$Chick))
})

test_that("coeftest() gives the summary's table", {
  skip_if_not_installed("lmtest")
  skip_if_not_installed("sandwich")
  fits <- list(lrisk_fit(stations ~ mag, quakes), lrisk_fit(Species ~ Sepal.Width, iris, uniform()))
  for (fit in fits) {
    expect_equal(lmtest::coeftest(fit)[, ], summary(fit)$coefficients)
    clusters <- seq_len(nobs(fit)) %% 30
    expect_equal(
      lmtest::coeftest(fit, sandwich::vcovCL, cluster = clusters)[, ],
      summary(fit, vcov = sandwich::vcovCL(fit, clusters))$coefficients
    )
  }
})

test_that("with uniform() emmeans() gives what it gives for glm()", {
  skip_if_not_installed("emmeans")
  skip_if_not_installed("sandwich")
  d <- transform(warpbreaks, x = cos(1:54), hours = 1 + 1:54 %% 3, late = 1:54 %% 2 == 0)
  d$wool <- as.character(d$wool)
  cases <- list(
    list(breaks ~ wool * tension + late, "squared", gaussian(), d),
    list(breaks ~ wool * tension, "squared", gaussian(), d[-(1:9), ]),
    list(breaks ~ tension + poly(x, 2) + offset(log(hours)), "poisson", poisson(), d),
    list(late ~ tension + x, "logistic", binomial(), d)
  )
  for (case in cases) {
    fit <- lrisk_fit(case[[1]], case[[4]], uniform(), case[[2]])
    peer <- glm(case[[1]], case[[3]], case[[4]], control = list(epsilon = 1e-10))
    means <- function(model, ...) {
      grid <- suppressMessages(emmeans::emmeans(model, "tension", data = case[[4]], ...))
      as.data.frame(summary(grid, type = "response"))[1:3]
    }
    expect_equal(means(fit), means(peer, vcov. = sandwich::sandwich(peer)), tolerance = 1e-6)
  }
})

test_that("emmeans() takes stored rows, classes and shortfalls", {
  skip_if_not_installed("emmeans")
  new <- data.frame(Sepal.Width = c(2.5, 3.5))
  classes <- lrisk_fit(Species ~ Sepal.Width, iris, esrm(0.5))
  means <- summary(emmeans::emmeans(classes, ~ Sepal.Width * Species, at = as.list(new)))
  predicted <- predict(classes, new, se.fit = TRUE)
  expect_equal(means$emmean, c(predicted$fit))
  expect_equal(means$SE, c(predicted$se.fit))

  top <- local({
    gone <- ChickWeight
    lrisk_shortfall(weight ~ Time + Diet, gone, 0.8)
  })
  means <- summary(emmeans::emmeans(top, "Diet", at = list(Time = 9)))
  expect_equal(means$emmean, unname(predict(top, data.frame(Time = 9, Diet = factor(1:4)))))
  k <- 2
  fit <- lrisk_fit(weight ~ poly(Time, k) + Diet, ChickWeight, esrm(1))
  means <- summary(emmeans::emmeans(fit, "Diet", at = list(Time = 9)))
  expect_equal(means$emmean, unname(predict(fit, data.frame(Time = 9, Diet = factor(1:4)))))
})
