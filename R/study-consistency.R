#' How fast the L-risk of a sample converges
#'
#' Draws samples of each size from a distribution, and compares their [lrisk()] with the
#' [distribution's own][lrisk_population()].
#'
#' If \eqn{E|Z|^k} is finite for some \eqn{k > 2} and the spectrum \eqn{s} is bounded, the mean
#' squared error is at most
#' \deqn{2 \max(s)^2 (k / (k - 2))^2 (E|Z|^k)^{2/k} / n}
#' (Mehta et al. 2023, Proposition 1). The study reports the least such bound over a grid of `k`.
#'
#' @section Replicates:
#' Each replicate has a random stream of its own, seeded from R's generator. After [set.seed()] the
#' results are therefore the same for any `cluster`. Replicates that fail are left out, counted in
#' `failures` and reported by a warning of class `lrisk_replicates_failed`. Interactive sessions
#' show a progress bar, which [pbapply::pboptions()] controls. If a worker dies, the error keeps the
#' finished replicates; see [lrisk_clusters].
#'
#' @inheritParams lrisk_population
#' @param n A numeric vector of sample sizes, each at least 2. They are rounded.
#' @param reps A whole number of at least 2: the replicates of each size.
#' @param cluster Where to compute: `NULL` for this process, a number of forks (not on Windows), a
#'   cluster from [parallel::makeCluster()] whose workers have lrisk installed, or `"future"`.
#' @param level,method The level and the method of the intervals, as for [lrisk_ci()].
#' @param random A function of `n` that draws `n` values from the same distribution, or `NULL` to
#'   apply `quantile` to uniform draws. It gets `...` too. [rt()] is much faster than [qt()].
#' @return A list of class `lrisk_consistency`, with [print, plot and data frame
#'   methods][lrisk_study]:
#'   * `table`: for each `n`, the `bias`, `variance` and `mse` of the estimate and the `coverage` of
#'     its interval, each with a Monte Carlo standard error (`bias_se` and so on), and the `bound`.
#'   * `rate`, `rate_se`: the slope of log mse on log n, which tends to -1 where the bound exists.
#'   * `truth`: the L-risk of the distribution.
#'   * `moment`: the `k` of the bound. Both are `NA` if its conditions fail.
#'   * `failures`: a data frame with the `message` and `count` of each failure.
#' @references
#' Mehta, R., Roulet, V., Pillutla, K., Liu, L. and Harchaoui, Z. (2023). Stochastic optimization
#' for spectral risk measures. *AISTATS*.
#' @examples
#' set.seed(1)
#' study <- lrisk_consistency(qnorm, superquantile(0.9), n = c(50, 200, 800), reps = 200)
#' study
#' plot(study)
#' @export
lrisk_consistency <- function(quantile, spectrum, n, reps = 1000, cluster = NULL, ...,
                              level = 0.95, method = c("normal", "skew"), random = NULL) {
  inverse <- checked_quantile(quantile, list(...))
  check_spectrum(spectrum)
  n <- check_sizes(n, "n", 2L)
  reps <- check_count(reps, "reps", 2L)
  level <- check_level(level)
  method <- check_interval_method(method)
  if (!is.null(random)) check_function(random, "random")
  check_matrix_size(sum(as.double(n)), 8L, "The samples and their weights", "Use a smaller `n`.")
  truth <- suppressWarnings(lrisk_population(inverse, spectrum), "lrisk_divergent")
  if (!is.finite(truth)) abort(divergence_message, "lrisk_divergent")

  sampler <- portable_function(if (is.null(random)) quantile else random, cluster)
  plans <- lapply(n, function(size) {
    list(
      weights = spectrum_weights(spectrum, size),
      density = density_above(spectrum, seq_len(size - 1L) / size)
    )
  })
  runs <- run_replicates(
    seq_len(reps), consistency_replicate, plans, bind_arguments(sampler, list(...)),
    is.null(random), cluster = cluster
  )
  # Figure, size, replicate.
  figures <- array(unlist(runs$values), c(3L, length(n), sum(!runs$failed)))
  ends <- risk_ends(c(figures[1L, , ]), c(figures[2L, , ]), c(figures[3L, , ]), level, method)
  # A constant tail gives an interval of no width, and `truth` has an error of its own.
  slack <- 1e-9 * abs(truth) * (ends[, 1L] == ends[, 2L])
  covered <- ends[, 1L] - slack <= truth & truth <= ends[, 2L] + slack
  if (nrow(spectrum_atoms(spectrum)) > 0L) covered[] <- NA
  bound <- mse_bound(inverse, spectrum)
  table <- cbind(
    n = n, error_figures(t(matrix(figures[1L, , ] - truth, length(n)))),
    monte_carlo("coverage", t(matrix(covered, length(n)))), bound = bound$constant / n
  )
  rate <- study_rate(table)
  new_study(
    "lrisk_consistency",
    table = table, rate = rate[1L], rate_se = rate[2L], truth = truth, moment = bound$moment,
    spectrum = spectrum, level = level, reps = reps, total = reps, failures = runs$failures
  )
}

# For one sample of each size: the estimate, its standard error and its skewness.
consistency_replicate <- function(index, plans, sampler, by_inversion) {
  vapply(plans, function(plan) {
    n <- length(plan$weights)
    x <- sampler(if (by_inversion) sorted_uniforms(n) else n)
    if (!is.numeric(x) || length(x) != n || core_first_nonfinite(x) > 0) {
      abort_argument("`", if (by_inversion) "quantile" else "random", "` gave no finite sample.")
    }
    if (is.unsorted(x)) x <- sort.int(x, method = "quick")
    c(sum(plan$weights * x), influence_spread(sorted_influence(x, plan$density, 1 / n)))
  }, numeric(3L))
}

# The gaps between sorted uniforms are exponentials divided by their sum, so no sort is needed.
sorted_uniforms <- function(n) {
  sums <- cumsum(log(stats::runif(n)))
  sums / (sums[n] + log(stats::runif(1L)))
}

# n times the bound on the mean squared error, and the order of the moment that gives it.
mse_bound <- function(quantile, spectrum) {
  rule <- quadrature_rule(checked_function(quantile, "quantile"))
  unit <- max(sum(rule$weights * abs(rule$values)), .Machine$double.xmin)
  orders <- c(2.05, 2.1, seq(2.25, 5, 0.25), 6:10, 12, 16, 24)
  constants <- vapply(orders, function(k) {
    moment <- apply_rule(rule, function(z) abs(z / unit)^k)
    if (isTRUE(moment$error < 1e-3)) (unit * k / (k - 2))^2 * moment$value^(2 / k) else Inf
  }, 0)
  constant <- 2 * spectrum_range(spectrum)[2L]^2 * min(constants)
  if (is.finite(constant)) {
    list(constant = constant, moment = orders[which.min(constants)])
  } else {
    list(constant = NA_real_, moment = NA_real_)
  }
}

#' @rdname lrisk_study
#' @export
print.lrisk_consistency <- function(x, digits = 3L, ...) {
  print_study(x, paste0(
    "The ", format(x$spectrum), " risk of a sample, against its limit ",
    format(x$truth, digits = digits + 2L), ". Coverage is of ", format_percent(x$level),
    " intervals. ",
    if (is.na(x$moment)) {
      "There is no bound: it needs a bounded spectrum and a finite moment of order above 2."
    } else {
      paste0("The bound on the mse uses the moment of order ", x$moment, ".")
    }
  ), digits)
}

#' @rdname lrisk_study
#' @export
plot.lrisk_consistency <- function(x, type = c("mse", "bias", "variance", "coverage"), ...) {
  plot_study(x, check_choice(type, "type", c("mse", "bias", "variance", "coverage")), list(...))
}
