# From the held-out losses of a cross-validation to its scores and its choices.

# A matrix of the losses or the scores, fold by fold, with a column for each model.
held_out_columns <- function(outcomes, y, rows, settings) {
  score <- estimator_of(settings)$score
  join <- function(...) c(..., use.names = FALSE)
  do.call(cbind, lapply(seq_along(outcomes[[1L]]$forecasts), function(k) {
    by_fold <- lapply(unname(outcomes), function(outcome) outcome$forecasts[[k]])
    score(do.call(Map, c(list(join), by_fold)), y, rows$weights, settings[["target"]])
  }))
}

# The plan's points with their scores. One that was not solved in every fit gets none, unless
# `tol = 0` has made a fixed number of steps the estimator.
scored_points <- function(plan, outcomes, losses, rows, measure, control) {
  gaps <- Reduce(pmax, lapply(outcomes, `[[`, "gaps"), if (is.null(plan$gaps)) 0 else plan$gaps)
  solved <- which(is_solved(gaps, control) | control$tol == 0)
  if (length(solved) == 0L) {
    abort(
      paste(
        "No point converged in every fold, so none can be chosen. Use the default `solver`, or",
        "raise `max_iter` or `tol` in lrisk_control()."
      ),
      "lrisk_not_converged"
    )
  }
  if (length(solved) < ncol(losses)) losses <- losses[, solved, drop = FALSE]
  scores <- score_points(losses, rows, measure)[match(seq_along(gaps), solved), ]
  data.frame(plan$points, scores, converged = gaps <= control$tol, row.names = NULL)
}

# What scoring needs of the design's `rows`, or of their outcomes.
held_out_rows <- function(design, rows) {
  fields <- c("weights", "groups", "group_weights", "fixed_groups", "counts", "trial_weights")
  outcome_design(design_rows(design[intersect(fields, names(design))], rows))
}

# A point whose held-out losses overflow scores Inf.
score_points <- function(losses, rows, measure) {
  finite <- is.finite(colSums(losses))
  if (!any(finite)) {
    abort_data("Held-out losses overflow at every point. Look for extreme rows, or add a penalty.")
  }
  if (!all(finite)) losses <- losses[, finite, drop = FALSE]
  padded <- function(values, otherwise) replace(rep(otherwise, length(finite)), finite, values)
  risks <- held_out_risks(losses, rows, measure)
  errors <- held_out_errors(losses, rows, measure, which.min(risks))
  data.frame(
    estimate = padded(risks, Inf), std.error = padded(errors[1L, ], NA_real_),
    excess = padded(risks - min(risks), Inf), excess.se = padded(errors[2L, ], NA_real_),
    mean_loss = padded(held_out_risks(losses, rows, uniform()), Inf)
  )
}

# The last of the `scores` is the constant's.
constant_baseline <- function(scores, best, rows) {
  pair <- scores[, c(best, ncol(scores))]
  means <- held_out_risks(pair, rows, uniform())
  errors <- held_out_errors(pair, rows, uniform(), 1L)
  data.frame(
    estimate = means[2L], std.error = errors[1L, 2L], excess = means[2L] - means[1L],
    excess.se = errors[2L, 2L]
  )
}

simplest_point <- function(points, best, grid) {
  close <- union(best, which(points$excess <= points$excess.se))
  multiples <- if (is.null(points$smooth_penalty)) 0 * points$lambda else points$smooth_penalty
  close <- close[points$lambda[close] >= points$lambda[best] & multiples[close] >= multiples[best]]
  rows <- vapply(grid$spectra, function(x) effective_rows(spectrum_weights(x, 1000L)), 0)
  close[order(-rows[points$spectrum[close]], -points$lambda[close], -multiples[close])[1L]]
}

warn_of_edges <- function(points, best, spectra) {
  for (setting in intersect(c("lambda", "smooth_penalty"), names(points))) {
    warn_of_penalty_edge(points[best, ], unique(points[[setting]]), setting)
  }
  warn_of_spectrum_edge(points[best, ], spectra)
}

warn_of_penalty_edge <- function(best, values, setting) {
  value <- best[[setting]]
  if (length(values) > 1L && value > 0 && value %in% range(values)) {
    advice <- if (value == min(values)) {
      "the smallest of the grid. Add smaller values, or 0."
    } else if (identical(best[["nonzero"]], 0L)) {
      "the largest of the grid, and leaves out every predictor. None of them may help."
    } else {
      "the largest of the grid. Add larger values."
    }
    warn(
      paste0("The best `", setting, "`, ", signif(value, 4L), ", is ", advice), "lrisk_grid_edge"
    )
  }
}

warn_of_spectrum_edge <- function(best, spectra) {
  family <- spectrum_family(spectra)
  # A lower power is the steeper one.
  levels <- family$levels * if (identical(family$kind, "proportional_hazard")) -1 else 1
  chosen <- match(best$spectrum, names(spectra))
  open <- !superquantile_level(spectra[[chosen]]) %in% 0:1
  if (length(levels) > 2L && open && levels[chosen] %in% range(levels)) {
    side <- if (levels[chosen] == min(levels)) c("least", "less") else c("most", "more")
    warn(
      paste0(
        "The best spectrum, ", best$spectrum, ", is the ", side[1L], " risk-averse of the grid. ",
        "Add a ", side[2L], " risk-averse one."
      ),
      "lrisk_grid_edge"
    )
  }
}
