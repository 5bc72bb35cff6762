test_that("every objective of the reference file of losses is met", {
  folder <- Sys.getenv("LRISK_REFERENCE_DIR")
  skip_if_not(file.exists(file.path(folder, "reference", "losses.csv")))
  cases <- read.csv(file.path(folder, "reference", "losses.csv"))
  expect_gt(nrow(cases), 0)
  for (case in split(cases, seq_len(nrow(cases)))) {
    d <- read.csv(file.path(folder, "data", case$data))
    fit <- do.call(lrisk_fit, list(
      as.formula(case$formula), d, eval(str2lang(case$spectrum)),
      loss = if (startsWith(case$loss, "loss_")) eval(str2lang(case$loss)) else case$loss,
      lambda = case$lambda, l1_ratio = case$l1_ratio, weights = d[[case$weights]]
    ))
    expect_true(fit$converged)
    expect_equal(fit$objective, case$objective, tolerance = 1e-7)
  }
})

test_that("with uniform() the lasso is glmnet's, also with more columns than rows", {
  skip_if_not_installed("glmnet")
  withr::local_seed(1)
  for (d in c(15, 150)) {
    x <- matrix(rnorm(80 * d), 80) * rep(runif(d, 0.5, 3), each = 80)
    y <- drop(x[, 1:3] %*% c(1, -1, 0.5)) + rnorm(80)
    w <- rexp(80)
    # glmnet scales the penalty factors to a mean of 1.
    factor <- c(0, 2, rep(1, d - 2))
    for (family in c("gaussian", "binomial")) {
      response <- if (family == "gaussian") y else y + 3 * rnorm(80) > 0
      lambda <- c(0.2, 0.1, 0.04)
      peer <- glmnet::glmnet(x, response, family, w, lambda = lambda, thresh = 1e-18,
                             penalty.factor = factor)
      path <- lrisk_path_xy(x, response, uniform(), lambda, l1_ratio = 1, weights = w,
                            penalty_factor = factor)
      expected <- unname(as.matrix(coef(peer)))
      expect_true(path$converged)
      expect_equal(unname(coef(path)), expected, tolerance = 1e-6)
      expect_identical(unname(coef(path)) == 0, expected == 0)
    }
  }
})

test_that("an elastic net on a tail meets its optimality conditions with more columns than rows", {
  withr::local_seed(2)
  x <- matrix(rnorm(40 * 300), 40)
  y <- x[, 1] - x[, 2] + rnorm(40)
  for (ratio in c(0.5, 1)) {
    fit <- lrisk_fit_xy(x, y, superquantile(0.5), lambda = 0.2, l1_ratio = ratio,
                        standardize = FALSE)
    b <- unname(coef(fit)[-1])
    q <- weights(fit, "risk")
    pull <- drop(crossprod(x, q * residuals(fit))) - 0.2 * (1 - ratio) * b
    expect_true(fit$converged)
    expect_equal(sum(q * fit$losses), lrisk(fit$losses, superquantile(0.5)), tolerance = 1e-7)
    expect_equal(pull[b != 0], 0.2 * ratio * sign(b[b != 0]), tolerance = 1e-4)
    expect_lte(max(abs(pull[b == 0])), 0.2 * ratio)
    expect_gt(sum(b == 0), 200)
  }
})
