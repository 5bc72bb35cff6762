# Runs the tests against the installed package and counts the expectations. Called by tools/test.sh.

# Otherwise callr's children keep R from noticing that its own forks have ended.
Sys.setenv(PROCESSX_NOTIFY_OLD_SIGCHLD = "true")

# Files run side by side, the slowest first, which leaves no core for the threads of a BLAS.
Sys.setenv(TESTTHAT_PARALLEL = "true", OMP_NUM_THREADS = "1")
options(Ncpus = min(parallel::detectCores(), 4L))

pattern <- commandArgs(trailingOnly = TRUE)
results <- as.data.frame(testthat::test_dir(
  Sys.getenv("LRISK_TEST_DIR", "tests/testthat"),
  filter = if (length(pattern) > 0) pattern[1], reporter = "summary",
  package = "lrisk", load_package = "installed", stop_on_failure = FALSE
))

passed <- sum(results$passed)
failed <- sum(results$failed, results$error)
cat(sprintf("%d passed, %d failed, %d skipped\n", passed, failed, sum(results$skipped)))
quit(status = as.integer(failed > 0 || passed == 0))
