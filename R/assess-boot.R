#' Bootstrap a fit
#'
#' Resamples rows, clusters of rows or blocks of consecutive rows, with replacement, from the data
#' stored in the fit, and refits the model to each resample. Use it for dependent observations, or
#' to check the [sandwich standard errors][lrisk_inference].
#'
#' Rows keep their weights and offsets, and terms such as `poly()` keep their original basis. A
#' replicate fails if it does not converge, has separated classes, or contains no row of a rare
#' level or of a fixed group.
#'
#' Binomial counts are resampled by trial; to resample whole rows, give each row its own label in
#' `groups`. On [shards][lrisk_shards] the Bayesian bootstrap is used: the weight of each row, trial
#' or group is multiplied by an exponential random variable, on the workers that hold the data.
#'
#' The bootstrap is also unreliable if the tail has about as few observations as there are
#' coefficients. Under a penalty, the intervals show the variability of a biased estimate, and
#' should not be read as tests. With a lasso, the share of replicates that select a coefficient
#' shows how stable the selection is.
#'
#' @section Fits with groups:
#' The argument `groups` defines the clusters to resample, and never changes the groups over which
#' the fit's L-risk is taken.
#' * If the fit's groups are [fixed][lrisk_fit()], the bootstrap is stratified: rows or trials are
#'   resampled within each group, and so are clusters that each lie within one group. Clusters that
#'   cross the groups, such as households with both sexes, are resampled from the whole sample. A
#'   group with only one row or cluster gives a warning of class `lrisk_small_group`.
#' * Otherwise the fit's groups are resampled whole, or in clusters that contain several of them.
#' * Clusters that contain whole fixed groups, or that split sampled groups, override the fit's
#'   `fixed_groups`, with a warning of class `lrisk_other_sampling`.
#'
#' @section Random effects:
#' The replicates include the variance of a [random effect][smooths], in one of two ways.
#' * By default, each replicate centres the effect's penalty on a normal draw with the effect's
#'   estimated variance, in place of zero. Estimating that variance takes up to 20 further fits
#'   for each effect.
#' * If each level of the effect lies within one cluster of `groups`, the levels are resampled, and
#'   a level that is drawn twice counts as two. That assumes no distribution for the effects. It
#'   suits the other coefficients, but not predictions for a given level, which a resample may lack.
#'
#' @section Time series:
#' `block` gives the circular block bootstrap, in which blocks of consecutive rows wrap around from
#' the last row to the first. The blocks should be several times longer than the range of the
#' autocorrelation. `block = TRUE` uses the square root of the number of rows, rounded down. If rows
#' were left out of the fit, their neighbours are treated as consecutive.
#'
#' If each fixed group is one contiguous period, blocks are drawn within each group, and `TRUE` uses
#' the size of the smallest group. If the groups alternate, as weekdays do, the blocks run across
#' them.
#'
#' @inheritSection lrisk_consistency Replicates
#' @inheritParams lrisk_consistency
#' @inheritParams lrisk_inference
#' @param fit A result of [lrisk_fit()], [lrisk_fit_xy()], [lrisk_shortfall()] or
#'   [lrisk_portfolio()]. The rows of a portfolio are its scenarios, and its coefficients its
#'   holdings.
#' @param reps A whole number of at least 2: the number of replicates.
#' @param ... Must be empty; a misspelt argument is an error.
#' @param groups A vector or factor with a label for each row of the fit, or `NULL`. Rows with the
#'   same label are drawn together. It may include the rows that `na.action` left out.
#' @param block A whole number, at most half the rows: the length of the blocks. `TRUE` picks one,
#'   and `FALSE` draws no blocks. `NULL` is `TRUE` for a fit to a [time series][lrisk_fit()]. It
#'   cannot be combined with `groups`.
#' @param object,x The result of `lrisk_boot()`.
#' @param level A number strictly between 0 and 1: the confidence level.
#' @param type A string: `"percentile"` for quantiles of the replicates, `"basic"` for those
#'   reflected about the estimate, or `"normal"` for a multiple of their standard deviation.
#' @param digits A whole number: the significant digits to show.
#' @return A list of class `lrisk_boot`, which can be passed as `vcov` to [summary.lrisk_fit()],
#'   [anova()][lrisk_inference] and [predict.lrisk_fit()]:
#'   * `coefficients`: the fit's, as one vector.
#'   * `replicates`: a matrix with a row for each replicate that succeeded.
#'   * `failures`: a data frame with the `message` and `count` of each failure.
#'   * `block`: the length of the blocks, or `NULL`.
#' @seealso [lrisk_inference], [lrisk_clusters] and `vignette("inference", package = "lrisk")`.
#' @examples
#' fit <- lrisk_fit(weight ~ Time, ChickWeight, spectrum = extremile(2))
#' set.seed(1)
#' by_chick <- lrisk_boot(fit, reps = 99, groups = ChickWeight$Chick)
#' by_chick
#' confint(by_chick, "Time", level = 0.9)
#'
#' # Months in time order
#' deaths <- lrisk_fit(drivers ~ PetrolPrice, Seatbelts, spectrum = extremile(2))
#' lrisk_boot(deaths, reps = 99, block = 12)
#' @export
lrisk_boot <- function(fit, reps = 999, cluster = NULL, ..., groups = NULL, block = NULL) {
  check_dots_empty(...)
  reps <- check_count(reps, "reps", 2L)
  draws <- list(
    groups = groups, block = check_block(block), is_default = is.null(groups) && is.null(block),
    cluster = cluster
  )
  problem <- boot_problem(fit, draws, parent.frame())
  on.exit(release_design(problem$design))
  runs <- run_replicates(seq_len(reps), boot_replicate, problem, cluster = cluster)
  b <- problem$coefficients
  sampler <- problem$sampler
  result <- list(
    coefficients = b,
    replicates = matrix(unlist(runs$values), ncol = length(b), byrow = TRUE),
    reps = reps, failures = runs$failures, units = sampler$count, grouped = sampler$noun == "group",
    by_trial = sampler$noun == "trial", block = sampler$block, strata = length(sampler$strata),
    selects = problem$selects, on_limit = problem$on_limit, format_version = format_version
  )
  colnames(result$replicates) <- names(b)
  structure(result, class = "lrisk_boot")
}

boot_replicate <- function(index, problem) {
  problem$solve(problem$sampler$draw(problem$design, problem$sampler), problem)
}

#' What a bootstrap repeats
#'
#' @param fit A result.
#' @param draws A list of the user's `groups`, `block` and `cluster`, and whether the choice of
#'   units `is_default`.
#' @param env An environment: where to look for data.
#' @return A list of the result's `coefficients` as one vector, its `design`, a `new_sampler()` of
#'   that, and a `function(design, problem)` to `solve` a sample. It also says whether a lasso
#'   `selects` the coefficients, and whether they are `on_limit`.
#' @noRd
boot_problem <- function(fit, draws, env) {
  UseMethod("boot_problem")
}

#' @export
boot_problem.default <- function(fit, draws, env) {
  single <- level_fits(fit)
  fit <- joint_model(fit)
  if (length(fit$diagnostics$separation) > 0L) {
    abort(inference_obstacles(fit)[[1L]], "lrisk_separation")
  }
  settings <- replicate_settings(fit_settings(fit), draws$cluster)
  settings$start <- as_start(fit$coefficients)
  drawn <- if (is_sharded(fit)) sharded_sample(fit, draws, env) else local_sample(fit, draws, env)
  problem <- c(drawn, list(
    coefficients = flat_coefficients(fit), settings = settings, solve = refit_coefficients,
    selects = fit$lambda * fit$l1_ratio > 0, on_limit = any(vapply(single, is_on_limit, NA))
  ))
  problem$effects <- boot_effects(problem, predictor_width(fit))
  if (!is.null(problem$effects)) problem$solve <- refit_with_effects
  problem
}

is_on_limit <- function(result) {
  any(result$binding$side != "equal")
}

# A fit's `design` and its `sampler`.
local_sample <- function(fit, draws, env) {
  groups <- if (!is.null(draws$groups)) check_labels(draws$groups, with_rows(fit, env))
  design <- fit_design(fit, env)
  if (draws$is_default && is_time_series(fit)) draws$block <- TRUE
  if (has_trials(fit) && !has_sampled_groups(design) && is.null(c(groups, draws$block))) {
    design <- outcome_design(design)
    return(list(design = design, sampler = trial_sampler(design)))
  }
  list(design = design, sampler = row_sampler(design, groups, draws$block))
}

refit_coefficients <- function(design, problem) {
  c(solve_replicate(design, problem$settings, unname(is.na(problem$coefficients)))$coefficients)
}

# The workers are the parallelism, and the replicates have the progress bar.
replicate_settings <- function(settings, cluster) {
  settings$control$progress <- FALSE
  if (!is.null(cluster)) settings$control$threads <- 1L
  settings
}

# A solution whose coefficients mean what the original's do, or an error.
solve_replicate <- function(design, settings, aliased) {
  solution <- suppressWarnings(solve_model(design, settings), "lrisk_warning")
  lost <- is.na(c(solution$coefficients)) != aliased
  if (any(lost)) {
    abort(paste0(
      "The sample cannot estimate ", enumerate(unique(rep_len(design$names, length(lost))[lost])),
      ". Merge rare levels."
    ))
  }
  if (length(solution$diagnostics$separation) > 0L) {
    abort("The sample's classes are separated. Add a ridge penalty with `lambda`.")
  }
  if (!is_solved(solution$gap, settings$control)) {
    abort("The fit did not converge within `max_iter` and `tol`.")
  }
  solution
}

#' @rdname lrisk_boot
#' @export
vcov.lrisk_boot <- function(object, complete = TRUE, ...) {
  check_dots_empty(...)
  kept <- check_flag(complete, "complete") | !is.na(object$coefficients)
  stats::cov(object$replicates[, kept, drop = FALSE])
}

#' @rdname lrisk_boot
#' @export
confint.lrisk_boot <- function(object, parm, level = 0.95, ...,
                               type = c("percentile", "basic", "normal")) {
  check_dots_empty(...)
  level <- check_level(level)
  b <- object$coefficients
  quantiles <- t(apply(
    object$replicates, 2L, stats::quantile, (1 + c(-level, level)) / 2, na.rm = TRUE, type = 6L
  ))
  ends <- switch(check_choice(type, "type", c("percentile", "basic", "normal")),
    percentile = quantiles,
    basic = 2 * b - quantiles[, 2:1, drop = FALSE],
    normal = risk_ends(b, apply(object$replicates, 2L, stats::sd), 0, level, "normal")
  )
  label_ends(ends, names(b), level, if (!missing(parm)) parm)
}

#' @rdname lrisk_boot
#' @export
print.lrisk_boot <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  cat(
    count_of(nrow(x$replicates), "bootstrap replicate"), " of ", describe_draws(upgrade(x)),
    ", with percentile intervals:\n\n",
    sep = ""
  )
  print(digits = digits, cbind(
    Estimate = x$coefficients, Bias = colMeans(x$replicates) - x$coefficients,
    "Std. Error" = apply(x$replicates, 2L, stats::sd), stats::confint(x),
    Selected = if (x$selects) colMeans(x$replicates != 0)
  ))
  notes <- c(
    if (x$selects) "Under an L1 penalty the intervals do not have their nominal level.",
    if (upgrade(x)$on_limit) {
      "A constraint binds, so the intervals are valid only if it binds strictly in the population."
    },
    describe_failures(x$failures, x$reps)
  )
  if (length(notes) > 0L) writeLines(c("", strwrap(notes)))
  invisible(x)
}

# What a replicate draws, in words.
describe_draws <- function(boot) {
  unit <- if (boot$grouped) "group" else if (boot$by_trial) "trial" else "row"
  within <- boot$strata > 1L
  paste0(
    count_of(boot$units, if (within && boot$grouped) "cluster" else unit),
    if (!is.null(boot$block)) paste(" in blocks of", format_count(boot$block)),
    if (within) paste(" within", count_of(boot$strata, "fixed group"))
  )
}
