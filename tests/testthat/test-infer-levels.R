test_that("the joint covariance is that of the stacked least squares", {
  fit <- lrisk_shortfall(stations ~ mag + depth, quakes, c(0.6, 0.8))
  x <- model.matrix(~ mag + depth, quakes)
  errors <- do.call(cbind, lapply(fit$fits, function(level) {
    q <- drop(x %*% coef(level, type = "quantile"))
    z <- q + pmax(quakes$stations - q, 0) / (1 - level$p)
    residuals(lm(z ~ x - 1)) * x %*% solve(crossprod(x))
  }))
  plain <- vcov(fit, joint = TRUE, method = "plain")
  expect_covariance(plain, crossprod(errors), 1e-5)
  id <- rep(1:100, 10)
  expect_warning(
    clustered <- vcov(fit, joint = TRUE, method = "plain", cluster = id),
    "few high-leverage clusters"
  )
  expect_covariance(clustered, crossprod(rowsum(errors, id)) * 100 / 99, 1e-5)
  contrast <- c(0, 1, 0, 0, -1, 0)
  expect_equal(
    anova(fit, method = "plain")["mag", "Chisq"],
    sum(contrast * coef(fit))^2 / drop(contrast %*% plain %*% contrast)
  )
  expect_identical(rownames(plain)[5], "0.8:mag")
})

test_that("each level keeps its own covariance", {
  d <- transform(quakes, twice = 2 * mag, w = rep_len(0:3, 1000))
  fits <- list(
    lrisk_shortfall(stations ~ mag + twice + depth, d, c(0.6, 0.8), link = "log", weights = w),
    lrisk_shortfall(stations ~ mag + twice + depth, d, c(0.6, 0.8), dependent = TRUE),
    lrisk_shortfall(stations ~ mag + twice + depth, d, c(0.6, 0.8), "rockafellar")
  )
  for (fit in fits) {
    for (type in c("shortfall", "quantile")) {
      suppressWarnings(classes = "lrisk_tied_losses", {
        joint <- vcov(fit, joint = TRUE, type = type)
        expect_equal(unname(joint[5:8, 5:8]), unname(vcov(fit, type = type)[[2]]), tolerance = 1e-6)
      })
    }
    expect_identical(dim(vcov(fit, FALSE, joint = TRUE)), c(6L, 6L))
    expect_identical(is.na(anova(fit)$Chisq), c(FALSE, TRUE, FALSE))
  }
})

test_that("the test of equal effects holds its level, and finds a change of spread", {
  p <- function(spread) {
    d <- data.frame(x = runif(300))
    d$y <- d$x + (1 + spread * d$x) * rnorm(300)
    anova(lrisk_shortfall(y ~ x, d, c(0.5, 0.8)))[["Pr(>Chisq)"]]
  }
  expect_lte(sum(null_p_values(function() p(0), 100) < 0.05), 10)
  expect_gte(mean(null_p_values(function() p(5), 10) < 0.05), 0.8)
})

test_that("a penalty withholds the test", {
  fit <- lrisk_shortfall(stations ~ mag + depth, quakes, c(0.6, 0.8), lambda = 1)
  expect_warning(tests <- anova(fit), class = "lrisk_penalty")
  expect_true(all(is.na(tests$Chisq)))
  expect_bad_argument(anova(update(fit, . ~ 1)), "no linear term")
  expect_bad_argument(anova(fit, method = "score"), "`method`")
})

test_that("the quantile has the errors of its own regression", {
  withr::local_seed(1)
  d <- data.frame(x = runif(600), size = runif(600, 1, 2), id = 1:200)
  d$y <- d$size * exp(d$x + rnorm(600, sd = 0.5))
  d$x[3] <- NA
  top <- lrisk_shortfall(y ~ x + offset(log(size)), d, 0.8, link = "log", na.action = na.exclude)
  own <- lrisk_fit(
    log(y) ~ x + offset(log(size)), d, uniform(), loss_quantile(0.8), na.action = na.exclude
  )
  expect_equal(vcov(top, type = "quantile", cluster = ~id), vcov(own, cluster = ~id))
  expect_equal(confint(update(top, model = FALSE), type = "quantile"), confint(own))
  expect_equal(coef(summary(top, type = "quantile")), coef(summary(own)))
  for (rows in list(NULL, d[1:4, ])) {
    found <- predict(top, rows, "quantile", se.fit = TRUE, interval = "confidence")
    logged <- predict(own, rows, se.fit = TRUE, interval = "confidence")
    expect_equal(found$fit, exp(logged$fit))
    expect_equal(found$se.fit, logged$se.fit * predict(top, rows, "quantile"))
  }
  expect_bad_argument(confint(top, type = "quantile", vcov = vcov(top)), "not the quantile's")
})

test_that("Rockafellar's quantile has the error of a sample quantile", {
  withr::local_seed(1)
  d <- data.frame(x = rnorm(4000))
  d$y <- d$x + rnorm(4000)
  for (tail in c("upper", "lower")) {
    fit <- lrisk_shortfall(y ~ x, d, if (tail == "upper") 0.8 else 0.2, "rockafellar", tail = tail)
    expect_equal(
      predict(fit, data.frame(x = 0), "quantile", se.fit = TRUE)$se.fit[[1]] * sqrt(4000),
      sqrt(0.16) / dnorm(qnorm(0.8)), tolerance = 0.2
    )
  }
})

test_that("several levels give their weights, and name the cause where one level is needed", {
  tails <- lrisk_shortfall(stations ~ mag, quakes, c(0.6, 0.8), weights = depth)
  expect_equal(weights(tails), quakes$depth, ignore_attr = TRUE)
  expect_bad_argument(drop1(tails), "lrisk_extract")
  expect_bad_argument(model.matrix(tails), "lrisk_extract")
  expect_bad_argument(plot(tails, type = "terms"), "lrisk_extract")
})
