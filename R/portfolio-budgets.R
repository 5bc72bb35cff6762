# Risk budgets. For shares s that add up to 1, the positions y > 0 that minimise
#   risk(-R y) - sum s_j log y_j
# have the contributions y_j g_j = s_j, where g = -R'q are the assets' losses under the worst-case
# weights q. Newton's method replaces the logarithms by parabolas, which the solver takes as a
# ridge penalty and a linear term. Any q with g > 0 bounds the minimum below by
# sum s_j (1 + log(g_j / s_j)), which gives the gap.

# Newton's method converges quadratically, and seldom takes over eight steps.
max_budget_steps <- 60L
# A step leaves each position at least this share of what it was.
least_budget_step <- 0.1
# The gap is of the order of the squared errors of the shares, so the steps go on until those
# errors are themselves within the tolerance, and each is solved as exactly as the solver can.
budget_step_gap <- 1e-14
# Even that gap leaves errors of 1e-7. Steps that stall there go on with this many iterations each,
# whatever their gap.
polishing_iterations <- 10L
# More stalls than this show that rounding, and not the method, limits the shares.
most_budget_stalls <- 2L
# A step is halved at most this often while the objective rises by more than its rounding.
max_budget_halvings <- 30L
budget_rounding <- 1e-12

# NULL, or a share for each asset.
read_risk_budget <- function(risk_budget, labels) {
  if (is.null(risk_budget)) {
    return(NULL)
  }
  if (is.character(risk_budget)) {
    check_choice(risk_budget, "risk_budget", "equal")
    risk_budget <- 1
  }
  shares <- read_amounts(risk_budget, "risk_budget", labels)
  if (any(shares < 0) || all(shares == 0)) {
    abort_argument("`risk_budget` must hold shares that are not negative, and not all 0.")
  }
  shares / sum(shares)
}

budgeted_portfolio <- function(market) {
  design <- market$design
  held <- which(market$risk_budget > 0)
  # Each position is measured against as much of the benchmark.
  excess <- design$x[, held, drop = FALSE] - design$y / market$budget
  found <- meet_risk_budgets(
    replace(design, c("x", "y", "names"), list(excess, 0 * design$y, design$names[held])),
    unname(market$risk_budget[held]), market
  )
  holdings <- replace(0 * market$means, held, market$budget * found$y / sum(found$y))
  check_budgeted_limits(holdings, market)
  losses <- design$y - portfolio_returns(design$x, holdings, market$control) +
    trading_costs(holdings, market)
  c(found[c("risk_weights", "gap", "iterations")], list(
    holdings = holdings, losses = losses, risk = lrisk(losses, market$spectrum, design$weights),
    expected_return = net_return(holdings, market),
    binding = data.frame(
      constraint = character(), side = character(), limit = numeric(), shadow_price = numeric()
    )
  ))
}

# The positions `y` in the columns of the `design`, with their `risk_weights`, `gap` and
# `iterations`.
meet_risk_budgets <- function(design, shares, market) {
  risk_of <- function(y) lrisk(-drop(design$x %*% y), market$spectrum, design$weights)
  alone <- unname(lrisk(-design$x, market$spectrum, design$weights))
  if (any(alone <= 0)) abort_riskless(paste(enumerate(design$names[alone <= 0]), "has no risk"))
  # The best multiple of any positions has a risk of 1.
  rescaled <- function(y) {
    risk <- risk_of(y)
    if (risk <= negligible_risk * sum(y * alone)) abort_riskless("some mix of them has no risk")
    y / risk
  }
  problem <- linear_problem(design, market$spectrum, seq_along(shares), 1 / alone, 1)
  y <- rescaled(shares / alone)
  best <- list(error = Inf)
  stalls <- 0L
  iterations <- 0L
  for (step in seq_len(max_budget_steps)) {
    result <- budget_step(problem, y, shares, market$control, polishes = stalls > 0L)
    iterations <- iterations + length(result$objectives) - 1L
    y <- descend_budgets(y, result$coefficients / alone, shares, rescaled)
    point <- budget_point(y, result$risk_weights, shares, design)
    # Near the optimum, a step that does not halve the error has stalled.
    stalls <- stalls + (point$error >= best$error / 2 && is_solved(best$gap, market$control))
    if (point$error <= best$error) best <- point
    if (stalls > most_budget_stalls || max(best$error, best$gap) <= market$control$tol) break
  }
  c(best, list(iterations = iterations))
}

# About y, -s log(v) is s v^2 / (2 y^2) - 2 s v / y and a constant.
budget_step <- function(problem, y, shares, control, polishes) {
  working <- y / problem$basis$factors
  problem$basis$centres <- -2 * shares / y
  limits <- new_limits(character(length(y)), least_budget_step * y, rep(Inf, length(y)), list())
  problem[c("l2", "limits", "start", "start_error")] <- list(
    shares / working^2, working_limits(limits, problem$basis, 0), working, neighbour_error
  )
  control$tol <- if (polishes) 0 else budget_step_gap
  if (polishes) control$max_iter <- polishing_iterations
  run_newton(problem, list(control = control))
}

# At a risk of 1, only the logarithms of the objective vary.
descend_budgets <- function(y, proposed, shares, rescaled) {
  for (halving in seq_len(max_budget_halvings)) {
    moved <- rescaled(proposed)
    if (sum(shares * log(moved / y)) >= -budget_rounding) break
    proposed <- (y + proposed) / 2
  }
  moved
}

# Positions `y` with a risk of 1, their gap, and their shares' largest relative `error` under `q`.
budget_point <- function(y, q, shares, design) {
  contributions <- -y * drop(q %*% design$x)
  gap <- if (all(contributions > 0)) max(sum(shares * log(shares / contributions)), 0) else Inf
  list(y = y, risk_weights = q, gap = gap, error = max(abs(contributions / shares - 1)))
}

abort_riskless <- function(cause) {
  abort_infeasible(
    "risk_budget", "`risk_budget` cannot be met by these assets, since ", cause, " to share. ",
    "Give cash and perfect hedges a share of 0, or use more scenarios or a more risk-averse ",
    "spectrum."
  )
}

# The budgets settle the holdings, so other limits can only be checked.
check_budgeted_limits <- function(holdings, market) {
  caps <- unlist(market[c("max_turnover", "max_gross")])
  values <- c(holdings, exposures(holdings, market)[names(caps)])
  slack <- usual_tolerance * market$budget
  lower <- c(market$lower, 0 * caps)
  broken <- which(values < lower - slack | values > c(market$upper, caps) + slack)
  if (length(broken) > 0L) {
    abort_infeasible(
      c("risk_budget", names(broken)), "The only holdings that meet `risk_budget` break the ",
      "limits on ", enumerate(names(broken)), ", with ",
      enumerate(signif(values[broken], least_printed_digits), ""),
      ". Relax those limits, or change the shares."
    )
  }
}
