skip_if_not_installed("MASS")
skip_if_not_installed("statmod")

rows <- amount_rows()

# Each case has the loss's `value` as a function of eta, written without the package.
deviance_case <- function(loss, family, response) {
  y <- rows[[response]]
  list(
    loss = loss, family = family, formula = reformulate("a", response), y = y, inverse = exp,
    value = function(eta) family$dev.resids(y, exp(eta), 1) / 2
  )
}
cases <- list(
  gamma = deviance_case("gamma", Gamma("log"), "amount"),
  tweedie = deviance_case(loss_tweedie(1.4), statmod::tweedie(1.4, 0), "claim"),
  negbin = deviance_case(loss_negbin(2.5), MASS::negative.binomial(2.5), "count"),
  expectile = list(
    loss = loss_expectile(0.8), formula = y ~ a, y = rows$y, inverse = identity,
    value = function(eta) abs(0.8 - (rows$y < eta)) * (rows$y - eta)^2
  )
)
x <- cbind(1, rows$a)

test_that("a fit of many rows is as precise as glm's", {
  set.seed(1)
  data <- data.frame(a = rnorm(40000))
  data$event <- runif(40000) < pnorm(data$a / 4 - 3.3)
  expected <- coef(glm(event ~ a, binomial, data, epsilon = 1e-14))
  expect_equal(coef(lrisk_fit(event ~ a, data, uniform())), expected, tolerance = 1e-7)
})

test_that("with uniform() the deviance losses give glm's fit of real data", {
  claims <- Claims ~ District + Group + Age + offset(log(Holders))
  models <- list(
    list(Volume ~ log(Girth) + log(Height), trees, Gamma("log")),
    list(Volume ~ 0 + Girth, trees, Gamma("log")),
    list(Days ~ Eth * Sex + Age + Lrn, MASS::quine, MASS::negative.binomial(1.3)),
    list(Days ~ Eth * Sex + Age + Lrn, MASS::quine, statmod::tweedie(1.9, 0)),
    list(claims, MASS::Insurance, statmod::tweedie(1.2, 0)),
    list(claims, MASS::Insurance, MASS::negative.binomial(50))
  )
  for (model in models) {
    fit <- expect_silent(lrisk_fit(model[[1]], model[[2]], uniform(), model[[3]]))
    reference <- tight_glm(model[[1]], model[[3]], model[[2]])
    expect_lt(max(abs(coef(fit) - coef(reference))), 1e-6)
    expect_equal(fitted(fit), fitted(reference), tolerance = 1e-6)
    expect_equal(fit$objective, deviance(reference) / 2 / nobs(reference))
  }
})

test_that("with uniform() the expectile loss gives iterated weighted least squares", {
  for (tau in c(0.05, 0.5, 0.9)) {
    reference <- lm(dist ~ speed, cars)
    for (step in 1:20) {
      reference <- lm(dist ~ speed, cars, weights = abs(tau - (residuals(reference) < 0)))
    }
    fit <- lrisk_fit(dist ~ speed, cars, uniform(), loss_expectile(tau))
    expect_equal(coef(fit), coef(reference), tolerance = 1e-6)
  }
})

for (name in names(cases)) {
  case <- cases[[name]]
  fit_case <- function(spectrum = extremile(2), ...) {
    lrisk_fit(case$formula, rows, spectrum, case$loss, ...)
  }

  test_that(paste(name, "has its values, and the optimum by row and by group"), {
    fit <- expect_silent(fit_case())
    expect_equal(unname(residuals(fit, "loss")), case$value(drop(x %*% coef(fit))))
    expect_equal(fit$objective, optim_extremile(x, case$value, c(1, 1)), tolerance = 1e-7)
    grouped <- lrisk_fit(case$formula, rows, extremile(2), case$loss, groups = site)
    optimum <- optim_extremile(x, case$value, c(1, 1), rows$site)
    expect_equal(grouped$objective, optimum, tolerance = 1e-7)
  })

  test_that(paste(name, "has the sandwich's errors and intervals"), {
    fit <- fit_case(uniform())
    covariance <- observed_sandwich(x, drop(x %*% coef(fit)), case$value)
    expect_covariance(vcov(fit), covariance, 1e-5)
    half <- qnorm(0.975) * sqrt(sum(covariance))
    expect_equal(
      c(predict(fit, data.frame(a = 1), interval = "confidence")),
      case$inverse(sum(coef(fit)) + c(0, -half, half)), tolerance = 1e-6
    )
    skip_if_not_installed("broom")
    expect_equal(broom::tidy(fit)$std.error, sqrt(diag(covariance)), tolerance = 1e-5)
    expect_equal(unname(broom::augment(fit)$.fitted), case$inverse(drop(x %*% coef(fit))))
    expect_match(broom::glance(fit)$loss, name)
  })

  test_that(paste(name, "works in paths and cross-validation"), {
    path <- lrisk_path(case$formula, rows, extremile(2), loss = case$loss, l1_ratio = 1,
                       nlambda = 4)
    slopes <- vapply(path$points$lambda, function(lambda) {
      fit <- fit_case(lambda = lambda, l1_ratio = 1)
      expect_equal(coef(lrisk_extract(path, lambda = lambda)), coef(fit), tolerance = 1e-4)
      coef(fit)[["a"]]
    }, 0)
    expect_identical(slopes != 0, c(FALSE, TRUE, TRUE, TRUE))
    expect_cv_as_refits(case$formula, rows, case$loss, case$value)
  })

  test_that(paste(name, "works with every first-order solver"), {
    optimum <- fit_case()$objective
    set.seed(1)
    for (solver in names(first_order_solvers)) {
      fit <- expect_silent(fit_case(solver = solver, control = list(tol = 1e-3)))
      expect_gte(fit$objective, optimum * (1 - 1e-8))
      expect_lte(fit$objective * (1 - fit$gap), optimum * (1 + 1e-8))
    }
  })
}

test_that("each gives the local fit on shards", {
  shards <- as_shards(local_cluster(), rows[order(rows$claim), ])
  for (case in cases) {
    expect_as_local(case$formula, shards, rows, superquantile(0.8), case$loss)
  }
})

test_that("emmeans takes the deviance losses back to the response as for a glm", {
  skip_if_not_installed("emmeans")
  for (case in cases[c("gamma", "tweedie", "negbin")]) {
    formula <- update(case$formula, ~ . + f)
    fit <- lrisk_fit(formula, rows, uniform(), case$loss)
    # emmeans does not know statmod's name for the link.
    case$family$link <- "log"
    expect_emmeans_as_glm(fit, tight_glm(formula, case$family, rows), rows)
  }
})

test_that("the response's units do not matter", {
  for (unit in c(1e8, 1e-8)) {
    for (name in names(cases)) {
      case <- cases[[name]]
      # theta is in the units of the response.
      loss <- if (name == "negbin") loss_negbin(2.5 * unit) else case$loss
      scaled <- expect_silent(lrisk_fit_xy(rows$a, case$y * unit, extremile(3), loss))
      plain <- lrisk_fit_xy(rows$a, case$y, extremile(3), case$loss)
      expect_equal(fitted(scaled) / unit, fitted(plain), tolerance = 1e-6)
      expect_equal(standard_errors(scaled) / if (name == "expectile") unit else 1,
                   standard_errors(plain), tolerance = 1e-4)
    }
  }
})

test_that("a response outside the support is refused, unless its row has no weight", {
  outside <- list(
    list("gamma", 0, "row 3.*positive.*loss_tweedie"), list("gamma", -1, "row 3.*positive"),
    list(loss_tweedie(), -1, "row 3.*negative"), list(loss_negbin(2), -1, "row 3.*negative")
  )
  for (case in outside) {
    bad <- transform(cars, dist = replace(dist, 3L, case[[2]]), w = seq_along(dist) != 3L)
    expect_bad_data(lrisk_fit(dist ~ speed, bad, loss = case[[1]]), case[[3]])
    fit <- lrisk_fit(dist ~ speed, bad, extremile(2), case[[1]], weights = w)
    expect_equal(coef(fit), coef(lrisk_fit(dist ~ speed, cars[-3L, ], extremile(2), case[[1]])))
    expect_identical(which(is.na(unname(residuals(fit, "loss")))), 3L)
    expect_bad_data(lrisk_compare(fit, newdata = bad, spectrum = uniform()), case[[3]])
    expect_equal(predict(fit, bad), fitted(fit))
  }
})

test_that("the parameters are checked", {
  expect_bad_argument(loss_tweedie(3), "between 1 and 2")
  expect_bad_argument(loss_negbin(), "glm.nb")
  expect_bad_argument(loss_negbin(0), "above 0")
  expect_bad_argument(loss_expectile(1), "strictly between")
})
