test_that("the response picks the loss, and two classes can be written in any way", {
  expected <- coef(glm(am ~ wt, binomial, mtcars))
  manual <- mtcars$am == 1
  responses <- list(
    manual, ifelse(manual, "b", "a"), factor(ifelse(manual, "m", "z"), c("none", "z", "m"))
  )
  for (y in responses) {
    expect_equal(coef(lrisk_fit(y ~ wt, mtcars, uniform())), expected, tolerance = 1e-4)
    fit <- lrisk_fit_xy(mtcars["wt"], y, uniform())
    expect_equal(coef(fit), expected, tolerance = 1e-4)
  }
  expect_equal(coef(lrisk_fit(am ~ wt, mtcars, uniform(), "logistic")), expected, tolerance = 1e-4)
  expect_as_lm(am ~ wt, mtcars)
  expect_as_lm(I(mpg / 2) ~ wt, mtcars[1:5, ])
  fit <- lrisk_fit(gear ~ wt, mtcars, uniform(), "multinomial")
  expect_identical(colnames(coef(fit)), c("3", "4", "5"))
})

test_that("a response that does not suit the loss is named", {
  d <- transform(cars, one = "a", count = dist - 5, id = paste0("car", 1:50))
  expect_bad_data(lrisk_fit(one ~ speed, d), "`one` has only one class")
  expect_bad_data(lrisk_fit(count ~ speed, d, loss = "poisson"), "`count` is -3 in row 1")
  expect_bad_data(lrisk_fit(Species ~ ., iris, loss = "squared"), "`Species`")
  expect_bad_data(lrisk_fit(Species ~ ., iris, loss = "logistic"), "multinomial")
  expect_bad_data(lrisk_fit(I(am + 1) ~ wt, mtcars, loss = "logistic"), "0 and 1")
  expect_bad_data(lrisk_fit(Sepal.Width ~ 1, iris, loss = "multinomial"), "fractions")
  expect_bad_data(lrisk_fit(cbind(dist, speed) ~ 1, d, loss = "squared"), "one vector")
  expect_bad_data(lrisk_fit(id ~ speed, d), "`id` has 50 classes")
})

test_that("numbers that arrived as text are refused", {
  d <- transform(quakes, text = sub(".", ",", lat, fixed = TRUE))
  expect_bad_data(lrisk_fit(text ~ mag, d), "`text` looks like numbers stored as text")
  expect_bad_data(lrisk_fit(factor(text) ~ mag, d), "numbers stored as text")
  expect_bad_data(lrisk_fit(text ~ mag, d[1:8, ]), "numbers stored as text")
  expect_bad_data(lrisk_fit_xy(d$mag, d$text), "numbers stored as text")
  expect_bad_data(lrisk_fit(mag ~ text, d), "`text` looks like numbers stored as text")
  d$text <- replace(as.character(d$depth), 3, "n/a")
  expect_bad_data(lrisk_fit(text ~ mag, d), "numbers stored as text")
})

test_that("a class or a negative count in rows of weight zero does not count", {
  w <- as.double(iris$Species != "setosa")
  fit <- lrisk_fit(Species ~ Sepal.Length, iris, uniform(), weights = w)
  expect_equal(coef(fit), coef(lrisk_fit(Species ~ Sepal.Length, iris[w > 0, ], uniform())))
  expect_identical(unname(is.na(residuals(fit, "loss"))), w == 0)
  d <- transform(cars, dist = replace(dist, 1, -9))
  fit <- lrisk_fit(dist ~ speed, d, uniform(), "poisson", weights = dist > 0)
  expect_equal(coef(fit), coef(glm(dist ~ speed, poisson, d[-1, ])), tolerance = 1e-5)
})

test_that("the classes of an ordered response stay ordered", {
  grades <- c("none", "few", "some", "many")
  for (cuts in list(c(0, 40, Inf), c(0, 25, 50, Inf))) {
    d <- transform(cars, y = ordered(grades[as.integer(cut(dist, cuts)) + 1L], grades))
    fit <- lrisk_fit(y ~ speed, d, uniform())
    path <- lrisk_path_xy(d["speed"], d$y, uniform(), lambda = 0)
    cv <- lrisk_cv(y ~ speed, d, uniform(), lambda = 0, folds = rep_len(1:2, 50))
    chances <- predict(fit)
    best <- if (is.matrix(chances)) max.col(chances, "first") else 1 + (chances > 0.5)
    for (classes in list(
      predict(fit, type = "class"), predict(path, d, "class", lambda = 0), predict(cv, d, "class")
    )) {
      expect_identical(unname(classes), ordered(grades[best + 1], grades))
      expect_identical(classes == d$y, best + 1 == as.integer(d$y), ignore_attr = TRUE)
    }
  }
})
