#' Check gradients numerically
#'
#' Compares what `gradients` returns with central differences of `losses`. [lrisk_minimize()] does
#' this at its start, for up to 200 of the parameters. A start of zeros can hide a mistake, so try
#' another point too. A `weighted_gradient` is checked for several sets of weights.
#'
#' @inheritParams lrisk_minimize
#' @param start A numeric vector: the parameters at which to check.
#' @return A data frame with a row for each parameter: its name or number, the relative `error` of
#'   its column of gradients, the `row` where they differ most (`NA` for a `weighted_gradient`),
#'   and `ok`, which is whether the error is below 1e-4.
#' @seealso [lrisk_minimize()] and `vignette("superquantile", package = "lrisk")`.
#' @examples
#' losses <- function(w) (cars$dist - w[1] * cars$speed^w[2])^2 / 2
#' wrong <- function(w) {
#'   power <- cars$speed^w[2]
#'   (w[1] * power - cars$dist) * cbind(power, w[1] * power) # lacks log(speed)
#' }
#' lrisk_check_gradients(c(size = 1, exponent = 1.5), losses, wrong)
#' @export
lrisk_check_gradients <- function(start, losses, gradients, weighted_gradient = NULL) {
  start <- check_parameters(start)
  callbacks <- checked_callbacks(start, losses, gradients, weighted_gradient)
  compare_gradients(callbacks, start, seq_len(callbacks$count), Inf)
}

# Each costs two or more calls of the losses.
max_checked_parameters <- 200L

compare_gradients <- function(callbacks, w, rows, most = max_checked_parameters) {
  first <- starting_values(callbacks, w, rows)
  signs <- if (!is.null(callbacks$weighted)) sketch_signs(length(rows))
  sketch <- function(losses) if (is.null(signs)) losses else drop(losses %*% signs)
  size <- root_mean_square(sketch(first$losses))
  checked <- as.integer(seq(1, length(w), length.out = min(length(w), most)))
  found <- vapply(checked, function(j) {
    losses <- function(value) sketch(callbacks$losses(replace(w, j, value))[rows])
    compare_column(losses, w[[j]], first$gradients[, j], size)
  }, numeric(2L))
  data.frame(
    parameter = if (is.null(names(w))) as.character(checked) else names(w)[checked],
    error = found[1L, ], row = if (is.null(signs)) rows[found[2L, ]] else NA_integer_,
    ok = found[1L, ] < 1e-4
  )
}

# The `losses`, and the `gradients` or their sketch.
starting_values <- function(callbacks, start, rows) {
  losses <- check_returned_finite(callbacks$first[rows], "losses", "at `start`", rows)
  gradients <- gradient_sketch(callbacks, start, rows)
  if (is.null(callbacks$weighted)) {
    check_returned_finite(gradients, "gradients", "at `start`", rows)
  } else {
    check_sum_finite(gradients, "at `start`")
  }
  if (!is.finite(sum(losses^2, gradients^2))) {
    abort_callback("The losses or gradients at `start` are too large to square. Rescale them.")
  }
  list(losses = losses, gradients = gradients)
}

# The relative error of the `claimed` derivatives at one parameter's `value`, and its worst row. No
# one width of difference suits every scale, so the best of several counts.
compare_column <- function(losses, value, claimed, size) {
  slope <- root_mean_square(claimed)
  best <- c(Inf, NA)
  for (width in c(if (slope * size > 0) size / slope, max(abs(value), 1)) %o% 10^c(-5, -7, -3)) {
    ends <- value + c(width, -width)
    numerical <- (losses(ends[1L]) - losses(ends[2L])) / (ends[1L] - ends[2L])
    wrong <- abs(numerical - claimed)
    least <- if (slope > 0) slope else max(1e-9 * size / width, 1e-300)
    error <- root_mean_square(wrong) / max(least, root_mean_square(numerical))
    if (isTRUE(error < best[1L])) best <- c(error, which.max(wrong))
    if (best[1L] < 1e-4) break
  }
  best
}

root_mean_square <- function(x) {
  sqrt(mean(x^2))
}

warn_of_gradients <- function(check) {
  if (!all(check$ok)) {
    warn(
      paste0(
        "At `start`, the gradients differ from the numerical derivatives of `losses` for ",
        "parameter ", enumerate(check$parameter[!check$ok]), ", so the result may be wrong. See ",
        "lrisk_check_gradients(), or set `check = FALSE` if a loss has a kink there."
      ),
      "lrisk_bad_gradients",
      check = check
    )
  }
}
