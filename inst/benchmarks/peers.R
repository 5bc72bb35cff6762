# Each function prepares a method's input and returns the call to be timed. That call returns
# something with coefficients in the layout of lrisk's.

with_lrisk <- function(data, spectrum, ..., control = bench_control()) {
  function() lrisk_fit_xy(data$x, data$y, spectrum, ..., control = control)
}

with_lasso_path <- function(data, spectrum, ..., control = bench_control()) {
  function() lrisk_path_xy(data$x, data$y, spectrum, ..., l1_ratio = 1, control = control)
}

with_lm <- function(data) {
  design <- cbind(1, data$x)
  function() lm.fit(design, data$y)["coefficients"]
}

with_glm <- function(data) {
  design <- cbind(1, data$x)
  function() glm.fit(design, data$y, family = binomial())["coefficients"]
}

with_rq <- function(data, tau) {
  need_packages("quantreg")
  design <- cbind(1, data$x)
  function() quantreg::rq.fit(design, data$y, tau, method = "pfn")["coefficients"]
}

with_conquer <- function(data, tau) {
  need_packages("conquer")
  function() list(coefficients = conquer::conquer(data$x, data$y, tau)$coeff)
}

# At its defaults. It fixes the first class at zero; centring gives the least penalty.
with_multinom <- function(data) {
  need_packages("nnet")
  function() {
    b <- cbind(0, t(coef(nnet::multinom(y ~ x - 1, data, trace = FALSE))))
    list(coefficients = b - rowMeans(b))
  }
}

# The general-purpose solvers get standardised data, as a careful user would give them.
standardise <- function(data) {
  x <- scale(data$x)
  list(
    design = cbind(1, x), y = (data$y - mean(data$y)) / sd(data$y),
    restore = function(b) {
      slopes <- sd(data$y) * b[-1] / attr(x, "scaled:scale")
      intercept <- mean(data$y) + sd(data$y) * b[1] - sum(slopes * attr(x, "scaled:center"))
      list(coefficients = c(intercept, slopes))
    }
  )
}

# Squared loss, from zero, with the exact gradient where there is one.
with_bfgs <- function(data, spectrum) {
  problem <- standardise(data)
  sigma <- spectrum_weights(spectrum, length(data$y))
  residual <- function(b) drop(problem$y - problem$design %*% b)
  value <- function(b) sum(sigma * sort(residual(b)^2)) / 2
  gradient <- function(b) {
    r <- residual(b)
    q <- replace(sigma, order(abs(r)), sigma)
    -drop(crossprod(problem$design, q * r))
  }
  function() {
    problem$restore(optim(numeric(ncol(problem$design)), value, gradient, method = "BFGS")$par)
  }
}

# Minimise t + sum(u) / (n (1 - p)) over (b, t, u), with u >= 0 and r^2 / 2 <= t + u in each row.
# The latter is the cone |(r, t + u - 1/2)| <= t + u + 1/2. ECOS wants h - G (b, t, u) in the cones.
with_ecos <- function(data, p) {
  need_packages("ECOSolveR", "Matrix")
  problem <- standardise(data)
  n <- nrow(problem$design)
  d <- ncol(problem$design)
  zeros <- function(columns) Matrix::Matrix(0, n, columns, sparse = TRUE)
  level <- cbind(zeros(d), -1, -Matrix::Diagonal(n))
  cones <- rbind(level, cbind(problem$design, zeros(n + 1)), level)
  by_cone <- order(rep(seq_len(n), 3))
  g <- rbind(cbind(zeros(d + 1), -Matrix::Diagonal(n)), cones[by_cone, ])
  h <- c(numeric(n), rbind(0.5, problem$y, -0.5))
  cost <- c(numeric(d), 1, rep(1 / (n * (1 - p)), n))
  function() {
    solution <- ECOSolveR::ECOS_csolve(cost, g, h, dims = list(l = n, q = rep(3L, n), e = 0L))
    problem$restore(solution$x[seq_len(d)])
  }
}

# Further peers, which no target refers to. They are not even prepared under --peers=target.
also <- function(...) if (settings$peers == "all") list(...)
