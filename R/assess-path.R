#' Fit a regularisation path over penalties and spectra
#'
#' Fits one model for every combination of a spectrum and a penalty. Each fit is warm-started from
#' its neighbour, and has its own duality gap. `lrisk_path()` takes a formula, and `lrisk_path_xy()`
#' takes a dense or sparse matrix.
#'
#' The default penalty is a ridge, as in [lrisk_fit()], and `l1_ratio = 1` gives the lasso. For a
#' path over spectra alone, set `lambda = 0`.
#'
#' With `lambda = NULL`, all spectra share one grid of penalties that is evenly spaced on the log
#' scale. If `l1_ratio` is at least 0.01, the grid starts at a penalty that is just large enough to
#' set every penalised coefficient to zero. Otherwise it starts where those coefficients lower the
#' objective by about 1%.
#'
#' Each kind of warning is given once, with the number of points that it concerns. A classifier that
#' is a constant is reported only at the smallest penalty, since large penalties are meant to have
#' that effect.
#'
#' @inheritParams lrisk_fit
#' @param data A data frame, list or environment that holds the variables, or the result of
#'   [lrisk_shards()]. Variables that are not in it are taken from the formula's environment.
#' @param spectrum A [spectrum][spectra], or a list of spectra, which its names may label. `NULL`
#'   picks one as [lrisk_fit()] does.
#' @param lambda A non-negative numeric vector of penalties, in any order, or `NULL` for a grid.
#' @param ... Other named arguments of [lrisk_fit()] or `lrisk_fit_xy()`, such as `l1_ratio`,
#'   `loss`, `weights` and `penalty_factor`.
#' @param nlambda A positive whole number: the length of the grid.
#' @param lambda_min_ratio A number strictly between 0 and 1: the grid's last value over its first.
#'   `NULL` gives 1e-4, or 1e-2 if the columns outnumber the rows; for a ridge, a hundredth of that.
#' @return A list of class `lrisk_path`; see its [methods][lrisk_path_methods] and
#'   [lrisk_extract()]. Its fields include:
#'   * `spectra`, `lambda`: the named list of spectra, and the penalties in decreasing order.
#'   * `points`: a data frame with a row for each fit, spectrum by spectrum. It has the columns
#'     `spectrum` (the label), `lambda`, `nonzero` (the columns in use, without the intercept),
#'     `objective`, `risk`, `mean_loss`, `gap`, `converged` and `iterations`.
#'   * `gap`, `converged`: the largest relative duality gap, and whether every point converged.
#' @seealso [lrisk_cv()] chooses a point, and [plot.lrisk_path()] draws the path. See
#'   `vignette("workflow", package = "lrisk")`.
#' @examples
#' path <- lrisk_path(mpg ~ ., mtcars, extremile(2), l1_ratio = 1, nlambda = 20)
#' path
#' plot(path)
#' coef(path, lambda = 2)
#'
#' levels <- lapply(c(0, 0.5, 0.8, 0.9, 0.95), superquantile)
#' plot(lrisk_path(stations ~ mag + depth, quakes, levels, lambda = 0), type = "tradeoff")
#' @export
lrisk_path <- function(formula, data, spectrum = NULL, lambda = NULL, ...,
                       nlambda = 50, lambda_min_ratio = NULL) {
  grid <- check_grid(spectrum, lambda, nlambda, lambda_min_ratio)
  spec <- passed_spec(
    "lrisk_path", data_kind(data), match.call(), parent.frame(), fixed = grid_arguments(grid)
  )
  parts <- read_spec(spec)
  on.exit(release_design(parts$design))
  new_path(gather_parts(parts), grid, spec$caller_call)
}

#' @rdname lrisk_path
#' @export
lrisk_path_xy <- function(x, y, spectrum = NULL, lambda = NULL, ..., nlambda = 50,
                          lambda_min_ratio = NULL) {
  grid <- check_grid(spectrum, lambda, nlambda, lambda_min_ratio)
  spec <- passed_spec(
    "lrisk_path_xy", "matrix", match.call(), parent.frame(), fixed = grid_arguments(grid)
  )
  new_path(read_spec(spec), grid, spec$caller_call)
}

check_grid <- function(spectrum, lambda, nlambda, ratio) {
  if (!is.null(lambda)) {
    lambda <- sort(unique(check_penalties(lambda)), decreasing = TRUE)
  }
  spectra <- if (!is.null(spectrum)) check_spectra(spectrum)
  count <- check_count(nlambda, "nlambda")
  check_grid_size(max(length(spectra), 1L), if (is.null(lambda)) count else length(lambda))
  list(
    spectra = spectra, lambda = lambda, count = count,
    ratio = if (!is.null(ratio)) check_number(ratio, "lambda_min_ratio", 0, 1, open = TRUE)
  )
}

# What passed_spec() takes as `fixed` for a grid, so that a spectrum is picked only if it has none.
grid_arguments <- function(grid) {
  list(spectrum = leading_spectrum(grid$spectra))
}

# The spectra of a grid share one smoothness. It is that of the first one that ignores outliers, or
# else of the first tail.
leading_spectrum <- function(spectra) {
  c(Filter(is_falling, spectra), Filter(Negate(is_mean), spectra), spectra)[1L][[1L]]
}

# The grid with the spectrum of read_spec()'s `parts`, if it has none of its own.
complete_grid <- function(grid, parts) {
  if (is.null(grid$spectra)) grid$spectra <- check_spectra(parts$settings$spectrum)
  grid
}

check_penalties <- function(lambda, name = "lambda") {
  if (!is.numeric(lambda) || length(lambda) == 0L || !all(is.finite(lambda), lambda >= 0)) {
    abort_argument(
      "`", name, "` must hold finite, non-negative numbers, not ", describe_value(lambda), "."
    )
  }
  as.double(lambda)
}

# A list of spectra, named by distinct labels.
check_spectra <- function(spectrum) {
  spectra <- if (identical(class(spectrum), "list")) spectrum else list(spectrum)
  if (length(spectra) == 0L) abort_argument("`spectrum` is an empty list.")
  if (is.numeric(spectrum) && length(spectrum) > 1L) {
    abort_argument("`spectrum` must hold spectra. For levels `p`, use lapply(p, superquantile).")
  }
  labels <- vapply(spectra, function(x) format(check_fit_spectrum(x)), "", USE.NAMES = FALSE)
  named <- which(nzchar(names(spectra)) & !is.na(names(spectra)))
  labels[named] <- names(spectra)[named]
  stats::setNames(spectra, make.unique(labels))
}

# Refuses a grid that has a point, or a `use`, that the model does not support.
check_grid_supported <- function(parts, grid, use = NULL) {
  settings <- parts$settings
  if (!is.null(grid$lambda)) settings$lambda <- max(grid$lambda)
  for (spectrum in grid$spectra) {
    settings$spectrum <- spectrum
    has_default_lasso <- is.null(grid$lambda) && settings$l1_ratio > 0
    check_supported(c(model_features(settings, parts$design), if (has_default_lasso) "lasso", use))
  }
}

# `template` is the first point as an ordinary fit. It holds the rows, and codes new ones.
new_path <- function(parts, grid, call) {
  grid <- complete_grid(grid, parts)
  check_grid_supported(parts, grid, "path")
  design <- parts$design
  settings <- complete_settings(parts$settings, design)
  basis <- NULL
  if (is.null(grid$lambda)) {
    found <- default_penalties(active_design(solver_design(design, settings)), settings, grid)
    grid$lambda <- found$lambda
    basis <- found$basis
  }
  template <- NULL
  keep <- function(solution, settings) {
    if (is.null(template)) template <<- new_fit(design, settings, solution, parts$origin)
    c(solution[c("coefficients", "objective", "risk", "gap", "converged", "iterations")], list(
      nonzero = count_nonzero(design, solution$coefficients),
      mean_loss = mean_loss(design_units(design, solution$losses))
    ))
  }
  walked <- walk_path(design, settings, grid, keep, basis)
  points <- grid_points(grid)
  warn_of_points(walked$warnings, point_labels(points), nrow(points), "points")
  fields <- c("nonzero", "objective", "risk", "mean_loss", "gap", "converged", "iterations")
  for (field in fields) points[[field]] <- unlist(lapply(walked$values, `[[`, field))
  coefficients <- lapply(walked$values, `[[`, "coefficients")
  path <- list(
    call = call, spectra = grid$spectra, lambda = grid$lambda, points = points,
    gap = max(points$gap), converged = all(points$converged),
    coefficients = coefficients, template = template,
    null_vectors = path_null_vectors(design, settings, coefficients, points$lambda),
    format_version = format_version
  )
  class(path) <- "lrisk_path"
  path
}

# The columns in use, without the intercept.
count_nonzero <- function(design, coefficients) {
  places <- which(coefficients != 0, useNames = FALSE) - 1L
  sum(unique(places %% NROW(coefficients)) >= (design$intercept != "none"))
}

grid_points <- function(grid) {
  data.frame(
    spectrum = rep(names(grid$spectra), each = length(grid$lambda)),
    lambda = rep(grid$lambda, length(grid$spectra))
  )
}

point_labels <- function(points) {
  paste0(points$spectrum, ", lambda = ", signif(points$lambda, 4L))
}

# The first warning of each class, with how many of the `total` fits gave one.
warn_of_points <- function(warnings, labels, total, noun) {
  classes <- vapply(warnings, function(warning) class(warning)[1L], "")
  for (class in unique(classes)) {
    warning <- warnings[[match(class, classes)]]
    warning$message <- paste0(
      "In ", format_count(sum(classes == class)), " of ", format_count(total), " ", noun,
      ", such as ", labels[warning$point], ": ", warning$message
    )
    warning(warning)
  }
}
