# Other packages read variables that a model frame lacks: emmeans needs the `x` of log(x), and
# sandwich the `id` of `cluster = ~id`. They would look for the data by its name, which may by then
# belong to another object. So a formula fit has the field `variables`:
#   columns      those variables, shared with the data. They may still have the rows that
#                `na.action` dropped.
#   global_data  whether the call's `data` named nothing local, so that it can be looked for again
#   global_call  whether the model was written and fitted in the workspace

# A saved fit holds the columns that it keeps, so wide data gives only this many labels.
max_label_columns <- 32L

# Longer text is prose, which labels nothing and can be most of the data.
max_label_bytes <- 100L

# As formula_frame(), for a fit's `call`. The frame also has the attribute "variables".
frame_with_variables <- function(formula, data, expressions, na_action, call, env, traced = FALSE) {
  subsetted <- !is.null(expressions[["subset"]])
  frame <- formula_frame(formula, data, expressions, na_action, env, traced || subsetted)
  formula_env <- if (is.null(environment(formula))) env else environment(formula)
  count <- if (subsetted) attr(frame, "source")$count else rows_before_na_action(frame)
  columns <- spare_columns(frame, check_data(data, "data"), formula_env, count)
  if (subsetted) {
    columns <- lapply(columns, take_rows, attr(frame, "source")$rows)
  } else if (inherits(data, "data.table")) {
    # A data.table changes its columns in place.
    columns <- lapply(columns, take_rows, seq_len(count))
  }
  attr(frame, "variables") <- list(
    columns = columns,
    global_data = !any_local(all.names(call[["data"]]), env),
    global_call = identical(env, globalenv()) && identical(formula_env, globalenv())
  )
  frame
}

rows_before_na_action <- function(frame) {
  nrow(frame) + length(attr(frame, "na.action"))
}

# What the model reads but the frame holds only in transformed form, and the data's labels. Each has
# `count` rows.
spare_columns <- function(frame, data, formula_env, count) {
  if (all(attr(frame, "inputs")$columns %in% names(frame))) {
    return(list())
  }
  read <- setdiff(names(attr(frame, "inputs")$prototypes), names(frame))
  transformed <- lapply(stats::setNames(nm = read), function(name) {
    if (name %in% names(data)) data[[name]] else get0(name, formula_env)
  })
  others <- if (is.list(data)) .subset(data, !names(data) %in% c(names(frame), read, "", NA))
  labels <- utils::head(Filter(could_label_rows, others), max_label_columns)
  Filter(function(x) is.atomic(x) && NROW(x) == count, c(transformed, labels))
}

# Whether a column could name clusters or times, by its first values. Measurements do not.
could_label_rows <- function(x) {
  if (!is.atomic(x) || !is.null(dim(x))) {
    return(FALSE)
  }
  first <- .subset(x, 1:8)
  if (is.character(first)) {
    all(nchar(first, "bytes") <= max_label_bytes)
  } else {
    !is.double(first) || is.object(x) || anyDuplicated(first) > 0L ||
      all(first == round(first), na.rm = TRUE)
  }
}

# Whether any of `names` is bound between `env` and the workspace.
any_local <- function(names, env) {
  while (!identical(env, globalenv()) && !identical(env, emptyenv())) {
    if (!isNamespace(env) && any(names %in% names(env))) {
      return(TRUE)
    }
    env <- parent.env(env)
  }
  FALSE
}

# The variables that a fit holds, with a value for each of its rows.
stored_variables <- function(fit) {
  kept <- lapply(fit$variables$columns, function(x) {
    if (NROW(x) == length(fit$y)) x else take_rows(x, -unclass(fit$na.action))
  })
  c(.subset(fit$model, names(fit$model) %in% fit$inputs$columns), kept)
}

# The `variables` of a refit whose `frame` was made from the fit's stored rows.
carried_variables <- function(fit, frame) {
  rows <- match(row.names(frame), row.names(fit$model))
  stored <- if (!anyNA(rows)) stored_variables(fit)
  columns <- lapply(stored[!names(stored) %in% names(frame)], take_rows, rows)
  list(columns = columns, global_data = FALSE, global_call = FALSE)
}

#' Variables of the rows that a fit was made on
#'
#' @param fit A formula fit or a shortfall.
#' @param names A character vector: the variables.
#' @param advice A string: what the user can do if one of them cannot be known.
#' @return A data frame with the fit's rows.
#' @noRd
fit_variables <- function(fit, names, advice) {
  columns <- stored_variables(check_has_rows(fit))
  lacking <- setdiff(names, names(columns))
  if (length(lacking) > 0L) columns <- c(columns, workspace_variables(fit, lacking))
  lost <- setdiff(names, names(columns))
  if (length(lost) > 0L) {
    abort(
      paste0(
        "The fit did not store ", enumerate(lost), ", and its data lacks that, was local to a ",
        "function, or has gone or changed. ", advice
      ),
      "lrisk_data_unavailable"
    )
  }
  structure(columns[names], names = names, class = "data.frame", row.names = fit$row_names)
}

# Those of `names` that the workspace has, if its data still gives exactly the fit's rows. A fit
# that was saved without `variables` has only that test to go by.
workspace_variables <- function(fit, names) {
  env <- globalenv()
  original <- if (!isFALSE(fit$variables$global_data)) original_data(fit, env)
  if (is.null(original)) {
    return(NULL)
  }
  source <- attr(formula_frame(
    fit_formula(fit, env), original$data, row_expressions(fit$call),
    eval(fit$call[["na.action"]], env), env,
    traced = TRUE
  ), "source")
  if (isFALSE(fit$variables$global_call)) names <- intersect(names, names(source$data))
  found <- lapply(stats::setNames(nm = names), function(name) {
    if (name %in% names(source$data)) source$data[[name]] else get0(name, env)
  })
  lapply(Filter(function(x) is.atomic(x) && NROW(x) == source$count, found), take_rows, source$rows)
}
