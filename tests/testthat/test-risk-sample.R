test_that("the tail may split a value, and ties share their weight in any order", {
  expect_equal(lrisk(c(1, 3, 4, 7, 10), superquantile(0.75)), 9.4)
  x <- c(1, 1, 2, 2, 5, 5, 5, 5, 9, 12)
  q <- c(0, 0, 0, 0, 1, 1, 1, 1, 2, 2) / 8
  set.seed(1)
  for (i in 1:10) {
    rows <- sample(10)
    expect_equal(lrisk(x[rows], superquantile(0.6)), 7.75)
    expect_equal(lrisk_weights(x[rows], superquantile(0.6)), q[rows])
  }
})

test_that("whole weights act as repeats, and zero weights as absence", {
  set.seed(2)
  for (spectrum in list(uniform(), superquantile(0.8), superquantile(1), extremile(3), esrm(2))) {
    x <- c(1e6, round(rnorm(30), 1))
    w <- c(0, rpois(30, 2))
    repeated <- sort(rep(x, w))
    risk <- sum(repeated * diff(spectrum_cdf(spectrum, 0:sum(w) / sum(w))))
    expect_equal(lrisk(x, spectrum, w), risk)
    q <- lrisk_weights(x, spectrum, w)
    expect_equal(sum(q * x), risk)
    expect_true(all(q[w == 0] == 0))
    for (divergence in c("chi2", "kl")) {
      smoothed <- lrisk(repeated, spectrum, NULL, 2, divergence)
      expect_equal(lrisk(x, spectrum, w, 2, divergence), smoothed)
    }
  }
})

test_that("smoothing the maximum has closed forms", {
  x <- c(1, 2, 4)
  expect_equal(lrisk(x, superquantile(1), NULL, 2, "kl"), 2 * log(mean(exp(x / 2))))
  expect_equal(lrisk(x, superquantile(1), NULL, 9), mean(x) + mean((x - mean(x))^2) / 18)
})

test_that("names are kept and the input is unchanged", {
  x <- c(b = 3, a = 1, c = 2)
  expect_equal(lrisk_weights(x, superquantile(1)), c(b = 1, a = 0, c = 0))
  y <- c(3, 1, 2)
  expect_equal(lrisk(y, superquantile(1 / 3)), 2.5)
  expect_identical(y, c(3, 1, 2))
  expect_equal(lrisk(c(TRUE, FALSE), uniform()), 0.5)
})

test_that("bad samples are refused by name", {
  expect_equal(lrisk(c(1, NA, 3), uniform(), c(1, NA, 3), na.rm = TRUE), 2.5)
  expect_bad_data(lrisk(c(1, NA), uniform()), "`x` is NA in row 2.*na.rm")
  expect_bad_data(lrisk(c(NA, 1, Inf), uniform(), na.rm = TRUE), "Inf in row 3")
  expect_bad_data(lrisk(numeric(), uniform()), "no values")
  expect_bad_data(lrisk(factor(1:3), uniform()), "numeric")
  expect_bad_data(lrisk(c("1", "2"), uniform()), "numeric")
  expect_bad_data(lrisk(1:3, uniform(), 1:2), "`weights`")
  expect_bad_data(lrisk(1:3, uniform(), c(1, -1, 1)), "negative")
  expect_bad_data(lrisk(1:3, uniform(), c(0, 0, 0)), "positive")
  expect_bad_argument(lrisk(1:3), "`spectrum` is missing")
  expect_bad_argument(lrisk(1:3, uniform(), divergence = "l2"), "`divergence`")
})

test_that("pools that span many pieces of a long sample are those of isotonic regression", {
  set.seed(1)
  n <- 20000
  # Thousands of ties make pools longer than a piece, beside short ones.
  x <- sort(c(rexp(n - 9000), rep(1, 9000)))
  for (spectrum in list(extremile(2), superquantile(0.7))) {
    sigma <- spectrum_weights(spectrum, n)
    expect_equal(lrisk_weights(x, spectrum), ave(sigma, match(x, x)))
    for (smoothing in c(0.05, 1, 30)) {
      # The projection of v on P(sigma) is v less the isotonic fit to v - sigma.
      v <- x / smoothing
      expected <- (v - isoreg(v - n * sigma)$yf) / n
      expect_equal(lrisk_weights(x, spectrum, smoothing = smoothing), expected, tolerance = 1e-6)
    }
  }
})

test_that("a shift changes no smoothed weight, even if its rounding is as large as the smoothing", {
  withr::local_seed(1)
  x <- sample(0:200, 1000, replace = TRUE) * 2^-22
  w <- rexp(1000)
  for (spectrum in list(superquantile(1), superquantile(0.9), extremile(5))) {
    weights <- function(x) lrisk_weights(x, spectrum, w, smoothing = 1e-6)
    expect_equal(weights(2^30 + x), weights(x), tolerance = 1e-12)
  }
})
