#' Least trimmed squares and other decreasing spectra
#'
#' A decreasing spectrum gives large losses less weight than small ones, which makes a fit robust to
#' outliers. `trimmed(keep)` gives the mean of the smallest fraction `keep` of the losses, so with
#' the squared loss its fit is least trimmed squares (LTS). `reverse_spectrum()` reflects any
#' spectrum: `reverse_spectrum(extremile(2))` gives the expected minimum of two draws.
#'
#' [lrisk_fit()], [lrisk_fit_xy()], [lrisk_minimize()] and [lrisk_kmeans()] accept any spectrum with
#' a non-increasing density. The objective is not convex, so the result is **the best local minimum
#' found**, and a lower one may exist.
#'
#' @section The search:
#' The search resembles the FAST-LTS algorithm of Rousseeuw and Van Driessen (2006), which
#' `vignette("solvers", package = "lrisk")` outlines. It uses random starts, so call [set.seed()] to
#' reproduce it. The result does not depend on `threads`, and a custom loss or spectrum uses only
#' one thread.
#'
#' The field `search` has the number of `starts`, and how many of those that were run to convergence
#' `reached` the result. If few did, try another seed, or more `starts` in [lrisk_control()]. With
#' thousands of observations many local minima are nearly equal, so a count of 1 is usual and
#' harmless there. The default is 500 starts, or 2,500 for up to 250 observations. Beyond 50
#' coefficients the default falls with the square of their number, to no fewer than 20. With dozens
#' of coefficients few random subsets are free of outliers, so bad leverage points can still capture
#' the fit. A `start` that you give is tried as well.
#'
#' `gap` and `converged` certify only a local minimum: the coefficients are optimal for the risk
#' weights, and the risk weights are optimal for the losses.
#'
#' @section Using the fit:
#' `summary()` and `plot()` show the observations that were trimmed, and `weights(fit, "risk")` is 0
#' for them. [lrisk_cv()] can choose a penalty, but [lrisk_path()] is not available. Bounds and
#' linear [constraints] work as for any fit, and [lrisk_support] lists what is refused.
#'
#' Standard errors come from a reweighting step (Rousseeuw and Leroy 1987). Observations whose
#' residuals exceed three robust standard deviations are dropped, and the mean loss is minimised on
#' the rest. The squared distance between the two fits is added to the sandwich covariance of that
#' second fit, so that tests and intervals are valid for the trimmed coefficients. The intervals
#' grow longer as more is trimmed. Classifiers and fits with `groups` have no such residuals, and so
#' have no standard errors.
#'
#' Trim somewhat more than the share of observations that may be wrong, although trimming costs
#' precision. In a classifier, any further trimming removes correctly recorded observations that are
#' misclassified. That inflates the coefficients, and separates the classes if all of them can be
#' removed.
#'
#' @param keep A number above 0 and at most 1 (the mean): the fraction of the losses that count.
#' @param spectrum A [spectrum][spectra].
#' @param ... Must be empty.
#' @return An object of class `lrisk_spectrum`.
#' @concept least trimmed squares
#' @concept robust regression
#' @references
#' Rousseeuw, P. J. and Leroy, A. M. (1987). *Robust Regression and Outlier Detection*. Wiley.
#'
#' Rousseeuw, P. J. and Van Driessen, K. (2006). Computing LTS regression for large data sets. *Data
#' Mining and Knowledge Discovery*, 12, 29-45.
#' @seealso `vignette("outliers", package = "lrisk")`, [lrisk_kmeans()], and [loss_huber()] for a
#'   convex robust fit.
#' @examples
#' set.seed(1)
#' fit <- lrisk_fit(stack.loss ~ ., stackloss, trimmed(0.75))
#' summary(fit)
#' plot(fit)
#'
#' spectrum_weights(reverse_spectrum(extremile(2)), 4)
#' @export
trimmed <- function(keep = 0.75, ...) {
  check_not_data(list(keep, ...), "trimmed", "0.75")
  check_dots_empty(...)
  if (!is_number(keep) || keep <= 0 || keep > 1) {
    abort_argument(
      "`keep` must be a fraction above 0 and at most 1, not ", describe_value(keep),
      ". To keep `h` of `n` rows, use `h / n`."
    )
  }
  builtin_spectrum("trimmed", as.double(keep))
}

# The kind of part that each becomes.
reversed_kinds <- c(
  superquantile = "trimmed", trimmed = "superquantile", custom = "custom",
  extremile = "reversed_extremile", reversed_extremile = "extremile",
  esrm = "reversed_esrm", reversed_esrm = "esrm", wang = "reversed_wang", reversed_wang = "wang",
  proportional_hazard = "reversed_proportional_hazard",
  reversed_proportional_hazard = "proportional_hazard"
)

#' @rdname trimmed
#' @export
reverse_spectrum <- function(spectrum) {
  kind <- check_spectrum(spectrum)$kind
  parameter <- spectrum$parameter
  is_flat <- kind == "superquantile" & parameter == 0
  is_step <- kind %in% c("superquantile", "trimmed") & !is_flat
  new_spectrum(
    ifelse(is_flat, kind, unname(reversed_kinds[kind])), ifelse(is_step, 1 - parameter, parameter),
    spectrum$weight,
    tables = lapply(spectrum$tables, function(table) if (!is.null(table)) reverse_table(table)),
    label = paste0("reverse_spectrum(", format(spectrum), ")")
  )
}

# The weight that a falling built-in part puts on the top fraction v.
reversed_tail <- function(kind, a, v) {
  if (kind != "trimmed") {
    return(part_cdf(reversed_kinds[[kind]], a, NULL, v))
  }
  # A fraction that equals 1 - a but for rounding leaves no stray weight for an outlier.
  beyond <- v - (1 - a)
  ifelse(v >= 1, 1, ifelse(beyond <= 8 * .Machine$double.eps, 0, beyond / a))
}

# Whether its density falls somewhere, and rises nowhere.
is_falling <- function(spectrum) {
  !spectrum_is_monotone(spectrum) && spectrum_is_monotone(reverse_spectrum(spectrum))
}

check_fit_spectrum <- function(spectrum) {
  if (!spectrum_is_monotone(check_spectrum(spectrum)) && !is_falling(spectrum)) {
    abort_argument(
      "A fit needs a spectrum whose density never decreases, which makes the risk convex, or one ",
      "whose density never increases, such as trimmed(). This one both rises and falls."
    )
  }
  spectrum
}

describe_falling <- function(spectrum, losses) {
  if (!identical(spectrum$kind, "trimmed")) {
    share <- format_percent(1 - spectrum_cdf(spectrum, 0.9), 3L)
    paste(
      "a weighted mean of the", losses, "that puts only", share, "of the weight on the worst 10%"
    )
  } else if (spectrum$parameter == 0) {
    paste("the smallest of the", losses)
  } else {
    paste("the mean of the best", format_percent(spectrum$parameter, 4L), "of", losses)
  }
}
