# Cuts the lists and environments that code reads down to the elements that it needs, so that
# `cfg$cutoff` does not keep `cfg$token`.
#
# Code can hand a list on to other code, so which elements it needs cannot be read off its text. The
# text only gives candidates, at two levels. A cut is accepted if the code then gives the same
# results, and otherwise the list is kept whole. An environment is never kept whole.

# What a container keeps: the elements that the code names by `$`, `@` or a string; also those that
# any of its symbols or numbers could choose; or all of them.
cut_levels <- c("named", "mentioned", "whole")

keep_whole <- function(path) {
  "whole"
}

#' The least copy with which code gives the same results
#'
#' @param copy A function of a capture that gives a copy of the code's environment or functions.
#' @param outcome A function that runs the code from such a copy, or from the `original`.
#' @param original An environment or a list of functions: what is copied.
#' @return A capture; see `run_capture()`. It `computes` too if no copy gives the same results.
#' @noRd
least_capture <- function(copy, outcome, original) {
  strict <- run_capture(copy, function(path) "named")
  if (length(strict$cut) == 0L) {
    return(strict)
  }
  expected <- code_outcome(outcome, original)
  works <- function(capture) identical(code_outcome(outcome, capture$value), expected)
  if (is.character(expected)) {
    # Code that fails shows nothing of what it needs.
    return(run_capture(copy, keep_whole))
  }
  if (works(strict)) {
    return(strict)
  }
  best <- cut_one_by_one(copy, works)
  if (is.null(best)) {
    best <- strict
    best$computes <- TRUE
  }
  best
}

# NULL if the code does not work even with every list whole.
cut_one_by_one <- function(copy, works) {
  levels <- list()
  choose <- function(path) if (is.null(levels[[path]])) "whole" else levels[[path]]
  best <- run_capture(copy, choose)
  if (!works(best)) {
    return(NULL)
  }
  while (length(open <- setdiff(best$containers, names(levels))) > 0L) {
    for (level in cut_levels) {
      levels[[open[1L]]] <- level
      trial <- if (level != "whole") run_capture(copy, choose) else best
      if (level == "whole" || works(trial)) break
    }
    best <- trial
  }
  best
}

# The fingerprint of the list of vectors that `outcome(source)` gives, or the message of its error.
# Code that draws random numbers gets the same ones each time, and the user's seed is left alone.
code_outcome <- function(outcome, source) {
  tryCatch(
    fingerprint(with_stream(fixed_stream, suppressMessages(suppressWarnings(outcome(source))))),
    error = function(error) if (is_time_limit(error)) stop(error) else conditionMessage(error)
  )
}

cut_level <- function(path, capture) {
  if (is.null(path)) {
    return("whole")
  }
  capture$containers <- union(capture$containers, path)
  capture$choose(path)
}

# Marks the elements that a `level` keeps. `labels` has their names, or "". If none is named, those
# that are mentioned count, unless the level holds `strictly`.
wanted_elements <- function(labels, level, capture, strictly) {
  words <- capture$words
  wanted <- labels %in% c(words$fields, words$strings) & nzchar(labels)
  if (level == "named" && (any(wanted) || strictly)) {
    return(wanted)
  }
  wanted | labels %in% c(words$variables, words$functions) | seq_along(labels) %in% words$numbers
}

element_path <- function(path, label) {
  if (!is.null(path)) paste0(path, "$", label)
}

copy_environment <- function(env, path, capture) {
  if (is_fixed(env) || capture$travels && identical(env, globalenv())) {
    return(env)
  }
  copy <- known_copy(env, capture)
  if (!is.null(copy)) {
    return(copy)
  }
  copy <- new.env(parent = topenv(env, NULL))
  remember_copy(env, copy, capture)
  labels <- names(env)
  if (!capture$travels) {
    # The elements of an environment have no places for a number to choose.
    words <- capture$words[c("fields", "strings", "variables", "functions")]
    if (cut_level(path, capture) == "named") words <- words[c("fields", "strings")]
    labels <- intersect(labels, unlist(words))
    if (length(labels) < length(env)) capture$cut <- c(capture$cut, toString(path))
  }
  for (label in labels) copy_variable(label, element_path(path, label), env, copy, capture)
  `oldClass<-`(copy, oldClass(env))
}

# A named vector is cut only if the code names some of its elements.
copy_vector <- function(x, path, capture) {
  has_parts <- !is.null(names(x)) && is.null(dim(x)) && cut_level(path, capture) == "named"
  wanted <- if (has_parts) wanted_elements(names(x), "named", capture, strictly = TRUE)
  if (any(wanted) && !all(wanted)) {
    capture$cut <- c(capture$cut, path)
    x[!wanted] <- NA
    names(x)[!wanted] <- ""
  }
  if (is_name_vector(x) && !is.null(path)) note_words(capture, list(strings = c(unclass(x))))
  x
}

# A list, or the slots of an S4 object. What is cut leaves NA in its place, so that code which does
# read it gives a missing value and not a wrong one.
copy_container <- function(value, path, capture) {
  is_container <- any(is.list(value), isS4(value))
  if (!is_container || inherits(value, c("classRepresentation", "cluster"))) {
    return(value)
  }
  parts <- if (isS4(value)) object_slots(value) else lapply(unclass(value), identity)
  labels <- if (is.null(names(parts))) character(length(parts)) else names(parts)
  level <- cut_level(path, capture)
  wanted <- if (level != "whole") wanted_elements(labels, level, capture, is.data.frame(value))
  # A list of which nothing is named is a table of keys, any of which new rows may ask for.
  if (level == "whole" || !any(wanted, is.data.frame(value))) {
    return(copy_whole(value, parts, capture))
  }
  paths <- element_path(path, ifelse(nzchar(labels), labels, seq_along(labels)))
  parts[wanted] <- Map(copy_value, parts[wanted], paths[wanted], list(capture))
  parts[!wanted] <- list(NA)
  if (!all(wanted)) capture$cut <- c(capture$cut, path)
  labels[!wanted] <- ""
  if (isS4(value)) with_slots(value, parts) else list_like(value, parts, labels)
}

# The `parts` in the shape and class of the list `value`, without its other attributes.
list_like <- function(value, parts, labels) {
  if (inherits(value, "data.table")) parts <- unshared(parts)
  structure(
    parts, names = labels, dim = attr(value, "dim"), class = oldClass(value),
    row.names = if (is.data.frame(value)) .set_row_names(nrow(value))
  )
}

copy_whole <- function(value, parts, capture) {
  # The package's own results were captured when they were made.
  if (any(startsWith(class(value), "lrisk_"))) {
    return(value)
  }
  if (inherits(value, "data.table")) {
    return(unshared(value))
  }
  copies <- lapply(parts, copy_value, NULL, capture)
  if (identical(copies, parts)) {
    value
  } else if (isS4(value)) {
    with_slots(value, copies)
  } else {
    `attributes<-`(copies, attributes(value))
  }
}

object_slots <- function(object) {
  slots <- attributes(object)
  slots[names(slots) != "class"]
}

with_slots <- function(object, slots) {
  for (name in names(slots)) attr(object, name) <- slots[[name]]
  object
}

# A copy that shares no memory with `x`. A data.table's columns can be changed in place.
unshared <- function(x) {
  unserialize(serialize(x, NULL, xdr = FALSE))
}
