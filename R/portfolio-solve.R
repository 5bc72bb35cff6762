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
#' @return A solution that also has the `slope` of the risk in the target, and the solver's lower
#'   `bound` on the risk.
#' @noRd
least_risk <- function(trading, target, start = NULL, control = trading$market$control) {
  solve <- function(target) solve_trading(trading, trading$market$spectrum, target, start, control)
  solution <- tryCatch(solve(target), lrisk_infeasible = function(error) {
    solve(reachable_return(target, error, trading, control))
  })
  if (is.null(solution)) abort_unbounded("the risk falls")
  solution$slope <- if (is.null(target)) 0 else solution$target_price
  solution$bound <- solution$risk - solution$gap * max(abs(solution$risk), trading$problem$floor)
  solution
}

# The solution with the greatest expected return whatever its risk, or NULL if there is no greatest.
greatest_return <- function(trading, control) {
  top <- solve_trading(trading, uniform(), NULL, NULL, control)
  if (!is.null(top)) check_solved(top, trading$market$control, "the greatest return")
}

# NULL if the objective has no lower bound.
solve_trading <- function(trading, spectrum, target, start, control) {
  problem <- with_spectrum(trading$problem, spectrum)
  problem$limits <- working_limits(trading_limits(trading, target), problem$basis, 0)
  problem[c("start", "start_error", "workspace")] <- list(start, neighbour_error, trading$workspace)
  result <- run_newton(problem, list(control = control))
  if (!is.finite(result$objective)) {
    abort_data("The losses overflow. Change the units of `returns`.")
  }
  if (result$gap > control$tol && is_unbounded(problem, trading, control)) {
    return(NULL)
  }
  market <- trading$market
  holdings <- trading_holdings(result$coefficients, trading)
  last <- length(problem$limits$units)
  c(result, list(
    holdings = holdings, iterations = length(result$objectives) - 1L,
    expected_return = sum(market$means * holdings - market$cost * abs(holdings - market$current)),
    binding = binding_table(result, problem),
    target_price = result$prices[last] / problem$limits$units[last]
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

# The solves within a search aim at this share of its tolerance.
search_share <- 0.01
max_search_steps <- 60L

# The greatest return under the market's `max_risk`. The least risk is a convex function of the
# target return, so its tangents bound that return from above, and a chord from below. Newton's
# method brings them together.
best_return <- function(trading) {
  market <- trading$market
  control <- market$control
  control$tol <- max(search_share * control$tol, least_inner_gap)
  low <- least_risk(trading, market$min_return, control = control)
  allowed <- market$max_risk + cap_resolution * max(abs(market$max_risk), trading$problem$floor)
  if (low$risk > allowed) {
    check_solved(low, market$control, "the least risk")
    if (!is_rounding_of(market$max_risk, low$risk)) abort_max_risk(low, market)
    market$max_risk <- allowed <- trading$market$max_risk <- low$risk
  }
  top <- greatest_return(trading, control)
  search <- list(low = low, high = NULL, bound = return_bound(top, trading), steps = low$iterations)
  size <- max(abs(market$means)) * position_size(market)
  floor <- max(portfolio_floor * size, 1e-3 * trading$problem$floor)
  target <- if (is.null(top)) low$expected_return + size else top$expected_return
  for (step in seq_len(max_search_steps)) {
    search <- try_target(search, target, allowed, trading, control)
    reached <- chord_return(search, market$max_risk)
    if (search$bound - reached <= market$control$tol * max(abs(reached), floor) / 2) break
    if (is.null(search$high) && !is.null(top)) break
    target <- next_target(search, reached, size * 2^step)
  }
  if (search$bound == Inf) abort_unbounded("the return rises")
  if (reached > search$low$expected_return) {
    search <- try_target(search, reached, allowed, trading, control)
  }
  capped_solution(search, top, floor, market)
}

# No portfolio returns more than this.
return_bound <- function(top, trading) {
  if (is.null(top)) {
    Inf
  } else {
    top$expected_return + top$gap * max(abs(top$risk), trading$problem$floor)
  }
}

# A search has the best solution that meets the cap (`low`), the nearest that does not (`high`), an
# upper `bound` on the return and a count of `steps`. This adds what the least risk at `target`
# shows.
try_target <- function(search, target, allowed, trading, control) {
  start <- (if (is.null(search$high)) search$low else search$high)$coefficients
  solution <- least_risk(trading, target, start, control)
  solution$target <- target
  if (isTRUE(solution$slope > 0)) {
    tangent <- target + (trading$market$max_risk - solution$bound) / solution$slope
    search$bound <- min(search$bound, tangent)
  }
  search[[if (solution$risk <= allowed) "low" else "high"]] <- solution
  replace(search, "steps", search$steps + solution$iterations)
}

chord_return <- function(search, cap) {
  low <- search$low
  high <- search$high
  share <- if (!is.null(high)) max(cap - low$risk, 0) / (high$risk - low$risk)
  low$expected_return + sum(share * (high$expected_return - low$expected_return))
}

# `leap` is how far to go while nothing bounds the return.
next_target <- function(search, reached, leap) {
  if (is.null(search$high)) {
    return(min(search$bound, reached + leap))
  }
  # At the greatest return the tangent may be as steep as it likes, and then says nothing.
  stuck <- search$high$target - search$bound < 0.01 * (search$high$target - reached)
  if (stuck) (reached + search$high$target) / 2 else search$bound
}

# The search's solution, with its gap and prices in terms of the return.
capped_solution <- function(search, top, floor, market) {
  solution <- search$low
  binding <- solution$binding
  target <- binding$constraint == "min_return"
  if (is.null(search$high) && !is.null(top)) {
    binding <- top$binding
    binding$shadow_price <- -binding$shadow_price
  } else {
    slope <- if (isTRUE(solution$slope > 0)) solution$slope else search$high$slope
    binding$shadow_price <- -binding$shadow_price / slope
    binding <- rbind(binding[!target, ], list("max_risk", "upper", market$max_risk, 1 / slope))
    row.names(binding) <- NULL
  }
  gap <- max(search$bound - solution$expected_return, 0) / max(abs(solution$expected_return), floor)
  replace(solution, c("binding", "gap", "iterations"), list(binding, gap, search$steps))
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
