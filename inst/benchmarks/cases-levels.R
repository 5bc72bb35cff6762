# A factor of many levels, for which the package chooses sparse storage itself.

# Both are the same computation, so the target leaves room only for the noise of timing.
same_time <- 1.2

case_levels_default <- function() {
  need_packages("Matrix")
  n <- round(scaled_rows(20000, 2000))
  levels <- 1000
  frame <- data.frame(g = factor(sample(rep_len(seq_len(levels), n))), x = rnorm(n))
  frame$y <- rnorm(levels)[frame$g] + frame$x + rt(n, df = 4)
  control <- bench_control()
  do.call(rbind, lapply(list(uniform(), superquantile(0.9), extremile(2)), function(spectrum) {
    with_storage <- function(...) {
      function() {
        fit <- function() lrisk_fit(y ~ g + x, frame, spectrum, control = control, ...)
        suppressWarnings(fit(), "lrisk_not_unique")
      }
    }
    methods <- c(
      default = with_storage(), "sparse = TRUE" = with_storage(sparse = TRUE),
      also("sparse = FALSE" = with_storage(sparse = FALSE))
    )
    title <- paste("A factor of", levels, "levels in", n, "rows,", format(spectrum))
    table <- race(title, methods, function(fit) fit$objective)
    verdict(paste("default / sparse = TRUE,", format(spectrum)), same_time, table)
  }))
}
