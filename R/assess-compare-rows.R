# The new rows that lrisk_compare() scores.

#' The models and the new rows, in one order
#'
#' @param models A named list from `compared_models()`.
#' @param given A list of what the user gave by row: the `data`, `y`, `offset`, `weights`, `groups`
#'   and `cluster`; and of `group_weights`, `fixed_groups`, `dependent`, `p` and `tail`.
#' @param env An environment: where the call was made.
#' @return That list with the defaults that the models imply, their `grouping`, and the `models`, in
#'   which rolls have become predictions.
#' @noRd
new_rows <- function(models, given, env) {
  new <- c(given, list(models = models))
  if (any(vapply(models, is_roll, NA))) new <- unroll(new)
  new <- with_paired_predictions(new)
  fits <- Filter(Negate(is_predictions), new$models)
  if (length(fits) > 0L && is.null(new$data)) {
    abort_argument("`newdata` is missing. Pass rows that no fit has seen.")
  }
  fits <- lapply(Filter(Negate(is_portfolio), fits), function(fit) {
    if (has_levels(fit)) fit$fits[[1L]] else fit
  })
  new["weights"] <- list(compared_weights(fits, new$data, new$weights, env))
  new$grouping <- compared_groups(
    fits, new$data, new[c("groups", "group_weights", "fixed_groups")], env
  )
  if (is.null(new$dependent)) new$dependent <- is_compared_in_time(new, fits)
  new
}

is_compared_in_time <- function(new, fits) {
  predictions <- if (is.null(new$data)) Filter(is_predictions, new$models)
  any(
    is_in_time_order(new$data), is_in_time_order(new$y), compares_returns(new),
    vapply(predictions, `[[`, NA, "in_time"),
    vapply(Filter(is_model, fits), `[[`, NA, "dependent")
  )
}

# The `rows` that all fits can score and that have weight, with the fields that held-out rows have.
# For binomial counts they are the rows' outcomes. `new` comes from new_rows().
scored_rows <- function(parts, loss, new) {
  weights <- new$weights
  complete <- Reduce(`&`, lapply(parts, function(part) {
    stats::complete.cases(compared_response(part), part$eta)
  }))
  labels <- Filter(Negate(is.null), list(groups = new$grouping$groups, cluster = new$cluster))
  for (name in names(labels)) {
    complete <- complete & !is.na(check_length(labels[[name]], name, length(complete)))
  }
  if (!is.null(weights)) {
    weights <- check_length(as_numbers(weights, "weights"), "weights", length(complete))
    complete <- complete & !is.na(weights)
    weights[is.na(weights)] <- 0
  }
  check_some_complete(complete, if (is.null(new$data)) "the data" else "`newdata`")
  weights <- check_weights(weights, length(complete))
  rows <- with_compared_groups(compared_units(parts[[1L]], loss, weights, complete), new$grouping)
  with_dependence(rows, new$cluster[rows$rows], new$dependent)
}

# `complete` marks the rows of the `source` that can be scored.
check_some_complete <- function(complete, source) {
  if (!any(complete)) abort_data("There is no complete row in ", source, ".")
  if (!all(complete)) {
    warn(
      paste0("Left out ", count_of(sum(!complete), "row"), " of ", source, " with missing values."),
      "lrisk_rows_dropped"
    )
  }
  complete
}

# A matrix with a column for each fit.
scored_losses <- function(parts, loss, scored) {
  rows <- scored$rows
  do.call(cbind, unname(Map(function(part, name) {
    y <- if (is.null(scored$frequencies)) part$y[rows] else scored$y
    values <- row_losses(loss, y, take_rows(part$eta, rows))
    check_finite(values, paste("The loss of", name), rows, "Its prediction overflows.")
  }, parts, names(parts))))
}

# The response of new rows, in a form that does not depend on how a fit coded it.
compared_response <- function(design) {
  if (!is.null(design$counts)) {
    design$counts
  } else if (is.null(design$classes) || has_fractions(design$y)) {
    design$y
  } else {
    design$classes[design$y + 1]
  }
}

# The `rows` that are `complete` and have weight, and their `weights`; or index_outcomes() of them.
compared_units <- function(part, loss, weights, complete) {
  response <- if (is.null(part$counts)) part$y else part$counts
  if (!holds_counts(response, loss, weights)) {
    rows <- which(if (is.null(weights)) complete else complete & weights > 0)
    if (length(rows) == 0L) abort_data("No complete row of `newdata` has weight.")
    return(list(rows = rows, weights = weights[rows]))
  }
  # The warnings on a matrix of counts were given when it was read.
  quietly <- if (is.null(part$counts)) identity else without_count_warnings
  counts <- quietly(encode_counts(response, "y", weights))
  counts$weights[!complete] <- 0
  if (sum(counts$weights) == 0) abort_data("`newdata` has no trials.")
  index_outcomes(counts)
}
