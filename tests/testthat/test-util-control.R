test_that("the default number of threads is an option", {
  skip_if_not_installed("withr")
  withr::local_options(lrisk.threads = 1)
  expect_identical(lrisk_control()$threads, 1L)
})

test_that("each field is checked, also in a plain or edited list", {
  bad <- list(
    tol = -1, max_iter = 0.5, step = 0, batch_size = 0, epoch_length = NA, threads = 0,
    progress = "yes", kernels = "fast", shortcuts = NA, maxiter = 3
  )
  for (name in names(bad)) {
    expect_bad_argument(do.call(lrisk_control, bad[name]), name)
    control <- lrisk_control()
    control[name] <- bad[name]
    expect_bad_argument(lrisk_fit(dist ~ speed, cars, control = control), name)
  }
  expect_identical(lrisk_fit(dist ~ speed, cars, control = list(tol = 1e-4))$control$tol, 1e-4)
  expect_bad_argument(lrisk_fit(dist ~ speed, cars, control = 1e-4), "`control`")
})
