# Round trips to the workers that hold shards.
#
# The object that users have is a plain list with an id. Its handle, which has the pool, stays in
# this process: a connection that was saved and read back would point at some other file.

handles <- new.env(parent = emptyenv())
# In a worker: for each id, an environment with its rows.
worker_states <- new.env(parent = emptyenv())

new_handle <- function(pool) {
  list2env(parent = emptyenv(), list(
    id = paste(Sys.getpid(), basename(tempfile("shards"))), pool = pool,
    process = Sys.getpid(), coefficients = NULL
  ))
}

find_handle <- function(shards) {
  handle <- handles[[shards$id]]
  if (is.null(handle) || handle$process != Sys.getpid()) {
    abort(
      "The shards were released, or belong to another R process. Load them with lrisk_shards().",
      "lrisk_data_unavailable"
    )
  }
  handle
}

# Calls `task(state, ...)` on the `workers` and returns their values. `task` names a function of
# this package, and `each` has further arguments for each of those workers. A task that runs
# no `user_code` is spared attaching the driver's packages, which takes longer than a small step.
ask_workers <- function(handle, task, ..., each = NULL, workers = seq_along(handle$pool),
                        user_code = TRUE) {
  # The attached packages' names travel only if these workers may not have them.
  sent <- list(search(), workers)
  exports <- if (!identical(handle$exports_sent, sent)) attached_exports()
  handle$exports_sent <- NULL
  request <- new_request("worker_run_task", handle$id, task, list(...), exports, user_code)
  outcomes <- withCallingHandlers(
    call_workers(handle$pool, request, each, workers),
    lrisk_worker_failed = function(error) abort_lost_workers(handle, error)
  )
  handle$exports_sent <- sent
  misrouted <- vapply(outcomes, is.null, NA)
  if (any(misrouted)) abort_misrouted(workers[which.max(misrouted)])
  relay_warnings(outcomes)
  for (k in seq_along(workers)) {
    if (!is.null(outcomes[[k]]$error)) abort_on_worker(handle, workers[k], outcomes[[k]]$error)
  }
  lapply(outcomes, `[[`, "value")
}

# Has the workers run a `task` that frees memory. It cannot fail.
tell_workers <- function(handle, task, workers = seq_along(handle$pool)) {
  request <- new_request("worker_run_task", handle$id, task, list(), NULL, FALSE)
  notify_workers(handle$pool, request, workers)
}

# The outcome of the task, or NULL if this process is not that `worker`.
worker_run_task <- function(worker, own, id, task, arguments, exports, user_code) {
  if (task == "worker_claim") {
    worker_states[[id]] <- list2env(list(id = id, worker = worker), parent = emptyenv())
  }
  state <- worker_states[[id]]
  if (identical(state$worker, worker)) {
    if (!is.null(exports)) state$bindings <- bind_exports(exports)
    shared <- list(f = get(task, mode = "function"), arguments = c(arguments, own))
    with_bindings(if (user_code) state$bindings, run_job(list(task = state), shared))
  }
}

abort_misrouted <- function(worker) {
  abort(
    paste0(
      "The task for worker ", worker, " reached another process. Shards need a cluster that ",
      "always sends element i to node i, with each node listed once, such as that of ",
      "parallel::makeCluster(). In place of one that balances its load, use \"mirai\"."
    ),
    "lrisk_bad_cluster"
  )
}

describe_workers <- function(handle, workers) {
  paste0(
    "worker ", workers, " (", handle$names[workers], ")",
    vapply(handle$sources[workers], function(labels) {
      if (length(labels) > 0L) paste(", which holds", enumerate(labels, "\"", most = 3L)) else ""
    }, ""),
    collapse = "; "
  )
}

abort_lost_workers <- function(handle, error) {
  lost <- as.integer(error$workers)
  who <- if (length(lost) > 0L) describe_workers(handle, lost) else "a worker"
  abort(
    paste(no_answer(who, error$reason, error$remedy), "Then load the shards again."),
    "lrisk_worker_failed",
    workers = lost, sources = unlist(handle$sources[lost])
  )
}

# An error about the data keeps its class.
abort_on_worker <- function(handle, worker, error) {
  if (!inherits(error, "lrisk_error")) {
    abort(
      paste0("A call failed on ", describe_workers(handle, worker), ": ", conditionMessage(error)),
      "lrisk_worker_failed",
      workers = worker, sources = handle$sources[[worker]]
    )
  }
  if (is.null(error$source) && !inherits(error, "lrisk_not_row_wise")) {
    error$message <- paste0("On ", describe_workers(handle, worker), ": ", error$message)
  }
  stop(error)
}

worker_claim <- function(state, threads) {
  state$threads <- threads
  paste0(Sys.info()[["nodename"]], ", process ", Sys.getpid())
}
