# The backtest of a rolled shortfall.

#' @rdname lrisk_roll_methods
#' @export
lrisk_backtest.lrisk_roll <- function(fit, ...) { # nolint: object_name_linter.
  roll <- upgrade(fit)
  if (!identical(roll$fields, pair_fields)) {
    abort_argument(
      "A backtest needs the roll of an lrisk_shortfall() at a level `p`. Judge other rolls with ",
      "lrisk_compare()."
    )
  }
  table <- roll$predictions
  dated <- function(x) if (is.null(roll$dates)) x else stats::setNames(x, as.character(table$date))
  levels <- roll$target$p
  backtest_each_level(levels, length(levels), function(k) {
    forecast <- lapply(table[pair_fields], function(values) dated(as.matrix(values)[, k]))
    lrisk_backtest.default(
      dated(table$y), forecast$quantile, forecast$shortfall, levels[k], roll$target$tail, ...
    )
  })
}
