# The methods of a design whose rows are on workers. Each generic is beside its default method,
# which serves rows in this process.

# lintr knows a method only in the file of its generic.
# nolint start: object_name_linter, object_length_linter.

# Differences from the first worker's means keep a constant column's variance at 0.
#' @export
design_moments.sharded_design <- function(design, control) {
  cluster <- design$shards
  parts <- ask_cluster(cluster, "worker_moments", control$kernels)
  first <- parts[[1L]][, 1L]
  mean <- first + cluster_mean(cluster, lapply(parts, function(part) part[, 1L] - first))
  squares <- lapply(parts, function(part) part[, 2L] + (part[, 1L] - mean)^2)
  across <- function(k) matrix(unlist(lapply(parts, function(part) part[, k])), length(mean))
  medians <- across(3L)
  median <- apply(medians, 1L, core_quantile, 0.5)
  distance <- apply(pmax(across(4L), abs(medians - median)), 1L, typical_distance)
  cbind(mean, cluster_mean(cluster, squares), median, distance, deparse.level = 0L)
}

#' @export
design_gram.sharded_design <- function(design, basis, control, rows = Inf) {
  cluster <- design$shards
  counts <- lapply(ceiling(rows * cluster$rows / sum(cluster$rows)), list)
  cluster_mean(cluster, ask_cluster(cluster, "worker_gram", basis, control$kernels, each = counts))
}

#' @export
summarise_response.sharded_design <- function(design) {
  cluster <- design$shards
  parts <- ask_cluster(cluster, "worker_response_summary")
  field <- function(name) vapply(parts, `[[`, 0, name)
  centres <- field("centre")
  if (design$loss$link == "log") {
    centre <- max(centres) + log(cluster_mean(cluster, exp(centres - max(centres))))
    distances <- 0
  } else {
    centre <- core_quantile(centres, 0.5)
    distances <- abs(centres - centre)
  }
  list(
    centre = centre, spread = cluster_mean(cluster, field("spread") + distances),
    typical = typical_distance(field("typical") + distances)
  )
}

#' @export
count_rows.sharded_design <- function(design) {
  design$shards$nobs
}

#' @export
count_trials.sharded_design <- function(design) {
  design$shards$trials
}

#' @export
count_by_group.sharded_design <- function(design) {
  design$shards$groups[[if (is.null(design$shards$trials)) "rows" else "trials"]]
}

#' @export
design_storage.sharded_design <- function(design) {
  replace(NextMethod(), "shards", TRUE)
}

#' @export
connect_problem.sharded_design <- function(design, problem, settings) {
  problem$shards <- design$shards
  problem$has_offset <- design$shards$has_offset
  problem$cluster <- cluster_callbacks(problem, design, settings)
  as_sharded_design(problem)
}

#' @export
result_groups.sharded_design <- function(design, result) {
  groups <- design$shards$groups
  if (!is.null(groups)) {
    new_group_table(
      groups$labels, groups$rows, groups$mass, result$group_losses, result$group_risk_weights
    )
  }
}

#' @export
release_design.sharded_design <- function(design) {
  tell_workers(design$shards$link, "worker_finish", design$shards$workers)
}

# nolint end
