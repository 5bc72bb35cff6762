# Calls to a cluster, through parallel::clusterApply(). That cannot be cancelled, and if it is left
# early, later calls get its replies. So each reply carries the tag of its call.

new_cluster_remedy <- "Make a new cluster."

# The ids of the connections on which a call was begun and not finished. A message may have been cut
# in two there, so that another call would not even get a reply to check, but wait for ever.
unfinished <- list2env(list(ids = list()), parent = emptyenv())

# As call_workers().
call_nodes <- function(cluster, request, each, workers) {
  connections <- lapply(cluster, node_connection)
  check_connections(connections)
  tag <- new_tag()
  calls <- rep(list(call("list", tag = tag)), length(cluster))
  calls[workers] <- lapply(seq_along(workers), function(k) {
    scope <- list(worker = workers[k], own = each[[k]])
    call("c", list(tag = tag), call("evalq", reply_to(request), scope, baseenv()))
  })
  earlier <- unfinished$ids
  unfinished$ids <- c(earlier, unlist(lapply(connections, attr, "conn_id")))
  replies <- tryCatch(parallel::clusterApply(cluster, calls, eval, baseenv()), error = identity)
  if (inherits(replies, "error")) abort_nodes(replies, connections)
  stale <- !vapply(replies, function(reply) is.list(reply) && identical(reply[["tag"]], tag), NA)
  if (any(stale)) {
    reason <- "its reply was lost, or belongs to an earlier call"
    abort_workers(which(stale), reason, new_cluster_remedy)
  }
  unfinished$ids <- earlier
  reply_values(replies[workers], workers, new_cluster_remedy)
}

# The connection of a socket cluster's node, and NULL for other kinds.
node_connection <- function(node) {
  if (is.list(node)) Find(function(part) inherits(part, "connection"), unclass(node))
}

# R reuses the number of a closed connection, so a call to a stopped cluster could write to a file.
is_closed <- function(connection) {
  !(as.integer(connection) %in% getAllConnections() &&
      identical(attr(connection, "conn_id"), attr(getConnection(connection), "conn_id")))
}

is_unfinished <- function(connection) {
  any(vapply(unfinished$ids, identical, NA, attr(connection, "conn_id")))
}

# This reads, so it is only for a cluster whose call has already failed.
has_ended <- function(connection) {
  socketSelect(list(connection), timeout = 0) && length(readBin(connection, "raw")) == 0L
}

which_connections <- function(connections, test) {
  which(vapply(connections, function(connection) !is.null(connection) && test(connection), NA))
}

check_connections <- function(connections) {
  closed <- which_connections(connections, is_closed)
  if (length(closed) > 0L) abort_workers(closed, "the cluster has been stopped", new_cluster_remedy)
  behind <- which_connections(connections, is_unfinished)
  if (length(behind) > 0L) {
    abort_workers(
      behind, "an earlier call failed or was interrupted",
      "Make a new cluster, or use \"mirai\", whose daemons survive that."
    )
  }
}

# Raises the `error` of clusterApply(), which does not say which workers have gone.
abort_nodes <- function(error, connections) {
  if (is_time_limit(error)) stop(error)
  ended <- which_connections(connections, has_ended)
  reason <- if (length(ended) > 0L) process_ended else conditionMessage(error)
  abort_workers(ended, reason, new_cluster_remedy)
}

# As feed_workers(), in rounds that each wait for all workers.
feed_nodes <- function(cluster, request, jobs, respond) {
  while (length(jobs) > 0L) {
    values <- call_workers(cluster, request, jobs, seq_along(jobs))
    jobs <- Filter(Negate(is.null), Map(respond, jobs, values))
  }
}

# Calls `use(cluster)` with a cluster of `size` new processes, which find the same packages as this
# one and end with the call.
with_new_cluster <- function(size, use) {
  cluster <- with_context(
    parallel::makePSOCKcluster(size), paste("Could not start", size, "processes"),
    "lrisk_bad_cluster"
  )
  # A worker ends when its connection closes. stopCluster() fails if one has already died.
  on.exit(for (node in cluster) close(node_connection(node)))
  call_workers(cluster, call(".libPaths", .libPaths()))
  use(cluster)
}
