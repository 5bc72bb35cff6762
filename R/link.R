# A link has a `name`, an `inverse` that takes linear predictors to the scale of the response, and
# that inverse's `derivative`.

# The links of make.link() for a probability, and those for other means but the identity.
probability_links <- c("logit", "probit", "cloglog", "cauchit")
mean_links <- c("log", "inverse", "sqrt", "1/mu^2")

softmax <- function(eta) {
  odds <- exp(eta - eta[cbind(seq_len(nrow(eta)), max.col(eta, "first"))])
  odds / rowSums(odds)
}

# make.link() keeps means 2e-16 from their limits, which would spoil responses in small units.
unclamped_links <- list(
  identity = list(inverse = identity, derivative = function(eta) 1),
  logit = list(inverse = function(eta) 1 / (1 + exp(-eta)), derivative = stats::dlogis),
  log = list(inverse = exp, derivative = exp),
  softmax = list(inverse = softmax, derivative = NULL)
)

find_link_function <- function(name) {
  link <- unclamped_links[[name]]
  if (is.null(link)) {
    made <- stats::make.link(name)
    link <- list(inverse = made$linkinv, derivative = made$mu.eta)
  }
  c(list(name = name), link)
}
