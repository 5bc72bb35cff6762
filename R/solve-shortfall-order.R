# A true shortfall lies beyond its quantile, both rise with the level, and both keep the sign of a
# one-signed response. Linear predictors need do none of that, so forecasts are put in order. An
# *order* says how, for the response times the tail's `sign`, whose tail is the upper one:
#   range  the least and the greatest value that this response can have: 0, or infinite
#   floor  the least shortfall

# Adds the `order` to the solution of a shortfall.
with_order <- function(solution, design, target) {
  design <- active_design(design)
  sign <- tail_sign(target)
  y <- sign * design$y
  range <- c(if (all(y >= 0)) 0 else -Inf, if (all(y <= 0)) 0 else Inf)
  solution$order <- list(sign = sign, range = range, floor = range[1L])
  if (range[1L] == 0 && target$link == "identity") {
    solution$order$floor <- least_shortfall(linear_forecast(solution, design), design, target)
  }
  solution
}

# The floor is at most this share of the response's own shortfall, so that it leaves alone a trend
# that runs on below the training rows.
max_floor_share <- 0.25

# A line may fall to 0 where the shortfall of a positive response does not, and a forecast near 0
# scores very badly. So it stops at the shortfall that was observed in the rows with the lowest
# forecasts: the first step of an isotonic regression of the adjusted response on the forecast.
least_shortfall <- function(forecast, design, target) {
  sign <- tail_sign(target)
  adjusted <- sign * adjusted_response(design$y, sign * pmax(sign * forecast$quantile, 0), target)
  masses <- masses_of(design$weights, length(adjusted))
  rank <- order(sign * forecast$shortfall)
  sorted <- sign * forecast$shortfall[rank]
  means <- cumsum((masses * adjusted)[rank]) / cumsum(masses[rank])
  # The step takes in all rows with no positive forecast, and does not end within a tie.
  ends <- c(sorted[-1L] > pmax(sorted[-length(sorted)], 0), TRUE)
  overall <- lrisk(sign * design$y, target_spectrum(target), design$weights)
  min(means[ends], max_floor_share * overall)
}

# A forecast under an `order`. One without an order is left as it is.
in_order <- function(forecast, order) {
  if (is.null(order)) {
    return(forecast)
  }
  quantile <- within_sign(forecast$quantile, order)
  shortfall <- pmax(order$sign * forecast$shortfall, order$floor)
  # A mixture lies among its quantiles, not beyond them.
  if (!is.matrix(quantile)) shortfall <- pmax(shortfall, order$sign * quantile)
  list(quantile = quantile, shortfall = within_sign(order$sign * shortfall, order))
}

within_sign <- function(values, order) {
  if (is.null(order)) {
    return(values)
  }
  order$sign * pmin(pmax(order$sign * values, order$range[1L]), order$range[2L])
}

# Sorts each row's values across the levels (Chernozhukov, Fernandez-Val and Galichon 2010).
# `levels` is a list, by rising level, of numeric arrays of one shape or of like lists of those.
# The `model` is that of any level.
sort_levels <- function(levels, model) {
  if (is.null(model[["order"]])) {
    return(levels)
  }
  if (is.list(levels[[1L]])) {
    for (field in names(levels[[1L]])) {
      sorted <- sort_levels(lapply(levels, `[[`, field), model)
      for (k in seq_along(levels)) levels[[k]][[field]] <- sorted[[k]]
    }
    return(levels)
  }
  values <- do.call(rbind, lapply(levels, as.vector))
  values[] <- values[order(col(values), values)]
  for (k in seq_along(levels)) levels[[k]][] <- values[k, ]
  levels
}

# In how many rows a `linear` forecast differs from the `ordered` one, beyond rounding. The
# quantiles of a mixture are no part of its result.
count_overruled <- function(linear, ordered) {
  if (is.matrix(linear$quantile)) linear$quantile <- ordered$quantile <- 0
  rounding <- 1e-7 * mean(abs(linear$shortfall - linear$quantile)) + 1e-12 * abs(linear$quantile)
  sum(
    abs(linear$quantile - ordered$quantile) + abs(linear$shortfall - ordered$shortfall) > rounding
  )
}
