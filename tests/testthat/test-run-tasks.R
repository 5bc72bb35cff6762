draw <- function(task, scale = 1) scale * c(stats::runif(1), stats::rnorm(1), sample.int(1e6, 1))
environment(draw) <- globalenv()

seeded_draws <- function(cluster) {
  set.seed(1)
  list(run_replicates(1:7, draw, scale = 2, cluster = cluster)$values, stats::runif(1))
}

test_that("each replicate has its own stream, which follows from the user's seed", {
  first <- seeded_draws(NULL)
  expect_identical(seeded_draws(NULL), first)
  expect_false(anyDuplicated(unlist(first)) > 0L)
  expect_false(identical(run_replicates(1:7, draw, scale = 2)$values, first[[1L]]))
})

test_that("forks, sockets and futures give the serial results", {
  skip_without_child()
  serial <- seeded_draws(NULL)
  expect_identical(seeded_draws(2), serial)
  workers <- local_cluster()
  expect_identical(seeded_draws(workers), serial)
  expect_identical(parallel::clusterEvalQ(workers, RNGkind()[1L])[[1L]], "Mersenne-Twister")

  assign("lrisk_test_shift", 5, globalenv())
  on.exit(rm("lrisk_test_shift", envir = globalenv()), add = TRUE)
  shifted <- portable_function(evalq(function(i) i + lrisk_test_shift, globalenv()), workers)
  expect_identical(map_tasks(1:2, shifted, cluster = workers), list(6, 7))

  skip_if_not_installed("future.apply")
  expect_identical(expect_silent(seeded_draws("future")), serial)
})

test_that("the user's generator and options are left as they were", {
  kind <- RNGkind("Wichmann-Hill", "Box-Muller")
  on.exit(RNGkind(kind[1L], kind[2L]))
  progress <- pbapply::pboptions()
  expect_error(run_replicates(1:2, function(i) stop(stats::runif(1)), cluster = 1))
  expect_identical(RNGkind()[1:2], c("Wichmann-Hill", "Box-Muller"))
  expect_identical(pbapply::pboptions(), progress)
  seed <- .Random.seed
  expect_identical(map_tasks(c(a = 1, b = 4), sqrt), list(a = 1, b = 2))
  expect_identical(.Random.seed, seed)
})

test_that("failures are counted and reported", {
  flaky <- function(i) if (i %% 3 == 0) stop("a third") else if (i == 1) stop("the first") else i
  expect_warning(
    result <- run_replicates(1:9, flaky), "4 of 9 replicates.*a third",
    class = "lrisk_replicates_failed"
  )
  expect_identical(unlist(result$values), c(2L, 4L, 5L, 7L, 8L))
  expect_identical(which(result$failed), c(1L, 3L, 6L, 9L))
  expect_identical(result$failures$count, c(3L, 1L))
  expect_error(run_replicates(c(3, 6), flaky), "a third", class = "lrisk_replicates_failed")
})

test_that("a map raises its tasks' errors, and each warning once", {
  expect_bad_argument(map_tasks(1:2, function(i) abort_argument("no")), "no")
  warnings <- capture_warnings(map_tasks(1:4, function(i) warning("odd: ", i %% 2)))
  expect_identical(warnings, c("odd: 1", "odd: 0"))
  expect_bad_argument(map_tasks(1:2, sqrt, cluster = iris$Species), "where to compute")
})

test_that("a progress bar is drawn where pbapply is set to draw one", {
  progress <- pbapply::pboptions(type = "txt")
  on.exit(pbapply::pboptions(progress))
  expect_output(run_replicates(1:3, draw), "100%")
})

test_that("streams have R's default methods, whatever the user has chosen", {
  kind <- RNGkind("Wichmann-Hill", "Box-Muller")
  on.exit(RNGkind(kind[1L], kind[2L]))
  used <- map_tasks(1, function(i) RNGkind(), random = TRUE)[[1L]]
  RNGkind("L'Ecuyer-CMRG", "default", "default")
  expect_identical(used, RNGkind())
})

test_that("a time limit is not counted as a failed replicate", {
  skip_on_cran()
  fit <- lrisk_fit(dist ~ speed, cars)
  expect_time_limit(repeat lrisk_boot(fit, 5000))
  expect_time_limit(repeat validate_cars())
  endless <- function(n) repeat sqrt(n)
  expect_time_limit(lrisk_fit_consistency(endless, y ~ x, uniform(), 10))
  expect_time_limit(lrisk_minimize(0, endless, endless))
})

test_that("more replicates than memory holds are refused", {
  too_large <- function(code) expect_error(code, "`reps`", class = "lrisk_too_large")
  too_large(lrisk_boot(lrisk_fit(dist ~ speed, cars), 1e9))
  too_large(lrisk_consistency(qexp, extremile(2), 10, 1e9))
  too_large(lrisk_fit_consistency(identity, y ~ x, uniform(), c(10, 20, 40), 1e9))
})
