# Slow, obvious R for what the core computes. A `problem` is a list of arguments for lrisk_fit_xy().

reference_cdf <- function(spectrum, t) {
  parts <- Map(function(kind, a, weight) {
    weight * switch(kind,
      superquantile = if (a == 1) as.numeric(t >= 1) else pmax(t - a, 0) / (1 - a),
      extremile = t^a,
      esrm = (exp(a * (t - 1)) - exp(-a)) / (1 - exp(-a))
    )
  }, spectrum$kind, spectrum$parameter, spectrum$weight)
  Reduce(`+`, parts)
}

# The weight of each place, for masses that are in order.
reference_sigma <- function(spectrum, masses) {
  diff(reference_cdf(spectrum, c(0, utils::head(cumsum(masses), -1), 1)))
}

reference_risk <- function(losses, spectrum, masses = rep(1 / length(losses), length(losses))) {
  rank <- order(losses)
  sum(reference_sigma(spectrum, masses[rank]) * losses[rank])
}

# How far q is outside P(sigma): no set of rows may have more weight than the worst of its mass can.
reference_excess <- function(q, spectrum, masses) {
  rank <- order(q / masses)
  max(-q, abs(sum(q) - 1), cumsum(reference_sigma(spectrum, masses[rank]) - q[rank]))
}

reference_losses <- function(loss, y, eta) {
  if (loss$name == "multinomial") {
    top <- apply(eta, 1, max)
    return(top + log(rowSums(exp(eta - top))) - eta[cbind(seq_along(y), as.integer(y))])
  }
  eta <- drop(eta)
  r <- y - eta
  a <- loss$parameter
  switch(loss$name,
    squared = r^2 / 2,
    absolute = abs(r),
    quantile = r * (a - (r < 0)),
    huber = ifelse(abs(r) <= a, r^2 / 2, a * (abs(r) - a / 2)),
    logistic = -stats::plogis((2 * y - 1) * eta, log.p = TRUE),
    poisson = ifelse(y > 0, y * (log(y) - eta), 0) - y + exp(eta)
  )
}

# The problem's rows of positive weight, and its losses and penalty as functions of coefficients.
reference_model <- function(problem, loss) {
  defaults <- list(
    weights = rep(1, length(problem$y)), offset = numeric(length(problem$y)),
    lambda = 0, l1_ratio = 0, standardize = TRUE,
    intercept = TRUE, penalty_factor = 1
  )
  p <- utils::modifyList(defaults, problem)
  rows <- p$weights > 0
  masses <- p$weights[rows] / sum(p$weights)
  x <- as.matrix(p$x)
  scales <- apply(x[rows, , drop = FALSE], 2, function(column) {
    if (!p$standardize) return(1)
    if (all(column == column[1])) return(abs(column[1]))
    sqrt(sum(masses * (column - sum(masses * column))^2))
  })
  strength <- p$lambda * c(if (p$intercept) 0, rep_len(p$penalty_factor, ncol(x)))
  scales <- c(if (p$intercept) 1, scales)
  if (p$intercept) x <- cbind(1, x)
  units <- if (is.null(p$groups)) seq_along(masses) else factor(p$groups[rows])
  totals <- function(values) if (is.null(p$groups)) values else as.vector(rowsum(values, units))
  equal <- !is.null(p$groups) && !identical(p$group_weights, "size")
  list(
    totals = totals, means = function(values) totals(masses * values) / totals(masses),
    unit_masses = if (equal) rep(1 / nlevels(units), nlevels(units)) else totals(masses),
    rows = rows, masses = masses, x = x[rows, , drop = FALSE],
    y = (as.numeric(p$y) - p$offset)[rows],
    l1 = strength * p$l1_ratio * scales, l2 = strength * (1 - p$l1_ratio) * scales^2,
    losses = function(b) reference_losses(loss, p$y, x %*% matrix(b, ncol(x)) + p$offset)[rows],
    penalty = function(b) {
      sum(strength * (p$l1_ratio * abs(b * scales) + (1 - p$l1_ratio) * (b * scales)^2 / 2))
    }
  )
}

# The least q'l(b) + penalty(b) that can be found from b. It is exact for ridge regression, and for
# the other losses a search that can only err upward.
reference_minimum <- function(model, loss, q, b) {
  value <- function(b) sum(q * model$losses(b)) + model$penalty(b)
  if (loss$name == "squared" && all(model$l1 == 0)) {
    x <- rbind(sqrt(q) * model$x, diag(sqrt(model$l2), length(b)))
    residuals <- c(sqrt(q) * (model$y - model$x %*% b), -sqrt(model$l2) * b)
    step <- stats::lm.fit(x, residuals)$coefficients
    return(min(value(b), value(b + replace(step, is.na(step), 0))))
  }
  unitless <- loss$name %in% c("logistic", "multinomial", "poisson")
  size <- if (unitless) 1 else stats::sd(c(0, model$y))
  units <- rep_len(max(size, 1e-50) / pmax(sqrt(colMeans(model$x^2)), 1e-50), length(b))
  found <- stats::optim(
    0 * c(b), function(d) min(value(b + 1e-3 * units * d), 1e100), method = "BFGS",
    control = list(maxit = 15, reltol = 1e-14, fnscale = 1e-5 * max(value(b), 1e-100))
  )
  found$value
}

# What plain R makes of a fit, each relative to the objective: how far the reported objective is
# from the true one, how far q is outside P(sigma), and the gap that q shows.
reference_audit <- function(fit, problem) {
  multinomial <- fit$loss$name == "multinomial"
  # A class that only rows of weight zero have is not in the model.
  if (multinomial) problem$y <- match(problem$y, fit$classes)
  model <- reference_model(problem, fit$loss)
  b <- replace(stats::coef(fit), is.na(stats::coef(fit)), 0)
  q <- stats::weights(fit, type = "risk")[model$rows]
  losses <- model$losses(b)
  masses <- model$unit_masses
  z <- model$totals(q) / masses
  terms <- if (fit$divergence == "kl") ifelse(z > 0, z * log(z), 0) + (1 - z) else (z - 1)^2 / 2
  divergence <- sum(masses * terms)
  risk <- if (fit$smoothing > 0) {
    lrisk(model$means(losses), fit$spectrum, masses, fit$smoothing, fit$divergence)
  } else {
    reference_risk(model$means(losses), fit$spectrum, masses)
  }
  objective <- risk + model$penalty(b)
  bound <- reference_minimum(model, fit$loss, q, b) - fit$smoothing * divergence
  # R's own linear predictors are off by rounding, which shows when the fit is nearly perfect.
  error <- 4e-15 * max(abs(model$x) %*% abs(b), if (!multinomial) abs(model$y))
  slope <- if (fit$loss$name %in% c("squared", "huber")) sqrt(2 * max(losses)) + error else 1
  scale <- max(objective, 1e9 * error * slope, if (!is.null(fit$classes)) 1e-6, 1e-290)
  scale <- max(scale, 1e-20 * fit$smoothing)
  if (fit$loss$name == "poisson") scale <- max(scale, 1e-6 * max(1, model$y))
  c(
    objective = abs(fit$objective - objective) / scale,
    excess = reference_excess(z * masses, fit$spectrum, masses), gap = (objective - bound) / scale
  )
}

expect_certified <- function(fit, problem, label = NULL) {
  audit <- reference_audit(fit, problem)
  testthat::expect_true(fit$converged, label = label)
  testthat::expect_lt(audit[["objective"]], 2e-9, label = label)
  testthat::expect_lt(audit[["excess"]], 1e-10, label = label)
  testthat::expect_lt(audit[["gap"]], fit$gap + 2e-9, label = label)
}

reference_file <- function(...) {
  path <- file.path(Sys.getenv("LRISK_REFERENCE_DIR"), ...)
  testthat::skip_if_not(file.exists(path), "LRISK_REFERENCE_DIR does not hold the reference data")
  path
}
