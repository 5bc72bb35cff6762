# Evaluates `code` in a new R process that has 1.5 GB of address space.
under_cap <- function(code) {
  files <- c(withr::local_tempfile(), withr::local_tempfile())
  saving <- bquote(saveRDS(tryCatch(.(substitute(code)), error = identity), .(files[2])))
  writeLines(c("library(lrisk)", "set.seed(1)", deparse(saving)), files[1])
  rscript <- file.path(R.home("bin"), "Rscript")
  withr::local_envvar(
    R_LIBS = paste(.libPaths(), collapse = ":"), OPENBLAS_NUM_THREADS = 1, R_TESTS = ""
  )
  system(paste("ulimit -v 1500000;", shQuote(rscript), shQuote(files[1])), timeout = 120)
  readRDS(files[2])
}

skip_without_cap <- function() {
  skip_without_child()
  testthat::skip_on_cran()
  testthat::skip_on_os(c("windows", "mac"))
  testthat::skip_if(nzchar(Sys.getenv("ASAN_OPTIONS")), "the sanitizer reserves terabytes")
}

test_that("models past the stated limits are refused under a memory cap", {
  skip_without_cap()
  errors <- under_cap({
    d <- data.frame(y = rnorm(1e5), id = factor(rep_len(1:5e4, 1e5)), x = rnorm(1e5))
    refusal <- function(code) tryCatch(code, error = identity)
    list(
      refusal(lrisk_fit(y ~ id, d)),
      refusal(lrisk_path(y ~ id, d, sparse = FALSE)),
      refusal(lrisk_fit(id ~ x, d, lambda = 1)),
      refusal(lrisk_fit_xy(matrix(rnorm(5e5), 100), d$y[1:100])),
      refusal(lrisk_minimize(numeric(1e5), function(w) w^2, diag, uniform()))
    )
  })
  for (error in errors) expect_s3_class(error, "lrisk_too_large")
  expect_match(sapply(errors, conditionMessage), "limit of (8 GB|4,000)")
})

test_that("models at the limit, or with too many coefficients for a Hessian, fit under the cap", {
  skip_without_cap()
  gaps <- under_cap({
    wide <- matrix(rnorm(2e6), 50)
    square <- matrix(rnorm(4200 * 3999), 4200)
    c(
      lrisk_fit_xy(wide, rnorm(50), superquantile(0.5), lambda = 1)$gap,
      lrisk_fit_xy(square, rnorm(4200), uniform())$gap
    )
  })
  expect_true(is.numeric(gaps) && all(gaps <= 1e-8), label = format(gaps))
})

test_that("memory that runs out in the solver gives a clear error", {
  skip_without_cap()
  error <- under_cap({
    x <- runif(2.5e7)
    dim(x) <- c(length(x), 1)
    lrisk_fit_xy(x, runif(length(x)), extremile(2))
  })
  expect_s3_class(error, "lrisk_too_large")
  expect_match(conditionMessage(error), "out of memory")
})
