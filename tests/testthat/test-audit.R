# The audit must refute every false certificate, and no true one.

all_losses <- c(basic_losses, further_losses)

# The fit, moved to other coefficients or risk weights, claiming to be optimal there. It reports its
# objective truly, so that only the audit's bound can catch it.
forge <- function(fit, problem, coefficients = fit$coefficients, q = fit$risk_weights) {
  fit$coefficients[] <- coefficients
  fit$risk_weights <- q
  model <- audit_model(problem, fit)
  losses <- model$totals(model$shares * audit_rows(model)$losses)
  risk <- lrisk(losses, fit$spectrum, model$unit_masses, fit$smoothing, fit$divergence)
  fit$objective <- as.numeric(risk) + sum(model$l1 * abs(model$b) + model$l2 * model$b^2 / 2)
  fit$gap <- 0
  fit$converged <- TRUE
  fit
}

expect_caught <- function(forged, problem, by, label = NULL) {
  faults <- names(audit_faults(forged, problem))
  testthat::expect_true(by %in% faults, label = label)
  testthat::expect_false("objective" %in% setdiff(faults, by), label = label)
}

loss_named <- function(name) {
  switch(name,
    quantile = loss_quantile(0.8), huber = loss_huber(0.5), expectile = loss_expectile(0.8),
    tweedie = loss_tweedie(1.4), negbin = loss_negbin(3), name
  )
}

# A well-posed problem of 90 rows, in which every kind of mistake costs something.
plain_problem <- function(name) {
  set.seed(1)
  x <- matrix(rnorm(270), 90)
  signal <- drop(x %*% c(0.8, -0.5, 0))
  y <- switch(name,
    logistic = rbinom(90, 1, plogis(4 * signal)),
    multinomial = cut(4 * signal + rlogis(90), c(-Inf, -1.5, 1.5, Inf)),
    poisson = , negbin = , tweedie = rnbinom(90, 3, mu = 3 * exp(signal)),
    gamma = exp(signal) * rgamma(90, 3),
    signal + rt(90, 3)
  )
  list(x = x, y = y, loss = loss_named(name), spectrum = superquantile(0.3))
}

variants <- list(
  plain = list(), ridge = list(lambda = 0.02, spectrum = extremile(1.5)),
  lasso = list(lambda = 0.02, l1_ratio = 1, penalty_factor = c(1, 0, 2)),
  elastic = list(lambda = 0.02, l1_ratio = 0.5, standardize = FALSE, intercept = FALSE),
  weights = list(weights = rep(0:2, 30), spectrum = esrm(1)),
  groups = list(groups = rep(1:9, 6:14)), offset = list(offset = cos(1:90)),
  chi2 = list(smoothing = 0.1), kl = list(smoothing = 0.1, divergence = "kl")
)

for (name in all_losses) {
  test_that(paste("the audit passes finished fits and catches all others:", name), {
    for (variant in setdiff(names(variants), if (name == "multinomial") "offset")) {
      problem <- plain_problem(name)
      problem[names(variants[[variant]])] <- variants[[variant]]
      fit <- fit_problem(problem)
      expect_certified(fit, problem, variant)
      # The audit's own start leads it to the optimum, so it does not depend on the fit's.
      expect_gt(reference_audit(fit, problem)[["cold_gain"]], -1e-8, label = variant)

      early <- fit_problem(problem, max_iter = 1)
      expect_length(audit_faults(early, problem), 0)
      expect_gt(early$objective, fit$objective * (1 + 1e-7), label = variant)
      expect_caught(forge(early, problem), problem, "gap", variant)

      nudged <- coef(fit) + 1e-3 * sin(seq_along(coef(fit)))
      expect_caught(forge(fit, problem, nudged), problem, "gap", variant)

      # The masses are in P(sigma), but show no more than the least mean loss.
      model <- audit_model(problem, fit)
      masses <- replace(numeric(90), model$rows, model$shares * model$unit_masses[model$units])
      expect_caught(forge(fit, problem, q = masses), problem, "gap", variant)
    }
  })

  test_that(paste("the audit's formulas are the loss and its derivatives:", name), {
    problem <- plain_problem(name)
    model <- audit_model(problem, fit_problem(problem, max_iter = 1))
    rows <- audit_rows(model)
    loss <- rows$loss
    z <- rows$z + 0.01
    expect_equal(loss$value(z), reference_losses(model$loss, model$y, z + loss$origin))
    move <- 0 * z + sin(seq_along(z))
    along <- function(f) (f(z + 1e-6 * move) - f(z - 1e-6 * move)) / 2e-6
    expect_equal(rowSums(as.matrix(loss$slope(z) * move)), along(loss$value), tolerance = 1e-6)
    expect_equal(audit_loss_change(loss, z, move), loss$value(z + move) - loss$value(z))
    if (!is.null(loss$curvature)) {
      expect_equal(loss$curvature(z) * move, along(loss$slope), tolerance = 1e-6)
    }
    if (!is.null(loss$roots)) {
      parts <- lapply(loss$roots(z), function(root) root * rowSums(root * move))
      expect_equal(Reduce(`+`, parts), along(loss$slope), tolerance = 1e-6)
    }
  })
}

test_that("the audit measures a gap, and catches one that is understated by a tenth", {
  problem <- list(x = as.matrix(stackloss[1:3]), y = stackloss$stack.loss, spectrum = uniform())
  fit <- fit_problem(problem)
  forged <- forge(fit, problem, coef(fit) + c(0.01, 0, 0, 0))
  forged$converged <- FALSE
  forged$gap <- 1 - mean(residuals(lm(stack.loss ~ ., stackloss))^2) / 2 / forged$objective
  expect_equal(reference_audit(forged, problem)[["gap"]], forged$gap, tolerance = 1e-6)
  expect_length(audit_faults(forged, problem), 0)
  forged$gap <- 0.9 * forged$gap
  expect_caught(forged, problem, "gap")
})

test_that("the audit catches a misreported objective, and weights outside P(sigma)", {
  problem <- plain_problem("squared")
  fit <- fit_problem(problem)
  expect_caught(replace(fit, "objective", fit$objective * (1 - 1e-8)), problem, "objective")
  q <- fit$risk_weights
  ends <- c(which.max(q), which.min(q))
  milder <- replace(problem, "spectrum", list(superquantile(0.29)))
  expect_caught(forge(fit_problem(milder), milder, q = q), milder, "excess")
  expect_caught(forge(fit, problem, q = q * (1 - 1e-8)), problem, "excess")
  expect_caught(forge(fit, problem, q = replace(q, ends, q[ends] + c(1e-8, 0))), problem, "excess")

  problem$groups <- rep(1:9, each = 10)
  fit <- fit_problem(problem)
  q <- fit$risk_weights
  pair <- which.max(q) + 0:1
  unshared <- replace(q, pair, q[pair] + c(1e-6, -1e-6))
  expect_caught(forge(fit, problem, q = unshared), problem, "excess")
})

test_that("a far predictor does not hide an unfinished logistic fit", {
  set.seed(1)
  x <- rnorm(200)
  y <- rbinom(200, 1, plogis(2 * x))
  right <- coef(glm(y ~ x, binomial, control = glm.control(epsilon = 1e-14)))
  for (far in c(1e5, 1e8, 1e12)) {
    problem <- list(x = cbind(c(x, far)), y = c(y, 1), spectrum = uniform(), loss = "logistic")
    fit <- fit_problem(problem)
    expect_certified(forge(fit, problem, right), problem)
    # Here the far row has next to no loss, but nearly all of the curvature.
    stuck <- forge(fit, problem, c(qlogis(mean(y)), 20 / far))
    expect_caught(stuck, problem, "gap")
    audit <- reference_audit(stuck, problem)
    expect_equal(stuck$objective * (1 - audit[["gap"]]), 0.5137481, tolerance = 1e-6)
    expect_equal(audit[["cold_gain"]], audit[["gap"]])
  }
})

test_that("a far response does not hide an unfinished fit on a linear tail", {
  set.seed(1)
  x <- rnorm(200)
  y <- 1 + 2 * x + rexp(200)
  for (loss in list(loss_quantile(0.9), "absolute", loss_huber(0.5))) {
    # How far out the row is makes no difference to the optimum.
    problem <- list(x = cbind(x), y = replace(y, 1, 100), spectrum = uniform(), loss = loss)
    fit <- fit_problem(problem, tol = 1e-12)
    for (far in c(999999999, 1e15)) {
      problem$y[1] <- far
      expect_certified(forge(fit, problem), problem)
      expect_caught(forge(fit, problem, c(coef(fit)[1], 1.810)), problem, "near_gap")
      expect_caught(forge(fit, problem, coef(fit) + c(0, 5e-3)), problem, "near_gap")
    }
  }
})

test_that("a far response does not hide wrong risk weights", {
  problem <- plain_problem("absolute")
  problem$y[1] <- 100
  fit <- fit_problem(problem, tol = 1e-12)
  # The other fit is optimal for these weights, which are in P(sigma) and give the far row its due.
  milder <- mix_spectra(superquantile(0.3), superquantile(0.1))
  q <- fit_problem(replace(problem, "spectrum", list(milder)))$risk_weights
  q <- c(fit$risk_weights[1], q[-1] * (1 - fit$risk_weights[1]) / sum(q[-1]))
  other <- fit_problem(replace(problem, c("spectrum", "weights"), list(uniform(), q)), tol = 1e-12)
  problem$y[1] <- 1e15
  expect_certified(forge(fit, problem), problem)
  expect_named(audit_faults(forge(fit, problem, coef(other), q), problem), "near_gap")
})

test_that("no certificate is false on random problems with far rows and every loss", {
  for (seed in 1:150) {
    problem <- stress_problem(seed, c(3, 8, 30, 100))
    faults <- audit_faults(fit_problem(problem), problem)
    expect_identical(format_faults(faults), "", label = paste("seed", seed))
  }
})
