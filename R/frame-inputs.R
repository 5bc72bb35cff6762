# What a fit remembers of its variables. A training frame has the attribute "inputs", which says
# what new data must look like:
#   prototypes  for each variable with one value a row, its value in one training row
#   offset      the expression given as `offset`, or NA if new rows cannot supply its variables
#   columns     the names in `data`, and of the variables used in its place
#   units       the frame's columns that have units, without their rows
#   indirect    NULL, or for each variable of the terms, the names that it computes, as get(v) does
# Older fits lack the last two.

# Splits what the formula reads into variables of the rows, which new data must supply, and
# constants and functions, which the terms keep.
describe_inputs <- function(frame, data, offset, env) {
  terms <- attr(frame, "terms")
  formula_env <- if (is.environment(data)) data else environment(terms)
  parts <- as.list(attr(terms, "variables"))[-1L]
  used <- formula_names(parts, offset, data, formula_env)
  values <- variable_values(used$variables, data, formula_env)
  # An offset's variables can come from the caller.
  unseen <- names(values)[vapply(values, is.null, NA)]
  if (length(unseen) > 0L) values[unseen] <- variable_values(unseen, NULL, env)
  n <- if (is.data.frame(data)) nrow(data) else NROW(eval(parts[[1L]], data, formula_env))
  by_row <- vapply(values, has_rows_of, NA, n)
  for (j in which(by_row)) check_storage(values[[j]], names(values)[j])
  given <- names(values) %in% if (is.list(data)) names(data)
  if (n == 1L && is.data.frame(data)) by_row[!given] <- FALSE
  held <- given | names(values) %in% unseen
  used$variables <- names(values)[!by_row & !held]
  constants <- values[!by_row & held & !vapply(values, is.null, NA)]
  environment(attr(frame, "terms")) <- capture_environment(used, formula_env, constants)
  if (!is.null(offset)) offset <- offset_for_new_rows(offset, values[by_row])
  if (any(c("-", "difftime") %in% used$functions) && any(vapply(values, is_time, NA))) {
    predvars <- pin_durations(attr(terms, "predvars"), data, formula_env)
    attr(attr(frame, "terms"), "predvars") <- predvars
    offset <- pin_durations(offset, data, formula_env)
  }
  first <- first_row(frame, data)
  attr(frame, "inputs") <- list(
    prototypes = lapply(values[by_row], function(x) take_rows(series_values(x), first)),
    offset = offset,
    columns = unique(c(if (is.list(data)) names(data), names(values)[by_row])),
    units = lapply(.subset(frame, vapply(unclass(frame), has_units, NA)), take_rows, integer()),
    indirect = used$indirect
  )
  frame
}

# NA if `offset` reads none of the rows' `variables`.
offset_for_new_rows <- function(offset, variables) {
  columns <- names(Filter(is.atomic, variables))
  if (any(expression_variables(offset) %in% columns)) offset else NA
}

has_rows_of <- function(x, n) {
  !is.function(x) && !is.environment(x) && !is.language(x) && NROW(x) == n
}

# The code_names() of a formula's variables and offset. Unlike a function's, the names that they
# compute can be found now.
formula_names <- function(parts, offset, data, env) {
  calls <- vapply(parts, is.call, NA)
  used <- code_names(as.expression(c(parts[calls], if (is.language(offset)) offset)))
  used$variables <- unique(c(vapply(parts[!calls], as.character, ""), used$variables))
  if (any(used$functions %in% variable_lookups)) {
    named <- lapply(parts, function(part) code_names(resolve_lookups(part, data, env)))
    used$indirect <- lapply(named, `[[`, "variables")
    for (field in c("variables", "functions", "strings")) {
      used[[field]] <- union(used[[field]], unlist(lapply(named, `[[`, field)))
    }
    used["lookups"] <- list(unlist(lapply(named, `[[`, "lookups")))
  }
  used
}

# `expr`, with what it names in place of each get(name) and eval(code).
resolve_lookups <- function(expr, data, env) {
  if (!is.call(expr) || called_name(expr) == "function") {
    return(expr)
  }
  if (called_name(expr) %in% c("get", "eval") && length(expr) == 2L) {
    target <- tryCatch(eval(expr[[2L]], data, env), error = function(error) NULL)
    if (is.language(target)) {
      return(target)
    }
    if (called_name(expr) == "get" && is.character(target)) {
      return(as.name(target))
    }
  }
  as.call(lapply(expr, resolve_lookups, data, env))
}

# Where the frame's first row is in the data.
first_row <- function(frame, data) {
  name <- attr(frame, "row.names")[1L]
  index <- if (is.data.frame(data)) match(name, attr(data, "row.names")) else name
  if (is.numeric(index) && !is.na(index)) index else 1L
}
