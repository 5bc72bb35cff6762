first <- lrisk_fit(dist ~ speed, cars, extremile(2))
second <- lrisk_fit(mpg ~ wt, mtcars, extremile(2))
data <- sorted_rows(300)

expect_interrupt <- function(code) {
  testthat::expect_true(is_interrupted(code))
}

expect_in_step <- function(cluster) {
  places <- seq_along(cluster)
  testthat::expect_identical(parallel::clusterApply(cluster, places, identity), as.list(places))
}

test_that("after Ctrl-C in a bootstrap, the next call gets its own results", {
  skip_without_interrupts()
  expected <- seeded_replicates(second, 6)
  clusters <- list(local_cluster(), local_cluster(1L), local_cluster(type = "FORK"))
  for (cluster in clusters) {
    # An IDE signals the driver alone, and a terminal its workers too.
    sabotage(cluster[1L], "solve_replicate", 3, interrupt_of(Sys.getpid()))
    expect_interrupt(lrisk_boot(first, 1500, cluster))
    expect_identical(seeded_replicates(second, 6, cluster), expected)

    everyone <- c(Sys.getpid(), worker_ids(cluster))
    sabotage(cluster[1L], "solve_replicate", 3, calm_interrupt_of(everyone))
    expect_interrupt(lrisk_boot(first, 1500, cluster))
    expect_in_step(cluster)
    expect_identical(seeded_replicates(second, 6, cluster), expected)
  }
})

test_that("cross-validation and shards survive Ctrl-C, even when it is pressed twice", {
  skip_without_interrupts()
  cluster <- local_cluster()
  shards <- as_shards(cluster, data)
  everyone <- c(Sys.getpid(), worker_ids(cluster))

  sabotage(cluster[2L], "walk_path", 1, calm_interrupt_of(everyone))
  expect_interrupt(validate_cars(cluster))
  expect_identical(validate_cars(cluster), validate_cars())

  sabotage(cluster[2L], "worker_answer", 20, calm_interrupt_of(everyone))
  expect_interrupt(lrisk_fit(y ~ a + b, shards))
  expect_as_local(y ~ a, shards, data)

  # The second lands while the driver is discarding replies.
  sabotage(cluster[2L], "worker_answer", 20, calm_interrupt_of(Sys.getpid()))
  pressed <- 0L
  press_again <- function() {
    if (pressed == 1L) {
      pressed <<- 2L
      eval(interrupt_of(everyone))
      Sys.sleep(0.01)
    }
  }
  where <- asNamespace("lrisk")
  suppressMessages(trace("has_ended", as.call(list(press_again)), print = FALSE, where = where))
  withr::defer(suppressMessages(untrace("has_ended", where = where)))
  expect_interrupt(withCallingHandlers(
    lrisk_fit(y ~ a + b, shards), interrupt = function(signal) pressed <<- pressed + 1L
  ))
  expect_identical(pressed, 3L)
  expect_in_step(cluster)
  expect_as_local(y ~ b, shards, data)
})

test_that("a time limit is an error, and leaves the cluster and its shards usable", {
  skip_on_cran()
  cluster <- local_cluster()
  shards <- as_shards(cluster, data)
  expect_time_limit(repeat lrisk_boot(first, 1500, cluster))
  expect_in_step(cluster)
  expect_time_limit(repeat lrisk_fit(y ~ a + b, shards))
  expect_as_local(y ~ a, shards, data)
  expect_identical(seeded_replicates(second, 6, cluster), seeded_replicates(second, 6))
})

test_that("replies that the user's calls left unread, or half read, are skipped", {
  cluster <- local_cluster()
  send <- asNamespace("parallel")$sendCall
  # This reply fills the socket, so its worker is still writing when the long request comes.
  send(cluster[[1L]], numeric, list(1e6))
  send(cluster[[2L]], sqrt, list(4))
  readBin(cluster[[2L]]$con, "raw", 20L)
  long <- as.double(seq_len(1e6))
  requests <- list(call("rev", long), call("sum", 1:4))
  expect_identical(call_workers(cluster, requests), list(rev(long), 10L))
  expect_in_step(cluster)
})

test_that("a worker that is interrupted alone, silent or killed while idle is named", {
  skip_without_interrupts()
  # In newer versions of R, workers that are started by a shell ignore interrupts.
  cluster <- local_cluster(type = "FORK")
  ids <- worker_ids(cluster)
  interrupt_self <- call("{", interrupt_of(ids[2L]), quote(Sys.sleep(60)))
  sabotage(cluster[2L], "solve_replicate", 1, interrupt_self)
  expect_error(lrisk_boot(first, 9, cluster), "2: .*interrupted", class = "lrisk_worker_failed")
  expect_in_step(cluster)

  timeout <- socketTimeout(cluster[[2L]]$con, 1L)
  tools::pskill(ids[2L], tools::SIGSTOP)
  expect_error(call_workers(cluster, list(NULL, 1)), "2: .*timeout", class = "lrisk_worker_failed")
  socketTimeout(cluster[[2L]]$con, timeout)

  # With a request unread, the socket is reset and not just closed.
  tools::pskill(ids[2L], tools::SIGKILL)
  error <- expect_error(lrisk_boot(first, 9, cluster), "has ended", class = "lrisk_worker_failed")
  expect_identical(error$workers, 2L)
  expect_in_step(cluster[1L])
})

test_that("a request's header fits in one read", {
  expect_lt(length(request_header), scan_size)
})
