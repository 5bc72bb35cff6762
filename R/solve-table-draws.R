# What a plan (solve-table-plan.R) learns from a sample of the table's rows.

# A mixture of the whitened response, offset and columns of a `sample`: its `sql`, with `y` as the
# response, and its `values` there. Its square is a random estimate of a row's leverage, at the cost
# of one sum. Each `draw` gives another.
random_projection <- function(table, sample, y, draw) {
  columns <- unname(cbind(sample$y, offset_or_zero(sample), slope_columns(sample)))
  masses <- masses_of(sample$weights, nrow(columns))
  means <- drop(masses %*% columns)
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
  if (is.null(sample$offset)) multiples[2L] <- 0
  constant <- -sum(multiples * (means - c(0, 0, table$centres)))
  list(
    sql = sql_linear(table$scope, c(y, "o", table$x), multiples, constant),
    values = drop(columns %*% multiples)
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

# SQL for a number that says where a row lies along each of these `directions` of the coefficients,
# in steps of half a standard deviation.
tie_parts <- function(table, sample, directions) {
  scope <- table$scope
  columns <- shift_columns(slope_columns(sample), table$centres)
  masses <- masses_of(sample$weights, nrow(columns))
  parts <- vapply(directions, function(direction) {
    slopes <- utils::tail(direction, length(table$x))
    moves <- drop(columns %*% slopes)
    centre <- sum(masses * moves)
    width <- sqrt(sum(masses * (moves - centre)^2)) / 2
    if (width == 0) width <- Inf
    place <- sql_linear(scope, table$x, slopes / width, split_parts / 2 - centre / width)
    sprintf("FLOOR(%s)", sql_least(scope, sql_greatest(scope, place, "0"), split_parts - 1L))
  }, "")
  sql_linear(scope, parts, split_parts^(seq_along(parts) - 1L))
}

# The multiple of the rows' weighted `scores` that, as their chances, draws about `wanted` distinct
# rows. A row that was drawn with copies is likely to be drawn again, and then counts once.
drawing_rate <- function(sample, scores, wanted) {
  mass <- sample$weights * scores
  # Each row of the sample stands for this many distinct ones.
  distinct <- ifelse(sample$copies > 1, 1, sample$frequencies)
  drawn <- function(log_rate) sum(pmin(distinct, exp(log_rate) * mass)) - wanted
  least <- log(wanted / sum(mass))
  # Where few rows are distinct, all can be drawn.
  most <- max(log(max(distinct / mass)), least)
  if (drawn(most) <= 0) {
    return(exp(most))
  }
  exp(stats::uniroot(drawn, c(least - 1, most), tol = 0.05)$root)
}
