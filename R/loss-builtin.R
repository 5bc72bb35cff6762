#' Loss functions
#'
#' The `loss` argument of [lrisk_fit()] takes one of the names or objects below, a matching
#' [family], or a [custom_loss()].
#'
#' In the table, `e` is the linear predictor and `r` is the residual `y - e`.
#'
#' | Loss | Value | Response |
#' |---|---|---|
#' | `"squared"` | `r^2 / 2` | numbers |
#' | `"absolute"` | `abs(r)` | numbers |
#' | `loss_quantile(tau)` | `(tau - (r < 0)) * r` | numbers |
#' | `loss_expectile(tau)` | `abs(tau - (r < 0)) * r^2` | numbers |
#' | `loss_huber(delta)` | `r^2 / 2` up to `delta`, then `delta * (abs(r) - delta / 2)` | numbers |
#' | `"logistic"` | `log(1 + exp(e)) - y * e` | two classes; the second is `y = 1` |
#' | `"multinomial"` | `log(sum(exp(e))) - e[y]` | two or more classes |
#' | `"poisson"` | half the unit deviance | counts |
#' | `loss_negbin(theta)` | half the unit deviance | counts |
#' | `loss_tweedie(power)` | half the unit deviance | amounts that may be 0 |
#' | `"gamma"` | half the unit deviance | positive amounts |
#'
#' The last four use the log link, so the prediction is `exp(e)`. It estimates the conditional mean
#' only under `uniform()`; see "Interpreting the coefficients" in [lrisk_fit()]. Likewise the
#' quantile and expectile losses estimate that quantile or expectile only under `uniform()`. A
#' multinomial model has a column of coefficients for each class, and the coefficients of an
#' unpenalised predictor sum to zero over the classes.
#'
#' The matching families are `gaussian()`, `binomial()`, `poisson()`, `Gamma("log")`, their quasi
#' forms, `MASS::negative.binomial(theta)` and `statmod::tweedie(power, link.power = 0)`. Any other
#' link or family needs [custom_loss()]. `"gaussian"` and `"binomial"` are synonyms of `"squared"`
#' and `"logistic"`.
#'
#' @param tau A number strictly between 0 and 1: the quantile or expectile of the response to model.
#' @param delta A positive number, in the units of the response: the residual at which the loss
#'   turns from quadratic to linear.
#' @param power A number between 1 (Poisson) and 2 (gamma): the variance grows as this power of the
#'   mean.
#' @param theta A positive number: the variance is `mean + mean^2 / theta`. It is not estimated;
#'   `MASS::glm.nb()` gives a value.
#' @param x A loss.
#' @param ... Unused.
#' @return An object of class `lrisk_loss`.
#' @seealso [custom_loss()], [spectra] and `vignette("lrisk", package = "lrisk")`.
#' @examples
#' lrisk_fit(dist ~ speed, cars, spectrum = uniform(), loss = loss_quantile(0.75))
#' lrisk_fit(dist ~ speed, cars, spectrum = extremile(2), loss = loss_huber(10))
#' lrisk_fit(stations ~ mag, quakes, loss = loss_negbin(20))
#' lrisk_fit(Volume ~ log(Girth), trees, superquantile(0.5), loss = Gamma("log"))
#' @name losses
NULL

# The losses without a parameter, which users name by a string.
named_losses <- list(
  squared = function() new_loss("squared"),
  absolute = function() new_loss("absolute"),
  logistic = function() new_loss("logistic", link = "logit", support = "binary"),
  multinomial = function() new_loss("multinomial", link = "softmax", support = "classes"),
  poisson = function() new_loss("poisson", link = "log", support = "nonnegative"),
  gamma = function() new_loss("gamma", link = "log", support = "positive")
)

#' @rdname losses
#' @export
loss_quantile <- function(tau = 0.5) {
  new_loss("quantile", check_number(tau, "tau", 0, 1, open = TRUE))
}

#' @rdname losses
#' @export
loss_expectile <- function(tau = 0.5) {
  new_loss("expectile", check_number(tau, "tau", 0, 1, open = TRUE))
}

#' @rdname losses
#' @export
loss_huber <- function(delta = 1) {
  new_loss("huber", check_number(delta, "delta", 0, open = TRUE))
}

#' @rdname losses
#' @export
loss_tweedie <- function(power = 1.5) {
  power <- check_number(power, "power", 1, 2)
  if (power %in% 1:2) {
    return(check_loss(c("poisson", "gamma")[power]))
  }
  new_loss("tweedie", power, link = "log", support = "nonnegative")
}

#' @rdname losses
#' @export
loss_negbin <- function(theta) {
  if (missing(theta)) abort_argument("`theta` is missing. MASS::glm.nb() estimates it.")
  theta <- check_number(theta, "theta", 0, open = TRUE)
  new_loss("negbin", theta, link = "log", support = "nonnegative")
}

# The loss that a response gets if none is named.
default_loss <- function(classes) {
  check_loss(c("squared", "logistic", "multinomial")[min(max(length(classes), 1L), 3L)])
}

# The names under which glm() and glmnet know some of them.
loss_aliases <- c(gaussian = "squared", binomial = "logistic")

# For a zero under a loss that needs a positive response.
zeros_advice <- " For amounts with zeros, use loss_tweedie()."

# The loss with the variance function of a family, or NULL. The parameters are read from that
# function, since a family's name holds them rounded.
variance_loss <- function(family) {
  name <- if (family$family == "quasi") toString(family$varfun) else family$family
  switch(sub("^quasi|[(][0-9.e+-]*[)]$", "", name),
    gaussian = ,
    constant = "squared",
    binomial = ,
    "mu(1-mu)" = "logistic",
    poisson = ,
    mu = "poisson",
    Gamma = ,
    "mu^2" = "gamma",
    Tweedie = power_loss(signif(log2(family$variance(2)), 14L)),
    "Negative Binomial" = loss_negbin(signif(2^80 / (family$variance(2^40) - 2^40), 14L))
  )
}

# The loss whose variance is this power of the mean, or NULL.
power_loss <- function(power) {
  if (power == 0) "squared" else if (power >= 1 && power <= 2) loss_tweedie(power)
}
