# Seeded fits and portfolios under constraints, and the same problems as cone programmes.
# tools/stress-constraints.R runs thousands of them.

# Fits --------------------------------------------------------------------------------------------

# Bounds and linear constraints that `anchor` meets, many of them with no room to spare.
random_limits <- function(anchor, slopes, sizes) {
  size <- length(anchor)
  room <- function(k) abs(stats::rnorm(k)) * sample(c(0, 0.3, 1, Inf, Inf), k, replace = TRUE)
  kind <- one_of("signs", "box", "sums", "both", "both")
  limits <- switch(kind,
    signs = list(lower = ifelse(anchor >= 0, 0, -Inf), upper = ifelse(anchor < 0, 0, Inf)),
    sums = list(lower = rep(-Inf, size), upper = rep(Inf, size)),
    list(lower = anchor - sizes * room(size), upper = anchor + sizes * room(size))
  )
  free <- !slopes & stats::runif(1) > 0.15
  limits$lower[free] <- -Inf
  limits$upper[free] <- Inf
  count <- if (kind %in% c("sums", "both")) one_of(1L, 2L, 5L, size + 2L) else 0L
  a <- matrix(one_of(stats::rnorm, function(k) sample(-1:1, k, TRUE))(count * size), count, size)
  a <- a * rep(!free / sizes, each = count) * (stats::runif(count * size) < one_of(0.3, 1))
  sums <- drop(a %*% anchor)
  c(limits, list(a = a, least = sums - room(count), most = sums + pmin(room(count), 1e3)))
}

# A random_problem() with limits around a shrunken copy of a ridge fit, and perhaps caps that this
# copy just meets.
constrained_problem <- function(seed, sizes = c(8, 30, 30, 100, 300), columns = NULL,
                                loss = NULL) {
  set.seed(-seed)
  drawn <- sample(c("squared", "squared", basic_losses, further_losses), 1L)
  problem <- random_problem(seed, sizes, if (is.null(loss)) drawn else loss, columns)
  problem[c("smoothing", "divergence", "penalty_factor")] <- NULL
  if (!all(problem$spectrum$kind == "superquantile")) problem$weights <- NULL
  ridge <- list(spectrum = uniform(), lambda = 0.1, l1_ratio = 0, standardize = TRUE)
  rough <- fit_problem(replace(problem, names(ridge), ridge))
  b <- as.matrix(coef(rough))
  b[is.na(b)] <- 0
  slopes <- row(b) > problem$intercept
  anchor <- b * ifelse(slopes, sample(c(0, 0.3, 0.3, 1, -0.2), nrow(b), TRUE), 1)
  if (ncol(b) > 1L) anchor <- anchor - rowMeans(anchor)
  scales <- rough$scales * (rough$scales > 0) + (rough$scales == 0)
  limits <- random_limits(
    c(anchor), c(slopes), max(abs(b * scales)[slopes], 1e-300) / scales[row(b)]
  )
  names <- names(lrisk:::flat_coefficients(rough))
  problem$lower <- stats::setNames(limits$lower, names)
  problem$upper <- stats::setNames(limits$upper, names)
  problem$constraints <- c(
    if (nrow(limits$a) > 0L) list(linear_constraint(limits$a, limits$least, limits$most)),
    random_caps(problem_losses(problem, rough, anchor), problem$weights)
  )
  problem
}

# A problem that is scaled well enough for ECOS to solve. The seeds take the losses in turn.
tame_problem <- function(seed) {
  set.seed(seed)
  names <- c(basic_losses, further_losses)
  name <- names[(seed - 1) %% length(names) + 1]
  x <- matrix(stats::rnorm(24 * 4), 24)
  means <- exp(drop(x %*% c(0.5, -0.5, 0.3, 0)))
  y <- switch(name,
    logistic = stats::rbinom(24, 1, means^2 / (1 + means^2)),
    multinomial = cut(rank(log(means) + stats::rnorm(24, sd = 0.5)), 3),
    poisson = , negbin = stats::rpois(24, 3 * means),
    means * stats::rgamma(24, 4, 4)
  )
  loss <- switch(name,
    quantile = loss_quantile(0.7), huber = loss_huber(0.5), expectile = loss_expectile(0.8),
    tweedie = loss_tweedie(1.5), negbin = loss_negbin(3), name
  )
  problem <- list(
    x = x, y = y, loss = loss, intercept = TRUE, lambda = one_of(0, 0.01), l1_ratio = one_of(0, 1),
    spectrum = one_of(uniform(), superquantile(0.25), extremile(1.5), esrm(1))
  )
  # ECOS stalls on exponential cones under a sum of many superquantiles.
  if (name %in% c(class_losses, log_link_losses)) problem$spectrum <- superquantile(one_of(0, 0.25))
  size <- 5 * max(nlevels(y), 1)
  slopes <- seq_len(size) %% 5 != 1
  names <- names(lrisk:::flat_coefficients(fit_problem(problem)))
  a <- matrix(stats::rnorm(2 * size), 2) * rep(slopes, each = 2)
  problem$lower <- stats::setNames(ifelse(slopes, -0.2, -Inf), names)
  problem$upper <- stats::setNames(ifelse(slopes, 0.4, Inf), names)
  problem$constraints <- list(linear_constraint(a, c(0, -Inf), c(0, 0.1)))
  # The cap lies between the least that the tail can be and what the objective would leave.
  tail <- superquantile(0.8)
  ends <- c(
    fit_problem(replace(problem, c("spectrum", "lambda"), list(tail, 0)))$risk,
    lrisk(fit_problem(problem)$losses, tail)
  )
  problem$constraints[[2]] <- risk_constraint(tail, mean(ends) + 1e-3)
  problem
}

random_caps <- function(losses, weights) {
  lapply(seq_len(one_of(0L, 0L, 0L, 1L, 1L, 2L)), function(k) {
    spectrum <- superquantile(one_of(0, 0.5, 0.9, 1))
    risk_constraint(spectrum, lrisk(losses, spectrum, weights) * one_of(1.001, 1.1))
  })
}

with_intercept <- function(problem) {
  if (problem$intercept) cbind(1, problem$x) else problem$x
}

# `fit` gives the loss and its coding of the response.
problem_losses <- function(problem, fit, b) {
  y <- if (is.factor(problem$y)) factor(problem$y) else problem$y
  eta <- with_intercept(problem) %*% b + if (is.null(problem$offset)) 0 else problem$offset
  reference_losses(fit$loss, y, eta)
}

problem_masses <- function(weights, n) {
  if (is.null(weights)) rep(1 / n, n) else weights / sum(weights)
}

weighted_risk <- function(losses, spectrum, weights) {
  kept <- which(problem_masses(weights, length(losses)) > 0)
  reference_risk(losses[kept], spectrum, problem_masses(weights, length(losses))[kept])
}

# The objective at `b` in plain R, and how far `b` is outside the limits, relative to their terms.
judge_point <- function(problem, fit, b) {
  losses <- problem_losses(problem, fit, b)
  scaled <- (b * fit$scales)[row(b) > problem$intercept]
  penalty <- sum(fit$l1_ratio * abs(scaled) + (1 - fit$l1_ratio) * scaled^2 / 2)
  outside <- vapply(problem$constraints, function(one) {
    if (is.null(one[["a"]])) {
      return(weighted_risk(losses, one$spectrum, problem$weights) / one$at_most - 1)
    }
    sums <- one$a %*% c(b)
    max(pmax(one$lower - sums, sums - one$upper) / (abs(one$a) %*% abs(c(b)) + 1e-300))
  }, 0)
  list(
    objective = weighted_risk(losses, fit$spectrum, problem$weights) + fit$lambda * penalty,
    outside = max(outside, 0, na.rm = TRUE), in_bounds = all(b >= problem$lower, b <= problem$upper)
  )
}

# Rows of a programme that keep the expressions `e` within limits.
add_limits <- function(programme, e, lower, upper) {
  lower <- rep_len(lower, nrow(e))
  upper <- rep_len(upper, nrow(e))
  equal <- lower == upper
  some <- function(rows, limits) plus(e[rows, , drop = FALSE], -limits[rows])
  programme$zero <- rbind(programme$zero, some(equal, lower))
  programme$linear <- rbind(
    programme$linear, some(!equal & lower > -Inf, lower), -some(!equal & upper < Inf, upper)
  )
}

add_constraints <- function(programme, constraints, b, losses, weights) {
  for (one in constraints) {
    if (is.null(one[["a"]])) {
      add_limits(
        programme, above_weighted_risk(programme, losses, one$spectrum, weights), -Inf, one$at_most
      )
    } else {
      add_limits(programme, times(one$a, b), one$lower, one$upper)
    }
  }
}

# ECOS's coefficients and lower `bound` for the problem that `fit` solved.
cone_fit <- function(problem, fit) {
  programme <- new_programme()
  x <- with_intercept(problem)
  units <- 1 / sqrt(colMeans(x^2) + (colSums(x^2) == 0))
  b <- lapply(seq_len(NCOL(coef(fit))), function(class) units * variables(programme, ncol(x)))
  etas <- lapply(
    b, function(e) plus(times(x, e), if (is.null(problem$offset)) 0 else problem$offset)
  )
  y <- if (is.factor(problem$y)) factor(problem$y) else problem$y
  losses <- above_losses(programme, fit$loss, y, etas)
  objective <- above_weighted_risk(programme, losses, fit$spectrum, problem$weights)
  flat <- do.call(rbind, b)
  slopes <- rep(seq_len(ncol(x)) > problem$intercept, length(b))
  scaled <- (fit$scales * flat)[slopes, , drop = FALSE]
  l1 <- fit$lambda * fit$l1_ratio
  if (l1 > 0) objective <- objective + l1 * total(above_max(programme, scaled, -scaled))
  if (fit$lambda > l1) {
    objective <- objective + (fit$lambda - l1) / 2 * total(above_square(programme, scaled))
  }
  unpenalised <- fit$lambda == 0 | seq_len(ncol(x)) <= problem$intercept
  if (length(b) > 1L) add_limits(programme, Reduce(`+`, b)[unpenalised, , drop = FALSE], 0, 0)
  add_limits(programme, flat, problem$lower, problem$upper)
  add_constraints(programme, problem$constraints, flat, losses, problem$weights)
  for (scale in objective_scales) {
    solution <- solve_programme(programme, objective, scale / max(fit$objective, 1e-12))
    if (isTRUE(abs(sum(objective %*% solution$point) / solution$bound - 1) < 1e-8)) break
  }
  found <- pmin(pmax(as.vector(flat %*% solution$point), problem$lower), problem$upper)
  list(coefficients = matrix(found, ncol(x)), bound = solution$bound)
}

# Portfolios --------------------------------------------------------------------------------------

# Heavy-tailed returns with three common factors.
factor_returns <- function(n, assets) {
  loadings <- rbind(stats::runif(assets, 0.5, 1.5), matrix(stats::rnorm(2 * assets, sd = 0.5), 2))
  own <- matrix(stats::rt(n * assets, 4), n) * rep(stats::runif(assets, 0.5, 2), each = n)
  returns <- 0.007 * (matrix(stats::rt(3 * n, 4), n) %*% loadings + own)
  returns <- returns + rep(stats::runif(assets, 0, 1e-3), each = n)
  `colnames<-`(returns, paste0("a", seq_len(assets)))
}

# Arguments for lrisk_portfolio() that equal holdings can meet.
random_portfolio <- function(seed, sizes = c(12, 30, 100, 300), widths = c(2, 5, 12, 40)) {
  set.seed(seed)
  n <- sizes[sample.int(length(sizes), 1L)]
  assets <- widths[sample.int(length(widths), 1L)]
  unit <- one_of(1, 1, 100)
  returns <- unit * factor_returns(n, assets)
  returns <- one_of(
    returns, returns, returns, unit * round(returns / unit, 2),
    replace(returns, seq_len(n), unit * one_of(0, 1e-4)), replace(returns, seq_len(n), returns[, 2])
  )
  steps <- one_of(
    superquantile(one_of(0.5, 0.9, 0.95, 1)), mix_spectra(superquantile(0.9), uniform())
  )
  even <- rep(1 / assets, assets)
  sectors <- outer(1:3, sample(3, assets, TRUE), "==") + 0
  given <- list(
    returns = returns, spectrum = if (n <= 30) one_of(steps, extremile(5), esrm(4)) else steps,
    lower = one_of(0, 0, -0.2, -Inf, 0.3 / assets), upper = one_of(1, 2 / assets, Inf),
    benchmark = one_of(NULL, NULL, drop(returns %*% even) + unit * stats::rnorm(n, sd = 0.002)),
    constraints = one_of(NULL, NULL, list(linear_constraint(
      sectors, rowMeans(sectors) * one_of(0, 0.8, 1), rowMeans(sectors) * one_of(1, 1.1)
    )))
  )
  if (all(given$spectrum$kind == "superquantile")) {
    given$weights <- one_of(NULL, c(1, stats::rpois(n - 1, 2)), 0.99^seq_len(n))
  }
  trading <- list(
    current = one_of(even, replace(0 * even, 1, 1), 0 * even),
    cost = unit * one_of(1e-4, 0.003, stats::rpois(assets, 1) * 1e-3)
  )
  given <- Filter(Negate(is.null), c(given, one_of(NULL, trading)))
  at_even <- judge_holdings(given, even)
  c(given, one_of(
    NULL, list(min_return = at_even$return), list(max_risk = at_even$risk + 1e-3 * unit),
    list(min_return = at_even$return, max_risk = at_even$risk + 0.01 * unit)
  ))
}

# A random_portfolio() with some of `expected`, `max_turnover`, `max_gross` and `max_ratio`.
extended_portfolio <- function(seed, ...) {
  given <- random_portfolio(seed, ...)
  assets <- ncol(given$returns)
  even <- rep(1 / assets, assets)
  unit <- stats::sd(given$returns)
  given$expected <- one_of(NULL, unit * stats::runif(assets, 0.01, 0.1))
  given$max_gross <- one_of(NULL, 1, 1.3, 3)
  if (one_of(TRUE, FALSE)) {
    tilted <- stats::rnorm(assets, sd = 1 / assets)
    if (is.null(given$current)) given$current <- one_of(even, even + tilted - mean(tilted))
    given$max_turnover <- sum(abs(even - given$current)) + one_of(0, 0.05, 0.5, 10)
  }
  at_even <- judge_holdings(given, even)
  if (!is.null(given$min_return)) given$min_return <- at_even$return
  # Beside cash that earns nothing, many holdings have the greatest ratio.
  if (at_even$return > 0 && one_of(TRUE, FALSE) && any(given$returns[, 1L] != 0)) {
    given[c("max_ratio", "risk_free")] <- list(TRUE, one_of(0, at_even$return / 2))
  }
  given
}

given_means <- function(given) {
  masses <- problem_masses(given$weights, nrow(given$returns))
  if (is.null(given$expected)) drop(masses %*% given$returns) else given$expected
}

# The `risk` and `return` of holdings in plain R, and how far they are `outside` the other limits.
judge_holdings <- function(given, holdings) {
  costs <- if (is.null(given$cost)) 0 else sum(given$cost * abs(holdings - given$current))
  net <- drop(given$returns %*% holdings) - costs
  losses <- (if (is.null(given$benchmark)) 0 else given$benchmark) - net
  found <- list(
    risk = weighted_risk(losses, given$spectrum, given$weights),
    return = sum(given_means(given) * holdings) - costs
  )
  sums <- lapply(given$constraints, function(one) {
    c(one$lower - one$a %*% holdings, one$a %*% holdings - one$upper)
  })
  ratio <- (found$return - given$risk_free) / found$risk
  c(found, list(
    objective = c(ratio, if (is.null(given$max_risk)) found$risk else found$return)[1L],
    outside = max(
      abs(sum(holdings) - 1), unlist(sums), given$min_return - found$return,
      found$risk - given$max_risk, sum(abs(holdings - given$current)) - given$max_turnover,
      sum(abs(holdings)) - given$max_gross
    ),
    in_bounds = all(holdings >= given$lower, holdings <= given$upper)
  ))
}

# The optimum of the usual linear programme by GLPK, or NA if that is unbounded.
simplex_portfolio <- function(given) {
  programme <- new_programme()
  n <- nrow(given$returns)
  holdings <- variables(programme, ncol(given$returns))
  sizes <- function(e) above_max(programme, e, -e)
  traded <- if (!is.null(given$current)) sizes(plus(holdings, -given$current))
  costs <- if (is.null(given$cost)) constant(0) else total(given$cost * traded)
  net <- times(given$returns, holdings) - costs[rep(1L, n), ]
  losses <- plus(-net, if (is.null(given$benchmark)) 0 else given$benchmark)
  risk <- above_weighted_risk(programme, losses, given$spectrum, given$weights)
  return <- total(given_means(given) * holdings) - costs
  # `e` is evaluated only if there is a cap.
  add_cap <- function(e, cap) if (!is.null(cap)) add_limits(programme, force(e), -Inf, cap)
  add_limits(programme, holdings, given$lower, given$upper)
  add_limits(programme, total(holdings), 1, 1)
  add_constraints(programme, given$constraints, holdings, losses, given$weights)
  if (!is.null(given$min_return)) add_limits(programme, 100 * return, 100 * given$min_return, Inf)
  add_cap(total(traded), given$max_turnover)
  add_cap(total(sizes(holdings)), given$max_gross)
  add_cap(risk, given$max_risk)
  if (isTRUE(given$max_ratio)) {
    simplex_ratio(programme, plus(return, -given$risk_free) / stats::sd(given$returns), risk) *
      stats::sd(given$returns)
  } else if (is.null(given$max_risk)) {
    solve_by_simplex(programme, risk)
  } else {
    -solve_by_simplex(programme, -return)
  }
}

# The greatest `excess` over `risk`, by Charnes and Cooper's scaling of all constants by a new
# variable. NA if the risk can vanish, or if a scale of 0 is as good, which is at infinity.
simplex_ratio <- function(programme, excess, risk) {
  scale <- variables(programme, 1L)
  scaled <- function(e) e - constant(e[, 1L]) + times(cbind(e[, 1L]), scale)
  programme$linear <- rbind(scaled(programme$linear), scale)
  programme$zero <- rbind(scaled(programme$zero), plus(scaled(excess), -0.01))
  least <- solve_by_simplex(programme, scaled(risk))
  add_limits(programme, scale, 0, 0)
  at_infinity <- solve_by_simplex(programme, scaled(risk))
  if (is.nan(least)) {
    return(NaN)
  }
  if (isTRUE(least > 1e-12) && !isTRUE(at_infinity < least * (1 + 1e-9))) 0.01 / least else NA_real_
}

# Arguments for lrisk_portfolio() with risk budgets.
budgeted_problem <- function(seed, ...) {
  given <- random_portfolio(seed, ...)
  shares <- one_of(stats::runif, stats::rexp, function(k) rep(1, k))(ncol(given$returns))^2
  given <- given[intersect(c("returns", "spectrum", "weights"), names(given))]
  c(given, list(risk_budget = shares / sum(shares)))
}

# In plain R: the largest error of a portfolio's `shares` under its risk weights, and whether those
# weights are `admissible`. Holdings w meet the budgets s just if no y >= 0 with sum(s y / w) = 1
# has less risk, and `excess` is by what share GLPK finds one that has.
judge_budgets <- function(given, portfolio) {
  holdings <- coef(portfolio)
  q <- weights(portfolio, "risk")
  risk <- weighted_risk(-drop(given$returns %*% holdings), given$spectrum, given$weights)
  masses <- problem_masses(given$weights, length(q))
  heaviest <- order(-q / masses)
  allowed <- 1 - lrisk:::spectrum_cdf(given$spectrum, pmax(1 - cumsum(masses[heaviest]), 0))
  scaled <- given$returns * rep(holdings / given$risk_budget, each = length(q))
  least <- simplex_portfolio(c(replace(given, "returns", list(scaled)), lower = 0, upper = 1))
  list(
    shares = max(abs(-holdings * drop(q %*% given$returns) / risk - given$risk_budget)),
    admissible = all(abs(sum(q) - 1) < 1e-9, cumsum(q[heaviest]) <= allowed + 1e-9),
    excess = abs(1 - least / risk)
  )
}

# Many coefficients -------------------------------------------------------------------------------

# Large enough for the interior-point method to screen the rows. Half of the seeds have limits.
many_problem <- function(seed) {
  set.seed(-seed - 2e6)
  shape <- one_of(c(1200, 100), c(3000, 70), c(600, 150))
  loss <- one_of("squared", "absolute", "quantile", "quantile", "huber", "poisson")
  spectrum <- one_of(
    superquantile(0.9), superquantile(0.97), mix_spectra(superquantile(0.8), superquantile(0.95)),
    if (loss %in% c("absolute", "quantile")) uniform() else superquantile(0.8)
  )
  problem <- if (seed %% 2 == 0) {
    constrained_problem(seed, shape[1], shape[2], loss)
  } else {
    random_problem(seed, shape[1], loss, shape[2])
  }
  problem$smoothing <- NULL
  replace(problem, "spectrum", list(spectrum))
}

# Either the scenarios or the assets are the more numerous.
many_portfolio <- function(seed) {
  if (seed %% 2 == 0) extended_portfolio(seed, 1000, 110) else extended_portfolio(seed, 60, 200)
}
