# A market as a problem for the solver. Costs and turnover have a kink at the current holding, and
# gross exposure has one at 0. So an asset's range is cut at those kinks, and the variables are
# trades: how far the holding moves within each piece. All three are linear in the trades. Moves
# that offset each other overstate them, and so gain nothing.

# Gaps near an objective of 0 are relative to this share of a typical loss.
portfolio_floor <- 1e-3

# What the solves of a market share. The caller closes its `workspace`.
open_trading <- function(market) {
  trades <- market_trades(market)
  design <- market$design
  # A power of two leaves the bounds exact in working units.
  unit <- if (market$size > 0) 2^round(log2(market$size)) else 1
  if (any(trades$origin != 0)) {
    design$y <- design$y - portfolio_returns(design$x, trades$origin, market$control)
  }
  problem <- linear_problem(
    design, market$spectrum, trades$asset, 1 / unit, unit * position_size(market)
  )
  problem$basis$centres <- trades$cost
  list(
    market = market, trades = trades, problem = problem, unit = unit, most_return = Inf,
    workspace = core_workspace(market$control)
  )
}

# The least risk of positions in these `assets`, whose working coefficients are the positions over
# the `factors`. `span` is a typical loss. The basis's `centres` are taken off the returns.
linear_problem <- function(design, spectrum, assets, factors, span) {
  count <- length(assets)
  basis <- list(
    intercept = FALSE, stored = assets, centres = numeric(count), factors = rep_len(factors, count),
    transform = NULL, kept = seq_len(count), free = 0L, shares = numeric(count),
    scales = rep(1, count), typical = rep(1, count)
  )
  settings <- list(
    spectrum = spectrum, lambda = 0, l1_ratio = 0, smoothing = 0, divergence = "chi2"
  )
  problem <- engine_problem(design, settings, basis)
  replace(problem, c("extent", "span", "floor"), list(span, span, portfolio_floor * span))
}

# About how large the holdings are in all.
position_size <- function(market) {
  bounds <- abs(c(market$lower, market$upper))
  sizes <- c(if (!is.null(market$budget)) abs(market$budget), max(bounds[is.finite(bounds)], 0), 1)
  sizes[sizes > 0][1L]
}

# For each trade its `asset`, its bounds and the holdings (`stated`) that those stand for, and what
# a unit of it adds to the `cost`, the `turnover` and the `gross` exposure. Holdings are the
# `origin` plus the trades.
market_trades <- function(market) {
  new_limits(names(market$means), market$lower, market$upper, list())
  is_counted <- unname(market$cost > 0) | !is.null(market$max_turnover)
  origin <- unname(market$current) * is_counted
  kinks <- list(ifelse(is_counted, origin, NA), if (is.null(market$max_gross)) NA else 0)
  kink <- function(pick) pmax(pick(kinks[[1L]], kinks[[2L]], na.rm = TRUE), -Inf, na.rm = TRUE)
  # Each asset has three pieces, from the highest down, of which some are empty.
  asset <- rep(seq_along(origin), 3L)
  from <- c(kink(pmax), kink(pmin), rep(-Inf, length(origin)))
  to <- c(rep(Inf, length(origin)), kink(pmax), kink(pmin))
  least <- market$lower[asset]
  most <- market$upper[asset]
  clamp <- function(x) pmin(pmax(x, from), to)
  lower <- clamp(least) - clamp(origin[asset])
  upper <- clamp(most) - clamp(origin[asset])
  has_least <- from <= least & least < to
  is_fixed <- has_least & least == most
  has_most <- from < most & most <= to | is_fixed
  direction <- ifelse(from >= origin[asset], 1, -1)
  trades <- list(
    asset = asset, lower = lower, upper = upper, cost = unname(market$cost)[asset] * direction,
    turnover = direction, gross = ifelse(from >= 0, 1, -1),
    stated = cbind(replace(least, !has_least, NA), replace(most, !has_most, NA))
  )
  kept <- which(from < to & (lower < 0 | upper > 0 | is_fixed))
  c(lapply(trades, take_rows, kept), list(origin = origin))
}

# What a unit of each trade adds to the expected return.
trade_returns <- function(trading) {
  unname(expected_returns(trading$market))[trading$trades$asset] - trading$trades$cost
}

# The limits on the trades, with a `target` for the expected return or NULL.
trading_limits <- function(trading, target) {
  market <- trading$market
  trades <- trading$trades
  origin <- trades$origin
  # `a` has the multiples of the holdings at the origin, and `by_trade` those of the trades.
  on_trades <- function(a, lower, upper, labels, by_trade = a[, trades$asset, drop = FALSE]) {
    sums <- limited_sums(matrix(by_trade, nrow(a)), lower, upper, labels)
    c(sums, list(at_origin = drop(a %*% origin), size = drop(abs(a) %*% abs(origin))))
  }
  sums <- c(
    if (!is.null(market$budget)) {
      list(on_trades(matrix(1, 1L, length(origin)), market$budget, market$budget, "budget"))
    },
    lapply(market$sums, function(sums) on_trades(sums$a, sums$lower, sums$upper, sums$labels)),
    if (!is.null(market$max_turnover)) {
      list(on_trades(t(0 * origin), -Inf, market$max_turnover, "max_turnover", trades$turnover))
    },
    if (!is.null(market$max_gross)) {
      list(on_trades(t(sign(origin)), -Inf, market$max_gross, "max_gross", trades$gross))
    },
    if (!is.null(target) || trading$most_return < Inf) {
      list(on_trades(
        t(expected_returns(market)), max(target, -Inf), trading$most_return, "min_return",
        trade_returns(trading)
      ))
    }
  )
  gather <- function(field) unlist(lapply(sums, `[[`, field), use.names = FALSE)
  limits <- new_limits(character(), NULL, NULL, lapply(sums, `[`, -1L), market$caps)
  # A limit that the origin is on but for rounding leaves the trades exactly nothing.
  left <- function(limit) {
    room <- limit - gather("at_origin")
    replace(room, abs(room) <= origin_rounding * gather("size"), 0)
  }
  limits$a <- do.call(rbind, c(list(matrix(0, 0L, length(trades$asset))), lapply(sums, `[[`, "a")))
  limits$lower <- c(trades$lower, left(limits$lower))
  limits$upper <- c(trades$upper, left(limits$upper))
  limits$labels <- c(names(market$means)[trades$asset], limits$labels)
  limits$stated <- rbind(trades$stated, limits$stated)
  limits
}

# A sum of holdings and trades is off by at most this share of its terms' sizes.
origin_rounding <- 1e-14

# A holding below this share of the largest is rounding.
negligible_holding <- 1e-13

# The holdings that the working coefficients `b` stand for. Those on a bound are exactly there.
trading_holdings <- function(b, trading) {
  market <- trading$market
  trades <- trading$trades
  amounts <- b / trading$unit
  holdings <- trades$origin + c(rowsum(amounts, trades$asset))
  rounding <- origin_rounding * (abs(trades$origin) + c(rowsum(abs(amounts), trades$asset)))
  for (bound in market[c("lower", "upper")]) {
    holdings <- ifelse(abs(holdings - bound) <= rounding, bound, holdings)
  }
  holdings[abs(holdings) < negligible_holding * max(abs(holdings))] <- 0
  stats::setNames(pmin(pmax(holdings, market$lower), market$upper), names(market$means))
}

# The values that `max_turnover` and `max_gross` limit, under those names.
exposures <- function(holdings, market) {
  c(max_turnover = sum(abs(holdings - market$current)), max_gross = sum(abs(holdings)))
}

# Offsetting trades can use up a limit that has no price, though the holdings are not on it.
without_slack_limits <- function(binding, holdings, market) {
  values <- c(holdings, exposures(holdings, market))[binding$constraint]
  is_slack <- abs(values - binding$limit) > binding_share * sum(abs(holdings))
  slack <- which(is_slack & binding$shadow_price == 0)
  if (length(slack) == 0L) binding else list2DF(lapply(binding, `[`, -slack))
}
