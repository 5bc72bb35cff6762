# What is particular to a shortfall in inference. Two steps are treated as the fit of the second.

# The design whose equations the coefficients solve.
estimating_design <- function(fit, env) {
  design <- fit_design(fit, env)
  if (is_shortfall(fit)) adjusted_design(design, fit, fit) else design
}

is_rockafellar <- function(model) {
  is_shortfall(model) && model$method == "rockafellar"
}

# The rows in a shortfall's tail, for each of `count` coefficients.
tail_rows_each <- function(model, count) {
  tail_share(model) * effective_rows(masses_of(model$weights, length(model$y))) / count
}

# Why `count` coefficients have no standard errors, or unreliable ones; NULL if the tail has more
# than `needed` rows for each.
thin_shortfall <- function(model, count, needed) {
  if (!is_shortfall(model) || tail_rows_each(model, count) > needed) {
    return(NULL)
  }
  paste0(
    "The tail holds about ", count_of(round(tail_rows_each(model, 1), 1L), "row"), " for ",
    count_of(count, "coefficient"), ", so the standard errors are ",
    if (needed < 2) "missing" else "unreliable", ". Use a wider tail, fewer terms or more rows."
  )
}

# As sandwich_inference(). It also has each row's `errors`, in working coordinates.
rockafellar_inference <- function(design, model, cluster = NULL) {
  rows <- positive_rows(model)
  design <- active_design(design)
  columns <- whitened_columns(design, model$coefficients)
  residuals <- tail_sign(model) * (design$y - model$linear_predictors[rows])
  errors <- tail_sign(model) * rockafellar_errors(
    centred_slopes(columns), residuals, columns$masses, averaged_superquantiles(tail_share(model)),
    superquantile(1 - tail_share(model))
  )
  clusters <- if (!is.null(cluster)) {
    unit_clusters(cluster, model, list(design = design, places = rows))
  }
  sums <- if (is.null(clusters)) errors else rowsum(errors, clusters)
  obstacles <- inference_obstacles(model)
  list(
    basis = columns$basis, method = "plain", free = matrix(0, ncol(errors), 0L), errors = errors,
    covariance = if (length(obstacles) == 0L && !anyNA(errors)) crossprod(sums) *
      cluster_factor(clusters),
    clusters = clusters, problems = if (length(obstacles) > 0L) {
      obstacles
    } else {
      c(lrisk_thin_tail = thin_shortfall(model, ncol(errors), reliable_tail_rows - 1e-6))
    }
  )
}

# As fit_sandwich(). The scores are the influence values, so the bread is the identity.
rockafellar_sandwich <- function(fit, env, sandwich) {
  inference <- rockafellar_inference(fit_design(fit, env), fit)
  warn_problems(inference$problems)
  if (!is.null(inference$covariance)) {
    sandwich$scores[] <- 0
    sandwich$scores[positive_rows(fit), ] <- nrow(sandwich$scores) *
      tcrossprod(inference$errors, coefficient_loadings(inference$basis))
    sandwich$bread[] <- diag(nrow(sandwich$bread))
  }
  sandwich
}
