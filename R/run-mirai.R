# Calls to the daemons of mirai, which carries messages, cancels work and notices deaths.
#
# mirai cannot address one daemon. A job goes to whichever is free. A request for certain workers
# goes to all, by everywhere(), and each daemon finds its own number and its own part in it.

# race_mirai() has no timeout, so the queue is polled, at this interval, until it is empty.
poll_seconds <- 0.001
# Ample time for a task to pass from this thread to the dispatcher's.
handover_seconds <- 0.1

new_daemons_remedy <- "Start new daemons with mirai::daemons()."

# Tells a daemon from all others, on any machine: the name of its tempdir() is random.
daemon_id <- quote(paste(Sys.getpid(), tempdir()))

check_daemons <- function() {
  if (!requireNamespace("mirai", quietly = TRUE) || utils::packageVersion("mirai") < "2.7.0") {
    abort_argument("`cluster = \"mirai\"` needs the package mirai, 2.7.0 or later. Install it.")
  }
  if (count_daemons() == 0L) {
    abort(
      paste(
        "`cluster = \"mirai\"` needs daemons, and none is connected. Start some, as with",
        "mirai::daemons(2), or wait for the remote ones."
      ),
      "lrisk_bad_cluster"
    )
  }
  if (!has_dispatcher()) {
    abort(
      "`cluster = \"mirai\"` needs mirai's dispatcher. Leave out `dispatcher = FALSE` and `sync`.",
      "lrisk_bad_cluster"
    )
  }
}

count_daemons <- function() {
  if (mirai::daemons_set()) mirai::info()[["connections"]] else 0L
}

# Only a dispatcher counts tasks.
has_dispatcher <- function() {
  mirai::daemons_set() && !is.na(mirai::info()[["awaiting"]])
}

# The pool of the daemons that are connected now: their ids.
daemon_pool <- function() {
  ids <- lapply(ask_everywhere(call("list", id = daemon_id)), daemon_reply)
  structure(vapply(ids, `[[`, "", "id"), class = "lrisk_daemons")
}

is_daemon_pool <- function(pool) {
  inherits(pool, "lrisk_daemons")
}

# As call_workers().
call_daemons <- function(pool, request, each, workers) {
  replies <- ask_everywhere(addressed_request(pool, request, each, workers))
  answered <- Filter(Negate(mirai::is_error_value), replies)
  places <- match(unclass(pool)[workers], vapply(answered, `[[`, "", "id"))
  if (anyNA(places)) {
    errors <- Filter(mirai::is_error_value, replies)
    reason <- if (length(errors) > 0L) {
      describe_error_value(errors[[1L]])
    } else {
      "its process has ended, or is not in mirai's current compute profile"
    }
    abort_workers(workers[is.na(places)], reason, new_daemons_remedy)
  }
  reply_values(answered[places], workers, new_daemons_remedy)
}

# As call_workers(), but nothing waits for the replies.
notify_daemons <- function(pool, request, each, workers) {
  send_everywhere(addressed_request(pool, request, each, workers))
}

# An expression for all daemons, on which only the `workers` evaluate the `request`.
addressed_request <- function(pool, request, each, workers) {
  # The parts of a superquantile's round are all the same, and then travel once.
  same <- all(vapply(each, identical, NA, each[[1L]]))
  bquote({
    id <- .(daemon_id)
    place <- match(id, .(unclass(pool)[workers]))
    c(list(id = id), if (!is.na(place)) {
      worker <- .(workers)[place]
      own <- .(if (same) call("quote", each[[1L]]) else call("[[", each, quote(place)))
      .(reply_to(request))
    })
  })
}

# What the user has left in a daemon's workspace must not mask base R.
in_base <- function(expression) {
  call("evalq", expression, list(), baseenv())
}

# everywhere() holds each daemon back until all have their task. So it must not be left half sent,
# nor be cancelled while part of it is queued: the daemons would take no further work.
send_everywhere <- function(expression) {
  if (!has_dispatcher() || count_daemons() == 0L) {
    abort_workers(integer(), "the daemons have been stopped", new_daemons_remedy)
  }
  expression <- in_base(expression)
  unclass(suspendInterrupts(mirai::everywhere(expression)))
}

cancel_everywhere <- function(tasks) {
  if (mirai::unresolved(tasks)) {
    Sys.sleep(handover_seconds)
    if (mirai::info()[["awaiting"]] == 0L) mirai::stop_mirai(tasks)
  }
}

# Each daemon's value or error value, in no set order.
ask_everywhere <- function(expression) {
  tasks <- list()
  on.exit(cancel_everywhere(tasks))
  suspendInterrupts(tasks <- send_everywhere(expression))
  waiting <- tasks
  while (length(waiting) > 0L) waiting <- waiting[-await_first(waiting)]
  mirai::collect_mirai(tasks)
}

# The place of the first of the `tasks` to end. mirai would keep a task for ever that no daemon is
# left to take, in case one joins.
await_first <- function(tasks) {
  while (all(vapply(tasks, mirai::unresolved, NA))) {
    load <- mirai::info()
    queued <- load[["awaiting"]] > 0L
    working <- load[["executing"]] > 0L
    if (working && !queued) break
    if (queued && !working) abort_workers(integer(), process_ended, new_daemons_remedy)
    Sys.sleep(poll_seconds)
  }
  mirai::race_mirai(tasks)
}

# As feed_workers(). A daemon gets another job as soon as it has finished one.
feed_daemons <- function(request, jobs, respond) {
  running <- list()
  on.exit(mirai::stop_mirai(lapply(running, `[[`, "task")))
  start <- function(job) {
    scope <- list(worker = NA_integer_, own = job)
    expression <- call("evalq", reply_to(request), scope, baseenv())
    suspendInterrupts({
      task <- mirai::mirai(expression)
      running <<- c(running, list(list(job = job, task = task)))
    })
  }
  for (job in jobs) start(job)
  while (length(running) > 0L) {
    first <- await_first(lapply(running, `[[`, "task"))
    ended <- running[[first]]
    running[[first]] <- NULL
    job <- respond(ended$job, daemon_reply(mirai::collect_mirai(ended$task))$value)
    if (!is.null(job)) start(job)
  }
}

# The `reply` of a daemon whose place is not known, unless it is a failure.
daemon_reply <- function(reply) {
  reason <- if (mirai::is_error_value(reply)) describe_error_value(reply) else reply$failure
  if (!is.null(reason)) {
    abort_workers(integer(), reason, "Another call will use the daemons that are left.")
  }
  reply
}

describe_error_value <- function(value) {
  if (mirai::is_mirai_interrupt(value)) {
    "it was interrupted"
  } else if (mirai::is_mirai_error(value)) {
    conditionMessage(value)
  } else {
    process_ended
  }
}
