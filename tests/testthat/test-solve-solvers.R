test_that("a solver refuses what its method cannot take, and names those that can", {
  refused <- function(solver, pattern, ...) {
    expect_error(lrisk_fit(dist ~ speed, cars, solver = solver, ...), pattern,
                 class = "lrisk_unsupported")
  }
  refused("lsvrg", "differentiable loss.*\"sgd\"", loss = "absolute")
  refused("lsvrg_prox", "differentiable loss", loss = loss_quantile(0.2))
  refused("prospect", "differentiable loss", loss = "absolute")
  many <- seq_len(20001)
  expect_error(lrisk_fit_xy(many, sqrt(many), solver = "prospect"), "20,000",
               class = "lrisk_too_large")
  refused("lbfgs", "lasso.*\"nesterov\"", lambda = 1, l1_ratio = 0.5)
  expect_bad_argument(lrisk_fit(dist ~ speed, cars, solver = "adam"), "\"lbfgs\"")
  expect_bad_argument(
    lrisk_fit(dist ~ speed, cars, solver = "sgd", control = list(decay = "inverse")), "ridge"
  )
  for (name in c("decay", "average", "sampling")) {
    expect_bad_argument(do.call(lrisk_control, stats::setNames(list("yes"), name)), name)
  }
})

test_that("sparse predictors work with the full-batch solvers only", {
  skip_if_not_installed("Matrix")
  fit <- function(solver) {
    lrisk_fit(breaks ~ wool * tension, warpbreaks, extremile(2), sparse = TRUE, solver = solver)
  }
  expect_equal(fit("nesterov")$objective, fit("newton")$objective, tolerance = 1e-8)
  expect_error(fit("lsvrg"), "sparse", class = "lrisk_unsupported")
})

test_that("groups work with all but the minibatch solvers", {
  fit <- function(solver, ...) {
    lrisk_fit(weight ~ Time, ChickWeight, extremile(2), "poisson", groups = Chick,
              solver = solver, ...)
  }
  optimum <- fit("newton")$objective
  set.seed(1)
  for (solver in c("lsvrg_prox", "lbfgs")) {
    expect_equal(expect_silent(fit(solver))$objective, optimum, tolerance = 1e-8)
  }
  early <- fit("lsvrg", control = list(tol = 0, max_iter = 1))
  expect_lt(early$objective * (1 - early$gap), optimum)
  expect_error(fit("sgd"), "`groups`", class = "lrisk_unsupported")
})

test_that("the copy of the rows has a limit", {
  skip_if_not_installed("withr")
  withr::local_options(lrisk.max_matrix_gb = 1e-7)
  expect_error(lrisk_fit_xy(cars$speed, cars$dist, solver = "sgd"), "copy",
               class = "lrisk_too_large")
})
