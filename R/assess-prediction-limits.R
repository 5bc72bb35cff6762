# Prediction intervals from cross-validated residuals, which is cross-conformal prediction (Vovk
# 2015) in its plain form. They assume nothing of the errors' distribution, nor that the fit is a
# mean.

# Ten folds leave each refit nearly all of the rows, so its errors are nearly those of the fit.
prediction_folds <- 10L

#' Limits for new responses
#'
#' @param fit A fit.
#' @param predicted A numeric vector of its predictions, on the scale of the response.
#' @param level A number strictly between 0 and 1.
#' @param exclude As for `predict.lrisk_fit()`.
#' @param env An environment: where to look for rows that the fit did not store.
#' @return A matrix with the lower and the upper limit of each prediction.
#' @noRd
prediction_limits <- function(fit, predicted, level, exclude, env) {
  # The folds are the same in every call, and the user's seed is left alone.
  held_out <- with_stream(fixed_stream, held_out_residuals(fit, exclude, env))
  ends <- residual_limits(held_out$residuals, held_out$weights, level)
  limits <- predicted + outer(residual_unit(fit$loss, predicted), ends)
  if (fit$loss$link == "log") pmax(limits, 0) else limits
}

check_has_prediction_limits <- function(fit, type) {
  if (is_class_loss(fit$loss)) {
    abort_unsupported(
      "A class has no prediction interval. For limits on its score use `interval = \"confidence\"`."
    )
  }
  if (type == "terms" || type == "link" && fit$loss$link != "identity") {
    abort_argument("A prediction interval is for the response. Use `type = \"response\"`.")
  }
}

# Each row's residual, in its residual_unit(), from the fit to the other folds; and their `weights`.
held_out_residuals <- function(fit, exclude, env) {
  read <- suppressWarnings(model_parts(fit, env, fit$spectrum), "lrisk_warning")
  on.exit(release_design(read$design))
  parts <- gather_parts(read)
  design <- parts$design
  count <- min(prediction_folds, sampled_units(fit)$count)
  folds <- suppressWarnings(assign_folds(count, parts), "lrisk_warning")
  settings <- complete_settings(parts$settings, design)
  settings["start"] <- list(NULL)
  source <- fold_source(parts)
  excluded <- excluded_columns(fit, exclude)
  predicted <- rep(NA_real_, length(folds))
  for (test in split(seq_along(folds), folds, drop = TRUE)) {
    coded <- fold_design(source, test, settings)
    solution <- suppressWarnings(
      solve_model(active_design(design_rows(coded, -test)), settings), "lrisk_warning"
    )
    eta <- design_predictor(design_rows(coded, test), replace(solution$coefficients, excluded, 0))
    predicted[test] <- inverse_link(fit$loss, eta)
  }
  residuals <- (design$y - predicted) / residual_unit(fit$loss, predicted)
  known <- is.finite(residuals)
  list(residuals = residuals[known], weights = design$weights[known])
}

# Under the log link, errors grow with the prediction as the root of the family's variance function
# does, which gives Pearson's residuals.
residual_unit <- function(loss, predicted) {
  units <- rep(1, length(predicted))
  known <- which(is.finite(predicted) & predicted > 0)
  if (loss$link == "log" && length(known) > 0L) {
    means <- predicted[known]
    units[known] <- means / sqrt(core_loss_derivatives(loss, means, log(means))$curvatures)
  }
  units
}

# A new residual is as likely to have any rank among n old ones, so it is above the k-th largest
# with probability k / (n + 1). Between ranks the limit is interpolated, as by quantile(type = 6).
residual_limits <- function(residuals, weights, level) {
  masses <- masses_of(weights, length(residuals))
  count <- effective_rows(masses)
  needed <- ceiling(2 / (1 - level) - 1 - 1e-9)
  if (count < needed - 1e-9) {
    abort_data(
      "A ", format_percent(level), " prediction interval needs ", count_of(needed, "held-out row"),
      ", and the fit has ", format_count(floor(count + 1e-9)), ". Use a lower `level`."
    )
  }
  ranked <- order(residuals)
  ranks <- count * (cumsum(masses[ranked]) - masses[ranked] / 2) + 1 / 2
  wanted <- (count + 1) * c(1 - level, 1 + level) / 2
  stats::approx(ranks, residuals[ranked], wanted, rule = 2L, ties = "ordered")$y
}
