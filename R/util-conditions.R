# Classed conditions. Named values in `...` become fields that a handler can read.
abort <- function(message, class = NULL, ...) {
  stop(new_condition(message, c(class, "lrisk_error", "error"), list(...)))
}

warn <- function(message, class = NULL, ...) {
  warning(new_condition(message, c(class, "lrisk_warning", "warning"), list(...)))
}

new_condition <- function(message, class, fields) {
  structure(c(list(message = message, call = NULL), fields), class = c(class, "condition"))
}

abort_argument <- function(...) {
  abort(paste0(...), "lrisk_bad_argument")
}

abort_unsupported <- function(...) {
  abort(paste0(...), c("lrisk_unsupported", "lrisk_bad_argument"))
}

abort_data <- function(..., column = NULL, row = NULL) {
  abort(paste0(...), "lrisk_bad_data", column = column, row = row)
}

# Evaluates `code`, turning an error of R's own into a classed one that starts with `context`.
with_context <- function(code, context, class = "lrisk_bad_data") {
  withCallingHandlers(code, error = function(error) {
    if (!inherits(error, "lrisk_error") && !is_time_limit(error)) {
      abort(paste0(context, ": ", conditionMessage(error)), class, parent = error)
    }
  })
}

# The error of setTimeLimit() can come from any code, and has only its message to be known by.
is_time_limit <- function(error) {
  limits <- c("elapsed", "CPU", "session elapsed", "session CPU")
  inherits(error, "error") &&
    conditionMessage(error)[1L] %in% gettext(paste("reached", limits, "time limit"), domain = "R")
}

# The value of `code`, or `otherwise` if it fails. R lifts a time limit once it is reached, so that
# error is passed on. With a `warning`, a failure is reported as that text and the error's message.
try_or <- function(code, otherwise = NULL, warning = NULL) {
  tryCatch(code, error = function(error) {
    if (is_time_limit(error)) stop(error)
    if (!is.null(warning)) warn(paste0(warning, ": ", conditionMessage(error)))
    otherwise
  })
}

# "`a`, `b` and 3 more"
enumerate <- function(x, quote = "`", last = "and", most = 8L) {
  items <- encodeString(as.character(utils::head(x, most)), quote = quote)
  if (length(x) > most) items <- c(items, paste(length(x) - most, "more"))
  n <- length(items)
  if (n < 2L) items else paste(paste(items[-n], collapse = ", "), last, items[n])
}

# What the user passed, in a few words.
describe_value <- function(x) {
  if (is.null(x)) {
    "NULL"
  } else if (is.function(x)) {
    "a function"
  } else if (is.object(x) || !is.atomic(x)) {
    paste("an object of class", enumerate(class(x)[1L]))
  } else if (length(dim(x)) > 1L) {
    paste("a", paste(dim(x), collapse = " x "), mode(x), class(x)[1L])
  } else if (length(x) != 1L) {
    paste("a", mode(x), "vector of length", length(x))
  } else if (is.character(x)) {
    enumerate(x, "\"")
  } else {
    format(x, digits = 15L)
  }
}

format_count <- function(n, digits = 7L) {
  format(n, big.mark = ",", scientific = FALSE, trim = TRUE, digits = digits)
}

count_of <- function(n, noun) {
  paste0(format_count(n), " ", noun, if (n != 1) "s")
}

plural_of <- function(noun) {
  switch(noun, class = "classes", spectrum = "spectra", paste0(noun, "s"))
}

format_percent <- function(x, digits = 6L) {
  paste0(format_count(100 * round(x, 14L), digits), "%")
}
