fz_score <- function(y, q, e, p) (q + pmax(y - q, 0) / (1 - p)) / e + log(e) - 1
train <- quakes[c(TRUE, FALSE), ]
test <- quakes[c(FALSE, TRUE), ]

test_that("shortfalls are compared by Fissler and Ziegel's score, beside the constant", {
  fit <- lrisk_shortfall(stations ~ mag, train, 0.8, link = "log")
  scores <- lapply(list(fit, update(fit, . ~ 1)), function(fit) {
    fz_score(test$stations, predict(fit, test, "quantile"), predict(fit, test), 0.8)
  })
  table <- lrisk_compare(fit, newdata = test)
  expect_identical(table$model, c("fit", "constant"))
  expect_equal(table$score, vapply(scores, mean, 0))
  expect_equal(table$std.error[2], sd(scores[[1]] - scores[[2]]) / sqrt(500), tolerance = 0.01)
  expect_equal(table$exceeded[1], mean(test$stations > predict(fit, test, "quantile")))
  expect_error(lrisk_compare(fit, update(fit, p = 0.7), newdata = test), "different levels")
  expect_error(lrisk_compare(fit, lm(stations ~ mag, train), newdata = test), "only with other")
  expect_error(lrisk_compare(fit, newdata = test, spectrum = uniform()), "take no `spectrum`")
})

test_that("the score is least at the truth for either tail, wherever the response lies", {
  z <- qnorm(ppoints(20000))
  for (tail in c("upper", "lower")) {
    for (shift in c(-5, 0, 5)) {
      sign <- if (tail == "upper") 1 else -1
      truth <- shift + sign * c(qnorm(0.9), dnorm(qnorm(0.9)) / 0.1)
      moves <- list(c(0, 0), c(0.1, 0), c(-0.1, 0), c(0, 0.1), c(0, -0.1), c(0, -9), c(0, 9))
      forecasts <- lapply(
        moves, function(move) as.list(setNames(truth + move, c("quantile", "shortfall")))
      )
      target <- list(p = 0.5 + 0.4 * sign, tail = tail)
      scores <- colMeans(sapply(forecasts, shortfall_score, z + shift, NULL, target))
      expect_true(all(is.finite(scores)) && which.min(scores) == 1L)
    }
  }
})

test_that("cross-validation scores refits on the held-out rows, and the constant too", {
  folds <- rep_len(1:3, 500)
  fit <- lrisk_shortfall(stations ~ mag + poly(depth, 2), train, 0.8, link = "log")
  by_hand <- function(formula, ...) {
    scores <- lapply(1:3, function(k) {
      refit <- lrisk_shortfall(formula, train[folds != k, ], 0.8, link = "log", ...)
      held_out <- train[folds == k, ]
      fz_score(
        held_out$stations, predict(refit, held_out, "quantile"), predict(refit, held_out), 0.8
      )
    })
    mean(unlist(scores))
  }
  cv <- lrisk_cv(fit, lambda = c(0.5, 0), folds = folds)
  expect_equal(
    cv$points$estimate, c(by_hand(formula(fit), lambda = 0.5), by_hand(formula(fit))),
    tolerance = 1e-6
  )
  expect_equal(cv$baseline$estimate, by_hand(stations ~ 1), tolerance = 1e-4)
  expect_equal(coef(cv), coef(fit))
  expect_equal(predict(cv, test, "quantile"), predict(fit, test, "quantile"))
  expect_output(print(cv), "Fissler-Ziegel.*constant")
  expect_identical(nrow(lrisk_cv(fit = fit, folds = folds, nlambda = 3)$points), 4L)
  expect_error(lrisk_cv(fit, measure = uniform()), "its own score")
  expect_error(lrisk_cv(fit, l1_ratio = 1), "with update\\(\\) first")
  withr::local_pdf(NULL)
  expect_invisible(plot(cv))
})

test_that("a fit is cross-validated as its formula or its matrix would be", {
  folds <- rep_len(1:3, 153)
  points <- function(...) {
    suppressWarnings(lrisk_cv(..., folds = folds, nlambda = 4), "lrisk_grid_edge")$points
  }
  formula <- Ozone ~ poly(Wind, 2) + Temp
  fit <- lrisk_fit(formula, airquality, extremile(2), l1_ratio = 1)
  expect_equal(points(fit), points(formula, airquality, extremile(2), l1_ratio = 1))
  x <- as.matrix(airquality[3:4])
  expected <- suppressWarnings(lrisk_cv_xy(x, airquality$Day, folds = folds, nlambda = 4))$points
  expect_equal(points(lrisk_fit_xy(x, airquality$Day)), expected)
})

test_that("a new response on the fitted quantile is no exceedance, in either tail", {
  # Both quantiles are exactly lines through a fifth of these rows, but only up to rounding.
  rows <- expand.grid(x = (1:20) / 7, step = -2:2)
  rows$y <- 0.1 + rows$x / 3 + rows$step
  for (tail in c("upper", "lower")) {
    fit <- lrisk_shortfall(y ~ x, rows, if (tail == "upper") 0.7 else 0.3, tail = tail)
    expect_equal(lrisk_compare(fit, newdata = rows)$exceeded[1], 0.2)
  }
})
