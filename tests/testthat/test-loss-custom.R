rows <- amount_rows()
x <- cbind(1, rows$a)
probit_values <- function(eta) -dbinom(rows$event, 1, pnorm(eta), log = TRUE)

test_that("with uniform() a custom likelihood gives glm's fit", {
  models <- list(
    list(am ~ wt, mtcars, custom_probit(), binomial("probit")),
    list(case ~ spontaneous + induced + age, infert, custom_probit(), binomial("probit")),
    list(event ~ a + offset(b), rows, custom_probit(), binomial("probit")),
    list(case ~ 0 + induced + parity, infert, custom_cloglog(), binomial("cloglog")),
    list(breaks ~ wool * tension, warpbreaks, custom_poisson(), poisson()),
    list(count ~ a + offset(30 + b), rows, custom_poisson(), poisson()),
    list(Volume ~ Girth + Height, trees, custom_inverse_gamma(), Gamma())
  )
  for (model in models) {
    fit <- expect_silent(lrisk_fit(model[[1]], model[[2]], uniform(), model[[3]]))
    reference <- tight_glm(model[[1]], model[[4]], model[[2]])
    expect_lt(max(abs(coef(fit) - coef(reference))), 1e-6)
    expect_equal(fitted(fit), fitted(reference), tolerance = 1e-6)
  }
})

test_that("a custom loss reaches the optimum by row and by group", {
  models <- list(
    list(event ~ a, custom_probit(), probit_values),
    list(count ~ a, custom_poisson(), function(eta) exp(eta) - rows$count * eta)
  )
  for (model in models) {
    fit <- expect_silent(lrisk_fit(model[[1]], rows, extremile(2), model[[2]]))
    expect_equal(fit$objective, optim_extremile(x, model[[3]], c(1, 1)), tolerance = 1e-7)
    fit <- expect_silent(lrisk_fit(model[[1]], rows, extremile(2), model[[2]], groups = site))
    optimum <- optim_extremile(x, model[[3]], c(1, 1), rows$site)
    expect_equal(fit$objective, optimum, tolerance = 1e-7)
  }
})

test_that("a copy of a built-in loss has its fits and covariances", {
  pairs <- list(list(custom_squared(), "squared"), list(custom_huber(), loss_huber(1)))
  for (pair in pairs) {
    for (spectrum in list(uniform(), extremile(3), superquantile(0.8))) {
      for (penalty in list(c(0, 0), c(0.05, 0), c(0.05, 1))) {
        fits <- lapply(pair, function(loss) {
          suppressWarnings(
            lrisk_fit(y ~ a + b, rows, spectrum, loss, penalty[1], penalty[2]), "lrisk_not_unique"
          )
        })
        expect_true(fits[[1]]$converged)
        expect_equal(fits[[1]]$objective, fits[[2]]$objective, tolerance = 1e-8)
      }
    }
    fits <- lapply(pair, function(loss) lrisk_fit(y ~ a + b, rows, extremile(2), loss))
    expect_covariance(vcov(fits[[1]]), vcov(fits[[2]]), 1e-4)
  }
})

test_that("the response's units and origin do not matter", {
  fit <- function(y, loss) expect_silent(lrisk_fit_xy(rows$a, y, extremile(2), loss))
  for (unit in c(1e8, 1e-8)) {
    for (make in list(custom_squared, custom_huber, custom_log_cosh, custom_linex)) {
      expect_equal(coef(fit(rows$y * unit, make(unit))) / unit, coef(fit(rows$y, make())),
                   tolerance = 1e-5)
    }
    gamma <- custom_inverse_gamma()
    expect_equal(coef(fit(rows$amount * unit, gamma)) * unit, coef(fit(rows$amount, gamma)),
                 tolerance = 1e-5)
    # The loss does not state its link.
    counts <- lrisk_fit(count * unit ~ a, rows, uniform(), custom_poisson("identity"))
    expect_equal(coef(counts) - c(log(unit), 0), coef(glm(count ~ a, poisson, rows)),
                 tolerance = 1e-6)
  }
  expect_equal(coef(fit(rows$y + 1e9, custom_squared())) - c(1e9, 0), coef(fit(rows$y, "squared")),
               tolerance = 1e-4)
})

test_that("a constant response and a perfect fit are silent", {
  for (b in list(c(0, 0), c(3, 0), c(1, 2))) {
    fit <- expect_silent(lrisk_fit_xy(rows$a, x %*% b, loss = custom_squared()))
    expect_equal(unname(coef(fit)), b)
  }
})

test_that("many rows, a rare class and threads give glm's fit", {
  set.seed(1)
  many <- data.frame(a = rnorm(40000))
  many$event <- runif(40000) < pnorm(many$a / 4 - 3.3)
  control <- lrisk_control(tol = 1e-12, threads = 2)
  fit <- lrisk_fit(event ~ a, many, uniform(), custom_probit(), control = control)
  expect_equal(coef(fit), coef(tight_glm(event ~ a, binomial("probit"), many)), tolerance = 1e-6)
})

test_that("standard errors are the sandwich's, and reach intervals, broom and emmeans", {
  fit <- lrisk_fit(event ~ a, rows, uniform(), custom_probit())
  covariance <- observed_sandwich(x, drop(x %*% coef(fit)), probit_values)
  expect_covariance(vcov(fit), covariance, 1e-5)
  expect_equal(
    c(predict(fit, data.frame(a = 1), interval = "confidence")),
    pnorm(sum(coef(fit)) + qnorm(0.975) * sqrt(sum(covariance)) * c(0, -1, 1)), tolerance = 1e-6
  )
  skip_if_not_installed("broom")
  expect_equal(broom::tidy(fit)$std.error, sqrt(diag(covariance)), tolerance = 1e-5)
  expect_equal(unname(broom::augment(fit)$.loss), probit_values(drop(x %*% coef(fit))))
  expect_identical(broom::glance(fit)$loss, "probit")
  skip_if_not_installed("emmeans")
  expect_emmeans_as_glm(
    lrisk_fit(event ~ a + f, rows, uniform(), custom_probit()),
    tight_glm(event ~ a + f, binomial("probit"), rows), rows
  )
  expect_emmeans_as_glm(
    lrisk_fit(amount ~ f, rows, uniform(), custom_inverse_gamma()),
    tight_glm(amount ~ f, Gamma(), rows), rows
  )
})

test_that("two classes are coded 0 and 1, whatever the link", {
  rows$answer <- factor(rows$event, labels = c("no", "yes"))
  expected <- coef(tight_glm(event ~ a, binomial("probit"), rows))
  for (link in c("probit", "identity")) {
    for (formula in c(answer ~ a, event ~ a, as.numeric(event) ~ a)) {
      fit <- lrisk_fit(formula, rows, uniform(), custom_probit(link))
      expect_equal(coef(fit), expected, tolerance = 1e-6)
      expect_identical(grepl("probability", printed(fit)), link == "probit")
    }
    expect_bad_data(lrisk_fit(class ~ a, rows, loss = custom_probit(link)), "two levels")
  }
  expect_bad_data(lrisk_fit(count ~ a, rows, loss = custom_probit()), "0 and 1")

  thresholds <- list(
    list(custom_cloglog(), log(log(2))), list(custom_squared_hinge(), 0),
    list(custom_squared(), 0.5)
  )
  for (case in thresholds) {
    fit <- lrisk_fit(answer ~ a, rows, uniform(), case[[1]])
    expect_identical(predict(fit, type = "class") == "yes", fit$linear_predictors > case[[2]])
  }
})

test_that("a custom classifier is not taken to have the loss log(2) at zero", {
  expect_warning(
    fit <- lrisk_fit(event ~ a, rows, superquantile(0.9), custom_squared_hinge()),
    class = "lrisk_collapsed"
  )
  expect_equal(fit$objective, 1, tolerance = 1e-8)
})

test_that("a summary gives no shares of a risk whose losses have both signs", {
  found <- summary(lrisk_fit(count ~ a, rows, extremile(2), custom_poisson()))
  expect_identical(found$rows$share, rep(NA_real_, 5L))
  expect_match(printed(found), "The top 5 rows:", fixed = TRUE)
})

test_that("separation is reported, and names the coefficients that run off", {
  rows$top <- rows$b > 0.9
  models <- list(
    list(a > 0 ~ a, custom_probit(), c("(Intercept)", "a")),
    list(event | top ~ a + top, custom_probit(), "topTRUE"),
    list(event | top ~ a + top, custom_cloglog(), "topTRUE"),
    list(count * (!top) ~ a + top, custom_poisson(), "topTRUE")
  )
  for (model in models) {
    found <- expect_warning(
      lrisk_fit(model[[1]], rows, uniform(), model[[2]]), class = "lrisk_separation"
    )
    expect_identical(found$coefficients, model[[3]])
  }
  expect_silent(lrisk_fit(a > 0 ~ a, rows, uniform(), custom_probit(), lambda = 0.01))
})

test_that("paths and cross-validation take a custom loss", {
  for (l1_ratio in 0:1) {
    path <- lrisk_path(count ~ a, rows, uniform(), loss = custom_poisson(), l1_ratio = l1_ratio,
                       nlambda = 4)
    lambda <- path$points$lambda[3L]
    expect_equal(
      coef(lrisk_extract(path, lambda = lambda)),
      coef(lrisk_fit(count ~ a, rows, uniform(), "poisson", lambda, l1_ratio)), tolerance = 1e-5
    )
  }
  expect_cv_as_refits(event ~ a, rows, custom_probit(), probit_values)
})

test_that("the full-batch solvers take a custom loss, and the stochastic ones refuse it", {
  fit <- function(...) lrisk_fit(count ~ a, rows, extremile(2), custom_poisson(), ...)
  optimum <- fit()$objective
  for (solver in names(first_order_solvers)) {
    if (first_order_solvers[[solver]]$stochastic) {
      expect_error(fit(solver = solver), "custom_loss.*\"lbfgs\"", class = "lrisk_unsupported")
    } else {
      found <- expect_silent(fit(solver = solver, control = list(tol = 1e-4)))
      expect_equal(found$objective, optimum, tolerance = 1e-3)
    }
  }
})

test_that("the bootstrap and shards take a custom loss to a cluster", {
  replicates <- function(loss, ...) {
    set.seed(1)
    vcov(lrisk_boot(lrisk_fit(y ~ a, rows, extremile(2), loss), 10, ...))
  }
  expect_covariance(replicates(custom_huber()), replicates(loss_huber(1)), 1e-3)
  cluster <- local_cluster()
  expect_equal(replicates(custom_huber(), cluster), replicates(custom_huber()))

  # Some shards hold one class only.
  rows$answer <- factor(rows$event, labels = c("no", "yes"))
  shards <- as_shards(cluster, rows[order(rows$event), ])
  expect_as_local(event ~ a, shards, rows, extremile(2), custom_probit())
  expect_as_local(event | b > 0.9 ~ a + I(b > 0.9), shards, rows, uniform(), custom_probit())
  expect_as_local(answer ~ a, shards, rows, extremile(2), custom_squared_hinge())
  expect_as_local(y ~ a + offset(b), shards, rows, superquantile(0.8), custom_linex(3))
  expect_error(lrisk_fit(y ~ a, shards, loss = residual_custom(abs, sign, function(r) 0)), "kink",
               class = "lrisk_bad_loss")
})

test_that("lrisk_compare() tells custom losses apart by what their functions keep", {
  fit <- function(unit, ...) lrisk_fit(y ~ a, rows, loss = custom_log_cosh(unit), ...)
  compare <- function(...) lrisk_compare(..., newdata = rows, spectrum = uniform())
  first <- fit(1)
  expect_equal(compare(first, fit(1, lambda = 1))$risk[1L], mean(log(cosh(residuals(first)))))
  expect_bad_argument(compare(first, fit(2)), "Choose one")
  expect_equal(compare(first, loss = custom_squared())$risk, mean(residuals(first)^2 / 2))
})

test_that("a saved fit is small, and predicts and refits in a fresh process", {
  make <- function(unit) {
    ballast <- numeric(1e6)
    scaled <- function(eta, y) (y - eta) / unit
    loss <- custom_loss(
      function(eta, y) cosh(scaled(eta, y)), function(eta, y) -sinh(scaled(eta, y)) / unit,
      function(eta, y) cosh(scaled(eta, y)) / unit^2
    )
    lrisk_fit(dist ~ speed, cars, extremile(2), loss)
  }
  fit <- make(20)
  use <- function(fit) {
    library(lrisk)
    predicted <- suppressWarnings(predict(fit, cars[1:3, ], se.fit = TRUE), "lrisk_thin_tail")
    list(predicted, coef(update(fit, lambda = 0.01)))
  }
  expected <- use(fit)
  expect_lt(length(serialize(fit, NULL)), 1e5)
  skip_without_child()
  expect_equal(callr::r(use, list(fit)), expected)
})

test_that("the arguments are checked", {
  f <- function(eta, y) eta
  expect_output(print(custom_loss(f, f, f, label = "mine")), "Loss: mine")
  expect_bad_argument(custom_loss(f, f), "`curvature`")
  expect_bad_argument(custom_loss(f, f, 1), "`curvature` must be a function")
  expect_bad_argument(custom_loss(abs, f, f), "`value` must take two")
  expect_bad_argument(custom_loss(f, function(y, eta) y, f), "`slope`.*predictor first")
  expect_bad_argument(custom_loss(f, f, f, link = "softmax"), "\"probit\"")
  expect_bad_argument(custom_loss(f, f, f, label = 1), "`label`")
  expect_bad_argument(custom_loss(f, f, f, lnk = "log"), "`link`")
})
