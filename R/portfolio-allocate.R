# Euler's allocation of a portfolio's risk among its positions.

#' @rdname lrisk_allocate
#' @param newdata For a portfolio, returns as for [predict.lrisk_portfolio()], or `NULL` for its own
#'   scenarios.
#' @export
lrisk_allocate.lrisk_portfolio <- function(x, spectrum = x$spectrum, # nolint: object_name_linter.
                                           weights = NULL, ..., newdata = NULL, dependent = TRUE) {
  portfolio <- upgrade(x)
  holdings <- portfolio$coefficients
  if (!is.null(newdata)) {
    returns <- new_returns(newdata, names(holdings))
    losses <- position_losses(holdings, returns)
    weights <- weights_for(newdata, weights)
    return(lrisk_allocate.default(losses, spectrum, weights, ..., dependent = dependent))
  }
  check_dots_empty(...)
  if (!is.null(weights)) abort_argument("`weights` are those of `newdata`, which is missing.")
  market <- portfolio_market(portfolio, parent.frame())
  design <- market$design
  losses <- position_losses(holdings, design$x) + outer(design$y, benchmark_shares(holdings)) +
    rep(position_costs(holdings, market), each = length(design$y))
  # Scenarios tie at the optimum, and only the solver's weights share them out as it did.
  q <- if (identical(spectrum, x$spectrum)) portfolio$risk_weights[positive_scenarios(market)]
  allocate_risk(losses, check_spectrum(spectrum), design$weights, q)
}

position_losses <- function(holdings, returns) {
  losses <- -as.matrix(returns) * rep(holdings, each = nrow(returns))
  `colnames<-`(losses, names(holdings))
}

positive_scenarios <- function(market) {
  if (is.null(market$weights)) TRUE else market$weights > 0
}

position_costs <- function(holdings, market) {
  market$cost * abs(holdings - market$current)
}

# A benchmark is shared out in proportion to the holdings, so that each is measured against it.
benchmark_shares <- function(holdings) {
  is_net_long <- abs(sum(holdings)) > 1e-8 * sum(abs(holdings))
  shares <- if (is_net_long) holdings else abs(holdings) + 1e-300
  shares / sum(shares)
}

# The estimates of that allocation under the worst-case weights `q`, without the matrix of losses.
risk_contributions <- function(holdings, q, risk, market) {
  design <- market$design
  parts <- position_costs(holdings, market) - holdings * euler_parts(design$x, q, market$control) +
    sum(q * design$y) * benchmark_shares(holdings)
  # What the gap leaves over is shared out too.
  if (all(parts == 0)) parts else parts + (risk - sum(parts)) * abs(parts) / sum(abs(parts))
}
