# An origin holds what a fit remembers of where its rows came from. Its fields become the fit's:
#   call                   without any data that was passed by value
#   terms, inputs          for a formula; see design-frame-inputs.R
#   model, variables       the model frame, and the variables that it holds only in transformed form
#   x, response            for a matrix; under `model = FALSE` they have no rows
#   row_names, na.action   of the rows
#   ndropped, weighted     how many rows were left out as missing, and whether there are weights
#   fingerprint            NULL, or under `model = FALSE` the fingerprint() of the rows
#   shards                 NULL, or where the rows are; see read_shards()
#   home                   a weak_reference() to the `envs` in which the call can be evaluated, and
#                          to the `values` that were taken out of it
#   local_data             whether the call's `data` was local to a function

origin_fields <- c(
  "call", "terms", "inputs", "model", "variables", "x", "response", "row_names", "na.action",
  "ndropped", "weighted", "fingerprint", "shards", "home", "local_data"
)

# `envs` is a list of environments, and `...` has the other fields that are not NULL.
new_origin <- function(call, envs, ...) {
  origin <- vector("list", length(origin_fields))
  names(origin) <- origin_fields
  values <- embedded_data(call)
  given <- list(
    call = without_data(call, values),
    home = if (!is.null(envs)) weak_reference(list(envs = envs, values = values)),
    local_data = is_local(call[["data"]], envs[[1L]]), ...
  )
  replace(origin, names(given), given)
}

# Whether `expr` names anything that is bound between `env` and the workspace.
is_local <- function(expr, env) {
  if (!is.language(expr)) {
    return(FALSE)
  }
  names <- all.names(expr)
  while (!identical(env, globalenv()) && !identical(env, emptyenv())) {
    if (!isNamespace(env) && any(vapply(names, exists, NA, env, inherits = FALSE))) {
      return(TRUE)
    }
    env <- parent.env(env)
  }
  FALSE
}

frame_origin <- function(frame, design, spec) {
  terms <- attr(frame, "terms")
  inputs <- attr(frame, "inputs")
  origin <- function(...) {
    new_origin(
      spec$call, spec$envs, terms = terms, ndropped = length(attr(frame, "na.action")),
      weighted = is_weighted(design), ...
    )
  }
  if (!spec$rows$model) {
    inputs <- inputs_without_rows(inputs, terms, stored_data(frame))
    return(origin(inputs = inputs, fingerprint = frame_fingerprint(frame)))
  }
  variables <- attr(frame, "variables")
  attr(frame, "inputs") <- attr(frame, "variables") <- NULL
  origin(
    inputs = inputs, model = frame, variables = variables, row_names = attr(frame, "row.names"),
    na.action = attr(frame, "na.action")
  )
}

matrix_origin <- function(design, spec) {
  origin <- function(...) {
    # A fit that stores all of its arguments has nothing to look for.
    envs <- if (!spec$rows$model) spec$envs
    new_origin(spec$call, envs, ndropped = 0L, weighted = is_weighted(design), ...)
  }
  x <- design$x
  response <- xy_response(spec$rows$y, nrow(x))
  response <- with_attributes(response, c("names", "dim", "dimnames", "levels", "class", "units"))
  if (spec$rows$model) {
    return(origin(x = bare_matrix(x), response = response, row_names = rownames(x)))
  }
  origin(
    x = without_matrix_rows(x), response = take_rows(hide_unused_levels(response), integer()),
    fingerprint = matrix_fingerprint(design)
  )
}

# What new rows are checked against: the columns' names and units.
without_matrix_rows <- function(x) {
  `attr<-`(x[0L, , drop = FALSE], "column_types", attr(x, "column_types"))
}

is_weighted <- function(design) {
  !is.null(if (is.null(design$counts)) design$weights else design$trial_weights)
}

frame_fingerprint <- function(frame) {
  fingerprint(used_columns(frame))
}

matrix_fingerprint <- function(design) {
  sums <- matrix_product(design$x, cos(seq_len(ncol(design$x))))
  fingerprint(c(list(x = sums), design[c("y", "weights", "offset", "groups")]))
}

# Whether a fit, or its origin, was asked to keep its rows.
keeps_rows <- function(fit) {
  is.null(fit$fingerprint)
}

is_sharded <- function(fit) {
  !is.null(fit$shards)
}

# The arguments through which do.call() can put the user's rows, or a closure, into a call.
data_arguments <- c(
  "formula", "fit", "data", "x", "y", "returns", "weights", "subset", "offset", "groups", "folds",
  "benchmark", "current", "na.action", "cluster"
)

# Those arguments of a call that hold such values.
embedded_data <- function(call) {
  arguments <- call_arguments(call, data_arguments)
  for (name in names(arguments)) if (!holds_data(arguments[[name]])) arguments[[name]] <- NULL
  arguments
}

holds_data <- function(expr) {
  if (is.call(expr) || is.pairlist(expr)) {
    any(vapply(as.list(expr), holds_data, NA))
  } else if (is.function(expr)) {
    !is.primitive(expr) && !is_fixed(environment(expr))
  } else {
    is.recursive(expr) || isS4(expr) || length(expr) > 1L
  }
}

# The call, with a name such as `<data.frame>` in the place of each of those `values`. A formula may
# have values written into it, and stays.
without_data <- function(call, values = embedded_data(call)) {
  for (name in names(values)) {
    if (called_name(values[[name]]) != "~") call[[name]] <- placeholder(values[[name]])
  }
  call
}

placeholder <- function(value) {
  as.name(paste0("<", class(value)[1L], ">"))
}

# A fit's call as it was made, for as long as the session lasts.
whole_call <- function(fit) {
  call <- fit$call
  values <- weak_value(fit$home)$values
  for (name in names(values)) {
    if (identical(call[[name]], placeholder(values[[name]]))) call[[name]] <- values[[name]]
  }
  call
}

# Where a fit's call may be evaluated: where it was made, and then in `env`.
call_scopes <- function(fit, env) {
  unique(c(weak_value(fit$home)$envs, list(env)))
}

abort_unavailable <- function(reason) {
  abort(
    paste0(
      reason, ", and its data has gone or changed. Fit again, or pass `data` to update()."
    ),
    "lrisk_data_unavailable"
  )
}

is_xy_fit <- function(fit) {
  is.null(fit$terms)
}

coefficient_names <- function(fit) {
  if (is.matrix(fit$coefficients)) rownames(fit$coefficients) else names(fit$coefficients)
}

# A matrix as a result keeps it: without attributes that no model reads, such as the names of the
# rows that na.omit() dropped.
bare_matrix <- function(x) {
  if (isS4(x)) x else with_attributes(x, c("dim", "dimnames", "column_types"))
}

# `x` with none but the attributes `kept`. It is not copied if it has no others.
with_attributes <- function(x, kept) {
  for (name in setdiff(names(attributes(x)), kept)) attr(x, name) <- NULL
  x
}
