# What the graphics functions of this name were given while `code` drew.
drawn_by <- function(name, code) {
  withr::local_pdf(NULL)
  grDevices::dev.control("enable")
  force(code)
  calls <- lapply(grDevices::recordPlot()[[1L]], `[[`, 2L)
  lapply(Filter(function(call) identical(call[[1L]]$name, name), calls), function(call) call[-1L])
}

# The points of each curve of this `type`.
drawn_curves <- function(type, code) {
  curves <- Filter(function(arguments) arguments[[2L]] == type, drawn_by("C_plotXY", code))
  lapply(curves, `[[`, 1L)
}

crossed <- withr::with_seed(1, lrisk_study(
  list(normal = rnorm, flat = runif), list(mean = mean, median = median),
  c(5, 20), 30, c(normal = 0, flat = 0.5)
))

test_that("each generator has a panel, and each estimator a curve of its figures", {
  curves <- drawn_curves("o", plot(crossed))
  expect_equal(unlist(lapply(curves, `[[`, "y")), crossed$table$mse)
  expect_length(drawn_by("C_plot_new", plot(crossed)), 2L)
  chosen <- drawn_curves("o", plot(crossed, "bias", design = "flat", estimator = "median"))
  expect_equal(lapply(chosen, `[[`, "y"), list(crossed$table$bias[7:8]))
})

test_that("a Q-Q plot has the standardised errors of the largest size", {
  points <- drawn_curves("p", plot(crossed, "qq", design = "flat"))[[2L]]
  own <- subset(crossed$replicates, design == "flat" & estimator == "median" & n == 20)$estimate
  expect_equal(points$y, sort(own - 0.5) / sd(own))
  expect_equal(points$x, sort(qqnorm(own, plot.it = FALSE)$x))
})

test_that("errors come with the asymptotic variance and the bound, once for all intervals", {
  withr::local_seed(1)
  study <- lrisk_consistency(qexp, superquantile(0.9), c(50, 100), 9, method = c("skew", "normal"))
  guides <- lapply(drawn_curves("l", plot(study)), `[[`, "y")
  expect_equal(guides, list(19 / c(50, 100), study$table$bound[1:2]), tolerance = 1e-5)
  expect_length(drawn_curves("o", plot(study)), 1L)
  expect_length(drawn_curves("o", plot(study, "coverage", estimator = "superquantile(0.9)")), 2L)
})

test_that("plots take graphical parameters, use log scales for errors, and restore the layout", {
  withr::local_pdf(NULL)
  withr::local_seed(1)
  layout <- par(c("mfrow", "mar", "oma", "cex", "mgp"))
  study <- lrisk_consistency(qexp, extremile(2), c(10, 40), 50)
  for (type in setdiff(names(figure_labels), c("excess_risk", "rejection"))) {
    expect_identical(plot(study, type, main = quote(alpha), col = 2, lty = "dashed"), study)
    expect_identical(par("ylog"), type %in% c("mse", "variance", "width"))
  }
  plot(crossed)
  expect_identical(par(names(layout)), layout)
  for (spectrum in list(uniform(), superquantile(1))) {
    expect_silent(plot(lrisk_batch_bias(precip, spectrum, c(1, 8, 70))))
  }
  expect_bad_argument(plot(study, "risk"), "`type`")
  expect_bad_argument(plot(crossed, "coverage"), "no figures for `coverage`")
  expect_bad_argument(plot(crossed, design = "nromal"), "`nromal`.*`normal`")
})
