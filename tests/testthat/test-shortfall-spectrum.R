claims <- withr::with_seed(1, {
  data <- data.frame(g = gl(3, 400), x = runif(1200), times = rep_len(1:3, 1200))
  data$y <- rbinom(1200, 1, c(0.1, 0.3, 0.9)[data$g]) * rgamma(1200, 2) * exp(data$x)
  data
})

test_that("a superquantile is its level", {
  same <- function(a, b) expect_identical(a[c("p", "coefficients")], b[c("p", "coefficients")])
  top <- function(...) lrisk_shortfall(stations ~ mag, quakes, ...)
  same(top(spectrum = superquantile(0.9)), top(0.9))
  same(top(spectrum = superquantile(0.9), tail = "lower"), top(0.1, tail = "lower"))
  same(top(superquantile(0.3)), top(0.3, tail = "upper"))
})

test_that("a mixture is the two steps by rq() and lm() or glm()", {
  skip_if_not_installed("quantreg")
  withr::local_seed(1)
  d <- data.frame(x = runif(501))
  d$y <- (1 + d$x) * rexp(501)
  spectrum <- mix_spectra(uniform(), superquantile(0.6), superquantile(0.9), weights = c(5, 3, 2))
  for (link in c("identity", "log")) {
    scale <- make.link(link)
    z <- function(p) {
      q <- scale$linkinv(fitted(quantreg::rq(scale$linkfun(y) ~ x, p, d)))
      q + pmax(d$y - q, 0) / (1 - p)
    }
    d$z <- 0.5 * d$y + 0.3 * z(0.6) + 0.2 * z(0.9)
    second <- glm(z ~ x, if (link == "log") Gamma("log") else gaussian(), d, epsilon = 1e-14)
    fit <- lrisk_shortfall(y ~ x, d, spectrum = spectrum, link = link)
    expect_equal(coef(fit), coef(second), tolerance = 1e-5)
  }
  expect_equal(coef(lrisk_shortfall(y ~ x, d, spectrum = uniform())), coef(lm(y ~ x, d)))
})

test_that("one factor gives each group's L-risk, with a mass of zeros", {
  groups <- data.frame(g = gl(3, 1))
  for (spectrum in list(wang(0.5), proportional_hazard(0.7), extremile(5))) {
    own <- vapply(split(claims$y, claims$g), lrisk, 0, spectrum)
    for (link in c("identity", "log")) {
      fit <- lrisk_shortfall(y ~ g, claims, spectrum = spectrum, link = link)
      expect_true(fit$converged)
      expect_lt(max(abs(predict(fit, groups) / own - 1)), 0.02)
    }
  }
  errors <- vapply(split(claims$y, claims$g), function(y) lrisk_ci(y, spectrum)$std.error, 0)
  found <- predict(fit, groups, se.fit = TRUE, method = "plain")$se.fit
  expect_lt(max(abs(found / errors - 1)), 0.05)
})

test_that("both methods find a slope, and the lower tail mirrors the upper", {
  withr::local_seed(1)
  d <- data.frame(x = runif(2000))
  d$y <- 2 * d$x + rnorm(2000)
  for (method in c("two_step", "rockafellar")) {
    fit <- lrisk_shortfall(y ~ x, d, spectrum = wang(0.5), method = method)
    errors <- sqrt(diag(vcov(fit)))
    expect_lt(max(abs(coef(fit) - c(0.5, 2)) / errors), 3)
    # Under Wang's spectrum, a normal's influence is nearly linear.
    expect_equal(errors[[2]], sqrt(12 / 2000), tolerance = 0.15)
    lower <- update(fit, -y ~ ., tail = "lower")
    expect_equal(coef(lower), -coef(fit), tolerance = 1e-4)
    quantiles <- predict(lower, d[1:9, ], "quantile")
    expect_equal(unname(quantiles), -unname(predict(fit, d[1:9, ], "quantile")), tolerance = 1e-3)
    expect_true(all(diff(t(quantiles)) <= 0))
  }
})

test_that("weights, matrices, missing rows and fits without rows agree", {
  fit <- lrisk_shortfall(y ~ x, claims, spectrum = esrm(4), link = "log", weights = times)
  repeated <- claims[rep(1:1200, claims$times), ]
  by_matrix <- lrisk_shortfall_xy(repeated["x"], repeated$y, spectrum = esrm(4), link = "log")
  expect_equal(coef(by_matrix), coef(fit), tolerance = 1e-4)
  expect_equal(vcov(update(fit, model = FALSE)), vcov(fit))
  padded <- update(fit, data = rbind(NA, claims), na.action = na.exclude)
  expect_equal(unname(fitted(padded)), c(NA, unname(fitted(fit))))
  expect_equal(predict(padded, type = "quantile")[-1, ], predict(fit, claims, "quantile"),
               ignore_attr = TRUE)
})

test_that("update() moves between levels and spectra", {
  top <- lrisk_shortfall(stations ~ mag, quakes, 0.8)
  changed <- list(
    update(top, spectrum = esrm(2)), update(top, spectrum = uniform()),
    update(update(top, spectrum = esrm(2)), p = c(0.6, 0.7)),
    update(update(top, spectrum = esrm(2)), . ~ . + depth)
  )
  for (fit in changed) expect_equal(coef(fit), coef(eval(fit$call)))
  expect_equal(coef(changed[[2]]), coef(lm(stations ~ mag, quakes)))
})

test_that("a model of a spectrum is validated, tested and shown", {
  withr::local_seed(1)
  withr::local_pdf(NULL)
  odd <- c(TRUE, FALSE)
  fit <- lrisk_shortfall(stations ~ mag, quakes[odd, ], spectrum = wang(0.5), link = "log")
  compared <- lrisk_compare(fit, newdata = quakes[!odd, ])
  expect_gt(compared$conf.low[2], 0)
  expect_equal(compared$observed[2], lrisk(quakes$stations[!odd], wang(0.5)), tolerance = 0.02)
  cv <- suppressWarnings(lrisk_cv(fit, lambda = c(10, 0), folds = 2), "lrisk_grid_edge")
  expect_identical(cv$points$lambda[cv$best], 0)
  expect_equal(cv$baseline$estimate, compared$score[2], tolerance = 0.02)
  expect_lt(drop1(fit)[["Pr(>Chisq)"]], 1e-6)
  expect_gt(lrisk_backtest(fit, quakes[!odd, ])$p.value[1], 0.01)
  larger <- transform(quakes[!odd, ], stations = 1.2 * stations)
  expect_gt(lrisk_backtest(fit, larger)$statistic[1], 3)
  expect_match(printed(summary(fit)), "L-risk wang\\(0.5\\).*unbounded")
  for (type in c("response", "residuals", "terms")) expect_invisible(plot(fit, type))
  expect_invisible(plot(lrisk_backtest(fit, larger)))
  milder <- update(fit, spectrum = wang(0.2))
  expect_bad_argument(lrisk_compare(fit, milder, newdata = quakes), "cannot be compared")
})

test_that("a smooth follows a curved premium", {
  skip_if_not_installed("mgcv")
  withr::local_seed(1)
  d <- data.frame(x = runif(1500))
  d$y <- exp(sin(6 * d$x)) * rgamma(1500, 4)
  fit <- lrisk_shortfall(y ~ s(x), d, spectrum = wang(0.5), link = "log")
  truth <- exp(sin(6 * d$x)) * lrisk_population(qgamma, wang(0.5), shape = 4)
  expect_lt(mean(abs(log(fitted(fit) / truth))), 0.06)
})

test_that("spectra that cannot be modelled are refused", {
  top <- function(...) lrisk_shortfall(dist ~ speed, cars, ...)
  expect_bad_argument(top(0.9, spectrum = wang(0.5)), "not both")
  expect_bad_argument(top(spectrum = 0.9), "must be a spectrum")
  expect_bad_argument(top(spectrum = trimmed(0.9)), "never decreases")
  expect_bad_argument(top(spectrum = superquantile(1)), "point mass")
  expect_error(vcov(top(spectrum = esrm(1)), type = "quantile"), class = "lrisk_unsupported")
})

test_that("shards give the same premium, joint covariance and quantile's errors", {
  results <- function(data) {
    levels <- lrisk_shortfall(stations ~ mag, data, c(0.613, 0.713))
    list(
      coef(lrisk_shortfall(stations ~ mag, data, spectrum = esrm(2))), vcov(levels, joint = TRUE),
      suppressWarnings(vcov(levels, type = "quantile"), "lrisk_inference")
    )
  }
  rows <- transform(quakes[1:300, ], stations = stations + sin(1:300))
  cluster <- local_cluster()
  expect_equal(results(as_shards(cluster, rows)), results(rows), tolerance = 2e-3)
})
