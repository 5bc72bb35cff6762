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
    tryCatch(
      suppressWarnings(eval_columns(call, take_rows(data, rows), environment(terms))),
      error = function(error) if (is_time_limit(error)) stop(error)
    )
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

# The read_spec() of the source's `rows`, with its call as the fit has it.
read_window <- function(source, rows) {
  fit <- source$fit
  values <- lapply(source$values, take_rows, rows)
  change <- list(
    call = whole_call(fit), expressions = lapply(stats::setNames(nm = names(values)), as.name),
    values = c(values, model = TRUE)
  )
  parts <- read_spec(fit_spec(fit, source$env, source$settings, change))
  with_carried(parts, fit, source$settings, list())
}

# Functions whose value in a row depends on that row alone.
rowwise_functions <- c(
  "list", "(", "I", "offset", "+", "-", "*", "/", "^", "<", "<=", ">", ">=", "==", "!=", "&", "|",
  "!", "abs", "sign", "sqrt", "exp", "log", "log1p", "log2", "log10", "sin", "cos", "pmin", "pmax",
  "ifelse", "factor", "as.factor"
)

# Reading the rows takes longer than most small fits. So where it can be, the data is read once:
# this gives its `parts`, each row's `places` in their design, the codes of its `categories`, and
# the `learnt` terms. Otherwise NULL.
shared_rows <- function(source) {
  fit <- source$fit
  if (!is_rowwise(fit, names(source$values$data))) {
    return(NULL)
  }
  total <- NROW(source$values[[1L]])
  # The windows that have a bad row will say so.
  parts <- tryCatch(read_window(source, seq_len(total)), lrisk_error = identity, warning = identity)
  design <- parts[["design"]]
  if (is.null(design) || !is.null(design$counts) || !is.null(active_rows(design$weights))) {
    return(NULL)
  }
  categories <- c(
    Filter(is_categorical, if (!is.null(parts$frame)) used_columns(parts$frame)),
    if (!is.null(design$classes)) list(design$y)
  )
  list(
    parts = parts[c("design", "settings", "origin")],
    places = if (is_xy_fit(fit)) seq_len(total) else match(seq_len(total), parts$source$rows),
    categories = lapply(categories, function(x) factor(as.vector(x))), learnt = learnt_terms(fit)
  )
}

# The calls such as poly(x, 2) that learn their coding from the rows and are in no interaction,
# named by their terms. Their columns can be replaced in a dense design.
learnt_terms <- function(fit) {
  if (is_xy_fit(fit) || isTRUE(fit$sparse) || !any(in_terms(fit$terms))) {
    return(list())
  }
  variables <- as.list(attr(fit$terms, "variables"))[-1L]
  is_learnt <- !mapply(identical, variables, as.list(attr(fit$terms, "predvars"))[-1L])
  factors <- attr(fit$terms, "factors")
  is_alone <- rowSums(factors > 0) == 1L & rownames(factors) %in% colnames(factors)
  stats::setNames(variables, rownames(factors))[is_learnt & is_alone]
}

is_rowwise <- function(fit, columns) {
  if (is_xy_fit(fit)) {
    return(TRUE)
  }
  arguments <- row_expressions(whole_call(fit))
  learnt <- unname(learnt_terms(fit))
  variables <- as.list(attr(fit$terms, "variables"))[-1L]
  inputs <- unlist(lapply(learnt, function(call) as.list(call)[-1L]))
  code <- as.expression(c(variables[!variables %in% learnt], inputs, arguments))
  functions <- setdiff(all.names(code), all.vars(code))
  is_base <- function(name) identical(get0(name, environment(fit$terms)), get0(name, topenv()))
  all(
    !has_smooths(fit), is.null(arguments$subset), is.null(fit$call[["na.action"]]),
    vapply(arguments, is.language, NA), !vapply(arguments, holds_data, NA),
    all.vars(code) %in% columns, functions %in% rowwise_functions, vapply(functions, is_base, NA)
  )
}

# The `parts` of a block's window and the `design` of its later rows, from the shared rows. NULL if
# the window would be coded in another way, or some later rows are not among them.
shared_block <- function(source, rows) {
  shared <- source$shared
  window <- shared$places[rows$window]
  window <- window[!is.na(window)]
  later <- shared$places[rows$later]
  has_all <- function(x) all(tabulate(x[window], nlevels(x)) > 0L)
  if (length(window) == 0L || anyNA(later) || !all(vapply(shared$categories, has_all, NA))) {
    return(NULL)
  }
  parts <- shared$parts
  parts$design <- design_rows(parts$design, window)
  design <- design_rows(shared$parts$design, later)
  for (label in names(shared$learnt)) {
    values <- relearn(shared$learnt[[label]], source, rows)
    columns <- design$terms == label
    if (ncol(values$window) != sum(columns)) {
      return(NULL)
    }
    parts$design$x[, columns] <- values$window[!is.na(shared$places[rows$window]), ]
    design$x[, columns] <- values$later
  }
  chosen <- c("spectrum", "spectrum_reason")
  parts$settings[chosen] <- with_default_spectrum(source$settings, parts$design)[chosen]
  list(parts = parts, design = design)
}

# The columns of a `call` in the `window` and the `later` rows, as the window alone codes them.
relearn <- function(call, source, rows) {
  data <- source$values$data[all.vars(call)]
  env <- environment(source$fit$terms)
  window <- eval_columns(call, lapply(data, take_rows, rows$window), env)
  # poly(a, b) misreads one row, so the later ones follow the window's.
  both <- lapply(data, take_rows, c(rows$window, rows$later))
  later <- as.matrix(eval_columns(stats::makepredictcall(window, call), both, env))
  list(window = as.matrix(window), later = later[-seq_along(rows$window), ])
}
