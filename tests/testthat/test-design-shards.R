test_that("shards print, and their release leaves nothing on the workers", {
  cluster <- local_cluster()
  held <- function() {
    unlist(parallel::clusterEvalQ(cluster, length(asNamespace("lrisk")$worker_states)))
  }
  set.seed(1)
  seed <- .Random.seed
  shards <- as_shards(cluster, cars)
  other <- as_shards(cluster, trees)
  fit <- lrisk_fit(dist ~ speed, shards)
  expect_identical(.Random.seed, seed)
  expect_match(printed(shards), "50 rows in 4 shards on 2 workers. Columns: speed and dist")
  expect_bad_data(load_shards(cluster, list(cars, trees)))
  expect_identical(held(), c(2L, 2L))

  lrisk_release(shards)
  expect_identical(held(), c(1L, 1L))
  expect_silent(lrisk_release(shards))
  expect_match(printed(shards), "no longer loaded")
  expect_error(update(fit), "released", class = "lrisk_data_unavailable")
  expect_as_local(Volume ~ Girth, other, trees)

  expect_bad_argument(lrisk_shards(2, "a.csv", read.csv), "makeCluster")
  expect_bad_argument(lrisk_shards(cluster, character(), read.csv), "`sources`")
  expect_bad_argument(lrisk_shards(cluster, cars, identity), "`sources`")
  expect_bad_argument(lrisk_shards(cluster, "a.csv"), "`read`")
  expect_bad_argument(lrisk_release(cluster), "`shards`")
})
