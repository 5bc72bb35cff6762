# Amounts with units: durations, and those of the units package. A model reads only their numbers.

has_units <- function(x) {
  inherits(x, c("difftime", "units"))
}

is_time <- function(x) {
  inherits(x, c("POSIXt", "Date"))
}

# The same whether or not the units package is loaded.
units_label <- function(x) {
  units <- unclass(attr(x, "units"))
  if (!is.list(units)) {
    return(units)
  }
  above <- if (length(units$numerator) > 0L) paste(units$numerator, collapse = "*") else "1"
  paste(c(above, units$denominator), collapse = "/")
}

# The column_type() of one column of numbers.
amount_type <- function(x) {
  if (has_units(x)) paste("amounts in", units_label(x)) else "numbers"
}

# `x` in the units of `trained`, if both have units. Durations are converted, since R picks those of
# a difference of times by its size.
in_units_of <- function(x, trained, name) {
  if (inherits(x, "difftime") && inherits(trained, "difftime")) {
    x <- as.difftime(as.double(x, units = units(trained)), units = units(trained))
  } else if (has_units(x) && has_units(trained)) {
    check_same_type(amount_type(x), amount_type(trained), name)
  }
  x
}

# `expr`, with each difference of times in it held to the units that it has in `data`. Otherwise
# as.numeric(end - start) could be days in training and hours for new rows.
pin_durations <- function(expr, data, env) {
  if (!is.call(expr) || called_name(expr) %in% c("function", "units<-")) {
    return(expr)
  }
  if (called_name(expr) %in% c("-", "difftime")) {
    # A call may need the scope that encloses it, as inside with().
    value <- try_or(suppressWarnings(eval(expr, data, env)))
    if (inherits(value, "difftime")) {
      return(call("units<-", expr, units(value)))
    }
  }
  for (j in which(vapply(as.list(expr), is.call, NA))) {
    expr[[j]] <- pin_durations(expr[[j]], data, env)
  }
  expr
}

check_offset_units <- function(offset, response, name) {
  if (has_units(offset) && has_units(response) && units_label(offset) != units_label(response)) {
    abort_data(
      enumerate(name), " holds ", amount_type(offset), ", but the response holds ",
      amount_type(response), ". Convert one of them.",
      column = name
    )
  }
}

check_same_type <- function(type, trained, name) {
  if (type != trained) {
    abort_data(
      enumerate(name), " held ", trained, " in training, but holds ", type,
      " in `newdata`. Convert it.",
      column = name
    )
  }
}
