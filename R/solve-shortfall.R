# What the estimators of a shortfall share: its tail, its forecast and the score of that. A `target`
# has the `p` and the `tail`.

tail_share <- function(target) {
  if (target$tail == "upper") 1 - target$p else target$p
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

# Under the log link, a quantile below the least positive response lies among the zeros.
forecast_quantile <- function(model, design) {
  eta <- estimable_predictor(design, model, quantile_coefficients(model))
  rates <- if (is.null(design$offset)) eta else eta - design$offset
  replace(inverse_link(design$loss, eta), which(rates < model$quantile_floor), 0)
}

# Rockafellar's quantile is its shortfall with another intercept.
quantile_coefficients <- function(model) {
  if (!is.null(model$quantile_coefficients)) {
    return(model$quantile_coefficients)
  }
  replace(model$coefficients, 1L, model$coefficients[1L] + model$quantile_shift)
}

adjusted_response <- function(y, quantile, target) {
  beyond <- if (target$tail == "upper") pmax else pmin
  quantile + beyond(y - quantile, 0) / tail_share(target)
}

# Scores of forecasts of a quantile and its shortfall (Fissler and Ziegel 2016). For an upper tail,
# with z the adjusted response and e the shortfall, f(e) + f'(e) (z - e) is least at the truth for
# any rising, concave f. With f = log it is z / e + log(e) - 1, whose differences have no unit.

# Below this share of the responses' own shortfall, f goes on as a parabola, so that a forecast of 0
# or less has a large score and not an infinite one.
least_scored_share <- 0.01

#' Each row's score, which is lower for a better forecast
#'
#' @param forecast A list from `shortfall_forecast()`.
#' @param y,weights Numeric vectors of the rows; `weights` may be `NULL`.
#' @param target A list with the `p` and the `tail`.
#' @noRd
shortfall_score <- function(forecast, y, weights, target) {
  sign <- tail_sign(target)
  overall <- lrisk(sign * y, superquantile(1 - tail_share(target)), weights)
  # The score needs positive shortfalls, which the lower tail of a positive response has only from
  # its other end.
  origin <- if (overall > 0) 0 else min(sign * y)
  least <- max(least_scored_share * (overall - origin), 1e-150)
  z <- sign * adjusted_response(y, unname(forecast$quantile), target) - origin
  e <- sign * unname(forecast$shortfall) - origin
  knot <- pmax(e, least)
  below <- (e - knot) / knot
  log(knot) + below - below^2 / 2 + (1 - below) * (z - e) / knot
}
