# Summaries of all the rows of a table, which a sample would give only roughly.

# Sums over the rows of a table, by the `bin` that this SQL gives each, in its order. `steps` are as
# for sql_steps().
table_bins <- function(table, task, sums, bin = "0", steps = NULL) {
  sums <- c(bin = "bin", n = "COUNT(*)", mass = "SUM(w)", sums)
  query <- sql_steps(table$scope, table$rows, c(steps, list(c(bin = bin))), sums, by = "bin")
  found <- run_pass(table, task, query)
  if (sum(as.double(found$n)) != table$count) abort_table_changed()
  found[order(found$bin), ]
}

# A value with less of the sample than this cannot have the share of the table that makes a tie.
doubtful_tie_share <- 0.04

# The sample lists the common values, and if there are any, a pass weighs them. The other rows stand
# in with their least and greatest values.
#' @export
response_ties.table_design <- function(design) { # nolint: object_name_linter.
  ties <- NextMethod()
  if (max(ties$masses) < doubtful_tie_share * ties$total) {
    return(ties)
  }
  table <- design$table
  listed <- sql_in("given", sql_number(table$scope, ties$values))
  sums <- c(low = "MIN(given)", high = "MAX(given)", least = "MIN(w)")
  bins <- table_bins(table, "looking for ties", sums, sql_if(listed, "given"))
  is_listed <- !is.na(bins$bin)
  others <- unique(c(bins$low[!is_listed], bins$high[!is_listed]))
  list(
    values = c(bins$low[is_listed], others), masses = c(bins$mass[is_listed], 0 * others),
    total = sum(bins$mass), least = min(bins$least)
  )
}

# The weighted standard deviation of each column but the intercept.
table_scales <- function(table) {
  sums <- c("w", sprintf("w * %s", table$x), sprintf("w * %1$s * %1$s", table$x))
  query <- sql_steps(table$scope, table$rows, NULL, sql_aliases(sprintf("SUM(%s)", sums), "s"))
  sums <- as.double(run_pass(table, "finding the columns' scales", query))
  if (anyNA(sums)) abort_table_changed()
  moments <- matrix(sums[-1L] / sums[1L], ncol = 2L)
  sqrt(pmax(moments[, 2L] - moments[, 1L]^2, 0))
}
