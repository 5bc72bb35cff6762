# What the sandwich gains because the weights q follow the ranks of the losses. With z = q / m,
# c_i the mean gradient at loss l_i, and a_i the slope of z against the loss there:
#
#   hessian  = sum_i m_i a_i (g_i - c_i) (g_i - c_i)'
#   score_i  = m_i (z_i g_i + integral of c dz over the ranks above i), centred
#
# The units are sorted by loss, and `gradient(units, j)` gives coordinate j of the `size` that their
# gradients have. `discrete` says that the losses tie too often for a density to be estimated.
# An entry stands for `frequencies` equal units, and its mass, weight and score are their sums.
rank_parts <- function(losses, masses, q, gradient, size, model,
                       frequencies = rep(1, length(losses))) {
  n <- length(losses)
  window <- rank_windows(losses, masses, size, model, frequencies)
  rise <- c(0, diff(window$top))
  lag <- window$top - q / masses
  needs_mean <- window$slope > 0 | rise != 0 | abs(lag) > 1e-12
  # Until the scores are centred, they are zero below the tail and its windows.
  live <- min(window$first[needs_mean], which.max(q > 0)):n
  unit <- lapply(c(window, list(q = q, m = masses, rise = rise, lag = lag)), `[`, live)
  bent <- which(unit$slope > 0)
  root <- sqrt(unit$m[bent] * unit$slope[bent])
  used <- which(needs_mean[live])
  from <- unit$first[used] - live[1L] + 1L
  to <- unit$last[used] - live[1L] + 2L
  window_sums <- function(values) {
    sums <- c(0, cumsum(values))
    sums[to] - sums[from]
  }
  totals <- window_sums(unit$masses)

  scores <- matrix(0, n, size)
  deviations <- matrix(0, length(bent), size)
  local <- numeric(length(live))
  for (j in seq_len(size)) {
    g <- gradient(live, j)
    local[used] <- window_sums(unit$masses * g) / totals
    deviations[, j] <- root * (g - local)[bent]
    scores[live, j] <- unit$q * g + unit$m * (local * unit$lag - cumsum(local * unit$rise))
  }
  bent_units <- frequencies[live][bent]
  list(
    scores = scores - tcrossprod(masses, colSums(scores)), hessian = crossprod(deviations),
    discrete = sum(bent_units[unit$heap[bent]]) > sum(bent_units) / 4
  )
}

# For each entry: the places `first` to `last` over which c is a mean with weights `masses`, the
# `slope` a, the spectrum's density at the `top` of the unit's block, and whether it is in a `heap`
# of ties. A block is a run of units that share their weight: a tie, or a pool made by smoothing.
rank_windows <- function(losses, masses, size, model, frequencies) {
  n <- length(losses)
  # Each entry's units have the ranks from `lowest` to `highest`.
  highest <- cumsum(frequencies)
  lowest <- highest - frequencies + 1
  total <- highest[n]
  place_of <- function(rank) pmin(findInterval(rank, highest, left.open = TRUE) + 1L, n)
  extent <- function(runs) highest[runs$last] - lowest[runs$first]
  tolerance <- min(1e-6, 0.01 / n) * (losses - losses[1L]) + 1e-12 * losses
  tied <- diff(losses) <= tolerance[-1L]
  blocks <- ties <- runs_of(tied)
  cumulative <- pmin(cumsum(masses), 1)
  smoothed <- model$smoothing > 0
  if (smoothed) {
    q <- lrisk_weights(losses, model$spectrum, masses, model$smoothing, model$divergence)
    blocks <- runs_of(tied | (cumsum(q) - spectrum_cdf(model$spectrum, cumulative))[-n] > 1e-10)
  }
  # The density may have a pole at 1, so the last unit takes it from the middle of its cell.
  top <- density_above(model$spectrum, pmin(cumulative[blocks$last], 1 - 0.5 / total))

  # A window has room for the `size` + 1 losses that tie at an optimum. It narrows at the top, where
  # the losses spread out.
  k <- window_radius(top, tail_rows(model), total - highest) + size
  middle <- (lowest[ties$first] + highest[ties$last]) / 2
  half <- pmin(k, pmax(total - middle, size + 2))
  first <- ties$first[place_of(floor(middle - half))]
  last <- ties$last[place_of(ceiling(middle + half))]

  # In a large pool the slope is known, and the windows see only the rest of z's rise.
  entropic <- model$divergence == "kl"
  pooled <- logical(n)
  if (smoothed) {
    pooled <- (if (entropic) entropic_sizes(blocks, q, frequencies) else extent(blocks)) > k
  }
  z <- if (smoothed) cumsum(c(0, diff(q / masses)) * !pooled) else top
  low <- pmax(pmin(first, ties$first - 1L), 1L)
  high <- pmin(pmax(last, ties$last + 1L), n)
  slope <- ifelse(ties$last[low] < high, (z[high] - z[low]) / (losses[high] - losses[low]), 0)
  if (any(pooled)) {
    slope[pooled] <- (if (entropic) (q / masses)[pooled] else 1) / model$smoothing
    if (entropic) masses[pooled] <- q[pooled]
  }

  # Chance moves a loss past about sqrt(total) others, so a larger tie keeps its rank.
  heap <- !pooled & extent(ties) > sqrt(total)
  first[pooled | heap] <- blocks$first[pooled | heap]
  last[pooled | heap] <- blocks$last[pooled | heap]
  list(first = first, last = last, masses = masses, slope = slope, top = top, heap = heap)
}

# How many ranks a window has on each side. A step in the density `top` has one window to
# itself, sized by the units `above` it. A smooth rise averages over many, which can be narrower.
window_radius <- function(top, rows, above) {
  n <- length(top)
  if (top[n] <= top[1L]) {
    return(0)
  }
  place <- which.max(diff(top))
  step <- (top[place + 1L] - top[place]) / (top[n] - top[1L])
  1.5 * step * min(rows, above[place])^(2 / 3) + 0.6 * (1 - step) * rows^(2 / 3)
}

# An entropic pool has a long run of rows with almost no weight q, which count for little.
entropic_sizes <- function(blocks, q, frequencies) {
  sums <- rowsum(cbind(q, q^2 / frequencies), blocks$first)
  sums <- sums[cumsum(!duplicated(blocks$first)), , drop = FALSE]
  2 * sums[, 1L]^2 / pmax(sums[, 2L], .Machine$double.xmin)
}

# The first and last place of each place's run, where `joined[i]` links i to i + 1.
runs_of <- function(joined) {
  starts <- which(c(TRUE, !joined))
  run <- cumsum(c(TRUE, !joined))
  list(first = starts[run], last = c(starts[-1L] - 1L, length(run))[run])
}
