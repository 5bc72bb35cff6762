# The backtest of a rolled shortfall.

#' @rdname lrisk_roll_methods
#' @param time_order,false_alarm A logical value and a number, as for [lrisk_backtest()].
#' @export
lrisk_backtest.lrisk_roll <- function(fit, ..., time_order = TRUE, # nolint: object_name_linter.
                                      false_alarm = 0.05) {
  check_dots_empty(...)
  roll <- upgrade(fit)
  if (!identical(roll$fields, pair_fields)) {
    abort_argument(
      "A backtest needs rolling forecasts from lrisk_shortfall() at a level `p`. Evaluate other ",
      "results of lrisk_roll() with lrisk_compare()."
    )
  }
  table <- roll$predictions
  levels <- roll$target$p
  backtest_each_level(levels, length(levels), function(k) {
    forecast <- lapply(table[pair_fields], function(values) as.matrix(values)[, k])
    target <- list(p = levels[k], tail = roll$target$tail)
    new_backtest(c(list(y = table$y), forecast), target, time_order, false_alarm, table[["date"]])
  })
}
