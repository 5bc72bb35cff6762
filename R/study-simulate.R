#' A simulation study of any estimators
#'
#' Draws `reps` samples of each size from each generator, applies every estimator to the same
#' samples, and measures their errors and their intervals.
#'
#' @section What an estimator returns:
#' | Result | Estimates | Standard errors and intervals |
#' |---|---|---|
#' | A numeric or logical vector | its values, under their names | none |
#' | A data frame, as from [lrisk_ci()] | `estimate` | `std.error`, `conf.low`, `conf.high` |
#' | A fit of `quantreg::rq()` | [coef()] | from `summary(se = "nid")` |
#' | Any other model | [coef()] | from [vcov()] and [confint()], where it has them |
#'
#' If [confint()] fails, the intervals are Wald's, with a warning.
#'
#' A data frame names its terms in a column `term` or in its row names, so `broom::tidy()` gives
#' one. Return one to study an interval of your own choice, and compute that at the study's `level`.
#'
#' @section The table:
#' It has a row for each `design` (generator), `estimator`, `n` and `term`, with the `truth` and
#' these figures. Each has a Monte Carlo standard error: `bias_se` and so on.
#'
#' | Column | Meaning |
#' |---|---|
#' | `bias`, `variance`, `mse` | of the estimates; `mse` is the mean squared error |
#' | `coverage` | the share of intervals that hold the truth |
#' | `width` | their mean length |
#' | `rejection` | the share that exclude `null`: the size or the power of the test |
#' | `se_ratio` | the root mean square standard error over the estimates' standard deviation |
#' | `failures` | the share of replicates with no finite estimate; the other figures omit them |
#' | `no_interval` | the share of the others with no interval; the figures on intervals omit them |
#' | `rate` | the slope of log mse on log n, over all sizes; -1 for a root-n consistent estimator |
#'
#' @section The truth:
#' Without `truth`, each estimator is compared with its own value on one sample of `reference_n`.
#' That shows how it converges, but not whether its limit is the value that you want. `bias_se` then
#' includes the error of that value, taken as falling with the square root of `reference_n`. The
#' mean squared error is too large by a share of about `n / reference_n`.
#'
#' @section Long studies:
#' Each sample has a random stream of its own, seeded from R's generator. After [set.seed()] the
#' results are the same for any `cluster`, and the samples are the same for any estimators.
#' Interactive sessions show a progress bar, which [pbapply::pboptions()] controls.
#'
#' Replicates run in batches: of a quarter of a second here, and on a cluster of two seconds or a
#' tenth of the time so far. Ctrl-C gives the study of the finished batches, with a warning
#' of class `lrisk_interrupted`. If a worker dies, the error of class `lrisk_worker_failed` has that
#' study in its field `study`.
#'
#' The errors and the warnings of generators and estimators are counted. Each kind is reported once,
#' by a warning of class `lrisk_replicates_failed` or `lrisk_replicates_warned`.
#'
#' @inheritParams lrisk_consistency
#' @param generate A function of `n` that returns a sample of any kind, or a named list of them.
#' @param estimators A named list of functions of a sample, or one such function.
#' @param n A numeric vector of sample sizes. They are rounded.
#' @param truth `NULL`, or a numeric vector of true values: named by term, in the order of the
#'   terms, or one for all. Or a list of those, named by generator or by estimator; its elements may
#'   be such lists in turn. What a list leaves out is taken as for `NULL`.
#' @param ... Must be empty; a misspelt argument is an error.
#' @param level A number strictly between 0 and 1: the level of the intervals.
#' @param null The values that `rejection` tests, in any form that `truth` takes.
#' @param reference_n A whole number: the size of the sample that stands in for `truth`.
#' @return A list of class `lrisk_study`, with [print, plot and tidy methods][lrisk_study_methods]:
#'   * `table`: the data frame described below.
#'   * `replicates`: a data frame of `design`, `estimator`, `n`, `replicate`, `term`, `estimate`,
#'     `std.error`, `conf.low` and `conf.high`. A replicate that failed has `NA`.
#'   * `failures`, `warnings`: data frames with each `message` and its `count`, by `design`,
#'     `estimator` and `n`.
#'   * `reps`: the number of replicates that were finished.
#' @seealso [lrisk_consistency()] and [lrisk_fit_consistency()] also know the theory of their
#'   estimators. `vignette("consistency", package = "lrisk")` uses all three.
#' @examples
#' line <- function(n) {
#'   x <- rnorm(n)
#'   data.frame(x = x, y = 1 + 2 * x + runif(n, -2, 2))
#' }
#' estimators <- list(
#'   lm = function(data) lm(y ~ x, data),
#'   tail = function(data) lrisk_fit(y ~ x, data, extremile(2))
#' )
#' set.seed(1)
#' study <- lrisk_study(line, estimators, n = c(200, 800), reps = 50, truth = c(1, 2))
#' study
#' plot(study, term = "x")
#' @export
lrisk_study <- function(generate, estimators, n, reps = 1000, truth = NULL, ..., level = 0.95,
                        cluster = NULL, null = 0, reference_n = max(1e5, 100 * n)) {
  check_dots_empty(...)
  generators <- named_functions(generate, "generate", "n", substitute(generate))
  estimators <- named_functions(estimators, "estimators", "a sample", substitute(estimators))
  n <- check_sizes(n, "n", 1L)
  reps <- check_count(reps, "reps", 2L)
  check_cluster(cluster)
  check_task_count(as.double(reps) * length(n) * length(generators) * length(estimators))
  plan <- list(
    generators = lapply(generators, portable_function, cluster),
    estimators = lapply(estimators, portable_function, cluster), n = n, level = check_level(level)
  )
  targets <- list(
    truth = read_targets(truth, "truth", plan), null = read_targets(null, "null", plan)
  )
  lacking <- vapply(targets$truth$values, is.null, NA)
  if (any(lacking)) reference_n <- check_count(reference_n, "reference_n", max(n))

  streams <- new_streams(2L)
  targets$truth <- with_reference_truth(targets$truth, plan, reference_n, streams[[1L]])
  study_of <- function(results) assemble_study(results, plan, targets)
  results <- run_rounds(
    sample_seeds(streams[[2L]], length(generators) * length(n), reps), plan, cluster, study_of,
    inspect = function(results) {
      for (own in targets) if (!fits_any_terms(own)) check_targets(own, results, plan)
    }
  )
  report_conditions(study_of(results), reps)
}

#' Check a function or a list of functions
#'
#' @param functions What the user passed.
#' @param name,of Strings: the argument's name, and what its functions take.
#' @param expression The argument as it was written, which names a single function.
#' @return A list of functions with distinct names.
#' @noRd
named_functions <- function(functions, name, of, expression) {
  if (missing(functions) || !identical(class(functions), "list")) {
    check_function(functions, name, paste0(of, ", or a named list of them"))
    label <- if (is.name(expression)) as.character(expression) else name
    return(stats::setNames(list(functions), label))
  }
  labels <- names(functions)
  if (length(labels) == 0L || anyNA(labels) || !all(nzchar(labels))) {
    abort_argument("`", name, "` must hold at least one function, and each needs a name.")
  }
  check_distinct_labels(labels, name)
  for (label in labels) check_function(functions[[label]], paste0(name, "$", label), of)
  functions
}

# Distinct whole numbers, in increasing order.
check_sizes <- function(sizes, name, lower, upper = .Machine$integer.max) {
  if (missing(sizes)) abort_argument("`", name, "` is missing. Give the sizes, as in c(100, 400).")
  valid <- is.numeric(sizes) && length(sizes) > 0L &&
    all(is.finite(sizes), sizes >= lower, sizes <= upper)
  if (!valid) {
    abort_argument(
      "`", name, "` must hold numbers between ", lower, " and ", format_count(upper), ", not ",
      describe_value(sizes), "."
    )
  }
  sort(unique(as.integer(round(sizes))))
}

new_study <- function(class, ...) {
  structure(list(..., format_version = format_version), class = c(class, "lrisk_study"))
}

# `study` as one of this `class`, with the fields in `...`.
extend_study <- function(study, class, ...) {
  fields <- list(...)
  structure(replace(unclass(study), names(fields), fields), class = c(class, class(study)))
}

# Warns of what went wrong in a study that was to have `reps` replicates, and returns it.
report_conditions <- function(study, reps) {
  failures <- study$failures
  if (sum(failures$count) == study$total) {
    abort(
      paste("Every replicate failed. The commonest cause:", failures$message[1L]),
      "lrisk_replicates_failed", failures = failures
    )
  }
  if (nrow(failures) > 0L) {
    warn(describe_failures(failures, study$total), "lrisk_replicates_failed", failures = failures)
  }
  if (nrow(study$warnings) > 0L) {
    warn(describe_warnings(study$warnings), "lrisk_replicates_warned", warnings = study$warnings)
  }
  if (study$reps < reps) {
    warn(
      paste0(
        "The study was interrupted. It has the first ", format_count(study$reps), " of ",
        count_of(reps, "replicate"), "."
      ),
      "lrisk_interrupted"
    )
  }
  study
}

describe_warnings <- function(warnings) {
  if (nrow(warnings) > 0L) {
    paste0(
      "The replicates gave ", count_of(sum(warnings$count), "warning"), "; see the study's ",
      "`warnings`. The commonest, for ", enumerate(warnings$estimator[1L]), ": ",
      warnings$message[1L]
    )
  }
}
