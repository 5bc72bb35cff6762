test_that("a spectrum prints what it means", {
  expect_identical(format(superquantile(0.95)), "superquantile(0.95)")
  expect_identical(format(mix_spectra(uniform(), esrm(2))), "0.5 * uniform() + 0.5 * esrm(2)")
  expect_match(printed(uniform()), "the mean of the losses")
  expect_match(printed(superquantile(0.999)), "worst 0.1% of losses")
  expect_match(printed(superquantile(1)), "largest")
  expect_match(printed(extremile(3)), "worst of 3 losses")
  expect_match(printed(custom_spectrum(function(t) t, name = "ramp")), "ramp.* 19% of the weight")
})

test_that("a plot spans the density and leaves par() alone", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  before <- par("mar", "mfrow", "lty")
  plot(superquantile(0.8), yaxs = "i", main = quote(s(t)))
  expect_equal(par("usr")[3:4], c(0, 5))
  for (spectrum in list(superquantile(1), esrm(1000), custom_spectrum(function(t) -log(1 - t)))) {
    expect_silent(plot(spectrum, type = "cdf"))
    expect_identical(expect_invisible(plot(spectrum, add = TRUE, col = 2)), spectrum)
  }
  expect_identical(par("mar", "mfrow", "lty"), before)
})
