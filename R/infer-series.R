# Standard errors for rows in time order, by the equal-weighted cosine estimator of the long-run
# variance (Lazarus, Lewis, Stock and Watson 2018). The rows' errors are projected on cosines of low
# frequency. The projections are nearly independent, and each has the variance of the errors' sum.

# Rows are summed into at most this many runs, which are short beside the fastest cosine.
max_time_runs <- 1000L
# This many cosines are tried, since a trend or a smooth of time takes up the slowest.
tried_cosines <- 30L
# A cosine is used for every so many rows' worth of independent information, and no fewer than the
# least. More would reach frequencies at which a persistent series has lost power.
information_per_cosine <- 8
least_cosines <- 3
# A thin tail shows less of the dependence, so the rows count for at most this many times its size.
rows_per_tail_row <- 4

# Raises the covariance of a sandwich_inference() of this `model` to the long-run one. The smoothing
# bias stays as it is, since it does not come from the errors.
with_autocorrelation <- function(inference, model) {
  if (is.null(inference$covariance)) {
    return(inference)
  }
  work <- inference$work
  runs <- time_runs(source_rows(model, work))
  bread <- inference$inverse$inverse
  errors <- cluster_scores(inference$parts$scores, inference$parts$rest, work, runs) %*% bread
  plain <- plain_sandwich(inference)
  columns <- lapply(variance_factors(work), function(x) all_rows(work, x * sqrt(work$masses)))
  tail <- if (work$skewed) work$skewed_rows else work$tail_units
  dependence <- measure_dependence(errors, plain, columns, runs, tail)
  if (is.null(inference[["baseline"]])) inference$baseline <- inference$covariance
  inference$covariance <- long_run_covariance(inference$covariance, dependence)
  replace(inference, "in_time", TRUE)
}

# The `covariance` of independent rows, raised by a measure_dependence(). On its axes the covariance
# is some W, which is the identity but for corrections, and the result is W^(1/2) D W^(1/2) for the
# factors D. So no variance falls, and none rises by more than the greatest factor.
long_run_covariance <- function(covariance, dependence) {
  if (is.null(dependence)) {
    return(covariance)
  }
  with_axes <- covariance %*% dependence$axes
  parts <- eigen(crossprod(dependence$axes, with_axes), symmetric = TRUE)
  roots <- sqrt(pmax(parts$values, .Machine$double.eps * parts$values[1L]))
  loadings <- with_axes %*% parts$vectors %*% (t(parts$vectors) / roots)
  covariance + loadings %*% ((dependence$factors - 1) * t(loadings))
}

# The run of each row, from its place in time.
time_runs <- function(places) {
  times <- dense_ranks(places)
  ceiling(times * (min(max_time_runs, max(times)) / max(times)) - 1e-9)
}

#' How dependence raises the variances of the coefficients
#'
#' @param errors A numeric matrix with a row for each run: its share of the coefficients' errors.
#' @param plain A numeric matrix: their covariance for independent rows.
#' @param columns A list of `row_vectors()`: the predictors, times the roots of the rows' weights.
#' @param runs A numeric vector from `time_runs()`.
#' @param tail A number: how many rows the risk rests on.
#' @return A list of the `persistence_axes()` as `axes`, and their long-run variances as `factors`;
#'   or `NULL` if there is no variance.
#' @noRd
measure_dependence <- function(errors, plain, columns, runs, tail) {
  if (all(plain == 0)) {
    return(NULL)
  }
  axes <- persistence_axes(errors, plain, length(runs))
  count <- max(min(tried_cosines, nrow(errors) %/% 2L), 1L)
  cosines <- sqrt(2) * cos(outer(pi * (seq_len(nrow(errors)) - 0.5) / nrow(errors), seq_len(count)))
  projections <- crossprod(cosines, errors %*% axes)
  design <- cosine_overlaps(cosines, columns, runs, axes)
  factors <- vapply(seq_len(ncol(axes)), function(k) {
    long_run_factor(projections[, k], design$kept[, k], design$uneven[, k], length(runs), tail)
  }, 0)
  list(axes = axes, factors = factors)
}

# Combinations of the coefficients with unit variance, whose errors are uncorrelated both row by row
# and over windows of the cube root of the `n` rows. So each has a persistence of its own.
persistence_axes <- function(errors, plain, n) {
  root <- pseudo_inverse(plain, 0)$root
  windows <- ceiling(seq_len(nrow(errors)) * min(n^(2 / 3) / nrow(errors), 1))
  root %*% eigen(crossprod(rowsum(errors %*% root, windows)), symmetric = TRUE)$vectors
}

# The model never takes up more of a cosine than leaves this share.
least_kept_share <- 0.05

# Two matrices with a row for each cosine and a column for each axis. The fit takes up some of the
# errors along a cosine, as a trend does of the slowest, and `kept` is the share that it leaves. A
# predictor that acts in part of the time only gives fewer degrees of freedom, and `uneven` is how
# much its square varies along that cosine.
cosine_overlaps <- function(cosines, columns, runs, axes) {
  gram <- total_gram(columns)
  root <- pseudo_inverse(gram, 0)$root
  directions <- root %*% crossprod(root, axes)
  directions <- directions / rep(sqrt(colSums(directions * axes)), each = nrow(axes))
  kept <- uneven <- matrix(0, ncol(cosines), ncol(axes))
  for (j in seq_len(ncol(cosines))) {
    # A Gram matrix takes no negative weights, so the cosine is raised by its amplitude.
    raised <- total_gram(lapply(columns, scale_vectors, sqrt(cosines[runs, j] + sqrt(2))))
    products <- (raised - sqrt(2) * gram) %*% directions
    kept[j, ] <- pmax(1 - colSums(crossprod(root, products)^2), least_kept_share)
    uneven[j, ] <- colSums(directions * products)^2
  }
  list(kept = kept, uneven = uneven)
}

# The long-run variance of one axis, from its `projections` and its cosine_overlaps(). It is widened
# as by Student's t, so that normal limits hold at 95%, and is at least that of independent rows.
long_run_factor <- function(projections, kept, uneven, n, tail) {
  first <- function(count) cumsum(kept) - kept < count
  variance <- function(used) sum(projections[used]^2) / sum(kept[used])
  usual <- count_cosines(n)
  information <- min(n, rows_per_tail_row * tail) / variance(first(usual))
  used <- first(min(max(information / information_per_cosine, least_cosines), usual))
  df <- max(sum(kept[used]) / (1 + sum(uneven[used])), least_cosines - 1)
  max(variance(used) * student_widening(df)^2, 1)
}
