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
  tests <- lapply(seq_along(levels), function(k) {
    forecast <- lapply(table[pair_fields], function(values) dated(as.matrix(values)[, k]))
    # Every level leaves out the same rows.
    suppressWarnings(
      lrisk_backtest.default(
        dated(table$y), forecast$quantile, forecast$shortfall, levels[k], roll$target$tail, ...
      ),
      if (k > 1L) "lrisk_rows_dropped" else character()
    )
  })
  if (length(tests) == 1L) {
    return(tests[[1L]])
  }
  structure(
    bind_levels(levels, tests),
    by_level = tests, format_version = format_version, class = class(tests[[1L]])
  )
}
