# Seeded problems over all losses, spectra, penalties, weights and shapes, as arguments for
# lrisk_fit_xy(). tools/stress.R runs thousands of them.

# random_problem() draws the basic losses, and stress_problem() the further ones too. Tests pin
# seeds of random_problem(), so what it draws for a seed must not change.
basic_losses <- c("squared", "absolute", "quantile", "huber", "logistic", "multinomial", "poisson")
further_losses <- c("gamma", "tweedie", "negbin", "expectile")

class_losses <- c("logistic", "multinomial")
log_link_losses <- c("poisson", "gamma", "tweedie", "negbin")
random_sizes <- c(3, 8, 30, 100, 300, 1000)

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

random_dispersed <- function(means, loss) {
  n <- length(means)
  shape <- one_of(0.5, 2, 100)
  y <- means * stats::rgamma(n, shape, shape)
  switch(loss,
    gamma = y,
    tweedie = y * c(TRUE, stats::runif(n - 1) > one_of(0, 0.3, 0.9)),
    negbin = stats::rpois(n, y)
  )
}

random_response <- function(x, loss) {
  n <- nrow(x)
  signal <- function() drop(x %*% stats::rnorm(ncol(x), sd = one_of(0.1, 1, 3) / sqrt(ncol(x))))
  if (loss %in% class_losses) {
    k <- if (loss == "logistic") 2L else one_of(3L, 4L)
    scores <- matrix(replicate(k, signal()), n) - log(stats::rexp(n * k))
    y <- replace(max.col(scores, "first"), 1:2, 1:2)
    return(if (loss == "logistic") y - 1 else factor(y))
  }
  if (loss == "poisson") {
    return(stats::rpois(n, one_of(0.3, 5, 1000) * exp(pmin(signal(), 4))))
  }
  if (loss %in% log_link_losses) {
    return(random_dispersed(one_of(0.3, 5, 1000) * exp(pmin(pmax(signal(), -4), 4)), loss))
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

# `loss` names a loss, and `columns` is a number of them, to use in place of the seed's own.
random_problem <- function(seed, sizes = random_sizes, loss = NULL, columns = NULL) {
  set.seed(seed)
  n <- sizes[sample.int(length(sizes), 1L)]
  name <- sample(c("squared", basic_losses), 1L)
  if (!is.null(loss)) name <- loss
  x <- random_predictors(n, if (is.null(columns)) one_of(1, 2, 5, 12, 30) else columns)
  y <- random_response(x, name)
  unit <- if (name %in% c(class_losses, log_link_losses)) 1 else one_of(1, 1, 1e-6, 1e6)
  loss_unit <- if (name %in% c("squared", "huber", "expectile")) unit^2 else unit
  problem <- list(
    x = x * rep(one_of(1, 1, 10^stats::runif(ncol(x), -6, 6)), each = n),
    y = if (unit == 1) y else y * unit, spectrum = random_spectrum(),
    loss = switch(name,
      quantile = loss_quantile(one_of(0.05, 0.3, 0.9)),
      huber = loss_huber(unit * one_of(0.01, 1, 10)),
      expectile = loss_expectile(one_of(0.01, 0.3, 0.9)),
      tweedie = loss_tweedie(one_of(1.1, 1.5, 1.9)),
      negbin = loss_negbin(one_of(0.2, 3, 100)),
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

# One to three values of either sign, each 10^lowest to 10^highest times the typical size of
# `values`.
far_values <- function(values, lowest, highest) {
  count <- min(one_of(1L, 1L, 2L, 3L), length(values) - 2L)
  typical <- if (any(values != 0)) stats::median(abs(values[values != 0])) else 1
  sample(c(-1, 1), count, replace = TRUE) * typical * 10^stats::runif(count, lowest, highest)
}

with_far_predictors <- function(problem) {
  x <- problem$x
  columns <- sample.int(ncol(x), 2L, replace = TRUE)
  for (column in unique(columns[seq_len(one_of(1L, 1L, 2L))])) {
    values <- far_values(x[, column], 4, 12)
    x[sample.int(nrow(x), length(values)), column] <- values
  }
  replace(problem, "x", list(x))
}

with_far_responses <- function(problem) {
  name <- if (is.character(problem$loss)) problem$loss else problem$loss$name
  if (name %in% class_losses) {
    return(problem)
  }
  # Counts have no unit, and are whole numbers only up to 2^53.
  y <- problem$y
  values <- far_values(if (name %in% log_link_losses) y^0 else y, 6, 15)
  if (name %in% log_link_losses) values <- round(abs(values))
  if (name == "gamma") values <- values^one_of(1, -1)
  problem$y[sample.int(length(y), length(values))] <- values
  problem
}

# One stress problem in this many is wide. Their audits are slow.
wide_period <- 53

# A lasso or an elastic net with at least as many columns as rows. The widest get screened.
wide_problem <- function(seed, loss = NULL) {
  set.seed(-seed - 1e6)
  shape <- one_of(c(30, 60), c(60, 60), c(50, 150), c(100, 330))
  penalty <- list(lambda = 10^stats::runif(1, -3, 0), l1_ratio = one_of(0.5, 1, 1))
  problem <- random_problem(seed, shape[1L], loss, shape[2L])
  # A multinomial has several coefficients for each column.
  if (identical(problem$loss, "multinomial")) problem <- random_problem(seed, 30, loss, 40)
  problem$penalty_factor <- NULL
  replace(problem, names(penalty), penalty)
}

# A random problem that may be wide, and may have groups, a further loss (a third do), far
# predictors (a quarter) or far responses (a quarter). A stream of its own chooses the last three.
stress_problem <- function(seed, sizes = random_sizes, losses = further_losses) {
  set.seed(-seed)
  chosen <- stats::runif(3) < c(loss = 1 / 3, x = 1 / 4, y = 1 / 4)
  loss <- if (chosen[["loss"]] && length(losses) > 0) sample(losses, 1L)
  wide <- seed %% wide_period == 0
  problem <- if (wide) wide_problem(seed, loss) else random_problem(seed, sizes, loss)
  if (seed %% 7 == 0) {
    problem$groups <- sample(letters[1:9], length(problem$y), replace = TRUE)
    problem$group_weights <- one_of("equal", "size")
  }
  if (chosen[["x"]]) problem <- with_far_predictors(problem)
  if (chosen[["y"]]) problem <- with_far_responses(problem)
  problem
}

# The warnings on separation, collapse and uniqueness are right for many random problems.
fit_problem <- function(problem, ...) {
  arguments <- c(problem, list(control = lrisk_control(...)))
  suppressWarnings(do.call(lrisk_fit_xy, arguments), classes = "lrisk_warning")
}
