# The two steps of a shortfall on a large table, as in solve-two-step.R. Each is a fit by
# solve_table() to a response that SQL computes.

table_shortfall <- function(design, settings) {
  design$table <- with_hash(design$table, design)
  target <- settings$target
  responses <- response_range(design$table, target)
  first <- table_quantile_step(design, settings, responses)
  adjusted <- adjusted_design(design, first, target)
  adjusted$table$y <- adjusted_sql(design$table, first, target)
  second <- solve_table(adjusted, settings)
  if (!is_constrained(settings)) {
    second$coefficients <- without_rounding(second, second$sample)$coefficients
  }
  second$gap <- max(first$gap, second$gap)
  second$converged <- first$converged && second$converged
  second$objective <- first$objective
  quantile <- c(first[c("quantile_coefficients", "quantile_floor")], list(quantile_shift = NULL))
  with_table_order(c(second, quantile), design, target, responses)
}

# The `low` and `high` ends of the response, and for the log link its least positive `rate`.
response_range <- function(table, target) {
  rate <- sql_if("given > 0", paste(sql_log(table$scope, "given"), "- o"))
  sums <- c(low = "MIN(given)", high = "MAX(given)", rate = sprintf("MIN(%s)", rate))
  found <- table_bins(table, "finding the response's range", sums)
  if (target$link == "log" && is.na(found$rate)) {
    abort_data("The response is always 0, so it has no logarithm to model.")
  }
  found
}

table_quantile_step <- function(design, settings, responses) {
  target <- settings$target
  scope <- design$table$scope
  settings <- without_constraints(settings)
  floor <- -Inf
  if (target$link == "log") {
    zero <- responses$rate - zero_margin
    design$y <- pmax(log(design$y), zero + offset_or_zero(design))
    at_zero <- paste("o +", sql_number(scope, zero))
    design$table$y <- sql_if("given > 0", sql_log(scope, "given"), at_zero)
    if (responses$low == 0) floor <- responses$rate - floor_margin
  }
  design$loss <- settings$loss <- loss_quantile(target$p)
  if (settings$lambda > 0) {
    excesses <- sprintf("%d * (%s - o)", tail_sign(target), design$table$y)
    sampled <- tail_sign(target) * (design$y - offset_or_zero(design))
    tail <- table_tail_summary(design, excesses, sampled, target)
    scales <- c(tail$shortfall - tail$quantile, tail$range, 1)
    excess <- scales[scales > 1e-10 * tail$range][1L]
    settings$lambda <- settings$lambda * tail_share(target) / excess
  }
  settings["start"] <- list(NULL)
  solution <- suppressWarnings(solve_table(design, settings), "lrisk_not_unique")
  solution <- without_rounding(solution, solution$sample)
  c(solution, list(quantile_coefficients = solution$coefficients, quantile_floor = floor))
}

# A search for a quantile splits its bracket into this many bins, and ends when that has shrunk to
# this share of the mean excess.
search_bins <- 5e4
search_precision <- 1e-8

# The `quantile`, `shortfall` and `range` of the values that this `sql` gives, in the upper tail of
# the target's share. The first bracket comes from their `sampled` values in the `design`.
table_tail_summary <- function(design, sql, sampled, target) {
  table <- design$table
  number <- function(x) sql_number(table$scope, x)
  level <- 1 - tail_share(target)
  margin <- min(level, 1 - level) / 2
  ends <- vapply(level + c(-1, 1) * margin, value_at_risk, 0, losses = sampled, design$weights)
  sums <- c(total = "SUM(w * v)", low = "MIN(v)", high = "MAX(v)")
  repeat {
    inside <- sprintf("FLOOR((v - %s) / %s)", number(ends[1L]), number(diff(ends) / search_bins))
    outside <- paste(c("v <", "v >"), number(ends))
    bin <- sql_cases(outside, c(-1, 2 * search_bins), if (diff(ends) > 0) inside else "0")
    bins <- table_bins(table, "finding the response's tail", sums, bin, list(c(v = sql)))
    own <- bins[bins$low == value_at_risk(bins$low, level, bins$mass), ]
    ends <- c(own$low, own$high)
    shortfall <- lrisk(bins$total / bins$mass, superquantile(level), bins$mass)
    if (diff(ends) <= search_precision * abs(shortfall - own$low)) break
  }
  list(quantile = own$low, shortfall = shortfall, range = max(bins$high) - min(bins$low))
}

# As with_order(). The solution also gets the number of rows that are `overruled`.
with_table_order <- function(solution, design, target, responses) {
  table <- design$table
  sign <- tail_sign(target)
  ends <- sign * c(responses$low, responses$high)
  range <- c(if (all(ends >= 0)) 0 else -Inf, if (all(ends <= 0)) 0 else Inf)
  solution$order <- list(sign = sign, range = range, floor = range[1L])
  steps <- list(unlist(stats::setNames(table_forecast_sql(table, solution, target), c("q", "e"))))
  sampled <- linear_forecast(solution, design)
  if (range[1L] == 0 && target$link == "identity") {
    typical <- max(stats::median(abs(sampled$shortfall)), .Machine$double.eps * max(ends), 1e-100)
    solution$order$floor <- table_least_shortfall(design, steps, typical, target)
  }
  ordered <- in_order_sql(list(quantile = "q", shortfall = "e"), solution$order, table$scope)
  # As in count_overruled().
  distance <- mean(abs(sampled$shortfall - sampled$quantile))
  rounding <- sql_number(table$scope, c(1e-7 * distance, 1e-12))
  moved <- sprintf(
    "ABS(q - %s) + ABS(e - %s) > %s + %s * ABS(q)", ordered$quantile, ordered$shortfall,
    rounding[1L], rounding[2L]
  )
  bins <- table_bins(table, "checking the forecasts' order", NULL, sql_if(moved, "1", "0"), steps)
  c(solution, list(table_overruled = sum(bins$n[bins$bin == 1])))
}

# least_shortfall() of the forecasts `q` and `e` that the `steps` give. Rows go together whose
# forecasts differ by under a 50,000th of a `typical` one.
table_least_shortfall <- function(design, steps, typical, target) {
  table <- design$table
  scope <- table$scope
  sign <- tail_sign(target)
  quantile <- sprintf("%1$d * %2$s", sign, sql_greatest(scope, paste(sign, "* q"), "0"))
  adjusted <- adjusted_response_sql(scope, sprintf("(%s)", quantile), target)
  logged <- sql_log(scope, sprintf("1 + %d * e / %s", sign, sql_number(scope, typical)))
  bin <- sql_if(paste(sign, "* e > 0"), sprintf("FLOOR(%.0f * %s)", search_bins, logged), "-1")
  sums <- c(total = sprintf("SUM(%d * w * %s)", sign, adjusted))
  bins <- table_bins(table, "finding the least shortfall", sums, bin, steps)
  overall <- table_tail_summary(design, paste(sign, "* given"), sign * design$y, target)$shortfall
  min(cumsum(bins$total) / cumsum(bins$mass), max_floor_share * overall)
}
