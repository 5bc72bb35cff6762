# What a column holds, and whether a model can use it.

is_categorical <- function(x) {
  is.factor(x) || is.character(x) || is.logical(x)
}

# A class may count its rows as its length, as survival times do, so this reads the dimensions.
is_one_column <- function(x) {
  prod(dim(x)[-1L]) == 1
}

# The levels that occur, in the order that factor() would give them.
observed_levels <- function(x) {
  if (is.factor(x)) levels(x)[tabulate(x, nlevels(x)) > 0L] else sort(unique(as.vector(x)))
}

match_levels <- function(x, levels) {
  if (is.factor(x)) match(levels(x), levels)[x] else match(x, levels)
}

# `x` as a factor with exactly these levels; other values become NA.
as_factor <- function(x, levels, ordered = is.ordered(x)) {
  if (is.factor(x) && identical(levels(x), levels) && ordered == is.ordered(x)) {
    return(x)
  }
  structure(match_levels(x, levels), levels = levels, class = c(if (ordered) "ordered", "factor"))
}

as_known_factor <- function(x, levels, name, ordered = is.ordered(x)) {
  result <- as_factor(x, levels, ordered)
  unknown <- if (anyNA(result)) unique(as.character(x[is.na(result) & !is.na(x)]))
  if (length(unknown) > 0L) {
    abort(
      paste0(
        enumerate(name), " has the level", if (length(unknown) > 1L) "s", " ",
        enumerate(unknown, "\""), ", which no training row had. The known levels are ",
        enumerate(levels, "\""), ". Recode those rows, or set them to NA."
      ),
      "lrisk_new_level",
      column = name, levels = unknown
    )
  }
  result
}

# The type in words. Columns of one type mean the same by the same number.
column_type <- function(x) {
  if (is.factor(x) || is.character(x)) {
    "text or a factor"
  } else if (is.data.frame(x) || is.list(x)) {
    paste("a", class(x)[1L])
  } else if (NCOL(x) > 1L) {
    paste0("a matrix with ", NCOL(x), " columns", if (has_units(x)) paste(" in", units_label(x)))
  } else if (inherits(x, "Date")) {
    "dates"
  } else if (inherits(x, "POSIXct")) {
    "date-times"
  } else if (has_units(x)) {
    paste("amounts in", units_label(x))
  } else if (is.logical(x)) {
    "logical values"
  } else {
    "numbers"
  }
}

is_complete <- function(x) {
  if (is.double(x)) core_first_nonfinite(x) == 0 else !anyNA(x)
}

check_complete <- function(x, name, rows = NULL) {
  x <- mark_missing(x)
  if (is.double(x)) {
    check_finite(x, name, rows)
  } else if (anyNA(x)) {
    abort_value(is.na(x) & NA, which.max(is.na(x)), name, rows, "Mend or remove such rows.")
  }
}

# NA is a missing value, but NaN and Inf come from arithmetic that went wrong.
check_missing_or_finite <- function(x, name, rows = NULL, allow_infinite = FALSE) {
  if (is.double(x) && !is_complete(x)) {
    values <- unclass(x)
    bad <- which(is.nan(values) | (!allow_infinite & is.infinite(values)))
    if (length(bad) > 0L) {
      abort_value(x, bad[1L], name, rows, "Mend such values, or set them to NA.")
    }
  }
}

# Where to find each of `wanted`: by name if `given` holds the same names, otherwise by position.
name_order <- function(given, wanted, n = length(wanted)) {
  named <- length(wanted) > 0L && setequal(given, wanted) && !anyDuplicated(wanted)
  if (named) match(wanted, given) else seq_len(n)
}

take_rows <- function(x, rows) {
  if (length(dim(x)) == 2L) x[rows, , drop = FALSE] else x[rows]
}
