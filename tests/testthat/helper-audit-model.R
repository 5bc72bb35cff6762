# A `problem` is a list of arguments for lrisk_fit_xy(). Its audit model has the rows of positive
# weight, and the columns to which the fit gives a coefficient. Units are rows, or their groups.

audit_model <- function(problem, fit) {
  n <- length(problem$y)
  defaults <- list(weights = rep(1, n), offset = numeric(n), intercept = TRUE)
  problem <- utils::modifyList(defaults, problem)
  rows <- problem$weights > 0
  masses <- problem$weights[rows] / sum(problem$weights)
  x <- unname(as.matrix(problem$x))[rows, , drop = FALSE]
  penalty <- audit_penalty(problem, x, masses)
  if (problem$intercept) x <- cbind(1, x)
  coefficients <- unname(as.matrix(fit$coefficients))
  columns <- !is.na(coefficients[, 1L])
  width <- ncol(coefficients)
  # A class that only rows of weight zero have is not in the model.
  y <- if (width > 1L) match(problem$y, fit$classes) else as.numeric(problem$y)
  model <- list(
    rows = rows, masses = masses, x = x[, columns, drop = FALSE], y = y[rows],
    offset = problem$offset[rows], intercept = problem$intercept && columns[1L], width = width,
    loss = fit$loss, l1 = rep(penalty$l1[columns], width), l2 = rep(penalty$l2[columns], width),
    b = c(coefficients[columns, ])
  )
  c(model, audit_units(problem$groups[rows], problem$group_weights, masses))
}

# The penalty is sum(l1 * abs(b) + l2 * b^2 / 2).
audit_penalty <- function(problem, x, masses) {
  defaults <- list(lambda = 0, l1_ratio = 0, standardize = TRUE, penalty_factor = 1)
  problem <- utils::modifyList(defaults, problem)
  scales <- apply(x, 2, function(column) {
    if (!problem$standardize) return(1)
    if (all(column == column[1])) return(abs(column[1]))
    sqrt(sum(masses * (column - sum(masses * column))^2))
  })
  strength <- problem$lambda * rep_len(problem$penalty_factor, ncol(x))
  free <- if (problem$intercept) 0
  list(
    l1 = c(free, strength * problem$l1_ratio * scales),
    l2 = c(free, strength * (1 - problem$l1_ratio) * scales^2)
  )
}

# Each row's unit and its share of that unit, and the units' masses.
audit_units <- function(groups, group_weights, masses) {
  if (is.null(groups)) {
    return(list(units = seq_along(masses), shares = 1, unit_masses = masses, totals = identity))
  }
  units <- as.integer(factor(groups))
  totals <- function(values) as.vector(rowsum(values, units))
  sizes <- totals(masses)
  equal <- rep(1 / length(sizes), length(sizes))
  list(
    units = units, shares = masses / sizes[units],
    unit_masses = if (identical(group_weights, "size")) sizes else equal, totals = totals
  )
}

# x b: a vector, or a matrix with a column for each class.
audit_product <- function(x, b, width) {
  product <- x %*% matrix(b, ncol(x), width)
  if (width == 1L) c(product) else product
}
