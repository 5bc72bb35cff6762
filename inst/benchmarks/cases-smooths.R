# Smooth terms. Every method's time includes its bases and its choice of smoothness.

five_smooths <- y ~ s(x1) + s(x2) + s(x3) + s(x4) + s(x5)

# `draw(n)` gives the values of a predictor.
curved_frame <- function(n, draw) {
  n <- round(scaled_rows(n, 1000))
  x <- matrix(draw(5 * n), n, dimnames = list(NULL, paste0("x", 1:5)))
  data.frame(x, y = rowSums(sin(2 * pi * apply(x, 2, rank) / n)) + rnorm(n))
}

fit_smooths <- function(formula, frame) {
  force(frame)
  function() lrisk_fit(formula, frame, superquantile(0.9), control = bench_control())
}

case_smooths <- function() {
  need_packages("mgcv")
  draws <- list(uniform = runif, skewed = rlnorm)
  do.call(rbind, lapply(names(draws), function(name) {
    frame <- curved_frame(1e5, draws[[name]])
    methods <- c(
      lrisk = fit_smooths(five_smooths, frame),
      bam = function() {
        mgcv::bam(five_smooths, data = frame, discrete = TRUE, nthreads = settings$threads)
      }
    )
    title <- paste("Five smooths of", name, "predictors in", nrow(frame), "rows")
    verdict(paste("lrisk / bam,", name), 3, race(title, methods))
  }))
}

case_smooths_tall <- function() {
  need_packages("mgcv")
  draws <- list(uniform = runif, skewed = rlnorm)
  do.call(rbind, lapply(names(draws), function(name) {
    methods <- c(
      lrisk_ten_times = fit_smooths(five_smooths, curved_frame(1e6, draws[[name]])),
      lrisk = fit_smooths(five_smooths, curved_frame(1e5, draws[[name]]))
    )
    title <- paste("Five smooths of", name, "predictors, in ten times the rows")
    verdict(paste("ten times the rows,", name), 12, race(title, methods))
  }))
}

case_random_effect <- function() {
  need_packages("mgcv", "Matrix", "lme4")
  levels <- round(scaled_rows(3000, 50))
  frame <- data.frame(g = gl(levels, 8), x = rnorm(8 * levels))
  frame$y <- frame$x + rnorm(levels)[frame$g] + rnorm(nrow(frame))
  methods <- c(
    lrisk = fit_smooths(y ~ x + s(g, bs = "re"), frame),
    lmer = function() lme4::lmer(y ~ x + (1 | g), frame)
  )
  table <- race(paste("A random effect of", levels, "levels in", nrow(frame), "rows"), methods)
  rbind(
    verdict("lrisk / lmer", 10, table),
    verdict("megabytes of the process", 1000, table, value = table$peak_mb[1])
  )
}
