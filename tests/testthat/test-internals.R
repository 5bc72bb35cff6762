# CRAN forbids the use of what another package does not export, by any means.

# These get at a namespace, or at the variables of another package's calls.
back_doors <- c(
  ":::", "asNamespace", "getNamespace", ".getNamespace", "getFromNamespace", "getAnywhere",
  "getNamespaceInfo", "assignInNamespace", "unlockBinding", "dynGet", "sys.frame", "sys.frames",
  ".Internal"
)

# Every call in `code`, also those that are quoted, in lists or in the defaults of arguments.
calls_in <- function(code) {
  if (is.function(code) && !is.primitive(code)) code <- list(formals(code), body(code))
  if (is.call(code) || is.list(code) || is.expression(code)) {
    c(if (is.call(code)) list(code), unlist(lapply(as.list(unclass(code)), calls_in)))
  }
}

opens_back_door <- function(call) {
  # call("f", x) and do.call("f", x) count as f(x).
  built <- deparse1(call[[1L]]) %in% c("call", "do.call") && is.character(call[[2L]])
  parts <- if (built) as.list(call)[-1L] else as.list(call)
  name <- sub("^(base|utils)::", "", if (built) parts[[1L]] else deparse1(parts[[1L]]))
  target <- if (length(parts) > 1L) deparse1(parts[[2L]]) else ""
  (name %in% back_doors && target != "\"lrisk\"") ||
    (name == "environment" && grepl("^[[:alnum:].]+::[[:alnum:]._]+$", target)) ||
    (name %in% c("$", "[[") && startsWith(target, "loadNamespace("))
}

back_doors_in <- function(code) {
  vapply(Filter(opens_back_door, calls_in(code)), deparse1, "", USE.NAMES = FALSE)
}

test_that("the search finds each way into another package", {
  ways <- expression(
    parallel:::sendCall, asNamespace("parallel"), utils::getFromNamespace("sendCall", "parallel"),
    quote(dynGet("master")), call("getNamespace", name), environment(parallel::clusterApply),
    loadNamespace("parallel")$sendCall, function(x = sys.frame(1)) x
  )
  for (way in ways) expect_length(back_doors_in(way), 1L)
  expect_length(back_doors_in(quote(asNamespace("lrisk")$f(parallel::clusterApply))), 0L)
})

test_that("no code reaches an unexported part of another package", {
  found <- Filter(length, lapply(as.list(asNamespace("lrisk")), back_doors_in))
  expect_length(found, 0L)
})
