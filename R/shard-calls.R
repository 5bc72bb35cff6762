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
    process = Sys.getpid(), sequence = 0, coefficients = NULL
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
  link$sequence <- link$sequence + 1
  messages <- lapply(seq_along(link$cluster), new_message, link)
  for (k in seq_along(workers)) {
    messages[[workers[k]]][c("task", "arguments")] <- list(task, c(list(...), each[[k]]))
  }
  replies <- tryCatch(send_messages(link$cluster, messages), error = function(error) {
    abort_lost_workers(link, error)
  })
  misrouted <- vapply(replies, `[[`, NA, "misrouted")
  if (any(misrouted)) abort_misrouted(which.max(misrouted))
  relay_warnings(replies)
  for (worker in workers) {
    if (!is.null(replies[[worker]]$error)) abort_on_worker(link, worker, replies[[worker]]$error)
  }
  lapply(replies[workers], `[[`, "value")
}

new_message <- function(worker, link) {
  list(tag = list(link$id, link$sequence), worker = worker, task = "", arguments = NULL)
}

send_messages <- function(cluster, messages) {
  if (!all(vapply(cluster, is_connected, NA))) stop("the cluster has been stopped")
  replies <- parallel::clusterApply(cluster, messages, receive_message)
  Map(skip_stale_replies, replies, messages, cluster)
}

# R reuses the number of a closed connection.
is_connected <- function(node) {
  con <- node_socket(node)
  is.null(con) || (as.integer(con) %in% getAllConnections() &&
                     identical(attr(con, "conn_id"), attr(getConnection(con), "conn_id")))
}

node_socket <- function(node) {
  if (inherits(node, c("SOCKnode", "SOCK0node"))) node$con
}

# An interrupt leaves replies unread, after which each call would get the answer to an earlier one.
skip_stale_replies <- function(reply, message, node) {
  while (!is.list(reply) || !identical(reply[["tag"]], message$tag)) {
    if (is.null(node_socket(node))) stop("it answered an earlier call")
    reply <- unserialize(node_socket(node))$value
  }
  reply
}

# This function travels with every message, so it is kept short.
receive_message <- function(message) answer_message(message)

answer_message <- function(message) {
  id <- message$tag[[1L]]
  if (message$task == "worker_claim") {
    worker_states[[id]] <- list2env(list(id = id, worker = message$worker), parent = emptyenv())
  }
  state <- worker_states[[id]]
  misrouted <- nzchar(message$task) && !identical(state$worker, message$worker)
  outcome <- if (nzchar(message$task) && !misrouted) {
    run_job(list(task = state), get(message$task, mode = "function"), message$arguments)
  }
  c(list(tag = message$tag, misrouted = misrouted), outcome)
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
  link$sequence <- link$sequence + 1
  answers <- function(worker) {
    message <- list(new_message(worker, link))
    !inherits(try(send_messages(link$cluster[worker], message), silent = TRUE), "try-error")
  }
  lost <- which(!vapply(seq_along(link$cluster), answers, NA))
  subject <- if (length(lost) > 0L) paste("No answer from", describe_workers(link, lost))
  abort(
    paste0(
      c(subject, "A call to the workers failed")[1L], ": ", conditionMessage(error),
      ". Make a new cluster, and load the shards again."
    ),
    "lrisk_worker_failed",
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
