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

# A test of a level draws this many p-values, and allows this many under 5%. A true rate of 5% then
# passes, and one of 10% fails, each more than 98 times in 100.
level_reps <- 500L
most_rejections <- 36L

null_p_values <- function(p_value, reps = level_reps) {
  withr::local_seed(1)
  suppressWarnings(replicate(reps, p_value()), "lrisk_warning")
}

expect_level <- function(p_values) {
  stopifnot(length(p_values) == level_reps)
  testthat::expect_lte(sum(p_values < 0.05), most_rejections)
}
