#' Distributed fitting on data that stay on the workers
#'
#' `lrisk_shards()` makes mirai's daemons, or the workers of a cluster, read the data in parts
#' called shards. Pass the result as `data` to [lrisk_fit()], [lrisk_shortfall()], [lrisk_path()] or
#' [lrisk_cv()]. The losses are ranked across all shards, so the fit and its duality gap are those
#' of the pooled data, however the rows are split. `lrisk_release()` frees the workers' memory, and
#' leaves them running.
#'
#' Source `i` goes to worker `i`, starting again from the first worker if there are more sources
#' than workers. Every worker needs the same version of lrisk. The workers keep the data until they
#' are released. They also hold the model matrix during a fit, and keep the last one that was used
#' for a path, for cross-validation or for standard errors.
#'
#' Weights, groups, penalties, bounds, linear constraints and custom losses work as they do on local
#' data. The following give an error of class `lrisk_unsupported`: smooth terms, decreasing spectra,
#' risk constraints, the stochastic solvers, the method `"rockafellar"`, [lrisk_portfolio()] and
#' [lrisk_kmeans()].
#'
#' @section The data:
#' * All shards must have the same columns, in any order, with the same types. Shards without rows
#'   and columns that hold only `NA` go with any type. Factor levels are merged. Text
#'   labels that differ only in case, outer spaces or a full stop give a warning.
#' * The formula, `weights`, `subset`, `offset` and `groups` are evaluated on the workers. They can
#'   use the columns, constants, and `.source`, a factor that names each row's source. So
#'   `groups = .source` makes each shard a group. With a superquantile, that is the federated
#'   objective of Laguel et al. (2020): the mean loss of the worst-served sites.
#' * A term whose value depends on other rows, such as `poly(x, 2)`, `scale(x)`, `ns(x, df = 4)` or
#'   `x - mean(x)`, is refused by name. Fix its constants: `poly(x, 2, raw = TRUE)`,
#'   `scale(x, center = 50, scale = 10)`, `ns(x, knots = c(2, 5), Boundary.knots = c(0, 9))`.
#'
#' @section Communication:
#' The workers send sums over their rows to the R process that called the fit (the driver):
#' gradients, cross-products and column means. They also send factor levels and group labels. For
#' `superquantile()` and `uniform()` the losses are sent as histograms, and the driver stores
#' nothing for individual rows. For other spectra, the driver collects each row's loss and sends
#' back its weight. With `groups`, it does that for each group.
#'
#' For expected shortfall models, paths, cross-validation, standard errors and residuals, the driver
#' collects a few numbers for each row, such as its response, weight, fitted value and leverage. No
#' row of predictors is sent, but a sum may have a single term, so this is not a guarantee of
#' privacy.
#'
#' A fit takes some hundreds of round trips. mirai sends every daemon the messages for all daemons,
#' so the row-level traffic from the driver, and the memory that it needs, grow with the number of
#' daemons. A fit with `superquantile()` or `uniform()` has no such traffic. For other work on many
#' workers, a socket cluster transfers less data.
#'
#' On a socket cluster, a message of more than 4 kB can be delayed by 40 ms. `lrisk_shards()`
#' detects that delay, and gives a warning of class `lrisk_slow_cluster`. To avoid it, create the
#' cluster as follows:
#'
#' ```
#' options(socketOptions = "no-delay")
#' no_delay <- c("-e", shQuote("options(socketOptions='no-delay')"))
#' cl <- parallel::makeCluster(2, rscript_args = no_delay)
#' ```
#'
#' @section The fit:
#' A fit on shards stores no data and no connection, so it can be saved. `print()`, `coef()` and
#' `predict()` on new data always work. `update()`, `residuals()`, `plot()`, [lrisk_boot()] and the
#' [standard errors and tests][lrisk_inference] work while the shards are loaded. For later use,
#' save `vcov(fit)` and pass it as `vcov`. Rows are numbered in the order of the sources. Methods
#' that need the predictors themselves, such as `model.matrix()`, are refused.
#'
#' @section When a worker fails:
#' The error has the class `lrisk_worker_failed`, and names the worker and its sources. Its field
#' `coefficients` holds the last iterate, and so does `coef()` of the shards. To resume, load the
#' shards again and pass those coefficients as `start`. In a bootstrap, the error also holds the
#' finished replicates. After an interrupt, shards on mirai's daemons are still usable, but shards
#' on a cluster usually have to be loaded again; see [lrisk_clusters].
#'
#' @param cluster `"mirai"`, for the daemons that `mirai::daemons()` has connected. They must stay
#'   up, and their compute profile must be the current one whenever the shards are used. Or a
#'   cluster from [parallel::makeCluster()], or any other that always sends element `i` of
#'   [parallel::clusterApply()] to node `i`.
#' @param sources A vector or list with one element a shard, such as file names. Its names, if any,
#'   label the shards.
#' @param read A function that turns a source into a data frame, or into `NULL` for no rows. It runs
#'   on the workers, which need the packages that it uses. If it simulates, give [set.seed()] its
#'   `kind`, since mirai's daemons start with L'Ecuyer-CMRG.
#' @param ... Further arguments of `read`.
#' @param threads A positive whole number: the threads that each worker uses in a fit.
#' @param shards,x,object The result of `lrisk_shards()`.
#' @return `lrisk_shards()` returns a list of class `lrisk_shards`. Its field `sources` is a data
#'   frame with each `source`'s label, `worker` and `rows`. `coef()` returns the coefficients at
#'   which a worker last failed, or `NULL`. `lrisk_release()` returns `NULL`, invisibly.
#' @seealso [lrisk_tables] for data in a database. `vignette("tables", package = "lrisk")` compares
#'   the two approaches, and `vignette("performance", package = "lrisk")` has timings.
#' @examplesIf requireNamespace("mirai", quietly = TRUE)
#' files <- tempfile(c("a", "b", "c"), fileext = ".csv")
#' parts <- split(quakes, rep_len(1:3, nrow(quakes)))
#' for (i in 1:3) write.csv(parts[[i]], files[i], row.names = FALSE)
#'
#' mirai::daemons(2)
#' shards <- lrisk_shards("mirai", files, read = read.csv)
#' lrisk_fit(stations ~ mag + depth, shards, spectrum = superquantile(0.9))
#'
#' lrisk_release(shards)
#' mirai::daemons(0)
#' unlink(files)
#' @export
lrisk_shards <- function(cluster, sources, read, ..., threads = 1) {
  check_shard_arguments(cluster, sources, read)
  threads <- check_count(threads, "threads")
  labels <- source_labels(sources)
  sources <- unname(as.list(sources))
  pool <- open_pool(check_cluster(cluster))
  worker <- factor(rep_len(seq_along(pool), length(sources)), seq_along(pool))
  handle <- new_handle(pool)
  handle$sources <- unname(split(labels, worker))
  on.exit(if (is.null(handles[[handle$id]])) tell_workers(handle, "worker_release"))
  handle$names <- rep("not yet known", length(pool))
  handle$names <- unlist(ask_workers(handle, "worker_claim", threads))
  if (!is_daemon_pool(pool)) warn_if_delayed(handle)

  jobs <- Map(function(own, labels) list(own, labels), split(sources, worker), handle$sources)
  read <- travelling_function(read)
  layouts <- unsplit_list(ask_workers(handle, "worker_read", read, list(...), each = jobs), worker)
  rows <- vapply(layouts, `[[`, 0, "rows")
  if (sum(rows) == 0) abort_data("None of the sources has any rows.")
  columns <- common_columns(layouts[rows > 0], labels[rows > 0])
  means <- ask_workers(handle, "worker_bind", columns, labels)
  handle$prototype <- prototype_row(columns, means)
  handle$labels <- labels
  handles[[handle$id]] <- handle
  structure(class = "lrisk_shards", list(
    id = handle$id, workers = length(pool), columns = names(columns),
    sources = data.frame(source = labels, worker = as.integer(worker), rows = rows),
    format_version = format_version
  ))
}

#' @rdname lrisk_shards
#' @export
lrisk_release <- function(shards) {
  if (!is_shards(shards)) {
    abort_argument("`shards` must come from lrisk_shards(), not be ", describe_value(shards), ".")
  }
  if (is_loaded(shards)) {
    handle <- find_handle(shards)
    rm(list = shards$id, envir = handles)
    tell_workers(handle, "worker_release")
  }
  invisible()
}

#' @rdname lrisk_shards
#' @export
print.lrisk_shards <- function(x, ...) {
  writeLines(strwrap(c(
    paste0(
      count_of(sum(x$sources$rows), "row"), " in ", describe_shards(x),
      if (!is_loaded(x)) ", no longer loaded", "."
    ),
    paste0("Columns: ", enumerate(upgrade(x)$columns, "", most = 20L), ".")
  )))
  print(utils::head(x$sources, 10L), row.names = FALSE)
  if (nrow(x$sources) > 10L) cat("and", format_count(nrow(x$sources) - 10L), "more\n")
  invisible(x)
}

#' @rdname lrisk_shards
#' @export
coef.lrisk_shards <- function(object, ...) {
  handles[[object$id]]$coefficients
}

is_shards <- function(x) {
  inherits(x, "lrisk_shards")
}

is_loaded <- function(shards) {
  identical(handles[[shards$id]]$process, Sys.getpid())
}

describe_shards <- function(shards) {
  paste(count_of(nrow(shards$sources), "shard"), "on", count_of(shards$workers, "worker"))
}

check_shard_arguments <- function(cluster, sources, read) {
  if (!names_pool(cluster)) {
    abort_argument(
      "`cluster` must be \"mirai\" or come from parallel::makeCluster(), since its workers keep ",
      "the rows. It is ", describe_value(cluster), "."
    )
  }
  if (inherits(cluster, "miraiCluster")) {
    abort(
      paste(
        "A mirai cluster does not tie a node to a process, so it cannot keep shards. Call",
        "mirai::daemons(), and use `cluster = \"mirai\"`."
      ),
      "lrisk_bad_cluster"
    )
  }
  if (anyDuplicated(cluster)) abort_misrouted(anyDuplicated(cluster))
  listed <- is.atomic(sources) || (is.list(sources) && !is.data.frame(sources))
  if (length(sources) == 0L || !listed) {
    abort_argument(
      "`sources` must be a vector or list with one element a shard, such as file names, not ",
      describe_value(sources), "."
    )
  }
  if (missing(read) || !is.function(read)) {
    abort_argument("`read` must be a function that turns a source into rows, such as read.csv.")
  }
}

source_labels <- function(sources) {
  labels <- if (is.atomic(sources)) as.character(sources) else rep(NA, length(sources))
  named <- which(nzchar(names(sources)))
  labels[named] <- names(sources)[named]
  make.unique(ifelse(is.na(labels), paste("shard", seq_along(labels)), labels))
}

unsplit_list <- function(lists, worker) {
  do.call(c, lists)[order(order(worker))]
}

# A message of several writes can wait for TCP's delayed acknowledgement, which takes at least
# 40 ms. R writes 4 kB at a time, so this many numbers take a few writes.
probe_length <- 1024L
least_delay_seconds <- 0.035

warn_if_delayed <- function(handle) {
  round_trip <- function(size) {
    start <- proc.time()
    ask_workers(handle, "worker_echo", numeric(size))
    (proc.time() - start)[["elapsed"]]
  }
  short <- min(round_trip(0), round_trip(0))
  delayed <- function() round_trip(probe_length) > short + least_delay_seconds
  if (delayed() && delayed() && delayed()) {
    warn(
      paste(
        "Messages to the workers are held back for tens of milliseconds, which makes fits slow.",
        "Use \"mirai\", or set options(socketOptions = \"no-delay\") at both ends when you make",
        "the cluster; see ?lrisk_shards."
      ),
      "lrisk_slow_cluster"
    )
  }
}

worker_echo <- function(state, value) {
  value
}

worker_release <- function(state) {
  worker_finish(state)
  rm(list = state$id, envir = worker_states)
  rm(list = names(state), envir = state)
  gc()
  NULL
}
