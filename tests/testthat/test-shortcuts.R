large_problem <- function(n = 60000) {
  set.seed(1)
  x <- matrix(rnorm(n * 4), n)
  list(x = x, y = drop(x %*% 1:4) + exp(x[, 1] / 2) * rt(n, 4))
}

awkward_problems <- function() {
  plain <- large_problem()
  rare <- c(7, 30001, 59990)
  level <- replace(numeric(60000), rare, 1)
  list(
    sorted = list(x = plain$x[order(plain$y), ], y = sort(plain$y)),
    rare = list(x = cbind(plain$x, level), y = plain$y + level * c(50, 20, 80)),
    outliers = list(x = plain$x, y = replace(plain$y, rare, c(1e4, -1e5, 1e3))),
    leverage = list(x = replace(plain$x, rare, 300), y = plain$y),
    ties = list(x = round(plain$x[, 1:2] / 2), y = round(plain$y / 8)),
    weights = c(plain, list(weights = exp(rnorm(60000, sd = 2))))
  )
}

test_that("the shortcuts do not change the answer", {
  variants <- list(
    list(spectrum = superquantile(0.9)), list(spectrum = extremile(2)),
    list(spectrum = superquantile(0.95), loss = "absolute", lambda = 0.1, l1_ratio = 1)
  )
  problems <- awkward_problems()
  for (name in names(problems)) {
    for (variant in variants) {
      problem <- c(problems[[name]], variant)
      quick <- fit_problem(problem)
      slow <- fit_problem(problem, shortcuts = FALSE)
      expect_true(quick$converged && slow$converged, label = name)
      expect_equal(quick$objective, slow$objective, tolerance = 1e-8, label = name)
      if (is.null(variant$loss)) expect_certified(quick, problem, name)
    }
  }
})

test_that("the shortcuts save passes over the data", {
  problem <- c(large_problem(), list(spectrum = superquantile(0.9)))
  passes <- function(...) max(fit_problem(problem, ...)$trace$passes)
  expect_lt(passes(), 0.7 * passes(shortcuts = FALSE))
})

test_that("a thin tail of tall data is solved on few rows, however many the coefficients", {
  set.seed(1)
  x <- matrix(rnorm(30000 * 50), 30000)
  fit <- lrisk_fit_xy(x, x[, 1] + rt(30000, 4), superquantile(0.99))
  expect_true(fit$converged)
  expect_lt(max(fit$trace$passes), 60)
})

test_that("threads change no bit, and kernels only the rounding", {
  base <- large_problem()
  classes <- list(x = base$x, y = cut(base$y, c(-Inf, -2, 2, Inf)))
  problems <- list(
    c(base, list(spectrum = superquantile(0.5))), c(base, list(spectrum = esrm(2))),
    c(classes, list(spectrum = extremile(2)))
  )
  fields <- c("coefficients", "objective", "gap", "risk_weights", "losses")
  for (problem in problems) {
    one <- fit_problem(problem, threads = 1)
    expect_identical(fit_problem(problem, threads = 2)[fields], one[fields])
    portable <- fit_problem(problem, kernels = "portable")
    expect_equal(portable$objective, one$objective, tolerance = 1e-11)
    expect_equal(coef(portable), coef(one), tolerance = 1e-7)
  }
})
