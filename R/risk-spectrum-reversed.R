#' Spectra that ignore outliers
#'
#' A falling spectrum weighs large losses less than small ones. `trimmed(keep)` gives the mean of
#' the best fraction `keep`, so with the squared loss its fit is least trimmed squares.
#' `reverse_spectrum()` turns any spectrum round: `reverse_spectrum(extremile(2))` gives the
#' expected better of two draws.
#'
#' [lrisk_fit()], [lrisk_fit_xy()], [lrisk_minimize()] and [lrisk_kmeans()] take any spectrum whose
#' density never increases. Its L-risk is not convex, so the result is **the best local minimum
#' found**, with no proof that another is not lower.
#'
#' @section The search:
#' Each start fits a few random rows. From there, ranking the rows and refitting the weighted ones
#' descend in turn. After two such steps only the best starts go on, and on large data they race on
#' growing samples. Random neighbours of the best are tried too. The search follows [set.seed()],
#' and its result does not depend on `threads`. A custom loss or spectrum keeps it on one thread.
#'
#' The field `search` has the number of `starts`, and how many of those that were followed `reached`
#' the result. If that is few, try another seed, or more `starts` in [lrisk_control()]. On thousands
#' of rows many minima are nearly equal, so a count of 1 is usual and harmless there. The default is
#' 500 starts, or 2,500 on up to 250 rows. Past 50 coefficients it falls with their square, to no
#' fewer than 20. With dozens of coefficients, few random subsets are clean, and outliers in the
#' predictors can win. A `start` is tried too.
#'
#' `gap` and `converged` say only that the result is a local minimum: it is the exact fit for its
#' risk weights, and those are the best for its losses.
#'
#' @section Using the fit:
#' `summary()` and `plot()` show the rows that were left out, and `weights(fit, "risk")` is 0 for
#' them. [lrisk_cv()] can choose a penalty, but there is no path. Bounds and linear [constraints]
#' hold as for any fit; [lrisk_support] lists what is refused.
#'
#' Standard errors come from reweighting (Rousseeuw and Leroy 1987). Rows whose residuals are beyond
#' three robust standard deviations count as outliers, and the mean loss is minimised on the rest.
#' The squared distance between the two fits is added to that fit's sandwich, so that tests and
#' intervals hold for the trimmed coefficients. The more is trimmed, the longer they are. Classes
#' and `groups` have no such residuals, and get none.
#'
#' Trim somewhat more than the share of rows that may be wrong, though that costs precision. A
#' classifier spends any spare trimming on its own mistakes, which inflates its coefficients, and it
#' separates the classes if it may drop them all.
#'
#' @param keep A number above 0 and at most 1 (the mean): the fraction of the losses that count.
#' @param spectrum A [spectrum][spectra].
#' @param ... Must be empty.
#' @return An object of class `lrisk_spectrum`.
#' @concept least trimmed squares
#' @concept robust regression
#' @references
#' Rousseeuw, P. J. and Van Driessen, K. (2006). Computing LTS regression for large data sets. *Data
#' Mining and Knowledge Discovery*, 12, 29-45.
#' @seealso `vignette("outliers", package = "lrisk")`
#' @examples
#' set.seed(1)
#' fit <- lrisk_fit(stack.loss ~ ., stackloss, trimmed(15 / 21))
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
      "whose density never increases, such as trimmed(). This one does both."
    )
  }
  spectrum
}

describe_falling <- function(spectrum, losses) {
  if (!identical(spectrum$kind, "trimmed")) {
    share <- format_percent(1 - spectrum_cdf(spectrum, 0.9), 3L)
    paste("a mean of the", losses, "that puts only", share, "of the weight on the worst 10%")
  } else if (spectrum$parameter == 0) {
    paste("the smallest of the", losses)
  } else {
    paste("the mean of the best", format_percent(spectrum$parameter, 4L), "of", losses)
  }
}
