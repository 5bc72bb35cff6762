test_that("every plot is drawn for every kind of fit, and leaves the margins alone", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  layout <- par("mar", "mfrow", "xpd")
  fits <- list(
    lrisk_fit(Ozone ~ Temp, airquality, weights = Day - 1, na.action = na.exclude),
    lrisk_fit(Species ~ ., iris, extremile(2), lambda = 0.1),
    lrisk_fit(am ~ wt, mtcars, uniform(), "logistic"),
    lrisk_fit(I(0 * dist) ~ speed, cars, model = FALSE),
    lrisk_fit_xy(cars["speed"], cars$dist, esrm(1), "poisson")
  )
  for (fit in fits) {
    for (type in c("quantiles", "weights", "residuals")) {
      expect_identical(expect_silent(plot(fit, type, main = "A fit", col = 4)), fit)
    }
  }
  expect_identical(par("mar", "mfrow", "xpd"), layout)
  expect_bad_argument(plot(fit, "qq"), "\"residuals\"")
})

test_that("the quantile plot spans the losses of the fit and of least squares", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  fit <- lrisk_fit(dist ~ speed, cars)
  plot(fit, yaxs = "i")
  limits <- range(fit$losses, residuals(lm(dist ~ speed, cars))^2 / 2)
  expect_equal(grconvertY(c(changes_height, 1), "npc"), limits)
})

test_that("its bars give what the other rows pay, and what the tail gains", {
  fit <- lrisk_fit(stations ~ mag, quakes)
  own <- sort(fit$losses)
  other <- sort(unname(residuals(lm(stations ~ mag, quakes)))^2 / 2)
  band <- rep(1:5, c(500, 400, 90, 9, 1))
  bands <- band_changes(own, mean_fit_losses(fit, environment()), rep(0.001, 1000), 1000)
  expect_equal(bands$change, as.vector(tapply(own, band, sum) / tapply(other, band, sum) - 1))
  expect_gt(bands$change[1L], 0)
})

test_that("a legend stays above the data and within the figure", {
  grDevices::pdf(NULL, 5, 4)
  on.exit(grDevices::dev.off())
  plot(1:10)
  for (count in c(1, 4, 9)) {
    box <- draw_legend(rep("superquantile(0.9)", count), lty = 1)$rect
    expect_gte(grconvertY(box$top - box$h, "user", "npc"), 1 - 1e-9)
    expect_lte(grconvertY(box$top, "user", "nfc"), 1)
    expect_gte(grconvertX(box$left, "user", "nfc"), 0)
  }
})

test_that("legends and labels are laid out again when a plot is redrawn at another size", {
  # The commands that place text, in a small PDF file.
  text_placed <- function(code) {
    file <- withr::local_tempfile()
    withr::with_pdf(file, code, width = 7, height = 4, compress = FALSE)
    grep("Tm ", readLines(file, warn = FALSE), value = TRUE, fixed = TRUE, useBytes = TRUE)
  }
  spectra <- lapply(c(0, 0.5, 0.7, 0.8, 0.9), superquantile)
  path <- lrisk_path(mpg ~ ., mtcars, spectra, lambda = c(1, 0.1))
  frontier <- lrisk_frontier(diff(log(EuStockMarkets)), points = 3)
  set.seed(1)
  study <- lrisk_study(list(a = rnorm, b = runif), list(mean = mean, max = max), c(5, 10), 5, 0)
  drawings <- expression(
    plot(path), plot(path, "tradeoff"), plot(frontier, "holdings"), plot(study)
  )
  for (drawing in drawings) {
    tall <- withr::with_pdf(NULL, width = 7, height = 9, code = {
      grDevices::dev.control("enable")
      eval(drawing)
      grDevices::recordPlot()
    })
    expect_identical(text_placed(grDevices::replayPlot(tall)), text_placed(eval(drawing)))
  }
})

test_that("the tail is the rows with weight, or with more than their mass", {
  fit <- lrisk_fit(dist ~ speed, cars, superquantile(0.8))
  expect_gt(min(fit$losses[in_tail(fit)]), max(fit$losses[!in_tail(fit)]) - 1e-4)
  expect_true(sum(in_tail(fit)) %in% 10:13)
  expect_true(sum(in_tail(update(fit, spectrum = extremile(2)))) %in% 24:26)
  expect_false(any(in_tail(update(fit, spectrum = uniform()))))
})
