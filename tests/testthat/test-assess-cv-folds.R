test_that("random folds are even, overall and within classes", {
  withr::local_seed(1)
  for (round in 1:20) {
    classes <- sample(3, 53, TRUE, c(1, 3, 9))
    counts <- table(random_folds(sample(2:9, 1), classes), classes)
    expect_lte(max(apply(cbind(counts, rowSums(counts)), 2, function(x) diff(range(x)))), 1)
  }
  cv <- lrisk_cv(Species ~ ., iris, uniform(), 0.1, folds = 5)
  expect_true(all(table(cv$folds, iris$Species) == 10))
})

test_that("rows of weight zero change nothing", {
  d <- transform(cars, dist = replace(dist, 1:2, 1e6), w = rep(0:1, c(2, 48)))
  run <- function(d) {
    withr::with_seed(1, lrisk_cv(dist ~ poly(speed, 2), d, esrm(2), 0.1, folds = 4, weights = w))
  }
  scores <- c("estimate", "std.error")
  expect_equal(run(d)$points[scores], run(d[-(1:2), ])$points[scores], tolerance = 1e-6)
  expect_identical(which(is.na(run(d)$folds)), 1:2)
})

test_that("a class or level with one row is trained on, named and not scored", {
  d <- iris[1:101, ]
  expect_warning(
    cv <- lrisk_cv(Species ~ ., d, uniform(), 0.1, folds = 3), "\"virginica\" in `Species`",
    class = "lrisk_rare_level"
  )
  expect_identical(which(is.na(cv$folds)), 101L)
  expect_match(printed(cv), "Not scored, for a rare level: 1 row")

  d <- transform(cars, site = c("lone", rep(c("a", "b"), each = 25)[-1]))
  folds <- c(3, rep_len(1:2, 49))
  expect_warning(
    cv <- lrisk_cv(dist ~ speed + site, d, uniform(), 0, folds = folds),
    "\"lone\" in `site`.*empties fold 3"
  )
  errors <- unlist(lapply(1:2, function(k) {
    (d$dist - predict(lm(dist ~ speed + site, d[folds != k, ]), d))[folds == k]
  }))
  expect_equal(cv$points$estimate, mean(errors^2) / 2)
  expect_bad_data(lrisk_cv(dist ~ site, d, folds = d$site), "no row can be predicted")
})

test_that("labels follow the data's rows through missing values and a shuffling subset", {
  rows <- c(153:100, 1:60)
  cv <- lrisk_cv(Ozone ~ Wind, airquality, esrm(1), 0, folds = airquality$Month, subset = rows)
  kept <- na.omit(airquality[rows, c("Ozone", "Month")])
  expect_identical(cv$folds, factor(kept$Month))
  again <- lrisk_cv(Ozone ~ Wind, airquality, esrm(1), 0, folds = cv$folds, subset = rows)
  expect_identical(again$points, cv$points)
})

test_that("bad folds are refused", {
  cv <- function(folds) lrisk_cv(dist ~ speed, cars, lambda = 0, folds = folds)
  for (folds in list(1, 2.5, 51, 1:7, rep(1, 50), as.list(1:50), NULL)) {
    expect_bad_argument(cv(folds), "`folds`")
  }
  expect_bad_data(cv(c(NA, 2:50)), "`folds` is NA in row 1")
})
