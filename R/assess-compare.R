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
#' @section Groups:
#' If any fit has `groups`, all are scored by the L-risk of the groups' mean losses, and `mean_loss`
#' is the mean of those. The fit's own `groups` expression is evaluated in `newdata`, and its
#' `group_weights` and `fixed_groups` apply. Pass `groups` if that expression reads anything but
#' columns, or depends on the sample, as `age > median(age)` does.
#'
#' Standard errors take whole groups as the independent draws or, for fixed groups, the rows within
#' each. They take the order of fixed groups as known, so they are rough where several nearly tie.
#'
#' A warning of class `lrisk_other_groups` says that:
#' * `newdata` does not give the groups, or the fits have different ones. Rows are then scored.
#' * The fits differ in `group_weights` or `fixed_groups`. The first value is used.
#' * The new rows lack some of the fits' fixed groups, or add others.
#'
#' @section Shortfalls:
#' Results of [lrisk_shortfall()] are compared with each other at the same levels, with no
#' `spectrum`. Several levels give rows for each, with a column `p`. The
#' `score` is the mean of Fissler and Ziegel's \eqn{z / e + \log e - 1}, with \eqn{e} the shortfall
#' and \eqn{z} the adjusted response, which is least for the true quantile and shortfall. `exceeded`
#' is the share of rows beyond their quantile. A last row is the constant model, fitted to the first
#' one's rows with its offset.
#'
#' A lower tail is scored as the upper one of the negated response. If that has no positive
#' shortfall, it is measured from its least value. Below 1% of the responses' own shortfall the
#' logarithm goes on as a parabola, so a negative forecast scores badly but not infinitely.
#'
#' @section Other models:
#' Fits from [lm()], [glm()], `MASS::glm.nb()`, `mgcv::gam()` and `mgcv::bam()` can stand in any
#' place. Their own loss is that of their family; of mgcv's own families, `nb()` and `tw()` are
#' taken. A built-in loss scores their predicted mean, whatever their link. Offsets count whether
#' they were in the formula or an argument.
#'
#' @param ... Fits from [lrisk_fit()] or [lrisk_fit_xy()] or other models, or one list of them, with
#'   the same response. Their names label the rows. The first is the baseline.
#' @param newdata A data frame with the predictors and the response. For fits from `lrisk_fit_xy()`,
#'   a matrix of predictors.
#' @param spectrum The [spectrum][spectra] to score with, whatever the fits were trained with.
#' @param loss One of the [losses] to score with, or `NULL` if all fits have the same. It must read
#'   the linear predictor as this package's fits do: `"absolute"` can score a `"squared"` fit, but
#'   not a `"poisson"` one.
#' @param level A number strictly between 0 and 1: the confidence level.
#' @param weights A non-negative numeric vector of sampling weights for the new rows, which is
#'   looked for in `newdata` first. `NULL` evaluates the fits' own `weights` there. If those differ
#'   or `newdata` does not give them, rows count equally, with a warning of class
#'   `lrisk_other_weights`. `FALSE` weighs the rows equally. If the response is a proportion, the
#'   weights are the numbers of trials. For binomial counts in either form, the trials are scored,
#'   and are the independent draws.
#' @param y The new rows' response, for fits from `lrisk_fit_xy()`; otherwise `NULL`.
#' @param offset The new rows' offset, for fits that need it, as in [predict.lrisk_fit()].
#' @param groups A vector or factor with a label for each new row, which is looked for in `newdata`
#'   first. `NULL` takes the fits' own groups, if any, and `FALSE` scores by row.
#' @param group_weights,fixed_groups A string and a logical value, as for [lrisk_fit()]. `NULL`
#'   takes those of the fits that have these groups, or else the default.
#' @return A data frame with a row for each `model`: its `mean_loss` and `risk`, the `difference` of
#'   that risk from the baseline's (negative is better), and the `std.error`, `conf.low`,
#'   `conf.high` and `p.value` of the difference.
#' @references
#' Fissler, T. and Ziegel, J. F. (2016). Higher order elicitability and Osband's principle.
#' *Annals of Statistics*.
#' @examples
#' train <- quakes[c(TRUE, FALSE), ]
#' mean_fit <- lrisk_fit(stations ~ mag + depth, train, spectrum = uniform())
#' tail_fit <- update(mean_fit, spectrum = superquantile(0.9))
#' lrisk_compare(
#'   mean_fit, tail_fit,
#'   newdata = quakes[c(FALSE, TRUE), ], spectrum = superquantile(0.9)
#' )
#'
#' # Against least squares, by the worse of deep and shallow quakes
#' by_depth <- update(mean_fit, spectrum = superquantile(0.5), groups = depth > 300)
#' lrisk_compare(
#'   lm = lm(stations ~ mag + depth, train), by_depth,
#'   newdata = quakes[c(FALSE, TRUE), ], spectrum = superquantile(0.5)
#' )
#' @export
lrisk_compare <- function(..., newdata, spectrum, loss = NULL, level = 0.95, weights = NULL,
                          y = NULL, offset = NULL, groups = NULL, group_weights = NULL,
                          fixed_groups = NULL) {
  fits <- compared_fits(list(...), as.list(substitute(list(...)))[-1L])
  if (missing(newdata)) abort_argument("`newdata` is missing. Pass rows that no fit has seen.")
  level <- check_level(level)
  env <- parent.frame()
  weights <- given_by_row(substitute(weights), weights, "weights", newdata, env)
  first_levels <- lapply(fits, function(fit) if (has_levels(fit)) fit$fits[[1L]] else fit)
  weights <- compared_weights(first_levels, newdata, weights, env)
  if (any(vapply(fits, is_forecaster, NA))) {
    check_forecasters(fits, names(match.call(expand.dots = FALSE)))
    return(compare_levels(fits, newdata, list(y = y, offset = offset), weights, level, env))
  }
  risk_settings(spectrum, 0, "chi2")
  loss <- scoring_loss(fits, check_loss(loss))
  given <- list(
    groups = given_by_row(substitute(groups), groups, "groups", newdata, env),
    group_weights = group_weights, fixed_groups = check_fixed_groups(fixed_groups)
  )
  parts <- compared_predictions(fits, newdata, loss, y, offset)
  rows <- scored_rows(parts, loss, weights, compared_groups(fits, newdata, given, env))
  losses <- scored_losses(parts, loss, rows)
  data.frame(
    model = names(fits), mean_loss = held_out_risks(losses, rows, uniform()),
    paired_table(losses, rows, spectrum, level)
  )
}

# The risk of each column of `losses`, and its difference from that of the first.
paired_table <- function(losses, rows, spectrum, level) {
  risk <- held_out_risks(losses, rows, spectrum)
  se <- c(NA, held_out_errors(losses, rows, spectrum, 1L)[2L, -1L])
  difference <- risk - risk[1L]
  ends <- risk_ends(difference, se, 0, level, "normal")
  data.frame(
    risk = risk, difference = difference, std.error = se, conf.low = ends[, 1L],
    conf.high = ends[, 2L],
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
    fits[[i]] <- check_compared(fits[[i]], labels[i])
    written <- if (is.name(expressions[[i]])) as.character(expressions[[i]]) else paste("fit", i)
    if (!nzchar(labels[i])) labels[i] <- written
  }
  stats::setNames(fits, make.unique(labels, " "))
}

check_compared <- function(fit, label) {
  if (is_model(fit) || has_levels(fit)) {
    return(if (has_levels(fit)) upgrade(fit) else check_model(fit))
  }
  if (inherits(fit, "lm")) {
    return(check_lm(fit))
  }
  is_other <- all(is.list(fit), is.object(fit), !is.data.frame(fit)) && !is.null(fit[["call"]])
  if (nzchar(label) && !is_other) abort_unknown(label, names(formals(lrisk_compare)))
  abort_argument(
    "lrisk_compare() takes fits from lrisk_fit(), lm(), glm() and mgcv::gam(), not ",
    describe_value(fit), ".", if (!is_other) " Name `newdata` and `spectrum`."
  )
}

is_lrisk_fit <- function(fit) {
  inherits(fit, "lrisk_fit")
}

scoring_loss <- function(fits, loss) {
  own <- lapply(fits, function(fit) if (is_lrisk_fit(fit)) fit$loss else lm_loss(fit))
  # Other models are scored by their means, so their links do not matter.
  linked <- distinct_losses(c(own[vapply(fits, is_lrisk_fit, NA)], if (!is.null(loss)) list(loss)))
  describe <- function(losses) enumerate(vapply(losses, format, ""), "")
  if (length(unique(vapply(linked, `[[`, "", "link"))) > 1L) {
    abort_argument("The losses ", describe(linked), " read predictions on different scales.")
  }
  if (!is.null(loss)) {
    return(loss)
  }
  advice <- ". Choose one to score with, in `loss`."
  unknown <- names(Filter(is.null, own))
  if (length(unknown) > 0L) {
    abort_argument("No built-in loss has the family of ", enumerate(unknown), advice)
  }
  own <- distinct_losses(own)
  if (length(own) > 1L) abort_argument("The fits have the losses ", describe(own), advice)
  own[[1L]]
}

# For each fit, the new rows' `y`, `counts`, `classes` and linear predictor `eta`.
compared_predictions <- function(fits, newdata, loss, y, offset) {
  check_new_response(fits, y)
  has_offset <- vapply(fits, function(fit) {
    if (is_lrisk_fit(fit)) takes_offset(fit) else !is.null(fit$call[["offset"]])
  }, NA)
  if (!is.null(offset) && !any(has_offset)) {
    abort_argument("`offset` needs a fit that was given an `offset` argument.")
  }
  parts <- Map(function(fit, name, has_offset) {
    if (!is_lrisk_fit(fit)) {
      return(lm_predictions(fit, name, newdata, loss, offset))
    }
    # The new responses must suit the loss that scores them.
    fit$loss <- loss
    design <- newdata_design(fit, newdata, if (is_xy_fit(fit)) y else TRUE, if (has_offset) offset)
    c(design[c("y", "counts", "classes")], list(eta = estimable_predictor(design, fit)))
  }, fits, names(fits), has_offset)
  if (length(unique(lapply(parts, compared_response))) > 1L) {
    abort_argument("The fits have different responses, so their losses cannot be compared.")
  }
  parts
}

# The `rows` that all fits can score and that have weight, with the fields that held-out rows have.
# For binomial counts they are the rows' outcomes.
scored_rows <- function(parts, loss, weights, grouping) {
  complete <- Reduce(`&`, lapply(parts, function(part) {
    stats::complete.cases(compared_response(part), part$eta)
  }))
  if (!is.null(grouping$groups)) {
    complete <- complete & !is.na(check_length(grouping$groups, "groups", length(complete)))
  }
  if (!is.null(weights)) {
    weights <- check_length(as_numbers(weights, "weights"), "weights", length(complete))
    complete <- complete & !is.na(weights)
    weights[is.na(weights)] <- 0
  }
  check_some_complete(complete, "`newdata`")
  weights <- check_weights(weights, length(complete))
  with_compared_groups(compared_units(parts[[1L]], loss, weights, complete), grouping)
}

# `complete` marks the rows of the `source` that can be scored.
check_some_complete <- function(complete, source) {
  if (!any(complete)) abort_data("There is no complete row in ", source, ".")
  if (!all(complete)) {
    warn(
      paste0("Left out ", count_of(sum(!complete), "row"), " of ", source, " with missing values."),
      "lrisk_rows_dropped"
    )
  }
  complete
}

# A matrix with a column for each fit.
scored_losses <- function(parts, loss, scored) {
  rows <- scored$rows
  do.call(cbind, unname(Map(function(part, name) {
    y <- if (is.null(scored$frequencies)) part$y[rows] else scored$y
    values <- row_losses(loss, y, take_rows(part$eta, rows))
    check_finite(values, paste("The loss of", name), rows, "Its prediction overflows.")
  }, parts, names(parts))))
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
    if (length(rows) == 0L) abort_data("No complete row of `newdata` has weight.")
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
  if (any(vapply(Filter(is_model, fits), is_xy_fit, NA)) == is.null(y)) {
    abort_argument(
      "Pass the new response as `y` for fits from lrisk_fit_xy(), and in `newdata` for the others."
    )
  }
}
