# Two predictors, and a response of each kind. The errors of `y` are skewed.
simulated_rows <- function(n, seed = 1) {
  set.seed(seed)
  data <- data.frame(a = stats::rnorm(n), b = stats::runif(n), w = stats::runif(n, 0.5, 2))
  data$y <- 1 + data$a + stats::rexp(n) * (1 + data$b)
  data$count <- stats::rpois(n, exp(1.5 + data$a / 2))
  score <- 3 * data$a + stats::rlogis(n)
  data$event <- score > 0
  data$class <- cut(score, c(-Inf, -2, 2, Inf), c("low", "mid", "high"))
  data
}

standard_errors <- function(fit) {
  sqrt(diag(stats::vcov(fit)))
}

# Few rows carry some estimates of these small fits.
allow_thin <- function(code) {
  suppressWarnings(code, "lrisk_thin_tail")
}

plain_covariance <- function(fit) {
  allow_thin(stats::vcov(fit, method = "plain"))
}

# The infinitesimal jackknife: the covariance that the derivatives of the coefficients with respect
# to each row's log weight imply. It needs a smooth objective.
jackknife_covariance <- function(fit) {
  settings <- fit_settings(fit)
  settings$control$tol <- 1e-14
  weights <- if (is.null(fit$weights)) rep(1, fit$nobs) else fit$weights
  moved <- function(i, h) {
    design <- fit_design(fit)
    design$weights <- replace(weights, i, weights[i] * exp(h))
    c(suppressWarnings(solve_design(design, settings))$coefficients)
  }
  tcrossprod(sapply(seq_along(weights), function(i) (moved(i, 0.02) - moved(i, -0.02)) / 0.04))
}

# Relative to the expected matrix's standard errors, whatever their size.
expect_covariance <- function(actual, expected, tolerance = 1e-6) {
  testthat::expect_lt(max(abs(actual - expected) / sqrt(tcrossprod(diag(expected)))), tolerance)
}

null_p_values <- function(p_value, reps) {
  withr::local_seed(1)
  suppressWarnings(replicate(reps, p_value()), "lrisk_warning")
}

# A level is judged by Wald's sequential test of a rejection rate of 5% against one of 10%. It stops
# at this likelihood ratio, so the first passes and the second fails at least 99 times in 100.
decisive_ratio <- 120

# TRUE or FALSE, or NA while these p-values are too few to tell.
level_holds <- function(p_values) {
  stopifnot(!anyNA(p_values))
  evidence <- cumsum(ifelse(p_values < 0.05, log(0.05 / 0.1), log(0.95 / 0.9)))
  evidence[abs(evidence) >= log(decisive_ratio)][1L] > 0
}

# As null_p_values(), until the level of each `tested` element of p_value() is decided.
level_p_values <- function(p_value, tested = 1L, least = 100L) {
  withr::local_seed(1)
  draw <- function(reps) suppressWarnings(replicate(reps, p_value()), "lrisk_warning")
  p <- rbind(draw(least))
  while (anyNA(apply(p[tested, , drop = FALSE], 1L, level_holds))) p <- cbind(p, rbind(draw(10L)))
  drop(p)
}

expect_level <- function(p_values) {
  testthat::expect_true(level_holds(p_values))
}
