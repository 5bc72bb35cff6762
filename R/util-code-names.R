# Which names a piece of code may look up outside itself. A name counts as local only where it has
# certainly been assigned.

# These read the variable that their first argument names.
variable_lookups <- c("get", "get0", "mget", "exists", "dynGet")

# Through these, code can read a variable whose name it does not show.
indirect_readers <- c(
  variable_lookups, "eval", "evalq", "eval.parent", "eval_tidy", "as.formula", "reformulate",
  "do.call", "match.fun", "environment", "parent.env", "parent.frame", "sys.frame", "sys.frames",
  "as.environment", "topenv", "globalenv", "glue", "glue_data", "str_glue", "str_interp"
)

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
#   fields                 the names after its `$` and `@`
#   strings, numbers       its constants, which may name a function or choose an element of a list
code_names <- function(code) {
  found <- list2env(no_names)
  walk_code(code, character(), found)
  as.list(found)
}

no_names <- list(
  variables = character(), functions = character(), fields = character(), strings = character(),
  numbers = numeric()
)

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
  } else if (is.numeric(code) && length(code) == 1L) {
    add_names(found, "numbers", code)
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
  if (any(name == indirect_readers)) note_lookup(name, parts, found)
  switch(name,
    "::" = ,
    ":::" = NULL,
    "$" = ,
    "@" = {
      walk_code(parts[[1L]], locals, found)
      add_names(found, "fields", as.character(parts[[2L]]))
    },
    "function" = walk_parts(parts[1:2], c(locals, names(parts[[1L]])), found),
    "for" = {
      walk_code(parts[[2L]], locals, found)
      walk_code(parts[[3L]], c(locals, as.character(parts[[1L]])), found)
    },
    "{" = for (i in seq_along(parts)) {
      walk_code(parts[[i]], locals, found)
      locals <- c(locals, assigned_names(parts[[i]]))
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

# The names that a statement assigns, whichever way it runs.
assigned_names <- function(statement) {
  operator <- called_name(statement)
  parts <- as.list(statement)[-1L]
  if (operator %in% c("<-", "=") && is.name(parts[[1L]])) {
    c(as.character(parts[[1L]]), assigned_names(parts[[2L]]))
  } else if (operator == "{") {
    unlist(lapply(parts, assigned_names))
  } else if (operator == "if" && length(parts) == 3L) {
    intersect(assigned_names(parts[[2L]]), assigned_names(parts[[3L]]))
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

# get("k") reads the variable `k`.
note_lookup <- function(name, arguments, found) {
  add_names(found, "functions", name)
  if (name %in% variable_lookups && length(arguments) > 0L && is.character(arguments[[1L]])) {
    add_names(found, "variables", arguments[[1L]])
  }
}

# Whether code with these code_names() can read variables that it does not name.
computes_names <- function(names) {
  any(c(names$functions, names$variables) %in% indirect_readers)
}

# `expr`, with what it names in place of each get(name) and eval(code).
resolve_lookups <- function(expr, data, env) {
  if (!is.call(expr) || called_name(expr) == "function") {
    return(expr)
  }
  if (called_name(expr) %in% c("get", "eval") && length(expr) == 2L) {
    target <- try_or(eval(expr[[2L]], data, env))
    if (is.language(target)) {
      return(target)
    }
    if (called_name(expr) == "get" && is.character(target)) {
      return(as.name(target))
    }
  }
  as.call(lapply(expr, resolve_lookups, data, env))
}

# A function written inside an expression refers to the text of the whole file that it is in.
without_source <- function(expr) {
  if (is.call(expr) && any(c("function", "{") %in% all.names(expr))) {
    for (j in which(vapply(as.list(expr), is.call, NA))) expr[[j]] <- without_source(expr[[j]])
    if (called_name(expr) == "function") expr[4L] <- list(NULL)
    if (called_name(expr) == "{") attributes(expr) <- NULL
  }
  expr
}
