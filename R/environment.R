# A formula's or a function's environment can be a whole function frame, and its variables can
# change. A fit keeps a copy of the values that its code may use, so that it saves small and
# predicts the same in any later session. Where the code could read any variable, all are kept.
#
# Each of the user's environments has one copy, whose parent is the copy of its parent. The
# parent of the workspace's copy holds what was found in attached packages. A `capture` is an
# environment that records the work:
#   originals, copies   the environments met so far, and their copies
#   whole               those of them whose every binding is kept
#   has_values          TRUE once any value has been copied
#   caller              where the outermost code was written
#   reads_caller        TRUE if a function may read any variable from there
#   pin_workspace       TRUE if `.GlobalEnv` is to mean the workspace's copy. For code that runs on
#                       workers it means their own.

workspace_names <- c(".GlobalEnv", "globalenv")

# A longer character vector is taken to be data, and not searched for the names of functions.
max_function_names <- 100L

new_capture <- function() {
  list2env(list(pin_workspace = TRUE), parent = emptyenv())
}

# An environment in which an expression with these code_names() means what it now does in `env`. The
# user's own values are bound in it directly, with the `constants`, a named list.
capture_environment <- function(names, env, constants = list()) {
  if (length(unlist(names)) + length(constants) == 0L) {
    return(new.env(parent = topenv(env, NULL)))
  }
  capture <- new_capture()
  capture$caller <- env
  kept <- new.env(parent = capture_scope(names, env, capture))
  if (isTRUE(capture$has_values)) lift_values(names, env, capture, kept)
  list2env(lapply(constants, capture_value, env, capture), kept)
}

# Binds in `kept` the copies of the user's values that these `names` stand for in `env`.
lift_values <- function(names, env, capture, kept) {
  scopes <- user_scopes(env)
  whole <- reads_unnamed(names) || isTRUE(capture$reads_caller)
  wanted <- list(
    "function" = function_names(names, scopes),
    any = if (whole) visible_names(scopes) else names$variables
  )
  for (mode in c("function", "any")) {
    for (name in setdiff(wanted[[mode]], "...")) {
      home <- find_binding(name, scopes, mode)
      copy <- if (!is.null(home)) environment_copy(home, capture)
      if (name %in% names(copy)) kept[[name]] <- copy[[name]]
    }
  }
}

capture_function <- function(f, capture) {
  env <- environment(f)
  if (typeof(f) != "closure" || is_fixed(env)) {
    return(f)
  }
  if (is.null(capture$caller)) capture$caller <- env
  names <- code_names(call("function", formals(f), body(f)))
  with_environment(f, capture_scope(names, env, capture))
}

# Source references hold the text of a whole file.
with_environment <- function(f, env) {
  if (!isS4(f)) {
    attributes <- attributes(f)
    f <- utils::removeSource(f)
    attributes(f) <- attributes[names(attributes) != "srcref"]
  }
  environment(f) <- env
  f
}

# Keeps what code with these `names` may read from `env`, and gives the environment to run it in.
capture_scope <- function(names, env, capture) {
  scopes <- user_scopes(env)
  keep_names(names$variables, scopes, "any", capture)
  keep_names(function_names(names, scopes), scopes, "function", capture)
  if (reads_unnamed(names)) lapply(scopes, keep_all, capture)
  # A function that a package made, as Vectorize() does, looks to its caller only for its arguments.
  looks_up <- any(names$functions %in% caller_accessors)
  if (looks_up && identical(topenv(env), topenv(capture$caller))) {
    capture$reads_caller <- TRUE
    lapply(user_scopes(capture$caller), keep_all, capture)
  }
  copy <- environment_copy(env, capture)
  names_workspace <- any(c(names$variables, names$functions) %in% workspace_names)
  if (names_workspace && isTRUE(capture$pin_workspace)) {
    workspace <- keep_all(globalenv(), capture)
    getter <- as.function(list(call("identity", workspace)), baseenv())
    copy <- list2env(list(.GlobalEnv = workspace, globalenv = getter), parent = copy)
  }
  copy
}

# Packages are the same in every session.
is_fixed <- function(env) {
  isNamespace(env) || identical(env, emptyenv()) || is_attached_package(env)
}

is_attached_package <- function(env) {
  identical(env, baseenv()) ||
    (startsWith(environmentName(env), "package:") && isNamespaceLoaded(package_name(env)))
}

package_name <- function(env) {
  sub("^package:", "", environmentName(env))
}

# `env` and its parents, as far as the workspace or a package.
user_scopes <- function(env) {
  if (identical(env, globalenv())) {
    list(env)
  } else if (is_fixed(env)) {
    list()
  } else {
    c(list(env), user_scopes(parent.env(env)))
  }
}

visible_names <- function(scopes) {
  as.character(unlist(lapply(scopes, names)))
}

# What code with these `names` may call, with the user's names that could be S3 methods of that.
function_names <- function(names, scopes) {
  visible <- visible_names(scopes)
  found <- c(names$functions, names$strings)
  for (generic in c(names$functions, names$variables)) {
    found <- c(found, visible[startsWith(visible, paste0(generic, "."))])
  }
  possible_names(found)
}

# R's limit on the length of a name.
max_name_bytes <- 10000L

possible_names <- function(text) {
  text[!is.na(text) & nzchar(text) & nchar(text, "bytes") <= max_name_bytes & validEnc(text)]
}

environment_copy <- function(env, capture) {
  for (i in seq_along(capture$originals)) {
    if (identical(capture$originals[[i]], env)) {
      return(capture$copies[[i]])
    }
  }
  if (identical(env, globalenv())) {
    parent <- new.env(parent = env)
  } else if (is_fixed(env)) {
    return(env)
  } else {
    parent <- environment_copy(parent.env(env), capture)
  }
  copy <- new.env(parent = parent)
  capture$originals <- c(capture$originals, env)
  capture$copies <- c(capture$copies, copy)
  copy
}

# The first of the `scopes` that binds `name` to a value of this `mode`, or NULL.
find_binding <- function(name, scopes, mode) {
  for (scope in scopes) {
    if (exists(name, scope, inherits = FALSE)) {
      if (mode == "any" || is.function(bound_value(name, scope)[[1L]])) {
        return(scope)
      }
    }
  }
  NULL
}

# A list of the value, or NULL for an argument that is missing or cannot be evaluated.
bound_value <- function(name, env) {
  tryCatch(
    list(suppressWarnings(if (name == "...") eval(quote(list(...)), env) else get(name, env))),
    error = function(error) NULL
  )
}

keep_names <- function(names, scopes, mode, capture) {
  if (length(names) == 0L || length(scopes) == 0L) {
    return()
  }
  sees_workspace <- identical(scopes[[length(scopes)]], globalenv())
  attached <- if (sees_workspace) parent.env(environment_copy(globalenv(), capture))
  for (name in names) {
    home <- find_binding(name, scopes, mode)
    if (!is.null(home)) {
      keep_binding(name, home, capture)
    } else if (sees_workspace && !exists(name, attached, inherits = FALSE)) {
      keep_attached(name, mode, capture, attached)
    }
  }
}

# Binds `name` in the copy of `home`.
keep_binding <- function(name, home, capture, copy = environment_copy(home, capture)) {
  if (exists(name, copy, inherits = FALSE)) {
    return()
  }
  capture$has_values <- TRUE
  # The placeholder ends the search when a function calls itself.
  copy[[name]] <- NULL
  active <- bindingIsActive(name, home)
  value <- if (active) list(activeBindingFunction(name, home)) else bound_value(name, home)
  value <- lapply(value, capture_value, home, capture)
  rm(list = name, envir = copy)
  if (length(value) == 0L) {
    return()
  }
  if (active) {
    makeActiveBinding(name, value[[1L]], copy)
  } else if (name == "...") {
    list2env(as.list(do.call(dots_frame, value[[1L]], TRUE, baseenv()), all.names = TRUE), copy)
  } else {
    copy[[name]] <- value[[1L]]
  }
}

dots_frame <- function(...) {
  list(...)
  environment()
}

# Another session may not have attached the package, or may mask its function. That is kept as a
# reference to the package, so that it is small and follows the package's version.
keep_attached <- function(name, mode, capture, copy) {
  value <- get0(name, globalenv(), mode)
  if (is.primitive(value)) {
    # Operators and keywords are taken to mean the same everywhere.
    if (make.names(name) == name) copy[[name]] <- value
    return()
  }
  if (name %in% workspace_names || !exists(name, globalenv(), mode = mode)) {
    return()
  }
  home <- parent.env(globalenv())
  while (!exists(name, home, mode = mode, inherits = FALSE)) home <- parent.env(home)
  if (is_attached_package(home) && typeof(home[[name]]) == "closure") {
    reference <- call("get", name, call("asNamespace", package_name(home)))
    makeActiveBinding(name, as.function(list(reference), baseenv()), copy)
  } else {
    keep_binding(name, home, capture, copy)
  }
}

# The copy of `env`, with all of its bindings.
keep_all <- function(env, capture) {
  copy <- environment_copy(env, capture)
  if (any(vapply(capture$whole, identical, NA, env))) {
    return(copy)
  }
  capture$whole <- c(capture$whole, env)
  names <- setdiff(names(env), ".Random.seed")
  if (all(c("clone", ".__enclos_env__") %in% names)) {
    # The clone() of an R6 object handles environments, but only the object's own.
    copy$clone <- with_environment(env$clone, environment_copy(environment(env$clone), capture))
  }
  for (name in names) keep_binding(name, env, capture)
  attributes(copy) <- attributes(env)
  copy
}

# `value`, with nothing in it that can change. It was found in `env`.
capture_value <- function(value, env, capture) {
  if (is.function(value)) {
    capture_function(value, capture)
  } else if (typeof(value) == "environment") {
    shared <- is_fixed(value) || identical(value, globalenv()) && !isTRUE(capture$pin_workspace)
    if (shared) value else keep_all(value, capture)
  } else if (inherits(value, "data.table")) {
    unshared(value)
  } else if (is.language(value) && is.environment(attr(value, ".Environment"))) {
    names <- code_names(as.expression(list(value, attr(value, "predvars"))))
    `attr<-`(value, ".Environment", capture_scope(names, attr(value, ".Environment"), capture))
  } else if (is.character(value) && length(value) <= max_function_names) {
    keep_names(possible_names(c(unclass(value))), user_scopes(env), "function", capture)
    value
  } else if (is_self_contained(value)) {
    value
  } else {
    capture_parts(value, env, capture)
  }
}

# The package's own results were captured when they were made.
is_self_contained <- function(value) {
  any(startsWith(class(value), "lrisk_")) || inherits(value, c("classRepresentation", "cluster"))
}

# The elements of a list, or the slots of an S4 object.
capture_parts <- function(value, env, capture) {
  if (isS4(value)) {
    for (slot in names(Filter(is.recursive, attributes(value)))) {
      attr(value, slot) <- capture_value(attr(value, slot), env, capture)
    }
  } else if (typeof(value) == "list") {
    parts <- lapply(unclass(value), capture_value, env, capture)
    if (!identical(parts, lapply(unclass(value), identity))) {
      value <- `attributes<-`(parts, attributes(value))
    }
  }
  value
}

# A copy that shares no memory with `x`. A data.table's columns can be changed in place.
unshared <- function(x) {
  unserialize(serialize(x, NULL, xdr = FALSE))
}
