# The cases with about as many coefficients as rows in the tail, and the small ones.

# The penalties are each method's default grid of 50, and glmnet may stop early.
against_glmnet <- function(n, d, spectrum, target, used = 20) {
  need_packages("glmnet")
  data <- simulate_crowded(n, d, used)
  methods <- c(
    lrisk = with_lasso_path(data, spectrum),
    glmnet = function() glmnet::glmnet(data$x, data$y, nlambda = 50)
  )
  title <- describe_data(data, "lasso path of 50,", format(spectrum))
  verdict(paste(title, "/ glmnet"), target, race(title, methods))
}

case_crowded_paths <- function() {
  rbind(
    against_glmnet(200, 100, superquantile(0.9), 20),
    against_glmnet(200, 5000, superquantile(0.9), 15),
    against_glmnet(1000, 10000, superquantile(0.9), 10),
    against_glmnet(200, 5000, extremile(2), 15),
    against_glmnet(200, 5000, uniform(), 2)
  )
}

# All three get lrisk's penalties, on columns that are already standardised.
case_quantile_path <- function() {
  need_packages("conquer", "hqreg")
  data <- simulate_crowded(200, 5000)
  n <- length(data$y)
  data$x <- scale(data$x) * sqrt(n / (n - 1))
  loss <- loss_quantile(0.9)
  walk <- with_lasso_path(data, uniform(), loss = loss)
  # With no slope in use, any intercept between two responses is a 0.9 quantile.
  run <- function() suppressWarnings(walk(), "lrisk_not_unique")
  lambda <- run()$lambda
  objective <- function(path) {
    b <- as.matrix(coef(path))
    residuals <- data$y - linear_predictor(data$x, b)
    colMeans(residuals * (0.9 - (residuals < 0))) + lambda * colSums(abs(b[-1, ]))
  }
  methods <- c(
    lrisk = run,
    hqreg = function() {
      path <- hqreg::hqreg(data$x, data$y, "quantile", tau = 0.9, lambda = lambda)
      list(coefficients = path$beta)
    },
    conquer = function() {
      path <- conquer::conquer.reg(data$x, data$y, rev(lambda), tau = 0.9)
      list(coefficients = path$coeff[, rev(seq_along(lambda))])
    }
  )
  table <- race(describe_data(data, "lasso path of 50, loss_quantile(0.9)"), methods, objective)
  verdict("lrisk / the faster of hqreg and conquer", 1, table, value = max(table$lrisk_ratio[-1]))
}

against_lm_formula <- function(n, d) {
  data <- simulate_crowded(n, d)
  frame <- data.frame(data$x, y = data$y)
  control <- bench_control()
  methods <- c(
    lrisk = function() lrisk_fit(y ~ ., frame, superquantile(0.9), control = control),
    lm = function() lm(y ~ ., frame)
  )
  title <- describe_data(data, "from a formula")
  verdict(paste(title, "/ lm"), 2, race(title, methods))
}

# With 3,000 levels many have no row in the tail, so there is a tie to break.
case_levels <- function() {
  need_packages("callr", "Matrix")
  if (!file.exists("/proc/self/status")) skip_case("memory is measured on Linux only")
  table <- in_fresh_process(function() {
    loadNamespace("Matrix")
    n <- round(scaled_rows(30000, 3000))
    counts <- n %/% c(10, 100)
    fits <- lapply(counts, function(count) {
      frame <- data.frame(g = factor(sample(rep_len(seq_len(count), n))), x = rnorm(n))
      frame$y <- rnorm(count)[frame$g] + frame$x + rt(n, df = 4)
      control <- bench_control()
      function() suppressWarnings(lrisk_fit(y ~ g + x, frame, sparse = TRUE, control = control))
    })
    names(fits) <- paste(counts, "levels")
    summaries <- lapply(fits, function(run) {
      fit <- run()
      function() summary(fit)
    })
    rbind(race(paste(n, "rows, one sparse factor"), fits), race("Their summary()", summaries))
  })
  rbind(
    verdict("fit, ten times the levels", 15, table),
    verdict("summary(), ten times the levels", 15, table[3:4, ]),
    verdict("peak memory / 1 GB", 1, table, value = max(table$peak_mb) / 1000)
  )
}
