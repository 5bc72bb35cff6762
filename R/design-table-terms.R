# Translates the variables of a formula to SQL that gives what R gives. dbplyr's own translation
# does not: it rounds constants, divides integers as integers, and passes on any function that it
# does not know. The result is a *value*:
#   sql     a string for each of its columns
#   type    "number", "text" or "logical"
#   faults  conditions under which R would give NaN or an infinity. The SQL then gives NULL.

new_value <- function(sql, type = "number", from = list(), faults = NULL) {
  list(sql = sql, type = type, faults = unique(c(unlist(lapply(from, `[[`, "faults")), faults)))
}

# The value of `expr`, whose constants are in `env`. `label` names it in a refusal.
translate_variable <- function(expr, scope, env, label = deparse1(expr)) {
  scope$env <- env
  tryCatch(translate(expr, scope), lrisk_not_sql = function(error) {
    abort(
      paste0(
        enumerate(label), " cannot be computed in SQL: ", error$message, ". Make it a column with ",
        "dplyr::mutate(), or read the table into R with dplyr::collect(). See ?lrisk_tables."
      ),
      c("lrisk_not_sql", "lrisk_unsupported", "lrisk_bad_argument"),
      term = label
    )
  })
}

abort_not_sql <- function(...) {
  abort(paste0(...), "lrisk_not_sql")
}

reads_columns <- function(expr, scope) {
  is.language(expr) && any(expression_variables(expr) %in% names(scope$columns))
}

translate <- function(expr, scope) {
  if (!reads_columns(expr, scope)) {
    x <- constant_of(expr, scope)
    if (length(x) != 1L) abort_not_sql(enumerate(deparse1(expr)), " is not a column of the table")
    return(literal_value(x, scope))
  }
  if (is.name(expr)) {
    return(column_value(as.character(expr), scope))
  }
  name <- sub("^(base|stats|splines)::", "", deparse1(expr[[1L]]))
  translator <- sql_translators()[[name]]
  f <- if (is.name(expr[[1L]])) get0(name, scope$env, "function") else eval(expr[[1L]], scope$env)
  if (is.null(translator) || !is_standard_function(f)) {
    abort_not_sql("there is no translation of ", name, "()")
  }
  arguments <- as.list(if (is.primitive(f)) expr else match.call(f, expr))[-1L]
  known <- names(formals(translator))
  unknown <- if (!"..." %in% known) setdiff(names(arguments), c("", known))
  if (length(unknown) > 0L) abort_not_sql(name, "() has the argument ", enumerate(unknown))
  do.call(translator, c(list(scope = scope), arguments), quote = TRUE)
}

# A function of the user's may have the name of one of R's.
is_standard_function <- function(f) {
  is.primitive(f) ||
    is.function(f) && environmentName(environment(f)) %in% c("base", "stats", "splines")
}

constant_of <- function(expr, scope) {
  if (reads_columns(expr, scope)) abort_not_sql(enumerate(deparse1(expr)), " must be a constant")
  absent <- Filter(function(name) !exists(name, scope$env), expression_variables(expr))
  if (length(absent) == 0L) {
    x <- with_context(eval(expr, scope$env), paste(enumerate(deparse1(expr)), "failed"))
    if (is.function(x)) absent <- deparse1(expr)
  }
  if (length(absent) > 0L) {
    abort_data(
      "The table lacks ", enumerate(absent), ", which the model needs.",
      describe_columns(scope$names),
      column = absent
    )
  }
  x
}

literal_value <- function(x, scope) {
  type <- sql_type(x)
  if (type == "other" || type == "number" && any(is.infinite(x))) {
    abort_not_sql("its constants must be finite numbers, text or logical values")
  }
  new_value(type = type, switch(type,
    number = sql_number(scope, x),
    text = sql_text(scope, x),
    logical = ifelse(is.na(x), "(1 = NULL)", ifelse(x, "(1 = 1)", "(1 = 0)"))
  ))
}

column_value <- function(name, scope) {
  sql <- scope$columns[[name]]
  switch(scope$types[[name]],
    number = new_value(sql_double(scope, sql)),
    other = abort_not_sql(enumerate(name), " holds neither numbers, text nor logical values"),
    new_value(sql, scope$types[[name]])
  )
}

as_number_value <- function(value, scope) {
  if (value$type == "text" || isTRUE(value$is_factor)) abort_not_sql("it takes text as a number")
  if (value$type == "number") {
    return(value)
  }
  sql <- sql_cases(paste0(c("", "NOT "), value$sql), sql_number(scope, 1:0))
  new_value(sql, from = list(value))
}

number_of <- function(expr, scope) {
  value <- as_number_value(translate(expr, scope), scope)
  if (length(value$sql) > 1L) abort_not_sql("it computes with a matrix")
  value
}

condition_of <- function(expr, scope) {
  value <- translate(expr, scope)
  if (value$type == "logical") {
    return(value)
  }
  new_value(sprintf("(%s <> 0)", number_of(expr, scope)$sql), "logical", list(value))
}

# The values of the `expressions`: all text, or else all numbers.
comparable_values <- function(expressions, scope) {
  values <- lapply(expressions, translate, scope)
  is_text <- vapply(values, `[[`, "", "type") == "text"
  if (all(is_text)) values else lapply(expressions, number_of, scope)
}

sql_of <- function(values) {
  vapply(values, `[[`, "", "sql")
}

# By the name of the function. Each takes the scope and that function's arguments, unevaluated.
sql_translators <- function() {
  same <- function(scope, x, object) translate(if (missing(x)) object else x, scope)
  number <- function(scope, x) number_of(x, scope)
  logarithm <- function(base) function(scope, x) translate_log(scope, x, base)
  c(
    list(
      "(" = same, I = same, offset = same, as.numeric = number, as.double = number,
      "+" = sql_operator("+"), "-" = sql_operator("-"), "*" = sql_operator("*"),
      "/" = translate_ratio, "^" = translate_power,
      sqrt = function(scope, x) translate_power(scope, x, 0.5),
      exp = sql_function("EXP"), abs = sql_function("ABS"), floor = sql_function("FLOOR"),
      ceiling = sql_function("CEIL"),
      log = translate_log, log2 = logarithm(2), log10 = logarithm(10),
      log1p = function(scope, x) translate_log(scope, call("+", 1, x)),
      pmin = sql_extreme(sql_least), pmax = sql_extreme(sql_greatest),
      "&" = sql_connective(sql_all), "|" = sql_connective(sql_any),
      "!" = sql_connective(function(sql) sprintf("(NOT %s)", sql)),
      is.na = translate_is_na, "%in%" = translate_in, ifelse = translate_ifelse
    ),
    lapply(c("==" = "=", "!=" = "<>", "<" = "<", "<=" = "<=", ">" = ">", ">=" = ">="), sql_compare),
    basis_translators()
  )
}

sql_operator <- function(operator) {
  function(scope, ...) {
    values <- lapply(list(...), number_of, scope)
    new_value(sql_join(c(if (length(values) == 1L) "0", sql_of(values)), operator), from = values)
  }
}

sql_function <- function(name) {
  function(scope, x) {
    x <- number_of(x, scope)
    new_value(sql_double(scope, sprintf("%s(%s)", name, x$sql)), from = list(x))
  }
}

# A value that is `sql` but for the `fault`, at which some engines would stop.
partial_value <- function(sql, fault, from) {
  new_value(sql_if(fault, "NULL", sql), from = from, faults = fault)
}

translate_ratio <- function(scope, ...) {
  values <- lapply(list(...), number_of, scope)
  partial_value(sql_join(sql_of(values), "/"), sprintf("(%s = 0)", values[[2L]]$sql), values)
}

translate_power <- function(scope, ...) {
  values <- lapply(list(...), number_of, scope)
  sql <- sql_of(values)
  fault <- sprintf("(%1$s < 0 AND %2$s <> FLOOR(%2$s) OR %1$s = 0 AND %2$s < 0)", sql[1L], sql[2L])
  partial_value(sprintf("POWER(%s, %s)", sql[1L], sql[2L]), fault, values)
}

translate_log <- function(scope, x, base = exp(1)) {
  x <- number_of(x, scope)
  sql <- sql_join(c(sql_log(scope, x$sql), sql_number(scope, log(constant_of(base, scope)))), "/")
  partial_value(sql, sprintf("(%s <= 0)", x$sql), list(x))
}

sql_extreme <- function(extreme) {
  function(scope, ...) {
    if ("na.rm" %in% ...names() || ...length() < 2L) abort_not_sql("it takes only some numbers")
    values <- lapply(list(...), number_of, scope)
    sql <- sql_of(values)
    new_value(sql_if(sql_all(sql_known(sql)), extreme(scope, toString(sql))), from = values)
  }
}

sql_connective <- function(join) {
  function(scope, ...) {
    values <- lapply(list(...), condition_of, scope)
    new_value(join(sql_of(values)), "logical", values)
  }
}

sql_compare <- function(operator) {
  function(scope, ...) {
    values <- comparable_values(list(...), scope)
    if (values[[1L]]$type == "text" && !operator %in% c("=", "<>")) {
      abort_not_sql("a database may sort text in another order")
    }
    new_value(sql_join(sql_of(values), operator), "logical", values)
  }
}

translate_is_na <- function(scope, x) {
  x <- translate(x, scope)
  new_value(sprintf("(%s IS NULL)", x$sql), "logical", list(x))
}

translate_in <- function(scope, x, table) {
  x <- translate(x, scope)
  table <- constant_of(table, scope)
  found <- sql_any(sprintf("%s = %s", x$sql, level_literals(x, table[!is.na(table)], scope)))
  new_value(sprintf("COALESCE(%s, 1 = %d)", found, anyNA(table)), "logical", list(x))
}

translate_ifelse <- function(scope, test, yes, no) {
  test <- condition_of(test, scope)
  taken <- paste0(c("", "NOT "), test$sql)
  given <- !vapply(list(yes, no), identical, NA, NA)
  values <- lapply(list(yes, no)[given], translate, scope)
  if (!all(vapply(values, `[[`, "", "type") == "logical")) {
    values <- comparable_values(list(yes, no)[given], scope)
  }
  if (length(values) == 0L) abort_not_sql("it is always missing")
  taken <- taken[given]
  faults <- Map(function(value, when) sprintf("(%s AND %s)", when, value$faults), values, taken)
  new_value(sql_cases(taken, sql_of(values)), values[[1L]]$type, list(test), unlist(faults))
}
