# Columns that are surely not returns: codes for missing values, indices, prices and gross returns.
# Returns may be fractions, percentages or amounts of money, so each rule compares sizes within the
# data. Cash at a constant rate and a real crash pass them all.

check_complete_returns <- function(x, names) {
  if (is_complete(x)) {
    return()
  }
  missing <- colSums(is.na(x) & !is.nan(x))
  if (any(missing == nrow(x)) || sum(missing) <= 1) {
    for (j in order(-missing)) check_finite(x[, j], names[j], rownames(x))
  }
  first <- which.max(missing > 0)
  row <- which.max(is.na(x[, first]))
  abort_data(
    "`returns` has ", count_of(sum(missing), "missing value"), ", in ",
    enumerate(names[missing > 0]), "; the first is in row ",
    row_label(row, rownames(x)), ". na.omit() keeps the ",
    count_of(sum(stats::complete.cases(x)), "row"), " in which every asset has a return. Or leave ",
    "out the assets with short histories.",
    column = names[missing > 0], row = row
  )
}

#' Refuse columns that are not returns
#'
#' @param x A numeric matrix of finite values.
#' @param moments A list with the `mean` and the `sd` of each column.
#' @param names A character vector: the columns' names.
#' @param columns An integer vector: the columns to check. The others only show the size of returns.
#' @noRd
check_are_returns <- function(x, moments, names, columns = seq_along(names)) {
  ranges <- core_column_ranges(x)
  has_code <- is_code(ranges[, 1L]) | is_code(ranges[, 2L])
  for (j in intersect(columns, which(has_code))) check_no_codes(x, j, names[j], ranges[j, ])
  whole <- intersect(columns, which(rowSums(ranges == round(ranges)) == 2L & moments$sd > 0))
  indices <- Filter(function(j) is_index(x[, j], any(ranges[-j, ] %% 1 != 0)), whole)
  if (length(indices) > 0L) abort_not_returns(names[indices], "index")
  gaining <- ranges[, 1L] >= 0 & ranges[, 2L] > 0
  if (!any(gaining[columns])) {
    return()
  }
  kinds <- gain_kinds(x, moments, gaining)[columns]
  if (!all(is.na(kinds))) {
    kind <- kinds[!is.na(kinds)][1L]
    abort_not_returns(names[columns[kinds %in% kind]], kind)
  }
}

# The codes that data vendors give to a missing return, and how many times a typical return each
# must be to count as one. -99.99 and -999 are those of the Fama-French files, which become -0.9999
# and -9.99 as fractions, and -55 to -99 are CRSP's. The last six could be crashes in percent.
missing_codes <- data.frame(
  value = c(
    -0.9999, c(-1, 1) %o% c(99.99, 999, 999.9, 999.99, 9999, 9999.99, 99999, 999999), -99.9,
    -9.99, -55, -66, -77, -88, -99
  ),
  multiple = rep(c(10, 500), c(18L, 6L))
)

# Dividing a code by 100 rounds it.
code_digits <- 10L

is_code <- function(values) {
  signif(values, code_digits) %in% signif(missing_codes$value, code_digits)
}

# A crash does not come to the very same size several times in one asset.
repeated_code_multiple <- 30

# `ends` are the least and the greatest value of column `j`.
check_no_codes <- function(x, j, name, ends) {
  others <- abs(x[, j][!is_code(x[, j]) & x[, j] != 0])
  typical <- if (length(others) > 0L) stats::median(others) else 0
  for (code in ends[is_code(ends)]) {
    rows <- which(x[, j] == code)
    multiple <- missing_codes$multiple[which.min(abs(missing_codes$value - code))]
    if (length(rows) > 1L) multiple <- min(multiple, repeated_code_multiple)
    if (abs(code) > multiple * typical) {
      abort(
        paste0(
          enumerate(name), " is ", format(code, scientific = FALSE), " in ",
          count_of(length(rows), "row"), ", from row ",
          row_label(rows[1L], rownames(x)), ". That is a code for a ",
          "missing return, not a return. Set it to NA, and leave out those rows or that asset."
        ),
        c("lrisk_not_returns", "lrisk_bad_data"),
        column = name, row = rows[1L]
      )
    }
  }
}

# With fewer rows than this, a column of returns may have any pattern by chance.
min_pattern_rows <- 10L

# Whole numbers that only rise or only fall count rows or dates. Those that are never negative,
# beside columns that have `fractions`, code something else, such as the weekday.
is_index <- function(values, fractions) {
  if (length(values) < min_pattern_rows || any(values %% 1 != 0)) {
    return(FALSE)
  }
  steps <- diff(values)
  all(steps > 0) || all(steps < 0) || fractions && min(values) >= 0
}

# Returns that never fall below 0 are seldom this large on average, or this like the one before.
large_return <- 0.5
persistent_correlation <- 0.8

# Cash may be that large in percent. It is then no more than this multiple of the spread of the
# risky assets, or the second multiple if its rate is constant.
cash_multiple <- 3
constant_cash_multiple <- 20

# Gross returns are this near to 1 on average, or to 100 in percent.
gross_range <- c(0.7, 1.5)

# With this many rows, large returns without one loss are no chance.
min_lossless_rows <- 30L

# For each column, what it holds in place of returns, or NA. `gaining` marks those without a loss.
gain_kinds <- function(x, moments, gaining) {
  varies <- moments$sd > 0
  risky <- max(moments$sd[!gaining], 0)
  multiple <- ifelse(varies, cash_multiple, constant_cash_multiple)
  large <- gaining & moments$mean > pmax(large_return, multiple * risky) & (varies | risky > 0)
  persistent <- gaining & varies
  persistent[persistent] <- vapply(which(persistent), function(j) is_persistent(x[, j]), NA)
  # Prices of any size give themselves away where no column is like a return.
  all_prices <- risky == 0 && sum(persistent) > 1L && all(persistent[varies])
  near <- function(unit) findInterval(moments$mean / unit, gross_range) == 1L
  gross <- large & varies & (near(1) | near(100)) & moments$sd < moments$mean / 2
  kinds <- rep(NA_character_, length(gaining))
  kinds[large & (nrow(x) >= min_lossless_rows | risky > 0 & nrow(x) >= min_pattern_rows)] <- "gains"
  kinds[gross] <- "gross"
  kinds[persistent & (large | all_prices)] <- "prices"
  rising <- Filter(function(j) all(diff(x[, j]) > 0), which(kinds == "prices"))
  replace(kinds, rising, "index")
}

is_persistent <- function(x) {
  x <- x - mean(x)
  sum(x[-1L] * x[-length(x)]) > persistent_correlation * sum(x^2)
}

abort_not_returns <- function(names, kind) {
  message <- switch(kind,
    index = paste(
      enumerate(names),
      "seems to hold dates, row numbers or codes such as the weekday, not returns.",
      "Leave it out."
    ),
    prices = paste(
      "The values of", enumerate(names),
      "look like prices, not returns. Convert them first, as with",
      "diff(log(prices))."
    ),
    gross = paste(
      "The values of", enumerate(names),
      "look like gross returns. A gain of 1% should be 0.01, or 1",
      "in percent, so subtract 1 (or 100)."
    ),
    gains = paste0(
      "No scenario has a loss in ", enumerate(names),
      ", and the values are too large for cash, so ",
      "they are not returns. Leave out other columns, and take the outlay from prices or payoffs."
    )
  )
  abort(message, c("lrisk_not_returns", "lrisk_bad_data"), column = names)
}
