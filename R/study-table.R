# From a study's results to its replicates and its table.

#' Make a study of results
#'
#' @param results A list, as described in study-replicates.R.
#' @param plan A list of the `generators`, `estimators`, sizes `n` and `level`.
#' @param targets A list of the targets `truth` and `null`, as described in study-targets.R.
#' @return A list of class `lrisk_study`.
#' @noRd
assemble_study <- function(results, plan, targets) {
  rows <- results$rows
  # In this order the terms come the same way however the replicates were cut into blocks.
  if (is.unsorted(rows$case) || is.unsorted(rows$replicate)) {
    rows <- lapply(rows, `[`, order(rows$case, rows$replicate))
  }
  cases <- study_cases(plan)
  lines <- table_lines(pair_terms(rows, plan), plan, targets)
  reps <- length(results$numbers)

  # Every line of the table has every replicate, with NA for those that gave no estimate.
  labels <- unique(lines$term)
  key <- function(x) x$case + as.double(length(cases$n)) * match(x$term, labels)
  place <- (match(key(rows), key(lines)) - 1) * reps + match(rows$replicate, results$numbers)
  figures <- lapply(rows[c("estimate", "std.error", "conf.low", "conf.high")], function(x) {
    replace(rep(NA_real_, reps * length(lines$term)), place, x)
  })
  keys <- lapply(cases, `[`, lines$case)
  replicates <- c(
    lapply(keys, rep, each = reps),
    list(replicate = rep(results$numbers, length(lines$term)), term = rep(lines$term, each = reps)),
    figures
  )
  table <- monte_carlo_table(c(keys, lines[c("term", "truth")]), function(i) {
    own <- lapply(figures, `[`, line_replicates(i, reps))
    line_figures(own, lines$truth[i], lines$null[i])
  })
  sampled <- lines$reference_n[is.finite(lines$reference_n)]
  new_study(
    NULL,
    table = with_rates(with_sampled_truth(table, lines$reference_n)),
    replicates = study_frame(replicates),
    failures = count_conditions(results$conditions, TRUE, cases),
    warnings = count_conditions(results$conditions, FALSE, cases), level = plan$level, reps = reps,
    total = reps * length(cases$n), reference_n = if (length(sampled) > 0L) sampled[[1L]]
  )
}

# The rows of a study's `replicates` that line `i` of its table sums up.
line_replicates <- function(i, reps) {
  (i - 1) * reps + seq_len(reps)
}

# The `case`, `term`, `truth`, `null` and `reference_n` of each line of the table, from the `terms`
# of each pair of a generator and an estimator. A pair that always failed has the one term NA.
table_lines <- function(terms, plan, targets) {
  sizes <- length(plan$n)
  lines <- lapply(seq_along(terms), function(pair) {
    own <- if (length(terms[[pair]]) > 0L) terms[[pair]] else NA_character_
    values <- function(target) rep(target_values(target$values[[pair]], own), sizes)
    list(
      case = rep((pair - 1L) * sizes + seq_len(sizes), each = length(own)), term = rep(own, sizes),
      truth = values(targets$truth), null = values(targets$null),
      reference_n = rep(targets$truth$reference_n[pair], sizes * length(own))
    )
  })
  bind_columns(lines)
}

# Lists of the same columns, end to end.
bind_columns <- function(parts) {
  columns <- parts[[1L]]
  if (length(parts) > 1L) columns[] <- .mapply(c, unname(parts), NULL)
  columns
}

# list2DF() without its checks, which take longer than a small table's figures.
study_frame <- function(columns) {
  rows <- .set_row_names(length(columns[[1L]]))
  `attributes<-`(columns, list(names = names(columns), class = "data.frame", row.names = rows))
}

#' A table of figures with their Monte Carlo standard errors
#'
#' @param keys A list of the columns that name the table's lines.
#' @param figures_of A function of a line's number that gives a named list. Each element is a figure
#'   and its standard error.
#' @return A data frame of the `keys`, and of each figure followed by its `_se`.
#' @noRd
monte_carlo_table <- function(keys, figures_of) {
  lines <- lapply(seq_along(keys[[1L]]), figures_of)
  labels <- paste0(rep(names(lines[[1L]]), each = 2L), c("", "_se"))
  values <- matrix(unlist(lines, use.names = FALSE), ncol = length(labels), byrow = TRUE)
  values[is.nan(values)] <- NA
  study_frame(c(keys, stats::setNames(lapply(seq_along(labels), function(j) values[, j]), labels)))
}

# The mean of the replicates that have a value, and its standard error.
monte_carlo <- function(values) {
  if (anyNA(values)) values <- values[!is.na(values)]
  count <- length(values)
  average <- sum(values) / count
  c(average, if (count > 1L) sqrt(sum((values - average)^2) / (count - 1) / count) else NA)
}

#' The figures of one line of the table
#'
#' @param own A list of the line's `estimate`, `std.error`, `conf.low` and `conf.high`.
#' @param truth,null Numbers, or `NA`.
#' @return A named list, as `monte_carlo_table()` takes.
#' @noRd
line_figures <- function(own, truth, null) {
  failed <- is.na(own$estimate)
  if (any(failed)) own <- lapply(own, `[`, !failed)
  count <- length(own$estimate)
  errors <- own$estimate - truth
  variance <- monte_carlo((own$estimate - mean(own$estimate))^2 * count / (count - 1))
  given <- !is.na(own$conf.low) & !is.na(own$conf.high)
  low <- own$conf.low[given]
  high <- own$conf.high[given]
  list(
    bias = monte_carlo(errors), variance = variance, mse = monte_carlo(errors^2),
    coverage = monte_carlo(covers(low, high, truth)), width = monte_carlo(high - low),
    se_ratio = se_ratio(own$estimate, own$std.error),
    rejection = monte_carlo(!covers(low, high, null)), failures = monte_carlo(failed),
    no_interval = monte_carlo(!given)
  )
}

# A truth from a sample of `reference_n` has about n / reference_n of the variance of one estimate,
# which makes the bias less certain.
with_sampled_truth <- function(table, reference_n) {
  added <- table$variance * table$n / reference_n
  study_frame(replace(unclass(table), "bias_se", list(sqrt(table$bias_se^2 + added))))
}

# A constant tail gives an interval of no width, and a computed truth has about this relative error.
truth_tolerance <- 1e-9

covers <- function(low, high, value) {
  slack <- truth_tolerance * abs(value) * (low == high)
  low - slack <= value & value <= high + slack
}

# The root mean square of the `errors` over the standard deviation of their `estimates`. The
# standard error of that ratio is by the delta method.
se_ratio <- function(estimates, errors) {
  given <- !is.na(errors)
  stated <- errors[given]^2
  squares <- (estimates[given] - mean(estimates[given]))^2 * sum(given) / (sum(given) - 1)
  ratio <- sqrt(mean(stated) / mean(squares))
  c(ratio, ratio / 2 * monte_carlo(stated / mean(stated) - squares / mean(squares))[2L])
}

# The lines of a table that differ only in `n` are a *curve*. This numbers them.
curve_numbers <- function(table) {
  keys <- unclass(table)[intersect(c("design", "estimator", "term"), names(table))]
  codes <- do.call(paste, lapply(keys, function(key) match(key, key)))
  match(codes, unique(codes))
}

# A `column` that is constant along each curve, with one value for each. Several have names.
curve_values <- function(table, column) {
  first <- table[!duplicated(curve_numbers(table)), ]
  labels <- if (nrow(first) > 1L) key_labels(first, c("design", "estimator"))
  stats::setNames(first[[column]], labels)
}

# Those of the `keys` that tell the lines of `table` apart.
varying_keys <- function(table, keys) {
  Filter(function(key) length(unique(table[[key]])) > 1L, keys)
}

# A label for each line of `table`, from its varying_keys(). It is "" if none varies.
key_labels <- function(table, keys) {
  keys <- varying_keys(table, keys)
  if (length(keys) == 0L) {
    return(character(nrow(table)))
  }
  do.call(paste, c(unname(table[keys]), sep = ", "))
}

with_rates <- function(table) {
  curve <- curve_numbers(table)
  columns <- unclass(table)
  rates <- vapply(split_by_code(seq_along(curve), curve, max(curve)), function(own) {
    convergence_rate(columns$n[own], columns$mse[own], columns$mse_se[own])
  }, numeric(2L))
  study_frame(replace(columns, c("rate", "rate_se"), list(rates[1L, curve], rates[2L, curve])))
}

# The least-squares slope of log mse on log n, and its standard error. The sizes are independent.
convergence_rate <- function(n, mse, mse_se) {
  kept <- which(mse > 0)
  if (length(kept) < 2L) {
    return(c(NA_real_, NA_real_))
  }
  x <- log(n[kept]) - mean(log(n[kept]))
  c(sum(x * log(mse[kept])), sqrt(sum((x * mse_se[kept] / mse[kept])^2))) / sum(x^2)
}

# The failures or else the warnings among `conditions`, counted by case. The commonest come first.
count_conditions <- function(conditions, failed, cases) {
  own <- which(conditions$failed == failed)
  if (length(own) == 0L) {
    return(study_frame(c(list(message = character(), count = integer()), lapply(cases, `[`, 0L))))
  }
  own <- own[order(conditions$case[own], conditions$message[own], method = "radix")]
  runs <- rle(paste(conditions$case[own], conditions$message[own]))
  ranked <- order(-runs$lengths)
  last <- own[cumsum(runs$lengths)[ranked]]
  study_frame(c(
    list(message = conditions$message[last], count = runs$lengths[ranked]),
    lapply(cases, `[`, conditions$case[last])
  ))
}
