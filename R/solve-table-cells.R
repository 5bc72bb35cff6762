# A pass over a table, and the cells that it gives. *Cells* are a design with a row for each: its
# total weight, and its centroid as `x`, `y` and `offset`. They also have:
#   b                 the coefficients of the pass
#   count, squares    each cell's rows, and the sum of their squared weights
#   mean, low, high   the mean, the least and the greatest of its losses
#   side              the sign of their slopes
#   slope             under the log link, the mean slope. The centroid is then weighted by slope.
#   is_pure           whether its rows are all the same
#   chance            NA, or the chance with which they were drawn
#   is_near           absent, or see with_skipped_rows()

# A deviance under the log link is not convex in the response and the predictor together.
needs_tangents <- function(loss) {
  loss$link == "log"
}

# Stands for a slope of 0, so that a centroid that is weighted by slope exists.
least_slope <- 1e-100

# SQL for the linear predictor of a `table`'s rows at the coefficients `b`, with the offset.
predictor_sql <- function(table, b) {
  b <- as_start(b)
  slopes <- utils::tail(b, length(table$x))
  constant <- sum(utils::head(b, length(b) - length(slopes)), slopes * table$centres)
  sql_linear(table$scope, c("o", table$x), c(1, slopes), constant)
}

# Products with a weight of 1 and sums of an offset of 0 are left out, as they take a fifth of the
# time. A drawn row's `rate` also tells it from the others in its bin.
cell_query <- function(table, design, b, plan, y_centre) {
  scope <- table$scope
  loss <- design$loss
  formulas <- loss_sql(loss, scope)
  weighted <- function(sql) if (table$weighted) paste("w *", sql) else sql
  nonzero <- sql_if("slope = 0", sql_number(scope, -least_slope), "slope")
  steps <- list(
    c(y = table$y, eta = predictor_sql(table, b)),
    c(loss = formulas$value, u = scope$dialect$random),
    structure(where = plan$kept, c(
      z = if (is_nonsmooth(loss)) "loss" else "SQRT(loss)", slope = formulas$slope,
      hash = table$hash, probe = plan$probe
    )),
    c(
      rate = plan$rate, bin = sprintf("%s * (%s)", sql_if("slope > 0", "1", "-1"), plan$bin),
      m = weighted(nonzero)
    ),
    c(drawn = sql_if(paste("u <", weighted("rate")), "rate"), part = plan$part)
  )
  centroid <- c(
    y = sprintf("(y - %s)", sql_number(scope, y_centre)), o = if (!is.null(design$offset)) "o",
    stats::setNames(nm = table$x)
  )
  centroid[] <- if (needs_tangents(loss)) paste("m *", centroid) else weighted(centroid)
  sums <- c(
    mass = if (table$weighted) "w", squares = if (table$weighted) "w * w", loss = weighted("loss"),
    hash = weighted("hash"), m = if (needs_tangents(loss)) "m", centroid
  )
  values <- c(
    side = "bin", drawn_at = "COALESCE(drawn, 0)", n = "COUNT(*)", low = "MIN(loss)",
    high = "MAX(loss)", least_hash = "MIN(hash)", most_hash = "MAX(hash)",
    stats::setNames(sprintf("SUM(%s)", sums), paste0("sum_", names(sums)))
  )
  sql_steps(scope, table$rows, steps, values, by = c("bin", names(steps[[length(steps)]])))
}

# The cells of a pass at `b`, coded as the `design`; or NULL if its plan skipped too many rows.
# `task` is for the report of progress.
read_cells <- function(table, design, b, plan, task) {
  y_centre <- if (is_residual_loss(design$loss)) stats::median(design$y) else 0
  found <- run_pass(table, task, cell_query(table, design, b, plan, y_centre), plan$limit)
  if (nrow(found) >= plan$limit) {
    abort(
      "A pass gave too many rows to hold. Look for extreme values, or raise `lrisk.table_rows`.",
      "lrisk_too_large"
    )
  }
  found$n <- as.double(found$n)
  if (!table$weighted) found$sum_mass <- found$sum_squares <- found$n
  check_sums(table, found, is_whole = is.null(plan$kept))
  mass <- found$sum_mass
  multiple <- if (needs_tangents(design$loss)) found$sum_m else mass
  x <- matrix(as.double(unlist(found[sprintf("sum_%s", table$x)], use.names = FALSE)), nrow(found))
  x <- shift_columns(x / multiple, -table$centres)
  y <- found$sum_y / multiple + y_centre
  design[c("x", "y", "weights", "offset")] <- list(
    if (design$intercept == "column") cbind(1, x) else x,
    if (is_class_loss(design$loss)) round(y) else y, mass,
    if (!is.null(design$offset)) found$sum_o / multiple
  )
  cells <- c(design[!names(design) %in% c("frequencies", "unknown_x", "unknown_y")], list(
    b = b, count = found$n, squares = found$sum_squares, low = found$low, high = found$high,
    mean = pmin(pmax(found$sum_loss / mass, found$low), found$high), side = sign(found$side),
    slope = multiple / mass,
    is_pure = found$least_hash == found$most_hash & found$low == found$high,
    chance = replace(pmin(found$drawn_at * mass / found$n, 1), found$drawn_at == 0, NA)
  ))
  if (is.null(plan$kept)) cells else with_skipped_rows(cells, found$low < plan$cut, table, plan)
}

# The rows below the plan's cut that were kept take on the mass of those that were not, and the
# others are marked as `near` the tail. That changes no risk, provided that those hold all of it.
with_skipped_rows <- function(cells, is_below, table, plan) {
  near <- sum(cells$weights[!is_below]) / table$census$mass
  if (!any(is_below) || near <= plan$tail || near >= 1) {
    return(NULL)
  }
  factor <- (1 - near) * table$census$mass / sum(cells$weights[is_below])
  cells$weights[is_below] <- factor * cells$weights[is_below]
  cells$squares[is_below] <- factor * cells$squares[is_below]
  cells$chance[is_below] <- 1
  c(cells, list(is_near = !is_below))
}

# A pass that `is_whole` has every row, so it shows whether the table has changed.
check_sums <- function(table, found, is_whole) {
  if (anyNA(found$side) || is_whole && sum(found$n) != table$count) abort_table_changed()
  if (!all(vapply(found, function(x) all(is.finite(x)), NA))) {
    abort_data("Sums over the table overflow. Change the units of its largest columns.")
  }
  if (is_whole) {
    log <- table$log
    sums <- c(sum(found$sum_mass), sum(found$sum_hash))
    sizes <- c(sums[1L], sum(found$sum_mass * pmax(abs(found$least_hash), abs(found$most_hash))))
    if (is.null(log$checksum)) log$checksum <- sums
    if (any(abs(sums - log$checksum) > checksum_rounding * sizes)) abort_table_changed()
  }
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

# The mean of each column, for centring the terms of predictions. It need not be exact.
cell_means <- function(cells) {
  counts <- cells$weights^2 / cells$squares
  colSums(counts * cells$x) / sum(counts)
}
