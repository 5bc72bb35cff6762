# Scores the losses of held-out rows, for cross-validation, comparisons, rolls and audits. `losses`
# is a matrix with a column for each model. `rows` has the `weights`, `frequencies`, `groups`,
# `group_weights` and `fixed_groups` of its rows, which all have weight. It may say that they are
# `dependent` in time, perhaps with a code for each row's run of rows (`runs`); or it may have
# `clusters`, a code for each row or sampled group.

held_out_risks <- function(losses, rows, spectrum) {
  units <- design_units(rows, losses)
  vapply(seq_len(ncol(losses)), function(j) lrisk(units$losses[, j], spectrum, units$weights), 0)
}

# A matrix with a column for each model: the standard errors of its risk, and of that risk less the
# one of the model at the place `baseline`. They are NA if the tail is too thin.
held_out_errors <- function(losses, rows, spectrum, baseline) {
  sampling <- if (has_fixed_groups(rows)) draws_within_groups else draws_of_units
  sample <- sampling(losses, rows, spectrum)
  if (!sample$supports_interval(baseline)) {
    return(matrix(NA_real_, 2L, ncol(losses)))
  }
  reference <- sample$influence(baseline)
  vapply(seq_len(ncol(losses)), function(j) {
    influence <- sample$influence(j)
    c(sample$std_error(influence), sample$std_error(influence - reference))
  }, numeric(2L))
}

# Where the units of risk are the independent draws: for a model's place, whether it
# `supports_interval` and its `influence` values, and for such values their `std_error`.
draws_of_units <- function(losses, rows, spectrum) {
  units <- design_units(rows, losses)
  list(
    supports_interval = function(j) {
      tail_supports_interval(
        units$losses[, j], spectrum, units$weights, frequencies = units$frequencies
      )
    },
    influence = function(j) risk_influence(units$losses[, j], spectrum, units$weights),
    std_error = function(influence) {
      dependent_error(influence, influence_spread(influence, units$frequencies)[1L], rows)
    }
  )
}

# The same where rows are drawn within fixed groups. The risk moves with each group's mean loss at
# the rate of that group's risk weight, and the means are independent.
draws_within_groups <- function(losses, rows, spectrum) {
  units <- design_units(rows, losses)
  index <- units$index
  means <- units$losses
  frequencies <- frequencies_of(rows, nrow(losses))
  counts <- group_sums(frequencies, index$codes)
  unbiased <- (counts / pmax(counts - 1, 1))[index$codes]
  risk_weights <- function(j) {
    lrisk_weights(means[, j], spectrum, index$mass)[index$codes] * index$shares
  }
  list(
    supports_interval = function(j) rows_support_interval(risk_weights(j), frequencies),
    influence = function(j) {
      q <- risk_weights(j)
      if (effective_rows(q, frequencies) < 2) NA else q * (losses[, j] - means[index$codes, j])
    },
    std_error = function(influence) {
      dependent_error(influence, sqrt(sum(unbiased * influence^2 / frequencies)), rows)
    }
  )
}

# The standard error of the sum of `influence`, from the one that it has for `independent` draws.
dependent_error <- function(influence, independent, rows) {
  clusters <- rows[["clusters"]]
  if (is.na(independent)) {
    NA_real_
  } else if (!is.null(clusters)) {
    sqrt(cluster_factor(clusters) * sum(group_sums(influence, clusters)^2))
  } else if (isTRUE(rows[["dependent"]])) {
    if (!is.null(rows[["runs"]])) influence <- group_sums(influence, rows$runs)
    max(independent, cosine_error(influence))
  } else {
    independent
  }
}

# The degrees of freedom of those errors, for rows from with_dependence().
held_out_df <- function(rows) {
  if (!is.null(rows[["clusters"]])) {
    max(rows$clusters) - 1
  } else if (isTRUE(rows[["dependent"]])) {
    count_cosines(max(rows$runs))
  } else {
    Inf
  }
}

# Which of two models is ahead can stay the same for months, beneath much daily noise. So a series
# is summed in runs of this many rows, which leaves fewer and slower cosines: 10 for 500 rows, in
# place of 20. A short series keeps this many runs, and so 5 cosines.
rows_a_run <- 4
least_runs <- 50

# Adds those fields to held-out `rows`. `labels` is NULL or has each one's cluster.
with_dependence <- function(rows, labels, dependent) {
  rows$dependent <- is.null(labels) && is_time_series(rows, list(dependent = dependent))
  if (rows$dependent) {
    n <- length(rows$rows)
    rows$runs <- ceiling(seq_len(n) * min(n, max(ceiling(n / rows_a_run), least_runs)) / n)
  }
  if (is.null(labels)) {
    return(rows)
  }
  index <- if (has_sampled_groups(rows)) design_units(rows, numeric(length(labels)))$index
  c(rows, list(clusters = number_clusters(labels, index)))
}

# The user's `cluster` as NULL or a vector. A formula is evaluated in the `data`.
cluster_labels <- function(cluster, data) {
  if (inherits(cluster, "formula")) {
    frame <- with_context(
      stats::model.frame(cluster, check_data(data, "newdata"), na.action = stats::na.pass),
      "`cluster` could not be read"
    )
    cluster <- if (ncol(frame) == 1L) frame[[1L]] else frame
  }
  if (!is.null(cluster) && (!is.atomic(cluster) || !is_one_column(cluster))) {
    abort_argument(
      "Here `cluster` labels dependent rows. It must be one vector, such as data$id, not ",
      describe_value(cluster), "."
    )
  }
  read_column(cluster, "cluster")
}

check_dependent <- function(dependent, cluster) {
  if (!is.null(dependent) && check_flag(dependent, "dependent") && !is.null(cluster)) {
    abort_argument("Give `cluster` or `dependent = TRUE`, not both. Clusters are independent.")
  }
  dependent
}
