test_that("a study prints each figure with its standard error", {
  set.seed(1)
  study <- lrisk_consistency(qexp, extremile(2), c(40, 10), 50)
  expect_identical(as.data.frame(study)$n, c(10L, 40L))
  expect_match(printed(study), "n bias variance mse coverage bound 10 \\S+ \\(.*Slope of log mse")
  expect_match(printed(lrisk_batch_bias(1:4, superquantile(0.5), 1)), "3.5 for all 4.* 1 2.5 -1 ")
})

test_that("plots take graphical parameters, and use log scales for errors", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  set.seed(1)
  study <- lrisk_consistency(qexp, extremile(2), c(10, 40), 50)
  for (type in c("mse", "variance", "bias", "coverage")) {
    expect_identical(plot(study, type, main = quote(alpha), col = 2), study)
    expect_identical(par("ylog"), type %in% c("mse", "variance"))
  }
  for (spectrum in list(uniform(), superquantile(1))) {
    expect_silent(plot(lrisk_batch_bias(precip, spectrum, c(1, 8, 70))))
  }
  expect_bad_argument(plot(study, "risk"), "`type`")
})
