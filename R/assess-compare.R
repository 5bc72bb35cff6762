#' Compare models, predictions or portfolios on new data
#'
#' Scores each model by the L-risk of its losses on the same test data, and gives a confidence
#' interval for its difference from the first model. The differences are paired by observation, so
#' their intervals are far shorter than those of the separate risks. The intervals treat the models
#' as fixed, and assume that no model was trained on the test data.
#'
#' Rows on which any fit has a missing value are left out for all models, with a warning of class
#' `lrisk_rows_dropped`. A tail with few observations is handled as in [lrisk_ci()].
#'
#' @section Predictions from other software:
#' | In place of a model | What it holds |
#' |---|---|
#' | a numeric vector | predictions on the response's scale, or the second class's probabilities |
#' | a matrix or data frame | probabilities, with a column for each class, matched by name |
#' | a list or data frame of `quantile` and `shortfall` | forecasts with the sign of the response |
#' | a result of [lrisk_roll()] | its predictions, response, weights and groups |
#'
#' Predictions are matched to `newdata` or `y` by date or by row name if both sides have them, and
#' otherwise by position. The response is that of any fits in the same call, or else `y`. With no
#' fit and no `loss`, the loss is chosen from the response as in [lrisk_fit()]. A predicted
#' probability of exactly 0 or 1 for the wrong class would have an infinite loss, so it is moved
#' inward by 2e-16, with a warning of class `lrisk_certain_prediction`.
#'
#' Results of [lrisk_roll()] are scored on the rows that all of them predict. Other arguments with a
#' value for each row may then be given for those rows, for all rows of the original data, or by
#' date.
#'
#' @section Portfolios:
#' Results of [lrisk_portfolio()] are scored on the returns in `newdata` before costs, and rolling
#' portfolios from [lrisk_roll()] are scored after costs. The loss is the negated return, whatever
#' the benchmark. Numeric vectors in the same call are taken as returns, and so are vectors in a
#' call with no fit, `y` or `loss`. The table has `mean_return` in place of `mean_loss`. If there is
#' a rolling portfolio, a last row gives the equally weighted benchmark of the first one.
#'
#' @section Time series and clusters:
#' For observations in time order, the comparison is a Diebold-Mariano test. The standard error is
#' the larger of the one under independence and the long-run one of [lrisk_ci()], which is computed
#' from sums of four consecutive observations. The limits use Student's t, with about 10 degrees of
#' freedom for 500 observations and at most 20.
#'
#' With `cluster`, the standard errors are cluster-robust, and the degrees of freedom are the number
#' of clusters minus one.
#'
#' @section Groups:
#' If any fit has `groups`, all models are scored by the L-risk of the groups' mean losses, and
#' `mean_loss` is the mean of those group means. The fit's own `groups` expression is evaluated in
#' `newdata`, and its `group_weights` and `fixed_groups` apply. Pass `groups` yourself if that
#' expression uses anything but columns, or depends on the sample, as `age > median(age)` does.
#'
#' Standard errors treat whole groups as the independent units or, for fixed groups, the
#' observations within each group. They treat the ranking of fixed groups as known, so they are only
#' approximate if several groups nearly tie.
#'
#' A warning of class `lrisk_other_groups` is given in these cases:
#' * The groups cannot be computed from `newdata`, or the fits have different groups. The
#'   observations are then scored individually.
#' * The fits differ in `group_weights` or `fixed_groups`. The first value is used.
#' * The new data lack some of the fits' fixed groups, or contain others.
#'
#' @section Expected shortfall forecasts:
#' Results of [lrisk_shortfall()], their rolling forecasts, and pairs of `quantile` and `shortfall`
#' can be compared with each other at the same levels, without a `spectrum`. The `score` is the mean
#' of the Fissler-Ziegel (FZ0) loss
#' \deqn{z / e + \log e - 1,}{z / e + log(e) - 1,}
#' where \eqn{e} is the forecast expected shortfall and \eqn{z} is the
#' [adjusted response][lrisk_shortfall()]. Its expectation is smallest at the true value at risk and
#' expected shortfall. `exceeded` is the share of responses beyond their forecast quantile. If there
#' is a fit, a last row gives the constant model, which is fitted to the first fit's data with its
#' offset.
#'
#' Several levels give rows for each level, with a column `p`. A pair of forecasts then consists of
#' two matrices, with a column for each level.
#'
#' A lower tail is scored as the upper tail of the negated response. If the expected shortfall of
#' that response is not positive, it is measured from its minimum. Below 1% of the responses'
#' empirical expected shortfall, the logarithm is continued by a parabola, so that a negative
#' forecast has a poor but finite score.
#'
#' @section Other models:
#' Fits from [lm()], [glm()], `MASS::glm.nb()`, `mgcv::gam()` and `mgcv::bam()` can be passed
#' directly. Their own loss is that of their family; among mgcv's extended families, `nb()` and
#' `tw()` are supported. A built-in loss is applied to their predicted mean, whatever their link.
#' Offsets are used whether they were given in the formula or as an argument.
#'
#' @param ... Fits from [lrisk_fit()], [lrisk_fit_xy()] or [lrisk_shortfall()], other models,
#'   predictions, portfolios or results of [lrisk_roll()], or one list of them. Their names label
#'   the rows of the result, and the first is the baseline. If pairs of forecasts are given without
#'   an expected shortfall model, also pass `p` and `tail` here, as for [lrisk_shortfall()].
#' @param newdata A data frame with the predictors and the response. For fits from `lrisk_fit_xy()`
#'   it is a matrix of predictors, and for portfolios it holds their returns. Predictions and
#'   results of [lrisk_roll()] do not need it.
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
#' @param y A vector or factor, or a matrix of binomial counts: the new rows' response, for fits
#'   from `lrisk_fit_xy()` or for predictions alone; otherwise `NULL`. For predictions it is looked
#'   for in `newdata` first.
#' @param offset A numeric vector or `NULL`: the offset of the new rows, for fits that need it, as
#'   in [predict.lrisk_fit()].
#' @param groups A vector or factor with a label for each new row, which is looked for in `newdata`
#'   first. `NULL` takes the fits' own groups, if any, and `FALSE` scores by row.
#' @param group_weights,fixed_groups A string and a logical value, as for [lrisk_fit()]. `NULL`
#'   takes those of the fits that have these groups, or else the default.
#' @param cluster `NULL`, or labels of dependent rows: a vector with one for each new row, which is
#'   looked for in `newdata` first, or a formula such as `~id`.
#' @param dependent A logical value: are the rows in time order? `NULL` means `TRUE` for portfolios
#'   and results of [lrisk_roll()], for fits to a time series, and for new data that are a time
#'   series or have increasing dates.
#' @return A data frame with a row for each `model`: its `mean_loss` and `risk`, the `difference` of
#'   that risk from the baseline's (negative is better), and the `std.error`, `conf.low`,
#'   `conf.high` and `p.value` of the difference.
#' @references
#' Diebold, F. X. and Mariano, R. S. (1995). Comparing predictive accuracy. *Journal of Business and
#' Economic Statistics*.
#'
#' Fissler, T. and Ziegel, J. F. (2016). Higher order elicitability and Osband's principle.
#' *Annals of Statistics*.
#' @seealso [lrisk_audit()], [lrisk_roll()] and `vignette("judging", package = "lrisk")`.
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
#'
#' # Against any other model's predictions
#' test <- quakes[c(FALSE, TRUE), ]
#' local <- predict(loess(stations ~ mag, train, surface = "direct"), test)
#' lrisk_compare(tail_fit, local, newdata = test, spectrum = superquantile(0.9))
#' @export
lrisk_compare <- function(..., newdata = NULL, spectrum, loss = NULL, level = 0.95, weights = NULL,
                          y = NULL, offset = NULL, groups = NULL, group_weights = NULL,
                          fixed_groups = NULL, cluster = NULL, dependent = NULL) {
  dots <- compared_models(list(...), as.list(substitute(list(...)))[-1L])
  level <- check_level(level)
  env <- parent.frame()
  by_row <- function(expr, value, name) given_by_row(expr, value, name, newdata, env)
  # The columns of a matrix fit are predictors, whatever they are called.
  y <- if (has_xy_fit(dots$models)) y else by_row(substitute(y), y, "y")
  cluster <- cluster_labels(by_row(substitute(cluster), cluster, "cluster"), newdata)
  new <- new_rows(dots$models, list(
    data = newdata, y = y, offset = offset, cluster = cluster, p = dots$p, tail = dots$tail,
    weights = by_row(substitute(weights), weights, "weights"),
    groups = by_row(substitute(groups), groups, "groups"), group_weights = group_weights,
    fixed_groups = check_fixed_groups(fixed_groups), loss = check_loss(loss),
    dependent = check_dependent(dependent, cluster)
  ), env)
  if (any(vapply(new$models, is_forecaster, NA))) {
    check_forecasters(new$models, names(match.call(expand.dots = FALSE)))
    return(compare_levels(new, level, env))
  }
  unused <- names(Filter(Negate(is.null), new[c("p", "tail")]))
  if (length(unused) > 0L) abort_unknown(unused, names(formals(lrisk_compare)))
  risk_settings(spectrum, 0, "chi2")
  compare <- if (compares_returns(new)) compare_returns else compare_losses
  compare(new, spectrum, level)
}

compare_losses <- function(new, spectrum, level) {
  check_new_response(new$models, new$y)
  loss <- scoring_loss(new)
  parts <- compared_predictions(new, loss)
  rows <- scored_rows(parts, loss, new)
  losses <- scored_losses(parts, loss, rows)
  data.frame(
    model = names(parts), mean_loss = held_out_risks(losses, rows, uniform()),
    paired_table(losses, rows, spectrum, level)
  )
}

# The risk of each column of `losses`, and its difference from that of the first.
paired_table <- function(losses, rows, spectrum, level) {
  risk <- held_out_risks(losses, rows, spectrum)
  se <- c(NA, held_out_errors(losses, rows, spectrum, 1L)[2L, -1L])
  difference <- risk - risk[1L]
  df <- held_out_df(rows)
  reach <- stats::qt((1 + level) / 2, df) * se
  data.frame(
    risk = risk, difference = difference, std.error = se, conf.low = difference - reach,
    conf.high = difference + reach,
    p.value = 2 * stats::pt(-abs(difference) / pmax(se, .Machine$double.xmin), df), row.names = NULL
  )
}

is_lrisk_fit <- function(fit) {
  inherits(fit, "lrisk_fit")
}

scoring_loss <- function(new) {
  loss <- new$loss
  fits <- Filter(function(model) !is_predictions(model) || !is.null(model$loss), new$models)
  if (length(fits) == 0L) {
    return(if (is.null(loss)) response_loss(new) else loss)
  }
  own <- lapply(fits, function(fit) if (inherits(fit, "lm")) lm_loss(fit) else fit$loss)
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

# For each model, the new rows' `y`, `counts`, `classes` and linear predictor `eta`.
compared_predictions <- function(new, loss) {
  models <- new$models
  is_given <- vapply(models, is_predictions, NA)
  has_offset <- vapply(models[!is_given], function(fit) {
    if (is_lrisk_fit(fit)) takes_offset(fit) else !is.null(fit$call[["offset"]])
  }, NA)
  if (!is.null(new$offset) && !any(has_offset)) {
    abort_argument("`offset` needs a fit that was given an `offset` argument.")
  }
  parts <- models
  parts[!is_given] <- Map(function(fit, name, has_offset) {
    if (!is_lrisk_fit(fit)) {
      return(lm_predictions(fit, name, new$data, loss, new$offset))
    }
    # The new responses must suit the loss that scores them.
    fit$loss <- loss
    response <- if (is_xy_fit(fit)) new$y else TRUE
    design <- newdata_design(fit, new$data, response, if (has_offset) new$offset)
    c(design[c("y", "counts", "classes")], list(eta = estimable_predictor(design, fit)))
  }, models[!is_given], names(models)[!is_given], has_offset)
  if (any(is_given)) {
    response <- if (all(is_given)) given_response(new, loss) else parts[!is_given][[1L]]
    parts[is_given] <- Map(
      given_part, models[is_given], names(models)[is_given], list(response), list(loss)
    )
  }
  check_same_responses(lapply(parts, compared_response))
  parts
}

check_same_responses <- function(responses) {
  if (length(unique(responses)) > 1L) {
    abort_argument("The fits have different responses, so they cannot be compared.")
  }
}

has_xy_fit <- function(models) {
  fits <- lapply(models, function(model) if (has_levels(model)) model$fits[[1L]] else model)
  any(vapply(Filter(is_model, fits), is_xy_fit, NA))
}

# Rolls bring their own response, and so do fits with a formula.
check_new_response <- function(models, y) {
  has_own <- vapply(models, function(model) !is_predictions(model) || !is.null(model$y), NA)
  if ((has_xy_fit(models) || !any(has_own)) == is.null(y)) {
    abort_argument(
      "Pass the new response as `y` for fits from lrisk_fit_xy() or for predictions alone, and in ",
      "`newdata` for fits with a formula."
    )
  }
}
