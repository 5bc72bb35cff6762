# Inference for an estimator that gives each row's influence, in place of estimating equations.

# As sandwich_inference(). It also has each row's `errors`, in working coordinates.
influence_inference <- function(design, fit, cluster = NULL, dependent = FALSE) {
  influence <- estimator_of(fit)$influence(design, fit)
  errors <- influence$errors
  clusters <- if (!is.null(cluster)) {
    unit_clusters(cluster, fit, list(design = design, places = positive_rows(fit)))
  }
  sums <- if (is.null(clusters)) errors else rowsum(errors, clusters)
  obstacles <- inference_obstacles(fit)
  is_known <- length(obstacles) == 0L && !anyNA(errors)
  covariance <- if (is_known) crossprod(sums) * cluster_factor(clusters)
  if (is_known && dependent) {
    coordinates <- influence$coordinates
    x <- to_coordinates(dense_columns(design, positive_rows(fit), coordinates$kept), coordinates)
    runs <- time_runs(seq_len(nrow(x)))
    columns <- list(matrix_vectors(x, fit$control))
    tail <- estimator_of(fit)$tail_rows(fit)
    dependence <- measure_dependence(rowsum(errors, runs), covariance, columns, runs, tail)
    covariance <- long_run_covariance(covariance, dependence)
  }
  list(
    coordinates = influence$coordinates, method = "plain", free = matrix(0, ncol(errors), 0L),
    errors = errors, covariance = covariance, clusters = clusters, in_time = dependent,
    problems = if (length(obstacles) > 0L) obstacles else thin_tail_caveat(fit, ncol(errors))
  )
}

# Fills in the `sandwich` of fit_sandwich(). The scores are the influence values, so the bread is
# the identity.
influence_sandwich <- function(fit, env, sandwich) {
  inference <- influence_inference(fit_design(fit, env), fit)
  warn_problems(inference$problems)
  if (!is.null(inference$covariance)) {
    sandwich$scores[] <- 0
    sandwich$scores[positive_rows(fit), ] <- nrow(sandwich$scores) *
      tcrossprod(inference$errors, coefficient_loadings(inference$coordinates))
    sandwich$bread[] <- diag(nrow(sandwich$bread))
  }
  sandwich
}
