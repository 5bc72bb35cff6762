model <- stations ~ mag + depth
fit <- lrisk_fit(model, quakes, superquantile(0.8))
top <- lrisk_shortfall(model, quakes, 0.8, link = "log")

test_that("modelsummary shows the tests of summary(), and statistics of fit", {
  models <- list(fit = fit, top = top, mean = lrisk_fit(model, quakes, uniform()))
  expect_no_warning(table <- modelsummary::modelsummary(models, "data.frame", fmt = 6))
  for (name in names(models)) {
    shown <- as.numeric(gsub("[()]", "", table[[name]][table$part == "estimates"]))
    expect_equal(shown, c(t(coef(summary(models[[name]]))[, 1:2])), tolerance = 1e-5)
  }
  expect_setequal(table$term[table$part == "gof"], c(
    "Num.Obs.", "spectrum", "risk", "risk explained", "mean loss", "tail level",
    "beyond the quantile", "gain in score"
  ))
  expect_equal(modelsummary::get_gof(models$mean)[["risk explained"]],
               summary(lm(model, quakes))$r.squared, tolerance = 1e-3)
})

test_that("modelsummary gives several levels a column each", {
  tails <- update(top, p = c(0.5, 0.8))
  expect_no_warning(
    table <- modelsummary::modelsummary(tails, "data.frame", fmt = 6, shape = term ~ p)
  )
  shown <- table[table$statistic == "estimate", ncol(table) - 1:0]
  expect_equal(sapply(shown, as.numeric), coef(tails), tolerance = 1e-4, ignore_attr = TRUE)
})

test_that("texreg shows them too, for lm() beside them", {
  for (each in list(fit, top)) {
    expect_no_warning(found <- texreg::extract(each))
    expect_equal(cbind(found@coef, found@se, found@pvalues), coef(summary(each))[, -3],
                 ignore_attr = TRUE)
  }
  losses <- (quakes$stations - predict(fit))^2 / 2
  worst <- function(losses) mean(sort(losses, decreasing = TRUE)[1:200])
  constant <- optimize(function(b) worst((quakes$stations - b)^2 / 2), c(0, 150), tol = 1e-9)
  expect_equal(
    texreg::extract(fit)@gof,
    c(worst(losses), 1 - worst(losses) / constant$objective, mean(losses), 1000), tolerance = 1e-6
  )
  compared <- lrisk_compare(top, newdata = quakes)
  expect_equal(
    texreg::extract(top)@gof[1:2], c(0.8, 0.2), tolerance = 0.02
  )
  expect_equal(texreg::extract(top)@gof[3], diff(compared$score))
  text <- texreg::screenreg(list(fit, top, lm(model, quakes)))
  expect_match(text, "Risk explained")
  expect_no_match(text, "gap|iterations")
})

test_that("tables take several classes, aliased columns, a lasso and a trimmed fit", {
  set.seed(1)
  models <- list(
    lrisk_fit(Species ~ Sepal.Length, iris, extremile(1.2)),
    lrisk_fit(stations ~ mag + I(2 * mag), quakes),
    lrisk_fit(model, quakes, lambda = 1, l1_ratio = 1), lrisk_fit(model, quakes, trimmed(0.8))
  )
  for (each in models) {
    b <- c(coef(each, complete = FALSE))
    suppressWarnings(classes = "lrisk_warning", {
      expect_equal(texreg::extract(each)@coef, b, ignore_attr = TRUE)
      expect_equal(c(na.omit(modelsummary::get_estimates(each)$estimate)), b, ignore_attr = TRUE)
    })
    expect_equal(modelsummary::get_gof(each)[["risk"]], each$risk, tolerance = 1e-3)
  }
})

test_that("nothing depends on which package is loaded first", {
  for (order in list(c("lrisk", "texreg", "parsnip"), c("texreg", "parsnip", "lrisk"))) {
    found <- callr::r(args = list(order), function(order) {
      lapply(order, loadNamespace)
      fit <- lrisk::lrisk_fit(dist ~ speed, cars, lrisk::uniform())
      c(texreg::extract(fit)@gof.names, parsnip::show_engines("linear_reg")$engine)
    })
    expect_contains(found, c("Risk explained", "lrisk"))
  }
})

test_that("car tests a fit to the mean as it tests lm() with the sandwich", {
  formula <- medv ~ lstat + rm + cut(age, 3)
  fit <- lrisk_fit(formula, MASS::Boston, uniform())
  peer <- lm(formula, MASS::Boston)
  covariance <- sandwich::sandwich(peer)
  expected <- car::Anova(peer, vcov. = covariance)
  expect_equal(car::Anova(fit)$Chisq, (expected$F * expected$Df)[1:3], tolerance = 1e-6)
  expect_equal(
    car::linearHypothesis(fit, "lstat + rm = 4")$Chisq,
    car::linearHypothesis(peer, "lstat + rm = 4", vcov. = covariance, test = "Chisq")$Chisq,
    tolerance = 1e-6
  )
  expect_equal(
    car::deltaMethod(fit, "rm / lstat")$SE, car::deltaMethod(peer, "rm / lstat", covariance)$SE,
    tolerance = 1e-6
  )
})

test_that("car tests a tail fit and a shortfall with their own covariance", {
  for (each in list(fit, top)) {
    expect_equal(car::Anova(each)$Chisq, anova(each, method = "corrected")$Chisq)
    correlation <- cov2cor(vcov(each))["mag", "depth"]
    expect_equal(unname(car::vif(each)), rep(1 / (1 - correlation^2), 2))
  }
})

test_that("car tests the terms of a multinomial fit, not other coefficients", {
  set.seed(1)
  d <- data.frame(noise = rnorm(900), x = rnorm(900), g = gl(3, 1, 900))
  d$y <- cut(d$x + rlogis(900), c(-Inf, -1, 1, Inf), c("low", "mid", "top"))
  classes <- lrisk_fit(y ~ noise + x + g, d, uniform())
  expect_equal(car::Anova(classes)$Chisq, anova(classes)$Chisq)
  expect_gt(car::Anova(classes)["noise", 3], 0.05)
  expect_equal(
    car::linearHypothesis(classes, c("low:x = 0", "mid:x = 0"))$Chisq[2], anova(classes)["x", 2]
  )
  # With two classes, car's own tests of the logistic fit are the reference.
  d$y <- d$y == "top"
  for (type in 2:3) {
    tests <- lapply(c("multinomial", "logistic"), function(loss) {
      car::Anova(lrisk_fit(y ~ noise + x * g, d, uniform(), loss), type = type)
    })
    expect_equal(tests[[1]]$Chisq, tail(tests[[2]]$Chisq, 4), tolerance = 1e-5)
  }
})
