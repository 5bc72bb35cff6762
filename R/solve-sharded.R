# The engine's work on rows that are on workers: the workers' tasks, and the core's way to them.
# `cluster` is a design's `shards`.

cluster_mean <- function(cluster, parts) {
  Reduce(`+`, Map(`*`, parts, cluster$sizes / sum(cluster$sizes)))
}

worker_moments <- function(state, kernels) {
  design_moments(state$design, worker_control(state, kernels))
}

worker_gram <- function(state, basis, kernels, rows) {
  design_gram(state$design, basis, worker_control(state, kernels), rows)
}

worker_response_summary <- function(state) {
  summarise_response(state$design)
}

# The functions through which the core reaches the workers. open() starts a run and gives each
# worker's groups; exchange() is one round trip; gather(), where there is one, gives the results by
# row.
cluster_callbacks <- function(problem, design, settings) {
  cluster <- design$shards
  shared <- problem[c("basis", "shift", "width", "span")]
  ask <- function(iterate, ...) {
    withCallingHandlers(ask_cluster(cluster, ...), lrisk_worker_failed = function(error) {
      b <- settings$start
      if (length(iterate) > 0L) b <- named_coefficients(iterate, problem, design)
      if (!is.null(b)) abort_resumable(error, cluster$handle, b)
    })
  }
  is_custom <- is_custom_loss(design$loss)
  latest <- NULL
  list(
    open = function() {
      masses <- lapply(piece_masses(cluster), list)
      ask(latest, "worker_open", shared, settings$control$kernels, each = masses)
      if (is.null(cluster$groups)) vector("list", length(cluster$workers)) else cluster$groups$codes
    },
    exchange = function(requests, iterate) {
      if (length(iterate) > 0L) latest <<- iterate
      ask(latest, "worker_answer", each = lapply(requests, list), user_code = is_custom)
    },
    gather = if (!is.null(cluster$gathered)) function() gather_results(cluster)
  )
}

abort_resumable <- function(error, link, coefficients) {
  error$coefficients <- link$coefficients <- coefficients
  error$message <- paste0(
    error$message, "\nTo resume, first keep coef() of the old shards, which has the last ",
    "coefficients, and pass it as `start`."
  )
  stop(error)
}

# For each worker, the masses of its pieces of groups, or the mass of a row of weight 1.
piece_masses <- function(cluster) {
  groups <- cluster$groups
  if (is.null(groups)) {
    return(rep(list(1 / sum(cluster$sizes)), length(cluster$workers)))
  }
  Map(
    function(codes, size) groups$mass[codes] * size / groups$size[codes], groups$codes,
    groups$pieces
  )
}

worker_open <- function(state, shared, kernels, masses) {
  if (!is.null(state$session)) core_worker_close(state$session)
  design <- state$design
  groups <- state$groups
  if (is.null(groups) && !is.null(design$weights)) masses <- masses * design$weights
  problem <- c(design[c("x", "y", "weights", "offset", "loss")], shared, list(
    groups = groups$codes, group_weights = groups$size, masses = pmax(masses, 1e-100)
  ))
  state$session <- core_worker_open(problem, worker_control(state, kernels))
  NULL
}

worker_answer <- function(state, request) {
  core_worker_answer(state$session, request)
}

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
  tell_workers(design$shards$handle, "worker_finish", design$shards$workers)
}

#' @export
vector_pass.remote_matrix <- function(vectors, pass, ..., blocks = NULL, by_vector = FALSE) {
  x <- vectors$columns$x
  stopifnot(ncol(x) == ncol(x$empty), is.null(x$shifts))
  rows <- rows_by_worker(x, vectors$stored_rows)
  vectors$stored_rows <- x$places[vectors$stored_rows]
  vectors$columns$x <- NULL
  each <- lapply(rows, function(own) {
    list(vectors = pick_vectors(vectors, own), blocks = blocks[own])
  })
  parts <- ask_cluster(x$cluster, "worker_vector_pass", pass, ..., each = each, user_code = FALSE)
  if (by_vector) merge_rows(parts, rows) else Reduce(`+`, parts)
}

# nolint end

worker_vector_pass <- function(state, pass, ..., vectors, blocks) {
  control <- worker_control(state, vectors$columns$control$kernels)
  vectors$columns <- working_columns(state$matrix, vectors$columns$basis, control)
  vector_pass(vectors, pass, ..., blocks = blocks)
}
