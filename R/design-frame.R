# Builds model frames. describe_inputs() adds what a fit remembers of its variables.

# The arguments that are evaluated in the data.
row_arguments <- c("weights", "subset", "offset", "groups")

# Those of them that a call has, unevaluated.
row_expressions <- function(call) {
  call_arguments(call, row_arguments)
}

# Those of the arguments `names` that a `call` has, in that order.
call_arguments <- function(call, names) {
  as.vector(call, "list")[names[names %in% names(call)]]
}

# The model frame for arguments that were written in `env`. Its attribute "source" holds the `data`,
# its `count` of rows, the frame's `rows` in it, and whether it or a variable `is_series`.
formula_frame <- function(formula, data, expressions, na_action, env) {
  formula <- check_formula(formula, env)
  series <- is_series(data)
  data <- check_data(data, "data")
  terms <- model_terms(formula, data)
  check_no_bars(terms, data)
  extras <- frame_extras(expressions, data, environment(terms), env)
  frame <- training_frame(terms, data, extras, na_action)
  if (series) attr(frame, "source")$is_series <- TRUE
  describe_inputs(frame, attr(frame, "source"), expressions, env)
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
  without_source(formula)
}

# Other packages write random effects, fixed effects and instruments with a bar. Between logical
# values it means "or", as it does in lm().
check_no_bars <- function(terms, data) {
  variables <- attr(terms, "variables")
  if (!any(c("|", "||") %in% all.names(variables))) {
    return()
  }
  is_logical <- function(side) {
    is.logical(try_or(suppressWarnings(eval(side, data, environment(terms)))))
  }
  for (variable in as.list(variables)[-(1:2)]) {
    operator <- called_name(variable)
    sides <- as.list(variable)[-1L]
    if (operator == "||" || operator == "|" && !all(vapply(sides, is_logical, NA))) {
      abort(
        paste0(
          "The formula's ", enumerate(deparse1(variable)), " has a bar, but lrisk does not read ",
          "random effects, fixed effects or instruments that way. Add a factor with `+`, a random ",
          "effect with s(g, bs = \"re\"), or pass `groups` to make groups the units of risk. If ",
          "you mean \"or\", write it inside I()."
        ),
        c("lrisk_formula_bar", "lrisk_bad_argument")
      )
    }
  }
}

check_not_shards <- function(data, name) {
  if (is_shards(data)) {
    abort_unsupported(
      "`", name, "` cannot be shards here. Only lrisk_fit(), lrisk_shortfall(), lrisk_path() and ",
      "lrisk_cv() take them, as `data`."
    )
  }
}

check_data <- function(data, name) {
  check_not_shards(data, name)
  if (is_lazy_table(data)) {
    abort_unsupported("`", name, "` cannot be a lazy table here. Use dplyr::collect().")
  }
  if (is.matrix(data) || is.table(data)) {
    return(as.data.frame(data))
  }
  # An environment with a class is an object, such as an Arrow dataset. Its names are not columns.
  if (!inherits(data, c("NULL", "list", "data.frame", "environment"))) {
    abort_argument(
      "`", name, "` must be a data frame, not ", describe_value(data), ".",
      if (is.object(data)) " If that holds a table, read it into R with as.data.frame()."
    )
  }
  data
}

# As in lm(), the `row_arguments` are looked up in the data and then where the formula was written.
# What is in neither is looked up where the call was made.
frame_extras <- function(expressions, data, formula_env, env) {
  if (length(expressions) == 0L) {
    return(list())
  }
  Map(function(expr, name) {
    where <- extra_environment(expr, data, formula_env, env)
    read_variables(expr, data, where, paste0("`", name, "` could not be evaluated"))
  }, expressions, names(expressions))
}

extra_environment <- function(expr, data, formula_env, env) {
  # A refit's formula sees the constants that the fit kept, of which those that were cut may lack
  # what an argument reads.
  cut <- Filter(function(name) exists(name, env), attr(formula_env, "cut"))
  found <- function(name) {
    !name %in% cut && exists(name, formula_env) && !is.function(get(name, formula_env))
  }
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
  if (inherits(data, "data.table")) frame[] <- lapply(frame, unshared)
  if (.row_names_info(frame) == 0L) {
    abort_data("No rows are left to fit. Check `data` and `subset`.")
  }
  used <- c(which(is_used(terms)), which(names(frame) == "(groups)"))
  for (j in used[vapply(.subset(frame, used), is.character, NA)]) {
    warn_of_spellings(frame[[j]], column_label(frame, j))
  }
  for (j in offset_columns(frame)) {
    check_offset_units(frame[[j]], frame[[1L]], column_label(frame, j))
  }
  without_other_rows(frame)
}

# Blanks what the model does not use: columns such as the `id` of y ~ . - id, and the names of the
# rows that were dropped, unless results are to be padded with them.
without_other_rows <- function(frame) {
  for (j in which(!is_used(attr(frame, "terms")))) frame[[j]] <- NA
  dropped <- attr(frame, "na.action")
  if (inherits(dropped, "omit") && is.character(attr(frame, "row.names"))) {
    names(attr(frame, "na.action")) <- unclass(dropped) # nolint: object_name_linter.
  }
  frame
}

# The one call to model.frame(), for fitting and for predicting. It is handed columns that have been
# read, since it would drop their times and miss what their classes call missing. A frame for
# `training` has no unused levels, and has the attribute "source" of formula_frame().
build_frame <- function(terms, data, extras, na_action, training = FALSE) {
  context <- "The model's variables could not be read"
  variables <- attr(terms, "variables")
  predvars <- attr(terms, "predvars")
  calls <- if (is.null(predvars)) variables else predvars
  made <- with_smooth_placeholders(calls, terms)
  columns <- read_variables(made, data, environment(terms), context)
  if (is.null(predvars)) {
    predvars <- variables
    for (j in which(vapply(as.list(variables), is.call, NA))) {
      predvars[[j]] <- stats::makepredictcall(columns[[j - 1L]], variables[[j]])
    }
  }
  lags <- if ("lag" %in% all.names(calls)) {
    buried_lags(as.list(calls)[-1L], columns, data, environment(terms))
  }
  series <- FALSE
  if (!all(vapply(c(columns, extras, lags), is_bare, NA))) {
    names(columns) <- vapply(variables, deparse1, "")[-1L]
    sources <- variable_values(expression_variables(calls), data, environment(terms))
    check_lags(c(columns, extras, lags), sources)
    series <- any(vapply(columns, is_series, NA))
    dated <- if (is.data.frame(data) && .row_names_info(data) > 0L) as.data.frame(data)[0L]
    rows <- align_rows(c(list(data = dated), columns, extras, lags))[-1L]
    rows <- Map(read_column, rows, names(rows))
    extras <- rows[length(columns) + seq_along(extras)]
    columns[] <- rows[seq_along(columns)]
  }
  attr(terms, "predvars") <- columns
  drop_levels <- training && any(vapply(c(columns, extras), is.factor, NA))
  if (training) extras$row <- seq_len(NROW(columns[[1L]]))
  arguments <- alist(terms, data, na.action = na_action, drop.unused.levels = drop_levels)
  frame <- with_context(do.call(stats::model.frame, c(arguments, extras)), context)
  attr(attr(frame, "terms"), "predvars") <- predvars
  if (training) with_source_rows(frame, data, length(extras$row), series) else frame
}

# Moves the frame's last column, which numbers the rows of the data, to its attribute "source".
with_source_rows <- function(frame, data, count, series) {
  last <- length(frame)
  kept <- attributes(frame)
  kept$names <- kept$names[-last]
  kept$row.names <- .row_names_info(frame, 0L)
  kept$source <- list(data = data, count = count, rows = .subset2(frame, last), is_series = series)
  classes <- attr(kept$terms, "dataClasses")
  attr(kept$terms, "dataClasses") <- classes[-last] # nolint: object_name_linter.
  `attributes<-`(.subset(frame, -last), kept)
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
  if (nrow(kept) == 0L) {
    empty <- vapply(frame[suspects], function(x) all(is.na(x)), NA)
    Map(check_complete, frame[suspects[empty]], labels[empty], list(rows))
    abort_data(subject, ", and no row is complete.", column = labels)
  }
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

# For each variable of `terms`: is it the response, an offset, or read by a term or a smooth?
is_used <- function(terms) {
  used <- in_terms(terms)
  if (!is.null(attr(terms, "smooths"))) used <- used | in_smooths(terms)
  replace(used, c(attr(terms, "response"), attr(terms, "offset")), TRUE)
}

# terms() takes a time that grows as the square of their number, some seconds for this many.
max_formula_terms <- 50000

checked_terms <- function(formula, data) {
  has_products <- any(c("^", "*", ":") %in% all.names(formula))
  count <- if (has_products) count_terms(formula[[3L]], length(names(data)) - 1) else 0
  if (count > max_formula_terms) {
    abort(
      paste0(
        "The formula has up to ", count_of(count, "term"), ", past the limit of ",
        format_count(max_formula_terms),
        ". Use interactions of a lower order, or of fewer variables."
      ),
      "lrisk_too_large"
    )
  }
  with_context(stats::terms(formula, data = data), "The formula is not valid")
}

# At most how many terms one side of a formula has, where a dot stands for `columns` variables.
count_terms <- function(side, columns) {
  # A long sum nests to the left, too deeply to recurse into.
  count <- 0
  while (called_name(side) %in% c("+", "-") && length(side) == 3L) {
    if (called_name(side) == "+") count <- count + count_terms(side[[3L]], columns)
    side <- side[[2L]]
  }
  operator <- called_name(side)
  if (!operator %in% c("(", "^", "*", ":")) {
    return(count + if (identical(side, quote(.))) max(columns, 1) else 1)
  }
  left <- count_terms(side[[2L]], columns)
  count + switch(operator,
    "(" = left,
    "^" = if (is_number(side[[3L]])) sum(choose(left, seq_len(min(side[[3L]], left)))) else left,
    "*" = (left + 1) * (count_terms(side[[3L]], columns) + 1) - 1,
    ":" = left * count_terms(side[[3L]], columns)
  )
}

# A list of the columns of a frame, without those that is_used() leaves out.
used_columns <- function(frame) {
  .subset(frame, !seq_along(frame) %in% which(!is_used(attr(frame, "terms"))))
}

# Whether a column needs no reading, and has no names that could be dates.
is_bare <- function(x) {
  is_plain(x) && !may_have_dates(x)
}

# eval_columns(), with the cause of a failure where the data shows it: a variable that is not there,
# or a cell of text among numbers.
read_variables <- function(expr, data, env, context) {
  explain <- function(error) {
    values <- variable_values(expression_variables(expr), data, env)
    absent <- names(Filter(function(x) is.null(x) || is.function(x), values))
    is_cause <- vapply(absent, grepl, NA, conditionMessage(error), fixed = TRUE)
    if (any(is_cause) && is.list(data)) abort_absent(absent, data, error)
    for (name in names(Filter(is.character, values))) check_no_bad_cells(values[[name]], name)
  }
  columns <- with_context(
    withCallingHandlers(eval_columns(expr, data, env), error = explain), context
  )
  # A column that is not there may have the name of a function, such as `time`.
  if (called_name(expr) == "list" && is.list(data) && any(vapply(columns, is.function, NA))) {
    abort_absent(as.character(expr[-1L][vapply(columns, is.function, NA)]), data)
  }
  columns
}

abort_absent <- function(names, data, parent = NULL) {
  abort(
    paste0(
      "`data` lacks ", enumerate(names), ", which the model needs.", describe_columns(names(data))
    ),
    "lrisk_bad_data",
    column = names, parent = parent
  )
}
