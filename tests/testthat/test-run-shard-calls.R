data <- sorted_rows(300)

test_that("a worker that fails or dies is named, and the fit can be resumed", {
  whole <- lrisk_fit(y ~ a + b, data)
  reached <- local({
    cluster <- local_cluster()
    shards <- as_shards(cluster, data)
    sabotage(cluster[2L], "worker_answer", 20, quote(stop("out of memory")))
    expect_error(
      lrisk_fit(y ~ a + b, shards), "worker 2 .*out of memory", class = "lrisk_worker_failed"
    )
    expect_as_local(y ~ a + b, shards, data)

    shards <- as_shards(cluster, data)
    sabotage(cluster[2L], "worker_answer", 50, quote(quit("no")))
    error <- expect_error(
      lrisk_fit(y ~ a + b, shards), "worker 2 .* holds \"2\" and \"4\"",
      class = "lrisk_worker_failed"
    )
    expect_identical(error$workers, 2L)
    expect_identical(coef(shards), error$coefficients)
    expect_error(lrisk_fit(y ~ a, shards), class = "lrisk_worker_failed")
    expect_silent(lrisk_release(shards))
    error$coefficients
  })
  resumed <- lrisk_fit(y ~ a + b, as_shards(local_cluster(), data), start = reached)
  expect_equal(resumed$objective, whole$objective)
  expect_lt(resumed$trace$objective[1L], 1.05 * whole$objective)
})

test_that("a cluster that is misrouted or stopped is noticed", {
  cluster <- local_cluster()
  expect_error(
    as_shards(cluster[c(1L, 1L)], data), "element i to node i", class = "lrisk_bad_cluster"
  )

  shards <- as_shards(cluster, data)
  handle <- find_handle(shards)
  handle$pool <- cluster[2:1]
  expect_error(lrisk_fit(y ~ a, shards), class = "lrisk_bad_cluster")
  handle$pool <- cluster

  parallel::stopCluster(cluster)
  other <- rawConnection(raw(), "w")
  on.exit(close(other), add = TRUE)
  expect_error(lrisk_fit(y ~ a, shards), "stopped", class = "lrisk_worker_failed")
  expect_error(as_shards(cluster, data), "stopped", class = "lrisk_bad_cluster")
  expect_length(rawConnectionValue(other), 0L)
})

test_that("a bootstrap on shards keeps the replicates from before a worker was killed", {
  skip_without_signals()
  cluster <- local_cluster()
  fit <- lrisk_fit(y ~ a, as_shards(cluster, data), extremile(2))
  expected <- seeded_replicates(fit, 6)
  sabotage(cluster[2L], "worker_reweigh", 4, kill_self)
  error <- expect_error(seeded_replicates(fit, 6), "worker 2", class = "lrisk_worker_failed")
  expect_identical(error$finished, 1:3)
  expect_equal(do.call(rbind, error$results), expected[1:3, ], ignore_attr = TRUE)
})
