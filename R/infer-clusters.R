# Clusters are sets of dependent rows. Their scores are summed before they are squared.

check_clusters <- function(cluster, fit) {
  if (inherits(cluster, "cluster")) {
    abort_argument("Here `cluster` labels dependent rows, such as data$id. It starts no workers.")
  }
  if (inherits(cluster, "formula")) {
    frame <- with_context(cluster_frame(cluster, fit), "`cluster` could not be read")
    if (ncol(frame) != 1L) {
      abort_argument("`cluster` must name one variable. For more, use sandwich::vcovCL().")
    }
    cluster <- frame[[1L]]
  }
  check_labels(cluster, fit, "cluster")
}

# The variables of a formula, on the fit's rows.
cluster_frame <- function(cluster, fit) {
  if (is_sharded(fit)) {
    return(gather_variables(cluster, fit$gathered))
  }
  frame <- expanded_frame(check_formula_fit(fit), cluster[[length(cluster)]], environment(cluster))
  stats::model.frame(cluster, frame, na.action = stats::na.pass)
}

# A code for each unit that has a score: a working row, or a sampled group.
unit_clusters <- function(cluster, model, work) {
  labels <- cluster[source_rows(model, work)]
  number_clusters(labels, if (has_sampled_groups(work$design)) work$groups)
}

# The same from the rows' `labels`. `groups` is NULL, or the index_groups() of sampled ones.
number_clusters <- function(labels, groups) {
  codes <- match(labels, unique(labels))
  if (max(codes) < 2L) abort_data("`cluster` must have at least two labels.", column = "cluster")
  if (is.null(groups)) {
    return(codes)
  }
  own <- codes[groups$first]
  if (any(own[groups$codes] != codes)) {
    abort_data(
      "`cluster` splits a group. Sampled groups are drawn whole, so each must lie in one cluster. ",
      "If these are the only groups of interest, fit with `fixed_groups = TRUE`.",
      column = "cluster"
    )
  }
  own
}

# The scores sum to zero, which takes one cluster's worth from their spread.
cluster_factor <- function(clusters) {
  if (is.null(clusters)) 1 else max(clusters) / (max(clusters) - 1)
}

check_labels <- function(groups, fit, name = "groups") {
  if (!is.atomic(groups) || !is_one_column(groups)) {
    abort_argument(
      "`", name, "` must be a vector, such as data$id, not ", describe_value(groups), "."
    )
  }
  check_storage(groups, name)
  n <- length(fit$y)
  if (length(groups) > n && length(groups) == n + length(fit$na.action)) {
    groups <- groups[-fit$na.action]
  }
  check_complete(check_length(groups, name, n), name, fit$row_names)
  rows <- stats::setNames(integer(n), if (is.character(fit$row_names)) fit$row_names)
  align_rows(stats::setNames(list(rows, groups), c("fit", name)))[[2L]]
}
