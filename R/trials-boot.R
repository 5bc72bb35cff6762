# The bootstrap of binomial counts. It draws trials, at a cost that does not depend on their number.

# `outcomes` comes from outcome_design().
trial_replicate <- function(index, outcomes, settings, aliased) {
  frequencies <- outcomes$frequencies
  outcomes$weights <- outcomes$weights / frequencies * redraw_frequencies(frequencies)
  c(solve_replicate(outcomes, settings, aliased)$coefficients)
}

# How often each outcome comes up when all trials are drawn again with replacement. rmultinom()
# takes under 2^31 of them, so this halves each run of outcomes and shares out its draws binomially.
redraw_frequencies <- function(frequencies) {
  before <- c(0, cumsum(frequencies))
  first <- 1L
  last <- length(frequencies)
  draws <- round(sum(frequencies))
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
