# The bootstrap of a fit on shards. Rows cannot be drawn across workers, so each unit's mass is
# multiplied by an independent exponential variable instead: the Bayesian bootstrap of Rubin (1981).

# As local_sample().
sharded_sample <- function(fit, draws, env) {
  if (!is.null(draws$cluster)) check_supports(fit, "other_workers")
  if (!is.null(c(draws$groups, draws$block))) check_supports(fit, "other_draws")
  parts <- read_spec(fit_spec(fit, env))
  units <- sampled_units(fit)
  strata <- list(NULL)
  if (has_fixed_groups(fit)) {
    groups <- parts$design$shards$groups
    if (!has_trials(fit)) check_group_counts(stats::setNames(groups$rows, groups$labels), "row")
    strata <- as.list(groups$labels)
  }
  gathers <- estimator_of(fit)$gathers
  draw <- if (gathers) reweigh_gathered else reweigh_shards
  list(
    design = if (gathers) gather_parts(parts)$design else parts$design,
    sampler = new_sampler(draw, units$noun, units$count, strata)
  )
}

reweigh_gathered <- function(design, sampler) {
  n <- length(design$y)
  design$weights <- masses_of(design$weights, n) * stats::rexp(n)
  design
}

reweigh_shards <- function(design, sampler) {
  cluster <- design$shards
  if (is.null(cluster$groups)) {
    streams <- lapply(new_streams(length(cluster$workers)), list)
    design$shards$sizes <- unlist(ask_cluster(cluster, "worker_reweigh", each = streams))
  } else if (has_fixed_groups(design)) {
    design$shards <- reweigh_within_groups(cluster)
  } else {
    mass <- cluster$groups$mass
    design$shards$groups$mass <- masses_of(mass * stats::rexp(length(mass)))
  }
  design
}

# Gives the sum of the new weights.
worker_reweigh <- function(state, stream) {
  if (is.null(state$weights)) {
    state$weights <- if (is.null(state$design$weights)) 1 else state$design$weights
  }
  frequencies <- state$design$frequencies
  factors <- with_stream(stream, if (is.null(frequencies)) {
    stats::rexp(length(state$design$y))
  } else {
    # The mean of an exponential variable for each trial.
    stats::rgamma(length(frequencies), frequencies, frequencies)
  })
  state$design$weights <- state$weights * factors
  sum(state$design$weights)
}

# A design's `shards`, after its workers have drawn new weights. Fixed groups keep their masses.
reweigh_within_groups <- function(cluster) {
  streams <- lapply(new_streams(length(cluster$workers)), list)
  pieces <- ask_cluster(cluster, "worker_reweigh_groups", each = streams)
  cluster$sizes <- vapply(pieces, sum, 0)
  cluster$groups$pieces <- pieces
  cluster$groups$size <- group_sums(unlist(pieces), unlist(cluster$groups$codes))
  cluster
}

# Gives the sum of the new weights in each of the worker's groups.
worker_reweigh_groups <- function(state, stream) {
  worker_reweigh(state, stream)
  state$groups$size <- group_sums(state$design$weights, state$groups$codes)
  state$groups$size
}
