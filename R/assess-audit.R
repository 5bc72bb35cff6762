#' Worst-case subpopulation performance of any model
#'
#' Estimates a model's mean loss on the worst subpopulation that can be defined by the columns of
#' `by`, and describes that subpopulation. The losses may come from any model, and must be computed
#' on data that it was not trained on.
#'
#' The L-risk of the raw losses includes their noise, since even a perfect model has some large
#' errors. The estimand here is the L-risk of the conditional expected loss,
#' \eqn{m(z) = E[\ell \mid z]}{m(z) = E[loss | z]}, where \eqn{z} is the columns of `by`. Under
#' `superquantile(0.8)`, that is the largest mean loss in any subpopulation that is defined by
#' \eqn{z} and contains a fifth of the population (Li, Namkoong and Xia 2021).
#'
#' The estimator uses cross-fitting. In each fold, a learner trained on the other folds ranks the
#' observations by \eqn{m}, and the spectrum gives them weights \eqn{q_i}{q} according to those
#' ranks. The estimate is \eqn{\sum q_i \ell_i}{sum(q * loss)}. No observation is selected on its
#' own loss, so overfitting cannot bias the estimate upward. A learner that misses the pattern
#' biases it downward, as any learner does in a small sample. The lower confidence limit is then
#' still valid, but the upper limit refers only to the subpopulation that the learner found.
#'
#' A subpopulation is reported as `found` if its `excess` over the mean loss is significant in a
#' one-sided test at the level `(1 - level) / 2`. Each fold is used both for training and for
#' scoring, which under the null hypothesis can double the variance of the excess, so the test uses
#' twice the estimated variance.
#'
#' @section The default learner:
#' The default is the average of a penalised additive model from mgcv and a pruned regression tree
#' from rpart. Numeric columns are replaced by their ranks, missing values form a category of their
#' own, and factor levels beyond the 30 most frequent are merged. The additive model uses the 12
#' columns at most that are most predictive on their own, and the tree uses all columns. The folds
#' are random, so call [set.seed()] to reproduce a result.
#'
#' @param losses A numeric vector: each new row's loss, such as `(y - prediction)^2`. Rows where it
#'   is missing are left out, with a warning of class `lrisk_rows_dropped`.
#' @param by A data frame of the columns that describe the rows, or one such vector. It must not
#'   hold the response, unless a subpopulation may be described by that.
#' @param spectrum A non-decreasing [spectrum][spectra].
#' @param ... Must be empty; a misspelt argument is an error.
#' @param learner `NULL`, or a `function(by, losses)` that is fitted to some rows. It gives a
#'   function of new rows of `by`, or a model that `predict()` takes with them. Their result is the
#'   expected loss of each row.
#' @param folds A whole number of at least 2: how many folds.
#' @param level A number strictly between 0 and 1: the confidence level.
#' @param weights A non-negative numeric vector of sampling weights, or `NULL`. The learner does not
#'   get them.
#' @param cluster `NULL`, or a vector that labels dependent rows, such as those of one person. A
#'   cluster stays in one fold, and is one independent draw.
#' @param dependent A logical value: are the rows in time order? Folds are then blocks of
#'   consecutive rows, and standard errors are as in [lrisk_compare()]. `NULL` means `TRUE` for a
#'   time series or increasing dates.
#' @return A list of class `lrisk_audit`; see its [methods][lrisk_audit_methods]. Its fields
#'   include:
#'   * `estimate`, `std.error`, `conf.low`, `conf.high`: the L-risk of the expected loss.
#'   * `mean_loss`, `raw_risk`: the mean and the L-risk of the losses, which bound that.
#'   * `excess`, `p.value`, `found`: the estimate less the mean loss, and its test.
#'   * `profile`: a data frame with the mean of each numeric `column`, and the share of each `level`
#'     of the others, among the `worst` and among `all`. The greatest `difference`, in standard
#'     deviations, comes first.
#'   * `curve`: a data frame of the estimate and its limits for each `size` of subpopulation.
#'   * `rows`: a data frame with each row's `fold`, `expected_loss` and `risk_weight` \eqn{q_i}.
#' @references
#' Li, M., Namkoong, H. and Xia, S. (2021). Evaluating model performance under worst-case
#' subpopulations. *Advances in Neural Information Processing Systems*.
#' @seealso [lrisk_compare()], the argument `groups` of [lrisk_fit()], and
#'   `vignette("judging", package = "lrisk")`.
#' @examplesIf requireNamespace("mgcv") && requireNamespace("rpart")
#' fit <- lm(stations ~ mag, quakes[c(TRUE, FALSE), ])
#' test <- quakes[c(FALSE, TRUE), ]
#' set.seed(1)
#' audit <- lrisk_audit((test$stations - predict(fit, test))^2, test[c("mag", "depth", "long")])
#' audit
#' plot(audit)
#' @export
lrisk_audit <- function(losses, by, spectrum = superquantile(0.8), ..., learner = NULL, folds = 5,
                        level = 0.95, weights = NULL, cluster = NULL, dependent = NULL) {
  check_dots_empty(...)
  if (missing(losses) || missing(by)) {
    abort_argument("lrisk_audit() needs each row's `losses`, and the columns to audit them `by`.")
  }
  check_spectrum(spectrum, "An audit")
  level <- check_level(level)
  if (!is.null(learner)) check_function(learner, "learner", "`by` and `losses`")
  sample <- audited_rows(losses, by, weights, cluster, dependent)
  sample$folds <- audit_folds(folds, sample)
  columns <- descriptive_columns(sample$by)
  sample$expected <- cross_fit(
    if (is.null(learner)) default_learner() else learner,
    if (is.null(learner)) columns_to_learn(columns) else sample$by, sample
  )
  worst <- worst_subpopulation(sample, spectrum)
  figures <- c(audit_interval(worst, sample, level), audit_test(worst, sample))
  ranks <- rank(sample$expected, ties.method = "first")
  if (!tail_supports_interval(ranks, spectrum, sample$weights)) {
    figures[c("std.error", "conf.low", "conf.high", "p.value")] <- NA_real_
  }
  audit <- c(figures, list(
    found = isTRUE(figures$p.value < (1 - level) / 2),
    raw_risk = lrisk(sample$losses, spectrum, sample$weights),
    profile = audit_profile(columns, worst$q, sample$masses), curve = audit_curve(sample, level),
    rows = list2DF(lapply(
      list(fold = sample$folds, expected_loss = sample$expected, risk_weight = worst$q),
      `[`, match(seq_len(sample$count), sample$rows)
    )),
    spectrum = spectrum, level = level, nobs = length(sample$rows), format_version = format_version
  ))
  structure(audit, class = "lrisk_audit")
}

# Held-out rows, with their `losses`, `by` and `masses`, and the `count` of rows that were given.
audited_rows <- function(losses, by, weights, cluster, dependent) {
  in_time <- is_in_time_order(losses) || is_in_time_order(by)
  given <- list(losses = losses, weights = weights, cluster = cluster_labels(cluster, by))
  if (is.null(check_dependent(dependent, cluster))) dependent <- in_time
  given <- Map(in_row_order, given, names(given), list(describe_rows(by)), "by")
  by <- audit_columns(by)
  given <- Filter(Negate(is.null), given)
  Map(check_length, given, names(given), nrow(by))
  losses <- as_numbers(given$losses, "losses")
  check_missing_or_finite(losses, "losses")
  new <- list(weights = given$weights, cluster = given$cluster, dependent = dependent)
  rows <- scored_rows(list(list(y = losses, eta = losses)), check_loss("squared"), new)
  c(rows, list(
    losses = losses[rows$rows], by = by[rows$rows, , drop = FALSE], count = nrow(by),
    masses = masses_of(rows$weights, length(rows$rows))
  ))
}

audit_columns <- function(by) {
  if (is.atomic(by) && !is.null(by)) {
    by <- series_values(by)
    by <- if (is.null(dim(by))) list2DF(list(by = by)) else as.data.frame(by)
  }
  if (!is.data.frame(by) || ncol(by) == 0L) {
    abort_argument(
      "`by` must be a data frame with the columns that describe the rows, not ", describe_value(by),
      "."
    )
  }
  as.data.frame(by)
}

# Fewer rows than this in a fold cannot be ranked to any purpose.
least_fold_rows <- 10L
# Each fold of a series has this many runs of rows, so that it meets calm and wild spells alike.
runs_a_fold <- 4L

audit_folds <- function(count, sample) {
  n <- length(sample$rows)
  count <- check_count(count, "folds", 2L)
  if (n < least_fold_rows * count) {
    abort_data(
      "An audit with ", count, " folds needs ", count_of(least_fold_rows * count, "row"),
      ", and there are ", n, "."
    )
  }
  if (sample$dependent) {
    as.integer(block_folds(runs_a_fold * count, seq_len(n))) %% count + 1L
  } else if (is.null(sample$clusters)) {
    as.integer(random_folds(count, integer(n)))
  } else {
    as.integer(random_folds(count, integer(max(sample$clusters)), "cluster"))[sample$clusters]
  }
}

# Each row's expected loss, by the `learner` of the other folds.
cross_fit <- function(learner, by, sample) {
  expected <- numeric(nrow(by))
  for (rows in split(seq_along(expected), sample$folds)) {
    values <- with_context(
      {
        model <- learner(by[-rows, , drop = FALSE], sample$losses[-rows])
        new <- by[rows, , drop = FALSE]
        if (is.function(model)) model(new) else stats::predict(model, new)
      },
      "The learner failed on a fold"
    )
    values <- check_length(as_numbers(values, "learner()"), "learner()", length(rows))
    expected[rows] <- check_finite(values, "learner()", sample$rows[rows], "It must give numbers.")
  }
  expected
}

# The `estimate`, each row's risk weight `q`, and its `influence`. Rows are ranked within their
# fold, since the level of a learner's predictions falls as its own fold's losses rise.
worst_subpopulation <- function(sample, spectrum) {
  q <- influence <- numeric(length(sample$losses))
  predicted <- calibrated(sample)
  for (rows in split(seq_along(q), sample$folds)) {
    share <- sum(sample$masses[rows])
    q[rows] <- share * lrisk_weights(sample$expected[rows], spectrum, sample$weights[rows])
    influence[rows] <- share * risk_influence(predicted[rows], spectrum, sample$weights[rows])
  }
  residuals <- sample$losses - predicted
  influence <- influence + q * residuals - sample$masses * sum(q * residuals)
  list(estimate = sum(q * sample$losses), q = q, influence = influence)
}

# The regression of the losses on the learner's predictions, which may be too bold or too timid.
calibrated <- function(sample) {
  masses <- sample$masses
  centres <- group_sums(masses * sample$expected, sample$folds) / group_sums(masses, sample$folds)
  centred <- sample$expected - centres[sample$folds]
  mean_loss <- sum(masses * sample$losses)
  slope <- sum(masses * centred * (sample$losses - mean_loss)) / sum(masses * centred^2)
  mean_loss + max(slope, 0, na.rm = TRUE) * centred
}

# Student's limits, of which the one on the side of the losses' skew is moved outward to Hall's.
audit_interval <- function(worst, sample, level) {
  spread <- influence_spread(worst$influence)
  se <- dependent_error(worst$influence, spread[1L], sample)
  t <- stats::qt((1 + level) / 2, held_out_df(sample))
  ends <- risk_ends(worst$estimate, se, spread[2L], 2 * stats::pnorm(t) - 1, "skew")
  list(
    estimate = worst$estimate, std.error = se, conf.low = min(ends[1L], worst$estimate - t * se),
    conf.high = max(ends[2L], worst$estimate + t * se)
  )
}

audit_test <- function(worst, sample) {
  mean_loss <- sum(sample$masses * sample$losses)
  influence <- worst$influence - sample$masses * (sample$losses - mean_loss)
  se <- sqrt(2) * dependent_error(influence, influence_spread(influence)[1L], sample)
  excess <- worst$estimate - mean_loss
  rounding <- 1e-12 * sum(sample$masses * abs(sample$losses))
  p <- stats::pt(-excess / max(se, rounding, .Machine$double.xmin), held_out_df(sample))
  list(mean_loss = mean_loss, excess = excess, p.value = p)
}

# The shares of the population on the curve, of which those with enough rows are shown.
audited_sizes <- c(1, 2, 3.5, 5, 7.5, seq(10, 30, 5), seq(40, 100, 10)) / 100
least_audited_rows <- 50

audit_curve <- function(sample, level) {
  rows <- effective_rows(sample$masses)
  sizes <- audited_sizes[audited_sizes * rows >= min(least_audited_rows, rows)]
  points <- lapply(sizes, function(size) {
    unlist(audit_interval(worst_subpopulation(sample, superquantile(1 - size)), sample, level))
  })
  data.frame(size = sizes, do.call(rbind, points))
}
