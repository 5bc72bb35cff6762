expect_bad_argument <- function(code, pattern = NULL) {
  testthat::expect_error(code, pattern, class = "lrisk_bad_argument")
}

expect_bad_data <- function(code, pattern = NULL) {
  testthat::expect_error(code, pattern, class = "lrisk_bad_data")
}

# Coefficients, fitted values and residuals, with their names and NA, are those of lm().
expect_as_lm <- function(formula, data, tolerance = 1e-7) {
  fit <- testthat::expect_silent(lrisk_fit(formula, data, uniform()))
  reference <- stats::lm(formula, data)
  for (part in list(stats::coef, stats::fitted, stats::residuals)) {
    testthat::expect_equal(part(fit), part(reference), tolerance = tolerance)
  }
  invisible(fit)
}

# R loads each function at its first use. One whose loading is cut short may stay unusable.
load_all_functions <- function() {
  invisible(as.list(asNamespace("lrisk")))
}

# `code` would run for hours, and ends with R's own error for a time limit.
expect_time_limit <- function(code, seconds = 0.2) {
  load_all_functions()
  # R's just-in-time compiler ignores errors, so a limit that is reached there would be lost.
  level <- compiler::enableJIT(0)
  on.exit(compiler::enableJIT(level))
  limited <- function() {
    setTimeLimit(elapsed = seconds, transient = TRUE)
    on.exit(setTimeLimit())
    code
  }
  outcome <- tryCatch(limited(), error = conditionMessage, interrupt = function(signal) "interrupt")
  testthat::expect_identical(outcome, gettext("reached elapsed time limit", domain = "R"))
}

printed <- function(x) {
  gsub(" +", " ", paste(utils::capture.output(print(x)), collapse = " "))
}

# A child process loads the installed package, which is not this one under pkgload::load_all().
skip_without_child <- function() {
  testthat::skip_if_not_installed("callr")
  installed <- file.exists(file.path(getNamespaceInfo("lrisk", "path"), "Meta", "package.rds"))
  testthat::skip_if_not(installed, "lrisk is not installed")
}
