#' Simulate the consistency of an L-risk minimiser
#'
#' A [simulation study][lrisk_study()] of [lrisk_fit()]. It fits a model to simulated samples of
#' each size, and compares the coefficients with those that minimise the L-risk in the population.
#'
#' One large reference sample represents the population. Its fit gives the true coefficients unless
#' `truth` is given, and fixes the coding of factors and of terms such as `poly()`. The excess risk
#' and the asymptotic variance are also measured on it. Estimating the truth in this way inflates
#' the mean squared error by a fraction of about `n / reference_n`.
#'
#' A replicate fails under the same conditions as in [lrisk_boot()]. A replicate without an interval
#' is left out of the coverage only. To study expected shortfall models, other packages' models or
#' time series, use [lrisk_study()].
#'
#' @inheritSection lrisk_consistency Replicates
#' @inheritParams lrisk_consistency
#' @param generate A function of `n` that returns a data frame of `n` independent rows.
#' @param formula A formula, as for [lrisk_fit()].
#' @param truth A numeric vector or matrix shaped as [coef()] of the fit, or `NULL`: the
#'   population's minimiser. With skewed errors, that is not the vector that generated the data. It
#'   may be a list with one for each spectrum, in their order or under their names.
#' @param ... Named settings of [lrisk_fit()], such as `loss`, `lambda` or `control`.
#' @param level A number strictly between 0 and 1: the level of the intervals from
#'   [confint()][lrisk_inference].
#' @param reference_n A whole number: the size of the reference sample.
#' @return A [study][lrisk_study()] of class `lrisk_fit_consistency`, whose estimators are the
#'   spectra. It differs in these fields:
#'   * `table`: for each `estimator` and `n`, the `mse` summed over the coefficients, the
#'     `excess_risk` (the objective on the reference sample, above that of the truth) and the mean
#'     `coverage`. `n_variance` and `asymptotic_variance` are sums of those below.
#'   * `coefficients`: the table of [lrisk_study()], with the `bias`, `variance`, `mse` and
#'     `coverage` of each `term`. It adds `n_variance`, which is `n` times the variance, and its
#'     limit, the `asymptotic_variance`, from [vcov()][lrisk_inference] of the reference fit.
#'     In both tables each measured figure has a Monte Carlo standard error, `mse_se` and so on.
#'   * `rate`, `rate_se`: the slope of log mse on log n, for each spectrum.
#'   * `truth`: the coefficients compared with, or for several spectra a list of them.
#' @seealso [lrisk_consistency()], [lrisk_study_methods] and
#'   `vignette("consistency", package = "lrisk")`.
#' @examples
#' generate <- function(n) {
#'   x <- rnorm(n)
#'   data.frame(x = x, y = 1 + 2 * x + rnorm(n))
#' }
#' set.seed(1)
#' lrisk_fit_consistency(
#'   generate, y ~ x, extremile(2), n = c(200, 800), reps = 30, truth = c(1, 2)
#' )
#' @export
lrisk_fit_consistency <- function(generate, formula, spectrum, n, reps = 200, truth = NULL,
                                  cluster = NULL, ..., level = 0.95, reference_n = 50 * max(n)) {
  check_function(generate, "generate")
  formula <- check_formula(formula, parent.frame())
  spectra <- study_spectra(spectrum, "A study of fits")
  n <- check_sizes(n, "n", 2L)
  check_task_count(as.double(check_count(reps, "reps", 2L)) * length(n))
  level <- check_level(level)
  check_cluster(cluster)
  given <- names(dots_expressions(environment()))
  if (!all(given %in% setting_names)) {
    known <- union(setting_names, names(formals(lrisk_fit_consistency)))
    abort_unknown(setdiff(given, setting_names), known)
  }
  reference_n <- check_count(reference_n, "reference_n", max(n))
  data <- generated_rows(reference_n, generate)
  populations <- Map(function(spectrum, truth) {
    reference <- lrisk_fit(formula, data, spectrum, ...)
    check_solved(reference, reference$control, "the optimum of the reference sample")
    reference_population(reference, truth)
  }, spectra, truth_by_spectrum(truth, spectra))

  estimators <- lapply(populations, function(population) {
    settings <- replicate_settings(fit_settings(population$fit), cluster)
    bind_arguments(fit_replicate, list(population, settings, level))
  })
  targets <- lapply(populations, function(population) {
    b <- flat_coefficients(list(coefficients = population$truth))
    c(b[!is.na(b)], stats::setNames(0, excess_term))
  })
  study <- lrisk_study(
    list(generate = bind_arguments(generated_rows, list(generate))), estimators, n, reps,
    list(generate = targets), level = level, cluster = cluster
  )
  if (is.null(truth)) {
    study$table <- with_sampled_truth(study$table, reference_n)
    study$reference_n <- reference_n
  }
  as_fit_study(study, populations, spectrum)
}

# A replicate gives its excess risk as one more term.
excess_term <- "(Excess risk)"

# A list with the `truth` of each of the `spectra`.
truth_by_spectrum <- function(truth, spectra) {
  if (!identical(class(truth), "list") || length(spectra) == 1L && length(truth) != 1L) {
    return(rep(list(truth), length(spectra)))
  }
  if (length(truth) != length(spectra)) {
    abort_argument("A list `truth` needs an element for each of ", enumerate(names(spectra)), ".")
  }
  truth[label_order(names(truth), names(spectra), "spectrum", "truth")]
}

generated_rows <- function(n, generate) {
  data <- with_context(generate(n), "`generate` failed", "lrisk_bad_argument")
  if (!is.data.frame(data) || nrow(data) != n) {
    abort_argument("`generate(n)` must return a data frame of n rows.")
  }
  data
}

# What a study needs of the reference fit: its design, its coding, the truth, the asymptotic
# `variances` and the `least` objective.
reference_population <- function(reference, truth) {
  reference <- without_auto_sparse(reference)
  design <- fit_design(reference)
  dimnames(design$x) <- NULL
  b <- reference$coefficients
  if (!is.null(truth)) {
    b[!is.na(b)] <- check_truth(truth, design, is.na(c(b)))
  }
  covariance <- suppressWarnings(stats::vcov(reference), "lrisk_warning")
  variances <- reference$nobs * diag(covariance)
  reference[c("model", "y", "linear_predictors", "losses", "risk_weights", "row_names")] <- NULL
  population <- list(design = design, fit = reference, truth = b, variances = variances)
  c(population, list(least = population_objective(population, b)))
}

# The values of `truth` for the coefficients that are not aliased.
check_truth <- function(truth, design, aliased) {
  values <- check_start(truth, design, "truth")
  if (sum(is.na(unlist(truth))) > sum(aliased)) {
    abort_argument("`truth` must have finite values for ", enumerate(design$names), ".")
  }
  values[!aliased]
}

population_objective <- function(population, coefficients) {
  fit <- population$fit
  design <- outcome_design(population$design)
  losses <- row_losses(design$loss, design$y, design_predictor(design, coefficients))
  b <- as.matrix(coefficients) * fit$scales
  shares <- fit$penalty_factor
  if (is.null(shares)) shares <- seq_along(design$names) > (design$intercept != "none")
  penalty <- fit$lambda * shares * ((1 - fit$l1_ratio) * b^2 / 2 + fit$l1_ratio * abs(b))
  risk <- lrisk(losses, fit$spectrum, design$weights, fit$smoothing, fit$divergence)
  if (!is.null(design$ridge)) {
    inflation <- tail_inflation(fit$spectrum, inflation_limit(design$smooths))
    ridge <- inflation * smooth_strengths(design, fit)
    penalty <- (design$ridge == 0) * penalty + ridge * coefficients^2 / 2
  }
  risk + sum(penalty, na.rm = TRUE)
}

#' Fit one sample in the coding of the reference fit
#'
#' @param data A data frame.
#' @param population A list from `reference_population()`.
#' @param settings A list: the settings of the fit.
#' @param level A number: the level of the intervals.
#' @return A data frame with a row for each coefficient that is not aliased, and the `excess_term`.
#' @noRd
fit_replicate <- function(data, population, settings, level) {
  design <- newdata_design(population$fit, data, response = TRUE)
  design <- design_rows(design, which(stats::complete.cases(design$x, design$y, design$offset)))
  aliased <- is.na(c(population$truth))
  solution <- solve_replicate(design, settings, aliased)
  fit <- population$fit
  own <- c(
    solution, row_results(design, solution), nobs = count_rows(design),
    list(ntrials = count_trials(design), gathered = list(design = design))
  )
  fit[names(own)] <- own
  read <- suppressWarnings(read_estimate(fit, level), "lrisk_inference")
  excess <- population_objective(population, solution$coefficients) - population$least
  list2DF(list(
    term = c(names(read$estimate)[!aliased], excess_term),
    estimate = c(read$estimate[!aliased], excess), std.error = c(read$spread[1L, !aliased], NA),
    conf.low = c(read$spread[2L, !aliased], NA), conf.high = c(read$spread[3L, !aliased], NA)
  ))
}

#' Sum a study of fits over the coefficients
#'
#' @param study A list of class `lrisk_study`, which has the `excess_term`.
#' @param populations A list with the `reference_population()` of each spectrum.
#' @param spectrum What the user passed as that.
#' @return A list of class `lrisk_fit_consistency`.
#' @noRd
as_fit_study <- function(study, populations, spectrum) {
  lines <- study$table
  limits <- Map(function(estimator, term) {
    populations[[estimator]]$variances[term]
  }, lines$estimator, lines$term)
  lines <- with_scaled_variance(lines, unlist(limits, use.names = FALSE))
  is_excess <- lines$term %in% excess_term
  keys <- unique(lines[c("design", "estimator", "n")])
  is_own <- function(i) lines$estimator == keys$estimator[i] & lines$n == keys$n[i]
  table <- monte_carlo_table(as.list(keys), function(i) {
    summed_figures(study, which(is_own(i) & !is_excess), which(is_own(i) & is_excess))
  })
  table$asymptotic_variance <- vapply(seq_len(nrow(table)), function(i) {
    sum(lines$asymptotic_variance[is_own(i) & !is_excess])
  }, 0)
  table <- with_rates(table)
  truth <- lapply(populations, `[[`, "truth")
  without_excess <- function(frame) `row.names<-`(frame[!frame$term %in% excess_term, ], NULL)
  extend_study(
    study, "lrisk_fit_consistency",
    table = table, replicates = without_excess(study$replicates),
    coefficients = without_excess(lines), rate = curve_values(table, "rate"),
    rate_se = curve_values(table, "rate_se"), spectrum = spectrum,
    truth = if (length(truth) == 1L) truth[[1L]] else truth
  )
}

# The figures of one spectrum and size, from the lines of the study's table that have its
# coefficients, `own`, and the line that has its `excess` risk.
summed_figures <- function(study, own, excess) {
  reps <- study$reps
  column <- function(name, lines = own) {
    matrix(study$replicates[[name]][unlist(lapply(lines, line_replicates, reps))], reps)
  }
  truth <- rep(study$table$truth[own], each = reps)
  estimates <- column("estimate")
  count <- sum(!is.na(estimates[, 1L]))
  deviations <- sweep(estimates, 2L, colMeans(estimates, na.rm = TRUE))
  covered <- covers(column("conf.low"), column("conf.high"), truth)
  list(
    mse = monte_carlo(rowSums((estimates - truth)^2)),
    excess_risk = monte_carlo(study$replicates$estimate[line_replicates(excess, reps)]),
    coverage = monte_carlo(rowMeans(covered, na.rm = TRUE)),
    n_variance = study$table$n[own[1L]] * monte_carlo(rowSums(deviations^2) * count / (count - 1))
  )
}
