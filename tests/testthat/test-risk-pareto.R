test_that("the posterior of a tail is that of a grid of shapes and scales", {
  tail <- pareto_tail(list(x = rivers))
  y <- tail$values - tail$threshold
  grid <- expand.grid(shape = seq(-0.995, 3, 0.01), scale = exp(seq(4, 8, 0.02)))
  logs <- rowSums(log(pmax(1 + outer(grid$shape / grid$scale, y), 0)))
  density <- exp(-length(y) * log(grid$scale) - (1 + 1 / grid$shape) * logs)
  draws <- pareto_draws(tail)
  expect_equal(mean(draws$shape), weighted.mean(grid$shape, density), tolerance = 0.01)
  expect_equal(mean(draws$scale), weighted.mean(grid$scale, density), tolerance = 0.01)
  expect_equal(mean(draws$shape > 0.7), weighted.mean(grid$shape > 0.7, density), tolerance = 0.05)
})

test_that("the risk of a tail has its closed forms", {
  draws <- list(shape = c(-0.4, 0.01, 0.3, 0.65, 1.2), share = c(0.1, 0.08, 0.12, 0.1, 0.1))
  with(draws, {
    expect_equal(
      tail_integrals(proportional_hazard(0.7), 0.1, draws), share^0.7 / pmax(0.7 - shape, 0),
      tolerance = 1e-3
    )
    expect_equal(
      tail_integrals(superquantile(0.999), 0.1, draws),
      ((share / 0.001)^shape / pmax(1 - shape, 0) - 1) / shape, tolerance = 1e-3
    )
  })
})

test_that("the default fits a tail only where it is needed, and says so", {
  expect_identical(
    lrisk_ci(rivers, superquantile(0.9)), lrisk_ci(rivers, superquantile(0.9), method = "skew")
  )
  for (spectrum in list(superquantile(0.99), wang(0.5))) {
    found <- expect_silent(lrisk_ci(rivers, spectrum))
    expect_identical(found, lrisk_ci(rivers, spectrum, method = "pareto"))
    expect_identical(found$estimate, lrisk(rivers, spectrum))
    expect_output(print(found), "generalised Pareto tail")
  }
  expect_identical(found$conf.high, Inf)
  expect_warning(lrisk_ci(rivers, wang(0.5), method = "skew"), "unbounded")
})

test_that("the interval covers a risk that lies beyond the data", {
  withr::local_seed(1)
  covered <- function(samples, spectrum, truth) {
    limits <- lrisk_ci(matrix(samples, ncol = 100), spectrum)
    expect_gt(mean(limits$conf.high < 3 * truth), 0.5)
    mean(limits$conf.low <= truth & truth <= limits$conf.high)
  }
  expect_gte(covered(rexp(500 * 100), superquantile(0.995), 1 - log(0.005)), 0.9)
  expect_gte(covered(runif(1000 * 100)^-0.25, proportional_hazard(0.7), 0.7 / 0.45), 0.9)
})

test_that("it follows the units and ignores order, the scale of weights and the seed", {
  withr::local_seed(1)
  x <- rbinom(400, 1, 0.3) * rgamma(400, 2)
  w <- runif(400)
  seed <- .Random.seed
  limits <- function(...) unlist(lrisk_ci(..., spectrum = wang(0.5))[3:4])
  own <- limits(x, weights = w)
  expect_equal(limits(5 + 1e8 * rev(x), weights = 9 * rev(w)), 5 + 1e8 * own)
  expect_equal(limits(c(x, 1e6, NA), weights = c(w, 0, 1), na.rm = TRUE), own)
  expect_equal(limits(x, weights = rep(2, 400)), limits(x))
  expect_identical(.Random.seed, seed)
  runs <- rep(x[1:100], each = 2) + runif(200) / 100
  expect_gt(diff(limits(ts(runs))), diff(limits(runs)))
})

test_that("samples that have no such tail are reported", {
  withr::local_seed(1)
  capped <- pmin(rivers, 1200)
  expect_warning(found <- lrisk_ci(capped, wang(0.5)), "capped", class = "lrisk_thin_tail")
  expect_true(is.finite(found$conf.high))
  expect_bad_data(lrisk_ci(capped, wang(0.5), method = "pareto"), "few ties")
  expect_warning(lrisk_ci(rexp(19), superquantile(0.9)), class = "lrisk_thin_tail")
  expect_warning(lrisk_ci(c(numeric(99), 1), superquantile(0.99)), class = "lrisk_thin_tail")
  expect_warning(lrisk_ci(rexp(100), trimmed(0.03)), class = "lrisk_thin_tail")
  expect_warning(
    lrisk_ci(1:100, uniform(), weights = c(200, rep(1, 99))), class = "lrisk_thin_tail"
  )
})

test_that("rows keep their own tails in print and plots", {
  withr::local_seed(1)
  withr::local_pdf(NULL)
  x <- data.frame(short = c(rexp(100), rep(NA, 900)), long = rexp(1000))
  found <- lrisk_ci(x, superquantile(0.99), na.rm = TRUE)
  expect_identical(attr(found, "method"), c("pareto", "skew"))
  expect_output(print(found[2:1, ]), "short: the interval")
  expect_false(any(grepl("Pareto", capture.output(print(found[2, ])))))
  expect_invisible(plot(found))
  expect_gt(10^par("usr")[2], 1000)
  expect_bad_argument(plot(found[2, ]), "no fitted tail")
})
