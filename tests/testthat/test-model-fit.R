test_that("an ill-conditioned quantile fit is that of rq", {
  fit <- lrisk_fit(Employed ~ Year + GNP, longley, uniform(), loss_quantile(0.3))
  expected <- c(934.79445, -0.45619382, 0.05611578)
  expect_equal(unname(coef(fit)) / expected, rep(1, 3), tolerance = 1e-6)
})

test_that("a change of units gives the same fit in the new units", {
  for (spectrum in list(superquantile(0.9), extremile(2))) {
    base <- fitted(lrisk_fit(dist ~ speed, cars, spectrum))
    for (unit in list(c(1e8, 0), c(1e-8, 0), c(1, 1e9))) {
      move <- function(x) x * unit[1] + unit[2]
      fit <- expect_silent(lrisk_fit(dist ~ move(speed), cars, spectrum))
      expect_equal(fitted(fit), base, tolerance = 1e-5)
      expect_equal(predict(fit, cars), base, tolerance = 1e-5)
      fit <- expect_silent(lrisk_fit(move(dist) ~ speed, cars, spectrum))
      expect_equal((fitted(fit) - unit[2]) / unit[1], base, tolerance = 1e-5)
    }
  }
})

test_that("wide data, a perfect fit and a constant response raise no false warning", {
  wide <- mtcars[c(1, 3, 5, 8, 20), ]
  line <- transform(cars, dist = 3 - 2 * speed)
  flat <- transform(cars, dist = 7)
  expect_as_lm(mpg ~ ., wide)
  for (spectrum in list(uniform(), superquantile(0.9), extremile(2))) {
    fit <- expect_silent(lrisk_fit(mpg ~ ., wide, spectrum))
    expect_equal(coef(fit), coef(lm(mpg ~ ., wide)), tolerance = 1e-6)
    fit <- expect_silent(lrisk_fit(mpg ~ ., wide, spectrum, lambda = 0.1))
    expect_true(all(is.finite(coef(fit)), fit$converged))
    expect_equal(unname(coef(expect_silent(lrisk_fit(dist ~ speed, line, spectrum)))), c(3, -2))
    expect_equal(unname(coef(expect_silent(lrisk_fit(dist ~ speed, flat, spectrum)))), c(7, 0))
    expect_equal(coef(expect_silent(lrisk_fit(dist ~ 1, cars[1, ], spectrum)))[[1]], 2)
  }
})

test_that("separation is reported, whole or in one level, unless penalised", {
  whole <- data.frame(x = 1:20, y = 1:20 > 10)
  expect_warning(fit <- lrisk_fit(y ~ x, whole, uniform()), "eparat", class = "lrisk_separation")
  expect_match(printed(fit), "Separation")
  expect_silent(lrisk_fit(y ~ x, whole, uniform(), lambda = 0.1))
  level <- data.frame(site = rep(c("a", "b", "c"), each = 10), y = c(1:20 %% 3 == 0, 1:10 > 0))
  expect_warning(lrisk_fit(y ~ site, level, uniform()), "site", class = "lrisk_separation")
})

test_that("a fit leaves the random seed and the options alone", {
  set.seed(1)
  before <- list(.Random.seed, options())
  predict(lrisk_fit(Species ~ ., iris, extremile(2), lambda = 0.1), iris, "class")
  expect_identical(list(.Random.seed, options()), before)
})

test_that("Ctrl-C ends a long fit and frees its memory", {
  skip_without_child()
  skip_without_interrupts()
  session <- callr::r_session$new()
  on.exit(session$close())
  endless <- function() {
    set.seed(1)
    x <- matrix(rnorm(2e6), ncol = 4)
    y <- rt(5e5, 3)
    control <- lrisk::lrisk_control(tol = 0, max_iter = 1e9, threads = 2)
    cat("started\n", file = Sys.getenv("LRISK_TEST_SIGNAL"))
    tryCatch(
      lrisk::lrisk_fit_xy(x, y, lrisk::extremile(2), control = control),
      interrupt = function(condition) "interrupted"
    )
  }
  signal <- tempfile()
  session$run(function(path) Sys.setenv(LRISK_TEST_SIGNAL = path), list(signal))
  memory <- vapply(1:8, function(round) {
    session$call(endless)
    while (!file.exists(signal) && session$poll_process(20) == "timeout") next
    unlink(signal)
    expect_identical(session$poll_process(500), "timeout")
    session$interrupt()
    expect_identical(session$poll_process(20000), "ready")
    expect_identical(session$read()$result, "interrupted")
    session$run(function() gc())
    session$get_memory_info()[["rss"]]
  }, 0)
  # A leak would add at least a vector of losses in every round.
  expect_lt(min(diff(memory)), 4e6)
  after <- session$run(function() coef(lrisk::lrisk_fit(dist ~ speed, cars)))
  expect_identical(after, coef(lrisk_fit(dist ~ speed, cars)))
})

test_that("forked fits after a threaded fit finish with the serial results", {
  skip_without_child()
  skip_on_os("windows")
  result <- callr::r(function() {
    set.seed(1)
    x <- matrix(rnorm(5e5), ncol = 10)
    y <- rnorm(5e4)
    fit <- function(r) {
      control <- lrisk::lrisk_control(threads = 2)
      coef(lrisk::lrisk_fit_xy(x, y, lrisk::extremile(r), control = control))
    }
    list(serial = lapply(2:3, fit), forked = parallel::mclapply(2:3, fit, mc.cores = 2))
  }, timeout = 120)
  expect_identical(result$forked, result$serial)
})
