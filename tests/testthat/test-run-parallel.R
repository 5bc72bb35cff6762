first <- lrisk_fit(dist ~ speed, cars, extremile(2))
second <- lrisk_fit(mpg ~ wt, mtcars, extremile(2))

test_that("after Ctrl-C, the next call on a cluster or its shards asks for a new cluster", {
  skip_without_interrupts()
  cluster <- local_cluster()
  shards <- as_shards(cluster, cars)
  busy <- worker_ids(cluster)[1L]
  withr::defer(tools::pskill(busy, tools::SIGKILL))
  sabotage(cluster[1L], "solve_replicate", 3, lasting_interrupt_of(Sys.getpid()))
  expect_interrupt(lrisk_boot(first, 100, cluster))
  expect_error(lrisk_boot(second, 6, cluster), "interrupted.*new", class = "lrisk_bad_cluster")
  expect_error(lrisk_boot(second, 6, cluster[2L]), "new cluster", class = "lrisk_bad_cluster")
  expect_error(lrisk_fit(dist ~ speed, shards), "new cluster", class = "lrisk_worker_failed")
  expect_silent(lrisk_release(shards))
  expect_identical(seeded_replicates(second, 6, local_cluster(1L)), seeded_replicates(second, 6))
})

test_that("a reply that the user's own interrupted call left is not taken for a result", {
  skip_without_interrupts()
  cluster <- local_cluster(1L)
  # It looks like a reply to lrisk's first question.
  reply <- call("list", value = getNamespaceVersion("lrisk"))
  late_reply <- call("{", quote(Sys.sleep(0.5)), reply)
  expect_interrupt(on_workers(cluster, lasting_interrupt_of(Sys.getpid(), late_reply)))
  expect_error(lrisk_boot(first, 6, cluster), "earlier.*new cluster", class = "lrisk_bad_cluster")
})

test_that("a time limit on a cluster is not taken for a failed worker", {
  skip_on_cran()
  cluster <- local_cluster()
  expect_time_limit(repeat lrisk_boot(first, 200, cluster))
})

test_that("a worker that is interrupted alone, silent or killed while idle is an error", {
  skip_without_interrupts()
  # In newer versions of R, workers that are started by a shell ignore interrupts.
  cluster <- local_cluster(type = "FORK")
  ids <- worker_ids(cluster)
  sabotage(cluster[2L], "solve_replicate", 1, lasting_interrupt_of(ids[2L]))
  expect_error(lrisk_boot(first, 9, cluster), "2: .*interrupted", class = "lrisk_worker_failed")
  expect_identical(seeded_replicates(second, 6, cluster), seeded_replicates(second, 6))

  socketTimeout(cluster[[2L]]$con, 1L)
  tools::pskill(ids[2L], tools::SIGSTOP)
  expect_error(lrisk_boot(first, 9, cluster[2L]), "new cluster", class = "lrisk_worker_failed")

  tools::pskill(ids, tools::SIGKILL)
  error <- expect_error(lrisk_boot(first, 9, cluster[1L]), "ended", class = "lrisk_worker_failed")
  expect_identical(error$workers, 1L)
})

test_that("mirai's cluster gives the serial replicates, and is refused for shards", {
  skip_without_child()
  skip_if_not_installed("mirai", "2.7.0")
  cluster <- mirai::make_cluster(2L)
  withr::defer(parallel::stopCluster(cluster))
  on_workers(cluster, call(".libPaths", .libPaths()))
  expect_identical(seeded_replicates(first, 30, cluster), seeded_replicates(first, 30))
  expect_error(as_shards(cluster, cars), "mirai::daemons", class = "lrisk_bad_cluster")
})

test_that("future's cluster gives the serial replicates", {
  skip_if_not_installed("future", "1.58.0")
  skip_if(getRversion() < "4.4.0", "future makes clusters from R 4.4.0")
  plan <- future::plan(future::cluster, workers = local_cluster())
  withr::defer(future::plan(plan))
  cluster <- getExportedValue("future", "makeClusterFuture")()
  expect_identical(seeded_replicates(first, 6, cluster), seeded_replicates(first, 6))
})
