# The design of a matrix and a response. A double matrix is neither copied nor scanned: the solver
# finds non-finite entries in its first pass.
xy_design <- function(x, y, loss = NULL, weights = NULL, offset = NULL, intercept = TRUE,
                      groups = NULL, group_weights = "equal") {
  if (inherits(x, "formula")) abort_argument("`x` must be a matrix. For a formula use lrisk_fit().")
  x <- as_predictors(x, "x")
  if (nrow(x) == 0L) abort_data("`x` has no rows.", column = "x")
  if (isS4(x)) check_sparse_values(x, predictor_names(x), Negate(is.finite), check_finite)
  weights <- check_weights(weights, nrow(x))
  response <- read_response(xy_response(y, nrow(x)), "y", loss, weights)
  design <- new_design(
    x, response, response$weights, offset,
    intercept = if (intercept) "implicit" else "none",
    names = c(if (intercept) "(Intercept)", predictor_names(x))
  )
  with_groups(design, groups, group_weights)
}

# A data frame stands for its one column, or for a matrix of successes and failures.
xy_response <- function(y, n) {
  if (is.data.frame(y) && ncol(y) == 1L) y <- y[[1L]]
  if (is.data.frame(y) && ncol(y) == 2L) y <- numeric_columns(y)
  check_length(y, "y", n)
}

predictor_names <- function(x) {
  names <- colnames(x)
  if (is.null(names)) names <- character(ncol(x))
  blank <- which(is.na(names) | !nzchar(names))
  replace(names, blank, paste0("x", blank))
}

as_predictors <- function(x, name) {
  if (is_matrix_object(x)) {
    if (methods::is(x, "sparseMatrix")) {
      return(as_sparse(x))
    }
    x <- as.matrix(x)
  }
  if (is.data.frame(x)) x <- numeric_columns(x)
  check_storage(x, name)
  if (!(is.numeric(x) || is.logical(x)) || length(dim(x)) > 2L) {
    abort_data("`", name, "` must be a numeric matrix, not ", describe_value(x), ".", column = name)
  }
  if (!is.matrix(x)) x <- matrix(as.double(x), dimnames = list(names(x), NULL))
  if (!is.double(x)) storage.mode(x) <- "double"
  x
}

numeric_columns <- function(data) {
  columns <- Map(as_numbers, data, names(data))
  matrix(
    as.double(unlist(columns, use.names = FALSE)), nrow(data), ncol(data),
    dimnames = list(if (.row_names_info(data) > 0L) row.names(data), names(data))
  )
}

# New rows for a matrix fit. A plain vector is one row, unless the model has one column.
new_predictors <- function(fit, newdata) {
  p <- ncol(fit$x)
  if (is.atomic(newdata) && is.null(dim(newdata)) && p > 1L) newdata <- t(newdata)
  x <- as_predictors(select_columns(newdata, colnames(fit$x)), "newdata")
  if (ncol(x) != p) abort_data("`newdata` needs ", count_of(p, "column"), ", not ", ncol(x), ".")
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
