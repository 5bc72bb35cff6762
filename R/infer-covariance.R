# An inference is what is known of the error of a fit's coefficients:
#   coordinates the working coordinates; see basis_coordinates()
#   covariance  in those coordinates, or NULL where there is none
#   bias        absent, or what smooth terms add to that; see error_covariance()
#   free        a column for each direction in which the coefficients are not determined
#   problems    messages on why it may not hold, each named by the class of its warning
#   method      "plain", "corrected", "given", or "auto" or "score" where score tests may be used
# A sandwich also has its `work`, `parts`, `inverse` and `clusters`, and unless it is of a plain
# mean its `high_leverage`; see effective_units().

inference_methods <- c("auto", "corrected", "score", "plain")

# `vcov`, `method` and `cluster` are the user's arguments, and `env` is as for fit_design().
fit_inference <- function(fit, vcov = NULL, env = parent.frame(), method = "auto", cluster = NULL) {
  fit <- check_model(fit, "object")
  method <- check_choice(method, "method", inference_methods)
  if (is.null(vcov)) {
    fit <- if (is.null(cluster)) with_available_rows(fit, env) else with_rows(fit, env)
    if (!is.null(cluster)) cluster <- check_clusters(cluster, fit)
    if (!method %in% c("auto", "plain")) check_supports(fit, "corrected_tests")
    estimator <- estimator_of(fit)
    if (!is.null(estimator$influence)) {
      return(influence_inference(fit_design(fit, env), fit, cluster))
    }
    return(sandwich_inference(estimator$equations(fit_design(fit, env), fit), fit, method, cluster))
  }
  if (method != "auto" || !is.null(cluster)) {
    abort_argument("`vcov` replaces the package's own methods. Leave out `method` and `cluster`.")
  }
  given_inference(fit, vcov)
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
  if (method == "auto" && is_smooth_mean(model)) method <- "plain"
  obstacles <- inference_obstacles(model)
  work <- if (length(obstacles) == 0L && free_coefficients(model) > 0L) working_rows(design, model)
  if (length(work$ridge) == 0L) {
    return(list(
      coordinates = plain_coordinates(model), covariance = NULL, free = NULL, problems = obstacles,
      method = "plain"
    ))
  }
  work$skewed <- has_skewed_scores(model)
  work$held <- held_directions(model, work)
  # A score test would refit without the constraints.
  if (binds(model) && method != "plain") method <- "corrected"
  parts <- linearise(work)
  inverse <- invert_hessian(parts, work)
  inference <- list(
    coordinates = work$coordinates, covariance = NULL, free = inverse$free, problems = NULL,
    method = method, work = work, parts = parts, inverse = inverse,
    clusters = if (!is.null(cluster)) unit_clusters(cluster, model, work), high_leverage = NULL
  )
  inference$problems <- inference_caveats(model, inference)
  with_covariance(inference, measured = method != "plain" || !is_smooth_mean(model))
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
  inference$covariance <- bread %*% meat %*% bread
  inference$bias <- smoothing_bias(inference, meat)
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

# One for each of flat_coefficients().
coefficient_errors <- function(inference, model) {
  b <- flat_coefficients(model)
  replace(b, !is.na(b), combination_errors(coefficient_loadings(inference$coordinates), inference))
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

# A covariance that the user gives in place of the sandwich.

given_inference <- function(fit, vcov) {
  estimable <- !is.na(flat_coefficients(fit))
  covariance <- with_context(covariance_from(fit, vcov), "`vcov` failed", "lrisk_bad_argument")
  covariance <- unname(covariance_part(covariance, fit, estimable))
  if (!all(is.finite(covariance), diag(covariance) >= 0)) {
    abort_argument("`vcov` must be a finite covariance matrix, with no negative variance.")
  }
  list(
    coordinates = plain_coordinates(fit), covariance = covariance,
    free = matrix(0, sum(estimable), 0L), problems = NULL, method = "given"
  )
}

# The matrix that `vcov` stands for. `...` goes to a function.
covariance_from <- function(fit, vcov, ...) {
  if (is.null(vcov)) {
    return(stats::vcov(fit))
  }
  if (is.function(vcov)) vcov <- vcov(fit, ...)
  if (inherits(vcov, "lrisk_boot")) stats::vcov(vcov) else as.matrix(vcov)
}

# The part of a `covariance` for the flat_coefficients() that `wanted` marks. It may have or lack
# the aliased ones.
covariance_part <- function(covariance, fit, wanted) {
  b <- flat_coefficients(fit)
  # A bootstrap of several levels has the coefficients of them all.
  at_level <- paste(fit[["p"]], names(b), sep = ":")
  if (all(at_level %in% rownames(covariance))) {
    covariance <- unname(covariance[at_level, at_level, drop = FALSE])
  }
  held <- if (nrow(covariance) == length(b)) rep(TRUE, length(b)) else !is.na(b)
  if (!is.numeric(covariance) || any(dim(covariance) != sum(held))) {
    abort_argument(
      "`vcov` must be a covariance matrix with a row and a column for ",
      enumerate(names(b)[!is.na(b)]),
      "; the result of lrisk_boot() for this fit; or a function of ",
      "the fit that gives either."
    )
  }
  # A symmetric matrix may be named on one side only.
  sides <- list(rownames(covariance), colnames(covariance))
  sides[lengths(sides) == 0L] <- list(unlist(sides))
  places <- lapply(sides, function(labels) {
    label_order(labels, names(b)[held], "coefficient", "vcov")[wanted[held]]
  })
  covariance[places[[1L]], places[[2L]], drop = FALSE]
}
