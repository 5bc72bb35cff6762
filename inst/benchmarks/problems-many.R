# Problems with many coefficients. Each kind is a function of the rows and the columns that returns
# the arguments of lrisk_portfolio() or of lrisk_fit_xy().

# The portfolio of CVQP's benchmark (Luxenberg, Perez-Pineiro, Diamond and Boyd): independent
# returns, which are N(0.2, 1) in 80% of the scenarios and N(-0.2, 4) in the rest.
cvqp_returns <- function(n, assets) {
  stressed <- runif(n) < 0.2
  ifelse(stressed, -0.2, 0.2) + ifelse(stressed, 2, 1) * matrix(rnorm(n * assets), n)
}

# Its regression: standard normal columns, coefficient j from N(0, 1 / j), and noise of 0.1 t(5).
cvqp_regression <- function(n, d) {
  # A model may have 4,000 unpenalised coefficients, and the intercept is one.
  d <- min(d, 3999)
  x <- matrix(rnorm(n * d), n)
  list(x = x, y = drop(x %*% rnorm(d, sd = 1 / sqrt(seq_len(d)))) + 0.1 * rt(n, df = 5))
}

with_shorts <- function(n, assets) {
  list(returns = simulate_returns(n, assets), lower = -0.1, upper = 0.1)
}

many_kinds <- list(
  "least CVaR" = function(n, d) list(returns = cvqp_returns(n, d)),
  # The cap is CVQP's 0.3 at 2,000 assets, and wider for fewer, which diversify less.
  "greatest return" = function(n, d) {
    list(returns = cvqp_returns(n, d), max_risk = 0.2 + 0.1 * sqrt(2000 / d))
  },
  shorts = with_shorts,
  costs = function(n, d) c(with_shorts(n, d), list(current = rep(1 / d, d), cost = 1e-3)),
  # The index has every asset, with lognormal weights.
  tracking = function(n, d) {
    returns <- simulate_returns(n, d)
    list(returns = returns, benchmark = drop(returns %*% prop.table(rlnorm(d))))
  },
  quantile = function(n, d) {
    c(cvqp_regression(n, d), list(spectrum = uniform(), loss = loss_quantile(0.9)))
  },
  squares = function(n, d) c(cvqp_regression(n, d), list(spectrum = superquantile(0.9))),
  bounded = function(n, d) c(many_kinds$squares(n, d), list(lower = 0)),
  lasso = function(n, d) c(many_kinds$squares(n, d), list(lambda = 1e-3, l1_ratio = 1)),
  grouped = function(n, d) {
    groups <- rep_len(seq_len(n %/% 10), n)
    c(many_kinds$squares(n, d), list(loss = "absolute", groups = groups))
  }
)

with_many <- function(given, control = bench_control()) {
  solve <- if (is.null(given$returns)) lrisk_fit_xy else lrisk_portfolio
  function() do.call(solve, c(given, list(control = control)))
}
