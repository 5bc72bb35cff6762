# How far the user's weighted objective is above its minimum, by g' (H + r M)^-1 g with
# r^2 = g' M^-1 g. A unit move in the metric M changes the losses by their own size. Near the
# minimum this is twice the gain of a Newton step, and without curvature it is r, the gain of a unit
# move.

# Up to this many parameters, and with each row's gradient, H and M are matrices.
max_dense_parameters <- 200L
# Otherwise M is diagonal, and conjugate gradients take up to this many products with H.
max_hessian_products <- 200L

# `metric` is M, or its diagonal.
estimate_excess <- function(w, gradient, l1, metric) {
  here <- gradient(w)
  g <- ifelse(w == 0, sign(here) * pmax(abs(here) - l1, 0), here + l1 * sign(w))
  diagonal <- if (is.matrix(metric)) diag(metric) else metric
  moving <- which(diagonal > 0 & (w != 0 | g != 0 | l1 == 0))
  if (all(g[moving] == 0)) {
    return(0)
  }
  unit <- 1 / sqrt(diagonal[moving])
  widths <- pmin(pmax(1e-6 * unit, 1e-9 * abs(w[moving])), 1e-4 * pmax(abs(w[moving]), 1))
  # H times v, by a difference of gradients, in units where M has a diagonal of ones.
  product <- function(v) {
    step <- min(widths / abs(unit * v))
    ahead <- replace(w, moving, w[moving] + step * unit * v)
    unit * (gradient(ahead) - here)[moving] / step
  }
  if (is.matrix(metric)) {
    dense_excess(unit * g[moving], product, unit * t(unit * metric[moving, moving]))
  } else {
    iterated_excess(unit * g[moving], product)
  }
}

dense_excess <- function(g, product, metric) {
  inverse_form <- function(matrix) {
    root <- try_or(chol(matrix))
    if (is.null(root)) Inf else sum(backsolve(root, g, transpose = TRUE)^2)
  }
  metric <- metric + diag(1e-12, length(g))
  linear <- sqrt(inverse_form(metric))
  hessian <- matrix(apply(diag(length(g)), 2L, product), length(g))
  hessian <- (hessian + t(hessian)) / 2
  diag(hessian) <- diag(hessian) * (1 + 1e-7)
  min(linear, inverse_form(hessian + linear * metric), na.rm = TRUE)
}

# Conjugate gradients near the form from below. What a residual e leaves is at most e'e / r, which
# is added so that stopping early shows no false convergence.
iterated_excess <- function(g, product) {
  squares <- sum(g^2)
  best <- linear <- sqrt(squares)
  form <- 0
  direction <- g
  for (count in seq_len(max_hessian_products)) {
    curved <- product(direction) + linear * direction
    step <- squares / sum(direction * curved)
    if (!isTRUE(step > 0 && step < Inf)) {
      return(linear)
    }
    form <- form + step * squares
    g <- g - step * curved
    direction <- g + sum(g^2) / squares * direction
    squares <- sum(g^2)
    best <- min(best, form + squares / linear)
    if (squares / linear <= form) break
  }
  best
}
