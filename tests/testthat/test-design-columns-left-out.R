whole <- mpg ~ wt + hp + qsec + drat
factors <- c(1, Inf, 1, 1)

test_that("an infinite penalty factor leaves a column out, with or without a penalty", {
  fit <- lrisk_fit(whole, mtcars, uniform(), penalty_factor = factors)
  expect_equal(coef(fit), append(coef(lm(mpg ~ wt + qsec + drat, mtcars)), c(hp = 0), 2))
  expect_identical(fit$rank, 4L)
  for (lambda in c(0, 0.5)) suppressWarnings(classes = "lrisk_penalty", {
    fit <- lrisk_fit(whole, mtcars, uniform(), lambda = lambda, penalty_factor = c(hp = Inf))
    without <- lrisk_fit(mpg ~ wt + qsec + drat, mtcars, uniform(), lambda = lambda)
    expect_equal(coef(fit)[-3], coef(without))
    expect_equal(vcov(fit)[-3, -3], vcov(without))
    expect_identical(unname(vcov(fit)[3, ]), numeric(5))
    expect_equal(predict(fit, mtcars, se.fit = TRUE), predict(without, mtcars, se.fit = TRUE))
    expect_equal(anova(fit)$Chisq, append(anova(without)$Chisq, NA, 1))
    parts <- fit_sandwich(fit)
    expect_equal(parts$bread %*% crossprod(parts$scores) %*% parts$bread / 32^2, vcov(fit))
    expect_output(print(expect_silent(summary(fit))), "hp")
  })
  expect_bad_argument(lrisk_fit(whole, mtcars, penalty_factor = c(hp = -Inf)), "non-negative")
})

test_that("paths and cross-validation are those of the other columns", {
  x <- as.matrix(mtcars[all.vars(whole)[-1]])
  cv <- function(x, ...) {
    suppressWarnings(classes = "lrisk_grid_edge", lrisk_cv_xy(
      x, mtcars$mpg, uniform(),
      folds = rep_len(1:3, 32), nlambda = 4, l1_ratio = 1, ...
    ))
  }
  with <- cv(x, penalty_factor = factors)
  without <- cv(x[, -2])
  expect_equal(with$points, without$points)
  expect_equal(coef(with$path)[-3, ], coef(without$path))
  expect_identical(unname(coef(with$path)[3, ]), numeric(4))
})
