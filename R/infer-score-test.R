# The score test. It fits under the hypothesis, and refers the gradient that is left to the spread
# of the scores there. Unlike a Wald test it needs no estimate of the curvature along the tested
# combinations, which a few rows cannot give. Hypotheses are as in restricted_fits().

# A value within this many standard errors of the estimate is the estimate. The losses may have a
# kink there, whose gradient says nothing.
negligible_distance <- 1e-3
# Far from the estimate, the misfit is most of the scores' spread, and the statistic levels off at
# about the number of rows that carry it. There the lesser of two that keep rising takes over:
# Wald's, and the score's against its pooled variance. They count for this much, so that neither
# decides a test near its critical value.
distant_statistic_share <- 1 / 16

#' The score statistic, as a function of the hypothesised values
#'
#' @inheritParams restricted_fits
#' @return A list of `at`, that function, which is on the scale of a chi-squared; and `scale`, a
#'   rough standard error for each combination.
#' @noRd
score_test <- function(hypothesis, inference) {
  loadings <- hypothesis$loadings
  scale <- sqrt(pmax(rowSums((loadings %*% inference$pooled$covariance) * loadings), 0))
  # Dependence or bias stretches the estimate's error, so a value is tested as if it were that much
  # nearer. A fit that is known, or that holds several classes, serves only the value 0.
  stretch <- sqrt(design_effect(loadings, inference))
  if (stretch > 1) {
    hypothesis$point <- NULL
    if (predictor_width(inference$work$design) > 1L) hypothesis$columns <- NULL
  }
  fits <- restricted_fits(hypothesis, inference)
  reference <- null_reference(loadings, inference)
  at <- function(value) {
    distance <- hypothesis$estimate - value
    if (all(abs(distance) <= negligible_distance * stretch * scale)) {
      return(0)
    }
    point <- fits(if (stretch > 1) hypothesis$estimate - distance / stretch else value)
    if (is.null(point)) {
      return(Inf)
    }
    found <- score_statistics(point, loadings, inference, reference$floor)
    wald <- wald_statistic(distance, loadings, inference)
    distant <- min(found$pooled, wald, na.rm = TRUE)
    divisor <- reference$divisors[[if (distance[1L] > 0) "below" else "above"]]
    max(found$own / divisor, distant_statistic_share * distant)
  }
  list(at = remembering(at), scale = stretch * scale)
}

# `f`, evaluated once for each argument. Searches come back to theirs, and each costs a refit.
remembering <- function(f) {
  known <- list()
  function(x) {
    key <- toString(sprintf("%a", x))
    if (is.null(known[[key]])) known[[key]] <<- f(x)
    known[[key]]
  }
}

# The squared gradient at a point, against the units' `own` spread and against the `pooled` one.
# Where the first is the lower, it is raised by the share `floor` of the difference.
score_statistics <- function(point, loadings, inference, floor) {
  work <- inference$work
  if (is_nonsmooth(work$design$loss)) point$slopes <- balance_kink(point, loadings, work)
  parts <- linearise(work, point)
  directions <- efficient_directions(loadings, parts$hessian, work$typical)
  gradient <- crossprod(directions, linearised_gradient(work, point, parts))
  pooled <- crossprod(directions, inference$pooled$meat %*% directions)
  own <- score_spread(parts, directions, inference)
  own <- (1 - least_pooled_share) * own + least_pooled_share * pooled
  if (floor > 0) own <- raise_variance(own, pooled, 0, function(directions) floor)
  lapply(list(own = own, pooled = pooled), function(variance) {
    sum(crossprod(pseudo_inverse(variance, 0)$root, gradient)^2)
  })
}

# The variance of the gradient along the `directions`: the sum of the units' squared scores. The
# rank term takes a local mean from each. In a small tail that takes much of the gradient itself, so
# the variance is at least that without it. Fixed groups have means of their own, which must stay.
score_spread <- function(parts, directions, inference) {
  spread <- function(parts) {
    sets <- independent_scores(parts, inference$work, inference$clusters)
    check_matrix_size(length(sets[[1L]]$rows), ncol(directions), "The scores", "Use lrisk_boot().")
    squares <- lapply(sets, function(scores) crossprod(vector_products(scores, directions)))
    Reduce(`+`, squares) * cluster_factor(inference$clusters)
  }
  if (has_fixed_groups(inference$work$design)) {
    return(spread(parts))
  }
  uncentred <- list(scores = replace(parts$scores, c("terms", "squares"), list(list(), NULL)))
  raise_variance(spread(parts), spread(uncentred), 0, function(directions) 1)
}

# The gradient at a `point` whose linearise() gave these `parts`.
linearised_gradient <- function(work, point, parts) {
  objective_gradient(work, point, parts$rows, point$weights[parts$rows] * parts$derivatives$slopes)
}

objective_gradient <- function(work, point, rows, weighted_slopes) {
  vector_total(row_vectors(work$columns, rows, weighted_slopes)) +
    work$ridge * working_point(work, point)
}

# A slope for each row. Those on the kink get the least that cancel the gradient which the
# hypothesis leaves free, as they do at the optimum.
balance_kink <- function(point, loadings, work) {
  loss <- work$design$loss
  signs <- residual_signs(work$design$y - point$eta)
  slopes <- kink_slopes(loss, signs)
  rows <- which(signs == 0 & point$weights > 0)
  if (length(rows) == 0L) {
    return(slopes)
  }
  gradient <- objective_gradient(work, point, seq_along(slopes), point$weights * slopes)
  on_kink <- row_vectors(work$columns, rows, rep(1, length(rows)))
  gram <- vector_gram(scale_vectors(on_kink, sqrt(point$weights[rows])))
  step <- restricted_inverse(loadings, gram, work$typical) %*% gradient
  balanced <- slopes[rows] - drop(vector_products(on_kink, step))
  replace(slopes, rows, pmin(pmax(balanced, kink_slopes(loss, 1)), kink_slopes(loss, -1)))
}
