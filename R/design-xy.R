# The design of a matrix and a response. A double matrix is neither copied nor scanned: the solver
# finds non-finite entries in its first pass.
xy_design <- function(x, y, loss = NULL, weights = NULL, offset = NULL, intercept = TRUE,
                      groups = NULL, group_weights = "equal") {
  if (inherits(x, "formula")) abort_argument("`x` must be a matrix. For a formula use lrisk_fit().")
  rows <- paired_with(x, "x", list(y = y, weights = weights, offset = offset, groups = groups))
  x <- as_predictors(x, "x")
  if (nrow(x) == 0L) abort_data("`x` has no rows.", column = "x")
  if (isS4(x)) check_sparse_values(x, predictor_names(x), Negate(is.finite), check_finite)
  weights <- check_weights(rows$weights, nrow(x))
  y <- xy_response(rows$y, nrow(x))
  offset <- read_column(rows$offset, "offset")
  check_offset_units(offset, y, "offset")
  response <- read_response(y, "y", loss, weights)
  design <- new_design(
    x, response, response$weights, offset,
    intercept = if (intercept) "implicit" else "none",
    names = c(if (intercept) "(Intercept)", predictor_names(x))
  )
  with_groups(design, read_column(rows$groups, "groups"), group_weights)
}

# The warnings on a matrix fit's arguments. They are not repeated when its design is built again.
warn_of_xy <- function(rows) {
  if (!is.numeric(rows$y)) warn_of_spellings(xy_response(rows$y, NROW(rows$y)), "y")
  if (!is.null(rows$groups)) warn_of_spellings(read_column(rows$groups, "groups"), "groups")
}

# A data frame stands for its one column, or for a matrix of successes and failures.
xy_response <- function(y, n) {
  if (is_matrix_object(y)) y <- as.matrix(y)
  if (is.data.frame(y) && ncol(y) == 1L) y <- y[[1L]]
  if (is.data.frame(y) && ncol(y) == 2L) y <- numeric_columns(y)
  check_length(read_column(y, "y"), "y", n)
}

predictor_names <- function(x) {
  names <- colnames(x)
  if (is.null(names)) names <- character(ncol(x))
  blank <- which(is.na(names) | !nzchar(names))
  if (length(blank) > 0L) names[blank] <- paste0("x", blank)
  names
}

# A matrix of doubles or a dgCMatrix. If a column had units, the attribute "column_types" has the
# column_type() of each, for new rows to match.
as_predictors <- function(x, name) {
  check_not_shards(x, name)
  if (is_matrix_object(x)) {
    if (methods::is(x, "sparseMatrix")) {
      return(as_sparse(x))
    }
    x <- as.matrix(x)
  }
  types <- unit_types(x)
  x <- if (is.data.frame(x)) numeric_columns(x) else read_column(x, name)
  if (!holds_amounts(x) || length(dim(x)) > 2L) {
    abort_data("`", name, "` must be a numeric matrix, not ", describe_value(x), ".", column = name)
  }
  if (!is.matrix(x)) x <- matrix(as.double(x), dimnames = list(names(x), NULL))
  if (is.object(x)) x <- matrix(as.double(x), nrow(x), ncol(x), dimnames = dimnames(x))
  if (!is.double(x)) storage.mode(x) <- "double"
  if (!is.null(types)) attr(x, "column_types") <- types
  x
}

# NULL if no column has units.
unit_types <- function(x) {
  if (is.data.frame(x)) {
    if (any(vapply(x, has_units, NA))) vapply(x, amount_type, "", USE.NAMES = FALSE)
  } else if (has_units(x)) {
    rep(amount_type(x), NCOL(x))
  }
}

# A plain matrix cannot say what its units are, so it is taken to be in those of the fit.
check_predictor_units <- function(x, newdata, fit) {
  types <- attr(x, "column_types")
  trained <- attr(fit$x, "column_types")
  names <- predictor_names(fit$x)
  if (is.null(types) && is.data.frame(newdata)) types <- rep(amount_type(0), ncol(x))
  if (!is.null(trained)) {
    for (j in which(types != trained)) {
      if (!all(is.na(x[, j]))) check_same_type(types[j], trained[j], names[j])
    }
  } else if (any(types != amount_type(0))) {
    j <- which.max(types != amount_type(0))
    warn(
      paste0(
        enumerate(names[j]), " holds ", types[j], " in `newdata`, but the fit knows no units for ",
        "it, so the numbers are used as they are. If that is right, convert it with as.numeric()."
      ),
      "lrisk_unknown_units",
      column = names[j]
    )
  }
}

# New rows for a matrix fit. A plain vector is one row, unless the model has one column.
new_predictors <- function(fit, newdata) {
  p <- ncol(fit$x)
  if (is.atomic(newdata) && is.null(dim(newdata)) && p > 1L) {
    newdata <- t(read_column(newdata, "newdata"))
  }
  x <- as_predictors(select_columns(newdata, colnames(fit$x)), "newdata")
  if (ncol(x) != p) abort_data("`newdata` needs ", count_of(p, "column"), ", not ", ncol(x), ".")
  check_predictor_units(x, newdata, fit)
  names <- predictor_names(fit$x)
  if (isS4(x)) {
    check_sparse_values(x, names, function(x) is.nan(x) | is.infinite(x), check_missing_or_finite)
  } else if (!is_complete(x)) {
    for (j in seq_len(p)) check_missing_or_finite(x[, j], names[j])
  }
  x
}

# Columns are matched by name only where both sides have usable names.
select_columns <- function(newdata, wanted) {
  if (isS4(newdata)) loadNamespace("Matrix")
  given <- colnames(newdata)
  usable <- all(length(wanted) > 0L, nzchar(wanted), !is.na(wanted), !duplicated(wanted))
  if (!usable || is.null(given) || identical(given, wanted)) {
    return(newdata)
  }
  check_columns_present(wanted, given)
  if (is.data.frame(newdata)) newdata <- as.data.frame(newdata)
  newdata[, match(wanted, given), drop = FALSE]
}
