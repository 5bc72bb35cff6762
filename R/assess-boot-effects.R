# Random effects in a bootstrap. Resampled rows keep the effects of their levels, whereas a new
# sample would have new effects. There are two ways to restore that variance:
# * If each level lies within one resampled unit, a level that is drawn twice stands for two levels.
#   Their estimates would be equal, so its penalty is doubled.
# * Otherwise each replicate centres the effect's penalty on a draw from the effect's distribution,
#   in place of 0. That adds the prior's part of the covariance (Papandreou and Yuille 2010).

#' How a bootstrap treats the random effects
#'
#' @param problem A `boot_problem()`.
#' @param width A whole number: how many linear predictors a row has.
#' @return `NULL` without random effects. Otherwise a list of the columns that are `nested` in the
#'   resampled units, the `sizes` of those in rows, each coefficient's `spread` as a standard
#'   deviation of its penalty's centre, and the `width`.
#' @noRd
boot_effects <- function(problem, width) {
  design <- problem$design
  is_penalised <- function(smooth) is_random_effect(smooth) && any(smooth$ridge > 0)
  effects <- lapply(Filter(is_penalised, design[["smooths"]]), `[[`, "columns")
  if (length(effects) == 0L || problem$settings$smooth_penalty == 0) {
    return(NULL)
  }
  is_nested <- vapply(effects, lies_within_units, NA, design, problem$sampler)
  spread <- numeric(length(design$names))
  for (columns in effects[!is_nested]) spread[columns] <- effect_spread(columns, problem, width)
  nested <- as.integer(unlist(effects[is_nested]))
  list(nested = nested, sizes = level_sizes(design, nested), spread = spread, width = width)
}

# Whether no level of the effect in these `columns` has rows in two of the sampler's units.
lies_within_units <- function(columns, design, sampler) {
  if (sampler$noun == "trial") {
    return(FALSE)
  }
  units <- do.call(c, sampler$strata)
  owners <- rep(seq_along(units), lengths(units))
  entries <- Matrix::which(design$x[unlist(units), columns, drop = FALSE] != 0, arr.ind = TRUE)
  length(divided_groups(entries[, "col"], owners[entries[, "row"]])) == 0L
}

level_sizes <- function(design, columns) {
  if (length(columns) == 0L) {
    return(numeric())
  }
  column_sums(active_design(design)$x[, columns, drop = FALSE] != 0)
}

# The degrees of freedom of an effect are estimated from this many random signs, in at most so many
# refits. The estimate then adds less error to the variance than the number of levels leaves in it.
probed_signs <- 200
most_probes <- 20

# The standard deviation of an effect. Its variance is the sum of its squared estimates over their
# effective degrees of freedom (Schall 1991). Those measure how far the estimates resist a move of
# the penalty's centre, so refits estimate them with no Hessian (Hutchinson 1989).
effect_spread <- function(columns, problem, width) {
  size <- length(problem$design$names)
  estimates <- matrix(as_start(problem$coefficients), size)[columns, , drop = FALSE]
  step <- sqrt(mean(estimates^2))
  if (step == 0) {
    return(0)
  }
  probes <- min(ceiling(probed_signs / length(columns)), most_probes)
  degrees <- replicate(probes, {
    signs <- matrix(0, size, width)
    signs[columns, ] <- sample(c(-1, 1), length(columns) * width, replace = TRUE)
    signs <- as_contrasts(signs)
    shifted <- with_penalty_centres(problem$design, step * signs)
    from_centres <- matrix(refit_coefficients(shifted, problem), size)[columns, , drop = FALSE]
    sum(c(signs[columns, ]) * (estimates - from_centres)) / step
  })
  sqrt(sum(estimates^2) / max(mean(degrees), 1))
}

# A multinomial model depends only on the differences between its classes' coefficients.
as_contrasts <- function(coefficients) {
  if (ncol(coefficients) == 1L) coefficients else coefficients - rowMeans(coefficients)
}

# A design whose coefficients are measured from these `centres`, a matrix with a column for each
# linear predictor.
with_penalty_centres <- function(design, centres) {
  design$offset <- unname(design_predictor(design, drop(centres)))
  design
}

# As refit_coefficients(), for a problem with `effects`.
refit_with_effects <- function(design, problem) {
  effects <- problem$effects
  copies <- level_sizes(design, effects$nested) / pmax(effects$sizes, 1)
  design$ridge[effects$nested] <- design$ridge[effects$nested] * pmax(copies, 1)
  draws <- matrix(stats::rnorm(length(effects$spread) * effects$width), ncol = effects$width)
  centres <- as_contrasts(effects$spread * draws)
  refit_coefficients(with_penalty_centres(design, centres), problem) + c(centres)
}
