rejections <- function(reps, p_value) {
  mean(null_p_values(p_value, reps) < 0.05)
}

test_that("a test of a level fails when the rate is doubled", {
  withr::local_seed(1)
  passes <- function(rate) mean(replicate(2000, level_holds(runif(5000) * 0.05 / rate)))
  expect_gt(passes(0.05), 0.98)
  expect_lt(passes(0.1), 0.02)
  expect_success(expect_level(level_p_values(function() runif(1))))
  expect_failure(expect_level(level_p_values(function() runif(1) / 2)))
})

placebo_p <- function(fit, ...) drop1(fit, "z", ...)[["Pr(>Chisq)"]]

skewed_spline <- function(n) splines::ns(stats::rlnorm(n), 3)

test_that("a placebo spline is not significant, where the plain sandwich says it is", {
  skip_if_not_installed("splines")
  placebo <- function(method, ...) {
    function() {
      data <- quakes
      data$z <- skewed_spline(1000)
      placebo_p(lrisk_fit(stations ~ mag + z, data, ...), method = method)
    }
  }
  expect_gt(rejections(100, placebo("plain")), 0.3)
  expect_level(level_p_values(placebo("auto")))
  expect_level(level_p_values(placebo("auto", spectrum = extremile(2))))
  expect_level(level_p_values(placebo("auto", loss = "absolute")))
  expect_level(level_p_values(placebo("auto", loss = "poisson")))
})

test_that("the level holds for a rare dummy, with weights, and for an integer response", {
  expect_level(level_p_values(function() {
    data <- transform(quakes, z = seq_len(1000) %in% sample(1000, 30), w = rexp(1000))
    placebo_p(lrisk_fit(stations ~ mag + z, data, weights = w))
  }))
  expect_level(level_p_values(function() {
    data <- data.frame(x = rbinom(1000, 1, 0.5), z = rnorm(1000))
    data$y <- pmin(pmax(round(3 + data$x + rnorm(1000)), 1), 5)
    placebo_p(lrisk_fit(y ~ x + z, data))
  }))
})

test_that("under a mild spectrum, a rare dummy that lacks the large responses is not significant", {
  expect_level(level_p_values(function() {
    data <- data.frame(y = rlnorm(600), z = seq_len(600) <= 30)
    placebo_p(lrisk_fit(y ~ z, data, extremile(2)))
  }))
})

test_that("the level holds in a tail of five rows", {
  expect_level(level_p_values(function() {
    placebo_p(lrisk_fit(y ~ z, data.frame(y = rexp(50), z = rnorm(50))))
  }))
})

test_that("a rare dummy under the absolute loss spends its level, and has power", {
  p_value <- function(shift) {
    data <- transform(quakes, z = seq_len(1000) %in% sample(1000, 30))
    data$stations <- data$stations + shift * data$z
    placebo_p(lrisk_fit(stations ~ mag + z, data, loss = "absolute"))
  }
  p <- level_p_values(function() p_value(0), least = 500)
  expect_level(p)
  expect_gte(mean(p < 0.05), 0.015)
  expect_gt(rejections(40, function() p_value(12)), 0.85)
})

test_that("simulated statistics are quadratic forms, and leave the seed alone", {
  set.seed(1)
  sums <- matrix(rnorm(12), 4)
  variances <- lapply(1:4, function(i) crossprod(matrix(rnorm(15), 5)))
  expect_equal(
    quadratic_forms(sums, t(sapply(variances, c))),
    sapply(1:4, function(i) sum(sums[i, ] * solve(variances[[i]], sums[i, ])))
  )
  data <- transform(quakes, z = rlnorm(1000))
  seed <- .Random.seed
  p <- placebo_p(lrisk_fit(stations ~ mag + z, data))
  expect_identical(.Random.seed, seed)
  expect_equal(placebo_p(lrisk_fit(-stations ~ mag + z, data[1000:1, ])), p, tolerance = 1e-3)
})

test_that("a standard error, its interval and its p-value agree", {
  skip_if_not_installed("MASS")
  fits <- list(
    lrisk_fit(medv ~ crim + chas + rm + lstat + nox + zn, MASS::Boston),
    lrisk_fit(mpg ~ wt + hp + qsec, mtcars, extremile(3)),
    lrisk_shortfall(Ozone ~ Temp + Wind + Solar.R, airquality, 0.8),
    lrisk_fit(stations ~ exp(mag) + depth, quakes[1:405, ], loss = "absolute")
  )
  for (fit in fits) {
    table <- coef(summary(fit))
    expect_true("score" %in% summary(fit)$tests)
    telling <- abs(table[, 3]) >= 0.5
    expect_equal((table[, 1] / table[, 2])[telling], table[, 3][telling])
    expect_true(all(abs(table[, 1] / table[, 2])[!telling] < 1.96))
    expect_equal(allow_thin(anova(fit))$Chisq, unname(table[-1, 3]^2))
    for (level in c(0.8, 0.95, 0.999)) {
      limits <- allow_thin(confint(fit, level = level))
      expect_identical(limits[, 1] > 0 | limits[, 2] < 0, table[, 4] < 1 - level)
    }
  }
})

test_that("a fit that ties hold at a constant has limits for its slopes, and no tests", {
  set.seed(1)
  data <- data.frame(x = rnorm(500), y = rep(c(0, 1, 2), c(200, 100, 200)))
  expect_warning(fit <- lrisk_fit(y ~ x, data, superquantile(0.9)), class = "lrisk_collapsed")
  expect_true(all(is.na(coef(summary(fit))[, 4])))
  expect_warning(limits <- confint(fit, "x"), class = "lrisk_collapsed")
  expect_true(limits[1] <= 0 && limits[2] >= 0 && diff(c(limits)) < 0.2)
  skip_if_not_installed("broom")
  skip_if_not_installed("lmtest")
  expect_warning(table <- broom::tidy(fit, conf.int = TRUE), class = "lrisk_collapsed")
  expect_equal(c(table$conf.low[2], table$conf.high[2]), c(limits))
  expect_true(all(is.na(c(table$std.error, table$p.value))))
  expect_warning(others <- lmtest::coefci(fit, "x"), class = "lrisk_collapsed")
  expect_equal(c(others), c(limits))
  ridge <- suppressWarnings(update(fit, lambda = 0.1))
  expect_warning(expect_true(all(is.na(confint(ridge)))), class = "lrisk_collapsed")
})

test_that("one row's interval does not depend on the other rows", {
  skip_if_not_installed("MASS")
  fit <- lrisk_fit(medv ~ ., MASS::Boston)
  limits <- function(rows) allow_thin(predict(fit, MASS::Boston[rows, ], interval = "confidence"))
  expect_equal(limits(c(1, 381)), limits(1:506)[c(1, 381), ])
  expect_equal(limits(1), limits(1:506)[1, , drop = FALSE])
})

test_that("a real effect of a skewed predictor is found", {
  expect_gt(rejections(30, function() {
    data <- data.frame(z = rlnorm(1000))
    data$y <- data$z / 4 + rnorm(1000)
    placebo_p(lrisk_fit(y ~ z, data), method = "score")
  }), 0.9)
})

test_that("intervals cover in samples from a skewed population", {
  set.seed(1)
  population <- data.frame(a = rlnorm(2e4), b = rbinom(2e4, 1, 0.08))
  population$y <- population$a + rexp(2e4) * (1 + population$b)
  truth <- coef(lrisk_fit(y ~ a + b, population))
  covered <- replicate(60, {
    fit <- suppressWarnings(lrisk_fit(y ~ a + b, population[sample(2e4, 600), ]))
    limits <- suppressWarnings(confint(fit))
    limits[, 1L] <= truth & truth <= limits[, 2L]
  })
  expect_gte(mean(covered), 0.91)
  expect_lt(mean(covered), 1)
})

test_that("with many rows, the score test of least squares is the robust Lagrange multiplier", {
  data <- simulated_rows(5000)
  data$y <- data$y + data$w / 10
  scores <- residuals(lm(y ~ a + b, data)) * residuals(lm(w ~ a + b, data))
  table <- drop1(lrisk_fit(y ~ a + b + w, data, uniform()), "w", method = "score")
  # Its critical value is simulated for rows, and not for clusters.
  expect_equal(table$Chisq, sum(scores)^2 / sum(scores^2), tolerance = 0.1)
  by_row <- drop1(
    lrisk_fit(y ~ a + b + w, data, uniform()), "w", method = "score", cluster = 1:5000
  )
  expect_equal(by_row$Chisq, sum(scores)^2 / sum(scores^2), tolerance = 0.01)
})

test_that("the score test of a quantile is the rank test of quantreg", {
  skip_if_not_installed("quantreg")
  data <- simulated_rows(3000)
  data$y <- data$y + data$w / 4
  models <- lapply(c(y ~ a + w, y ~ a), quantreg::rq, tau = 0.7, data = data)
  ranks <- anova(models[[1L]], models[[2L]], test = "rank", score = "tau")$table$Tn
  fit <- lrisk_fit(y ~ a + w, data, uniform(), loss_quantile(0.7))
  expect_equal(drop1(fit, "w", method = "score")$Chisq, c(ranks), tolerance = 0.1)
})

test_that("an interval ends where the test of that value has the level", {
  data <- transform(simulated_rows(600), z = exp(a))
  fit <- lrisk_fit(y ~ b + z, data, extremile(2))
  limits <- confint(fit, "z", level = 0.9, method = "score")
  for (limit in limits) {
    moved <- lrisk_fit(y ~ b + z + offset(limit * z), data, extremile(2))
    expect_equal(placebo_p(moved, method = "score"), 0.1, tolerance = 0.15)
  }
})

test_that("a prediction's interval is that of the intercept, with the predictors centred on it", {
  data <- transform(simulated_rows(600), z = exp(a))
  fit <- lrisk_fit(y ~ b + z, data)
  limits <- predict(fit, data.frame(b = 1, z = 8), interval = "confidence", method = "score")
  expect_identical(attr(limits, "method"), "score")
  centred <- confint(lrisk_fit(y ~ I(b - 1) + I(z - 8), data), 1)
  expect_equal(unname(limits[, -1L] - limits[, 1L]), c(centred) - limits[, 1L], tolerance = 0.05)
})

test_that("with normal predictors and many rows, score and Wald intervals agree", {
  data <- simulated_rows(2e4)
  fits <- list(lrisk_fit(y ~ a + b, data), lrisk_fit(class ~ a, data[1:5000, ], extremile(2)))
  for (fit in fits) {
    width <- function(method) confint(fit, method = method) %*% c(-1, 1)
    expect_equal(width("score"), width("corrected"), tolerance = 0.1)
  }
})

test_that("results say which test they are, and a call makes a bounded number of score tests", {
  data <- transform(simulated_rows(4000), rare = seq_len(4000) <= 30)
  fit <- lrisk_fit(y ~ a + rare, data, extremile(2))
  methods <- c("(Intercept)" = "Wald", a = "Wald", rareTRUE = "score")
  expect_identical(summary(fit)$tests, methods)
  expect_identical(attr(confint(fit), "method"), methods)
  expect_match(printed(summary(fit)), "Score tests are used for `rareTRUE`")
  expect_match(printed(anova(fit)), "Score tests are used for `rare`")
  expect_identical(unique(summary(update(fit, spectrum = uniform()))$tests), "Wald")
  levels <- transform(data[1:600, ], level = gl(60, 10))
  many <- suppressWarnings(lrisk_fit(y ~ level, levels, extremile(2)))
  tests <- summary(many)$tests
  expect_true(sum(tests == "score") %in% 20:50)
  # No coefficient's interval depends on which others are asked for.
  chosen <- c(which(tests == "Wald")[1L], which(tests == "score")[1L])
  limits <- allow_thin(confint(many, chosen))
  expect_identical(unname(attr(limits, "method")), c("Wald", "score"))
  expect_equal(c(allow_thin(confint(many, chosen[1L]))), unname(limits[1L, ]))
})
