# Builds model frames. describe_inputs() adds what a fit remembers of its variables.

# The arguments that are evaluated in the data.
row_arguments <- c("weights", "subset", "offset", "groups")

# Those of them that a call has, unevaluated.
row_expressions <- function(call) {
  as.list(call)[intersect(row_arguments, names(call))]
}

# The model frame for arguments that were written in `env`. With `traced`, its attribute "source"
# holds the `data`, its `count` of rows, the frame's `rows` in it and the formula's `env`.
formula_frame <- function(formula, data, expressions, na_action, env, traced = FALSE) {
  formula <- check_formula(formula, env)
  data <- check_data(data, "data")
  terms <- model_terms(formula, data)
  extras <- frame_extras(expressions, data, environment(terms), env)
  if (traced) {
    response <- with_context(eval(terms[[2L]], data, environment(terms)), "The response failed")
    extras$row <- seq_len(NROW(response))
  }
  frame <- training_frame(terms, data, extras, na_action)
  if (inherits(data, "data.table")) frame[] <- lapply(frame, unshared)
  if (traced) {
    attr(frame, "source") <- list(
      data = data, count = length(extras$row), rows = frame[["(row)"]], env = environment(terms)
    )
    frame[["(row)"]] <- NULL
  }
  describe_inputs(frame, data, expressions[["offset"]], env)
}

# The frame of a stored call, with this formula and data.
call_frame <- function(call, env, formula, data) {
  formula_frame(formula, data, row_expressions(call), eval(call[["na.action"]], env), env)
}

check_formula <- function(formula, env) {
  if (is.character(formula) && length(formula) == 1L) {
    formula <- with_context(
      stats::as.formula(formula, env), "`formula` is not a formula", "lrisk_bad_argument"
    )
  }
  if (!inherits(formula, "formula") || length(formula) != 3L) {
    abort_argument(
      "`formula` must be a formula with a response, such as y ~ x",
      if (!inherits(formula, "formula")) paste(", not", describe_value(formula)),
      ". For a matrix of predictors use lrisk_fit_xy()."
    )
  }
  if (is.null(environment(formula))) environment(formula) <- env
  warn_of_bars(formula[[3L]])
  formula
}

# Other packages write random effects, fixed effects and instruments with a bar.
warn_of_bars <- function(side) {
  bar <- if (any(c("|", "||") %in% all.names(side))) find_bar(side)
  if (!is.null(bar)) {
    warn(
      paste0(
        "The formula's ", enumerate(deparse1(bar)), " is read as a logical \"or\", not as random ",
        "effects, fixed effects or instruments. Add a factor with `+`, or pass `groups` to make ",
        "groups the units of risk. If you mean \"or\", write it inside I()."
      ),
      "lrisk_formula_bar"
    )
  }
}

find_bar <- function(term) {
  operator <- called_name(term)
  if (operator %in% c("|", "||")) {
    term
  } else if (operator %in% c("+", "-", "*", "/", ":", "^", "(", "%in%")) {
    Find(Negate(is.null), lapply(as.list(term)[-1L], find_bar))
  }
}

check_not_shards <- function(data, name) {
  if (is_shards(data)) {
    abort_unsupported(
      "`", name, "` cannot be shards here. Only lrisk_fit(), lrisk_path() and lrisk_cv() take ",
      "them, as `data`."
    )
  }
}

check_data <- function(data, name) {
  check_not_shards(data, name)
  if (is.matrix(data) || is.table(data)) {
    as.data.frame(data)
  } else if (is.environment(data) || inherits(data, c("NULL", "list", "data.frame"))) {
    data
  } else {
    abort_argument("`", name, "` must be a data frame, not ", describe_value(data), ".")
  }
}

# As in lm(), the `row_arguments` are looked up in the data and then where the formula was written.
# What is in neither is looked up where the call was made.
frame_extras <- function(expressions, data, formula_env, env) {
  if (length(expressions) == 0L) {
    return(list())
  }
  Map(function(expr, name) {
    where <- extra_environment(expr, data, formula_env, env)
    with_context(eval_columns(expr, data, where), paste0("`", name, "` could not be evaluated"))
  }, expressions, names(expressions))
}

extra_environment <- function(expr, data, formula_env, env) {
  found <- function(name) exists(name, formula_env) && !is.function(get(name, formula_env))
  outside <- setdiff(expression_variables(expr), names(data))
  if (all(vapply(outside, found, NA))) formula_env else env
}

check_na_action <- function(na_action) {
  if (is.null(na_action)) na_action <- getOption("na.action", "na.omit")
  with_context(match.fun(na_action), "`na.action` is not valid", "lrisk_bad_argument")
}

training_frame <- function(terms, data, extras, na_action) {
  na_action <- check_na_action(na_action)
  if (!is.null(extras$groups)) check_group_vector(extras$groups)
  if (is.data.frame(data) && .row_names_info(data) == 0L) abort_data("`data` has no rows.")
  frame <- build_frame(terms, data, extras, function(frame) drop_incomplete(frame, na_action), TRUE)
  if (.row_names_info(frame) == 0L) {
    abort_data("No rows are left to fit. Check `data` and `subset`.")
  }
  used <- c(1L, which(in_terms(terms) | in_smooths(terms)), which(names(frame) == "(groups)"))
  for (j in used[vapply(.subset(frame, used), is.character, NA)]) {
    warn_of_spellings(frame[[j]], column_label(frame, j))
  }
  for (j in offset_columns(frame)) {
    check_offset_units(frame[[j]], frame[[1L]], column_label(frame, j))
  }
  frame
}

# The one call to model.frame(), for fitting and for predicting. It is handed columns that have been
# read, since it would drop their times and miss what their classes call missing.
build_frame <- function(terms, data, extras, na_action, drop_levels = FALSE) {
  context <- "The model's variables could not be read"
  variables <- attr(terms, "variables")
  predvars <- attr(terms, "predvars")
  calls <- if (is.null(predvars)) variables else predvars
  made <- with_smooth_placeholders(calls, terms)
  columns <- with_context(eval_columns(made, data, environment(terms)), context)
  if (is.null(predvars)) {
    predvars <- variables
    for (j in which(vapply(as.list(variables), is.call, NA))) {
      predvars[[j]] <- stats::makepredictcall(columns[[j - 1L]], variables[[j]])
    }
  }
  lags <- if ("lag" %in% all.names(calls)) {
    buried_lags(as.list(calls)[-1L], columns, data, environment(terms))
  }
  if (!all(vapply(c(columns, extras, lags), is_plain, NA))) {
    names(columns) <- vapply(variables, deparse1, "")[-1L]
    sources <- variable_values(expression_variables(calls), data, environment(terms))
    warn_of_misalignment(c(columns, extras, lags), sources)
    columns <- Map(read_column, columns, names(columns))
    extras <- Map(read_column, extras, names(extras))
  }
  attr(terms, "predvars") <- columns
  drop_levels <- drop_levels && any(vapply(c(columns, extras), is.factor, NA))
  arguments <- alist(terms, data, na.action = na_action, drop.unused.levels = drop_levels)
  frame <- with_context(do.call(stats::model.frame, c(arguments, extras)), context)
  attr(attr(frame, "terms"), "predvars") <- predvars
  frame
}

# na.omit() copies every column even when nothing is missing, so it is called only when needed.
drop_incomplete <- function(frame, na_action) {
  suspects <- which(!vapply(unclass(frame), is_complete, NA))
  if (length(suspects) == 0L) {
    return(frame)
  }
  frame <- mark_empty_proportions(frame)
  labels <- column_label(frame, suspects)
  rows <- attr(frame, "row.names")
  Map(check_missing_or_finite, frame[suspects], labels, list(rows), allow_infinite = TRUE)
  subject <- paste("There are missing values in", enumerate(labels))
  kept <- with_context(na_action(frame), subject)
  if (nrow(kept) == 0L) abort_data(subject, ", and no row is complete.", column = labels)
  Map(check_complete, kept[suspects], labels, list(attr(kept, "row.names")))
  kept
}

offset_columns <- function(frame) {
  c(attr(attr(frame, "terms"), "offset"), which(names(frame) == "(offset)"))
}

column_label <- function(frame, j) {
  sub("^[(](weights|offset|groups)[)]$", "\\1", names(frame)[j])
}

# For each variable of `terms`: does a term use it? In y ~ . - id, none uses y or id.
in_terms <- function(terms) {
  factors <- attr(terms, "factors")
  variables <- length(attr(terms, "variables")) - 1L
  if (length(factors) == 0L) {
    return(logical(variables))
  }
  .rowSums(factors, variables, ncol(factors)) > 0L
}
