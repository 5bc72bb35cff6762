#' Regression for the expected shortfall, or another L-risk, of the response
#'
#' Models the mean of the response beyond its `p`-quantile, given the predictors: its superquantile,
#' or expected shortfall. The line runs through one tail of the data. [lrisk_fit()] answers another
#' question: it minimises the superquantile of the *losses*, so large errors of either sign count.
#' With a `spectrum` in place of `p`, it models that L-risk of the response, such as a
#' [distortion premium][wang].
#'
#' `"two_step"` fits the `p`-quantile \eqn{q(x)}, and then least squares to the *adjusted response*
#' \eqn{q + (y - q)_+ / (1 - p)}. It stays right when the spread of the response changes with the
#' predictors, provided that both the quantile and the shortfall are linear in the model's columns.
#'
#' With `link = "log"` their logarithms are linear instead. Both are then positive, the coefficients
#' are log ratios, and an offset such as `offset(log(sum_insured))` makes both proportional to that
#' amount. Do not use one for time on risk: that changes the chance of a claim and not its size, and
#' a shortfall is not proportional to it. Add `s(log(exposure))` as a term instead. The first
#' step fits `log(y)`, with zeros put below every other value, and the second is a gamma regression.
#' A quantile that comes out below the least positive response lies among the zeros, and is 0.
#'
#' `"rockafellar"` picks the slopes that minimise a deviation of the residuals: the average of their
#' superquantiles at the levels from `p` to 1, less their mean. The intercept is their
#' `p`-superquantile. This estimates the shortfall only if the errors do not depend on the
#' predictors. It takes few of the [other settings][lrisk_support].
#'
#' A penalty is that of [lrisk_fit()] on the second step. The first gets the same, times `1 - p`
#' over the response's mean excess beyond its quantile, which shrinks both steps alike. [lrisk_cv()]
#' chooses `lambda`; far in the tail, a model may need that to beat a constant.
#'
#' Bounds and [linear constraints][constraints] hold for the shortfall's coefficients, and leave
#' those of the quantile free.
#'
#' @section Other spectra:
#' A spectrum whose density never decreases is a mixture of superquantiles, with levels \eqn{p_k}
#' and weights \eqn{w_k}. The first step fits the quantile \eqn{q_k} at each level, and the adjusted
#' response is \eqn{\sum_k w_k (q_k + (y - q_k)_+ / (1 - p_k))}; at the level 0 the term is \eqn{y}.
#' All else is as for one level, and what is said of the shortfall holds for that L-risk.
#'
#' Superquantiles and their mixtures are taken exactly. A density that rises smoothly is gathered
#' into 12 levels, which depend on the spectrum alone, so such a fit takes about as long as 12
#' others. The lower tail is the L-risk of the negated response, negated.
#'
#' With one factor as the predictor, the fitted values are close to [lrisk()] of each group's
#' responses. Like those, they cannot see beyond the data. Under an [unbounded][wang] spectrum and a
#' heavy tail, the level of the fitted values and its interval are therefore too low. [lrisk_ci()]
#' of the response shows by how much. Ratios under the log link are less affected.
#'
#' @section Forecasts are in order:
#' Two linear predictors can cross, and can leave the range of the response. So fitted and predicted
#' values are put in the order that the true ones have:
#' * The shortfall is never short of its quantile, which is the value at risk. Other spectra have no
#'   such bound.
#' * If no training response is negative, or none is positive, both keep that sign.
#' * The upper shortfall of a positive response stops falling at the one that was observed in the
#'   rows with the lowest forecasts, or at a quarter of the response's own if that is less.
#' * Both are sorted across [several levels][lrisk_shortfall_levels].
#'
#' `summary()` says in how many rows this overruled the model. If they are many, try the log link, a
#' penalty from [lrisk_cv()], fewer terms or a wider tail. `predict(type = "link")` and the
#' coefficients are those of the model itself.
#'
#' @section Standard errors:
#' The second step does not depend on the first to first order, so the methods of [lrisk_inference]
#' apply to it, with their corrections and score tests. Under `"rockafellar"` the tests are Wald's,
#' from a plain sandwich. Weights are sampling weights. Standard errors need about 10 rows in the
#' tail for each coefficient; with fewer there is a warning of class `lrisk_thin_tail`, and with at
#' most one they are `NA`. The quantile has [standard errors too][lrisk_shortfall_methods].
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
#' @param spectrum `NULL`, or a [spectrum][spectra] in place of `p`. Its density must never
#'   decrease. `superquantile(0.9)` is `p = 0.9`, or with `tail = "lower"`, `p = 0.1`.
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
#' @seealso [lrisk_cv()], [lrisk_compare()] and [lrisk_backtest()] validate a shortfall, and
#'   `vignette("shortfall", package = "lrisk")` shows them.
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
    refuses = c(refuses, caps = "has no losses of yours for a risk_constraint() to cap."),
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
  list(exceeded = as.double(tail_sign(target) * (y - forecast$quantile) > 0))
}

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
  # The rows that the quantile passes through are on it, whatever the rounding.
  excess <- tail_sign(model) * (design$y - own$quantile)
  beyond <- sum(masses[excess > 1e-6 * sum(masses * abs(excess))])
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
