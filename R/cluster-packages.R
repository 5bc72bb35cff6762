# The user's code finds the packages that are attached in the driver, though a worker has attached
# none. A worker only loads them, which registers their methods and leaves its search path alone.

# Those that every R process attaches.
default_packages <- c("stats", "graphics", "grDevices", "utils", "datasets", "methods", "base")

# The package that each name on the search path comes from, under that name.
attached_exports <- function() {
  packages <- setdiff(.packages(), default_packages)
  exports <- lapply(sprintf("package:%s", packages), ls)
  owners <- stats::setNames(rep(packages, lengths(exports)), unlist(exports))
  owners[!duplicated(names(owners))]
}

# An environment in which each name of `exports` is fetched from its package when it is first used.
bind_exports <- function(exports) {
  # A package that the worker lacks is an error only if one of its names is used.
  for (package in unique(exports)) requireNamespace(package, quietly = TRUE)
  env <- new.env(parent = emptyenv())
  bind <- function(name, package) {
    force(package)
    delayedAssign(name, getExportedValue(package, name), assign.env = env)
  }
  Map(bind, names(exports), exports)
  env
}

# Evaluates `code` with the `bindings` on the search path, and leaves that as it was.
with_bindings <- function(bindings, code) {
  if (length(bindings) > 0L) {
    base::attach(bindings, name = "lrisk:driver", warn.conflicts = FALSE)
    on.exit(detach("lrisk:driver"))
  }
  code
}

# A user's function with the variables that it reads, which other processes do not have.
portable_function <- function(f, cluster) {
  if (is.null(cluster) || is.numeric(cluster)) f else travelling_function(f)
}
