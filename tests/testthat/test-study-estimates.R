# The first replicate of a study of `estimator` on this `data`, with a row for each term.
first_replicate <- function(estimator, data = cars, ...) {
  study <- lrisk_study(function(n) data, estimator, 1, 2, 0, ...)
  own <- study$replicates[study$replicates$replicate == 1L, ]
  `dimnames<-`(as.matrix(own[replicate_columns]), list(own$term, NULL))
}

expect_figures <- function(figures, estimate, error, ends) {
  testthat::expect_equal(figures, `colnames<-`(cbind(estimate, error, ends), NULL))
}

test_that("models give their own coefficients, standard errors and intervals", {
  skip_if_not_installed("MASS")
  estimators <- list(
    function(d) lm(stations ~ mag + I(2 * mag), d), function(d) glm(stations ~ mag, poisson, d),
    function(d) lrisk_fit(stations ~ mag, d, extremile(2)),
    function(d) lrisk_shortfall(stations ~ mag, d, 0.5, link = "log"),
    function(d) arima(d$mag, c(1, 0, 0))
  )
  for (estimator in estimators) {
    fit <- estimator(quakes)
    expect_figures(
      expect_silent(first_replicate(estimator, quakes, level = 0.9)),
      coef(fit), sqrt(diag(vcov(fit))), suppressMessages(confint(fit, level = 0.9))
    )
  }
  one <- function(d) glm(dist ~ 1, poisson, d)
  expect_equal(first_replicate(one)[3:4], unname(suppressMessages(confint(one(cars)))))
})

test_that("rq() gives the standard errors of its summary, and intervals that match its tests", {
  skip_if_not_installed("quantreg")
  estimator <- function(d) quantreg::rq(Volume ~ Girth, 0.4, d)
  table <- summary(estimator(trees), se = "nid")$coefficients
  figures <- first_replicate(estimator, trees, level = 1 - table[1L, 4L])
  expect_equal(figures[, 1:2], table[, 1:2], ignore_attr = TRUE)
  expect_equal(figures[1L, 4L], 0, tolerance = 1e-5, ignore_attr = TRUE)
})

test_that("a matrix of coefficients is matched with its intervals by name", {
  skip_if_not_installed("nnet")
  both <- first_replicate(function(d) lm(cbind(mpg, hp) ~ wt, d), mtcars)
  expect_equal(both["hp:wt", 3:4], unname(confint(lm(hp ~ wt, mtcars))[2L, ]))
  classes <- function(d) nnet::multinom(Species ~ Sepal.Width, d, trace = FALSE, Hess = TRUE)
  expect_warning(figures <- first_replicate(classes, iris), "Wald's intervals")
  expect_equal(figures["virginica:Sepal.Width", 3:4], unname(confint(classes(iris))[2L, , 2L]))
})

test_that("data frames and vectors name their terms", {
  intervals <- lrisk_ci(cars, esrm(1))
  expect_figures(
    first_replicate(function(d) lrisk_ci(d, esrm(1))),
    c(speed = intervals[1L, 1L], dist = intervals[2L, 1L]), intervals[[2L]],
    as.matrix(intervals[3:4])
  )
  terms <- function(value) rownames(first_replicate(function(d) value))
  expect_identical(terms(data.frame(term = factor(c("b", "a")), estimate = 1:2)), c("b", "a"))
  expect_identical(terms(TRUE), "estimate")
  expect_identical(terms(c(a = 1, 2, a = 3)), c("a", "estimate2", "a.1"))
  expect_identical(terms(table(c("u", "v"))), c("u", "v"))
})

test_that("a term that some samples lack is NA in those", {
  withr::local_seed(1)
  study <- lrisk_study(runif, function(u) c(if (u > 0.5) c(large = u), any = u), 1, 40, 0)
  by_term <- split(study$replicates$estimate, study$replicates$term)
  expect_identical(by_term$large, replace(by_term$any, by_term$any <= 0.5, NA))
})

test_that("a model without vcov() has only estimates, and other results are refused", {
  bare <- structure(list(coefficients = c(a = 2)), class = "bare_model")
  expect_identical(c(expect_silent(first_replicate(function(d) bare))), c(2, NA, NA, NA))
  for (value in list(NULL, "1", list(1), cars, t.test(1:3))) {
    expect_error(
      first_replicate(function(d) value), "must return numbers", class = "lrisk_replicates_failed"
    )
  }
})
