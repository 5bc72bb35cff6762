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
refits_per_coefficient <- 5

# Whether Wald's test is in doubt for hypotheses that these `units` carry.
wants_score_test <- function(units, inference) {
  # A score test would refit without the constraints.
  is_possible <- inference$method %in% c("auto", "score") && is.null(inference$work$on_limit)
  if (all(is.na(units)) || !is_possible) {
    return(logical(length(units)))
  }
  wanted <- !is.na(units) &
    (inference$method == "score" | inference$parts$discrete | units < min_wald_units)
  wanted & !(any(wanted) && is_perfect(inference$work, inference$work$point))
}

# Whether each of those gets a score test of so many `refits`.
choose_score_tests <- function(units, inference, refits = 1) {
  wanted <- wants_score_test(units, inference)
  if (inference$method == "score" || sum(wanted) <= min_score_tests) {
    return(wanted)
  }
  work <- inference$work
  cost <- (length(work$masses) + refit_overhead) * (refit_row_cost + length(work$ridge)^2)
  affordable <- refit_budget / (refits * cost)
  wanted & rank(units, ties.method = "first") <= min(affordable, max_score_tests)
}

# effective_units() of combinations, of which the `linear` ones concern no smooth. Where a smooth's
# penalty has a part, it and not the rows may carry the estimate.
carrying_units <- function(loadings, inference, linear = FALSE) {
  units <- effective_units(loadings, inference)
  if (any(inference$work$smooth_ridge > 0)) units[!rep_len(linear, length(units))] <- NA
  replace(units, is_carried_by_effects(loadings, inference), NA)
}

#' Test combinations of the coefficients one by one
#'
#' @param combinations A list of `loadings`, a matrix with a row for each; their `estimates` and
#'   `labels`; and `restriction`, a function of a row's number that says how to fit under its
#'   hypothesis, as in `restricted_fits()`. Coefficients also have their `units`, which are
#'   `scored`, and which are `slopes`.
#' @param inference A list from `fit_inference()`.
#' @param level `NULL`, or a number: the level of the intervals.
#' @param null `NULL` for no tests, or a numeric vector: the value to test for each.
#' @return A list of `se`, `z`, `ends`, the `method` of each, and `problems`.
#' @noRd
test_combinations <- function(combinations, inference, level = NULL, null = NULL) {
  estimates <- combinations$estimates
  units <- combinations$units
  scored <- combinations$scored
  if (is.null(units)) {
    units <- carrying_units(combinations$loadings, inference)
    scored <- wants_score_test(units, inference) & inference$method == "score" & !is.null(level)
  }
  errors <- wald_errors(combinations$loadings, units, inference)
  se <- errors$widened
  found <- list(
    se = if (is.null(null)) errors$se else se,
    z = if (!is.null(null)) replace((estimates - null) / se, se == 0 & estimates == null, NA),
    ends = if (!is.null(level)) risk_ends(estimates, se, 0, level, "normal")
  )
  withheld <- if (!is.null(c(level, null))) withheld_tests(combinations, inference)
  unlimited <- if (!isTRUE(inference$untested$has_limits)) withheld$places
  scored[unlimited] <- FALSE
  if (any(scored)) found <- with_score_results(found, combinations, scored, inference, level, null)
  if (!is.null(null)) found$z[withheld$places] <- NA
  if (!is.null(level)) found$ends[unlimited, ] <- NA
  found$se[setdiff(withheld$places, unlimited)] <- NA
  # The default widens what few rows carry, so that needs no caveat.
  units[scored | inference$method == "auto"] <- NA
  caveats <- wald_caveats(units, combinations$labels, inference)
  c(found, list(method = name_methods(scored), problems = c(withheld$problem, caveats)))
}

# Replaces the parts of `found` that are `scored`.
with_score_results <- function(found, combinations, scored, inference, level, null) {
  inference <- with_score_tests(inference)
  for (i in which(scored)) {
    estimate <- combinations$estimates[[i]]
    hypothesis <- list(loadings = combinations$loadings[i, , drop = FALSE], estimate = estimate)
    test <- score_test(c(hypothesis, combinations$restriction(i)), inference)
    if (!is.null(null)) {
      found$z[i] <- score_z(test, estimate, null[i])
      found$se[i] <- score_error(test, estimate, null[i], found$z[i])
    }
    if (!is.null(level)) {
      found$ends[i, ] <- score_ends(test, estimate, level, if (!is.null(combinations$slopes)) 0)
    }
  }
  found
}

# The standard errors `se` of combinations that these `units` carry, and those `widened` for normal
# limits. By default the 95% limits of one that few carry are Student's, with about a degree of
# freedom for each unit.
wald_errors <- function(loadings, units, inference) {
  se <- widened <- combination_errors(loadings, inference)
  thin <- if (inference$method == "auto") which(units < min_wald_units & !is.na(se))
  if (length(thin) > 0L) {
    se[thin] <- pmax(se[thin], corrected_errors(loadings[thin, , drop = FALSE], inference))
    widened[thin] <- se[thin] * student_widening(1 + units[thin])
  }
  list(se = se, widened = widened)
}

# The factor on a standard error that makes its normal 95% limits those of Student's t.
student_widening <- function(df) {
  stats::qt(0.975, df) / stats::qnorm(0.975)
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
  if (!is.null(null)) null <- rep_len(null, length(b))[known]
  found <- test_combinations(
    coefficient_combinations(inference, model, known), inference, level, null
  )
  rows <- match(places, known)
  for (field in c("se", "method", if (!is.null(null)) "z")) {
    found[[field]] <- stats::setNames(found[[field]][rows], names(b)[places])
  }
  found["ends"] <- list(found$ends[rows, , drop = FALSE])
  found
}

# The flat_coefficients() at the places `known`, for test_combinations(). The score tests are shared
# out among all coefficients, so that none depends on which others are asked for.
coefficient_combinations <- function(inference, model, known) {
  b <- flat_coefficients(model)
  loadings <- coefficient_loadings(inference$coordinates)
  units <- carrying_units(loadings, inference, is_linear_coefficient(model)[!is.na(b)])
  scored <- choose_score_tests(units, inference, refits_per_coefficient)
  rows <- match(known, which(!is.na(b)))
  list(
    loadings = loadings[rows, , drop = FALSE], estimates = unname(b[known]),
    labels = names(b)[known], units = units[rows], scored = scored[rows],
    slopes = row(as.matrix(model$coefficients))[known] > (model$intercept != "none"),
    # A class's coefficient is tied to the other classes', so the solver cannot hold it alone.
    restriction = function(i) if (!is.matrix(model$coefficients)) list(columns = known[i])
  )
}

# Why Wald tests that others build on the covariance of a model's coefficients may mislead.
coefficient_caveats <- function(inference, model) {
  b <- flat_coefficients(model)
  all <- coefficient_combinations(inference, model, which(!is.na(b)))
  c(withheld_tests(all, inference)$problem, wald_caveats(all$units, all$labels, inference))
}

#' Test that several combinations are all 0
#'
#' @param hypotheses A named list of hypotheses, as in `restricted_fits()`.
#' @inheritParams test_combinations
#' @return A list of each one's `df`, `statistic` and `method`, and the `problems`.
#' @noRd
test_hypotheses <- function(hypotheses, inference) {
  units <- vapply(hypotheses, function(one) {
    is_drawn <- length(one$loadings) > 0L && all(is_carried_by_effects(one$loadings, inference))
    if (is_drawn) NA_real_ else joint_effective_units(one$loadings, inference)
  }, 0)
  withheld <- withheld_hypotheses(hypotheses, inference)
  units[withheld$places] <- NA
  scored <- choose_score_tests(units, inference)
  if (any(scored)) inference <- with_score_tests(inference)
  statistic <- function(hypothesis, scored) {
    if (!scored) {
      return(wald_statistic(hypothesis$estimate, hypothesis$loadings, inference))
    }
    test <- score_test(hypothesis, inference)
    is_single <- length(hypothesis$estimate) == 1L && is.null(hypothesis$point)
    if (is_single) score_z(test, hypothesis$estimate, 0)^2 else test$at(0)
  }
  list(
    df = as.double(lengths(lapply(hypotheses, `[[`, "estimate"))),
    statistic = replace(as.double(Map(statistic, hypotheses, scored)), withheld$places, NA),
    method = stats::setNames(name_methods(scored), names(hypotheses)),
    problems = c(
      withheld$problem, wald_caveats(units[!scored], names(hypotheses)[!scored], inference)
    )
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
  remedy <- if (is.null(inference$work$on_limit)) {
    "summary(), confint() and anova() with `method = \"score\"` allow for that."
  } else {
    "Use lrisk_boot()."
  }
  c(
    lrisk_thin_tail = if (length(thin) > 0L) {
      paste0(
        "A few high-leverage ", independent_noun(inference), " determine ", enumerate(labels[thin]),
        ", so those standard errors are unreliable. ", remedy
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
    ", since the losses take few distinct values and the Wald test is unreliable"
  } else {
    paste0(", since a few high-leverage ", independent_noun(inference), " determine the estimates")
  }
  if (!"Wald" %in% methods) {
    return(paste0("All tests are score tests", reason, "."))
  }
  paste0("Score tests are used for ", enumerate(scored), reason, ". The others are Wald tests.")
}
