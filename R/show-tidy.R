#' Tidy tables
#'
#' Methods for `tidy()`, `glance()` and `augment()` of the packages broom and generics.
#'
#' | | `tidy()`: one row a | `glance()`: one row with |
#' |---|---|---|
#' | fit, shortfall | coefficient, with its test | the settings, the objective and the gap |
#' | shortfall at several levels | coefficient at a level `p` | the same, for each level |
#' | path | coefficient at a point | the number of points and the largest gap |
#' | cross-validation | point, with its score | the two choices |
#'
#' A [smooth term][smooths] has one row, such as `EDF s(x)`, with its effective degrees of freedom
#' as the estimate and the test that it is 0.
#'
#' `augment()` adds `.fitted` to the data and, where the response is known, `.resid`. A fit also has
#' `.loss` and, for its own rows, `.risk.weight`. Under the multinomial loss `.fitted` is the class
#' with the top score, and there is no `.resid`. For binomial counts, `.resid` is that of the
#' proportion and `.loss` is the mean over the row's trials.
#'
#' @param x A result of [lrisk_fit()], [lrisk_shortfall()], [lrisk_path()] or [lrisk_cv()].
#' @param conf.int A logical value: add `conf.low` and `conf.high`?
#' @param conf.level A number strictly between 0 and 1: the confidence level.
#' @param exponentiate A logical value: give `exp()` of the estimates and the limits?
#' @inheritParams lrisk_inference
#' @param return_zeros A logical value: keep the coefficients that are zero?
#' @param data A data frame with the rows that were fitted, with or without those that had missing
#'   values, or `NULL` for the model frame.
#' @param newdata A data frame of new rows, or `NULL`.
#' @param type.predict A string: `"response"`, `"link"` or `"class"`.
#' @param se_fit A logical value: add `.se.fit`?
#' @param interval A string: `"none"`, or `"confidence"` to add `.lower` and `.upper`. A fit also
#'   takes `"prediction"`.
#' @inheritParams lrisk_extract
#' @param ... For `augment()` of a path or a cross-validation, arguments of `augment()` for a fit.
#'   Otherwise it takes and ignores what other packages pass to every model, such as
#'   `effects = "fixed"`. A name that resembles one of the method's own is an error.
#' @return A tibble.
#' @seealso [lrisk_reporting], [lrisk_interop] and `vignette("workflow", package = "lrisk")`.
#' @examplesIf requireNamespace("generics", quietly = TRUE)
#' fit <- lrisk_fit(stations ~ mag + depth, quakes)
#' generics::tidy(fit, conf.int = TRUE)
#' generics::glance(fit)
#' head(generics::augment(fit))
#' @name lrisk_tidiers
NULL

# nolint start: object_name_linter.

#' @rdname lrisk_tidiers
#' @exportS3Method generics::tidy
tidy.lrisk_fit <- function(x, conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE, ...,
                           vcov = NULL, method = "auto", cluster = NULL) {
  check_foreign_dots(...)
  x <- check_model(x, "x")
  # A lasso's table has no standard errors, which needs no warning unless limits are wanted.
  inference <- fit_inference(x, vcov, parent.frame(), method, cluster, isTRUE(conf.int))
  if (x$lambda * x$l1_ratio == 0 || isTRUE(conf.int)) warn_problems(inference$problems)
  tidy_coefficients(x, inference, conf.int, conf.level, exponentiate)
}

#' @rdname lrisk_tidiers
#' @exportS3Method generics::tidy
tidy.lrisk_shortfall <- function(x, conf.int = FALSE, conf.level = 0.95, ...,
                                 exponentiate = FALSE, vcov = NULL, method = "auto",
                                 cluster = NULL) {
  tidy.lrisk_fit(
    check_model(x, "x"), conf.int, conf.level, exponentiate, ...,
    vcov = vcov, method = method, cluster = cluster
  )
}

#' @exportS3Method generics::tidy
tidy.lrisk_shortfall_levels <- function(x, ...) {
  new_tibble(bind_levels(x$p, lapply(x$fits, tidy.lrisk_shortfall, ...)))
}

#' @exportS3Method generics::glance
glance.lrisk_shortfall_levels <- function(x, ...) {
  new_tibble(bind_levels(x$p, lapply(x$fits, glance.lrisk_shortfall, ...))[-1L])
}

#' @rdname lrisk_tidiers
#' @exportS3Method generics::tidy
tidy.lrisk_path <- function(x, return_zeros = FALSE, ...) {
  check_foreign_dots(..., .fixed = list(exponentiate = FALSE))
  x <- check_path(x)
  estimates <- unlist(x$coefficients, use.names = FALSE)
  size <- length(x$coefficients[[1L]])
  shown <- which(check_flag(return_zeros, "return_zeros") | !estimates %in% 0)
  point <- (shown - 1L) %/% size + 1L
  new_tibble(c(
    lapply(term_columns(x$template, "class"), `[`, (shown - 1L) %% size + 1L),
    list(
      step = (point - 1L) %% length(x$lambda) + 1L, estimate = estimates[shown],
      lambda = x$points$lambda[point], spectrum = x$points$spectrum[point]
    )
  ))
}

#' @rdname lrisk_tidiers
#' @exportS3Method generics::tidy
tidy.lrisk_cv <- function(x, conf.level = 0.95, ...) {
  check_foreign_dots(..., .fixed = list(exponentiate = FALSE))
  points <- x$points
  ends <- risk_ends(points$estimate, points$std.error, 0, check_level(conf.level), "normal")
  new_tibble(c(
    points[c("spectrum", "lambda", "estimate", "std.error")],
    list(
      conf.low = ends[, 1L], conf.high = ends[, 2L], nzero = points$nonzero,
      smooth_penalty = points$smooth_penalty
    ),
    points[c("excess", "excess.se")]
  ))
}

#' @rdname lrisk_tidiers
#' @exportS3Method generics::glance
glance.lrisk_fit <- function(x, ...) {
  check_foreign_dots(...)
  fields <- c("lambda", "l1_ratio", "risk", "objective", "gap", "converged", "iterations", "nobs")
  new_tibble(c(
    list(spectrum = format(x$spectrum), loss = format(x$loss)), unclass(x)[fields],
    list(df.residual = stats::df.residual(x)), x[["search"]]
  ))
}

#' @rdname lrisk_tidiers
#' @exportS3Method generics::glance
glance.lrisk_shortfall <- function(x, ...) {
  check_foreign_dots(...)
  fields <- c("tail", "method", "objective", "gap", "converged", "nobs")
  target <- if (has_spectrum(x)) list(spectrum = format(x$p)) else list(p = x$p)
  new_tibble(c(target, unclass(x)[fields], list(df.residual = stats::df.residual(x))))
}

#' @rdname lrisk_tidiers
#' @exportS3Method generics::glance
glance.lrisk_path <- function(x, ...) {
  check_foreign_dots(...)
  new_tibble(list(
    loss = format(x$template$loss), l1_ratio = x$template$l1_ratio, points = nrow(x$points),
    gap = x$gap, converged = x$converged, nobs = x$template$nobs
  ))
}

#' @rdname lrisk_tidiers
#' @exportS3Method generics::glance
glance.lrisk_cv <- function(x, ...) {
  check_foreign_dots(...)
  best <- x$points[x$best, ]
  simple <- x$points[x$one_se, ]
  new_tibble(list(
    lambda.min = best$lambda, lambda.1se = simple$lambda, spectrum.min = best$spectrum,
    spectrum.1se = simple$spectrum, measure = format(x$measure), estimate = best$estimate,
    std.error = best$std.error, folds = nlevels(x$folds),
    nobs = (if (is.null(x$path)) x$fits[[1L]] else x$path$template)$nobs
  ))
}

#' @rdname lrisk_tidiers
#' @exportS3Method generics::augment
augment.lrisk_fit <- function(x, data = NULL, newdata = NULL, type.predict = NULL, se_fit = FALSE,
                              interval = c("none", "confidence", "prediction"), conf.level = 0.95,
                              ...) {
  check_foreign_dots(..., .fixed = list(type.residuals = "response"))
  x <- check_fit(x, "x")
  wide <- is.matrix(x$coefficients)
  if (is.null(type.predict)) type.predict <- if (wide) "class" else "response"
  if (wide && check_prediction_type(type.predict, x) != "class") {
    abort_argument("A multinomial fit adds only classes. For their scores use predict().")
  }
  augment_rows(x, data, newdata, parent.frame(), function(object) {
    predict(object, newdata, type.predict, se.fit = se_fit, interval = interval, level = conf.level)
  })
}

#' @rdname lrisk_tidiers
#' @exportS3Method generics::augment
augment.lrisk_shortfall <- function(x, data = NULL, newdata = NULL, se_fit = FALSE,
                                    interval = c("none", "confidence"), conf.level = 0.95, ...) {
  check_foreign_dots(..., .fixed = list(type.residuals = "response", type.predict = "response"))
  augment_rows(x, data, newdata, parent.frame(), function(object) {
    predict(object, newdata, se.fit = se_fit, interval = interval, level = conf.level)
  })
}

#' @rdname lrisk_tidiers
#' @exportS3Method generics::augment
augment.lrisk_path <- function(x, ..., lambda = NULL, spectrum = NULL) {
  augment.lrisk_fit(lrisk_extract(x, lambda, spectrum), ...)
}

#' @rdname lrisk_tidiers
#' @exportS3Method generics::augment
augment.lrisk_cv <- function(x, ..., rule = c("best", "one_se")) {
  generics::augment(lrisk_extract(x, rule), ...)
}

# nolint end

# A tibble is a data frame with two more classes, and is one still where that package is absent.
new_tibble <- function(columns) {
  columns <- lapply(Filter(Negate(is.null), columns), function(x) {
    if (is.null(dim(x))) unname(x) else x
  })
  rows <- .set_row_names(NROW(columns[[1L]]))
  structure(columns, class = c("tbl_df", "tbl", "data.frame"), row.names = rows)
}

# The term of each coefficient and, in a column called `name`, its class.
term_columns <- function(fit, name) {
  b <- fit$coefficients
  if (!is.matrix(b)) {
    return(list(term = names(b)))
  }
  stats::setNames(list(colnames(b)[col(b)], rownames(b)[row(b)]), c(name, "term"))
}

tidy_coefficients <- function(fit, inference, ends, level, exponentiate) {
  b <- flat_coefficients(fit)
  back <- if (check_flag(exponentiate, "exponentiate")) exp else identity
  level <- check_level(level)
  tests <- test_coefficients(inference, fit, if (check_flag(ends, "conf.int")) level, 0)
  warn_problems(tests$problems)
  table <- coefficient_table(b, tests$se, tests$z)
  columns <- c(
    term_columns(fit, "y.level"),
    list(estimate = back(b), std.error = table[, 2L]),
    list(statistic = table[, 3L], p.value = table[, 4L]),
    if (ends) list(conf.low = back(tests$ends[, 1L]), conf.high = back(tests$ends[, 2L]))
  )
  if (!has_smooths(fit)) {
    return(with_methods(new_tibble(columns), tests$method))
  }
  linear <- is_linear_coefficient(fit)
  smooths <- summarise_smooths(fit, inference)
  warn_problems(smooths$problems)
  columns <- with_smooth_rows(lapply(columns, `[`, linear), smooths$table)
  with_methods(new_tibble(columns), c(tests$method[linear], smooths$method))
}

# A table's row for a smooth has its effective degrees of freedom, and says so. modelsummary would
# read a colon there as an interaction.
edf_prefix <- "EDF "

# The `columns` of a tidy table, with a row for each row of a summary's `table` of smooths.
with_smooth_rows <- function(columns, table) {
  added <- list(
    term = paste0(edf_prefix, rownames(table)), estimate = table[, "edf"],
    statistic = table[, "Chisq"], p.value = table[, "Pr(>Chisq)"]
  )
  Map(function(column, name) {
    c(column, if (name %in% names(added)) added[[name]] else rep(NA, nrow(table)))
  }, columns, names(columns))
}

# `predicted(fit)` calls predict(). Values for the fit's own rows are padded to match `data`.
augment_rows <- function(fit, data, newdata, env, predicted) {
  fit <- check_model(fit, "x")
  if (is.null(newdata)) {
    fit <- with_rows(fit, env)
    if (is.null(data)) data <- if (is_xy_fit(fit)) fit$x else fit_frame(fit, env)
    fit <- padded_for(fit, NROW(data))
    scores <- own_scores(fit)
  } else {
    data <- newdata
    scores <- new_scores(fit, newdata)
  }
  with_columns(data, c(prediction_columns(predicted(fit)), scores))
}

with_columns <- function(data, columns) {
  if (is.matrix(data)) data <- as.data.frame(data)
  labels <- if (is.data.frame(data) && is.character(attr(data, "row.names"))) row.names(data)
  kept <- if (!isS4(data)) as.list(data)[!names(data) %in% names(columns)]
  new_tibble(c(list(.rownames = labels), kept, columns))
}

padded_for <- function(fit, rows) {
  n <- length(fit$y)
  if (!rows %in% c(n, n + length(fit$na.action))) {
    abort_argument(
      "`data` must hold the ", count_of(n, "row"), " of the fit, but has ", format_count(rows),
      ". Pass other rows as `newdata`."
    )
  }
  if (!is.null(fit$na.action)) class(fit$na.action) <- if (rows == n) "omit" else "exclude"
  fit
}

own_scores <- function(fit) {
  c(
    if (!is.matrix(fit$coefficients)) list(.resid = stats::residuals(fit)),
    if (inherits(fit, "lrisk_fit")) {
      list(.loss = stats::residuals(fit, "loss"), .risk.weight = stats::weights(fit, "risk"))
    }
  )
}

new_scores <- function(fit, newdata) {
  reads <- if (!is_xy_fit(fit)) expression_variables(fit$terms[[2L]])
  if (is_xy_fit(fit) || !all(intersect(reads, names(fit$inputs$prototypes)) %in% names(newdata))) {
    return(NULL)
  }
  design <- newdata_design(fit, newdata, response = TRUE)
  eta <- estimable_predictor(design, fit)
  losses <- if (has_trials(fit)) mean_trial_losses else row_losses
  list(
    .resid = if (!is.matrix(eta)) design$y - stats::predict(fit, newdata),
    .loss = if (inherits(fit, "lrisk_fit")) losses(fit$loss, design$y, eta)
  )
}

prediction_columns <- function(predicted) {
  fitted <- if (is.list(predicted)) predicted$fit else predicted
  c(
    if (is.matrix(fitted)) {
      list(.fitted = fitted[, "fit"], .lower = fitted[, "lwr"], .upper = fitted[, "upr"])
    } else {
      list(.fitted = fitted)
    },
    if (is.list(predicted)) list(.se.fit = predicted$se.fit)
  )
}
