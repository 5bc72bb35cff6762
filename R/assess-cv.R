#' Choose the penalty and the spectrum by cross-validation
#'
#' Fits a [path][lrisk_path()] with each fold left out in turn, and scores every point of the path
#' by the L-risk `measure` of its held-out losses. The losses are pooled over the folds before the
#' L-risk is taken, because the L-risk of one small fold is biased downward. The best spectrum for
#' training is often less risk-averse than `measure`.
#'
#' All points are scored on the same observations, so the paired standard error of a difference
#' between two scores is far smaller than the standard error of either. Both kinds come from the
#' influence function, as in [lrisk_ci()].
#'
#' The rule `"best"` chooses the point with the lowest score. The one-standard-error rule,
#' `"one_se"`, considers the points that are within one *paired* standard error of the best and have
#' at least its penalty. Among those it chooses the least risk-averse spectrum, and then the largest
#' penalty. glmnet's `lambda.1se` uses the larger, unpaired standard error, so it usually chooses a
#' larger penalty.
#'
#' @section Fitted models:
#' In place of a formula, you can give any result of [lrisk_fit()], [lrisk_fit_xy()] or
#' [lrisk_shortfall()]. Its data and settings are used, and so is its spectrum unless you give
#' others. To cross-validate the model as it is, without a grid, pass its own `lambda`.
#'
#' An expected shortfall model is scored by the mean Fissler-Ziegel loss of the held-out
#' observations, which [lrisk_compare()] defines. Its default grid has 15 penalties and 0. The
#' constant model, with any offset, is scored as a baseline. Models at several levels share one
#' penalty, and are scored by the mean of their scores.
#'
#' With [smooth terms][smooths], the smoothing parameters are selected again in each training set.
#' Unless you ask for `lambda` or a lasso, the grid is over `smooth_penalty`, from 1,000 down to
#' 0.1.
#'
#' @section Folds:
#' * Random folds differ in size by at most one row, and are stratified by class. Call [set.seed()]
#'   to reproduce them; `cluster` does not change the result.
#' * The folds of a [time series][lrisk_fit()] are blocks of consecutive rows, and the standard
#'   errors allow for autocorrelation.
#' * Weights and offsets apply both in training and in scoring. Rows of weight zero are in no fold.
#' * With `groups`, `measure` is applied to the groups' mean held-out losses. Each group lies in one
#'   fold, unless the groups are [fixed][lrisk_fit()]. In that case random folds are stratified by
#'   group, and the standard errors combine those of the group means by their risk weights.
#' * With binomial counts, all trials of a row lie in one fold, since they are often dependent.
#'   `measure` is applied to the losses of the held-out trials.
#' * Standardisation, and terms such as `poly()` and `splines::ns()`, use only the training set. The
#'   knots of smooth terms, which do not depend on the response, come from all rows.
#' * If all rows of a class, or of a predictor's level, fall in one fold, a model trained without
#'   that fold could not predict them. They are kept in every training set and are not scored, with
#'   a warning of class `lrisk_rare_level` that names them.
#'
#' A warning of class `lrisk_grid_edge` is given if the best point is at an end of the grid and the
#' grid could be extended. That applies to the penalties, and to three or more levels of one family
#' of spectra.
#'
#' A point that has not converged in every fold has no score, and cannot be chosen. With `tol = 0`,
#' which asks for a fixed number of iterations, all points are scored.
#'
#' @inheritParams lrisk_path
#' @param formula A formula with a response, or a fitted model.
#' @param smooth_penalty A non-negative numeric vector of multiples of the smooths' penalties to
#'   try, or `NULL`.
#' @param fit A fitted model, if it is not given first; or `NULL`.
#' @param measure A [spectrum][spectra] that scores the held-out losses. It can be left out if there
#'   is only one `spectrum`, which is then used.
#' @param folds A whole number of at least 2, or a vector with a fold label for each row of the
#'   data. Use labels to keep related rows together. The rows of
#'   [shards][lrisk_shards] are in the order of their sources.
#' @param cluster Where to fit the folds: `NULL` for this process, a number of processes,
#'   `"mirai"`, `"future"` or a cluster; see [lrisk_clusters]. With shards it must be `NULL`, as
#'   their workers fit every fold. A progress bar shows unless `control` has `progress = FALSE`.
#' @return A list of class `lrisk_cv`; see its [methods][lrisk_cv_methods] and [lrisk_extract()].
#'   Its fields include:
#'   * `points`: a data frame with a row for each point, and the columns `spectrum`, `lambda`,
#'     `nonzero`, `estimate` (the score), `std.error`, `excess` (over the best score), `excess.se`
#'     (its paired standard error), `mean_loss` (held out) and `converged` (in every fit).
#'   * `best`, `one_se`: the two choices, as row numbers of `points`.
#'   * `folds`: a factor with the fold of each row of the model, or `NA` if it was not scored.
#'   * `path`: the path on all rows. For a shortfall or a grid of `smooth_penalty` there is none,
#'     and `points` has that column in place of `nonzero`.
#'   * `baseline`: for a shortfall, the constant model's `estimate` and `excess`, with their errors.
#' @seealso [lrisk_path()], [lrisk_compare()] and `vignette("workflow", package = "lrisk")`.
#' @examples
#' set.seed(1)
#' cv <- lrisk_cv(
#'   Ozone ~ .^2, airquality, list(uniform(), extremile(3)),
#'   measure = superquantile(0.8), folds = 5, l1_ratio = 1, nlambda = 12
#' )
#' cv
#' plot(cv)
#' coef(cv, rule = "one_se")
#' @export
lrisk_cv <- function(formula, data, spectrum = NULL, lambda = NULL, measure,
                     folds = 10, cluster = NULL, ..., nlambda = 50, lambda_min_ratio = NULL,
                     smooth_penalty = NULL, fit = NULL) {
  if (is.null(fit) && !missing(formula)) fit <- model_or_null(formula)
  if (!is.null(smooth_penalty)) smooth_penalty <- check_penalties(smooth_penalty, "smooth_penalty")
  if (!is.null(fit)) {
    fit <- joint_model(fit)
    chosen <- c(data = !missing(data), spectrum = !missing(spectrum), measure = !missing(measure))
    check_model_cv(fit, names(which(chosen)), ...)
    if (is.null(spectrum)) spectrum <- fit$spectrum
    if (missing(nlambda) && has_own_score(fit)) nlambda <- refit_penalties
  }
  grid <- check_grid(spectrum, lambda, nlambda, lambda_min_ratio)
  measure <- check_measure(if (!missing(measure)) measure, grid)
  if (is.null(fit)) {
    spec <- passed_spec(
      "lrisk_cv", data_kind(data), match.call(), parent.frame(), fixed = grid_arguments(grid)
    )
    parts <- read_spec(spec)
  } else {
    spec <- list(caller_call = without_data(stored_call(match.call(), "lrisk_cv", environment())))
    parts <- model_parts(fit, parent.frame(), leading_spectrum(grid$spectra))
  }
  on.exit(release_design(parts$design))
  cluster <- check_fold_cluster(cluster, parts$design)
  validate(gather_parts(parts), grid, smooth_penalty, measure, folds, cluster, spec$caller_call)
}

model_or_null <- function(x) {
  if (is_model(x) || has_levels(x)) x
}

# `multiples` is NULL, or the values of `smooth_penalty` to try.
validate <- function(parts, grid, multiples, measure, folds, cluster, call) {
  force(cluster)
  grid <- complete_grid(grid, parts)
  if (is.null(measure)) measure <- grid$spectra[[1L]]
  folds <- assign_folds(folds, parts)
  settings <- complete_settings(parts$settings, parts$design)
  check_grid_supported(parts, grid)
  estimator <- grid_estimator(settings, grid)
  has_path <- estimator$has_path && !refines_smoothness(parts, grid, multiples)
  plan <- if (has_path) path_plan else refit_plan
  plan <- plan(parts, settings, grid, multiples, call, length(folds))
  outcomes <- run_folds(plan, parts, folds, settings, cluster)
  order <- order(folds, na.last = NA)
  rows <- held_out_rows(parts$design, order)
  rows$dependent <- is_time_series(parts$design, settings)
  losses <- held_out_columns(outcomes, parts$design$y[order], rows, settings)
  points <- scored_points(plan, outcomes, losses, rows, measure, settings$control)
  best <- which.min(points$estimate)
  cv <- list(
    call = call, measure = measure, points = points, best = best,
    one_se = simplest_point(points, best, grid), folds = folds,
    unscored = count_rows(parts$design) - sum(!is.na(folds)), path = plan$path, fits = NULL,
    baseline = if (!is.null(estimator$baseline)) constant_baseline(losses, best, rows),
    format_version = format_version
  )
  if (!keeps_rows(parts$origin)) cv$folds <- factor(integer(), seq_len(nlevels(folds)))
  if (!has_path) cv$fits <- chosen_fits(cv, parts, grid)
  warn_of_edges(points, best, grid$spectra)
  structure(cv, class = c(if (!has_path) "lrisk_refit_cv", "lrisk_cv"))
}

# The spectra of a grid may have different estimators. One that has no path decides for them all.
grid_estimator <- function(settings, grid) {
  each <- lapply(grid$spectra, function(x) estimator_of(replace(settings, "spectrum", list(x))))
  each[[which.min(vapply(each, `[[`, NA, "has_path"))]]
}

# A plan is a way to solve a grid: along a path here, or by refits in assess-cv-refits.R. It has the
# `points` and their `labels`; a `grid`; and `solve`, which names a function like walk_path(). A
# path also has the `gaps` of its points on all rows.
path_plan <- function(parts, settings, grid, multiples, call, rows) {
  size <- length(grid$spectra) * if (is.null(grid$lambda)) grid$count else length(grid$lambda)
  check_held_out_size(rows * if (is.null(parts$design$counts)) 1 else 2, size)
  path <- new_path(parts, grid, call)
  list(
    points = path$points[c("spectrum", "lambda", "nonzero")], labels = point_labels(path$points),
    solve = "walk_path", grid = path[c("spectra", "lambda")], path = path, gaps = path$points$gap
  )
}

check_held_out_size <- function(rows, points) {
  check_matrix_size(rows, points, "The held-out losses", "Use a smaller grid.")
}

# A fitted model brings its own rows and settings. `chosen` names the other arguments given.
check_model_cv <- function(fit, chosen, ...) {
  own <- c(intersect(chosen, "data"), names(dots_expressions(environment())))
  if (length(own) > 0L) {
    known <- changeable_arguments(fit)
    if (!all(own %in% known)) abort_unknown(setdiff(own, known), c(names(formals(lrisk_cv)), known))
    abort_argument(
      "A fitted model has its own ", enumerate(own), ". Change that with update() first."
    )
  }
  if (has_own_score(fit) && length(chosen) > 0L) {
    abort_argument(
      "This model has its own score, so it takes no ", enumerate(chosen, last = "or"), "."
    )
  }
}

#' @rdname lrisk_cv
#' @export
lrisk_cv_xy <- function(x, y, spectrum = NULL, lambda = NULL, measure, folds = 10,
                        cluster = NULL, ..., nlambda = 50, lambda_min_ratio = NULL) {
  grid <- check_grid(spectrum, lambda, nlambda, lambda_min_ratio)
  measure <- check_measure(if (!missing(measure)) measure, grid)
  spec <- passed_spec(
    "lrisk_cv_xy", "matrix", match.call(), parent.frame(), fixed = grid_arguments(grid)
  )
  parts <- read_spec(spec)
  validate(parts, grid, NULL, measure, folds, check_cluster(cluster), spec$caller_call)
}

check_fold_cluster <- function(cluster, design) {
  if (!is.null(cluster)) check_supported(c(names(which(design_storage(design))), "other_workers"))
  check_cluster(cluster)
}

check_measure <- function(measure, grid) {
  if (is.null(measure) && length(grid$spectra) > 1L) {
    abort_argument(
      "Several spectra need one `measure` to compare them by, such as superquantile(0.9)."
    )
  }
  if (!is.null(measure)) check_spectrum(measure, name = "measure")
}

# What fit_fold() gives for each fold. Its `warnings` are raised here, by the labels of their
# points.
run_folds <- function(plan, parts, folds, settings, cluster) {
  if (!settings$control$progress) {
    options <- pbapply::pboptions(type = "none")
    on.exit(pbapply::pboptions(options))
  }
  settings <- replicate_settings(settings, cluster)
  settings["start"] <- list(NULL)
  solver <- find_solver(replace(settings, "lambda", 1))$name
  outcomes <- map_tasks(
    levels(folds), fit_fold,
    source = fold_source(parts), folds = folds, settings = settings,
    plan = plan[c("solve", "grid")],
    cluster = cluster, random = isTRUE(first_order_solvers[[solver]]$stochastic)
  )
  # Flat or collapsed fits on part of the rows are scored as any other.
  warnings <- Filter(
    function(warning) !inherits(warning, c("lrisk_not_unique", "lrisk_collapsed")),
    do.call(c, lapply(outcomes, `[[`, "warnings"))
  )
  warn_of_points(warnings, plan$labels, nlevels(folds) * length(plan$labels), "fits to folds")
  outcomes
}

# The `gaps` of the points, and their `forecasts` of the held-out rows. Those end with the
# estimator's baseline, if it has one.
fit_fold <- function(fold, source, folds, settings, plan) {
  if (isTRUE(source$sparse)) loadNamespace("Matrix")
  test <- which(folds == fold)
  design <- fold_design(source, test, settings)
  held_out <- outcome_design(design_rows(design, test))
  training <- active_design(design_rows(design, -test))
  estimator <- estimator_of(settings)
  solve <- get(plan$solve, topenv())
  solved <- solve(training, settings, plan$grid, function(solution, settings) {
    solution$target <- settings[["target"]]
    list(gap = solution$gap, forecast = estimator$forecast(solution, held_out))
  })
  baseline <- if (!is.null(estimator$baseline)) {
    list(estimator$baseline(training, held_out, settings))
  }
  list(
    forecasts = c(lapply(solved$values, `[[`, "forecast"), baseline),
    gaps = vapply(solved$values, `[[`, 0, "gap"), warnings = solved$warnings
  )
}
