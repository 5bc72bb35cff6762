# An inference is what is known of the error of a fit's coefficients:
#   coordinates the working coordinates; see basis_coordinates()
#   covariance  in those coordinates, or NULL where there is none
#   bias        absent, or what smooth terms add to that; see error_covariance()
#   free        a column for each direction in which the coefficients are not determined
#   problems    messages on why it may not hold, each named by the class of its warning
#   method      "plain", "corrected", "given", or "auto" or "score" where score tests may be used
#   baseline    absent, or the covariance that score tests assume, which `covariance` exceeds for
#               dependence or bias; see design_effect()
#   drawn       absent, or the part of `covariance` that is due to random effects
#   untested    absent, or why there are no tests; see withheld_tests()
# A sandwich also has its `work`, `parts`, `inverse`, `meat` and `clusters`, and unless it is of a
# plain mean its `high_leverage`; see effective_units().

inference_methods <- c("auto", "corrected", "score", "plain")

# `vcov`, `method` and `cluster` are the user's arguments, and `env` is as for fit_design().
# `for_limits` says whether the coefficients' confidence limits are wanted.
fit_inference <- function(fit, vcov = NULL, env = parent.frame(), method = "auto", cluster = NULL,
                          for_limits = FALSE) {
  fit <- check_model(fit, "object")
  method <- check_choice(method, "method", inference_methods)
  if (for_limits && method == "auto" && is.null(vcov) && has_only_limits(fit)) {
    return(collapsed_inference(fit, env, cluster))
  }
  inference <- if (is.null(vcov)) {
    own_inference(fit, env, method, cluster)
  } else {
    given_inference(fit, vcov, env, method, cluster)
  }
  if (method == "auto") inference$untested <- why_untested(fit, inference)
  inference
}

# The package's own inference. Without `cluster`, it allows for time if the rows are `dependent`.
own_inference <- function(fit, env, method, cluster = NULL, dependent = is_time_series(fit)) {
  if (is_table_fit(fit)) {
    return(table_inference(fit, method, cluster))
  }
  fit <- if (is.null(cluster)) with_available_rows(fit, env) else with_rows(fit, env)
  if (!is.null(cluster)) cluster <- check_clusters(cluster, fit)
  if (!method %in% c("auto", "plain")) check_supports(fit, "corrected_tests")
  estimator <- estimator_of(fit)
  dependent <- dependent && is.null(cluster) && method != "plain"
  infer <- function(design, model, method) {
    inference <- sandwich_inference(design, model, method, cluster)
    if (dependent) inference <- with_autocorrelation(inference, model)
    inference
  }
  if (!is.null(estimator$influence)) {
    influence_inference(fit_design(fit, env), fit, cluster, dependent)
  } else if (!is.null(estimator$reweight) && has_rows(fit)) {
    reweighted_inference(fit, fit_design(fit, env), infer)
  } else {
    infer(estimator$equations(fit_design(fit, env), fit), fit, method)
  }
}

# The inference of a fit that has no sandwich: that of the mean fit to the rows that are no
# outliers. That is centred elsewhere, so the distance between the two counts as a bias. `infer` is
# a function of a design, a model and a method.
reweighted_inference <- function(fit, design, infer) {
  reweighted <- estimator_of(fit)$reweight(design, fit, fit_settings(fit))
  if (is.null(reweighted)) {
    return(infer(design, fit, "plain"))
  }
  model <- replace(fit, names(reweighted$changes), reweighted$changes)
  inference <- infer(reweighted$design, model, "corrected")
  if (!is.null(inference$covariance)) {
    work <- inference$work
    own <- new_point(fit$coefficients, NULL, NULL, NULL)
    distance <- working_point(work, list(coefficients = own$coefficients - work$point$coefficients))
    df <- max(length(work$masses) - length(distance), 1)
    inference$covariance <- inference$covariance * student_widening(df)^2 + tcrossprod(distance)
    # The corrections of the sandwich are all that is wanted of the leverages.
    inference[c("high_leverage", "outliers")] <- list(NULL, reweighted$outliers)
  }
  inference
}

warn_problems <- function(problems) {
  for (i in seq_along(problems)) warn(problems[[i]], c(names(problems)[i], "lrisk_inference"))
}

# Least squares and generalised linear models have the sandwich that other packages give them.
is_smooth_mean <- function(model) {
  is_mean(model$spectrum) && !is_nonsmooth(model$loss) && !has_skewed_scores(model)
}

has_skewed_scores <- function(model) {
  !is.null(estimator_of(model)$tail_rows)
}

# `design` is evaluated only if standard errors exist. `cluster` is NULL or labels the rows.
sandwich_inference <- function(design, model, method = "auto", cluster = NULL) {
  is_default <- method == "auto"
  if (is_default && is_smooth_mean(model)) method <- "plain"
  obstacles <- inference_obstacles(model)
  work <- if (length(obstacles) == 0L && free_coefficients(model) > 0L) working_rows(design, model)
  if (length(work$ridge) == 0L) {
    return(list(
      coordinates = plain_coordinates(model), covariance = NULL, free = NULL, problems = obstacles,
      method = "plain"
    ))
  }
  work$skewed <- has_skewed_scores(model)
  if (work$skewed) work$skewed_rows <- estimator_of(model)$tail_rows(model)
  work$bias_ridge <- bias_ridge(work, model)
  parts <- linearise(work)
  work[c("on_limit", "held")] <- limit_directions(model, work, parts, is_default)
  inverse <- invert_hessian(parts, work)
  inference <- list(
    coordinates = work$coordinates, covariance = NULL, free = inverse$free, problems = NULL,
    method = method, work = work, parts = parts, inverse = inverse,
    clusters = if (!is.null(cluster)) unit_clusters(cluster, model, work), high_leverage = NULL
  )
  inference$problems <- inference_caveats(model, inference)
  inference <- with_covariance(inference, measured = method != "plain" || !is_smooth_mean(model))
  if (is_default) with_smoothing_bias(inference, model) else inference
}

# Adds the `covariance` and, if they are to be `measured`, the `high_leverage`. The corrected
# sandwich divides each score by one less its leverage, and then raises what few rows carry to the
# pooled one.
with_covariance <- function(inference, measured) {
  work <- inference$work
  parts <- inference$parts
  corrected <- inference$method != "plain"
  leverage <- if (measured) hessian_leverage(parts, work, inference$inverse$root)
  scales <- if (corrected) 1 / (1 - leverage$values)
  scores <- independent_scores(parts, work, inference$clusters, scales)
  meat <- total_gram(scores) * cluster_factor(inference$clusters)
  bread <- inference$inverse$inverse
  inference$meat <- meat
  inference$covariance <- bread %*% meat %*% bread
  inference$bias <- smoothing_bias(inference, work$bias_ridge)
  if (!measured) {
    return(inference)
  }
  inference$high_leverage <- list(leverage$high_leverage)
  # A tie of fixed groups adds the losses' own noise to the scores, which no score test would mend.
  if (!has_fixed_groups(work$design)) {
    inference$high_leverage[[2L]] <- score_leverage(scores[[1L]], meat, work, inference$clusters)
  }
  if (corrected && needs_pooling(inference)) {
    inference <- with_pooled_sandwich(inference)
    inference$covariance <- raise_variance(
      inference$covariance, inference$pooled$covariance, 0,
      function(directions) pooling_share(count_effective_units(t(directions), inference))
    )
  }
  inference
}

# pseudo_inverse() of the Hessian, with the `free` directions. Under a strictly convex loss, those
# are the ones that no row with weight sees.
invert_hessian <- function(parts, work) {
  inverse <- unheld_inverse(parts$hessian, work)
  free <- inverse$flat
  if (!has_linear_tails(work$design$loss) && !identical(parts$curvature, parts$hessian)) {
    free <- cbind(unheld_inverse(parts$curvature, work)$flat, free)
  }
  inverse$free <- free * rep(1 / sqrt(colSums(free^2)), each = nrow(free))
  inverse
}

# Whether each linear combination of the working coefficients has a standard error.
is_determined <- function(loadings, inference) {
  if (is.null(inference$covariance)) {
    return(logical(nrow(loadings)))
  }
  rowSums((loadings %*% inference$free)^2) <= 1e-12 * rowSums(loadings^2) &
    !is_held(loadings, inference)
}

combination_errors <- function(loadings, inference) {
  known <- which(is_determined(loadings, inference))
  se <- rep(NA_real_, nrow(loadings))
  if (length(known) > 0L) {
    loadings <- loadings[known, , drop = FALSE]
    se[known] <- sqrt(pmax(rowSums((loadings %*% error_covariance(inference)) * loadings), 0))
  }
  se
}

coefficient_covariance <- function(inference, model) {
  b <- flat_coefficients(model)
  covariance <- matrix(NA_real_, length(b), length(b), dimnames = list(names(b), names(b)))
  loadings <- coefficient_loadings(inference$coordinates)
  known <- is_determined(loadings, inference)
  if (any(known)) {
    loadings <- loadings[known, , drop = FALSE]
    product <- loadings %*% tcrossprod(error_covariance(inference), loadings)
    diag(product) <- pmax(diag(product), 0)
    places <- which(!is.na(b))[known]
    covariance[places, places] <- (product + t(product)) / 2
  }
  covariance
}

# The sandwich of independent units, without any correction.
plain_sandwich <- function(inference) {
  bread <- inference$inverse$inverse
  bread %*% total_gram(independent_scores(inference$parts, inference$work)) %*% bread
}
