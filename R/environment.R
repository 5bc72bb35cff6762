# A formula's environment can be a whole function frame. A fit keeps a copy of only the values that
# its expressions use, so that it saves small and predicts the same in any later session.

# The variables that an expression reads, without the names after `$` or a function's arguments.
expression_variables <- function(expr) {
  if (any(c("$", "@", "::", "function") %in% all.names(expr))) {
    codetools::findGlobals(as.function(list(expr)), merge = FALSE)$variables
  } else {
    all.vars(expr)
  }
}

# An environment with the user's own `variables` and `functions`, as seen from `env`. What belongs
# to a package is left to be found there. `seen` pairs each environment with its copy, which lets
# functions call each other.
capture_environment <- function(variables, functions, env, seen = new.env()) {
  index <- Position(function(original) identical(original, env), seen$originals)
  if (is.na(index)) {
    seen$originals <- c(seen$originals, env)
    seen$copies <- c(seen$copies, new.env(parent = topenv(env, NULL)))
    index <- length(seen$copies)
  }
  copy <- seen$copies[[index]]
  modes <- rep(c("function", "any"), c(length(functions), length(variables)))
  names <- c(functions, variables)
  for (i in seq_along(names)) {
    if (!exists(names[i], copy, inherits = FALSE) && is_users(names[i], env, modes[i])) {
      copy[[names[i]]] <- get(names[i], envir = env, mode = modes[i])
      copy[[names[i]]] <- capture_function(copy[[names[i]]], seen)
    }
  }
  copy
}

capture_function <- function(value, seen) {
  if (typeof(value) != "closure" || isNamespace(environment(value))) {
    return(value)
  }
  used <- codetools::findGlobals(value, merge = FALSE)
  env <- capture_environment(used$variables, used$functions, environment(value), seen)
  value <- utils::removeSource(value)
  environment(value) <- env
  value
}

# Whether `name` is bound in a function frame or the workspace.
is_users <- function(name, env, mode) {
  while (!isNamespace(env) && !identical(env, emptyenv()) && !identical(env, baseenv())) {
    if (exists(name, env, mode = mode, inherits = FALSE)) {
      return(TRUE)
    }
    if (identical(env, globalenv())) break
    env <- parent.env(env)
  }
  FALSE
}
