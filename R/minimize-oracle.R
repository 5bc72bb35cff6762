# The user's losses as the C++ core calls them: on the rows that have weight (`active`), and in a
# solver's coordinates, which `space` maps to the parameters. No rows stands for all of them.
# `masses` is NULL if the losses' size is that of the rows with risk weight.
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
  is_summed <- !is.null(callbacks$weighted)
  whole_sum <- function(b, q) {
    if (!is_summed) {
      return(q %*% kept_gradients(b))
    }
    check_sum_finite(
      weighted_sum(callbacks, parameters(b), q, active), "where the losses are finite"
    )
  }
  batch_sum <- function(b, q, rows) {
    w <- parameters(b)
    if (is_summed) callbacks$weighted(w, q, rows) else q %*% callbacks$gradients(w, rows)
  }
  list(
    parameters = parameters,
    losses = function(b, rows) {
      w <- parameters(b)
      if (length(rows) == 0L) callbacks$losses(w)[active] else callbacks$losses(w, active[rows])
    },
    gradient = function(b, rows, factors) {
      pull(if (length(rows) == 0L) whole_sum(b, factors) else batch_sum(b, factors, active[rows]))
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
      w <- parameters(b)
      rows <- gradient_sketch(
        callbacks, w, active, sqrt(if (is.null(masses)) q else masses) / scale
      )
      penalised <- penalty$l2 / scale + (penalty$l1 / scale)^2
      metric <- if (!is_summed && length(w) <= max_dense_parameters) {
        crossprod(rows) + diag(penalised, length(w))
      } else {
        colSums(rows^2) + penalised
      }
      gradient <- function(w) weighted_sum(callbacks, w, q, active) + penalty$l2 * w
      estimate_excess(w, gradient, penalty$l1, metric)
    }
  )
}

# The coordinates in which a solver steps on the user's losses; see solve-first-order.R. Without a
# given step, the gradients' mean square at the start stands in for the curvature.

# In a neural net that curvature soon changes, and scaling by it sends units into saturation.
# L-BFGS learns the curvature, so for it only scales past this ratio to the median are evened out.
tolerated_curvature_ratio <- 1e3

# `first` is from starting_values(), and `size` is that of a loss.
user_space <- function(first, size, penalty, step, shape) {
  gradients <- first$gradients
  d <- ncol(gradients)
  if (!is.null(step)) {
    return(c(new_space(rep(1, d)), length = 1))
  }
  total <- length(first$losses) * size
  curvature <- colSums(gradients^2) / total
  if (shape == "loose") curvature <- extreme_curvatures(curvature)
  curvature[curvature == 0] <- size
  if (shape == "whitened" && d <= max_whitened_columns && penalty$l1 == 0) {
    diagonal <- curvature * (1 + 1e-6)
    curvature <- crossprod(gradients) / total
    diag(curvature) <- diagonal
  }
  c(balanced_space(curvature, rep(penalty$l2, d)), length = sqrt(size))
}

# Those near the median, or unknown, become the median.
extreme_curvatures <- function(curvature) {
  usual <- if (any(curvature > 0)) stats::median(curvature[curvature > 0]) else 0
  is_extreme <- curvature > 0 & abs(log(curvature / usual)) > log(tolerated_curvature_ratio)
  ifelse(is_extreme, curvature, usual)
}

space_shape <- function(callbacks, start, active, gradients, solver) {
  is_summed <- is.null(callbacks$gradients)
  if (solver == "lbfgs" && (is_summed || !keeps_directions(callbacks, start, active, gradients))) {
    "loose"
  } else if (is_summed) {
    "scaled"
  } else {
    "whitened"
  }
}

# Whether each row's gradient keeps its direction near `start`, as in a generalised linear model.
keeps_directions <- function(callbacks, start, active, gradients) {
  nearby <- start + 1e-6 * pmax(abs(start), 1e-3) * cos(seq_along(start))
  others <- callbacks$gradients(nearby)[active, , drop = FALSE]
  turned <- others * rowSums(gradients^2) - gradients * rowSums(gradients * others)
  isTRUE(all(abs(turned) <= 1e-12 * abs(others) * rowSums(gradients^2)))
}
