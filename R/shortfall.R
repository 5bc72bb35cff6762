#' Regression for the expected shortfall of the response
#'
#' Models the mean of the response beyond its `p`-quantile, given the predictors: its superquantile,
#' or expected shortfall. The line runs through one tail of the data. [lrisk_fit()] answers another
#' question: it minimises the superquantile of the *losses*, so large errors of either sign count.
#'
#' `"two_step"` fits the `p`-quantile \eqn{q(x)}, and then least squares to the *adjusted response*
#' \eqn{q + (y - q)_+ / (1 - p)}. It stays right when the spread of the response changes with the
#' predictors, provided that both the quantile and the shortfall are linear in the model's columns.
#'
#' With `link = "log"` their logarithms are linear instead. Both are then positive, the coefficients
#' are log ratios, and `offset(log(exposure))` makes both proportional to the exposure. The first
#' step fits `log(y)`, with zeros put below every other value, and the second is a gamma regression.
#' A quantile that comes out below the least positive response lies among the zeros, and is 0.
#'
#' `"rockafellar"` picks the slopes that minimise a deviation of the residuals: the average of their
#' superquantiles at the levels from `p` to 1, less their mean. The intercept is their
#' `p`-superquantile. This estimates the shortfall only if the errors do not depend on the
#' predictors. It takes no log link, penalty or smooth term.
#'
#' A penalty is that of [lrisk_fit()] on the second step. The first gets the same, times `1 - p`
#' over the response's mean excess beyond its quantile, which shrinks both steps alike. [lrisk_cv()]
#' chooses `lambda`; far in the tail, a model may need that to beat a constant.
#'
#' The two steps are fitted apart, so in places the shortfall may come out milder than its own
#' quantile, which cannot be right. A warning of class `lrisk_crossing` says how often.
#'
#' @section Standard errors:
#' The second step does not depend on the first to first order, so the methods of [lrisk_inference]
#' apply to it, with their corrections and score tests. Under `"rockafellar"` the tests are Wald's,
#' from a plain sandwich. Weights are sampling weights. Standard errors need about 10 rows in the
#' tail for each coefficient; with fewer there is a warning of class `lrisk_thin_tail`, and with at
#' most one they are `NA`.
#'
#' @inheritParams lrisk_fit
#' @param p A number strictly between 0 and 1: the level of the quantile at which the tail begins.
#'   The top tenth is `p = 0.9`, and the bottom tenth is `p = 0.1, tail = "lower"`. Up to 1,000
#'   numbers give a [model for each][lrisk_shortfall_levels].
#' @param method A string: `"two_step"` or `"rockafellar"`.
#' @param ... Any of `weights`, `subset`, `na.action`, `offset`, `contrasts`, `control`, `lambda`,
#'   `l1_ratio`, `penalty_factor`, `standardize`, `smooth_penalty`, `sparse` and `model`, as for
#'   [lrisk_fit()].
#' @param tail A string: `"upper"` for the mean above the quantile, `"lower"` for that below it.
#' @param link A string: `"identity"`, or `"log"` for the upper tail of a response that is never
#'   negative.
#' @return A list of class `lrisk_shortfall`; see its [methods][lrisk_shortfall_methods]. Its fields
#'   include:
#'   * `coefficients`: a named vector, with `NA` for aliased columns.
#'   * `quantile_coefficients`: those of the first step, or `NULL` for `"rockafellar"`.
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
#' @export
lrisk_shortfall <- function(formula, data, p, method = c("two_step", "rockafellar"), ...,
                            tail = c("upper", "lower"), link = c("identity", "log")) {
  if (missing(p)) abort_argument("`p` is missing. Say where the tail begins, such as `p = 0.9`.")
  target <- check_target(list(p = p, tail = tail, method = method, link = link))
  spec <- passed_spec(
    "lrisk_shortfall", data_kind(data), match.call(), parent.frame(),
    allowed = shortfall_arguments, fixed = list(spectrum = uniform())
  )
  spec$settings <- with_target(spec$settings, target)
  parts <- read_spec(spec)
  parts$origin$call <- spec$caller_call
  fit_model(parts)
}

# What a shortfall takes of the arguments of lrisk_fit().
shortfall_arguments <- c(
  "weights", "subset", "na.action", "offset", "contrasts", "control", "lambda", "l1_ratio",
  "penalty_factor", "standardize", "smooth_penalty", "sparse", "model"
)

# A target says which shortfall is wanted, and how it is fitted. Its `p` may have several levels.
target_fields <- c("p", "tail", "method", "link")

# Enough for a level at every thousandth.
max_levels <- 1000L

check_target <- function(target) {
  levels <- if (is.numeric(target$p) && length(target$p) > 1L) unique(target$p) else list(target$p)
  if (length(levels) > max_levels) {
    abort(
      paste0(
        "`p` has ", count_of(length(levels), "level"), ", past the limit of ",
        format_count(max_levels), ". Each is a model of its own. Is `p` a column of the data?"
      ),
      "lrisk_too_large"
    )
  }
  target <- list(
    p = vapply(levels, check_number, 0, "p", 0, 1, open = TRUE, USE.NAMES = FALSE),
    tail = check_choice(target$tail, "tail", c("upper", "lower")),
    method = check_choice(target$method, "method", c("two_step", "rockafellar")),
    link = check_choice(target$link, "link", c("identity", "log"))
  )
  if (target$link == "log" && target$tail == "lower") {
    abort_unsupported(
      "The log link is for the upper tail. For the lower one, model log(y) with the identity link."
    )
  }
  target
}

# The settings of a shortfall are those of its second step, and its `target`.
with_target <- function(settings, target) {
  # The response may be 0, though the adjusted one is positive.
  log_loss <- new_loss("gamma", link = "log", support = "nonnegative")
  settings$loss <- if (target$link == "log") log_loss else check_loss("squared")
  settings$loss$subject <- if (target$link == "log") "log link" else "shortfall"
  settings$target <- target
  settings
}

is_shortfall <- function(model) {
  inherits(model, "lrisk_shortfall")
}

tail_share <- function(target) {
  if (target$tail == "upper") 1 - target$p else target$p
}

# 1 for an upper tail and -1 for a lower one, which is the upper tail of the negated response.
tail_sign <- function(target) {
  if (target$tail == "upper") 1 else -1
}

# As solve_design(), for a fit or a shortfall.
solve_model <- function(design, settings) {
  if (is.null(settings$target)) {
    solve_design(design, settings)
  } else if (settings$target$method == "two_step") {
    two_step_shortfall(design, settings)
  } else {
    rockafellar_shortfall(design, settings)
  }
}

# A shortfall has the fields of a fit, for its second step, so that it shares a fit's methods.
fit_shortfall <- function(design, settings, origin) {
  target <- settings$target
  if (length(target$p) > 1L) {
    return(fit_levels(design, settings, origin))
  }
  solution <- solve_model(design, settings)
  fit <- unclass(new_fit(design, settings[setting_names], solution, origin))
  is_signed <- any(active_design(design)$y < 0)
  fit <- structure(c(fit, target, list(signed = is_signed)), class = "lrisk_shortfall")
  warn_of_crossing(shortfall_forecast(fit, active_design(design)), fit, "fitted")
  fit
}

# The `quantile` and the `shortfall` of a design's rows, by a shortfall or the solution of one.
shortfall_forecast <- function(model, design) {
  list(
    quantile = forecast_quantile(model, design),
    shortfall = inverse_link(design$loss, estimable_link(design, model))
  )
}

# Under the log link, a quantile below the least positive response lies among the zeros.
forecast_quantile <- function(model, design) {
  eta <- estimable_link(design, model, quantile_coefficients(model))
  rates <- if (is.null(design$offset)) eta else eta - design$offset
  replace(inverse_link(design$loss, eta), which(rates < model$quantile_floor), 0)
}

# Rockafellar's quantile is its shortfall with another intercept.
quantile_coefficients <- function(model) {
  if (!is.null(model$quantile_coefficients)) {
    return(model$quantile_coefficients)
  }
  replace(model$coefficients, 1L, model$coefficients[1L] + model$quantile_shift)
}

# `kind` says which rows these are.
warn_of_crossing <- function(forecast, target, kind) {
  margin <- tail_sign(target) * (forecast$shortfall - forecast$quantile)
  rounding <- 1e-7 * mean(abs(margin), na.rm = TRUE) + 1e-12 * abs(forecast$quantile)
  crossed <- which(margin < -rounding)
  could_take_log <- target$link == "identity" && target$tail == "upper" && !target$signed
  if (length(crossed) > 0L) {
    warn(
      paste0(
        "At p = ", target$p, " the ", kind, " shortfall is milder than its own quantile in ",
        format_count(length(crossed)), " of ", count_of(length(margin), "row"), ", so the model ",
        "does not suit those. Use ",
        if (could_take_log) "`link = \"log\"`, ",
        "a penalty from lrisk_cv(), fewer terms or a wider tail."
      ),
      "lrisk_crossing",
      rows = unname(crossed)
    )
  }
}
