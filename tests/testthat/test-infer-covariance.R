expect_no_errors <- function(fit, class, pattern) {
  expect_warning(covariance <- vcov(fit), pattern, class = class)
  expect_true(all(is.na(covariance)))
  expect_named(summary(fit)$notes, class)
  expect_warning(limits <- confint(fit), class = "lrisk_inference")
  expect_true(all(is.na(limits)))
  expect_true(all(is.na(suppressWarnings(anova(fit))$Chisq)))
  expect_true(all(is.na(suppressWarnings(predict(fit, se.fit = TRUE))$se.fit)))
}

test_that("aliased columns are NA, and the rest is as without them", {
  data <- transform(simulated_rows(300), sum = a + b, one = 1)
  fit <- lrisk_fit(y ~ a + b + sum + one + w, data, extremile(2))
  expect_identical(is.na(vcov(fit)), is.na(vcov(lm(formula(fit), data))))
  without <- lrisk_fit(y ~ a + b + w, data, extremile(2))
  expect_covariance(vcov(fit, complete = FALSE), vcov(without), 1e-3)
  expect_identical(anova(fit)$Df, c(1, 1, 0, 0, 1))
  errors <- function(fit) allow_thin(predict(fit, data, se.fit = TRUE))$se.fit
  expect_equal(errors(fit), errors(without), tolerance = 1e-3)
  classes <- lrisk_fit(class ~ a + one + b, data, uniform())
  expect_covariance(vcov(classes, complete = FALSE), vcov(update(classes, . ~ . - one)), 1e-5)
})

test_that("separation, collapse and a tail as thin as the model give no standard errors", {
  quiet_fit <- function(...) suppressWarnings(lrisk_fit(...))
  expect_no_errors(
    quiet_fit(Species == "setosa" ~ Petal.Length, iris, uniform()), "lrisk_separation", "separation"
  )
  data <- transform(simulated_rows(200), level = b > 0.9)
  data$event[data$level] <- TRUE
  expect_no_errors(quiet_fit(event ~ a + level, data, uniform()), "lrisk_separation", "`lambda`")
  expect_no_errors(quiet_fit(event ~ w, data, superquantile(0.9)), "lrisk_collapsed", "less risk")
  expect_no_errors(
    lrisk_fit(y ~ a + b, data, superquantile(0.99)), "lrisk_thin_tail", "for 3 coefficients"
  )
  expect_no_errors(lrisk_fit(y ~ a, data, superquantile(1)), "lrisk_thin_tail", "point mass")
  expect_no_errors(lrisk_fit(mpg ~ ., mtcars[1:5, ], uniform()), "lrisk_thin_tail", "5 rows")
})

test_that("an L1 penalty gives no standard errors", {
  fit <- lrisk_fit(dist ~ speed, cars, uniform(), lambda = 0.1, l1_ratio = 0.5)
  expect_no_errors(fit, "lrisk_l1_penalty", "lrisk_boot")
})

test_that("a thin tail and a fit short of the optimum are in doubt", {
  fit <- lrisk_fit(dist ~ speed, cars, superquantile(0.8))
  expect_warning(confint(fit), "less risk-averse spectrum", class = "lrisk_thin_tail")
  expect_true(all(diag(allow_thin(vcov(fit))) > 0))
  short <- lrisk_fit(stations ~ mag, quakes, control = lrisk_control(tol = 0, max_iter = 1))
  expect_warning(vcov(short), class = "lrisk_not_converged")
})

test_that("a level with no row in the tail has no standard error, and the others do", {
  data <- simulated_rows(600)
  data$calm <- seq_len(600) <= 20
  data$y[data$calm] <- 3.5 + data$a[data$calm] + data$b[data$calm] / 10
  fit <- suppressWarnings(lrisk_fit(y ~ a + calm, data, superquantile(0.8)))
  expect_warning(se <- standard_errors(fit), "not unique", class = "lrisk_not_unique")
  expect_identical(unname(is.na(se)), c(FALSE, FALSE, TRUE))
  expect_identical(is.na(suppressWarnings(anova(fit, method = "corrected"))$Chisq), c(FALSE, TRUE))
  # A score test needs none: the level's rows stay out of the tail until it has moved some way.
  limits <- suppressWarnings(confint(fit, "calmTRUE"))
  expect_true(all(is.finite(limits)) && limits[2L] - limits[1L] > 1)
  errors <- suppressWarnings(predict(fit, se.fit = TRUE))$se.fit
  expect_identical(unname(is.na(errors)), data$calm)
})

test_that("a perfect fit and a constant response have errors of zero, and no warning", {
  data <- data.frame(x = 1:100, line = 2 * (1:100), flat = 3)
  for (formula in c(line ~ x, flat ~ x)) {
    se <- expect_silent(standard_errors(lrisk_fit(formula, data, extremile(2))))
    expect_lt(max(se), 1e-10)
  }
})

test_that("inference uses the stored rows, and refuses a model past the memory limit", {
  data <- simulated_rows(200)
  fit <- lrisk_fit(y ~ a, data, extremile(2))
  bare <- update(fit, model = FALSE)
  expected <- vcov(fit)
  expect_identical(vcov(bare), expected)
  data$y <- rev(data$y)
  expect_identical(vcov(fit), expected)
  expect_error(vcov(bare), class = "lrisk_data_unavailable")
  xy <- lrisk_fit_xy(data["a"], data$y)
  limit <- options(lrisk.max_matrix_gb = 2e-6)
  on.exit(options(limit))
  expect_error(fit_sandwich(xy), "The scores", class = "lrisk_too_large")
})

test_that("a column of zeros alone has no error, and a constant one under a ridge has zero", {
  data <- transform(quakes, zero = 0, one = 1)
  expect_true(is.na(vcov(lrisk_fit(stations ~ 0 + zero, data))))
  fit <- lrisk_fit(stations ~ mag + one, data, lambda = 0.1)
  covariance <- expect_silent(vcov(fit, method = "corrected"))
  # The extra coefficient widens the window of ranks by one.
  expect_covariance(covariance[1:2, 1:2], vcov(update(fit, . ~ mag), method = "corrected"), 0.05)
  expect_lt(covariance[3L, 3L], 1e-12)
})
