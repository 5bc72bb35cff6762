#' Compare fits on new data
#'
#' Scores each fit by the L-risk of its losses on the same new rows, and gives an interval for its
#' difference from the first fit. The intervals are paired by row, so they are far shorter than the
#' two risks' own. They treat the fits as fixed, and the new rows as independent draws that no fit
#' has seen.
#'
#' Rows on which any fit has a missing value are left out for all, with a warning of class
#' `lrisk_rows_dropped`. A thin tail is treated as in [lrisk_ci()].
#'
#' @param ... Fits from [lrisk_fit()] or [lrisk_fit_xy()], or one list of them, with the same
#'   response. Their names label the rows. The first is the baseline.
#' @param newdata A data frame with the predictors and the response. For fits from `lrisk_fit_xy()`,
#'   a matrix of predictors.
#' @param spectrum The [spectrum][spectra] to score with, whatever the fits were trained with.
#' @param loss One of the [losses] to score with, or `NULL` if all fits have the same. It must read
#'   the linear predictor as theirs do: `"absolute"` can score a `"squared"` fit, but not a
#'   `"poisson"` one.
#' @param level A number strictly between 0 and 1: the confidence level.
#' @param weights A non-negative numeric vector of sampling weights for the new rows, or `NULL`. If
#'   their response is a proportion, it is the number of trials. For binomial counts in either form,
#'   the trials are scored, and are the independent draws.
#' @param y The new rows' response, for fits from `lrisk_fit_xy()`; otherwise `NULL`.
#' @param offset The new rows' offset, for fits that need it, as in [predict.lrisk_fit()].
#' @return A data frame with a row for each `model`: its `mean_loss` and `risk`, the `difference` of
#'   that risk from the baseline's (negative is better), and the `std.error`, `conf.low`,
#'   `conf.high` and `p.value` of the difference.
#' @examples
#' train <- quakes[c(TRUE, FALSE), ]
#' mean_fit <- lrisk_fit(stations ~ mag + depth, train, spectrum = uniform())
#' tail_fit <- update(mean_fit, spectrum = superquantile(0.9))
#' lrisk_compare(
#'   mean_fit, tail_fit,
#'   newdata = quakes[c(FALSE, TRUE), ], spectrum = superquantile(0.9)
#' )
#' @export
lrisk_compare <- function(..., newdata, spectrum, loss = NULL, level = 0.95, weights = NULL,
                          y = NULL, offset = NULL) {
  fits <- compared_fits(list(...), as.list(substitute(list(...)))[-1L])
  if (missing(newdata)) abort_argument("`newdata` is missing. Pass rows that no fit has seen.")
  risk_settings(spectrum, 0, "chi2")
  level <- check_level(level)
  loss <- scoring_loss(fits, check_loss(loss))
  scored <- scored_rows(fits, newdata, loss, weights, y, offset)
  losses <- scored$losses
  weights <- scored$weights
  frequencies <- scored$frequencies

  risk <- vapply(losses, lrisk, 0, spectrum, weights)
  influence <- lapply(losses, risk_influence, spectrum, weights)
  se <- vapply(influence, function(values) {
    influence_spread(values - influence[[1L]], frequencies)[1L]
  }, 0)
  se[1L] <- NA
  if (!tail_supports_interval(losses[[1L]], spectrum, weights, frequencies = frequencies)) {
    se[] <- NA
  }
  difference <- risk - risk[1L]
  limits <- risk_limits(difference, se, 0, level, "normal")
  data.frame(
    model = names(fits), mean_loss = vapply(losses, lrisk, 0, uniform(), weights), risk = risk,
    difference = difference, std.error = se, conf.low = limits[, 1L], conf.high = limits[, 2L],
    p.value = 2 * stats::pnorm(-abs(difference) / pmax(se, .Machine$double.xmin)), row.names = NULL
  )
}

# The fits, each with a distinct name. `expressions` are the arguments as they were written.
compared_fits <- function(fits, expressions) {
  if (length(fits) == 1L && identical(class(fits[[1L]]), "list")) {
    fits <- fits[[1L]]
    expressions <- vector("list", length(fits))
  }
  if (length(fits) == 0L) abort_argument("lrisk_compare() needs at least one fit.")
  labels <- if (is.null(names(fits))) character(length(fits)) else names(fits)
  for (i in seq_along(fits)) {
    check_compared(fits[[i]], labels[i])
    written <- if (is.name(expressions[[i]])) as.character(expressions[[i]]) else paste("fit", i)
    if (!nzchar(labels[i])) labels[i] <- written
  }
  stats::setNames(fits, make.unique(labels, " "))
}

check_compared <- function(fit, label) {
  if (inherits(fit, "lrisk_fit")) {
    return(check_fit(fit))
  }
  if (nzchar(label) && !inherits(fit, "lm")) abort_unknown(label, names(formals(lrisk_compare)))
  abort_argument(
    "lrisk_compare() takes fits from lrisk_fit(), not ", describe_value(fit), ". Name `newdata` ",
    "and `spectrum`. For least squares, fit with `spectrum = uniform()`."
  )
}

scoring_loss <- function(fits, loss) {
  own <- lapply(fits, function(fit) upgrade_loss(fit$loss))
  losses <- distinct_losses(c(own, if (!is.null(loss)) list(loss)))
  links <- vapply(losses, `[[`, "", "link")
  described <- enumerate(vapply(losses, format, ""), "")
  if (any(links != links[1L])) {
    abort_argument("The losses ", described, " read predictions on different scales.")
  }
  if (is.null(loss) && length(losses) > 1L) {
    abort_argument("The fits have the losses ", described, ". Choose one to score with, in `loss`.")
  }
  if (is.null(loss)) losses[[1L]] else loss
}

# Each fit's `losses` on the rows that all can score and that have weight, and those `weights`. For
# binomial counts they are of the rows' outcomes, which have `frequencies`.
scored_rows <- function(fits, newdata, loss, weights, y, offset) {
  check_new_response(fits, y)
  has_offset <- vapply(fits, takes_offset, NA)
  if (!is.null(offset) && !any(has_offset)) check_offset_wanted(fits[[1L]], newdata)
  parts <- Map(function(fit, has_offset) {
    # The new responses must suit the loss that scores them.
    fit$loss <- loss
    design <- newdata_design(fit, newdata, if (is_xy_fit(fit)) y else TRUE, if (has_offset) offset)
    list(
      y = design$y, counts = design$counts, eta = design_link(design, fit$coefficients),
      response = compared_response(design)
    )
  }, fits, has_offset)
  if (length(unique(lapply(parts, `[[`, "response"))) > 1L) {
    abort_argument("The fits have different responses, so their losses cannot be compared.")
  }
  complete <- Reduce(`&`, lapply(parts, function(part) {
    stats::complete.cases(part$response, part$eta)
  }))
  if (!any(complete)) abort_data("`newdata` has no complete row.")
  if (!all(complete)) {
    warn(
      paste0("Left out ", count_of(sum(!complete), "row"), " of `newdata` with missing values."),
      "lrisk_rows_dropped"
    )
  }
  weights <- check_weights(weights, length(complete))
  units <- compared_units(parts[[1L]], loss, weights, complete)
  rows <- units$rows
  losses <- Map(function(part, name) {
    y <- if (is.null(units$frequencies)) part$y[rows] else units$y
    values <- row_losses(loss, y, take_rows(part$eta, rows))
    check_finite(values, paste("The loss of", name), rows, "Its prediction overflows.")
  }, parts, names(fits))
  list(losses = losses, weights = units$weights, frequencies = units$frequencies)
}

# The response of new rows, in a form that does not depend on how a fit coded it.
compared_response <- function(design) {
  if (!is.null(design$counts)) {
    design$counts
  } else if (is.null(design$classes) || has_fractions(design$y)) {
    design$y
  } else {
    design$classes[design$y + 1]
  }
}

# The `rows` that are `complete` and have weight, and their `weights`; or index_outcomes() of them.
compared_units <- function(part, loss, weights, complete) {
  response <- if (is.null(part$counts)) part$y else part$counts
  if (!holds_counts(response, loss, weights)) {
    rows <- which(if (is.null(weights)) complete else complete & weights > 0)
    return(list(rows = rows, weights = weights[rows]))
  }
  # The warnings on a matrix of counts were given when it was read.
  quietly <- if (is.null(part$counts)) identity else without_count_warnings
  counts <- quietly(encode_counts(response, "y", weights))
  counts$weights[!complete] <- 0
  if (sum(counts$weights) == 0) abort_data("`newdata` has no trials.")
  index_outcomes(counts)
}

check_new_response <- function(fits, y) {
  if (any(vapply(fits, is_xy_fit, NA)) == is.null(y)) {
    abort_argument(
      "Pass the new response as `y` for fits from lrisk_fit_xy(), and in `newdata` for the others."
    )
  }
}
