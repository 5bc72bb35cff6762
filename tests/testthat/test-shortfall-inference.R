# The second step of a shortfall, as lm() or glm() fits it.
second_step <- function(fit, data, ...) {
  q <- predict(fit, type = "quantile")
  data$z <- q + pmax(fit$y - q, 0) / (1 - fit$p)
  glm(update(formula(fit), z ~ .), data = data, ..., control = list(epsilon = 1e-14, maxit = 100))
}

test_that("clustered and Newey-West errors are those of the second step", {
  skip_if_not_installed("sandwich")
  lake <- data.frame(level = c(LakeHuron), time = 1:98)
  fit <- lrisk_shortfall(level ~ time, lake, 0.7)
  newey <- function(fit) sandwich::NeweyWest(fit, lag = 4, prewhite = FALSE)
  expect_equal(
    unname(coef(summary(fit, vcov = newey, method = "plain"))[, 2]), c(0.52193, 0.0097915),
    tolerance = 1e-5
  )

  fit <- lrisk_shortfall(weight ~ Time, ChickWeight, 0.5)
  expected <- sandwich::vcovCL(second_step(fit, ChickWeight), ChickWeight$Chick, type = "HC0")
  expect_equal(sandwich::vcovCL(fit, ~Chick), expected)
  expect_equal(vcov(fit, cluster = ~Chick, method = "plain"), expected)
  fit <- update(fit, method = "rockafellar")
  expect_equal(vcov(fit, cluster = ~Chick), sandwich::vcovCL(fit, ~Chick))
  expect_error(vcov(fit, method = "score"), class = "lrisk_unsupported")
})

test_that("a rare level that means nothing is seldom significant", {
  p <- level_p_values(function() {
    d <- data.frame(x = rnorm(1000), y = rexp(1000), rare = 1:1000 <= 20)
    fit <- lrisk_shortfall(y ~ x + rare, d, 0.9)
    vapply(c("auto", "plain"), function(method) coef(summary(fit, method = method))[3, 4], 0)
  })
  expect_level(p["auto", ])
  expect_gt(mean(p["plain", ] < 0.05), 0.2)
})

test_that("a tail on a heap has exact zeros that are not significant", {
  withr::local_seed(1)
  d <- data.frame(g = gl(3, 300), y = rexp(900) * rbinom(900, 1, 2 / 3))
  for (heap in c(0, 5)) {
    table <- coef(summary(lrisk_shortfall(y + heap ~ g, d, 0.2, tail = "lower")))
    expect_equal(table[1, 1], heap)
    expect_identical(unname(table[-1, 1]), c(0, 0))
    expect_false(any(table[-1, 4] < 0.05, na.rm = TRUE))
  }
})

test_that("terms are tested alike by drop1(), anova() and summary()", {
  fit <- lrisk_shortfall(stations ~ mag + depth, quakes, 0.7, link = "log")
  z <- coef(summary(fit))["depth", "z value"]
  expect_equal(drop1(fit)["depth", "Chisq"], z^2)
  expect_equal(anova(update(fit, . ~ mag), fit)$Chisq[2], z^2)
  expect_error(anova(update(fit, . ~ mag, p = 0.8), fit), "different tails")
})

test_that("the bootstrap refits both steps on the stored rows", {
  fit <- local({
    rows <- quakes
    fit <- lrisk_shortfall(stations ~ mag, rows, 0.8, link = "log")
    rm(rows)
    fit
  })
  withr::local_seed(1)
  expect_equal(sqrt(diag(vcov(lrisk_boot(fit, 100)))), sqrt(diag(vcov(fit))), tolerance = 0.25)
  expect_equal(
    coef(update(fit, p = 0.5, link = NULL)), coef(lrisk_shortfall(stations ~ mag, quakes, 0.5))
  )
  expect_error(update(fit, smoothing = 1), "Unknown argument `smoothing`")
})

test_that("the log link is rq() on the logarithm and then a gamma regression", {
  skip_if_not_installed("quantreg")
  d <- transform(quakes, exposure = 1 + lat^2 / 400)
  fit <- lrisk_shortfall(stations ~ mag + offset(log(exposure)), d, 0.8, link = "log")
  first <- quantreg::rq(log(stations / exposure) ~ mag, 0.8, d)
  expect_equal(fit$quantile_coefficients, coef(first), tolerance = 1e-6)
  expect_equal(coef(fit), coef(second_step(fit, d, Gamma("log"))), tolerance = 1e-6)
  new <- data.frame(mag = 5, exposure = c(1, 3))
  for (type in c("response", "quantile")) {
    expect_equal(unname(exp(diff(log(predict(fit, new, type))))), 3)
  }
  expect_equal(exp(predict(fit, new, "link")), predict(fit, new))
})
