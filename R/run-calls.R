# Calls to workers, for replicates and shards alike. A *pool* is a set of processes that outlive a
# call: mirai's daemons (run-mirai.R) or a cluster (run-parallel.R). Its length is their number.

#' Parallel computing
#'
#' [lrisk_boot()], [lrisk_cv()], [lrisk_roll()] and the [simulation studies][lrisk_study()] take the
#' argument `cluster`, which says where their replicates, folds or refits are computed. After
#' [set.seed()], the results do not depend on it.
#'
#' | `cluster` | Where | The data are sent |
#' |---|---|---|
#' | `NULL` | this process | never |
#' | A number | that many forks; on Windows, new processes | never; on Windows, once to each |
#' | `"mirai"` | the daemons of `mirai::daemons()` | once to each |
#' | A cluster from [parallel::makeCluster()], mirai or future | its workers | once to each |
#' | `"future"` | as `future::plan()` says | once, or up to ten times under a progress bar |
#'
#' On one machine, a number of processes is simplest. For several machines use `"mirai"`, which can
#' start daemons by SSH or Slurm, encrypts with TLS, and recovers from an interrupt; see
#' `?mirai::daemons`. lrisk uses the current compute profile, which must have its dispatcher, as it
#' does by default. A call starts when the daemons have finished their other work.
#'
#' A simulation study runs in batches of replicates, and sends its functions again for each batch.
#'
#' Daemons and the workers of a cluster need the same version of lrisk. Your functions and formulas
#' can use the packages that you have attached, if those are installed on the workers. The workers'
#' search paths and random seeds are left unchanged.
#'
#' @section Interrupts:
#' After Ctrl-C, or an error from [setTimeLimit()], mirai cancels the work. Its daemons and their
#' [shards][lrisk_shards] are ready for the next call.
#'
#' A cluster from parallel cannot cancel work, and an interrupt usually leaves its replies unread.
#' The next call of lrisk then gives an error of class `lrisk_bad_cluster` or `lrisk_worker_failed`,
#' which tells you to make a new cluster. lrisk never mistakes a stale reply for a result, but the
#' functions of parallel do, so do not use that cluster with them either.
#'
#' @section When a worker dies:
#' The call ends with an error of class `lrisk_worker_failed`. With mirai, the next call uses the
#' daemons that are left. A cluster has to be made again, and notices a machine that goes silent
#' after the `timeout` of [parallel::makeCluster()]. Forks are made afresh, so there the call goes
#' on: the lost replicates count as failed, and a lost fold gives the error at the end. Catch the
#' error to keep these fields:
#' * `workers`: the failed workers' places in a socket cluster.
#' * `finished`: the numbers of the replicates or folds that were finished.
#' * `results`: a list with the result of each of those.
#'
#' | Function | One result |
#' |---|---|
#' | [lrisk_boot()] | The coefficients: a row of `replicates`. |
#' | [lrisk_cv()] | A list. `losses` has a row for each held-out row, and a column for each point. |
#' | A [study][lrisk_study()] | Its rows of `replicates`. The error also has the `study`. |
#'
#' @seealso [lrisk_shards()] distributes the data of a single fit, and [lrisk_control()] sets its
#'   threads. `vignette("workflow", package = "lrisk")` introduces cross-validation.
#' @examplesIf requireNamespace("mirai", quietly = TRUE)
#' fit <- lrisk_fit(dist ~ speed, cars, spectrum = extremile(2))
#' mirai::daemons(2)
#' replicates <- tryCatch(
#'   lrisk_boot(fit, reps = 99, cluster = "mirai")$replicates,
#'   lrisk_worker_failed = function(error) do.call(rbind, error$results)
#' )
#' apply(replicates, 2, sd)
#' mirai::daemons(0)
#' @name lrisk_clusters
NULL

# Does `cluster` name processes that outlive a call?
names_pool <- function(cluster) {
  identical(cluster, "mirai") || (inherits(cluster, "cluster") && length(cluster) > 0L)
}

is_cluster_choice <- function(cluster) {
  if (is_number(cluster)) {
    cluster >= 1 && cluster %% 1 == 0
  } else {
    is.null(cluster) || identical(cluster, "future") || names_pool(cluster)
  }
}

check_cluster <- function(cluster) {
  if (!is_cluster_choice(cluster)) {
    abort_argument(
      "`cluster` says where to compute. It must be NULL, a number of processes, \"mirai\", ",
      "\"future\" or a cluster from parallel::makeCluster(), not ", describe_value(cluster), "."
    )
  }
  if (identical(cluster, "future") && !requireNamespace("future.apply", quietly = TRUE)) {
    abort_argument("`cluster = \"future\"` needs the package future.apply. Install it.")
  }
  if (identical(cluster, "mirai")) check_daemons()
  cluster
}

#' The pool that `cluster` names, if all its workers answer and have this version of lrisk
#'
#' @param cluster `"mirai"`, or a cluster.
#' @return A pool.
#' @noRd
open_pool <- function(cluster) {
  request <- quote(
    if (requireNamespace("lrisk", quietly = TRUE)) getNamespaceVersion("lrisk") else "none"
  )
  withCallingHandlers(
    {
      pool <- if (identical(cluster, "mirai")) daemon_pool() else cluster
      versions <- call_workers(pool, request)
    },
    lrisk_worker_failed = function(error) {
      abort(error$message, c("lrisk_bad_cluster", "lrisk_worker_failed"), workers = error$workers)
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
  pool
}

#' A request that calls a function of this package, which therefore does not travel
#'
#' @param name A string: the function's name. Its first two arguments are `worker` and `own`, as
#'   `call_workers()` defines them.
#' @param ... Its further arguments.
#' @return An expression.
#' @noRd
new_request <- function(name, ...) {
  arguments <- call("c", quote(list(worker, own)), list(...))
  call("do.call", name, arguments, quote = TRUE, envir = quote(asNamespace("lrisk")))
}

#' Evaluate a request on each of some workers
#'
#' A worker that cannot answer raises `lrisk_worker_failed`.
#'
#' @param pool A pool.
#' @param request An expression. Besides base R, it finds the number of its `worker`, and `own`.
#' @param each A list with the `own` of each of the `workers`, or `NULL`.
#' @param workers An integer vector of places in the pool.
#' @return A list with the value of each of the `workers`.
#' @noRd
call_workers <- function(pool, request, each = NULL, workers = seq_along(pool)) {
  call <- if (is_daemon_pool(pool)) call_daemons else call_nodes
  call(pool, request, each, workers)
}

#' Keep the workers busy with jobs
#'
#' @param pool A pool.
#' @param request An expression, as for `call_workers()`. Its `own` is a job, which any worker may
#'   get.
#' @param jobs A list of the first jobs, at most one for each worker.
#' @param respond A `function(job, value)` that takes each reply, and returns another job or `NULL`.
#' @noRd
feed_workers <- function(pool, request, jobs, respond) {
  if (is_daemon_pool(pool)) {
    feed_daemons(request, jobs, respond)
  } else {
    feed_nodes(pool, request, jobs, respond)
  }
}

# For clearing up, which has to work on the way out of a failed or interrupted call. Workers that
# have gone hold nothing.
notify_workers <- function(pool, request, workers = seq_along(pool)) {
  notify <- if (is_daemon_pool(pool)) notify_daemons else call_nodes
  tryCatch(notify(pool, request, NULL, workers), lrisk_worker_failed = identity)
  invisible()
}

# What a worker evaluates for a `request`. It gives the `value`, or the reason for a `failure`, and
# uses base R alone, as lrisk may not be installed there.
reply_to <- function(request) {
  substitute(
    tryCatch(
      list(value = request),
      error = as.function(alist(error = , list(failure = conditionMessage(error)))),
      interrupt = as.function(alist(interrupt = , list(failure = "it was interrupted")))
    ),
    list(request = request)
  )
}

# The values in the `replies` of these `workers`.
reply_values <- function(replies, workers, remedy) {
  failures <- lapply(replies, `[[`, "failure")
  failed <- lengths(failures) > 0L
  if (any(failed)) abort_workers(workers[failed], failures[failed][[1L]], remedy)
  lapply(replies, `[[`, "value")
}

tags <- list2env(list(count = 0), parent = emptyenv())

# A mark that no earlier call has. The time tells apart two loadings of the package.
new_tag <- function() {
  tags$count <- tags$count + 1
  c(tags$count, unclass(Sys.time()))
}

process_ended <- "its process has ended, perhaps for lack of memory"

#' Raise the failure of some workers
#'
#' @param workers An integer vector of their places in the pool, which is empty if that is unknown.
#' @param reason A string: a clause that says what happened.
#' @param remedy A string: a sentence that says what to do.
#' @noRd
abort_workers <- function(workers, reason, remedy) {
  # Ctrl-C in a terminal reaches the workers too, and their failure must not hide the interrupt.
  Sys.sleep(0)
  who <- if (length(workers) > 0L) paste("worker", enumerate(workers, "")) else "a worker"
  abort(
    no_answer(who, reason, remedy), "lrisk_worker_failed",
    workers = workers, reason = reason, remedy = remedy
  )
}

no_answer <- function(who, reason, remedy) {
  paste0("No answer from ", who, ": ", reason, ". ", remedy)
}
