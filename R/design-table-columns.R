# A model matrix in SQL, for fitting and for predicting.

# For each variable of `terms` that is `wanted`, its value, and otherwise NULL.
translate_terms <- function(terms, scope, wanted = is_used(terms)) {
  written <- as.list(attr(terms, "variables"))[-1L]
  calls <- if (is.null(attr(terms, "predvars"))) written else as.list(attr(terms, "predvars"))[-1L]
  labels <- vapply(written, deparse1, "")
  values <- stats::setNames(vector("list", length(written)), labels)
  for (j in which(wanted)) {
    values[[j]] <- translate_variable(calls[[j]], scope, environment(terms), labels[j])
  }
  values
}

is_categorical_value <- function(value) {
  value$type != "number" || isTRUE(value$is_factor)
}

#' The columns of a model matrix
#'
#' @param terms A terms object.
#' @param values A list from `translate_terms()`, named as the columns of the model frame.
#' @param model A fit or a design, with its `xlevels` and `contrasts`.
#' @param scope A list from `scope_columns()`.
#' @return A list of the SQL of the `columns`, without the intercept's, and the conditions under
#'   which its `numbers_known` are not missing and its `levels_known` are among the model's.
#' @noRd
matrix_sql <- function(terms, values, model, scope) {
  used <- which(in_terms(terms))
  if (length(used) == 0L) {
    return(list(columns = character()))
  }
  levels <- lapply(names(values), function(name) {
    if (name %in% names(model$xlevels)) {
      as.character(model$xlevels[[name]])
    } else if (name %in% names(model$contrasts)) {
      c("FALSE", "TRUE")
    }
  })
  literals <- function(j) level_literals(values[[j]], levels[[j]], scope)
  variable_columns <- function(j, coding) {
    if (is.null(levels[[j]])) {
      return(as_number_value(values[[j]], scope)$sql)
    }
    codes <- level_codes(levels[[j]], model$contrasts[[names(values)[j]]], coding)
    at_level <- sprintf("%s = %s", values[[j]]$sql, literals(j))
    apply(codes, 2L, function(code) {
      sql_cases(at_level[code != 0], sql_number(scope, code[code != 0]), sql_number(scope, 0))
    })
  }
  codings <- term_codings(terms, lengths(levels) > 0L)
  columns <- lapply(seq_len(ncol(codings)), function(k) {
    parts <- lapply(which(codings[, k] > 0L), function(j) variable_columns(j, codings[j, k]))
    Reduce(function(a, b) c(outer(a, b, sprintf, fmt = "(%s * %s)")), parts)
  })
  factors <- used[lengths(levels[used]) > 0L]
  list(
    columns = unlist(columns, use.names = FALSE),
    numbers_known = sql_known(first_sql(values[setdiff(used, factors)])),
    levels_known = vapply(factors, function(j) sql_in(values[[j]]$sql, literals(j)), "")
  )
}

# For each variable and term: 1 for contrasts, 2 for a column for each level, or 0. Without an
# intercept, model.matrix() gives all its levels to the first factor.
term_codings <- function(terms, is_factor) {
  codings <- attr(terms, "factors")
  first <- utils::head(which(codings > 0L & is_factor), 1L)
  if (attr(terms, "intercept") == 0L) codings[first] <- 2L
  codings
}

# A matrix with a row for each level, as model_matrix() codes it.
level_codes <- function(levels, contrast, coding) {
  if (coding == 2L) {
    diag(length(levels))
  } else if (is.character(contrast)) {
    as.matrix(get(contrast, mode = "function")(levels))
  } else {
    as.matrix(contrast)
  }
}

# The sum of the offsets among the `values` of `terms` and of the value `extra`, or NULL.
offset_sql <- function(terms, values, extra, scope) {
  parts <- c(values[attr(terms, "offset")], if (!is.null(extra)) list(extra))
  if (length(parts) > 0L) sql_join(sql_of(lapply(parts, as_number_value, scope)), "+")
}
