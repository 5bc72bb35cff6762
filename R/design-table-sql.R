# SQL for lazy dbplyr tables. A *scope* is what the code that writes it needs to know of a table:
#   con       the connection
#   dialect   an entry of `sql_dialects`
#   source    the SQL of the user's table
#   names     the names of all its columns
#   columns   for those that are read, by name, the SQL that refers to each
#   types     and its type: "number", "text", "logical" or "other"
# Names and text enter SQL only through sql_name() and sql_text(), and every query only reads.

# Whether `data` is a lazy table. One from Arrow is refused, since it takes no SQL.
is_lazy_table <- function(data) {
  if (inherits(data, c("ArrowObject", "arrow_dplyr_query"))) {
    abort_unsupported(
      "Arrow data must be read through an SQL engine. Pass it through arrow::to_duckdb(), which ",
      "copies nothing, or read it into R with as.data.frame()."
    )
  }
  inherits(data, "tbl_sql")
}

# Where engines differ. `random` is uniform on (0, 1), and `log` is a format for the natural one.
# `fence` ends a step of a query, in engines that would otherwise paste its expressions into each
# place that uses them, and compute them again there. `is_untyped` says that a column of numbers may
# hold text, which then ranks above them all. `name` quotes names, and `text` prepares text for
# dbplyr's quoting.
standard_dialect <- list(
  double = "DOUBLE PRECISION", random = "RANDOM()", log = "LN(%s)", greatest = "GREATEST",
  least = "LEAST", fence = "", is_untyped = FALSE, text = identity,
  name = function(names, con) dbplyr::escape(dbplyr::ident(names), FALSE, NULL, con = con)
)

# By the class of the connection.
sql_dialects <- list(
  SQLiteConnection = list(
    random = "(0.5 + RANDOM() / 18446744073709551616.0)", log = "(LOG(%s) / LOG(EXP(1.0)))",
    greatest = "MAX", least = "MIN", fence = " LIMIT -1 OFFSET 0", is_untyped = TRUE
  ),
  PqConnection = list(fence = " OFFSET 0"),
  PostgreSQLConnection = list(fence = " OFFSET 0"),
  # sparklyr leaves a single name unquoted. In text, Spark reads a backslash as an escape, drops a
  # doubled quote and substitutes for ${name}, so those characters are written by their codes.
  spark_connection = list(
    double = "DOUBLE", name = function(names, con) dbplyr::sql_quote(names, "`"),
    text = function(text) {
      for (mark in c("\\", "'", "\"", "$")) {
        text <- gsub(mark, sprintf("\\u%04x", utf8ToInt(mark)), text, fixed = TRUE)
      }
      text
    }
  )
)

# The scope of a `table`, before any of its columns is read.
table_scope <- function(table) {
  con <- dbplyr::remote_con(table)
  own <- Find(Negate(is.null), sql_dialects[class(con)])
  list(
    con = con, dialect = utils::modifyList(standard_dialect, as.list(own)),
    source = with_table_errors(as.character(dbplyr::sql_render(table))), names = colnames(table)
  )
}

# A type is told from this many rows, since SQLite knows none for a computed column.
typed_rows <- 100L

# The scope with those of the columns `wanted` that the table has.
scope_columns <- function(scope, wanted) {
  wanted <- scope$names[scope$names %in% wanted]
  scope$columns <- stats::setNames(sql_name(scope, wanted), wanted)
  first_rows <- function(columns, where = NULL) {
    select <- sql_select(sql_aliases(columns, "v"), paste0("(", scope$source, ") AS given"), where)
    run_query(scope, select, typed_rows)
  }
  rows <- if (length(wanted) > 0L) first_rows(scope$columns)
  scope$types <- unlist(Map(function(column, x) {
    if (is.logical(x) && all(is.na(x))) x <- first_rows(column, sql_known(column))[[1L]]
    sql_type(x)
  }, scope$columns, rows))
  scope
}

sql_type <- function(x) {
  if (is.character(x) || is.factor(x)) {
    "text"
  } else if (is.logical(x)) {
    "logical"
  } else if (is.numeric(x)) {
    "number"
  } else {
    "other"
  }
}

with_table_errors <- function(code) {
  with_context(
    code, "The table could not be read. Check that its connection is open. The database said",
    "lrisk_table_failed"
  )
}

# The result of a query, with at most `limit` rows. Counts come as doubles.
run_query <- function(scope, sql, limit = NULL) {
  if (!is.null(limit)) sql <- sprintf("%s LIMIT %.0f", sql, ceiling(limit))
  rows <- with_table_errors(DBI::dbGetQuery(scope$con, sql))
  # Some drivers report a failure by a warning and no result.
  if (!is.data.frame(rows)) with_table_errors(stop("there is no result"))
  list2DF(lapply(rows, function(x) if (inherits(x, "integer64")) as.double(x) else x))
}

sql_name <- function(scope, names) {
  as.character(scope$dialect$name(names, scope$con))
}

sql_text <- function(scope, text) {
  as.character(dbplyr::escape(scope$dialect$text(as.character(text)), FALSE, NULL, con = scope$con))
}

sql_double <- function(scope, sql) {
  sprintf("CAST(%s AS %s)", sql, scope$dialect$double)
}

# Seventeen digits give a double back exactly.
sql_number <- function(scope, x) {
  sql_double(scope, ifelse(is.na(x), "NULL", sprintf("%.16e", as.double(x))))
}

sql_log <- function(scope, sql) {
  sprintf(scope$dialect$log, sql)
}

# Engines differ in what these two make of NULL.
sql_greatest <- function(scope, ...) {
  sprintf("%s(%s)", scope$dialect$greatest, paste(..., sep = ", "))
}

sql_least <- function(scope, ...) {
  sprintf("%s(%s)", scope$dialect$least, paste(..., sep = ", "))
}

sql_if <- function(condition, yes, no = "NULL") {
  sprintf("CASE WHEN %s THEN %s ELSE %s END", condition, yes, no)
}

# The first of the `values` whose condition holds.
sql_cases <- function(conditions, values, otherwise = "NULL") {
  if (length(conditions) == 0L) {
    return(otherwise)
  }
  paste("CASE", paste("WHEN", conditions, "THEN", values, collapse = " "), "ELSE", otherwise, "END")
}

sql_known <- function(sql) {
  sprintf("(%s IS NOT NULL)", sql)
}

sql_in <- function(sql, values) {
  sprintf("(%s IN (%s))", sql, paste(values, collapse = ", "))
}

sql_all <- function(conditions) {
  if (length(conditions) == 0L) "(1 = 1)" else sql_join(conditions, "AND")
}

sql_any <- function(conditions) {
  if (length(conditions) == 0L) "(1 = 0)" else sql_join(conditions, "OR")
}

sql_join <- function(parts, operator) {
  paste0("(", paste(parts, collapse = paste0(" ", operator, " ")), ")")
}

# `constant` plus the sum of the `columns` times their `multiples`, of which NA counts as 0.
sql_linear <- function(scope, columns, multiples, constant = 0) {
  used <- which(multiples != 0)
  products <- sprintf("%s * %s", sql_number(scope, multiples[used]), columns[used])
  sql_join(c(sql_number(scope, constant), products), "+")
}

sql_aliases <- function(sql, prefix) {
  stats::setNames(sql, sprintf("%s%d", prefix, seq_along(sql)))
}

# `values` is a character vector of SQL, named by the columns of the result or by "" for `*`.
sql_select <- function(values, from, where = NULL, by = NULL) {
  values <- paste0(values, sub("^(?=.)", " AS ", names(values), perl = TRUE))
  paste(c(
    "SELECT", paste(values, collapse = ", "), "FROM", from, if (!is.null(where)) c("WHERE", where),
    if (!is.null(by)) c("GROUP BY", paste(by, collapse = ", "))
  ), collapse = " ")
}

# A query in steps. `first` is a query, each of the `steps` adds named columns to the rows of the
# one before that meet its attribute "where", and `...` has the last arguments of sql_select().
sql_steps <- function(scope, first, steps, ...) {
  names <- paste0("lrisk_step", c(0L, seq_along(steps)))
  add <- function(step, from) sql_select(c("*", step), from, attr(step, "where"))
  later <- Map(add, steps, names[-length(names)])
  queries <- paste0(names, " AS (", c(first, unlist(later)), scope$dialect$fence, ")")
  paste("WITH", paste(queries, collapse = ", "), sql_select(from = names[length(names)], ...))
}
