# The one runner of independent tasks: replicates, folds. It gives the same results on any number of
# workers. `f(task, ...)` should be a function of this package, with its data in `...`, since a
# closure would carry its whole frame to the workers.

# As lapply(): the first error stops the call. Each distinct warning is raised once. With `random`,
# each task has its own stream, and the streams are seeded from the user's generator.
map_tasks <- function(tasks, f, ..., cluster = NULL, random = FALSE) {
  outcomes <- run_tasks(tasks, f, list(...), cluster, random)
  relay_warnings(outcomes)
  for (outcome in outcomes) {
    if (inherits(outcome$error, "lrisk_worker_failed")) {
      abort_unfinished(outcome$error, outcomes, tasks)
    }
    if (!is.null(outcome$error)) stop(outcome$error)
  }
  stats::setNames(lapply(outcomes, `[[`, "value"), names(tasks))
}

# Runs `f(task, ...)` on a stream of its own for each task, and survives errors. Gives `values`,
# with NULL for a failure, `failed`, which marks those, and `failures`, which counts each message.
run_replicates <- function(tasks, f, ..., cluster = NULL) {
  outcomes <- run_tasks(tasks, f, list(...), cluster, random = TRUE)
  errors <- lapply(outcomes, `[[`, "error")
  failed <- !vapply(errors, is.null, NA)
  counts <- sort(table(vapply(errors[failed], conditionMessage, "")), decreasing = TRUE)
  failures <- data.frame(message = as.character(names(counts)), count = as.integer(counts))
  if (all(failed)) {
    abort(
      paste("Every replicate failed. The commonest cause:", failures$message[1L]),
      "lrisk_replicates_failed", failures = failures
    )
  }
  relay_warnings(outcomes[!failed])
  if (any(failed)) {
    warn(describe_failures(failures, length(tasks)), "lrisk_replicates_failed", failures = failures)
  }
  list(values = lapply(outcomes, `[[`, "value"), failed = failed, failures = failures)
}

describe_failures <- function(failures, total) {
  if (nrow(failures) > 0L) {
    paste0(
      format_count(sum(failures$count)), " of ", count_of(total, "replicate"), " failed and ",
      "are left out, which can bias the results. The commonest cause: ", failures$message[1L]
    )
  }
}

# What the driver holds for a task: its stream, its outcome and the lists around them.
task_bytes <- 1000

check_task_count <- function(count) {
  check_memory(
    task_bytes * count, paste("There would be", count_of(count, "replicate")),
    "Use a smaller `reps`."
  )
}

# A time limit is no fault of a task, and nor is the failure of a worker that the next task needs.
ends_call <- function(error) {
  is_time_limit(error) ||
    (inherits(error, "lrisk_worker_failed") && !inherits(error, "lrisk_fork_failed"))
}

# The outcome of each task.
run_tasks <- function(tasks, f, arguments, cluster, random) {
  check_cluster(cluster)
  check_task_count(length(tasks))
  if (length(tasks) == 0L) {
    return(list())
  }
  streams <- if (random) new_streams(length(tasks))
  jobs <- lapply(seq_along(tasks), function(i) list(task = tasks[[i]], stream = streams[[i]]))
  outcomes <- vector("list", length(tasks))
  progress <- new_progress(length(tasks))
  on.exit(progress$close())
  deliver <- function(indices, delivered) {
    outcomes[indices] <<- delivered
    for (outcome in delivered) {
      if (ends_call(outcome$error)) stop(outcome$error)
    }
    progress$advance(length(indices))
  }
  withCallingHandlers(
    run_jobs(jobs, list(f = f, arguments = arguments), cluster, deliver),
    lrisk_worker_failed = function(error) abort_unfinished(error, outcomes, tasks)
  )
  outcomes
}

# pbapply's bar, redrawn for each whole per cent.
new_progress <- function(total) {
  bar <- pbapply::startpb(0, 100)
  done <- 0
  percent <- function() floor(100 * done / total)
  list(
    advance = function(count) {
      shown <- percent()
      done <<- done + count
      if (!is.null(bar) && percent() > shown) pbapply::setpb(bar, percent())
    },
    close = function() pbapply::closepb(bar)
  )
}

# Raises a worker's `error` again, with the values of the tasks that have one.
abort_unfinished <- function(error, outcomes, tasks) {
  finished <- which(vapply(outcomes, function(outcome) "value" %in% names(outcome), NA))
  error$finished <- finished
  error$results <- lapply(stats::setNames(outcomes, names(tasks))[finished], `[[`, "value")
  if (length(finished) > 0L) {
    error$message <- paste0(
      error$message, "\nThe field `results` of this error has the ", format_count(length(finished)),
      " of ", format_count(length(tasks)), " results that were finished; see ?lrisk_clusters."
    )
  }
  stop(error)
}
