#' Trimmed k-means and other robust k-means clustering
#'
#' Finds the centres that minimise an L-risk of the squared distances from each row to its nearest
#' centre. With `uniform()` that is [kmeans()], and with [trimmed()] it is trimmed k-means. As in
#' ordinary k-means the result depends on the units of the columns, so [scale()] them if they
#' differ.
#'
#' The result is the best local minimum from many random starts, as described in [trimmed()]. Call
#' [set.seed()] to reproduce it.
#'
#' @param x A numeric matrix, or a data frame of numeric columns, without missing values.
#' @param centers A whole number of clusters, or a numeric matrix with a centre in each row. Given
#'   centres are the only start, unless `control` asks for more.
#' @param spectrum A [spectrum][spectra] with a non-increasing density.
#' @param ... Must be empty.
#' @param weights A non-negative numeric vector with one value for each row, or `NULL`.
#' @param control An [lrisk_control()], of which `starts` (by default 500) and `threads` count.
#' @param model A logical value: keep the rows, and the values by row? See [lrisk_saving].
#' @return A list of class `lrisk_kmeans`, with the fields of [kmeans()]. `cluster` is 0 for a row
#'   that is left out. The sums of squares weigh each row by its risk weight, scaled so that a row
#'   that is fully kept counts as 1, or as its weight. Further fields are:
#'   * `risk`: the L-risk of the squared distances, which are `losses`.
#'   * `risk_weights`: each row's weight in it.
#'   * `radius`: the distance past which rows are left out, or `Inf`.
#'   * `search`: the number of `starts`, and how many `reached` this result.
#'   * `x`: the rows, which `plot()` and `augment()` use.
#' @concept trimmed k-means
#' @references
#' Cuesta-Albertos, J. A., Gordaliza, A. and Matran, C. (1997). Trimmed k-means: an attempt to
#' robustify quantizers. *Annals of Statistics*, 25, 553-576.
#' @seealso [lrisk_kmeans_methods], [trimmed()] and `vignette("outliers", package = "lrisk")`.
#' @examples
#' set.seed(1)
#' clusters <- lrisk_kmeans(scale(faithful), 2, trimmed(0.9))
#' clusters
#' plot(clusters)
#' @export
lrisk_kmeans <- function(x, centers, spectrum = trimmed(0.75), ..., weights = NULL,
                         control = lrisk_control(), model = TRUE) {
  check_dots_empty(...)
  check_flag(model, "model")
  call <- without_data(stored_call(match.call(), "lrisk_kmeans", environment()))
  if (!spectrum_is_monotone(reverse_spectrum(spectrum))) {
    abort_argument(
      "lrisk_kmeans() needs a spectrum whose density never increases, such as trimmed(0.9), ",
      "uniform() or reverse_spectrum(extremile(2))."
    )
  }
  control <- check_control(control)
  weights <- weights_for(x, weights)
  x <- cluster_rows(x, "x")
  weights <- check_weights(weights, nrow(x))
  active <- if (is.null(weights)) seq_len(nrow(x)) else which(weights > 0)
  given <- read_centres(centers, x)
  check_cluster_count(given$count, x, active, spectrum)
  if (is.null(control$starts)) control$starts <- if (is.null(given$start)) usual_starts else 1L
  plan <- search_plan(spectrum, control, length(active), given$count * ncol(x))
  found <- core_kmeans(
    x, active, weights[active], given$count, given$start, plan, control, progress_reporter(control)
  )
  centres <- matrix(
    found$centres, given$count, byrow = TRUE, dimnames = list(seq_len(given$count), colnames(x))
  )
  if (!found$converged) {
    warn("The centres were still moving at the limit on steps.", "lrisk_not_converged")
  }
  clusters <- c(summarise_clusters(x, centres, spectrum, weights, control), list(
    iter = found$steps, ifault = if (found$converged) 0L else 2L, converged = found$converged,
    search = list(starts = plan$starts, reached = found$reached), spectrum = spectrum,
    weights = weights, weighted = !is.null(weights), x = bare_matrix(x),
    nobs = length(active), call = call,
    format_version = format_version
  ))
  if (!model) {
    clusters[c("cluster", "losses", "risk_weights", "weights")] <- list(NULL)
    clusters$x <- without_matrix_rows(x)
  }
  if (any(clusters$size == 0L)) {
    warn(
      "A cluster is empty, as the rows that are kept have too few distinct values. Ask for fewer.",
      "lrisk_empty_cluster"
    )
  }
  structure(clusters, class = c("lrisk_kmeans", "kmeans"))
}

# Squares of larger values, and their sums, could overflow.
largest_coordinate <- 1e140

cluster_rows <- function(x, name) {
  if (inherits(x, "dist")) {
    abort_data("`", name, "` must hold the rows themselves, not their distances.", column = name)
  }
  x <- as_predictors(x, name)
  if (isS4(x)) abort_unsupported("lrisk_kmeans() needs a dense matrix. Use as.matrix().")
  if (length(x) == 0L) abort_data("`", name, "` is empty.", column = name)
  if (core_first_nonfinite(x) > 0) {
    for (j in seq_len(ncol(x))) check_finite(x[, j], predictor_names(x)[j], rownames(x))
  }
  size <- max(abs(core_column_ranges(x)))
  if (size > largest_coordinate || size > 0 && size < 1 / largest_coordinate) {
    abort_data("`", name, "` is too large or too small to square. Change its units.", column = name)
  }
  x
}

# The `count` of centres, and the `start` that they give or NULL.
read_centres <- function(centers, x) {
  if (missing(centers)) abort_argument("`centers` is missing. Give the number of clusters.")
  if (length(centers) == 1L && is.null(dim(centers))) {
    return(list(count = check_count(centers, "centers"), start = NULL))
  }
  centers <- cluster_rows(select_columns(centers, colnames(x)), "centers")
  if (ncol(centers) != ncol(x)) {
    abort_argument(
      "`centers` must be one number, or a matrix with the ", count_of(ncol(x), "column"), " of `x`."
    )
  }
  list(count = nrow(centers), start = c(t(centers)))
}

# unique() cannot be interrupted, and takes a fraction of a second for this many values.
compared_values <- 1e5

# How many of these `rows` of `x` are distinct, counted until there are `enough`.
count_distinct_rows <- function(x, rows, enough) {
  distinct <- x[0L, , drop = FALSE]
  done <- 0
  while (done < length(rows) && nrow(distinct) < enough) {
    # The first few rows usually settle it, so blocks start small and double.
    size <- min(max(enough, min(done, compared_values %/% ncol(x))), length(rows) - done)
    distinct <- unique(rbind(distinct, x[rows[done + seq_len(size)], , drop = FALSE]))
    done <- done + size
  }
  nrow(distinct)
}

check_cluster_count <- function(count, x, rows, spectrum) {
  kept <- sum(spectrum_weights(spectrum, length(rows)) > 0)
  # One more than is kept shows which of the two is the limit.
  distinct <- count_distinct_rows(x, rows, min(count, kept + 1))
  if (count > min(kept, distinct)) {
    abort_argument(
      "There cannot be ", count_of(count, "cluster"), ", as ",
      if (kept < distinct) "the spectrum keeps only " else "there are only ",
      count_of(min(kept, distinct), if (kept < distinct) "row" else "distinct row"), "."
    )
  }
}

# The fields that follow from the centres.
summarise_clusters <- function(x, centres, spectrum, weights, control) {
  found <- core_nearest(x, t(centres))
  # Tied rows share their weight, so the kept ones are those within a radius.
  q <- lrisk_weights(-found$losses, reverse_spectrum(spectrum), weights)
  given <- if (is.null(weights)) rep(1, nrow(x)) else weights
  counts <- q / max((q / given)[given > 0])
  radius <- if (any(q == 0 & given > 0)) sqrt(max(found$losses[q > 0])) else Inf
  cluster <- stats::setNames(cluster_within(found, radius), rownames(x))
  parts <- split_by_code(counts * found$losses, found$nearest, nrow(centres))
  within <- vapply(parts, sum, 0)
  centre <- correlate(x, plain_basis(ncol(x)), as.matrix(q), control)
  total <- sum(counts * core_nearest(x, centre)$losses)
  list(
    cluster = cluster, centers = centres, totss = total, withinss = within,
    tot.withinss = sum(within), betweenss = total - sum(within),
    size = tabulate(cluster[given > 0], nrow(centres)), risk = sum(q * found$losses),
    losses = found$losses, risk_weights = q, radius = radius
  )
}

cluster_within <- function(found, radius) {
  found$nearest * (sqrt(found$losses) <= radius)
}
