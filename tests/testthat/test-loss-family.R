test_that("a matching family, its function or its name is the built-in loss", {
  matches <- list(
    squared = list(gaussian(), gaussian, "gaussian", quasi(), quasi),
    logistic = list(binomial(), binomial, "binomial", quasibinomial(), quasi("logit", "mu(1-mu)")),
    poisson = list(poisson(), poisson, quasipoisson(), quasi("log", "mu"), loss_tweedie(1)),
    gamma = list(Gamma("log"), quasi("log", "mu^2"), loss_tweedie(2))
  )
  for (name in names(matches)) {
    for (family in matches[[name]]) expect_identical(check_loss(family), check_loss(name))
  }
  expect_equal(
    coef(lrisk_fit(am ~ wt, mtcars, uniform(), binomial)), coef(glm(am ~ wt, binomial, mtcars)),
    tolerance = 1e-6
  )
})

test_that("a family's parameter is read in full", {
  skip_if_not_installed("MASS")
  skip_if_not_installed("statmod")
  for (theta in c(1e-5, 1.23456789, 1e9)) {
    expect_equal(check_loss(MASS::negative.binomial(theta))$parameter, theta, tolerance = 1e-12)
  }
  expect_identical(check_loss(statmod::tweedie(1.3, 0)), loss_tweedie(1.3))
  expect_identical(check_loss(statmod::tweedie(2, 0)), check_loss("gamma"))
  expect_identical(check_loss(statmod::tweedie(0, 1)), check_loss("squared"))
  expect_bad_argument(check_loss(MASS::negative.binomial), "theta")
})

test_that("any other link or family points to custom_loss()", {
  skip_if_not_installed("MASS")
  skip_if_not_installed("statmod")
  others <- list(
    Gamma(), Gamma, binomial("probit"), gaussian("log"), poisson("sqrt"), inverse.gaussian(),
    quasi("log", "mu^3"), statmod::tweedie(3, 0), statmod::tweedie(1.5), statmod::tweedie(0, 0),
    MASS::negative.binomial(2, "sqrt"), structure(list(), class = "family")
  )
  for (family in others) {
    expect_error(lrisk_fit(dist ~ speed, cars, loss = family), "custom_loss",
                 class = "lrisk_unsupported")
  }
})

test_that("mgcv's families match only if their parameter is fixed", {
  skip_if_not_installed("mgcv")
  expect_identical(check_loss(mgcv::Tweedie(1.4)), loss_tweedie(1.4))
  expect_identical(check_loss(mgcv::negbin(3)), loss_negbin(3))
  others <- list(mgcv::nb(), mgcv::nb, mgcv::tw(), mgcv::negbin(c(1, 3)), mgcv::multinom(2))
  for (family in others) {
    expect_error(check_loss(family), "custom_loss", class = "lrisk_unsupported")
  }
})

test_that("a stray `family` is sent to `loss`", {
  expect_bad_argument(lrisk_fit(am ~ wt, mtcars, family = binomial), "`loss`, which takes a family")
})
