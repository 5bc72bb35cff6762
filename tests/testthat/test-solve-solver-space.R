test_that("without a step, the units of the data change nothing", {
  rescaled <- transform(cars, speed = speed * 1e-8 + 1e-3, dist = dist * 1e8 + 1e12)
  for (solver in first_order_names) {
    fit <- function(data) {
      set.seed(1)
      lrisk_fit(dist ~ speed, data, extremile(2), solver = solver,
                control = list(tol = 0, max_iter = 5))
    }
    expect_equal(fit(rescaled)$trace$objective / 1e16, fit(cars)$trace$objective, label = solver)
  }
})

test_that("ill-conditioned columns and an uneven ridge penalty do not slow a solver down", {
  for (lambda in c(0, 10)) {
    fit <- function(solver) {
      lrisk_fit(Employed ~ ., longley, esrm(1), lambda = lambda, standardize = FALSE,
                penalty_factor = c(Year = 0), solver = solver, control = list(max_iter = 150))
    }
    set.seed(1)
    for (solver in c("lsvrg_prox", "gradient")) {
      expect_equal(expect_silent(fit(solver))$objective, fit("newton")$objective, tolerance = 1e-8)
    }
  }
})

test_that("a given step is in the units of the standardised or the original columns", {
  x <- as.matrix(longley[1:6])
  y <- longley$Employed
  one_step <- function(start, standardize) {
    unname(coef(lrisk_fit_xy(x, y, uniform(), standardize = standardize, start = start,
                             solver = "gradient", control = lrisk_control(0, 1, 1e-7))))
  }
  start <- c(1, 0, 0.1, 0, 0, 0.2, 0)
  residuals <- drop(y - cbind(1, x) %*% start)
  expect_equal(one_step(start, FALSE), start + 1e-7 * unname(colMeans(residuals * cbind(1, x))))
  centred <- scale(x, scale = FALSE)
  slopes <- unname(colMeans(residuals * centred) / colMeans(centred^2))
  expect_equal((one_step(start, TRUE) - start)[-1] / 1e-7, slopes, tolerance = 1e-5)
})

test_that("every solver starts at `start`, and copes with no column or a perfect fit", {
  start <- matrix(c(1, 0.1, 0, -0.3, -1, 0.2), 2)
  for (solver in first_order_names) {
    fit <- lrisk_fit(Species ~ Sepal.Width, iris, esrm(1), lambda = 0.1, start = start,
                     solver = solver, control = list(tol = 0, max_iter = 0))
    expect_equal(unname(coef(fit)), start)
    data <- data.frame(y = rep(3, 5), x = 1:5, zero = 0)
    expect_equal(unname(coef(expect_silent(lrisk_fit(y ~ x, data, solver = solver)))), c(3, 0))
    expect_equal(lrisk_fit(x ~ 0 + zero, data, uniform(), solver = solver)$objective, 5.5)
  }
})
