# Seeded problems over all losses, spectra, penalties, weights and shapes, as arguments for
# lrisk_fit_xy(). tools/stress.R runs thousands of them.

one_of <- function(...) {
  list(...)[[sample.int(...length(), 1L)]]
}

random_predictors <- function(n, d) {
  x <- matrix(one_of(stats::rnorm, stats::runif, function(k) stats::rt(k, 2))(n * d), n, d)
  switch(one_of("plain", "plain", "correlated", "integer", "rare", "repeated", "aliased"),
    plain = x,
    correlated = x * one_of(0.3, 1e-3) + x[, 1],
    integer = round(x),
    rare = x * (stats::runif(n * d) < 0.1),
    repeated = x[sample.int(max(2L, n %/% 4L), n, replace = TRUE), , drop = FALSE],
    aliased = cbind(x, x[, 1] - x[, d], 1)
  )
}

random_response <- function(x, loss) {
  n <- nrow(x)
  signal <- function() drop(x %*% stats::rnorm(ncol(x), sd = one_of(0.1, 1, 3) / sqrt(ncol(x))))
  if (loss %in% c("logistic", "multinomial")) {
    k <- if (loss == "logistic") 2L else one_of(3L, 4L)
    scores <- matrix(replicate(k, signal()), n) - log(stats::rexp(n * k))
    y <- replace(max.col(scores, "first"), 1:2, 1:2)
    return(if (loss == "logistic") y - 1 else factor(y))
  }
  if (loss == "poisson") {
    return(stats::rpois(n, one_of(0.3, 5, 1000) * exp(pmin(signal(), 4))))
  }
  noise <- one_of(stats::rnorm(n), stats::rt(n, 1.5), stats::runif(n), stats::rexp(n) * x[, 1])
  y <- signal() + noise * one_of(1, 1, 1, 1e-3, 0)
  one_of(y, y, round(y), replace(y, 1, 1e4))
}

random_spectrum <- function() {
  one_of(
    uniform(), superquantile(one_of(0.1, 0.5, 0.8)), superquantile(0.9),
    superquantile(one_of(0.99, 1)), extremile(one_of(1.2, 2, 20)), esrm(one_of(0.5, 3, 100)),
    mix_spectra(superquantile(0.9), one_of(uniform(), superquantile(0.5), extremile(3)))
  )
}

random_problem <- function(seed, sizes = c(3, 8, 30, 100, 300, 1000)) {
  set.seed(seed)
  n <- sizes[sample.int(length(sizes), 1L)]
  name <- one_of(
    "squared", "squared", "absolute", "quantile", "huber", "logistic", "multinomial", "poisson"
  )
  x <- random_predictors(n, one_of(1, 2, 5, 12, 30))
  y <- random_response(x, name)
  unit <- if (name %in% c("logistic", "multinomial", "poisson")) 1 else one_of(1, 1, 1e-6, 1e6)
  loss_unit <- if (name %in% c("squared", "huber")) unit^2 else unit
  problem <- list(
    x = x * rep(one_of(1, 1, 10^stats::runif(ncol(x), -6, 6)), each = n),
    y = if (unit == 1) y else y * unit, spectrum = random_spectrum(),
    loss = switch(name,
      quantile = loss_quantile(one_of(0.05, 0.3, 0.9)),
      huber = loss_huber(unit * one_of(0.01, 1, 10)),
      name
    ),
    weights = one_of(NULL, NULL, c(1, 1, stats::rpois(n - 2, 2)), exp(stats::rnorm(n, sd = 2))),
    offset = one_of(NULL, NULL, NULL, if (name != "multinomial") unit * stats::rnorm(n)),
    intercept = one_of(TRUE, TRUE, TRUE, FALSE),
    smoothing = one_of(0, 0, 0, 0, loss_unit * one_of(1e-3, 1)), divergence = one_of("chi2", "kl")
  )
  penalty <- list(
    lambda = 10^stats::runif(1, -5, 0), l1_ratio = one_of(0, 0.5, 1),
    standardize = one_of(TRUE, TRUE, FALSE),
    penalty_factor = one_of(NULL, NULL, stats::rpois(ncol(x), 1))
  )
  Filter(Negate(is.null), c(problem, one_of(NULL, penalty)))
}

# The warnings on separation, collapse and uniqueness are right for many random problems.
fit_problem <- function(problem, ...) {
  arguments <- c(problem, list(control = lrisk_control(...)))
  suppressWarnings(do.call(lrisk_fit_xy, arguments), classes = "lrisk_warning")
}
