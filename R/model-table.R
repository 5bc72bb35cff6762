#' Fit and predict in a database
#'
#' `data` in [lrisk_fit()] and [lrisk_shortfall()] may be a lazy table from dbplyr, such as
#' `dplyr::tbl(con, "claims")`. The database then scans the table a few times, and R holds only a
#' sample and aggregates. The result is the fit to all rows, with a duality gap that covers all
#' rows. Nothing is written to the database. DuckDB, PostgreSQL, SQLite and Spark are supported. For
#' an Arrow dataset, pass `arrow::to_duckdb(dataset)`.
#'
#' A table of at most `getOption("lrisk.table_rows", 2e5)` rows is read into R, and gives an
#' ordinary fit. For a larger table, that option is roughly the number of rows that each pass
#' returns, and the model may have at most 500 coefficients. `max_iter` in [lrisk_control()] limits
#' the number of passes that update the coefficients, to 30 by default, and a `tol` below 1e-11
#' cannot be reached. The database draws the random samples, so two fits agree to within the
#' tolerance but not to the last digit. [lrisk_support] lists the settings that are not available
#' for a table.
#'
#' @section Terms:
#' Variables, `weights`, `offset` and `subset` may use columns of numbers, text or logical values,
#' constants, and these functions. Any other is refused with an error of class `lrisk_not_sql`,
#' whatever the size of the table; compute it first with `dplyr::mutate()`.
#' * Arithmetic, comparisons, `&`, `|`, `!`, `%in%`, `is.na()`, `ifelse()`, `I()`, `offset()` and
#'   `as.numeric()`.
#' * `log()`, `log2()`, `log10()`, `log1p()`, `exp()`, `sqrt()`, `abs()`, `floor()`, `ceiling()`,
#'   `pmin()` and `pmax()`.
#' * `factor()`, `as.factor()`, `ordered()`, `relevel()`, and `cut()` with given breaks.
#' * `scale()` with a given centre and scale, `poly(raw = TRUE)`, and `splines::ns()` and
#'   `splines::bs()` with given `knots` and `Boundary.knots`. A fit in memory has fixed those
#'   constants, so it predicts in a table however they were written.
#'
#' @section The fit to a large table:
#' The fit has no values for individual rows, so [fitted()], [residuals()], [plot()], [lrisk_boot()]
#' and similar methods are refused. Its `objective` is an upper bound that is within the duality gap
#' of the true value, and `fit$table$passes` counts the queries that scanned the whole table. It
#' stores no connection, but it keeps the sample of the last pass unless `model = FALSE`.
#' [summary()], [vcov()] and [confint()] use that sample to estimate the sandwich covariance of the
#' whole table, to within several percent, and give Wald tests. The summary has no baseline fits.
#' [update()] reads the table again.
#'
#' @section Predictions:
#' `predict(fit, table)` gives the same lazy table with the column `.pred`, also for a fit that was
#' made in memory. A multinomial fit gives `.pred_` and the class for each score. A row with a
#' missing value, a new level or no estimable prediction gets `NULL`. Standard errors, intervals,
#' `type = "terms"` and [smooth terms][smooths] need the rows in R.
#'
#' @section Errors:
#' * `lrisk_table_changed`: the count or the checksum of the rows differed between two passes.
#' * `lrisk_table_failed`: a query failed, as when the connection is lost.
#'
#' @seealso `vignette("tables", package = "lrisk")`, and [lrisk_shards()] for rows in the memory of
#'   several processes.
#' @examplesIf all(vapply(c("dbplyr", "RSQLite"), requireNamespace, NA, quietly = TRUE))
#' con <- DBI::dbConnect(RSQLite::SQLite())
#' DBI::dbWriteTable(con, "quakes", quakes)
#' table <- dplyr::tbl(con, "quakes")
#' fit <- lrisk_fit(stations ~ mag + log(depth), table)
#' predict(fit, table)
#' DBI::dbDisconnect(con)
#' @name lrisk_tables
NULL

# As read_frame(), for a specification whose `data` is a lazy table.
read_table <- function(spec) {
  table <- table_request(spec)
  faults <- row_faults(table, spec$rows$na.action)
  counts <- take_census(table, census_query(table, faults))
  if (counts$faulty > 0) abort_faulty_row(table, faults)
  if (counts$counted == 0) {
    abort_data("No rows are left to fit. Check `subset`, `weights` and the missing values.")
  }
  is_small <- counts$rows <= table$size
  rates <- if (!is_small) sampling_rates(table, counts)
  sample <- fetch_rows(table, rates, counts)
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
  design$table <- coded_table(table, design, attr(parts$frame, "terms"), counts)
  design$frequencies <- frequencies
  dimnames(design$x) <- NULL
  design$weights <- frequencies * if (is.null(design$weights)) 1 else design$weights
  parts$origin$ndropped <- counts$rows - counts$complete
  parts$origin$table <- list(keeps_sample = keeps_sample)
  list(design = structure(design, class = "table_design"), origin = parts$origin)
}

# The estimator that does on a large table what that of the `settings` does in memory.
table_estimator <- function(settings) {
  estimator <- estimators()[[estimator_name(settings)]]()
  build <- estimator$build
  estimator$solve <- if (estimator_name(settings) == "exact") solve_table else table_shortfall
  estimator$build <- function(design, settings, solution, origin, ...) {
    sample <- solution$sample
    origin$table <- list(
      passes = design$table$log$passes,
      sample = if (origin$table$keeps_sample) sample[setdiff(names(sample), c("copies", "means"))]
    )
    own <- solution[setdiff(names(solution), c("sample", "table_overruled"))]
    fit <- build(c(sample, list(column_means = sample$means)), settings, own, origin, ...)
    fit$nobs <- design$table$count
    fit$overruled <- solution[["table_overruled"]]
    fit
  }
  estimator
}

# As fit_model(), for the `parts` of a large table.
fit_table <- function(parts) {
  estimator <- table_estimator(parts$settings)
  if (length(parts$settings[["target"]]$p) <= 1L) {
    return(fit_with(estimator, parts))
  }
  fit <- fit_with(levels_estimator(estimator), parts)
  replace(fit, "overruled", list(vapply(fit$fits, `[[`, 0, "overruled")))
}

# A fit, unless its rows are in a table.
check_not_table_fit <- function(fit) {
  if (is_table_fit(fit)) {
    abort(
      paste(
        "This needs the fit's rows, which stay in their table. Use predict() on the table, or fit",
        "rows that are in R or on lrisk_shards()."
      ),
      c("lrisk_data_unavailable", "lrisk_unsupported")
    )
  }
  fit
}

# Whether a `change` to a fit, as for fit_spec(), must read the fit's table again. One that was
# fetched has its rows, unless the change is to those.
needs_table <- function(fit, change) {
  if ("data" %in% names(change$values)) {
    return(FALSE)
  }
  is_table_fit(fit) || isTRUE(fit[["fetched"]]) && !is.null(change$values) &&
    (changes_rows(change) || !has_rows(fit))
}

# The table that a fit's call names. If that has gone, a fit that was fetched still has its rows.
find_table <- function(fit, env) {
  table <- find_original(data_scopes(fit, env), function(scope) {
    data <- eval(whole_call(fit)[["data"]], scope)
    if (is_lazy_table(data)) data
  })
  if (is.null(table) && is_table_fit(fit)) abort_unavailable("The fit's rows stayed in their table")
  table
}

# The `model` argument that a fit was made with.
was_model_kept <- function(fit) {
  if (is_table_fit(fit)) !is.null(fit$table$sample) else keeps_rows(fit)
}

# The `rows` of the specification of a refit to a table.
refit_table <- function(fit, table, change, env) {
  formula <- if (is.null(change$formula)) fit_formula(fit, env) else change$formula
  variables <- vapply(as.list(attr(stats::terms(formula), "variables"))[-1L], deparse1, "")
  list(
    formula = formula, data = table, extras = row_expressions(change$call),
    na.action = updated_value(change, "na.action", eval(change$call[["na.action"]], env)),
    contrasts = updated_contrasts(fit, change, variables[in_terms(stats::terms(formula))]),
    model = check_flag(updated_value(change, "model", was_model_kept(fit)), "model"),
    sparse = updated_sparse(fit, change),
    group_weights = NULL, fixed_groups = NULL
  )
}
