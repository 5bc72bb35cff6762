# The engine's work on rows that are on workers: the workers' tasks, and the core's way to them.
# `cluster` is a design's `shards`.

# Workers use their own threads.
worker_control <- function(state, kernels) {
  list(threads = state$threads, kernels = kernels)
}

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
      if (!is.null(b)) abort_resumable(error, cluster$link, b)
    })
  }
  latest <- NULL
  list(
    open = function() {
      masses <- lapply(unit_masses(cluster), list)
      ask(latest, "worker_open", shared, settings$control$kernels, each = masses)
      if (is.null(cluster$groups)) vector("list", length(cluster$workers)) else cluster$groups$codes
    },
    exchange = function(requests, iterate) {
      if (length(iterate) > 0L) latest <<- iterate
      ask(latest, "worker_answer", each = lapply(requests, list))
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
unit_masses <- function(cluster) {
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
