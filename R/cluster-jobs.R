# Where independent jobs run. A job is a `task` and its random `stream`; `work` has the function `f`
# and the `arguments` that all jobs share. Each way of running them calls `deliver(indices,
# outcomes)` as they finish.

# The jobs that a cluster's worker gets are cut into this many chunks, each of which moves the
# progress bar and is kept if the worker dies later.
chunks_per_worker <- 50L
# Forks and futures start afresh for each round of jobs, so those are fewer.
most_rounds <- 10L

run_jobs <- function(jobs, work, cluster, deliver) {
  if (inherits(cluster, "cluster")) {
    run_on_cluster(jobs, work, cluster, deliver)
  } else if (identical(cluster, "future")) {
    run_on_futures(jobs, work, deliver)
  } else if (!is.null(cluster) && cluster > 1 && .Platform$OS.type == "unix") {
    run_on_forks(jobs, work, cluster, deliver)
  } else {
    for (i in seq_along(jobs)) deliver(i, list(run_job(jobs[[i]], work)))
  }
}

# The outcome of a job: its `value` or `error`, and its `warnings`.
run_job <- function(job, work) {
  warnings <- list()
  outcome <- tryCatch(
    withCallingHandlers(
      list(value = with_stream(
        job$stream, do.call(work$f, c(list(job$task), work$arguments), quote = TRUE)
      )),
      warning = function(warning) {
        warnings[[conditionMessage(warning)]] <<- without_call(warning)
        tryInvokeRestart("muffleWarning")
      }
    ),
    error = function(error) list(error = without_call(error))
  )
  c(outcome, list(warnings = warnings))
}

# A call made by do.call() holds the data.
without_call <- function(condition) {
  condition["call"] <- list(NULL)
  condition
}

relay_warnings <- function(outcomes) {
  warnings <- do.call(c, lapply(outcomes, `[[`, "warnings"))
  for (condition in warnings[!duplicated(names(warnings))]) warning(condition)
}

# A worker gets `work` with its first chunk, and another chunk whenever it has finished one.
run_on_cluster <- function(jobs, work, cluster, deliver) {
  cluster <- cluster[!is_repeated_node(cluster)]
  check_workers(cluster)
  work$exports <- attached_exports()
  id <- new_tag()
  chunks <- pbapply::splitpb(length(jobs), 1L, chunks_per_worker * length(cluster))
  # The chunk that each worker has, and the last that was given out.
  assigned <- seq_along(cluster)
  last <- length(cluster)
  request <- function(worker, work) {
    if (assigned[worker] <= length(chunks)) {
      new_request("worker_run_jobs", id, jobs[chunks[[assigned[worker]]]], work)
    }
  }
  on.exit(notify_workers(cluster, rep(list(new_request("worker_drop_work")), length(cluster))))
  exchange(cluster, lapply(seq_along(cluster), request, work), function(worker, outcomes) {
    if (is.null(outcomes)) {
      return(request(worker, work))
    }
    deliver(chunks[[assigned[worker]]], outcomes)
    assigned[worker] <<- last <<- last + 1L
    request(worker, NULL)
  })
}

# In a worker: the `work` of the call with this `id`.
held_work <- new.env(parent = emptyenv())

# Gives NULL if it lacks the work, as it can on a cluster that balances its load.
worker_run_jobs <- function(id, jobs, work) {
  if (!is.null(work)) {
    list2env(list(id = id, work = work, bindings = bind_exports(work$exports)), held_work)
  }
  if (identical(held_work$id, id)) {
    run <- function(job) if (!is_abandoned()) run_job(job, held_work$work)
    with_bindings(held_work$bindings, lapply(jobs, run))
  }
}

worker_drop_work <- function() {
  rm(list = ls(held_work), envir = held_work)
}

# Each round has new forks, so one that is killed costs only its own jobs.
run_on_forks <- function(jobs, work, forks, deliver) {
  forks <- min(forks, length(jobs))
  for (round in pbapply::splitpb(length(jobs), forks, most_rounds)) {
    # A fork that was killed leaves NULL or the text of an error, with a warning.
    outcomes <- suppressWarnings(
      parallel::mclapply(jobs[round], run_job, work, mc.cores = forks, mc.silent = TRUE)
    )
    outcomes[!vapply(outcomes, is.list, NA)] <- list(list(error = lost_fork_error()))
    deliver(round, outcomes)
  }
}

lost_fork_error <- function() {
  new_condition(
    "A worker process ended without a result. It may have run out of memory.",
    c("lrisk_fork_failed", "lrisk_worker_failed", "lrisk_error", "error"), list()
  )
}

# A future keeps nothing, so `work` travels in each round. Only a progress bar needs several.
run_on_futures <- function(jobs, work, deliver) {
  work$exports <- attached_exports()
  workers <- min(future::nbrOfWorkers(), length(jobs))
  for (round in pbapply::splitpb(length(jobs), workers, if (pbapply::dopb()) most_rounds else 1L)) {
    chunks <- parallel::splitIndices(length(round), min(workers, length(round)))
    outcomes <- with_context(
      future.apply::future_lapply(
        lapply(chunks, function(chunk) jobs[round[chunk]]), run_chunk, work, future.stdout = FALSE
      ),
      "A future failed", "lrisk_worker_failed"
    )
    deliver(round, do.call(c, outcomes))
  }
}

run_chunk <- function(jobs, work) {
  with_bindings(bind_exports(work$exports), lapply(jobs, run_job, work))
}
