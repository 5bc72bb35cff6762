# A spectrum whose density never decreases is a mixture of superquantiles (Kusuoka 2001): a rise of
# the density by h at the level p adds the superquantile at p with the weight h (1 - p). A
# regression fits a quantile for each level, so a smooth rise is gathered into a few.

# With this many levels, the mixture's risk is within 1% of the spectrum's for normal,
# exponential and lognormal responses, under wang(1.5), proportional_hazard(0.5) or a milder one.
mixture_size <- 12L

# The rise is measured between these top fractions. No sample shows what lies nearer to the ends.
mixture_grid <- c(stats::plogis(seq(-14, 8, by = 0.02)), 1)

# The gathered levels keep the risk of a generalised Pareto distribution of this shape, which lies
# between those of light tails and of claims.
reference_shape <- 0.25

#' A spectrum as a mixture of a few superquantiles
#'
#' @param spectrum A spectrum whose density never decreases, with no point mass.
#' @return A list of the tails' `shares`, which fall from below 1, their `weights`, and the
#'   `mean_weight` that makes those sum to 1. Parts that are superquantiles stay as they are.
#' @noRd
superquantile_mixture <- function(spectrum) {
  is_step <- spectrum$kind == "superquantile"
  rest <- replace(spectrum, "weight", list(spectrum$weight * !is_step))
  gathered <- if (any(rest$weight > 0)) gather_levels(rest)
  shares <- c(1 - spectrum$parameter[is_step], gathered$shares)
  weights <- c(spectrum$weight[is_step], gathered$weights)
  kept <- sort(unique(shares[shares < 1 & weights > 0]), decreasing = TRUE)
  # The mean needs no quantile. It gets the median, with no weight, so that every mixture has one.
  if (length(kept) == 0L) kept <- 0.5
  weights <- vapply(kept, function(share) sum(weights[shares == share]), 0)
  list(shares = kept, weights = weights, mean_weight = max(1 - sum(weights), 0))
}

# Weights under this are the rounding of a table.
least_level_weight <- 1e-9

# Cuts the grid into runs, and puts the weight of each at one level. The error of that grows with
# the cube of a run's length, so runs have equal sums of the cube root of the weight, which is first
# scaled by the curvature of the reference's superquantile.
gather_levels <- function(spectrum) {
  densities <- diff(c(0, spectrum_tail(spectrum, mixture_grid))) / diff(c(0, mixture_grid))
  shares <- mixture_grid[-length(mixture_grid)]
  weights <- -diff(densities) * shares
  if (all(weights <= least_level_weight)) {
    return(NULL)
  }
  shares <- shares[weights > least_level_weight]
  weights <- weights[weights > least_level_weight]
  reference <- shares^-reference_shape
  lengths <- (weights * (1 - shares) * reference)^(1 / 3)
  runs <- ceiling(mixture_size * (cumsum(lengths) - lengths / 2) / sum(lengths))
  sums <- unname(rowsum(weights * cbind(1, reference), runs))
  list(shares = (sums[, 1L] / sums[, 2L])^(1 / reference_shape), weights = sums[, 1L])
}
