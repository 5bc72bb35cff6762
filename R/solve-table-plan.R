# Which cells a pass over a table makes. A row's *size* is its loss if that has a kink, and
# otherwise the root of that, so that it moves in step with the linear predictor.
#
# Rows share a cell if their slopes have one sign and their sizes fall in one narrow bin. A row is
# drawn, and shares its cell only with its copies, with a chance that is the sum of
# * a part for its leverage, which finds rare levels and outliers, and
# * for each size at which the objective has a kink, a part inverse to its distance from that. Rows
#   at a kink are then all drawn, and a step of any length moves about as many drawn rows across it.
#
# A *sample* is a weighted design of drawn rows that stands for the table. `copies` says how many
# equal rows each was drawn with.

# Of the rows that R may fetch, these shares are drawn for their leverage, and near kinks.
leverage_share <- 0.2
kink_share <- 0.4
# Bins begin at this many for each doubling of the size or so, per row that R may fetch.
bin_share <- 0.1
# Rows without weight under the spectrum need only this many bins.
coarse_bins <- 16
# A fit that stalls may fetch up to this many times more.
max_effort <- 8

# How hard a pass works: the `rows` that it draws, and its `bins` for each unit of log size.
first_effort <- function(table) {
  list(rows = table$size, bins = bin_share * table$size, size = table$size, gain = Inf)
}

# Bins narrow until the two ends of the objective at a point are well within the tolerance. Their
# distance goes as the square of the width. More rows are drawn if a step has not done its work.
next_effort <- function(effort, point, tol) {
  excess <- (point$objective - point$least) / (tol * point$scale)
  if (excess > 1 / 2) {
    effort$bins <- min(effort$bins * min(2 * sqrt(excess), 10), max(effort$size, 1e5) * max_effort)
  }
  if (point$gain > effort$gain / 4) effort$rows <- min(2 * effort$rows, max_effort * effort$size)
  replace(effort, "gain", point$gain)
}

loss_sizes <- function(losses, loss) {
  if (is_nonsmooth(loss)) losses else sqrt(pmax(losses, 0))
}

# A mixture of the whitened response, offset and columns of a `sample`: its `sql`, with `y` as the
# response, and its `values` there. Its square is a random estimate of a row's leverage, at the cost
# of one sum. Each `draw` gives another.
random_projection <- function(table, sample, y, draw) {
  columns <- cbind(sample$y, offset_or_zero(sample), shift_columns(slope_columns(sample), table$centres))
  masses <- masses_of(sample$weights, nrow(columns))
  means <- colSums(masses * columns)
  columns <- shift_columns(columns, means)
  covariance <- crossprod(sqrt(masses) * columns)
  # What is constant in the sample may vary in a row that it lacks, which must then stand out.
  spreads <- sqrt(diag(covariance))
  is_constant <- spreads <= 1e-12 * abs(means)
  spreads[is_constant] <- pmax(abs(means[is_constant]), 1) / table$count
  spectral <- eigen(covariance / outer(spreads, spreads), symmetric = TRUE)
  p <- length(means)
  mixture <- with_stream(fixed_stream, utils::tail(stats::rnorm(p * draw), p)) / sqrt(p)
  variances <- pmax(spectral$values, 1 / table$count)
  multiples <- drop(spectral$vectors %*% (mixture / sqrt(variances))) / spreads
  list(
    sql = sql_linear(table$scope, c(y, "o", table$x), multiples, -sum(multiples * means)),
    multiples = multiples, values = drop(columns %*% multiples)
  )
}

offset_or_zero <- function(design) {
  if (is.null(design$offset)) numeric(length(design$y)) else design$offset
}

# The table with the SQL of its `hash`, a number that tells rows apart and is the same in each pass.
with_hash <- function(table, sample) {
  if (is.null(table$hash)) table$hash <- random_projection(table, sample, "given", 1L)$sql
  table
}

# A spectrum with many steps has only its largest treated as kinks.
max_kinks <- 5L
# The density is compared over this distance on each side of a level.
kink_width <- 1e-7

# The levels at which a spectrum's density jumps.
kink_levels <- function(spectrum) {
  edges <- unlist(lapply(spectrum$tables, `[[`, "edges"))
  levels <- unique(c(spectrum$parameter[spectrum$kind == "superquantile"], 1 - edges))
  levels <- pmin(levels[levels > kink_width], 1 - kink_width)
  cdf <- function(shift) spectrum_cdf(spectrum, levels + shift)
  jumps <- (cdf(kink_width) - 2 * cdf(0) + cdf(-kink_width)) / kink_width
  largest <- utils::head(order(jumps, decreasing = TRUE), max_kinks)
  levels[largest[jumps[largest] > 0.01]]
}

#' Plan a pass
#'
#' @param table The `table` of a design, from `with_hash()`.
#' @param sample A sample of its rows.
#' @param step A list from `solve_cells()`, whose coefficients the pass will have.
#' @param settings A list of the fit's settings.
#' @param effort A list from `first_effort()` or `next_effort()`.
#' @param iteration A whole number: which pass of the fit this is.
#' @return A list of SQL: the `probe` for leverage; each row's `bin` and its `chance` to be drawn,
#'   from its size `z`; and the `limit` on the number of cells.
#' @noRd
plan_pass <- function(table, sample, step, settings, effort, iteration) {
  number <- function(x) sql_number(table$scope, x)
  loss <- sample$loss
  sizes <- loss_sizes(step$losses, loss)
  size_at <- function(level) value_at_risk(sizes, level, step$weights)
  levels <- kink_levels(settings$spectrum)
  weightless <- max(0, levels[spectrum_cdf(settings$spectrum, levels) <= 0])
  if (settings$smoothing > 0) weightless <- 0
  typical <- c(size_at((1 + weightless) / 2), max(sizes), 1)
  typical <- typical[typical > 0][1L]
  kinks <- unique(c(if (is_nonsmooth(loss) && weightless == 0) 0, vapply(levels, size_at, 0)))

  probe <- random_projection(table, sample, "y", iteration + 1L)
  # The hash stands in for a second probe.
  rate <- drawing_rate(sample, 1 + 2 * probe$values^2, leverage_share * effort$rows, table)
  chances <- sprintf("%s * (1 + hash * hash + probe * probe)", number(rate))
  own <- loss_sizes(design_losses(sample, step$coefficients), loss)
  blur <- tie_blur * typical
  for (kink in kinks) {
    wanted <- kink_share * effort$rows / length(kinks)
    rate <- drawing_rate(sample, 1 / (abs(own - kink) + blur), wanted, table)
    chances <- c(chances, sprintf("%s / (ABS(z - %s) + %s)", number(rate), number(kink), number(blur)))
  }

  logged <- sql_log(table$scope, paste("1 + z /", number(typical)))
  bin <- sprintf("%d + FLOOR(%s * %s)", coarse_bins + 1L, number(effort$bins), logged)
  # The margin is for the error in the size at which the weights begin.
  cut <- if (weightless > 0) size_at(max(weightless - max((1 - weightless) / 4, 20 / sqrt(effort$rows) / 10), 0)) else 0
  if (cut > 0) {
    coarse <- sprintf("1 + FLOOR(z * %s)", number(coarse_bins / cut))
    bin <- sql_if(paste("z <", number(cut)), coarse, bin)
  }
  list(
    probe = probe$sql, bin = bin, chance = paste("w *", sql_join(chances, "+")),
    limit = 20 * (effort$rows + effort$bins)
  )
}

# Sizes within this share of a typical one are tied.
tie_blur <- 1e-9

# The multiple of the rows' weighted `scores` that, as their chances, draws about `wanted` distinct
# rows. A row that was drawn with copies is likely to be drawn again, and then counts once.
drawing_rate <- function(sample, scores, wanted, table) {
  frequencies <- sample$frequencies
  mass <- sample$weights * scores
  # Each row of the sample stands for this many distinct ones.
  distinct <- ifelse(sample$copies > 1, 1, frequencies)
  drawn <- function(log_rate) sum(pmin(distinct, exp(log_rate) * mass)) - wanted
  least <- log(wanted / sum(mass))
  # Where few rows are distinct, all can be drawn.
  most <- max(log(max(distinct / mass)), least)
  if (drawn(most) <= 0) {
    return(exp(most))
  }
  exp(stats::uniroot(drawn, c(least - 1, most), tol = 0.05)$root)
}
