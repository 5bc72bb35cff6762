# Where independent jobs run. A job is a `task` and its random `stream`; `shared` has the function
# `f` and the `arguments` that all jobs share. Each way of running them calls `deliver(indices,
# outcomes)` as they finish.

# The jobs that a daemon gets are cut into this many chunks, each of which moves the progress bar
# and is kept if a daemon dies later.
chunks_per_daemon <- 50L
# Elsewhere each round of jobs waits for its slowest worker or starts afresh, so those are fewer.
most_rounds <- 10L

run_jobs <- function(jobs, shared, cluster, deliver) {
  if (names_pool(cluster)) {
    run_on_pool(jobs, shared, cluster, deliver)
  } else if (identical(cluster, "future")) {
    run_on_futures(jobs, shared, deliver)
  } else if (is.null(cluster) || cluster == 1) {
    for (i in seq_along(jobs)) deliver(i, list(run_job(jobs[[i]], shared)))
  } else if (can_fork()) {
    run_on_forks(jobs, shared, cluster, deliver)
  } else {
    with_new_cluster(min(cluster, length(jobs)), function(cluster) {
      run_on_pool(jobs, shared, cluster, deliver)
    })
  }
}

can_fork <- function() {
  .Platform$OS.type == "unix"
}

# The outcome of a job: its `value` or `error`, and its `warnings`.
run_job <- function(job, shared) {
  warnings <- list()
  outcome <- tryCatch(
    withCallingHandlers(
      list(value = with_stream(
        job$stream, do.call(shared$f, c(list(job$task), shared$arguments), quote = TRUE)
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

# A worker gets `shared` with its first chunk, and another chunk whenever it has finished one.
run_on_pool <- function(jobs, shared, cluster, deliver) {
  if (anyDuplicated(cluster)) cluster <- cluster[!duplicated(cluster)]
  pool <- open_pool(cluster)
  on.exit(notify_workers(pool, new_request("worker_drop_work")))
  shared$exports <- attached_exports()
  rounds <- if (is_daemon_pool(pool)) chunks_per_daemon else most_rounds
  chunks <- parallel::splitIndices(length(jobs), min(rounds * length(pool), length(jobs)))
  given <- 0L
  next_chunk <- function(shared) {
    given <<- given + 1L
    if (given <= length(chunks)) {
      list(indices = chunks[[given]], jobs = jobs[chunks[[given]]], shared = shared)
    }
  }
  first <- lapply(seq_len(min(length(pool), length(chunks))), function(worker) next_chunk(shared))
  feed_workers(pool, new_request("worker_run_jobs", new_tag()), first, function(chunk, outcomes) {
    if (is.null(outcomes)) {
      return(replace(chunk, "shared", list(shared)))
    }
    deliver(chunk$indices, outcomes)
    next_chunk(NULL)
  })
}

# In a worker: the `shared` of the call with this `id`.
held_work <- new.env(parent = emptyenv())

# Gives NULL if it lacks what is shared, as it can where any worker may get any chunk.
worker_run_jobs <- function(worker, chunk, id) {
  shared <- chunk$shared
  if (!is.null(shared)) {
    list2env(list(id = id, shared = shared, bindings = bind_exports(shared$exports)), held_work)
  }
  if (identical(held_work$id, id)) {
    with_bindings(held_work$bindings, lapply(chunk$jobs, run_job, held_work$shared))
  }
}

worker_drop_work <- function(worker, own) {
  rm(list = names(held_work), envir = held_work)
}

# Each round has new forks, so one that is killed costs only its own jobs.
run_on_forks <- function(jobs, shared, forks, deliver) {
  # A fork crashes if it collects a spent task of mirai's, whose finaliser is nanonext's.
  if (isNamespaceLoaded("nanonext")) gc()
  forks <- min(forks, length(jobs))
  for (round in pbapply::splitpb(length(jobs), forks, most_rounds)) {
    # A fork that was killed leaves NULL or the text of an error, with a warning.
    outcomes <- suppressWarnings(
      parallel::mclapply(jobs[round], run_job, shared, mc.cores = forks, mc.silent = TRUE)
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

# A future keeps nothing, so `shared` travels in each round. Only a progress bar needs several.
run_on_futures <- function(jobs, shared, deliver) {
  shared$exports <- attached_exports()
  workers <- min(future::nbrOfWorkers(), length(jobs))
  for (round in pbapply::splitpb(length(jobs), workers, if (pbapply::dopb()) most_rounds else 1L)) {
    chunks <- parallel::splitIndices(length(round), min(workers, length(round)))
    outcomes <- with_context(
      future.apply::future_lapply(
        lapply(chunks, function(chunk) jobs[round[chunk]]), run_chunk, shared, future.stdout = FALSE
      ),
      "A future failed", "lrisk_worker_failed"
    )
    deliver(round, do.call(c, outcomes))
  }
}

run_chunk <- function(jobs, shared) {
  with_bindings(bind_exports(shared$exports), lapply(jobs, run_job, shared))
}

# The user's code finds the packages that are attached in the driver, though a worker has attached
# none. A worker only loads them, which registers their methods and leaves its search path alone.

# Those that every R process attaches.
default_packages <- c("stats", "graphics", "grDevices", "utils", "datasets", "methods", "base")

# The package that each name on the search path comes from, under that name.
attached_exports <- function() {
  packages <- setdiff(.packages(), default_packages)
  # ls() would take the error of a time limit for one in its argument, were that not `envir`.
  exports <- lapply(sprintf("package:%s", packages), function(x) ls(envir = as.environment(x)))
  owners <- stats::setNames(rep(packages, lengths(exports)), unlist(exports))
  owners[!duplicated(names(owners))]
}

# An environment in which each name of `exports` is fetched from its package when it is first used.
bind_exports <- function(exports) {
  # A package that the worker lacks is an error only if one of its names is used.
  for (package in unique(exports)) requireNamespace(package, quietly = TRUE)
  env <- new.env(parent = emptyenv())
  bind <- function(name, package) {
    force(package)
    delayedAssign(name, getExportedValue(package, name), assign.env = env)
  }
  Map(bind, names(exports), exports)
  env
}

# Evaluates `code` with the `bindings` on the search path, and leaves that as it was.
with_bindings <- function(bindings, code) {
  if (length(bindings) > 0L) {
    base::attach(bindings, name = "lrisk:driver", warn.conflicts = FALSE)
    on.exit(detach("lrisk:driver"))
  }
  code
}

# A user's function with the variables that it reads, which other processes do not have.
portable_function <- function(f, cluster) {
  if (is.null(cluster) || (is.numeric(cluster) && can_fork())) f else travelling_function(f)
}
