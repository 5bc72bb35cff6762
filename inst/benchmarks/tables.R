# A fit to Parquet files through DuckDB, against the query for the cross-products of least squares:
# passes, time and R's memory, at the given number of rows and at a tenth of that.
#
#   Rscript inst/benchmarks/tables.R [rows] [superquantile | extremile] [folder]
#
# The files take 90 bytes a row. They are written to a temporary folder, unless one is named, where
# they are kept for the next run. At 1e8 rows the exit status is 1 if a target is missed.

library(lrisk)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "measure.R"))

given <- commandArgs(trailingOnly = TRUE)
rows <- if (length(given) > 0) as.numeric(given[1]) else 1e8
spectra <- list(superquantile = superquantile(0.9), extremile = extremile(2))
spectrum <- spectra[[match.arg(if (length(given) > 1) given[2], names(spectra))]]
folder <- if (length(given) > 2) given[3] else tempfile()
columns <- paste0("x", 1:10)
files <- file.path(folder, sprintf("rows-%.0f-part-%d.parquet", rows, 1:10))

# Columns that share a component with their neighbours, and Laplace noise whose scale grows with the
# first of them.
write_part <- function(con, file) {
  draws <- sprintf("2.5 * random() - 1.25 AS u%d", 0:10)
  x <- sprintf("u%d + 0.7 * u%d AS %s", 1:10, 0:9, columns)
  signal <- paste(sprintf("%.6f * %s", cos(1:10), columns), collapse = " + ")
  DBI::dbExecute(con, sprintf(
    "COPY (SELECT *, %s + exp(x1 / 2) * ln((1 - random()) / (1 - random())) AS y
           FROM (SELECT %s FROM (SELECT %s FROM range(%.0f)))) TO %s (FORMAT parquet)",
    signal, toString(x), toString(draws), rows / 10, DBI::dbQuoteString(con, file)
  ))
}

# The peak of the process's resident memory in MB, which includes DuckDB's. It needs Linux.
peak_mb <- function() {
  status <- if (file.exists("/proc/self/status")) readLines("/proc/self/status")
  c(as.numeric(gsub("\\D", "", grep("^VmHWM", status, value = TRUE))) * 1024 / 1e6, NA)[1]
}

run_size <- function(con, files) {
  source <- sprintf("read_parquet([%s])", toString(DBI::dbQuoteString(con, files)))
  table <- dplyr::tbl(con, dbplyr::sql(paste("SELECT * FROM", source)))
  pairs <- outer(c("1", columns, "y"), c("1", columns, "y"), sprintf, fmt = "SUM(%s * %s)")
  query <- paste("SELECT", toString(pairs[upper.tri(pairs, diag = TRUE)]), "FROM", source)
  # The first run brings the files into the system's cache.
  products <- min(replicate(2, system.time(DBI::dbGetQuery(con, query))[["elapsed"]]))
  seconds <- system.time(fit <- lrisk_fit(y ~ ., table, spectrum))[["elapsed"]]
  data.frame(
    rows = fit$nobs, passes = fit$table$passes, seconds = seconds, cross_products = products,
    gap = fit$gap, peak_mb = peak_mb()
  )
}

if (!all(file.exists(files))) {
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  # Another process writes, so that its memory does not count.
  callr::r(function(write_part, files, rows, columns) {
    environment(write_part) <- environment()
    con <- DBI::dbConnect(duckdb::duckdb())
    for (file in files) write_part(con, file)
  }, list(write_part, files, rows, columns))
}
con <- DBI::dbConnect(duckdb::duckdb())
runs <- rbind(run_size(con, files[1]), run_size(con, files))
DBI::dbDisconnect(con, shutdown = TRUE)

cat(length(columns), "columns,", format(spectrum), "\n")
print_table(runs)
figures <- data.frame(
  figure = c("passes", "time / cross-products", "peak MB", "time / time at a tenth", "gap"),
  value = with(runs[2, ], c(
    passes, seconds / cross_products, peak_mb, seconds / runs$seconds[1], gap
  )),
  target = c(6, 3, 1000, 12, 1e-8)
)
print_table(figures)
quit(status = rows >= 1e8 && any(figures$value > figures$target, na.rm = TRUE))
