test_that("each column is a sample", {
  worst <- vapply(cars, function(x) mean(sort(x)[41:50]), 0)
  for (x in list(cars, as.matrix(cars), ts(cars))) {
    expect_equal(lrisk(x, superquantile(0.8)), worst)
  }
  expect_equal(lrisk(unname(as.matrix(cars)), superquantile(0.8)), unname(worst))
  expect_equal(lrisk(cars["dist"], superquantile(0.8)), worst["dist"])
  expect_equal(lrisk(cars, uniform(), 1:50), vapply(cars, weighted.mean, 0, 1:50))
  expect_equal(lrisk(airquality, uniform(), na.rm = TRUE), colMeans(airquality, na.rm = TRUE))
})

test_that("intervals have a row for each column", {
  result <- lrisk_ci(cars, uniform())
  expect_identical(row.names(result), names(cars))
  expect_equal(result$std.error, c(sd(cars$speed), sd(cars$dist)) / sqrt(50))
  losses <- -diff(log(EuStockMarkets))
  expect_equal(
    lrisk_ci(losses, esrm(5))["CAC", ], lrisk_ci(losses[, "CAC"], esrm(5)), ignore_attr = TRUE
  )
  expect_identical(row.names(lrisk_ci(cbind(a = 1:20, a = 2:21), uniform())), c("a", "a.1"))
  expect_length(capture_warnings(lrisk_ci(cars, superquantile(0.9), method = "normal")), 1L)
})

test_that("a column that is not of numbers is named", {
  days <- data.frame(day = as.Date("2020-01-01") + 1:20, loss = 1:20)
  expect_bad_data(lrisk(days, uniform()), "`day` holds dates")
  expect_bad_data(lrisk_ci(iris, uniform()), "`Species` holds text")
  expect_bad_data(lrisk(as.matrix(days), uniform()), "makes a whole matrix text")
  expect_bad_data(lrisk(airquality, uniform()), "`Ozone` is NA in row 5")
  expect_bad_data(lrisk(cbind(1:2, c(1, Inf)), uniform()), "`x\\[, 2\\]` is Inf in row 2")
  expect_bad_data(lrisk(cars[0L], uniform()), "no columns")
})
