#' The L-risk of a sample: CVaR and other spectral risk measures
#'
#' `lrisk()` computes an L-estimator (L-statistic): the weighted sum of the order statistics of `x`,
#' with the weights of a [spectrum][spectra]. Large values count as bad, so pass losses, or negated
#' returns. `lrisk_weights()` gives each value's weight in that sum, which this manual calls its
#' *risk weight*.
#'
#' With `weights`, value \eqn{i} has the probability mass
#' \eqn{m_i = w_i / \sum w}{m[i] = w[i] / sum(w)}. In sorted order its risk weight is
#' \eqn{S(M_i) - S(M_{i-1})}{S(M[i]) - S(M[i-1])}, where \eqn{M} is the cumulative mass and \eqn{S}
#' is the spectrum's distribution function. Whole-number weights act as repeated values.
#'
#' For a non-decreasing spectrum, the L-risk is the largest expectation
#' \eqn{\sum q_i x_i}{sum(q * x)} over an ambiguity set of distributions \eqn{q}. `smoothing`
#' subtracts \eqn{\nu D(q)}{nu * D(q)} inside that maximum, where
#' \eqn{D = \sum m_i (q_i / m_i - 1)^2 / 2}{D = sum(m * (q / m - 1)^2) / 2} for `"chi2"` and
#' \eqn{D = \sum q_i \log(q_i / m_i)}{D = sum(q * log(q / m))} for `"kl"`. As \eqn{\nu}{nu} grows,
#' the result moves from the L-risk to the mean.
#'
#' @param x A numeric vector of finite values. [lrisk()] and [lrisk_ci()] also take a matrix, data
#'   frame or series, and treat each of its columns as a sample.
#' @param spectrum A [spectrum][spectra].
#' @param weights A non-negative numeric vector with a value for each row of `x`, or `NULL` for
#'   equal weights.
#' @param smoothing A non-negative number, \eqn{\nu}, in the units of `x`. 0 is the exact L-risk.
#' @param divergence A string, `"chi2"` or `"kl"`: the divergence that smoothing uses.
#' @param na.rm A logical value: drop the missing values of `x`, column by column? If `FALSE` they
#'   are an error.
#' @return `lrisk()` gives a number, or one for each column under its name. `lrisk_weights()` gives
#'   the distribution \eqn{q}, a numeric vector in the order of `x` that sums to 1. Tied values
#'   share their weight in proportion to their masses.
#' @concept CVaR
#' @concept conditional value at risk
#' @concept expected shortfall
#' @seealso [lrisk_ci()] gives a confidence interval, and [lrisk_population()] the value for a
#'   distribution. `vignette("consistency", package = "lrisk")` has the statistical theory.
#' @concept spectral risk measure
#' @concept L-estimator
#' @examples
#' x <- c(1, 3, 4, 7, 10)
#' lrisk(x, superquantile(0.75))
#' lrisk_weights(x, superquantile(0.75))
#' lrisk(x, superquantile(0.75), smoothing = 1, divergence = "kl")
#' lrisk(trees, superquantile(0.75))
#' @export
lrisk <- function(x, spectrum, weights = NULL, smoothing = 0, divergence = "chi2",
                  na.rm = FALSE) { # nolint: object_name_linter.
  risk <- risk_settings(spectrum, smoothing, divergence)
  check_flag(na.rm, "na.rm")
  weights <- weights_for(x, weights)
  risk_of <- function(values, name) {
    sample <- risk_sample(values, weights, na.rm, name)
    core_risk(sample$x, risk$core, sample$weights, risk$smoothing, risk$divergence)
  }
  if (has_samples(x)) unlist(map_samples(x, risk_of)) else risk_of(x, "x")
}

#' @rdname lrisk
#' @export
lrisk_weights <- function(x, spectrum, weights = NULL, smoothing = 0, divergence = "chi2") {
  risk <- risk_settings(spectrum, smoothing, divergence)
  sample <- risk_sample(x, weights_for(x, weights))
  q <- core_risk_weights(sample$x, risk$core, sample$weights, risk$smoothing, risk$divergence)
  if (!is.null(sample$active)) q <- replace(numeric(length(x)), sample$active, q)
  names(q) <- names(x)
  q
}

risk_settings <- function(spectrum, smoothing, divergence) {
  if (missing(spectrum)) {
    abort_argument("`spectrum` is missing. Say which risk you want, such as superquantile(0.9).")
  }
  smoothing <- check_number(smoothing, "smoothing", 0)
  list(
    core = spectrum_core(check_spectrum(spectrum, if (smoothing > 0) "Smoothing")),
    smoothing = smoothing,
    divergence = check_divergence(divergence)
  )
}

check_divergence <- function(divergence) {
  check_choice(divergence, "divergence", c("chi2", "kl"))
}

# The finite values of positive weight. `active` marks them, if some weights were zero.
risk_sample <- function(x, weights, drop_missing = FALSE, name = "x") {
  x <- as_numbers(x, name)
  rows <- NULL
  if (drop_missing && anyNA(x)) {
    rows <- which(!is.na(x))
    if (!is.null(weights)) weights <- check_length(weights, "weights", length(x))[rows]
    x <- x[rows]
  }
  if (length(x) == 0L) abort_data(enumerate(name), " has no values.", column = name)
  check_finite(x, name, rows, "Values must be finite; lrisk(na.rm = TRUE) drops missing ones.")
  weights <- check_weights(weights, length(x), rows)
  active <- active_rows(weights)
  if (is.null(active)) {
    list(x = x, weights = weights, active = NULL)
  } else {
    list(x = x[active], weights = weights[active], active = active)
  }
}

# The least loss that at most 1 - `level` of the probability lies above.
value_at_risk <- function(losses, level, weights) {
  if (is.null(weights)) {
    rank <- max(ceiling(level * length(losses) * (1 - 4 * .Machine$double.eps)), 1)
    return(sort(losses, partial = rank)[rank])
  }
  ranked <- order(losses)
  losses[ranked[which.max(cumsum(weights[ranked]) >= level * sum(weights) * (1 - 1e-12))]]
}

# A matrix, a data frame or a series with several columns holds one sample in each.

# The two columns of survival times are not samples.
has_samples <- function(x) {
  is.data.frame(x) || (is.matrix(x) && ncol(x) > 1L && !inherits(x, "Surv"))
}

# A list of `f(column, name)` for each column of `x`, named as they are. A warning that several
# columns give is raised once.
map_samples <- function(x, f) {
  if (ncol(x) == 0L) abort_data("`x` has no columns.", column = "x")
  names <- sample_names(x)
  seen <- character()
  results <- withCallingHandlers(
    lapply(seq_along(names), function(j) f(sample_column(x, j, names[j]), names[j])),
    lrisk_warning = function(warning) {
      if (warning$message %in% seen) invokeRestart("muffleWarning")
      seen <<- c(seen, warning$message)
    }
  )
  stats::setNames(results, colnames(x))
}

# What messages call the columns.
sample_names <- function(x) {
  named <- which(nzchar(colnames(x)) & !is.na(colnames(x)))
  replace(paste0("x[, ", seq_len(ncol(x)), "]"), named, colnames(x)[named])
}

sample_column <- function(x, j, name) {
  column <- if (is.data.frame(x)) x[[j]] else x[, j]
  if (is.character(column) || is.factor(column)) {
    check_separator(x)
    check_no_bad_cells(column, name, rownames(x))
  }
  if (is.character(column) || inherits(column, c("factor", "Date", "POSIXt"))) {
    abort_data(
      "The column ", enumerate(name), " holds ",
      if (inherits(column, "POSIXt")) "date-times" else column_type(column),
      ", not numbers. Pass only the numeric columns.",
      if (is.matrix(x)) " One column of text or dates makes a whole matrix text.",
      column = name
    )
  }
  column
}

# How many units each of the `n` rows of a design or a fit stands for.
frequencies_of <- function(model, n) {
  if (is.null(model[["frequencies"]])) rep(1, n) else model[["frequencies"]]
}

masses_of <- function(weights, n) {
  if (is.null(weights)) rep.int(1 / n, n) else weights / sum(weights)
}
