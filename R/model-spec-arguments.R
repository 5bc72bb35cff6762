# Finds the arguments of a fit: in the fitting function's own frame, or in the `...` of a function
# that passes them on. Each is evaluated only when call_spec() asks for it.

#' The arguments of a running function
#'
#' @param frame An environment: the function's frame.
#' @return A function from the name of an argument to its value.
#' @noRd
own_arguments <- function(frame) {
  function(name) argument_value(name, name, frame)
}

# These have no default, and are NULL when left out.
optional_arguments <- c("formula", "data", "na.action")

# `symbol` is what `frame` calls the argument, such as "..2".
argument_value <- function(name, symbol, frame) {
  left_out <- any(name == optional_arguments) && do.call(missing, list(symbol), envir = frame)
  if (!left_out) eval(as.name(symbol), frame, NULL)
}

default_argument <- function(name, fitter) {
  if (!name %in% optional_arguments) eval(formals(fitter)[[name]], environment(fitter))
}

#' The specification of a function that passes `...` on to a fit
#'
#' The function must call this directly, and begin with the two arguments that give the rows.
#'
#' @param caller A string: the function's name.
#' @param kind A string: `"frame"` for the arguments of `lrisk_fit()`, or `"matrix"` for those of
#'   `lrisk_fit_xy()`.
#' @param call A call: the function's `match.call()`.
#' @param env An environment: where that call was made.
#' @param allowed A character vector of the arguments that `...` may hold, or `NULL` for all.
#' @param fixed A named list of values that replace the fit's defaults.
#' @return A specification that also has `caller_call`, the call for the function's result to keep,
#'   and `has_grid`, which says whether the function chooses the penalties itself.
#' @noRd
passed_spec <- function(caller, kind, call, env, allowed = NULL, fixed = list()) {
  frame <- parent.frame()
  name <- if (kind == "matrix") "lrisk_fit_xy" else "lrisk_fit"
  fitter <- get(name)
  own <- names(formals(get(caller)))
  passed <- names(dots_expressions(frame))
  known <- names(formals(fitter))
  check_passed(passed, if (is.null(allowed)) known else intersect(allowed, known), own)
  symbols <- match_passed(passed, fitter, own[1:2])
  given <- function(name) {
    if (name %in% names(fixed)) {
      fixed[[name]]
    } else if (name %in% names(symbols)) {
      argument_value(name, symbols[[name]], frame)
    } else {
      default_argument(name, fitter)
    }
  }
  call <- stored_call(call, caller, frame)
  if (own[1L] != known[1L]) call <- matrix_call(call, caller)
  spec <- call_spec(kind, given, fitter_call(call, name, own[-(1:2)]), env)
  if (is.null(spec$call[["sparse"]])) call$sparse <- NULL
  c(spec, list(caller_call = without_data(call), has_grid = "lambda" %in% own))
}

# What was written for each of a frame's `...`, named by "" where it has no name.
dots_expressions <- function(frame) {
  expressions <- as.list(eval(quote(substitute(list(...))), frame))[-1L]
  if (is.null(names(expressions))) names(expressions) <- character(length(expressions))
  expressions
}

# A misspelt name may have been meant for one of the caller's `own` arguments.
check_passed <- function(passed, allowed, own) {
  known <- setdiff(allowed, "...")
  # As in R itself, only the arguments before `...` may be abbreviated.
  short <- allowed[cumsum(allowed == "...") == 0L]
  unknown <- passed[!passed %in% known & is.na(pmatch(passed, short, duplicates.ok = TRUE))]
  if (length(unknown) > 0L) abort_unknown(unknown, union(own, known))
}

# What the caller's frame calls each argument of `fitter` that it has, by R's rules for matching.
match_passed <- function(passed, fitter, leading) {
  known <- names(formals(fitter))
  symbols <- c(leading, sprintf("..%d", seq_along(passed)))
  names(symbols) <- c(known[1:2], passed)
  call <- as.call(c(quote(fitter), as.list(symbols)))
  matched <- as.list(match.call(fitter, call, expand.dots = FALSE))[-1L]
  if (!is.null(matched[["..."]])) abort_unknown(names(matched[["..."]]), known)
  matched
}

# The call to the fitting function `name` with the arguments of `call` but the caller's `own`.
fitter_call <- function(call, name, own) {
  call[intersect(names(call), own)] <- NULL
  match.call(get(name), renamed_call(call, name))
}

renamed_call <- function(call, name) {
  call[[1L]] <- if (is.call(call[[1L]])) call("::", quote(lrisk), as.name(name)) else as.name(name)
  call
}

# A call that gave a matrix in the place of a formula, as one to the function for matrices.
matrix_call <- function(call, caller) {
  given <- match(names(call), c("formula", "data"), 0L)
  names(call)[given > 0L] <- c("x", "y")[given]
  renamed_call(call, paste0(caller, "_xy"))
}

# The call to keep in a fit. An argument that came through a wrapper's `...` is written out, and a
# formula that was passed by value gives up its environment.
stored_call <- function(call, name, frame) {
  if (!is.call(call[[1L]])) call[[1L]] <- as.name(name)
  for (argument in names(call)[-1L]) {
    value <- call[[argument]]
    if (is.name(value) && startsWith(as.character(value), "..")) {
      value <- argument_expression(argument, frame)
    }
    if (inherits(value, "formula")) attributes(value) <- NULL
    call[argument] <- list(without_source(value))
  }
  call
}

argument_expression <- function(name, frame) {
  dots <- dots_expressions(frame)
  if (name %in% names(dots)) dots[[name]] else do.call(substitute, list(as.name(name), frame))
}
