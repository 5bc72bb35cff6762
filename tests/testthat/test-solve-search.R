few <- lrisk_control(starts = 60)

test_that("least trimmed squares reaches the known optima", {
  set.seed(1)
  fit <- lrisk_fit(stack.loss ~ ., stackloss, trimmed(15 / 21))
  expect_equal(fit$objective, 0.315162023, tolerance = 1e-8)
  kept <- weights(fit, "risk") > 0
  expect_equal(coef(fit), coef(lm(stack.loss ~ ., stackloss[kept, ])))
  skip_if_not_installed("robustbase")
  stars <- lrisk_fit(log.light ~ log.Te, robustbase::starsCYG, trimmed(35 / 47))
  expect_equal(stars$objective, 0.0346232255, tolerance = 1e-8)
})

test_that("on few rows the search finds the best of all subsets, under any loss and penalty", {
  set.seed(2)
  d <- data.frame(x = rnorm(9), y = c(rpois(7, 4), 30, 40) + 0.5)
  cases <- list(
    list(), list(loss = "absolute"), list(loss = loss_huber(1)), list(loss = "gamma"),
    list(loss = loss_expectile(0.8)), list(lambda = 0.3), list(lambda = 0.2, l1_ratio = 1)
  )
  for (case in cases) {
    fit <- function(...) {
      suppressWarnings(do.call(lrisk_fit, c(list(y ~ x, standardize = FALSE, ...), case)))
    }
    each <- utils::combn(9, 7, function(rows) fit(d[rows, ], uniform())$objective)
    expect_equal(fit(d, trimmed(7 / 9), control = few)$objective, min(each), tolerance = 1e-7)
  }
})

test_that("it is as good as ltsReg() and lqs() on their own data", {
  skip_if_not_installed("robustbase")
  skip_if_not_installed("MASS")
  sets <- list(
    list(Y ~ ., robustbase::hbk), list(y ~ ., robustbase::wood), list(Y ~ ., robustbase::coleman),
    list(Y ~ ., robustbase::salinity), list(Y ~ ., robustbase::aircraft),
    list(delTime ~ ., robustbase::delivery), list(Calls ~ Year, robustbase::telef),
    list(Y ~ X1 + X2 + X3, robustbase::education), list(time ~ ., MASS::hills),
    list(medv ~ ., MASS::Boston)
  )
  set.seed(3)
  for (set in sets) {
    peer <- robustbase::ltsReg(set[[1]], set[[2]], mcd = FALSE)
    fit <- lrisk_fit(set[[1]], set[[2]], trimmed(peer$quan / nrow(set[[2]])))
    other <- MASS::lqs(set[[1]], set[[2]], quantile = peer$quan)
    squares <- (fit$y - model.matrix(fit) %*% cbind(peer$raw.coefficients, coef(other)))^2
    best <- min(apply(squares, 2L, function(x) mean(sort(x)[seq_len(peer$quan)]) / 2))
    expect_lte(fit$objective, 1.005 * best)
  }
})

test_that("it withstands bad leverage rows, and threads change no bit", {
  set.seed(4)
  x <- matrix(rnorm(3e4), 6000)
  y <- drop(x %*% 1:5) + rnorm(6000)
  x[1:1200, ] <- x[1:1200, ] + 1e3
  for (loss in c("squared", "absolute")) {
    fits <- lapply(1:2, function(threads) {
      set.seed(5)
      lrisk_fit_xy(x, y, trimmed(0.75), loss, control = list(threads = threads, starts = 60))
    })
    expect_lt(max(abs(coef(fits[[1]]) - 0:5)), 0.1)
    fields <- c("coefficients", "search", "risk_weights", "gap")
    expect_identical(unclass(fits[[1]])[fields], unclass(fits[[2]])[fields])
  }
})

test_that("the size of an outlier does not matter, nor does the loss being the user's", {
  set.seed(11)
  clean <- coef(lrisk_fit(dist ~ speed, cars[-(1:3), ], trimmed(40 / 47)))
  for (column in names(cars)) {
    wrong <- cars
    wrong[1:3, column] <- 1e100
    expect_equal(coef(lrisk_fit(dist ~ speed, wrong, trimmed(0.8))), clean)
  }
  own <- custom_loss(
    function(eta, y) (y - eta)^2 / 2, function(eta, y) eta - y, function(eta, y) rep(1, length(y))
  )
  fit <- lrisk_fit(dist ~ speed, cars[-(1:3), ], trimmed(40 / 47), own, control = few)
  expect_equal(coef(fit), clean)
})

test_that("logistic and Poisson fits withstand 10% of corrupted rows", {
  set.seed(6)
  d <- data.frame(x = rnorm(2000))
  d <- transform(d, event = rbinom(2000, 1, plogis(1.5 * x)), count = rpois(2000, exp(1 + x / 2)))
  d[1:200, ] <- list(rnorm(200, 8), 0, rep(c(0, 2000), 100))
  logistic <- lrisk_fit(event ~ x, d, trimmed(0.9), "logistic", control = few)
  expect_equal(coef(logistic), coef(glm(event ~ x, binomial(), d[-(1:200), ])), tolerance = 1e-5)
  expect_lt(coef(glm(event ~ x, binomial(), d))[[2]], 0)
  # The losses of such rows overflow.
  d$x[1] <- 1e4
  counts <- lrisk_fit(count ~ x, d, trimmed(0.85), "poisson", control = few)
  expect_lt(max(abs(coef(counts) - c(1, 0.5))), 0.06)
  expect_true(counts$converged)
  expect_output(print(summary(counts)), "Inf")
})

test_that("weights are frequencies, and sparse columns and groups work", {
  set.seed(7)
  w <- rep(0:2, length.out = 50)
  spectra <- list(trimmed(0.8), reverse_spectrum(extremile(2)), custom_spectrum(sigma = 3:1))
  for (spectrum in spectra) {
    weighted <- lrisk_fit(dist ~ speed, cars, spectrum, weights = w, control = few)
    repeated <- lrisk_fit(dist ~ speed, cars[rep(1:50, w), ], spectrum, control = few)
    expect_equal(weighted$objective, repeated$objective, tolerance = 1e-5)
    expect_equal(weighted$risk, lrisk(residuals(weighted)^2 / 2, spectrum, w))
  }
  grouped <- lrisk_fit(weight ~ Time, ChickWeight, trimmed(0.9), groups = Chick, control = few)
  means <- tapply(residuals(grouped)^2 / 2, ChickWeight$Chick, mean)
  expect_equal(grouped$risk, mean(sort(means)[1:45]))
  skip_if_not_installed("Matrix")
  fit <- function(...) lrisk_fit(breaks ~ wool + tension, warpbreaks, trimmed(8 / 9), ...)
  expect_equal(fit(sparse = TRUE)$objective, fit()$objective)
})

test_that("no level of a factor is trimmed for want of a start that has it", {
  set.seed(8)
  d <- data.frame(g = factor(c(rep(1:20, each = 3), rep(21, 3000))))
  d$y <- 100 * as.integer(d$g) + rnorm(nrow(d))
  fit <- lrisk_fit(y ~ g, d, trimmed(0.9), control = few)
  expect_true(all(tapply(weights(fit, "risk"), d$g, sum) > 0))
})

test_that("the result claims a local minimum alone, and shows the rows left out", {
  set.seed(9)
  fit <- lrisk_fit(stack.loss ~ ., stackloss, trimmed(17 / 21), control = few)
  expect_match(printed(fit), "best local minimum found, reached from [0-9]+ of 60 starts")
  expect_no_match(printed(summary(fit)), "duality")
  expect_setequal(summary(fit)$rows$row, c("1", "3", "4", "21"))
  expect_true(all(coef(summary(fit, vcov = lrisk_boot(fit, 20)))[, 2] > 0))
  expect_identical(which(in_tail(fit)), c(1L, 3L, 4L, 21L))
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  for (type in list(NULL, "quantiles", "weights", "trace")) expect_invisible(plot(fit, type))
  expect_warning(
    lrisk_fit(am ~ wt, mtcars, trimmed(0.7), "logistic", control = few), class = "lrisk_separation"
  )
})

test_that("cross-validation picks a penalty by the trimmed risk", {
  set.seed(10)
  x <- matrix(rnorm(1200), 60)
  y <- replace(3 * x[, 1] + rnorm(60), 1:6, 100)
  expect_warning(
    cv <- lrisk_cv_xy(x, y, trimmed(0.8), c(10, 0.2), folds = 3, l1_ratio = 1, control = few),
    "smallest of the grid", class = "lrisk_grid_edge"
  )
  expect_identical(lrisk_extract(cv)$lambda, 0.2)
  expect_gt(coef(cv)[[2]], 2)
  cv <- suppressWarnings(lrisk_cv(dist ~ speed, cars, trimmed(), folds = 2, nlambda = 3))
  expect_length(cv$points$lambda, 3)
})

test_that("what a search cannot do is refused by name", {
  refused <- function(pattern, ...) {
    expect_error(
      lrisk_fit(dist ~ speed, cars, trimmed(), ...), pattern, class = "lrisk_unsupported"
    )
  }
  refused("`smoothing`", smoothing = 1)
  refused("risk_constraint", constraints = risk_constraint(uniform(), 200))
  refused("first-order", solver = "sgd")
  expect_error(lrisk_path(dist ~ speed, cars, trimmed()), "lrisk_cv", class = "lrisk_unsupported")
  expect_bad_argument(lrisk_fit(dist ~ speed, cars, trimmed(0.04)), "keeps 2 of 50")
  both <- mix_spectra(trimmed(0.2), superquantile(0.8))
  expect_bad_argument(lrisk_fit(dist ~ speed, cars, both), "both rises and falls")
})

test_that("under limits, a trimmed fit is the best of all subsets", {
  for (seed in 1:6) {
    set.seed(seed)
    data <- data.frame(a = rnorm(11), b = rnorm(11))
    data$y <- 2 * data$a - data$b + rnorm(11) + c(9, -9, numeric(9))
    least <- function(squares) min(combn(11, 8, function(rows) squares(data[rows, ]))) / 16
    squares <- function(formula, rows) sum(residuals(lm(formula, rows))^2)
    fit <- function(...) lrisk_fit(y ~ a + b, data, trimmed(8 / 11), ...)

    bounded <- fit(upper = c(a = 1))
    expect_lte(coef(bounded)[["a"]], 1)
    expect_equal(bounded$objective, tolerance = 1e-7, least(function(rows) {
      is_free <- coef(lm(y ~ a + b, rows))[["a"]] <= 1
      squares(if (is_free) y ~ a + b else y ~ b + offset(a), rows)
    }))
    summed <- fit(constraints = linear_constraint(c(a = 1, b = 1), 3, 3), start = c(0, 0, 0))
    expect_equal(sum(coef(summed)[-1L]), 3)
    expect_equal(
      summed$objective, least(function(rows) squares(y ~ I(a - b) + offset(3 * b), rows)),
      tolerance = 1e-7
    )
    moved <- fit(constraints = linear_constraint(c(a = 1, b = 1), 3.0001, 3.0001))
    expect_equal(
      summed$binding$shadow_price, (moved$objective - summed$objective) / 1e-4, tolerance = 0.01
    )
  }
  expect_error(
    fit(upper = 0, constraints = linear_constraint(c(a = 1, b = 1), 1)), "cannot all hold",
    class = "lrisk_infeasible"
  )
})
