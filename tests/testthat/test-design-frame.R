test_that("awkward names are as in lm, and are never run", {
  d <- mtcars[c("mpg", "wt", "hp", "qsec", "am")]
  d$am <- factor(d$am)
  dose <- if (l10n_info()[["UTF-8"]]) "dos\u00e9" else "dose"
  names(d) <- c("if", "length (mm)", dose, "stop('run')", "a`b")
  fit <- expect_as_lm(`if` ~ ., d)
  expect_equal(predict(fit, d[5:1]), fitted(fit))
  expect_equal(coef(update(fit, . ~ . - `length (mm)`)), coef(lm(`if` ~ ., d[-2])))
})

test_that("subset, weights, offset and contrasts are as in lm", {
  fit <- lrisk_fit(
    breaks ~ wool + tension, warpbreaks, uniform(),
    weights = as.integer(tension), subset = tension != "M", offset = log(breaks),
    contrasts = list(wool = "contr.sum")
  )
  reference <- lm(
    breaks ~ wool + tension, warpbreaks,
    weights = as.integer(tension), subset = tension != "M", offset = log(breaks),
    contrasts = list(wool = "contr.sum")
  )
  expect_equal(coef(fit), coef(reference))
  expect_equal(predict(fit, warpbreaks[1:3, ]), predict(reference, warpbreaks[1:3, ]))
  expect_error(predict(fit, warpbreaks), "\"M\"", class = "lrisk_new_level")
})

test_that("an offset in the formula reaches predictions", {
  fit <- expect_as_lm(log(Volume) ~ log(Height) + offset(2 * log(Girth)), trees)
  expect_equal(unname(coef(fit)), c(-6.567498, 1.092052), tolerance = 1e-6)
  expect_equal(predict(fit, trees[5:9, 1:2]), fitted(fit)[5:9])
})

test_that("data can be a list, an environment, a matrix or absent", {
  expected <- coef(lm(dist ~ speed, cars))
  for (data in list(as.list(cars), list2env(cars), as.matrix(cars))) {
    fit <- lrisk_fit(dist ~ speed, data, uniform())
    expect_equal(coef(fit), expected)
    expect_equal(predict(fit, data), fitted(fit))
  }
  expect_equal(coef(with(cars, lrisk_fit(dist ~ speed, spectrum = uniform()))), expected)
  expect_equal(coef(lrisk_fit("dist ~ speed", cars, uniform())), expected)
})

test_that("weights are found through wrappers", {
  formula <- dist ~ speed
  expected <- coef(lm(dist ~ speed, cars, weights = speed))
  by_name <- function(data, mass) lrisk_fit(formula, data, uniform(), weights = mass)
  by_dots <- function(...) lrisk_fit(formula, spectrum = uniform(), ...)
  expect_equal(coef(by_name(cars, cars$speed)), expected)
  expect_equal(coef(by_dots(cars, weights = speed)), expected)
  fits <- lapply(list(formula), lrisk_fit, cars, uniform(), weights = speed)
  expect_equal(coef(fits[[1]]), expected)
})

test_that("na.exclude pads everything in the same places", {
  d <- transform(cars, w = rep(1:2, 25))
  d$dist[3] <- d$speed[10] <- d$w[20] <- NA
  fit <- lrisk_fit(dist ~ speed, d, extremile(2), weights = w, na.action = na.exclude)
  complete <- lrisk_fit(dist ~ speed, na.omit(d), extremile(2), weights = w)
  parts <- list(
    fitted, predict, residuals, weights, function(x) residuals(x, "loss"),
    function(x) weights(x, "risk")
  )
  for (part in parts) {
    expect_identical(which(is.na(part(fit))), c("3" = 3L, "10" = 10L, "20" = 20L))
    expect_identical(part(fit)[-c(3, 10, 20)], part(complete))
  }
  expect_identical(nobs(fit), 47L)
  expect_length(fitted(lrisk_fit(dist ~ speed, d)), 48)
})

test_that("values that cannot be fitted are errors that name the column", {
  for (value in c(Inf, -Inf, NaN)) {
    for (name in c("dist", "speed")) {
      d <- cars[-1, ]
      d["7", name] <- value
      expect_bad_data(lrisk_fit(dist ~ speed, d), paste0("`", name, "` is ", value, " in row 7"))
    }
    w <- replace(rep(1, 50), 2, value)
    expect_bad_data(lrisk_fit(dist ~ speed, cars, weights = w), "`weights`")
    expect_bad_data(lrisk_fit(dist ~ speed, cars, offset = w), "`offset`")
  }
  expect_bad_data(lrisk_fit(dist ~ log(speed - 4), cars), "`log\\(speed - 4\\)` is -Inf")
  expect_bad_data(lrisk_fit(dist ~ speed, cars, weights = speed - 5), "`weights` is -1 in row 1")
  expect_bad_data(lrisk_fit(dist ~ speed, cars[0, ]), "no rows")
  expect_bad_data(lrisk_fit(dist ~ speed, cars, subset = speed > 99), "No rows")
  expect_bad_data(lrisk_fit(dist ~ ., cbind(cars, blank = NA)), "`blank`.*no row is complete")
  expect_bad_data(lrisk_fit(Ozone ~ Wind, airquality, na.action = na.fail), "`Ozone`")
  expect_bad_data(lrisk_fit(Ozone ~ Wind, airquality, na.action = na.pass), "`Ozone` is NA")
  expect_bad_data(lrisk_fit(dist ~ sped, cars), "sped")
  expect_bad_argument(lrisk_fit(~speed, cars), "response")
  expect_bad_argument(lrisk_fit(as.matrix(cars), cars$dist), "lrisk_fit_xy")
  expect_bad_argument(lrisk_fit(dist ~ speed, superquantile(0.5)), "`data`")
})
