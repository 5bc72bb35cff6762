# Tests and intervals, and the choice between Wald's and the score test for each.

# A Wald test is used where at least this many units carry a combination; see effective_units().
# Placebo terms give it its level from about 5, but skewed errors need more: from 10, an
# intercept's interval covered only 90%.
min_wald_units <- 15
# With fewer units than these, a Wald test from the plain or the corrected sandwich draws a warning.
min_unwarned_units <- c(plain = 8, corrected = 5)

# A refit costs about (rows + refit_overhead) * (refit_row_cost + size^2), and refit_budget of that
# takes under ten seconds. Within it and max_score_tests, the thinnest hypotheses come first.
refit_overhead <- 2000
refit_row_cost <- 400
refit_budget <- 2e9
max_score_tests <- 50L
# So few are tested whatever they cost.
min_score_tests <- 3L
refits_per_interval <- 10

# Whether each hypothesis, which these `units` carry, gets a score test of so many `refits`.
choose_score_tests <- function(units, inference, refits = 1) {
  work <- inference$work
  if (all(is.na(units)) || !inference$method %in% c("auto", "score")) {
    return(logical(length(units)))
  }
  wanted <- !is.na(units) &
    (inference$method == "score" | inference$parts$discrete | units < min_wald_units)
  if (any(wanted) && is_perfect(work, work$point)) wanted[] <- FALSE
  if (inference$method == "score" || sum(wanted) <= min_score_tests) {
    return(wanted)
  }
  cost <- (length(work$masses) + refit_overhead) * (refit_row_cost + length(work$ridge)^2)
  affordable <- refit_budget / (refits * cost)
  wanted & rank(units, ties.method = "first") <= min(affordable, max_score_tests)
}

#' Test combinations of the coefficients one by one
#'
#' @param combinations A list of `loadings`, a matrix with a row for each; their `estimates` and
#'   `labels`; and `restriction`, a function of a row's number that says how to fit under its
#'   hypothesis, as in `restricted_fits()`. `linear` may mark those that concern no smooth.
#' @param inference A list from `fit_inference()`.
#' @param level `NULL`, or a number: the level of the intervals.
#' @param null `NULL` for no tests, or a numeric vector: the value to test for each.
#' @return A list of `se`, `z`, `ends`, the `method` of each, and `problems`.
#' @noRd
test_combinations <- function(combinations, inference, level = NULL, null = NULL) {
  estimates <- combinations$estimates
  se <- combination_errors(combinations$loadings, inference)
  z <- if (!is.null(null)) replace((estimates - null) / se, se == 0 & estimates == null, NA)
  ends <- if (!is.null(level)) risk_ends(estimates, se, 0, level, "normal")
  units <- effective_units(combinations$loadings, inference)
  # Where a smooth's penalty has a part, it and not the rows may carry the estimate.
  if (!is.null(inference[["bias"]])) {
    units[if (is.null(combinations$linear)) TRUE else !combinations$linear] <- NA
  }
  refits <- refits_per_interval * length(level) + !is.null(null)
  scored <- if (refits > 0) choose_score_tests(units, inference, refits) else logical(length(units))
  if (any(scored)) inference <- with_pooled_sandwich(inference)
  for (i in which(scored)) {
    hypothesis <- c(
      list(loadings = combinations$loadings[i, , drop = FALSE], estimate = estimates[[i]]),
      combinations$restriction(i)
    )
    if (!is.null(null)) {
      z[i] <- sign(estimates[i] - null[i]) * sqrt(score_test(hypothesis, inference)$at(null[i]))
    }
    if (!is.null(level)) ends[i, ] <- score_ends(hypothesis, inference, level)
  }
  list(
    se = se, z = z, ends = ends, method = name_methods(scored),
    problems = wald_caveats(units[!scored], combinations$labels[!scored], inference)
  )
}

name_methods <- function(scored) {
  c("Wald", "score")[scored + 1L]
}

# A result says which test gave each of its rows, unless all are Wald's.
with_methods <- function(result, methods) {
  structure(result, method = if ("score" %in% methods) methods)
}

# test_combinations() of the flat_coefficients() at these `places`, with NA for the aliased.
test_coefficients <- function(inference, model, level = NULL, null = NULL, places = NULL) {
  b <- flat_coefficients(model)
  if (is.null(places)) places <- seq_along(b)
  known <- unique(places[!is.na(b[places])])
  loadings <- coefficient_loadings(inference$coordinates)
  loadings <- loadings[match(known, which(!is.na(b))), , drop = FALSE]
  combinations <- list(
    loadings = loadings, estimates = unname(b[known]), labels = names(b)[known],
    linear = is_linear_coefficient(model)[known],
    # A class's coefficient is tied to the other classes', so the solver cannot hold it alone.
    restriction = function(i) if (!is.matrix(model$coefficients)) list(columns = known[i])
  )
  if (!is.null(null)) null <- rep_len(null, length(b))[known]
  found <- test_combinations(combinations, inference, level, null)
  rows <- match(places, known)
  for (field in c("se", "method", if (!is.null(null)) "z")) {
    found[[field]] <- stats::setNames(found[[field]][rows], names(b)[places])
  }
  found["ends"] <- list(found$ends[rows, , drop = FALSE])
  found
}

# Why Wald tests of a model's coefficients may mislead.
coefficient_caveats <- function(inference, model) {
  test_coefficients(inference, model)$problems
}

#' Test that several combinations are all 0
#'
#' @param hypotheses A named list of hypotheses, as in `restricted_fits()`.
#' @inheritParams test_combinations
#' @return A list of each one's `df`, `statistic` and `method`, and the `problems`.
#' @noRd
test_hypotheses <- function(hypotheses, inference) {
  units <- vapply(hypotheses, function(one) joint_effective_units(one$loadings, inference), 0)
  scored <- choose_score_tests(units, inference)
  if (any(scored)) inference <- with_pooled_sandwich(inference)
  statistic <- function(hypothesis, scored) {
    if (scored) {
      score_test(hypothesis, inference)$at(0)
    } else {
      wald_statistic(hypothesis$estimate, hypothesis$loadings, inference)
    }
  }
  list(
    df = as.double(lengths(lapply(hypotheses, `[[`, "estimate"))),
    statistic = as.double(Map(statistic, hypotheses, scored)),
    method = stats::setNames(name_methods(scored), names(hypotheses)),
    problems = wald_caveats(units[!scored], names(hypotheses)[!scored], inference)
  )
}

# b' (L V L')^-1 b, by way of an orthonormal basis of the rows of L.
wald_statistic <- function(b, loadings, inference) {
  if (length(b) == 0L || !all(is_determined(loadings, inference))) {
    return(NA_real_)
  }
  parts <- qr(t(loadings), tol = 0)
  covariance <- crossprod(qr.Q(parts), inference$covariance %*% qr.Q(parts))
  scale <- sqrt(diag(covariance))
  if (!isTRUE(all(scale > 0))) {
    return(NA_real_)
  }
  z <- backsolve(qr.R(parts), b, transpose = TRUE) / scale
  sum(z * qr.coef(qr(covariance / tcrossprod(scale), tol = 1e-12), z))
}

# Why Wald tests of the combinations with these `labels`, which these `units` carry, may mislead.
wald_caveats <- function(units, labels, inference) {
  if (all(is.na(units))) {
    return(NULL)
  }
  sandwich <- if (inference$method == "plain") "plain" else "corrected"
  # Those that no unit carries have no standard error, which inference_caveats() explains.
  thin <- which(units > 0 & units < min_unwarned_units[[sandwich]])
  remedy <- if (is.null(inference$work$held)) {
    "summary(), confint() and anova() with `method = \"score\"` allow for that."
  } else {
    "Use lrisk_boot()."
  }
  c(
    lrisk_thin_tail = if (length(thin) > 0L) {
      paste0(
        "Only a few ", independent_noun(inference), " carry ", enumerate(labels[thin]),
        ", so the standard errors there are unreliable. ", remedy
      )
    },
    lrisk_tied_losses = if (inference$parts$discrete) {
      paste("The losses take few distinct values, so the standard errors are unreliable.", remedy)
    }
  )
}

# What the standard errors take as independent.
independent_noun <- function(inference) {
  if (!is.null(inference$clusters)) {
    "clusters"
  } else if (has_sampled_groups(inference$work$design)) {
    "groups"
  } else {
    "rows"
  }
}

# A sentence on which of the named `methods` are score tests, or NULL.
describe_score_tests <- function(methods, inference) {
  scored <- names(methods)[methods %in% "score"]
  if (length(scored) == 0L) {
    return(NULL)
  }
  reason <- if (inference$method == "score") {
    ""
  } else if (inference$parts$discrete) {
    ", since the losses take few distinct values and leave the standard errors in doubt"
  } else {
    paste0(", since few ", independent_noun(inference), " carry the standard errors there")
  }
  if (!"Wald" %in% methods) {
    return(paste0("All tests are score tests", reason, "."))
  }
  paste0("Score tests are used for ", enumerate(scored), reason, ". The others are Wald tests.")
}
