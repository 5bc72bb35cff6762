# The migrations of saved results. No other code knows of these formats.
#
#   1  A loss has only its name and parameter.
#   2  Adds binomial counts, fixed groups, units, and a fit's `variables`.
#   3  Adds constraints, smooths and searches. A shortfall has a fit's settings. Portfolios,
#      frontiers, shortfalls at several levels, backtests and clusterings begin here.
#   4  Adds what a fit needs without its rows: counts, `column_means`, `null_vectors` and `home`.
#      It keeps checksums in place of the names of the data's columns and the labels of its rows.
#      A fit has its `spectrum_reason`, `knots` and `dependent`, and a shortfall its `order`. A
#      portfolio keeps its `returns`, `arguments` and further aims. A smooth's `basis` is now its
#      `mgcv`. A study keeps its `replicates`, and its table has more figures. Rolls, audits,
#      allocations and fits to tables begin here.
#
# Before format 4, bootstraps, summaries, studies and shards did not state their format.

#' @export
migrate.default <- function(result) { # nolint: object_name_linter.
  version <- .subset2(result, "format_version")
  if (!is.null(version) && !version %in% seq_len(format_version)) {
    abort_argument(
      "This result was saved by a newer version of lrisk. Update the package to use it."
    )
  }
  result <- switch(class(result)[1L],
    lrisk_fit = upgrade_fit(result),
    lrisk_shortfall = upgrade_shortfall(result),
    lrisk_shortfall_levels = with_defaults(
      replace(result, "fits", list(lapply(result$fits, upgrade))),
      overruled = integer(length(result$p))
    ),
    lrisk_path = upgrade_path(result),
    lrisk_cv = ,
    lrisk_refit_cv = upgrade_cv(result),
    lrisk_boot = with_defaults(
      result, by_trial = FALSE, block = NULL, strata = 1L, on_limit = FALSE
    ),
    lrisk_consistency = ,
    lrisk_fit_consistency = upgrade_study(result),
    lrisk_minimum = upgrade_minimum(result),
    lrisk_portfolio = upgrade_portfolio(result),
    lrisk_kmeans = with_defaults(result, weighted = !is.null(result$weights)),
    lrisk_shards = with_defaults(result, columns = names(result$prototype)),
    summary.lrisk_fit = with_counts(with_defaults(
      result, ntrials = NULL, search = NULL, binding = NULL, sp = NULL, smooths = NULL,
      baselines = NULL, baseline_rows = NULL, mean_residual = NULL,
      tests = rep("Wald", nrow(result$coefficients))
    )),
    result
  )
  result$format_version <- format_version
  result
}

# Adds the fields in `...` that `result` lacks.
with_defaults <- function(result, ...) {
  defaults <- list(...)
  lacking <- setdiff(names(defaults), names(result))
  replace(result, lacking, defaults[lacking])
}

# The losses of format 1 that have a parameter are all losses of the residual.
#' @export
migrate.lrisk_loss <- function(result) { # nolint: object_name_linter.
  if (!is.null(.subset2(result, "link"))) {
    return(result)
  }
  if (result$parameter > 0) new_loss(result$name, result$parameter) else check_loss(result$name)
}

with_counts <- function(result) {
  dropped <- if (is_sharded(result)) result$shards$dropped else length(result[["na.action"]])
  with_defaults(result, ngroups = nrow(result[["by_group"]]), ndropped = dropped)
}

upgrade_fit <- function(fit) {
  fit <- with_defaults(
    with_counts(fit),
    counts = NULL, trial_weights = NULL, outcome_weights = NULL, ntrials = NULL, variables = NULL,
    fixed_groups = if (has_groups(fit)) FALSE, lower = NULL, upper = NULL, constraints = NULL,
    binding = NULL, smooths = NULL, sp = NULL, smooth_penalty = 1, search = NULL, iterates = NULL,
    column_means = NULL, null_vectors = NULL, home = NULL, spectrum_reason = NULL,
    knots = NULL, dependent = FALSE, local_data = isFALSE(fit[["variables"]]$global_data)
  )
  fit$loss <- upgrade(fit$loss)
  fit$control <- check_control(fit$control)
  for (k in seq_along(fit$smooths)) {
    names(fit$smooths[[k]]) <- sub("^basis$", "mgcv", names(fit$smooths[[k]]))
  }
  fit$weighted <- is_weighted(fit) || !is.null(fit$shards$extras$weights)
  fit$has_offset <- !is.null(c(fit$offset, fit$inputs$offset, attr(fit$terms, "offset")))
  if (!is_xy_fit(fit)) fit <- upgrade_inputs(fit)
  fit$format_version <- format_version
  with_stored_design(fit, function(design) {
    fit["null_vectors"] <- list(null_vectors(design, fit_settings(fit), fit$coefficients))
    fit
  }, anyNA(fit$coefficients))
}

# `complete(design)` of a fit's design, if that is `needed` and the fit holds it. Otherwise
# `result`.
with_stored_design <- function(fit, complete, needed, result = fit) {
  is_stored <- keeps_rows(fit) && !is_sharded(fit)
  if (needed && is_stored) complete(fit_design(fit, emptyenv())) else result
}

upgrade_inputs <- function(fit) {
  inputs <- with_defaults(
    fit$inputs, units = list(), indirect = NULL, summarised = NULL, cut = NULL, lookup = NULL,
    data_columns = text_checksums(fit$inputs$columns)
  )
  fit$inputs <- inputs[names(inputs) != "columns"]
  # These could still have the rows that were dropped as missing.
  fit["variables"] <- list(lapply(fit$variables$columns, function(x) {
    if (NROW(x) == length(fit$y)) x else take_rows(x, -unclass(fit$na.action))
  }))
  if (!keeps_rows(fit)) {
    fit$fingerprint <- lapply(fit$fingerprint, function(column) {
      replace(column, 1L, label_checksum(column[[1L]]))
    })
  }
  fit
}

# Before format 3, a shortfall had no settings, and of its solution only the coefficients.
upgrade_shortfall <- function(fit) {
  if (is.null(fit[["link"]])) {
    defaults <- lapply(stats::setNames(nm = setting_names), default_argument, lrisk_fit)
    defaults[c("spectrum", "loss", "solver")] <- list(uniform(), fit$loss, "newton")
    defaults$dependent <- FALSE
    residuals <- fit$y - fit$linear_predictors
    added <- c(new_settings(defaults), list(
      link = "identity", requested_solver = "auto", rank = sum(!is.na(fit$coefficients)),
      losses = residuals^2 / 2, risk_weights = masses_of(fit$weights, length(fit$y))
    ))
    fit[names(added)] <- added
    if (fit$method == "rockafellar") {
      fit$quantile_shift <- quantile_shift(residuals, fit$weights, fit)
    }
    fit <- with_defaults(
      fit, risk = NA_real_, iterations = NA_integer_, trace = NULL, scales = NULL,
      diagnostics = NULL, by_group = NULL, groups = NULL, group_weights = NULL, classes = NULL,
      sparse = FALSE, shards = NULL, x = NULL, response = NULL, fingerprint = NULL,
      coefficient_terms = names(fit$coefficients)
    )
  }
  fit[c("loss", "spectrum")] <- with_shortfall_target(list(), fit)[c("loss", "spectrum")]
  # Without an `order` it predicts what it did when it was saved.
  upgrade_fit(with_defaults(
    fit, quantile_floor = -Inf, quantile_shift = NULL, order = NULL, overruled = 0L
  ))
}

upgrade_path <- function(path) {
  template <- path$template <- upgrade(path$template)
  path$null_vectors <- vector("list", length(path$coefficients))
  with_stored_design(template, function(design) {
    path$null_vectors <- path_null_vectors(
      design, fit_settings(template), path$coefficients, path$points$lambda
    )
    path
  }, anyNA(path$coefficients, recursive = TRUE), path)
}

upgrade_cv <- function(cv) {
  if (is.null(cv[["path"]])) cv$fits <- lapply(cv$fits, upgrade) else cv$path <- upgrade(cv$path)
  fit <- if (is.null(cv[["path"]])) cv$fits[[1L]] else cv$path$template
  with_defaults(
    cv, unscored = fit$nobs - sum(!is.na(cv$folds)), path = NULL, fits = NULL, baseline = NULL
  )
}

upgrade_portfolio <- function(portfolio) {
  with_defaults(
    portfolio, weighted = !is.null(portfolio$weights), returns = NULL,
    arguments = unclass(portfolio)[c("spectrum", "min_return", "max_risk", "current", "cost")],
    ratio = NULL, expected = NULL, risk_budget = NULL, risk_free = 0,
    turnover = sum(abs(portfolio$coefficients - portfolio$current)),
    gross = sum(abs(portfolio$coefficients))
  )
}

upgrade_minimum <- function(minimum) {
  minimum <- with_defaults(
    with_counts(minimum), unbounded = FALSE, by_group = NULL, search = NULL, iterates = NULL,
    weights = NULL, groups = NULL, group_weights = NULL, weighted = !is.null(minimum[["weights"]])
  )
  replace(minimum, "control", list(check_control(minimum$control)))
}

# A study had one generator and one spectrum. What needs its replicates is unknown.
upgrade_study <- function(study) {
  label <- format(study$spectrum)
  complete <- function(table, ..., figures) {
    unknown <- c(paste0(rep(figures, each = 2L), c("", "_se")), "asymptotic_variance")
    table[unknown] <- NA_real_
    with_defaults(table, design = "generate", estimator = label, ...)
  }
  by_term <- function(table, ...) {
    figures <- c("width", "se_ratio", "rejection", "failures", "no_interval")
    complete(
      table, ..., n_variance = table$n * table$variance,
      n_variance_se = table$n * table$variance_se, figures = figures
    )
  }
  if (inherits(study, "lrisk_consistency")) {
    study$table <- by_term(
      study$table, term = "estimate", truth = study$truth, spectrum = label, method = NA_character_
    )
    study$asymptotic_variance <- NA_real_
  } else {
    truth <- flat_coefficients(list(coefficients = study$truth))[study$coefficients$term]
    study$coefficients <- by_term(
      study$coefficients, truth = unname(truth), rate = NA_real_, rate_se = NA_real_
    )
    study$table <- complete(study$table, figures = "n_variance")
  }
  study$table[c("rate", "rate_se")] <- study[c("rate", "rate_se")]
  with_defaults(study, replicates = NULL, warnings = study$failures[0L, ], reference_n = NULL)
}

#' Saving and sharing results
#'
#' Results are plain lists. They can be saved with [saveRDS()], and they can be loaded and used for
#' prediction in every later version of lrisk.
#'
#' @section Your data:
#' A fit stores the values that its formula, `weights`, `offset` and `groups` use, for the rows that
#' it used, and the names of those rows. It stores no other column, and no row that `subset` or
#' `na.action` left out, except that [na.exclude()] keeps the names of such rows.
#'
#' Any other variable that is needed later, such as the `id` in `cluster = ~id`, is read from the
#' data named in the call, provided that those still give exactly the fit's rows. Otherwise there is
#' an error of class `lrisk_data_unavailable`, and you must pass the values as a vector.
#'
#' @section Storing no data:
#' Every fitting function takes `model = FALSE`, which stores no value for any individual row or
#' group: no response, fitted value, weight, row name or label. The result still has the levels of
#' its factors, and a [smooth][smooths] has its knots, which may be observed values of its
#' covariate.
#'
#' Such a fit can be printed and can predict new data. Residuals, plots, standard errors and refits
#' read the data again as described above, and most of them refit the model. To have tests without
#' the data, save `vcov(fit)` and pass it as `vcov`. Results of [lrisk_kmeans()] and
#' [lrisk_minimize()] never read their data again, and a portfolio does so only when it is
#' re-optimised.
#'
#' @section Your code:
#' A fit keeps a copy of the constants and functions that its formula uses, and of the values that
#' those functions read. It therefore gives the same predictions after they change, and in another R
#' session. A [custom_loss()] does the same. Packages, options and files are not copied.
#' * Only the elements of a list or environment that are needed are kept, so `cfg$cutoff` does not
#'   keep `cfg$token`. A list that is used as a whole, such as a table of rates, is kept whole.
#' * For a summary of the data, such as `mean(d$x)`, only the value is kept.
#' * A variable that is read by a computed name, as in `get(paste0("k", i))`, is not kept. It is
#'   looked up at prediction time, as for [lm()]. If the formula then no longer reproduces its
#'   values on the training data, there is an error of class `lrisk_data_unavailable`. With
#'   `model = FALSE`, that check uses round numbers across the range of each variable.
#'
#' @seealso [lrisk_fit()], [update.lrisk_fit()] and `vignette("lrisk", package = "lrisk")`.
#' @examples
#' people <- data.frame(cars, name = paste("driver", 1:50))
#' fit <- lrisk_fit(dist ~ speed, people, model = FALSE)
#' length(grepRaw("driver", serialize(fit, NULL)))
#' predict(fit, data.frame(speed = 10))
#' @name lrisk_saving
NULL
