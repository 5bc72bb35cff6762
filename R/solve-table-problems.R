# What the cells of a pass (solve-table-cells.R) say of the table: bounds, and the next step.

cell_risk <- function(losses, weights, settings) {
  lrisk(losses, settings$spectrum, weights, settings$smoothing, settings$divergence)
}

# The table's `objective` and `risk` at the cells' coefficients, from above, and the `least` that
# the objective can be. An L-risk rises when losses spread about their mean, so it is greatest if
# each cell's are at the ends of their range. `step` is the solution that gave the coefficients.
assess_cells <- function(cells, settings, step) {
  range <- cells$high - cells$low
  share <- ifelse(range > 0, (cells$mean - cells$low) / range, 1)
  most <- cell_risk(c(cells$low, cells$high), c(1 - share, share) * cells$weights, settings)
  losses <- if (needs_tangents(cells$loss)) cells$mean else design_losses(cells, cells$b)
  penalty <- step$penalty(cells$b)
  list(
    coefficients = cells$b, risk = most, objective = most + penalty,
    least = cell_risk(losses, cells$weights, settings) + penalty,
    scale = max(most + penalty, step$floor)
  )
}

# A response is outlying if its loss is this many median ones, times its row's distance from the
# others.
outlying_loss <- 1e3

# Under a loss with linear tails, an outlying response only adds a constant to the objective, which
# makes any gap look small and drowns a step in rounding. So a step's `rows` have such responses
# pulled in towards the fit `b`. They then have `is_pulled`.
pull_in_outliers <- function(rows, b) {
  if (!has_linear_tails(rows$loss)) {
    return(rows)
  }
  eta <- unname(design_predictor(rows, b))
  losses <- row_losses(rows$loss, rows$y, eta)
  # Where most rows tie on the fit, their losses are rounding, and the responses give the scale.
  spread <- typical_distance(abs(rows$y - stats::median(rows$y)))
  typical <- max(value_at_risk(losses, 0.5, rows$weights), row_losses(rows$loss, spread, 0))
  # Huber's loss is linear only beyond its parameter.
  cap <- max(outlying_loss * typical, if (!is_nonsmooth(rows$loss)) rows$loss$parameter^2)
  far <- which(losses > cap & typical > 0)
  if (length(far) == 0L) {
    return(rows)
  }
  # A step can move a row that is far out in the columns by as much more.
  centres <- apply(rows$x, 2L, stats::median)
  spreads <- apply(rows$x, 2L, stats::mad)
  distances <- abs(shift_columns(rows$x[far, , drop = FALSE], centres))
  caps <- cap * (1 + drop(distances %*% ifelse(spreads > 0, 1 / spreads, 0)))
  shares <- ifelse(losses[far] > caps, caps * (1 + log(losses[far] / caps)) / losses[far], 1)
  rows$y[far] <- eta[far] + shares * (rows$y[far] - eta[far])
  c(rows, list(is_pulled = TRUE))
}

# The `point` with the `gain` of the `step` from it on these `rows`. If outliers were pulled in, it
# `is_settled` only once that is within the tolerance on those rows too. No bound checks this, and a
# pass may miss the rows that decide it, so the `previous` point must have found the same.
with_gain <- function(point, previous, rows, step, settings, tol) {
  if (is.null(rows$is_pulled)) {
    return(c(point, list(gain = point$least - step$objective, is_settled = TRUE)))
  }
  losses <- design_losses(rows, point$coefficients)
  objective <- cell_risk(losses, rows$weights, settings) + step$penalty(point$coefficients)
  gain <- objective - step$objective
  gains_little <- gain <= tol * objective
  is_settled <- gains_little && isTRUE(previous$gains_little)
  c(point, list(gain = gain, gains_little = gains_little, is_settled = is_settled))
}

# The problem for the lower bound. Where the loss is convex in the response and the predictor
# together, or a cell has one response, the loss at its centroid is at most its mean loss (Jensen).
# Otherwise the mean of its rows' tangents is. And an L-risk falls when losses are averaged.
#
# Rows that stand for skipped ones could make it too high, so they are left out. The superquantiles
# then take the same mass from the rest, which can only lower them.
bound_problem <- function(cells, settings) {
  rows <- if (is.null(cells$is_near)) seq_along(cells$y) else which(cells$is_near)
  design <- design_rows(cells, rows)
  if (needs_tangents(cells$loss)) {
    design$stand_in <- tangent_loss(design, cells, rows, !cells$is_pure[rows], NULL)
  }
  if (!is.null(cells$is_near)) {
    share <- sum(design$weights) / sum(cells$weights)
    settings$spectrum$parameter <- 1 - (1 - settings$spectrum$parameter) / share
  }
  list(design = design, settings = settings)
}

# The problem for a step. Centroids have the table's objective and gradient, but lack the spread of
# the rows within a cell, which gives the curvature. So each piece of a cell becomes two rows on
# either side of the centroid, as far from it as a drawn row of about the same loss. Their offsets
# keep their linear predictors at the cell's, which leaves the objective and gradient as they were.
step_design <- function(cells) {
  pieces <- match_cells(cells)
  whole <- setdiff(seq_along(cells$y), pieces$cell)
  rows <- c(whole, pieces$cell, pieces$cell)
  count <- cells$count[pieces$cell]
  # A cell of few rows has less spread about its own centroid than another row has.
  departure <- function(values) {
    sqrt((count - 1) / (count + 1)) *
      (take_rows(values, pieces$donor) - take_rows(values, pieces$cell))
  }
  spread <- departure(cells$x)
  # A row from a tie keeps its own predictor, so that the rows tie exactly where the table's do.
  own_offsets <- offset_or_zero(cells) - if (is_residual_loss(cells$loss)) cells$y else 0
  moves <- ifelse(
    is_tied_with(cells, pieces$donor, pieces$cell), -departure(own_offsets),
    drop(spread %*% as_start(cells$b))
  )
  design <- design_rows(cells, rows)
  above <- length(whole) + seq_along(moves)
  design$x[above, ] <- design$x[above, , drop = FALSE] + spread
  design$x[above + length(moves), ] <- design$x[above + length(moves), , drop = FALSE] - spread
  design$offset <- offset_or_zero(design) + c(numeric(length(whole)), -moves, moves)
  design$weights <- c(cells$weights[whole], rep(pieces$weight / 2, 2L))
  if (needs_tangents(cells$loss)) {
    # A cell of zeros can have the loss itself, which shows if it is separated.
    is_mixed <- !cells$is_pure[rows] & design$y > 0
    donors <- c(whole, pieces$donor, pieces$donor)
    design$stand_in <- tangent_loss(design, cells, rows, is_mixed, donors)
  }
  design
}

# The loss at this level is neither an outlier nor, unless most rows tie there, 0.
typical_level <- 0.95

# Whether each `row`, a pure cell, ties with all the rows of its `cell`.
is_tied_with <- function(cells, row, cell) {
  distance <- pmax(cells$high[cell], cells$mean[row]) - pmin(cells$low[cell], cells$mean[row])
  distance <= tie_blur * value_at_risk(cells$mean, typical_level, cells$weights) &
    (cells$side[row] == cells$side[cell] | is_nonsmooth(cells$loss)) &
    (is_residual_loss(cells$loss) | abs(cells$y[row] - cells$y[cell]) <= tie_blur * cells$y[cell])
}

# Pairs the cells of several rows with drawn rows, in the order of their signed losses: each piece's
# `cell`, `donor` and `weight`. A drawn row stands for the rows that had its chance and were not.
match_cells <- function(cells) {
  ranked <- order(cells$side * cells$mean)
  rest <- ranked[is.na(cells$chance[ranked])]
  donors <- ranked[which(cells$chance[ranked] < 1)]
  if (length(rest) == 0L || length(donors) == 0L) {
    return(list(cell = integer(), donor = integer(), weight = numeric()))
  }
  shares <- function(weights) c(0, cumsum(weights) / sum(weights))
  cell_ends <- shares(cells$weights[rest])
  donor_ends <- shares(cells$weights[donors] * (1 / cells$chance[donors] - 1))
  ends <- sort(unique(c(cell_ends, donor_ends)))
  starts <- ends[-length(ends)]
  cell <- rest[findInterval(starts, cell_ends, all.inside = TRUE)]
  donor <- donors[findInterval(starts, donor_ends, all.inside = TRUE)]
  lengths <- diff(ends)
  totals <- rowsum(lengths, cell, reorder = FALSE)[match(cell, unique(cell))]
  pieces <- list(cell = cell, donor = donor, weight = cells$weights[cell] * lengths / totals)
  lapply(pieces, `[`, !cells$is_pure[cell])
}

#' A loss under which some rows stand for cells
#'
#' @param design A design whose rows come from these `rows` of the `cells`.
#' @param is_mixed A logical vector that marks the rows that get their cell's mean tangent. The
#'   others keep the loss.
#' @param donors `NULL`, or an integer vector of the cells whose curvature those rows borrow. With
#'   none, a tangent levels off below 0, where no loss goes, so that the problem has a minimum.
#' @return A list of the custom `loss`, and the `y` that it takes: 0 for a plain row whose response
#'   is 0, and otherwise one more than the row's number.
#' @noRd
tangent_loss <- function(design, cells, rows, is_mixed, donors) {
  loss <- design$loss
  at <- unname(design_predictor(cells, cells$b))
  curvatures <- if (!is.null(donors)) core_loss_derivatives(loss, cells$y, at)$curvatures[donors]
  depth <- stats::weighted.mean(cells$mean, cells$weights)
  # `order` is 1 for the value, 2 for the slope and 3 for the curvature.
  tangent <- function(eta, i, order) {
    move <- eta - at[rows[i]]
    slope <- cells$slope[rows[i]]
    line <- cells$mean[rows[i]] + slope * move
    if (!is.null(donors)) {
      bend <- curvatures[i]
      return(switch(order, line + bend * move^2 / 2, slope + bend * move, bend))
    }
    fade <- exp(pmin(line, 0) / depth)
    bend <- (line < 0) * slope^2 * fade / depth
    switch(order, pmax(line, 0) + depth * (fade - 1), slope * fade, bend)
  }
  plain <- function(eta, y, order) {
    if (order == 1L) {
      return(core_losses(loss, y, eta))
    }
    core_loss_derivatives(loss, y, eta)[[c("slopes", "curvatures")[order - 1L]]]
  }
  responses <- c(0, design$y)
  marks <- c(FALSE, is_mixed)
  derivative <- function(order) {
    function(eta, y) {
      place <- pmax(y, 1)
      mixed <- marks[place]
      result <- numeric(length(eta))
      result[mixed] <- tangent(eta[mixed], place[mixed] - 1, order)
      if (!all(mixed)) result[!mixed] <- plain(eta[!mixed], responses[place[!mixed]], order)
      result
    }
  }
  stand_in <- new_loss("custom", link = loss$link, support = loss$support)
  stand_in$functions <- lapply(c(value = 1L, slope = 2L, curvature = 3L), derivative)
  list(loss = stand_in, y = ifelse(design$y == 0 & !is_mixed, 0, seq_along(rows) + 1))
}
