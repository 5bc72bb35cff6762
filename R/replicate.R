# The one runner of independent tasks: replicates, folds. It gives the same results on any number of
# workers. `f(task, ...)` should be a function of this package, with its data in `...`, since a
# closure would carry its whole frame to the workers.

# As lapply(): the first error stops the call. Each distinct warning is raised once. With `random`,
# each task has its own stream, and the streams are seeded from the user's generator.
map_tasks <- function(tasks, f, ..., cluster = NULL, random = FALSE) {
  outcomes <- run_tasks(tasks, f, list(...), cluster, random)
  relay_warnings(outcomes)
  for (outcome in outcomes) {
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

check_cluster <- function(cluster) {
  valid <- is.null(cluster) || inherits(cluster, "cluster") || identical(cluster, "future") ||
    (is_number(cluster) && cluster >= 1 && cluster == round(cluster))
  if (!valid) {
    abort_argument(
      "`cluster` says where to compute. It must be NULL, a number of processes, a cluster from ",
      "parallel::makeCluster() or \"future\", not ", describe_value(cluster), "."
    )
  }
  cluster
}

# A user's function with the variables that it reads, which other processes do not have.
portable_function <- function(f, cluster) {
  if (is.null(cluster) || is.numeric(cluster)) f else capture_function(f, new.env())
}

run_tasks <- function(tasks, f, arguments, cluster, random) {
  if (!is.null(check_cluster(cluster))) {
    # Each step of the progress bar sends the data to the workers again.
    options <- pbapply::pboptions(nout = 20L)
    on.exit(pbapply::pboptions(options))
  }
  streams <- if (random) new_streams(length(tasks))
  jobs <- lapply(seq_along(tasks), function(i) list(task = tasks[[i]], stream = streams[[i]]))
  outcomes <- pbapply::pblapply(jobs, run_job, work = f, arguments = arguments, cl = cluster)
  # A fork that was killed leaves NULL or the text of an error.
  lost <- !vapply(outcomes, is.list, NA)
  outcomes[lost] <- list(list(error = new_condition(
    "A worker process ended without a result. It may have run out of memory.",
    c("lrisk_worker_failed", "lrisk_error", "error"), list()
  )))
  outcomes
}

run_job <- function(job, work, arguments) {
  warnings <- list()
  outcome <- tryCatch(
    withCallingHandlers(
      list(value = with_stream(job$stream, do.call(work, c(list(job$task), arguments), TRUE))),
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

# 10407 stands for L'Ecuyer-CMRG with R's default normal and sampling methods.
new_streams <- function(count) {
  stream <- c(10407L, sample.int(.Machine$integer.max, 6L, replace = TRUE))
  lapply(seq_len(count), function(i) stream <<- parallel::nextRNGStream(stream))
}

with_stream <- function(stream, code) {
  if (!is.null(stream)) {
    workspace <- globalenv()
    seed <- workspace$.Random.seed
    kind <- RNGkind()
    on.exit(if (is.null(seed)) {
      RNGkind(kind[1L], kind[2L], kind[3L])
      rm(".Random.seed", envir = workspace)
    } else {
      workspace$.Random.seed <- seed
      # R keeps the kind in use apart from the seed, and reads it back here.
      RNGkind()
    })
    workspace$.Random.seed <- stream
  }
  code
}
