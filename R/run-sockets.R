# The exchange with the workers of a socket cluster.
#
# parallel's own calls do not survive Ctrl-C, which a terminal sends to the workers too. It leaves
# replies unread, and a message that it cuts in two ends the worker or garbles the driver's next
# read. So the messages here are framed, and these rules hold:
#   * A message, once begun, is written whole and is read whole by the worker.
#   * A reply starts with its request's tag. The driver skips whatever comes before that.
#   * A worker does not reply if a later message is waiting. So a call that is left early need not
#     wait for its workers, and leaves nothing for the user's next call to read.

# The bytes in one write: few enough for a socket that is ready to take them at once.
write_size <- 32768
# The bytes in one read while looking for a tag, which is the size of R's own buffer.
scan_size <- 4096L
# The seconds in one wait, between which R checks the limits of setTimeLimit().
poll_seconds <- 0.2
# After this many seconds of silence, no reply to an abandoned request is still on its way.
quiet_seconds <- 0.5

is_socket_cluster <- function(cluster) {
  all(vapply(cluster, inherits, NA, c("SOCKnode", "SOCK0node")))
}

# R reuses the number of a closed connection.
is_connected <- function(node) {
  as.integer(node$con) %in% getAllConnections() &&
    identical(attr(node$con, "conn_id"), attr(getConnection(node$con), "conn_id"))
}

# Which nodes repeat an earlier one.
is_repeated_node <- function(cluster) {
  if (!is_socket_cluster(cluster)) {
    return(logical(length(cluster)))
  }
  duplicated(vapply(cluster, function(node) as.integer(node$con), 0L))
}

# The worker's side ----------------------------------------------------------------------------

# What parallel's loop on the worker evaluates for each request, with the driver's node in `master`.
# It uses base R alone, as lrisk may not be installed there.
serve_request <- quote({
  con <- dynGet("master")$con
  withCallingHandlers(interrupt = function(interrupt) tryInvokeRestart("resume"), {
    message <- unserialize(con)
    reply <- tryCatch(
      list(value = eval(message$request, baseenv())),
      error = function(error) list(failure = conditionMessage(error)),
      interrupt = function(interrupt) list(failure = "it was interrupted")
    )
    reply <- serialize(reply, NULL, xdr = message$xdr)
    reply <- c(message$tag, writeBin(as.double(length(reply)), raw(), endian = "big"), reply)
    if (!is.null(message$tag) && !socketSelect(list(con), timeout = 0)) writeBin(reply, con)
    # Takes an interrupt that is still pending, which would otherwise hit the next message.
    Sys.sleep(0)
  })
  # The loop sends no reply of its own to a call that was interrupted.
  signalCondition(structure(list(), class = c("interrupt", "condition")))
})

# The loop reads this with no guard against interrupts, so it has to fit in one read. R then acts on
# one only if it collects garbage meanwhile, which no message can rule out.
request_header <- serialize(connection = NULL, list(type = "EXEC", data = list(
  fun = "eval", args = list(utils::removeSource(serve_request), list(), baseenv())
)))

# The loop ignores a message of a type that it does not know.
cancel_message <- serialize(list(type = "lrisk"), NULL)

# On a worker: has the driver left the call that it is working for?
is_abandoned <- function() {
  master <- dynGet("master", NULL)
  inherits(master, c("SOCKnode", "SOCK0node")) && socketSelect(list(master$con), timeout = 0)
}

# The driver's side ----------------------------------------------------------------------------

# Runs with interrupts suspended, so that they come only while it waits for a socket.
exchange_on_sockets <- function(cluster, requests, respond) {
  stopped <- !vapply(cluster, is_connected, NA)
  if (any(stopped)) abort_workers(which(stopped), "the cluster has been stopped")
  workers <- which(lengths(requests) > 0L)
  channels <- Map(new_channel, cluster[workers], workers)
  on.exit(abandon_requests(Filter(awaits_reply, channels)))
  for (channel in channels) send_request(channel, requests[[channel$worker]])
  while (length(waiting <- Filter(awaits_reply, channels)) > 0L) {
    reply <- next_reply(waiting)
    request <- respond(reply$channel$worker, reply$value)
    if (!is.null(request)) send_request(reply$channel, request)
  }
}

notify_on_sockets <- function(cluster, requests) {
  hold_interrupts(for (worker in which(lengths(requests) > 0L)) {
    node <- cluster[[worker]]
    if (is_connected(node)) write_message(node$con, encode_request(node, requests[[worker]], NULL))
  })
}

# `tag` is that of the request whose reply is awaited, and `unread` has bytes that may begin it.
new_channel <- function(node, worker) {
  list2env(list(node = node, con = node$con, worker = worker, tag = NULL, unread = raw()))
}

awaits_reply <- function(channel) {
  !is.null(channel$tag)
}

# A request without a `tag` gets no reply.
encode_request <- function(node, request, tag) {
  xdr <- inherits(node, "SOCKnode")
  message <- list(type = "lrisk", request = request, tag = tag, xdr = xdr)
  c(request_header, serialize(message, NULL, xdr = xdr))
}

send_request <- function(channel, request) {
  tag <- new_tag()
  bytes <- encode_request(channel$node, request, tag)
  if (length(bytes) > write_size) {
    # A long write would block on a worker that is still busy, or is itself writing a stale reply.
    send_request(channel, TRUE)
    next_reply(list(channel))
  }
  channel$tag <- tag
  hold_interrupts(write_message(channel$con, bytes))
}

# A write to a worker that has died fails, which the next read shows. Any other error is a time
# limit, which expires once, and before a piece is written.
write_message <- function(con, bytes) {
  # Such a write would also make the user's stopCluster() fail.
  if (has_ended(con)) {
    return()
  }
  written <- 0
  write_rest <- function() {
    while (written < length(bytes)) {
      end <- min(written + write_size, length(bytes))
      writeBin(bytes[(written + 1):end], con)
      written <<- end
    }
  }
  tryCatch(write_rest(), warning = identity, error = function(error) {
    if (is_time_limit(error)) {
      tryCatch(write_rest(), warning = identity, error = identity)
      stop(error)
    }
  })
}

# Waits for a reply on any of the `channels`, and gives its `channel` and `value`.
next_reply <- function(channels) {
  cons <- lapply(channels, `[[`, "con")
  silence <- 0
  repeat {
    ready <- allowInterrupts(socketSelect(cons, timeout = poll_seconds))
    silence <- if (any(ready)) 0 else silence + poll_seconds
    if (silence > 0 && silence > socketTimeout(cons[[1L]])) {
      abort_workers(vapply(channels, `[[`, 0L, "worker"), "the cluster's `timeout` has passed")
    }
    for (channel in channels[ready]) {
      reply <- read_reply(channel, channels)
      if (!is.null(reply$failure)) abort_workers(channel$worker, reply$failure)
      if (!is.null(reply)) {
        return(list(channel = channel, value = reply$value))
      }
    }
  }
}

# Reads from a channel that is ready. Gives NULL until its reply has begun.
read_reply <- function(channel, channels) {
  arrived <- read_arrived(channel$con)
  if (length(arrived) == 0L) abort_ended(channel, channels)
  bytes <- c(channel$unread, arrived)
  # The tag and then a double, the size of the reply.
  prefix <- length(channel$tag) + 8L
  end <- grepRaw(channel$tag, bytes, fixed = TRUE) + prefix - 1L
  if (length(end) == 0L || end > length(bytes)) {
    channel$unread <- utils::tail(bytes, prefix)
    return(NULL)
  }
  size <- readBin(bytes[end - 7:0], "double", endian = "big")
  bytes <- bytes[-seq_len(end)]
  if (size > length(bytes)) bytes <- c(bytes, readBin(channel$con, "raw", size - length(bytes)))
  if (size > length(bytes)) abort_ended(channel, channels)
  channel$tag <- NULL
  channel$unread <- raw()
  unserialize(bytes)
}

# What can be read without waiting. If the socket was ready, nothing means that it has closed.
read_arrived <- function(con) {
  timeout <- socketTimeout(con, 0L)
  on.exit(socketTimeout(con, timeout))
  readBin(con, "raw", scan_size)
}

# Only for a socket on which no reply is wanted, since it reads.
has_ended <- function(con) {
  socketSelect(list(con), timeout = 0) && length(read_arrived(con)) == 0L
}

# Names every worker that has gone, since one failed machine takes several with it.
abort_ended <- function(channel, channels) {
  ended <- Filter(function(other) identical(other, channel) || has_ended(other$con), channels)
  abort_workers(
    vapply(ended, `[[`, 0L, "worker"), "its process has ended, perhaps for lack of memory"
  )
}

# Tells the workers not to reply, and discards the replies that were already on their way.
abandon_requests <- function(channels) {
  cons <- lapply(channels, `[[`, "con")
  if (length(cons) > 0L) {
    hold_interrupts({
      for (con in cons) write_message(con, cancel_message)
      while (length(cons) > 0L && any(ready <- socketSelect(cons, timeout = quiet_seconds))) {
        ready[ready] <- lengths(lapply(cons[ready], read_arrived)) == 0L
        cons <- cons[!ready]
      }
    })
  }
}

# Evaluates `code` to its end, and only then acts on an interrupt. suspendInterrupts() is not
# enough, since R lifts it while it waits for a socket.
hold_interrupts <- function(code) {
  held <- NULL
  hold <- function(interrupt) {
    held <<- interrupt
    tryInvokeRestart("resume")
  }
  # The outer handler takes an interrupt that lands while the inner one runs.
  suspendInterrupts(
    withCallingHandlers(withCallingHandlers(code, interrupt = hold), interrupt = hold)
  )
  if (!is.null(held)) {
    signalCondition(held)
    invokeRestart("abort")
  }
}
