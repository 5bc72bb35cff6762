# The two halves of the sandwich. The coefficients solve sum_i q_i g_i + penalty gradient = 0, with
# g_i the gradient of row i's loss. To first order their error is -hessian^-1 sum_i score_i.
#
# `model` is a fit, or a solution joined with its settings. For binomial counts, the rows below are
# the outcomes. The result holds:
#   rows       the rows of positive weight, by increasing loss
#   scores     a row for each of them, or for each group; the columns sum to 0
#   hessian    the derivative of the equations: `curvature` plus the rank term
#   curvature  its part at fixed weights q, with the ridge penalty
#   basis      the coordinates of all three; see sandwich_basis()
#   discrete   whether the rank term is in doubt, since the losses take few values
#   thin_terms the terms that have a level with few rows in the tail
# and the `frequencies`: how many independent units have an equal part in each score.
sandwich_parts <- function(design, model) {
  design <- outcome_design(design)
  model <- outcome_fit(model)
  rows <- if (is.null(design$weights)) seq_along(design$y) else which(design$weights > 0)
  rows <- rows[order(model$losses[rows])]
  masses <- masses_of(design$weights[rows], length(rows))
  frequencies <- frequencies_of(design, length(design$y))[rows]
  q <- model$risk_weights[rows]
  kept <- estimated_columns(model)
  classes <- class_contrasts(link_columns(design))
  size <- length(kept) * ncol(classes)
  check_matrix_size(max(length(rows), size), size, "The scores", "Use lrisk_boot().")

  x <- dense_columns(design, rows, kept)
  thin <- if (!is_mean(model$spectrum)) {
    thin_terms(x, q, design$terms[kept], design$groups[rows], frequencies)
  }
  loss <- loss_derivatives(design, model, rows, masses, classes)
  # A row far out where the loss is flat has no say in the fit, so it has none in the coordinates.
  say <- if (is_residual_loss(design$loss)) masses else masses_of(masses * loss$curvatures)
  centre <- if (design$intercept != "none") c(0, drop(say %*% x)[-1L])
  x <- centre_columns(x, centre)
  ridge <- ridge_strengths(design, model)[kept]
  basis <- sandwich_basis(x, say, ridge * penalty_scales(model, kept)^2, centre, kept, classes)
  shifts <- if (model$standardize && any(ridge > 0)) scale_scores(x, masses, ridge, model, basis)
  x <- x %*% basis$transform
  curvature <- loss_curvature(x, loss) + diag(ncol(classes)) %x% basis$penalty

  # From here on only the units of risk matter: their losses, masses, weights and gradients.
  gradient <- function(units, j) {
    loss$first[units, (j - 1L) %/% ncol(x) + 1L] * x[units, (j - 1L) %% ncol(x) + 1L]
  }
  if (is.null(design$groups)) {
    ranked <- rank_parts(model$losses[rows], masses, q, gradient, size, model, frequencies)
  } else {
    ranked <- group_rank_parts(design, rows, gradient, size, model)
    if (!is.null(shifts)) shifts <- rowsum(shifts, ranked$places)
    frequencies <- 1
  }
  list(
    rows = rows, scores = if (is.null(shifts)) ranked$scores else ranked$scores + shifts,
    frequencies = frequencies, hessian = curvature + ranked$hessian, curvature = curvature,
    basis = with_left_out_columns(basis, model),
    discrete = ranked$discrete && !is_perfect(design, model, rows),
    thin_terms = thin
  )
}

# A term has levels if its columns take at most one more distinct row than there are of them.
thin_terms <- function(x, q, terms, groups = NULL, frequencies = 1) {
  probes <- unique(round(seq(1, nrow(x), length.out = 200L)))
  Filter(function(term) {
    columns <- which(terms == term)
    keys <- function(rows) drop(x[rows, columns, drop = FALSE] %*% cos(columns))
    has_levels <- function(keys) length(unique(keys)) <= length(columns) + 1L
    if (!has_levels(keys(probes)) || !has_levels(keys(TRUE))) {
      return(FALSE)
    }
    # A group's rows of one level count as one unit.
    own <- keys(TRUE)
    pooled <- if (is.null(groups)) q / frequencies else sums_within(q, match(own, own), groups)
    sums <- rowsum(cbind(q, q * pooled), own)
    any(sums[, 1L]^2 < 9.999 * sums[, 2L])
  }, unique(terms))
}

# Whether the residuals are all rounding error.
is_perfect <- function(design, model, rows) {
  y <- design$y[rows]
  is_residual_loss(design$loss) &&
    max(abs(y - model$linear_predictors[rows])) <= 1e-13 * max(abs(y))
}

# The given rows of the model matrix with its intercept, and the columns `kept` of that.
dense_columns <- function(design, rows, kept) {
  if (design$intercept != "implicit") {
    return(unname(as.matrix(design$x[rows, kept, drop = FALSE])))
  }
  cbind(rep(1, length(rows)), unname(as.matrix(design$x[rows, kept[-1L] - 1L, drop = FALSE])))
}

# Multinomial coefficients sum to 0 over the k classes, so they have k - 1 orthonormal coordinates.
class_contrasts <- function(k) {
  if (k == 1L) {
    return(matrix(1))
  }
  helmert <- unname(stats::contr.helmert(k))
  sweep(helmert, 2L, sqrt(colSums(helmert^2)), "/")
}

# lambda times each coefficient's penalty factor.
penalty_strengths <- function(design, model) {
  slopes <- seq_along(design$names) > (design$intercept != "none")
  model$lambda * if (is.null(model$penalty_factor)) slopes else unname(model$penalty_factor)
}

ridge_strengths <- function(design, model) {
  (1 - model$l1_ratio) * penalty_strengths(design, model)
}

# A constant column has no scale. The penalty holds its coefficient at 0, as it would with any.
penalty_scales <- function(model, kept) {
  scales <- unname(model$scales[kept])
  if (model$lambda > 0) replace(scales, scales == 0, 1) else numeric(length(kept))
}

# Centred and whitened columns, in which shifted, scaled or nearly collinear data loses no digits.
# The coefficients `kept` are coefficient_loadings() times the working ones, which run through the
# columns for each of the `classes` in turn. Any invertible `transform` gives the same results.
sandwich_basis <- function(x, masses, penalty, centre, kept, classes) {
  gram <- crossprod(sqrt(masses) * x)
  diag(gram) <- diag(gram) * (1 + 1e-12) + penalty + (diag(gram) == 0)
  transform <- backsolve(chol(gram), diag(ncol(x)))
  list(
    kept = kept, centre = centre, transform = transform, classes = classes,
    penalty = crossprod(sqrt(penalty) * transform)
  )
}

# The first column is the intercept's.
centre_columns <- function(x, centre) {
  if (is.null(centre)) x else x - tcrossprod(x[, 1L], centre)
}

to_basis <- function(x, basis) {
  centre_columns(x, basis$centre) %*% basis$transform
}

coefficient_loadings <- function(basis) {
  basis$classes %x% to_basis(diag(length(basis$kept)), basis)
}

# A standardised ridge penalty depends on the rows too, through the variance of each column.
scale_scores <- function(x, masses, ridge, model, basis) {
  squares <- sweep(x, 2L, drop(masses %*% x))^2
  squares <- masses * sweep(squares, 2L, drop(masses %*% squares))
  pull <- ridge * as.matrix(model$coefficients)[basis$kept, , drop = FALSE] %*% basis$classes
  do.call(cbind, lapply(seq_len(ncol(pull)), function(a) squares %*% (pull[, a] * basis$transform)))
}
