# The only file that builds model frames.
#
# A training frame has the attribute "inputs", which says what new data must look like:
#   prototypes  for each variable with one value a row, its value in one training row
#   offset      the expression given as `offset`, or NA if new rows cannot supply its variables
#   columns     the names in `data`, and of the variables used in its place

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
  terms <- with_context(stats::terms(formula, data = data), "The formula is not valid")
  extras <- frame_extras(expressions, data, environment(terms), env)
  if (traced) {
    response <- with_context(eval(terms[[2L]], data, environment(terms)), "The response failed")
    extras$row <- seq_len(NROW(response))
  }
  frame <- training_frame(terms, data, extras, na_action)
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
  formula
}

check_data <- function(data, name) {
  if (is_shards(data)) {
    abort_unsupported("`", name, "` cannot be shards here. Only lrisk_fit() takes them, as `data`.")
  }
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
  Map(function(expr, name) {
    where <- extra_environment(expr, data, formula_env, env)
    with_context(eval(expr, data, where), paste0("`", name, "` could not be evaluated"))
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
  if (is.data.frame(data) && nrow(data) == 0L) abort_data("`data` has no rows.")
  frame <- build_frame(terms, data, extras, function(frame) drop_incomplete(frame, na_action), TRUE)
  if (nrow(frame) == 0L) abort_data("No rows are left to fit. Check `data` and `subset`.")
  frame
}

# The one call to model.frame(), for fitting and for predicting.
build_frame <- function(terms, data, extras, na_action, drop_levels = FALSE) {
  arguments <- alist(terms, data, na.action = na_action, drop.unused.levels = drop_levels)
  frame <- with_context(
    do.call(stats::model.frame, c(arguments, extras)),
    "The model's variables could not be read"
  )
  for (j in which(vapply(frame, function(x) is.object(x) || !is.double(x), NA))) {
    column <- reveal_numbers(.subset2(frame, j), column_label(frame, j))
    if (!identical(column, .subset2(frame, j))) frame[[j]] <- column
  }
  frame
}

# na.omit() copies every column even when nothing is missing, so it is called only when needed.
drop_incomplete <- function(frame, na_action) {
  for (j in which(vapply(frame, is.object, NA))) check_storage(frame[[j]], column_label(frame, j))
  suspects <- which(!vapply(frame, is_complete, NA))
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

column_label <- function(frame, j) {
  sub("^[(](weights|offset|groups)[)]$", "\\1", names(frame)[j])
}

# For each variable of `terms`: does a term use it? In y ~ . - id, none uses y or id.
in_terms <- function(terms) {
  factors <- attr(terms, "factors")
  variables <- length(attr(terms, "variables")) - 1L
  if (length(factors) > 0L) rowSums(factors) > 0L else logical(variables)
}

# Splits what the formula reads into variables of the rows, which new data must supply, and
# constants and functions, which the terms keep.
describe_inputs <- function(frame, data, offset, env) {
  terms <- attr(frame, "terms")
  formula_env <- environment(terms)
  expr <- as.call(c(as.list(attr(terms, "variables")), if (is.language(offset)) offset))
  variables <- expression_variables(expr)
  inside <- intersect(variables, names(data))
  outside <- setdiff(variables, inside)
  values <- c(
    if (is.environment(data)) mget(inside, data) else .subset(data, inside),
    lapply(stats::setNames(nm = outside), function(name) {
      get0(name, formula_env, ifnotfound = get0(name, env))
    })
  )
  n <- if (is.data.frame(data)) nrow(data) else NROW(eval(expr[[2L]], data, formula_env))
  by_row <- vapply(values, function(x) !is.function(x) && NROW(x) == n, NA)
  Map(check_storage, values[by_row], names(values)[by_row])
  if (n == 1L && is.data.frame(data)) by_row[outside] <- FALSE
  functions <- setdiff(all.names(expr, unique = TRUE), variables)
  kept <- capture_environment(outside[!by_row[outside]], functions, formula_env)
  # Constants can also come from a list given as `data`, or from the caller.
  list2env(Filter(function(x) is.atomic(x) && !is.null(x), values[!by_row]), kept)
  environment(attr(frame, "terms")) <- kept
  columns <- names(Filter(is.atomic, values[by_row]))
  if (!is.null(offset) && !any(expression_variables(offset) %in% columns)) offset <- NA
  attr(frame, "inputs") <- list(
    prototypes = lapply(values[by_row], take_rows, first_row(frame, data)),
    offset = offset,
    columns = union(if (is.list(data)) names(data), names(values)[by_row])
  )
  frame
}

# Where the frame's first row is in the data.
first_row <- function(frame, data) {
  name <- attr(frame, "row.names")[1L]
  index <- if (is.data.frame(data)) match(name, attr(data, "row.names")) else name
  if (is.numeric(index) && !is.na(index)) index else 1L
}

# The frame of new rows, one for each row of `newdata`. An `offset` replaces the fit's own argument.
new_frame <- function(fit, newdata, response = FALSE, offset = NULL) {
  terms <- if (response) fit$terms else stats::delete.response(fit$terms)
  needed <- in_terms(terms)
  needed[c(attr(terms, "response"), attr(terms, "offset"))] <- TRUE
  offset_expr <- if (is.null(offset)) fit$inputs$offset
  if (identical(offset_expr, NA)) abort_offset_needed()
  predvars <- as.list(attr(terms, "predvars"))
  reads <- expression_variables(as.call(c(predvars[c(TRUE, needed)], offset_expr)))
  prototypes <- fit$inputs$prototypes[intersect(reads, names(fit$inputs$prototypes))]
  data <- conform_columns(newdata, prototypes)
  padded <- pad_with_prototypes(data, prototypes)
  predvars[c(FALSE, !needed)] <- list(numeric(nrow(padded)))
  attr(terms, "predvars") <- as.call(predvars)
  frame <- build_frame(terms, padded, NULL, stats::na.pass)
  if (nrow(frame) != nrow(padded)) {
    abort_data("The formula does not give one row for each row of `newdata`. Use only its columns.")
  }
  if (nrow(padded) > nrow(data)) {
    frame <- structure(take_rows(frame, seq_len(nrow(data))), row.names = attr(data, "row.names"))
  }
  if (!is.null(offset_expr)) {
    offset <- with_context(eval(offset_expr, data, environment(terms)), "`offset` failed")
  }
  if (!is.null(offset)) frame[["(offset)"]] <- check_length(offset, "offset", nrow(data))
  rows <- attr(frame, "row.names")
  Map(check_missing_or_finite, frame, column_label(frame, seq_along(frame)), list(rows))
  frame
}

# The frame for another formula, weights, subset or offset, made from a fit's stored frame alone.
# `call` holds only the arguments that change, and `changed` names constants with new values.
reuse_frame <- function(fit, formula, call, env, changed = character()) {
  stored <- fit$model
  terms <- stats::terms(formula)
  variables <- as.list(attr(terms, "variables"))[-1L]
  old <- as.list(attr(fit$terms, "variables"))[-1L]
  index <- vapply(variables, function(variable) {
    stale <- any(all.names(variable) %in% changed)
    Position(function(x) !stale && identical(x, variable), old)
  }, 0L)
  reused <- !is.na(index)
  given <- row_expressions(call)
  reads <- expression_variables(as.call(c(quote(list), variables[!reused], given)))
  lost <- setdiff(intersect(reads, fit$inputs$columns), names(stored))
  if (length(lost) > 0L) abort_unavailable(paste("The fit did not store", enumerate(lost)))

  predvars <- variables
  predvars[reused] <- lapply(names(stored)[index[reused]], as.name)
  attr(terms, "predvars") <- as.call(c(quote(list), predvars))
  extras <- list(
    weights = stored[["(weights)"]], offset = stored[["(offset)"]], groups = stored[["(groups)"]]
  )
  extras[names(given)] <- frame_extras(given, stored, environment(formula), env)
  frame <- training_frame(terms, stored, extras, eval(call[["na.action"]], env))

  predvars[reused] <- as.list(attr(fit$terms, "predvars"))[-1L][index[reused]]
  predvars[!reused] <- lapply(variables[!reused], function(variable) {
    stats::makepredictcall(eval(variable, stored, environment(formula)), variable)
  })
  attr(attr(frame, "terms"), "predvars") <- as.call(c(quote(list), predvars))
  if (nrow(frame) == nrow(stored)) frame <- structure(frame, na.action = fit$na.action)
  offset <- if ("offset" %in% names(given)) given$offset else fit$inputs$offset
  # Variables that were stored only in transformed form are still variables of the rows.
  hidden <- setdiff(names(fit$inputs$prototypes), names(stored))
  for (name in hidden) {
    stored[[name]] <- take_rows(fit$inputs$prototypes[[name]], rep(1L, nrow(stored)))
  }
  frame <- describe_inputs(frame, stored, offset, env)
  attr(frame, "inputs")$columns <- union(fit$inputs$columns, attr(frame, "inputs")$columns)
  frame
}
