generate_line <- function(n) {
  x <- stats::rnorm(n)
  data.frame(x = x, y = 1 + 2 * x + stats::rnorm(n))
}

# A generator that also keeps what it drew, in its `drawn()`. It works in this process only.
recording <- function(generate) {
  samples <- list()
  list(
    generate = function(n) samples[[length(samples) + 1L]] <<- generate(n),
    drawn = function(n) Filter(function(sample) NROW(sample) == n, samples)
  )
}

replicate_columns <- c("estimate", "std.error", "conf.low", "conf.high")

# Is each figure within so many of its Monte Carlo standard errors of what is `expected`?
expect_within_error <- function(table, figure, expected, errors = 3.5) {
  misses <- abs(table[[figure]] - expected) / table[[paste0(figure, "_se")]]
  testthat::expect_lt(max(misses), errors, label = figure)
}
