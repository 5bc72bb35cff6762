# L-risk problems as cone programmes, which ECOS or GLPK solves with no help from lrisk.

# Where the solver stalls on exponential cones depends on the objective's scale, so it gets several.
objective_scales <- 10^c(0, 1, 2, -1, 3, 0.5, 1.5, 2.5)
# Room for the variables of a programme. A smooth spectrum takes one for each pair of rows.
capacity <- 10000L

# A vector of affine expressions is a sparse matrix: a row each, a column for the constant, and then
# a column for each variable.
constant <- function(values) {
  n <- length(values)
  Matrix::sparseMatrix(seq_len(n), rep(1L, n), x = as.numeric(values), dims = c(n, capacity))
}

plus <- function(e, values) e + constant(rep_len(values, nrow(e)))

times <- function(a, e) Matrix::Matrix(a, sparse = TRUE) %*% e

total <- function(e) times(matrix(1, 1L, nrow(e)), e)

# Its expressions must be `zero`, or at least zero (`linear`), or in threes within a cone.
new_programme <- function() {
  list2env(list(used = 1L, zero = NULL, linear = NULL, soc = NULL, exponential = NULL))
}

variables <- function(programme, n) {
  # Finding `n` may itself add variables.
  force(n)
  columns <- programme$used + seq_len(n)
  programme$used <- programme$used + n
  Matrix::sparseMatrix(seq_len(n), columns, x = 1, dims = c(n, capacity))
}

# Row i of the three expressions is a point of one cone.
add_cones <- function(programme, kind, first, second, third) {
  together <- order(rep(seq_len(nrow(first)), 3L))
  programme[[kind]] <- rbind(programme[[kind]], rbind(first, second, third)[together, ])
}

# Each of the next four returns new variables that are at least the function it names.
above_max <- function(programme, a, b) {
  bound <- variables(programme, nrow(a))
  programme$linear <- rbind(programme$linear, bound - a, bound - b)
  bound
}

above_square <- function(programme, e) {
  bound <- variables(programme, nrow(e))
  add_cones(programme, "soc", plus(bound, 1), plus(bound, -1), 2 * e)
  bound
}

above_exp <- function(programme, e) {
  bound <- variables(programme, nrow(e))
  add_cones(programme, "exponential", e, bound, plus(0 * e, 1))
  bound
}

above_log_sum_exp <- function(programme, terms) {
  bound <- variables(programme, nrow(terms[[1L]]))
  shares <- lapply(terms, function(e) above_exp(programme, e - bound))
  programme$linear <- rbind(programme$linear, plus(-Reduce(`+`, shares), 1))
  bound
}

# `etas` has the linear predictors of each class.
above_losses <- function(programme, loss, y, etas) {
  if (loss$name == "multinomial") {
    own <- Map(function(eta, class) (y == class) * eta, etas, levels(y))
    return(above_log_sum_exp(programme, etas) - Reduce(`+`, own))
  }
  eta <- etas[[1L]]
  r <- plus(-eta, y)
  a <- loss$parameter
  y_log_y <- y * log(pmax(y, .Machine$double.xmin))
  # Means are taken relative to the mean response, which keeps the cones well scaled.
  power <- function(k) mean(y)^k * above_exp(programme, k * plus(eta, -log(mean(y))))
  positive_square <- function(e) above_square(programme, above_max(programme, e, 0 * e))
  switch(loss$name,
    squared = above_square(programme, r / sd(y)) * var(y) / 2,
    absolute = above_max(programme, r, -r),
    quantile = above_max(programme, a * r, (a - 1) * r),
    huber = {
      inner <- variables(programme, length(y))
      above_square(programme, inner) / 2 + a * above_max(programme, r - inner, inner - r)
    },
    expectile = var(y) * (a * positive_square(r / sd(y)) + (1 - a) * positive_square(-r / sd(y))),
    logistic = above_log_sum_exp(programme, list(eta, 0 * eta)) - y * eta,
    poisson = plus(power(1) - y * eta, y_log_y - y),
    gamma = plus(y * power(-1) + eta, -1 - log(y)),
    tweedie = plus(
      y * power(1 - a) / (a - 1) + power(2 - a) / (2 - a), y^(2 - a) / ((1 - a) * (2 - a))
    ),
    negbin = plus(
      (y + a) * above_log_sum_exp(programme, list(eta, plus(0 * eta, log(a)))) - y * eta,
      y_log_y - (y + a) * log(y + a)
    )
  )
}

# The L-risk adds, for each rise of sigma, that rise times the sum of the k losses from there up.
# Such a sum is the least k t + sum((l - t)+).
above_risk <- function(programme, losses, spectrum) {
  n <- nrow(losses)
  rises <- diff(c(0, reference_sigma(spectrum, rep(1 / n, n))))
  # Differences of equal weights leave rounding, which is no rise.
  places <- which(rises > 1e-13 & seq_len(n) > 1L)
  sums <- lapply(places, function(place) {
    threshold <- variables(programme, 1L)
    over <- above_max(programme, losses - threshold[rep(1L, n), ], 0 * losses)
    rises[place] * ((n - place + 1) * threshold + total(over))
  })
  Reduce(`+`, sums, rises[1L] * total(losses))
}

# With `weights`, the spectrum is a mixture of superquantiles.
above_weighted_risk <- function(programme, losses, spectrum, weights) {
  if (is.null(weights)) {
    return(above_risk(programme, losses, spectrum))
  }
  losses <- losses[weights > 0, , drop = FALSE]
  masses <- weights[weights > 0] / sum(weights)
  Reduce(`+`, Map(function(p, share) {
    threshold <- variables(programme, 1L)
    over <- above_max(programme, losses - threshold[rep(1L, nrow(losses)), ], 0 * losses)
    share * (threshold + total(pmin(masses / (1 - p), 2) * over))
  }, spectrum$parameter, spectrum$weight))
}

# The least value of `objective`: the solver's dual bound, and the point (1, variables).
solve_programme <- function(programme, objective, scale) {
  cones <- Matrix::drop0(rbind(programme$linear, programme$soc, programme$exponential))
  used <- 2:programme$used
  zero <- if (NROW(programme$zero) > 0L) Matrix::drop0(programme$zero)
  result <- ECOSolveR::ECOS_csolve(
    c = scale * objective[1L, used], G = -cones[, used], h = cones[, 1L],
    A = zero[, used, drop = FALSE], b = -as.numeric(zero[, 1L]),
    dims = list(
      l = NROW(programme$linear), q = if (!is.null(programme$soc)) rep(3L, nrow(programme$soc) / 3),
      e = as.integer(NROW(programme$exponential) / 3)
    ),
    control = ECOSolveR::ecos.control(maxit = 500L, feastol = 1e-11, reltol = 1e-12, abstol = 1e-12)
  )
  # It refuses more equalities than variables.
  if (is.null(result$x)) {
    return(list(bound = NA_real_, point = rep(NA_real_, capacity)))
  }
  list(
    bound = result$summary[["dcost"]] / scale + objective[1L, 1L],
    point = c(1, result$x, numeric(capacity - programme$used))
  )
}

# GLPK can cycle for ever on a degenerate problem.
glpk_milliseconds <- 20000L
glpk_statuses <- c(infeasible = 4L, optimal = 5L, unbounded = 6L)

# The least value; NA if there is none, and NaN if GLPK gives up.
solve_by_simplex <- function(programme, objective) {
  rows <- Matrix::drop0(rbind(programme$zero, programme$linear))
  used <- 2:programme$used
  # GLPK's tolerances are absolute, and returns are small.
  scale <- 1e4
  result <- Rglpk::Rglpk_solve_LP(
    scale * objective[1L, used], rows[, used], rhs = -rows[, 1L],
    dir = rep(c("==", ">="), c(NROW(programme$zero), NROW(programme$linear))),
    bounds = list(lower = list(ind = seq_along(used), val = rep(-Inf, length(used)))),
    control = list(canonicalize_status = FALSE, tm_limit = glpk_milliseconds)
  )
  if (result$status == glpk_statuses[["optimal"]]) {
    return(result$optimum / scale + objective[1L, 1L])
  }
  if (result$status %in% glpk_statuses) NA_real_ else NaN
}
