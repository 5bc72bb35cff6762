boston <- transform(MASS::Boston, river = factor(chas), town = factor(rad), w = 1 + chas)
model <- medv ~ log(lstat) * river + rm
effects <- function(result) as.data.frame(result)[c("estimate", "std.error")]

test_that("for the mean, effects are those of lm() and glm() with the sandwich", {
  same <- function(fit, peer, ...) {
    for (f in c(marginaleffects::avg_slopes, marginaleffects::avg_predictions)) {
      expect_equal(
        effects(suppressWarnings(f(fit, ...), "lrisk_inference")),
        effects(f(peer, vcov = sandwich::sandwich(peer), type = "response", ...)),
        tolerance = 1e-4
      )
    }
  }
  same(lrisk_fit(model, boston, uniform()), lm(model, boston))
  same(lrisk_fit(model, boston, uniform()), lm(model, boston), by = "river")
  same(
    lrisk_fit(model, boston, uniform(), weights = w), lm(model, boston, weights = w), wts = TRUE
  )
  same(lrisk_fit(river ~ medv, boston, uniform()), glm(river ~ medv, binomial, boston))
  claims <- Claims ~ District + offset(log(Holders))
  insurance <- MASS::Insurance
  same(lrisk_fit(claims, insurance, uniform(), "poisson"), glm(claims, poisson, insurance))
})

test_that("predictions of a fit and of a shortfall are those of predict()", {
  models <- list(
    lrisk_fit(model, boston, extremile(2)),
    lrisk_fit(medv ~ s(lstat) + rm + I(2 * rm), boston, extremile(2)),
    suppressWarnings(lrisk_shortfall(medv ~ rm, boston, 0.5, link = "log"), "lrisk_warning")
  )
  for (fit in models) {
    for (type in c("response", "link")) {
      suppressWarnings(classes = "lrisk_warning", {
        own <- predict(fit, boston[1:9, ], type, se.fit = TRUE)
        found <- marginaleffects::predictions(fit, boston[1:9, ], type = type)
      })
      expect_equal(found$estimate, unname(own$fit))
      if (is.null(fit$smooths)) expect_equal(found$std.error, unname(own$se.fit), tolerance = 1e-4)
    }
  }
  expect_error(marginaleffects::predictions(fit, type = "quantile"), "link")
})

test_that("a multinomial fit gives the probability of each class", {
  fit <- lrisk_fit(Species ~ Sepal.Length, iris, extremile(1.2))
  rows <- iris[c(1, 51, 101), ]
  suppressWarnings(classes = "lrisk_warning", {
    own <- predict(fit, rows, se.fit = TRUE)
    found <- marginaleffects::predictions(fit, rows)
    slopes <- marginaleffects::avg_slopes(fit)
  })
  expect_equal(as.character(found$group), rep(levels(iris$Species), each = 3))
  expect_equal(effects(found), data.frame(estimate = c(own$fit), std.error = c(own$se.fit)),
               tolerance = 1e-4)
  expect_equal(sum(slopes$estimate), 0, tolerance = 1e-8)
})

test_that("a slope is the coefficient, with the covariance that is asked for", {
  fit <- lrisk_fit(weight ~ Time, ChickWeight, extremile(2))
  slope <- function(...) marginaleffects::avg_slopes(fit, ...)
  expect_equal(slope()$estimate, coef(fit)[["Time"]], tolerance = 1e-6)
  error <- function(covariance) sqrt(covariance[2, 2])
  expect_equal(slope(vcov = ~Chick)$std.error, error(vcov(fit, cluster = ~Chick)), tolerance = 1e-3)
  expect_equal(slope(vcov = "HC1")$std.error, error(sandwich::vcovHC(fit, "HC1")), tolerance = 1e-3)
  expect_null(slope(vcov = FALSE)$std.error)
})

test_that("effects use the fit's own rows, whatever has become of the data", {
  assign("changing", airquality, globalenv())
  withr::defer(rm("changing", envir = globalenv()))
  fit <- eval(quote(lrisk_fit(Ozone ~ log(Wind), changing, extremile(2))), globalenv())
  by_month <- suppressWarnings(marginaleffects::avg_predictions(fit, by = "Month"), "lrisk_warning")
  months <- airquality$Month[!is.na(airquality$Ozone)]
  expect_equal(by_month$estimate, as.vector(tapply(fitted(fit), months, mean)))
  assign("changing", transform(airquality, Wind = 2 * Wind), globalenv())
  expect_equal(insight::get_data(fit)$Wind, airquality$Wind[!is.na(airquality$Ozone)])
})

test_that("insight reads a fit as it reads lm() and glm()", {
  pairs <- list(
    list(lrisk_fit(model, boston, uniform(), weights = w), lm(model, boston, weights = w)),
    list(lrisk_fit(river ~ medv, boston, uniform()), glm(river ~ medv, binomial, boston)),
    list(lrisk_fit(rad ~ rm, boston, uniform(), "poisson"), glm(rad ~ rm, poisson, boston))
  )
  readers <- list(
    insight::find_predictors, insight::find_response, insight::find_parameters, insight::n_obs,
    insight::get_parameters, insight::get_response, insight::get_weights, insight::get_predictors,
    function(x) as.vector(insight::get_predicted(x, boston[1:5, ])),
    function(x) insight::link_inverse(x)(0.3),
    function(x) insight::model_info(x)[c("is_linear", "is_binomial", "is_count", "link_function")]
  )
  for (pair in pairs) {
    for (read in readers) {
      expect_equal(read(pair[[1]]), read(pair[[2]]), tolerance = 1e-6, ignore_attr = TRUE)
    }
  }
})

test_that("insight's tests and intervals are the package's own", {
  top <- lrisk_shortfall(stations ~ mag, quakes, 0.7, link = "log")
  for (fit in list(lrisk_fit(stations ~ mag, quakes), top)) {
    expect_equal(insight::get_statistic(fit)$Statistic, unname(coef(summary(fit))[, 3]))
    expect_equal(insight::get_varcov(fit), vcov(fit), ignore_attr = TRUE)
    expect_equal(insight::get_parameters(fit)$Estimate, unname(coef(fit)))
    found <- as.data.frame(insight::get_predicted(fit, quakes[1:3, ], ci = 0.9))
    own <- predict(fit, quakes[1:3, ], interval = "confidence", level = 0.9)
    expect_equal(as.matrix(found[c("Predicted", "CI_low", "CI_high")]), own, ignore_attr = TRUE)
  }
})

test_that("covariances by name and residual degrees of freedom are those of lm()", {
  fit <- lrisk_fit(model, boston, uniform())
  peer <- lm(model, boston)
  table <- function(model, vcov) {
    slopes <- marginaleffects::avg_slopes(model, vcov = vcov, df = "residual")
    as.data.frame(slopes)[c("estimate", "std.error", "conf.low", "df")]
  }
  for (vcov in c("stata", "robust", "HC1", "HC3")) {
    found <- suppressWarnings(table(fit, vcov), "lrisk_inference")
    expect_equal(found, table(peer, vcov), tolerance = 1e-4)
  }
})
