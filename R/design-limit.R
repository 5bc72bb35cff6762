# The limit on unpenalised coefficients, whose Hessian and certificate need a dense matrix.

max_free_coefficients <- 4000
# The rows in which a product of numeric columns is seen to vary.
inspected_rows <- 200L

check_free_count <- function(count, bound = NULL, kind = "unpenalised coefficients") {
  if (count > max_free_coefficients) {
    abort(
      paste0(
        "The model has ", bound, format_count(count), " ", kind, ", past the limit of ",
        format_count(max_free_coefficients), ". ",
        if (missing(kind)) "Add a penalty with `lambda`, or drop terms." else "Drop terms."
      ),
      "lrisk_too_large"
    )
  }
}

is_unpenalised <- function(spec) {
  spec$settings$lambda == 0 && !isTRUE(spec$has_grid)
}

# Refuses an unpenalised model before its matrix is built. Constant columns do not count, such as
# those of empty cells, so this counts only those that are sure to vary.
check_free_terms <- function(frame, contrasts) {
  terms <- attr(frame, "terms")
  factors <- attr(terms, "factors")
  # A term has no more of those columns than there are rows.
  if (as.double(.row_names_info(frame, 2L)) * NCOL(factors) < max_free_coefficients) {
    return()
  }
  columns <- .subset(frame, seq_len(NROW(factors)))
  if (NCOL(factors) < max_free_coefficients && all(vapply(columns, is.numeric, NA))) {
    return()
  }
  most_levels <- vapply(columns, function(x) {
    if (is.character(x)) length(unique(x)) else max(nlevels(x), 1 + is.logical(x))
  }, 0)
  if (sum(exp(colSums((factors > 0L) * log(most_levels)))) < max_free_coefficients) {
    return()
  }
  # The user's own contrasts may have few columns.
  plain <- !names(columns) %in% names(contrasts) & vapply(columns, is_plain_column, NA)
  weights <- frame[["(weights)"]]
  rows <- if (is.numeric(weights)) which(weights > 0) else seq_len(nrow(frame))
  counts <- apply(factors[, colSums(factors[!plain, , drop = FALSE]) == 0L, drop = FALSE], 2L,
                  function(coding) varying_columns(columns[coding > 0L], coding[coding > 0L], rows))
  check_free_count(sum(counts) + attr(terms, "intercept"), "at least ")
}

is_plain_column <- function(x) {
  is.null(dim(x)) && is.null(attr(x, "contrasts")) && (is_categorical(x) || is.numeric(x))
}

# A term has a column for each cell of its factors in which its numbers are not all zero. A `coding`
# of 1 marks a factor whose first level has none.
varying_columns <- function(columns, coding, rows) {
  coded <- vapply(columns, is_categorical, NA)
  if (!any(coded)) rows <- utils::head(rows, inspected_rows)
  product <- Reduce(`*`, lapply(columns[!coded], function(x) as.double(x[rows])), 1)
  if (!any(coded)) {
    return(as.double(length(unique(product)) > 1L))
  }
  codes <- lapply(columns[coded], function(x) as.integer(factor(x[rows])))
  counted <- Reduce(`&`, Map(`>`, codes, coding[coded] == 1L), product != 0)
  length(unique(do.call(paste, unname(codes))[which(counted)]))
}
