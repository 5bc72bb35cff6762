first <- lrisk_fit(dist ~ speed, cars, extremile(2))
second <- lrisk_fit(mpg ~ wt, mtcars, extremile(2))
data <- sorted_rows(300)

test_that("daemons give the serial results, and keep nothing of a call", {
  cluster <- local_mirai()
  seeds <- unlist(on_workers(cluster, quote(toString(.Random.seed))))
  expect_identical(seeded_replicates(first, 120, cluster), seeded_replicates(first, 120))
  expect_identical(validate_cars(cluster), validate_cars())
  expect_error(map_tasks(list(4, "a"), sqrt, cluster = cluster), "non-numeric")
  held <- on_workers(cluster, quote(ls(asNamespace("lrisk")$held_work)))
  expect_identical(unlist(held), character())
  expect_setequal(unlist(on_workers(cluster, quote(toString(.Random.seed)))), seeds)

  skip_on_os("windows")
  collect <- function(i) {
    gc()
    i
  }
  map_tasks(1:20, sqrt, cluster = cluster)
  expect_identical(map_tasks(1:2, collect, cluster = 2), list(1L, 2L))
})

test_that("shards stay with their daemons, when one has no rows or joins later", {
  cluster <- local_mirai()
  shards <- as_shards(cluster, data)
  alone <- load_shards(cluster, list(NULL, data))
  mirai::launch_local(1L)
  mirai::everywhere(.libPaths(paths), .args = list(paths = .libPaths()), .min = 3L)[]
  on_workers(cluster, quote(assign("match", stop, globalenv())))
  expect_as_local(y ~ a + f, shards, data, extremile(2))
  expect_as_local(y ~ a + f, alone, data)
  lrisk_release(shards)
  lrisk_release(alone)
  held <- on_workers(cluster, quote(length(asNamespace("lrisk")$worker_states)))
  expect_identical(unlist(held), c(0L, 0L, 0L))
})

test_that("Ctrl-C and time limits cancel the work, and leave daemons and shards ready", {
  skip_without_interrupts()
  cluster <- local_mirai()
  shards <- as_shards(cluster, data)
  ids <- worker_ids(cluster)
  # An IDE signals the driver alone, and a terminal its daemons too.
  for (signalled in list(Sys.getpid(), c(Sys.getpid(), ids))) {
    interrupt <- lasting_interrupt_of(signalled)
    sabotage(cluster, "solve_replicate", 3, interrupt, ids[1L])
    expect_interrupt(lrisk_boot(first, 1500, cluster))
    expect_identical(seeded_replicates(second, 6, cluster), seeded_replicates(second, 6))

    sabotage(cluster, "worker_answer", 20, interrupt, ids[2L])
    expect_interrupt(lrisk_fit(y ~ a + b, shards))
    expect_as_local(y ~ a, shards, data)
    on_workers(cluster, quote(for (name in c("solve_replicate", "worker_answer")) {
      untrace(name, where = asNamespace("lrisk"))
    }))
  }
  expect_time_limit(map_tasks(list(endless_work, endless_work), eval, cluster = cluster))
  expect_time_limit(repeat lrisk_fit(y ~ a + b, shards))
  expect_as_local(y ~ b, shards, data)
})

test_that("a call that is left while it waits for a busy daemon blocks no later one", {
  skip_on_cran()
  cluster <- local_mirai()
  other_work <- mirai::mirai(endless_work)
  expect_time_limit(lrisk_boot(first, 6, cluster))
  mirai::stop_mirai(other_work)
  expect_identical(seeded_replicates(second, 6, cluster), seeded_replicates(second, 6))
})

test_that("a killed daemon ends a bootstrap while the other is busy, and nothing is lost", {
  skip_without_signals()
  cluster <- local_mirai()
  ids <- worker_ids(cluster)
  expected <- seeded_replicates(first, 12)
  # The second daemon dies only once the first is busy, or else the next call would meet that trap.
  busy <- withr::local_tempfile()
  await_busy <- bquote(for (wait in 1:6000) if (file.exists(.(busy))) break else Sys.sleep(0.01))
  become_busy <- call("{", call("file.create", busy), endless_work)
  sabotage(cluster, "solve_replicate", 1, become_busy, ids[1L])
  sabotage(cluster, "solve_replicate", 4, call("{", await_busy, kill_self), ids[2L])
  error <- expect_error(
    seeded_replicates(first, 12, cluster), "has ended.*3 of 12", class = "lrisk_worker_failed"
  )
  expect_equal(do.call(rbind, error$results), expected[error$finished, ], ignore_attr = TRUE)
  expect_identical(seeded_replicates(first, 12, cluster), expected)
})

test_that("the last daemon's exit between two jobs is an error, and not a wait", {
  # Its first three tasks set the paths, and give its id and its version.
  cluster <- local_mirai(1L, maxtasks = 5L)
  error <- expect_error(map_tasks(1:9, sqrt, cluster = cluster), class = "lrisk_worker_failed")
  expect_identical(error$results, list(1, sqrt(2)))
})

test_that("a daemon that dies is named by its shards, and the fit can be resumed", {
  skip_without_signals()
  cluster <- local_mirai()
  shards <- as_shards(cluster, data)
  process <- as.integer(sub(".* ", "", find_handle(shards)$names[2L]))
  sabotage(cluster, "worker_answer", 50, kill_self, process)
  lost <- "worker 2 .* holds \"2\" and \"4\": its process has ended"
  error <- expect_error(lrisk_fit(y ~ a + b, shards), lost, class = "lrisk_worker_failed")
  expect_identical(error$sources, c("2", "4"))
  expect_error(lrisk_fit(y ~ a, shards), lost, class = "lrisk_worker_failed")
  expect_as_local(y ~ a + b, as_shards(cluster, data), data, start = error$coefficients)

  mirai::daemons(0L)
  expect_error(lrisk_fit(y ~ a, shards), "stopped", class = "lrisk_worker_failed")
  expect_silent(lrisk_release(shards))
})

test_that("daemons that are absent, without a dispatcher or without lrisk are refused", {
  skip_if_not_installed("mirai", "2.7.0")
  expect_error(lrisk_boot(first, 5, "mirai"), "daemons\\(2\\)", class = "lrisk_bad_cluster")
  expect_error(as_shards("mirai", cars), "daemons\\(2\\)", class = "lrisk_bad_cluster")
  local({
    cluster <- local_mirai(1L, dispatcher = FALSE)
    expect_error(lrisk_boot(first, 5, cluster), "dispatcher", class = "lrisk_bad_cluster")
  })
  skip_if(dir.exists(file.path(.Library, "lrisk")), "every process finds lrisk")
  cluster <- local_mirai(1L)
  on_workers(cluster, quote(.libPaths(character(), include.site = FALSE)))
  expect_error(lrisk_boot(first, 5, cluster), "worker 1 has none", class = "lrisk_bad_cluster")
})
