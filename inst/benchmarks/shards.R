# A fit on four shards over two one-thread daemons, against the two-thread fit of the same rows in
# one process: time, the driver's memory, round trips and bytes.
#
#   Rscript inst/benchmarks/shards.R [rows] [superquantile | extremile]

library(lrisk)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "measure.R"))

given <- commandArgs(trailingOnly = TRUE)
rows <- if (length(given) > 0) as.numeric(given[1]) else 4e6
spectra <- list(superquantile = superquantile(0.9), extremile = extremile(2))
spectrum <- spectra[[match.arg(if (length(given) > 1) given[2], names(spectra))]]
settings <- list(runs = 2)
columns <- 50

# Autoregressive columns, and heavy-tailed noise whose scale grows with the first of them.
simulate_shard <- function(seed, n, d) {
  # Daemons start with another generator than this process.
  set.seed(seed, kind = "Mersenne-Twister")
  data <- list()
  column <- signal <- 0
  for (j in seq_len(d)) {
    data[[paste0("x", j)]] <- column <- 0.7 * column + stats::runif(n, -1.25, 1.25)
    signal <- signal + 3 / sqrt(d) * cos(j) * column
  }
  list2DF(c(data, list(y = signal + exp(data$x1 / 2) * stats::rt(n, df = 4))))
}

# Counts the round trips while `run` runs, and the bytes to and from each daemon.
count_traffic <- function(run) {
  traffic <- c(rounds = 0, sent = 0, received = 0)
  size <- function(x) length(serialize(x, NULL))
  count <- function(request, replies) {
    traffic <<- traffic + c(1, size(request), size(replies) / length(replies))
  }
  where <- asNamespace("lrisk")
  exit <- bquote(.(count)(addressed_request(pool, request, each, workers), replies))
  suppressMessages(trace("call_daemons", exit = exit, print = FALSE, where = where))
  on.exit(suppressMessages(untrace("call_daemons", where = where)))
  run()
  traffic
}

mirai::daemons(2)
shards <- lrisk_shards("mirai", 1:4, simulate_shard, n = rows / 4, d = columns, threads = 1)
fit_shards <- function() lrisk_fit(y ~ ., shards, spectrum, control = lrisk_control(threads = 1))
sharded <- measure(fit_shards)
traffic <- count_traffic(fit_shards)
mirai::daemons(0)

parts <- lapply(1:4, simulate_shard, rows / 4, columns)
data <- list2DF(do.call(Map, c(list(c), parts)))
rm(parts)
local <- measure(function() lrisk_fit(y ~ ., data, spectrum, control = lrisk_control(threads = 2)))

data_mb <- 8e-6 * rows * (columns + 1)
solver_seconds <- function(run) max(run$value$trace$seconds)
cat(format(rows, big.mark = ",", scientific = FALSE), "x", columns, format(spectrum), "\n")
print_table(data.frame(
  fit = c("shards", "local"), seconds = c(sharded$seconds, local$seconds),
  in_solver = c(solver_seconds(sharded), solver_seconds(local)),
  extra_mb = c(sharded$extra_mb, local$extra_mb),
  iterations = c(sharded$value$iterations, local$value$iterations),
  gap = c(sharded$value$gap, local$value$gap)
))
figures <- c(
  "time, shards / local (target 2)" = sharded$seconds / local$seconds,
  "driver's extra memory / data (target 0.1)" = sharded$extra_mb / data_mb,
  "objective, shards / local - 1" = sharded$value$objective / local$value$objective - 1,
  "round trips" = traffic[["rounds"]],
  "MB sent to each worker" = 1e-6 * traffic[["sent"]],
  "MB received from each worker" = 1e-6 * traffic[["received"]]
)
print_table(data.frame(figure = names(figures), value = figures))
