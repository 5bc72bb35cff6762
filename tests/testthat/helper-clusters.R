# Worker processes on loopback, which stop when `env` ends.
local_cluster <- function(size = 2L, env = parent.frame(), type = "PSOCK") {
  skip_without_child()
  testthat::skip_if_not_installed("withr")
  withr::local_options(socketOptions = "no-delay")
  # A fork crashes if it collects a task that an earlier test of mirai has left.
  if (type == "FORK") gc()
  # Test processes that have set the same seed would draw the same port.
  cluster <- parallel::makeCluster(
    size, type, port = 11000L + Sys.getpid() %% 1000L,
    rscript_args = c("-e", shQuote("options(socketOptions='no-delay')"))
  )
  # A test may have stopped a worker itself.
  withr::defer(envir = env, for (k in seq_len(size)) {
    stopped <- try(parallel::stopCluster(cluster[k]), silent = TRUE)
    if (inherits(stopped, "try-error") && !is_closed(cluster[[k]]$con)) close(cluster[[k]]$con)
  })
  parallel::clusterCall(cluster, eval, call(".libPaths", .libPaths()))
  cluster
}

# mirai's daemons, which stop when `env` ends. Gives the value of `cluster` for them.
local_mirai <- function(size = 2L, env = parent.frame(), ...) {
  skip_without_child()
  testthat::skip_if_not_installed("withr")
  testthat::skip_if_not_installed("mirai", "2.7.0")
  mirai::daemons(size, ...)
  withr::defer(mirai::daemons(0L), env)
  on_workers("mirai", call(".libPaths", .libPaths()))
  "mirai"
}

# The value of `code` on each worker of a cluster, or on each daemon.
on_workers <- function(cluster, code) {
  if (identical(cluster, "mirai")) {
    mirai::everywhere(code)[]
  } else {
    parallel::clusterCall(cluster, eval, code)
  }
}

# Has the `workers`, or the one with this `process` id, run `action` in their `count`th call from
# now of the package's function `name`.
sabotage <- function(workers, name, count, action, process = quote(Sys.getpid())) {
  tracer <- bquote(if (assign("calls", globalenv()$calls + 1, globalenv()) == .(count)) .(action))
  on_workers(workers, bquote(if (Sys.getpid() == .(process)) {
    assign("calls", 0, globalenv())
    trace(.(name), quote(.(tracer)), print = FALSE, where = asNamespace("lrisk"))
  }))
}

# As the system does when memory runs out.
kill_self <- quote(tools::pskill(Sys.getpid(), tools::SIGKILL))

skip_without_signals <- function() {
  testthat::skip_on_cran()
  testthat::skip_on_os("windows")
}

worker_ids <- function(cluster) {
  unlist(on_workers(cluster, quote(Sys.getpid())))
}

seeded_replicates <- function(fit, reps, cluster = NULL) {
  withr::with_seed(1, lrisk_boot(fit, reps, cluster)$replicates)
}

# Five folds by label, and two penalties.
validate_cars <- function(cluster = NULL) {
  suppressWarnings(classes = "lrisk_grid_edge", lrisk_cv(
    dist ~ speed, datasets::cars, uniform(), c(1, 0), folds = rep(1:5, 10), cluster = cluster
  ))$points
}

# Ctrl-C in these processes, in this order.
interrupt_of <- function(processes) {
  bquote(tools::pskill(.(processes), tools::SIGINT))
}

# Work that must be cancelled, or not waited for. If it is, the test fails and does not hang.
endless_work <- call("{", quote(Sys.sleep(120)), kill_self)

# Ctrl-C from a worker, which `then` goes on.
lasting_interrupt_of <- function(processes, then = endless_work) {
  call("{", interrupt_of(processes), then)
}

is_interrupted <- function(code) {
  tryCatch({
    force(code)
    FALSE
  }, interrupt = function(signal) TRUE)
}

expect_interrupt <- function(code) {
  load_all_functions()
  testthat::expect_true(is_interrupted(code))
}

# A shell's background job may ignore them.
skip_without_interrupts <- function() {
  skip_without_signals()
  testthat::skip_if_not(message = "this process ignores interrupts", is_interrupted({
    eval(interrupt_of(Sys.getpid()))
    Sys.sleep(1)
  }))
}
