# The greatest ratio of excess return to risk, by Dinkelbach's method. Given a portfolio with the
# ratio r, the one that minimises risk - excess / r has a greater ratio, unless that minimum is 0.
# If the solver bounds it below by -d, no portfolio has a ratio above r (1 + d / least risk).

# The method converges faster than linearly, and seldom takes over eight solves.
max_ratio_solves <- 50L
# Without bounds those minima need not exist. So the expected return is held below this multiple of
# the spread of the assets' own, and a ratio that still rises there is taken to rise for ever.
most_return_multiple <- 1e3
# A risk below this share of a typical loss is none.
negligible_risk <- 1e-9

best_ratio <- function(trading) {
  market <- trading$market
  hurdle <- market$risk_free * market$budget
  ratio_of <- function(solution) (solution$expected_return - hurdle) / solution$risk
  if (!is.null(market$max_risk)) {
    trading <- with_max_risk(trading, least_risk(trading, market$min_return))
  }
  if (!all(is.finite(c(market$lower, market$upper)))) {
    trading$most_return <- max(market$min_return, hurdle, 0) +
      most_return_multiple * return_spread(market)
  }
  best <- greatest_return(trading, market$control)
  check_beats_hurdle(best$expected_return, hurdle)
  safest <- least_risk(trading, max(market$min_return, hurdle))
  least <- least_positive_risk(safest, trading)
  iterations <- best$iterations + safest$iterations
  for (step in seq_len(max_ratio_solves)) {
    ratio <- ratio_of(best)
    best <- improve_ratio(trading, ratio, hurdle, least, best$coefficients)
    iterations <- iterations + best$iterations
    best$gap <- if (ratio_of(best) > 0) max(best$ratio_bound / ratio_of(best) - 1, 0) else Inf
    if (best$gap <= market$control$tol || ratio_of(best) <= ratio) break
  }
  if (best$expected_return > trading$most_return * (1 - usual_tolerance)) abort_no_greatest_ratio()
  # The prices were those of risk - excess / ratio, in which the hurdle grows with the budget.
  is_budget <- best$binding$constraint == "budget"
  prices <- best$binding$shadow_price + is_budget * market$risk_free / ratio
  best$binding$shadow_price <- -prices * ratio / best$risk
  c(replace(best, "iterations", iterations), list(ratio = ratio_of(best)))
}

# One step from a portfolio with this `ratio`. The solution also has a `ratio_bound` on all others.
improve_ratio <- function(trading, ratio, hurdle, least, start) {
  market <- trading$market
  at_origin <- (sum(expected_returns(market) * trading$trades$origin) - hurdle) / ratio
  trading$problem$floor <- least
  control <- market$control
  # The solver's objective leaves out that constant, which it therefore ends near.
  share <- inner_gap_share * least / max(abs(at_origin), least)
  control$tol <- max(share * control$tol, least_inner_gap)
  solution <- solve_trading(
    trading, market$spectrum, market$min_return, start, control, -trade_returns(trading) / ratio
  )
  if (is.null(solution)) abort_no_greatest_ratio()
  bound <- solution$objective - solution$gap * max(abs(solution$objective), least) - at_origin
  c(solution, list(ratio_bound = ratio * (1 + max(-bound, 0) / least)))
}

check_beats_hurdle <- function(greatest, hurdle) {
  if (greatest <= hurdle) {
    abort_infeasible(
      "max_ratio", "`max_ratio` needs a portfolio that earns more than `risk_free`, which gives ",
      format(hurdle), " a scenario. The limits allow an expected return of at most ",
      format(greatest, digits = 7L), "."
    )
  }
}

# A lower bound on the risk of the `safest` solution.
least_positive_risk <- function(safest, trading) {
  problem <- trading$problem
  check_solved(safest, trading$market$control, "the least risk")
  least <- safest$risk - safest$gap * max(abs(safest$risk), problem$floor)
  if (least <= negligible_risk * problem$span) {
    abort(
      paste(
        "The limits allow a portfolio with no risk that earns `risk_free` or more, so no holdings",
        "have the one greatest ratio. Leave out cash and give its rate as `risk_free`, or use a",
        "`min_return`, tighter bounds or more scenarios."
      ),
      c("lrisk_unbounded", "lrisk_bad_argument")
    )
  }
  least
}

abort_no_greatest_ratio <- function() {
  abort(
    paste(
      "No portfolio has the greatest ratio: it keeps rising as some positions grow. Give finite",
      "`lower` and `upper`, or a `max_gross`."
    ),
    c("lrisk_unbounded", "lrisk_bad_argument")
  )
}
