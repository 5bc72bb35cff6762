# The built-in losses and the links in SQL. The core has the formulas that these must match.

# PostgreSQL stops where exp() overflows or underflows. A loss that this limit changes is either
# negligible or far above that of any optimum.
largest_exponent <- 150

sql_exp <- function(scope, sql, limit = largest_exponent) {
  ends <- sql_number(scope, c(-1, 1) * limit)
  sprintf("EXP(%s)", sql_least(scope, sql_greatest(scope, sql, ends[1L]), ends[2L]))
}

# The logarithm of one more than the exponential, without overflow.
sql_softplus <- function(scope, sql) {
  small <- sql_exp(scope, sprintf("-ABS(%s)", sql))
  sql_join(c(sql_greatest(scope, sql, "0"), sql_log(scope, paste("1 +", small))), "+")
}

#' A loss in SQL
#'
#' @param loss A built-in loss of one linear predictor.
#' @param scope A list from `table_scope()`.
#' @return A list of strings in the columns `y` and `eta`: the `value`, and the `slope`. Where the
#'   link is not the log, only the slope's sign is right.
#' @noRd
loss_sql <- function(loss, scope) {
  a <- sql_number(scope, loss$parameter)
  if (loss$link == "log") {
    formulas <- deviance_sql(loss, a, scope)
    # Rounding can take a deviance below 0.
    return(replace(formulas, "value", sql_greatest(scope, formulas$value, "0")))
  }
  if (loss$name == "logistic") {
    return(list(value = sql_softplus(scope, "(1 - 2 * y) * eta"), slope = "(1 - 2 * y)"))
  }
  square <- "(y - eta) * (y - eta)"
  tilt <- sql_if("y < eta", paste("1 -", a), a)
  list(slope = "(eta - y)", value = switch(loss$name,
    squared = paste(square, "/ 2"),
    absolute = "ABS(y - eta)",
    quantile = paste(tilt, "* ABS(y - eta)"),
    expectile = paste(tilt, "*", square),
    huber = sql_if(
      paste("ABS(y - eta) <=", a), paste(square, "/ 2"),
      sprintf("%1$s * (ABS(y - eta) - %1$s / 2)", a)
    ),
    abort_unsupported("The ", format(loss), " loss cannot be computed in SQL.")
  ))
}

# Half the unit deviance under the log link. `a` is the SQL of the loss's parameter.
deviance_sql <- function(loss, a, scope) {
  exp_of <- function(...) sql_exp(scope, paste(...))
  log_y <- sql_log(scope, "y")
  entropy <- sql_if("y > 0", sprintf("y * (%s - eta)", log_y), "0")
  switch(loss$name,
    poisson = list(
      value = paste(entropy, "+", exp_of("eta"), "- y"), slope = paste(exp_of("eta"), "- y")
    ),
    gamma = list(
      value = sprintf("%s - 1 - (%s - eta)", exp_of(log_y, "- eta"), log_y),
      slope = paste("1 -", exp_of(log_y, "- eta"))
    ),
    negbin = {
      odds <- sprintf("(eta - %s)", sql_number(scope, log(loss$parameter)))
      at_y <- sql_log(scope, paste("1 + y /", a))
      list(
        value = sprintf("%s + (y + %s) * (%s - %s)", entropy, a, sql_softplus(scope, odds), at_y),
        slope = sprintf("(y + %s) / (1 + %s) - y", a, exp_of("-", odds))
      )
    },
    tweedie = {
      rising <- sprintf("(2 - %s)", a)
      falling <- sprintf("(%s - 1)", a)
      up <- exp_of(rising, "* eta")
      down <- paste("y *", exp_of("-", falling, "* eta"))
      list(
        value = sprintf(
          "%1$s / %2$s + %3$s / %4$s - POWER(y, %2$s) / (%2$s * %4$s)", up, rising, down, falling
        ),
        slope = paste(up, "-", down)
      )
    },
    abort_unsupported("The ", format(loss), " loss cannot be computed in SQL.")
  )
}

# A prediction's exp() may go as far as a double can.
largest_predicted_exponent <- 700

# From the linear predictor `eta` to the scale of the response.
inverse_link_sql <- function(link, eta, scope) {
  exp_of <- function(...) sql_exp(scope, paste(...), largest_predicted_exponent)
  switch(link,
    identity = eta,
    log = exp_of(eta),
    logit = sprintf("(1 / (1 + %s))", exp_of("-", eta)),
    cloglog = sprintf("(1 - %s)", exp_of("-", exp_of(eta))),
    cauchit = sprintf("(%s + ATAN(%s) / PI())", sql_number(scope, 0.5), eta),
    inverse = sprintf("(1 / NULLIF(%s, 0))", eta),
    sqrt = sprintf("POWER(%s, 2)", eta),
    "1/mu^2" = sql_if(paste(eta, "> 0"), sprintf("1 / SQRT(%s)", eta)),
    abort_unsupported(
      "The inverse of the ", link, " link cannot be computed in SQL. Use `type = \"link\"`."
    )
  )
}
