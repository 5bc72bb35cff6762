# The synthetic and the superconductivity experiments of Laguel, Malick and Harchaoui (2020).
source(file.path(dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE))),
                 "common.R"))

spectra <- list(mean = uniform(), "p = 0.8" = superquantile(0.8), "p = 0.9" = superquantile(0.9),
                "p = 0.95" = superquantile(0.95))

test_residuals <- function(formula, train, test) {
  response <- test[[all.vars(formula)[1]]]
  sapply(spectra, function(spectrum) response - predict(lrisk_fit(formula, train, spectrum), test))
}

summarise <- function(errors, levels) {
  cbind(mean = colMeans(errors), t(apply(errors, 2, quantile, levels)))
}

# Forty columns whose singular values fall off as a bell of width 30, over a slow tail.
set.seed(1)
n <- 12000
place <- 0:39 / 30
x <- matrix(rnorm(n * 40), n) %*%
  ((exp(-place^2) + exp(-place / 10)) / 2 * qr.Q(qr(matrix(rnorm(40 * 40), 40))))
noise <- ifelse(runif(n) < 0.8, rnorm(n), 10 + rexp(n) - rexp(n))
synthetic <- data.frame(x, y = c(x %*% rnorm(40)) + noise)
train <- synthetic[1:10000, ]
squares <- lapply(list("with an intercept" = y ~ ., "without one" = y ~ 0 + .), function(formula) {
  test_residuals(formula, train, synthetic[-(1:10000), ])^2
})
for (name in names(squares)) {
  cat("Synthetic data, squared test residuals, ", name, "\n", sep = "")
  print(round(summarise(squares[[name]], c(0.5, 0.9, 0.99)), 1))
  cat("\n")
}

solvers <- c("subgradient", "dual_averaging", "gradient", "nesterov", "lbfgs")
runs <- lapply(solvers, function(solver) {
  lrisk_fit(y ~ ., train, solver = solver, control = lrisk_control(tol = 0, max_iter = 200))
})
figure("spqr-synthetic.png", 2, 2, {
  for (name in c("mean", "p = 0.9")) {
    hist(pmin(squares[[1]][, name], 150), seq(0, 150, 5), xlab = "Squared test residual, up to 150",
         main = name, ylim = c(0, 1000))
  }
  exact <- lrisk_fit(y ~ ., train)
  lrisk_plot_trace(runs, optimum = exact, xlim = c(0, 400), legend = NULL)
  lrisk_plot_trace(runs, optimum = exact, against = "seconds", legend = "bottomright")
})

# Table 2 of the paper.
published <- rbind(c(16.5, 35.8, 42.7, 55.7), c(17.4, 34.7, 41.0, 53.8),
                   c(18.1, 35.6, 41.0, 53.6), c(18.9, 36.5, 41.4, 53.6))
data <- read_data("superconductivity_top10.csv")
set.seed(1)
tables <- replicate(100, {
  rows <- sample.int(nrow(data), round(0.8 * nrow(data)))
  errors <- test_residuals(critical_temp ~ ., data[rows, ], data[-rows, ])
  summarise(abs(errors), c(0.9, 0.95, 0.99))
})
found <- rowMeans(tables, dims = 2)
cat("\nSuperconductivity, absolute test residuals in K: the mean of 100 splits (and the paper)\n")
print(replace(found, TRUE, sprintf("%.1f (%.1f)", found, published)), quote = FALSE)
cat(sprintf("The largest difference is %.2f K. One split has a standard deviation of %s K.\n",
            max(abs(found - published)),
            paste(round(range(apply(tables, 1:2, sd)), 1), collapse = " to ")))
