# Problems with about as many coefficients as rows in the tail.

crowded_rows <- function(n, d) {
  set.seed(1)
  x <- scale(matrix(rnorm(n * d), n) + 0.5 * rnorm(n))
  list(x = x, y = drop(x[, 1:20] %*% rnorm(20)) + 2 * rt(n, 5))
}

level_rows <- function(n, count) {
  set.seed(1)
  data <- data.frame(g = factor(sample(rep_len(seq_len(count), n))), x = rnorm(n))
  data$y <- rnorm(count)[data$g] + data$x + rt(n, 4)
  data
}

test_that("a wide lasso reaches the optimum of a cone solver, with exact zeros", {
  problem <- c(crowded_rows(200, 500), lambda = 0.2, l1_ratio = 1, standardize = FALSE)
  fit <- fit_problem(problem)
  expect_true(fit$converged)
  expect_equal(fit$objective, 6.10202145, tolerance = 1e-8)
  expect_lt(fit$iterations, 100)
  expect_lte(sum(coef(fit) != 0), 200)
  expect_gt(min(abs(coef(fit)[coef(fit) != 0])), 1e-6)
})

test_that("the least superquantile of absolute errors is that of its linear programme", {
  skip_if_not_installed("ECOSolveR")
  data <- crowded_rows(120, 30)
  x <- cbind(1, data$x)
  none <- matrix(0, 120, 32)
  # The variables are the coefficients, the threshold and each row's excess over it.
  rows <- rbind(cbind(x, -1, -diag(120)), cbind(-x, -1, -diag(120)), cbind(none, -diag(120)))
  solved <- ECOSolveR::ECOS_csolve(
    c(numeric(31), 1, rep(1 / 12, 120)), rows, c(data$y, -data$y, numeric(120)), list(l = 360L),
    control = ECOSolveR::ecos.control(reltol = 1e-10, abstol = 1e-10, feastol = 1e-10)
  )
  fit <- fit_problem(c(data, loss = "absolute"))
  expect_equal(fit$objective, solved$summary[["pcost"]], tolerance = 1e-8)
  expect_lt(fit$iterations, 30)
})

test_that("a wide quantile lasso is quantreg's", {
  skip_if_not_installed("quantreg")
  data <- crowded_rows(60, 100)
  # Two more rows for each coefficient make its penalty.
  penalty <- cbind(0, 60 * 0.05 * diag(100))
  peer <- quantreg::rq.fit(
    rbind(cbind(1, data$x), penalty, -penalty), c(data$y, numeric(200)), tau = 0.9
  )
  fit <- lrisk_fit_xy(
    data$x, data$y, uniform(), loss_quantile(0.9), lambda = 0.05, l1_ratio = 1, standardize = FALSE
  )
  expect_equal(unname(coef(fit)), unname(peer$coefficients), tolerance = 1e-6)
  expect_identical(unname(coef(fit)) == 0, abs(unname(peer$coefficients)) < 1e-10)
})

test_that("screening the columns changes no point of a path", {
  data <- crowded_rows(120, 300)
  for (spectrum in list(uniform(), superquantile(0.9), extremile(2))) {
    walk <- function(shortcuts) {
      lrisk_path_xy(
        data$x, data$y, spectrum, l1_ratio = 1, nlambda = 8,
        control = lrisk_control(shortcuts = shortcuts)
      )
    }
    quick <- walk(TRUE)
    slow <- walk(FALSE)
    expect_true(quick$converged && slow$converged)
    expect_equal(quick$points$objective, slow$points$objective, tolerance = 1e-8)
    expect_identical(quick$points$nonzero, slow$points$nonzero)
  }
})

test_that("wide problems of every kind are certified", {
  for (seed in 1:10) {
    problem <- wide_problem(seed)
    expect_certified(fit_problem(problem), problem, paste("seed", seed))
  }
})

test_that("steep spectra converge over a factor of many levels", {
  x <- model.matrix(weight ~ ., ChickWeight)[, -1]
  for (spectrum in list(extremile(20), esrm(20))) {
    problem <- list(x = x, y = ChickWeight$weight, spectrum = spectrum, loss = "absolute")
    expect_certified(fit_problem(problem), problem)
  }
})

test_that("a thin tail of partly separated classes converges in few steps", {
  skip_if_not_installed("MASS")
  problem <- list(x = as.matrix(MASS::fgl[1:9]), y = MASS::fgl$type, spectrum = superquantile(1))
  fit <- fit_problem(problem)
  expect_certified(fit, problem)
  expect_lt(fit$iterations, 300)
})

test_that("a sparse factor's levels give the fit of the dense model", {
  skip_if_not_installed("Matrix")
  data <- level_rows(1500, 150)
  for (spectrum in list(uniform(), superquantile(0.9), extremile(2))) {
    fit <- function(sparse) {
      suppressWarnings(lrisk_fit(y ~ g + x, data, spectrum, sparse = sparse), "lrisk_not_unique")
    }
    sparse <- fit(TRUE)
    dense <- fit(FALSE)
    expect_true(sparse$converged)
    expect_equal(sparse$objective, dense$objective, tolerance = 1e-8)
    # Ties are broken alike.
    expect_equal(mean(sparse$losses), mean(dense$losses), tolerance = 1e-4)
  }
  mean_fit <- lrisk_fit(y ~ g + x, data, uniform(), sparse = TRUE)
  expect_equal(coef(mean_fit), coef(lm(y ~ g + x, data)), tolerance = 1e-8)
})

test_that("the trace and the progress messages cover the breaking of a tie", {
  fit <- suppressWarnings(lrisk_fit(y ~ g + x, level_rows(300, 30)))
  settings <- fit_settings(fit)
  settings$control$progress <- TRUE
  work <- prepare_design(fit_design(fit), settings)
  # As if the basis had taken long, so that every stage reports.
  messages <- capture_messages(
    solution <- suppressWarnings(solve_prepared(work, settings, clock() - 100))
  )
  expect_match(messages, "^Breaking a tie, iteration .* after 1[0-9][0-9] s", all = FALSE)
  expect_gte(min(solution$trace$seconds), 100)
  expect_false(is.unsorted(solution$trace$seconds))
})

test_that("a higher max_iter is advised only if the steps ran out", {
  expect_warning(
    lrisk_fit(mpg ~ ., mtcars, control = lrisk_control(max_iter = 2)), "Raise `max_iter`"
  )
  # Most gaps round to 0 before this tolerance. In one fit in ten the steps stop gaining first.
  control <- lrisk_control(tol = 1e-300)
  for (p in 501:900 / 1000) {
    stalled <- capture_warning(
      lrisk_fit(stations ~ ., quakes, superquantile(p), loss = "absolute", control = control)
    )
    if (!is.null(stalled)) break
  }
  expect_s3_class(stalled, "lrisk_not_converged")
  expect_match(conditionMessage(stalled), "had stalled")
  expect_no_match(conditionMessage(stalled), "max_iter")
})
