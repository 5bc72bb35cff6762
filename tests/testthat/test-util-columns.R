mixed <- data.frame(
  y = cars$dist, text = rep(c("u", "v"), 25), flag = cars$speed > 12,
  grade = ordered(rep(1:3, length.out = 50)), day = as.Date("2020-01-01") + cars$speed,
  wait = as.difftime(sqrt(1:50), units = "days")
)

test_that("text, logical, ordered, date and duration predictors are as in lm", {
  fit <- expect_as_lm(y ~ ., mixed)
  expect_equal(predict(fit, mixed[7, ]), fitted(fit)[7])
})

test_that("tibbles and data tables act as data frames and are left unchanged", {
  skip_if_not_installed("tibble")
  skip_if_not_installed("data.table")
  expected <- lrisk_fit(y ~ ., mixed, extremile(2))
  for (data in list(tibble::as_tibble(mixed), data.table::as.data.table(mixed))) {
    before <- serialize(data, NULL)
    fit <- lrisk_fit(y ~ ., data, extremile(2))
    expect_identical(coef(fit), coef(expected))
    expect_equal(predict(fit, data), fitted(expected))
    expect_identical(serialize(data, NULL), before)
  }
})

test_that("a class that hides its storage gives the right numbers or an error", {
  d <- cars
  d$big <- structure(d$speed * 5e-324, class = "integer64")
  expect_bad_data(lrisk_fit(dist ~ big, d), "`big` is of class integer64")
  expect_bad_data(lrisk_fit(dist ~ I(big > 3), d), "`big` is of class integer64")
  expect_bad_data(lrisk_fit(big ~ dist, d), "`big`")
  expect_bad_data(lrisk_fit(dist ~ speed, d, weights = big), "`weights`")
  expect_bad_data(lrisk_fit_xy(d["big"], d$dist), "`big`")
  expect_bad_data(lrisk(d$big, uniform()), "integer64")
  d$list <- as.list(d$speed)
  expect_bad_data(lrisk_fit(dist ~ list, d), "list")

  registerS3method("as.double", "lrisk_test_cents", function(x, ...) unclass(x) / 100)
  d$cents <- structure(d$speed * 100, class = "lrisk_test_cents")
  fit <- lrisk_fit(dist ~ cents, d, uniform())
  expect_equal(unname(coef(fit)), unname(coef(lm(dist ~ speed, d))))
  expect_equal(predict(fit, d), fitted(fit))
})

test_that("a column of another type in new data is an error", {
  fit <- lrisk_fit(y ~ ., mixed, uniform())
  others <- list(
    text = 1, flag = "TRUE", grade = 2, day = as.POSIXct("2020-01-09", "UTC"),
    wait = as.difftime(1, units = "hours")
  )
  for (name in names(others)) {
    new <- mixed[1, ]
    new[name] <- others[name]
    expect_bad_data(predict(fit, new), paste0("`", name, "` held"))
  }
  fit <- lrisk_fit(dist ~ I(speed > 9), cars, uniform())
  expect_bad_data(predict(fit, data.frame(speed = "10")), "`speed` held numbers")
})
