# The bootstrap of binomial counts. It draws trials, at a cost that does not depend on their number.

# What boot_runs() gives. `outcomes` comes from outcome_design(), and has no groups or fixed ones.
trial_runs <- function(outcomes, reps, cluster, settings, aliased) {
  frequencies <- outcomes$frequencies
  if (sum(frequencies) < 2) abort_data("A bootstrap needs at least two trials.")
  strata <- list(seq_along(frequencies))
  if (has_fixed_groups(outcomes)) {
    strata <- split(strata[[1L]], outcomes$groups, drop = TRUE)
    check_group_counts(vapply(strata, function(places) sum(frequencies[places]), 0), "trial")
  }
  runs <- run_replicates(
    seq_len(reps), trial_replicate, outcomes, settings, strata, aliased, cluster = cluster
  )
  list(runs = runs, units = sum(frequencies), grouped = FALSE, strata = length(strata))
}

trial_replicate <- function(index, outcomes, settings, strata, aliased) {
  drawn <- outcomes$frequencies
  for (places in strata) drawn[places] <- redraw_frequencies(drawn[places])
  outcomes$weights <- outcomes$weights / outcomes$frequencies * drawn
  c(solve_replicate(outcomes, settings, aliased)$coefficients)
}

# How often each outcome comes up when all trials are drawn again with replacement. rmultinom()
# takes under 2^31 of them, so this halves each run of outcomes and shares out its draws binomially.
redraw_frequencies <- function(frequencies) {
  before <- c(0, cumsum(frequencies))
  first <- 1L
  last <- length(frequencies)
  draws <- max(round(sum(frequencies)), 1)
  result <- numeric(last)
  while (length(first) > 0L) {
    middle <- (first + last) %/% 2L
    share <- (before[middle + 1L] - before[first]) / (before[last + 1L] - before[first])
    lower <- stats::rbinom(length(draws), draws, share)
    draws <- c(lower, draws - lower)
    first <- c(first, middle + 1L)
    last <- c(middle, last)
    single <- first == last
    result[first[single]] <- draws[single]
    open <- first < last & draws > 0
    first <- first[open]
    last <- last[open]
    draws <- draws[open]
  }
  result
}
