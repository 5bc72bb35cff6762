test_that("marginaleffects' errors hold beside a large intercept and a nearly straight smooth", {
  set.seed(1)
  d <- data.frame(x = runif(300), z = runif(300))
  d$y <- 5e5 + 100 * d$x + 20 * sin(6 * d$z) + rnorm(300, sd = 10)
  fits <- list(
    lrisk_fit(y ~ s(x, sp = 1e6) + s(z), d, uniform()),
    lrisk_shortfall(y ~ s(x, sp = 1e6) + s(z), d, 0.5)
  )
  new <- data.frame(x = c(0.2, 0.5, 0.8), z = 0.5)
  for (fit in fits) {
    slopes <- marginaleffects::slopes(fit, new, "x", type = "link")
    columns <- function(step) newdata_design(fit, transform(new, x = x + step))$x
    loadings <- (columns(1e-3) - columns(-1e-3)) / 2e-3
    expected <- sqrt(rowSums((loadings %*% vcov(fit)) * loadings))
    expect_equal(slopes$std.error, unname(expected), tolerance = 0.01)
  }
})

test_that("marginaleffects passes on `exclude`", {
  teeth <- as.data.frame(nlme::Orthodont)
  fit <- lrisk_fit(distance ~ age + Sex + s(Subject, bs = "re"), teeth, uniform())
  found <- suppressWarnings(marginaleffects::predictions(fit, teeth[2, ], exclude = "s(Subject)"))
  expect_equal(found$estimate, 24.3086, tolerance = 1e-5)
})

test_that("modelsummary and texreg give a smooth one row", {
  formula <- stations ~ depth + s(mag)
  terms <- c("(Intercept)", "depth", "EDF s(mag)")
  for (model in list(lrisk_fit(formula, quakes), lrisk_shortfall(formula, quakes, 0.8))) {
    expect_identical(texreg::extract(model)@coef.names, terms)
    table <- modelsummary::modelsummary(model, output = "data.frame", stars = TRUE)
    expect_length(unique(table$term[table$part == "estimates"]), 3L)
    expect_no_error(modelsummary::modelsummary(model, "data.frame", statistic = "conf.int"))
    expect_no_error(modelsummary::modelsummary(model, "data.frame", vcov = "HC1"))
    expect_match(table$term, "EDF.*s\\(mag\\)", all = FALSE)
  }
})
