leverage_rows <- function(value) {
  set.seed(1)
  x <- rnorm(200)
  y <- rbinom(200, 1, plogis(2 * x))
  data.frame(x = c(x, value), y = c(y, 1))
}

miscoded_rows <- function(value) {
  set.seed(1)
  data <- data.frame(x = rnorm(200))
  data$y <- 1 + 2 * data$x + rexp(200)
  data$y[1] <- value
  data
}

test_that("a row of extreme leverage on its own side changes nothing, and is no separation", {
  others <- glm(y ~ x, binomial, leverage_rows(0)[1:200, ], epsilon = 1e-14)
  for (value in c(99999, 1e12, 1e20)) {
    fit <- expect_silent(lrisk_fit(y ~ x, leverage_rows(value), uniform(), "logistic"))
    expect_equal(fit$objective, 0.5137481, tolerance = 1e-7)
    expect_equal(coef(fit), coef(others), tolerance = 1e-5)
    scores <- model.matrix(others) * residuals(others, "response")
    expect_equal(vcov(fit), crossprod(scores %*% vcov(others)), tolerance = 1e-4)
  }
})

test_that("a fit that stops at the far row's plateau does not claim to be optimal", {
  data <- leverage_rows(1e12)
  plateau <- c(qlogis(mean(data$y[1:200])), 3e-11)
  for (solver in c("newton", "lbfgs")) {
    fit <- suppressWarnings(lrisk_fit(
      y ~ x, data, uniform(), "logistic",
      solver = solver, start = plateau, control = lrisk_control(max_iter = 0)
    ))
    expect_gt(fit$objective, 0.68)
    expect_lte(fit$objective * (1 - fit$gap), 0.5137482)
  }
})

test_that("a response far out on a linear tail leaves the coefficients as precise as any", {
  for (value in c(999999999, 1e15, 1e30)) {
    fit <- expect_silent(lrisk_fit(y ~ x, miscoded_rows(value), uniform(), loss_quantile(0.9)))
    expect_equal(unname(coef(fit)), c(3.277166, 1.943793), tolerance = 1e-6)
  }
  # Any value beyond the other rows gives the same minimiser.
  for (loss in list(loss_quantile(0.333), loss_huber(1))) {
    for (spectrum in list(uniform(), superquantile(0.5), extremile(2))) {
      fit <- function(value) lrisk_fit(y ~ x, miscoded_rows(value), spectrum, loss)
      expect_equal(coef(fit(-1e14)), coef(fit(-50)), tolerance = 1e-5)
    }
  }
})

test_that("far responses that share a code keep their order", {
  fit <- function(value) {
    data <- miscoded_rows(value)
    data$y[2:5] <- value
    lrisk_fit(y ~ x, data, extremile(3), loss_huber(1))
  }
  expect_equal(coef(fit(999999999)), coef(fit(50)), tolerance = 1e-5)
})

test_that("a first-order solver does not stop early for a far response", {
  fit <- lrisk_fit(y ~ x, miscoded_rows(999999999), uniform(), loss_huber(1), solver = "lbfgs")
  near <- lrisk_fit(y ~ x, miscoded_rows(50), uniform(), loss_huber(1))
  expect_true(fit$converged)
  expect_equal(coef(fit), coef(near), tolerance = 1e-3)
})

test_that("a far row that the tail only touches is certified", {
  for (seed in 1:4) {
    set.seed(seed)
    x <- matrix(rnorm(800), 200)
    problem <- list(x = replace(x, 7, 1e12), y = x[, 1] - x[, 2] + rt(200, 4))
    expect_certified(fit_problem(problem), problem)
  }
})

test_that("every solver's gap is a bound wherever it stops", {
  for (loss in c(class_losses, log_link_losses)) {
    problem <- random_problem(3, 100, loss)[c("x", "y", "loss")]
    problem$spectrum <- extremile(1.5)
    optimum <- fit_problem(problem)$objective
    for (solver in c("newton", "lbfgs", "gradient", "sgd", "lsvrg")) {
      bounds <- vapply(c(0, 1, 3, 10), function(steps) {
        fit <- fit_problem(c(problem, solver = solver), max_iter = steps)
        fit$objective * (1 - fit$gap)
      }, 0)
      expect_lte(max(bounds), optimum * (1 + 1e-12), label = paste(loss, solver))
    }
  }
})

test_that("shards give the certificates and the warnings of local rows", {
  cluster <- local_cluster()
  data <- leverage_rows(0)
  loose <- function(data) {
    lrisk_fit(
      y ~ x, data, extremile(1.5), "logistic", solver = "lbfgs", control = lrisk_control(tol = 1e-4)
    )
  }
  sharded <- loose(as_shards(cluster, data))
  expect_true(sharded$converged)
  expect_equal(sharded$gap / loose(data)$gap, 1, tolerance = 0.01)

  data <- leverage_rows(1e12)
  expect_as_local(y ~ x, as_shards(cluster, data), data, uniform(), "logistic")
  data <- transform(InsectSprays, count = count * (spray != "C"))
  fit <- expect_as_local(count ~ spray, as_shards(cluster, data), data, uniform(), "poisson")
  expect_identical(fit$diagnostics$separation, "sprayC")
  shards <- as_shards(cluster, miscoded_rows(1e15))
  for (spectrum in list(superquantile(0.5), extremile(2))) {
    near <- lrisk_fit(y ~ x, miscoded_rows(50), spectrum, loss_huber(1))
    fit <- expect_silent(lrisk_fit(y ~ x, shards, spectrum, loss_huber(1)))
    expect_equal(coef(fit), coef(near), tolerance = 1e-5)
  }
})

test_that("separation is reported exactly where a linear programme finds it", {
  skip_if_not_installed("ECOSolveR")
  # Is there a direction that raises some margin and lowers none?
  is_separated <- function(x, y) {
    margins <- (2 * y - 1) * cbind(1, x)
    d <- ncol(margins)
    limits <- c(numeric(length(y)), rep(1, 2 * d))
    best <- ECOSolveR::ECOS_csolve(
      -colSums(margins), rbind(-margins, diag(d), -diag(d)), limits, list(l = length(limits))
    )
    max(margins %*% best$x) > 1e-4
  }
  found <- vapply(1:60, function(seed) {
    set.seed(seed)
    x <- cbind(rnorm(25), round(rnorm(25)), 1:25 <= 3)
    y <- c(0, rbinom(23, 1, plogis(2 * x[2:24, 1] + x[2:24, 2])), 1)
    fit <- fit_problem(list(x = x, y = y, spectrum = extremile(1.1), loss = "logistic"))
    c(length(fit$diagnostics$separation) > 0, is_separated(x, y))
  }, logical(2))
  expect_identical(found[1, ], found[2, ])
  expect_setequal(found[2, ], c(TRUE, FALSE))
})
