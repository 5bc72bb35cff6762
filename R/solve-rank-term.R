# What the sandwich gains because the weights q follow the ranks of the losses. With z = q / m,
# c_i the mean gradient at loss l_i, and a_i the slope of z against the loss there:
#
#   hessian  = sum_i m_i a_i (g_i - c_i) (g_i - c_i)'
#   score_i  = m_i (z_i g_i + integral of c dz over the ranks above i), centred
#
# `gradients` are row_vectors() of the listed units, which have these `masses` and risk `weights`.
# `ranked` comes from rank_units(), or is NULL for the mean. The result has the `scores`, `rest` and
# `discrete` of linearise(), and the rank term as a `hessian` and as `roots`.
rank_parts <- function(gradients, masses, weights, ranked, work) {
  scores <- scale_factors(gradients, weights)
  if (is.null(ranked)) {
    scores$terms <- list(block_term(rep(1L, length(masses)), masses, t(-vector_total(scores))))
    return(list(scores = scores, hessian = 0, roots = list()))
  }
  blocks <- ranked$blocks
  count <- length(ranked$losses)
  window <- rank_windows(ranked, length(work$ridge), work$settings, work$tail_units)
  local <- window_means(gradients, masses, ranked, window)
  carried <- local * window$top - column_cumsums(local * c(0, diff(window$top)))
  total <- vector_total(scores) + colSums(ranked$masses * carried - ranked$weights * local)
  carried <- carried - rep(total, each = count)
  scores$terms <- list(block_term(blocks, weights, -local), block_term(blocks, masses, carried))

  gradients$terms <- list(block_term(blocks, rep(1, length(blocks)), -local))
  roots <- scale_vectors(gradients, sqrt(masses * pmax(window$slope, 0)[blocks]))
  bent <- window$slope > 0
  if (!all(bent)) roots <- pick_vectors(roots, which(bent[blocks]))
  list(
    scores = scores, hessian = vector_gram(roots), roots = list(roots),
    rest = if (length(blocks) < ranked$count) {
      list(score = carried[1L, ], squares = ranked$unlisted_squares)
    },
    discrete = sum(ranked$frequencies[bent & window$tied]) > sum(ranked$frequencies[bent]) / 4
  )
}

# Up to this many units each have their own window. More share them in blocks, which moves a
# standard error by a few thousandths.
max_rank_blocks <- 3000
# A wide model has fewer blocks, so that a table of their gradients has this many entries.
max_block_entries <- 1e6
min_rank_blocks <- 1000

# core_rank_blocks() of the units, with their `count`. Those far below the tail are left out, unless
# `all` are wanted.
rank_units <- function(units, work, all) {
  size <- length(work$ridge)
  all <- all || work$settings$smoothing > 0
  margin <- if (all) Inf else step_window * work$tail_units^(2 / 3) + size + 2
  most <- min(max(max_block_entries / size, min_rank_blocks), max_rank_blocks)
  ranked <- core_rank_blocks(units, margin, most, work$columns$control)
  c(ranked, list(count = length(units$losses)))
}

# For each block, the mean gradient over its window.
window_means <- function(gradients, masses, ranked, window) {
  sums <- vector_sums(scale_vectors(gradients, masses), ranked$blocks, length(ranked$losses))
  sums <- column_cumsums(rbind(0, cbind(window$masses, sums * (window$masses / ranked$masses))))
  sums <- sums[window$last + 1L, , drop = FALSE] - sums[window$first, , drop = FALSE]
  sums[, -1L, drop = FALSE] / pmax(sums[, 1L], .Machine$double.xmin)
}

column_cumsums <- function(x) {
  for (j in seq_len(ncol(x))) x[, j] <- cumsum(x[, j])
  x
}

# For each block of `ranked`: the places `first` to `last` over which c is a mean with weights
# `masses`, the `slope` a, the spectrum's density at the `top` of the block's run, and whether it is
# `tied` with many others. A run of units shares its weight: it is a tie, or a pool made by
# smoothing.
rank_windows <- function(ranked, size, model, tail_units) {
  losses <- ranked$losses
  masses <- ranked$masses
  frequencies <- ranked$frequencies
  n <- length(losses)
  # Each block's units have the ranks from `lowest` to `highest`.
  highest <- cumsum(frequencies)
  lowest <- highest - frequencies + 1
  total <- highest[n]
  place_of <- function(rank) pmin(findInterval(rank, highest, left.open = TRUE) + 1L, n)
  extent <- function(runs) highest[runs$last] - lowest[runs$first]
  tolerance <- min(1e-6, 0.01 / ranked$count) * (losses - ranked$least_loss) + 1e-12 * abs(losses)
  tied <- diff(losses) <= tolerance[-1L]
  runs <- ties <- runs_of(tied)
  cumulative <- pmin(cumsum(masses), 1)
  smoothed <- model$smoothing > 0
  if (smoothed) {
    q <- lrisk_weights(losses, model$spectrum, masses, model$smoothing, model$divergence)
    runs <- runs_of(tied | (cumsum(q) - spectrum_cdf(model$spectrum, cumulative))[-n] > 1e-10)
  }
  # The density may have a pole at 1, so the last unit takes it from the middle of its cell.
  top <- density_above(model$spectrum, pmin(cumulative[runs$last], 1 - 0.5 / total))

  # A window has room for the `size` + 1 losses that tie at an optimum. It narrows at the top, where
  # the losses spread out.
  k <- window_radius(top, tail_units, total - highest) + size
  middle <- (lowest[ties$first] + highest[ties$last]) / 2
  half <- pmin(k, pmax(total - middle, size + 2))
  first <- ties$first[place_of(floor(middle - half))]
  last <- ties$last[place_of(ceiling(middle + half))]

  # In a large pool the slope is known, and the windows see only the rest of z's rise.
  entropic <- smoothed && model$divergence == "kl"
  pooled <- logical(n)
  if (smoothed) {
    pooled <- (if (entropic) entropic_sizes(runs, q, frequencies) else extent(runs)) > k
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
  tied <- !pooled & extent(ties) > sqrt(total) &
    (ties$last > ties$first | ranked$ranges <= tolerance)
  first[pooled | tied] <- runs$first[pooled | tied]
  last[pooled | tied] <- runs$last[pooled | tied]
  list(first = first, last = last, masses = masses, slope = slope, top = top, tied = tied)
}

# Half-widths of a window, over the 2/3 power of the tail's size. Simulations with normal, skewed
# and heteroscedastic errors had their nominal coverage with these.
step_window <- 1.5
smooth_window <- 0.6

# How many ranks a window has on each side. A step in the density `top` has one window to
# itself, sized by the units `above` it. A smooth rise averages over many, which can be narrower.
window_radius <- function(top, rows, above) {
  n <- length(top)
  if (top[n] <= top[1L]) {
    return(0)
  }
  place <- which.max(diff(top))
  step <- (top[place + 1L] - top[place]) / (top[n] - top[1L])
  step_window * step * min(rows, above[place])^(2 / 3) +
    smooth_window * (1 - step) * rows^(2 / 3)
}

# An entropic pool has a long run of rows with almost no weight q, which count for little.
entropic_sizes <- function(runs, q, frequencies) {
  sums <- rowsum(cbind(q, q^2 / frequencies), runs$first)
  sums <- sums[cumsum(!duplicated(runs$first)), , drop = FALSE]
  2 * sums[, 1L]^2 / pmax(sums[, 2L], .Machine$double.xmin)
}

# The first and last place of each place's run, where `joined[i]` links i to i + 1.
runs_of <- function(joined) {
  starts <- which(c(TRUE, !joined))
  run <- cumsum(c(TRUE, !joined))
  list(first = starts[run], last = c(starts[-1L] - 1L, length(run))[run])
}
