test_that("conditions carry their classes and fields", {
  error <- tryCatch(abort("No.", "lrisk_this", column = "x"), error = identity)
  expect_identical(class(error), c("lrisk_this", "lrisk_error", "error", "condition"))
  expect_identical(error$column, "x")
  warning <- tryCatch(warn("Hm.", "lrisk_that", gap = 1), warning = identity)
  expect_identical(class(warning), c("lrisk_that", "lrisk_warning", "warning", "condition"))
  expect_identical(conditionMessage(warning), "Hm.")
})

test_that("R's own errors get a class and a context, and ours pass through", {
  expect_bad_data(with_context(stop("inner"), "Outer"), "^Outer: inner$")
  expect_bad_argument(with_context(abort_argument("inner"), "Outer"), "^inner$")
})

test_that("an attempt that fails gives way, but a time limit ends the call", {
  expect_identical(try_or(1, 2), 1)
  expect_identical(try_or(stop("inner"), 2), 2)
  expect_time_limit(try_or(repeat sqrt(2)), 0.01)
  # The limit is reached at another place each time.
  for (run in 1:20) expect_time_limit(repeat attached_exports(), 0.01)
})

test_that("long lists are cut short", {
  expect_identical(enumerate(c("a", "b", "c")), "`a`, `b` and `c`")
  expect_identical(enumerate(letters, most = 2L), "`a`, `b` and 24 more")
})
