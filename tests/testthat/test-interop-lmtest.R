test_that("coeftest() gives the summary's table", {
  skip_if_not_installed("lmtest")
  skip_if_not_installed("sandwich")
  fits <- list(lrisk_fit(stations ~ mag, quakes), lrisk_fit(Species ~ Sepal.Width, iris, uniform()))
  for (fit in fits) {
    expect_equal(lmtest::coeftest(fit)[, ], summary(fit, vcov = vcov(fit))$coefficients)
    clusters <- seq_len(nobs(fit)) %% 30
    expect_equal(
      lmtest::coeftest(fit, sandwich::vcovCL, cluster = clusters)[, ],
      summary(fit, vcov = sandwich::vcovCL(fit, clusters))$coefficients
    )
  }
})

test_that("coefci() gives confint() for classes, shortfalls and a bootstrap", {
  skip_if_not_installed("lmtest")
  classes <- lrisk_fit(Species ~ Sepal.Width, iris, uniform())
  top <- lrisk_shortfall(stations ~ mag, quakes, 0.8)
  for (fit in list(classes, top)) expect_equal(lmtest::coefci(fit), confint(fit))
  expect_equal(lmtest::coeftest(top)[, ], summary(top)$coefficients)
  boot <- withr::with_seed(1, lrisk_boot(classes, 10))
  expect_equal(lmtest::coefci(classes, vcov. = boot), confint(classes, vcov = boot))
  expect_identical(attr(lmtest::coeftest(top, save = TRUE), "object"), top)
  expect_error(lmtest::coefci(top, levle = 0.9), "`level`", class = "lrisk_bad_argument")
})

test_that("waldtest() tests the right coefficient beside an aliased one", {
  skip_if_not_installed("lmtest")
  fit <- lrisk_fit(mpg ~ wt + I(2 * wt) + qsec + hp, mtcars, uniform())
  smaller <- update(fit, . ~ . - hp)
  tests <- list(
    lmtest::waldtest(fit, "hp"), lmtest::waldtest(fit, 4), lmtest::waldtest(fit, . ~ . - hp),
    lmtest::waldtest(fit, smaller), lmtest::waldtest(smaller, fit),
    lmtest::waldtest(smaller, . ~ . + hp), lmtest::waldtest(fit, "hp", vcov = vcov(fit)),
    lmtest::waldtest(fit, "hp", vcov = unname(vcov(fit, complete = FALSE)))
  )
  for (test in tests) expect_equal(round(test$Chisq[2], 2), 3.27)
  expect_error(lmtest::waldtest(fit, "hp", vcov = diag(2)), "`qsec`", class = "lrisk_bad_argument")
  expect_error(lmtest::waldtest(fit, "hp", tset = "F"), "`test`", class = "lrisk_bad_argument")
  expect_error(lmtest::waldtest(fit, 3, 3, vcov = vcov(fit)), class = "lrisk_bad_argument")
})

test_that("waldtest() takes classes, shortfalls, matrices and a model without an intercept", {
  skip_if_not_installed("lmtest")
  d <- panel_data()
  d$z[1:3] <- NA
  local_workspace("rows", cars)
  make <- function(fitter, ..., rows = d) fitter(data = rows, ...)
  classes <- make(lrisk_fit, f ~ x + z, uniform(), subset = site > 1)
  test <- lmtest::waldtest(classes, "z")
  expect_equal(c(-test$Df[2], test$Chisq[2]), unlist(anova(classes)["z", 1:2], use.names = FALSE))
  top <- make(lrisk_shortfall, y ~ log(x) + z, 0.5, weights = w)
  expect_equal(lmtest::waldtest(top, "z")$Chisq[2], coef(top)[["z"]]^2 / vcov(top)["z", "z"])
  slope <- lrisk_fit(y ~ 0 + x, d, uniform())
  expect_equal(lmtest::waldtest(slope)$Chisq[2], anova(slope)$Chisq)
  both <- lrisk_fit_xy(d[c("x", "w")], d$y, uniform())
  test <- lmtest::waldtest(both, lrisk_fit_xy(d["x"], d$y, uniform()))
  expect_equal(test$Chisq[2], anova(both)["w", "Chisq"])
  expect_error(lmtest::waldtest(slope, . ~ . + z), "93 rows", class = "lrisk_bad_data")
})
