#' Choose the penalty and the spectrum by cross-validation
#'
#' Fits a [path][lrisk_path()] without each fold in turn, and scores every point by the L-risk
#' `measure` of the held-out losses. Those are pooled over the folds first, since the tail of one
#' small fold understates that of the whole. The best spectrum to train with is often milder than
#' `measure`.
#'
#' Two points are scored on the same rows, so the standard error of their difference is far smaller
#' than that of either score. Both come from the influence values of [lrisk_ci()], and take the
#' held-out losses as independent. The choice `"best"` has the lowest score. Among the points within
#' one paired standard error of it and with no smaller penalty, `"one_se"` has the mildest spectrum,
#' and then the largest penalty.
#'
#' @section Fitted models:
#' In place of a formula, give any result of [lrisk_fit()], [lrisk_fit_xy()] or [lrisk_shortfall()].
#' Its rows and settings are used, and its spectrum unless you give others. To score it as it is,
#' with no grid, pass its own `lambda`.
#'
#' A shortfall is scored by the mean over the held-out rows of Fissler and Ziegel's
#' \eqn{z / e + \log e - 1}, with \eqn{e} the shortfall and \eqn{z} the adjusted response; see
#' [lrisk_compare()]. Its default grid has 15 penalties and 0. The constant model, with any offset,
#' is scored beside them.
#'
#' With [smooth terms][smooths], their smoothness is picked again without each fold. Unless `lambda`
#' or a lasso is asked for, the grid is of `smooth_penalty`, from 1,000 down to 0.1.
#'
#' @section Folds:
#' * Random folds differ in size by at most one row, and hold each class in equal shares. Call
#'   [set.seed()] to repeat them; `cluster` does not change the result.
#' * Weights and offsets apply both in training and in scoring. Rows of weight zero are in no fold.
#' * With `groups`, `measure` scores the groups' mean held-out losses. Folds hold whole groups,
#'   unless those are [fixed][lrisk_fit()]. Then random folds hold each group in equal shares, and
#'   the standard errors are those of the groups' means, combined by their risk weights.
#' * With binomial counts, folds hold whole rows, since trials of one row often share more than
#'   their predictors. `measure` scores the losses of the held-out trials.
#' * Standardising, and terms such as `poly()` and `splines::ns()`, use the training rows alone.
#'   The knots of smooth terms, which do not depend on the response, are those of all rows.
#' * If all rows of a class, or of a predictor's level, fall in one fold, no model without that fold
#'   could predict them. They stay in every training set and are not scored, with a warning of class
#'   `lrisk_rare_level` that names them.
#'
#' A best point at an end of the penalties, or of three or more levels of one kind of spectrum,
#' draws a warning of class `lrisk_grid_edge` if the grid could go further.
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
#' @param cluster Where to fit the folds: `NULL` for this process, a number of forks, a cluster from
#'   [parallel::makeCluster()], or `"future"`. With shards it must be `NULL`, as their workers fit
#'   every fold. A progress bar shows unless `control` has `progress = FALSE`.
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
lrisk_cv <- function(formula, data, spectrum = superquantile(0.9), lambda = NULL, measure,
                     folds = 10, cluster = NULL, ..., nlambda = 50, lambda_min_ratio = NULL,
                     smooth_penalty = NULL, fit = NULL) {
  if (is.null(fit) && !missing(formula)) fit <- model_or_null(formula)
  if (!is.null(smooth_penalty)) smooth_penalty <- check_penalties(smooth_penalty, "smooth_penalty")
  if (!is.null(fit)) {
    fit <- check_model(fit)
    chosen <- c(data = !missing(data), spectrum = !missing(spectrum), measure = !missing(measure))
    check_model_cv(fit, names(which(chosen)), ...)
    if (missing(spectrum)) spectrum <- fit$spectrum
    if (missing(nlambda) && is_shortfall(fit)) nlambda <- shortfall_penalties
  }
  grid <- check_grid(spectrum, lambda, nlambda, lambda_min_ratio)
  measure <- check_measure(if (!missing(measure)) measure, grid)
  if (is.null(fit)) {
    spec <- passed_spec("lrisk_cv", data_kind(data), match.call(), parent.frame())
    parts <- read_spec(spec, traced = TRUE)
  } else {
    spec <- list(caller_call = stored_call(match.call(), "lrisk_cv", environment()))
    parts <- model_parts(fit, parent.frame())
  }
  on.exit(release_design(parts$design))
  cluster <- check_fold_cluster(cluster, parts$design)
  validate(gather_parts(parts), grid, smooth_penalty, measure, folds, cluster, spec$caller_call)
}

model_or_null <- function(x) {
  if (is_model(x) || has_levels(x)) x
}

# Along paths where there are any, and otherwise by refits.
validate <- function(parts, grid, multiples, measure, folds, cluster, call) {
  is_refitted <- !is.null(parts$settings$target) || has_falling(grid) ||
    refines_smoothness(parts, grid, multiples)
  if (is_refitted) {
    new_refit_cv(parts, grid, multiples, measure, folds, cluster, call)
  } else {
    new_cv(parts, grid, measure, folds, cluster, call)
  }
}

# A fitted model brings its own rows and settings. `chosen` names the other arguments given.
check_model_cv <- function(fit, chosen, ...) {
  own <- c(intersect(chosen, "data"), names(dots_expressions(environment())))
  if (length(own) > 0L) {
    known <- changeable_arguments(fit, lrisk_fit)
    if (!all(own %in% known)) abort_unknown(setdiff(own, known), c(names(formals(lrisk_cv)), known))
    abort_argument(
      "A fitted model has its own ", enumerate(own), ". Change that with update() first."
    )
  }
  if (is_shortfall(fit) && length(chosen) > 0L) {
    abort_argument(
      "A shortfall has its own score, so it takes no ", enumerate(chosen, last = "or"), "."
    )
  }
}

#' @rdname lrisk_cv
#' @export
lrisk_cv_xy <- function(x, y, spectrum = superquantile(0.9), lambda = NULL, measure, folds = 10,
                        cluster = NULL, ..., nlambda = 50, lambda_min_ratio = NULL) {
  grid <- check_grid(spectrum, lambda, nlambda, lambda_min_ratio)
  measure <- check_measure(if (!missing(measure)) measure, grid)
  spec <- passed_spec("lrisk_cv_xy", "matrix", match.call(), parent.frame())
  parts <- read_spec(spec)
  validate(parts, grid, NULL, measure, folds, check_cluster(cluster), spec$caller_call)
}

check_fold_cluster <- function(cluster, design) {
  if (!is.null(cluster) && design_storage(design)[["shards"]]) {
    abort_unsupported("Folds of shards are fitted on the shards' own workers. Leave out `cluster`.")
  }
  check_cluster(cluster)
}

check_measure <- function(measure, grid) {
  if (is.null(measure) && length(grid$spectra) > 1L) {
    abort_argument(
      "Several spectra need one `measure` to compare them by, such as superquantile(0.9)."
    )
  }
  check_spectrum(if (is.null(measure)) grid$spectra[[1L]] else measure, name = "measure")
}

new_cv <- function(parts, grid, measure, folds, cluster, call) {
  force(cluster)
  folds <- assign_folds(folds, parts)
  size <- length(grid$spectra) * if (is.null(grid$lambda)) grid$count else length(grid$lambda)
  scored <- length(folds) * if (is.null(parts$design$counts)) 1 else 2
  check_matrix_size(scored, size, "The held-out losses", "Use a smaller grid.")
  path <- new_path(parts, grid, call)
  held_out <- cross_validate(parts, path, folds, cluster)
  rows <- held_out_rows(parts$design, order(folds, na.last = NA))
  points <- data.frame(
    path$points[c("spectrum", "lambda", "nonzero")],
    score_points(held_out$losses, rows, measure),
    converged = path$points$converged & held_out$converged
  )
  best <- which.min(points$estimate)
  cv <- list(
    call = call, measure = measure, points = points, best = best,
    one_se = simplest_point(points, best, path), folds = folds, path = path,
    format_version = format_version
  )
  class(cv) <- "lrisk_cv"
  warn_of_penalty_edge(points[best, ], path$lambda)
  warn_of_spectrum_edge(points[best, ], path$spectra)
  cv
}

# The held-out `losses`, fold by fold with a column a point, and which points always `converged`.
cross_validate <- function(parts, path, folds, cluster) {
  outcomes <- run_folds(
    fit_fold, parts, folds, fit_settings(path$template), cluster, point_labels(path$points),
    grid = path[c("spectra", "lambda")]
  )
  gather <- function(field) lapply(outcomes, `[[`, field)
  list(losses = do.call(rbind, gather("losses")), converged = Reduce(`&`, gather("converged")))
}

# What `task` gives for each fold, with `...` as its last arguments. Its `warnings` are raised here,
# by the `labels` of their points.
run_folds <- function(task, parts, folds, settings, cluster, labels, ...) {
  if (!settings$control$progress) {
    options <- pbapply::pboptions(type = "none")
    on.exit(pbapply::pboptions(options))
  }
  settings <- replicate_settings(settings, cluster)
  settings["start"] <- list(NULL)
  solver <- find_solver(settings$solver, settings, parts$design)$name
  outcomes <- map_tasks(
    levels(folds), task,
    source = fold_source(parts), folds = folds, settings = settings, ..., cluster = cluster,
    random = isTRUE(first_order_solvers[[solver]]$stochastic)
  )
  # Flat or collapsed fits on part of the rows are scored as any other.
  warnings <- Filter(
    function(warning) !inherits(warning, c("lrisk_not_unique", "lrisk_collapsed")),
    do.call(c, lapply(outcomes, `[[`, "warnings"))
  )
  warn_of_points(warnings, labels, nlevels(folds) * length(labels), "fits to folds")
  outcomes
}

fit_fold <- function(fold, source, folds, settings, grid) {
  if (source$sparse) loadNamespace("Matrix")
  test <- which(folds == fold)
  design <- fold_design(source, test)
  held_out <- outcome_design(design_rows(design, test))
  training <- active_design(design_rows(design, -test))
  walked <- walk_path(training, settings, grid, function(solution, settings) {
    list(losses = design_losses(held_out, solution$coefficients), converged = solution$converged)
  })
  list(
    losses = do.call(cbind, lapply(walked$values, `[[`, "losses")),
    converged = vapply(walked$values, `[[`, NA, "converged"), warnings = walked$warnings
  )
}

# What scoring needs of the design's `rows`, or of their outcomes.
held_out_rows <- function(design, rows) {
  fields <- c("weights", "groups", "group_weights", "fixed_groups", "counts", "trial_weights")
  outcome_design(design_rows(design[intersect(fields, names(design))], rows))
}

# A point whose held-out losses overflow scores Inf.
score_points <- function(losses, rows, measure) {
  finite <- is.finite(colSums(losses))
  if (!any(finite)) {
    abort_data("Held-out losses overflow at every point. Look for extreme rows, or add a penalty.")
  }
  if (!all(finite)) losses <- losses[, finite, drop = FALSE]
  padded <- function(values, otherwise) replace(rep(otherwise, length(finite)), finite, values)
  risks <- held_out_risks(losses, rows, measure)
  errors <- held_out_errors(losses, rows, measure, which.min(risks))
  data.frame(
    estimate = padded(risks, Inf), std.error = padded(errors[1L, ], NA_real_),
    excess = padded(risks - min(risks), Inf), excess.se = padded(errors[2L, ], NA_real_),
    mean_loss = padded(held_out_risks(losses, rows, uniform()), Inf)
  )
}

simplest_point <- function(points, best, grid) {
  close <- union(best, which(points$excess <= points$excess.se))
  multiples <- if (is.null(points$smooth_penalty)) 0 * points$lambda else points$smooth_penalty
  close <- close[points$lambda[close] >= points$lambda[best] & multiples[close] >= multiples[best]]
  rows <- vapply(grid$spectra, function(x) effective_rows(spectrum_weights(x, 1000L)), 0)
  close[order(-rows[points$spectrum[close]], -points$lambda[close], -multiples[close])[1L]]
}

warn_of_penalty_edge <- function(best, lambda) {
  if (length(lambda) > 1L && best$lambda > 0 && best$lambda %in% range(lambda)) {
    advice <- if (best$lambda == min(lambda)) {
      "the smallest of the grid. Add smaller values, or 0."
    } else if (best$nonzero == 0L) {
      "the largest of the grid, and leaves out every predictor. None of them may help."
    } else {
      "the largest of the grid. Add larger values."
    }
    warn(paste0("The best `lambda`, ", signif(best$lambda, 4L), ", is ", advice), "lrisk_grid_edge")
  }
}

warn_of_spectrum_edge <- function(best, spectra) {
  levels <- spectrum_family(spectra)$levels
  chosen <- match(best$spectrum, names(spectra))
  open <- !superquantile_level(spectra[[chosen]]) %in% 0:1
  if (length(levels) > 2L && open && levels[chosen] %in% range(levels)) {
    side <- if (levels[chosen] == min(levels)) c("mildest", "milder") else c("steepest", "steeper")
    warn(
      paste0(
        "The best spectrum, ", best$spectrum, ", is the ", side[1L], " of the grid. Add a ",
        side[2L], " one."
      ),
      "lrisk_grid_edge"
    )
  }
}
