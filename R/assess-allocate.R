#' Euler capital allocation
#'
#' Allocates the L-risk of the row totals of `x` to its columns, such as lines of business, by the
#' Euler principle. Column \eqn{j} receives
#' \deqn{\sum_i q_i x_{ij},}{sum(q * x[, j]),}
#' where \eqn{q} is [lrisk_weights()] of the totals. This is the derivative of the total's risk with
#' respect to the size of the column. For a superquantile (CVaR or TVaR), it is the column's mean in
#' the scenarios with the worst totals. The allocations add up to the risk of the total. Scenarios
#' with tied totals share their weight, so the order of the rows does not matter.
#'
#' The standard errors allow for the sampling error in the ranks of the totals. The influence
#' function of column \eqn{j} at rank \eqn{u} is
#' \eqn{s(u) x_j + \int_u^1 c_j ds}{s(u) x[j] + the integral of c[j] ds from u to 1}, where \eqn{s}
#' is the spectrum and \eqn{c_j}{c[j]} is the column's mean over neighbouring ranks. The intervals
#' use the method `"skew"` of [lrisk_ci()], also for a time series, and do not extrapolate beyond
#' the data. A warning of class `lrisk_thin_tail` says when they are unreliable: if the tail has
#' fewer than 10 scenarios, or if the spectrum is [unbounded][wang] and the total is too
#' heavy-tailed to have a standard error.
#'
#' The risk of a [portfolio][lrisk_portfolio()] is allocated to its positions, by default under its
#' own spectrum. On its own scenarios this gives its `contributions`, without standard errors,
#' because the holdings were optimised on those scenarios. On `newdata` the losses are before costs
#' and not relative to a benchmark, and the scenarios are assumed to be in time order.
#'
#' `plot()` draws each column's standalone risk, and its allocation with a confidence interval.
#'
#' @inheritParams lrisk_ci
#' @param x A numeric matrix, data frame or series of losses, with a row for each scenario and a
#'   column for each part; or a portfolio. For `print()` and `plot()`, the result.
#' @param na.rm A logical value: drop the rows that have a missing value? If `FALSE` they are an
#'   error.
#' @param ... Must be empty, except for graphical parameters in `plot()`.
#' @param digits A whole number: the significant digits to show.
#' @return A data frame of class `lrisk_allocation`, with a row for each column of `x`:
#'   * `term`: its name.
#'   * `estimate`, `share`: its part of the risk, and that as a fraction of the total's.
#'   * `standalone`: its own L-risk.
#'   * `std.error`, `conf.low`, `conf.high`: those of the `estimate`.
#'   * `benefit`: what diversification saves it, `standalone - estimate`. This is never negative
#'     under a spectrum whose density never decreases.
#' @concept capital allocation
#' @concept Euler allocation
#' @seealso [lrisk()], [lrisk_ci()] and `vignette("shortfall", package = "lrisk")`.
#' @examples
#' # Daily losses of 100 in each of four stock indices
#' capital <- lrisk_allocate(-100 * diff(log(EuStockMarkets)), superquantile(0.975))
#' capital
#' plot(capital)
#'
#' returns <- diff(log(EuStockMarkets))
#' parity <- lrisk_portfolio(returns[1:1000, ], risk_budget = "equal")
#' lrisk_allocate(parity, newdata = returns[-(1:1000), ])
#' @export
lrisk_allocate <- function(x, spectrum, weights = NULL, ...) {
  UseMethod("lrisk_allocate")
}

#' @rdname lrisk_allocate
#' @export
lrisk_allocate.default <- function(x, spectrum, weights = NULL, ..., level = 0.95,
                                   na.rm = FALSE, dependent = NULL) { # nolint: object_name_linter.
  check_dots_empty(...)
  risk_settings(spectrum, 0, "chi2")
  level <- check_level(level)
  dependent <- if (is.null(dependent)) holds_series(x) else check_flag(dependent, "dependent")
  parts <- read_parts(x, weights, check_flag(na.rm, "na.rm"))
  allocate_risk(parts$x, spectrum, parts$weights, level = level, dependent = dependent)
}

# The complete rows of positive weight, as a matrix `x` with named columns, and their `weights`.
read_parts <- function(x, weights, drop_missing) {
  if (is_matrix_object(x)) x <- as.matrix(x)
  if (!is.data.frame(x) && !is.matrix(x)) {
    abort_data(
      "`x` must be a matrix or data frame with a column for each part, not ", describe_value(x),
      ". For the risk of one sample, use lrisk_ci().",
      column = "x"
    )
  }
  weights <- weights_for(x, weights)
  parts <- do.call(cbind, map_samples(x, as_numbers))
  colnames(parts) <- sample_names(x)
  rows <- if (drop_missing) which(stats::complete.cases(parts)) else seq_len(nrow(parts))
  if (length(rows) == 0L) abort_data("`x` has no complete row.", column = "x")
  for (j in seq_len(ncol(parts))) {
    check_finite(
      parts[rows, j], colnames(parts)[j], rows,
      "Values must be finite; `na.rm = TRUE` drops the rows with missing ones."
    )
  }
  if (!is.null(weights)) {
    weights <- check_length(as_numbers(weights, "weights"), "weights", nrow(parts))
    weights <- check_weights(weights[rows], length(rows), rows)
    rows <- rows[weights > 0]
    weights <- weights[weights > 0]
  }
  list(x = parts[rows, , drop = FALSE], weights = weights)
}

#' Euler's allocation of checked losses
#'
#' @param x A finite numeric matrix with named columns.
#' @param spectrum A spectrum.
#' @param weights A positive numeric vector with a value for each row, or `NULL`.
#' @param q A numeric vector of the rows' risk weights, or `NULL` for those of their totals. At an
#'   optimum, totals tie and the solver's own weights say how the tie is shared.
#' @param level A number: the level of the intervals. With `NULL` they and the errors are `NA`.
#' @param dependent A logical value: are the rows in time order?
#' @return What `lrisk_allocate()` gives.
#' @noRd
allocate_risk <- function(x, spectrum, weights = NULL, q = NULL, level = NULL, dependent = FALSE) {
  total <- check_finite(unname(rowSums(x)), "The total")
  if (is.null(q)) q <- lrisk_weights(total, spectrum, weights)
  estimate <- euler_parts(x, q, lrisk_control())
  standalone <- unname(lrisk(x, spectrum, weights))
  errors <- matrix(NA_real_, 3L, ncol(x))
  if (!is.null(level) && supports_allocation_errors(total, spectrum, weights, q)) {
    influence <- allocation_influence(x, total, spectrum, weights, q)
    rows <- effective_rows(q)
    errors[] <- vapply(seq_along(estimate), function(j) {
      found <- influence_interval(estimate[j], influence[, j], level, "skew", dependent)
      supported_errors(found, rows, "skew")
    }, numeric(3L))
  }
  table <- list2DF(list(
    term = colnames(x), estimate = estimate,
    share = estimate / if (sum(estimate) == 0) NA else sum(estimate), standalone = standalone,
    std.error = errors[1L, ], conf.low = errors[2L, ], conf.high = errors[3L, ],
    benefit = standalone - estimate
  ))
  structure(
    table,
    spectrum = spectrum, nobs = nrow(x),
    total = c(risk = sum(estimate), standalone = sum(standalone)),
    format_version = format_version, class = c("lrisk_allocation", "data.frame")
  )
}

# Each column's mean under the risk weights `q`.
euler_parts <- function(x, q, control) {
  c(correlate(x, plain_basis(ncol(x)), matrix(q), control))
}

supports_allocation_errors <- function(total, spectrum, weights, q) {
  if (!spectrum_supports_interval(spectrum) || !rows_support_interval(q, NULL)) {
    return(FALSE)
  }
  if (has_pole(spectrum) && has_heavy_tail(list(x = total, weights = weights), spectrum)) {
    warn(
      paste(
        "The total is so heavy-tailed that much of this risk lies beyond the data. The allocations",
        "and their intervals are too low. lrisk_ci() of the totals shows by how much."
      ),
      "lrisk_thin_tail"
    )
  }
  TRUE
}

# A matrix of each row's share of the error of each column's allocation. A column is a multiple of
# the total, whose influence is known exactly, and a remainder. Only the remainder's mean at each
# rank has to be estimated, as that of a fit's gradient is. So each row sums to its influence on the
# total's risk.
allocation_influence <- function(x, total, spectrum, weights, q) {
  centred <- total - sum(q * total)
  spread <- sum(q * centred^2)
  slopes <- if (spread > 0) drop((q * centred) %*% x) / spread else rep(1 / ncol(x), ncol(x))
  remainder <- x - tcrossprod(centred, slopes) - rep(drop(q %*% x), each = nrow(x))
  masses <- masses_of(weights, nrow(x))
  tcrossprod(risk_influence(total, spectrum, weights), slopes) +
    ranked_influence(remainder, total, masses, q, spectrum, ties = 0L)
}
