# The bootstrap within fixed groups on shards. Each row's or trial's weight is multiplied by an
# exponential variable, and the groups keep their masses.

# The `unit` that is drawn, the count `nobs` of those, and the count of `strata` that hold them.
sampled_unit <- function(fit, groups) {
  strata <- 1L
  if (has_fixed_groups(fit)) {
    if (!has_trials(fit)) check_group_counts(stats::setNames(groups$rows, groups$labels), "row")
    strata <- fit$ngroups
    fit["group_weights"] <- list(NULL)
  }
  c(unclass(by_unit(fit))[c("unit", "nobs")], list(strata = strata))
}

# A design's `shards`, after its workers have drawn new weights.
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
