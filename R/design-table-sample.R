# The first sample of a large table, which has every level, and the search for rows that a fit in
# memory would refuse. `table` comes from table_request().

# The sample has this share of table_size(), and about this many rows at least of each level. The
# chance that it misses a level is then exp(-30).
pilot_share <- 0.5
rows_per_level <- 30

# SQL for the chances with which rows are sampled: one for all, one for the rare levels of each
# factor, and one for heavy rows. The largest holds. `counts` come from take_census().
sampling_rates <- function(table, counts) {
  count <- counts$counted
  rate <- min(pilot_share * table$size / count, 1)
  by_weight <- sprintf("%s * %s", table$weight, sql_number(table$scope, rate * count / counts$mass))
  values <- table$values
  has_levels <- vapply(values, function(value) !is.null(value) && is_categorical_value(value), NA)
  has_levels[1L] <- has_levels[1L] || !is.null(table$loss) && is_class_loss(table$loss)
  by_level <- Map(function(value, name) {
    found <- count_levels(table, value, name)
    if (sum(found$n) != count) abort_table_changed()
    rare <- found[rows_per_level / found$n > rate, ]
    conditions <- sprintf("%s = %s", value$sql, level_literals(value, rare$label, table$scope))
    rates <- sql_number(table$scope, pmin(rows_per_level / rare$n, 1))
    if (nrow(rare) > 0L) sql_cases(conditions, rates, "0")
  }, values[has_levels], names(values)[has_levels])
  c(sql_number(table$scope, rate), by_weight, unlist(by_level, use.names = FALSE))
}

count_levels <- function(table, value, name) {
  labels <- sql_select(c(label = value$sql), table$from, table$counted)
  query <- sql_steps(table$scope, labels, NULL, c(label = "label", n = "COUNT(*)"), by = "label")
  found <- run_pass(table, paste("finding the levels of", name), query, max_table_columns + 1L)
  if (nrow(found) > max_table_columns) abort_too_wide(paste(enumerate(name), "has more levels"))
  if (is.double(found$label) && any(as.double(as.character(found$label)) != found$label)) {
    abort_data(
      "The levels of ", enumerate(name), " are numbers of more than 15 digits. Round them.",
      column = name
    )
  }
  found$label <- as.vector(found$label)
  found
}

abort_too_wide <- function(subject) {
  abort(
    paste0(
      subject, " than the limit of ", max_table_columns, " for a large table. Drop terms or merge ",
      "levels, or use lrisk_shards()."
    ),
    "lrisk_too_large"
  )
}

# A number beyond this is taken to be infinite. The engines rank NaN above all numbers.
largest_number <- 1e300

# The conditions under which a row would stop a fit in memory: one for `each` variable and column,
# by name, and one for `any` of them.
row_faults <- function(table, na_action) {
  scope <- table$scope
  needs <- table$needs
  too_large <- function(sql) sprintf("(%s > %s)", sql, sql_number(scope, largest_number))
  columns <- scope$columns[scope$types == "number"]
  numbers <- c(
    lapply(columns, sql_double, scope = scope),
    lapply(Filter(function(value) value$type == "number", needs), `[[`, "sql")
  )
  not_finite <- function(sql) too_large(sprintf("ABS(%s)", sql))
  faults <- c(value_faults(table), if (scope$dialect$is_untyped) lapply(columns, too_large))
  known <- stats::setNames(sql_known(first_sql(needs)), names(needs))
  is_kept <- NULL
  if (drops_missing(na_action)) {
    # A row that is left out for a missing value does no harm.
    is_kept <- Map(function(known, value) sql_any(c(known, value$faults)), known, needs)
  } else {
    faults <- c(faults, lapply(known, sprintf, fmt = "(NOT %s)"))
  }
  total <- sql_total(needs, sql_double(scope, columns))
  list(
    each = vapply(c(faults, lapply(numbers, not_finite)), sql_any, ""),
    any = sql_any(c(not_finite(total), sql_all(c(sql_any(unlist(faults)), unlist(is_kept)))))
  )
}

# For each variable, the conditions under which it is not defined or is out of its range.
value_faults <- function(table) {
  faults <- lapply(table$needs, `[[`, "faults")
  if (!is.null(table$weight)) faults$weights <- c(faults$weights, paste(table$weight, "< 0"))
  response <- table$needs[[1L]]
  support <- if (!is.null(table$loss) && response$type == "number") loss_support(table$loss)
  outside <- stats::na.omit(c(nonnegative = "< 0", positive = "<= 0")[support])
  outside <- sprintf("(%s %s AND %s)", response$sql, outside, table$counted)
  replace(faults, 1L, list(c(faults[[1L]], outside)))
}

drops_missing <- function(na_action) {
  na_action <- check_na_action(na_action)
  kept <- try_or(na_action(data.frame(x = c(1, NA))))
  is.data.frame(kept) && nrow(kept) == 1L
}

# A table's rows have no numbers, so one with a fault is shown by its values.
abort_faulty_row <- function(table, faults) {
  columns <- table$scope$columns
  first_fault <- sql_cases(faults$each, seq_along(faults$each), "1")
  values <- c(fault = first_fault, sql_aliases(columns, "c"))
  found <- run_query(table$scope, sql_select(values, table$from, faults$any), 1L)
  if (nrow(found) == 0L) abort_table_changed()
  name <- names(faults$each)[found$fault]
  abort_data(
    enumerate(name), " has a value that cannot be used, in a row with ",
    enumerate(paste(names(columns), "=", vapply(found[-1L], format, "")), ""), ". Numbers must be ",
    "finite, weights must not be negative, the response must suit the loss, and `na.action` must ",
    "drop missing values. Fix such rows, or leave them out with dplyr::filter().",
    column = name
  )
}

# The `rows` of a sample at the `rates`, with their `chances`; or for NULL, all rows. `counts` come
# from take_census().
fetch_rows <- function(table, rates, counts) {
  scope <- table$scope
  chance <- if (length(rates) > 1L) sql_greatest(scope, toString(rates)) else c(rates, "1")[1L]
  drawn <- if (!is.null(rates)) {
    counted <- if (counts$counted < counts$rows) table$counted
    sql_all(c(paste(scope$dialect$random, "<", chance), counted))
  }
  values <- c(sql_aliases(scope$columns, "c"), chance = chance)
  # Only a table that has grown can fill this.
  limit <- 2 * (table$size + length(rates[-1L]) * max_table_columns * rows_per_level)
  task <- if (is.null(rates)) "fetching the rows" else "drawing a sample"
  found <- run_pass(table, task, sql_select(values, table$from, drawn), limit)
  is_as_counted <- if (is.null(rates)) nrow(found) == counts$rows else nrow(found) < limit
  if (!is_as_counted || nrow(found) == 0L) abort_table_changed()
  list(
    rows = stats::setNames(found[seq_along(scope$columns)], names(scope$columns)),
    chances = pmin(found$chance, 1)
  )
}
