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
        enumerate(levels[!grepl(hidden_level, levels, fixed = TRUE)], "\""),
        ". Recode those rows, or set them to NA."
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
    abort_value(
      ifelse(is.na(x), NA, 0), which.max(is.na(x)), name, rows, "Fix or remove such rows."
    )
  }
}

# NA is a missing value, but NaN and Inf come from arithmetic that went wrong.
check_missing_or_finite <- function(x, name, rows = NULL, allow_infinite = FALSE) {
  if (is.double(x) && !is_complete(x)) {
    values <- unclass(x)
    bad <- which(is.nan(values) | (!allow_infinite & is.infinite(values)))
    if (length(bad) > 0L) {
      abort_value(x, bad[1L], name, rows, "Fix such values, or set them to NA.")
    }
  }
}

take_rows <- function(x, rows) {
  if (length(dim(x)) == 2L) x[rows, , drop = FALSE] else x[rows]
}

# Levels that only other rows had keep their places, which as.integer() reads, but lose their
# labels, unless the formula has them among its `strings`. Ordered levels are a scale, and stay.
hide_unused_levels <- function(x, strings = NULL, used = observed_levels(x)) {
  if (is.factor(x) && !is.ordered(x)) {
    unused <- which(!levels(x) %in% c(used, strings))
    if (length(unused) > 0L) {
      attr(x, "levels")[unused] <- paste0(hidden_level, unused)
      if (!is.character(attr(x, "contrasts"))) attr(x, "contrasts") <- NULL
    }
  }
  x
}

hidden_level <- "(unused level) "

# `count` values of the type of `x`, none of them taken from a row: its levels, or round numbers
# across its range. Text is missing.
made_up_rows <- function(x, count) {
  rows <- unname(take_rows(x, rep(NA_integer_, count)))
  if (is.matrix(x)) colnames(rows) <- colnames(x)
  if (is.factor(x) || is.logical(x)) {
    rows[] <- rep_len(observed_levels(x), length(rows))
  } else if (holds_numbers(x) && any(is.finite(unclass(x)))) {
    ends <- range(unclass(x), finite = TRUE)
    steps <- pretty(ends, max(count, made_up_steps))
    if (all(unclass(x) %% 1 == 0, na.rm = TRUE)) steps <- unique(round(steps))
    inside <- steps[steps >= ends[1L] & steps <= ends[2L]]
    if (length(inside) > 0L) steps <- inside
    values <- as.vector(rep_len(steps, length(rows)), typeof(x))
    rows <- `attributes<-`(values, attributes(rows))
  }
  rows
}

made_up_steps <- 20L

holds_numbers <- function(x) {
  is.numeric(unclass(x)) && !is.factor(x)
}

# What data with these column `names` has, for a message on one that it lacks.
describe_columns <- function(names) {
  if (length(names) > 0L) {
    paste0(
      " Its column", if (length(names) > 1L) "s are " else " is ", enumerate(names, most = 12L),
      ".",
      if (length(names) == 1L) " If it comes from a file, was that read with the right `sep`?"
    )
  }
}

is_matrix_object <- function(x) {
  isS4(x) && requireNamespace("Matrix", quietly = TRUE) && methods::is(x, "Matrix")
}

numeric_columns <- function(data) {
  check_separator(data)
  rows <- if (.row_names_info(data) > 0L) row.names(data)
  columns <- Map(as_numbers, data, names(data), list(rows))
  matrix(
    as.double(unlist(columns, use.names = FALSE)), nrow(data), ncol(data),
    dimnames = list(rows, names(data))
  )
}
