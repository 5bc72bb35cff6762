# A matrix, a data frame or a series with several columns holds one sample in each.

# The two columns of survival times are not samples.
has_samples <- function(x) {
  is.data.frame(x) || (is.matrix(x) && ncol(x) > 1L && !inherits(x, "Surv"))
}

# A list of `f(column, name)` for each column of `x`, named as they are. A warning that several
# columns give is raised once.
map_samples <- function(x, f) {
  if (ncol(x) == 0L) abort_data("`x` has no columns.", column = "x")
  names <- sample_names(x)
  seen <- character()
  results <- withCallingHandlers(
    lapply(seq_along(names), function(j) f(sample_column(x, j, names[j]), names[j])),
    lrisk_warning = function(warning) {
      if (warning$message %in% seen) invokeRestart("muffleWarning")
      seen <<- c(seen, warning$message)
    }
  )
  stats::setNames(results, colnames(x))
}

# What messages call the columns.
sample_names <- function(x) {
  named <- which(nzchar(colnames(x)) & !is.na(colnames(x)))
  replace(paste0("x[, ", seq_len(ncol(x)), "]"), named, colnames(x)[named])
}

sample_column <- function(x, j, name) {
  column <- if (is.data.frame(x)) x[[j]] else x[, j]
  if (is.character(column) || is.factor(column)) {
    check_separator(x)
    check_no_bad_cells(column, name, rownames(x))
  }
  if (is.character(column) || inherits(column, c("factor", "Date", "POSIXt"))) {
    abort_data(
      "The column ", enumerate(name), " holds ",
      if (inherits(column, "POSIXt")) "date-times" else column_type(column),
      ", not numbers. Pass only the numeric columns.",
      if (is.matrix(x)) " One column of text or dates makes a whole matrix text.",
      column = name
    )
  }
  column
}
