# A shortfall's forecasts and adjusted response in SQL, for fitting and for predicting.

# linear_forecast() in SQL. `predictor` gives the SQL of the linear predictor of some coefficients.
linear_forecast_sql <- function(model, link, predictor, offset, scope) {
  eta <- predictor(quantile_coefficients(model))
  quantile <- inverse_link_sql(link, eta, scope)
  if (model$quantile_floor > -Inf) {
    is_zero <- sprintf("%s - %s < %s", eta, offset, sql_number(scope, model$quantile_floor))
    quantile <- sql_if(is_zero, "0", quantile)
  }
  shortfall <- inverse_link_sql(link, predictor(model$coefficients), scope)
  list(quantile = quantile, shortfall = shortfall)
}

# in_order() in SQL. The forecast may lack its quantile.
in_order_sql <- function(forecast, order, scope) {
  if (is.null(order)) {
    return(forecast)
  }
  # For the response times the tail's sign, which has an upper tail.
  signed <- function(sql) sprintf("(%d * %s)", order$sign, sql)
  at_least <- function(sql, x) if (x > -Inf) sql_greatest(scope, sql, sql_number(scope, x)) else sql
  at_most <- function(sql, x) if (x < Inf) sql_least(scope, sql, sql_number(scope, x)) else sql
  shortfall <- at_least(signed(forecast$shortfall), order$floor)
  if (!is.null(forecast$quantile)) {
    quantile <- at_most(at_least(signed(forecast$quantile), order$range[1L]), order$range[2L])
    shortfall <- sql_greatest(scope, shortfall, quantile)
    forecast$quantile <- signed(quantile)
  }
  replace(forecast, "shortfall", signed(at_most(shortfall, order$range[2L])))
}

table_forecast_sql <- function(table, model, target) {
  linear_forecast_sql(model, target$link, function(b) predictor_sql(table, b), "o", table$scope)
}

adjusted_response_sql <- function(scope, quantile, target) {
  beyond <- if (target$tail == "upper") sql_greatest else sql_least
  excess <- beyond(scope, paste("given -", quantile), "0")
  sprintf("(%s + %s / %s)", quantile, excess, sql_number(scope, tail_share(target)))
}

# The response of adjusted_design() in SQL.
adjusted_sql <- function(table, first, target) {
  scope <- table$scope
  y <- adjusted_response_sql(scope, table_forecast_sql(table, first, target)$quantile, target)
  if (first$quantile_floor == -Inf) {
    return(y)
  }
  least <- paste("o +", sql_number(scope, first$quantile_floor + log(zero_share)))
  sql_greatest(scope, y, sql_exp(scope, least))
}
