# The roll of a portfolio, or of a function that gives holdings. An *account* has the `returns` of
# all rows, the `cost` and `current` holding of each asset, the `equal` holdings to run beside them,
# and the `capital` of which holdings are parts.

#' @export
roll_forward.lrisk_portfolio <- function(object, data, plan, given) { # nolint: object_name_linter.
  object <- upgrade(object)
  changes <- check_changes(given, c(
    setdiff(names(formals(lrisk_portfolio)), c("returns", "...")), "step", "expanding", "cluster"
  ))
  changes$returns <- asset_columns(data, names(object$coefficients))
  weights <- rolled_weights(object, changes, plan)
  # Scenarios without weight still earn their returns, so the market keeps them all.
  market <- portfolio_market(object, plan$env, replace(changes, "weights", list(NULL)))
  market <- replicate_settings(market, plan$cluster)
  account <- new_account(market$returns, market$cost, market$current, market$budget)
  market["returns"] <- list(NULL)
  arguments <- list(blocks = plan$blocks, market = market, weights = weights)
  is_steered <- is.null(market$risk_budget) && any(market$cost > 0)
  refit <- if (is_steered || !is.null(market$max_turnover)) {
    function(k, current) {
      arguments$market$current[] <- current
      outcome <- run_job(list(task = k), list(f = refit_portfolio, arguments = arguments))
      if (ends_call(outcome$error)) stop(outcome$error) else outcome
    }
  } else {
    refit_ahead(refit_portfolio, arguments, plan, random = FALSE)
  }
  call <- object$call
  call[names(given)] <- lapply(given, function(x) if (holds_data(x)) placeholder(x) else x)
  roll_account(account, refit, plan, call = call, spectrum = market$spectrum)
}

#' @export
roll_forward.function <- function(object, data, plan, given) { # nolint: object_name_linter.
  check_changes(given, c("cost", "current", "step", "expanding", "cluster"))
  returns <- read_returns(asset_columns(data, NULL), "data")
  labels <- plain_items(predictor_names(returns), "asset")
  check_complete_returns(returns, labels$names)
  returns <- `colnames<-`(new_returns(returns, labels$names), labels$names)
  account <- new_account(
    returns, read_cost(given$cost, labels), read_amounts(given$current, "current", labels), 1
  )
  arguments <- list(plan$blocks, portable_function(object, plan$cluster), returns)
  refit <- refit_ahead(refit_rule, arguments, plan, random = TRUE)
  roll_account(account, refit, plan, spectrum = superquantile(usual_level))
}

# The columns of `data` for the assets with these `names`, or all but its dates if they have none.
asset_columns <- function(data, names) {
  if (is.data.frame(data)) {
    dates <- table_dates(data)
    data <- without_dates(data)
    # They stay as the rows' names, for a benchmark to be matched by.
    if (isTRUE(dates$unit %in% date_units) && !anyDuplicated(dates$values)) {
      row.names(data) <- format(date_values(dates))
    }
  }
  if (identical(names, paste0("x", seq_along(names)))) data else select_columns(data, names)
}

# NULL, or the scenarios' weights: for all rows, or for those of a moving window.
rolled_weights <- function(portfolio, changes, plan) {
  weights <- if ("weights" %in% names(changes)) {
    changes$weights
  } else if (portfolio$weighted) {
    kept_rows(portfolio, "weights")
  }
  if (NROW(weights) == plan$window && !plan$expanding) {
    check_weights(weights, plan$window)
  } else {
    check_weights(by_scenario(weights, "weights", changes$returns), plan$rows)
  }
}

# Refits that do not depend on what is held can all run first, and anywhere.
refit_ahead <- function(f, arguments, plan, random) {
  outcomes <- run_tasks(seq_len(nrow(plan$blocks)), f, arguments, plan$cluster, random)
  function(k, current) outcomes[[k]]
}

refit_portfolio <- function(k, blocks, market, weights) {
  rows <- block_rows(blocks, k)$window
  design <- design_rows(market$design, rows)
  if (!is.null(weights)) {
    is_moving <- length(weights) < length(market$design$y)
    own <- if (is_moving) utils::tail(weights, length(rows)) else weights[rows]
    design$weights <- check_weights(own, length(rows))
  }
  solution <- optimal_portfolio(with_scenarios(market, active_design(design)))
  solution$converged <- solution$gap <= market$control$tol
  warn_of_portfolio(solution, market$control)
  c(solution[c("gap", "converged")], list(coefficients = solution$holdings))
}

refit_rule <- function(k, blocks, rule, returns) {
  holdings <- rule(returns[block_rows(blocks, k)$window, , drop = FALSE])
  if (is.null(holdings)) abort_argument("`object` must give holdings, not NULL.")
  list(coefficients = read_amounts(holdings, "object()", plain_items(colnames(returns), "asset")))
}

new_account <- function(returns, cost, current, budget) {
  if (min(returns) < -1) {
    column <- which.max(colSums(returns < -1) > 0)
    abort_value(
      returns[, column], which.max(returns[, column] < -1), names(cost)[column], rownames(returns),
      "Holdings drift with their returns, so those must be fractions. Divide percentages by 100."
    )
  }
  capital <- if (isTRUE(budget > 0)) budget else 1
  list(
    returns = returns, cost = cost, current = current, capital = capital,
    equal = 0 * cost + capital / length(cost)
  )
}

# `refit(k, current)` gives the outcome of the `k`th refit, as run_job() does.
roll_account <- function(account, refit, plan, ...) {
  own <- trade_through(account, refit, plan)
  report_refits(own$outcomes, plan$blocks)
  rebalance <- function(k, current) list(value = list(coefficients = account$equal))
  equal <- trade_through(account, rebalance, plan)$figures
  new_roll(
    "portfolio", plan, own$outcomes, c(own$figures, list(equal = equal$return)), "return",
    holdings = own$holdings, equal = list2DF(equal), capital = account$capital, ...
  )
}

# The `outcomes` of the refits, the `holdings` over each later row, and its `figures`.
trade_through <- function(account, refit, plan) {
  count <- length(plan$later)
  holdings <- matrix(0, count, length(account$cost), dimnames = list(NULL, names(account$cost)))
  gains <- cost <- turnover <- numeric(count)
  outcomes <- vector("list", nrow(plan$blocks))
  blocks <- match(plan$later, plan$blocks$first)
  held <- account$current
  for (i in seq_len(count)) {
    if (!is.na(blocks[i])) {
      outcomes[[blocks[i]]] <- outcome <- refit(blocks[i], held)
      target <- if (is.null(outcome$error)) outcome$value$coefficients else held
      turnover[i] <- sum(abs(target - held))
      cost[i] <- sum(account$cost * abs(target - held))
      held <- target
    }
    returns <- account$returns[plan$later[i], ]
    holdings[i, ] <- held
    gains[i] <- sum(held * returns)
    growth <- 1 + gains[i] / account$capital
    if (growth <= 0) abort_ruin(plan$later[i])
    held <- held * (1 + returns) / growth
  }
  figures <- list(return = gains - cost, cost = cost, turnover = turnover)
  list(outcomes = outcomes, holdings = holdings, figures = figures)
}

abort_ruin <- function(row) {
  abort(
    paste0(
      "The portfolio loses all of its budget in row ", format_count(row), ", so it cannot go on. ",
      "Limit its positions with `lower`, `upper` or `max_gross`."
    ),
    "lrisk_ruined",
    row = row
  )
}
