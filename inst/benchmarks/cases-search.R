# Falling spectra, on data with outliers. Each peer runs with its default number of starts.

# The peer's objective may be lower by this share.
search_slack <- 0.005

search_verdict <- function(measure, target, table) {
  verdict(measure, target, table, converged = all(table$converged, table$excess[1] <= search_slack))
}

# A fifth of the rows are bad leverage points.
case_trimmed <- function() {
  need_packages("robustbase")
  n <- round(scaled_rows(1e5, 500))
  x <- matrix(rnorm(10 * n), n)
  y <- rowSums(x) + rnorm(n)
  bad <- seq_len(n / 5)
  x[bad, ] <- x[bad, ] + 5
  y[bad] <- rnorm(length(bad))
  spectrum <- trimmed(robustbase::h.alpha.n(0.75, n, 11) / n)
  methods <- c(
    lrisk = function() lrisk_fit_xy(x, y, spectrum, control = bench_control()),
    ltsReg = function() {
      list(coefficients = robustbase::ltsReg(x, y, alpha = 0.75, mcd = FALSE)$raw.coefficients)
    }
  )
  objective <- function(fit) sorted_risk((y - linear_predictor(x, coef(fit)))^2 / 2, spectrum)
  table <- race(describe_data(list(x = x), "20% bad leverage rows"), methods, objective)
  cat(" largest error of a coefficient:", max(abs(coef(methods$lrisk()) - c(0, rep(1, 10)))), "\n")
  search_verdict("lrisk / ltsReg", 0.2, table)
}

# Five clouds, and a tenth of the rows scattered widely.
case_kmeans <- function() {
  need_packages("tclust")
  n <- round(scaled_rows(1e5, 500))
  x <- matrix(rnorm(10 * n), n) + matrix(rnorm(50, sd = 3), 5)[sample.int(5, n, TRUE), ]
  x[seq_len(n / 10), ] <- runif(10 * floor(n / 10), -20, 20)
  methods <- c(
    lrisk = function() {
      found <- lrisk_kmeans(x, 5, trimmed(0.9), control = bench_control())
      stopifnot(found$converged)
      list(centers = found$centers)
    },
    tkmeans = function() list(centers = t(tclust::tkmeans(x, 5, alpha = 0.1)$centers))
  )
  objective <- function(found) {
    distances <- lapply(1:5, function(k) colSums((t(x) - found$centers[k, ])^2))
    sorted_risk(do.call(pmin, distances), trimmed(0.9))
  }
  table <- race(describe_data(list(x = x), "five clusters"), methods, objective)
  search_verdict("lrisk / tkmeans", 1, table)
}
