# As haven::labelled_spss() makes it. Without haven it has no methods, as after readRDS().
spss <- function(x, ...) {
  structure(x, ..., class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", typeof(x)))
}

registerS3method("is.na", "lrisk_test_coded", function(x) unclass(x) %in% c(99, NA))
coded <- c(2, 3, 5, 4, 99, 7, 9, 8)
plain <- data.frame(x = 1:8, v = replace(coded, 5, NA), u = c(1, 4, 2, 8, 5, 7, 3, 9))

expect_missing_as_na <- function(v) {
  d <- plain
  d$v <- v
  fit <- lrisk_fit(v ~ x, d, uniform())
  testthat::expect_equal(unname(stats::coef(fit)), c(1.2123288, 0.9520548), tolerance = 1e-7)
  testthat::expect_identical(stats::nobs(fit), 7L)
  for (formula in c(u ~ v, u ~ log(v) + I(v^2), u ~ scale(v), u ~ x + offset(v / 2))) {
    fit <- lrisk_fit(formula, d, uniform())
    reference <- stats::lm(formula, plain)
    testthat::expect_equal(stats::coef(fit), stats::coef(reference))
    for (rows in list(1:8, 2L, 5L)) {
      new <- d[rows, ]
      new$v <- `attributes<-`(unclass(v)[rows], attributes(v))
      testthat::expect_equal(stats::predict(fit, new), stats::predict(reference, plain)[rows])
    }
  }
  fits <- list(
    lrisk_fit(u ~ x, d, uniform(), weights = v / 2), lrisk_fit(u ~ x, d, uniform(), subset = v > 0),
    lrisk_fit(u ~ x, d, uniform(), groups = v), lrisk_fit(d$u ~ log(d$v), spectrum = uniform()),
    lrisk_fit(u ~ log(v), plain["u"], uniform()), lrisk_fit(u ~ log(v), list2env(d), uniform())
  )
  testthat::expect_identical(vapply(fits, stats::nobs, 0L), rep(7L, 6))
  testthat::expect_equal(lrisk(v, uniform(), na.rm = TRUE), mean(coded[-5]))
  expect_bad_data(lrisk_weights(v, uniform()), "NA in row 5")
  expect_bad_data(lrisk_ci(d$u, uniform(), weights = v), "NA in row 5")
  expect_bad_data(lrisk_fit_xy(d$x, v), "`y` is NA in row 5")
  expect_bad_data(lrisk_fit_xy(v, d$u), "NA in row 5")
  expect_bad_data(lrisk_path_xy(d["v"], d$u), "`v` is NA in row 5")
  for (name in c("weights", "offset", "groups")) {
    arguments <- stats::setNames(list(d$x, d$u, v), c("x", "y", name))
    expect_bad_data(do.call(lrisk_fit_xy, arguments), paste0(name, "` is NA in row 5"))
  }
  fit <- lrisk_fit_xy(plain[-5, "v", drop = FALSE], plain$u[-5])
  testthat::expect_identical(stats::predict(fit, d), stats::predict(fit, plain))
}

test_that("what a class calls missing is missing", {
  expect_missing_as_na(structure(coded, class = "lrisk_test_coded"))
})

test_that("SPSS's missing codes and Stata's tagged values are missing", {
  skip_if_not_installed("haven")
  expect_missing_as_na(haven::labelled_spss(coded, c(refused = 99), na_values = 99))
  expect_missing_as_na(haven::labelled_spss(as.integer(coded), na_range = c(90, Inf)))
  expect_missing_as_na(haven::labelled(replace(coded, 5, haven::tagged_na("a")), c(two = 2)))
  d <- plain
  d$f <- haven::labelled_spss(c("a", "b", "a", "b", "?", "a", "b", "b"), na_values = "?")
  fit <- lrisk_fit(u ~ f, d, uniform())
  expect_equal(unname(predict(fit, d)), c(10 / 3, 6, 10 / 3, 6, NA, 10 / 3, 6, 6))
})

test_that("SPSS's missing codes are missing on workers that have not loaded haven", {
  d <- plain
  d$v <- spss(coded, na_values = 99)
  shards <- load_shards(local_cluster(1L), list(d, d))
  expect_equal(coef(lrisk_fit(u ~ log(v), shards, uniform())), coef(lm(u ~ log(v), plain)))
  expect_error(lrisk_fit(u ~ lag(x), shards, uniform()), class = "lrisk_misaligned_series")
})

test_that("two spellings of a label give one warning, unless the column is a factor", {
  d <- transform(cars, city = rep(c("Lyon", "Nice", "lyon ", "Metz", "Nice"), 10))
  warnings <- capture_warnings(summary(lrisk_fit(dist ~ city, d, uniform())))
  expect_length(warnings, 1)
  expect_match(warnings, "`city` has the labels \"Lyon\" and \"lyon \"")
  expect_similar <- function(code) expect_warning(code, class = "lrisk_similar_labels")
  expect_similar(lrisk_fit(city ~ speed, d, uniform()))
  expect_similar(lrisk_fit(dist ~ speed, d, uniform(), groups = city))
  expect_similar(fit <- lrisk_fit_xy(d$speed, d$city, uniform()))
  expect_silent(vcov(fit))
  expect_similar(lrisk_path_xy(d$speed, d$dist, uniform(), groups = d$city, nlambda = 2))
  expect_similar(warn_of_spellings(c("Le Mans", "Le\u00a0 Mans"), "city"))
  expect_silent(lrisk_fit(dist ~ factor(city), d, uniform()))
  expect_silent(lrisk_fit(dist ~ . - city, d, uniform()))
})

test_that("a bar between numbers in a formula is refused, with what to write instead", {
  for (formula in c(mpg ~ vs | am, mpg ~ wt + (1 | cyl), mpg ~ wt + (vs | am) - 1)) {
    expect_error(lrisk_fit(formula, mtcars, uniform()), "\"or\"", class = "lrisk_formula_bar")
  }
  expect_as_lm(mpg ~ I(vs | am) + ifelse(vs | am, wt, 0), mtcars)
})

test_that("missing codes are found in a list, behind get() and in the labels of folds", {
  d <- plain
  d$v <- spss(coded, na_values = 99)
  held <- list(inner = list(v = d$v))
  name <- "v"
  for (formula in c(u ~ log(held$inner$v), u ~ log(get(name)), u ~ log(eval(quote(v))))) {
    fit <- lrisk_fit(formula, d, uniform())
    expect_equal(unname(coef(fit)), unname(coef(lm(u ~ log(v), plain))))
  }
  skip_if_not_installed("haven")
  labels <- haven::labelled_spss(c(1, 2, 1, 2, 99, 1, 2, 1), na_values = 99)
  expect_bad_data(lrisk_cv(u ~ x, plain, lambda = 0, folds = labels), "`folds` is NA in row 5")
  expect_bad_data(lrisk_boot(lrisk_fit(u ~ x, plain, uniform()), 5, groups = labels), "NA in row 5")
})
