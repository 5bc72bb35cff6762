# The cases with many coefficients. problems-many.R has their problems.

case_cvqp_portfolio <- function() {
  given <- many_kinds$`least CVaR`(1e4, 2000)
  methods <- c(
    crossprod = function() dim(crossprod(given$returns)), "least CVaR" = with_many(given),
    "greatest return" = with_many(c(given, max_risk = 0.3))
  )
  table <- race(describe_data(list(x = given$returns), "CVQP's portfolio"), methods)
  do.call(rbind, lapply(2:3, function(k) {
    verdict(paste(table$method[k], "/ crossprod"), 10, table, value = 1 / table$lrisk_ratio[k])
  }))
}

case_cvqp_regression <- function() {
  against_lm_fit <- function(kind, n, target) {
    given <- many_kinds[[kind]](round(scaled_rows(n, 2000)), 500)
    title <- describe_data(given, kind)
    table <- race(title, c(lrisk = with_many(given), lm.fit = with_lm(given)))
    verdict(paste(title, "/ lm.fit"), target, table)
  }
  rbind(
    against_lm_fit("quantile", 1e5, 0.25), against_lm_fit("quantile", 1e4, 0.6),
    against_lm_fit("squares", 1e4, 0.6)
  )
}

case_many_holdings <- function() {
  need_packages("Matrix", "Rglpk")
  against_glpk <- function(kind, n, assets) {
    given <- many_kinds[[kind]](n, assets)
    title <- describe_data(list(x = given$returns), kind)
    methods <- c(lrisk = with_many(given), GLPK = with_glpk(do.call(cvar_programme, given)))
    verdict(paste(title, "/ GLPK"), 0.1, race(title, methods, portfolio_cvar(given)))
  }
  rbind(
    against_glpk("shorts", 250, 2000), against_glpk("costs", 2500, 500),
    against_glpk("tracking", 500, 2000)
  )
}

case_lasso_paths <- function() {
  rbind(
    against_glmnet(200, 100, superquantile(0.9), 15, used = 15),
    against_glmnet(1000, 10000, superquantile(0.9), 10, used = 15)
  )
}

# For each kind of problem, the columns double from 125 to 4,000 at 5,000 rows. The rows double five
# times at 500 columns: from 125 for a portfolio, and from 1,000 for a regression, which would fit
# fewer perfectly.
case_doublings <- function() {
  sweep <- function(kind, side, rows, columns) {
    found <- mapply(function(n, d) {
      run <- measure(with_many(many_kinds[[kind]](n, d)))
      c(seconds = run$seconds, converged = run$value$converged)
    }, round(rows * min(settings$scale, 1)), round(columns * min(settings$scale, 1)))
    cat(sprintf("\n%s, by %s: %s s\n", kind, side, toString(signif(found["seconds", ], 2))))
    growth <- max(exp(diff(log(found["seconds", ]))))
    verdict(paste0(kind, ", twice the ", side), 10, NULL, growth, all(found["converged", ] == 1))
  }
  doubled <- 2^(0:5)
  do.call(rbind, lapply(names(many_kinds), function(kind) {
    least_rows <- if (is.null(many_kinds[[kind]](20, 2)$returns)) 1000 else 125
    rbind(
      sweep(kind, "columns", 5000, 125 * doubled), sweep(kind, "rows", least_rows * doubled, 500)
    )
  }))
}
