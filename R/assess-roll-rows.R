# The rows of a rolled fit: how they are checked, and how each window is read.

rolled_frame <- function(fit, data, given, env) {
  check_changes(given, names(formals(lrisk_roll)))
  data <- as.data.frame(check_data(series_values(data), "data"))
  absent <- setdiff(names(fit$inputs$prototypes), names(data))
  if (length(absent) > 0L) abort_absent(absent, data)
  outside <- setdiff(unlist(lapply(row_expressions(fit$call), expression_variables)), names(data))
  whole <- names(Filter(function(x) NROW(x) == nrow(data), variable_values(outside, NULL, env)))
  if (length(whole) > 0L) {
    abort_data(
      "The model reads ", enumerate(whole), " from outside `data`, which cannot be cut into ",
      "windows. Name a column in its place, as in `weights = w`.",
      column = whole
    )
  }
  check_no_look_ahead(fit, data)
  list(data = data)
}

# A term such as I(x - mean(x)) would read the later rows of a block. It shows itself by giving some
# rows other values when they are alone. Terms such as poly() keep what they learnt.
check_no_look_ahead <- function(fit, data) {
  terms <- fit_terms(fit)
  written <- c(as.list(attr(terms, "variables"))[-(1:2)], list(fit$inputs$offset))
  calls <- c(as.list(attr(terms, "predvars"))[-(1:2)], list(fit$inputs$offset))
  value <- function(call, rows) {
    # A term that fails has its own message in each window.
    try_or(suppressWarnings(eval_columns(call, take_rows(data, rows), environment(terms))))
  }
  rows <- seq_len(nrow(data))
  pieces <- c(split(rows, rows > nrow(data) / 2), list(1:2))
  for (j in which(vapply(calls, is.call, NA))) {
    whole <- value(calls[[j]], rows)
    is_same_alone <- function(piece) {
      alone <- value(calls[[j]], piece)
      is.null(alone) || isTRUE(all.equal(as.vector(alone), as.vector(take_rows(whole, piece))))
    }
    is_column <- is.atomic(whole) && NROW(whole) == nrow(data)
    if (is_column && !all(vapply(pieces, is_same_alone, NA))) {
      abort_unsupported(
        "The term ", enumerate(deparse1(written[[j]])), " reads other rows than its own, so it ",
        "could look ahead. Make it a column of `data` that holds what was known before each row."
      )
    }
  }
}

rolled_matrix <- function(fit, data, given) {
  needed <- c(y = TRUE, weights = fit$weighted, offset = fit$has_offset, groups = has_groups(fit))
  check_changes(given, c(names(needed), setdiff(names(formals(lrisk_roll)), "...")))
  lacking <- setdiff(names(which(needed)), names(given))
  if (length(lacking) > 0L) {
    abort_argument("A matrix fit needs ", enumerate(lacking), " for all the rows of `data`.")
  }
  x <- new_predictors(fit, data)
  given <- paired_with(data, "data", Filter(Negate(is.null), given))
  values <- Map(check_length, Map(read_column, given, names(given)), names(given), nrow(x))
  c(list(x = x), replace(values, "y", list(xy_response(given$y, nrow(x)))))
}

# The response `y` of all rows, and their `weights` and `groups` where the data gives them.
observed_columns <- function(source) {
  fit <- source$fit
  values <- source$values
  if (!is_xy_fit(fit)) {
    data <- values$data
    terms <- fit_terms(fit)
    response <- attr(terms, "variables")[[2L]]
    if (!identical(response, attr(terms, "predvars")[[2L]])) {
      abort_unsupported(
        "The response ", enumerate(deparse1(response)), " would have another scale in each ",
        "window. Make it a column of `data`."
      )
    }
    y <- with_context(eval_columns(response, data, environment(terms)), "The response failed")
    own <- lapply(call_arguments(fit$call, c("weights", "groups")), function(expr) {
      new_row_values(expr, data, source$env)
    })
    values <- c(list(y = check_length(read_column(y, "y"), "y", nrow(data))), own)
  }
  y <- values$y
  if (is.null(fit$classes)) {
    y <- as_numbers(y, "y")
  } else if (!has_trials(fit)) {
    y <- as_factor(y, fit$classes, ordered = FALSE)
  }
  c(list(y = unname(y)), Filter(length, values[intersect(c("weights", "groups"), names(values))]))
}

# The specification of a refit to the source's `rows`, with its call as the fit has it.
window_spec <- function(source, rows) {
  fit <- source$fit
  values <- lapply(source$values, take_rows, rows)
  change <- list(
    call = whole_call(fit), expressions = lapply(stats::setNames(nm = names(values)), as.name),
    values = c(values, list(model = TRUE, sparse = fit_storage(fit)))
  )
  fit_spec(fit, source$env, source$settings, change)
}

read_window <- function(source, spec) {
  with_carried(read_spec(spec), source$fit, source$settings, list())
}
