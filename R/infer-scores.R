# The two halves of the sandwich. The coefficients solve sum_i q_i g_i + penalty gradient = 0, with
# g_i the gradient of row i's loss. To first order their error is -hessian^-1 sum_i score_i.

#' Linearise the estimating equations
#'
#' @param work A list from `working_rows()`.
#' @param point A list from `new_point()`.
#' @return A list, in working coordinates:
#'   * `rows`, `derivatives`: the rows that have a part, and their `loss_derivatives()`.
#'   * `curvature`: the derivative of the equations at fixed weights q, with the ridge penalty.
#'   * `hessian`: that plus the rank term.
#'   * `curvature_roots`, `rank_roots`: lists of `row_vectors()` whose outer products add up to the
#'     rows' or groups' parts of those.
#'   * `scores`: `row_vectors()` of the rows, or of sampled groups. With `rest` they sum to 0.
#'   * `fixed_weight_scores`: `NULL`, or where fixed groups tie, the scores if their weights stayed.
#'   * `rest`: `NULL`, or what stands for the units that `scores` does not list. Each has its mass
#'     times the vector `score`, and `squares` sums their squared masses.
#'   * `discrete`: whether the Hessian is in doubt, since the losses take few values.
#' @noRd
linearise <- function(work, point = work$point) {
  ranked <- rank_rows(work, point)
  rows <- if (is.null(ranked)) seq_along(work$masses) else ranked$units
  partial <- length(rows) < length(work$masses)
  own <- function(values) if (partial) values[rows] else values
  derivatives <- loss_derivatives(work, point, if (partial) rows)
  gradients <- row_vectors(work$columns, rows, derivatives$slopes)
  if (length(rows) < length(work$masses) / 4) gradients <- gather_rows(gradients)
  listed <- function(factors) replace(gradients, "factors", list(factors))
  parts <- if (is.null(work$groups)) {
    rank_parts(gradients, own(work$masses), own(point$weights), ranked, work)
  } else if (has_fixed_groups(work$design)) {
    fixed_group_parts(gradients, work, point)
  } else {
    sampled_group_parts(gradients, work, point)
  }
  if (has_scale_scores(work)) parts$scores <- add_scale_scores(parts$scores, work, point)
  roots <- lapply(lapply(derivatives$roots, listed), scale_vectors, sqrt(derivatives$weights))
  curvature <- total_gram(roots) + diag(work$ridge, length(work$ridge))
  list(
    rows = gradients$rows, derivatives = derivatives, curvature = curvature,
    hessian = curvature + parts$hessian, curvature_roots = roots, rank_roots = parts$roots,
    scores = parts$scores, fixed_weight_scores = parts$fixed_weight_scores, rest = parts$rest,
    discrete = (isTRUE(parts$discrete) || has_ties_on_kink(work, point)) && !is_perfect(work, point)
  )
}

# rank_units() of the rows, or NULL where their ranks have no part.
rank_rows <- function(work, point) {
  if (!is.null(work$groups) || is_mean(work$settings$spectrum)) {
    return(NULL)
  }
  units <- list(
    losses = point$losses, masses = work$masses, weights = point$weights,
    frequencies = work$design$frequencies
  )
  rank_units(units, work, all = has_scale_scores(work))
}

# Whether the residuals are all rounding error.
is_perfect <- function(work, point) {
  y <- work$design$y
  is_residual_loss(work$design$loss) && max(abs(y - point$eta)) <= 1e-13 * max(abs(y))
}

# A standardised ridge penalty depends on the rows too, through the variance of each column.
has_scale_scores <- function(work) {
  work$settings$standardize && any(work$scaled_ridge > 0)
}

add_scale_scores <- function(scores, work, point) {
  basis <- work$basis
  n <- length(work$masses)
  masses <- masses_of(work$design$weights, n)
  variances <- penalty_units(basis)^2
  shifts <- all_rows(work, matrix(0, n, ncol(work$coordinates$classes)))
  shifts$squares <- list(
    multiples = masses, pulls = work$scaled_ridge / variances * working_point(work, point),
    means = vector_total(all_rows(work, masses))
  )
  centring <- block_term(rep(1L, n), masses, t(-vector_total(shifts)))
  shifts$terms <- list(centring)
  if (has_sampled_groups(work$design)) {
    count <- length(work$groups$mass)
    sums <- vector_sums(shifts, work$groups$codes, count)
    scores$terms <- c(scores$terms, list(block_term(seq_len(count), rep(1, count), sums)))
  } else {
    scores$terms <- c(scores$terms, list(centring))
    scores$squares <- shifts$squares
  }
  scores
}

# Vectors whose outer products add up to the variance of the sum of the scores: one for each
# independent unit. `scales` is NULL or multiplies the listed scores, and `clusters` is NULL or has
# a code for each row or sampled group. The result is a list of sets of vectors.
independent_scores <- function(parts, work, clusters = NULL, scales = NULL) {
  scores <- scale_vectors(parts$scores, scales)
  control <- work$columns$control
  if (!is.null(clusters)) {
    return(list(matrix_vectors(cluster_scores(scores, parts$rest, work, clusters), control)))
  }
  frequencies <- listed_frequencies(scores, work)
  c(
    list(scale_vectors(scores, if (!is.null(frequencies)) 1 / sqrt(frequencies))),
    if (!is.null(parts$rest)) {
      list(matrix_vectors(t(sqrt(parts$rest$squares) * parts$rest$score), control))
    }
  )
}

# A matrix of the sums in each of the `clusters` of the `scores` and the `rest` of linearise().
cluster_scores <- function(scores, rest, work, clusters) {
  count <- max(clusters)
  check_matrix_size(count, length(work$ridge), "The clusters' scores", "Use lrisk_boot().")
  sums <- vector_sums(scores, clusters[scores$rows], count)
  if (is.null(rest)) {
    return(sums)
  }
  sums + tcrossprod(group_sums(replace(work$masses, scores$rows, 0), clusters), rest$score)
}

# How many equal units each vector of rows stands for, or NULL for one.
listed_frequencies <- function(vectors, work) {
  if (!has_sampled_groups(work$design)) work$design$frequencies[vectors$rows]
}

# rank_parts() for a fit with groups. `gradients` are the row_vectors() of all its rows.

# The mean `losses` and `gradients` of the groups, with their `masses` and risk `weights`.
group_means <- function(gradients, work, point) {
  groups <- work$groups
  count <- length(groups$mass)
  size <- length(work$ridge)
  check_matrix_size(count, size, "The groups' gradients", "Use lrisk_boot().")
  list(
    losses = group_sums(groups$shares * point$losses, groups$codes), masses = groups$mass,
    weights = group_sums(point$weights, groups$codes), frequencies = NULL,
    gradients = vector_sums(scale_vectors(gradients, groups$shares), groups$codes, count)
  )
}

# Sampled groups take the place of the rows.
sampled_group_parts <- function(gradients, work, point) {
  units <- group_means(gradients, work, point)
  ranked <- if (!is_mean(work$settings$spectrum)) rank_units(units, work, all = TRUE)
  gradients <- matrix_vectors(units$gradients, work$columns$control)
  rank_parts(gradients, units$masses, units$weights, ranked, work)
}

# Fixed groups are strata. With G_g a group's mean gradient, L_g its mean loss, s_i a row's share of
# its group, and J the derivative of the groups' weights with respect to their losses:
#
#   hessian  = G' J G
#   score_i  = q_i (g_i - G_g) + s_i (l_i - L_g) (J G)_g
fixed_group_parts <- function(gradients, work, point) {
  units <- group_means(gradients, work, point)
  codes <- work$groups$codes
  response <- weight_response(units, work$settings)
  fixed_weight_scores <- scale_factors(gradients, point$weights)
  fixed_weight_scores$terms <- list(block_term(codes, point$weights, -units$gradients))
  scores <- fixed_weight_scores
  loss_scores <- work$groups$shares * (point$losses - units$losses[codes])
  scores$terms[[2L]] <- block_term(codes, loss_scores, response)
  hessian <- crossprod(units$gradients, response)
  list(
    scores = scores, fixed_weight_scores = if (any(response != 0)) fixed_weight_scores,
    hessian = (hessian + t(hessian)) / 2, roots = list()
  )
}

# Groups whose losses tie at the optimum shift weight among themselves so as to stay tied. That is
# the limit of a smoothing that vanishes; this share of the risk is near enough.
tie_smoothing <- 1e-6

# J G. Weights respond only within a pool, which is a run of groups that share out their weight.
weight_response <- function(units, settings) {
  rank <- order(units$losses)
  excess <- cumsum(units$weights[rank]) -
    spectrum_cdf(settings$spectrum, pmin(cumsum(units$masses[rank]), 1))
  pools <- integer(length(rank))
  pools[rank] <- cumsum(c(TRUE, abs(excess[-length(rank)]) <= 1e-6))
  entropic <- settings$smoothing > 0 && settings$divergence == "kl"
  shares <- pmax(if (entropic) units$weights else units$masses, .Machine$double.xmin)
  means <- rowsum(shares * units$gradients, pools) / group_sums(shares, pools)
  risk <- sum(units$weights * abs(units$losses))
  smoothing <- max(settings$smoothing, tie_smoothing * risk, .Machine$double.xmin)
  deviations <- (units$gradients - means[pools, , drop = FALSE]) * (tabulate(pools)[pools] > 1L)
  unname(shares * deviations / smoothing)
}
