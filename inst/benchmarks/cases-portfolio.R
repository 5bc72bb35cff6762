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

# Rockafellar and Uryasev's programme. Its variables are the holdings, the threshold, and each
# scenario's loss beyond that.
cvar_programme <- function(returns) {
  n <- nrow(returns)
  assets <- ncol(returns)
  list(
    costs = c(numeric(assets), 1, rep(1 / (0.05 * n), n)),
    rows = rbind(cbind(returns, 1, Matrix::Diagonal(n)), rep(1:0, c(assets, n + 1))),
    least = c(numeric(n), 1), most = c(rep(Inf, n), 1),
    lower = c(numeric(assets), -Inf, numeric(n)), upper = rep(c(0.1, Inf), c(assets, n + 1))
  )
}

with_highs <- function(programme, assets, solver) {
  control <- highs::highs_control(threads = settings$threads, solver = solver)
  function() {
    found <- highs::highs_solve(
      L = programme$costs, lower = programme$lower, upper = programme$upper, A = programme$rows,
      lhs = programme$least, rhs = programme$most, control = control
    )
    list(coefficients = found$primal_solution[seq_len(assets)])
  }
}

with_glpk <- function(programme, assets) {
  rows <- slam::as.simple_triplet_matrix(programme$rows)
  bounds <- lapply(programme[c("lower", "upper")], function(x) list(ind = seq_along(x), val = x))
  directions <- ifelse(programme$most == Inf, ">=", "==")
  function() {
    found <- Rglpk::Rglpk_solve_LP(programme$costs, rows, directions, programme$least, bounds)
    list(coefficients = found$solution[seq_len(assets)])
  }
}

case_portfolio <- function() {
  need_packages("highs", "Matrix", "Rglpk")
  returns <- simulate_returns(1e4, 200)
  programme <- cvar_programme(returns)
  methods <- c(
    lrisk = with_portfolio(returns), GLPK = with_glpk(programme, 200),
    "HiGHS, simplex" = with_highs(programme, 200, "simplex"),
    "HiGHS, interior point" = with_highs(programme, 200, "ipm")
  )
  cvar <- function(found) sorted_risk(-drop(returns %*% coef(found)), superquantile(0.95))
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
