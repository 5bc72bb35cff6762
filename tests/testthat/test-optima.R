# tools/reference-optima.R found these optima with a cone solver. Each is attained, so no true bound
# lies above it, and is within 1e-8 of the cone solver's own bound.
optima <- read.csv(
  test_path("fixtures", "optima.csv"), colClasses = c(weights = "character", groups = "character")
)

fit_case <- function(case, ...) {
  data <- getExportedValue("datasets", case$data)
  loss <- str2lang(case$loss)
  suppressWarnings(classes = "lrisk_warning", do.call(lrisk_fit, list(
    as.formula(case$formula), data, eval(str2lang(case$spectrum)),
    loss = if (is.call(loss)) eval(loss) else case$loss, lambda = case$lambda,
    l1_ratio = case$l1_ratio, weights = data[[case$weights]], groups = data[[case$groups]],
    control = lrisk_control(...)
  )))
}

for (cases in split(optima, sub("[(].*", "", optima$loss))) {
  test_that(paste("fits reach the cone solver's optima, and bound them:", cases$loss[1L]), {
    for (case in split(cases, seq_len(nrow(cases)))) {
      label <- paste(case, collapse = " ")
      fit <- fit_case(case)
      expect_true(fit$converged, label = label)
      expect_equal(fit$objective, case$objective, tolerance = 1e-7, label = label)
      for (each in list(fit, fit_case(case, max_iter = 1), fit_case(case, tol = 1e-3))) {
        # The file has twelve digits.
        expect_lte(each$objective * (1 - each$gap), case$objective * (1 + 1e-11), label = label)
      }
    }
  })
}
