test_that("replicates are fits to resampled rows, with their weights and offsets", {
  data <- simulated_rows(40)
  set.seed(1)
  boot <- lrisk_boot(lrisk_fit(y ~ a + offset(b), data, uniform(), weights = w), 5)
  set.seed(1)
  expected <- run_replicates(1:5, function(i) {
    coef(lm(y ~ a + offset(b), data[sample.int(40, replace = TRUE), ], weights = w))
  })
  expect_equal(boot$replicates, do.call(rbind, expected$values))
})

test_that("the bootstrap agrees with the sandwich, and sees dependence within groups", {
  data <- simulated_rows(400)
  fit <- lrisk_fit(y ~ a, data, extremile(2))
  rows <- lrisk_boot(fit, 200)
  expect_lt(max(abs(standard_errors(rows) / standard_errors(fit) - 1)), 0.2)
  copied <- update(fit, data = data[rep(1:400, 4), ])
  groups <- lrisk_boot(copied, 100, groups = rep(paste0("id", 1:400), 4))
  expect_lt(max(abs(standard_errors(groups) / standard_errors(fit) - 1)), 0.3)
  expect_match(printed(groups), "100 bootstrap replicates of 400 groups")
  expect_equal(coef(summary(fit, vcov = rows))[, 2L], standard_errors(rows))
})

test_that("intervals are of three kinds", {
  set.seed(1)
  boot <- lrisk_boot(lrisk_fit(dist ~ speed, cars, esrm(1)), 19)
  ends <- range(boot$replicates[, "speed"])
  expect_equal(c(confint(boot, "speed", 0.9)), ends)
  expect_equal(c(confint(boot, 2, 0.9, type = "basic")), 2 * coef(boot)[[2L]] - rev(ends))
  expect_equal(confint(boot, type = "normal"), confint.default(boot))
})

test_that("the stored rows are used, without those of weight zero, on any number of workers", {
  seeded <- function(fit, ...) {
    set.seed(1)
    lrisk_boot(fit, 6, ...)$replicates
  }
  data <- cars[-(1:2), ]
  fit <- lrisk_fit(dist ~ speed, data, extremile(2))
  expected <- seeded(fit)
  data <- transform(cars, w = rep(0:1, c(2, 48)), dist = replace(dist, 1:2, 1e6))
  expect_identical(seeded(fit), expected)
  expect_identical(seeded(fit, cluster = 2), expected)
  expect_equal(seeded(update(fit, data = data, weights = w)), expected, tolerance = 1e-4)
  xy <- lrisk_fit_xy(cars[-(1:2), 1L, drop = FALSE], cars$dist[-(1:2)], extremile(2))
  expect_equal(seeded(xy), expected, tolerance = 1e-4)
})

test_that("a replicate that loses a level fails, but an aliased column does no harm", {
  set.seed(1)
  data <- transform(cars, level = rep(c("a", "b", "c"), c(1, 24, 25)), twice = 2 * speed)
  expect_warning(
    boot <- lrisk_boot(lrisk_fit(dist ~ level, data, uniform()), 30), "rare levels",
    class = "lrisk_replicates_failed"
  )
  expect_equal(boot$replicates[, 1L], rep(cars$dist[1L], 30 - sum(boot$failures$count)))
  fit <- lrisk_fit(dist ~ speed + twice, data, uniform())
  boot <- expect_silent(lrisk_boot(fit, 5))
  expect_identical(is.na(vcov(boot)), is.na(vcov(fit)))
  expect_identical(is.na(confint(boot)), is.na(confint(fit, vcov = boot)))
})

test_that("a multinomial fit is flattened as in vcov(), and separation is refused", {
  fit <- lrisk_fit(class ~ a, simulated_rows(200), uniform())
  expect_identical(dimnames(vcov(lrisk_boot(fit, 3))), dimnames(vcov(fit)))
  separated <- suppressWarnings(lrisk_fit(Species ~ Petal.Length, iris, uniform()))
  expect_error(lrisk_boot(separated), "separation", class = "lrisk_separation")
})

test_that("groups may include dropped rows, and are checked", {
  fit <- lrisk_fit(Ozone ~ Temp, airquality, uniform())
  expect_identical(check_labels(airquality$Day, fit), airquality$Day[!is.na(airquality$Ozone)])
  expect_bad_data(lrisk_boot(fit, groups = 1:5), "116 rows")
  expect_bad_data(lrisk_boot(fit, groups = airquality$Solar.R), "`groups` is NA in row 6")
  expect_bad_data(lrisk_boot(fit, groups = rep(1, 116)), "two groups")
  expect_bad_argument(lrisk_boot(fit, groups = ~Month), "must be a vector")
  expect_bad_argument(lrisk_boot(fit, cluster = airquality$Month), "where to compute")
  expect_bad_argument(lrisk_boot(fit, repz = 9), "`reps`")
})

test_that("under an L1 penalty the bootstrap says how often each coefficient is selected", {
  fit <- lrisk_fit(y ~ a + w, simulated_rows(200), esrm(1), lambda = 0.5, l1_ratio = 1)
  expect_match(printed(lrisk_boot(fit, 10)), "Selected .* a .* 1(\\.0+)? w .*nominal level")
})
