# Sparse designs. Matrix is loaded only when one is met, since that takes longer than most fits.

# The compressed columns of doubles that the core reads. A dgCMatrix is not copied.
as_sparse <- function(x) {
  loadNamespace("Matrix")
  methods::as(methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix"), "dMatrix")
}

# Passes the first column that holds an unwanted value to `check(column, name)`.
check_sparse_values <- function(x, names, unwanted, check) {
  if (core_first_nonfinite(x@x) > 0 && any(unwanted(x@x))) {
    j <- findInterval(which.max(unwanted(x@x)) - 1L, x@p)
    check(x[, j], names[j], rownames(x))
  }
  x
}

# What model.matrix() gives, as a dgCMatrix. Matrix::sparse.model.matrix() splits term labels as
# text, so it fails on `a:b` as a name and on splines::ns(), and it names columns differently.
sparse_model_matrix <- function(terms, frame, contrasts) {
  n <- nrow(frame)
  used <- which(in_terms(terms))
  factors <- used[vapply(.subset(frame, used), is_categorical, NA)]
  for (j in factors) frame[[j]] <- with_contrasts(frame[[j]], contrasts[[names(frame)[j]]])
  coding <- term_coding(terms, factors[vapply(.subset(frame, factors), nlevels, 0L) > 1L])
  blocks <- lapply(seq_len(NCOL(coding) * (length(used) > 0L)), function(term) {
    own <- which(coding[, term] > 0L)
    entries <- Reduce(row_products, lapply(own, function(j) {
      variable_entries(frame[[j]], rownames(coding)[j], coding[j, term] == 1L)
    }))
    with_missing_rows(entries, .subset(frame, own))
  })
  intercept <- attr(terms, "intercept")
  if (intercept == 1L) blocks <- c(list(variable_entries(rep(1, n), "(Intercept)")), blocks)
  gather <- function(field) lapply(blocks, `[[`, field)
  widths <- lengths(gather("names"))
  x <- Matrix::sparseMatrix(
    i = as.integer(unlist(gather("i"))),
    j = as.integer(unlist(Map(`+`, gather("j"), cumsum(widths) - widths))),
    x = as.double(unlist(gather("x"))), dims = c(n, sum(widths)),
    dimnames = list(row.names(frame), unlist(gather("names")))
  )
  attr(x, "assign") <- rep(seq_along(blocks) - intercept, widths)
  attr(x, "contrasts") <- if (length(factors) > 0L) lapply(frame[factors], attr, "contrasts")
  x
}

# A missing level has no entry, and a zero hides a missing factor of a product. So a term gets NA in
# its first column wherever one of its `variables` is missing.
with_missing_rows <- function(entries, variables) {
  if (!anyNA(variables, recursive = TRUE)) {
    return(entries)
  }
  rows <- which(!do.call(stats::complete.cases, unname(variables)))
  added <- list(i = rows, j = rep(1L, length(rows)), x = rep(NA_real_, length(rows)))
  replace(entries, names(added), Map(c, entries[names(added)], added))
}

with_contrasts <- function(x, given) {
  if (is.logical(x)) x <- factor(x, c(FALSE, TRUE))
  if (!is.null(given)) {
    stats::contrasts(x, if (is.matrix(given)) ncol(given) else nlevels(x) - 1L) <- given
  } else if (is.null(attr(x, "contrasts"))) {
    stats::contrasts(x) <- as.character(getOption("contrasts"))[1L + is.ordered(x)]
  }
  x
}

# 1 marks a variable coded by contrasts, and 2 one coded by all its levels. Without an intercept the
# first factor takes its place.
term_coding <- function(terms, factors) {
  coding <- attr(terms, "factors")
  if (attr(terms, "intercept") == 0L && length(factors) > 0L) {
    coding[which(coding > 0L & row(coding) %in% factors)[1L]] <- 2L
  }
  coding
}

# A variable's columns: their names, and the row `i`, column `j` and value `x` of each non-zero.
variable_entries <- function(x, name, by_contrasts = FALSE) {
  if (is.factor(x)) {
    rows <- which(!is.na(x))
    indicators <- list(i = rows, j = as.integer(x)[rows], x = rep(1, length(rows)))
    if (!by_contrasts) {
      return(c(indicators, list(names = paste0(name, levels(x)))))
    }
    codes <- as_sparse(suppressWarnings(stats::contrasts(x, sparse = TRUE)))
    by_level <- list(i = codes@i + 1L, j = rep(seq_len(ncol(codes)), diff(codes@p)), x = codes@x)
    pairs <- matching_pairs(indicators$j, by_level$i)
    return(list(
      i = rows[pairs$a], j = by_level$j[pairs$b], x = by_level$x[pairs$b],
      names = paste0(name, column_suffixes(codes))
    ))
  }
  values <- as.double(unclass(x))
  filled <- which(values != 0) - 1
  list(
    i = filled %% NROW(x) + 1, j = filled %/% NROW(x) + 1, x = values[filled + 1],
    names = paste0(name, if (NCOL(x) > 1L) column_suffixes(x))
  )
}

column_suffixes <- function(x) {
  if (is.null(colnames(x))) seq_len(ncol(x)) else colnames(x)
}

# The products of each column of `a` with each of `b`; those of `a` vary fastest.
row_products <- function(a, b) {
  pairs <- matching_pairs(a$i, b$i)
  list(
    i = a$i[pairs$a], j = a$j[pairs$a] + length(a$names) * (b$j[pairs$b] - 1),
    x = a$x[pairs$a] * b$x[pairs$b], names = as.vector(outer(a$names, b$names, paste, sep = ":"))
  )
}

# Every pair of places at which two vectors of positive whole numbers agree.
matching_pairs <- function(a, b) {
  counts <- tabulate(b, max(a, 0))
  first <- cumsum(counts) - counts + 1L
  list(a = rep(seq_along(a), counts[a]), b = order(b)[sequence(counts[a], first[a])])
}
