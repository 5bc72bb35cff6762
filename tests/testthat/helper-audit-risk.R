# The audit's risk weights: those that attain the L-risk of given losses, smoothed or not.

# Sums of weights that differ by less than this differ by rounding. It allows for a thousand masses
# added up and then put through a steep spectrum.
audit_weight_rounding <- 1e-12

audit_divergence <- function(q, masses, divergence) {
  z <- pmax(q / masses, 0)
  terms <- if (divergence == "kl") ifelse(z > 0, z * log(z), 0) + (1 - z) else (z - 1)^2 / 2
  sum(masses * terms)
}

# The q in P(sigma) with the largest q'l - smoothing * D(q).
audit_best_weights <- function(losses, masses, spectrum, smoothing, divergence) {
  rank <- order(losses)
  q <- reference_sigma(spectrum, masses[rank])
  if (smoothing > 0) {
    q <- audit_smoothed_weights(losses[rank] / smoothing, masses[rank], pmax(q, 0), divergence)
  }
  replace(q, rank, q)
}

# Pools adjacent violators among sorted losses, which are in units of the smoothing. A block shares
# its part of sigma: linearly in the losses under "chi2", and exponentially under "kl". Its `level`,
# the multiplier of that sum, is measured from its last loss so that large losses cost no digits.
audit_smoothed_weights <- function(losses, masses, sigma, divergence) {
  share <- function(block) {
    below <- losses[block] - losses[block[length(block)]]
    m <- masses[block]
    total <- sum(sigma[block])
    if (divergence == "kl") {
      tilted <- m * exp(below)
      return(list(level = log(sum(tilted) / total), q = total * tilted / sum(tilted)))
    }
    level <- (sum(m * below) - total) / sum(m)
    list(level = level, q = m * (below - level))
  }
  firsts <- integer(length(losses))
  levels <- numeric(length(losses))
  count <- 0L
  for (last in seq_along(losses)) {
    first <- last
    level <- share(last)$level
    while (count > 0L && levels[count] >= level + (losses[last] - losses[first - 1L])) {
      first <- firsts[count]
      count <- count - 1L
      level <- share(first:last)$level
    }
    count <- count + 1L
    firsts[count] <- first
    levels[count] <- level
  }
  blocks <- split(seq_along(losses), findInterval(seq_along(losses), firsts[seq_len(count)]))
  unlist(lapply(blocks, function(block) share(block)$q), use.names = FALSE)
}

# (best - q)'l, summed by parts: each rise between sorted losses times the weight that q lacks above
# it. A far loss then adds nothing if it has its full weight.
audit_weight_gap <- function(losses, best, q) {
  rank <- order(losses, decreasing = TRUE)
  lacking <- cumsum(best[rank] - q[rank])
  lacking[abs(lacking) < audit_weight_rounding] <- 0
  sum(lacking * -diff(c(losses[rank], 0)))
}
