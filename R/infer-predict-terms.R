# Each term's part of the linear predictor, centred on the training rows as predict.lm() centres it.

#' The terms' predictions
#'
#' @param fit A fit or a shortfall.
#' @param design The design of the rows to predict.
#' @param means A numeric vector from `centring_means()`.
#' @param terms `NULL`, or a character or numeric vector that chooses terms.
#' @param inference `NULL`, or a list from `fit_inference()`.
#' @param excluded An integer vector from `excluded_columns()`.
#' @return A list of `fit` and, with an `inference`, `se`. Each has a row for each row and a column
#'   for each term, and for a multinomial fit a layer for each class. `fit` has the attribute
#'   "constant".
#' @noRd
term_predictions <- function(fit, design, means, terms = NULL, inference = NULL,
                             excluded = integer()) {
  b <- as.matrix(replace(fit$coefficients, is.na(fit$coefficients), 0))
  b[excluded, ] <- 0
  owners <- replace(fit$coefficient_terms, c(excluded, if (fit$intercept != "none") 1L), NA)
  labels <- term_labels(fit)
  labels <- intersect(labels[chosen_places(labels, terms, "terms", "terms")], owners)
  n <- nrow(design$x)
  check_matrix_size(n, length(labels) * ncol(b), "The terms", "Choose some with `terms`.")
  values <- errors <- array(
    NA_real_, c(n, length(labels), ncol(b)),
    list(rownames(design$x), labels, fit$classes[seq_len(ncol(b))])
  )
  for (j in seq_along(labels)) {
    columns <- which(owners == labels[j])
    x <- design$x[, columns - (fit$intercept == "implicit"), drop = FALSE]
    own <- b[columns, , drop = FALSE]
    delayedAssign("centred", as.matrix(x) - rep(means[columns], each = n))
    values[, j, ] <- if (isS4(x)) {
      matrix_product(x, own) - rep(means[columns] %*% own, each = n)
    } else {
      centred %*% own
    }
    if (!is.null(inference$covariance)) errors[, j, ] <- term_errors(centred, columns, inference)
  }
  errors[is.na(values)] <- NA
  layers <- function(x) if (ncol(b) > 1L) x else array(x, dim(x)[1:2], dimnames(x)[1:2])
  list(
    fit = structure(layers(values), constant = drop(means %*% b)),
    se = if (!is.null(inference)) layers(errors)
  )
}

# A value for each coefficient. Only a model with an intercept is centred. `training` is the fit's
# design, which is evaluated only if the fit did not keep its means.
centring_means <- function(fit, training) {
  if (fit$intercept == "none") {
    return(numeric(NROW(fit$coefficients)))
  }
  means <- if (is.null(fit$column_means)) design_means(training) else fit$column_means
  # A smooth with `pc` is 0 at that point instead.
  replace(means, smooth_places(fit, function(smooth) !is.null(smooth$mgcv$point.con)), 0)
}

# The standard errors of `x` times the coefficients of some `columns`, with a column for each class.
term_errors <- function(x, columns, inference) {
  coordinates <- inference$coordinates
  places <- match(columns, coordinates$kept)
  own <- x[, !is.na(places), drop = FALSE] %*%
    coordinates$transform[places[!is.na(places)], , drop = FALSE]
  apply(coordinates$classes, 1L, function(class) {
    loadings <- t(class) %x% own
    wald_errors(loadings, carrying_units(loadings, inference), inference)$widened
  })
}

# What predict() gives for `type = "terms"`. The other arguments are as for predict_rows().
predict_terms <- function(fit, newdata, terms, wanted, infer, env, exclude = NULL) {
  level <- wanted$level
  if (is.null(newdata)) fit <- with_rows(fit, env)
  delayedAssign("training", local_design(fit, env))
  # An offset is no term.
  plain <- replace(fit, "has_offset", FALSE)
  plain$inputs["offset"] <- list(NULL)
  excluded <- excluded_columns(fit, exclude)
  design <- if (!is.null(newdata)) prediction_design(plain, newdata, NULL, exclude, env)
  if (is.null(design)) design <- training
  inference <- if (wanted$se || !is.null(level)) infer()
  found <- term_predictions(fit, design, centring_means(fit, training), terms, inference, excluded)
  is_withheld <- !is.null(level) && is_biased(inference)
  warn_problems(c(inference$problems, if (is_withheld) inference$untested$problem))
  if (is.null(newdata)) found <- lapply(found, pad_terms, fit, design$unknown_x)
  if (is.null(inference)) {
    return(found$fit)
  }
  reach <- if (!is.null(level)) critical_z(level) * found$se
  if (is_withheld) reach[] <- NA
  c(
    list(fit = found$fit, se.fit = found$se),
    if (!is.null(level)) list(lwr = found$fit - reach, upr = found$fit + reach)
  )
}

# As by_row(), for the first dimension of an array.
pad_terms <- function(values, fit, unknown) {
  if (is.null(values)) {
    return(NULL)
  }
  rows <- by_row(fit, replace(seq_len(nrow(values)), unknown, NA))
  padded <- array(
    matrix(values, nrow(values))[rows, ], c(length(rows), dim(values)[-1L]),
    c(list(names(rows)), dimnames(values)[-1L])
  )
  structure(padded, constant = attr(values, "constant"))
}

# The residuals on the scale of the link, plus each term.
partial_residuals <- function(fit, env, y = fit$y) {
  check_supports(fit, "partial_residuals")
  eta <- fit$linear_predictors
  working <- (y - inverse_link(fit$loss, eta)) / loss_link(fit$loss)$derivative(eta)
  by_row(fit, working) + predict_terms(fit, NULL, NULL, list(se = FALSE), NULL, env)
}
