# The user's losses as the C++ core calls them: on the rows that have weight (`active`), and in a
# solver's coordinates, which `space` maps to the parameters. No rows stands for all of them.
user_oracle <- function(callbacks, active, masses, space, penalty) {
  whitened <- ncol(space$head) > 0L
  parameters <- function(b) if (whitened) drop(space$head %*% b) else space$scales * b
  pull <- function(g) if (whitened) drop(g %*% space$head) else space$scales * drop(g)
  gradients <- function(w) callbacks$gradients(w)[active, , drop = FALSE]
  kept <- NULL
  kept_gradients <- function(b) {
    if (!identical(b, kept$b)) {
      values <- gradients(parameters(b))
      check_returned_finite(values, "gradients", "where the losses are finite", active)
      kept <<- list(b = b, values = values)
    }
    kept$values
  }
  list(
    parameters = parameters,
    losses = function(b, rows) {
      w <- parameters(b)
      if (length(rows) == 0L) callbacks$losses(w)[active] else callbacks$losses(w, active[rows])
    },
    gradient = function(b, rows, factors) {
      whole <- length(rows) == 0L
      own <- if (whole) kept_gradients(b) else callbacks$gradients(parameters(b), active[rows])
      pull(factors %*% own)
    },
    change = function(b, row, checkpoint) {
      pull(callbacks$gradients(parameters(b), active[row]) - kept_gradients(checkpoint)[row, ])
    },
    # For a Hessian of rank one, a move d changes the gradient by y, and its size is y'y / d'y.
    curvatures = function(b) {
      move <- 1e-6 * max(space$length, abs(b)) * cos(seq_along(b))
      change <- gradients(parameters(b + move)) - kept_gradients(b)
      change <- if (whitened) change %*% space$head else t(t(change) * space$scales)
      squares <- rowSums(change^2)
      sizes <- squares / pmax(abs(drop(change %*% move)), 1e-3 * sqrt(squares * sum(move^2)))
      replace(sizes, !is.finite(sizes), 0)
    },
    excess = function(b, q, scale) {
      metric <- crossprod(kept_gradients(b) * sqrt(masses) / scale)
      diag(metric) <- diag(metric) + penalty$l2 / scale + (penalty$l1 / scale)^2
      gradient <- function(w) drop(q %*% gradients(w)) + penalty$l2 * w
      estimate_excess(parameters(b), gradient, penalty$l1, metric)
    }
  )
}

# How far a function is above its minimum, by g' (H + r M)^-1 g with r^2 = g' M^-1 g. A unit move in
# the `metric` M changes the losses by their own size. Near the minimum this is twice the gain of a
# Newton step, and without curvature it is r, the gain of a unit move.
estimate_excess <- function(w, gradient, l1, metric) {
  here <- gradient(w)
  g <- ifelse(w == 0, sign(here) * pmax(abs(here) - l1, 0), here + l1 * sign(w))
  moving <- which(diag(metric) > 0 & (w != 0 | g != 0 | l1 == 0))
  if (all(g[moving] == 0)) {
    return(0)
  }
  unit <- 1 / sqrt(diag(metric))
  hessian <- vapply(moving, function(j) {
    ahead <- w[j] + min(max(1e-6 * unit[j], 1e-9 * abs(w[j])), 1e-4 * max(abs(w[j]), 1))
    (gradient(replace(w, j, ahead)) - here)[moving] / (ahead - w[j])
  }, g[moving])
  unit <- unit[moving]
  balance <- function(matrix) unit * t(unit * matrix)
  inverse_form <- function(matrix) {
    root <- tryCatch(chol(matrix), error = function(error) if (is_time_limit(error)) stop(error))
    if (is.null(root)) Inf else sum(backsolve(root, unit * g[moving], transpose = TRUE)^2)
  }
  metric <- balance(metric[moving, moving]) + diag(1e-12, length(moving))
  linear <- sqrt(inverse_form(metric))
  curved <- balance(hessian + t(hessian)) / 2
  diag(curved) <- diag(curved) * (1 + 1e-7)
  min(linear, inverse_form(curved + linear * metric), na.rm = TRUE)
}

# Without a given step, the gradients' mean square at the start stands in for the curvature.
user_space <- function(gradients, size, penalty, step) {
  d <- ncol(gradients)
  if (!is.null(step)) {
    return(c(new_space(rep(1, d)), length = 1))
  }
  curvature <- colMeans(gradients^2) / size
  curvature[curvature == 0] <- size
  if (d <= max_whitened_columns && penalty$l1 == 0) {
    diagonal <- curvature * (1 + 1e-6)
    curvature <- crossprod(gradients) / (nrow(gradients) * size)
    diag(curvature) <- diagonal
  }
  c(balanced_space(curvature, rep(penalty$l2, d)), length = sqrt(size))
}
