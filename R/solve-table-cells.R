# A pass over a table, and what R makes of its cells. *Cells* are a design with a row for each: its
# total weight, and its centroid as `x`, `y` and `offset`. They also have:
#   b                 the coefficients of the pass
#   count, squares    each cell's rows, and the sum of their squared weights
#   mean, low, high   the mean, the least and the greatest of its losses
#   side              the sign of their slopes
#   slope             under the log link, the mean slope. The centroid is then weighted by slope.
#   is_pure           whether its rows are all the same
#   chance            NA, or the chance with which they were drawn

# A deviance under the log link is not convex in the response and the predictor together.
needs_tangents <- function(loss) {
  loss$link == "log"
}

# Stands for a slope of 0, so that a centroid that is weighted by slope exists.
least_slope <- 1e-100

cell_query <- function(table, loss, b, plan, y_centre) {
  scope <- table$scope
  formulas <- loss_sql(loss, scope)
  multiple <- if (needs_tangents(loss)) {
    paste("w *", sql_if("slope = 0", sql_number(scope, -least_slope), "slope"))
  } else {
    "w"
  }
  steps <- list(
    c(y = table$y, eta = predictor_sql(table, b), hash = table$hash),
    c(loss = sql_greatest(scope, formulas$value, "0"), slope = formulas$slope, probe = plan$probe),
    c(z = if (is_nonsmooth(loss)) "loss" else "SQRT(loss)", m = multiple),
    c(chance = plan$chance, bin = sprintf("%s * (%s)", sql_if("slope > 0", "1", "-1"), plan$bin)),
    c(drawn = sql_if(paste(scope$dialect$random, "< chance"), "hash"))
  )
  centroid <- c(sprintf("(y - %s)", sql_number(scope, y_centre)), "o", table$x)
  sums <- c(
    side = "bin", is_drawn = sql_if("drawn IS NULL", "0", "1"), n = "COUNT(*)", mass = "SUM(w)",
    squares = if (table$weighted) "SUM(w * w)", total = "SUM(w * loss)", low = "MIN(loss)",
    high = "MAX(loss)", least_hash = "MIN(hash)", most_hash = "MAX(hash)",
    checksum = "SUM(w * hash)", most_chance = "MAX(chance)",
    multiple = if (needs_tangents(loss)) "SUM(m)",
    sql_aliases(sprintf("SUM(m * %s)", centroid), "c")
  )
  sql_steps(scope, table$rows, steps, sums, by = c("bin", "drawn"))
}

# The cells of a pass at `b`, coded as the `design`. `task` is for the report of progress.
read_cells <- function(table, design, b, plan, task) {
  y_centre <- if (is_residual_loss(design$loss)) stats::median(design$y) else 0
  found <- run_pass(table, task, cell_query(table, design$loss, b, plan, y_centre), plan$limit)
  if (nrow(found) >= plan$limit) {
    abort(
      "A pass gave too many rows to hold. Look for extreme values, or raise `lrisk.table_rows`.",
      "lrisk_too_large"
    )
  }
  check_unchanged(table, found)
  multiple <- found[[if (needs_tangents(design$loss)) "multiple" else "mass"]]
  centroids <- unname(as.matrix(utils::tail(as.list(found), length(table$x) + 2L) |> list2DF())) / multiple
  x <- shift_columns(centroids[, -(1:2), drop = FALSE], -table$centres)
  y <- centroids[, 1L] + y_centre
  design[c("x", "y", "weights", "offset")] <- list(
    if (design$intercept == "column") cbind(1, x) else x,
    if (is_class_loss(design$loss)) round(y) else y, found$mass,
    if (!is.null(design$offset)) centroids[, 2L]
  )
  c(design[!names(design) %in% c("frequencies", "unknown_x", "unknown_y")], list(
    b = b, count = found$n, squares = found[[if (table$weighted) "squares" else "n"]],
    mean = pmin(pmax(found$total / found$mass, found$low), found$high), low = found$low,
    high = found$high, side = sign(found$side), slope = multiple / found$mass,
    is_pure = found$least_hash == found$most_hash & found$low == found$high,
    chance = ifelse(found$is_drawn == 1, pmin(found$most_chance, 1), NA)
  ))
}

# Two sums of the same rows differ by less than this share of the sum of their sizes.
checksum_rounding <- 1e-11

check_unchanged <- function(table, found) {
  log <- table$log
  if (sum(as.double(found$n)) != table$count) abort_table_changed()
  if (!all(vapply(found, function(x) all(is.finite(x)), NA))) {
    abort_data("Sums over the table overflow. Change the units of its largest columns.")
  }
  sums <- c(sum(found$mass), sum(found$checksum))
  sizes <- c(sums[1L], sum(found$mass * pmax(abs(found$least_hash), abs(found$most_hash))))
  if (is.null(log$checksum)) log$checksum <- sums
  if (any(abs(sums - log$checksum) > checksum_rounding * sizes)) abort_table_changed()
}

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
bound_design <- function(cells) {
  if (needs_tangents(cells$loss)) {
    cells$stand_in <- tangent_loss(cells, cells, seq_along(cells$y), !cells$is_pure, NULL)
  }
  cells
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
  spread <- sqrt((count - 1) / (count + 1)) *
    (cells$x[pieces$donor, , drop = FALSE] - cells$x[pieces$cell, , drop = FALSE])
  moves <- drop(spread %*% as_start(cells$b))
  design <- design_rows(cells, rows)
  design$x <- design$x + rbind(matrix(0, length(whole), ncol(spread)), spread, -spread)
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

# The sample of the drawn rows, or if there are none the `earlier` one. `frequencies` says how many
# rows of equal weight each stands for.
cell_sample <- function(cells, earlier) {
  drawn <- which(!is.na(cells$chance))
  if (length(drawn) == 0L) {
    return(earlier)
  }
  fields <- setdiff(intersect(names(earlier), names(cells)), c("frequencies", "copies"))
  sample <- design_rows(cells[fields], drawn)
  chance <- cells$chance[drawn]
  sample$frequencies <- sample$weights^2 / cells$squares[drawn] / chance
  sample$weights <- sample$weights / chance
  c(sample, list(copies = cells$count[drawn]))
}

# The mean of each column, which is exact without weights or tangents.
cell_means <- function(cells) {
  colSums(cells$count * cells$x) / sum(as.double(cells$count))
}
