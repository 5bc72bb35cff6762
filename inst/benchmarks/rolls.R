# The time of lrisk_roll() as a share of that of a plain loop of the same refits, each the least of
# five runs in turn. Fails if a roll takes longer, or predicts otherwise.
#
#   Rscript rolls.R

library(lrisk)
options(lrisk.threads = 1)

returns <- exp(diff(log(as.matrix(as.data.frame(EuStockMarkets))))) - 1
days <- data.frame(loss = -returns[-1, "DAX"], abs(returns[-nrow(returns), ]))
window <- 500
step <- 10

# `fit` is a function of the rows, and `data` has them all.
time_case <- function(fit, data, field, forecast = predict) {
  model <- fit(data[seq_len(window), ])
  loop <- function() {
    unlist(lapply(seq(window + 1, nrow(data), step), function(first) {
      later <- data[first:min(first + step - 1, nrow(data)), , drop = FALSE]
      forecast(fit(data[first - window:1, ]), later)
    }), use.names = FALSE)
  }
  roll <- function() lrisk_roll(model, data, window, step)
  rolled <- if (is.null(field)) c(t(coef(roll()))) else roll()$predictions[[field]]
  seconds <- apply(replicate(5, c(system.time(loop())[[3]], system.time(roll())[[3]])), 1, min)
  data.frame(
    loop = seconds[1], roll = seconds[2], ratio = seconds[2] / seconds[1],
    difference = max(abs(rolled - loop()))
  )
}

results <- rbind(
  fit = time_case(function(d) lrisk_fit(loss ~ DAX + FTSE, d), days, "prediction"),
  shortfall = time_case(function(d) lrisk_shortfall(loss ~ DAX + FTSE, d, 0.95), days, "shortfall"),
  learnt_terms = time_case(function(d) lrisk_fit(loss ~ poly(DAX, 2), d), days, "prediction"),
  smooth = time_case(function(d) lrisk_fit(loss ~ s(DAX, bs = "cr"), d), days, "prediction"),
  portfolio = time_case(lrisk_portfolio, returns, NULL, function(portfolio, later) coef(portfolio))
)
print(results, digits = 3)
quit(status = as.integer(any(results$ratio > 1, results$difference > 1e-10)))
