# A market is the checked arguments of a portfolio, with a value for each asset where they allow
# fewer. It also has the assets' `means` and typical `size` of return, the `sums` and `caps` of its
# constraints, and a `design` of the scenarios that have weight, whose response is the benchmark.

# `given` is a function from the name of an argument to its value.
read_market <- function(given) {
  optional <- function(name) if (!is.null(given(name))) check_number(given(name), name)
  market <- list(
    returns = read_returns(given("returns"), "returns"),
    spectrum = check_spectrum(given("spectrum"), "A portfolio"), budget = optional("budget"),
    min_return = optional("min_return"), max_risk = optional("max_risk"),
    control = check_control(given("control"))
  )
  returns <- market$returns
  labels <- asset_labels(returns)
  weights <- check_weights(given("weights"), nrow(returns))
  benchmark <- read_benchmark(given("benchmark"), returns, labels, market$control)
  warn_of_misalignment(
    list(returns = given("returns"), benchmark = given("benchmark"), weights = given("weights"))
  )
  y <- if (is.null(benchmark)) numeric(nrow(returns)) else benchmark
  design <- new_design(
    returns, list(y = y, loss = linear_loss()), weights, NULL, "none", labels$names
  )
  design <- active_design(design)
  moments <- column_moments(design, market$control)
  check_are_returns(design$x, moments, labels$names)
  constraints <- check_constraints(given("constraints"))
  c(market, read_positions(given, labels), list(
    weights = weights, benchmark = benchmark, design = design,
    means = stats::setNames(moments$mean, labels$names),
    size = core_quantile(sqrt(moments$sd^2 + moments$mean^2), 0.75),
    sums = constraint_sums(constraints, labels), caps = cap_list(constraints)
  ))
}

# A matrix of doubles.
read_returns <- function(returns, name) {
  if (is.data.frame(returns) || is.matrix(returns) && is.character(returns)) {
    names <- predictor_names(returns)
    for (j in seq_along(names)) sample_column(returns, j, names[j])
  }
  if (is_matrix_object(returns)) returns <- as.matrix(returns)
  returns <- as_predictors(returns, name)
  if (any(dim(returns) == 0L)) abort_data("`", name, "` has no rows, or no columns.", column = name)
  if (ncol(returns) > max_free_coefficients) {
    abort(
      paste0(
        "`", name, "` has ", count_of(ncol(returns), "asset"), ", past the limit of ",
        format_count(max_free_coefficients), ". Scenarios go in rows, and assets in columns."
      ),
      "lrisk_too_large"
    )
  }
  returns
}

# As coefficient_labels().
asset_labels <- function(returns) {
  names <- predictor_names(returns)
  list(names = names, slopes = rep(TRUE, length(names)), noun = "asset", classes = 1L)
}

read_positions <- function(given, labels) {
  bounds <- function(side, default, open) {
    limits <- check_limits(given(side), side)
    expand_bounds(limits, side, labels, if (is.null(limits)) open else default)
  }
  positions <- list(
    lower = bounds("lower", 0, -Inf), upper = bounds("upper", 1, Inf),
    current = read_amounts(given("current"), "current", labels),
    cost = read_amounts(given("cost"), "cost", labels)
  )
  if (any(positions$cost < 0)) abort_argument("`cost` cannot be negative.")
  positions
}

# A finite number for each asset, which is 0 where none is given.
read_amounts <- function(amounts, name, labels) {
  if (inherits(amounts, "lrisk_portfolio")) amounts <- amounts$coefficients
  valid <- is.numeric(amounts) && length(amounts) > 0L && all(is.finite(amounts))
  if (!is.null(amounts) && !valid) {
    abort_argument("`", name, "` must hold finite numbers, not ", describe_value(amounts), ".")
  }
  if (is.matrix(amounts)) amounts <- drop(amounts)
  check_limit_names(names(amounts), name)
  stats::setNames(expand_bounds(amounts, name, labels, 0), labels$names)
}

# Its return in each scenario, or NULL.
read_benchmark <- function(benchmark, returns, labels, control) {
  if (is.null(benchmark)) {
    return(NULL)
  }
  if (is.data.frame(benchmark) && ncol(benchmark) == 1L) benchmark <- benchmark[[1L]]
  named <- any(names(benchmark) %in% labels$names)
  count <- NROW(benchmark)
  if (named || count == ncol(returns) && !count %in% c(1L, nrow(returns))) {
    return(portfolio_returns(returns, read_amounts(benchmark, "benchmark", labels), control))
  }
  if (!count %in% c(1L, nrow(returns))) {
    abort_argument(
      "`benchmark` must have a return for each of the ", count_of(nrow(returns), "scenario"),
      ", or a holding for each of the ", count_of(ncol(returns), "asset"), ", not ",
      count_of(count, "value"), "."
    )
  }
  values <- check_finite(as_numbers(benchmark, "benchmark"), "benchmark", rownames(returns))
  if (count > 1L) {
    check_are_returns(
      matrix(values), list(mean = mean(values), sd = stats::sd(values)), "benchmark"
    )
  }
  rep_len(values, nrow(returns))
}

# Returns are seldom all above 0, this large on average, or this like those of the row before.
large_return <- 0.5
persistent_correlation <- 0.8
# Cash may be all of that in percent, but is then no more than this multiple of the others' spread.
cash_multiple <- 3

# `moments` has the `mean` and the `sd` of each column.
check_are_returns <- function(x, moments, names) {
  positive <- which(moments$mean > moments$sd / 10 & moments$sd > 0)
  positive <- positive[vapply(positive, function(j) min(x[, j]) > 0, NA)]
  if (length(positive) == 0L) {
    return()
  }
  whole <- all(moments$sd[-positive] == 0)
  least <- max(large_return, cash_multiple * moments$sd[-positive])
  large <- moments$mean[positive] > least
  persistent <- vapply(positive, function(j) is_persistent(x[, j]), NA)
  levels <- positive[persistent & (large | whole & length(positive) > 1L & all(persistent))]
  if (length(levels) > 0L) abort_levels(x, levels, names)
  if (any(large)) {
    warn(
      paste0(
        "No scenario has a loss in ", enumerate(names[positive[large]]),
        ", so those may be prices ",
        "or gross returns. A gain of 1% should be 0.01, or 1 in percent."
      ),
      "lrisk_not_returns",
      column = names[positive[large]]
    )
  }
}

is_persistent <- function(x) {
  x <- x - mean(x)
  sum(x[-1L] * x[-length(x)]) > persistent_correlation * sum(x^2)
}

abort_levels <- function(x, columns, names) {
  is_time <- function(j) all(diff(x[, j]) > 0) || all(diff(x[, j]) < 0)
  times <- columns[vapply(columns, is_time, NA)]
  message <- if (length(times) == length(columns)) {
    paste(enumerate(names[times]), "seems to hold dates or row numbers, not returns. Leave it out.")
  } else {
    paste(
      "The values of", enumerate(names[setdiff(columns, times)]), "look like prices, not returns.",
      "Convert them first, as with diff(log(prices))."
    )
  }
  abort(message, c("lrisk_not_returns", "lrisk_bad_data"), column = names[columns])
}
