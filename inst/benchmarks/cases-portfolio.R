# Long-only portfolios with at most a tenth in each asset.

# Three common factors and each asset's own noise, all Student's t on four degrees of freedom. The
# columns are made one at a time, so that the largest matrix exists only once.
simulate_returns <- function(n, assets) {
  n <- round(scaled_rows(n, 20 * assets))
  factors <- matrix(rt(3 * n, 4), n)
  returns <- matrix(0, n, assets)
  for (j in seq_len(assets)) {
    loadings <- c(runif(1, 0.5, 1.5), rnorm(2, sd = 0.5))
    returns[, j] <- runif(1, 0, 1e-3) + 0.007 * (factors %*% loadings + runif(1, 0.5, 2) * rt(n, 4))
  }
  returns
}

with_portfolio <- function(returns, spectrum = superquantile(0.95), solve = lrisk_portfolio) {
  control <- bench_control()
  function() solve(returns, spectrum, upper = 0.1, control = control)
}

# Rockafellar and Uryasev's programme, for these arguments of lrisk_portfolio(). Its variables are
# the holdings, the threshold, and each scenario's loss beyond that. With a cost, what is bought and
# what is sold take the place of the holdings.
cvar_programme <- function(returns, lower = 0, upper = 1, benchmark = 0, current = 0, cost = 0) {
  n <- nrow(returns)
  assets <- ncol(returns)
  current <- rep_len(current, assets)
  sides <- if (cost > 0) c(1, -1) else 1
  count <- length(sides) * assets
  budget <- 1 - sum(current)
  list(
    costs = c(rep(cost, count), 1, rep(1 / (0.05 * n), n)),
    rows = rbind(
      cbind(t(sides) %x% returns, 1, Matrix::Diagonal(n)),
      c(rep(sides, each = assets), numeric(n + 1))
    ),
    least = c(benchmark - returns %*% current, budget), most = c(rep(Inf, n), budget),
    lower = c(if (cost > 0) numeric(count) else lower - current, -Inf, numeric(n)),
    upper = c(upper - current, if (cost > 0) current - lower, rep(Inf, n + 1)),
    holdings = function(x) current + drop(matrix(x[seq_len(count)], assets) %*% sides)
  )
}

portfolio_cvar <- function(given) {
  given <- utils::modifyList(list(benchmark = 0, current = 0, cost = 0), given)
  function(found) {
    losses <- given$benchmark - drop(given$returns %*% coef(found))
    sorted_risk(losses, superquantile(0.95)) + given$cost * sum(abs(coef(found) - given$current))
  }
}

with_highs <- function(programme, solver) {
  control <- highs::highs_control(threads = settings$threads, solver = solver)
  function() {
    found <- highs::highs_solve(
      L = programme$costs, lower = programme$lower, upper = programme$upper, A = programme$rows,
      lhs = programme$least, rhs = programme$most, control = control
    )
    list(coefficients = programme$holdings(found$primal_solution))
  }
}

with_glpk <- function(programme) {
  rows <- slam::as.simple_triplet_matrix(programme$rows)
  bounds <- lapply(programme[c("lower", "upper")], function(x) list(ind = seq_along(x), val = x))
  directions <- ifelse(programme$most == Inf, ">=", "==")
  function() {
    found <- Rglpk::Rglpk_solve_LP(programme$costs, rows, directions, programme$least, bounds)
    list(coefficients = programme$holdings(found$solution))
  }
}

case_portfolio <- function() {
  need_packages("highs", "Matrix", "Rglpk")
  returns <- simulate_returns(1e4, 200)
  programme <- cvar_programme(returns, upper = 0.1)
  methods <- c(
    lrisk = with_portfolio(returns), GLPK = with_glpk(programme),
    "HiGHS, simplex" = with_highs(programme, "simplex"),
    "HiGHS, interior point" = with_highs(programme, "ipm")
  )
  cvar <- portfolio_cvar(list(returns = returns))
  table <- race(describe_data(list(x = returns), "least CVaR"), methods, cvar)
  verdict("lrisk / the faster of GLPK and HiGHS", 1 / 30, table, value = max(table$lrisk_ratio[-1]))
}

case_portfolio_kinds <- function() {
  returns <- simulate_returns(1e4, 200)
  methods <- c(
    "superquantile(0.95)" = with_portfolio(returns),
    "extremile(10)" = with_portfolio(returns, extremile(10)),
    "frontier of 20" = with_portfolio(returns, solve = lrisk_frontier)
  )
  table <- race(describe_data(list(x = returns), "portfolios"), methods)
  rbind(
    verdict("extremile(10) / superquantile", 5, table, value = 1 / table$lrisk_ratio[2]),
    verdict("frontier / one portfolio", 8, table, value = 1 / table$lrisk_ratio[3])
  )
}

# In a fresh process, for the reason that case_memory() gives.
case_portfolio_tall <- function() {
  need_packages("callr")
  in_child <- function() {
    returns <- simulate_returns(1e6, 100)
    y <- rnorm(nrow(returns))
    methods <- c(lrisk = with_portfolio(returns), lm.fit = function() lm.fit(returns, y)$rank)
    cbind(
      race(describe_data(list(x = returns), "least CVaR"), methods), bytes = 8 * length(returns)
    )
  }
  table <- in_fresh_process(in_child, env = returned_memory)
  rbind(
    verdict("lrisk / lm.fit", 0.5, table),
    memory_verdict("the returns", 1, table$extra_mb[1], table$bytes[1])
  )
}
