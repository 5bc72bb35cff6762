#' Losses
#'
#' The `loss` argument of [lrisk_fit()] takes one of the names below, or the result of
#' `loss_quantile()` or `loss_huber()`.
#'
#' With `e` the linear predictor and `r` the residual `y - e`:
#'
#' | Loss | Value | Response |
#' |---|---|---|
#' | `"squared"` | `r^2 / 2` | numbers |
#' | `"absolute"` | `abs(r)` | numbers |
#' | `loss_quantile(tau)` | `(tau - (r < 0)) * r` | numbers |
#' | `loss_huber(delta)` | `r^2 / 2` up to `delta`, then `delta * (abs(r) - delta / 2)` | numbers |
#' | `"logistic"` | `log(1 + exp(e)) - y * e` | two classes; the second is `y = 1` |
#' | `"multinomial"` | `log(sum(exp(e))) - e[y]` | two or more classes |
#' | `"poisson"` | half the unit deviance, `y * log(y) - y * e - y + exp(e)` | counts |
#'
#' A multinomial model has one column of coefficients for each class, and its unpenalised rows sum
#' to zero.
#'
#' @param tau A number strictly between 0 and 1: the quantile of the response to model.
#' @param delta A positive number, in the units of the response: the residual at which the loss
#'   turns from quadratic to linear.
#' @param x A loss.
#' @param ... Unused.
#' @return An object of class `lrisk_loss`.
#' @examples
#' lrisk_fit(dist ~ speed, cars, spectrum = uniform(), loss = loss_quantile(0.75))
#' lrisk_fit(dist ~ speed, cars, spectrum = extremile(2), loss = loss_huber(10))
#' @name losses
NULL

#' @rdname losses
#' @export
loss_quantile <- function(tau = 0.5) {
  new_loss("quantile", check_number(tau, "tau", 0, 1, open = TRUE))
}

#' @rdname losses
#' @export
loss_huber <- function(delta = 1) {
  new_loss("huber", check_number(delta, "delta", 0, open = TRUE))
}

#' @rdname losses
#' @export
format.lrisk_loss <- function(x, ...) {
  if (x$parameter > 0) sprintf("%s(%.15g)", x$name, x$parameter) else x$name
}

#' @rdname losses
#' @export
print.lrisk_loss <- function(x, ...) {
  cat("Loss: ", format(x), "\n", sep = "")
  invisible(x)
}

new_loss <- function(name, parameter = 0) {
  loss <- list(name = name, parameter = parameter)
  class(loss) <- "lrisk_loss"
  loss
}

# NULL stays NULL: the response then picks the loss.
check_loss <- function(loss) {
  if (is.null(loss) || inherits(loss, "lrisk_loss")) {
    return(loss)
  }
  named <- c("squared", "absolute", "logistic", "multinomial", "poisson")
  if (!is.character(loss) || length(loss) != 1L || !loss %in% named) {
    abort_argument(
      "`loss` must be ", paste0("\"", named, "\", ", collapse = ""),
      "loss_quantile(tau) or loss_huber(delta), not ", describe_value(loss), "."
    )
  }
  new_loss(loss)
}

is_class_loss <- function(loss) {
  loss$name %in% c("logistic", "multinomial")
}

# From the linear predictor to the scale of the response.
inverse_link <- function(loss, eta) {
  switch(loss$name,
    logistic = 1 / (1 + exp(-eta)),
    poisson = exp(eta),
    multinomial = {
      odds <- exp(eta - eta[cbind(seq_len(nrow(eta)), max.col(eta, "first"))])
      odds / rowSums(odds)
    },
    eta
  )
}
