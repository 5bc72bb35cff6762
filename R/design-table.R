# The design of a model on a lazy table. A small table is fetched. For a large one, the design has
# the class "table_design". It holds a weighted sample, which the usual code has checked and coded,
# and its `table`:
#   scope         see design-table-sql.R
#   rows          a query for the rows that count. It has the response `given`, the weight `w`, the
#                 offset `o`, and the model's columns less their `centres`, whose names are `x`.
#   y             SQL for the response to fit, from those
#   centres       a typical value of each of those columns, which keeps their sums precise
#   census        from take_census()
#   count, size   how many rows count, and table_size()
#   weighted      whether the rows have weights
#   log           an environment with the `passes` so far, and the `checksum` of the first

# How many rows R may fetch at a time.
table_size <- function() {
  check_count(getOption("lrisk.table_rows", 2e5), "lrisk.table_rows", 100L)
}

# A pass returns a column for each coefficient, and SQLite nests at most 1,000 sums.
max_table_columns <- 500L

# The beginnings of a design's `table`: the `values` of the variables and the `extras`, those that a
# row `needs`, the query `from` which they are computed, and the conditions that a row is `complete`
# and is `counted`.
table_request <- function(spec) {
  scope <- table_scope(spec$rows$data)
  header <- list2DF(lapply(stats::setNames(nm = scope$names), function(name) logical()))
  terms <- checked_terms(check_formula(spec$rows$formula, spec$env), header)
  extras <- Filter(Negate(is.null), spec$rows$extras)
  scope <- scope_columns(scope, c(all.vars(terms), unlist(lapply(extras, all.vars))))
  # Under names of ours, none of the user's columns can be taken for one that a query makes.
  renamed <- sql_aliases(scope$columns, "v")
  from <- sql_select(renamed, paste0("(", scope$source, ") AS given"))
  scope$columns[] <- names(renamed)
  # The `id` of y ~ . - id may be of any type, though a row that lacks it is incomplete.
  labels <- vapply(as.list(attr(terms, "variables"))[-1L], deparse1, "")
  is_unused <- !is_used(terms) & labels %in% names(scope$columns)
  values <- translate_terms(terms, scope, !is_unused)
  extras <- Map(function(expr, name) {
    env <- extra_environment(expr, header, environment(terms), spec$env)
    translate_variable(expr, scope, env, name)
  }, extras, names(extras))
  if (!is.null(extras$subset) && extras$subset$type != "logical") {
    abort_argument("On a table, `subset` must be a condition on the columns, not row numbers.")
  }
  needs <- c(values[!is_unused], extras[names(extras) != "subset"])
  others <- first_sql(Filter(function(value) value$type != "number", needs))
  known <- sql_known(c(sql_total(needs), others, scope$columns[labels[is_unused]]))
  weight <- if (!is.null(extras$weights)) as_number_value(extras$weights, scope)$sql
  from <- sql_select("*", paste0("(", from, ") AS named"), extras$subset$sql)
  log <- list(passes = 0L, started = Sys.time(), progress = spec$settings$control$progress)
  list(
    scope = scope, values = values, extras = extras, needs = needs, weight = weight,
    from = paste0("(", from, ") AS chosen"), complete = sql_all(known),
    counted = sql_all(c(known, sprintf("%s > 0", weight))), loss = spec$settings$loss,
    size = table_size(), log = list2env(log, parent = emptyenv())
  )
}

# The columns of a value are missing together, so its first stands for all.
first_sql <- function(values) {
  vapply(values, function(value) value$sql[1L], "")
}

# The sum of the numbers among the `values` and of `others`. One check of it for NULL or for an
# infinity is quicker than one of each.
sql_total <- function(values, others = NULL) {
  numbers <- lapply(Filter(function(value) value$type == "number", values), `[[`, "sql")
  sql_join(c("0", unique(c(unlist(numbers), others))), "+")
}

# Long fits report each pass once they have run for this many seconds.
quiet_seconds <- 2

# A query that reads all rows. `task` says what for.
run_pass <- function(table, task, sql, limit = NULL) {
  log <- table$log
  log$passes <- log$passes + 1L
  seconds <- as.double(Sys.time() - log$started, units = "secs")
  if (log$progress && seconds >= quiet_seconds) {
    message(sprintf("Pass %d over the table, after %.0f s: %s", log$passes, seconds, task))
  }
  run_query(table$scope, sql, limit)
}

abort_table_changed <- function() {
  abort(
    paste(
      "The table changed during the fit. Fit a snapshot of it, as in a transaction with repeatable",
      "reads. If it is a query that draws random rows, store its result with dplyr::compute()."
    ),
    "lrisk_table_changed"
  )
}

# A query for how many `rows` there are, how many of them are `complete`, `counted` and `faulty`,
# the `mass` of those counted, and a `checksum` with its `size`.
census_query <- function(table, faults) {
  count <- function(condition) sprintf("COUNT(%s)", sql_if(condition, "1"))
  total <- sql_total(table$needs)
  sql_select(from = table$from, c(
    n_rows = "COUNT(*)", n_complete = count(table$complete), n_counted = count(table$counted),
    n_faulty = count(faults$any), n_checksum = sprintf("SUM(%s)", total),
    n_size = sprintf("SUM(ABS(%s))", total),
    n_mass = sprintf("SUM(%s)", sql_if(table$counted, c(table$weight, "1")[1L]))
  ))
}

take_census <- function(table, query) {
  found <- run_pass(table, "counting the rows", query)
  c(stats::setNames(lapply(found, as.double), sub("^n_", "", names(found))), list(query = query))
}

# Two sums of the same rows differ by less than this share of the sum of their sizes.
checksum_rounding <- 1e-11

check_same_census <- function(table) {
  before <- table$census
  now <- take_census(table, before$query)
  counts <- c("rows", "complete", "counted", "faulty")
  moved <- abs(now$checksum - before$checksum) > checksum_rounding * before$size
  if (!identical(now[counts], before[counts]) || isTRUE(moved)) abort_table_changed()
}

# The `table` of a `design` that was made from a sample. `counts` come from take_census().
coded_table <- function(table, design, terms, counts) {
  scope <- table$scope
  if (length(design$names) > max_table_columns) abort_too_wide("The model has more coefficients")
  values <- table$values
  names(values) <- names(attr(terms, "dataClasses"))[seq_along(values)]
  coded <- matrix_sql(terms, values, design, scope)
  centres <- as.double(apply(slope_columns(design), 2L, column_centre))
  shifted <- sprintf("%s - %s", coded$columns, sql_number(scope, centres))
  columns <- sql_aliases(as.character(ifelse(centres == 0, coded$columns, shifted)), "x")
  response <- values[[1L]]
  if (!is.null(design$classes)) {
    second <- level_literals(response, design$classes[2L], scope)
    response <- new_value(sprintf("(%s = %s)", response$sql, second), "logical")
  }
  fields <- c(
    given = as_number_value(response, scope)$sql, w = c(table$weight, sql_number(scope, 1))[1L],
    o = c(offset_sql(terms, values, table$extras$offset, scope), sql_number(scope, 0))[1L], columns
  )
  conditions <- c(if (counts$counted < counts$rows) table$counted, coded$levels_known)
  c(table[c("scope", "size", "log")], list(
    rows = sql_select(fields, table$from, sql_all(conditions)), y = "given", x = names(columns),
    centres = centres, census = counts, count = counts$counted, weighted = !is.null(table$weight)
  ))
}

# A column's middle value, or 0 if that is within its range. Centred, a constant has sums of exactly
# 0, and a column far from 0 keeps its digits.
column_centre <- function(x) {
  if (min(x) <= 0 && max(x) >= 0) 0 else sort(x)[ceiling(length(x) / 2)]
}

slope_columns <- function(design) {
  if (design$intercept == "column") design$x[, -1L, drop = FALSE] else design$x
}

# A fit to a table that was too large to fetch.
is_table_fit <- function(fit) {
  !is.null(fit[["table"]])
}
