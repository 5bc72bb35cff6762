# The smoothing parameters of a weighted least-squares fit: by generalised cross-validation (GCV)
# for curves, and by restricted maximum likelihood (REML) for plain random effects.

# Where a model has both kinds, the two searches take this many turns.
search_turns <- 2L

# Cross-products resolve a sum of squared residuals down to this share of the response's.
least_residual_share <- 1e-13

#' The smoothing parameters of least squares
#'
#' @param columns A list from `search_columns()`.
#' @param y,weights Numeric vectors with a value for each row.
#' @param count A number: how many observations the rows stand for.
#' @param cost A number: what GCV charges for a degree of freedom, which is mgcv's `gamma`.
#' @param control A list from `lrisk_control()`.
#' @return A list of the parameters `sp` and the `fitted` values.
#' @noRd
search_smoothness <- function(columns, y, weights, count, cost, control) {
  # Neither the response's units nor the weights' change the choice, but for the tolerances.
  weight_unit <- sum(weights) / count
  weights <- weights / weight_unit
  y[weights == 0] <- 0
  y_unit <- max(sqrt(sum(weights * y^2) / count), 1e-300)
  sums <- c(cross_products(columns, y / y_unit, weights, control), list(count = count, cost = cost))
  penalties <- columns$penalties
  given <- given_parameters(penalties)
  is_effect <- !vapply(penalties, function(penalty) is.matrix(penalty$matrix), NA)
  curves <- which(given < 0 & !is_effect)
  effects <- which(given < 0 & is_effect)
  # An effect starts with the variance of the errors.
  sp <- ifelse(given < 0, 1, given / weight_unit)
  for (turn in seq_len(if (length(curves) * length(effects) > 0L) search_turns else 1L)) {
    if (length(curves) > 0L) sp[curves] <- gcv_parameters(sums, penalties, sp, curves)
    if (length(effects) > 0L) sp[effects] <- reml_parameters(sums, penalties, sp, effects)
  }
  fit <- penalised_fit(sums, penalty_sum(sums, penalties, sp))
  fitted <- columns$x %*% fit$coefficients
  if (!is.null(columns$z)) fitted <- fitted + matrix_product(columns$z, fit$effects)
  list(sp = ifelse(given < 0, weight_unit * sp, given), fitted = y_unit * c(fitted))
}

# mgcv's choice for the `open` places of `sp`. A square root of the cross-products stands for the
# rows.
gcv_parameters <- function(sums, penalties, sp, open) {
  fixed <- penalty_sum(sums, penalties, replace(sp, open, 0))
  root <- t(mgcv::mroot(eliminate_effect(sums, fixed)$dense))
  last <- ncol(root)
  root <- rbind(root, matrix(0, last - nrow(root), last))
  search <- with_context(
    mgcv::magic(
      root[, last], root[, -last, drop = FALSE], rep(-1, length(open)),
      lapply(penalties[open], `[[`, "matrix"),
      vapply(penalties[open], function(penalty) penalty$columns[1L], 0L),
      H = fixed$dense, extra.rss = least_residual_share * sums$count, n.score = sums$count,
      # The score has a pole where the cost of the degrees of freedom reaches the number of rows.
      gamma = min(sums$cost, max(sums$count / (last - 1L), 1))
    ),
    "The smoothness could not be picked"
  )
  search$sp[seq_along(open)]
}

# REML stops after this many steps, or when no logarithm of a parameter moves by the tolerance.
max_reml_steps <- 50L
reml_tolerance <- 1e-4
# A random effect's variance stays within this factor of the errors'.
greatest_variance_ratio <- 1e8

# The same for random effects, by the update of Schall (1991): an effect's variance is its sum of
# squares over its effective degrees of freedom, and its penalty is the errors' variance over that.
reml_parameters <- function(sums, penalties, sp, open) {
  for (step in seq_len(max_reml_steps)) {
    fit <- penalised_fit(sums, penalty_sum(sums, penalties, sp))
    variance <- max(fit$squares, least_residual_share * sums$count) / max(sums$count - fit$edf, 1)
    updated <- vapply(open, function(k) {
      own <- penalties[[k]]$columns
      scale <- penalties[[k]]$matrix
      effects <- if (is.null(own)) fit$effects else fit$coefficients[own]
      spread <- if (is.null(own)) fit$effect_variance else sum(fit$variances[own])
      edf <- length(scale) - sp[k] * scale[1L] * spread
      if (edf > reml_tolerance) variance * edf / sum(scale * effects^2) else Inf
    }, 0)
    updated <- pmin(pmax(updated, 1 / greatest_variance_ratio), greatest_variance_ratio)
    moved <- max(abs(log(updated / sp[open])))
    sp[open] <- updated
    if (moved < reml_tolerance) break
  }
  sp[open]
}
