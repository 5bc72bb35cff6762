# The cases. Each returns its rows of the closing table. `cases`, at the end, names them.

against_lm <- function(data, spectra, targets) {
  least_squares <- with_lm(data)
  do.call(rbind, Map(function(label, spectrum, target) {
    methods <- c(lrisk = with_lrisk(data, spectrum), lm.fit = least_squares,
                 also(BFGS = with_bfgs(data, spectrum)))
    table <- race(describe_data(data, label), methods, linear_objective(data, spectrum))
    verdict(paste(label, "/ lm.fit"), target, table)
  }, names(spectra), spectra, targets))
}

case_tall <- function() {
  spectra <- list("superquantile(0.9)" = superquantile(0.9), "extremile(2)" = extremile(2),
                  "superquantile(0.5)" = superquantile(0.5))
  against_lm(simulate_data(1e6, 50), spectra, c(0.1, 0.15, 0.4))
}

case_tall_correlated <- function() {
  spectra <- list("superquantile(0.9)" = superquantile(0.9), "extremile(2)" = extremile(2))
  against_lm(simulate_crowded(1e6, 50), spectra, c(0.2, 0.3))
}

case_wide <- function() {
  spectra <- list("superquantile(0.9)" = superquantile(0.9), "extremile(2)" = extremile(2))
  against_lm(simulate_data(1e5, 200), spectra, 0.5)
}

case_logistic <- function() {
  data <- simulate_data(1e6, 50, binary = TRUE)
  loss <- function(y, eta) -plogis((2 * y - 1) * eta, log.p = TRUE)
  methods <- c(lrisk = with_lrisk(data, extremile(2), loss = "logistic"), glm.fit = with_glm(data))
  table <- race(describe_data(data, "logistic, extremile(2)"), methods,
                linear_objective(data, extremile(2), loss))
  verdict("lrisk / glm.fit", 0.25, table)
}

case_quantile <- function() {
  data <- simulate_data(1e6, 50)
  loss <- function(y, eta) (y - eta) * (0.9 - (y < eta))
  methods <- c(lrisk = with_lrisk(data, uniform(), loss = loss_quantile(0.9)),
               rq.fit = with_rq(data, 0.9), also(conquer = with_conquer(data, 0.9)))
  table <- race(describe_data(data, "loss_quantile(0.9), uniform()"), methods,
                linear_objective(data, uniform(), loss))
  verdict("lrisk / rq.fit (pfn)", 0.5, table)
}

against_ecos <- function(data, target) {
  spectrum <- superquantile(0.9)
  methods <- c(lrisk = with_lrisk(data, spectrum), ECOS = with_ecos(data, 0.9),
               also(BFGS = with_bfgs(data, spectrum), lm.fit = with_lm(data)))
  table <- race(describe_data(data, "superquantile(0.9)"), methods,
                linear_objective(data, spectrum))
  verdict("lrisk / ECOS", target, table)
}

with_ridge_classifier <- function(data, spectrum, ...) {
  with_lrisk(data, spectrum, loss = "multinomial", lambda = 1 / length(data$y),
             standardize = FALSE, intercept = FALSE, ...)
}

case_emotion <- function() {
  data <- read_classes("emotion_bert_pca45.csv.gz", "train")
  methods <- c(lrisk = with_ridge_classifier(data, superquantile(0.5)),
               multinom = with_multinom(data))
  table <- race(describe_data(data, "multinomial, superquantile(0.5)"), methods,
                multinomial_objective(data, superquantile(0.5)))
  verdict("lrisk / multinom", 1, table)
}

case_iwildcam <- function() {
  data <- read_classes("iwildcam.csv.gz", "validation")
  control <- bench_control(tol = 1e-6)
  methods <- c(lrisk = with_ridge_classifier(data, superquantile(0.5), control = control),
               "lrisk, uniform()" = with_ridge_classifier(data, uniform(), control = control))
  size <- ncol(data$x) * nlevels(data$y)
  table <- race(describe_data(data, size, "coefficients, superquantile(0.5), gap 1e-6"), methods,
                multinomial_objective(data, superquantile(0.5)))
  # One triangle is the least that a dense Hessian could take.
  rbind(verdict("superquantile(0.5) / uniform()", 3, table),
        memory_verdict("a dense Hessian", 0.5, table$extra_mb[1], 8 * size^2))
}

case_sample <- function() {
  x <- rt(scaled_rows(1e7, 1000), df = 4)
  methods <- c(lrisk = function() lrisk(x, superquantile(0.9)),
               quantile = function() quantile(x, 0.9))
  table <- race(paste(format(length(x), big.mark = ","), "values, superquantile(0.9)"), methods)
  verdict("lrisk / quantile", 1, table)
}

# The difference of two run lengths leaves out the set-up and the closing certificate.
case_lsvrg <- function() {
  data <- simulate_data(1e6, 50)
  b <- rnorm(50)
  epochs <- function(count) {
    with_lrisk(data, extremile(2), solver = "lsvrg",
               control = bench_control(tol = 0, max_iter = count))
  }
  methods <- c("6 epochs" = epochs(6), "1 epoch" = epochs(1), "X %*% b" = function() data$x %*% b)
  seconds <- race(describe_data(data, "LSVRG, extremile(2)"), methods)$seconds
  verdict("one epoch / X %*% b", 12, value = (seconds[1] - seconds[2]) / 5 / seconds[3],
          converged = TRUE)
}

case_scaling <- function() {
  large <- simulate_data(1e7, 50)
  rows <- seq_len(nrow(large$x) %/% 10)
  small <- list(x = large$x[rows, ], y = large$y[rows])
  methods <- c("all rows" = with_lrisk(large, superquantile(0.9)),
               "a tenth" = with_lrisk(small, superquantile(0.9)))
  verdict("all rows / a tenth", 12, race(describe_data(large, "superquantile(0.9)"), methods))
}

memory_verdict <- function(what, target, extra_mb, bytes) {
  if (is.na(extra_mb)) return(NULL)
  verdict(paste("extra memory /", what), target, value = extra_mb * 1e6 / bytes, converged = TRUE)
}

# Runs in a fresh process whose malloc hands freed blocks back to the system at once, so that the
# fit cannot hide its memory in them.
case_memory <- function() {
  need_packages("callr")
  if (!file.exists("/proc/self/clear_refs")) skip_case("memory is measured on Linux only")
  in_child <- function() {
    data <- simulate_data(1e6, 50)
    methods <- c("superquantile(0.9)" = with_lrisk(data, superquantile(0.9)),
                 "superquantile(0.5)" = with_lrisk(data, superquantile(0.5)),
                 "extremile(2)" = with_lrisk(data, extremile(2)))
    cbind(race(describe_data(data, "freed memory returned"), methods), bytes = 8 * length(data$x))
  }
  table <- in_fresh_process(in_child, modifyList(settings, list(runs = 1)), env = returned_memory)
  memory_verdict("x", 0.5, max(table$extra_mb), table$bytes[1])
}

case_formula <- function() {
  data <- simulate_data(1e6, 50)
  frame <- data.frame(data$x, y = data$y)
  methods <- c(
    lrisk_fit = function() lrisk_fit(y ~ ., frame, superquantile(0.9), control = bench_control()),
    lrisk_fit_xy = with_lrisk(data, superquantile(0.9)),
    "model.frame, model.matrix" = function() {
      model <- model.frame(y ~ ., frame)
      dim(model.matrix(terms(model), model))
    }
  )
  table <- race(describe_data(data, "superquantile(0.9)"), methods)
  verdict("formula's overhead / (model.frame + model.matrix)", 1, table,
          value = (table$seconds[1] - table$seconds[2]) / table$seconds[3])
}

case_summary <- function() {
  data <- simulate_data(1e6, 10)
  frame <- data.frame(data$x, y = data$y)
  spectra <- list(superquantile(0.9), extremile(2))
  do.call(rbind, lapply(spectra, function(spectrum) {
    run_fit <- function() lrisk_fit(y ~ ., frame, spectrum, control = bench_control())
    fit <- run_fit()
    methods <- c(summary = function() summary(fit), lrisk_fit = run_fit)
    table <- race(describe_data(data, format(spectrum)), methods)
    verdict(paste("summary / fit,", format(spectrum)), 1, table)
  }))
}

# The penalties are glmnet's default grid, without its early stop.
case_path <- function() {
  need_packages("glmnet")
  data <- simulate_data(1e5, 200)
  frame <- data.frame(data$x, y = data$y)
  lambda <- glmnet::glmnet(data$x, data$y, nlambda = 3)$lambda[1] * 1e-4^seq(0, 1, length.out = 50)
  spread <- apply(data$x, 2, function(column) sqrt(mean((column - mean(column))^2)))
  objective <- function(path) {
    b <- as.matrix(coef(path))
    losses <- squared_loss(data$y, linear_predictor(data$x, b))
    apply(losses, 2, sorted_risk, superquantile(0.9)) + lambda * colSums(abs(b[-1, ]) * spread)
  }
  methods <- c(
    lrisk = function() {
      lrisk::lrisk_path(y ~ ., frame, superquantile(0.9), lambda = lambda, l1_ratio = 1,
                        control = bench_control())
    },
    glmnet = function() glmnet::glmnet(data$x, data$y, lambda = lambda)
  )
  table <- race(describe_data(data, "lasso path of 50, superquantile(0.9)"), methods, objective)
  verdict("lrisk / glmnet", 3, table)
}

# The peak is that of a whole fresh process: R, Matrix, the data and the fit.
case_sparse <- function() {
  need_packages("callr", "Matrix")
  if (!file.exists("/proc/self/status")) skip_case("memory is measured on Linux only")
  in_child <- function() {
    n <- round(scaled_rows(1e5, 5000))
    x <- Matrix::rsparsematrix(n, n %/% 5, 0.001)
    data <- list(x = x, y = as.vector(x[, 1:200] %*% rnorm(200, sd = 2)) + rt(n, df = 4))
    lambda <- lrisk_path_xy(x, data$y, l1_ratio = 1, nlambda = 1)$lambda / 10
    peak <- proc_megabytes("/proc/self/status", "VmHWM")
    table <- race(describe_data(data, "0.1% filled, lasso at a tenth of the largest penalty"),
                  c(lrisk = with_lrisk(data, superquantile(0.9), lambda = lambda, l1_ratio = 1)))
    replace(table, "peak_mb", max(peak, table$peak_mb))
  }
  table <- in_fresh_process(in_child, modifyList(settings, list(runs = 1)))
  verdict("peak memory / 1 GB", 1, table, value = table$peak_mb / 1000)
}

cases <- list(
  cvqp_portfolio = case_cvqp_portfolio, cvqp_regression = case_cvqp_regression,
  many_holdings = case_many_holdings, lasso_paths = case_lasso_paths, doublings = case_doublings,
  tall = case_tall,
  tall_correlated = case_tall_correlated,
  wide = case_wide,
  logistic = case_logistic,
  quantile = case_quantile,
  concrete = function() against_ecos(read_data("concrete.csv", "strength"), 1 / 10),
  protein = function() against_ecos(read_data("protein.csv.gz", "RMSD"), 1 / 100),
  emotion = case_emotion,
  iwildcam = case_iwildcam,
  sample = case_sample,
  study = case_study,
  lsvrg = case_lsvrg,
  scaling = case_scaling,
  memory = case_memory,
  formula = case_formula,
  summary = case_summary,
  sparse = case_sparse,
  path = case_path,
  crowded_paths = case_crowded_paths,
  quantile_path = case_quantile_path,
  crowded_formula = function() against_lm_formula(2000, 500),
  small_formula = function() against_lm_formula(1000, 8),
  levels = case_levels,
  levels_default = case_levels_default,
  smooths = case_smooths,
  random_effect = case_random_effect,
  smooths_tall = case_smooths_tall,
  trimmed = case_trimmed,
  kmeans = case_kmeans,
  portfolio = case_portfolio,
  portfolio_kinds = case_portfolio_kinds,
  portfolio_tall = case_portfolio_tall
)
