# Paths, cross-validation and shortfalls pass `...` on to the arguments of a fit.

# A function with the arguments of `fitter` that returns them unevaluated, in an environment. `...`
# is checked against them and against the caller's own.
fit_arguments <- function(fitter, ..., allowed = names(formals(fitter))) {
  given <- names(substitute(list(...)))[-1L]
  if (is.null(given)) given <- character(...length())
  known <- setdiff(allowed, "...")
  unknown <- given[is.na(pmatch(given, known, duplicates.ok = TRUE))]
  if (length(unknown) > 0L) {
    abort_unknown(unknown, union(names(formals(sys.function(sys.parent()))), known))
  }
  body(fitter) <- quote({
    check_dots_empty(...)
    environment()
  })
  fitter
}

# As stored_call(), for a caller whose own arguments are in `env` and the others in `arguments`.
passed_call <- function(call, name, arguments, env = parent.frame()) {
  own <- names(call) %in% names(formals(get(name)))
  replace(stored_call(call, name, arguments), own, as.list(stored_call(call, name, env))[own])
}

# The call to the fitting function `name` that has the arguments of `call` which it knows.
fit_call <- function(call, name) {
  fitter <- get(name)
  own <- c("spectrum", "lambda", "nlambda", "lambda_min_ratio", "measure", "folds", "cluster")
  call <- call[!names(call) %in% c(own, "p", "method", "tail")]
  call[[1L]] <- if (is.call(call[[1L]])) call("::", quote(lrisk), as.name(name)) else as.name(name)
  match.call(fitter, call)
}
