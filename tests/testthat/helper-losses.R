# What every loss must do, whether built in or custom.

tight_glm <- function(formula, family, data) {
  stats::glm(formula, family, data, control = stats::glm.control(1e-15, 200L))
}

# The sandwich of a fit under uniform(), from differences of `value`, a function of eta.
observed_sandwich <- function(x, eta, value, step = 1e-4) {
  slopes <- (value(eta + step) - value(eta - step)) / (2 * step)
  curvatures <- (value(eta + step) - 2 * value(eta) + value(eta - step)) / step^2
  bread <- solve(crossprod(x, curvatures * x))
  bread %*% crossprod(slopes * x) %*% bread
}

# Rows with a positive `amount`, and a `claim` that is often 0.
amount_rows <- function(n = 200L) {
  data <- simulated_rows(n)
  data$amount <- exp(1 + data$a / 2) * stats::rgamma(n, 3, 3)
  data$claim <- data$amount * stats::rbinom(n, 1L, 0.7)
  data$site <- rep_len(1:20, n)
  data$f <- factor(rep_len(c("p", "q", "r"), n))
  data
}

# The least extremile(2) of the losses `value(eta)`, or of their means by group, by optim().
optim_extremile <- function(x, value, start, groups = seq_len(nrow(x))) {
  objective <- function(b) {
    losses <- sort(tapply(value(drop(x %*% b)), groups, mean), na.last = TRUE)
    sum(diff(seq(0, 1, length.out = length(losses) + 1L)^2) * losses)
  }
  stats::optim(start, objective, control = list(reltol = 1e-13, maxit = 2000L))$value
}

# The fit's emmeans on the scale of the response are those of a glm with the same covariance.
expect_emmeans_as_glm <- function(fit, reference, data) {
  means <- function(model, ...) {
    as.data.frame(summary(emmeans::emmeans(model, "f", type = "response", data = data, ...)))
  }
  own <- means(fit)
  other <- means(reference, vcov. = stats::vcov(fit), df = Inf)
  testthat::expect_equal(as.list(own)[names(own)], as.list(other)[names(other)], tolerance = 1e-6)
}

# Cross-validation scores each row by the `value` of a fit that has not seen it.
expect_cv_as_refits <- function(formula, data, loss, value) {
  folds <- rep_len(1:2, nrow(data))
  cv <- lrisk_cv(formula, data, extremile(2), 0.1, uniform(), folds, loss = loss)
  eta <- numeric(nrow(data))
  for (k in 1:2) {
    fit <- lrisk_fit(formula, data[folds != k, ], extremile(2), loss, lambda = 0.1)
    eta[folds == k] <- stats::predict(fit, data[folds == k, ], "link")
  }
  testthat::expect_equal(cv$points$estimate, mean(value(eta)), tolerance = 1e-5)
}
