centres <- cbind(1:6, c(2, 7, 1, 8, 2, 8))
distances <- function(w, rows = 1:6) colSums((t(centres[rows, , drop = FALSE]) - w)^2) / 2
slopes <- function(w, rows = 1:6) t(w - t(centres[rows, , drop = FALSE]))

expect_bad_callback <- function(losses, gradients, pattern, ...) {
  testthat::expect_error(
    lrisk_minimize(c(0, 0), losses, gradients, ...), pattern,
    class = "lrisk_bad_callback"
  )
}

test_that("a callback that returns the wrong thing is named", {
  expect_bad_callback(function(w) "a", slopes, "`losses` must return a numeric vector")
  expect_bad_callback(function(w) NULL, slopes, "not NULL")
  expect_bad_callback(function(w) c(distances(w), NA), slopes, "NA for row 7")
  expect_bad_callback(distances, function(w) t(slopes(w)), "6 x 2 matrix.*2 x 6")
  expect_bad_callback(distances, function(w) colSums(slopes(w)), "6 x 2 matrix")
  expect_bad_callback(distances, function(w) slopes(w) / 0, "`gradients` returned -Inf for row 1")
  expect_bad_callback(function(w, rows) distances(w), slopes, "one value a row \\(2\\)",
                      solver = "sgd", control = list(batch_size = 2))
})

test_that("a callback may fail in the middle of a run", {
  later <- function(f, then) function(w, rows = 1:6) if (w[1] > 1) then() else f(w, rows)
  for (solver in c("lbfgs", "sgd", "lsvrg")) {
    failing <- later(distances, function() stop("out of range"))
    expect_bad_callback(failing, slopes, "`losses` failed: out of range", solver = solver)
    misshapen <- later(slopes, function() 1:5)
    expect_bad_callback(distances, misshapen, "`gradients` must", solver = solver)
  }
  expect_true(lrisk_minimize(c(0, 0), distances, slopes)$converged)
})

test_that("wrong gradients are found, whatever the parameters' scale", {
  for (unit in c(1e-9, 1, 1e9)) {
    check <- lrisk_check_gradients(
      c(a = 1, b = 0) / unit,
      function(w) exp(distances(w * unit) / 50),
      function(w) {
        right <- exp(distances(w * unit) / 50) * slopes(w * unit) * unit / 50
        replace(right, 10, 1.01 * right[10])
      }
    )
    expect_identical(check$ok, c(TRUE, FALSE))
    expect_identical(list(check$parameter[2], check$row[2]), list("b", 4L))
  }
  doubled <- function(w) 2 * slopes(w)
  short <- list(tol = 0, max_iter = 1)
  expect_warning(lrisk_minimize(c(0, 0), distances, doubled, control = short),
                 class = "lrisk_bad_gradients")
  expect_silent(lrisk_minimize(c(0, 0), distances, doubled, check = FALSE, control = short))
})
