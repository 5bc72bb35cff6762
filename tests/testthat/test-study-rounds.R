# Both a generator and an estimator draw at random, and read a variable from outside themselves.
seeded_study <- function(cluster = NULL, reps = 25, hook = function() NULL) {
  withr::local_seed(1)
  shift <- 3
  estimators <- list(
    mean = function(x) {
      hook()
      mean(x)
    },
    resampled = function(x) stats::lm(sample(x, replace = TRUE) - shift ~ 1)
  )
  generators <- list(normal = function(n) stats::rnorm(n, shift), exponential = stats::rexp)
  lrisk_study(generators, estimators, c(15, 300), reps, 0, cluster = cluster)
}

# A hook that evaluates `action` in the first sample of this `replicate` that a process works on.
in_replicate <- function(replicate, action) {
  calls <- 0
  function() {
    calls <<- calls + 1
    # A block goes through its replicates for one generator and size, and then for the next.
    if (calls == 4 * (replicate - 1) + 1) eval(action)
  }
}

test_that("forks, clusters and futures give the serial study", {
  serial <- seeded_study()
  expect_identical(seeded_study(2), serial)
  cluster <- local_cluster()
  expect_identical(seeded_study(cluster), serial)
  skip_if_not_installed("future.apply")
  plan <- future::plan(future::cluster, workers = cluster)
  withr::defer(future::plan(plan))
  expect_identical(seeded_study("future"), serial)
})

test_that("an interrupt gives the study of the first replicates", {
  skip_without_interrupts()
  interrupt <- call("{", interrupt_of(Sys.getpid()), quote(Sys.sleep(1)))
  expect_warning(
    study <- seeded_study(reps = 1000, hook = in_replicate(50, interrupt)), "first [0-9]+ of 1,000",
    class = "lrisk_interrupted"
  )
  expect_lt(study$reps, 50)
  expect_identical(study, seeded_study(reps = study$reps))
  expect_true(is_interrupted(seeded_study(hook = in_replicate(1, interrupt))))
})

test_that("a time limit ends the study, and is no failed replicate", {
  skip_on_cran()
  expect_time_limit(lrisk_study(rnorm, function(x) repeat sqrt(2), 5, 2, 0))
  expect_time_limit(lrisk_study(rnorm, function(x) repeat sqrt(2), 5, 2))
})

test_that("the error of a dead worker has the study so far", {
  skip_without_signals()
  cluster <- local_cluster(1L)
  sabotage(cluster, "fill_slots", 9, kill_self)
  error <- expect_error(seeded_study(cluster, 1000), "field `study`", class = "lrisk_worker_failed")
  expect_identical(error$study, seeded_study(reps = error$study$reps))
  expect_identical(error$finished, seq_len(error$study$reps))
  expect_identical(error$results[[2L]], subset(error$study$replicates, replicate == 2L))
})

test_that("the replicates of a killed fork count as failed", {
  skip_without_signals()
  study <- function(estimator, cluster) {
    withr::with_seed(1, lrisk_study(runif, estimator, 1, 60, 0, cluster = cluster))
  }
  drawn <- study(identity, NULL)$replicates$estimate
  fatal <- function(u) if (u == drawn[30L]) eval(kill_self) else u
  expect_warning(survived <- study(fatal, 2), "ended", class = "lrisk_replicates_failed")
  kept <- survived$replicates$estimate
  expect_true(is.na(kept[30L]) && sum(is.na(kept)) < 30)
  expect_identical(kept[!is.na(kept)], drawn[!is.na(kept)])
  expect_identical(survived$failures$count, sum(is.na(kept)))
})

test_that("a study has one progress bar, whatever its estimators show", {
  bar <- pbapply::pboptions(type = "txt")
  withr::defer(pbapply::pboptions(bar))
  shown <- capture.output(invisible(
    lrisk_study(rnorm, function(x) mean(pbapply::pbsapply(x, abs)), 3, 30, 0)
  ))
  expect_identical(sum(grepl("100%", shown)), 1L)
  expect_identical(pbapply::pboptions()$type, "txt")
})

test_that("rounds aim at their time, in multiples of the workers", {
  expect_identical(next_round_size(10, local_round_seconds / 2, 1, 1L, NULL), 20)
  expect_identical(next_round_size(10, 0, 1, 1L, NULL), 10 * round_growth)
  expect_identical(next_round_size(8, 1000, 1000, 4L, 4), 4)
  expect_identical(next_round_size(8, 5, 10 / cluster_round_share, 4L, 4), 16)
})
