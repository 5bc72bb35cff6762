# Time series: ts, zoo and xts. A model pairs values by their position, and never by their time.
# Attributes are read directly, as the series' package need not be loaded.

is_series <- function(x) {
  is.atomic(x) && (!is.null(attr(x, "tsp")) || inherits(x, "zoo"))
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

seconds_a_day <- 86400

# The `times` of a series as numbers, and the `clock` that they are on. Those of different clocks
# cannot be compared.
series_times <- function(x) {
  index <- attr(x, "index")
  if (!inherits(x, "zoo")) {
    tsp <- attr(x, "tsp")
    list(clock = "periods", times = seq(tsp[1L], tsp[2L], length.out = NROW(x)))
  } else if (inherits(x, "xts") || inherits(index, "POSIXct")) {
    list(clock = "seconds", times = as.double(unclass(index)))
  } else if (inherits(index, "Date")) {
    list(clock = "seconds", times = seconds_a_day * as.double(unclass(index)))
  } else {
    list(clock = "periods", times = if (is.numeric(unclass(index))) as.double(unclass(index)))
  }
}

are_misaligned <- function(a, b) {
  if (NROW(a) != NROW(b)) {
    return(FALSE)
  }
  a <- series_times(a)
  b <- series_times(b)
  a$clock == b$clock && any(abs(a$times - b$times) > getOption("ts.eps", 1e-5), na.rm = TRUE)
}

# stats::lag() gives a plain vector times that do not start at 1, and no class.
is_lagged_vector <- function(x) {
  !is.object(x) && attr(x, "tsp")[1L] != 1
}

# `columns` is a named list of what is paired by row, and `sources` holds the variables that a
# formula made them from.
warn_of_misalignment <- function(columns, sources = list()) {
  series <- columns[vapply(columns, is_series, NA)]
  if (length(series) == 0L) {
    return()
  }
  # Beside a column with no times, a series shows that it was moved only against its source.
  others <- c(series, if (length(series) < length(columns)) Filter(is_series, sources))
  for (j in seq_along(series)) {
    name <- names(series)[j]
    if (is_lagged_vector(series[[j]])) {
      return(warn_misaligned(
        name, enumerate(name), " is not lagged: stats::lag() moves the times of a series, and ",
        "leaves each value in its row. Shift the values instead, as in c(NA, head(x, -1))."
      ))
    }
    other <- Position(function(x) is.object(x) && are_misaligned(series[[j]], x), others)
    if (!is.na(other)) {
      pair <- c(name, names(others)[other])
      return(warn_misaligned(
        pair, enumerate(pair), " are series at different times, but their values were paired by ",
        "position, so any lag between them is lost. Align them first with ts.intersect() or ",
        "merge(). To pair them by position, use as.numeric()."
      ))
    }
  }
}

# The lag() calls inside those `variables` whose `columns` have lost their times, as in
# as.numeric(lag(x)): a named list of the ones that give a series of as many rows.
buried_lags <- function(variables, columns, data, env) {
  lags <- list()
  for (j in which(!vapply(columns, is_series, NA))) {
    for (call in lag_calls(variables[[j]])) {
      # A call may need the scope that encloses it, as inside with().
      value <- tryCatch(eval(call, data, env), error = function(error) NULL)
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

warn_misaligned <- function(column, ...) {
  warn(paste0(...), "lrisk_misaligned_series", column = column)
}
