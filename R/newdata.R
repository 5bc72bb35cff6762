# Makes the columns of new data what they were in training, before the formula is applied to them.

# The columns that `prototypes` names, each of the type that it had in training.
conform_columns <- function(newdata, prototypes) {
  newdata <- check_data(newdata, "newdata")
  check_columns_present(
    names(prototypes), names(newdata),
    if (any(vapply(prototypes, is.list, NA))) " Write y ~ x with `data`, not d$y ~ d$x."
  )
  columns <- as.list(newdata)[names(prototypes)]
  rows <- if (is.data.frame(newdata)) {
    .row_names_info(newdata, 0L)
  } else {
    .set_row_names(max(vapply(if (length(columns) > 0L) columns else newdata, NROW, 0L), 0L))
  }
  structure(
    Map(conform_column, columns, prototypes, names(prototypes)),
    names = as.character(names(prototypes)), class = "data.frame", row.names = rows
  )
}

check_columns_present <- function(wanted, given, advice = NULL) {
  absent <- setdiff(wanted, given)
  if (length(absent) > 0L) {
    abort_data(
      "`newdata` lacks ", enumerate(absent), ", which the model needs.", advice,
      column = absent
    )
  }
}

conform_column <- function(x, prototype, name) {
  check_storage(x, name)
  if (is.logical(x) && is.null(dim(prototype)) && all(is.na(x))) {
    return(prototype[rep(NA_integer_, length(x))])
  }
  if (column_type(x) != column_type(prototype)) {
    abort_data(
      enumerate(name), " held ", column_type(prototype), " in training, but holds ", column_type(x),
      " in `newdata`. Convert it.",
      column = name
    )
  }
  if (is.factor(prototype)) {
    as_known_factor(x, levels(prototype), name, is.ordered(prototype))
  } else if (is.character(prototype)) {
    as.character(x)
  } else if (is.matrix(x) && setequal(colnames(x), colnames(prototype))) {
    x[, name_order(colnames(x), colnames(prototype), ncol(x)), drop = FALSE]
  } else {
    x
  }
}

# poly(a, b) misreads one row, and splines fail on a column with no value. Such data gets a training
# row at its end.
pad_with_prototypes <- function(data, prototypes) {
  n <- nrow(data)
  thin <- n < 2L || any(vapply(data, function(x) anyNA(x) && all(is.na(x)), NA))
  if (!thin || !all(vapply(prototypes, is.atomic, NA))) {
    return(data)
  }
  rows <- c(seq_len(n), NA, if (n == 0L) NA)
  columns <- Map(function(x, prototype) {
    x <- take_rows(x, rows)
    # The marks recycle over the columns of a matrix.
    replace(x, is.na(rows), rep(prototype, each = sum(is.na(rows))))
  }, data, prototypes)
  structure(columns, class = "data.frame", row.names = seq_along(rows))
}
