# The interval of a score test.

# A limit is sought up to this many rough standard errors away, and is infinite past that.
max_limit_distance <- 1e4
# The relative precision of a limit's distance from the estimate.
limit_precision <- 0.01

# The values nearest to the estimate, on either side, that a test of one combination rejects.
score_ends <- function(hypothesis, inference, level) {
  critical <- stats::qnorm((1 + level) / 2)
  vapply(c(-1, 1), function(side) {
    test <- score_test(hypothesis, inference)
    # The root of the statistic is about proportional to the distance, so this is about linear.
    excess <- function(log_distance) {
      z <- sqrt(test$at(hypothesis$estimate + side * test$scale * exp(log_distance)))
      log(min(max(z / critical, 1 / 4), 4))
    }
    hypothesis$estimate + side * test$scale * exp(find_crossing(excess, log(critical)))
  }, 0)
}

# Where the `excess` of score_ends() passes 0. The search steps from `start` until it is crossed.
find_crossing <- function(excess, start) {
  last <- c(at = start, value = excess(start))
  overshoot <- 1.2
  while (abs(last[["value"]]) > limit_precision) {
    if (last[["at"]] == log(max_limit_distance)) {
      return(Inf)
    }
    at <- min(last[["at"]] - overshoot * last[["value"]], log(max_limit_distance))
    now <- c(at = at, value = excess(at))
    if (now[["value"]] * last[["value"]] < 0) {
      ends <- if (at > last[["at"]]) cbind(last, now) else cbind(now, last)
      return(stats::uniroot(
        excess, ends["at", ], f.lower = ends["value", 1L], f.upper = ends["value", 2L],
        tol = 2 * limit_precision
      )$root)
    }
    last <- now
    overshoot <- 1.5 * overshoot
  }
  last[["at"]]
}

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
# This share of the pooled variance stands in where no tested row has a score.
least_pooled_share <- 1e-6

# Where most rows have weight, a few dozen that lack the rare large scores have many small ones of
# one sign, and look sure. So their spread is raised this share of the way to the pooled one. A thin
# tail has too few scores for that to happen.
broad_pooled_share <- 0.25
thin_tail <- 0.25

floor_share <- function(units, work) {
  # A shortfall's scores are the extreme case: all are alike and negative but for the exceedances.
  if (work$skewed) {
    return(pooling_share(units))
  }
  weighted <- mean(spectrum_weights(work$settings$spectrum, 100L) > 1e-12)
  if (weighted > thin_tail) broad_pooled_share * pooling_share(units) else 0
}

# Skewed scores of a few units understate their own variance. This makes up for it about as
# Student's t would with 20 more degrees of freedom than `units`, as resampled surveys need.
small_sample_factor <- function(units, combinations) {
  1 + 2.5 / (combinations * (units + 20))
}

#' The score statistic, as a function of the hypothesised values
#'
#' @inheritParams restricted_fits
#' @return A list of `at`, that function, and `scale`, a rough standard error for each combination.
#' @noRd
score_test <- function(hypothesis, inference) {
  loadings <- hypothesis$loadings
  scale <- sqrt(pmax(rowSums((loadings %*% inference$pooled$covariance) * loadings), 0))
  fits <- restricted_fits(hypothesis, inference)
  units <- joint_effective_units(loadings, inference)
  inflation <- small_sample_factor(units, nrow(loadings))
  share <- floor_share(units, inference$work)
  at <- function(value) {
    distance <- hypothesis$estimate - value
    if (all(abs(distance) <= negligible_distance * scale)) {
      return(0)
    }
    point <- fits(value)
    if (is.null(point)) {
      return(Inf)
    }
    found <- score_statistics(point, loadings, inference, share)
    distant <- min(found$pooled, wald_statistic(distance, loadings, inference), na.rm = TRUE)
    max(found$own / inflation, distant_statistic_share * distant)
  }
  list(at = at, scale = scale)
}

# The squared gradient at a point, against the units' `own` spread and against the `pooled` one.
# Where the first is the lower, it is raised by this `share` of the difference.
score_statistics <- function(point, loadings, inference, share) {
  work <- inference$work
  if (is_nonsmooth(work$design$loss)) point$slopes <- balance_kink(point, loadings, work)
  parts <- linearise(work, point)
  directions <- efficient_directions(loadings, parts$hessian, work$typical)
  slopes <- point$weights[parts$rows] * parts$derivatives$slopes
  gradient <- crossprod(directions, objective_gradient(work, point, parts$rows, slopes))
  pooled <- crossprod(directions, inference$pooled$meat %*% directions)
  spreads <- score_spreads(parts, directions, gradient, inference)
  # With few rows the first spread makes the test a little liberal at 5%, and the second at much
  # smaller levels. Their mean does neither.
  own <- (spreads$null + spreads$jackknife) / 2 + least_pooled_share * pooled
  if (share > 0) own <- raise_variance(own, pooled, 0, function(directions) share)
  lapply(list(own = own, pooled = pooled), function(variance) {
    sum(crossprod(pseudo_inverse(variance, 0)$root, gradient)^2)
  })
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

# Where one unit is all of a direction, leaving it out leaves nothing to divide by.
max_jackknife_leverage <- 0.999

# Two estimates of the variance of the `gradient` along the `directions`. The `null` one squares the
# units' scores. The `jackknife` first takes from each what the other units would have it be, were
# the hypothesis let go.
score_spreads <- function(parts, directions, gradient, inference) {
  work <- inference$work
  clusters <- inference$clusters
  grouped <- has_sampled_groups(work$design)
  sets <- independent_scores(parts, work, clusters)
  check_matrix_size(length(sets[[1L]]$rows), ncol(directions), "The scores", "Use lrisk_boot().")
  products <- lapply(sets, vector_products, directions)
  scores <- products[[1L]]
  root <- pseudo_inverse(crossprod(directions, parts$hessian %*% directions), 0)$root
  step <- root %*% crossprod(root, gradient)
  # For each unit: its leverage, and its part of the Hessian times the step.
  shares <- function(roots, of_rows) {
    units <- if (of_rows && grouped) work$groups$codes[roots$rows] else roots$rows
    units <- if (is.null(clusters)) findInterval(units, parts$scores$rows) else clusters[units]
    z <- vector_products(roots, directions)
    sums <- matrix(0, nrow(scores), ncol(z) + 1L)
    values <- cbind(rowSums((z %*% root)^2), z * drop(z %*% step))
    sums[unique(units), ] <- rowsum(values, units, reorder = FALSE)
    sums
  }
  sums <- Reduce(`+`, c(
    lapply(parts$curvature_roots, shares, TRUE), lapply(parts$rank_roots, shares, FALSE)
  ))
  frequencies <- if (is.null(clusters)) listed_frequencies(parts$scores, work)
  if (is.null(frequencies)) frequencies <- 1
  # A unit of many rows spreads its leverage over all of the directions.
  spread <- if (is.null(clusters) && !grouped) frequencies else ncol(directions)
  residuals <- (scores - sums[, -1L, drop = FALSE] / sqrt(frequencies)) /
    (1 - pmin(sums[, 1L] / spread, max_jackknife_leverage))
  rest <- Reduce(`+`, lapply(products[-1L], crossprod), 0)
  lapply(list(null = scores, jackknife = residuals), function(x) {
    (crossprod(x) + rest) * cluster_factor(clusters)
  })
}
