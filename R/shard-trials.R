# Binomial counts on shards. Each worker turns its rows into outcomes (see trials.R) as soon as it
# has read them, and from there on the model is one of weighted 0/1 rows.

# The frame of the outcomes, with the further columns "(frequencies)" and "(first)", which marks one
# outcome of each row.
outcome_frame <- function(frame) {
  weights <- frame[["(weights)"]]
  counts <- encode_counts(frame[[1L]], names(frame)[1L], weights, attr(frame, "row.names"))
  outcomes <- index_outcomes(counts)
  frame <- frame[outcomes$rows, , drop = FALSE]
  frame[[1L]] <- outcomes$y
  frame[["(weights)"]] <- outcomes$weights
  frame[["(frequencies)"]] <- outcomes$frequencies
  frame[["(first)"]] <- !duplicated(outcomes$rows)
  frame
}

# The trials on all workers, or NULL. `found` has each one's result of worker_frame(). A worker
# whose proportions are all 0 or 1 cannot tell that its weights are trials.
cluster_trials <- function(found) {
  trials <- lapply(found, `[[`, "trials")
  unaware <- vapply(trials, is.null, NA)
  if (!all(unaware)) sum(unlist(trials), vapply(found[unaware], `[[`, 0, "size"))
}

# The frequencies of a worker's outcomes, once it is known that the model is of counts.
worker_frequencies <- function(frame) {
  if (is.null(frame[["(frequencies)"]])) frame[["(weights)"]] else frame[["(frequencies)"]]
}
