skip_if_not_installed("mgcv")

test_that("one wild response does not flatten a curve whose loss ignores it", {
  skip_if_not_installed("MASS")
  wild <- transform(MASS::mcycle, accel = replace(accel, 5, 9999))
  formula <- accel ~ s(times)
  set.seed(1)
  fits <- list(
    lrisk_fit(formula, wild, trimmed(0.9)), lrisk_fit(formula, wild, uniform(), "absolute"),
    lrisk_fit(formula, wild, uniform(), loss_huber(20))
  )
  for (fit in fits) expect_lt(abs(predict(fit, data.frame(times = 20)) + 120), 6)
  lower <- function(data) fitted(lrisk_shortfall(formula, data, 0.1, tail = "lower"))
  expect_equal(lower(wild), lower(MASS::mcycle), tolerance = 0.01)
})

test_that("a row that a trimmed fit ignores has no say in its smoothness", {
  d <- curved_rows()
  sp <- function(value, column, ...) {
    d[[column]][7] <- value
    lrisk_fit(reformulate("s(a)", column), d, trimmed(0.9), ..., control = list(starts = 20))$sp
  }
  expect_equal(sp(50, "y"), sp(1e9, "y"), tolerance = 1e-4)
  expect_equal(sp(500, "count", "poisson"), sp(1e6, "count", "poisson"), tolerance = 1e-4)
})

test_that("with 1% of wild responses a robust curve has at most twice the error", {
  set.seed(1)
  truth <- function(x) sin(8 * x) + 2 * exp(-100 * (x - 0.5)^2)
  models <- list(
    list(trimmed(0.9), "squared"), list(uniform(), "absolute"), list(uniform(), loss_huber(0.7))
  )
  for (round in 1:2) {
    clean <- data.frame(x = runif(400))
    clean$y <- truth(clean$x) + rnorm(400, sd = 0.5)
    wild <- transform(clean, y = replace(y, 1:4, 10^(2 + 2 * round) * c(1, 1, 1, -1)))
    for (model in models) {
      error <- function(data) {
        fit <- lrisk_fit(y ~ s(x), data, model[[1]], model[[2]], control = list(starts = 20))
        mean((fitted(fit) - truth(data$x))^2)
      }
      expect_lt(error(wild), min(2 * error(clean), 0.05))
    }
  }
})

test_that("a quantile and a shortfall follow a spread that the mean does not show", {
  set.seed(1)
  d <- data.frame(x = runif(3000, -1, 1))
  d$y <- (0.5 + 2 * d$x^2) * rnorm(3000)
  new <- data.frame(x = c(-0.8, 0, 0.8))
  spread <- 0.5 + 2 * new$x^2
  quantile <- lrisk_fit(y ~ s(x), d, loss = loss_quantile(0.9))
  expect_equal(unname(predict(quantile, new)), qnorm(0.9) * spread, tolerance = 0.12)
  shortfall <- lrisk_shortfall(y ~ s(x), d, 0.9)
  expect_equal(unname(predict(shortfall, new)), 10 * dnorm(qnorm(0.9)) * spread, tolerance = 0.12)
})

test_that("a frequency table gives the curve of the repeated rows", {
  set.seed(1)
  d <- data.frame(x = sample(20, 2000, replace = TRUE), count = 1)
  d <- transform(
    d,
    poisson = rpois(2000, exp(sin(x / 3) / 2)), logistic = rbinom(2000, 1, plogis(sin(x / 3))),
    squared = round(sin(x / 3) + rnorm(2000))
  )
  new <- data.frame(x = 1:20)
  for (loss in c("poisson", "logistic", "squared")) {
    table <- aggregate(d["count"], d[c("x", loss)], sum)
    formula <- reformulate("s(x)", loss)
    repeated <- predict(lrisk_fit(formula, d, uniform(), loss), new)
    expect_gt(diff(range(repeated)), 0.2)
    counted <- lrisk_fit(formula, table, uniform(), loss, weights = count)
    expect_equal(predict(counted, new), repeated, tolerance = 1e-4)
  }
})

test_that("whole weights that are no frequencies only weigh the rows, as in gam()", {
  d <- transform(curved_rows(), population = 1000 * w)
  fit <- lrisk_fit(y ~ s(a), d, uniform(), weights = population)
  peer <- mgcv::gam(y ~ s(a), data = d, weights = population)
  expect_equal(unname(fitted(fit)), unname(fitted(peer)), tolerance = 1e-3)
})

test_that("random effects have the variances of a mixed model, in sparse columns", {
  skip_if_not_installed("Matrix")
  skip_if_not_installed("nlme")
  set.seed(1)
  d <- data.frame(g = factor(sample(300, 1500, replace = TRUE)), x = rnorm(1500))
  d$y <- d$x + rnorm(300)[d$g] + rnorm(1500)
  fit <- lrisk_fit(y ~ x + s(g, bs = "re"), d, uniform())
  expect_true(fit$sparse)
  expect_equal(
    unname(fitted(fit)), as.vector(fitted(nlme::lme(y ~ x, d, ~ 1 | g))), tolerance = 1e-4
  )
  new <- data.frame(x = c(d$x[1:2], 0), g = c(as.character(d$g[1:2]), NA))
  expect_equal(unname(predict(fit, new)), c(unname(fitted(fit)[1:2]), NA))

  formula <- y ~ s(f, bs = "re") + s(g, bs = "re") + s(a, g, bs = "re")
  peer <- mgcv::gam(formula, data = curved_rows(), method = "REML")
  fit <- lrisk_fit(formula, curved_rows(), uniform())
  expect_equal(unname(fitted(fit)), unname(fitted(peer)), tolerance = 0.01)
  expect_equal(fit$sp[2:3], peer$sp[2:3], tolerance = 0.05)
})

test_that("the test of a term that is constant within groups allows for their random effect", {
  set.seed(1)
  d <- data.frame(g = gl(60, 8))
  d <- transform(d, t = rnorm(60)[g], y = rnorm(60)[g] + rnorm(480))
  peer <- coef(summary(lm(y ~ t, aggregate(cbind(y, t) ~ g, d, mean))))["t", 2]
  for (spectrum in list(uniform(), superquantile(0.9))) {
    fit <- lrisk_fit(y ~ t + s(g, bs = "re"), d, spectrum)
    statistic <- allow_thin(drop1(fit, ~t))["t", "Chisq"]
    expect_gt(abs(coef(fit)[["t"]]) / sqrt(statistic), 0.85 * peer)
  }
})

test_that("the spectra of a grid share the smoothness of its tail", {
  d <- curved_rows()
  path <- lrisk_path(y ~ s(a), d, list(uniform(), superquantile(0.5)), lambda = 0)
  expect_equal(coef(path)[, 2], coef(lrisk_fit(y ~ s(a), d, superquantile(0.5))), tolerance = 1e-4)
})

test_that("a very wide random effect is summarised at once, and says what to do for tests", {
  skip_if_not_installed("Matrix")
  set.seed(1)
  d <- transform(data.frame(g = gl(1500, 3), x = rnorm(4500)), y = rnorm(1500)[g] + rnorm(4500))
  fit <- lrisk_fit(y ~ x + s(g, bs = "re"), d, uniform())
  expect_match(summary(fit)$notes, "1,502 coefficients.*`cluster`")
  terms <- predict(fit, type = "terms")
  expect_equal(rowSums(terms) + attr(terms, "constant"), fitted(fit))
})
