# Round trips to the workers that hold shards.
#
# The object that users have is a plain list with an id. Its link, which has the cluster, stays in
# this process: a connection that was saved and read back would point at some other file.

links <- new.env(parent = emptyenv())
# In a worker: for each id, an environment with its rows.
worker_states <- new.env(parent = emptyenv())

new_link <- function(cluster) {
  list2env(parent = emptyenv(), list(
    id = paste(Sys.getpid(), basename(tempfile("shards"))), cluster = cluster,
    process = Sys.getpid(), coefficients = NULL
  ))
}

find_link <- function(shards) {
  link <- links[[shards$id]]
  if (is.null(link) || link$process != Sys.getpid()) {
    abort(
      "The shards were released, or belong to another R process. Load them with lrisk_shards().",
      "lrisk_data_unavailable"
    )
  }
  link
}

# Calls `task(state, ...)` on the `workers` and returns their values. `task` names a function of
# this package, and `each` has further arguments for each of those workers.
ask_workers <- function(link, task, ..., each = NULL, workers = seq_along(link$cluster)) {
  # The attached packages' names travel only if these workers may not have them.
  sent <- list(search(), workers)
  exports <- if (!identical(link$exports_sent, sent)) attached_exports()
  link$exports_sent <- NULL
  requests <- shard_requests(link, task, list(...), each, workers, exports)
  outcomes <- withCallingHandlers(
    call_workers(link$cluster, requests)[workers],
    lrisk_worker_failed = function(error) abort_lost_workers(link, error)
  )
  link$exports_sent <- sent
  misrouted <- vapply(outcomes, is.null, NA)
  if (any(misrouted)) abort_misrouted(workers[which.max(misrouted)])
  relay_warnings(outcomes)
  for (k in seq_along(workers)) {
    if (!is.null(outcomes[[k]]$error)) abort_on_worker(link, workers[k], outcomes[[k]]$error)
  }
  lapply(outcomes, `[[`, "value")
}

# Has the workers run a `task` that frees memory. It cannot fail.
tell_workers <- function(link, task, workers = seq_along(link$cluster)) {
  notify_workers(link$cluster, shard_requests(link, task, list(), NULL, workers))
}

shard_requests <- function(link, task, arguments, each, workers, exports = NULL) {
  requests <- vector("list", length(link$cluster))
  requests[workers] <- lapply(seq_along(workers), function(k) {
    new_request("worker_run_task", link$id, workers[k], task, c(arguments, each[[k]]), exports)
  })
  requests
}

# The outcome of the task, or NULL if this process is not that `worker`.
worker_run_task <- function(id, worker, task, arguments, exports) {
  if (task == "worker_claim") {
    worker_states[[id]] <- list2env(list(id = id, worker = worker), parent = emptyenv())
  }
  state <- worker_states[[id]]
  if (identical(state$worker, worker)) {
    if (!is.null(exports)) state$bindings <- bind_exports(exports)
    work <- list(f = get(task, mode = "function"), arguments = arguments)
    with_bindings(state$bindings, run_job(list(task = state), work))
  }
}

abort_misrouted <- function(worker) {
  abort(
    paste0(
      "The task for worker ", worker, " reached another process. Shards need a cluster that ",
      "always sends element i to node i, with each node listed once, such as that of ",
      "parallel::makeCluster(). One that balances its load will not do."
    ),
    "lrisk_bad_cluster"
  )
}

describe_workers <- function(link, workers) {
  paste0(
    "worker ", workers, " (", link$names[workers], ")",
    vapply(link$sources[workers], function(labels) {
      if (length(labels) > 0L) paste(", which holds", enumerate(labels, "\"", most = 3L)) else ""
    }, ""),
    collapse = "; "
  )
}

abort_lost_workers <- function(link, error) {
  lost <- as.integer(error$workers)
  cause <- if (length(lost) > 0L) {
    paste0("No answer from ", describe_workers(link, lost), ": ", error$reason, ".")
  } else {
    error$message
  }
  abort(
    paste(cause, "Make a new cluster, and load the shards again."), "lrisk_worker_failed",
    workers = lost, sources = unlist(link$sources[lost])
  )
}

# An error about the data keeps its class.
abort_on_worker <- function(link, worker, error) {
  if (!inherits(error, "lrisk_error")) {
    abort(
      paste0("A call failed on ", describe_workers(link, worker), ": ", conditionMessage(error)),
      "lrisk_worker_failed",
      workers = worker, sources = link$sources[[worker]]
    )
  }
  if (is.null(error$source) && !inherits(error, "lrisk_not_row_wise")) {
    error$message <- paste0("On ", describe_workers(link, worker), ": ", error$message)
  }
  stop(error)
}
