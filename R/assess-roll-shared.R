# Reading the rows takes longer than most small fits. So where no variable depends on other rows, a
# roll reads its data once, and cuts each window from that.

# Functions whose value in a row depends on that row alone.
rowwise_functions <- c(
  "list", "(", "I", "offset", "+", "-", "*", "/", "^", "<", "<=", ">", ">=", "==", "!=", "&", "|",
  "!", "abs", "sign", "sqrt", "exp", "log", "log1p", "log2", "log10", "sin", "cos", "pmin", "pmax",
  "ifelse", "factor", "as.factor"
)

# NULL, or each row's `places` among those that were read; with the `parts` of all rows, the codes
# of their `categories` and the `learnt` terms. Where each window needs a design of its own, as for
# smooths, it has the `spec` of all rows instead.
shared_rows <- function(source) {
  fit <- source$fit
  if (!is_rowwise(fit, names(source$values$data))) {
    return(NULL)
  }
  # The windows that have a bad row will say so.
  give_up <- function(condition) NULL
  attempt <- function(code) tryCatch(code, lrisk_error = give_up, warning = give_up)
  rows <- seq_len(NROW(source$values[[1L]]))
  spec <- attempt(window_spec(source, rows))
  if (is.null(spec)) {
    return(NULL)
  }
  places <- if (is_xy_fit(fit)) rows else match(rows, attr(spec$rows$frame, "source")$rows)
  parts <- if (!has_smooths(fit)) attempt(read_window(source, spec))
  if (!is_cuttable(parts[["design"]])) {
    has_plain_frame <- !is_xy_fit(fit) && length(learnt_terms(fit)) == 0L
    return(if (has_plain_frame) list(spec = spec, places = places))
  }
  shared_design(parts, places, fit)
}

# Whether any rows of a `design`, which may be NULL, are a design as they stand.
is_cuttable <- function(design) {
  !is.null(design) && is.null(design$counts) && is.null(active_rows(design$weights))
}

shared_design <- function(parts, places, fit) {
  design <- parts$design
  categories <- c(
    Filter(is_categorical, if (!is.null(parts$frame)) used_columns(parts$frame)),
    if (!is.null(design$classes)) list(design$y)
  )
  list(
    parts = parts[c("design", "settings", "origin")], places = places,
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
  # The inputs of smooths are variables too.
  smooths <- lapply(attr(fit$terms, "smooths"), `[[`, "call")
  code <- as.expression(c(variables[!variables %in% c(learnt, smooths)], inputs, arguments))
  functions <- setdiff(all.names(code), all.vars(code))
  is_base <- function(name) identical(get0(name, environment(fit$terms)), get0(name, topenv()))
  all(
    is.null(arguments$subset), is.null(fit$call[["na.action"]]),
    vapply(arguments, is.language, NA), !vapply(arguments, holds_data, NA),
    all.vars(code) %in% columns, functions %in% rowwise_functions, vapply(functions, is_base, NA)
  )
}

# window_spec(), from the shared frame if there is one.
cut_spec <- function(source, rows) {
  spec <- source$shared[["spec"]]
  places <- source$shared$places[rows]
  if (is.null(spec) || all(is.na(places))) {
    return(window_spec(source, rows))
  }
  places <- places[!is.na(places)]
  whole <- spec$rows$frame
  spec$rows$frame <- structure(
    droplevels(take_rows(whole, places)),
    terms = attr(whole, "terms"), inputs = attr(whole, "inputs"), na.action = NULL,
    variables = lapply(attr(whole, "variables"), take_rows, places)
  )
  spec
}

# The `parts` of a block's window and the `design` of its later rows, from the shared rows. NULL if
# the window would be coded in another way, or some later rows are not among them.
shared_block <- function(source, rows) {
  shared <- source$shared
  if (is.null(shared[["parts"]])) {
    return(NULL)
  }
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
