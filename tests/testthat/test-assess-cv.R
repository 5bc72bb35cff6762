inner_cv <- function(...) suppressWarnings(lrisk_cv(...), "lrisk_grid_edge")

test_that("cross-validation is a plain loop over the folds, with weights and offsets", {
  d <- transform(airquality, w = rep_len(c(1, 0, 2.5, 1, 4), 153), fold = letters[1:153 %% 4 + 1])
  formula <- Ozone ~ splines::ns(Wind, 3) + scale(Temp) + Solar.R + offset(Day / 30)
  spectra <- list(uniform(), superquantile(0.6))
  measure <- superquantile(0.7)
  cv <- inner_cv(formula, d, spectra, c(3, 0.1), measure, d$fold, weights = w, offset = Month,
                 subset = Day > 1, l1_ratio = 0.5, standardize = FALSE)
  d <- subset(na.omit(d), Day > 1 & w > 0)
  losses <- mapply(function(spectrum, lambda) {
    predicted <- lapply(split(d, d$fold), function(test) {
      train <- d[d$fold != test$fold[1], ]
      predict(newdata = test, lrisk_fit(
        formula, train, spectrum, lambda = lambda, weights = w, offset = Month, l1_ratio = 0.5,
        standardize = FALSE
      ))
    })
    (d$Ozone - unsplit(predicted, d$fold))^2 / 2
  }, rep(spectra, each = 2), c(3, 0.1))
  intervals <- do.call(rbind, apply(losses, 2, lrisk_ci, measure, weights = d$w))
  expect_equal(cv$points$estimate, intervals$estimate, tolerance = 1e-6)
  expect_equal(cv$points$std.error, intervals$std.error, tolerance = 1e-5)
  expect_equal(cv$points$mean_loss, apply(losses, 2, weighted.mean, d$w), tolerance = 1e-6)
  expect_identical(cv$best, which.min(intervals$estimate))
})

test_that("classes and sparse matrices are scored as in a loop", {
  skip_if_not_installed("Matrix")
  x <- as.matrix(iris[1:4])
  folds <- rep(1:3, 50)
  cv <- lrisk_cv_xy(Matrix::Matrix(x, sparse = TRUE), iris$Species, esrm(1), 0.05, folds = folds)
  losses <- unlist(lapply(1:3, function(k) {
    fit <- lrisk_fit_xy(x[folds != k, ], iris$Species[folds != k], esrm(1), lambda = 0.05)
    -log(predict(fit, x[folds == k, ])[cbind(1:50, iris$Species[folds == k])])
  }))
  expect_equal(cv$points$estimate, lrisk(losses, esrm(1)), tolerance = 1e-6)
})

test_that("the paired standard error of a mean is that of the differences", {
  withr::local_seed(1)
  losses <- rexp(200) + matrix(runif(600), 200)
  points <- score_points(cbind(losses, Inf), list(), uniform())
  differences <- losses - losses[, which.min(colMeans(losses))]
  expect_equal(points$excess, c(colMeans(differences), Inf))
  expect_equal(points$excess.se, c(apply(differences, 2, sd) / sqrt(200), NA))
})

test_that("the one-standard-error choice is the mildest, then the most penalised", {
  path <- list(spectra = list(steep = superquantile(0.9), mild = esrm(1)), lambda = 3:1)
  points <- cbind(grid_points(path), excess = c(1, 1, 0, 9, 1, 1), excess.se = 2)
  expect_identical(simplest_point(points, 3L, path), 5L)
  points$excess[5] <- 9
  expect_identical(simplest_point(points, 2L, path), 1L)
  points$excess.se <- NA
  expect_identical(simplest_point(points, 3L, path), 3L)
})

test_that("a best point at the edge of the grid draws a warning", {
  cv <- function(...) lrisk_cv(mpg ~ ., mtcars, ..., measure = esrm(1), folds = rep(1:4, 8))
  expect_warning(cv(uniform(), c(100, 50)), "smallest", class = "lrisk_grid_edge")
  expect_warning(cv(uniform(), c(1e-3, 1e-4)), "largest", class = "lrisk_grid_edge")
  expect_silent(cv(uniform(), c(100, 0.5, 1e-4)))
  expect_warning(cv(lapply(c(1, 5, 20), esrm), 0), "least risk-averse", class = "lrisk_grid_edge")
})

test_that("workers change nothing, and labelled folds leave the seed alone", {
  skip_without_child()
  skip_if_not_installed("Matrix")
  run <- function(cluster, folds = 3) {
    inner_cv(breaks ~ wool * tension, warpbreaks, esrm(1), c(1, 0.1), folds = folds,
             cluster = cluster, sparse = TRUE)$points
  }
  serial <- withr::with_seed(1, run(NULL))
  cluster <- local_cluster(1L)
  expect_identical(withr::with_seed(1, run(cluster)), serial)
  if (.Platform$OS.type == "unix") expect_identical(withr::with_seed(1, run(2)), serial)
  withr::local_seed(1)
  seed <- .Random.seed
  run(NULL, rep(1:3, 18))
  expect_identical(.Random.seed, seed)
})

test_that("progress shows when asked for", {
  options <- pbapply::pboptions(type = "txt")
  withr::defer(pbapply::pboptions(options))
  run <- function(progress) {
    control <- lrisk_control(progress = progress)
    lrisk_cv(dist ~ speed, cars, esrm(1), 0, folds = 2, control = control)
  }
  expect_silent(run(FALSE))
  expect_identical(pbapply::pboptions()$type, "txt")
  skip_if_not(pbapply::dopb())
  expect_output(run(TRUE), "100%")
})

test_that("fits to folds that stop short are reported, and a measure is needed", {
  warnings <- capture_warnings(cv <- lrisk_cv(
    mpg ~ ., mtcars, list(uniform(), superquantile(0.7)), 1, esrm(3), folds = rep(1:2, 16),
    control = lrisk_control(max_iter = 3)
  ))
  expect_match(warnings, "In 2 of 4 fits to folds", all = FALSE)
  expect_match(printed(cv), "Not converged in every fit: 1 point")
  expect_bad_argument(lrisk_cv(dist ~ speed, cars, list(uniform(), esrm(1))), "`measure`")
  expect_bad_argument(lrisk_cv(dist ~ speed, cars, measure = 0.9), "`measure`")
  expect_bad_argument(lrisk_cv(dist ~ speed, cars, cluster = cars$speed), "`cluster`")
})

test_that("groups stay whole, and their mean losses are scored", {
  d <- transform(ChickWeight, w = 1 + Time %% 3, id = as.character(Chick))
  formula <- weight ~ poly(Time, 2)
  for (masses in c("equal", "size")) {
    cv <- withr::with_seed(1, lrisk_cv(
      formula, d, esrm(2), 0.1, folds = 3, weights = w, groups = id, group_weights = masses
    ))
    expect_true(all(rowSums(table(d$id, cv$folds) > 0) == 1))
    fit <- function(data) {
      lrisk_fit(formula, data, esrm(2), lambda = 0.1, weights = w, groups = id,
                group_weights = masses)
    }
    risk <- function(predicted, spectrum) {
      sizes <- c(rowsum(d$w, d$id))
      means <- c(rowsum(d$w * (d$weight - predicted)^2 / 2, d$id)) / sizes
      lrisk(means, spectrum, if (masses == "size") sizes)
    }
    predicted <- lapply(1:3, function(k) predict(fit(d[cv$folds != k, ]), d[cv$folds == k, ]))
    expect_equal(cv$points$estimate, risk(unsplit(predicted, cv$folds), esrm(2)), tolerance = 1e-6)
    expect_equal(cv$path$points$mean_loss, risk(fitted(fit(d)), uniform()), tolerance = 1e-6)
    expect_equal(lrisk_extract(cv)$objective, fit(d)$objective)
  }
  expect_bad_argument(lrisk_cv(formula, d, groups = id, folds = d$Time), "divides \"1\"")
  path <- lrisk_path(formula, d, esrm(2), groups = id, l1_ratio = 1, nlambda = 2,
                     lambda_min_ratio = 0.98)
  expect_identical(path$points$nonzero, 0:1)
})
