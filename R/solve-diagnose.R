# What a certified objective does not say about the coefficients: that they have no finite optimum,
# that they make a constant, or that others do as well. Adds `diagnostics` to the solver's result,
# and may replace it: by exact zeros if it has collapsed, or by the minimiser that a tie is broken
# for.
diagnose <- function(result, problem, design, settings) {
  found <- list(separation = character(), not_unique = character(), collapsed = FALSE)
  # A search ends with a fit to the mean of the rows that it keeps.
  if (is_searched(result)) settings$spectrum <- uniform()
  if (is_collapsed(result, problem, settings)) {
    result <- collapse(result, problem)
    found$collapsed <- TRUE
  } else if (result$gap <= 1e-4 && ignores_predictors(result, problem, settings)) {
    found$collapsed <- TRUE
  } else if (result$gap <= 1e-4) {
    found$separation <- design$names[separated(result, problem, settings)]
    perfect <- result$objective <= problem$floor
    if (length(result$flat) > 0L && length(found$separation) == 0L && !perfect) {
      found$not_unique <- loose_terms(result$flat, problem$basis, design$terms)
      if (length(found$not_unique) > 0L) result <- break_tie(result, problem, settings)
    }
  }
  result$diagnostics <- found
  result
}

# At zero every loss is log(classes). This is the gap that the solver's bound gives that point.
gap_at_zero <- function(result, problem) {
  max(0, 1 - result$objective * (1 - result$gap) / log(max(2, problem$width)))
}

is_collapsed <- function(result, problem, settings) {
  tol <- settings$control$tol
  can_collapse <- is_class_loss(problem$loss) && !is_custom_loss(problem$loss) &&
    !problem$has_offset && !is_mean(settings$spectrum)
  can_collapse && max(result$gap, gap_at_zero(result, problem)) <= tol &&
    allows_zero(problem$limits)
}

# Working columns have a scale of 1. A slope below this share of the predictor's typical span is
# then the solver's rounding of 0, if that of the fit to the mean is so many times larger.
collapsed_slope <- 1e-6
collapse_ratio <- 1e3

# Whether the spectrum, and no lasso or limit, holds every slope at 0.
ignores_predictors <- function(result, problem, settings) {
  could <- all(problem$basis$intercept, is.null(problem$limits), problem$l1 == 0)
  if (!could || length(problem$basis$kept) < 2L) {
    return(FALSE)
  }
  intercepts <- 1L + length(problem$basis$kept) * (seq_len(problem$width) - 1L)
  steepest <- function(result) max(abs(result$coefficients[-intercepts]))
  least <- collapsed_slope * problem$typical_span
  if (steepest(result) > least || is_mean(settings$spectrum)) {
    return(FALSE)
  }
  # Under a loss with a kink of its own, ties may hold the fit to the mean at 0 as well.
  if (is_nonsmooth(problem$loss) && all(problem$l2 == 0)) {
    return(TRUE)
  }
  mean_fit <- solve_auxiliary(problem, settings, uniform(), "Checking for a collapse")
  steepest(mean_fit) > max(collapse_ratio * steepest(result), least)
}

collapse <- function(result, problem) {
  value <- log(max(2, problem$width))
  result$gap <- gap_at_zero(result, problem)
  result$objective <- result$risk <- result$objectives[length(result$objectives)] <- value
  result$coefficients[] <- 0
  if (!is.null(result$group_losses)) result$group_losses[] <- value
  if (!is.null(result$losses)) {
    result$linear_predictors[] <- 0
    result$losses[] <- value
  }
  result
}

# The same problem, solved for another spectrum. `task` names that in progress messages.
solve_auxiliary <- function(problem, settings, spectrum, task, from = NULL, start_error = 1e-3,
                            max_iter = NULL) {
  problem$task <- task
  problem <- with_spectrum(problem, spectrum)
  problem[c("start", "start_weights", "start_error")] <- list(from$coefficients, NULL, start_error)
  if (is.null(problem$groups)) problem["start_weights"] <- list(from$risk_weights)
  settings$control <- lrisk_control(
    tol = min(max(settings$control$tol, 1e-12), 1e-8), max_iter = max_iter,
    threads = settings$control$threads, progress = settings$control$progress,
    kernels = settings$control$kernels, shortcuts = settings$control$shortcuts
  )
  run_newton(problem, settings)
}

# Which coefficients run off to infinity. That is a property of the data, so the exact solver
# verifies it under the mean loss, which sees every row.
separated <- function(result, problem, settings) {
  suspect <- result$slopes_vanish || length(result$flat) > 0L
  all_penalised <- !any(problem$basis$unpenalised[problem$basis$kept])
  if (!suspect || is_residual_loss(problem$loss) || all_penalised) {
    return(FALSE)
  }
  verified <- all(is_mean(settings$spectrum), settings$solver %in% c("auto", "newton"))
  if (!is_searched(result) && (!verified || result$gap > 1e-8)) {
    # A direction that raises no loss breaks no cap.
    if (!is.null(problem$limits)) problem$limits$given$caps <- list()
    result <- solve_auxiliary(problem, settings, uniform(), "Checking for separation")
  }
  moved_by(result$separating, problem$basis) & problem$basis$unpenalised
}

# The user's coefficients that any of the working directions changes.
moved_by <- function(directions, basis) {
  moved <- FALSE
  for (k in seq_len(ncol(directions))) {
    change <- abs(user_coefficients(basis, directions[, k])) * basis$spreads
    moved <- moved | rowSums(change > 1e-3 * max(change)) > 0
  }
  moved
}

# The intercept makes up for a factor's first level, so it is named only when it moves alone.
loose_terms <- function(directions, basis, terms) {
  loose <- unique(terms[moved_by(directions, basis)])
  if (length(loose) > 1L) setdiff(loose, "(Intercept)") else loose
}

# Among the minimisers, the one with the smallest mean loss: a trace of the mean in the spectrum
# finds it, and the exact solver then leaves the flat directions alone.
break_tie <- function(result, problem, settings) {
  if (is_mean(settings$spectrum) || result$gap > settings$control$tol) {
    return(result)
  }
  mixed <- mix_spectra(settings$spectrum, uniform(), weights = c(1 - 1e-5, 1e-5))
  task <- "Breaking a tie"
  nearby <- solve_auxiliary(problem, settings, mixed, task, result)
  if (length(nearby$objectives) == 1L && nearby$gap > unmoved_tie_gap) {
    strict <- settings
    strict$control$tol <- unmoved_tie_gap
    nearby <- solve_auxiliary(problem, strict, mixed, task, result, max_iter = polishing_steps)
  }
  # The first risk weights suit every minimiser.
  nearby$risk_weights <- result$risk_weights
  exact <- solve_auxiliary(
    problem, settings, settings$spectrum, task, nearby, 1e-5, polishing_steps
  )
  if (exact$gap > settings$control$tol) {
    return(result)
  }
  last <- length(result$objectives)
  result$objectives[last] <- exact$objective
  result$passes[last] <- result$passes[last] + max(nearby$passes) + max(exact$passes)
  traced <- c("passes", "objectives", "seconds")
  c(replace(exact, traced, result[traced]), list(least_mean_loss = TRUE))
}

# The mean has so small a share that a start whose mean loss is too large by 0.1% of the objective
# is within `tol`. The result would then be wherever the first solver stopped, so a start is kept
# only at this gap.
unmoved_tie_gap <- 1e-10

# After more steps than these the solver would change its method, which forgets the start.
polishing_steps <- 60L

# `result` is the solver's, from diagnose().
warn_of <- function(solution, settings, result) {
  found <- solution$diagnostics
  if (!solution$converged && settings$control$tol > 0) {
    warn_not_converged(solution, settings, solution$iterations >= result$max_iter)
  }
  if (length(found$separation) > 0L) {
    warn(
      paste0(
        "Separation: some rows can be fitted perfectly, so no finite optimum exists for ",
        enumerate(found$separation), ". Add a penalty with `lambda`, or drop or merge these terms."
      ),
      "lrisk_separation",
      coefficients = found$separation
    )
  }
  if (found$collapsed) {
    warn(
      paste0(
        "The fit collapsed: under this spectrum the exact optimum is a constant, which ignores ",
        "the predictors. Use a less risk-averse spectrum, such as esrm(1), or mix this one with ",
        "uniform(). To protect the groups with the largest mean loss rather than single rows, ",
        "give their labels as `groups`."
      ),
      "lrisk_collapsed"
    )
  }
  if (length(found$not_unique) > 0L) {
    warn_not_unique(found$not_unique, isTRUE(result$least_mean_loss))
  }
}

warn_not_converged <- function(solution, settings, out_of_steps) {
  warn(
    paste0(
      "The fit has not converged: after ", count_of(solution$iterations, "iteration"),
      " its relative duality gap is ", format(solution$gap, digits = 2L), ", above `tol` = ",
      format(settings$control$tol), ". ",
      if (out_of_steps) {
        "Raise `max_iter` or `tol` in lrisk_control()"
      } else {
        "The solver had stalled. Look for extreme values, or raise `tol` in lrisk_control()"
      },
      if (solution$solver %in% names(first_order_solvers)) ", or use solver = \"newton\"", "."
    ),
    "lrisk_not_converged",
    gap = solution$gap
  )
}

warn_not_unique <- function(terms, least_mean_loss) {
  warn(
    paste0(
      "The coefficients of ", enumerate(terms), " are not unique: other values reach the same ",
      "objective. ",
      if (least_mean_loss) {
        paste(
          "Among them, these have the smallest mean loss. A spectrum that weighs every row, such",
          "as extremile(), or a ridge penalty (`lambda`) makes them unique."
        )
      } else {
        "This is one of the minimisers. A small ridge penalty (`lambda`) makes it unique."
      }
    ),
    "lrisk_not_unique",
    terms = terms
  )
}
