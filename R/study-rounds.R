# Runs a study's replicates in rounds, so that an interrupt loses only the last. A round is cut into
# blocks, which are the tasks of map_tasks(). Every sample has its own seed, so the lengths of
# rounds and blocks can follow the clock without changing any result.

# The seconds that a round should take. On a cluster it ends with a wait for the slowest worker, and
# sends the study's functions again, so there it is longer and grows with the time that has passed.
local_round_seconds <- 0.25
cluster_round_seconds <- 2
cluster_round_share <- 0.1
# A round has at most this many times the replicates of the one before, whose time may mislead.
round_growth <- 50L
# With several blocks for each worker, a quick one can take over from a slow one.
blocks_per_worker <- 4L
# So many replicates show what terms the estimators have, even if some fail.
inspected_replicates <- 20L

#' Run the replicates of a study
#'
#' @param seeds An array from `sample_seeds()`.
#' @param plan A list of the `generators`, `estimators`, sizes `n` and `level`.
#' @param cluster Where to compute, as for `lrisk_study()`.
#' @param study_of A function that makes a study of results, for the error of a failed worker.
#' @param inspect A function of the first results, which can stop a study that would be in vain.
#' @return The `bind_results()` of all replicates or, after an interrupt, of the first ones.
#' @noRd
run_rounds <- function(seeds, plan, cluster, study_of, inspect) {
  reps <- dim(seeds)[3L]
  workers <- count_workers(cluster)
  progress <- new_progress(reps)
  on.exit(progress$close())
  blocks <- list()
  done <- 0L
  run_all <- function() {
    size <- workers
    start <- elapsed_seconds()
    inspect_after <- min(inspected_replicates, reps)
    while (done < reps) {
      numbers <- seq.int(done + 1L, min(done + size, reps))
      before <- elapsed_seconds()
      blocks <<- c(blocks, run_round(numbers, seeds, plan, cluster, workers))
      done <<- done + length(numbers)
      now <- elapsed_seconds()
      progress$advance(length(numbers))
      if (inspect_after %in% numbers) inspect(bind_results(blocks))
      size <- next_round_size(size, now - before, now - start, workers, cluster)
    }
  }
  # With fewer than two replicates there is no study, and an interrupt takes its usual course.
  withRestarts(
    withCallingHandlers(
      run_all(),
      interrupt = function(signal) if (done >= 2L) invokeRestart("lrisk_keep_finished"),
      lrisk_worker_failed = function(error) {
        abort_with_study(error, c(blocks, unname(error$results)), study_of)
      }
    ),
    lrisk_keep_finished = function() NULL
  )
  bind_results(blocks)
}

elapsed_seconds <- function() {
  proc.time()[["elapsed"]]
}

count_workers <- function(cluster) {
  if (identical(cluster, "future")) {
    min(future::nbrOfWorkers(), .Machine$integer.max)
  } else if (identical(cluster, "mirai")) {
    count_daemons()
  } else if (is.numeric(cluster)) {
    cluster
  } else {
    max(length(cluster), 1L)
  }
}

# A multiple of `workers`, given that the last round had `size` replicates and took `seconds`.
next_round_size <- function(size, seconds, elapsed, workers, cluster) {
  wanted <- if (is.null(cluster)) {
    local_round_seconds
  } else {
    max(cluster_round_seconds, cluster_round_share * elapsed)
  }
  workers * ceiling(size / workers * min(wanted / max(seconds, 0), round_growth))
}

# The results of each block of the replicates with these `numbers`.
run_round <- function(numbers, seeds, plan, cluster, workers) {
  count <- if (workers == 1L) 1L else min(blocks_per_worker * workers, length(numbers))
  parts <- if (count == 1L) list(TRUE) else parallel::splitIndices(length(numbers), count)
  blocks <- lapply(parts, function(part) {
    list(numbers = numbers[part], seeds = seeds[, , numbers[part], drop = FALSE])
  })
  # The study has one bar, and its rounds and estimators have none.
  bar <- pbapply::pboptions(type = "none")
  on.exit(pbapply::pboptions(bar))
  if (is.null(cluster)) {
    return(lapply(blocks, run_block, plan))
  }
  tryCatch(
    map_tasks(blocks, run_block, plan, cluster = cluster),
    # The next round has new forks, so a killed one costs only its own replicates.
    lrisk_fork_failed = function(error) {
      lost <- lapply(blocks, failed_block, plan, conditionMessage(lost_fork_error()))
      replace(lost, error$finished, error$results)
    }
  )
}

# Raises a worker's `error` again, with the study of the `blocks` that were finished.
abort_with_study <- function(error, blocks, study_of) {
  error$message <- sub("\nThe field `results`.*", "", error$message)
  error[c("finished", "results")] <- list(integer(), list())
  if (length(blocks) > 0L) {
    error$study <- study_of(bind_results(blocks))
    replicates <- error$study$replicates
    error$finished <- unique(replicates$replicate)
    error$results <- unname(split(replicates, replicates$replicate))
    error$message <- paste0(
      error$message, "\nThe field `study` of this error has the ",
      count_of(error$study$reps, "replicate"), " that were finished; see ?lrisk_study."
    )
  }
  stop(error)
}
