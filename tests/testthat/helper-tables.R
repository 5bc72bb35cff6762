# A lazy table of `data` in SQLite, which may only be read. With `rows`, larger tables are not
# fetched.
local_table <- function(data, rows = NULL, env = parent.frame()) {
  testthat::skip_if_not_installed("dbplyr")
  testthat::skip_if_not_installed("RSQLite")
  con <- DBI::dbConnect(RSQLite::SQLite())
  withr::defer(if (DBI::dbIsValid(con)) DBI::dbDisconnect(con), env)
  DBI::dbWriteTable(con, "stored rows", data)
  DBI::dbExecute(con, "PRAGMA query_only = ON")
  withr::local_options(list(lrisk.table_rows = rows), .local_envir = env)
  dplyr::tbl(con, "stored rows")
}

odd_level <- "O'Hare\"; --"

table_rows <- function(n = 3000) {
  withr::local_seed(1)
  rows <- data.frame(
    a = rnorm(n), `b c` = runif(n), g = sample(c("plain", odd_level, "{x} %s \\"), n, TRUE),
    k = sample(1:3, n, TRUE), w = rexp(n), check.names = FALSE
  )
  eta <- 0.4 * rows$a - rows$`b c` + 0.3 * (rows$g == "plain")
  rows$y <- eta + rt(n, 5) * (1 + rows$`b c`)
  rows$count <- rpois(n, 2 * exp(eta))
  rows$amount <- rgamma(n, 2) * exp(eta)
  rows$claim <- rows$amount * rows$count
  rows$event <- rbinom(n, 1, plogis(4 * eta))
  rows
}

# `fit` is a function of the data. Gives the fits to the `table` and to the same `rows` in memory.
expect_table_fit <- function(fit, table, rows) {
  quietly <- function(data) suppressWarnings(fit(data), "lrisk_not_unique")
  fits <- list(table = quietly(table), memory = quietly(rows))
  testthat::expect_gt(fits$table$table$passes, 0)
  testthat::expect_true(fits$table$converged)
  testthat::expect_equal(fits$table$objective, fits$memory$objective, tolerance = 3e-8)
  testthat::expect_identical(is.na(coef(fits$table)), is.na(coef(fits$memory)))
  testthat::expect_equal(fits$table[c("nobs", "ndropped")], fits$memory[c("nobs", "ndropped")])
  invisible(fits)
}
