# Correct custom losses, written as a user would.

# The loss f((y - eta) / unit).
residual_custom <- function(f, first, second, unit = 1) {
  custom_loss(
    function(eta, y) f((y - eta) / unit),
    function(eta, y) -first((y - eta) / unit) / unit,
    function(eta, y) second((y - eta) / unit) / unit^2
  )
}

custom_squared <- function(unit = 1) {
  residual_custom(function(r) r^2 / 2, identity, function(r) 1, unit)
}

custom_huber <- function(unit = 1) {
  residual_custom(
    function(r) ifelse(abs(r) <= 1, r^2 / 2, abs(r) - 0.5), function(r) pmax(-1, pmin(r, 1)),
    function(r) abs(r) <= 1, unit
  )
}

custom_pseudo_huber <- function(unit = 1) {
  residual_custom(
    function(r) sqrt(1 + r^2) - 1, function(r) r / sqrt(1 + r^2), function(r) (1 + r^2)^-1.5, unit
  )
}

custom_log_cosh <- function(unit = 1) {
  residual_custom(function(r) log(cosh(r)), tanh, function(r) 1 - tanh(r)^2, unit)
}

custom_linex <- function(unit = 1) {
  residual_custom(function(r) exp(r) - r - 1, function(r) exp(r) - 1, exp, unit)
}

custom_power <- function(power, unit = 1) {
  residual_custom(
    function(r) abs(r)^power, function(r) power * sign(r) * abs(r)^(power - 1),
    function(r) power * (power - 1) * abs(r)^(power - 2), unit
  )
}

custom_probit <- function(link = "probit") {
  mills <- function(z) exp(stats::dnorm(z, log = TRUE) - stats::pnorm(z, log.p = TRUE))
  custom_loss(
    function(eta, y) -stats::pnorm((2 * y - 1) * eta, log.p = TRUE),
    function(eta, y) -(2 * y - 1) * mills((2 * y - 1) * eta),
    function(eta, y) mills((2 * y - 1) * eta) * ((2 * y - 1) * eta + mills((2 * y - 1) * eta)),
    link = link, label = "probit"
  )
}

custom_cloglog <- function() {
  ratio <- function(eta) exp(eta) / expm1(exp(eta))
  custom_loss(
    function(eta, y) ifelse(y == 1, -log(1 - exp(-exp(eta))), exp(eta)),
    function(eta, y) ifelse(y == 1, -ratio(eta), exp(eta)),
    function(eta, y) ifelse(y == 1, ratio(eta) * (exp(eta) + ratio(eta) - 1), exp(eta)),
    link = "cloglog"
  )
}

custom_squared_hinge <- function() {
  custom_loss(
    function(eta, y) pmax(1 - (2 * y - 1) * eta, 0)^2,
    function(eta, y) -2 * (2 * y - 1) * pmax(1 - (2 * y - 1) * eta, 0),
    function(eta, y) 2 * ((2 * y - 1) * eta < 1)
  )
}

# Without the term in y alone, most values are negative.
custom_poisson <- function(link = "log") {
  custom_loss(
    function(eta, y) exp(eta) - y * eta, function(eta, y) exp(eta) - y, function(eta, y) exp(eta),
    link = link
  )
}

# It is defined for eta > 0 only.
custom_inverse_gamma <- function() {
  custom_loss(
    function(eta, y) y * eta - log(y * eta) - 1, function(eta, y) y - 1 / eta,
    function(eta, y) 1 / eta^2,
    link = "inverse"
  )
}
