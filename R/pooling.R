# A floor under the variances that few rows carry.

# The `meat` and the `covariance` if neither the scores nor the rank term depended on the
# predictors. They pool all rows, so they know of large scores that a few rows happen to lack. As in
# a generalised linear model, a row's variance follows the curvature of its loss.
pooled_sandwich <- function(work, parts) {
  masses <- work$masses
  factors <- variance_factors(work)
  rows <- parts$rows
  roots <- lapply(factors, function(factors) all_rows(work, factors * sqrt(masses)))
  gram <- total_gram(roots)
  dispersion <- sum((parts$derivatives$slopes * work$point$weights[rows])^2 / masses[rows]) /
    sum(vapply(roots, function(root) sum(root$factors^2), 0))
  meat <- dispersion * if (has_equal_masses(work)) {
    gram / length(masses)
  } else {
    shares <- masses / frequencies_of(work$design, length(masses))
    total_gram(lapply(roots, scale_vectors, sqrt(shares)))
  }
  ridge <- diag(work$ridge, length(work$ridge))
  root <- pseudo_inverse(gram, work$typical)$root
  relative <- crossprod(root, (parts$hessian - ridge) %*% root)
  ratios <- eigen(relative, symmetric = TRUE, only.values = TRUE)$values
  # The median leaves out the directions that a few rows have swollen.
  ratio <- stats::median(ratios[ratios > 1e-9 * ratios[1L]])
  bread <- unheld_inverse(max(ratio, 0, na.rm = TRUE) * gram + ridge, work)$inverse
  list(meat = meat, covariance = bread %*% meat %*% bread)
}

# The roots of the rows' curvatures, or 1 where a row's variance does not follow its curvature.
variance_factors <- function(work) {
  loss <- work$design$loss
  roots <- if (!is_residual_loss(loss)) loss_derivatives(work, work$point)$roots
  # A custom loss with linear parts is taken for a loss of the residual.
  if (is.null(roots) || is_custom_loss(loss) && any(roots[[1L]] == 0)) list(1) else roots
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

# Where this many units carry every combination, pooling_share() is under 4%.
unpooled_units <- 100

needs_pooling <- function(inference) {
  fewest <- vapply(inference$carriers, `[[`, 0, "fewest")
  any(fewest < unpooled_units) || ncol(inference$free) > 0L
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
