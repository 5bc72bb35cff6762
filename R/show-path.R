#' Coefficients and predictions along a path
#'
#' If a penalty or a spectrum is not on the path, the model is refitted at that value, starting from
#' the nearest point. Coefficients are never interpolated.
#'
#' @param object,x A path from [lrisk_path()] or [lrisk_path_xy()].
#' @param lambda A non-negative numeric vector, or `NULL` for all the path's penalties.
#' @param spectrum A [spectrum][spectra], a list of spectra, the labels of some of the path's, or
#'   `NULL` for all of them.
#' @param type A string: `"response"`, `"link"` or `"class"`, as for [predict.lrisk_fit()].
#' @inheritParams predict.lrisk_fit
#' @param digits A whole number: the significant digits to show.
#' @param ... Must be empty, except in `print()`, which ignores it.
#' @return `coef()` and `predict()` give what they give for a fit, with a further last dimension
#'   that indexes the points, ordered by spectrum. Predicted classes are then text. If `lambda` and
#'   `spectrum` select one point, the result is that of its fit.
#' @seealso [lrisk_extract()], [plot.lrisk_path()] and `vignette("workflow", package = "lrisk")`.
#' @examples
#' path <- lrisk_path(mpg ~ wt + hp + qsec, mtcars, esrm(2), lambda = c(4, 2, 0), l1_ratio = 1)
#' coef(path)
#' predict(path, mtcars[1:3, ], lambda = 1.5)
#' @name lrisk_path_methods
NULL

#' @rdname lrisk_path_methods
#' @export
coef.lrisk_path <- function(object, lambda = NULL, spectrum = NULL, ...) {
  check_dots_empty(...)
  picked <- path_coefficients(check_path(object), lambda, spectrum, parent.frame())
  stack_points(picked, !is.null(lambda) || !is.null(spectrum))
}

#' @rdname lrisk_path_methods
#' @export
predict.lrisk_path <- function(object, newdata = NULL, type = c("response", "link", "class"), ...,
                               lambda = NULL, spectrum = NULL, offset = NULL, exclude = NULL) {
  check_dots_empty(...)
  object <- check_path(object)
  picked <- path_points(object, lambda, spectrum, parent.frame())
  results <- predict_points(object$template, picked, newdata, type, offset, exclude, parent.frame())
  stack_points(results, any(!is.null(lambda), !is.null(spectrum), is_lazy_table(newdata)))
}

# `points` is a list from path_points().
predict_points <- function(fit, points, newdata, type, offset, exclude, env) {
  type <- check_prediction_type(type, fit)
  if (is_lazy_table(newdata)) {
    if (length(points) > 1L) abort_argument("A table takes one point of a path. Give one `lambda`.")
    fit[names(points[[1L]])] <- points[[1L]]
    return(list(predict_table(fit, newdata, type, !is.null(c(offset, exclude)))))
  }
  design <- prediction_design(fit, newdata, offset, exclude, env)
  own <- is.null(design)
  if (own) {
    fit <- with_rows(fit, env)
    design <- fit_design(fit, env)
  }
  lapply(points, function(point) {
    eta <- estimable_predictor(design, point)
    if (own) eta <- by_row(fit, replace(eta, design$unknown_x, NA))
    link_to_type(eta, type, fit)
  })
}

#' @rdname lrisk_path_methods
#' @export
print.lrisk_path <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  points <- x$points
  print_grid_heading(x$call, paste0("A path of ", describe_grid(check_path(x)), "."))
  shown <- unique(round(seq(1, length(x$lambda), length.out = max(20 %/% length(x$spectra), 3))))
  columns <- c(if (length(x$spectra) > 1L) "spectrum", "lambda", "nonzero", "risk", "mean_loss")
  print(points[points$lambda %in% x$lambda[shown], columns], digits = digits)
  writeLines(c("", strwrap(paste0(
    if (length(shown) < length(x$lambda)) "All points are in `$points`. ",
    describe_gaps(x)
  ))))
  invisible(x)
}

describe_grid <- function(path) {
  spectra <- names(path$spectra)
  count <- length(path$lambda)
  paste0(
    count_of(nrow(path$points), "fit"), " of the ", format(path$template$loss), " loss on ",
    count_of(path$template$nobs, "row"), ": ",
    if (length(spectra) == 1L) spectra else paste(length(spectra), "spectra"),
    if (path$lambda[1L] > 0) {
      paste0(
        " at ", count, if (count == 1L) " penalty" else " penalties", ", with l1_ratio = ",
        format(path$template$l1_ratio)
      )
    }
  )
}

#' Extract one fit from a path or a cross-validation
#'
#' The model is refitted to the stored data, starting from the nearest point of the path. The result
#' has its own risk weights and duality gap, and its penalty and spectrum need not be on the path.
#'
#' @param object A result of [lrisk_path()] or [lrisk_cv()].
#' @param lambda A non-negative number. It can be left out if the path has only one.
#' @param spectrum A [spectrum][spectra], or the label of one of the path's. It can be left out if
#'   the path has only one.
#' @param rule A string: `"best"` or `"one_se"`; see [lrisk_cv()].
#' @param ... Must be empty; a misspelt argument is an error.
#' @return A fit, as from [lrisk_fit()].
#' @seealso [lrisk_path()], [lrisk_cv()] and `vignette("workflow", package = "lrisk")`.
#' @examples
#' path <- lrisk_path(mpg ~ ., mtcars, extremile(2), l1_ratio = 1, nlambda = 10)
#' lrisk_extract(path, lambda = 2)
#' @export
lrisk_extract <- function(object, ...) {
  UseMethod("lrisk_extract")
}

#' @export
lrisk_extract.default <- function(object, ...) {
  abort_argument(
    "`object` must come from lrisk_path() or lrisk_cv(), not be ", describe_value(object), "."
  )
}

#' @rdname lrisk_extract
#' @export
lrisk_extract.lrisk_path <- function(object, lambda = NULL, spectrum = NULL, ...) {
  check_dots_empty(...)
  object <- check_path(object)
  grid <- picked_grid(object, lambda, spectrum)
  if (length(grid$lambda) > 1L) abort_argument("Say which point you want, with one `lambda`.")
  if (length(grid$spectra) > 1L) {
    abort_argument("Give one `spectrum`: ", enumerate(names(grid$spectra), "\"", "or"), ".")
  }
  design <- fit_design(object$template, parent.frame())
  refit_point(object, grid$spectra[[1L]], grid$lambda, design)
}

#' @rdname lrisk_extract
#' @export
lrisk_extract.lrisk_cv <- function(object, rule = c("best", "one_se"), ...) {
  check_dots_empty(...)
  object <- upgrade(object)
  point <- object$points[chosen_point(object, rule), ]
  path <- object$path
  design <- fit_design(path$template, parent.frame())
  refit_point(path, path$spectra[[point$spectrum]], point$lambda, design)
}

check_path <- function(path) {
  path <- upgrade(path)
  check_fit(path$template)
  path
}

picked_grid <- function(path, lambda, spectrum) {
  spectra <- path$spectra
  if (is.character(spectrum)) {
    spectra <- spectra[vapply(spectrum, check_choice, "", "spectrum", names(spectra))]
  } else if (!is.null(spectrum)) {
    spectra <- check_spectra(spectrum)
  }
  list(spectra = spectra, lambda = if (is.null(lambda)) path$lambda else check_penalties(lambda))
}

# The `place` of the path's point that is nearest, and whether it is the `same`.
nearest_point <- function(path, spectrum, lambda) {
  block <- Position(function(x) identical(x, spectrum), path$spectra)
  distance <- ifelse(path$lambda == lambda, 0, abs(log(path$lambda / lambda)))
  step <- if (all(distance == Inf)) length(distance) else which.min(distance)
  list(
    place = step + if (is.na(block)) 0L else (block - 1L) * length(path$lambda),
    same = !is.na(block) && distance[step] < 1e-12
  )
}

refit_point <- function(path, spectrum, lambda, design) {
  template <- path$template
  settings <- with_fit_spectrum(fit_settings(template), spectrum)
  start <- check_start(path$coefficients[[nearest_point(path, spectrum, lambda)$place]], design)
  settings[c("lambda", "start")] <- list(lambda, start)
  check_supported(c(model_features(settings, design), "path"))
  solution <- solve_design(design, settings)
  settings["start"] <- list(NULL)
  origin <- unclass(template)[origin_fields]
  origin$call[c("spectrum", "lambda")] <- list(spectrum_call(spectrum), lambda)
  new_fit(design, settings, solution, origin)
}

path_coefficients <- function(path, lambda, spectrum, env) {
  lapply(path_points(path, lambda, spectrum, env), `[[`, "coefficients")
}

stored_point <- function(path, place) {
  list(coefficients = path$coefficients[[place]], null_vectors = path$null_vectors[[place]])
}

# A list of the `coefficients` and `null_vectors` of the points that were asked for, named by what
# tells them apart. `design` is evaluated only for a point off the path.
path_points <- function(path, lambda, spectrum, env, design = fit_design(path$template, env)) {
  grid <- picked_grid(path, lambda, spectrum)
  points <- grid_points(grid)
  picked <- Map(function(spectrum, lambda) {
    nearest <- nearest_point(path, spectrum, lambda)
    if (nearest$same) {
      stored_point(path, nearest$place)
    } else {
      refit_point(path, spectrum, lambda, design)[c("coefficients", "null_vectors")]
    }
  }, rep(grid$spectra, each = length(grid$lambda)), points$lambda)
  if (length(grid$spectra) == 1L) {
    names(picked) <- signif(grid$lambda, 4L)
  } else if (length(grid$lambda) > 1L) {
    names(picked) <- point_labels(points)
  }
  picked
}

stack_points <- function(values, simplify) {
  first <- values[[1L]]
  if (simplify && length(values) == 1L) {
    return(first)
  }
  labels <- if (is.matrix(first)) list(rownames(first), colnames(first)) else list(names(first))
  array(
    unlist(lapply(values, as.vector), use.names = FALSE),
    c(NROW(first), ncol(first), length(values)), c(labels, list(names(values)))
  )
}
