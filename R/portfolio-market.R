# A market is the checked arguments of a portfolio, with a value for each asset where they allow
# fewer. It also has the assets' `means` and typical `size` of return, the `sums` and `caps` of its
# constraints, and a `design` of the scenarios that have weight, whose response is the benchmark.

# `given` is a function from the name of an argument to its value.
read_market <- function(given) {
  optional <- function(name, ...) if (!is.null(given(name))) check_number(given(name), name, ...)
  cap <- function(name) if (!identical(given(name), Inf)) optional(name, 0)
  market <- list(
    returns = read_returns(given("returns"), "returns"),
    spectrum = check_spectrum(given("spectrum"), "A portfolio"), budget = optional("budget"),
    min_return = optional("min_return"), max_risk = optional("max_risk"),
    max_turnover = cap("max_turnover"), max_gross = cap("max_gross"),
    control = check_control(given("control")), model = check_flag(given("model"), "model")
  )
  returns <- market$returns
  labels <- plain_items(predictor_names(returns), "asset")
  check_complete_returns(returns, labels$names)
  weights <- by_scenario(given("weights"), "weights", given("returns"))
  weights <- check_weights(weights, nrow(returns))
  market <- c(market, read_positions(given, labels))
  check_holdings(market$current, "current", market)
  if (!is.null(market$max_turnover) && is.null(given("current"))) {
    abort_argument("`max_turnover` needs the `current` holdings, from which turnover is measured.")
  }
  benchmark <- read_benchmark(given("benchmark"), given("returns"), market, labels)
  y <- if (is.null(benchmark)) numeric(nrow(returns)) else benchmark
  design <- new_design(
    returns, list(y = y, loss = linear_loss()), weights, NULL, "none", labels$names
  )
  design <- active_design(design)
  moments <- column_moments(design, market$control)
  check_are_returns(design$x, moments, labels$names)
  constraints <- check_constraints(given("constraints"))
  market <- c(market, list(
    weights = weights, benchmark = benchmark, sums = constraint_sums(constraints, labels),
    caps = cap_list(constraints), arguments = kept_arguments(given, market, labels)
  ))
  with_scenarios(market, design, moments)
}

# The market of lrisk_portfolio(), which has two aims that a frontier has not.
read_portfolio_market <- function(given) {
  market <- read_market(given)
  aim <- list(
    risk_budget = read_risk_budget(given("risk_budget"), plain_items(names(market$means), "asset")),
    max_ratio = check_flag(given("max_ratio"), "max_ratio"),
    risk_free = check_number(given("risk_free"), "risk_free")
  )
  market <- c(market, aim)
  check_aim(market)
  if (is.character(given("risk_budget"))) aim$risk_budget <- "equal"
  replace(market, "arguments", list(c(market$arguments, aim)))
}

check_aim <- function(market) {
  if (market$max_ratio && is.null(market$budget)) {
    abort_argument("`max_ratio` needs a `budget`, since scaling the holdings keeps their ratio.")
  }
  if (is.null(market$risk_budget)) {
    return()
  }
  others <- Filter(length, market$arguments[c("min_return", "max_risk", "constraints")])
  others <- c(names(others), if (market$max_ratio) "max_ratio")
  if (length(others) > 0L) {
    abort_unsupported(
      "`risk_budget` determines the holdings by itself, so it takes no ",
      enumerate(others, last = "or"), "."
    )
  }
  if (!isTRUE(market$budget > 0)) abort_argument("`risk_budget` needs a positive `budget`.")
}

# The user's expected returns, and the scenarios' means for the assets that have none. `market` may
# also be a portfolio.
expected_returns <- function(market) {
  own <- which(!is.na(market[["expected"]]))
  replace(market$means, own, market[["expected"]][own])
}

# How far apart the expected returns of portfolios of the usual size are.
return_spread <- function(market) {
  diff(range(expected_returns(market), 0)) * position_size(market)
}

trading_costs <- function(holdings, market) {
  sum(position_costs(holdings, market))
}

net_return <- function(holdings, market) {
  sum(expected_returns(market) * holdings) - trading_costs(holdings, market)
}

with_scenarios <- function(market, design, moments = column_moments(design, market$control)) {
  replace(market, c("design", "means", "size"), list(
    design, stats::setNames(moments$mean, design$names),
    core_quantile(sqrt(moments$sd^2 + moments$mean^2), 0.75)
  ))
}

# The arguments that are not by scenario, as plain values that keep their meaning for other returns.
kept_arguments <- function(given, market, labels) {
  by_asset <- function(name) {
    value <- given(name)
    if (inherits(value, "lrisk_portfolio")) value <- value$coefficients
    value <- labelled_vector(value, name)
    if (length(value) > 1L && is.null(names(value))) names(value) <- labels$names
    value
  }
  benchmark <- given("benchmark")
  is_by_scenario <- !is_holdings(benchmark, market$returns, labels) && NROW(benchmark) > 1L
  names <- c("lower", "upper", "current", "cost", "expected", if (!is_by_scenario) "benchmark")
  c(
    market[c("spectrum", "budget", "min_return", "max_risk", "max_turnover", "max_gross")],
    market[c("control", "model")],
    lapply(stats::setNames(nm = names), by_asset),
    list(constraints = check_constraints(given("constraints")))
  )
}

# A matrix of doubles.
read_returns <- function(returns, name) {
  if (is.data.frame(returns) || is.matrix(returns) && is.character(returns)) {
    names <- predictor_names(returns)
    check_separator(returns)
    # A stray header shows in the columns of numbers, and not in the first, of dates.
    text <- Filter(is.character, as.data.frame(returns))
    Map(check_no_bad_cells, text, names(text), list(rownames(returns)))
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

read_positions <- function(given, labels) {
  bounds <- function(side, default, open) {
    limits <- check_limits(given(side), side)
    align_values(limits, labels, side, if (is.null(limits)) open else default)
  }
  list(
    lower = bounds("lower", 0, -Inf), upper = bounds("upper", 1, Inf),
    current = read_amounts(given("current"), "current", labels),
    cost = read_cost(given("cost"), labels),
    expected = if (!is.null(given("expected"))) {
      read_amounts(given("expected"), "expected", labels, NA_real_)
    }
  )
}

read_cost <- function(cost, labels) {
  cost <- read_amounts(cost, "cost", labels)
  if (any(cost < 0)) abort_argument("`cost` cannot be negative.")
  cost
}

# A finite number for each asset, or `otherwise` where none is given.
read_amounts <- function(amounts, name, labels, otherwise = 0) {
  if (inherits(amounts, "lrisk_portfolio")) amounts <- amounts$coefficients
  amounts <- labelled_vector(amounts, name)
  if (!is.null(amounts) && !(is_plain_numbers(amounts) && all(is.finite(amounts)))) {
    abort_argument("`", name, "` must hold finite numbers, not ", describe_value(amounts), ".")
  }
  stats::setNames(align_values(amounts, labels, name, otherwise), labels$names)
}

# Holdings that add up to this many times the budget are in other units than it is.
max_budget_multiple <- 5

check_holdings <- function(holdings, name, market) {
  bounds <- abs(c(market$lower, market$upper))
  too_large <- function(amount, limit) amount > max_budget_multiple * limit
  is_net_large <- !is.null(market$budget) && too_large(abs(sum(holdings)), position_size(market))
  # All that there is may now be in one asset, however tight the bounds on the new holdings are.
  if (is_net_large || too_large(max(abs(holdings)), max(bounds, position_size(market), 1))) {
    abort_argument(
      "`", name, "` has holdings of up to ", format(max(abs(holdings))), " that add up to ",
      format(sum(holdings)),
      ", far beyond the `budget` or the bounds. If they are amounts of money ",
      "or percentages, divide them by their total, or give `budget` and `upper` in the same units."
    )
  }
}

# A value for each scenario, in the order of the dates or names of the `returns` as they were given.
by_scenario <- function(values, name, returns) {
  if (is.null(values)) {
    return(NULL)
  }
  if (is.data.frame(values) && ncol(values) == 2L && any(vapply(values, is_time, NA))) {
    dates <- Filter(is_time, values)[[1L]]
    values <- stats::setNames(Filter(Negate(is_time), values)[[1L]], format(dates))
  } else if (!is_series(values) || NROW(values) == 1L) {
    values <- labelled_vector(values, name)
  }
  paired_with(returns, "returns", stats::setNames(list(values), name), any_labels = TRUE)[[1L]]
}

# Its return in each scenario, or NULL. `given` has the returns as they were given.
read_benchmark <- function(benchmark, given, market, labels) {
  if (is.null(benchmark)) {
    return(NULL)
  }
  returns <- market$returns
  if (is_holdings(benchmark, returns, labels)) {
    holdings <- read_amounts(benchmark, "benchmark", labels)
    check_holdings(holdings, "benchmark", market)
    return(portfolio_returns(returns, holdings, market$control))
  }
  values <- as_numbers(by_scenario(benchmark, "benchmark", given), "benchmark")
  if (!length(values) %in% c(1L, nrow(returns))) {
    abort_argument(
      "`benchmark` must have a return for each of the ", count_of(nrow(returns), "scenario"),
      ", or a holding for each of the ", count_of(ncol(returns), "asset"), ", not ",
      count_of(length(values), "value"), "."
    )
  }
  check_finite(values, "benchmark", rownames(returns))
  if (length(values) > 1L) {
    # The first asset shows how large a return is.
    both <- cbind(values, returns[, 1L])
    moments <- list(mean = colMeans(both), sd = apply(both, 2L, stats::sd))
    check_are_returns(both, moments, c("benchmark", labels$names[1L]), 1L)
  }
  rep_len(values, nrow(returns))
}

is_holdings <- function(benchmark, returns, labels) {
  if (inherits(benchmark, "lrisk_portfolio")) {
    return(TRUE)
  }
  if (is.data.frame(benchmark) && any(vapply(benchmark, is_time, NA))) {
    return(FALSE)
  }
  values <- labelled_vector(benchmark, "benchmark")
  count <- length(values)
  any(names(values) %in% labels$names) || count == ncol(returns) && !count %in% c(1L, nrow(returns))
}
