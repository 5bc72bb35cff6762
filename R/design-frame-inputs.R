# What a fit remembers of its variables. A training frame has two attributes for that.
#
# "variables" lists the row variables that the frame holds only in transformed form, such as the `x`
# of log(x), for the frame's rows. "inputs" says what new data must look like:
#   prototypes    for each row variable, its value in one training row
#   offset        the expression given as `offset`, or NA if new rows cannot supply its variables
#   data_columns  text_checksums() of the names in `data`, and of the variables used in its place
#   units         the frame's columns that have units, without their rows
#   indirect      NULL, or for each variable of the terms, the names that it computes, as in get(v)
#   summarised    the names of the tables of which the terms keep only a summary, as of mean(d$x)
#   cut           the names of the constants of which the terms keep only some elements
#   lookup        NULL, or new_lookup() with the `rows` on which the terms are checked

#' Split what a formula reads into row variables and constants
#'
#' New data must supply the row variables. The frame's terms keep the constants and functions.
#'
#' @param frame A model frame.
#' @param source A list of the `data`, its `count` of rows, and the frame's `rows` in it. For a
#'   refit it also has the tables that the fit has `summarised`.
#' @param expressions A named list of the `row_arguments` as they were written.
#' @param env An environment: where those were written.
#' @return The frame, with its attributes "inputs" and "variables".
#' @noRd
describe_inputs <- function(frame, source, expressions, env) {
  terms <- attr(frame, "terms")
  data <- source$data
  formula_env <- if (is.environment(data)) data else environment(terms)
  code <- list(
    variables = without_unused(attr(terms, "variables"), terms),
    predvars = attr(terms, "predvars"), offset = expressions[["offset"]]
  )
  read <- formula_values(code, terms, source, formula_env, env)
  if (length(read$tables) > 0L) {
    code <- lapply(code, fix_summaries, read$tables, source, formula_env)
    summarised <- names(read$tables)
    read <- formula_values(code, terms, source, formula_env, env)
    read$summarised <- setdiff(summarised, names(read$tables))
  }
  for (j in seq_along(read$by_row)) check_storage(read$by_row[[j]], names(read$by_row)[j])
  if (!is.null(code$offset)) code["offset"] <- list(offset_for_new_rows(code$offset, read$by_row))
  if (any(c("-", "difftime") %in% read$names$functions) && any(vapply(read$by_row, is_time, NA))) {
    code <- lapply(code, pin_durations, data, formula_env)
  }
  attr(terms, "predvars") <- code$predvars
  kept <- keep_constants(terms, code$offset, read, formula_env)
  environment(terms) <- kept$value
  used <- names(used_columns(frame))
  variables <- c(read$by_row, argument_variables(expressions, source))
  variables <- own_rows(variables, frame, source, used)
  attr(frame, "terms") <- terms
  # y ~ . - w has no use for `w`, but `weights = w` has.
  others <- variables[!names(variables) %in% used]
  for (name in names(frame)[names(frame) %in% names(others)]) frame[[name]] <- others[[name]]
  attr(frame, "variables") <- others
  prototypes <- read$by_row
  own <- variables[names(prototypes)]
  for (j in seq_along(own)) prototypes[[j]] <- prototype_of(prototypes[[j]], own[[j]])
  attr(frame, "inputs") <- list(
    prototypes = prototypes, offset = code$offset,
    data_columns = text_checksums(unique(c(if (is.list(data)) names(data), names(read$by_row)))),
    units = lapply(.subset(frame, vapply(unclass(frame), has_units, NA)), take_rows, integer()),
    indirect = read$indirect, summarised = read$summarised, cut = kept$cut,
    lookup = if (kept$computes) formula_lookup(terms, code$offset, variables, kept$original)
  )
  frame
}

# The `calls` that make a frame's columns, with NULL for those that the model has no use for.
without_unused <- function(calls, terms) {
  unused <- which(!is_used(terms))
  if (length(unused) > 0L) calls[unused + 1L] <- list(NULL)
  calls
}

# What the `code` of a formula's variables and offset reads: its code_names() as `names`, and the
# values of those that are `by_row`, that are `held` where the formula does not see them, and that
# are `tables` outside the data.
formula_values <- function(code, terms, source, formula_env, env) {
  data <- source$data
  read <- formula_names(as.list(code$variables)[-1L], code$offset, data, formula_env)
  wanted <- read$names$variables
  if (!is.null(source$summarised)) {
    wanted <- setdiff(wanted, setdiff(source$summarised, all.vars(code$predvars)))
  }
  values <- variable_values(wanted, data, formula_env)
  # An offset's variables can come from the caller.
  empty <- values[lengths(values) == 0L]
  unseen <- names(empty)[vapply(empty, is.null, NA)]
  if (length(unseen) > 0L) values[unseen] <- variable_values(unseen, NULL, env)
  is_setting <- names(values) %in% setting_variables(code, terms)
  values[is_setting] <- variable_values(names(values)[is_setting], NULL, formula_env)
  given <- !is_setting & names(values) %in% if (is.list(data)) names(data)
  by_row <- given & is.data.frame(data)
  by_row[!by_row] <- vapply(values[!by_row], has_rows_of, NA, source$count, read$names$fields)
  by_row[is_setting] <- by_row[is_setting] & vapply(values[is_setting], is_table, NA)
  if (source$count == 1L && is.data.frame(data)) by_row[!given] <- FALSE
  held <- given | names(values) %in% unseen
  read$names$variables <- names(values)[!by_row & !held]
  outside <- values[by_row & !given]
  held <- values[!by_row & held]
  c(read, list(
    by_row = values[by_row], held = held[!vapply(held, is.null, NA)],
    tables = outside[vapply(outside, is_table, NA)]
  ))
}

# The variables that only the smooth_settings() read. They are constants, even where the data has a
# column of their name.
setting_variables <- function(code, terms) {
  if (is.null(attr(terms, "smooths"))) {
    return(NULL)
  }
  others <- c(as.list(with_smooth_placeholders(code$variables, terms))[-1L], code$offset)
  variables <- function(calls) unlist(lapply(calls, all.vars))
  setdiff(variables(smooth_settings(code$variables, terms)), variables(others))
}

# Whether `x` has a value for each of `n` rows, or has such a value among the `fields` that are
# read.
has_rows_of <- function(x, n, fields = NULL) {
  if (is.function(x) || is.language(x)) {
    return(FALSE)
  }
  if (!is_table(x) || is.data.frame(x)) {
    return(NROW(x) == n)
  }
  elements <- lapply(intersect(fields, names(x)), function(field) x[[field]])
  any(vapply(elements, function(element) is.atomic(element) && NROW(element) == n, NA))
}

# Whether `x` holds columns, and is not one.
is_table <- function(x) {
  is.data.frame(x) || is.environment(x) || is.list(x) && !is.object(x) && !is.null(names(x))
}

# The code_names() of a formula's variables and offset as `names`. Unlike a function's, the names
# that they compute can be found now; those are `indirect`.
formula_names <- function(parts, offset, data, env) {
  calls <- vapply(parts, is.call, NA)
  code <- c(parts[calls], if (is.language(offset)) offset)
  names <- if (length(code) > 0L) code_names(as.expression(code)) else no_names
  plain <- all.vars(as.expression(parts[!calls]))
  names$variables <- unique(c(plain, names$variables))
  if (!any(names$functions %in% c("get", "eval"))) {
    return(list(names = names))
  }
  resolved <- lapply(parts, function(part) code_names(resolve_lookups(part, data, env)))
  for (kind in names(names)) {
    names[[kind]] <- union(names[[kind]], unlist(lapply(resolved, `[[`, kind)))
  }
  list(names = names, indirect = lapply(resolved, `[[`, "variables"))
}

# `expr`, with its value in place of each call that summarises one of the `tables`, as mean(d$x)
# does. The fit then needs none of their rows.
fix_summaries <- function(expr, tables, source, env) {
  reads <- if (is.call(expr) && called_name(expr) != "function") expression_variables(expr)
  if (!any(reads %in% names(tables))) {
    return(expr)
  }
  value <- summary_value(expr, setdiff(reads, names(tables)), tables, source, env)
  if (!is.null(value)) {
    return(value)
  }
  for (j in which(vapply(as.list(expr), is.call, NA))) {
    expr[[j]] <- fix_summaries(expr[[j]], tables, source, env)
  }
  expr
}

# The value of such a summary, or NULL if `expr` is none. It also reads the variables `others`.
summary_value <- function(expr, others, tables, source, env) {
  others <- variable_values(others, source$data, env)
  # with(d, mean(x)) finds `x` in the table.
  in_table <- names(others) %in% if (called_name(expr) == "with") unlist(lapply(tables, names))
  is_constant <- vapply(others, function(x) !is.null(x) && !has_rows_of(x, source$count), NA)
  if (called_name(expr) != "list" && all(is_constant | in_table)) {
    value <- try_or(suppressWarnings(eval(expr, c(tables, others), env)))
    if (is.atomic(value) && NROW(value) != source$count) value
  }
}

# NA if `offset` reads none of the rows' `variables`.
offset_for_new_rows <- function(offset, variables) {
  columns <- names(Filter(is.atomic, variables))
  if (any(expression_variables(offset) %in% columns)) offset else NA
}

# The least_capture() of what the terms and the offset read, with its `original` environment. `read`
# comes from formula_values().
keep_constants <- function(terms, offset, read, env) {
  names <- read$names
  names$variables <- c(names$variables, names(read$held))
  if (length(names$variables) + length(names$functions) == 0L) {
    return(list(value = new.env(parent = topenv(env, NULL)), computes = FALSE))
  }
  original <- if (length(read$held) > 0L) list2env(read$held, parent = env) else env
  capture <- least_capture(
    function(capture) copy_scope(names, original, capture),
    terms_outcome(terms, offset, read$by_row), original
  )
  list(
    value = capture$value, computes = capture$computes, original = original,
    cut = intersect(sub("[$].*", "", capture$cut), names$variables)
  )
}

# A function of an environment, which gives the columns that the terms compute for these `rows`.
terms_outcome <- function(terms, offset, rows) {
  function(env) {
    calls <- without_unused(with_smooth_placeholders(attr(terms, "predvars"), terms), terms)
    settings <- smooth_settings(attr(terms, "predvars"), terms)
    settings <- lapply(settings, function(setting) call("unlist", setting))
    calls <- Filter(is.call, c(as.list(calls)[-1L], list(offset), settings))
    lapply(calls, eval_columns, rows, env)
  }
}

formula_lookup <- function(terms, offset, rows, original) {
  c(new_lookup(original, terms_outcome(terms, offset, rows)), list(rows = rows))
}

# A fit's terms, with an environment in which they give what they gave in training.
fit_terms <- function(fit) {
  terms <- fit$terms
  lookup <- fit$inputs$lookup
  if (!is.null(lookup)) {
    outcome <- terms_outcome(terms, fit$inputs$offset, lookup$rows)
    environment(terms) <- looked_up(
      lookup, outcome, environment(terms), "The formula", list(globalenv())
    )
  }
  terms
}

# The columns of the data that `weights` and `groups` read.
argument_variables <- function(expressions, source) {
  arguments <- expressions[names(expressions) %in% c("weights", "groups")]
  names <- unlist(lapply(arguments, expression_variables))
  if (!is.list(source$data) || is.null(names)) {
    return(NULL)
  }
  columns <- .subset(source$data, intersect(names, names(source$data)))
  Filter(function(x) NROW(x) == source$count, columns)
}

# The `values` for the frame's rows alone. A table is left out, and so is a matrix that the formula
# subscripts, since the model may read only some of their columns.
own_rows <- function(values, frame, source, used) {
  values <- values[!duplicated(names(values))]
  held <- names(values) %in% used & !vapply(values, is.object, NA)
  values[held] <- .subset(frame, names(values)[held])
  if (all(held)) {
    return(values)
  }
  code <- code_names(attr(attr(frame, "terms"), "variables"))
  is_part_read <- function(x) is_table(x) || is.matrix(x) && "[" %in% code$functions
  values[!held] <- lapply(values[!held], function(x) {
    if (is_part_read(x)) {
      return(NULL)
    }
    x <- series_values(x)
    # A data.table changes its columns in place, so they are copied even if all rows are kept.
    is_whole <- identical(source$rows, seq_len(source$count)) &&
      !inherits(source$data, "data.table")
    if (!is_whole) x <- take_rows(x, source$rows)
    # On shards the frame is empty, and only the workers know which levels are used.
    if (length(frame) > 0L) hide_unused_levels(x, code$strings) else x
  })
  Filter(Negate(is.null), values)
}

# `value` is a row variable, and `own` is NULL or its value in the fit's rows.
prototype_of <- function(value, own) {
  if (!is.null(own)) {
    take_rows(own, 1L)
  } else if (is.matrix(value)) {
    made_up_rows(series_values(value), 1L)
  } else if (is.data.frame(value)) {
    structure(list(), names = character(), row.names = 1L, class = class(value))
  } else {
    list(NULL)
  }
}

# The "inputs" of a frame, with made-up rows in the place of the training rows.
inputs_without_rows <- function(inputs, terms, variables) {
  known <- intersect(names(inputs$prototypes), names(variables))
  inputs$prototypes[known] <- lapply(variables[known], made_up_rows, 1L)
  lookup <- inputs$lookup
  if (!is.null(lookup)) {
    env <- environment(fit_terms(list(terms = terms, inputs = inputs)))
    rows <- lapply(lookup$rows, made_up_rows, 2L * made_up_steps)
    inputs$lookup <- formula_lookup(terms, inputs$offset, rows, env)
  }
  inputs
}

is_data_column <- function(fit, names) {
  text_checksums(names) %in% fit$inputs$data_columns
}
