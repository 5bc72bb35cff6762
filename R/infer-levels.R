# The joint covariance of a shortfall's levels, and the test that a term has one effect at them all.

#' The joint covariance of models of the same rows
#'
#' Each model keeps its own covariance, with its corrections for leverage, smooths and time. The
#' correlations between the models are those of the rows' or clusters' influence values.
#'
#' @param models A list of models, named by level.
#' @inheritParams fit_inference
#' @return A list of the `covariance`, which is named `level:column`; the `problems` of the models;
#'   and whether any is `biased` by its penalty.
#' @noRd
joint_inference <- function(models, env, method, cluster) {
  check_not_table_fit(models[[1L]])
  b <- do.call(cbind, lapply(models, `[[`, "coefficients"))
  method <- check_choice(method, "method", setdiff(inference_methods, "score"))
  advice <- "Use fewer levels."
  check_matrix_size(length(b), length(b), "The joint covariance", advice)
  check_matrix_size(models[[1L]]$nobs, length(b), "The rows' influence", advice)
  parts <- lapply(unname(models), function(model) {
    inference <- fit_inference(model, NULL, env, method, cluster)
    list(
      errors = coefficient_errors(inference, model), biased = is_biased(inference),
      problems = c(inference$problems, joint_caveats(inference, model))
    )
  })
  errors <- lapply(parts, `[[`, "errors")
  has_errors <- lengths(errors) > 0L
  names <- names(flat_coefficients(list(coefficients = b)))
  covariance <- matrix(NA_real_, length(b), length(b), dimnames = list(names, names))
  known <- which(has_errors[col(b)])
  if (any(has_errors)) covariance[known, known] <- crossprod(do.call(cbind, errors))
  problems <- unlist(lapply(parts, `[[`, "problems"))
  list(
    covariance = covariance, problems = problems[!duplicated(problems)],
    biased = any(vapply(parts, `[[`, NA, "biased"))
  )
}

# As coefficient_caveats(), but a score test is no remedy across levels.
joint_caveats <- function(inference, model) {
  caveats <- coefficient_caveats(inference, model)
  causes <- c(
    lrisk_thin_tail = paste(
      "A few high-leverage", independent_noun(inference), "determine some coefficients"
    ),
    lrisk_tied_losses = "The response has many ties"
  )
  found <- intersect(names(caveats), names(causes))
  caveats[found] <- sprintf(
    "%s, so the joint covariance and its tests are unreliable. %s", causes[found],
    "Check them with lrisk_boot(), or use wider tails or fewer terms."
  )
  caveats
}

# A matrix with a row for each independent unit, whose cross-product is coefficient_covariance().
# It is NULL if there is no covariance.
coefficient_errors <- function(inference, model) {
  if (is.null(inference$covariance)) {
    return(NULL)
  }
  loadings <- coefficient_loadings(inference$coordinates)
  known <- is_determined(loadings, inference)
  working <- with_cross_product(unit_errors(inference), error_covariance(inference))
  errors <- matrix(NA_real_, nrow(working), length(model$coefficients))
  errors[, which(!is.na(model$coefficients))[known]] <-
    tcrossprod(working, loadings[known, , drop = FALSE])
  errors
}

# Each row's or cluster's share of the error of the working coefficients.
unit_errors <- function(inference) {
  units <- inference$clusters
  if (!is.null(inference[["errors"]])) {
    return(if (is.null(units)) inference$errors else rowsum(inference$errors, units))
  }
  if (is.null(units)) units <- seq_along(inference$work$masses)
  parts <- inference$parts
  -cluster_scores(parts$scores, parts$rest, inference$work, units) %*% inference$inverse$inverse
}

# Stretches the `errors` so that their cross-product is `covariance`. Of all linear maps that do so,
# this one turns them least, and does not depend on the coordinates.
with_cross_product <- function(errors, covariance) {
  root <- pseudo_inverse(crossprod(errors), 0)$root
  if (ncol(root) == 0L) {
    return(errors)
  }
  parts <- eigen(crossprod(root, covariance %*% root), symmetric = TRUE)
  axes <- root %*% parts$vectors
  scales <- 1 / sqrt(pmax(parts$values, .Machine$double.eps))
  errors %*% axes %*% (scales * crossprod(axes, covariance))
}

# For each of the `terms`, Wald's test that its coefficients are the same at all levels. `b` has a
# column for each level, and `model` is any of them.
test_equal_effects <- function(b, covariance, model, terms) {
  contrasts <- diff(diag(ncol(b)))
  tests <- vapply(terms, function(term) {
    rows <- intersect(which(model$coefficient_terms == term), estimated_columns(model))
    places <- which(row(b) %in% rows)
    loadings <- contrasts %x% diag(length(rows))
    own <- list(
      covariance = covariance[places, places, drop = FALSE], free = matrix(0, length(places), 0L)
    )
    known <- !anyNA(own$covariance)
    c(nrow(loadings), if (known) wald_statistic(loadings %*% b[places], loadings, own) else NA)
  }, numeric(2L))
  list(df = tests[1L, ], statistic = tests[2L, ])
}
