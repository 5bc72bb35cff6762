test_that("under uniform() it is kmeans()", {
  set.seed(1)
  found <- lrisk_kmeans(iris[1:4], 3, uniform())
  expect_equal(found$tot.withinss, 78.85144, tolerance = 1e-7)
  peer <- kmeans(iris[1:4], found$centers)
  fields <- c("centers", "totss", "withinss", "betweenss", "size", "cluster")
  expect_equal(unclass(found)[fields], unclass(peer)[fields], ignore_attr = TRUE)
  expect_equal(fitted(found), fitted(peer))
  start <- iris[c(1, 2, 3), 1:4]
  lloyd <- kmeans(iris[1:4], start, 100, algorithm = "Lloyd")
  expect_equal(lrisk_kmeans(iris[1:4], start, uniform())$centers, lloyd$centers)
})

test_that("on a line it finds the best of all trimmed partitions", {
  set.seed(2)
  x <- sort(c(rnorm(8), rnorm(7, 4), 30, -20))
  squares <- function(places) sum((x[places] - mean(x[places]))^2)
  runs <- subset(expand.grid(a = 1:17, size = 1:12, b = 1:17), a + size <= b & b + 12 - size <= 17)
  each <- with(runs, mapply(function(a, size, b) {
    squares(a + seq_len(size) - 1) + squares(b + seq_len(13 - size) - 1)
  }, a, size, b))
  found <- lrisk_kmeans(x, 2, trimmed(13 / 17))
  expect_equal(found$tot.withinss, min(each))
  expect_equal(found$risk, min(each) / 13)
  expect_identical(sum(found$cluster == 0L), 4L)
})

test_that("it ignores a cloud of outliers, on any number of threads", {
  set.seed(3)
  truth <- rbind(c(-6, 0), c(0, 6), c(6, 0))
  x <- rbind(truth[rep(1:3, 1500), ] + rnorm(9000), matrix(rnorm(1000, 40), 500))
  fits <- lapply(1:2, function(threads) {
    set.seed(4)
    lrisk_kmeans(x, 3, trimmed(0.85), control = list(threads = threads, starts = 50))
  })
  expect_identical(fits[[1]]$centers, fits[[2]]$centers)
  found <- fits[[1]]
  expect_lt(max(abs(found$centers[order(found$centers[, 1]), ] - truth)), 0.15)
  expect_identical(predict(found), found$cluster)
  expect_identical(predict(found, rbind(found$centers[2, ], 40, NA)), c(2L, 0L, NA))
  expect_equal(predict(found, found$centers[1, ] + c(0.3, 0.4), "distance"), 0.5)
})

test_that("weights are frequencies, and each centre is its rows' mean by risk weight", {
  set.seed(5)
  w <- rep(0:2, 50)
  spectrum <- reverse_spectrum(extremile(2))
  found <- lrisk_kmeans(iris[1:4], 3, spectrum, weights = w)
  expect_equal(found$risk, lrisk_kmeans(iris[rep(1:150, w), 1:4], 3, spectrum)$risk)
  expect_equal(found$risk, lrisk(predict(found, iris, "distance")^2, spectrum, w))
  q <- weights(found, "risk")
  means <- rowsum(q * as.matrix(iris[1:4]), found$cluster) / c(rowsum(q, found$cluster))
  expect_equal(found$centers, means, tolerance = 1e-4)
})

test_that("clusters print, plot and give tables", {
  set.seed(6)
  found <- lrisk_kmeans(iris[1:4], 3, trimmed(0.9))
  expect_match(printed(found), "leaving out 15 rows.*best local minimum")
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  for (columns in list(1, 1:2, 1:4)) expect_invisible(plot(lrisk_kmeans(iris[columns], 2)))
  skip_if_not_installed("generics")
  expect_identical(generics::tidy(found)$Petal.Width, unname(found$centers[, 4]))
  expect_identical(generics::glance(found)$tot.withinss, found$tot.withinss)
  expect_identical(as.character(generics::augment(found, iris)$.cluster), paste(found$cluster))
  expect_bad_argument(generics::augment(found, iris[1:3, ]), "150 rows")
})

test_that("bad input is named", {
  expect_error(lrisk_kmeans(iris, 3), "Species", class = "lrisk_bad_data")
  expect_error(lrisk_kmeans(airquality, 3), "Ozone", class = "lrisk_bad_data")
  expect_error(lrisk_kmeans(1e200 * cars, 3), "units", class = "lrisk_bad_data")
  expect_bad_argument(lrisk_kmeans(cars), "`centers`")
  expect_bad_argument(lrisk_kmeans(cars, 2.5), "`centers`")
  expect_bad_argument(lrisk_kmeans(cars, diag(3)), "2 columns")
  expect_bad_argument(lrisk_kmeans(cars, 3, superquantile()), "never increases")
  expect_bad_argument(lrisk_kmeans(rep(1:2, 20), 3), "2 distinct rows")
  expect_bad_argument(lrisk_kmeans(cars, 6, trimmed(0.1)), "keeps only 5")
  expect_error(lrisk_kmeans(dist(cars), 2), "distances", class = "lrisk_bad_data")
  expect_warning(lrisk_kmeans(rep(1:3, c(50, 3, 2)), matrix(c(1, 1, 2))), "empty")
})

test_that("distinct rows are counted through blocks of any size", {
  x <- cbind(c(rep(1, 700), 2, rep(1, 299)), c(rep(0, 999), 5))
  expect_identical(count_distinct_rows(x, 1:1000, 4), nrow(unique(x)))
  expect_identical(count_distinct_rows(x, 1:999, 4), 2L)
  expect_setequal(lrisk_kmeans(x, 3, uniform())$size, c(998, 1, 1))
})

test_that("a search reports the objective that it has reached, and changes nothing by that", {
  x <- as.matrix(iris[1:4])
  start <- x[c(1, 51, 101), ]
  control <- lrisk_control(starts = 1)
  plan <- search_plan(uniform(), control, nrow(x), length(start))
  run <- function(report) core_kmeans(x, 1:150, NULL, 3L, t(start), plan, control, report)
  seen <- NULL
  found <- run(function(steps, objective, seconds) seen <<- rbind(seen, c(steps, objective)))
  nearest <- apply(as.matrix(dist(x))[, c(1, 51, 101)], 1, min)
  expect_equal(seen[1, ], c(1, mean(nearest^2)))
  expect_identical(found, run(NULL))
  expect_error(run(function(...) stop("from the report")), "from the report")
})
