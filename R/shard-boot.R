# The bootstrap of a fit on shards. Rows cannot be drawn across workers, so each unit's mass is
# multiplied by an independent exponential variable instead: the Bayesian bootstrap of Rubin (1981).

#' @export
boot_runs.sharded_design <- function(fit, reps, cluster, groups, # nolint: object_name.
                                     block, env) {
  if (!is.null(cluster) || !is.null(groups) || !is.null(block)) {
    abort_unsupported(
      "A fit on shards is resampled on its own workers, by its own units. Leave out `cluster`, ",
      "`groups` and `block`."
    )
  }
  design <- read_spec(fit_spec(fit, env))$design
  on.exit(release_design(design))
  units <- sampled_unit(fit, design$shards$groups)
  if (units$nobs < 2L) abort_data("A bootstrap needs at least two ", units$unit, "s.")
  settings <- replicate_settings(fit_settings(fit), NULL)
  settings$start <- check_start(fit$coefficients, design)
  list(
    runs = run_replicates(
      seq_len(reps), sharded_replicate, design, settings, is.na(c(fit$coefficients))
    ),
    units = units$nobs, grouped = units$unit == "group", strata = units$strata
  )
}

sharded_replicate <- function(index, design, settings, aliased) {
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
  c(solve_replicate(design, settings, aliased)$coefficients)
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
