# Each check returns its argument in the form that the rest of the package relies on.

is_number <- function(x) {
  is.numeric(x) && length(x) == 1L && is.finite(x)
}

# `open` excludes the bounds.
check_number <- function(x, name, lower = -Inf, upper = Inf, open = FALSE, whole = FALSE) {
  valid <- is_number(x) && all(x >= lower, x <= upper, !whole | x == round(x))
  if (!valid || (open && x %in% c(lower, upper))) {
    abort_argument(
      "`", name, "` must be one ", if (whole) "whole ", "number",
      describe_range(lower, upper, open), ", not ", describe_value(x), "."
    )
  }
  as.double(x)
}

describe_range <- function(lower, upper, open) {
  if (is.finite(upper)) {
    paste0(if (open) " strictly", " between ", lower, " and ", upper)
  } else if (is.finite(lower)) {
    paste(if (open) " above" else " of at least", lower)
  }
}

check_count <- function(x, name, lower = 1L) {
  as.integer(check_number(x, name, lower, .Machine$integer.max, whole = TRUE))
}

check_flag <- function(x, name) {
  if (!is.logical(x) || length(x) != 1L || is.na(x)) {
    abort_argument("`", name, "` must be TRUE or FALSE, not ", describe_value(x), ".")
  }
  x[[1L]]
}

check_string <- function(x, name) {
  if (!is.character(x) || length(x) != 1L || is.na(x)) {
    abort_argument("`", name, "` must be one string, not ", describe_value(x), ".")
  }
  x
}

check_function <- function(f, name, of = "n") {
  if (missing(f)) abort_argument("`", name, "` is missing. It must be a function of ", of, ".")
  if (!is.function(f)) {
    abort_argument("`", name, "` must be a function of ", of, ", not ", describe_value(f), ".")
  }
  f
}

# As match.arg(): the whole of `choices` means its first, and an abbreviation is enough.
check_choice <- function(x, name, choices) {
  if (identical(x, choices)) {
    return(choices[1L])
  }
  index <- if (is.character(x) && length(x) == 1L) pmatch(x, choices) else NA
  if (is.na(index)) {
    abort_argument(
      "`", name, "` must be ", enumerate(choices, "\"", "or", 12L), ", not ", describe_value(x),
      "."
    )
  }
  choices[index]
}

# Refuses whatever reached the caller's `...`, without evaluating it.
check_dots_empty <- function(...) {
  if (...length() > 0L) {
    abort_unknown(names(substitute(list(...)))[-1L], names(formals(sys.function(sys.parent()))))
  }
}

abort_unknown <- function(given, known) {
  given <- given[nzchar(given)]
  if (length(given) == 0L) {
    abort_argument("There are too many unnamed arguments. Name them, or remove them.")
  }
  known <- setdiff(known, "...")
  distance <- utils::adist(given[1L], known, ignore.case = TRUE)
  hint <- if (given[1L] %in% names(foreign_arguments) && "spectrum" %in% known) {
    foreign_arguments[[given[1L]]]
  } else if (min(distance) <= min(2, nchar(given[1L]) / 2)) {
    paste0("Did you mean `", known[which.min(distance)], "`?")
  } else {
    paste0("The arguments are ", enumerate(known, most = 30L), ".")
  }
  abort_argument("Unknown argument ", enumerate(given), ". ", hint)
}

# Arguments that users bring from glm, glmnet and quantreg.
foreign_arguments <- c(
  alpha = "The tail's level goes in `spectrum = superquantile(p)`, the lasso share in `l1_ratio`.",
  p = "The tail's level goes in `spectrum = superquantile(p)`.",
  tau = "For quantile regression use `loss = loss_quantile(tau), spectrum = uniform()`.",
  family = "Pass it as `loss`, which takes a family such as binomial() or Gamma(\"log\").",
  tol = "Pass it in `control = lrisk_control(tol = )`.",
  max_iter = "Pass it in `control = lrisk_control(max_iter = )`.",
  threads = "Pass it in `control = lrisk_control(threads = )`."
)

# `x` is a double vector or matrix, and `rows` labels its rows.
check_finite <- function(x, name, rows = NULL, advice = "Fix or remove such rows.") {
  index <- core_first_nonfinite(x)
  if (index > 0) abort_value(x, index, name, rows, advice)
  x
}

abort_value <- function(x, index, name, rows, advice) {
  row <- row_label((index - 1) %% NROW(x) + 1, rows)
  value <- .subset(x, index)
  count <- if (is.na(value) && !is.nan(value) && is_one_column(x)) sum(is.na(x)) else 1
  if (count > 1 && count == NROW(x)) {
    abort_data(
      enumerate(name), " is empty: it is NA in all ", count_of(count, "row"),
      ", so no row is complete. Leave it out.",
      column = name, row = row
    )
  }
  abort_data(
    enumerate(name), " is ", format(value), " in row ", format(row, scientific = FALSE),
    if (count > 1) paste0(", and in ", format_count(count - 1), " more of ", format_count(NROW(x))),
    ". ", advice,
    column = name, row = row
  )
}

check_length <- function(x, name, n) {
  if (NROW(x) != n) {
    abort_data(
      "`", name, "` must have one value for each of the ", count_of(n, "row"), ", but has ",
      format_count(NROW(x)), ".",
      column = name
    )
  }
  x
}

# Which rows count: NULL when all do.
active_rows <- function(weights) {
  if (!is.null(weights) && min(weights) == 0) weights > 0
}

check_matrix_size <- function(rows, columns, what, advice) {
  check_memory(
    8 * rows * columns,
    paste(what, "would have", count_of(rows, "row"), "and", count_of(columns, "column")), advice
  )
}

# Whether check_matrix_size() would let it pass.
fits_in_memory <- function(rows, columns) {
  1e-9 * 8 * rows * columns <= memory_limit_gb()
}

memory_limit_gb <- function() {
  check_number(getOption("lrisk.max_matrix_gb", 8), "lrisk.max_matrix_gb", 0)
}

check_memory <- function(bytes, what, advice) {
  limit <- memory_limit_gb()
  size <- 1e-9 * bytes
  if (size > limit) {
    abort(
      paste0(
        what, " (", format_count(size, 3L), " GB), past the limit of ", format_count(limit),
        " GB. ", advice, " If memory allows, raise the limit with options(lrisk.max_matrix_gb = )."
      ),
      "lrisk_too_large"
    )
  }
}

# A vector of at least one number, none of them missing.
is_plain_numbers <- function(x) {
  is.numeric(x) && is.null(dim(x)) && length(x) > 0L && !anyNA(x)
}

# What to call the row at this `place`. `rows` is NULL or has their names, which may be blank.
row_label <- function(place, rows) {
  if (is.null(rows) || !grepl("[^[:space:]]", rows[place], useBytes = TRUE)) place else rows[place]
}

check_level <- function(level) {
  check_number(level, "level", 0, 1, open = TRUE)
}
