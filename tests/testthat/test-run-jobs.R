fit <- lrisk_fit(dist ~ speed, cars, extremile(2))

test_that("a killed worker is named, and the rounds before it are kept", {
  skip_without_signals()
  expected <- seeded_replicates(fit, 12)
  for (type in c("PSOCK", "FORK")) {
    cluster <- local_cluster(type = type)
    sabotage(cluster[2L], "solve_replicate", 4, kill_self)
    error <- expect_error(
      seeded_replicates(fit, 12, cluster), "worker 2.*ended.*6 of 12", class = "lrisk_worker_failed"
    )
    expect_identical(error$workers, 2L)
    expect_identical(error$finished, 1:6)
    expect_equal(do.call(rbind, error$results), expected[1:6, ], ignore_attr = TRUE)
    expect_error(lrisk_boot(fit, 5, cluster), "new cluster", class = "lrisk_bad_cluster")
    expect_silent(parallel::stopCluster(cluster))
  }
})

test_that("cross-validation keeps what was finished", {
  skip_without_signals()
  finished <- function(name, run) {
    cluster <- local_cluster(1L)
    sabotage(cluster, name, 3, kill_self)
    error <- expect_error(run(cluster), class = "lrisk_worker_failed")
    expect_identical(error$finished, 1:2)
    error$results
  }
  held_out <- seq(2, 50, by = 5)
  errors <- cars$dist[held_out] - predict(lm(dist ~ speed, cars[-held_out, ]), cars[held_out, ])
  second_fold <- finished("walk_path", validate_cars)[[2L]]
  expect_equal(second_fold$forecasts[[2L]]$loss, errors^2 / 2, ignore_attr = TRUE)
})

test_that("a killed fork costs only its own jobs", {
  skip_without_signals()
  fatal <- function(i) if (i == 3L) eval(kill_self) else i
  expect_warning(
    runs <- run_replicates(1:8, fatal, cluster = 2), "ended", class = "lrisk_replicates_failed"
  )
  expect_identical(unlist(runs$values), c(1:2, 4:8))
  error <- expect_error(map_tasks(1:8, fatal, cluster = 2), class = "lrisk_worker_failed")
  expect_identical(unlist(error$results), c(1:2, 4:8))
})

test_that("a killed future is a failed worker", {
  skip_without_signals()
  skip_if_not_installed("future.apply")
  plan <- future::plan(future::cluster, workers = local_cluster())
  on.exit(suppressWarnings(future::plan(plan)), add = TRUE, after = FALSE)
  expect_identical(seeded_replicates(fit, 6, "future"), seeded_replicates(fit, 6))
  expect_error(
    suppressWarnings(map_tasks(list(1, kill_self), eval, baseenv(), cluster = "future")),
    class = "lrisk_worker_failed"
  )
})

test_that("workers' errors and warnings keep their classes, and the cluster stays usable", {
  cluster <- local_cluster()
  flaky <- function(i) {
    warn("odd", "lrisk_odd")
    if (i %% 3 == 0) abort_data("a third") else i
  }
  environment(flaky) <- asNamespace("lrisk")
  expect_warning(map_tasks(1:2, flaky, cluster = cluster), "odd", class = "lrisk_odd")
  expect_bad_data(suppressWarnings(map_tasks(1:4, flaky, cluster = cluster)), "a third")
  warnings <- capture_warnings(runs <- run_replicates(1:7, flaky, cluster = cluster))
  expect_length(warnings, 2L)
  expect_identical(which(runs$failed), c(3L, 6L))
  expect_identical(map_tasks(c(4, 9), sqrt, cluster = cluster[c(1L, 1L)]), list(2, 3))
  expect_identical(map_tasks(4, sqrt, cluster = cluster), list(2))
  held <- parallel::clusterEvalQ(cluster, ls(asNamespace("lrisk")$held_work))
  expect_identical(unlist(held), character())
})

test_that("a one-node cluster does the work, with one thread", {
  cluster <- local_cluster(1L)
  sabotage(cluster, "walk_path", 5, quote(assign("threads", settings$control$threads, globalenv())))
  expect_identical(validate_cars(cluster), validate_cars())
  expect_identical(parallel::clusterEvalQ(cluster, threads), list(1L))
})

test_that("where R cannot fork, a number starts processes, which end with the call", {
  skip_without_child()
  forks <- can_fork
  withr::defer(assignInNamespace("can_fork", forks, "lrisk"))
  assignInNamespace("can_fork", function() FALSE, "lrisk")
  connections <- getAllConnections()
  expect_identical(seeded_replicates(fit, 6, 2), seeded_replicates(fit, 6))

  # A fork would share this process's temporary folder, and see its workspace.
  assign("lrisk_test_name", "file", globalenv())
  withr::defer(rm("lrisk_test_name", envir = globalenv()))
  place <- evalq(function(i) file.path(tempdir(), lrisk_test_name), globalenv())
  places <- unlist(map_tasks(1:2, portable_function(place, 2), cluster = 2))
  expect_length(setdiff(places, place()), 2L)
  expect_error(map_tasks(list("no", "no"), quit, cluster = 2), class = "lrisk_worker_failed")
  expect_identical(getAllConnections(), connections)
})

test_that("a cluster that is empty, stopped or without lrisk is refused", {
  skip_if(dir.exists(file.path(.Library, "lrisk")), "every process finds lrisk")
  cluster <- local_cluster(1L)
  expect_bad_argument(lrisk_boot(fit, 5, cluster[0L]), "`cluster`")
  parallel::clusterEvalQ(cluster, .libPaths(character(), include.site = FALSE))
  expect_error(lrisk_boot(fit, 5, cluster), "worker 1 has none", class = "lrisk_bad_cluster")
  parallel::stopCluster(cluster)
  expect_error(lrisk_boot(fit, 5, cluster), "stopped", class = "lrisk_bad_cluster")
})
