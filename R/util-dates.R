# The dates of rows: the times of a ts, zoo or xts, or names that are written as dates. Values with
# dates are paired by them. Attributes are read directly, as the series' package need not be loaded.
#
# A list of dates has:
#   unit     how fine they are: one of `date_units`; "period" for the times of a series that is on
#            no calendar; or "label" for names that cannot be read as dates
#   values   POSIXct for the `date_units`, and otherwise numbers or text
#   zoned    whether they are instants, whose time zone is known
#   periods  NULL, or for a ts, yearmon or yearqtr its own times

date_units <- c("second", "day", "month", "quarter", "year")

seconds_a_day <- 86400

# NULL if the rows of `x` have no dates. With `any_labels`, other names count too.
row_dates <- function(x, any_labels = FALSE) {
  if (is_series(x)) {
    return(series_dates(x))
  }
  if (is.data.frame(x)) {
    dated <- Filter(is_time, x)
    if (any_labels && length(dated) == 1L) {
      return(calendar_dates(dated[[1L]]))
    }
    labels <- if (.row_names_info(x) > 0L) row.names(x)
  } else {
    labels <- if (is.null(dim(x))) names(x) else rownames(x)
  }
  if (length(labels) > 0L) label_dates(labels, any_labels)
}

# The dates of a table's rows: its own, or else those of a column of dates, which may be text. Of
# several such columns it takes the first that never falls. NULL if there are none.
table_dates <- function(x) {
  found <- list(row_dates(x))
  if (is.data.frame(x) && nrow(x) > 0L) {
    found <- c(found, lapply(x, function(column) {
      if (is_time(column)) {
        calendar_dates(column)
      } else if (is_series(column)) {
        series_dates(column)
      } else if (is.character(column) || is.factor(column)) {
        label_dates(as.character(column), FALSE)
      }
    }))
  }
  found <- Filter(function(dates) !is.null(dates) && !is_undated(dates), unname(found))
  if (length(found) > 0L) c(Filter(never_falls, found), found)[[1L]]
}

# A data frame without its columns of dates. Anything else is left as it is.
without_dates <- function(x) {
  if (!is.data.frame(x)) {
    return(x)
  }
  is_dates <- function(column) !is.numeric(column) && !is.null(table_dates(list2DF(list(column))))
  as.data.frame(x)[!vapply(x, is_dates, NA)]
}

# Labels are taken to be in order.
never_falls <- function(dates) {
  dates$unit == "label" || isFALSE(is.unsorted(dates$values))
}

take_dates <- function(dates, rows) {
  for (field in intersect(c("values", "periods"), names(dates))) {
    dates[[field]] <- dates[[field]][rows]
  }
  dates
}

# The dates as a vector for a user: of Date, POSIXct, numbers or text.
date_values <- function(dates) {
  if (dates$unit %in% date_units[-1L]) as.Date(as.POSIXlt(dates$values)) else dates$values
}

series_dates <- function(x) {
  index <- attr(x, "index")
  if (inherits(x, "xts")) {
    return(xts_dates(x))
  }
  if (!inherits(x, "zoo")) {
    tsp <- attr(x, "tsp")
    period_dates(seq(tsp[1L], tsp[2L], length.out = NROW(x)), tsp[3L])
  } else if (is_time(index)) {
    calendar_dates(index)
  } else if (is.numeric(unclass(index)) && !is.factor(index)) {
    frequency <- switch(class(index)[1L], yearmon = 12, yearqtr = 4, c(attr(x, "frequency"), 0)[1L])
    period_dates(as.double(unclass(index)), frequency)
  } else {
    label_dates(as.character(index), TRUE)
  }
}

# An xts stores seconds, whatever the class of its dates.
xts_dates <- function(x) {
  index <- attr(x, "index")
  class <- c(attr(index, "tclass"), attr(x, "tclass"), "POSIXct")[1L]
  zone <- c(attr(index, "tzone"), attr(x, "tzone"), "")[1L]
  unit <- switch(class, Date = "day", yearmon = "month", yearqtr = "quarter", "second")
  list(unit = unit, values = .POSIXct(as.double(index), zone), zoned = unit == "second")
}

calendar_dates <- function(x) {
  if (inherits(x, "Date")) {
    list(unit = "day", values = .POSIXct(seconds_a_day * as.double(x), "UTC"), zoned = FALSE)
  } else {
    list(unit = "second", values = as.POSIXct(x), zoned = TRUE)
  }
}

# Times in this range are taken to be years.
plausible_years <- c(1000, 3000)

period_dates <- function(times, frequency) {
  unit <- c("year", "quarter", "month")[match(frequency, c(1, 4, 12))]
  if (is.na(unit) || min(times) < plausible_years[1L] || max(times) > plausible_years[2L]) {
    return(list(unit = "period", values = times, zoned = FALSE, periods = times))
  }
  months <- round(12 * times)
  values <- ISOdatetime(months %/% 12, months %% 12 + 1, 1, 0, 0, 0, "UTC")
  list(unit = unit, values = values, zoned = FALSE, periods = times)
}

# The ways to write a date that can be read in only one way. A `format` reads the text with the
# `ending` added.
date_patterns <- data.frame(
  pattern = c(
    "-..-.. ..:..:..", "-..-..T..:..:..", "-..-.. ..:..$", "-..?-..?$", "/..?/..?$",
    "[01].[0-3].$", "-..$", "[01].$"
  ),
  format = c("%F %T", "%FT%T", "%F %R", "%F", "%Y/%m/%d", "%Y%m%d", "%F", "%Y%m%d"),
  ending = c(character(6L), "-01", "01"),
  unit = rep(c("second", "day", "month"), c(3L, 3L, 2L))
)

# Such as 01/02/2024, 2 Jan 2024 and Jan 2024.
other_date_pattern <- "^([0-9]{1,2}[-/. ])?([0-9]{1,2}|[[:alpha:]]{3})[-/. ](19|20)[0-9]{2}$"

label_dates <- function(labels, any_labels) {
  matches <- function(pattern) grepl(pattern, labels[1L], useBytes = TRUE)
  way <- Position(matches, paste0("^(1[89]|2[01])[0-9]{2}", date_patterns$pattern))
  if (!is.na(way)) {
    way <- date_patterns[way, ]
    values <- as.POSIXct(paste0(labels, way$ending), "UTC", format = way$format)
    if (!anyNA(values)) {
      return(list(unit = way$unit, values = values, zoned = FALSE))
    }
  }
  is_numbered <- function() labels[1L] == "1" && all(labels == seq_along(labels))
  if (matches(other_date_pattern) || any_labels && !is_numbered()) {
    list(unit = "label", values = labels, zoned = FALSE)
  }
}

# The times 1, 2, 3 and so on are those of a series that was given none.
is_undated <- function(dates) {
  dates$unit == "period" && all(dates$values == seq_along(dates$values))
}

# For two lists of dates, vectors of keys that are equal where the dates are the same. NULL if they
# cannot be compared.
date_keys <- function(a, b) {
  pair <- list(a, b)
  units <- c(a$unit, b$unit)
  if (!is.null(a$periods) && !is.null(b$periods)) {
    # The times of a series are rounded, so each is taken to the nearest step of the first.
    step <- if (length(a$periods) > 1L) min(abs(diff(a$periods))) else 1
    lapply(pair, function(x) round((x$periods - a$periods[1L]) / step, 2L))
  } else if (all(units %in% date_units)) {
    calendar_keys(pair, date_units[max(match(units, date_units))])
  } else if (all(units == "label")) {
    list(a$values, b$values)
  } else if (setequal(units, c("label", "year"))) {
    lapply(pair, function(x) if (x$unit == "year") format(x$values, "%Y") else x$values)
  }
}

# Instants are compared as such, unless both are midnights. All else is compared by the clock and
# calendar of its own time zone.
calendar_keys <- function(pair, unit) {
  instants <- lapply(pair, function(x) as.double(x$values))
  zoned <- pair[[1L]]$zoned && pair[[2L]]$zoned
  if (zoned && identical(instants[[1L]], instants[[2L]])) {
    return(instants)
  }
  clocks <- lapply(pair, function(x) unclass(as.POSIXlt(x$values)))
  seconds <- lapply(clocks, function(x) 3600 * x$hour + 60 * x$min + floor(x$sec))
  if (unit == "second" && any(vapply(seconds, function(x) all(x == 0), NA))) unit <- "day"
  if (unit == "second" && zoned) {
    return(instants)
  }
  Map(function(x, seconds) {
    day <- 366 * x$year + x$yday
    switch(unit,
      second = seconds_a_day * day + seconds, day = day, month = 12 * x$year + x$mon,
      quarter = 4 * x$year + x$mon %/% 3, year = x$year
    )
  }, clocks, seconds)
}

#' Pair the rows of several arguments by their dates
#'
#' @param columns A named list of vectors, matrices, data frames and series. The first that has
#'   dates decides the order.
#' @param any_labels A logical value: do names that are not dates count too?
#' @return The list. Those of its elements that had the dates in another order have lost their
#'   times, and are in that of the first.
#' @noRd
align_rows <- function(columns, any_labels = FALSE) {
  labelled <- which(vapply(columns, may_have_dates, NA))
  if (length(labelled) < 2L) {
    return(columns)
  }
  dates <- lapply(columns[labelled], row_dates, any_labels)
  dated <- which(lengths(dates) > 0L)
  first <- dated[1L]
  for (k in dated[-1L]) {
    x <- columns[[labelled[k]]]
    # A difference in length has a message of its own.
    if (NROW(x) != NROW(columns[[labelled[first]]])) next
    order <- date_order(dates[[k]], dates[[first]], names(dates)[c(k, first)])
    if (!is.null(order)) columns[[labelled[k]]] <- take_rows(series_values(x), order)
  }
  columns
}

may_have_dates <- function(x) {
  if (is.data.frame(x)) {
    .row_names_info(x) > 0L || ncol(x) == 2L
  } else {
    is_series(x) || !is.null(if (is.null(dim(x))) names(x) else rownames(x))
  }
}

# Where each of the `wanted` dates is among the `given` ones, or NULL if they are in order. `names`
# says whose those are.
date_order <- function(given, wanted, names) {
  keys <- date_keys(given, wanted)
  if (is.null(keys)) {
    if (is_undated(given) || is_undated(wanted)) {
      return(NULL)
    }
    abort_misaligned(names, paste0(
      "have dates that cannot be compared, such as ", describe_date(given, 1L), " and ",
      describe_date(wanted, 1L)
    ))
  }
  if (length(keys[[1L]]) == length(keys[[2L]]) && isTRUE(all(keys[[1L]] == keys[[2L]]))) {
    return(NULL)
  }
  order <- match(keys[[2L]], keys[[1L]])
  if (anyNA(order)) {
    absent <- describe_date(wanted, which.max(is.na(order)))
    abort_misaligned(names, paste("do not match: the first has no row for", absent))
  }
  if (anyDuplicated(order) > 0L) {
    abort_misaligned(names, paste(
      "are in different orders, and", describe_date(wanted, anyDuplicated(order)),
      "has several rows"
    ))
  }
  order
}

describe_date <- function(dates, place) {
  enumerate(format(if (is.null(dates$periods)) dates$values[place] else dates$periods[place]), "\"")
}

abort_misaligned <- function(names, cause) {
  abort(
    paste0(
      enumerate(names), " ", cause,
      ". Align them first, as with merge() or ts.intersect(). To pair ",
      "them by position, drop the dates of one with as.numeric()."
    ),
    c("lrisk_misaligned_series", "lrisk_bad_data"),
    column = names
  )
}
