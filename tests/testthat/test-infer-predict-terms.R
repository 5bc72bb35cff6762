test_that("terms are those of lm(), with the sandwich's errors", {
  skip_if_not_installed("sandwich")
  formula <- Ozone ~ poly(Temp, 2) + log(Wind) + factor(Month) + offset(Day / 10)
  fit <- lrisk_fit(formula, airquality, uniform(), na.action = na.exclude)
  peer <- lm(formula, airquality, na.action = na.exclude)
  own <- predict(fit, type = "terms")
  expect_equal(own, predict(peer, type = "terms"), ignore_attr = "constant")
  expect_equal(rowSums(own) + attr(own, "constant") + airquality$Day / 10, fitted(fit))
  new <- airquality[c(1, 50), ]
  expect_equal(predict(fit, new, "terms", terms = 2), predict(peer, new, type = "terms", terms = 2))
  expect_equal(residuals(fit, "partial"), residuals(peer, "partial"), ignore_attr = "constant")

  found <- predict(fit, new, "terms", terms = "log(Wind)", interval = "confidence")
  centred <- log(new$Wind) - mean(model.frame(peer)[["log(Wind)"]])
  expect_equal(c(found$se.fit), abs(centred) * sqrt(sandwich::sandwich(peer)[4, 4]))
  expect_equal(c(found$upr - found$fit), qnorm(0.975) * c(found$se.fit))
  expect_error(predict(fit, type = "terms", terms = "Wind"), "the terms are")
  expect_error(predict(fit, terms = 1), "needs `type")
})

test_that("the terms of classes and of a matrix add up to the link", {
  fit <- lrisk_fit_xy(as.matrix(iris[1:2]), iris$Species, uniform(), lambda = 0.01)
  found <- predict(fit, type = "terms", se.fit = TRUE)
  sums <- apply(found$fit, c(1, 3), sum) + rep(attr(found$fit, "constant"), each = 150)
  expect_equal(sums, predict(fit, type = "link"), ignore_attr = TRUE)
  slope_error <- sqrt(vcov(fit)["virginica:Sepal.Width", "virginica:Sepal.Width"])
  expect_equal(unname(found$se.fit[, 2, 3]), slope_error * abs(c(scale(iris[[2]], scale = FALSE))))
  withr::local_pdf(NULL)
  expect_invisible(plot(fit, "terms"))
})

test_that("termplot() and plot() draw each term against its variable", {
  skip_if_not_installed("mgcv")
  d <- transform(quakes, deep = depth > 300)
  formula <- stations ~ s(mag, by = deep) + deep + log(depth) + te(lat, long, k = 3)
  withr::local_pdf(NULL)
  top <- lrisk_shortfall(formula, d[-1, ], 0.5, link = "log")
  for (fit in list(lrisk_fit(formula, d, extremile(2)), top)) {
    drawn <- termplot(fit, terms = "log(depth)", se = TRUE, plot = FALSE)[[1]]
    expect_equal(
      diff(drawn$y) / diff(log(drawn$x)), rep(coef(fit)[["log(depth)"]], nrow(drawn) - 1)
    )
    termplot(fit, terms = 1:3, se = TRUE, partial.resid = TRUE, ask = FALSE)
    plot(fit, "terms")
    expect_identical(par("mfrow"), c(1L, 1L))
    plot(fit, "terms", terms = "log(depth)")
    expect_equal(mean(par("usr")[1:2]), mean(range(d$depth)))
  }
})
