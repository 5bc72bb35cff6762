test_that("the plots span what they draw", {
  withr::local_pdf(NULL)
  spectra <- list(uniform(), extremile(2), extremile(4))
  path <- lrisk_path(mpg ~ wt + hp, mtcars, spectra, c(10, 1, 0), standardize = FALSE)
  spans <- function() {
    limits <- graphics::par("usr")[3:4]
    limits + c(1, -1) * diff(limits) * 0.04 / 1.08
  }
  plot(path)
  expect_equal(spans(), range(0, coef(path, spectrum = extremile(4))[-1, ]))
  plot(path, lambda = 1, col = "red", main = "Levels")
  expect_equal(spans(), range(0, coef(path, 1)[-1, ]))
  plot(path, "tradeoff", measure = superquantile(0.5))
  losses <- (mtcars$mpg - predict(path))^2 / 2
  expect_equal(spans(), range(apply(losses, 2, lrisk, superquantile(0.5))))
  expect_silent(plot(lrisk_path(Species ~ ., iris, uniform(), c(9, 0.1), l1_ratio = 1)))
  expect_silent(plot(lrisk_path(mpg ~ wt, mtcars, lambda = 99, l1_ratio = 1)))
  expect_bad_argument(plot(path, spectrum = spectra), "one `spectrum`")
})

test_that("levels are shared by spectra of one kind", {
  expect_identical(spectrum_family(list(extremile(3), uniform()))$levels, c(3, 1))
  expect_identical(spectrum_family(list(uniform(), superquantile(0.5)))$levels, c(0, 0.5))
  expect_null(spectrum_family(list(esrm(1), superquantile(0.5))))
})

test_that("labels keep their order and their distance", {
  expect_equal(spread_out(c(5, 0.1, -0.1), 1), c(5, 0.5, -0.5))
})
