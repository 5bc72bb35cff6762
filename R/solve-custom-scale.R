# The response's scale under a custom loss. It is found by trying the loss on a sample of the rows,
# and uses no curvature, which can be 0 on every row or infinite on one.

# The mean slope at the centre is within this share of the mean absolute slope.
centre_imbalance <- 0.01
# The curvature is that of a secant, over which the slopes change by about this share of their size.
secant_share <- 0.25
# A search can widen by 2^100, and then narrow by as much.
search_steps <- 200L

custom_scale <- function(design) {
  means <- function(centres) pooled_means(design, centres)
  responses <- Reduce(`+`, Map(`*`, row_shares(design), over_rows(design, "response_means")))
  start <- best_guess(design, responses)
  centre <- best_constant(means, start)
  found <- if (!is.na(centre)) secant_scale(means, centre)
  if (is.null(found)) found <- unbalanced_scale(means, start, responses[["spread"]])
  over_rows(design, "check_near_constant", found$centre, found$span, found$slope)

  typical_loss <- found$slope * found$span
  least <- min(means(found$centre + c(-1, 0, 1) * found$span)["least", ])
  # An objective of losses with both signs can be near 0 when the fit is far from perfect.
  signed <- least < -separated_floor * typical_loss
  floor <- if (signed) typical_loss else separated_floor * typical_loss
  new_scale(found$centre, found$slope / found$span, floor, found$span)
}

# Calls the function named `task` on each part of the rows, and lists the results.
over_rows <- function(design, task, ...) {
  UseMethod("over_rows")
}

#' @export
over_rows.default <- function(design, task, ...) {
  list(get(task, topenv())(design, ...))
}

#' @export
over_rows.sharded_design <- function(design, task, ...) {
  ask_cluster(design$shards, "worker_over_rows", task, ...)
}

worker_over_rows <- function(state, task, ...) {
  over_rows(state$design, task, ...)[[1L]]
}

# Each part's share of the rows.
row_shares <- function(design) {
  if (is.null(design$shards)) 1 else design$shards$rows / sum(design$shards$rows)
}

# Evenly spaced rows, and those with the extreme responses and offsets: they may be the only ones of
# a rare class, and are the first to leave the loss's domain.
sampled_rows <- function(design, count) {
  n <- length(design$y)
  if (n <= count) {
    return(seq_len(n))
  }
  extremes <- function(x) c(which.min(x), which.max(x))
  unique(c(round(seq(1, n, length.out = count)), extremes(design$y), extremes(design$offset)))
}

sampled_responses <- function(design, count = scale_rows) {
  rows <- sampled_rows(design, count)
  offset <- if (is.null(design$offset)) numeric(length(rows)) else design$offset[rows]
  list(y = design$y[rows], offset = offset)
}

response_means <- function(design) {
  rows <- sampled_responses(design)
  c(y = mean(rows$y), spread = mean(abs(rows$y - mean(rows$y))), offset = mean(rows$offset))
}

# For each constant predictor a column: the mean value, slope and absolute slope, and the least
# value. Outside the loss's domain the mean value is Inf.
constant_means <- function(design, centres) {
  rows <- sampled_responses(design)
  vapply(centres, function(centre) {
    values <- call_custom_loss(design$loss, "value", centre + rows$offset, rows$y)
    slopes <- call_custom_loss(design$loss, "slope", centre + rows$offset, rows$y)
    value <- if (all(is.finite(slopes))) mean(values) else Inf
    c(value = value, slope = mean(slopes), size = mean(abs(slopes)), least = min(values))
  }, numeric(4L))
}

pooled_means <- function(design, centres) {
  parts <- over_rows(design, "constant_means", centres)
  means <- Reduce(`+`, Map(`*`, row_shares(design), parts))
  means["least", ] <- Reduce(pmin, lapply(parts, function(part) part["least", ]))
  means
}

# The best of a few constants. The loss may have a link that it does not state.
best_guess <- function(design, responses) {
  y <- responses[["y"]]
  linked <- suppressWarnings(c(stats::make.link(design$loss$link)$linkfun(y), y, log(y), 1 / y))
  likely <- c(linked[is.finite(linked)] - responses[["offset"]], 0)
  for (guesses in list(unique(likely), c(-1, 1) %o% 10^(-12:12))) {
    values <- pooled_means(design, c(guesses))["value", ]
    if (min(values) < Inf) {
      return(guesses[which.min(values)])
    }
  }
  over_rows(design, "check_finite_at", likely[1L])
}

check_finite_at <- function(design, centre) {
  rows <- sampled_responses(design)
  eta <- centre + rows$offset
  for (name in c("value", "slope")) {
    result <- run_custom_function(design$loss, name, eta, rows$y)
    bad <- which(!is.finite(result))[1L]
    if (!is.na(bad)) {
      abort_loss(
        "The custom loss is not finite at any constant predictor that was tried. ",
        describe_point(eta[bad], rows$y[bad]), " its `", name, "` is ", result[bad],
        ". Does it take this response, and in these units?"
      )
    }
  }
}

# The constant at which the slopes balance, or NA.
best_constant <- function(means, start) {
  imbalance <- function(centre) {
    at <- means(centre)[, 1L]
    if (at[["value"]] == Inf) sign(centre - start) else at[["slope"]] / at[["size"]]
  }
  rising_root(imbalance, start, if (start == 0) 1 else abs(start) / 8, centre_imbalance)
}

# Half the rise of the mean slope from centre - step to centre + step, or Inf outside the domain.
slope_rise <- function(means, centre, step) {
  at <- means(centre + c(-step, step))
  if (max(at["value", ]) == Inf) Inf else diff(at["slope", ]) / 2
}

# The `centre`, the mean absolute `slope` there, and the `span`: that slope over the curvature.
secant_scale <- function(means, centre) {
  slope <- means(centre)[["size", 1L]]
  excess <- function(x) slope_rise(means, centre, exp(x)) / (secant_share * slope) - 1
  step <- exp(rising_root(excess, 0, 1, 0.5))
  if (!is.na(step)) {
    list(centre = centre, slope = slope, span = slope * step / slope_rise(means, centre, step))
  }
}

# No constant balances the slopes if the response is constant, or if the loss has a kink or a wrong
# slope. The responses' `spread` must then do, and failing that the size of the predictor.
unbalanced_scale <- function(means, centre, spread) {
  sizes <- c(spread, abs(centre), 1)
  span <- sizes[sizes > 0][1L]
  around <- means(centre + c(-0.5, 0, 0.5) * span)
  slopes <- c(around["size", ], abs(diff(around["value", ])) / (span / 2))
  slopes <- slopes[is.finite(slopes) & slopes > 0]
  list(centre = centre, slope = if (length(slopes) > 0L) stats::median(slopes) else 1, span = span)
}

# Where the increasing function `f` is within `tolerance` of 0, or NA. Steps from `x` double until
# they pass the root, and bisection follows.
rising_root <- function(f, x, step, tolerance) {
  ends <- c(-Inf, Inf)
  for (trial in seq_len(search_steps)) {
    height <- f(x)
    if (is.na(height)) break
    if (abs(height) <= tolerance) {
      return(x)
    }
    ends[if (height < 0) 1L else 2L] <- x
    x <- if (all(is.finite(ends))) mean(ends) else x - sign(height) * step * 2^(trial - 1L)
    if (x %in% ends) break
  }
  NA_real_
}

# A fit can end far from the constant around which its loss was first checked.
check_custom_solution <- function(design, coefficients, problem) {
  if (is_custom_loss(design$loss)) {
    slope <- problem$curvature * problem$span
    over_rows(design, "check_near_fit", coefficients, problem$span, slope)
  }
}

check_near_fit <- function(design, coefficients, span, slope) {
  sample <- design_rows(design, sampled_rows(design, checked_rows))
  check_derivatives(
    design$loss, unname(design_predictor(sample, coefficients)), sample$y, span, slope
  )
}

check_near_constant <- function(design, centre, span, slope) {
  rows <- sampled_responses(design, checked_rows)
  check_by_row(design$loss, centre + rows$offset, rows$y)
  check_derivatives(design$loss, centre + rows$offset, rows$y, span, slope)
}
