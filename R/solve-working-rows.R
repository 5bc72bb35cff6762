# A model's rows as inference sees them: those with weight, in the solver's working columns. For
# binomial counts they are the outcomes.
#   design       of those rows
#   places       where they are among the model's rows or outcomes; NULL if they are all
#   columns      the working columns, for row_vectors()
#   coordinates  how working coefficients become the user's; see coefficient_loadings()
#   masses       each row's share of the mean loss
#   groups       NULL, or index_groups()
#   ridge        for each working coefficient, the penalty's second derivative. It is the sum of
#                `scaled_ridge`, which lambda gives, and `smooth_ridge`.
#   typical      for each working coefficient, the size of a typical entry of its column
#   on_limit, held
#                limit_directions(). sandwich_inference() adds them, the `bias_ridge`, and whether
#                the scores are `skewed`, with the `skewed_rows` of the tail that makes them so.
#   settings     the model's
#   point        the solution; see new_point()
#
# `model` is a fit, or a solution joined with its settings.
working_rows <- function(design, model) {
  work <- bare_rows(design, model)
  basis <- working_basis(work$design, work$settings)
  classes <- class_contrasts(predictor_width(work$design))
  size <- length(basis$kept) * ncol(classes)
  check_matrix_size(size, size, "The covariance matrix", "Use lrisk_boot().")
  factors <- c(if (basis$intercept) 1, basis$factors)
  strengths <- model$lambda * (1 - model$l1_ratio) * basis$shares[basis$kept]
  scaled_ridge <- rep(strengths * (factors * basis$scales[basis$kept])^2, ncol(classes))
  smooth_ridge <- rep_len(working_ridge(basis, model$spectrum), size)
  c(work, list(
    basis = basis, columns = working_columns(work$design$x, basis, model$control),
    coordinates = basis_coordinates(basis, classes),
    ridge = scaled_ridge + smooth_ridge, scaled_ridge = scaled_ridge, smooth_ridge = smooth_ridge,
    typical = rep(column_magnitudes(basis)$typical, ncol(classes)),
    tail_units = tail_rows(outcome_fit(model))
  ))
}

# The part of working_rows() that does not look at the columns.
bare_rows <- function(design, model) {
  design <- outcome_design(design)
  model <- outcome_fit(model)
  active <- active_rows(design$weights)
  places <- if (!is.null(active)) which(active)
  if (!is.null(places)) design <- design_rows(design, places)
  groups <- if (!is.null(design$groups)) {
    index_groups(design$groups, design$weights, design$group_weights)
  }
  own <- function(values) if (is.null(places)) values else take_rows(values, places)
  list(
    design = design, places = places, groups = groups,
    masses = if (is.null(groups)) {
      masses_of(design$weights, length(design$y))
    } else {
      groups$mass[groups$codes] * groups$shares
    },
    settings = replace(unclass(model)[setting_names], "loss", list(design$loss)),
    point = new_point(
      model$coefficients, own(model$linear_predictors), own(model$losses), own(model$risk_weights)
    )
  )
}

has_equal_masses <- function(work) {
  is.null(work$design$weights) && is.null(work$groups)
}

# Nearly collinear columns are whitened in a copy, so that their cross-products lose no digits.
# Workers make that copy of their own rows.
working_columns <- function(x, basis, control) {
  columns <- list(x = x, basis = basis, control = control)
  if (is.null(basis$transform) || is_remote(x)) {
    return(columns)
  }
  n <- nrow(x)
  rows <- row_vectors(columns, seq_len(n), rep(1, n))
  plain_columns(vector_products(rows, whole_transform(basis)), control)
}

whole_transform <- function(basis) {
  transform <- diag(length(basis$kept))
  free <- seq_len(basis$free)
  if (!is.null(basis$transform)) transform[free, free] <- basis$transform
  transform
}

# Multinomial coefficients sum to 0 over the k classes, so they have k - 1 orthonormal coordinates.
class_contrasts <- function(k) {
  if (k == 1L) {
    return(matrix(1))
  }
  helmert <- unname(stats::contr.helmert(k))
  sweep(helmert, 2L, sqrt(colSums(helmert^2)), "/")
}

# Coordinates take a row x of the model matrix, without its aliased columns, to the working columns:
# (x - centre) %*% transform. Working coefficients run through those for each of the `classes`.
basis_coordinates <- function(basis, classes) {
  kept <- setdiff(seq_along(basis$shares), basis$aliased)
  places <- match(basis$kept, kept)
  transform <- matrix(0, length(kept), length(places))
  transform[places, ] <- c(if (basis$intercept) 1, basis$factors) * whole_transform(basis)
  centre <- if (basis$intercept) replace(numeric(length(kept)), places[-1L], basis$centres)
  list(kept = kept, centre = centre, transform = transform, classes = classes)
}

# The coefficients that are not aliased, as they are.
plain_coordinates <- function(model) {
  b <- as.matrix(model$coefficients)
  kept <- which(!is.na(b[, 1L]))
  list(kept = kept, centre = NULL, transform = diag(length(kept)), classes = diag(ncol(b)))
}

# The first column is the intercept's.
to_coordinates <- function(x, coordinates) {
  if (!is.null(coordinates$centre)) x <- x - tcrossprod(x[, 1L], coordinates$centre)
  x %*% coordinates$transform
}

# The coefficients that are not aliased are this matrix times the working ones.
coefficient_loadings <- function(coordinates) {
  # This is to_coordinates() of the identity matrix.
  loadings <- coordinates$transform
  if (!is.null(coordinates$centre)) {
    loadings[1L, ] <- loadings[1L, ] - drop(coordinates$centre %*% loadings)
  }
  if (length(coordinates$classes) == 1L) loadings else coordinates$classes %x% loadings
}

# Its inverse: a column of working coefficients for each of the user's that is not aliased.
working_loadings <- function(work) {
  coordinates <- work$coordinates
  units <- diag(length(work$design$names))[, coordinates$kept, drop = FALSE]
  t(coordinates$classes) %x% matrix(working_coefficients(work$basis, units), ncol = ncol(units))
}

# The given rows of the model matrix with its intercept, and the columns `kept` of that.
dense_columns <- function(design, rows, kept) {
  if (design$intercept != "implicit") {
    return(unname(as.matrix(design$x[rows, kept, drop = FALSE])))
  }
  cbind(rep(1, length(rows)), unname(as.matrix(design$x[rows, kept[-1L] - 1L, drop = FALSE])))
}

# A point's working coefficients, but for a constant in the intercept.
working_point <- function(work, point) {
  b <- matrix(working_coefficients(work$basis, point$coefficients), length(work$basis$kept))
  c(b %*% work$coordinates$classes)
}

# The working columns of all rows, as vectors with these factors.
all_rows <- function(work, factors = rep(1, length(work$masses))) {
  row_vectors(work$columns, seq_along(work$masses), factors)
}

# For each of the working rows, the row of the `model` that it comes from.
source_rows <- function(model, work) {
  if (!is.null(model[["counts"]])) {
    index_outcomes(model)$rows
  } else if (is.null(work$places)) {
    seq_along(work$masses)
  } else {
    work$places
  }
}
