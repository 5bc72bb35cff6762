# On shards an expression must give each row a value that no other row changes. Otherwise it would
# mean something else on each worker.

# Evaluates `expr` on a sample of the rows, and then on its extreme rows one at a time: alone, and
# among made-up rows, which expose a column that is constant on this worker.
check_row_wise <- function(expr, data, env, subject) {
  if (is.name(expr) && as.character(expr) %in% names(data)) {
    return()
  }
  data <- data[intersect(expression_variables(expr), names(data))]
  n <- nrow(data)
  sample <- data[unique(c(extreme_rows(data), round(seq(1, n, length.out = 200L)))), , drop = FALSE]
  value <- function(rows) {
    try_or(suppressWarnings(list(eval(expr, rows, env))))
  }
  whole <- value(sample)
  if (is.null(whole)) {
    # An error that the sample does not cause is the formula's own.
    with_context(suppressWarnings(eval(expr, data, env)), paste(subject, "could not be evaluated"))
    abort_not_row_wise(subject)
  }
  if (is.null(whole[[1L]])) {
    return()
  }
  if (NROW(whole[[1L]]) != nrow(sample)) abort_not_row_wise(subject)
  for (i in seq_len(min(nrow(sample), 4L + 2L * ncol(data)))) {
    # poly(a, b) misreads a single row.
    copies <- sample[rep(i, 3L), , drop = FALSE]
    results <- c(list(value(copies)[[1L]]), value(with_other_rows(copies)))
    same <- vapply(results, is_same_row, NA, take_rows(whole[[1L]], i))
    if (!all(same)) abort_not_row_wise(subject)
  }
}

extreme_rows <- function(data) {
  ends <- lapply(Filter(function(x) holds_numbers(x) && is.null(dim(x)), data), function(x) {
    c(which.min(unclass(x)), which.max(unclass(x)))
  })
  unlist(ends, use.names = FALSE)
}

# Three copies of a row, with the last two moved below and above the first.
with_other_rows <- function(copies) {
  copies[] <- lapply(copies, function(x) {
    if (is.character(x) && is.null(dim(x))) {
      c(x[1L], "", paste0("z", x[1L]))
    } else if (holds_numbers(x)) {
      `attributes<-`(unclass(x) + c(0, -1, 3) * (1 + abs(unclass(x))), attributes(x))
    } else {
      x
    }
  })
  copies
}

is_same_row <- function(result, wanted) {
  plain <- function(x) if (is.factor(x)) as.character(x) else as.vector(unclass(x))
  NROW(result) == 3L &&
    isTRUE(all.equal(plain(take_rows(result, 1L)), plain(wanted), tolerance = 1e-10))
}

abort_not_row_wise <- function(subject) {
  abort(
    paste0(
      subject, " is not made from each row's own columns alone, so it would mean something else ",
      "on each worker. Fix its constants, as in poly(x, 2, raw = TRUE), factor(x, levels = ), ",
      "scale(x, center = , scale = ) or ns(x, knots = , Boundary.knots = ), or compute it in ",
      "`read`."
    ),
    c("lrisk_not_row_wise", "lrisk_bad_argument")
  )
}
