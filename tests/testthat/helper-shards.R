# A busy machine can look like a slow socket.
load_shards <- function(cluster, sources, read = identity, ...) {
  suppressWarnings(lrisk_shards(cluster, sources, read, ...), "lrisk_slow_cluster")
}

# Consecutive rows, in four shards.
as_shards <- function(cluster, data) {
  load_shards(cluster, split(data, sort(rep_len(1:4, nrow(data)))))
}

# Rows in order of `y`, so that the shards differ. Only the last has the level "z".
sorted_rows <- function(n, seed = 1) {
  data <- simulated_rows(n, seed)
  data$f <- sample(c("p", "q", "r"), n, replace = TRUE)
  data$site <- sample(sprintf("site %02d", 1:25), n, replace = TRUE, prob = 1:25)
  data <- data[order(data$y), ]
  data$f[n - seq(0, n / 5, by = 3)] <- "z"
  data
}

# Fits the same model to `shards` and to `data`, and returns the first fit.
expect_as_local <- function(formula, shards, data, ..., tolerance = 2e-8) {
  call <- match.call()
  call[c("shards", "tolerance")] <- NULL
  call[[1L]] <- quote(lrisk_fit)
  env <- parent.frame()
  fit <- function(data) {
    suppressWarnings(eval(replace(call, "data", list(data)), env), "lrisk_warning")
  }
  local <- fit(data)
  sharded <- fit(shards)
  testthat::expect_true(sharded$converged)
  testthat::expect_lt(abs(sharded$objective - local$objective), tolerance * local$objective)
  testthat::expect_identical(is.na(stats::coef(sharded)), is.na(stats::coef(local)))
  testthat::expect_identical(sharded$diagnostics, local$diagnostics)
  testthat::expect_equal(sharded$nobs, local$nobs)
  invisible(sharded)
}
