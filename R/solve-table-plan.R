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
# The bins that a tolerance needs do not depend on the table, so a small `size` does not limit them.
least_bin_limit <- 1e5

# Bins may use up this share of the tolerance, and narrow by at most this factor in a pass.
width_share <- 0.2
max_narrowing <- 10
# Rows that tie at a kink are split along this many directions, into so many parts for each.
max_splits <- 4L
split_parts <- 8L

# How hard a pass works: the `rows` that it draws, its `bins` for each unit of log size, and the
# directions that split `ties`. It `may_skip` rows until a pass has stalled. `gain` and `gap` are
# those of the pass before.
first_effort <- function(table) {
  list(
    rows = table$size, bins = bin_share * table$size, ties = list(), size = table$size, gain = Inf,
    gap = Inf, may_skip = TRUE
  )
}

# Bins narrow until the two ends of the objective at a `point` are well within the tolerance. Their
# distance goes as the square of the width. More rows are drawn if a pass has not done its work.
#
# Where more rows tie at a kink than can be drawn, the bound needs some of them in the tail and
# others out of it. Which ones is shown by the `escape`, the way to the minimiser of a bound that
# fell short.
next_effort <- function(effort, point, gap, tol) {
  is_bounded <- !is.null(point$escape)
  has_stalled <- if (is_bounded) gap > effort$gap / 4 else point$gain > effort$gain / 4
  width <- max(point$objective - point$least, 0) / (width_share * tol * point$scale)
  most <- max_effort * max(effort$size, least_bin_limit)
  effort$bins <- min(effort$bins * min(max(sqrt(width), 1), max_narrowing), most)
  if (has_stalled) {
    effort[c("rows", "may_skip")] <- list(min(2 * effort$rows, max_effort * effort$size), FALSE)
  }
  if (is_bounded) {
    effort$ties <- utils::tail(c(effort$ties, list(point$escape)), max_splits)
    effort$gap <- gap
  }
  replace(effort, "gain", point$gain)
}

loss_sizes <- function(losses, loss) {
  if (is_nonsmooth(loss)) losses else sqrt(pmax(losses, 0))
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
#' @return A list of SQL: the `probe` for leverage; and from a row's size `z`, its `bin`, the
#'   `rate` at which a unit of its weight is drawn, and `NULL` or its `part` of a tie. It also has
#'   the `limit` on the cells.
#' @noRd
plan_pass <- function(table, sample, step, settings, effort, iteration) {
  number <- function(x) sql_number(table$scope, x)
  marks <- size_marks(step, sample$loss, settings)
  probe <- random_projection(table, sample, "y", iteration + 1L)
  # The hash stands in for a second probe.
  rate <- drawing_rate(sample, 1 + 2 * probe$values^2, leverage_share * effort$rows)
  sizes <- loss_sizes(design_losses(sample, step$coefficients), sample$loss)
  blur <- tie_blur * marks$typical
  rates <- vapply(marks$kinks, function(kink) {
    wanted <- kink_share * effort$rows / length(marks$kinks)
    drawing_rate(sample, 1 / (abs(sizes - kink) + blur), wanted)
  }, 0)
  distances <- sprintf("ABS(z - %s)", number(marks$kinks))
  chances <- c(
    sprintf("%s * (1 + hash * hash + probe * probe)", number(rate)),
    sprintf("%s / (%s + %s)", number(rates), distances, number(blur))
  )
  logged <- sql_log(table$scope, paste("1 + z /", number(marks$typical)))
  bin <- sprintf("%d + FLOOR(%s * %s)", coarse_bins + 1L, number(effort$bins), logged)
  if (marks$weightless > 0) {
    coarse <- sprintf("1 + FLOOR(z * %s)", number(coarse_bins / marks$weightless))
    bin <- sql_if(paste("z <", number(marks$weightless)), coarse, bin)
  }
  is_tied <- sql_any(sprintf("%s < %s", distances, number(blur)))
  parts <- if (length(effort$ties) > 0L) tie_parts(table, sample, effort$ties)
  plan <- list(
    probe = probe$sql, bin = bin, rate = sql_join(chances, "+"),
    part = if (!is.null(parts)) sql_if(is_tied, parts, "0"),
    limit = cell_allowance * (effort$rows + effort$bins + split_parts^max_splits)
  )
  skips <- effort$may_skip && marks$weightless > 0 && can_skip(sample, probe, step, settings)
  if (skips) skipping_plan(plan, table, marks, 3 * rate, sample$loss) else plan
}

# A row whose squared probe is above this may be one of the few that carry a coefficient.
high_probe <- 1e3

# Whether a pass can do without most rows that have no weight. It then does not see their leverage,
# so the model must have no factors, aliased columns or outlying rows.
can_skip <- function(sample, probe, step, settings) {
  all(
    settings$spectrum$kind == "superquantile", settings$spectrum$weight > 0,
    is.null(sample$contrasts), is.null(sample$classes), !is.na(step$coefficients),
    probe$values^2 < high_probe
  )
}

# The plan for a pass that drops the rows below a `cut` in the loss as soon as it knows that, which
# halves its time. It `kept` a few, drawn at this `rate`. The `tail` is the mass that has weight.
skipping_plan <- function(plan, table, marks, rate, loss) {
  number <- function(x) sql_number(table$scope, x)
  cut <- if (is_nonsmooth(loss)) marks$weightless else marks$weightless^2
  is_below <- paste("loss <", number(cut))
  # Their rate must differ from row to row, as it tells them apart, and so does their `u`.
  plan$rate <- sql_if(is_below, "(1 + u) / w", plan$rate)
  plan$bin <- sql_if(is_below, "0", plan$bin)
  kept <- sprintf("NOT %s OR u < w * %s", is_below, number(rate))
  c(plan, list(kept = kept, cut = cut, tail = 1 - marks$flat))
}

# Sizes within this share of a typical one are tied.
tie_blur <- 1e-7
# A pass is cut off at this many times the cells that it was planned for.
cell_allowance <- 20

# The sizes that matter at the coefficients of a `step`: a `typical` one among the rows with weight,
# those at the `kinks`, and one below which rows are sure to be `weightless`, or 0. The spectrum is
# 0 up to the level `flat`.
size_marks <- function(step, loss, settings) {
  sizes <- loss_sizes(step$losses, loss)
  size_at <- function(level) value_at_risk(sizes, level, step$weights)
  levels <- kink_levels(settings$spectrum)
  flat <- max(0, levels[spectrum_cdf(settings$spectrum, levels) <= 0 & settings$smoothing == 0])
  typical <- c(size_at((1 + flat) / 2), max(sizes), 1)
  # A margin of a quarter of the tail, and of 1% of the rows at least, allows for the step's error.
  sure <- flat - max((1 - flat) / 4, 0.01)
  list(
    typical = typical[typical > 0][1L], flat = flat,
    kinks = unique(c(if (is_nonsmooth(loss) && flat == 0) 0, vapply(levels, size_at, 0))),
    weightless = if (sure > 0) (1 - 2 * tie_blur) * size_at(sure) else 0
  )
}
