# The optimal portfolios of an open_trading(). A solution is the core's result with its `holdings`,
# `expected_return`, `iterations` and `binding`.

# How far a start from a neighbouring portfolio is taken to be from its solution.
neighbour_error <- 0.02

#' The least risk for a target return
#'
#' @param trading A list from `open_trading()`.
#' @param target A number, or `NULL` for any return.
#' @param start A numeric vector of working coefficients near the solution, or `NULL`.
#' @param control A list from `lrisk_control()`.
#' @noRd
least_risk <- function(trading, target, start = NULL, control = trading$market$control) {
  solve <- function(target) solve_trading(trading, trading$market$spectrum, target, start, control)
  solution <- tryCatch(solve(target), lrisk_infeasible = function(error) {
    solve(reachable_return(target, error, trading, control))
  })
  if (is.null(solution)) abort_unbounded("the risk falls")
  solution
}

# The solution with the greatest expected return whatever its risk, or NULL if there is no greatest.
greatest_return <- function(trading, control) {
  top <- solve_for_return(trading, NULL, control)
  if (!is.null(top)) check_solved(top, trading$market$control, "the greatest return")
}

# This minimises the mean loss, tilted by what the scenarios' means differ from the expected ones.
solve_for_return <- function(trading, start, control, run = run_newton) {
  market <- trading$market
  tilt <- if (!is.null(market[["expected"]])) {
    unname(market$means - expected_returns(market))[trading$trades$asset]
  }
  solve_trading(trading, uniform(), NULL, start, control, tilt, run)
}

# NULL if the objective has no lower bound, or if `run` gives no result. A `tilt` is what a unit of
# each trade adds to the objective. The solution's `losses` are without it, and its `risk` is under
# the market's spectrum.
solve_trading <- function(trading, spectrum, target, start, control, tilt = NULL,
                          run = run_newton) {
  problem <- with_spectrum(trading$problem, spectrum)
  problem$limits <- working_limits(trading_limits(trading, target), problem$basis, 0)
  problem[c("start", "start_error", "workspace")] <- list(start, neighbour_error, trading$workspace)
  if (!is.null(tilt)) {
    # The workspace holds the columns with the centres that they had.
    problem[c("tilt", "workspace")] <- list(tilt, NULL)
    problem$basis$centres <- problem$basis$centres + tilt
  }
  result <- run(problem, list(control = control))
  if (is.null(result)) {
    return(NULL)
  }
  if (!is.finite(result$objective)) {
    abort_data("The losses overflow. Change the units of `returns`.")
  }
  if (result$gap > control$tol && is_unbounded(problem, trading, control)) {
    return(NULL)
  }
  market <- trading$market
  holdings <- trading_holdings(result$coefficients, trading)
  if (!is.null(tilt) || !identical(spectrum, market$spectrum)) {
    result$losses <- untilted_losses(result, problem)
    result$risk <- lrisk(result$losses, market$spectrum, market$design$weights)
  }
  c(result, list(
    holdings = holdings, iterations = length(result$objectives) - 1L,
    expected_return = net_return(holdings, market),
    binding = without_slack_limits(binding_table(result, problem), holdings, market)
  ))
}

# It is, if some direction that no limit stops has a negative risk by itself. The least such risk
# within a box is a portfolio problem too.
is_unbounded <- function(problem, trading, control) {
  limits <- problem$limits$given
  trades <- seq_len(ncol(limits$a))
  limits$lower[is.finite(limits$lower)] <- 0
  limits$upper[is.finite(limits$upper)] <- 0
  if (all(limits$lower[trades] == 0, limits$upper[trades] == 0)) {
    return(FALSE)
  }
  size <- problem$span / trading$unit
  limits$lower[trades] <- pmax(limits$lower[trades], -size)
  limits$upper[trades] <- pmin(limits$upper[trades], size)
  limits$caps <- lapply(limits$caps, replace, "at_most", 0)
  problem$limits <- working_limits(limits, problem$basis, 0)
  problem[c("y", "cold_start")] <- list(0 * problem$y, 0 * problem$cold_start)
  problem[c("start", "workspace")] <- list(NULL)
  control$max_iter <- NULL
  direction <- run_newton(problem, list(control = check_control(control)))
  # An infinite gap means that the direction breaks a cap.
  is.finite(direction$gap) && direction$objective < -1e-8 * problem$floor
}

abort_unbounded <- function(what) {
  abort(
    paste0(
      "The problem is unbounded: ", what, " without limit as some positions grow. Give finite ",
      "`lower` and `upper`, or more scenarios."
    ),
    c("lrisk_unbounded", "lrisk_bad_argument")
  )
}

# Against a benchmark or with a tilt, the mean loss may be far larger than the return, whose gap is
# the one that counts. So the solver aims at this share of the tolerance.
benchmark_share <- 0.01

# The greatest return under the market's `max_risk`.
best_return <- function(trading) {
  market <- trading$market
  control <- market$control
  if (!is.null(market$benchmark) || !is.null(market[["expected"]])) {
    control$tol <- max(benchmark_share * control$tol, least_inner_gap)
  }
  best <- solve_for_return(capped_at(trading, market$max_risk), NULL, control, run_with_caps)
  # The safest portfolio shows why the cap, or the cap with `min_return`, cannot be met.
  if (is.null(best) || best$expected_return < max(market$min_return, -Inf)) {
    safest <- least_risk(trading, market$min_return)
    best <- solve_for_return(with_max_risk(trading, safest), safest$coefficients, control)
    if (is.null(best)) abort_unbounded("the return rises")
    best$iterations <- safest$iterations + best$iterations
  }
  # That solve minimised the mean loss, which is a constant less the return.
  size <- function(value) max(abs(value), trading$problem$floor)
  best$gap <- best$gap * size(best$objective) / size(best$expected_return)
  best$binding$shadow_price <- -best$binding$shadow_price
  best
}

# `max_risk` is a cap like any other. The `safest` solution says more about one that cannot be met
# than the multipliers do.
with_max_risk <- function(trading, safest) {
  market <- trading$market
  cap <- market$max_risk
  if (safest$risk > cap) {
    check_solved(safest, market$control, "the least risk")
    slack <- cap_resolution * max(abs(cap), trading$problem$floor)
    if (safest$risk > cap + slack && !is_rounding_of(cap, safest$risk)) {
      abort_max_risk(safest, market)
    }
    cap <- safest$risk
  }
  capped_at(trading, cap)
}

capped_at <- function(trading, cap) {
  market <- trading$market
  trading$market$caps <- c(market$caps, list(max_risk = risk_constraint(market$spectrum, cap)))
  trading
}

# The greatest return, if a `target` that was found infeasible is that as it is printed. Otherwise
# the `error` is raised again.
reachable_return <- function(target, error, trading, control) {
  if (!"min_return" %in% error$constraints) stop(error)
  greatest <- greatest_return(trading, control)$expected_return
  if (!is_rounding_of(target, greatest)) {
    abort_infeasible(
      error$constraints, error$message, " The other limits allow an expected return of at most ",
      format(greatest, digits = 7L), "."
    )
  }
  greatest
}

# print() shows at least this many digits.
least_printed_digits <- 4L

# Whether `given` is `exact`, rounded as it may have been printed.
is_rounding_of <- function(given, exact) {
  any(abs(signif(exact, least_printed_digits:15) - given) <= 1e-14 * abs(given))
}

# `safest` has the least risk that the other limits allow.
abort_max_risk <- function(safest, market) {
  others <- unique(safest$binding$constraint[which(safest$binding$shadow_price != 0)])
  others <- setdiff(others, c("budget", names(market$means)))
  abort_infeasible(
    c("max_risk", others), "`max_risk` = ", format(market$max_risk), " cannot be met: the least ",
    "risk is ", format(safest$risk, digits = 7L),
    if (length(others) > 0L) paste(" within the limits on", enumerate(others)), "."
  )
}

optimal_portfolio <- function(market) {
  if (!is.null(market$risk_budget)) {
    return(budgeted_portfolio(market))
  }
  trading <- open_trading(market)
  on.exit(core_workspace_close(trading$workspace))
  if (market$max_ratio) {
    best_ratio(trading)
  } else if (is.null(market$max_risk)) {
    least_risk(trading, market$min_return)
  } else {
    best_return(trading)
  }
}
