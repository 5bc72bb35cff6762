picked <- function(...) format(suppressWarnings(lrisk_fit(...), "lrisk_warning")$spectrum)

rows <- local({
  data <- simulated_rows(600)
  data$rating <- pmin(pmax(round(3 + data$a + rnorm(600) / 2), 1), 5)
  data$amount <- pmax(data$y - 2, 0)
  data
})

test_that("the default spectrum follows the response and the loss", {
  expect_identical(picked(y ~ a, rows), "superquantile(0.9)")
  expect_identical(picked(y ~ a, rows[1:8, ]), "superquantile(0.9)")
  expect_identical(picked(stations ~ mag, quakes), "superquantile(0.9)")
  for (formula in c(event ~ a, class ~ a, rating ~ a, amount ~ a, cbind(count, 3) ~ a)) {
    expect_identical(picked(formula, rows), "esrm(1)")
  }
  expect_identical(picked(stations ~ mag, quakes, loss = "poisson"), "esrm(1)")
  expect_identical(picked(rating ~ a, rows, loss = loss_expectile(0.8)), "uniform()")
  expect_identical(format(lrisk_fit_xy(rows["a"], rows$event)$spectrum), "esrm(1)")
  expect_named(lrisk_path(event ~ a, rows, lambda = 0:1)$spectra, "esrm(1)")
  expect_identical(format(lrisk_cv(event ~ a, rows, lambda = 0, folds = 2)$measure), "esrm(1)")
})

test_that("a default quantile fit lies above its share of the rows", {
  fit <- lrisk_fit(y ~ a + b, rows, loss = loss_quantile(0.95))
  expect_equal(mean(residuals(fit) < 0), 0.95, tolerance = 0.01)
})

test_that("the pick is the same for repeated rows, their table, shards and many rows", {
  table <- data.frame(y = c(1, 2, 3, 2, 3, 4), x = rep(0:1, each = 3), n = c(9, 5, 2, 2, 5, 9))
  expect_identical(picked(y ~ x, table[rep(1:6, table$n), ]), "esrm(1)")
  expect_identical(picked(y ~ x, table, weights = n / 100), "esrm(1)")
  expect_identical(picked(amount ~ a, rows, weights = +(amount > 0)), "superquantile(0.9)")
  many <- rows[rep(1:600, 20), ]
  expect_identical(picked(amount ~ a, many), "esrm(1)")
  expect_identical(picked(y ~ a, many), "superquantile(0.9)")
  cluster <- local_cluster()
  shards <- as_shards(cluster, rows[order(rows$y), ])
  for (formula in c(y ~ a, rating ~ a, amount ~ a)) {
    expect_identical(picked(formula, shards), picked(formula, rows))
  }
})

test_that("print() says what was picked and why, and update() picks again", {
  fit <- lrisk_fit(event ~ a, rows)
  expect_match(printed(fit), "esrm(1) is the default for classes", fixed = TRUE)
  expect_no_match(printed(fit), "probabilit")
  expect_match(printed(update(fit, spectrum = uniform())), "probability of \"TRUE\"")
  expect_no_match(printed(update(fit, spectrum = esrm(1))), "default")
  expect_identical(format(update(fit, y ~ .)$spectrum), "superquantile(0.9)")
  path <- lrisk_path(event ~ a, rows, lambda = 1)
  expect_match(printed(lrisk_extract(path)), "is the default")
  expect_no_match(printed(lrisk_extract(path, spectrum = esrm(2))), "default")
})

test_that("a collapse is an error by default, and otherwise is reported and has no tests", {
  expect_error(lrisk_fit(I(count %% 2) ~ b, rows), "uniform()", class = "lrisk_collapsed")
  for (loss in c("squared", "poisson", "absolute")) {
    expect_warning(
      fit <- lrisk_fit(rating ~ b, rows, superquantile(0.9), loss), class = "lrisk_collapsed"
    )
    expect_lt(diff(range(fitted(fit))), 1e-5)
    expect_true(all(is.na(coef(summary(fit))[, 4L])))
    expect_match(printed(fit), "Collapsed")
  }
})

test_that("a constant that the model, its penalty or the data ask for is no collapse", {
  even <- data.frame(y = gl(2, 50), x = rep(1:2, 50), z = sin(1:100))
  expect_silent(lrisk_fit(y ~ 1, even))
  expect_silent(lrisk_fit(y ~ z, even, lambda = 10, l1_ratio = 1))
  expect_silent(lrisk_fit(y ~ a, rows, lambda = 1e9))
  expect_silent(lrisk_fit(replace(y, 1L, 1e14) ~ a, rows, loss = "absolute"))
  expect_silent(lrisk_fit(y ~ x, data.frame(y = rep(sin(1:50), 2), x = gl(2, 50)), extremile(2)))
})

test_that("a shortfall below the median needs its tail", {
  expect_bad_argument(lrisk_shortfall(y ~ a, rows, 0.025), "lowest 2.5%.*highest 97.5%")
  expect_bad_argument(update(lrisk_shortfall(y ~ 1, rows, 0.9), p = 0.1), "which tail")
  lower <- lrisk_shortfall(y ~ 1, rows, 0.1, tail = "lower")
  expect_equal(coef(update(lower, p = 0.025))[[1L]], mean(sort(rows$y)[1:15]))
})
