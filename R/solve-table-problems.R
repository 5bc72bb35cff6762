# What the cells of a pass (solve-table-cells.R) say of the table: bounds, and the next step.

# The objective is measured against at most this many median losses, as in the core.
typical_losses <- 20

# The table's `objective` and `risk` at the cells' coefficients, from above, and the `least` that
# the objective can be. An L-risk rises when losses spread about their mean, so it is greatest if
# each cell's are at the ends of their range. `step` is the solution that gave the coefficients.
assess_cells <- function(cells, settings, step) {
  risk <- function(losses, weights) {
    lrisk(losses, settings$spectrum, weights, settings$smoothing, settings$divergence)
  }
  range <- cells$high - cells$low
  share <- ifelse(range > 0, (cells$mean - cells$low) / range, 1)
  most <- risk(c(cells$low, cells$high), c(1 - share, share) * cells$weights)
  losses <- if (needs_tangents(cells$loss)) cells$mean else design_losses(cells, cells$b)
  penalty <- step$penalty(cells$b)
  scale <- max(most + penalty, step$floor)
  median <- if (has_linear_tails(cells$loss)) value_at_risk(cells$mean, 0.5, cells$weights) else 0
  list(
    coefficients = cells$b, risk = most, objective = most + penalty, scale = scale,
    least = risk(losses, cells$weights) + penalty,
    typical = if (median > 0) min(typical_losses * median + penalty, scale) else scale
  )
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
  # A row from the cell's own range keeps its place there, so that rows which can tie still do.
  own_offsets <- offset_or_zero(cells) - if (is_residual_loss(cells$loss)) cells$y else 0
  moves <- ifelse(
    is_within_cell(cells, pieces$donor, pieces$cell), -departure(own_offsets),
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

is_within_cell <- function(cells, row, cell) {
  cells$side[row] == cells$side[cell] & cells$mean[row] >= cells$low[cell] &
    cells$mean[row] <= cells$high[cell] &
    (is_residual_loss(cells$loss) | abs(cells$y[row] - cells$y[cell]) <= 1e-9 * cells$y[cell])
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
  mixed <- !cells$is_pure[cell]
  lapply(list(cell = cell, donor = donor, weight = cells$weights[cell] * lengths / totals), `[`, mixed)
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
  tangent <- function(eta, i, order) {
    move <- eta - at[rows[i]]
    slope <- cells$slope[rows[i]]
    line <- cells$mean[rows[i]] + slope * move
    if (!is.null(donors)) {
      bend <- curvatures[i]
      return(switch(order, line + bend * move^2 / 2, slope + bend * move, bend))
    }
    fade <- exp(pmin(line, 0) / depth)
    switch(order, pmax(line, 0) + depth * (fade - 1), slope * fade, (line < 0) * slope^2 * fade / depth)
  }
  responses <- c(0, design$y)
  marks <- c(FALSE, is_mixed)
  derivative <- function(order) {
    function(eta, y) {
      place <- pmax(y, 1)
      mixed <- marks[place]
      result <- numeric(length(eta))
      result[mixed] <- tangent(eta[mixed], place[mixed] - 1, order)
      if (!all(mixed)) {
        own <- if (order == 1L) core_losses else function(...) core_loss_derivatives(...)[[order - 1L]]
        result[!mixed] <- own(loss, responses[place[!mixed]], eta[!mixed])
      }
      result
    }
  }
  stand_in <- new_loss("custom", link = loss$link, support = loss$support)
  stand_in$functions <- lapply(c(value = 1L, slope = 2L, curvature = 3L), derivative)
  list(loss = stand_in, y = ifelse(design$y == 0 & !is_mixed, 0, seq_along(rows) + 1))
}
