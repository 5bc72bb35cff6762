short_run <- function(solver, spectrum = extremile(2)) {
  lrisk_fit(dist ~ speed, cars, spectrum, solver = solver, control = list(tol = 0, max_iter = 4))
}

test_that("traces are measured from the optimum, or from a bound on it", {
  skip_if_not_installed("withr")
  withr::local_pdf(NULL)
  exact <- lrisk_fit(dist ~ speed, cars, extremile(2))
  fits <- list(short_run("sgd"), mine = short_run("gradient"), short_run("sgd"))
  drawn <- lrisk_plot_trace(fits, optimum = exact, against = "seconds", col = 1:2, main = "cars")
  expect_identical(unique(drawn$fit), c("sgd", "mine", "sgd 1"))
  excess <- fits$mine$trace$objective - exact$objective
  expect_equal(drawn$suboptimality[drawn$fit == "mine"], excess / excess[1])
  expect_true(all(lrisk_plot_trace(fits)$suboptimality >= drawn$suboptimality - 1e-12))
  expect_identical(plot(exact, type = "trace", lwd = 1), exact)
  minimum <- lrisk_minimize(0, function(w) (w - 1:3)^2, function(w) 2 * (w - 1:3))
  expect_identical(plot(minimum), minimum)
})

test_that("fits of different problems and misspelt arguments are refused", {
  expect_bad_argument(lrisk_plot_trace(short_run("sgd"), short_run("sgd", esrm(1))), "must share")
  expect_bad_argument(lrisk_plot_trace(short_run("sgd"), agianst = "seconds"), "`against`")
  expect_bad_argument(lrisk_plot_trace(lm(dist ~ speed, cars)), "`lm`")
  expect_bad_argument(lrisk_plot_trace(), "Give results")
})
