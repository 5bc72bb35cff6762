# Chooses between a dense and a sparse model matrix, where `sparse` is NULL.
#
# A design that is sparse by choice has `auto_sparse`, and must give all that a dense one gives. So
# unlike one that the user made sparse, it may be copied to a dense matrix where a method needs one.

# Products with a sparse matrix are not vectorised. Fits take the same time both ways when a tenth
# of the entries are not zero, and at this share sparse ones are up to four times as fast.
most_sparse_share <- 0.05
# With fewer columns a fit's time goes to passes over the rows, which sparse storage hardly speeds.
least_sparse_columns <- 100
# Matrix takes about a second to load, once in a process. A dense fit takes about as long when its
# Gram matrix has this many products: 2,000 rows of 1,000 columns, or 200,000 of 100. The choice
# ignores whether Matrix is loaded, so that a result never depends on what was run before.
least_sparse_work <- 2e9

check_sparse <- function(sparse) {
  if (!is.null(sparse) && !isTRUE(sparse) && !isFALSE(sparse)) {
    abort_argument("`sparse` must be TRUE, FALSE or NULL, not ", describe_value(sparse), ".")
  }
  sparse[[1L]]
}

#' Whether a model matrix is best stored as a sparse one
#'
#' @param frame A model frame. Only its terms and its factors are read.
#' @param xlevels A list from `frame_levels()`.
#' @param contrasts `NULL`, or a named list of the contrasts of some factors.
#' @param n A number: the rows of the matrix.
#' @return A logical value.
#' @noRd
suits_sparse <- function(frame, xlevels, contrasts, n = nrow(frame)) {
  terms <- attr(frame, "terms")
  # The smoothness is picked on a dense copy of the columns, which would undo the gain.
  if (length(xlevels) == 0L || !is.null(attr(terms, "smooths"))) {
    return(FALSE)
  }
  factors <- attr(terms, "factors")
  variables <- names(frame)[seq_len(nrow(factors))]
  is_factor <- variables %in% names(xlevels)
  classes <- attr(terms, "dataClasses")[variables]
  is_matrix <- startsWith(classes, "nmatrix.") %in% TRUE
  widths <- rep(1, length(variables))
  widths[is_matrix] <- as.double(sub("nmatrix.", "", classes[is_matrix], fixed = TRUE))
  widths[is_factor] <- lengths(xlevels[variables[is_factor]])
  # In `factors`, 1 marks a factor that is coded by contrasts, and 2 one coded by all its levels.
  by_contrasts <- is_factor & factors == 1L
  total <- function(each) sum(exp(colSums((factors > 0L) * log(pmax(each, 1))))) + 1
  columns <- total(widths - by_contrasts)
  if (columns < least_sparse_columns || round(n * columns * min(n, columns)) < least_sparse_work) {
    return(FALSE)
  }
  entries <- widths
  entries[is_factor] <- vapply(variables[is_factor], function(name) {
    contrast_entries(frame[[name]], xlevels[[name]], contrasts[[name]])
  }, 0)
  total(entries * (by_contrasts | !is_factor)) <= most_sparse_share * columns && has_matrix()
}

# Matrix is only suggested, in the version that as_sparse() needs.
has_matrix <- function() {
  requireNamespace("Matrix", quietly = TRUE) &&
    package_version(getNamespaceVersion("Matrix")) >= "1.5-0"
}

# The non-zeros in a row of the contrasts of a factor `x`. A row's cost is their square, so this is
# their root mean square. Contrasts that are not known to be sparse count as full.
contrast_entries <- function(x, levels, given) {
  if (is.null(given)) given <- attr(x, "contrasts")
  if (is.null(given)) given <- as.character(getOption("contrasts"))[1L + is.ordered(x)]
  full <- length(levels) - 1
  switch(if (is.character(given)) given[1L] else "matrix",
    contr.treatment = ,
    contr.SAS = 1,
    contr.sum = sqrt(1 + mean(x %in% levels[length(levels)]) * (full^2 - 1)),
    full
  )
}

# Whether a fit is sparse by that choice, and not by its call or its random effects.
is_auto_sparse <- function(fit) {
  isTRUE(fit$sparse) && !is_xy_fit(fit) && is.null(fit$call[["sparse"]]) && !has_smooths(fit)
}

# The `sparse` with which a fit's rows, or new ones, are coded.
fit_storage <- function(fit) {
  if (!is_auto_sparse(fit)) isTRUE(fit$sparse)
}

# The fit, for a method that needs an ordinary matrix unless the user asked for a sparse one.
without_auto_sparse <- function(fit) {
  if (is_auto_sparse(fit)) fit$sparse <- FALSE
  fit
}
