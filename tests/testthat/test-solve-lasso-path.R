# Small lasso paths of a superquantile of squares are followed piece by piece, which takes one
# iteration at each penalty. Without shortcuts, each point is solved by itself.

lasso_path <- function(problem, ...) {
  given <- c(problem, list(l1_ratio = 1, nlambda = 15, control = lrisk_control(...)))
  suppressWarnings(do.call(lrisk_path_xy, given), classes = "lrisk_warning")
}

seeded_lasso <- function(seed) {
  set.seed(seed)
  n <- one_of(20, 50, 101)
  d <- one_of(3, 20, 70)
  x <- matrix(rnorm(n * d), n) + rnorm(n)
  list(
    x = x, y = x[, 1L] - x[, 2L] + rt(n, 4), spectrum = superquantile(one_of(0.3, 0.9, 0.97, 1)),
    weights = if (seed %% 2 == 0) rexp(n), offset = if (seed %% 3 == 0) rnorm(n),
    intercept = seed %% 5 != 0, penalty_factor = if (seed %% 4 == 0) c(0, runif(d - 1, 0.5, 2))
  )
}

test_that("a followed path has the objectives and the zeros of separate solves", {
  followed <- logical()
  for (seed in 1:24) {
    problem <- seeded_lasso(seed)
    path <- lasso_path(problem)
    apart <- lasso_path(c(problem, list(lambda = path$lambda)), shortcuts = FALSE)
    expect_true(path$converged, label = seed)
    expect_equal(path$points$objective, apart$points$objective, tolerance = 1e-8, label = seed)
    expect_identical(path$points$nonzero[-1L], apart$points$nonzero[-1L], label = seed)
    followed <- c(followed, path$points$iterations[-1L] == 1L)
  }
  expect_gt(mean(followed), 0.95)
})

test_that("a followed point is the optimum of a cone solver", {
  skip_if_not_installed("ECOSolveR")
  skip_if_not_installed("Matrix")
  problem <- seeded_lasso(7)
  path <- lasso_path(problem)
  for (k in c(4L, 12L)) {
    point <- c(problem, lambda = path$lambda[k], l1_ratio = 1, lower = -Inf, upper = Inf)
    expect_identical(path$points$iterations[k], 1L)
    optimum <- cone_fit(point, fit_problem(point))$bound
    expect_equal(path$points$objective[k], optimum, tolerance = 1e-7)
  }
})

test_that("duplicated rows and columns, and several spectra, give the same path", {
  problem <- seeded_lasso(7)
  problem$spectrum <- lapply(c(0.5, 0.9), superquantile)
  path <- lasso_path(problem)
  objectives <- function(x, y) {
    changed <- replace(problem, c("x", "y", "lambda"), list(x, y, path$lambda))
    lasso_path(changed)$points$objective
  }
  twice <- rep(seq_along(problem$y), 2L)
  expect_equal(objectives(problem$x[twice, ], problem$y[twice]), path$points$objective)
  expect_equal(objectives(cbind(problem$x, problem$x), problem$y), path$points$objective)
  problem[c("spectrum", "lambda")] <- list(superquantile(0.9), path$lambda)
  expect_equal(path$points$objective[-(1:15)], lasso_path(problem)$points$objective)
})
