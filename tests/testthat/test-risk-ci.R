test_that("the standard error has its closed forms", {
  se <- sd(precip) / sqrt(70)
  expect_equal(
    lrisk_ci(precip, uniform(), 0.9, method = "normal"),
    data.frame(
      estimate = mean(precip), std.error = se, conf.low = mean(precip) - qnorm(0.95) * se,
      conf.high = mean(precip) + qnorm(0.95) * se
    )
  )
  for (p in c(0.3, 0.7, 0.75)) {
    excess <- pmax(precip - sort(precip)[ceiling(70 * p - 1e-9)], 0)
    expect_equal(lrisk_ci(precip, superquantile(p))$std.error, sd(excess) / (1 - p) / sqrt(70))
  }
})

test_that("influence values are the derivatives with respect to log weights", {
  set.seed(1)
  x <- round(rexp(30), 1)
  w <- runif(30)
  for (spectrum in list(superquantile(0.6), extremile(3), esrm(2))) {
    slopes <- vapply(1:30, function(i) {
      moved <- function(h) lrisk(x, spectrum, replace(w, i, w[i] * exp(h)))
      (moved(1e-5) - moved(-1e-5)) / 2e-5
    }, 0)
    expect_equal(risk_influence(x, spectrum, w), slopes, tolerance = 1e-6)
  }
})

test_that("the scale of weights, zero weights and missing values change nothing", {
  w <- rep(1:2, 35)
  clean <- lrisk_ci(precip, esrm(2), weights = w)
  expect_equal(lrisk_ci(c(precip, 1e6, NA), esrm(2), weights = c(9 * w, 0, 1), na.rm = TRUE), clean)
  expect_equal(lrisk_ci(precip + 1e9, esrm(2), weights = w)$std.error, clean$std.error)
  expect_equal(unlist(lrisk_ci(rep(2, 40), esrm(2), method = "skew"), FALSE, FALSE), c(2, 0, 2, 2))
})

test_that("the skew method inverts Hall's transformation", {
  t <- -risk_ends(0, 1, 0.4, 0.95, "skew")
  expect_equal(c(t + 0.4 * t^2 / 3 + 0.4^2 * t^3 / 27 + 0.4 / 6), qnorm(c(0.975, 0.025)))
})

test_that("the default interval covers the far tail of skewed and heavy-tailed values", {
  q <- qt(0.975, 3)
  cases <- list(
    list(draw = function(n) rlnorm(1000 * n), p = 0.99, truth = exp(0.5) * pnorm(1 - qnorm(0.99))),
    list(draw = function(n) rt(500 * n, 3), p = 0.975, truth = dt(q, 3) * (3 + q^2) / 2)
  )
  set.seed(1)
  for (case in cases) {
    samples <- matrix(case$draw(1000), ncol = 1000)
    coverage <- function(...) {
      limits <- lrisk_ci(samples, superquantile(case$p), ...)
      truth <- case$truth / (1 - case$p)
      mean(limits$conf.low <= truth & truth <= limits$conf.high)
    }
    expect_gte(coverage(), 0.92)
    expect_lt(coverage(method = "normal"), 0.9)
  }
})

test_that("a thin tail is reported", {
  expect_warning(
    lrisk_ci(precip, superquantile(0.9), method = "normal"), "7 values.*skew",
    class = "lrisk_thin_tail"
  )
  expect_silent(lrisk_ci(precip, superquantile(0.9)))
  thin <- function(spectrum, ...) {
    expect_warning(result <- lrisk_ci(precip, spectrum, ...), class = "lrisk_thin_tail")
    c(is.na(result))
  }
  expect_identical(thin(superquantile(0.99), method = "skew"), c(FALSE, TRUE, TRUE, TRUE))
  expect_identical(thin(custom_spectrum(cdf = function(t) t > 0.5)), c(FALSE, TRUE, TRUE, TRUE))
  expect_identical(thin(superquantile(0.95), method = "skew"), c(FALSE, FALSE, TRUE, TRUE))
  expect_warning(lrisk_ci(1, uniform()), class = "lrisk_thin_tail")
})

test_that("bad arguments are refused", {
  expect_bad_argument(lrisk_ci(precip), "`spectrum` is missing")
  expect_bad_argument(lrisk_ci(precip, uniform(), 95), "`level`")
  expect_bad_argument(lrisk_ci(precip, uniform(), metod = "skew"), "`method`")
  expect_bad_data(lrisk_ci(c(1, Inf), uniform()), "row 2")
})
