#' Expected shortfall regression, and regression for other spectral risk measures
#'
#' Models the conditional expected shortfall (superquantile, CVaR or TVaR) of the response: its mean
#' beyond its `p`-quantile, given the predictors. With a `spectrum` in place of `p`, it models that
#' spectral risk measure of the response, such as a [distortion premium][wang]. A coefficient is the
#' change in that risk measure for a unit change in its column or, with the log link, the logarithm
#' of the factor by which it changes. To make the largest prediction errors small, use
#' [lrisk_fit()].
#'
#' The method `"two_step"` first estimates the conditional `p`-quantile \eqn{q(x)}, the value at
#' risk, by quantile regression. It then applies least squares to the *adjusted response*
#' \deqn{z = q(x) + \frac{\max(y - q(x), 0)}{1 - p},}{z = q(x) + max(y - q(x), 0) / (1 - p),}
#' whose conditional mean is the expected shortfall (He, Tan and Zhou 2023). It is consistent under
#' heteroscedasticity, provided that both the quantile and the expected shortfall are linear in the
#' model's columns.
#'
#' With `link = "log"` their logarithms are linear instead, so both are positive. The first step is
#' then a quantile regression of `log(y)`, with zeros placed below every other value, and the second
#' is a gamma regression. A fitted quantile below the smallest positive response is set to 0.
#'
#' Under the log link, an offset such as `offset(log(sum_insured))` makes both quantities
#' proportional to that amount. Do not use an offset for time on risk. Exposure time changes the
#' probability of a claim and not its size, so the expected shortfall is not proportional to it. Add
#' `s(log(exposure))` as a term instead.
#'
#' The method `"rockafellar"` is the superquantile regression of Rockafellar, Royset and Miranda
#' (2014). Its slopes minimise a deviation measure of the residuals: the average of their
#' superquantiles over the levels from `p` to 1, minus their mean. Its intercept is their
#' `p`-superquantile. It estimates the expected shortfall only if the errors are independent of the
#' predictors, and it supports few of the [other settings][lrisk_support].
#'
#' A penalty is applied to the second step as in [lrisk_fit()]. The first step gets the same
#' penalty, multiplied by `1 - p` and divided by the response's mean excess over its quantile, so
#' that both steps shrink by a similar amount. [lrisk_cv()] chooses `lambda`. Far in the tail, a
#' model may need a penalty to predict better than a constant.
#'
#' Bounds and [linear constraints][constraints] apply to the coefficients of the expected shortfall,
#' and not to those of the quantile.
#'
#' @section Other spectra:
#' A non-decreasing spectrum is a mixture of superquantiles (its Kusuoka representation), with
#' levels \eqn{p_k}{p[k]} and weights \eqn{w_k}{w[k]}. The first step estimates the quantile at each
#' level, and the adjusted response is \eqn{\sum_k w_k z_k}{sum(w[k] * z[k])}, where \eqn{z_k}{z[k]}
#' is that of level \eqn{p_k}{p[k]}, or \eqn{y} at level 0. Everything else on this page applies
#' with that risk measure in place of the expected shortfall.
#'
#' Superquantiles and their finite mixtures are represented exactly. A smoothly increasing density
#' is approximated by 12 levels that depend only on the spectrum, so such a fit takes about 12 times
#' as long. For the lower tail, the risk measure is applied to the negated response and then
#' negated.
#'
#' With one factor as the only predictor, the fitted values are close to [lrisk()] of each group's
#' responses, and like those they do not extrapolate beyond the data. Under an [unbounded][wang]
#' spectrum and a heavy tail, the fitted values and their intervals are therefore too low.
#' [lrisk_ci()] of the response shows by how much. Ratios under the log link are less affected.
#'
#' @section Crossing:
#' Two linear predictors can cross, and can leave the range of the response. Fitted and predicted
#' values are therefore adjusted to satisfy the inequalities that the true values satisfy:
#' * The expected shortfall is at least as extreme as the value at risk. Other spectra have no such
#'   bound.
#' * If the training responses are all non-negative, or all non-positive, so are both predictions.
#' * The upper expected shortfall of a positive response has a floor. It is the empirical expected
#'   shortfall of the observations with the lowest predictions, or a quarter of that of all
#'   responses if this is smaller.
#' * Predictions at [several levels][lrisk_shortfall_levels] are sorted (monotone rearrangement).
#'
#' `summary()` says how many fitted values were adjusted. If there are many, try the log link, a
#' penalty from [lrisk_cv()], fewer terms or a less extreme level. The coefficients and
#' `predict(type = "link")` are never adjusted.
#'
#' @section Standard errors:
#' The second step is Neyman-orthogonal to the first: errors in the quantile have no first-order
#' effect on it. The methods of [lrisk_inference] therefore apply, with their corrections and score
#' tests. The method `"rockafellar"` has Wald tests from an uncorrected sandwich covariance. Weights
#' are treated as sampling weights.
#'
#' Standard errors need about 10 observations in the tail for each coefficient. With fewer there is
#' a warning of class `lrisk_thin_tail`, and with at most one they are `NA`. The value at risk has
#' [standard errors too][lrisk_shortfall_methods].
#'
#' @inheritParams lrisk_fit
#' @param formula A formula with a response. A matrix in its place, with the response as `data`, is
#'   taken as by `lrisk_shortfall_xy()`.
#' @param p A number strictly between 0 and 1: the level of the quantile at which the tail begins.
#'   The top tenth is `p = 0.9`, and the bottom tenth is `p = 0.1, tail = "lower"`. Up to 1,000
#'   numbers give a [model for each][lrisk_shortfall_levels].
#' @param method A string: `"two_step"` or `"rockafellar"`.
#' @param ... Any of `weights`, `subset`, `na.action`, `offset`, `contrasts`, `control`, `lambda`,
#'   `l1_ratio`, `penalty_factor`, `standardize`, `smooth_penalty`, `lower`, `upper`,
#'   `constraints`, `sparse`, `intercept`, `dependent` and `model`, as for [lrisk_fit()] or
#'   `lrisk_fit_xy()`.
#' @param tail A string: `"upper"` for the mean above the quantile, `"lower"` for that below it.
#'   It must be given if `p` is under 0.5.
#' @param link A string: `"identity"`, or `"log"` for the upper tail of a response that is never
#'   negative.
#' @param spectrum `NULL`, or a non-decreasing [spectrum][spectra] in place of `p`.
#'   `superquantile(0.9)` is the same as `p = 0.9` or, with `tail = "lower"`, as `p = 0.1`.
#' @return A list of class `lrisk_shortfall`; see its [methods][lrisk_shortfall_methods]. Its fields
#'   include:
#'   * `coefficients`: a named vector, with `NA` for aliased columns.
#'   * `p`: the level; or the spectrum, whose field `mixture` has the `shares` of its tails and
#'     their `weights`.
#'   * `quantile_coefficients`: those of the first step, or `NULL` for `"rockafellar"`. For a
#'     spectrum they have a column for each level.
#'   * `overruled`: the number of rows whose fitted values had to be put in order.
#'   * `objective`: the mean quantile loss of the first step with its penalty, or the least
#'     deviation.
#'   * `gap`, `converged`: the largest relative duality gap, and whether it is within the tolerance.
#' @references
#' He, X., Tan, K. M. and Zhou, W.-X. (2023). Robust estimation and inference for expected shortfall
#' regression with many regressors. *Journal of the Royal Statistical Society B*.
#'
#' Rockafellar, R. T., Royset, J. O. and Miranda, S. I. (2014). Superquantile regression with
#' applications to buffered reliability, uncertainty quantification, and conditional value-at-risk.
#' *European Journal of Operational Research*.
#' @seealso `vignette("shortfall", package = "lrisk")` builds a rating table. [lrisk_cv()],
#'   [lrisk_compare()] and [lrisk_backtest()] validate a model.
#' @concept expected shortfall
#' @concept value at risk
#' @examples
#' top <- lrisk_shortfall(stations ~ mag, quakes, p = 0.9, link = "log")
#' summary(top)
#' predict(top, data.frame(mag = 5), interval = "confidence")
#' lrisk_shortfall(stations ~ mag, quakes, p = 0.1, tail = "lower")
#' lrisk_shortfall(stations ~ mag, quakes, spectrum = wang(0.5), link = "log")
#' @export
lrisk_shortfall <- function(formula, data, p, method = c("two_step", "rockafellar"), ...,
                            tail = c("upper", "lower"), link = c("identity", "log"),
                            spectrum = NULL) {
  target <- given_target(if (!missing(p)) p, spectrum, if (!missing(tail)) tail, method, link)
  is_matrix <- !missing(formula) && (is.matrix(formula) || is_matrix_object(formula))
  spec <- passed_spec(
    "lrisk_shortfall", if (is_matrix) "matrix" else data_kind(data), match.call(), parent.frame(),
    allowed = shortfall_arguments, fixed = list(spectrum = second_step_spectrum())
  )
  fit_shortfall(spec, target)
}

#' @rdname lrisk_shortfall
#' @inheritParams lrisk_fit_xy
#' @param y A numeric vector with one value for each row of `x`.
#' @export
lrisk_shortfall_xy <- function(x, y, p, method = c("two_step", "rockafellar"), ...,
                               tail = c("upper", "lower"), link = c("identity", "log"),
                               spectrum = NULL) {
  target <- given_target(if (!missing(p)) p, spectrum, if (!missing(tail)) tail, method, link)
  spec <- passed_spec(
    "lrisk_shortfall_xy", "matrix", match.call(), parent.frame(),
    allowed = shortfall_arguments, fixed = list(spectrum = second_step_spectrum())
  )
  fit_shortfall(spec, target)
}

# What a shortfall takes of the arguments of lrisk_fit() and lrisk_fit_xy().
shortfall_arguments <- c(
  "weights", "subset", "na.action", "offset", "contrasts", "control", "lambda", "l1_ratio",
  "penalty_factor", "standardize", "smooth_penalty", "sparse", "model", "lower", "upper",
  "constraints", "intercept", "knots", "dependent", "spectrum"
)

fit_shortfall <- function(spec, target) {
  spec$settings <- with_shortfall_target(spec$settings, target)
  parts <- read_spec(spec)
  parts$origin$call <- spec$caller_call
  fit_model(parts)
}

# What the estimators of a shortfall have in common. `...` has the rest.
shortfall_estimator <- function(label, refuses = NULL, ...) {
  new_estimator(
    label,
    class = "lrisk_shortfall",
    refuses = c(refuses, caps = "cannot have a risk_constraint()."),
    target = list(p = NULL, tail = "upper", method = "two_step", link = "identity"),
    with_target = with_shortfall_target, arguments = shortfall_arguments, gathers = TRUE,
    build = new_shortfall, describe = describe_shortfall, tail_rows = shortfall_rows,
    forecast = scored_forecast, score = shortfall_score, score_name = "Fissler-Ziegel score",
    baseline = constant_forecast, diagnostics = exceedances, statistics = shortfall_statistics, ...
  )
}

# The second step does not depend on the first to first order, so its equations are the estimator's.
two_step_estimator <- function() {
  shortfall_estimator(
    "The method \"two_step\"",
    solve = two_step_shortfall, penalties = shortfall_grid,
    equations = function(design, fit) adjusted_design(design, fit, fit)
  )
}

# A shortfall has the fields of a fit, for its second step, so that it shares a fit's methods.
new_shortfall <- function(design, settings, solution, origin,
                          linear = linear_forecast(solution, active_design(design))) {
  origin$call <- with_target_argument(origin$call, settings$target)
  fit <- new_fit(design, settings, solution, origin, "lrisk_shortfall")
  fit$overruled <- count_overruled(linear, in_order(linear, fit$order))
  fit
}

shortfall_rows <- function(fit) {
  tail_share(fit) * effective_rows(masses_of(fit$weights, length(fit$y)), fit[["frequencies"]])
}

exceedances <- function(forecast, y, target) {
  if (has_spectrum(target)) {
    return(list(forecast = forecast$shortfall, observed = forecast$adjusted))
  }
  list(exceeded = as.double(quantile_sides(y, forecast$quantile) == tail_sign(target)))
}

# 1 for a response above its quantile, -1 below it, and 0 on it. A quantile regression passes
# through some responses, and through every repeat of them, but only up to rounding.
quantile_sides <- function(y, quantile, rounding = forecast_rounding) {
  distance <- y - quantile
  sign(distance) * (abs(distance) > rounding * mean(abs(distance), na.rm = TRUE))
}

# That rounding, as a share of the mean distance. Any forecast has the error of arithmetic. Among a
# fit's own rows some are sure to be on the quantile, so the solver's tolerance is allowed for too.
forecast_rounding <- 1e-9
fitted_rounding <- 1e-6

describe_shortfall <- function(object) {
  paste0(
    "Models the ", if (object$link == "log") "logarithm of the ", describe_target(object), " of ",
    enumerate(response_label(object)),
    " given the predictors, by the method \"", object$method, "\"",
    if (object$method == "rockafellar") ", which assumes that the errors do not depend on them",
    describe_penalty(object), if (is_constrained(object)) ", under constraints", "."
  )
}

describe_target <- function(target) {
  is_upper <- target$tail == "upper"
  if (has_spectrum(target)) {
    return(paste0("L-risk ", format(target$p), if (!is_upper) " in the lower tail"))
  }
  shares <- enumerate(vapply(tail_share(target), format_percent, ""), "")
  paste("mean of the", if (is_upper) "highest" else "lowest", shares)
}

shortfall_statistics <- function(model, env) {
  design <- active_design(fit_design(model, env))
  own <- scored_forecast(model, design)
  constant <- constant_forecast(design, design, fit_settings(model))
  score <- function(forecast) shortfall_score(forecast, design$y, design$weights, model)
  masses <- masses_of(design$weights, length(design$y))
  gain <- list("Gain in score" = sum(masses * (score(constant) - score(own))))
  if (has_spectrum(model)) {
    return(gain)
  }
  counted <- masses > 0
  sides <- quantile_sides(design$y[counted], own$quantile[counted], fitted_rounding)
  beyond <- sum(masses[counted][sides == tail_sign(model)])
  c(list("Tail level" = model$p, "Beyond the quantile" = beyond), gain)
}

# The penalties of a shortfall are closer than a path's, as they are fewer.
shortfall_penalty_ratio <- 1e-4

# The penalties of the second step where the quantile is constant, and 0 if the rows allow it.
shortfall_grid <- function(design, settings, grid) {
  design <- active_design(design)
  plain <- replace(settings, c("lambda", "penalty_factor"), list(0, NULL))
  constant <- constant_design(design, design$offset)
  design$y <- adjusted_design(constant, first_step(constant, plain), settings$target)$y
  if (is.null(grid$ratio)) grid$ratio <- shortfall_penalty_ratio
  has_rows_enough <- tail_share(settings$target) * length(design$y) > length(design$names)
  unique(c(default_penalties(design, settings, grid)$lambda, if (has_rows_enough) 0))
}
