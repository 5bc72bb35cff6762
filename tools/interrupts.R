# Interrupts an R process at random moments while it uses two local workers, and checks its next
# call: a bootstrap, cross-validation or fit on shards.
#
#   Rscript tools/interrupts.R [COUNT [SEED [mirai | parallel]]]
#
# On mirai's daemons that call must be right, and so must one of the user's own. On a cluster from
# parallel it may instead be an error that asks for a new cluster, which is then made.
#
# It uses the installed lrisk. Half of the signals go to the driver alone, as from an IDE, and half
# to its process group with the workers, as from a terminal. Every third one is sent twice.

arguments <- commandArgs(TRUE)
count <- if (length(arguments) > 0L) as.integer(arguments[1L]) else 50L
set.seed(if (length(arguments) > 1L) as.integer(arguments[2L]) else 1L)
engine <- match.arg(if (length(arguments) > 2L) arguments[3L], c("mirai", "parallel"))

# The longest wait for the driver, after which it is taken to hang.
patience_ms <- 60000

# In the driver. The rows are many enough for messages to take several writes.
set_up <- function(engine) {
  library(lrisk)
  if (engine == "mirai") {
    mirai::daemons(2L)
    cluster <- "mirai"
    worker_ids <- function() sort(unlist(mirai::everywhere(Sys.getpid())[]))
  } else {
    for (node in globalenv()$cluster) close(node$con)
    options(socketOptions = "no-delay")
    cluster <- parallel::makeCluster(
      2L, rscript_args = c("-e", shQuote("options(socketOptions='no-delay')"))
    )
    worker_ids <- function() unlist(parallel::clusterEvalQ(cluster, Sys.getpid()))
  }
  simulate <- function(n) {
    x <- matrix(stats::rnorm(5 * n), n)
    data.frame(x, y = drop(x %*% 1:5) + stats::rt(n, 4))
  }
  set.seed(1)
  large <- simulate(40000)
  small <- simulate(300)
  shards <- suppressWarnings(lrisk_shards(cluster, split(large, 1:4), identity))
  fits <- lapply(list(large = large, small = small), function(data) lrisk_fit(y ~ ., data))
  validate <- function(data, cluster) {
    suppressWarnings(lrisk_cv(y ~ ., data, folds = 4, nlambda = 3, cluster = cluster))$points
  }
  long <- list(
    bootstrap = function() lrisk_boot(fits$large, 10, cluster),
    "cross-validation" = function() validate(large, cluster),
    shards = function() lrisk_fit(y ~ ., shards, extremile(2))
  )
  short <- function(kind, cluster, rows) {
    set.seed(2)
    switch(kind,
      bootstrap = lrisk_boot(fits$small, 20, cluster)$replicates,
      "cross-validation" = validate(small, cluster),
      shards = lrisk_fit(y ~ X1 + X2, rows)$objective
    )
  }
  expected <- sapply(names(long), short, NULL, large, simplify = FALSE)
  workers <- worker_ids()
  checks <- list(
    own = function(kind) identical(worker_ids(), workers),
    lrisk = function(kind) {
      tolerance <- if (kind == "shards") 1e-7 else 0
      isTRUE(all.equal(short(kind, cluster, shards), expected[[kind]], tolerance = tolerance))
    }
  )
  list2env(list(cluster = cluster, long = long, checks = checks), globalenv())
  workers
}

# In the driver. It creates `started`, and after the interrupt waits for any second one.
work_until_interrupted <- function(kind, started, signalled) {
  returned <- NULL
  tryCatch(
    {
      file.create(started)
      repeat get("long", globalenv())[[kind]]()
    },
    interrupt = function(interrupt) NULL
  )
  withCallingHandlers(interrupt = function(interrupt) invokeRestart("resume"), {
    returned <- Sys.time()
    while (!file.exists(signalled)) Sys.sleep(0.01)
    Sys.sleep(0.01)
  })
  returned
}

# In the driver: "right", "wrong", or "refused" if it is told to make a new cluster.
next_call <- function(kind, order) {
  tryCatch(
    {
      right <- vapply(get("checks", globalenv())[order], function(check) check(kind), NA)
      if (all(right)) "right" else "wrong"
    },
    lrisk_worker_failed = function(error) {
      if (grepl("Make a new cluster", conditionMessage(error))) "refused" else stop(error)
    }
  )
}

# processx starts the driver as the leader of a process group of its own.
driver <- callr::r_session$new(wait_timeout = patience_ms)
result <- function() {
  if (driver$poll_process(patience_ms) != "ready") stop("The driver hangs.")
  reply <- driver$read()
  if (!is.null(reply$error)) stop(reply$error)
  reply$result
}
in_driver <- function(f, ...) {
  driver$call(f, list(...))
  result()
}

interrupt_once <- function(kind, target, signals, order) {
  files <- tempfile(c("started", "signalled"))
  driver$call(work_until_interrupted, list(kind, files[1L], files[2L]))
  while (!file.exists(files[1L]) && driver$is_alive()) Sys.sleep(0.01)
  Sys.sleep(stats::runif(1L, 0, 0.8))
  kill <- paste0("kill -s INT -- ", if (target == "group") "-", driver$get_pid())
  sent <- Sys.time()
  system(paste(rep(kill, signals), collapse = sprintf("; sleep %.3f; ", stats::runif(1L, 0, 0.2))))
  file.create(files[2L])
  seconds <- as.double(result() - sent, units = "secs")
  outcome <- in_driver(next_call, kind, order)
  if (outcome == "refused") in_driver(set_up, engine)
  data.frame(kind, target, signals, seconds, outcome)
}

rounds <- tryCatch(finally = driver$kill_tree(), {
  workers <- in_driver(set_up, engine)
  groups <- system2("ps", c("-o", "pgid=", "-p", paste(workers, collapse = ",")), stdout = TRUE)
  stopifnot(as.integer(groups) == driver$get_pid())
  kinds <- rep_len(c("bootstrap", "cross-validation", "shards"), count)
  targets <- rep_len(c("driver", "group"), count)
  signals <- sample(rep_len(c(1L, 1L, 2L), count))
  # A call of lrisk could clear up for the user's, so each is sometimes the first.
  checks <- c("lrisk", if (engine == "mirai") "own")
  orders <- replicate(count, sample(checks), simplify = FALSE)
  do.call(rbind, Map(interrupt_once, kinds, targets, signals, orders))
})

rounds$right <- rounds$outcome == "right"
rounds$refused <- rounds$outcome == "refused"
print(stats::aggregate(
  cbind(rounds = 1, twice = signals > 1, right, refused) ~ kind + target, rounds, sum
))
cat(sprintf(
  "%d of %d right, %d refused. Seconds until the call had ended: median %.2f, most %.2f.\n",
  sum(rounds$right), count, sum(rounds$refused), stats::median(rounds$seconds), max(rounds$seconds)
))
quit(status = as.integer(any(rounds$outcome == "wrong")))
