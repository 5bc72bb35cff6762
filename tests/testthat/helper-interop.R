# Binds `value` to `name` in the workspace until the calling test ends.
local_workspace <- function(name, value, env = parent.frame()) {
  assign(name, value, globalenv())
  withr::defer(rm(list = name, envir = globalenv()), env)
}

# The estimates and standard errors of emmeans().
marginal_means <- function(fit, ...) {
  means <- summary(suppressMessages(emmeans::emmeans(fit, ...)))
  cbind(estimate = means[[attr(means, "estName")]], se = means$SE)
}

# Twelve sites in each of eight years. The models use neither.
panel_data <- function() {
  withr::local_seed(1)
  d <- expand.grid(site = 1:12, year = 2001:2008)
  d$f <- factor(sample(c("a", "b", "c"), 96, TRUE))
  d$g <- factor(sample(c("u", "v"), 96, TRUE))
  d$x <- stats::runif(96, 1, 3)
  d$z <- stats::rnorm(96)
  d$hours <- stats::runif(96, 1, 2)
  d$w <- stats::runif(96, 0.5, 3)
  eta <- 0.5 * log(d$x) + 0.3 * (d$f == "b") + 0.2 * d$z + stats::rnorm(12, 0, 0.3)[d$site]
  d$y <- eta + stats::rnorm(96)
  d$count <- stats::rpois(96, d$hours * exp(1 + eta))
  d$event <- stats::rbinom(96, 1, stats::plogis(eta - 0.5))
  d
}
