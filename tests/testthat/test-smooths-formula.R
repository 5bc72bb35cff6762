skip_if_not_installed("mgcv")

test_that("knots are those of gam(), and follow a refit", {
  deaths <- data.frame(y = c(USAccDeaths), month = c(cycle(USAccDeaths)), time = 1:72)
  knots <- list(month = c(0.5, 12.5))
  fit <- lrisk_fit(y ~ s(month, bs = "cc"), deaths, uniform(), knots = knots)
  new <- data.frame(month = c(12, 1))
  expect_equal(unname(predict(fit, new)), c(8644.239, 8042.226), tolerance = 1e-6)
  expect_equal(predict(update(fit, data = deaths), new), predict(fit, new))
  expect_null(update(fit, . ~ time)$knots)
  shortfall <- lrisk_shortfall(y ~ s(month, bs = "cc", sp = 0.1), deaths, 0.5, knots = knots)
  expect_gt(abs(diff(predict(shortfall, new))), 100)
  expect_error(update(fit, knots = list(Month = 0:1)), "`Month`", class = "lrisk_bad_argument")
  expect_error(update(fit, knots = c(0.5, 12.5)), "named by", class = "lrisk_bad_argument")
  expect_error(update(fit, knots = list(month = c(NA, 1))), "knots", class = "lrisk_error")
  expect_error(lrisk_fit(y ~ time, deaths, knots = knots), "smooth terms")
})

test_that("`exclude` predicts without a term, whose variable is then not needed", {
  skip_if_not_installed("nlme")
  teeth <- as.data.frame(nlme::Orthodont)
  teeth$age[3] <- NA
  formula <- distance ~ age + Sex + s(Subject, bs = "re")
  boy <- data.frame(age = 10, Sex = "Male")
  whole <- lrisk_fit(formula, nlme::Orthodont, uniform())
  expect_equal(predict(whole, boy, exclude = "s(Subject)")[[1]], 24.3086, tolerance = 1e-5)
  fit <- lrisk_fit(formula, teeth, uniform(), na.action = na.exclude)
  peer <- mgcv::gam(formula, data = teeth, sp = fit$sp, na.action = na.exclude)
  expect_equal(predict(fit, exclude = "s(Subject)"), c(predict(peer, exclude = "s(Subject)")))
  new <- cbind(boy, Subject = "new")
  models <- list(fit, lrisk_shortfall(formula, teeth, 0.5), lrisk_path(formula, teeth, lambda = 0))
  for (model in models) {
    expect_equal(
      predict(model, new, exclude = "s(Subject)"), predict(model, boy, exclude = "s(Subject)")
    )
    expect_error(predict(model, new), class = "lrisk_new_level")
  }
  expect_identical(colnames(predict(fit, boy, "terms", exclude = "s(Subject)")), c("age", "Sex"))
  expect_error(
    predict(fit, boy, exclude = "Subject"), "s\\(Subject\\)", class = "lrisk_bad_argument"
  )
})

test_that("`pc`, the default `k` and the length of `sp` are as in gam()", {
  d <- transform(curved_rows(), p = 1 + 8 * a)
  fit <- lrisk_fit(y ~ s(log(p), pc = 2), d)
  expect_equal(c(predict(fit, data.frame(p = 2), "terms")), 0)
  expect_error(lrisk_fit(y ~ s(log(p), pc = list(q = 2)), d), "`q`", class = "lrisk_bad_argument")
  sizes <- vapply(1:3, function(m) length(coef(lrisk_fit(y ~ s(p, m = m), d))), 0L)
  expect_identical(sizes, 9:11)
  expect_error(lrisk_fit(y ~ s(p, sp = 1:2), d), "1, not", class = "lrisk_bad_argument")
  expect_error(lrisk_fit(y ~ te(p, b, sp = 1), d), "2, not", class = "lrisk_bad_argument")
})

test_that("a smooth's settings are constants, whatever the data has", {
  d <- transform(curved_rows(), k = z)
  fit <- local({
    k <- 5
    lrisk_fit(y ~ s(a, k = k), d)
  })
  expect_equal(predict(fit, d["a"]), fitted(fit))
  expect_length(coef(update(fit, . ~ . + b)), 6L)
  data("columb", "columb.polys", package = "mgcv", envir = environment())
  formula <- crime ~ s(district, bs = "mrf", xt = list(polys = columb.polys))
  fit <- lrisk_fit(formula, columb, uniform())
  peer <- mgcv::gam(formula, data = columb, sp = fit$sp)
  expect_equal(predict(fit, columb[1:3, "district", drop = FALSE]), c(predict(peer))[1:3])
})

test_that("one bound concerns only the linear terms", {
  d <- curved_rows()
  bounded <- lrisk_fit(y ~ s(a) + I(-as.integer(g)), d, uniform(), lower = 0)
  expect_identical(coef(bounded)[["I(-as.integer(g))"]], 0)
  without <- lrisk_fit(y ~ s(a, sp = bounded$sp), d, uniform())
  expect_equal(fitted(bounded), fitted(without), tolerance = 1e-5)
  expect_equal(fitted(update(without, lower = 0)), fitted(without), tolerance = 1e-5)
  expect_error(lrisk_fit(y ~ s(a), d, lower = c("s(a)" = 0)), class = "lrisk_unsupported")
})

test_that("emmeans and tidy() take fits and shortfalls with smooths", {
  skip_if_not_installed("emmeans")
  skip_if_not_installed("broom")
  formula <- uptake ~ Type + s(conc, k = 5)
  means <- function(model) allow_thin(summary(emmeans::emmeans(model, ~Type))$emmean)
  fit <- lrisk_fit(formula, CO2, uniform())
  expect_equal(round(means(fit), 1), c(37.6, 24.9))
  shortfall <- lrisk_shortfall(formula, CO2, 0.5)
  new <- data.frame(Type = levels(CO2$Type), conc = mean(CO2$conc))
  expect_equal(means(shortfall), unname(predict(shortfall, new, "link")))
  for (model in list(fit, shortfall)) {
    table <- allow_thin(broom::tidy(model))
    expect_identical(table$term, c("(Intercept)", "TypeMississippi", "EDF s(conc)"))
  }
  peer <- summary(mgcv::gam(formula, data = CO2))
  expect_equal(broom::tidy(fit)$estimate[[3]], peer$edf, tolerance = 1e-4)
})

test_that("emmeans averages the predictions of smooths that have a factor or a named basis", {
  skip_if_not_installed("emmeans")
  d <- curved_rows()
  grid <- expand.grid(f = levels(d$f), g = levels(d$g), a = mean(d$a), b = mean(d$b), z = mean(d$z))
  formulas <- c(
    y ~ f + s(a, bs = "cr") + poly(z, 2) + offset(b), y ~ f + s(a) + s(g, bs = "re"),
    y ~ f + g + s(a, by = g, k = 4), y ~ f + te(a / 2, log(b), bs = c("cr", "ps"), k = 4)
  )
  for (formula in formulas) {
    fit <- lrisk_fit(formula, d, extremile(2))
    means <- allow_thin(summary(emmeans::emmeans(fit, ~f)))
    expect_equal(means$emmean, as.vector(tapply(predict(fit, grid), grid$f, mean)))
  }
})

test_that("a basis from a sample of many rows gives gam()'s curves", {
  d <- transform(curved_rows(5200), age = round(20 + 60 * b))
  d$a[1] <- NA
  formulas <- list(y ~ f + s(a, by = f, xt = list(max.knots = 300)) + s(age), y ~ te(a, age))
  for (formula in formulas) {
    fit <- lrisk_fit(formula, d, uniform())
    expect_equal(
      unname(fitted(fit)), unname(fitted(mgcv::gam(formula, data = d))), tolerance = 5e-3
    )
    # So few rows are evaluated by mgcv, and many by interpolation, also beyond the range.
    far <- transform(d, a = 3 * a - 1)
    expect_equal(predict(fit, far)[1:5], predict(fit, far[1:5, ]), tolerance = 1e-9)
  }
})

test_that("a basis that is too large is refused before it is built", {
  d <- transform(curved_rows(2000), id = gl(1000, 2))
  expect_error(lrisk_fit(y ~ s(a, by = id), d), "about 10,000", class = "lrisk_too_large")
  withr::local_options(lrisk.max_matrix_gb = 1e-3)
  expect_error(lrisk_fit(y ~ te(a, b, z), d), "bases", class = "lrisk_too_large")
})
