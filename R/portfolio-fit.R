#' Portfolio optimisation under CVaR or another spectral risk measure
#'
#' Finds the portfolio weights (the *holdings*) whose losses over a set of return scenarios have the
#' smallest L-risk, such as the conditional value at risk (CVaR, or expected shortfall), and
#' certifies the optimum with a duality gap. With `max_risk` it maximises the expected return
#' subject to a risk limit, with `max_ratio` it maximises the ratio of return to risk, and with
#' `risk_budget` it gives risk parity and other risk budgets. [lrisk_frontier()] traces the
#' efficient frontier, and [lrisk_roll()] backtests any of these portfolios.
#'
#' For holdings \eqn{w}, a scenario with the returns \eqn{r} has the loss
#' \deqn{b - r'w + \sum_j c_j |w_j - w^0_j|,}{b - sum(r * w) + sum(c * abs(w - w0)),}
#' where \eqn{b} is the return of the `benchmark`, \eqn{c} is the proportional transaction `cost`,
#' and \eqn{w^0}{w0} is `current`. The risk is therefore net of costs and relative to any benchmark.
#' The expected return is net of costs, but is not relative to the benchmark. Costs are deducted
#' from the return, and do not reduce the `budget`.
#'
#' The duality gap is relative to the objective or, if that is near 0, to a thousandth of a typical
#' scenario's loss. The in-sample risk of an optimised portfolio is optimistic, and
#' [summary()][lrisk_portfolio_methods] gives a cross-validated estimate.
#'
#' @section The maximum ratio:
#' `max_ratio = TRUE` maximises the expected excess return divided by the risk, where the excess is
#' over `risk_free` times the `budget`. Under a superquantile this is the STARR ratio. All
#' constraints apply, including `min_return` and `max_risk`. Some feasible portfolio must earn more
#' than `risk_free`, and every portfolio that earns at least as much must have a positive risk, so
#' do not include cash among the assets.
#'
#' @section Risk budgets:
#' `risk_budget` gives the long-only holdings whose risk contributions, before costs, have the
#' shares \eqn{s}. They are proportional to the \eqn{y} that minimises
#' \eqn{\mathrm{risk}(y) - \sum_j s_j \log y_j}{risk(y) - sum(s log y)}, and the duality gap refers
#' to that problem. Some scenarios have tied losses at the solution, and `weights(type = "risk")`
#' divides their weight so that the budgets are met. The solution is unique, so it is an error if it
#' violates a bound, `max_turnover` or `max_gross`, and no other constraints are accepted.
#'
#' @section Errors:
#' * `lrisk_infeasible`: the constraints cannot all hold. The error names those that conflict.
#' * `lrisk_unbounded`: the objective improves without limit as some position grows, as when there
#'   are fewer scenarios than assets and no bounds.
#' * `lrisk_not_returns`: a column holds prices, gross returns, dates, row numbers or weekdays, has
#'   large values and never a loss, or has a code for a missing return, such as -99.99 or -999.
#' * `lrisk_misaligned_series`: `benchmark` or `weights` has other dates than `returns`.
#'
#' @section Names and dates:
#' Values by asset are matched by name, and values by scenario by date or by name, wherever both
#' sides have them. They may be a vector, a list, a matrix, data frame or series with one row or
#' column, or a data frame of labels and values. A name or date that matches nothing is an error.
#'
#' @param returns A numeric matrix, data frame, `ts`, `zoo` or `xts` with a row for each scenario
#'   and a column for each of at most 4,000 assets. A matrix of doubles is not copied.
#' @param spectrum A non-decreasing [spectrum][spectra]. `superquantile(0.95)` is the CVaR at 95%.
#' @param ... Must be empty; a misspelt argument is an error.
#' @param lower,upper Numeric vectors of bounds on the holdings: one number for all assets, one for
#'   each, or named values for those that do not have the default. A negative `lower` allows short
#'   positions. Infinite values or `NULL` set no bound.
#' @param budget A number: what the holdings add up to. `NULL` leaves their sum free.
#' @param min_return A number or `NULL`: the minimum expected return. A value that equals the
#'   maximum attainable return, rounded to four or more digits, is taken to mean that return. The
#'   same applies to the minimum attainable risk in `max_risk`.
#' @param max_risk A number or `NULL`: an upper limit on the risk. The expected return is then
#'   maximised.
#' @param constraints One of the [constraints], a list of them, or `NULL`. A limit on a sector is a
#'   [linear_constraint()] on its assets.
#' @param weights A non-negative numeric vector of the scenarios' probabilities, which is scaled to
#'   add up to 1, or `NULL` for equal ones.
#' @param benchmark A numeric vector, or `NULL`: the benchmark's return in each scenario, or one
#'   return for them all, or its holdings. Holdings must be named if there are as many assets as
#'   scenarios.
#' @param current A numeric vector of the present holdings in the units of `budget`, given as
#'   `lower` is, or `NULL` for none.
#' @param cost A non-negative numeric vector, given as `lower` is: the cost of buying or selling a
#'   unit of each asset.
#' @param expected A numeric vector of expected returns for one scenario's period, given as `lower`
#'   is, or `NULL`. The assets that it leaves out have their mean over the scenarios. It counts in
#'   the expected return only: the risk is still that of the scenarios as they are.
#' @param risk_budget A non-negative numeric vector of each asset's share of the risk, which is
#'   scaled to add up to 1; `"equal"` for risk parity; or `NULL`. If it has names, the assets that
#'   it leaves out are not held.
#' @param max_ratio A logical value: maximise the ratio of excess return to risk?
#' @param risk_free A number: for that ratio, the riskless return over one scenario's period.
#' @param max_turnover A number or `NULL`: the most that `sum(abs(holdings - current))` may be. It
#'   counts both purchases and sales.
#' @param max_gross A number or `NULL`: the most that `sum(abs(holdings))` may be. A 130/30
#'   portfolio has 1.6, and a negative `lower`.
#' @param control A list from [lrisk_control()].
#' @param model A logical value: keep the returns, and other values by scenario? See
#'   [lrisk_saving].
#' @return A list of class `lrisk_portfolio`; see its [methods][lrisk_portfolio_methods]. Its fields
#'   include:
#'   * `coefficients`: the holdings, by name.
#'   * `expected_return`, `risk`, `costs`, `turnover`, `gross`: numbers.
#'   * `value_at_risk`: the quantile of the loss at `level`, which is that of a superquantile and
#'     otherwise 0.95.
#'   * `contributions`: each asset's part of the risk.
#'   * `binding`: the limits that bind, and their shadow prices; see [constraints].
#'   * `objective`: the risk; with `max_risk` the expected return; or with `max_ratio` the `ratio`.
#'   * `gap`, `converged`, `iterations`: as for [lrisk_fit()].
#' @references
#' Rockafellar, R. T. and Uryasev, S. (2000). Optimization of conditional value-at-risk.
#' *Journal of Risk*.
#' @concept CVaR
#' @concept value at risk
#' @concept expected shortfall
#' @seealso `vignette("portfolios", package = "lrisk")`, [lrisk_frontier()], [lrisk_roll()] and
#'   [lrisk_allocate()].
#' @concept risk parity
#' @examples
#' returns <- diff(log(EuStockMarkets))
#' safest <- lrisk_portfolio(returns, upper = 0.4)
#' safest
#' summary(safest)
#'
#' # The greatest return for a CVaR of 1.9%, with at most 80% on the continent
#' continent <- linear_constraint(c(DAX = 1, SMI = 1, CAC = 1), upper = 0.8)
#' lrisk_portfolio(returns, max_risk = 0.019, constraints = list(continent = continent))
#'
#' # Risk parity, and the greatest ratio within a turnover of 20% from there
#' parity <- lrisk_portfolio(returns, risk_budget = "equal")
#' lrisk_portfolio(returns, max_ratio = TRUE, current = parity, max_turnover = 0.2)
#' @export
lrisk_portfolio <- function(returns, spectrum = superquantile(0.95), ..., lower = 0, upper = 1,
                            budget = 1, min_return = NULL, max_risk = NULL, constraints = NULL,
                            weights = NULL, benchmark = NULL, current = NULL, cost = 0,
                            expected = NULL, risk_budget = NULL, max_ratio = FALSE, risk_free = 0,
                            max_turnover = NULL, max_gross = NULL, control = lrisk_control(),
                            model = TRUE) {
  check_dots_empty(...)
  call <- without_data(stored_call(match.call(), "lrisk_portfolio", environment()))
  fit_portfolio(read_portfolio_market(own_arguments(environment())), call)
}

fit_portfolio <- function(market, call) {
  portfolio <- new_portfolio(optimal_portfolio(market), market, call)
  warn_of_portfolio(portfolio, market$control)
  portfolio
}

warn_of_portfolio <- function(portfolio, control) {
  if (!portfolio$converged && control$tol > 0) {
    warn_not_converged(
      c(portfolio[c("iterations", "gap")], solver = "newton"), list(control = control),
      portfolio$iterations >= newton_limit(control)
    )
  }
}

# The level of the value at risk, for a spectrum that has none of its own.
usual_level <- 0.95

value_at_risk_level <- function(spectrum) {
  p <- superquantile_level(spectrum)
  if (is.na(p) || p == 0) usual_level else p
}

# What the holdings of a `solution` give, as a list of numbers.
portfolio_figures <- function(solution, market) {
  level <- value_at_risk_level(market$spectrum)
  # A portfolio of cash has losses that are only the rounding of its other holdings.
  rounding <- negligible_holding * market$size * max(abs(solution$holdings))
  exact <- function(x) if (abs(x) < rounding) 0 else x
  list(
    expected_return = solution$expected_return, risk = exact(solution$risk),
    value_at_risk = exact(value_at_risk(solution$losses, level, market$design$weights)),
    costs = trading_costs(solution$holdings, market), gap = solution$gap,
    converged = solution$gap <= market$control$tol, iterations = solution$iterations
  )
}

new_portfolio <- function(solution, market, call) {
  holdings <- solution$holdings
  q <- attaining_weights(solution, market)
  active <- active_rows(market$weights)
  figures <- portfolio_figures(solution, market)
  optimised <- if (is.null(market$max_risk)) "risk" else "expected_return"
  exposure <- exposures(holdings, market)
  portfolio <- c(figures, list(
    coefficients = holdings, level = value_at_risk_level(market$spectrum),
    objective = c(solution[["ratio"]], figures[[optimised]])[1L], ratio = solution[["ratio"]],
    turnover = exposure[["max_turnover"]], gross = exposure[["max_gross"]],
    contributions = risk_contributions(holdings, q, figures$risk, market),
    binding = solution$binding, means = market$means,
    scenario_returns = portfolio_returns(market$returns, holdings, market$control),
    risk_weights = if (is.null(active)) q else replace(numeric(length(active)), active, q),
    row_names = rownames(market$returns), nobs = length(q), call = call,
    weighted = !is.null(market$weights), format_version = format_version
  ))
  portfolio <- c(portfolio, market[c(
    "spectrum", "min_return", "max_risk", "weights", "benchmark", "current", "cost", "returns",
    "arguments", "expected", "risk_budget", "risk_free"
  )])
  portfolio$returns <- bare_matrix(market$returns)
  if (!market$model) {
    by_scenario <- c("scenario_returns", "risk_weights", "row_names", "weights", "returns")
    portfolio[by_scenario] <- list(NULL)
    portfolio["benchmark"] <- list(market$benchmark[0L])
  }
  structure(portfolio, class = "lrisk_portfolio")
}

# The solver's weights share out tied scenarios as the optimum does, but attain the risk only there.
attaining_weights <- function(solution, market) {
  q <- solution$risk_weights
  missed <- solution$risk - sum(q * solution$losses)
  if (abs(missed) <= 1e-6 * sum(q * abs(solution$losses))) {
    q
  } else {
    lrisk_weights(solution$losses, market$spectrum, market$design$weights)
  }
}

portfolio_returns <- function(returns, holdings, control) {
  core_multiply(returns, plain_basis(length(holdings)), holdings, control)
}
