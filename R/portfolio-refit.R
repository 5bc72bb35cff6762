# A portfolio solved again: with changes, on resampled scenarios, or without some of them.

#' @rdname lrisk_portfolio_methods
#' @export
update.lrisk_portfolio <- function(object, ..., evaluate = TRUE) {
  object <- upgrade(object)
  known <- setdiff(names(formals(lrisk_portfolio)), "...")
  changes <- check_changes(as.list(substitute(list(...)))[-1L], known)
  call <- object$call
  call[names(changes)] <- lapply(changes, without_source)
  if (!check_flag(evaluate, "evaluate")) {
    return(call)
  }
  fit_portfolio(portfolio_market(object, parent.frame(), list(...)), without_data(call))
}

# The market of a portfolio, with the arguments that `changes` has.
portfolio_market <- function(portfolio, env, changes = list()) {
  kept <- portfolio$arguments
  if (!"returns" %in% names(changes)) {
    by_scenario <- Filter(length, unclass(portfolio)[c("returns", "weights", "benchmark")])
    kept <- c(kept, by_scenario[setdiff(names(by_scenario), names(kept))])
  }
  given <- function(name) {
    if (name %in% names(changes)) {
      changes[[name]]
    } else if (name %in% names(kept)) {
      kept[[name]]
    } else if (name %in% names(portfolio$call)) {
      called_argument(portfolio, name, env)
    } else {
      default_argument(name, lrisk_portfolio)
    }
  }
  if (is.null(portfolio$returns) && !"returns" %in% names(changes)) {
    check_same_scenarios(portfolio, env)
  }
  read_portfolio_market(given)
}

# An argument that the portfolio did not keep for these returns is evaluated again, as for lm().
called_argument <- function(portfolio, name, env) {
  with_context(
    eval(portfolio$call[[name]], env),
    paste0("The portfolio's `", name, "` could not be evaluated again. Pass it to update()"),
    "lrisk_data_unavailable"
  )
}

# The means of the returns show whether its call still gives the portfolio's scenarios.
check_same_scenarios <- function(portfolio, env) {
  returns <- called_argument(portfolio, "returns", env)
  x <- read_returns(returns, "returns")
  weights <- if (portfolio$weighted) {
    weights <- by_scenario(called_argument(portfolio, "weights", env), "weights", returns)
    as_numbers(weights, "weights")
  }
  masses <- masses_of(weights, nrow(x))
  if (length(masses) != nrow(x) || !isTRUE(all.equal(c(masses %*% x), unname(portfolio$means)))) {
    abort(
      "The portfolio did not keep its `returns`, and they have changed. Pass them to update().",
      "lrisk_data_unavailable"
    )
  }
}

#' @export
boot_problem.lrisk_portfolio <- function(fit, draws, env) { # nolint: object_name_linter.
  fit <- upgrade(fit)
  market <- replicate_settings(portfolio_market(fit, env), draws$cluster)
  groups <- draws$groups
  if (!is.null(groups)) {
    groups <- by_scenario(groups, "groups", market$returns)
    check_complete(check_length(groups, "groups", nrow(market$returns)), "groups")
    if (!is.null(market$weights)) groups <- groups[market$weights > 0]
  }
  design <- market$design
  market[c("returns", "design")] <- list(NULL)
  list(
    coefficients = fit$coefficients, design = design, market = market, solve = refit_holdings,
    sampler = row_sampler(design, groups, draws$block), selects = FALSE, on_limit = is_on_limit(fit)
  )
}

refit_holdings <- function(design, problem) {
  market <- with_scenarios(problem$market, design)
  # The failures are counted by their message, which would otherwise have each sample's numbers.
  solution <- tryCatch(optimal_portfolio(market), lrisk_infeasible = function(error) {
    abort(paste0("The sample cannot meet the limits on ", enumerate(error$constraints), "."))
  })
  check_solved(solution, problem$market$control, "the sample's optimum")$holdings
}

# For a summary: the figures of `held_out` scenarios, or NULL, and a `held_out_note` on them.
held_out_figures <- function(portfolio, folds, env) {
  if (check_count(folds, "folds", 0L) == 0L) {
    return(list(held_out = NULL, held_out_note = NULL))
  }
  if (folds == 1) abort_argument("`folds` must be at least 2, or 0 for no held-out figures.")
  blocks <- min(folds, portfolio$nobs)
  tryCatch(
    list(
      held_out = validate_portfolio(portfolio_market(portfolio, env), blocks),
      held_out_note = paste(
        "The in-sample figures are optimistic. The held-out ones are cross-validated over",
        blocks, "blocks of scenarios."
      )
    ),
    lrisk_error = function(error) {
      note <- paste("There are no held-out figures.", conditionMessage(error))
      list(held_out = NULL, held_out_note = note)
    }
  )
}

validate_portfolio <- function(market, blocks) {
  market <- replicate_settings(market, NULL)
  design <- market$design
  losses <- returns <- costs <- numeric(length(design$y))
  for (rows in split(seq_along(losses), block_folds(blocks, seq_along(losses)))) {
    holdings <- refit_holdings(design_rows(design, -rows), list(market = market))
    costs[rows] <- trading_costs(holdings, market)
    returns[rows] <- drop(design$x[rows, , drop = FALSE] %*% holdings) - costs[rows]
    losses[rows] <- design$y[rows] - returns[rows]
  }
  average <- function(values) lrisk(values, uniform(), design$weights)
  risk <- lrisk(losses, market$spectrum, design$weights)
  c(
    expected_return = average(returns),
    value_at_risk = value_at_risk(losses, value_at_risk_level(market$spectrum), design$weights),
    risk = risk, costs = average(costs),
    ratio = if (market$max_ratio) (average(returns) - market$risk_free * market$budget) / risk
  )
}
