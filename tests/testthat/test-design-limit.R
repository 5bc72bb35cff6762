cells <- expand.grid(a = factor(1:170), b = paste(1:29), stringsAsFactors = FALSE)
cells <- transform(cells, id = factor(seq_along(a)), x = sin(seq_along(a)), y = cos(seq_along(a)))

test_that("too many unpenalised coefficients are refused before the model matrix is built", {
  # A model that gets as far as its matrix meets this limit instead.
  withr::local_options(lrisk.max_matrix_gb = 0.01)
  refused <- function(code) expect_error(code, "at least 4,9.. unpen", class = "lrisk_too_large")
  refused(lrisk_fit(y ~ id, cells))
  refused(lrisk_fit(y ~ a * b, cells))
  refused(lrisk_fit(y ~ x:id, cells))
  refused(lrisk_fit(y ~ ordered(id), cells))
  refused(lrisk_shortfall(y ~ id, cells, p = 0.9))
})

test_that("penalised columns, and those of empty cells, do not count", {
  withr::local_options(lrisk.max_matrix_gb = 0.01)
  reaches_matrix <- function(code) expect_error(code, "max_matrix_gb", class = "lrisk_too_large")
  reaches_matrix(lrisk_fit(y ~ id, cells, lambda = 1, sparse = FALSE))
  reaches_matrix(lrisk_path(y ~ id, cells, sparse = FALSE))
  reaches_matrix(lrisk_fit(y ~ a * b, cells, subset = x > 0, sparse = FALSE))
  reaches_matrix(lrisk_fit(y ~ id, cells, weights = as.numeric(x > 0), sparse = FALSE))
  reaches_matrix(lrisk_fit(y ~ pmax(x, 0):id, cells, sparse = FALSE))
})
