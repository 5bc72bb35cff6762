#' How fast a fit converges
#'
#' Fits a model to simulated samples of each size, and compares its coefficients with those that
#' minimise the L-risk in the population.
#'
#' One large reference sample stands for the population. Its fit is the truth unless `truth` is
#' given, it fixes the coding of factors and of terms such as `poly()`, and the excess risk is
#' measured on it. A truth that comes from it adds a share of about `n / reference_n` to the mse.
#'
#' A replicate fails as in [lrisk_boot()]. One without standard errors is left out of the coverage
#' only.
#'
#' @inheritSection lrisk_consistency Replicates
#' @inheritParams lrisk_consistency
#' @param generate A function of `n` that returns a data frame of `n` independent rows.
#' @param formula A formula, as for [lrisk_fit()].
#' @param truth A numeric vector or matrix shaped as [coef()] of the fit, or `NULL`: the
#'   population's minimiser. With skewed errors, that is not the vector that generated the data.
#' @param ... Named settings of [lrisk_fit()], such as `loss`, `lambda` or `control`.
#' @param level A number strictly between 0 and 1: the level of the intervals from
#'   [confint()][lrisk_inference].
#' @param reference_n A whole number: the size of the reference sample.
#' @return A list of class `lrisk_fit_consistency`, with [print, plot and data frame
#'   methods][lrisk_study]:
#'   * `table`: for each `n`, the `mse` summed over the coefficients, the `excess_risk` (the
#'     objective on the reference sample, above that of the truth) and the mean `coverage`.
#'   * `coefficients`: the `bias`, `variance`, `mse` and `coverage` for each `n` and `term`.
#'     In both tables each figure has a Monte Carlo standard error, `mse_se` and so on.
#'   * `rate`, `rate_se`: the slope of log mse on log n.
#'   * `truth`, `failures`: the coefficients compared with, and the failed replicates.
#' @examples
#' generate <- function(n) {
#'   x <- rnorm(n)
#'   data.frame(x = x, y = 1 + 2 * x + rnorm(n))
#' }
#' set.seed(1)
#' lrisk_fit_consistency(
#'   generate, y ~ x, superquantile(0.8), n = c(100, 400), reps = 30, truth = c(1, 2)
#' )
#' @export
lrisk_fit_consistency <- function(generate, formula, spectrum, n, reps = 200, truth = NULL,
                                  cluster = NULL, ..., level = 0.95, reference_n = 50 * max(n)) {
  check_function(generate, "generate")
  formula <- check_formula(formula, parent.frame())
  check_spectrum(spectrum, "A study of fits")
  n <- check_sizes(n, "n", 2L)
  reps <- check_count(reps, "reps", 2L)
  level <- check_level(level)
  check_cluster(cluster)
  check_task_count(as.double(reps) * length(n))
  given <- names(dots_expressions(environment()))
  if (!all(given %in% setting_names)) {
    known <- union(setting_names, names(formals(lrisk_fit_consistency)))
    abort_unknown(setdiff(given, setting_names), known)
  }
  data <- generated_rows(generate, check_count(reference_n, "reference_n", max(n)))
  reference <- lrisk_fit(formula, data, spectrum, ...)
  check_solved(reference, reference$control, "the optimum of the reference sample")
  population <- reference_population(reference, truth)

  sizes <- rep(n, times = reps)
  runs <- run_replicates(
    sizes, fit_replicate, portable_function(generate, cluster), population,
    replicate_settings(fit_settings(reference), cluster), stats::qnorm((1 + level) / 2),
    cluster = cluster
  )
  truth <- flat_coefficients(list(coefficients = population$truth))
  tables <- lapply(n, function(size) {
    fit_figures(size, runs$values[sizes == size & !runs$failed], names(which(!is.na(truth))))
  })
  table <- do.call(rbind, lapply(tables, `[[`, "table"))
  rate <- study_rate(table)
  new_study(
    "lrisk_fit_consistency",
    table = table, coefficients = do.call(rbind, lapply(tables, `[[`, "coefficients")),
    rate = rate[1L], rate_se = rate[2L], truth = population$truth, spectrum = spectrum,
    level = level, reps = reps, total = length(sizes), failures = runs$failures
  )
}

generated_rows <- function(generate, n) {
  data <- with_context(generate(n), "`generate` failed", "lrisk_bad_argument")
  if (!is.data.frame(data) || nrow(data) != n) {
    abort_argument("`generate(n)` must return a data frame of n rows.")
  }
  data
}

# What a replicate needs of the reference fit: its design, its coding, the truth and its objective.
reference_population <- function(reference, truth) {
  design <- fit_design(reference)
  dimnames(design$x) <- NULL
  b <- reference$coefficients
  if (!is.null(truth)) {
    b[!is.na(b)] <- check_truth(truth, design, is.na(c(b)))
  }
  reference[c("model", "y", "linear_predictors", "losses", "risk_weights", "row_names")] <- NULL
  population <- list(design = design, fit = reference, truth = b)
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
    ridge <- tail_inflation(fit$spectrum) * smooth_strengths(design, fit)
    penalty <- (design$ridge == 0) * penalty + ridge * coefficients^2 / 2
  }
  risk + sum(penalty, na.rm = TRUE)
}

fit_replicate <- function(n, generate, population, settings, z) {
  design <- newdata_design(population$fit, generated_rows(generate, n), response = TRUE)
  design <- design_rows(design, which(stats::complete.cases(design$x, design$y, design$offset)))
  aliased <- is.na(c(population$truth))
  model <- c(
    solve_replicate(design, settings, aliased), settings, design[c("weights", "counts", "y")]
  )
  model["ntrials"] <- list(count_trials(design))
  error <- c(model$coefficients - population$truth)
  inference <- sandwich_inference(design, model)
  tests <- test_coefficients(inference, model, null = c(population$truth))
  list(
    error = error[!aliased], covered = unname(abs(tests$z) <= z)[!aliased],
    excess = population_objective(population, model$coefficients) - population$least
  )
}

# The rows of both tables for one size.
fit_figures <- function(n, replicates, terms) {
  gather <- function(field, width = length(terms)) {
    matrix(as.double(unlist(lapply(replicates, `[[`, field))), ncol = width, byrow = TRUE)
  }
  errors <- gather("error")
  covered <- gather("covered")
  list(
    table = cbind(
      n = n, monte_carlo("mse", rowSums(errors^2)),
      monte_carlo("excess_risk", gather("excess", 1L)),
      monte_carlo("coverage", rowMeans(covered, na.rm = TRUE))
    ),
    coefficients = cbind(
      n = n, term = terms, error_figures(errors), monte_carlo("coverage", covered)
    )
  )
}

#' @rdname lrisk_study
#' @export
print.lrisk_fit_consistency <- function(x, digits = 3L, ...) {
  print_study(x, paste0(
    "The ", format(x$spectrum), " fit to a sample, against that to the population. The mse is ",
    "summed over the coefficients, and the coverage of ", format_percent(x$level), " intervals ",
    "is averaged over them."
  ), digits)
}

#' @rdname lrisk_study
#' @export
plot.lrisk_fit_consistency <- function(x, type = c("mse", "excess_risk", "coverage"), ...) {
  plot_study(x, check_choice(type, "type", c("mse", "excess_risk", "coverage")), list(...))
}
