# A market as a problem for the solver. Its variables are trades: the whole holding of an asset that
# is free to trade, and otherwise what is bought (at least 0) or sold (at most 0). A trade earns the
# asset's return less its signed cost, so that the loss is linear in the trades.

# Gaps near an objective of 0 are relative to this share of a typical loss.
portfolio_floor <- 1e-3

# What the solves of a market share. The caller closes its `workspace`.
open_trading <- function(market) {
  trades <- market_trades(market)
  design <- market$design
  count <- length(trades$asset)
  # A power of two leaves the bounds exact in working units.
  unit <- if (market$size > 0) 2^round(log2(market$size)) else 1
  if (any(trades$origin != 0)) {
    design$y <- design$y - portfolio_returns(design$x, trades$origin, market$control)
  }
  basis <- list(
    intercept = FALSE, stored = trades$asset, centres = trades$cost, factors = rep(1 / unit, count),
    transform = NULL, kept = seq_len(count), free = 0L, shares = numeric(count),
    scales = rep(1, count), typical = rep(1, count)
  )
  settings <- list(
    spectrum = market$spectrum, lambda = 0, l1_ratio = 0, smoothing = 0, divergence = "chi2"
  )
  problem <- engine_problem(design, settings, basis)
  problem$extent <- problem$span <- unit * position_size(market)
  problem$floor <- portfolio_floor * problem$span
  list(
    market = market, trades = trades, problem = problem, unit = unit,
    workspace = core_workspace(market$control)
  )
}

# About how large the holdings are in all.
position_size <- function(market) {
  bounds <- abs(c(market$lower, market$upper))
  sizes <- c(if (!is.null(market$budget)) abs(market$budget), max(bounds[is.finite(bounds)], 0), 1)
  sizes[sizes > 0][1L]
}

# For each trade its `asset`, signed `cost` and bounds, and the holdings (`stated`) that those stand
# for. Holdings are the `origin` plus the trades.
market_trades <- function(market) {
  new_limits(names(market$means), market$lower, market$upper, list())
  costly <- unname(market$cost > 0)
  origin <- unname(market$current) * costly
  below <- market$lower - origin
  above <- market$upper - origin
  sold <- which(costly & below < 0)
  bought <- which(!costly | above > 0 | below >= 0)
  asset <- c(bought, sold)
  sells <- seq_along(asset) > length(bought)
  buys <- costly[asset] & !sells
  lower <- ifelse(buys, pmax(below[asset], 0), below[asset])
  upper <- ifelse(sells, pmin(above[asset], 0), above[asset])
  list(
    asset = asset, origin = origin, cost = unname(market$cost)[asset] * (1 - 2 * sells),
    lower = lower, upper = upper, stated = cbind(
      replace(market$lower[asset], lower != below[asset], NA),
      replace(market$upper[asset], upper != above[asset], NA)
    )
  )
}

# The limits on the trades, with a `target` for the expected return or NULL.
trading_limits <- function(trading, target) {
  market <- trading$market
  trades <- trading$trades
  assets <- length(market$means)
  sums <- c(
    if (!is.null(market$budget)) {
      list(limited_sums(matrix(1, 1L, assets), market$budget, market$budget, "budget"))
    },
    market$sums,
    if (!is.null(target)) list(limited_sums(t(unname(market$means)), target, Inf, "min_return"))
  )
  limits <- new_limits(character(), NULL, NULL, lapply(sums, `[`, -1L), market$caps)
  a <- do.call(rbind, c(list(matrix(0, 0L, assets)), lapply(sums, `[[`, "a")))
  # A limit that the origin is on but for rounding leaves the trades exactly nothing.
  left <- function(limit) {
    room <- limit - drop(a %*% trades$origin)
    replace(room, abs(room) <= 1e-14 * drop(abs(a) %*% abs(trades$origin)), 0)
  }
  limits$a <- a[, trades$asset, drop = FALSE]
  if (!is.null(target)) limits$a[nrow(a), ] <- limits$a[nrow(a), ] - trades$cost
  limits$lower <- c(trades$lower, left(limits$lower))
  limits$upper <- c(trades$upper, left(limits$upper))
  limits$labels <- c(names(market$means)[trades$asset], limits$labels)
  limits$stated <- rbind(trades$stated, limits$stated)
  limits
}

# A holding below this share of the largest is rounding.
negligible_holding <- 1e-13

# The holdings that the working coefficients `b` stand for. Those on a bound are exactly there.
trading_holdings <- function(b, trading) {
  market <- trading$market
  trades <- trading$trades
  amounts <- b / trading$unit
  holdings <- trades$origin + c(rowsum(amounts, trades$asset))
  for (side in 1:2) {
    on <- which(amounts == list(trades$lower, trades$upper)[[side]] & !is.na(trades$stated[, side]))
    alone <- on[holdings[trades$asset[on]] == trades$origin[trades$asset[on]] + amounts[on]]
    holdings[trades$asset[alone]] <- trades$stated[alone, side]
  }
  holdings[abs(holdings) < negligible_holding * max(abs(holdings))] <- 0
  stats::setNames(pmin(pmax(holdings, market$lower), market$upper), names(market$means))
}
