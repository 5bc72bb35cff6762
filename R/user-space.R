# The coordinates in which a solver steps on the user's losses; see solver-space.R. Without a given
# step, the gradients' mean square at the start stands in for the curvature.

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
