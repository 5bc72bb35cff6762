# A design is the numeric problem that a solver takes:
#   x                       a matrix of doubles or a dgCMatrix
#   y, weights, offset      doubles; the last two may be NULL
#   counts, trial_weights   NULL, or binomial counts; see design-trials.R, which also adds
#                           `frequencies`
#   intercept               "none", "column" (the first of x) or "implicit" (the solver adds it)
#   names, terms            each coefficient's name, and the label of its term
#   classes                 class labels, or NULL
#   groups, group_weights   NULL or each row's group, and how groups are weighed
#   fixed_groups            with groups, whether they are the population; see design-groups.R
#   shards, column_means    NULL, or where the rows are and their design_means(); see read_shards()
#   loss                    the loss that y is coded for
#   smooths, ridge          absent, or the smooth terms and their penalty; see
#                           design-smooth-penalty.R
#   auto_sparse             TRUE if x is sparse by the package's choice; see design-storage.R
#   xlevels, contrasts      how factors were coded
#   unknown_x, unknown_y    NULL, or marks on rows of weight zero that have a level or a response
#                           outside the model. They hold placeholders, and get no result.
#
# A design whose rows are on workers has the class "sharded_design". Any other has no class, and
# takes the default method of each generic.

# `smooths` are those of an earlier design of the same terms, or NULL to build any anew from their
# `knots`. New ones have no penalty until pick_smoothness() gives them one. `sparse` may be NULL.
frame_design <- function(frame, loss = NULL, contrasts = NULL, sparse = FALSE,
                         group_weights = "equal", smooths = NULL, knots = NULL) {
  rows <- attr(frame, "row.names")
  weights <- check_weights(.subset2(frame, "(weights)"), nrow(frame), rows)
  response <- read_response(.subset2(frame, 1L), names(frame)[1L], loss, weights, rows)
  weights <- response$weights
  active <- active_rows(weights)
  xlevels <- frame_levels(frame, active)
  terms <- attr(frame, "terms")
  if (is.null(smooths) && !is.null(attr(terms, "smooths"))) {
    smooths <- new_smooths(frame, active, knots)
    sparse <- isTRUE(sparse) || has_wide_effect(smooths)
  }
  contrasts <- check_contrasts(contrasts, frame)
  is_auto <- is.null(sparse) && suits_sparse(frame, xlevels, contrasts)
  sparse <- is_auto || isTRUE(sparse)
  x <- model_matrix(frame, xlevels, contrasts, as_training_factor, sparse, smooths)
  unknown_x <- NULL
  if (!is.null(active) && anyNA(x)) {
    unknown_x <- !active & is.na(as.vector(x %*% numeric(ncol(x))))
    if (sparse) x@x[unknown_x[x@i + 1L]] <- 0 else x[unknown_x, ] <- 0
  }
  design <- matrix_design(x, frame, response, weights, xlevels, unknown_x)
  design$auto_sparse <- is_auto
  design <- with_smooths(design, smooths, terms)
  with_groups(design, .subset2(frame, "(groups)"), group_weights, rows)
}

# The design of a frame whose model matrix is `x`.
matrix_design <- function(x, frame, response, weights, xlevels, unknown_x = NULL) {
  terms <- attr(frame, "terms")
  new_design(
    x, response, weights, frame_offset(frame),
    intercept = if (attr(terms, "intercept") == 1L) "column" else "none",
    names = colnames(x),
    terms = c("(Intercept)", attr(terms, "term.labels"))[attr(x, "assign") + 1L],
    xlevels = xlevels, unknown_x = unknown_x
  )
}

new_design <- function(x, response, weights, offset, intercept, names, terms = names,
                       xlevels = NULL, unknown_x = NULL) {
  if (length(names) == 0L) abort_argument("The model needs a term or an intercept.")
  y <- response$y
  unknown_y <- if (!is.null(weights) && anyNA(y)) is.na(y)
  if (!is.null(unknown_y)) y[unknown_y] <- 0
  design <- list(
    x = x, y = y, weights = weights, offset = NULL, intercept = intercept, names = names,
    terms = terms, classes = response$classes, groups = NULL, loss = response$loss,
    xlevels = xlevels, contrasts = attr(x, "contrasts"), unknown_x = unknown_x,
    unknown_y = unknown_y, group_weights = NULL, shards = NULL,
    counts = response$counts, trial_weights = response$trial_weights
  )
  k <- predictor_width(design)
  if (k > 1L) check_matrix_size(nrow(x), k, "The class probabilities", "Merge rare classes.")
  if (!is.null(offset)) {
    design$offset <- check_finite(check_offset(offset, nrow(x), k, design$classes), "offset")
  }
  design
}

# Frees what a design holds outside this process.
release_design <- function(design) {
  UseMethod("release_design")
}

#' @export
release_design.default <- function(design) {
  NULL
}

# Marks for how the rows are stored, which some solvers refuse.
design_storage <- function(design) {
  UseMethod("design_storage")
}

#' @export
design_storage.default <- function(design) {
  c(sparse = is_sparse(design$x), shards = is_remote(design$x))
}

frame_offset <- function(frame) {
  columns <- offset_columns(frame)
  for (j in columns) {
    if (!is.numeric(frame[[j]])) as_numbers(frame[[j]], column_label(frame, j))
  }
  if (length(columns) > 0L) Reduce(`+`, .subset(frame, columns))
}

check_offset <- function(offset, n, k, classes = NULL) {
  check_length(offset, "offset", n)
  if (k == 1L) {
    return(as_numbers(offset, "offset"))
  }
  if (!is.numeric(offset) || NCOL(offset) != k) {
    abort_data(
      "A multinomial `offset` must be a numeric matrix with a column for each of the ", k,
      " classes, not ", describe_value(offset), ".",
      column = "offset"
    )
  }
  # cbind() names columns after its arguments, which need not mean classes.
  labels <- if (any(colnames(offset) %in% classes)) colnames(offset)
  places <- label_order(labels, classes, "class", "offset", k)
  matrix(as.double(offset), n, k)[, places, drop = FALSE]
}

# The levels of each factor or text predictor among the rows that count.
frame_levels <- function(frame, active) {
  columns <- .subset(frame, which(in_terms(attr(frame, "terms"))))
  columns <- columns[vapply(columns, is.factor, NA) | vapply(columns, is.character, NA)]
  if (length(columns) == 0L) {
    return(columns)
  }
  Map(function(x, name) {
    if (!is_one_column(x)) abort_data(enumerate(name), " is a matrix of text.", column = name)
    rows <- attr(frame, "row.names")
    if (!is.null(active)) {
      x <- x[active]
      rows <- rows[active]
    }
    levels <- observed_levels(x)
    k <- length(levels)
    if (is.character(x)) {
      check_no_missing_marks(x, name, rows, levels)
      if (k > 10L && (k > length(x) / 2 || has_decimals(levels))) check_not_numbers(x, name, rows)
    }
    levels
  }, columns, names(columns))
}

check_contrasts <- function(contrasts, frame) {
  if (length(contrasts) == 0L) {
    return(NULL)
  }
  if (!is.list(contrasts) || is.null(names(contrasts))) {
    abort_argument("`contrasts` must be a named list, such as list(f = \"contr.sum\").")
  }
  unknown <- setdiff(names(contrasts), categorical_predictors(frame))
  if (length(unknown) > 0L) {
    abort_argument("`contrasts` names ", enumerate(unknown), ", not a factor of the model.")
  }
  contrasts
}

categorical_predictors <- function(frame) {
  names(Filter(is_categorical, .subset(frame, which(in_terms(attr(frame, "terms"))))))
}

as_training_factor <- function(x, levels, name) {
  as_factor(x, levels)
}

# The one call to model.matrix(), for fitting and for predicting. `code(x, levels, name)` makes a
# factor of a column.
model_matrix <- function(frame, xlevels, contrasts, code, sparse = FALSE, smooths = NULL) {
  terms <- attr(frame, "terms")
  uncoded <- frame
  # model.matrix() would code even the columns that no term uses.
  for (j in which(!in_terms(terms))) {
    if (is_categorical(.subset2(frame, j))) frame[[j]] <- numeric(nrow(frame))
  }
  for (name in names(xlevels)) {
    column <- code(frame[[name]], xlevels[[name]], name)
    if (nlevels(column) == 1L) {
      # A constant factor has no contrasts. A column of zeros gives it an NA coefficient.
      attr(column, "contrasts") <- matrix(0, dimnames = rep(list(levels(column)), 2L))
      contrasts[[name]] <- NULL
    }
    frame[[name]] <- column
  }
  check_model_size(frame, terms, sparse)
  build <- if (sparse) sparse_model_matrix else stats::model.matrix
  x <- with_context(
    build(terms, frame, if (length(contrasts) > 0L) contrasts),
    "The model matrix could not be built"
  )
  if (is.null(smooths)) x else with_smooth_columns(x, uncoded, smooths, code)
}

check_model_size <- function(frame, terms, sparse) {
  factors <- attr(terms, "factors")
  if (length(factors) == 0L) {
    return()
  }
  n <- .row_names_info(frame, 2L)
  widths <- term_widths(.subset(frame, seq_len(nrow(factors))), factors, n)
  widest <- which.max(widths)
  size <- sum(widths) + attr(terms, "intercept")
  delayedAssign("advice", paste0(
    "Its widest term, ", enumerate(colnames(factors)[widest]), ", has ",
    count_of(widths[[widest]], "column"), "; drop it or merge its levels.",
    if (!sparse) " If most entries are zero, use `sparse = TRUE`."
  ))
  if (sparse) {
    check_sparse_width(size, advice)
  } else {
    check_matrix_size(n, size, "The model matrix", advice)
  }
}

# A sparse model matrix is bounded by its coefficients, each of which takes about 1 kB to fit.
check_sparse_width <- function(size, advice) {
  check_matrix_size(128, size, "The solver's working space", advice)
}

# How many columns each term has. In `factors`, 1 marks a variable coded by contrasts and 2 one
# coded by all its levels.
term_widths <- function(columns, factors, n) {
  if (all(lengths(columns) == n, vapply(columns, is.numeric, NA))) {
    return(rep(1, ncol(factors)))
  }
  coded <- vapply(columns, is_categorical, NA)
  full <- vapply(columns, function(x) if (is.logical(x)) 2 else max(nlevels(x), NCOL(x)), 0)
  round(exp(colSums((factors > 0L) * log(pmax(full - coded * (factors == 1L), 1)))))
}

# The fields of a design that have a value for each row.
row_fields <- c(
  "x", "y", "weights", "offset", "groups", "unknown_x", "unknown_y", "counts", "trial_weights",
  "frequencies"
)

# The design of the given rows, in that order and with repeats, coded as the whole.
design_rows <- function(design, rows) {
  # On a worker, a sparse matrix has no methods until its package is loaded.
  if (isS4(design$x)) loadNamespace("Matrix")
  for (field in row_fields) {
    design[field] <- list(take_rows(design[[field]], rows))
  }
  design
}

# The design of new rows, coded as the fit's own. Missing values stay in it as NA. For a matrix fit
# `response` is the response itself; for a formula fit it says whether to read it from `newdata`.
newdata_design <- function(fit, newdata, response = FALSE, offset = NULL) {
  if (is_xy_fit(fit)) {
    x <- new_predictors(fit, newdata)
    if (is.null(offset) && fit$has_offset) abort_offset_needed()
    rows <- paired_with(newdata, "newdata", list(y = response, offset = offset))
    trained <- xy_response(fit$response, nrow(fit$x))
    offset <- read_column(rows$offset, "offset")
    check_offset_units(offset, trained, "offset")
    check_missing_or_finite(offset, "offset")
    coded <- if (!isFALSE(response)) {
      encode_new_response(in_units_of(xy_response(rows$y, nrow(x)), trained, "y"), "y", fit)
    }
  } else {
    frame <- new_frame(fit, newdata, response, offset)
    sparse <- fit_storage(fit)
    if (is.null(sparse)) sparse <- suits_sparse(frame, fit$xlevels, fit$contrasts)
    x <- model_matrix(frame, fit$xlevels, fit$contrasts, as_known_factor, sparse, fit[["smooths"]])
    if (ncol(x) != NROW(fit$coefficients)) {
      abort_data("`newdata` gives other columns than the fit's: ", enumerate(colnames(x)), ".")
    }
    offset <- frame_offset(frame)
    coded <- if (response) encode_new_response(frame[[1L]], names(frame)[1L], fit)
  }
  list(
    x = x, y = coded$y, weights = coded$weights, counts = coded$counts, trial_weights = NULL,
    offset = if (!is.null(offset)) check_offset(offset, nrow(x), predictor_width(fit), fit$classes),
    intercept = fit$intercept, names = coefficient_names(fit), terms = fit$coefficient_terms,
    classes = fit$classes, groups = NULL, loss = fit$loss,
    ridge = smooth_ridge(fit[["smooths"]], NROW(fit$coefficients))
  )
}

abort_offset_needed <- function() {
  abort_argument("The model has an offset, so pass `offset` for the new rows.")
}

# x b + offset: a vector, or a matrix with a column for each class. An NA coefficient counts as 0.
design_predictor <- function(design, coefficients) {
  b <- as.matrix(replace(coefficients, is.na(coefficients), 0))
  eta <- if (design$intercept == "implicit") {
    matrix_product(design$x, b[-1L, , drop = FALSE]) + rep(unname(b[1L, ]), each = nrow(design$x))
  } else {
    matrix_product(design$x, b)
  }
  if (!is.null(design$offset)) eta <- eta + design$offset
  if (is.matrix(coefficients)) eta else stats::setNames(as.vector(eta), rownames(design$x))
}

# The plain mean of each column over the rows that have weight, with 1 for an intercept.
design_means <- function(design) {
  x <- active_design(design)$x
  c(if (design$intercept == "implicit") 1, unname(column_sums(x)) / nrow(x))
}

# A column whose `penalty_factor` is Inf is left out of the fit. Its coefficient is a known 0, where
# that of an aliased column is unknown.
