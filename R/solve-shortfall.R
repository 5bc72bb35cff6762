# What the estimators of a shortfall share: its tail, its forecast and the score of that. A `target`
# has the `p` and the `tail`. If `p` is a spectrum, the model is of a mixture of shortfalls, and its
# quantile is a matrix with a column for each of their levels.

# A result has the fields of its target among its own.
target_of <- function(model) {
  if (is.null(model[["target"]])) model else model[["target"]]
}

has_spectrum <- function(target) {
  inherits(target[["p"]], "lrisk_spectrum")
}

# The share of the rows that the risk rests on. For a mixture, that is one over its mean squared
# density, as it is for a superquantile.
tail_share <- function(target) {
  if (has_spectrum(target)) {
    mixture <- target_mixture(target)
    shares <- c(1, mixture$shares)
    weights <- c(mixture$mean_weight, mixture$weights)
    return(1 / sum(tcrossprod(weights) / outer(shares, shares, pmax)))
  }
  if (target$tail == "upper") 1 - target$p else target$p
}

# The spectrum whose L-risk is modelled, for the response times the tail's sign.
target_spectrum <- function(target) {
  if (has_spectrum(target)) target$p else superquantile(1 - tail_share(target))
}

# That as a superquantile_mixture().
target_mixture <- function(target) {
  if (has_spectrum(target)) {
    return(target$p$mixture)
  }
  list(shares = tail_share(target), weights = 1, mean_weight = 0)
}

# The target of each shortfall of that mixture, named by its level.
level_targets <- function(target) {
  target <- unclass(target)[c("p", "tail", "method", "link")]
  if (!has_spectrum(target)) {
    return(list(target))
  }
  shares <- target_mixture(target)$shares
  levels <- if (target$tail == "upper") 1 - shares else shares
  targets <- lapply(levels, function(p) replace(target, "p", p))
  stats::setNames(targets, round(levels, 2L - floor(log10(shares))))
}

# 1 for an upper tail and -1 for a lower one, which is the upper tail of the negated response.
tail_sign <- function(target) {
  if (target$tail == "upper") 1 else -1
}

# The `quantile` and the `shortfall` of a design's rows, by a shortfall or the solution of one.
shortfall_forecast <- function(model, design) {
  in_order(linear_forecast(model, design), model[["order"]])
}

# The same as the two linear predictors give them, which need not be in order.
linear_forecast <- function(model, design) {
  list(
    quantile = forecast_quantile(model, design),
    shortfall = inverse_link(design$loss, estimable_predictor(design, model))
  )
}

# The forecast that is scored, as vectors by row. In place of its quantiles a mixture has the
# `adjusted` response, which is all that they are needed for.
scored_forecast <- function(model, design) {
  forecast <- shortfall_forecast(model, design)
  if (!is.matrix(forecast$quantile)) {
    return(forecast)
  }
  adjusted <- adjusted_response(design$y, forecast$quantile, target_of(model))
  list(shortfall = forecast$shortfall, adjusted = adjusted)
}

forecast_quantile <- function(model, design) {
  eta <- estimable_predictor(design, model, quantile_coefficients(model))
  linked_quantile(eta, design$offset, model, design$loss)
}

# Under the log link, a quantile below the least positive response lies among the zeros.
linked_quantile <- function(eta, offset, model, loss = model$loss) {
  rates <- if (is.null(offset)) eta else eta - offset
  replace(inverse_link(loss, eta), which(rates < model$quantile_floor), 0)
}

# Rockafellar's quantile is its shortfall with another intercept.
quantile_coefficients <- function(model) {
  if (!is.null(model$quantile_coefficients)) {
    return(model$quantile_coefficients)
  }
  bind_quantiles(lapply(model$quantile_shift, function(shift) {
    replace(model$coefficients, 1L, model$coefficients[1L] + shift)
  }))
}

# A list of coefficients for each of the level_targets(), as a matrix if those are of a mixture.
bind_quantiles <- function(coefficients) {
  if (is.null(names(coefficients))) coefficients[[1L]] else do.call(cbind, coefficients)
}

# Its mean is the shortfall if the `quantile` is right, and changes only to second order if not.
adjusted_response <- function(y, quantile, target) {
  beyond <- if (target$tail == "upper") pmax else pmin
  mixture <- target_mixture(target)
  adjusted <- mixture$mean_weight * y
  for (k in seq_along(mixture$shares)) {
    q <- if (is.matrix(quantile)) quantile[, k] else quantile
    adjusted <- adjusted + mixture$weights[k] * (q + beyond(y - q, 0) / mixture$shares[k])
  }
  adjusted
}

# Scores of forecasts of a quantile and its shortfall (Fissler and Ziegel 2016). For an upper tail,
# with z the adjusted response and e the shortfall, f(e) + f'(e) (z - e) is least at the truth for
# any rising, concave f. With f = log it is z / e + log(e) - 1, whose differences have no unit.

# Below this share of the responses' own shortfall, f goes on as a parabola, so that a forecast of 0
# or less has a large score and not an infinite one.
least_scored_share <- 0.01

#' Each row's score, which is lower for a better forecast
#'
#' @param forecast A list from `scored_forecast()`.
#' @param y,weights Numeric vectors of the rows; `weights` may be `NULL`.
#' @param target A list with the `p` and the `tail`.
#' @noRd
shortfall_score <- function(forecast, y, weights, target) {
  sign <- tail_sign(target)
  overall <- lrisk(sign * y, target_spectrum(target), weights)
  # The score needs positive shortfalls, which the lower tail of a positive response has only from
  # its other end.
  origin <- if (overall > 0) 0 else min(sign * y)
  least <- max(least_scored_share * (overall - origin), 1e-150)
  adjusted <- forecast[["adjusted"]]
  if (is.null(adjusted)) adjusted <- adjusted_response(y, forecast$quantile, target)
  z <- sign * unname(adjusted) - origin
  e <- sign * unname(forecast$shortfall) - origin
  knot <- pmax(e, least)
  below <- (e - knot) / knot
  log(knot) + below - below^2 / 2 + (1 - below) * (z - e) / knot
}
