test_that("two steps recover the conditional shortfall of either tail under unequal spread", {
  withr::local_seed(1)
  d <- data.frame(x = runif(40000, 0, 2))
  d$y <- 1 + 2 * d$x + (0.5 + d$x) * (rexp(40000) - 1)
  # The mean of Exp(1) - 1 above its 0.9-quantile, and below its 0.2-quantile.
  cases <- list(list(0.9, "upper", -log(0.1)), list(0.2, "lower", 4 * log(0.8)))
  for (case in cases) {
    fit <- lrisk_shortfall(y ~ x, d, case[[1]], tail = case[[2]])
    error <- coef(fit) - (c(1, 2) + c(0.5, 1) * case[[3]])
    expect_true(fit$converged)
    expect_lt(max(abs(error) / sqrt(diag(vcov(fit)))), 3)
    expect_lt(max(abs(error)), 0.1)
  }
})

test_that("two steps are rq() and then lm(), with weights and an offset", {
  skip_if_not_installed("quantreg")
  skip_if_not_installed("sandwich")
  d <- transform(quakes, w = 1 + abs(sin(1:1000)))
  formula <- stations ~ mag + lat + offset(depth / 99)
  fit <- lrisk_shortfall(formula, d, 0.8, weights = w)
  first <- quantreg::rq(I(stations - depth / 99) ~ mag + lat, 0.8, d, weights = w)
  q <- predict(first, d) + d$depth / 99
  d$z <- q + pmax(d$stations - q, 0) / 0.2
  second <- lm(z ~ mag + lat + offset(depth / 99), d, weights = w)
  expect_equal(fit$quantile_coefficients, coef(first), tolerance = 1e-6)
  expect_equal(coef(fit), coef(second), tolerance = 1e-6)
  expect_equal(vcov(fit, method = "plain"), sandwich::sandwich(second), tolerance = 1e-5)
  expect_equal(predict(fit, d[1:3, ]), fitted(second)[1:3], tolerance = 1e-6)
})

test_that("both methods keep the invariances of a shortfall", {
  d <- transform(quakes[1:400, ], w = rep(0:3, 100), twice = 2 * mag, one = 1)
  for (method in c("two_step", "rockafellar")) {
    fit <- function(formula, data = d, p = 0.8, ...) {
      lrisk_shortfall(formula, data, p, method, ...)
    }
    plain <- fit(stations ~ mag + lat)
    expect_equal(unname(coef(fit(stations ~ 1))), lrisk(d$stations, superquantile(0.8)))
    expect_equal(coef(fit(-stations ~ mag + lat, p = 0.2, tail = "lower")), -coef(plain))
    moved <- fit(I(stations / 1e8) ~ I(mag * 1e8) + I(lat + 1e7))
    expect_equal(1e8 * fitted(moved), fitted(plain), tolerance = 1e-6)
    expect_equal(1e8 * sqrt(vcov(moved)[3, 3]), sqrt(vcov(plain)[3, 3]), tolerance = 0.02)
    aliased <- fit(stations ~ mag + lat + twice + one)
    expect_equal(coef(aliased), c(coef(plain), twice = NA, one = NA))
    expect_equal(vcov(aliased, complete = FALSE), vcov(plain))
    weighted <- fit(stations ~ mag + lat, weights = w)
    repeated <- fit(stations ~ mag + lat, d[rep(1:400, d$w), ])
    expect_equal(coef(weighted), coef(repeated), tolerance = 1e-6)
    expect_identical(nobs(weighted), 300L)
    expect_equal(unname(coef(expect_silent(fit(one ~ mag)))), c(1, 0))
    expect_equal(unname(coef(expect_silent(fit(I(mag / 3 + 1) ~ mag)))), c(1, 1 / 3))
  }
})

test_that("a thin tail is reported", {
  fit <- lrisk_shortfall(dist ~ speed, cars, 0.9)
  expect_warning(confint(fit), "5 rows", class = "lrisk_thin_tail")
  fit <- lrisk_shortfall(dist ~ speed, cars, 0.99)
  expect_true(all(is.na(summary(fit)$coefficients[, 2])))
  expect_match(printed(summary(fit)), "standard errors are missing")
})

test_that("bad input is refused", {
  expect_bad_argument(lrisk_shortfall(dist ~ speed, cars), "`p` is missing")
  expect_bad_argument(lrisk_shortfall(dist ~ speed, cars, 90), "between 0 and 1")
  expect_bad_argument(lrisk_shortfall(dist ~ 0 + speed, cars, 0.5, "rockafellar"), "intercept")
  expect_bad_data(lrisk_shortfall(Species ~ ., iris, 0.5), "Species")
})

test_that("the log link recovers the true coefficients of costs with many zeros", {
  withr::local_seed(1)
  d <- data.frame(x = rnorm(30000), exposure = runif(30000, 0.5, 2))
  d$y <- d$exposure * exp(1 + d$x / 2) * rexp(30000) * rbinom(30000, 1, 0.3)
  # The tail begins among the positive costs at 0.9, and among the zeros at 0.5.
  for (case in list(c(0.9, 1 + log(3)), c(0.5, 0.3 / 0.5))) {
    fit <- lrisk_shortfall(y ~ x + offset(log(exposure)), d, case[1], link = "log")
    expect_lt(max(abs(coef(fit) - c(1 + log(case[2]), 0.5)) / sqrt(diag(vcov(fit)))), 3)
  }
  expect_bad_data(lrisk_shortfall(x ~ y, d, 0.9, link = "log"), "`x`.*cannot be negative")
  expect_bad_argument(lrisk_shortfall(y ~ x, d, 0.1, tail = "lower", link = "log"), "upper tail")
  expect_bad_argument(lrisk_shortfall(y ~ x, d, 0.9, "rockafellar", link = "log"), "no log link")
})

test_that("a penalty is glmnet's on the adjusted response, and a strong one gives the constant", {
  skip_if_not_installed("glmnet")
  fit <- lrisk_shortfall(stations ~ ., quakes, 0.8, lambda = 1.5, l1_ratio = 1)
  q <- predict(fit, type = "quantile")
  z <- q + pmax(quakes$stations - q, 0) / 0.2
  peer <- glmnet::glmnet(as.matrix(quakes[1:4]), z, lambda = 1.5, thresh = 1e-16)
  expect_equal(unname(coef(fit)), as.vector(coef(peer)), tolerance = 1e-6)
  flat <- update(fit, lambda = 1e4)
  expect_equal(unname(coef(flat)), c(lrisk(quakes$stations, superquantile(0.8)), numeric(4)))
})

test_that("Rockafellar's quantile is exceeded at its level", {
  own <- lrisk_shortfall(stations ~ mag, quakes, 0.9, "rockafellar")
  expect_equal(
    mean(quakes$stations > predict(own, type = "quantile") + 1e-8), 0.1, tolerance = 0.05
  )
})

test_that("several levels are the shortfalls at each", {
  tails <- lrisk_shortfall(stations ~ mag, quakes, c(0.9, 0.5), link = "log")
  top <- lrisk_shortfall(stations ~ mag, quakes, 0.9, link = "log")
  expect_identical(coef(tails)[, "0.9"], coef(top))
  expect_identical(
    predict(tails, quakes[1:2, ], "quantile")[, 2], predict(top, quakes[1:2, ], "quantile")
  )
  expect_identical(confint(lrisk_extract(tails, p = 0.9)), confint(top))
  expect_identical(dim(coef(update(tails, . ~ . + depth))), c(3L, 2L))
  expect_match(printed(tails), "highest 50% and 10%")
  expect_bad_argument(lrisk_compare(tails, top, newdata = quakes), "different levels")
  withr::local_pdf(NULL)
  plot(tails, "mag")
  expect_lte(par("usr")[3], confint(top)["mag", 1])
  for (type in c("response", "residuals")) expect_invisible(plot(top, type))
})

test_that("under the log link, a quantile among the zeros is 0", {
  set.seed(1)
  d <- data.frame(g = gl(2, 1e4))
  d$y <- rbinom(2e4, 1, c(0.07, 0.4)[d$g]) * rlnorm(2e4, 7)
  fit <- lrisk_shortfall(y ~ g, d, 0.9, link = "log")
  new <- data.frame(g = c("1", "2"))
  quantiles <- c(0, quantile(d$y[d$g == 2], 0.9, names = FALSE))
  expect_equal(unname(predict(fit, new, "quantile")), quantiles, tolerance = 1e-3)
  expect_identical(predict(fit, new, "quantile")[[1]], 0)
  expect_gt(min(lrisk_backtest(fit, d)$p.value[-2]), 0.5)
  rare <- data.frame(y = rep(1:0, c(50, 9950)))
  expect_equal(
    exp(coef(lrisk_shortfall(y ~ 1, rare, 0.9, link = "log"))[[1]]), 0.05, tolerance = 1e-4
  )
})

test_that("coef() gives the quantile's coefficients on request", {
  for (method in c("two_step", "rockafellar")) {
    fit <- lrisk_shortfall(stations ~ mag, quakes, 0.8, method)
    expect_equal(
      drop(model.matrix(fit) %*% coef(fit, type = "quantile")), predict(fit, type = "quantile")
    )
  }
  levels <- lrisk_shortfall(stations ~ mag, quakes, c(0.5, 0.8))
  alone <- suppressWarnings(lrisk_fit(stations ~ mag, quakes, uniform(), loss_quantile(0.8)))
  expect_equal(coef(levels, type = "quantile")[, "0.8"], coef(alone), tolerance = 1e-6)
  expect_bad_argument(coef(fit, typ = "quantile"), "`type`")
})

test_that("a model's own penalty factors reach its cross-validation", {
  folds <- rep(1:2, 500)
  for (fitter in list(lrisk_fit, function(...) lrisk_shortfall(..., p = 0.5))) {
    fit <- fitter(stations ~ mag + depth, quakes, lambda = 1, penalty_factor = c(depth = Inf))
    alone <- fitter(stations ~ mag, quakes, lambda = 1)
    scores <- function(fit) lrisk_cv(fit, lambda = 1, folds = folds)$points$estimate
    expect_equal(scores(fit), scores(alone), tolerance = 1e-5)
  }
})

test_that("bounds and linear constraints are those of least squares on the adjusted response", {
  data <- simulated_rows(500)
  free <- lrisk_shortfall(y ~ a + b, data, 0.8)
  quantile <- predict(free, type = "quantile")
  data$z <- quantile + pmax(data$y - quantile, 0) / 0.2
  bounded <- update(free, upper = c(a = 0.5))
  expect_identical(coef(bounded)[["a"]], 0.5)
  expect_equal(coef(bounded)[-2L], coef(lm(z ~ b + offset(a / 2), data)), tolerance = 1e-6)
  expect_identical(coef(bounded, type = "quantile"), coef(free, type = "quantile"))
  expect_match(printed(bounded), "under constraints.*Binding.*`a` <= 0.5")

  same <- linear_constraint(c(a = 1, b = -1), 0, 0)
  tied <- lrisk_shortfall(y ~ a + b, data, 0.8, constraints = same)
  expect_equal(unname(coef(tied)), unname(coef(lm(z ~ I(a + b), data))[c(1, 2, 2)]))
  expect_equal(vcov(tied)["a", "a"], vcov(tied)["a", "b"])
  expect_error(update(free, lower = 1, upper = 1, constraints = linear_constraint(c(a = 1), 2)),
               class = "lrisk_infeasible")
})

test_that("a matrix stands in the place of a formula", {
  x <- as.matrix(quakes[c("mag", "depth")])
  expected <- lrisk_shortfall(stations ~ mag + depth, quakes, 0.9, link = "log")
  fit <- lrisk_shortfall(x, quakes$stations, 0.9, link = "log")
  expect_equal(coef(fit), coef(expected))
  expect_identical(
    fit$call, quote(lrisk_shortfall_xy(x = x, y = quakes$stations, p = 0.9, link = "log"))
  )
  expect_equal(coef(update(fit, x = x[, 1L, drop = FALSE])), coef(update(expected, . ~ mag)))
  expect_bad_argument(lrisk_shortfall(x, quakes$stations, 0.9, subset = 1:9), "subset")
  expect_bad_argument(lrisk_backtest(fit, x), "as `y`")
})

test_that("several levels are resampled, validated, compared and tested as each is alone", {
  train <- quakes[1:600, ]
  test <- quakes[-(1:600), ]
  tails <- lrisk_shortfall(stations ~ mag, train, c(0.5, 0.8), link = "log")
  each <- function(f) unname(lapply(tails$fits, f))
  draw <- function(fit) withr::with_seed(1, lrisk_boot(fit, 20))
  joint <- draw(tails)
  expect_identical(colnames(joint$replicates)[3:4], c("0.8:(Intercept)", "0.8:mag"))
  expect_equal(c(joint$replicates), unlist(each(function(fit) c(draw(fit)$replicates))))
  expect_equal(confint(tails, vcov = joint)[[2L]], confint(tails$fits[[2L]], vcov = draw))

  validate <- function(fit) {
    suppressWarnings(lrisk_cv(fit, lambda = c(1, 0), folds = rep(1:3, 200)), "lrisk_warning")
  }
  cv <- validate(tails)
  expect_equal(cv$points$estimate, Reduce(`+`, each(function(x) validate(x)$points$estimate)) / 2)
  expect_equal(predict(cv, test), predict(tails, test))
  expect_match(printed(cv), "Fissler-Ziegel")

  wider <- update(tails, . ~ . + depth)
  expect_equal(
    lrisk_compare(a = tails, b = wider, newdata = test)[4:6, -1L],
    lrisk_compare(a = tails$fits[[2L]], b = wider$fits[[2L]], newdata = test), ignore_attr = TRUE
  )
  tested <- lrisk_backtest(tails, test)
  expect_identical(tested$p, rep(c(0.5, 0.8), each = 3L))
  expect_equal(tested$p.value, unlist(each(function(fit) lrisk_backtest(fit, test)$p.value)))
  expect_match(printed(tested), "At p = 0.5 .* At p = 0.8")
  withr::local_pdf(NULL)
  expect_invisible(plot(tested))

  skip_if_not_installed("texreg")
  table <- paste(texreg::screenreg(tails), collapse = "")
  expect_match(table, paste(c("p = 0.5", "p = 0.8", round(coef(tails)[2L, ], 2L)), collapse = ".*"))
})
