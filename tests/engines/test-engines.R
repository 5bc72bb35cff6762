# Fits to the wages of AER's CPS1988 on the engine that tools/test-engines.sh has started.

library(lrisk)
local_edition(3)
engine <- Sys.getenv("LRISK_ENGINE")
folder <- Sys.getenv("LRISK_ENGINE_DATA")

odd_level <- "O'Hare\"; --"
wages <- with(readRDS(file.path(folder, "wages.rds")), data.frame(
  wage = wage, `years at school` = as.integer(education), experience = as.integer(experience),
  region = c(odd_level, "back\\slash ${x} %s", "south", "west")[region],
  parttime = as.character(parttime), hours = 20 + seq_along(wage) %% 21, check.names = FALSE
))
wages$experience[seq(7, nrow(wages), 100)] <- NA
wages$region[c(11, 5000, 9000, 20000)] <- "rare"
wages <- wages[order(wages$wage), ]
row.names(wages) <- NULL
wages$id <- seq_len(nrow(wages))

write_parquet <- function(data) {
  file <- file.path(folder, "wages.parquet")
  con <- DBI::dbConnect(duckdb::duckdb())
  on.exit(DBI::dbDisconnect(con, shutdown = TRUE))
  duckdb::duckdb_register(con, "wages", data)
  DBI::dbExecute(con, paste("COPY wages TO", DBI::dbQuoteString(con, file)))
  file
}

connect_spark <- function() {
  config <- sparklyr::spark_config()
  config[c(
    "spark.driver.host", "spark.driver.bindAddress", "sparklyr.gateway.address"
  )] <- "127.0.0.1"
  config[c("spark.ui.enabled", "sparklyr.connect.enablehivesupport")] <- list("false", FALSE)
  config[c("spark.sql.shuffle.partitions", "spark.sql.files.maxPartitionBytes")] <- list(2L, "1m")
  config$sparklyr.gateway.port <- as.integer(Sys.getenv("LRISK_GATEWAY_PORT"))
  # It warns that there is no web page to link to.
  suppressWarnings(sparklyr::spark_connect(Sys.getenv("LRISK_SPARK_MASTER"), config = config))
}

# The connection and the table. Once that is stored, the session may only read.
open_wages <- function() {
  con <- switch(engine,
    sqlite = DBI::dbConnect(RSQLite::SQLite()),
    postgresql = DBI::dbConnect(RPostgreSQL::PostgreSQL()),
    duckdb = DBI::dbConnect(duckdb::duckdb()),
    spark = connect_spark()
  )
  if (engine %in% c("sqlite", "postgresql")) {
    DBI::dbWriteTable(con, "wages", wages, row.names = FALSE)
    DBI::dbExecute(con, switch(engine,
      sqlite = "PRAGMA query_only = ON",
      postgresql = "SET default_transaction_read_only = on"
    ))
    return(list(con = con, table = dplyr::tbl(con, "wages")))
  }
  file <- write_parquet(wages)
  source <- sprintf(if (engine == "spark") "parquet.`%s`" else "read_parquet('%s')", file)
  list(con = con, table = dplyr::tbl(con, dbplyr::sql(paste("SELECT * FROM", source))))
}

opened <- open_wages()
table <- opened$table
options(lrisk.table_rows = 3000)
model <- log(wage) ~ `years at school` * parttime + experience + I(experience^2 / 100) + region

# `fit` is a function of the data.
expect_as_in_memory <- function(name, fit) {
  quietly <- function(data) suppressWarnings(fit(data), "lrisk_not_unique")
  remote <- quietly(table)
  local <- quietly(wages)
  difference <- remote$objective / local$objective - 1
  cat(sprintf(
    "\n%s, %s: %d passes, gap %.1e, objective / in memory - 1 = %.1e ", engine, name,
    remote$table$passes, remote$gap, difference
  ))
  expect_true(remote$converged)
  expect_lt(abs(difference), 1e-7)
  expect_identical(names(coef(remote)), names(coef(local)))
  expect_equal(c(remote$nobs, remote$ndropped), c(local$nobs, local$ndropped))
  invisible(remote)
}

test_that("Spark has two executors", {
  skip_if(engine != "spark")
  context <- sparklyr::spark_context(opened$con)
  expect_equal(nrow(dplyr::collect(head(table, 2))), 2)
  # The driver is listed too.
  expect_length(sparklyr::invoke(context, "getExecutorMemoryStatus"), 3)
})

test_that("fits have the objective of those in memory", {
  fit <- expect_as_in_memory("superquantile", function(data) lrisk_fit(model, data))
  expect_true(odd_level %in% fit$xlevels$region)
  expect_true(is.finite(summary(fit)$coefficients["experience", "Std. Error"]))
  expect_as_in_memory("no factors", function(data) lrisk_fit(wage ~ `years at school`, data))
  expect_as_in_memory("weighted lasso", function(data) {
    lrisk_fit(model, data, extremile(2), weights = hours, lambda = 0.01, l1_ratio = 0.5)
  })
  expect_as_in_memory("bounded quantile", function(data) {
    lrisk_fit(model, data, loss = loss_quantile(0.9), upper = c(experience = 0.03))
  })
  expect_as_in_memory("logistic", function(data) lrisk_fit(parttime ~ log(wage) + region, data))
  expect_as_in_memory("tweedie", function(data) {
    lrisk_fit(wage ~ experience + region, data, loss = loss_tweedie(), offset = log(hours))
  })
  expect_as_in_memory("shortfall", function(data) {
    lrisk_shortfall(wage ~ `years at school` + experience + region, data, p = 0.9)
  })
})

test_that("predictions stay in the table", {
  fit <- lrisk_fit(update(model, . ~ . + splines::ns(hours, 3)), wages, extremile(2))
  predicted <- predict(fit, table)
  expect_s3_class(predicted, "tbl_lazy")
  rows <- dplyr::collect(predicted)
  expect_equal(rows$.pred[order(rows$id)], unname(predict(fit, wages)), tolerance = 1e-12)

  fit <- lrisk_fit(region ~ log(wage), wages, uniform(), weights = 1 + (region == odd_level))
  rows <- dplyr::collect(predict(fit, table, type = "class"))
  expect_true(odd_level %in% rows$.pred)
  expect_identical(rows$.pred[order(rows$id)], as.character(predict(fit, wages, type = "class")))
})

test_that("a value that R would refuse is refused", {
  expect_error(lrisk_fit(wage ~ log(experience), table), "log(experience)", fixed = TRUE,
               class = "lrisk_bad_data")
})

test_that("a closed connection is reported", {
  if (engine == "spark") sparklyr::spark_disconnect(opened$con) else DBI::dbDisconnect(opened$con)
  expect_error(lrisk_fit(model, table), class = "lrisk_table_failed")
})
