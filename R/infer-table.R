# Inference and predictions for lazy tables.

# The sandwich of a fit to a large table. Each row of its sample counts as the rows that it stands
# for. A shortfall's sample has the adjusted response. Score tests would need refits to all rows.
table_inference <- function(fit, method, cluster) {
  if (!is.null(cluster) || method == "score") {
    abort_unsupported(
      "A fit to a large table has no score tests and no `cluster`, as those need all rows. For a ",
      "term that a few high-leverage rows determine, fit those rows and a sample of the others in ",
      "memory."
    )
  }
  sample <- fit$table$sample
  if (is.null(sample)) {
    problem <- "There are no standard errors, as `model = FALSE` kept no sample of the table."
    return(list(
      coordinates = plain_coordinates(fit), covariance = NULL, free = NULL,
      problems = c(lrisk_no_sample = problem), method = "plain"
    ))
  }
  rows <- c(solution_at(fit$coefficients, sample, fit), sample[c("y", "weights", "frequencies")])
  if (method == "auto") method <- if (is_smooth_mean(fit)) "plain" else "corrected"
  sandwich_inference(sample, replace(fit, names(rows), rows), method)
}

#' Predict in a lazy table
#'
#' @param model A fit or a shortfall, which may have several levels.
#' @param table A lazy table.
#' @param type A string: one of the model's types of prediction.
#' @param asks_more A logical value: did the user ask for errors, limits, `offset` or `exclude`?
#' @return The table, with the column `.pred`, or one such for each class or level.
#' @noRd
predict_table <- function(model, table, type, asks_more = FALSE) {
  if (asks_more || type == "terms") {
    abort_unsupported(
      "Predictions in a table have no standard errors, intervals, terms, `offset` or `exclude`. ",
      "For those, read the rows into R with dplyr::collect()."
    )
  }
  fits <- level_fits(model)
  rows <- new_rows_sql(fits[[1L]], table)
  columns <- unlist(lapply(fits, prediction_sql, rows, type))
  labels <- if (has_levels(model)) model$p else if (length(columns) > 1L) model$classes
  names(columns) <- if (is.null(labels)) ".pred" else paste0(".pred_", labels)
  table <- with_sql_columns(table, sql_if(rows$known, columns), names(columns))
  if (all(has_levels(model), type != "link", !is.null(fits[[1L]][["order"]]))) {
    table <- sort_columns(table, names(columns), rows$scope)
  }
  table
}

with_sql_columns <- function(table, sql, names) {
  columns <- stats::setNames(lapply(sql, dbplyr::sql), names)
  with_table_errors(dplyr::mutate(table, !!!columns))
}

# The new rows of a fit in SQL: their `scope`, the `columns` of their model matrix, their `offset`,
# and the condition that their prediction is `known`.
new_rows_sql <- function(fit, table) {
  scope <- table_scope(table)
  rows <- if (is_xy_fit(fit)) new_matrix_sql(fit, scope) else new_frame_sql(fit, scope)
  scope <- rows$scope
  if (fit$intercept != "none") rows$columns <- c("1", rows$columns)
  # As in estimable_predictor().
  estimable <- if (!is.null(fit$null_vectors)) {
    apply(fit$null_vectors, 2L, function(v) {
      sizes <- sprintf("ABS(%s)", rows$columns)
      rounding <- sql_linear(scope, sizes, 1e-12 * abs(v), estimable_tolerance)
      sprintf("ABS(%s) <= %s", sql_linear(scope, rows$columns, v), rounding)
    })
  }
  rows$known <- sql_all(c(rows$known, sql_known(rows$offset), estimable))
  replace(rows, "offset", list(if (is.null(rows$offset)) "0" else rows$offset))
}

new_matrix_sql <- function(fit, scope) {
  if (fit$has_offset) abort_offset_needed()
  names <- colnames(fit$x)
  if (is.null(names)) names <- scope$names
  check_columns_present(names, scope$names)
  if (length(names) != ncol(fit$x)) {
    abort_data("`newdata` needs ", count_of(ncol(fit$x), "column"), ", not ", length(names), ".")
  }
  scope <- scope_columns(scope, names)
  columns <- vapply(names, function(name) {
    translate_variable(call("as.numeric", as.name(name)), scope, baseenv(), name)$sql
  }, "", USE.NAMES = FALSE)
  list(scope = scope, columns = columns, known = sql_known(columns), offset = NULL)
}

new_frame_sql <- function(fit, scope) {
  terms <- fit_terms(fit)
  offset <- fit$inputs$offset
  if (identical(offset, NA)) abort_offset_needed()
  wanted <- replace(is_used(terms), 1L, FALSE)
  calls <- as.list(attr(terms, "variables"))[-1L][wanted]
  reads <- intersect(unlist(lapply(c(calls, offset), all.vars)), names(fit$inputs$prototypes))
  check_columns_present(reads, scope$names)
  scope <- scope_columns(scope, reads)
  for (name in reads) check_column_type(scope, name, fit$inputs$prototypes[[name]])
  values <- translate_terms(terms, scope, wanted)
  names(values) <- names(attr(terms, "dataClasses"))[seq_along(values)]
  if (!is.null(offset)) offset <- translate_variable(offset, scope, environment(terms), "offset")
  offset <- offset_sql(terms, values, offset, scope)
  if (!is.null(offset) && predictor_width(fit) > 1L) {
    abort_unsupported("A multinomial offset is a matrix, which a table cannot hold.")
  }
  coded <- matrix_sql(terms, values, fit, scope)
  known <- c(coded$numbers_known, coded$levels_known)
  list(scope = scope, columns = coded$columns, known = known, offset = offset)
}

# SQLite holds logical values as numbers, so those two count as one type.
check_column_type <- function(scope, name, prototype) {
  example <- function(type) if (type == "text") "" else 0
  type <- scope$types[[name]]
  trained <- if (is.logical(prototype) && is.null(dim(prototype))) 0 else prototype
  if (type != "other") check_same_type(column_type(example(type)), column_type(trained), name)
}

# SQL for each column of a fit's predictions.
prediction_sql <- function(fit, rows, type) {
  scope <- rows$scope
  predictor <- function(b) sql_linear(scope, c(rows$columns, rows$offset), c(b, 1))
  eta <- unname(apply(as.matrix(fit$coefficients), 2L, predictor))
  if (type == "link") {
    eta
  } else if (inherits(fit, "lrisk_shortfall")) {
    shortfall_sql(fit, type, predictor, rows)
  } else if (check_prediction_type(type, fit) == "class") {
    class_sql(fit, eta, scope)
  } else if (length(eta) > 1L) {
    vapply(eta, function(own) {
      odds <- sql_exp(scope, paste(eta, "-", own), largest_predicted_exponent)
      paste("1 /", sql_join(odds, "+"))
    }, "")
  } else {
    inverse_link_sql(fit$loss$link, eta, scope)
  }
}

shortfall_sql <- function(fit, type, predictor, rows) {
  forecast <- if (!is.matrix(quantile_coefficients(fit))) {
    linear_forecast_sql(fit, fit$link, predictor, rows$offset, rows$scope)
  } else if (type == "quantile") {
    abort_unsupported("A model with several quantiles cannot predict them in a table.")
  } else {
    list(shortfall = inverse_link_sql(fit$link, predictor(fit$coefficients), rows$scope))
  }
  forecast <- in_order_sql(forecast, fit[["order"]], rows$scope)
  if (type == "quantile") forecast$quantile else forecast$shortfall
}

class_sql <- function(fit, eta, scope) {
  classes <- sql_text(scope, fit$classes)
  if (length(eta) > 1L) {
    return(sql_cases(paste(eta, ">=", sql_greatest(scope, toString(eta))), classes))
  }
  if (!fit$loss$link %in% probability_links) {
    abort_unsupported("The classes of this custom loss cannot be computed in SQL.")
  }
  middle <- sql_number(scope, stats::make.link(fit$loss$link)$linkfun(0.5))
  sql_if(paste(eta, ">", middle), classes[2L], classes[1L])
}

# The SQL that sorts levels grows as the cube of their number.
max_sorted_levels <- 20L

# As sort_levels(). The k-th least value is the least of those that k or more do not exceed.
sort_columns <- function(table, names, scope) {
  if (length(names) > max_sorted_levels) {
    abort(
      paste0(
        "A table takes predictions at up to ", max_sorted_levels, " levels. Choose one with ",
        "lrisk_extract()."
      ),
      "lrisk_too_large"
    )
  }
  unsorted <- paste0(names, "_unsorted")
  values <- sql_name(scope, unsorted)
  rank_of <- function(own) sql_join(sql_if(paste(values, "<=", own), "1", "0"), "+")
  ranks <- vapply(values, rank_of, "")
  most <- sql_greatest(scope, toString(values))
  sorted <- vapply(seq_along(values), function(k) {
    sql_least(scope, toString(sql_if(paste(ranks, ">=", k), values, most)))
  }, "")
  table <- dplyr::rename(table, !!!stats::setNames(names, unsorted))
  dplyr::select(with_sql_columns(table, sorted, names), !dplyr::all_of(unsorted))
}
