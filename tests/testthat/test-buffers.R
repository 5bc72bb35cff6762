# A matrix that shares its values with `x` through an ALTREP wrapper. The wrapper takes a copy, and
# lets the shared values go, when R next asks it for a writable pointer.
wrapped <- function(x) {
  values <- x + 0
  wrapper <- .Internal(wrap_meta(values, NA_integer_, 0L))
  .Internal(wrap_meta(wrapper, NA_integer_, 0L))
}

class_rows <- function(n) {
  withr::local_seed(1)
  x <- matrix(rnorm(4 * n), n, dimnames = list(NULL, c("A", "B", "C", "D")))
  list(x = x, y = cut(x[, 1] + x[, 2] + rlogis(n), 3))
}

test_that("a multinomial path and its folds are right when R moves the matrix", {
  d <- class_rows(30000)
  path <- lrisk_path_xy(wrapped(d$x), d$y, uniform(), nlambda = 20)
  expect_identical(coef(path), coef(lrisk_path_xy(d$x, d$y, uniform(), nlambda = 20)))
  last <- lrisk_fit_xy(d$x, d$y, uniform(), lambda = path$lambda[20])
  expect_equal(coef(path)[, , 20], coef(last), tolerance = 1e-3)
  validate <- function(x) {
    cv <- suppressWarnings(lrisk_cv_xy(x, d$y, uniform(), folds = rep(1:2, 15000), nlambda = 4))
    cv$points
  }
  expect_identical(validate(wrapped(d$x)), validate(d$x))
})

test_that("a workspace keeps its rows after the wrapper has let them go", {
  d <- class_rows(20000)
  settings <- fit_settings(lrisk_fit_xy(d$x, d$y, uniform(), lambda = 0.1))
  work <- prepare_design(xy_design(wrapped(d$x), d$y), settings)
  problem <- c(work$problem, list(workspace = core_workspace(settings$control)))
  first <- run_newton(problem, settings)
  invisible(problem$x %*% numeric(4))
  gc()
  overwritten <- lapply(1:20, function(i) d$x * NaN)
  expect_equal(run_newton(problem, settings)$objective, first$objective)
  expect_length(overwritten, 20)
})

test_that("a loss that reads the user's matrix during a solve does not disturb it", {
  d <- class_rows(20000)
  x <- wrapped(d$x)
  loss <- custom_loss(function(eta, y) (eta - y)^2 / 2, function(eta, y) eta - y, function(...) 1)
  loss$functions$curvature <- function(eta, y) {
    if (length(eta) > 2000) invisible(c(x %*% numeric(4), gc(), d$x * NaN))
    1
  }
  y <- as.numeric(d$y)
  expect_equal(unname(coef(lrisk_fit_xy(x, y, uniform(), loss))), unname(coef(lm(y ~ d$x))))
})

test_that("paths and folds of wrappers and compact sequences pass under gctorture", {
  skip_on_cran()
  d <- class_rows(24)
  sequence <- function() .Internal(wrap_meta(structure(as.double(1:24), dim = c(24L, 1L)), 0L, 0L))
  results <- function(x, z, weights) {
    suppressWarnings(list(
      coef(lrisk_path_xy(x, d$y, uniform(), c(1, 0.1), weights = weights)),
      lrisk_cv_xy(z, weights, esrm(1), c(1, 0.1), folds = rep(1:2, 12))$points
    ))
  }
  expected <- results(d$x, matrix(1:24 + 0), 1:24 + 0)
  # A collection at every allocation would take many minutes.
  gctorture2(as.integer(Sys.getenv("LRISK_GC_STEP", "500")))
  found <- tryCatch(results(wrapped(d$x), sequence(), as.double(1:24)), finally = gctorture2(0))
  expect_identical(found, expected)
})

test_that("a worker keeps its rows after the wrapper has let them go", {
  d <- class_rows(20000)
  control <- lrisk_control(threads = 1)
  settings <- fit_settings(lrisk_fit_xy(d$x, d$x[, 1], uniform()))
  problem <- prepare_design(xy_design(wrapped(d$x), d$x[, 1]^2), settings)$problem
  session <- core_worker_open(c(problem, list(masses = 1 / 20000)), control)
  invisible(problem$x %*% numeric(4))
  gc()
  # The command move_to of src/shards/packet.h, for part 0, with five working coefficients.
  core_worker_answer(session, c(3, 0, 5, 0, 1, 0, 0, 0))
  expected <- (d$x[, 1] - problem$basis$centres[1]) * problem$basis$factors[1] + problem$shift
  expect_equal(core_worker_results(session)$linear_predictors, expected)
  core_worker_close(session)
})
