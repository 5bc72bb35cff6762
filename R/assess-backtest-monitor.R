# The parts of a backtest that a risk manager reads day by day: the traffic light and the monitor.

# The zones of the Basel Committee (1996) begin where the probability of so few exceedances reaches
# these. For 250 days at 99%, that is at 5 and at 10.
zone_probabilities <- c(yellow = 0.95, red = 0.9999)

# The supervisors' window: a year of trading days. The monitor's stakes look back as far, since over
# all earlier days a calm spell would hold them at 0 well into a crisis.
basel_days <- 250L

# The zone of the rows that `beyond` marks, of which this `share` is due.
traffic_light <- function(beyond, share) {
  count <- sum(beyond)
  probability <- stats::pbinom(count, length(beyond), share)
  # In a short history, even no exceedance at all may have a probability above 95%.
  zone <- if (count > share * length(beyond)) findInterval(probability, zone_probabilities) else 0L
  c("green", names(zone_probabilities))[zone + 1L]
}

# The largest share of the evidence that one row may lose.
max_stake <- 0.5

# In choosing the stakes, an excess counts as at most this many forecast mean excesses. One wild row
# would otherwise hold all later stakes at 0.
max_counted_excess <- 10

# The evidence against the forecasts after each of the `rows` (Wang, Wang and Ziegel 2025). Under
# right forecasts each e-value has a mean of at most 1, and a stake depends on earlier rows alone.
# So the product is a supermartingale, which by Ville's inequality passes 1 / a with probability at
# most a.
monitor_evidence <- function(rows, beyond, share) {
  # An excess over a forecast mean excess of 0 is impossible, and its e-value is infinite.
  sizes <- if (is.null(rows$shortfall)) {
    1
  } else {
    (rows$y - rows$quantile) / pmax(rows$shortfall - rows$quantile, 0)
  }
  e <- ifelse(beyond, sizes / share, 0)
  gains <- pmin(e, max_counted_excess / share) - 1
  recent <- function(x) diff(c(numeric(basel_days), cumsum(x)), lag = basel_days)
  stakes <- recent(gains) / pmax(recent(gains^2), .Machine$double.xmin)
  stakes <- c(0, pmin(pmax(stakes[-length(e)], 0), max_stake))
  exp(cumsum(ifelse(stakes > 0, log1p(stakes * (e - 1)), 0)))
}

# The dates of the rows of `x`, as the user would write them: Date, POSIXct, a series' own times,
# or text. NULL if it has none.
forecast_dates <- function(x) {
  dates <- row_dates(x)
  if (is.null(dates) && is.data.frame(x)) {
    rising <- Find(function(time) isFALSE(is.unsorted(time, strictly = TRUE)), Filter(is_time, x))
    if (!is.null(rising)) dates <- calendar_dates(rising)
  }
  if (is.null(dates) || is_undated(dates)) {
    return(NULL)
  }
  unname(date_values(dates))
}
