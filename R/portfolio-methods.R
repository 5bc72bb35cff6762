#' Methods for a portfolio
#'
#' `summary()` gives the assets' Euler risk contributions. An asset's contribution is the mean of
#' its position's loss and cost under the scenarios' risk weights, so the contributions add up to
#' the risk. With a benchmark, each position is measured against the same amount of the benchmark.
#' [lrisk_allocate()] gives the contributions on new scenarios, with standard errors.
#'
#' `plot()` draws the 20 largest holdings at most, with their shares of the risk. For the
#' minimum-risk portfolio the two are equal, unless there are active constraints, a target return,
#' costs or a benchmark.
#'
#' The in-sample risk is optimistic, because the holdings were optimised on those scenarios. With
#' many assets it can be a small fraction of the out-of-sample risk. `summary()` therefore
#' cross-validates the portfolio: it divides the scenarios into `folds` consecutive blocks,
#' re-optimises without each block, and summarises the pooled held-out returns. That takes about
#' `folds` times as long as one portfolio.
#'
#' `update()` re-optimises with other arguments of [lrisk_portfolio()], and the remaining arguments
#' keep their values. With new `returns`, the expressions for `weights` and for a `benchmark` by
#' scenario are evaluated again, as are the returns under `model = FALSE`. [lrisk_boot()] shows the
#' sampling variability of the holdings.
#'
#' @param folds A whole number: at least 2, or 0 for no held-out figures.
#' @param evaluate A logical value: solve, or only return the changed call?
#' @param object,x A result of [lrisk_portfolio()], or its summary.
#' @param newdata Returns as for [lrisk_portfolio()], whose columns are matched by name if they have
#'   any; a numeric vector for one scenario; or `NULL` for the portfolio's own scenarios.
#' @param type A string: `"prior"` for the scenarios' probabilities as they were given, or `"risk"`
#'   for their worst-case weights.
#' @param digits A whole number: the significant digits to show.
#' @param ... Graphical parameters for `plot()`, and named arguments for `update()`. `print()` and
#'   `nobs()` ignore it, and elsewhere it must be empty.
#' @return `coef()` gives the holdings. `predict()` gives their return in each scenario, before
#'   costs and not relative to a benchmark, and `NA` where a return is missing. `summary()` gives a
#'   list whose `assets` is a data frame of each one's `holding`, `mean_return`, `contribution` and
#'   `share` of the risk, and whose `held_out` is a named vector of the `expected_return`,
#'   `value_at_risk`, `risk`, `costs` and any `ratio`, or `NULL`. `mean_return` is the `expected`
#'   one where that was given. `tidy()` has the assets as a tibble, with the holding as `estimate`
#'   and the asset as `term`, and `glance()` has the portfolio's figures.
#' @seealso [lrisk_portfolio()], [lrisk_compare()] and `vignette("portfolios", package = "lrisk")`.
#' @examples
#' returns <- diff(log(EuStockMarkets))
#' early <- lrisk_portfolio(returns[1:1000, ])
#' summary(early)
#' plot(early)
#'
#' # Its CVaR on later days
#' lrisk(-predict(early, returns[-(1:1000), ]), superquantile(0.95))
#' @name lrisk_portfolio_methods
NULL

#' @rdname lrisk_portfolio_methods
#' @export
coef.lrisk_portfolio <- function(object, ...) {
  check_dots_empty(...)
  object$coefficients
}

#' @rdname lrisk_frontier
#' @export
coef.lrisk_frontier <- coef.lrisk_portfolio

#' @rdname lrisk_portfolio_methods
#' @export
predict.lrisk_portfolio <- function(object, newdata = NULL, ...) {
  check_dots_empty(...)
  object <- upgrade(object)
  if (is.null(newdata)) {
    return(stats::setNames(kept_rows(object, "scenario_returns"), object$row_names))
  }
  returns <- new_returns(newdata, names(object$coefficients))
  stats::setNames(drop(returns %*% object$coefficients), rownames(returns))
}

# New scenarios of the assets with these `names`.
new_returns <- function(newdata, names) {
  if (is.atomic(newdata) && is.null(dim(newdata)) && length(names) > 1L) newdata <- t(newdata)
  unnamed <- identical(names, paste0("x", seq_along(names)))
  returns <- read_returns(select_columns(newdata, if (!unnamed) names), "newdata")
  if (ncol(returns) != length(names)) {
    abort_data("`newdata` needs ", count_of(length(names), "column"), ", not ", ncol(returns), ".")
  }
  if (!is_complete(returns)) {
    for (j in seq_along(names)) check_missing_or_finite(returns[, j], names[j])
  } else {
    design <- list(x = returns, intercept = "none", names = names)
    check_are_returns(returns, column_moments(design, lrisk_control()), names)
  }
  returns
}

#' @rdname lrisk_portfolio_methods
#' @export
weights.lrisk_portfolio <- function(object, type = c("prior", "risk"), ...) {
  check_dots_empty(...)
  risk <- check_choice(type, "type", c("prior", "risk")) == "risk"
  if (risk || upgrade(object)$weighted) {
    stats::setNames(kept_rows(object, if (risk) "risk_weights" else "weights"), object$row_names)
  }
}

#' @rdname lrisk_portfolio_methods
#' @export
nobs.lrisk_portfolio <- function(object, ...) {
  object$nobs
}

#' @rdname lrisk_portfolio_methods
#' @export
summary.lrisk_portfolio <- function(object, ..., folds = 10) {
  check_dots_empty(...)
  object <- upgrade(object)
  by_scenario <- c("scenario_returns", "risk_weights", "row_names", "returns")
  structure(
    c(
      list(assets = asset_table(object)), held_out_figures(object, folds, parent.frame()),
      unclass(object)[setdiff(names(object), by_scenario)]
    ),
    class = "summary.lrisk_portfolio"
  )
}

asset_table <- function(portfolio) {
  data.frame(
    holding = portfolio$coefficients, mean_return = expected_returns(portfolio),
    contribution = portfolio$contributions,
    share = if (portfolio$risk == 0) 0 else portfolio$contributions / portfolio$risk,
    row.names = make.unique(names(portfolio$means))
  )
}

#' @rdname lrisk_portfolio_methods
#' @exportS3Method generics::tidy
tidy.lrisk_portfolio <- function(x, ...) { # nolint: object_name_linter.
  check_foreign_dots(..., .fixed = list(exponentiate = FALSE))
  assets <- asset_table(upgrade(x))
  new_tibble(c(list(term = names(x$coefficients), estimate = assets$holding), assets[-1L]))
}

#' @rdname lrisk_portfolio_methods
#' @exportS3Method generics::glance
glance.lrisk_portfolio <- function(x, ...) { # nolint: object_name_linter.
  check_foreign_dots(...)
  fields <- c("expected_return", "risk", "value_at_risk", "costs", "gap", "converged", "nobs")
  new_tibble(c(list(spectrum = format(x$spectrum)), unclass(x)[fields]))
}

# The names of more would not fit along an axis.
max_plotted_assets <- 20L

#' @rdname lrisk_portfolio_methods
#' @export
plot.lrisk_portfolio <- function(x, ...) {
  assets <- asset_table(upgrade(x))
  assets <- utils::head(assets[order(-abs(assets$holding)), ], max_plotted_assets)
  heights <- rbind(assets$holding, replace(assets$share, !is.finite(assets$share), NA))
  draw_paired_bars(heights, row.names(assets), c("Holding", "Share of the risk"), list(...), list())
  invisible(x)
}

#' @rdname lrisk_portfolio_methods
#' @export
print.lrisk_portfolio <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  print_portfolio(x, x$coefficients, x$coefficients != 0, digits)
}

#' @rdname lrisk_portfolio_methods
#' @export
print.summary.lrisk_portfolio <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  print_portfolio(x, x$assets, x$assets$holding != 0 | x$assets$contribution != 0, digits)
}

# Up to this many assets are shown whether they are held or not.
max_listed_assets <- 10L

# `table` has an element or a row for each asset, of which some are `held`.
print_portfolio <- function(x, table, held, digits) {
  shown <- held | length(held) <= max_listed_assets
  print_grid_heading(x$call, describe_portfolio(x))
  cat("Holdings", if (!all(shown)) paste0(" (", sum(!shown), " more are 0)"), ":\n", sep = "")
  print(take_rows(table, which(shown)), digits = digits, print.gap = 2L)
  cat("\n")
  print(figure_table(x), digits = digits, na.print = "")
  # The bounds that bind show in the holdings.
  sums <- x$binding[!x$binding$constraint %in% c("budget", names(x$coefficients)), ]
  writeLines(c("", strwrap(c(
    x[["held_out_note"]], if (nrow(sums) > 0L) describe_binding(sums, digits),
    describe_convergence(x)
  ))))
  invisible(x)
}

# The figures of a portfolio, and beside them those that its summary has for held-out scenarios.
figure_table <- function(x) {
  labels <- c(
    expected_return = "Expected return",
    value_at_risk = paste("Value at risk,", format_percent(x$level)), risk = "Risk",
    costs = if (any(x$cost > 0)) "Costs", ratio = if (!is.null(x[["ratio"]])) "Ratio"
  )
  figures <- cbind(
    "In-sample" = unlist(unclass(x)[names(labels)]), "Held out" = x[["held_out"]][names(labels)]
  )
  `rownames<-`(figures, unname(labels))
}

describe_portfolio <- function(x) {
  risk <- describe_portfolio_risk(x)
  is_parity <- length(unique(x[["risk_budget"]])) == 1L
  paste0(
    if (!is.null(x[["risk_budget"]])) {
      paste("Gives each asset", if (is_parity) "an equal share of" else "its budget of", risk)
    } else if (!is.null(x[["ratio"]])) {
      paste0(
        "Maximises the ratio of the expected return",
        if (x$risk_free != 0) paste(" above", format(x$risk_free)), " to ", risk,
        if (!is.null(x$max_risk)) paste(", keeping that at most", format(x$max_risk))
      )
    } else if (is.null(x$max_risk)) {
      paste("Minimises", risk)
    } else {
      paste0("Maximises the expected return, keeping ", risk, " at most ", format(x$max_risk))
    },
    if (!is.null(x$min_return)) paste(", for an expected return of at least", format(x$min_return)),
    "."
  )
}

describe_portfolio_risk <- function(x) {
  losses <- if (is.null(x$benchmark)) "losses" else "losses against the benchmark"
  paste(describe_spectrum(x$spectrum, losses), "in", count_of(x$nobs, "scenario"))
}
