test_that("sandwich takes padded scores, and with uniform() gives the covariances of lm()", {
  skip_if_not_installed("sandwich")
  d <- transform(ChickWeight, w = 1 + Time %% 3, twice = 2 * Time)
  d$weight[3] <- NA
  fit <- lrisk_fit(weight ~ Time + twice + Diet, d, esrm(2), weights = w, na.action = na.exclude)
  expect_equal(sandwich::vcovHC(fit), sandwich::sandwich(fit))
  expect_equal(sandwich::vcovHC(fit, "HC1"), sandwich::sandwich(fit) * 577 / 572)
  expect_identical(nrow(sandwich::estfun(fit)), 578L)
  expect_equal(
    sandwich::vcovCL(update(fit, spectrum = uniform()), cluster = d$Chick),
    sandwich::vcovCL(lm(weight ~ Time + twice + Diet, d, weights = w), d$Chick, type = "HC0")
  )
  chicks <- lrisk_fit(weight ~ Time, ChickWeight, esrm(2))
  expect_equal(sandwich::vcovCL(chicks, ~Chick), sandwich::vcovCL(chicks, ChickWeight$Chick))
})

test_that("HC1 counts the rows of positive weight and the free coefficients", {
  skip_if_not_installed("sandwich")
  fit <- lrisk_fit(dist ~ speed, cars, uniform(), weights = rep(0:1, c(20, 30)))
  errors <- sqrt(diag(sandwich::vcovHC(fit, type = "HC1")))
  expect_equal(unname(errors), c(23.136, 1.2017), tolerance = 1e-4)
  classes <- lrisk_fit(Species ~ Sepal.Width, iris, uniform())
  expect_equal(sandwich::vcovHC(classes, "HC1"), sandwich::sandwich(classes) * 150 / 146)
  expect_error(sandwich::vcovHC(fit, tpye = "HC1"), "`type`", class = "lrisk_bad_argument")
  expect_error(sandwich::vcovHC(fit, "HC4"), "HC1", class = "lrisk_bad_argument")
  expect_error(sandwich::vcovHC(fit, omega = 1:50), "`omega`", class = "lrisk_unsupported")
})

test_that("vcovHAC() orders the fit's rows, and takes several classes", {
  skip_if_not_installed("sandwich")
  d <- panel_data()
  d$x[5] <- NA
  fit <- lrisk_fit(y ~ x, d, uniform())
  peer <- lm(y ~ x, d[-5, ])
  expected <- sandwich::vcovHAC(peer, order.by = d$z[-5], diagnostics = TRUE)
  expect_equal(sandwich::vcovHAC(fit, order.by = d$z, diagnostics = TRUE), expected)
  expect_equal(sandwich::vcovHAC(fit, ~z, data = d, diagnostics = TRUE), expected)
  expect_equal(sandwich::vcovHAC(fit, sandwich = FALSE), sandwich::vcovHAC(peer, sandwich = FALSE))
  expect_equal(sandwich::NeweyWest(fit), sandwich::NeweyWest(peer))
  expect_equal(sandwich::weave(fit), sandwich::weave(peer))
  expect_error(sandwich::vcovHAC(fit, order.by = 1:9), "`order.by`", class = "lrisk_bad_data")

  classes <- lrisk_fit(f ~ z, d, uniform())
  expect_equal(sandwich::vcovHAC(classes, weights = 1), sandwich::vcovHC(classes, "HC1"))
  # Two classes are a logistic model, whose coefficients are the difference of theirs.
  two <- sandwich::NeweyWest(lrisk_fit(g ~ z, d, uniform(), "multinomial"), lag = 3)
  logistic <- sandwich::NeweyWest(lrisk_fit(g ~ z, d, uniform()), lag = 3)
  expect_equal(4 * two[3:4, 3:4], logistic, tolerance = 1e-6, ignore_attr = TRUE)
})

test_that("vcovBS() resamples the fit's own rows", {
  skip_if_not_installed("sandwich")
  d <- panel_data()
  d$x[c(1, 9)] <- NA
  draw <- function(model, ...) withr::with_seed(1, sandwich::vcovBS(model, R = 4, ...))
  fitters <- list(
    function(rows) lrisk_fit(y ~ x, rows, superquantile(0.5)),
    function(rows) lrisk_fit(f ~ x, rows, uniform()),
    function(rows) lrisk_fit(cbind(count, 3) ~ x, rows, uniform()),
    function(rows) lrisk_shortfall(y ~ x, rows, 0.5),
    function(rows) lrisk_shortfall(y ~ x, rows, 0.5, "rockafellar", tail = "lower")
  )
  complete <- na.omit(d)
  for (fitter in fitters) {
    picked <- withr::with_seed(1, replicate(4, sample(94, replace = TRUE)))
    refits <- apply(picked, 2, function(rows) c(coef(fitter(complete[rows, ]))))
    expect_equal(draw(fitter(d)), cov(t(refits)), tolerance = 1e-5, ignore_attr = TRUE)
  }
  fit <- lrisk_fit(y ~ x, d, uniform())
  expect_equal(draw(fit, cluster = d$site), draw(lm(y ~ x, complete), cluster = complete$site))
  matrix_fit <- lrisk_fit_xy(complete["x"], complete$y, uniform())
  expect_equal(draw(matrix_fit), draw(fit))
  expect_error(draw(fit, clutser = d$site), "clutser", class = "lrisk_bad_argument")
  expect_error(draw(fit, cluster = replace(d$site, 2, NA)), "`cluster`", class = "lrisk_bad_data")
  expect_error(draw(update(fit, groups = site)), "lrisk_boot", class = "lrisk_unsupported")
})

test_that("the jackknife and the fractional bootstrap are those of glm()", {
  skip_if_not_installed("sandwich", "3.1-0")
  d <- panel_data()
  for (formula in list(event ~ z, cbind(count, 3) ~ z)) {
    fit <- lrisk_fit(formula, d, uniform(), "logistic")
    peer <- glm(formula, binomial, d)
    expect_equal(sandwich::vcovJK(fit, ~site), sandwich::vcovJK(peer, d$site), tolerance = 1e-5)
    draw <- function(model) {
      withr::with_seed(1, sandwich::vcovBS(model, d$site, R = 4, type = "fractional"))
    }
    # binomial() warns of weights that are not whole.
    expect_equal(draw(fit), suppressWarnings(draw(peer)), tolerance = 1e-5)
  }
})

test_that("vcovPC() is that of lm(), and is refused where scores are not residuals times rows", {
  skip_if_not_installed("sandwich")
  d <- panel_data()
  fit <- lrisk_fit(y ~ f + z, d, uniform(), weights = w)
  peer <- lm(y ~ f + z, d, weights = w)
  expect_equal(sandwich::vcovPC(fit, ~site, ~year), sandwich::vcovPC(peer, d$site, d$year))
  tilted <- update(fit, spectrum = esrm(1))
  suppressWarnings(classes = "lrisk_thin_tail", {
    expect_error(sandwich::vcovPC(tilted, ~site, ~year), "vcovPL", class = "lrisk_unsupported")
    expect_error(sandwich::meatHC(tilted, "HC0"), class = "lrisk_unsupported")
  })
})

test_that("the types that correct for leverage are those of lm() and glm()", {
  skip_if_not_installed("sandwich")
  d <- panel_data()
  pairs <- list(
    list(lrisk_fit(y ~ x + f, d, uniform(), weights = w), lm(y ~ x + f, d, weights = w)),
    list(lrisk_fit(count ~ x, d, uniform(), "poisson"), glm(count ~ x, poisson, d))
  )
  for (pair in pairs) {
    for (type in c("HC2", "HC3")) {
      found <- lapply(pair, function(fit) suppressWarnings(sandwich::vcovHC(fit, type = type)))
      expect_equal(found[[1]], found[[2]], tolerance = 1e-4)
    }
  }
})
