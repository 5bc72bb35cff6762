# The reweighting of a trimmed fit (Rousseeuw and Leroy 1987): its residuals tell the outliers, and
# the mean loss is minimised on the other rows.

# A row is an outlier past this many standard deviations. The usual 2.5 cuts off so many good rows
# that the standard errors of the rest are too small.
outlier_deviations <- 3
# A trimmed fit to few rows has residuals that are too small, so the mean fit then picks them again.
reweighting_rounds <- 2L

# The `design` with no weight on the outliers, their number as `outliers`, and the `changes` that
# make `fit`, which has these `settings`, its mean fit. It is NULL for classes and groups, whose
# losses have no such scale, and where the other rows are fitted exactly or do not determine the
# coefficients.
reweighted_fit <- function(design, fit, settings) {
  if (any(has_groups(design), has_trials(fit), !is.null(design$classes))) {
    return(NULL)
  }
  weights <- masses_of(design$weights, length(design$y))
  is_kept <- weights > 0 & !is_discounted(fit$risk_weights, weights)
  # The scale is a median, or a lower quantile if the fit keeps under half of the rows.
  level <- min(sum(weights[is_kept]), 1 / 2)
  solution <- fit
  counted <- weights
  for (round in seq_len(reweighting_rounds)) {
    sizes <- residual_sizes(solution, design)
    scale <- value_at_risk(sizes[counted > 0], level, counted[counted > 0]) /
      stats::qnorm((1 + level) / 2)
    counted <- weights * ((is_kept | sizes <= outlier_deviations * scale) %in% TRUE)
    level <- 1 / 2
    design$weights <- counted / max(counted)
    solution <- solve_again(design, settings, spectrum = uniform())
    if (scale == 0 || any(is.na(solution$coefficients) != is.na(fit$coefficients))) {
      return(NULL)
    }
  }
  fields <- c(
    "coefficients", "linear_predictors", "losses", "risk_weights", "gap", "diagnostics", "binding",
    "spectrum", "control"
  )
  changes <- stats::setNames(solution[fields], fields)
  list(
    design = design, outliers = sum(weights > 0 & counted == 0),
    changes = c(changes, list(weights = design$weights, search = NULL))
  )
}

# The sizes of the residuals, or of the deviance residuals under a link.
residual_sizes <- function(solution, design) {
  if (is_residual_loss(design$loss)) {
    abs(design$y - solution$linear_predictors)
  } else {
    sqrt(2 * pmax(solution$losses, 0))
  }
}
