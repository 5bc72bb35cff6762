# A fit is a plain list. Every field is always present, even if NULL, so `$` never matches in part.
# Values by row are stored unnamed and unpadded; the methods add both.
new_fit <- function(design, settings, solution, origin, class = "lrisk_fit") {
  # A table's solution brings its own, since the `design` is then only a sample.
  if (is.null(solution[["null_vectors"]])) {
    solution["null_vectors"] <- list(null_vectors(design, settings, solution$coefficients))
  }
  rows <- row_results(design, solution)
  fit <- c(
    solution[!names(solution) %in% names(rows)], rows,
    settings[setting_names[!setting_names %in% names(solution)]], settings[["target"]],
    list(
      spectrum_reason = settings[["spectrum_reason"]], requested_solver = settings$solver,
      classes = design$classes, nobs = count_rows(design),
      ntrials = count_trials(design), ngroups = nrow(rows$by_group),
      group_weights = design$group_weights, fixed_groups = design$fixed_groups,
      intercept = design$intercept, coefficient_terms = design$terms,
      xlevels = design$xlevels, contrasts = design$contrasts, sparse = is_sparse(design$x),
      smooths = design$smooths, sp = smoothing_parameters(design$smooths),
      column_means = design$column_means,
      has_offset = !is.null(design$offset) || isTRUE(design$shards$has_offset)
    ),
    origin,
    list(format_version = format_version)
  )
  class(fit) <- class
  if (is_remote(design$x)) fit[fit_row_fields] <- list(NULL)
  if (!keeps_rows(fit)) fit <- without_rows(fit, design)
  fit
}

# The fields of a fit that have a value for each row, and `by_group`.
row_results <- function(design, solution) {
  rows <- c(solution, unclass(design))[fit_row_fields]
  names(rows) <- fit_row_fields
  unknown <- design$unknown_x
  if (!is.null(solution$null_vectors) && !is.null(active_rows(design$weights))) {
    is_estimable <- stats::complete.cases(estimable_predictor(design, solution))
    inestimable <- design$weights == 0 & !is_estimable
    unknown <- if (is.null(unknown)) inestimable else unknown | inestimable
  }
  # A mark for each row recycles over the columns of a matrix.
  if (!is.null(unknown)) rows$linear_predictors[unknown] <- rows$losses[unknown] <- NA
  if (!is.null(design$unknown_y)) rows$y[design$unknown_y] <- rows$losses[design$unknown_y] <- NA
  by_group <- solution$by_group
  if (is.null(by_group)) by_group <- group_table(design, rows$losses, rows$risk_weights)
  c(rows, list(by_group = by_group))
}

fit_row_fields <- c(
  "linear_predictors", "losses", "risk_weights", "outcome_weights", "y", "weights", "offset",
  "groups", "counts", "trial_weights"
)

count_rows <- function(design) {
  UseMethod("count_rows")
}

#' @export
count_rows.default <- function(design) {
  if (is.null(active_rows(design$weights))) {
    length(design$y)
  } else {
    sum(design$weights > 0)
  }
}

check_fit <- function(fit, name = "fit") {
  if (!inherits(fit, "lrisk_fit")) {
    abort_argument("`", name, "` must come from lrisk_fit(), not be ", describe_value(fit), ".")
  }
  check_model(fit, name)
}

# A fit or a shortfall, in today's format.
check_model <- function(fit, name = "fit") {
  if (has_levels(fit)) abort_several_levels()
  if (!is_model(fit)) {
    abort_argument(
      "`", name, "` must come from lrisk_fit() or lrisk_shortfall(), not be ", describe_value(fit),
      "."
    )
  }
  # A saved fit's sparse matrix has no methods until its package is loaded.
  if (isTRUE(fit_storage(fit))) loadNamespace("Matrix")
  upgrade(fit)
}

abort_several_levels <- function() {
  abort_argument("This takes one level of a shortfall. Choose it with lrisk_extract(fit, p = ).")
}

fit_settings <- function(fit) {
  settings <- unclass(fit)[c(setting_names, "spectrum_reason")]
  settings$solver <- fit$requested_solver
  fields <- names(estimator_of(fit)$target)
  if (length(fields) > 0L) settings$target <- unclass(fit)[fields]
  settings
}

response_label <- function(fit) {
  if (is_xy_fit(fit)) "y" else names(attr(fit$terms, "dataClasses"))[1L]
}

# Names values by row, and pads them as the fit's na.action asks.
by_row <- function(fit, values) {
  if (is.matrix(values)) {
    dimnames(values) <- list(fit$row_names, fit$classes)
  } else {
    names(values) <- fit$row_names
  }
  stats::naresid(fit$na.action, values)
}

check_formula_fit <- function(fit) {
  if (is_xy_fit(fit)) {
    abort_argument("A fit from lrisk_fit_xy() has no formula or model frame. Use lrisk_fit().")
  }
  check_model(fit)
}

is_penalised <- function(model) {
  model$lambda > 0 || any(model[["sp"]] > 0)
}

# The number of coefficients that can vary.
free_coefficients <- function(model) {
  length(estimated_columns(model)) * free_classes(model$coefficients)
}

# Where coefficients have a column for each class, the last follows from the others.
free_classes <- function(coefficients) {
  max(NCOL(coefficients) - 1L, 1L)
}

# The places of the coefficients that are neither aliased nor left out.
estimated_columns <- function(model) {
  known <- which(!is.na(as.matrix(model$coefficients)[, 1L]))
  known[!known %in% which(model$penalty_factor == Inf)]
}
