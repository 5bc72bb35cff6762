# How much single rows matter to a standard error. A fit draws its rows of high leverage to the edge
# of the tail, where they swell the Hessian and vanish from the scores. So the plain sandwich is too
# small just where a few rows carry a coefficient.

# A unit with less leverage than this is too small a part of any combination to make it thin.
negligible_leverage <- 0.002
# A leverage near 1 is as much the fit's doing as the row's, so the correction stops at this.
max_leverage <- 0.8

#' The leverage of the units of risk
#'
#' @param parts A list from `linearise()`.
#' @param work A list from `working_rows()`.
#' @param root A numeric matrix, the root of the inverse Hessian.
#' @param most A number: the greatest leverage to give.
#' @return A list of `values`, the trace of the inverse Hessian times each scored unit's own part of
#'   the Hessian, up to the `most`; and the Hessian's `high_leverage`: its `matrix`, the roots of
#'   its `heavy` parts, which are not negligible, and the `fewest` units that can carry a
#'   combination.
#' @noRd
hessian_leverage <- function(parts, work, root, most = max_leverage) {
  measure <- function(roots) {
    frequencies <- listed_frequencies(roots, work)
    squares <- product_squares(roots, root)
    if (is.null(frequencies)) squares else squares / frequencies
  }
  curvature <- lapply(parts$curvature_roots, measure)
  rank <- lapply(parts$rank_roots, measure)
  values <- Reduce(`+`, curvature)
  if (has_sampled_groups(work$design)) {
    # A group's rows spread their leverage over several directions.
    values <- group_sums(values, work$groups$codes) / pmin(work$groups$rows, ncol(root))
  }
  for (k in seq_along(rank)) {
    places <- parts$rank_roots[[k]]$rows
    if (length(places) == length(values)) {
      values <- values + rank[[k]]
    } else {
      places <- findInterval(places, parts$scores$rows)
      values[places] <- values[places] + rank[[k]]
    }
  }
  heavy <- Map(function(roots, leverage) {
    roots <- pick_vectors(roots, heavy_places(leverage))
    spread_over_units(roots, listed_frequencies(roots, work))
  }, c(parts$curvature_roots, parts$rank_roots), c(curvature, rank))
  largest <- max(values)
  list(
    values = if (isTRUE(largest > most)) pmin(values, most) else values,
    high_leverage = new_high_leverage(parts$hessian, heavy, root, largest)
  )
}

# In tall data there are seldom any, which max() finds without allocating.
heavy_places <- function(leverage) {
  largest <- max(leverage, 0, na.rm = TRUE)
  if (largest > negligible_leverage) which(leverage > negligible_leverage) else integer()
}

# No unit's share of a combination is above its leverage, which bounds count_effective_units() in
# two ways.
new_high_leverage <- function(matrix, heavy, root, largest) {
  list(matrix = matrix, heavy = heavy, fewest = 1 / min(largest, squared_leverage(heavy, root)))
}

# The sum of the squared leverages of a list of row vectors, in the directions of `root`.
squared_leverage <- function(vectors, root) {
  sum(unlist(lapply(vectors, product_squares, root))^2)
}

# Scales vectors so that their fourth powers add up as those of the equal units that they stand for.
spread_over_units <- function(vectors, frequencies) {
  scale_vectors(vectors, if (!is.null(frequencies)) frequencies^-0.25)
}

# The `high_leverage`, as in hessian_leverage(), of `meat`: the Gram matrix of the
# independent_scores().
score_leverage <- function(scores, meat, work, clusters) {
  frequencies <- if (is.null(clusters)) listed_frequencies(scores, work)
  root <- pseudo_inverse(meat, work$typical)$root
  leverage <- product_squares(scores, root)
  if (!is.null(frequencies)) leverage <- leverage / frequencies
  heavy <- heavy_places(leverage)
  heavy <- spread_over_units(pick_vectors(scores, heavy), frequencies[heavy])
  new_high_leverage(meat, list(heavy), root, max(leverage))
}

# The products of a panel of rows with this many combinations stay in the cache.
combinations_at_once <- 256L

# For each row of `loadings`, about how many units carry that combination of the coefficients: the
# number of equal shares that would be as concentrated as those of its Hessian or of its variance.
# It is 0 for one that is not determined, and NA where it is not measured.
effective_units <- function(loadings, inference) {
  sizes <- rowSums(loadings^2)
  known <- which(sizes > 0 & !is.null(inference$high_leverage))
  units <- rep(NA_real_, length(sizes))
  for (some in split(known, seq_along(known) %/% combinations_at_once)) {
    units[some] <- count_effective_units(loadings[some, , drop = FALSE], inference)
  }
  units
}

count_effective_units <- function(loadings, inference) {
  directions <- tcrossprod(inference$inverse$inverse, loadings)
  counts <- lapply(inference$high_leverage, function(part) {
    totals <- colSums(directions * (part$matrix %*% directions))
    units <- directions * rep(1 / sqrt(pmax(totals, .Machine$double.xmin)), each = nrow(directions))
    1 / Reduce(`+`, lapply(part$heavy, product_fourths, units))
  })
  replace(do.call(pmin, counts), !is_determined(loadings, inference), 0)
}

# The same for the rows of `loadings` taken together. It falls with the square of their number.
joint_effective_units <- function(loadings, inference) {
  if (is.null(inference$high_leverage) || sum(loadings^2) == 0) {
    return(NA_real_)
  }
  if (!all(is_determined(loadings, inference))) {
    return(0)
  }
  directions <- tcrossprod(inference$inverse$inverse, loadings)
  min(vapply(inference$high_leverage, function(part) {
    total <- crossprod(directions, part$matrix %*% directions)
    units <- directions %*% pseudo_inverse(total, 0)$root
    1 / squared_leverage(part$heavy, units)
  }, 0))
}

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
  fewest <- vapply(inference$high_leverage, `[[`, 0, "fewest")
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
