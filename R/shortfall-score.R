# Scores of forecasts of a quantile and its shortfall (Fissler and Ziegel 2016). For an upper tail,
# with z the adjusted response and e the shortfall, f(e) + f'(e) (z - e) is least at the truth for
# any rising, concave f. With f = log it is z / e + log(e) - 1, whose differences have no unit.

# Below this share of the responses' own shortfall, f goes on as a parabola, so that a forecast of 0
# or less has a large score and not an infinite one.
least_scored_share <- 0.01

#' The score of each row
#'
#' @param forecasts A list with a `shortfall_forecast()` for each model.
#' @param y,weights Numeric vectors of the rows; `weights` may be `NULL`.
#' @param target A list with the `p` and the `tail`.
#' @return A matrix with a column for each model. Lower is better.
#' @noRd
shortfall_scores <- function(forecasts, y, weights, target) {
  sign <- tail_sign(target)
  overall <- lrisk(sign * y, superquantile(1 - tail_share(target)), weights)
  # The score needs positive shortfalls, which the lower tail of a positive response has only from
  # its other end.
  origin <- if (overall > 0) 0 else min(sign * y)
  least <- max(least_scored_share * (overall - origin), 1e-150)
  do.call(cbind, lapply(unname(forecasts), function(forecast) {
    z <- sign * adjusted_response(y, unname(forecast$quantile), target) - origin
    e <- sign * unname(forecast$shortfall) - origin
    knot <- pmax(e, least)
    below <- (e - knot) / knot
    log(knot) + below - below^2 / 2 + (1 - below) * (z - e) / knot
  }))
}

# The forecast for a `design` of the model with no terms, fitted to `training`. Both keep their
# offset.
constant_forecast <- function(training, design, settings) {
  settings[c("lambda", "penalty_factor", "start")] <- list(0, NULL, NULL)
  settings$control <- lrisk_control(threads = settings$control$threads, progress = FALSE)
  solution <- two_step_shortfall(constant_design(training, training$offset), settings)
  shortfall_forecast(solution, constant_design(design, design$offset))
}

# What lrisk_compare() gives for shortfalls.
compare_shortfalls <- function(fits, newdata, level, weights, offset, env) {
  target <- unclass(fits[[1L]])[c("p", "tail")]
  if (length(unique(lapply(fits, function(fit) unclass(fit)[c("p", "tail")]))) > 1L) {
    abort_argument("The shortfalls have different levels or tails, so they cannot be compared.")
  }
  if (!is.null(offset) && !any(vapply(fits, takes_offset, NA))) {
    check_offset_wanted(fits[[1L]], newdata)
  }
  designs <- lapply(
    fits, function(fit) newdata_design(fit, newdata, TRUE, if (takes_offset(fit)) offset)
  )
  y <- designs[[1L]]$y
  if (length(unique(lapply(designs, `[[`, "y"))) > 1L) {
    abort_argument("The fits have different responses, so their scores cannot be compared.")
  }
  forecasts <- Map(shortfall_forecast, fits, designs)
  constant <- constant_forecast(
    fit_design(fits[[1L]], env), designs[[1L]], fit_settings(fits[[1L]])
  )
  forecasts <- c(forecasts, list(constant = constant))
  parts <- lapply(forecasts, function(forecast) list(y = y, eta = do.call(cbind, forecast)))
  rows <- scored_rows(parts, check_loss("squared"), weights, list())
  y <- y[rows$rows]
  forecasts <- lapply(forecasts, lapply, `[`, rows$rows)
  scores <- shortfall_scores(forecasts, y, rows$weights, target)
  check_finite(scores, "A score", rows$rows, "Its prediction overflows.")
  beyond <- vapply(forecasts, function(x) as.double(tail_sign(target) * (y - x$quantile) > 0), y)
  table <- paired_table(scores, rows, uniform(), level)
  data.frame(
    model = make.unique(names(forecasts), " "),
    exceeded = held_out_risks(matrix(beyond, length(y)), rows, uniform()), score = table$risk,
    table[-1L]
  )
}
