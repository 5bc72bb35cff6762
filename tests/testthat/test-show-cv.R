test_that("the methods use the chosen point of the path on all rows", {
  withr::local_pdf(NULL)
  spectra <- list(uniform(), esrm(2))
  cv <- lrisk_cv(mpg ~ ., mtcars, spectra, c(30, 3, 1, 0.6, 0.3, 0), esrm(1), rep(1:4, 8))
  expect_true(cv$one_se != cv$best)
  for (rule in c("best", "one_se")) {
    point <- cv$points[cv[[rule]], ]
    single <- lrisk_fit(mpg ~ ., mtcars, cv$path$spectra[[point$spectrum]], lambda = point$lambda)
    expect_equal(coef(cv, rule), coef(single), tolerance = 1e-6)
    expect_equal(predict(cv, mtcars, rule = rule), fitted(single), tolerance = 1e-6)
    expect_equal(lrisk_extract(cv, rule)$objective, single$objective)
  }
  expect_match(printed(cv), "4 folds of 12 fits.*best .*one_se .*The best point of each spectrum")
  plot(cv)
  expect_lt(graphics::par("usr")[3], min(cv$points$estimate - cv$points$excess.se))
  expect_bad_argument(predict(cv, mtcars, s = "lambda.min"), "`s`")
  expect_bad_argument(coef(cv, "min"), "one_se")
})
