ozone <- transform(airquality, w = rep_len(0:3, 153), Month = factor(Month))

expect_single_fits <- function(path, fit) {
  for (i in seq_len(nrow(path$points))) {
    point <- path$points[i, ]
    single <- fit(path$spectra[[point$spectrum]], point$lambda)
    testthat::expect_equal(point$objective, single$objective, tolerance = 1e-8)
    testthat::expect_equal(path$coefficients[[i]], coef(single), tolerance = 1e-5)
  }
}

test_that("every point of a path is its single fit", {
  spectra <- list(uniform(), superquantile(0.7), steep = extremile(3))
  formula <- Ozone ~ Wind + Temp + Month + I(2 * Wind) + offset(Day / 9)
  for (ratio in c(0, 0.6)) {
    path <- lrisk_path(formula, ozone, spectra, c(0, 5, 0.5), weights = w, l1_ratio = ratio)
    expect_identical(path$lambda, c(5, 0.5, 0))
    expect_named(path$spectra, c("uniform()", "superquantile(0.7)", "steep"))
    expect_true(path$converged)
    expect_single_fits(path, function(spectrum, lambda) {
      lrisk_fit(formula, ozone, spectrum, lambda = lambda, weights = w, l1_ratio = ratio)
    })
  }
  path <- lrisk_path(Species ~ ., iris, esrm(1), c(0.1, 0.01), l1_ratio = 0.5)
  expect_single_fits(path, function(spectrum, lambda) {
    lrisk_fit(Species ~ ., iris, spectrum, lambda = lambda, l1_ratio = 0.5)
  })
})

test_that("points that share their working set of rows are their single fits", {
  withr::local_seed(1)
  x <- matrix(rnorm(3e5), ncol = 10)
  y <- drop(x %*% c(3, -2, 1, rep(0, 7))) + exp(x[, 1] / 2) * rt(3e4, 4)
  spectra <- list(superquantile(0.95), superquantile(0.9), extremile(2))
  path <- lrisk_path_xy(x, y, spectra, c(4 * 0.4^(0:9), 0), l1_ratio = 1)
  expect_true(path$converged)
  singles <- Map(function(spectrum, lambda) {
    lrisk_fit_xy(x, y, path$spectra[[spectrum]], lambda = lambda, l1_ratio = 1)
  }, path$points$spectrum, path$points$lambda)
  expect_lt(max(abs(path$points$objective / sapply(singles, `[[`, "objective") - 1)), 1e-8)
  expect_lt(max(abs(unlist(path$coefficients) - unlist(lapply(singles, coef)))), 1e-3)
})

test_that("a path reports each point's size and mean loss, and warm starts save steps", {
  path <- lrisk_path(Ozone ~ ., ozone, extremile(2), 2^-(0:9), l1_ratio = 1, weights = w)
  singles <- lapply(path$lambda, function(lambda) {
    lrisk_fit(Ozone ~ ., ozone, extremile(2), lambda = lambda, l1_ratio = 1, weights = w)
  })
  expect_identical(path$points$nonzero[1], sum(coef(singles[[1]])[-1] != 0))
  expected <- weighted.mean(singles[[1]]$losses, singles[[1]]$weights)
  expect_equal(path$points$mean_loss[1], expected, tolerance = 1e-6)
  expect_lt(sum(path$points$iterations), sum(sapply(singles, `[[`, "iterations")))
})

test_that("a sparse path is the dense one", {
  skip_if_not_installed("Matrix")
  paths <- lapply(c(FALSE, TRUE), function(sparse) {
    lrisk_path(breaks ~ wool * tension, warpbreaks, esrm(2), l1_ratio = 1, nlambda = 5,
               sparse = sparse)
  })
  expect_equal(coef(paths[[2]]), coef(paths[[1]]), tolerance = 1e-7)
  expect_equal(predict(paths[[2]], warpbreaks), predict(paths[[1]]), tolerance = 1e-7)
})

test_that("each kind of warning comes once", {
  short <- lrisk_control(max_iter = 1)
  warnings <- capture_warnings(path <- lrisk_path(mpg ~ ., mtcars, lambda = 1:3, control = short))
  expect_length(warnings, 1)
  expect_match(warnings, "In 3 of 3 points, such as superquantile\\(0.9\\), lambda = 3: .*gap")
  expect_false(path$converged)
  expect_silent(lrisk_path(am ~ wt, mtcars, esrm(1), c(10, 0.01), loss = "logistic", l1_ratio = 1))
  expect_warning(
    lrisk_path(am ~ qsec, mtcars, superquantile(0.9), c(1, 0.01), loss = "logistic"),
    class = "lrisk_collapsed"
  )
})

test_that("a bad grid is refused", {
  expect_bad_argument(lrisk_path(dist ~ speed, cars, lambda = c(1, NA)), "`lambda`")
  expect_bad_argument(lrisk_path(dist ~ speed, cars, lambda = -1), "`lambda`")
  expect_bad_argument(lrisk_path(dist ~ speed, cars, c(0.5, 0.9)), "lapply")
  expect_bad_argument(lrisk_path(dist ~ speed, cars, list()), "empty")
  expect_bad_argument(lrisk_path(dist ~ speed, cars, list(uniform(), 0.9)), "such as superquantile")
  expect_bad_data(lrisk_path(dist ~ log(speed - 4), cars), "log\\(speed - 4\\)")
})

test_that("a path made beside a large object saves small, and leaves the seed alone", {
  withr::local_seed(1)
  seed <- .Random.seed
  make <- function() {
    large <- numeric(1e6)
    k <- length(large) / 5e5
    lrisk_path(dist ~ poly(speed, k), cars, nlambda = 5)
  }
  path <- unserialize(saved <- serialize(make(), NULL))
  expect_lt(length(saved), 1e5)
  expect_equal(predict(path, cars[3, ]), predict(path)[3, , drop = FALSE])
  expect_identical(.Random.seed, seed)
})
