test_that("mice pools fits by Rubin's rules, and with uniform() as it pools lm()", {
  skip_if_not_installed("mice")
  d <- panel_data()[c("y", "x", "z", "f")]
  d$x[1:15] <- NA
  imputed <- withr::with_seed(1, mice::mice(d, m = 3, maxit = 1, printFlag = FALSE))
  analyses <- list(
    with(imputed, lrisk_fit(y ~ x + z, spectrum = uniform())),
    with(imputed, lrisk_fit(f ~ x, spectrum = uniform())),
    with(imputed, lrisk_shortfall(y ~ x, p = 0.5))
  )
  for (i in seq_along(analyses)) {
    fits <- analyses[[i]]$analyses
    estimates <- sapply(fits, function(fit) c(coef(fit)))
    within <- rowMeans(sapply(fits, function(fit) coef(summary(fit))[, 2]^2))
    pooled <- mice::pool(analyses[[i]])$pooled
    expect_equal(pooled$estimate, unname(rowMeans(estimates)))
    expect_equal(pooled$t, unname(within + 4 / 3 * apply(estimates, 1, var)))
    expect_equal(pooled$dfcom[1], 96 - c(3, 4, 2)[i])
  }
  fields <- c("term", "estimate", "b", "dfcom")
  peer <- mice::pool(with(imputed, lm(y ~ x + z)))
  expect_equal(mice::pool(analyses[[1]])$pooled[fields], peer$pooled[fields])
})
