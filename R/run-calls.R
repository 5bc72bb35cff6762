# Calls to the workers of a cluster, for replicates and shards alike. A reply is matched to its
# request by a tag, so that one left by an interrupted call is never taken for it.

#' Computing on several processes
#'
#' [lrisk_boot()], [lrisk_cv()] and the studies take `cluster`, which says where their replicates or
#' folds are computed. After [set.seed()], it does not change the results.
#'
#' | `cluster` | Where | The data is sent |
#' |---|---|---|
#' | `NULL` | this process | never |
#' | A number | that many forks; on Windows, this process | never |
#' | A cluster from [parallel::makeCluster()] | its workers | once to each |
#' | `"future"` | as `future::plan()` says | once, or up to ten times under a progress bar |
#'
#' A cluster's workers need the same version of lrisk. Your functions and formulas find the packages
#' that you have attached, if the workers have them installed. The workers' search paths and random
#' seeds are left as they were.
#'
#' @section Interrupts:
#' After Ctrl-C, or an error from [setTimeLimit()], a socket cluster and its [shards][lrisk_shards]
#' are ready for the next call, whether of lrisk or of parallel. A worker that was not interrupted
#' itself first finishes the replicate or fold that it is on. Rarely, Ctrl-C in a terminal ends a
#' worker, by reaching it just as parallel's own loop reads a message. The next call says so.
#'
#' The replies that your own interrupted calls leave unread are discarded. But if one of those calls
#' was cut off while it was sending, as [parallel::clusterExport()] can be, the worker ends or waits
#' for the rest. Make a new cluster then. So too for clusters that do not use sockets, on which a
#' reply to an earlier call is an error.
#'
#' @section When a worker dies:
#' The call ends with an error of class `lrisk_worker_failed`, which on a socket cluster comes at
#' once. A machine that goes silent is noticed after the `timeout` of [parallel::makeCluster()].
#' Forks are made afresh, so there the call goes on: the lost replicates count as failed, and a lost
#' fold gives the error at the end. Catch the error to keep these fields:
#' * `workers`: the failed workers' places in a socket cluster. `cluster[-workers]` still works.
#' * `finished`: the numbers of the replicates or folds that were finished.
#' * `results`: a list with the result of each of those.
#'
#' | Function | One result |
#' |---|---|
#' | [lrisk_boot()] | The coefficients: a row of `replicates`. |
#' | [lrisk_cv()] | A list. `losses` has a row for each held-out row, and a column for each point. |
#' | [lrisk_consistency()] | A column for each size: estimate, standard error and skewness. |
#' | [lrisk_fit_consistency()] | The figures of one fit. The sizes `n` take turns. |
#'
#' @examples
#' fit <- lrisk_fit(dist ~ speed, cars, spectrum = extremile(2))
#' cl <- parallel::makeCluster(2)
#' replicates <- tryCatch(
#'   lrisk_boot(fit, reps = 99, cluster = cl)$replicates,
#'   lrisk_worker_failed = function(error) do.call(rbind, error$results)
#' )
#' apply(replicates, 2, sd)
#' parallel::stopCluster(cl)
#' @name lrisk_clusters
NULL

is_cluster_choice <- function(cluster) {
  if (is_number(cluster)) {
    cluster >= 1 && cluster %% 1 == 0
  } else if (inherits(cluster, "cluster")) {
    length(cluster) > 0L
  } else {
    is.null(cluster) || identical(cluster, "future")
  }
}

check_cluster <- function(cluster) {
  if (!is_cluster_choice(cluster)) {
    abort_argument(
      "`cluster` says where to compute. It must be NULL, a number of processes, a cluster from ",
      "parallel::makeCluster() or \"future\", not ", describe_value(cluster), "."
    )
  }
  if (identical(cluster, "future") && !requireNamespace("future.apply", quietly = TRUE)) {
    abort_argument("`cluster = \"future\"` needs the package future.apply. Install it.")
  }
  cluster
}

# Every worker must answer, and have this version of lrisk.
check_workers <- function(cluster) {
  request <- quote(
    if (requireNamespace("lrisk", quietly = TRUE)) getNamespaceVersion("lrisk") else "none"
  )
  versions <- withCallingHandlers(
    call_workers(cluster, rep(list(request), length(cluster))),
    lrisk_worker_failed = function(error) {
      abort(
        paste(error$message, "Make a new cluster."), c("lrisk_bad_cluster", "lrisk_worker_failed"),
        workers = error$workers
      )
    }
  )
  own <- getNamespaceVersion("lrisk")
  other <- Position(function(version) !identical(version, own), versions)
  if (!is.na(other)) {
    abort(
      paste0(
        "Every worker needs lrisk ", own, ", but worker ", other, " has ", versions[[other]], "."
      ),
      "lrisk_bad_cluster"
    )
  }
}

# A request is an expression for a worker to evaluate. This one calls the function of this package
# that `name` names, which therefore does not travel.
new_request <- function(name, ...) {
  call("do.call", name, list(...), quote = TRUE, envir = quote(asNamespace("lrisk")))
}

# The value of each worker's request. A worker whose request is NULL is left alone.
call_workers <- function(cluster, requests) {
  values <- vector("list", length(cluster))
  exchange(cluster, requests, function(worker, value) {
    values[worker] <<- list(value)
    NULL
  })
  values
}

# Sends each worker its request. `respond(worker, value)` takes each reply as it comes, and returns
# that worker's next request, or NULL. A worker that cannot answer raises `lrisk_worker_failed`.
exchange <- function(cluster, requests, respond) {
  if (is_socket_cluster(cluster)) {
    suspendInterrupts(exchange_on_sockets(cluster, requests, respond))
  } else {
    exchange_in_rounds(cluster, requests, respond)
  }
}

# For clearing up, which has to work on the way out of a failed or interrupted call: it waits for no
# socket worker, and those that have gone hold nothing.
notify_workers <- function(cluster, requests) {
  if (is_socket_cluster(cluster)) {
    notify_on_sockets(cluster, requests)
  } else {
    tryCatch(call_workers(cluster, requests), lrisk_worker_failed = identity)
  }
  invisible()
}

# Clusters of other kinds, such as MPI, offer only a call to all workers at once.
exchange_in_rounds <- function(cluster, requests, respond) {
  while (any(lengths(requests) > 0L)) {
    tag <- new_tag()
    tagged <- lapply(requests, function(request) call("list", tag = tag, value = request))
    replies <- with_context(
      parallel::clusterApply(cluster, tagged, eval, baseenv()), "A call to the workers failed",
      "lrisk_worker_failed"
    )
    stale <- !vapply(replies, function(reply) is.list(reply) && identical(reply[["tag"]], tag), NA)
    if (any(stale)) abort_workers(which(stale), "it answered an earlier, interrupted call")
    for (worker in which(lengths(requests) > 0L)) {
      requests[worker] <- list(respond(worker, replies[[worker]]$value))
    }
  }
}

tags <- list2env(list(count = 0), parent = emptyenv())

# Bytes that no earlier message holds. The time tells apart two loadings of the package.
new_tag <- function() {
  tags$count <- tags$count + 1
  writeBin(c(tags$count, unclass(Sys.time())), raw())
}

abort_workers <- function(workers, reason) {
  abort(
    paste0("No answer from worker ", enumerate(workers, ""), ": ", reason, "."),
    "lrisk_worker_failed",
    workers = workers, reason = reason
  )
}
