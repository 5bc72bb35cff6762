# Makes the columns of new data what they were in training, and applies the formula to them.

# The frame of new rows, one for each row of `newdata`. An `offset` replaces the fit's own argument.
new_frame <- function(fit, newdata, response = FALSE, offset = NULL) {
  terms <- fit_terms(fit)
  if (!response) terms <- stats::delete.response(terms)
  needed <- is_used(terms)
  offset_expr <- if (is.null(offset)) fit$inputs$offset
  if (identical(offset_expr, NA)) abort_offset_needed()
  predvars <- as.list(attr(terms, "predvars"))
  reads <- expression_variables(as.call(c(predvars[c(TRUE, needed)], offset_expr)))
  reads <- c(reads, unlist(utils::tail(fit$inputs$indirect, length(needed))[needed]))
  prototypes <- fit$inputs$prototypes[intersect(reads, names(fit$inputs$prototypes))]
  data <- conform_columns(newdata, prototypes)
  padded <- pad_with_prototypes(data, prototypes)
  predvars[c(FALSE, !needed)] <- list(numeric(nrow(padded)))
  attr(terms, "predvars") <- as.call(predvars)
  frame <- build_frame(terms, padded, NULL, stats::na.pass)
  if (nrow(frame) != nrow(padded)) {
    abort_data("The formula does not give one row for each row of `newdata`. Use only its columns.")
  }
  if (nrow(padded) > nrow(data)) {
    frame <- structure(take_rows(frame, seq_len(nrow(data))), row.names = attr(data, "row.names"))
  }
  if (!is.null(offset)) offset <- paired_with(newdata, "newdata", list(offset = offset))$offset
  if (!is.null(offset_expr)) {
    offset <- with_context(eval_columns(offset_expr, data, environment(terms)), "`offset` failed")
  }
  if (!is.null(offset)) {
    frame[["(offset)"]] <- check_length(read_column(offset, "offset"), "offset", nrow(data))
  }
  for (name in intersect(names(fit$inputs$units), names(Filter(has_units, frame)))) {
    frame[[name]] <- in_units_of(frame[[name]], fit$inputs$units[[name]], name)
  }
  rows <- attr(frame, "row.names")
  Map(check_missing_or_finite, frame, column_label(frame, seq_along(frame)), list(rows))
  frame
}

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
      describe_columns(given),
      column = absent
    )
  }
}

conform_column <- function(x, prototype, name) {
  check_storage(x, name)
  x <- mark_missing(x)
  if (is.logical(x) && is.null(dim(prototype)) && all(is.na(x))) {
    return(prototype[rep(NA_integer_, length(x))])
  }
  if (is.numeric(prototype) && any(is.character(x), is.factor(x))) check_no_bad_cells(x, name)
  check_same_type(column_type(x), column_type(prototype), name)
  if (is.factor(prototype)) {
    as_known_factor(x, training_levels(prototype, x), name, is.ordered(prototype))
  } else if (is.character(prototype)) {
    as.character(x)
  } else if (is.matrix(x)) {
    in_column_order(x, prototype, name)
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
    x <- take_rows(series_values(x), rows)
    if (inherits(prototype, "haven_labelled")) prototype <- c(unclass(prototype))
    # The marks recycle over the columns of a matrix.
    replace(x, is.na(rows), rep(prototype, each = sum(is.na(rows))))
  }, data, prototypes)
  structure(columns, class = "data.frame", row.names = seq_along(rows))
}

# The levels of a `prototype`. Those that it has hidden are filled in from a factor `x` that agrees
# with it on the others.
training_levels <- function(prototype, x) {
  levels <- levels(prototype)
  shown <- !startsWith(levels, hidden_level) %in% TRUE
  agrees <- nlevels(x) == length(levels) && identical(levels(x)[shown], levels[shown])
  if (agrees) levels(x) else levels
}
