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
  scores <- scale_factors(gradients, point$weights)
  scores$terms <- list(
    block_term(codes, point$weights, -units$gradients),
    block_term(codes, work$groups$shares * (point$losses - units$losses[codes]), response)
  )
  hessian <- crossprod(units$gradients, response)
  list(scores = scores, hessian = (hessian + t(hessian)) / 2, roots = list())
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
