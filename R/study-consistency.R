#' Simulate the consistency of the sample L-risk
#'
#' A [simulation study][lrisk_study()] of the L-estimator [lrisk()] and its interval [lrisk_ci()].
#' It draws samples of each size from a distribution, and compares their L-risk with the
#' [population value][lrisk_population()].
#'
#' The measurements are shown with two theoretical results for independent draws, which
#' `vignette("consistency", package = "lrisk")` states.
#' * The *asymptotic variance* is the limit of \eqn{n} times the variance. It is computed to about
#'   five digits, or to three if the quantile function has steps.
#' * Proposition 1 of Mehta et al. (2023) bounds the mean squared error by a multiple of
#'   \eqn{1 / n}, if the spectrum is bounded and the distribution has a finite moment of some order
#'   \eqn{k > 2}. The study reports the smallest such bound over a grid of \eqn{k}.
#'
#' Neither result holds for a time series, so both are then `NA`. No coverage is reported where
#' [lrisk_ci()] gives no interval.
#'
#' @section Replicates:
#' Each replicate has a random stream of its own, seeded from R's generator. After [set.seed()] the
#' results are therefore the same for any `cluster`. Replicates that fail are left out, counted in
#' `failures` and reported by a warning of class `lrisk_replicates_failed`. Interactive sessions
#' show a progress bar, which [pbapply::pboptions()] controls. If a worker dies, the error keeps the
#' finished replicates; see [lrisk_clusters].
#'
#' @param quantile A vectorised, non-decreasing function of `t` in (0, 1), such as [qnorm()], or a
#'   named list of them.
#' @param spectrum A [spectrum][spectra], or a list of them.
#' @param n A numeric vector of sample sizes, each at least 2. They are rounded.
#' @param reps A whole number of at least 2: the replicates of each size.
#' @param cluster `NULL` to compute in this process, a number of processes, a cluster from
#'   [parallel::makeCluster()] whose workers have lrisk installed, or the string `"mirai"` or
#'   `"future"`; see [lrisk_clusters].
#' @param ... Named arguments for each `quantile` and `random`, such as `df = 5`.
#' @param level,dependent A number and a logical value, as for [lrisk_ci()].
#' @param method `NULL` for the default interval of [lrisk_ci()], or a character vector of its
#'   methods. Each is applied to the same samples.
#' @param random A function of `n` that draws `n` values from the same distribution, or `NULL` to
#'   apply `quantile` to uniform draws. [rt()] is much faster than [qt()]. It may return a
#'   stationary series, such as a `ts`. If `quantile` is a list, so is this, with some of its names.
#' @return A [study][lrisk_study()] of class `lrisk_consistency`, with these additions:
#'   * `table`: beside the `bias`, `variance`, `mse`, `coverage` and so on, each row has its
#'     `spectrum` and `method`, the `bound`, the `asymptotic_variance`, and `n_variance`, which is
#'     `n` times the `variance`.
#'   * `rate`, `rate_se`: the slope of log mse on log n, which tends to -1 where the bound exists.
#'     There is one for each distribution and estimator.
#'   * `truth`, `asymptotic_variance`: the L-risk of the distribution, and the limit of
#'     `n_variance`.
#'   * `moment`: the `k` of the bound. Both are `NA` if its conditions fail.
#'
#'   The last three are numbers or, for lists, matrices with a row for each spectrum and a column
#'   for each distribution.
#' @references
#' Mehta, R., Roulet, V., Pillutla, K., Liu, L. and Harchaoui, Z. (2023). Stochastic optimization
#' for spectral risk measures. *AISTATS*.
#' @seealso [lrisk_fit_consistency()] for the minimiser, [lrisk_batch_bias()] and
#'   [lrisk_study_methods].
#' @examples
#' set.seed(1)
#' study <- lrisk_consistency(qexp, superquantile(0.9), n = c(50, 200, 800), reps = 200)
#' study
#' plot(study)
#'
#' several <- lrisk_consistency(
#'   list(normal = qnorm, lognormal = qlnorm), list(uniform(), extremile(3)),
#'   n = c(30, 120), reps = 50, method = c("skew", "normal")
#' )
#' plot(several, type = "coverage")
#' @export
lrisk_consistency <- function(quantile, spectrum, n, reps = 1000, cluster = NULL, ...,
                              level = 0.95, method = NULL, random = NULL, dependent = NULL) {
  quantiles <- distribution_list(quantile, substitute(quantile))
  inverses <- lapply(quantiles, checked_quantile, list(...))
  spectra <- study_spectra(spectrum)
  n <- check_sizes(n, "n", 2L)
  check_matrix_size(max(n), 8L, "A sample and its weights", "Use a smaller `n`.")
  if (!is.null(dependent)) check_flag(dependent, "dependent")
  samplers <- distribution_samplers(inverses, random, list(...), n[1L], dependent)
  theory <- Map(sampling_theory, inverses, list(spectra), samplers$independent)

  methods <- if (length(method) > 1L) method else list(method)
  methods <- unique(vapply(methods, check_interval_method, "", USE.NAMES = FALSE))
  intervals <- expand.grid(method = methods, spectrum = names(spectra), stringsAsFactors = FALSE)
  labels <- paste0(intervals$spectrum, if (length(methods) > 1L) paste(",", intervals$method))
  estimators <- Map(function(spectrum, method) {
    settings <- list(spectrum, check_level(level), method = method, dependent = dependent)
    bind_arguments(quiet_interval, settings)
  }, stats::setNames(spectra[intervals$spectrum], labels), intervals$method)
  truth <- lapply(theory, function(known) {
    stats::setNames(as.list(known["truth", intervals$spectrum]), labels)
  })
  study <- lrisk_study(
    samplers$generators, estimators, n, reps, truth, level = level, cluster = cluster,
    null = NA_real_
  )
  with_theory(study, theory, intervals[match(study$table$estimator, labels), ], spectrum)
}

distribution_list <- function(quantile, expression) {
  # This refuses data in the place of a function, and says what takes data.
  if (!missing(quantile) && !inherits(quantile, c("list", "function"))) {
    checked_quantile(quantile, list())
  }
  named_functions(quantile, "quantile", "t", expression)
}

#' Check a spectrum or a list of them
#'
#' @param spectrum What the user passed.
#' @param convex_for `NULL`, or a string, as for `check_spectrum()`.
#' @return A list of spectra. Those without a name are named as they print.
#' @noRd
study_spectra <- function(spectrum, convex_for = NULL) {
  if (missing(spectrum)) abort_argument("`spectrum` is missing. Give one, or a list of them.")
  spectra <- if (identical(class(spectrum), "list")) spectrum else list(spectrum)
  if (length(spectra) == 0L) abort_argument("`spectrum` is an empty list.")
  printed <- vapply(lapply(spectra, check_spectrum, convex_for), format, "", USE.NAMES = FALSE)
  given <- if (is.null(names(spectra))) printed else names(spectra)
  stats::setNames(spectra, make.unique(ifelse(is.na(given) | given == "", printed, given)))
}

#' How to draw from each distribution
#'
#' @param inverses A named list of quantile functions of `t` alone.
#' @param random,dependent As for `lrisk_consistency()`.
#' @param arguments A list of further arguments for `random`.
#' @param size A whole number: the size of a sample that shows whether `random` gives a series.
#' @return A list of the `generators`, and of whether the draws of each are `independent`.
#' @noRd
distribution_samplers <- function(inverses, random, arguments, size, dependent) {
  if (identical(class(random), "list")) {
    random <- named_functions(random, "random", "n")
    check_labels_known(
      names(random), list(names = names(inverses), noun = "distribution"), "random"
    )
  } else if (!is.null(random)) {
    check_function(random, "random")
    if (length(inverses) > 1L) abort_argument("`random` must be a list, named as `quantile` is.")
    random <- stats::setNames(list(random), names(inverses))
  }
  # Sorted values are quicker to draw and to rank, but would look like a trend.
  uniforms <- if (isTRUE(dependent)) stats::runif else sorted_uniforms
  generators <- lapply(inverses, function(inverse) {
    bind_arguments(inverted_sample, list(inverse, uniforms))
  })
  generators[names(random)] <- lapply(random, function(f) {
    bind_arguments(checked_sample, list(bind_arguments(f, arguments)))
  })
  is_dependent <- function(name) {
    name %in% names(random) && (isTRUE(dependent) || gives_series(generators[[name]], size))
  }
  list(generators = generators, independent = !vapply(names(inverses), is_dependent, NA))
}

inverted_sample <- function(n, quantile, uniforms) {
  quantile(uniforms(n))
}

# The gaps between sorted uniforms are exponentials divided by their sum, so no sort is needed.
sorted_uniforms <- function(n) {
  sums <- cumsum(log(stats::runif(n)))
  sums / (sums[n] + log(stats::runif(1L)))
}

checked_sample <- function(n, random) {
  x <- random(n)
  if (!is.numeric(x) || length(x) != n || !all(is.finite(x))) {
    abort_argument("`random` gave no finite sample of size n.")
  }
  x
}

# A generator that fails here is left for the study to report.
gives_series <- function(generate, n) {
  try_or(is_series(with_stream(fixed_stream, suppressWarnings(generate(n)))), FALSE)
}

# The table shows what a thin tail does to the intervals, and how often there is none.
quiet_interval <- function(x, ...) {
  suppressWarnings(lrisk_ci(x, ...), "lrisk_thin_tail")
}

#' Put the theory beside a study's measurements
#'
#' @param study A list of class `lrisk_study`.
#' @param theory A list with the `sampling_theory()` of each distribution.
#' @param intervals A data frame: the `spectrum` and the `method` of each line of the table.
#' @param spectrum What the user passed as that.
#' @return A list of class `lrisk_consistency`.
#' @noRd
with_theory <- function(study, theory, intervals, spectrum) {
  known <- function(name) {
    values <- do.call(cbind, lapply(theory, function(own) own[name, ]))
    `rownames<-`(values, colnames(theory[[1L]]))
  }
  field <- function(name) if (length(known(name)) == 1L) c(known(name)) else known(name)
  table <- study$table
  cells <- cbind(intervals$spectrum, table$design)
  table <- with_scaled_variance(table, known("variance")[cells])
  table$bound <- known("constant")[cells] / table$n
  table[c("spectrum", "method")] <- intervals[c("spectrum", "method")]
  extend_study(
    study, "lrisk_consistency",
    table = table, rate = curve_values(table, "rate"), rate_se = curve_values(table, "rate_se"),
    truth = field("truth"), asymptotic_variance = field("variance"), moment = field("moment"),
    spectrum = spectrum
  )
}
