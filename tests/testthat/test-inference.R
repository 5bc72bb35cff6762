test_that("intervals are normal, and shaped as those of lm", {
  fit <- lrisk_fit(stations ~ mag + depth, quakes)
  expect_equal(confint(fit, level = 0.975), confint.default(fit, level = 0.975))
  expect_identical(confint(fit, "mag"), confint(fit)[2L, , drop = FALSE])
  expect_identical(confint(fit, -1), confint(fit)[2:3, ])
  expect_bad_argument(confint(fit, "magnitude"), "`magnitude`")
  expect_bad_argument(confint(fit, levle = 0.9), "`level`")
  expect_bad_argument(vcov(fit, type = "HC3"), "`type`")
})

test_that("anova gives the Wald test of each term", {
  data <- simulated_rows(500)
  fit <- lrisk_fit(y ~ b + class + poly(a, 2), data, superquantile(0.5))
  wald <- function(i) drop(coef(fit)[i] %*% solve(vcov(fit)[i, i], coef(fit)[i]))
  table <- anova(fit)
  expect_identical(rownames(table), c("b", "class", "poly(a, 2)"))
  expect_equal(table$Chisq, c(wald(2L), wald(3:4), wald(5:6)))
  expect_equal(table[["Pr(>Chisq)"]], pchisq(table$Chisq, c(1, 2, 2), lower.tail = FALSE))
  expect_identical(nrow(anova(update(fit, . ~ 1))), 0L)
  expect_bad_argument(anova(fit, fit), "lrisk_compare")
  expect_bad_argument(anova(fit, test = "F"), "`test`")
})

test_that("a multinomial fit has a block for each class, and two classes are the logistic fit", {
  data <- simulated_rows(500)
  fit <- lrisk_fit(class ~ a + b, data, esrm(1))
  expect_identical(rownames(vcov(fit))[3:4], c("low:b", "mid:(Intercept)"))
  expect_identical(anova(fit)$Df, c(2, 2))
  expect_equal(anova(fit, vcov = vcov(fit)), anova(fit))
  logistic <- lrisk_fit(event ~ a + b, data, extremile(2))
  two <- update(logistic, loss = "multinomial")
  expect_covariance(4 * vcov(two)[4:6, 4:6], vcov(logistic), 1e-2)
  expect_equal(anova(two)$Chisq, anova(logistic)$Chisq, tolerance = 1e-2)
})

test_that("the user's own covariance replaces the sandwich", {
  fit <- lrisk_fit(breaks ~ wool + tension, warpbreaks, uniform())
  reference <- lm(breaks ~ wool + tension, warpbreaks)
  table <- anova(fit, vcov = vcov(reference))
  expect_equal(table$Chisq / table$Df, drop1(reference, test = "F")[["F value"]][-1L])
  expect_equal(confint(fit, vcov = vcov(reference)), confint.default(reference))
  expect_bad_argument(confint(fit, vcov = vcov(reference)[4:1, 4:1]), "in that order")
  expect_bad_argument(confint(fit, vcov = "HC3"), "`vcov`")
})

test_that("there is no likelihood", {
  expect_error(AIC(lrisk_fit(dist ~ speed, cars)), "logLik")
})
