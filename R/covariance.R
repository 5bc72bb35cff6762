# An inference is what is known of the error of a fit's coefficients:
#   basis       the working coordinates; see sandwich_basis()
#   covariance  in those coordinates, or NULL where there is none
#   free        a column for each direction in which the coefficients are not determined
#   problems    messages on why it may not hold, each named by the class of its warning

# `vcov` is the user's own covariance or NULL, and `env` is as for fit_design().
fit_inference <- function(fit, vcov = NULL, env = parent.frame(), quiet = FALSE) {
  check_fit(fit, "object")
  inference <- if (is.null(vcov)) {
    sandwich_inference(fit_design(fit, env), fit)
  } else {
    given_inference(fit, vcov)
  }
  if (!quiet) warn_problems(inference$problems)
  inference
}

warn_problems <- function(problems) {
  for (i in seq_along(problems)) warn(problems[[i]], c(names(problems)[i], "lrisk_inference"))
}

# `design` is evaluated only if standard errors exist.
sandwich_inference <- function(design, model) {
  obstacles <- inference_obstacles(model)
  if (length(obstacles) > 0L || free_coefficients(model) == 0L) {
    return(list(basis = plain_basis(model), covariance = NULL, free = NULL, problems = obstacles))
  }
  parts <- sandwich_parts(design, model)
  inverse <- invert_hessian(parts, model)
  meat <- crossprod(parts$scores / sqrt(parts$frequencies))
  list(
    basis = parts$basis, covariance = inverse$inverse %*% meat %*% inverse$inverse,
    free = inverse$free, problems = inference_caveats(model, parts, inverse)
  )
}

# The pseudo-inverse, and the free directions. Under a strictly convex loss, those are the ones that
# no row with weight sees.
invert_hessian <- function(parts, model) {
  spectral <- function(matrix) {
    parts <- eigen(matrix, symmetric = TRUE)
    c(parts, list(flat = parts$values <= 1e-11 * parts$values[1L]))
  }
  whole <- spectral(parts$hessian)
  seen <- if (has_linear_tails(model$loss)) whole else spectral(parts$curvature)
  vectors <- whole$vectors[, !whole$flat, drop = FALSE]
  list(
    inverse = vectors %*% (t(vectors) / whole$values[!whole$flat]),
    free = cbind(seen$vectors[, seen$flat, drop = FALSE], whole$vectors[, whole$flat, drop = FALSE])
  )
}

# The coefficients that are not aliased, as they are.
plain_basis <- function(model) {
  b <- as.matrix(model$coefficients)
  kept <- which(!is.na(b[, 1L]))
  list(kept = kept, centre = NULL, transform = diag(length(kept)), classes = diag(ncol(b)))
}

given_inference <- function(fit, vcov) {
  if (inherits(vcov, "lrisk_boot")) vcov <- stats::vcov(vcov)
  b <- flat_coefficients(fit)
  if (is.matrix(vcov) && all(dim(vcov) == length(b))) {
    vcov <- vcov[!is.na(b), !is.na(b), drop = FALSE]
  }
  names <- names(b)[!is.na(b)]
  valid <- is.matrix(vcov) && is.numeric(vcov) && all(dim(vcov) == length(names)) &&
    all(is.finite(vcov), diag(vcov) >= 0, rownames(vcov) == names)
  if (!valid) {
    abort_argument(
      "`vcov` must be a finite covariance matrix with a row and a column for ", enumerate(names),
      ", in that order, or the result of lrisk_boot() for this fit."
    )
  }
  list(
    basis = plain_basis(fit), covariance = unname(vcov), free = matrix(0, length(names), 0L),
    problems = NULL
  )
}

# Whether each linear combination of the working coefficients has a standard error.
is_determined <- function(loadings, inference) {
  if (is.null(inference$covariance)) {
    return(logical(nrow(loadings)))
  }
  rowSums((loadings %*% inference$free)^2) <= 1e-12 * rowSums(loadings^2)
}

combination_errors <- function(loadings, inference) {
  known <- which(is_determined(loadings, inference))
  se <- rep(NA_real_, nrow(loadings))
  if (length(known) > 0L) {
    loadings <- loadings[known, , drop = FALSE]
    se[known] <- sqrt(pmax(rowSums((loadings %*% inference$covariance) * loadings), 0))
  }
  se
}

# One for each of flat_coefficients().
coefficient_errors <- function(inference, model) {
  b <- flat_coefficients(model)
  replace(b, !is.na(b), combination_errors(coefficient_loadings(inference$basis), inference))
}

coefficient_covariance <- function(inference, model) {
  b <- flat_coefficients(model)
  covariance <- matrix(NA_real_, length(b), length(b), dimnames = list(names(b), names(b)))
  loadings <- coefficient_loadings(inference$basis)
  known <- is_determined(loadings, inference)
  if (any(known)) {
    loadings <- loadings[known, , drop = FALSE]
    product <- loadings %*% tcrossprod(inference$covariance, loadings)
    diag(product) <- pmax(diag(product), 0)
    places <- which(!is.na(b))[known]
    covariance[places, places] <- (product + t(product)) / 2
  }
  covariance
}

# The sandwich in the coefficients' own units and in the convention of the sandwich package: with n
# rows, vcov() is bread %*% crossprod(scores) %*% bread / n^2. `scores` has a row for each row of
# the fit, 0 where the weight is, and a column for each coefficient that is not aliased. It gives
# vcov()'s warnings, and the bread is NA if any standard error is missing. For binomial counts a
# row's score is the sum over its trials, so that product takes the rows as the independent units.
fit_sandwich <- function(fit, env = parent.frame()) {
  b <- flat_coefficients(check_has_rows(check_fit(fit)))
  if (!is.null(fit$by_group)) {
    abort_unsupported("A fit with `groups` has no scores by row. Its vcov() is already by group.")
  }
  names <- names(b)[!is.na(b)]
  n <- length(fit$losses)
  problems <- inference_obstacles(fit)
  scores <- matrix(NA_real_, n, length(names), dimnames = list(fit$row_names, names))
  bread <- matrix(NA_real_, length(names), length(names), dimnames = list(names, names))
  if (length(problems) == 0L && length(names) > 0L) {
    parts <- sandwich_parts(fit_design(fit, env), fit)
    inverse <- invert_hessian(parts, fit)
    problems <- inference_caveats(fit, parts, inverse)
    loadings <- coefficient_loadings(parts$basis)
    columns <- from_basis(parts$basis, fit)
    scores[] <- 0
    found <- -n * parts$scores %*% (t(parts$basis$classes) %x% columns)
    if (has_trials(fit)) {
      rows <- index_outcomes(fit)$rows[parts$rows]
      scores[sort(unique(rows)), ] <- rowsum(found, rows)
    } else {
      scores[parts$rows, ] <- found
    }
    if (ncol(inverse$free) == 0L) bread[] <- loadings %*% tcrossprod(inverse$inverse, loadings)
  }
  warn_problems(problems)
  list(scores = scores, bread = bread)
}

# The number of coefficients that can vary.
free_coefficients <- function(model) {
  b <- as.matrix(model$coefficients)
  length(estimated_columns(model)) * max(ncol(b) - 1L, 1L)
}

# How many rows, trials or groups the risk rests on.
tail_rows <- function(model) {
  model <- by_unit(model)
  if (model$smoothing > 0) {
    return(effective_rows(model$risk_weights, model$frequencies))
  }
  n <- length(model$risk_weights)
  units <- max(round(effective_rows(masses_of(model$weights, n), model$frequencies)), 1)
  if (units <= max(n, max_listed_ranks)) {
    return(effective_rows(spectrum_weights(model$spectrum, units)))
  }
  # Runs of ranks that shorten towards the top, where a spectrum changes fastest.
  above <- unique(c(0, round(units^seq(0, 1, length.out = max_listed_ranks))))
  effective_rows(diff(spectrum_cdf(model$spectrum, 1 - above / units)), diff(above))
}

# Trials can far outnumber the rows. This many runs of their ranks give the size of a tail to three
# digits, in about a millisecond.
max_listed_ranks <- 20000L

describe_tail_size <- function(model) {
  paste(
    "The risk rests on about", count_of(round(tail_rows(model), 1L), by_unit(model)$unit),
    "for", count_of(free_coefficients(model), "coefficient")
  )
}

# Why there are no standard errors at all.
inference_obstacles <- function(model) {
  if (!has_rows(model) && length(model$diagnostics$separation) == 0L) {
    return(c(lrisk_sharded = paste(
      "The sandwich needs the rows, which stay on the workers. For standard errors use",
      "lrisk_boot(), and pass its result as `vcov`."
    )))
  }
  found <- model$diagnostics
  saturated <- model$lambda == 0 && has_rows(model) &&
    tail_rows(model) <= free_coefficients(model)
  problems <- c(
    lrisk_l1_penalty = if (model$lambda * model$l1_ratio > 0) {
      paste(
        "An L1 penalty selects coefficients, so they are not normal and have no standard errors.",
        "Refit the chosen terms on other rows, or see how stable the choice is with lrisk_boot()."
      )
    },
    lrisk_separation = if (length(found$separation) > 0L) {
      paste0(
        "There are no standard errors, because of separation in ", enumerate(found$separation),
        ". Add a ridge penalty with `lambda`, or merge the levels concerned."
      )
    },
    lrisk_collapsed = if (isTRUE(found$collapsed)) {
      "There are no standard errors, as the fit ignores its predictors. Use a milder spectrum."
    },
    lrisk_thin_tail = if (model$smoothing == 0 && nrow(spectrum_atoms(model$spectrum)) > 0L) {
      paste(
        "There are no standard errors, as the spectrum puts a point mass on the largest loss.",
        "Use one with a density, such as superquantile(0.9)."
      )
    } else if (saturated) {
      paste0(
        describe_tail_size(model), ", so there are no standard errors. Use a milder spectrum, ",
        "fewer terms or more ", by_unit(model)$unit, "s."
      )
    }
  )
  utils::head(problems, 1L)
}

describe_thin_tail <- function(model, thin_terms) {
  units <- paste0(by_unit(model)$unit, "s")
  cause <- if (tail_rows(model) < 10 * free_coefficients(model)) {
    describe_tail_size(model)
  } else if (length(thin_terms) > 0L) {
    paste("Few", units, "of the tail have the rarest level of", enumerate(thin_terms))
  }
  if (!is.null(cause)) {
    paste0(
      cause, ". Standard errors need 10 ", units, " a coefficient to be reliable. Use ",
      "lrisk_boot(), or a milder spectrum."
    )
  }
}

# Why the standard errors may mislead.
inference_caveats <- function(model, parts, inverse) {
  free <- ncol(inverse$free) > 0L
  c(
    lrisk_thin_tail = if (!is_mean(model$spectrum) || !is.null(model$by_group)) {
      describe_thin_tail(model, parts$thin_terms)
    },
    lrisk_tied_losses = if (parts$discrete) {
      paste(
        "The losses take few distinct values, so the standard errors are unreliable.",
        "Use lrisk_boot(), or fit with `smoothing`."
      )
    },
    lrisk_not_unique = if (free || length(model$diagnostics$not_unique) > 0L) {
      paste0(
        "The coefficients are not unique",
        if (free) ", and those that the tail does not determine have no standard error",
        ". Use a milder spectrum, a ridge penalty or lrisk_boot()."
      )
    },
    lrisk_not_converged = if (!model$converged) {
      "The fit has not converged, and standard errors assume that it has. Raise `max_iter`."
    }
  )
}
