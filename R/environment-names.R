# Which names a piece of code may look up outside itself. The answer errs towards too many: a name
# counts as local only where it has certainly been assigned.

# These read a variable or run code that their first argument names.
variable_lookups <- c("get", "get0", "mget", "exists", "eval", "eval.parent", "as.formula")
function_lookups <- c("do.call", "match.fun")
name_lookups <- c(variable_lookups, function_lookups)
# Through these, code can read any variable: where it was written, or where it was called.
scope_accessors <- c(
  "environment", "parent.env", "as.environment", "topenv", "reformulate", "eval_tidy", "glue"
)
caller_accessors <- c("parent.frame", "eval.parent", "sys.frame", "sys.frames", "dynGet")

# The variables that an expression reads, without the names after `$` or a function's arguments.
expression_variables <- function(expr) {
  if (any(c("$", "@", "::", ":::", "function") %in% all.names(expr))) {
    code_names(expr)$variables
  } else {
    all.vars(expr)
  }
}

# A list of:
#   variables, functions   the names that `code` reads, and those that it calls
#   strings                its text constants, any of which may name a function
#   lookups                its calls to any of the `name_lookups` that compute a name
code_names <- function(code) {
  found <- new.env()
  walk_code(code, character(), found)
  list(
    variables = as.character(found$variables), functions = as.character(found$functions),
    strings = as.character(found$strings), lookups = found$lookups
  )
}

add_names <- function(found, field, names) {
  found[[field]] <- unique.default(c(found[[field]], names))
}

walk_code <- function(code, locals, found) {
  if (is.name(code)) {
    name <- as.character(code)
    if (startsWith(name, "..")) name <- sub("^[.][.][0-9]+$", "...", name)
    if (nzchar(name) && !name %in% locals) add_names(found, "variables", name)
  } else if (is.character(code)) {
    add_names(found, "strings", code)
  } else if (is.call(code)) {
    walk_call(code, locals, found)
  } else if (is.pairlist(code) || is.expression(code)) {
    walk_parts(code, locals, found)
  }
}

walk_parts <- function(parts, locals, found) {
  lapply(parts, walk_code, locals, found)
}

walk_call <- function(call, locals, found) {
  # A call skips a local that is not a function, so its name always counts.
  if (is.name(call[[1L]])) {
    add_names(found, "functions", as.character(call[[1L]]))
  } else {
    walk_code(call[[1L]], locals, found)
  }
  name <- called_name(call)
  parts <- as.list(call)[-1L]
  if (any(name == name_lookups)) note_lookup(call, locals, found)
  if (any(name == scope_accessors, name == caller_accessors)) add_names(found, "functions", name)
  switch(name,
    "::" = ,
    ":::" = NULL,
    "$" = ,
    "@" = walk_parts(parts[1L], locals, found),
    "function" = walk_parts(parts[1:2], c(locals, names(parts[[1L]])), found),
    "for" = {
      walk_code(parts[[2L]], locals, found)
      walk_code(parts[[3L]], c(locals, as.character(parts[[1L]])), found)
    },
    "{" = for (i in seq_along(parts)) {
      walk_code(parts[[i]], locals, found)
      locals <- c(locals, assigned_name(parts[[i]]))
    },
    "=" = ,
    "<-" = {
      if (is.call(parts[[1L]])) walk_target(parts[[1L]], locals, found)
      walk_code(parts[[2L]], locals, found)
    },
    "<<-" = {
      walk_target(parts[[1L]], character(), found)
      walk_code(parts[[2L]], locals, found)
    },
    walk_parts(parts, locals, found)
  )
}

# The name of a call's function, without its package, or "".
called_name <- function(call) {
  head <- if (is.call(call)) call[[1L]]
  if (is.call(head) && called_name(head) %in% c("::", ":::")) head <- head[[3L]]
  if (is.name(head)) as.character(head) else ""
}

assigned_name <- function(statement) {
  if (called_name(statement) %in% c("<-", "=") && is.name(statement[[2L]])) {
    as.character(statement[[2L]])
  }
}

# f(x) <- value reads `x` and calls `f<-`.
walk_target <- function(target, locals, found) {
  walk_code(target, locals, found)
  while (is.call(target) && length(target) > 1L) {
    add_names(found, "functions", paste0(called_name(target), "<-"))
    target <- target[[2L]]
  }
}

note_lookup <- function(call, locals, found) {
  target <- lookup_target(call)
  of_function <- called_name(call) %in% function_lookups
  # What load() names is made by the call itself.
  written_out <- called_name(target) %in% c("quote", "expression", "function", "::", "~", "load")
  # capture_value() follows the text that an outside variable holds.
  outside <- is.name(target) && !as.character(target) %in% locals
  if (is.character(target) && called_name(call) != "as.formula") {
    add_names(found, if (of_function) "functions" else "variables", target)
  } else if (!written_out && !(of_function && outside)) {
    found$lookups <- c(found$lookups, list(call))
  }
}

# The argument that says what to look up.
lookup_target <- function(call) {
  parts <- as.list(call)[-1L]
  given <- if (is.null(names(parts))) character(length(parts)) else names(parts)
  place <- c(which(given %in% c("x", "expr", "what", "FUN", "object")), which(!nzchar(given)))
  if (length(place) > 0L) parts[[place[1L]]]
}

# Whether code with these code_names() can read variables that it does not name.
reads_unnamed <- function(names) {
  length(names$lookups) > 0L || any(names$functions %in% c(scope_accessors, caller_accessors)) ||
    any(names$variables %in% variable_lookups)
}
