test_that("with uniform() emmeans() gives what it gives for glm()", {
  skip_if_not_installed("emmeans")
  skip_if_not_installed("sandwich")
  d <- transform(warpbreaks, x = cos(1:54), hours = 1 + 1:54 %% 3, late = 1:54 %% 2 == 0)
  d$wool <- as.character(d$wool)
  cases <- list(
    list(breaks ~ wool * tension + late, "squared", gaussian(), d),
    list(breaks ~ wool * tension, "squared", gaussian(), d[-(1:9), ]),
    list(breaks ~ tension + poly(x, 2) + offset(log(hours)), "poisson", poisson(), d),
    list(late ~ tension + x, "logistic", binomial(), d)
  )
  for (case in cases) {
    fit <- lrisk_fit(case[[1]], case[[4]], uniform(), case[[2]])
    peer <- glm(case[[1]], case[[3]], case[[4]], control = list(epsilon = 1e-10))
    means <- function(model, ...) {
      grid <- suppressMessages(emmeans::emmeans(model, "tension", data = case[[4]], ...))
      as.data.frame(summary(grid, type = "response"))[1:3]
    }
    expect_equal(means(fit), means(peer, vcov. = sandwich::sandwich(peer)), tolerance = 1e-6)
  }
})

test_that("emmeans() takes stored rows, classes and shortfalls", {
  skip_if_not_installed("emmeans")
  new <- data.frame(Sepal.Width = c(2.5, 3.5))
  classes <- lrisk_fit(Species ~ Sepal.Width, iris, esrm(0.5))
  suppressWarnings(classes = "lrisk_thin_tail", {
    means <- summary(emmeans::emmeans(classes, ~ Sepal.Width * Species, at = as.list(new)))
    predicted <- predict(classes, new, se.fit = TRUE)
  })
  expect_equal(means$emmean, c(predicted$fit))
  expect_equal(means$SE, c(predicted$se.fit))

  top <- local({
    gone <- ChickWeight
    lrisk_shortfall(weight ~ Time + Diet, gone, 0.8)
  })
  means <- summary(emmeans::emmeans(top, "Diet", at = list(Time = 9)))
  expect_equal(means$emmean, unname(predict(top, data.frame(Time = 9, Diet = factor(1:4)))))
  k <- 2
  fit <- lrisk_fit(weight ~ poly(Time, k) + Diet, ChickWeight, esrm(1))
  means <- summary(emmeans::emmeans(fit, "Diet", at = list(Time = 9)))
  expect_equal(means$emmean, unname(predict(fit, data.frame(Time = 9, Diet = factor(1:4)))))
})

test_that("emmeans() passes its arguments to a covariance function, and takes a bootstrap", {
  skip_if_not_installed("emmeans")
  skip_if_not_installed("sandwich")
  fit <- lrisk_fit(weight ~ Time + Diet, ChickWeight, uniform())
  errors <- function(...) marginal_means(fit, "Diet", ...)[, "se"]
  clustered <- errors(vcov. = sandwich::vcovCL, cluster = ChickWeight$Chick)
  expect_equal(clustered[1:2], c(5.45, 9.48), tolerance = 1e-3)
  expect_equal(errors(vcov. = sandwich::vcovCL, cluster = ~Chick), clustered)
  expect_equal(
    errors(vcov. = sandwich::NeweyWest, lag = 3, adjust = "sidak", level = 0.9),
    errors(vcov. = sandwich::NeweyWest(fit, lag = 3))
  )
  for (plain in list(vcov, sandwich::vcovHC)) {
    expect_equal(errors(vcov. = plain, level = 0.9), errors())
  }
  expect_equal(errors(vcov = 4 * vcov(fit)), 2 * errors())
  expect_equal(errors(vcov. = function(x, ...) vcov(x, ...), level = 0.9, infer = TRUE), errors())
  boot <- withr::with_seed(1, lrisk_boot(fit, 10))
  expect_equal(errors(vcov. = boot), errors(vcov. = vcov(boot)))
  expect_equal(errors(vcov. = vcov(fit)[5:1, 5:1]), errors())
})

test_that("proportional means weigh cells by the prior weights", {
  skip_if_not_installed("emmeans")
  d <- panel_data()
  # A level that only rows of weight zero have is not in the model.
  d$w[d$f == "c"] <- 0
  fit <- lrisk_fit(y ~ f + g, d, esrm(1), weights = w)
  cells <- matrix(predict(fit, expand.grid(f = c("a", "b"), g = c("u", "v"))), 2)
  expected <- drop(cells %*% proportions(tapply(d$w, d$g, sum)))
  expect_equal(marginal_means(fit, "f", weights = "proportional")[, "estimate"], expected)
})

test_that("prior weights reach a user's `data` as they do for lm()", {
  skip_if_not_installed("emmeans")
  d <- panel_data()
  means <- function(model) marginal_means(model, "f", weights = "proportional", data = d)[, 1]
  fit <- lrisk_fit(y ~ f + g + log(x), d, uniform(), weights = w)
  expect_equal(means(fit), means(lm(y ~ f + g + log(x), d, weights = w)))
})

test_that("an `offset` argument counts as it does for glm()", {
  skip_if_not_installed("emmeans")
  d <- panel_data()
  fit <- lrisk_fit(count ~ f + z, d, uniform(), "poisson", offset = log(hours))
  peer <- glm(count ~ f + z, poisson, d, offset = log(hours))
  expect_equal(marginal_means(fit, "f")[, 1], marginal_means(peer, "f")[, 1], tolerance = 1e-6)
})

test_that("emmeans() of classes is that of multinom()", {
  skip_if_not_installed("emmeans")
  skip_if_not_installed("nnet")
  d <- panel_data()
  d$h <- gl(3, 1, 96)
  fit <- lrisk_fit(f ~ g + h + z, d, uniform())
  peer <- nnet::multinom(f ~ g + h + z, d, trace = FALSE, reltol = 1e-14, Hess = TRUE)
  # The peer's covariance, for coefficients that sum to zero over the classes.
  centring <- (diag(3) - 1 / 3)[, -1] %x% diag(5)
  covariance <- centring %*% vcov(peer) %*% t(centring)
  cases <- list(
    list(), list(nuisance = "h"), list(mode = "latent"), list(mode = "latent", nuisance = "h")
  )
  for (case in cases) {
    means <- function(model, ...) do.call(marginal_means, c(list(model, ~ f | g, ...), case))
    expect_equal(means(fit, vcov. = covariance), means(peer, data = d), tolerance = 1e-4)
  }
  all <- marginal_means(fit, ~ f | g)
  expect_equal(marginal_means(fit, ~ f | g, at = list(f = c("a", "c"))), all[-c(2, 5), ])
  expect_error(emmeans::emmeans(fit, "f", mode = "link"), "latent", class = "lrisk_bad_argument")

  aliased <- lrisk_fit(f ~ g * h, d[d$g != "v" | d$h != "3", ], uniform())
  cells <- suppressMessages(summary(emmeans::emmeans(aliased, ~ f | g * h, nesting = NULL)))
  expect_identical(is.na(cells$emmean), cells$g == "v" & cells$h == "3")
  expect_equal(sum(cells$emmean, na.rm = TRUE), 5)
})

test_that("each fit of a loop has its own transformation of the response", {
  skip_if_not_installed("emmeans")
  fits <- list()
  k <- 2
  forms <- list(log(breaks) ~ wool, sqrt(breaks) ~ wool, breaks ~ wool, log(breaks + k) ~ wool)
  for (form in forms) {
    fit <- lrisk_fit(form, warpbreaks, uniform())
    fits <- c(fits, list(fit, lrisk_shortfall(form, warpbreaks, 0.5)))
  }
  local_workspace("form", 1 / breaks ~ wool)
  local_workspace("k", 100)
  inverses <- rep(list(exp, function(x) x^2, identity, function(x) exp(x) - 2), each = 2)
  for (i in seq_along(fits)) {
    expected <- inverses[[i]](unname(predict(fits[[i]], data.frame(wool = c("A", "B")))))
    expect_equal(marginal_means(fits[[i]], "wool", type = "response")[, "estimate"], expected)
  }
})

test_that("emmeans() takes dates, times, durations, ordered factors and scaled columns", {
  skip_if_not_installed("emmeans")
  d <- panel_data()
  columns <- list(
    as.Date("2020-01-01") + round(100 * d$x), as.POSIXct("2020-01-01", tz = "UTC") + 1e6 * d$x,
    as.difftime(d$x, units = "days"), ordered(d$site %% 3), scale(d$x)
  )
  for (column in columns) {
    d$when <- column
    expected <- marginal_means(lm(y ~ f + when, d), "f")[, 1]
    expect_equal(marginal_means(lrisk_fit(y ~ f + when, d, uniform()), "f")[, 1], expected)
  }
  d$when <- columns[[1]]
  fit <- lrisk_fit(y ~ f + when, d, esrm(1))
  new <- data.frame(f = c("a", "b", "c"), when = as.Date("2020-06-01"))
  means <- marginal_means(fit, "f", at = list(when = new$when[1]))
  expect_equal(means[, 1], unname(predict(fit, new)))
})
