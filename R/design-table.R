# The design of a model on a lazy table. A small table is fetched. For a large one, the design holds
# a weighted sample, which the usual code has checked and coded, and its `table`:
#   scope         see design-table-sql.R
#   rows          a query for the rows that count. It has the response `given`, the weight `w`, the
#                 offset `o`, and the model's columns less their `centres`, whose names are `x`.
#   y             SQL for the response to fit, from those
#   centres       a typical value of each of those columns, which keeps their sums precise
#   count, size   how many rows count, and table_size()
#   log           an environment with the `passes` so far, and the `checksum` of the first

# How many rows R may fetch at a time.
table_size <- function() {
  check_count(getOption("lrisk.table_rows", 2e5), "lrisk.table_rows", 100L)
}

# The first sample has this share of that, and about this many rows at least of each level. The
# chance that it misses a level is then exp(-30).
pilot_share <- 0.5
rows_per_level <- 30
# A pass returns a column for each coefficient, and SQLite nests at most 1,000 sums.
max_table_columns <- 500L

# As read_frame(), for a specification whose `data` is a lazy table.
read_table <- function(spec) {
  table <- table_request(spec)
  counts <- count_table(table)
  is_small <- counts$rows <= table$size
  rates <- if (!is_small) sampling_rates(table, counts$counted)
  sample <- fetch_rows(table, rates, spec$rows$na.action)
  spec$rows$data <- sample$rows
  if (is_small) {
    parts <- read_frame(spec)
    parts$origin$fetched <- TRUE
    return(parts)
  }
  keeps_sample <- spec$rows$model
  spec$rows[c("model", "sparse")] <- list(FALSE, FALSE)
  parts <- read_frame(spec)
  design <- parts$design
  frequencies <- 1 / sample$chances[parts$source$rows]
  design$table <- coded_table(table, design, attr(parts$frame, "terms"), counts$counted)
  design$frequencies <- frequencies
  design$weights <- frequencies * if (is.null(design$weights)) 1 else design$weights
  parts$origin$ndropped <- counts$rows - counts$complete
  parts$origin$table <- list(keeps_sample = keeps_sample)
  list(design = design, origin = parts$origin)
}

# The beginnings of a design's `table`: the `values` of the variables and the `extras`, the query
# `from` which they are computed, and the conditions that a row is `complete` and is `counted`.
table_request <- function(spec) {
  scope <- table_scope(spec$rows$data)
  formula <- check_formula(spec$rows$formula, spec$env)
  header <- list2DF(lapply(stats::setNames(nm = scope$names), function(name) logical()))
  terms <- checked_terms(formula, header)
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
    translate_variable(expr, scope, extra_environment(expr, header, environment(terms), spec$env), name)
  }, extras, names(extras))
  if (!is.null(extras$subset) && extras$subset$type != "logical") {
    abort_argument("On a table, `subset` must be a condition on the columns, not row numbers.")
  }
  needed <- c(values[!is_unused], extras[names(extras) != "subset"])
  known <- sql_known(c(vapply(needed, function(value) value$sql[1L], ""), scope$columns[labels[is_unused]]))
  weight <- if (!is.null(extras$weights)) as_number_value(extras$weights, scope)$sql
  log <- list2env(list(passes = 0L, started = Sys.time(), progress = spec$settings$control$progress))
  list(
    scope = scope, terms = terms, values = values, extras = extras, needed = needed, weight = weight,
    from = sprintf("(SELECT * FROM (%s) AS named WHERE %s) AS chosen", from, sql_all(extras$subset$sql)),
    complete = sql_all(known), counted = sql_all(c(known, sprintf("%s > 0", weight))),
    loss = spec$settings$loss, size = table_size(), log = log
  )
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

count_table <- function(table) {
  count <- function(condition) sprintf("COUNT(%s)", sql_if(condition, "1"))
  counts <- c(n = "COUNT(*)", complete = count(table$complete), counted = count(table$counted))
  counts <- as.double(run_pass(table, "counting the rows", sql_select(counts, table$from)))
  list(rows = counts[1L], complete = counts[2L], counted = counts[3L])
}

# SQL for the chances with which rows are sampled: one for all, and one for the rare levels of each
# factor. The largest holds.
sampling_rates <- function(table, count) {
  rate <- min(pilot_share * table$size / count, 1)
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
  c(sql_number(table$scope, rate), unlist(by_level, use.names = FALSE))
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

# For each variable, the condition under which a row would stop a fit in memory.
row_faults <- function(table, na_action) {
  scope <- table$scope
  needed <- table$needed
  faults <- lapply(needed, function(value) {
    c(value$faults, if (value$type == "number") sql_not_finite(scope, value$sql))
  })
  if (!is.null(table$weight)) faults$weights <- c(faults$weights, paste(table$weight, "< 0"))
  support <- if (!is.null(table$loss) && needed[[1L]]$type == "number") loss_support(table$loss)
  outside <- c(nonnegative = "< 0", positive = "<= 0")[support]
  outside <- sprintf("%s AND %s %s", table$counted, needed[[1L]]$sql, outside[!is.na(outside)])
  faults[[1L]] <- c(faults[[1L]], outside)
  faults <- vapply(faults, function(conditions) sql_any(unique(conditions)), "")
  known <- sql_known(vapply(needed, function(value) value$sql[1L], ""))
  dropped <- tryCatch(check_na_action(na_action)(data.frame(x = c(1, NA))), error = identity)
  if (is.data.frame(dropped) && nrow(dropped) == 1L) {
    # A row that is left out for a missing value does no harm.
    is_kept <- sql_all(sprintf("(%s OR %s)", known, faults))
    list(each = faults, any = sql_all(c(sql_any(faults), is_kept)))
  } else {
    faults[] <- sprintf("(NOT %s OR %s)", known, faults)
    list(each = faults, any = sql_any(faults))
  }
}

# The `rows` of a sample at the `rates`, with their `chances`; or for NULL, all rows. A row with a
# fault always comes too, and is refused.
fetch_rows <- function(table, rates, na_action) {
  scope <- table$scope
  faults <- row_faults(table, na_action)
  chance <- if (length(rates) > 1L) sql_greatest(scope, toString(rates)) else c(rates, "1")[1L]
  drawn <- if (!is.null(rates)) {
    sql_any(c(sql_all(c(paste(scope$dialect$random, "<", chance), table$counted)), faults$any))
  }
  fault <- sql_if(faults$any, sql_cases(faults$each, seq_along(faults$each)), "0")
  values <- c(stats::setNames(nm = unname(scope$columns)), chance = chance, fault = fault)
  # Only rows with faults, or a table that has grown, can fill this.
  limit <- 2 * (table$size + length(rates[-1L]) * max_table_columns * rows_per_level)
  found <- run_pass(table, "drawing a sample", sql_select(values, table$from, drawn), limit)
  rows <- stats::setNames(found[seq_along(scope$columns)], names(scope$columns))
  if (any(found$fault > 0)) {
    abort_faulty_row(names(faults$each)[max(found$fault)], rows, found$fault)
  }
  if (nrow(rows) >= limit || is.null(rates) && nrow(rows) > table$size) abort_table_changed()
  if (nrow(rows) == 0L) {
    abort_data("No rows are left to fit. Check `subset`, `weights` and the missing values.")
  }
  list(rows = rows, chances = found$chance)
}

# A table's rows have no numbers, so the row is shown by its values.
abort_faulty_row <- function(name, rows, faults) {
  row <- vapply(rows[which.max(faults), , drop = FALSE], format, "")
  abort_data(
    enumerate(name), " has a value that cannot be used, in a row with ",
    enumerate(paste(names(row), "=", row), ""), ". Numbers must be finite, weights must not be ",
    "negative, the response must suit the loss, and `na.action` must drop missing values. Mend ",
    "such rows, or leave them out with dplyr::filter().",
    column = name
  )
}

# The `table` of a `design` that was made from a sample of its `count` rows.
coded_table <- function(table, design, terms, count) {
  scope <- table$scope
  if (length(design$names) > max_table_columns) abort_too_wide("The model has more coefficients")
  values <- stats::setNames(table$values, names(attr(terms, "dataClasses"))[seq_along(table$values)])
  coded <- matrix_sql(terms, values, design, scope)
  centres <- unname(apply(slope_columns(design), 2L, function(x) sort(x)[ceiling(length(x) / 2)]))
  columns <- sql_aliases(sprintf("%s - %s", coded$columns, sql_number(scope, centres)), "x")
  response <- values[[1L]]
  if (!is.null(design$classes)) {
    second <- level_literals(response, design$classes[2L], scope)
    response <- new_value(sprintf("(%s = %s)", response$sql, second), "logical")
  }
  fields <- c(
    given = as_number_value(response, scope)$sql, w = c(table$weight, sql_number(scope, 1))[1L],
    o = c(offset_sql(terms, values, table$extras$offset, scope), sql_number(scope, 0))[1L], columns
  )
  c(table[c("scope", "size", "log")], list(
    rows = sql_select(fields, table$from, sql_all(unique(c(table$counted, coded$known)))),
    y = "given", x = names(columns), centres = as.double(centres), count = count,
    weighted = !is.null(table$weight)
  ))
}

slope_columns <- function(design) {
  if (design$intercept == "column") design$x[, -1L, drop = FALSE] else design$x
}

# SQL for the linear predictor of a `table`'s rows at the coefficients `b`, with the offset.
predictor_sql <- function(table, b) {
  b <- as_start(b)
  slopes <- utils::tail(b, length(table$x))
  constant <- sum(utils::head(b, length(b) - length(slopes)), slopes * table$centres)
  sql_linear(table$scope, c("o", table$x), c(1, slopes), constant)
}

# A fit to a table that was too large to fetch.
is_table_fit <- function(fit) {
  !is.null(fit[["table"]])
}
