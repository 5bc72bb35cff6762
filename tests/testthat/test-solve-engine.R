read_reference_data <- local({
  seen <- list()
  function(file) {
    if (is.null(seen[[file]])) seen[[file]] <<- read.csv(reference_file("data", file))
    seen[[file]]
  }
})

expect_optimum <- function(fit, row, tolerance) {
  label <- paste(row, collapse = " ")
  testthat::expect_true(fit$converged, label = label)
  testthat::expect_lt(abs(fit$objective / row$objective - 1), tolerance, label = label)
}

test_that("every reference optimum is reached", {
  optima <- read.csv(reference_file("reference", "optima.csv"))
  for (row in split(optima, seq_len(nrow(optima)))) {
    data <- read_reference_data(row$data)
    if (row$design == "paper") data <- as.data.frame(scale(data))
    if (row$design == "emotion") {
      data <- transform(subset(data, split == "train"), label = factor(label))
    }
    raw <- row$design == "raw"
    fit <- suppressWarnings(classes = "lrisk_not_unique", lrisk_fit(
      as.formula(paste(row$formula, if (!raw) "- 1")), data, eval(str2lang(row$spectrum)),
      lambda = if (raw) 0 else 1 / nrow(data), standardize = FALSE
    ))
    expect_optimum(fit, row, 1e-7)
  }
})

test_that("every reference optimum for other losses, weights and penalties is reached", {
  optima <- read.csv(reference_file("reference", "losses.csv"))
  for (row in split(optima, seq_len(nrow(optima)))) {
    data <- read_reference_data(row$data)
    fit <- do.call(lrisk_fit, list(
      as.formula(row$formula), data, eval(str2lang(row$spectrum)),
      loss = if (startsWith(row$loss, "loss_")) eval(str2lang(row$loss)) else row$loss,
      lambda = row$lambda, l1_ratio = row$l1_ratio, weights = data[[row$weights]]
    ))
    expect_optimum(fit, row, 1e-6)
  }
})

test_that("uniform fits are those of lm and glm", {
  expect_as_lm(mpg ~ ., mtcars, 1e-10)
  tight <- glm.control(epsilon = 1e-14)
  formula <- case ~ spontaneous + induced + education
  expect_equal(
    coef(lrisk_fit(formula, infert, uniform(), "logistic")),
    coef(glm(formula, binomial, infert, control = tight)), tolerance = 1e-6
  )
  formula <- stations ~ mag + depth + offset(log(long))
  counts <- lrisk_fit(formula, quakes, uniform(), "poisson")
  reference <- glm(formula, poisson, quakes, control = tight)
  expect_equal(coef(counts), coef(reference), tolerance = 1e-6)
  expect_equal(counts$risk, deviance(reference) / 2 / nrow(quakes))
})

test_that("a uniform multinomial fit is that of multinom", {
  skip_if_not_installed("nnet")
  fit <- lrisk_fit(education ~ age + parity, infert, uniform())
  reference <- nnet::multinom(education ~ age + parity, infert, trace = FALSE, reltol = 1e-15)
  expect_equal(t(coef(fit)[, -1] - coef(fit)[, 1]), coef(reference), tolerance = 1e-5)
  expect_equal(fitted(fit), fitted(reference), tolerance = 1e-5)
  expect_equal(unname(rowSums(coef(fit))), numeric(3))
})

test_that("uniform quantile fits are those of rq", {
  skip_if_not_installed("quantreg")
  for (tau in c(0.03, 0.5, 0.77)) {
    fit <- lrisk_fit(mag ~ lat + long + depth, quakes, uniform(), loss_quantile(tau))
    reference <- quantreg::rq(mag ~ lat + long + depth, tau, quakes)
    expect_equal(coef(fit), coef(reference), tolerance = 1e-7)
  }
  expect_equal(
    coef(lrisk_fit(stack.loss ~ ., stackloss, uniform(), "absolute")),
    coef(quantreg::rq(stack.loss ~ ., 0.5, stackloss)), tolerance = 1e-8
  )
})

test_that("the risk weights prove the reported gap, converged or not", {
  problem <- list(x = as.matrix(quakes[1:4]), y = quakes$stations, weights = rep(1:4, 250))
  for (spectrum in list(superquantile(0.9), superquantile(1), extremile(3), esrm(2))) {
    problem$spectrum <- spectrum
    expect_certified(fit_problem(problem), problem)
    for (steps in 0:3) {
      early <- fit_problem(problem, max_iter = steps)
      audit <- reference_audit(early, problem)
      expect_lt(audit[["excess"]], 1e-12)
      expect_equal(early$gap, audit[["gap"]], tolerance = 1e-6)
      expect_identical(early$converged, early$gap <= 1e-8)
    }
  }
})

test_that("the gap of an unfinished fit bounds its distance from the optimum, for every loss", {
  for (seed in 1:60) {
    problem <- random_problem(seed, 100)
    best <- fit_problem(problem)
    early <- fit_problem(problem, max_iter = seed %% 6)
    rounding <- 1e-14 * max(1, as.numeric(problem$y))^2
    expect_lte(early$objective * (1 - early$gap), best$objective * (1 + 1e-9) + rounding)
  }
})

test_that("random problems converge, and plain R confirms their certificates", {
  for (seed in 1:150) {
    problem <- random_problem(seed, c(3, 8, 30, 100, 300))
    expect_certified(fit_problem(problem), problem, paste("seed", seed))
  }
})

test_that("separated classes, vanishing penalties and flat directions converge too", {
  for (seed in c(405, 1118, 1972, 4405, 9528, 12363, 14249, 15189, 15436, 19634, 22748)) {
    problem <- random_problem(seed)
    # These are at the edge of what rounding allows, which differs between processors' kernels.
    expect_certified(fit_problem(problem, kernels = "portable"), problem, paste("seed", seed))
  }
})

test_that("a far response does not let a lasso round its small coefficients to zero", {
  for (seed in c(15771, 29854)) {
    problem <- stress_problem(seed)
    expect_certified(fit_problem(problem), problem, paste("seed", seed))
  }
})

test_that("a fit that stalls with steps to spare goes on from its best point", {
  for (seed in c(22154, 22595)) {
    problem <- stress_problem(seed)
    expect_certified(fit_problem(problem, kernels = "portable"), problem, paste("seed", seed))
  }
})

test_that("light rows and far values together give no false certificate", {
  for (seed in c(1913, 3492, 4953, 7135, 16053, 17380)) {
    problem <- stress_problem(seed)
    faults <- audit_faults(fit_problem(problem), problem)
    expect_identical(format_faults(faults), "", label = paste("seed", seed))
  }
})

test_that("an entropic proximal term does not smooth an objective that falls to its floor", {
  skip_if_not_installed("Matrix")
  problem <- stress_problem(14179)
  problem$x <- Matrix::Matrix(problem$x, sparse = TRUE)
  expect_identical(format_faults(audit_faults(fit_problem(problem), problem)), "")
})

test_that("thousands of coefficients give the dual ridge solution, and a certified tail fit", {
  set.seed(1)
  x <- matrix(rnorm(60 * 1500), 60)
  y <- x[, 1] + rnorm(60)
  problem <- list(
    x = x, y = y, spectrum = uniform(), lambda = 2, standardize = FALSE, intercept = FALSE
  )
  exact <- crossprod(x, solve(tcrossprod(x) + 120 * diag(60), y))
  expect_equal(unname(coef(fit_problem(problem, tol = 1e-14))), drop(exact), tolerance = 1e-6)
  problem$spectrum <- superquantile(0.7)
  expect_certified(fit_problem(problem), problem)
})

test_that("tol = 0 runs exactly max_iter steps, and the trace records each", {
  control <- lrisk_control(tol = 0, max_iter = 70)
  fit <- expect_silent(lrisk_fit(dist ~ speed, cars, control = control))
  expect_identical(fit$trace$iteration, 0:70)
  expect_named(fit$trace, c("iteration", "passes", "objective", "seconds"))
  expect_false(is.unsorted(fit$trace$passes))
  expect_equal(fit$trace$objective[71], lrisk_fit(dist ~ speed, cars)$objective)
})

test_that("a start changes nothing but the path", {
  fit <- lrisk_fit(mpg ~ wt + hp, mtcars, superquantile(0.7))
  for (start in list(coef(fit), c(1e6, -1e6, 1e6), c(1e200, 0, 0))) {
    expect_equal(coef(update(fit, start = start)), coef(fit), tolerance = 1e-6)
  }
  kept <- update(fit, start = c(30, -3, 0), control = lrisk_control(tol = 0, max_iter = 0))
  expect_equal(unname(coef(kept)), c(30, -3, 0))
})

test_that("a response that overflows or underflows is refused", {
  expect_bad_data(lrisk_fit(I(dist * 1e200) ~ speed, cars), "overflow")
  expect_bad_data(lrisk_fit(I(dist * 1e-200) ~ speed, cars), "too small")
})

test_that("a long fit reports its progress", {
  report <- progress_reporter(lrisk_control(progress = TRUE))
  expect_silent(report(1, 3.5, 0.1))
  expect_message(report(9, 3.25, 2.5), "Iteration 9: objective 3.25")
  expect_silent(report(10, 3.2, 2.6))
})
