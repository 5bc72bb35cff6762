# What the sandwich gains because the weights q follow the ranks of the losses. With z = q / m,
# c_i the mean gradient at loss l_i, and a_i the slope of z against the loss there:
#
#   hessian  = sum_i m_i a_i (g_i - c_i) (g_i - c_i)'
#   score_i  = m_i (z_i g_i + integral of c dz over the ranks above i), centred
#
# The units are sorted by loss, and `gradient(j)` gives coordinate j of their `size` gradients.
# `discrete` says that the losses tie too often for their density to be estimated.
rank_parts <- function(losses, masses, q, gradient, size, model) {
  n <- length(losses)
  window <- rank_windows(losses, masses, size, model)
  bent <- which(window$slope > 0)
  root <- sqrt(masses[bent] * window$slope[bent])
  # The windows that are needed, and the mass in each.
  rise <- c(0, diff(window$top))
  lag <- window$top - q / masses
  used <- which(window$slope > 0 | rise != 0 | abs(lag) > 1e-12)
  window_sums <- function(values) {
    sums <- c(0, cumsum(values))
    sums[window$last[used] + 1L] - sums[window$first[used]]
  }
  totals <- window_sums(window$masses)

  scores <- matrix(0, n, size)
  deviations <- matrix(0, length(bent), size)
  local <- numeric(n)
  for (j in seq_len(size)) {
    g <- gradient(j)
    local[used] <- window_sums(window$masses * g) / totals
    deviations[, j] <- root * (g[bent] - local[bent])
    score <- q * g + masses * (local * lag - cumsum(local * rise))
    scores[, j] <- score - masses * sum(score)
  }
  list(
    scores = scores, hessian = crossprod(deviations),
    discrete = sum(window$heap[bent]) > length(bent) / 4
  )
}

# For each unit: the ranks `first` to `last` over which c is a mean with weights `masses`, the
# `slope` a, the spectrum's density at the `top` of the unit's block, and whether it is in a `heap`
# of ties. A block is a run of units that share their weight: a tie, or a pool made by smoothing.
rank_windows <- function(losses, masses, size, model) {
  n <- length(losses)
  tolerance <- min(1e-6, 0.01 / n) * (losses - losses[1L]) + 1e-12 * losses
  tied <- diff(losses) <= tolerance[-1L]
  blocks <- ties <- runs_of(tied)
  cumulative <- pmin(cumsum(masses), 1)
  smoothed <- model$smoothing > 0
  if (smoothed) {
    q <- lrisk_weights(losses, model$spectrum, masses, model$smoothing, model$divergence)
    blocks <- runs_of(tied | (cumsum(q) - spectrum_cdf(model$spectrum, cumulative))[-n] > 1e-10)
  }
  top <- density_above(model$spectrum, cumulative[blocks$last])

  # The window grows with the tail, and has room for the `size` + 1 losses that tie at an optimum.
  # It narrows at the top, where the losses spread out.
  k <- 1.25 * tail_rows(model)^(2 / 3) + size
  middle <- (ties$first + ties$last) / 2
  half <- pmin(k, pmax(n - middle, size + 2))
  first <- ties$first[pmax(floor(middle - half), 1)]
  last <- ties$last[pmin(ceiling(middle + half), n)]

  # In a large pool the slope is known, and the windows see only the rest of z's rise.
  entropic <- model$divergence == "kl"
  pooled <- if (smoothed) pool_sizes(blocks, if (entropic) q) > k else logical(n)
  z <- if (smoothed) cumsum(c(0, diff(q / masses)) * !pooled) else top
  low <- pmax(pmin(first, ties$first - 1L), 1L)
  high <- pmin(pmax(last, ties$last + 1L), n)
  slope <- ifelse(ties$last[low] < high, (z[high] - z[low]) / (losses[high] - losses[low]), 0)
  if (any(pooled)) {
    slope[pooled] <- (if (entropic) (q / masses)[pooled] else 1) / model$smoothing
    if (entropic) masses[pooled] <- q[pooled]
  }

  # Chance moves a loss past about sqrt(n) others, so a larger tie keeps its rank.
  heap <- !pooled & ties$last - ties$first > sqrt(n)
  first[pooled | heap] <- blocks$first[pooled | heap]
  last[pooled | heap] <- blocks$last[pooled | heap]
  list(first = first, last = last, masses = masses, slope = slope, top = top, heap = heap)
}

# An entropic pool has a long run of rows with almost no weight q, which count for little.
pool_sizes <- function(blocks, q = NULL) {
  if (is.null(q)) {
    return(blocks$last - blocks$first)
  }
  sums <- rowsum(cbind(q, q^2), blocks$first)[cumsum(!duplicated(blocks$first)), , drop = FALSE]
  2 * sums[, 1L]^2 / pmax(sums[, 2L], .Machine$double.xmin)
}

# The first and last place of each place's run, where `joined[i]` links i to i + 1.
runs_of <- function(joined) {
  starts <- which(c(TRUE, !joined))
  run <- cumsum(c(TRUE, !joined))
  list(first = starts[run], last = c(starts[-1L] - 1L, length(run))[run])
}
