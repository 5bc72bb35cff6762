# Copies what the user's code reads from outside itself. A formula's or a function's environment can
# be a whole workspace, and its variables can change. With the copy, the code means the same in any
# later session, and nothing else of the user's is saved with it.
#
# Each function gets an environment that binds only the names in its own code. util-capture-parts.R
# cuts lists and environments down to the elements that are read.
#
# A `capture` is an environment that records one round of copying:
#   choose             a function from a container's path to its cut_level()
#   travels            whether the copy is for workers, and will not be saved
#   words              the code_names() of all the code that has been met
#   containers, cut    the paths of the containers that were met, and of those that lost a part
#   originals, copies  the functions and environments that were met, and their copies
#   computes           whether any of the code can read variables that it does not name

# A longer character vector is taken to be data, and not to hold names.
max_name_vector <- 100L

new_capture <- function(choose, travels, words) {
  list2env(parent = emptyenv(), list(
    choose = choose, travels = travels, words = words, containers = character(), cut = character(),
    originals = list(), copies = list(), computes = FALSE
  ))
}

# The record of `copy(capture)`, with its result as `value`. Code that is reached through one
# element of a list may name further elements, so copying is repeated until it meets no new word.
run_capture <- function(copy, choose, travels = FALSE) {
  words <- NULL
  repeat {
    capture <- new_capture(choose, travels, words)
    capture$value <- copy(capture)
    if (length(capture$containers) == 0L || identical(capture$words, words)) {
      return(capture)
    }
    words <- capture$words
  }
}

note_words <- function(capture, names) {
  for (kind in names(names)) {
    capture$words[[kind]] <- unique.default(c(capture$words[[kind]], names[[kind]]))
  }
}

# A function with the variables that it reads, which other processes do not have.
travelling_function <- function(f) {
  run_capture(function(capture) copy_function(f, capture), keep_whole, travels = TRUE)$value
}

# An environment in which code with these code_names() means what it now does in `env`. The user's
# own values are bound in it directly, and its parent holds what was found in attached packages.
copy_scope <- function(names, env, capture, scope = new_scope(env)) {
  note_words(capture, names)
  capture$computes <- capture$computes || computes_names(names)
  for (name in names$variables) copy_binding(name, "any", env, scope, capture)
  copied <- names(scope)[names(scope) %in% names$variables]
  texts <- Filter(is_name_vector, mget(copied, scope))
  called <- possible_names(c(names$functions, names$strings, unlist(texts, use.names = FALSE)))
  for (name in c(called, method_names(c(names$functions, names$variables), env))) {
    # A call skips a variable of the same name that is not a function.
    target <- if (name %in% names$variables) parent.env(scope) else scope
    copy_binding(name, "function", env, target, capture, parent.env(scope))
  }
  scope
}

new_scope <- function(env) {
  new.env(parent = new.env(parent = topenv(env, NULL)))
}

is_name_vector <- function(x) {
  is.character(x) && length(x) <= max_name_vector
}

# R's limit on the length of a name.
max_name_bytes <- 10000L

possible_names <- function(text) {
  text[!is.na(text) & nzchar(text) & nchar(text, "bytes") <= max_name_bytes & validEnc(text)]
}

# The user's names in `env` that could be S3 methods of the generics among these `names`.
method_names <- function(names, env) {
  visible <- character()
  scope <- env
  while (!is_fixed(scope)) {
    visible <- c(visible, names(scope))
    scope <- parent.env(scope)
  }
  unlist(lapply(names, function(name) {
    methods <- visible[startsWith(visible, paste0(name, "."))]
    generic <- if (length(methods) > 0L) get0(name, env, mode = "function")
    if (!is.null(generic) && "UseMethod" %in% all.names(body(generic))) methods
  }))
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

# Where code in `env` finds `name` with this `mode`. NULL if it is nowhere, or in a namespace.
find_binding <- function(name, mode, env) {
  while (!identical(env, emptyenv()) && !isNamespace(env)) {
    if (exists(name, env, inherits = FALSE)) {
      if (mode == "any" || is.function(bound_value(name, env)[[1L]])) {
        return(env)
      }
    }
    env <- parent.env(env)
  }
  NULL
}

# A list of the value, or NULL for an argument that is missing or cannot be evaluated.
bound_value <- function(name, env) {
  try_or(list(suppressWarnings(if (name == "...") eval(quote(list(...)), env) else get(name, env))))
}

# Binds in `scope` a copy of what `name` means in `env`, or in `packages` a reference to it.
copy_binding <- function(name, mode, env, scope, capture, packages = parent.env(scope)) {
  home <- if (!exists(name, scope, inherits = FALSE)) find_binding(name, mode, env)
  if (is.null(home)) {
    return()
  }
  if (!is_attached_package(home)) {
    copy_variable(name, name, home, scope, capture)
  } else if (!exists(name, packages, inherits = FALSE)) {
    refer_to_package(name, home, packages, capture)
  }
}

# Another session may not have attached the package, or may mask its function. A reference is small,
# and follows the package's version. Operators and keywords are taken to mean the same everywhere.
refer_to_package <- function(name, package, scope, capture) {
  is_exported <- name %in% getNamespaceExports(package_name(package))
  if (is_exported && typeof(package[[name]]) == "closure") {
    reference <- call("getExportedValue", package_name(package), name)
    makeActiveBinding(name, as.function(list(reference), baseenv()), scope)
  } else if (make.names(name) == name) {
    copy_variable(name, name, package, scope, capture)
  }
}

copy_variable <- function(name, path, home, scope, capture) {
  if (bindingIsActive(name, home)) {
    return(
      makeActiveBinding(name, copy_function(activeBindingFunction(name, home), capture), scope)
    )
  }
  value <- lapply(bound_value(name, home), copy_value, path, capture)
  if (length(value) == 0L) {
    return()
  }
  if (name == "...") {
    list2env(as.list(do.call(dots_frame, value[[1L]], TRUE, baseenv()), all.names = TRUE), scope)
  } else {
    scope[[name]] <- value[[1L]]
  }
}

dots_frame <- function(...) {
  list(...)
  environment()
}

copy_function <- function(f, capture) {
  env <- environment(f)
  if (typeof(f) != "closure" || is_fixed(env)) {
    return(f)
  }
  known <- known_copy(f, capture)
  if (!is.null(known)) {
    return(known)
  }
  copy <- with_environment(f, new_scope(env))
  remember_copy(f, copy, capture)
  copy_scope(code_names(call("function", formals(f), body(f))), env, capture, environment(copy))
  copy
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

# Functions call themselves, and environments hold themselves.
known_copy <- function(original, capture) {
  place <- Position(function(x) identical(x, original), capture$originals)
  if (!is.na(place)) capture$copies[[place]]
}

remember_copy <- function(original, copy, capture) {
  capture$originals <- c(capture$originals, list(original))
  capture$copies <- c(capture$copies, list(copy))
}

# `value`, with nothing in it that can change. `path` says how the code reaches it, as in "cfg$k".
# It is NULL inside a list that is kept whole.
copy_value <- function(value, path, capture) {
  if (is.function(value)) {
    copy_function(value, capture)
  } else if (typeof(value) == "environment") {
    copy_environment(value, path, capture)
  } else if (is.language(value) && is.environment(attr(value, ".Environment"))) {
    names <- code_names(as.expression(list(value, attr(value, "predvars"))))
    scope <- copy_scope(names, attr(value, ".Environment"), capture)
    `attr<-`(without_source(value), ".Environment", scope)
  } else if (is.atomic(value) && !isS4(value)) {
    copy_vector(value, path, capture)
  } else {
    copy_container(value, path, capture)
  }
}
