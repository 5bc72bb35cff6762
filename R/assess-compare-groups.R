# The weights and groups by which lrisk_compare() scores new rows.

# The argument `name`, which was written as `expr`. Its `value` is forced only if it reads no
# column.
given_by_row <- function(expr, value, name, newdata, env) {
  in_data <- is.list(newdata) && any(expression_variables(expr) %in% names(newdata))
  found <- with_context(
    if (in_data) eval_columns(expr, newdata, env) else value,
    paste0("`", name, "` could not be evaluated")
  )
  paired_with(newdata, "newdata", stats::setNames(list(found), name))[[1L]]
}

# The weights of the new rows, or NULL. Unless they are `given`, they are those that the fits' own
# `weights` make of `newdata`.
compared_weights <- function(fits, newdata, given, env) {
  if (!is.null(given)) {
    return(if (!isFALSE(given)) given)
  }
  own <- lapply(Filter(function(fit) !is.null(fit$call[["weights"]]), fits), function(fit) {
    if (!is.null(fit[["terms"]])) new_row_values(fit$call[["weights"]], newdata, env, baseenv())
  })
  common_values(own, "weights", is_proportional, "rows count equally")
}

is_proportional <- function(a, b) {
  shares <- lapply(list(a, b), function(w) as.double(w) / sum(as.double(w), na.rm = TRUE))
  isTRUE(all.equal(shares[[1L]], shares[[2L]]))
}

#' The groups of the new rows
#'
#' @param fits A named list of fits.
#' @param newdata The new rows.
#' @param given A list of the user's `groups`, `group_weights` and `fixed_groups`.
#' @param env An environment: where to find the functions that a fit's `groups` calls.
#' @return The same list, with what the fits say in the place of each `NULL`. Its `groups` is `NULL`
#'   if rows are scored, and `known` has the labels of the fits' fixed groups.
#' @noRd
compared_groups <- function(fits, newdata, given, env) {
  if (isFALSE(given$groups)) {
    return(replace(given, "groups", list(NULL)))
  }
  grouped <- Filter(has_groups, fits)
  own <- lapply(grouped, own_groups, newdata, env)
  if (is.null(given$groups)) {
    given["groups"] <- list(common_values(own, "groups", is_same_partition, "rows are scored"))
    if (is.null(given$groups)) grouped <- list()
  } else {
    check_group_vector(given$groups)
    grouped <- grouped[vapply(seq_along(own), function(k) {
      has_these_groups(grouped[[k]], own[[k]], given$groups)
    }, NA)]
  }
  if (is.null(given$group_weights)) {
    given$group_weights <- common_setting(lapply(grouped, `[[`, "group_weights"), "group_weights")
  }
  if (is.null(given$fixed_groups)) {
    given$fixed_groups <- common_setting(lapply(grouped, has_fixed_groups), "fixed_groups")
  }
  fixed <- Filter(has_fixed_groups, grouped)
  c(given, list(known = unique(unlist(lapply(fixed, function(fit) fit$by_group$group)))))
}

# The labels that a fit's `groups` gives the new rows, or NULL. The fit does not keep the other
# variables that it read, and the caller's may be namesakes, so only R's own constants are allowed.
own_groups <- function(fit, newdata, env) {
  if (!is_xy_fit(fit)) new_row_values(fit$call[["groups"]], newdata, env, baseenv())
}

# The value in `newdata` of an expression that a fit evaluated in its data, or NULL if the new rows
# cannot give it. One that reads none of their columns would give the training rows' values. Its
# other variables must be in the environment `constants`.
new_row_values <- function(expr, newdata, env, constants = env) {
  if (!is.language(expr)) {
    return(NULL)
  }
  data <- check_data(newdata, "newdata")
  variables <- expression_variables(expr)
  outside <- setdiff(variables, names(data))
  known <- vapply(outside, function(name) {
    exists(name, constants) && !is.function(get(name, constants))
  }, NA)
  if (length(outside) < length(variables) && all(known)) {
    with_context(
      eval_columns(expr, data, env), paste(enumerate(deparse1(expr)), "failed in `newdata`")
    )
  }
}

# The values that the fits agree on for the argument `name`, or NULL. `own` has what each fit with
# that argument gives the new rows, and `otherwise` says what happens without them.
common_values <- function(own, name, agree, otherwise) {
  if (length(own) == 0L) {
    return(NULL)
  }
  found <- Filter(Negate(is.null), own)
  if (length(found) > 0L && all(vapply(found, agree, NA, found[[1L]]))) {
    return(found[[1L]])
  }
  cause <- if (length(found) > 0L) {
    paste0("The fits have different `", name, "`")
  } else {
    paste0(enumerate(names(own)[1L]), " has `", name, "` that `newdata` alone does not give")
  }
  warn(
    paste0(
      cause, ", so ", otherwise, ", which can change the ranking. Pass the new rows' ",
      if (name == "groups") "labels" else "weights", " as `", name, "`, or `", name, " = FALSE`."
    ),
    paste0("lrisk_other_", name)
  )
  NULL
}

is_same_partition <- function(a, b) {
  identical(match(a, a), match(b, b))
}

# Could `labels` be the new rows' groups under this fit? `own` is NULL, or what it gives them.
has_these_groups <- function(fit, own, labels) {
  if (!is.null(own)) {
    return(is_same_partition(own, labels))
  }
  known <- fit$by_group$group
  !has_fixed_groups(fit) || is.null(known) || any(group_labels(unique(labels)) %in% known)
}

common_setting <- function(values, name) {
  values <- unique(unlist(values))
  if (length(values) > 1L) {
    warn(
      paste0(
        "The fits differ in `", name, "`, so the first, ", deparse1(values[1L]), ", is used. Pass ",
        "the value to score with."
      ),
      "lrisk_other_groups"
    )
  }
  values[1L]
}

# `units` from compared_units(), with the fields that held-out rows have for `grouping`.
with_compared_groups <- function(units, grouping) {
  labels <- grouping$groups[units$rows]
  units[c("groups", "group_weights")] <- list(
    as_groups(labels, length(labels)), check_group_weights(grouping$group_weights, labels)
  )
  units <- with_fixed_groups(units, grouping$fixed_groups)
  if (has_fixed_groups(units) && !is.null(grouping$known)) {
    warn_of_other_groups(levels(units$groups), grouping$known)
  }
  units
}

warn_of_other_groups <- function(found, known) {
  absent <- setdiff(known, found)
  added <- setdiff(found, known)
  if (length(absent) + length(added) > 0L) {
    changes <- c(
      if (length(absent) > 0L) paste("lack", enumerate(absent, "\"")),
      if (length(added) > 0L) paste("add", enumerate(added, "\""))
    )
    warn(
      paste0(
        "The fits' groups are fixed, but the new rows ", paste(changes, collapse = ", and "),
        ". The risk is that of the groups in the new rows."
      ),
      "lrisk_other_groups"
    )
  }
}
