# Time series in a model: ts, zoo and xts. Their values are read without their times, so those must
# agree first; see util-dates.R.

is_series <- function(x) {
  is.atomic(x) && (!is.null(attr(x, "tsp")) || inherits(x, "zoo"))
}

holds_series <- function(data) {
  if (is.data.frame(data)) any(vapply(data, is_series, NA)) else is_series(data)
}

# Whether the rows of `data` are a series, or have dates that rise.
is_in_time_order <- function(data) {
  columns <- if (is.data.frame(data)) as.list(data)
  dates <- row_dates(data)
  times <- c(Filter(is_time, columns), if (isTRUE(dates$unit %in% date_units)) list(dates$values))
  holds_series(data) || any(!vapply(times, is.unsorted, NA, strictly = TRUE), na.rm = TRUE)
}

# `x` without its times. With them, arithmetic would match rows by time and xts would sort them.
series_values <- function(x) {
  if (!is_series(x)) {
    return(x)
  }
  kept <- attributes(x)[intersect(c("dim", "dimnames", "names", "levels"), names(attributes(x)))]
  # zoo notes the class of its values, such as "factor".
  kept$class <- setdiff(attr(x, "oclass"), "ts")
  if (inherits(x, "factor")) kept$class <- setdiff(class(x), "ts")
  if (identical(kept$class, "difftime")) kept$units <- attr(x, "units")
  `attributes<-`(x, kept)
}

# stats::lag() gives a plain vector times that do not start at 1, and no class.
is_lagged_vector <- function(x) {
  !is.object(x) && attr(x, "tsp")[1L] != 1
}

# Refuses a lag that has moved only the times. `columns` is a named list of what is paired by row,
# and `sources` holds the variables that a formula made them from.
check_lags <- function(columns, sources = list()) {
  series <- columns[vapply(columns, is_series, NA)]
  for (j in seq_along(series)) {
    name <- names(series)[j]
    if (is_lagged_vector(series[[j]])) {
      abort(
        paste0(
          enumerate(name), " is not lagged: stats::lag() moves the times of a series, and leaves ",
          "each value in its row. Shift the values instead, as in c(NA, head(x, -1))."
        ),
        c("lrisk_misaligned_series", "lrisk_bad_data"),
        column = name
      )
    }
    # Beside a column with no times, a series shows that it was moved only against its source.
    if (length(series) < length(columns)) align_rows(c(series[j], Filter(is_series, sources)))
  }
}

# align_rows() of the arguments that give a model's rows.
paired_rows <- function(columns, any_labels = FALSE) {
  check_lags(columns)
  align_rows(columns, any_labels)
}

# The lag() calls inside those `variables` whose `columns` have lost their times, as in
# as.numeric(lag(x)): a named list of the ones that give a series of as many rows.
buried_lags <- function(variables, columns, data, env) {
  lags <- list()
  for (j in which(!vapply(columns, is_series, NA))) {
    for (call in lag_calls(variables[[j]])) {
      # A call may need the scope that encloses it, as inside with().
      value <- try_or(eval(call, data, env))
      if (is_series(value) && NROW(value) == NROW(columns[[j]])) lags[[deparse1(call)]] <- value
    }
  }
  lags
}

# What is subscripted or joined by time may well have been moved, and is not searched.
lag_calls <- function(expr) {
  if (called_name(expr) == "lag") {
    list(expr)
  } else if (is.call(expr) && !called_name(expr) %in% c("function", "[", "$", "window", "merge")) {
    unlist(lapply(as.list(expr)[-1L], lag_calls))
  }
}

# The `others`, a named list, in the order of the dates of `x`, which is called `name`.
paired_with <- function(x, name, others, any_labels = FALSE) {
  # Plain numbers have neither names nor dates.
  if (is.matrix(x) && is_plain(x) && all(lengths(lapply(others, attributes)) == 0L)) {
    return(others)
  }
  first <- stats::setNames(list(x), name)
  if (is.data.frame(x)) first <- c(first, Filter(is_series, as.list(x)))
  utils::tail(paired_rows(c(first, others), any_labels), length(others))
}

weights_for <- function(x, weights, name = "x") {
  if (!is.null(weights)) paired_with(x, name, list(weights = weights))$weights
}
