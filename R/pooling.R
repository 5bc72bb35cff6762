# A floor under the variances that few rows carry.

# The `meat` and the `covariance` if neither the scores nor the rank term depended on the
# predictors. They pool all rows, so they know of large scores that a few rows happen to lack. As in
# a generalised linear model, a row's variance follows the curvature of its loss.
pooled_sandwich <- function(work, parts) {
  masses <- work$masses
  loss <- work$design$loss
  factors <- if (!is_residual_loss(loss)) loss_derivatives(work, work$point)$roots
  # A custom loss with linear parts is taken for a loss of the residual.
  if (is.null(factors) || is_custom_loss(loss) && any(factors[[1L]] == 0)) {
    factors <- list(rep(1, length(masses)))
  }
  total <- function(factors, weights) sum(weights * factors^2)
  rows <- parts$rows
  dispersion <- total(parts$derivatives$slopes, work$point$weights[rows]^2 / masses[rows]) /
    sum(vapply(factors, total, 0, masses))
  roots <- lapply(factors, function(factors) all_rows(work, factors))
  scales <- masses * sqrt(dispersion / frequencies_of(work$design, length(masses)))
  meat <- total_gram(lapply(roots, scale_vectors, scales))
  gram <- total_gram(lapply(roots, scale_vectors, sqrt(masses)))
  ridge <- diag(work$ridge, length(work$ridge))
  root <- pseudo_inverse(gram, work$typical)$root
  relative <- crossprod(root, (parts$hessian - ridge) %*% root)
  ratios <- eigen(relative, symmetric = TRUE, only.values = TRUE)$values
  # The median leaves out the directions that a few rows have swollen.
  ratio <- stats::median(ratios[ratios > 1e-9 * ratios[1L]])
  bread <- pseudo_inverse(max(ratio, 0, na.rm = TRUE) * gram + ridge, work$typical)$inverse
  list(meat = meat, covariance = bread %*% meat %*% bread)
}

with_pooled_sandwich <- function(inference) {
  if (is.null(inference$pooled)) {
    inference$pooled <- pooled_sandwich(inference$work, inference$parts)
  }
  inference
}

# The pooled variance counts as much as the units' own where this many carry a combination.
pooling_units <- 20

pooling_share <- function(units) {
  1 / (1 + (units / pooling_units)^2)
}

# At least 1 / leverage units carry any combination. Below this, pooling_share() is under 4%.
unpooled_leverage <- 0.01

needs_pooling <- function(inference) {
  largest <- vapply(inference$carriers, `[[`, 0, "largest")
  any(largest > unpooled_leverage) || ncol(inference$free) > 0L
}

# Raises `variance` towards `floor` in each direction where it is lower. `share(directions)` says
# how far, for the combinations in its columns.
raise_variance <- function(variance, floor, typical, share) {
  root <- pseudo_inverse(floor, typical)$root
  if (ncol(root) == 0L) {
    return(variance)
  }
  parts <- eigen(crossprod(root, variance %*% root), symmetric = TRUE)
  directions <- root %*% parts$vectors
  rise <- pmax(1 - parts$values, 0) * share(directions)
  variance + tcrossprod(floor %*% directions * rep(sqrt(rise), each = nrow(floor)))
}
