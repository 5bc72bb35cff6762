test_that("a study prints each figure with its standard error", {
  withr::local_seed(1)
  study <- lrisk_consistency(qexp, extremile(2), c(40, 10), 50)
  expect_identical(as.data.frame(study)$n, c(10L, 40L))
  expect_match(printed(study), "n bias mse bound n_variance.* 10 \\S+ \\(.*Slope of log mse")
  expect_match(printed(lrisk_batch_bias(1:4, superquantile(0.5), 1)), "3.5 for all 4.* 1 2.5 -1 ")
  expect_identical(
    format_with_error(c(0.94712, 3812, 1, NA, 1.2345e-9), c(0.0071, 1140, 0, NA, 2.1e-11), 3L),
    c("0.9471 (0.0071)", "3800 (1100)", "1", "NA", "1.234e-09 (2.1e-11)")
  )
})

test_that("a wide table repeats its keys, and only estimators with intervals have those printed", {
  withr::local_seed(2)
  withr::local_options(width = 60)
  study <- lrisk_study(rnorm, list(model = function(x) lm(x ~ 1), middle = median), c(5, 9), 20, 0)
  lines <- capture.output(print(study))
  expect_lte(max(nchar(lines)), 60)
  expect_match(grep("variance|mse$", lines, value = TRUE), "estimator +term +n ")
  intervals <- lines[grep("95% intervals", lines):grep("Slope", lines)]
  expect_true(any(grepl("model", intervals)) && !any(grepl("middle", intervals)))
})

test_that("tidy() gives the table", {
  skip_if_not_installed("generics")
  study <- lrisk_study(rnorm, mean, c(5, 9), 5, 0)
  expect_s3_class(generics::tidy(study), "tbl_df")
  expect_identical(as.list(generics::tidy(study)), as.list(study$table))
})
