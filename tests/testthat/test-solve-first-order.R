# `iterates` is evaluated after the seed is set.
expect_steps <- function(model, solver, iterates, ...) {
  set.seed(5)
  force(iterates)
  drawn <- stats::runif(1)
  set.seed(5)
  fit <- model$fit(solver, max_iter = length(iterates) - 1L, ...)
  testthat::expect_equal(unname(coef(fit)), iterates[[length(iterates)]], tolerance = 1e-10)
  objectives <- vapply(iterates, model$objective, 0)
  testthat::expect_equal(fit$trace$objective, objectives, tolerance = 1e-10)
  testthat::expect_identical(stats::runif(1), drawn)
}

test_that("SGD and SRDA take the published steps", {
  models <- list(plain_model(), plain_model(l1_ratio = 0.8), plain_model(2), plain_model(2, "kl"))
  for (model in models) {
    batches <- function(solver, iterates, ...) {
      expect_steps(model, solver, iterates[c(1, 6, 11)], step = 0.03, batch_size = 8, ...)
    }
    batches("sgd", plain_sgd(model, 10, 8, function(t) 0.03))
    batches("sgd", plain_sgd(model, 10, 8, function(t) 0.03 / sqrt(t)), decay = "sqrt")
    batches("srda", plain_srda(model, 10, 8, 0.03))
    running_mean <- function(b) c(b[1], Map(`/`, Reduce(`+`, b, accumulate = TRUE), seq_along(b)))
    batches("sgd", running_mean(plain_sgd(model, 10, 8, function(t) 0.03)), average = TRUE)
  }
  model <- plain_model()
  expect_steps(
    model, "sgd", plain_sgd(model, 200, 5, function(t) min(0.03, 1 / (0.3 * t)))[c(1, 101, 201)],
    step = 0.03, batch_size = 5, epoch_length = 100, decay = "inverse"
  )
})

test_that("Prospect takes the published steps", {
  for (model in list(plain_model(2), plain_model(2, "kl"), plain_model(0.1, l1_ratio = 0.8))) {
    expect_steps(model, "prospect", plain_prospect(model, 74, 0.004)[c(1, 38, 75)], step = 0.004)
  }
})

test_that("Prospect reaches the smoothed optimum in 128 epochs with no step given", {
  set.seed(1)
  for (spectrum in list(superquantile(0.5), extremile(2), esrm(1))) {
    fit <- function(...) {
      lrisk_fit(mag ~ ., quakes[1:300, ], spectrum, lambda = 0.01, smoothing = 0.01, ...)
    }
    found <- fit(solver = "prospect", control = lrisk_control(max_iter = 128))
    expect_true(found$converged)
    expect_equal(found$objective, fit()$objective, tolerance = 1e-8)
  }
})

test_that("the iterates are kept on request, in the user's units", {
  model <- plain_model()
  set.seed(5)
  expected <- do.call(rbind, plain_sgd(model, 10, 8, function(t) 0.03)[c(1, 6, 11)])
  set.seed(5)
  fit <- model$fit("sgd", max_iter = 2, step = 0.03, batch_size = 8, keep_iterates = TRUE)
  expect_equal(fit$iterates, expected, ignore_attr = TRUE)
  expect_identical(colnames(fit$iterates), names(coef(fit)))
  expect_null(model$fit("sgd", max_iter = 2)$iterates)
  classes <- lrisk_fit(
    Species ~ Sepal.Width, iris, uniform(), solver = "lbfgs", control = list(keep_iterates = TRUE)
  )
  expect_equal(unname(classes$iterates[classes$iterations + 1L, ]), c(coef(classes)))
})

test_that("LSVRG takes the published steps, exact or smoothed, with either sampling", {
  models <- list(plain_model(), plain_model(2), plain_model(2, "kl"), plain_model(l1_ratio = 0.8))
  for (model in models) {
    epochs <- function(...) {
      plain_iterates(model, 3, function(b, t) plain_epoch(model, b, model$weights(b), 0.01, ...))
    }
    expect_steps(model, "lsvrg", epochs(model$n), step = 0.01)
    expect_steps(model, "lsvrg", epochs(9, TRUE), step = 0.01, epoch_length = 9,
                 sampling = "uniform")
  }
  model <- plain_model()
  expect_steps(model, "lsvrg_prox", plain_lsvrg_prox(model, 4, 0.01), step = 0.01)
})

test_that("the full-batch solvers follow their formulas", {
  descent <- function(model, step_at) {
    plain_iterates(model, 6, function(b, t) model$descend(b, step_at(t), model$gradient(b)))
  }
  for (l1_ratio in c(0, 0.8)) {
    model <- plain_model(l1_ratio = l1_ratio)
    expect_steps(model, "subgradient", descent(model, function(t) 0.05 / sqrt(t)), step = 0.05)
    expect_steps(model, "dual_averaging", plain_dual_averaging(model, 6, 0.5), step = 0.5)
    model <- plain_model(2, l1_ratio = l1_ratio)
    expect_steps(model, "gradient", descent(model, function(t) 0.05), step = 0.05)
    expect_steps(model, "nesterov", plain_nesterov(model, 6, 0.05), step = 0.05)
  }
  model <- plain_model(2, "kl")
  for (step in c(1e-4, 5)) expect_steps(model, "lbfgs", plain_lbfgs(model, 6, step), step = step)
})

test_that("multinomial steps follow the formula", {
  x <- cbind(1, as.matrix(iris[1:2]))
  gradient <- function(b, rows) {
    odds <- exp(x[rows, , drop = FALSE] %*% b)
    slopes <- odds / rowSums(odds) - outer(as.integer(iris$Species[rows]), 1:3, `==`)
    crossprod(x[rows, , drop = FALSE], slopes) / length(rows)
  }
  fit <- function(solver) {
    set.seed(1)
    control <- lrisk_control(0, 1, 0.01, 5, 20, sampling = "uniform")
    coef(lrisk_fit_xy(x[, -1], iris$Species, uniform(), standardize = FALSE, solver = solver,
                      control = control))
  }
  zero <- matrix(0, 3, 3)
  steps <- function(direction) {
    set.seed(1)
    Reduce(function(b, t) b - 0.01 * direction(b), 1:20, zero)
  }
  expect_equal(fit("sgd"), steps(function(b) gradient(b, sample.int(150, 5))), ignore_attr = TRUE)
  reduced <- function(b, i = sample.int(150, 1)) {
    gradient(b, i) - gradient(zero, i) + gradient(zero, 1:150)
  }
  expect_equal(fit("lsvrg"), steps(reduced), ignore_attr = TRUE)
})

test_that("with small batches SGD and SRDA settle on the minimiser of another L-risk", {
  y <- stats::qexp(stats::ppoints(40))^1.5
  # A batch of 4 puts all the weight on its largest loss, which has rank i with this probability.
  batch_weights <- choose(0:39, 3) / choose(40, 4)
  biased <- optimize(function(b) sum(batch_weights * sort((y - b)^2)), range(y), tol = 1e-9)$minimum
  exact <- coef(lrisk_fit(y ~ 1, spectrum = superquantile(0.9)))[[1]]
  expect_gt(exact - biased, 0.5)
  for (solver in c("sgd", "srda")) {
    settled <- function(size) {
      set.seed(1)
      control <- lrisk_control(0, 10, 0.005, size, 5000, average = TRUE)
      coef(lrisk_fit(y ~ 1, spectrum = superquantile(0.9), solver = solver, control = control))[[1]]
    }
    expect_lt(abs(settled(4) - biased), 0.04)
    expect_lt(abs(settled(40) - exact), 0.04)
  }
})

test_that("on a smoothed objective the solvers agree with Newton's method", {
  for (divergence in c("chi2", "kl")) {
    fit <- function(solver) {
      lrisk_fit(
        stations ~ ., quakes, superquantile(0.8),
        smoothing = 30, divergence = divergence, solver = solver, control = list(tol = 1e-12)
      )
    }
    newton <- fit("newton")
    set.seed(1)
    for (solver in c("lsvrg", "lsvrg_prox", "gradient", "nesterov", "lbfgs")) {
      own <- expect_silent(fit(solver))
      expect_equal(own$objective, newton$objective, tolerance = 1e-11)
      expect_equal(coef(own), coef(newton), tolerance = 1e-5)
    }
  }
})

test_that("the solvers reach their targets on the reference data in 128 epochs", {
  optima <- utils::read.csv(reference_file("reference", "optima.csv"))
  targets <- list(
    "esrm(1)" = c(lsvrg = 1e-7, lsvrg_prox = 1e-9),
    "extremile(2)" = c(lsvrg = 1e-4, lsvrg_prox = 1e-9),
    "superquantile(0.5)" = c(lsvrg_prox = 1e-6), "superquantile(0.9)" = c(lsvrg_prox = 1e-5)
  )
  set.seed(1)
  for (row in which(optima$design == "paper" & optima$spectrum %in% names(targets))) {
    case <- optima[row, ]
    data <- utils::read.csv(reference_file("data", case$data))
    frame <- model.frame(as.formula(case$formula), data)
    x <- scale(model.matrix(terms(frame), frame)[, -1])
    wanted <- c(targets[[case$spectrum]], sgd = 1e-2, srda = 1e-2)
    for (solver in names(wanted)) {
      fit <- lrisk_fit_xy(
        x, drop(scale(frame[[1]])), eval(str2lang(case$spectrum)),
        lambda = 1 / nrow(x), standardize = FALSE, intercept = FALSE, solver = solver,
        control = lrisk_control(tol = 0, max_iter = 128, threads = 1)
      )
      excess <- c(fit$objective, fit$trace$objective[1]) - case$objective
      expect_lt(excess[1] / excess[2], wanted[[solver]], label = paste(solver, case$data))
    }
  }
})

test_that("on random problems the objective is right and the gap is a bound", {
  for (seed in c(15, 26, 62, 78, 125, 145, 201:214)) {
    problem <- random_problem(seed, c(3, 8, 30, 100, 300))
    optimum <- fit_problem(problem)$objective
    for (solver in first_order_names) {
      fit <- tryCatch(
        fit_problem(c(problem, solver = solver), max_iter = 30),
        lrisk_unsupported = function(error) NULL
      )
      if (is.null(fit)) next
      audit <- reference_audit(fit, problem)
      label <- paste(solver, seed)
      expect_lt(max(audit[c("objective", "excess")]), 2e-9, label = label)
      slack <- 1e-9 * fit$trace$objective[1]
      scale <- max(fit$objective, if (fit$loss$name %in% c("logistic", "multinomial")) 1e-6)
      expect_lte(fit$objective - fit$gap * scale, optimum + slack, label = label)
    }
  }
})

test_that("the solvers take the lasso's proximal steps, to exact zeros", {
  fit <- function(solver) {
    lrisk_fit(mpg ~ ., mtcars, extremile(2), lambda = 0.8, l1_ratio = 1, solver = solver)
  }
  newton <- fit("newton")
  expect_gt(sum(coef(newton) == 0), 3)
  set.seed(1)
  for (solver in c("lsvrg_prox", "gradient", "nesterov")) {
    own <- expect_silent(fit(solver))
    expect_identical(coef(own) == 0, coef(newton) == 0)
    expect_equal(own$objective, newton$objective, tolerance = 1e-8)
  }
})

test_that("the gradient methods reach the optimum of a loss with a kink", {
  fit <- function(solver) {
    lrisk_fit(dist ~ speed, cars, esrm(2), loss_quantile(0.3), solver = solver)
  }
  for (solver in c("gradient", "nesterov", "lbfgs")) {
    expect_equal(expect_silent(fit(solver))$objective, fit("newton")$objective, tolerance = 1e-8)
  }
})

test_that("whole-number weights act as repeated rows, and rows of weight zero not at all", {
  data <- rbind(cars, data.frame(speed = 3, dist = 1e6))
  data$w <- c(rep(c(1, 1, 2, 1, 6), 10), 0)
  repeated <- lrisk_fit(dist ~ speed, data[rep(1:51, data$w), ], extremile(2))
  set.seed(1)
  for (solver in first_order_names) {
    fit <- lrisk_fit(dist ~ speed, data, extremile(2), solver = solver, weights = w,
                     control = list(tol = 0, max_iter = 500))
    expect_equal(fit$objective, repeated$objective, tolerance = 5e-4, label = solver)
  }
})

test_that("a run follows the seed, and not the threads", {
  set.seed(1)
  x <- matrix(rnorm(3e4 * 5), ncol = 5)
  y <- x[, 1] + rnorm(3e4)
  fit <- function(solver, seed, threads) {
    set.seed(seed)
    control <- lrisk_control(tol = 0, max_iter = 2, threads = threads)
    coef(lrisk_fit_xy(x, y, solver = solver, control = control))
  }
  for (solver in first_order_names[1:4]) {
    expect_identical(fit(solver, 1, 1), fit(solver, 1, 2))
    expect_false(identical(fit(solver, 1, 1), fit(solver, 2, 1)))
  }
  seed <- .Random.seed
  lrisk_fit(dist ~ speed, cars, solver = "lbfgs")
  expect_identical(.Random.seed, seed)
})

test_that("a step that diverges is an error, and a run that is cut short a warning", {
  for (solver in setdiff(first_order_names, "lbfgs")) {
    expect_error(
      lrisk_fit(dist ~ speed, cars, solver = solver, control = list(step = 1e9)),
      "`step` = 1e\\+09",
      class = "lrisk_diverged"
    )
    expect_warning(
      fit <- lrisk_fit(dist ~ speed, cars, solver = solver, control = list(max_iter = 2)),
      class = "lrisk_not_converged"
    )
    expect_identical(fit$trace$iteration, 0:2)
    expect_true(all(diff(fit$trace$passes) > 0))
  }
})

test_that("a time limit stops a long epoch", {
  skip_on_cran()
  for (solver in c("sgd", "lsvrg")) {
    expect_time_limit(
      lrisk_fit(dist ~ speed, cars, solver = solver, control = list(epoch_length = 2e9))
    )
  }
})
