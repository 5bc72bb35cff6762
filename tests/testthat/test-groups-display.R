fit <- lrisk_fit(weight ~ Time, ChickWeight, superquantile(0.8), groups = Chick)
losses <- sort(tapply(residuals(fit)^2 / 2, ChickWeight$Chick, mean), decreasing = TRUE)

test_that("print and summary speak of groups", {
  expect_match(printed(fit), "worst 20% of group-mean squared losses (10 groups)", fixed = TRUE)
  expect_match(printed(fit), "578 rows in 50 groups of equal weight")
  expect_match(
    printed(update(fit, group_weights = "size")), "by weight; 1[01] groups.*weighted by size"
  )
  expect_match(printed(update(fit, groups = Diet)), "under one group")
  worst <- paste0(
    "worst 3: group rows mass loss weight ", names(losses)[1L], " 12 0.02 ", round(losses[1L])
  )
  expect_match(printed(summary(fit, rows = 3)), worst, fixed = TRUE)
})

test_that("the plots show groups", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  expect_identical(plot(fit, xaxs = "i", yaxs = "i"), fit)
  balanced <- lm(weight ~ Time, ChickWeight, weights = 1 / ave(Time, Chick, FUN = length))
  under_mean <- tapply(residuals(balanced)^2 / 2, ChickWeight$Chick, mean)
  expect_equal(par("usr"), c(1, 50, range(losses, under_mean)))
  plot(fit, "weights", xaxs = "i")
  expect_equal(par("usr")[1:2], c(1, 50))
  plot(fit, "quantiles")
  expect_lt(par("usr")[4L], max(fit$losses))
  expect_silent(plot(fit, "residuals"))
  expect_bad_argument(plot(update(fit, groups = NULL), "groups"), "needs a fit with `groups`")
})
