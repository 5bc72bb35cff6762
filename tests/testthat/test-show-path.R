test_that("a point off the path is refitted, never clamped", {
  path <- lrisk_path(mpg ~ wt + hp, mtcars, esrm(2), c(2, 1), l1_ratio = 1)
  for (lambda in c(0, 0.1, 1, 1.5, 50)) {
    single <- lrisk_fit(mpg ~ wt + hp, mtcars, esrm(2), lambda = lambda, l1_ratio = 1)
    expect_equal(coef(path, lambda), coef(single), tolerance = 1e-6)
    expect_equal(predict(path, mtcars, lambda = lambda), fitted(single), tolerance = 1e-6)
  }
  expect_equal(coef(path, 0, uniform()), coef(lm(mpg ~ wt + hp, mtcars)))
  expect_identical(colnames(coef(path, c(1, 3))), c("1", "3"))
  expect_bad_argument(coef(path, s = 0.1), "spectrum")
  expect_bad_argument(predict(path, new_data = mtcars), "new_data")
})

test_that("an extracted point is an ordinary fit of the stored rows", {
  d <- quakes
  path <- lrisk_path(stations ~ mag, d, list(a = uniform(), b = superquantile(0.8)), c(0.1, 0))
  single <- lrisk_fit(stations ~ mag, d, superquantile(0.8))
  d$stations <- 0
  fit <- lrisk_extract(path, 0, "b")
  expect_setequal(names(fit), names(single))
  expect_equal(vcov(fit), vcov(single), tolerance = 1e-4)
  expect_equal(coef(update(fit, spectrum = uniform())), coef(lm(stations ~ mag, quakes)))
  expect_identical(fit$call$spectrum, quote(superquantile(0.8)))
  expect_bad_argument(lrisk_extract(path, spectrum = "b"), "`lambda`")
  expect_bad_argument(lrisk_extract(path, 0), "\"a\" or \"b\"")
  expect_bad_argument(lrisk_extract(single), "lrisk_path")
  path$format_version <- 5L
  expect_bad_argument(coef(path), "newer version")
})

test_that("predictions code new rows as a fit does", {
  path <- lrisk_path(breaks ~ wool * tension, warpbreaks, uniform(), c(1, 0))
  new <- data.frame(tension = c("H", NA), wool = "B")
  expect_equal(unname(predict(path, new)[, 2]), c(18.77778, NA), tolerance = 1e-6)
  expect_error(predict(path, data.frame(wool = "C", tension = "H")), class = "lrisk_new_level")

  path <- lrisk_path(Ozone ~ Wind, airquality, lambda = 1:2, offset = Temp, na.action = na.exclude)
  expected <- predict(path, airquality)
  expected[is.na(airquality$Ozone), ] <- NA
  expect_equal(predict(path), expected)
  expect_equal(expected[, "1"], fitted(lrisk_extract(path, 1)), tolerance = 1e-6)
})

test_that("classes add a dimension", {
  path <- lrisk_path(Species ~ ., iris, esrm(1), c(0.1, 0.01))
  fit <- lrisk_extract(path, 0.01)
  expect_equal(coef(path)[, , 2], coef(fit), tolerance = 1e-6)
  expect_equal(predict(path, iris)[, , 2], fitted(fit), tolerance = 1e-6)
  classes <- predict(fit, type = "class")
  expect_identical(predict(path, type = "class", lambda = 0.01), classes)
  expect_identical(unname(predict(path, type = "class")[, 2]), as.character(classes))
})

test_that("print says what the path holds", {
  text <- printed(lrisk_path(dist ~ speed, cars, l1_ratio = 1, nlambda = 30))
  expect_match(text, "30 fits of the squared loss on 50 rows: superquantile\\(0.9\\) at 30 pen")
  expect_match(text, "All converged")
})
