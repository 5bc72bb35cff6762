# The user's `losses` and `gradients`, wrapped so that they return doubles of the right shape or
# raise an error that names them. Both take the parameters and `rows`, which is NULL for all.
checked_callbacks <- function(start, losses, gradients) {
  check_function(losses, "losses", "the parameters")
  if (missing(gradients)) {
    abort_argument(
      "`gradients` is missing. It must be a function of the parameters that returns a matrix, ",
      "with the gradient of each loss in a row."
    )
  }
  check_function(gradients, "gradients", "the parameters")
  call <- function(f, name, w, rows) {
    names(w) <- names(start)
    with_context(
      if (is.null(rows)) f(w) else f(w, rows), paste0("`", name, "` failed"), "lrisk_bad_callback"
    )
  }
  first <- call(losses, "losses", start, NULL)
  n <- NROW(first)
  list(
    first = check_returned(first, "losses", max(n, 1L), 1L), count = n,
    take_rows = takes_rows(losses) && takes_rows(gradients),
    losses = function(w, rows = NULL) {
      values <- call(losses, "losses", w, rows)
      check_returned(values, "losses", if (is.null(rows)) n else length(rows), 1L)
    },
    gradients = function(w, rows = NULL) {
      count <- if (is.null(rows)) n else length(rows)
      values <- check_returned(call(gradients, "gradients", w, rows), "gradients", count, length(w))
      dim(values) <- c(count, length(w))
      values
    }
  )
}

takes_rows <- function(f) {
  length(setdiff(names(formals(f)), "...")) > 1L
}

# A vector will do for a matrix of one row or column.
check_returned <- function(values, name, rows, columns) {
  shape <- if (is.null(dim(values))) min(rows, columns) == 1L else nrow(values) == rows
  numbers <- is.numeric(values) && !inherits(values, "integer64")
  if (!numbers || !shape || length(values) != as.double(rows) * columns) {
    abort_callback(
      "`", name, "` must return ",
      if (name == "losses") {
        paste0("a numeric vector with one value a row (", rows, ")")
      } else {
        paste("a numeric", rows, "x", columns, "matrix, with a row for each loss")
      },
      ", not ", describe_value(values), "."
    )
  }
  as.double(values)
}

abort_callback <- function(...) {
  abort(paste0(...), "lrisk_bad_callback")
}

# `rows` numbers the rows of `values`.
check_returned_finite <- function(values, name, where, rows = seq_len(NROW(values))) {
  index <- core_first_nonfinite(values)
  if (index > 0) {
    abort_callback(
      "`", name, "` returned ", values[index], " for row ", rows[(index - 1) %% NROW(values) + 1],
      " ", where, "."
    )
  }
  values
}

check_parameters <- function(start) {
  if (missing(start)) abort_argument("`start` is missing. It must be a vector of finite numbers.")
  if (!is.numeric(start) || length(start) == 0L || !all(is.finite(start))) {
    abort_argument("`start` must be a vector of finite numbers, not ", describe_value(start), ".")
  }
  check_storage(start, "start")
  stats::setNames(as.double(start), names(start))
}

#' Check gradients numerically
#'
#' Compares what `gradients` returns with central differences of `losses`. [lrisk_minimize()] does
#' this at its start. A start of zeros can hide a mistake, so try another point too.
#'
#' @inheritParams lrisk_minimize
#' @param start A numeric vector: the parameters at which to check.
#' @return A data frame with a row for each parameter: its name or number, the relative `error` of
#'   its column of gradients, the `row` where they differ most, and `ok`, which is whether the error
#'   is below 1e-4.
#' @examples
#' losses <- function(w) (cars$dist - w[1] * cars$speed^w[2])^2 / 2
#' wrong <- function(w) {
#'   power <- cars$speed^w[2]
#'   (w[1] * power - cars$dist) * cbind(power, w[1] * power) # lacks log(speed)
#' }
#' lrisk_check_gradients(c(size = 1, exponent = 1.5), losses, wrong)
#' @export
lrisk_check_gradients <- function(start, losses, gradients) {
  start <- check_parameters(start)
  callbacks <- checked_callbacks(start, losses, gradients)
  compare_gradients(callbacks, start, seq_len(callbacks$count))
}

compare_gradients <- function(callbacks, w, rows) {
  first <- starting_values(callbacks, w, rows)
  size <- root_mean_square(first$losses)
  found <- vapply(seq_along(w), function(j) {
    losses <- function(value) callbacks$losses(replace(w, j, value))[rows]
    compare_column(losses, w[[j]], first$gradients[, j], size)
  }, numeric(2L))
  data.frame(
    parameter = if (is.null(names(w))) as.character(seq_along(w)) else names(w),
    error = found[1L, ], row = rows[found[2L, ]], ok = found[1L, ] < 1e-4
  )
}

starting_values <- function(callbacks, start, rows) {
  losses <- check_returned_finite(callbacks$first[rows], "losses", "at `start`", rows)
  gradients <- callbacks$gradients(start)[rows, , drop = FALSE]
  check_returned_finite(gradients, "gradients", "at `start`", rows)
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
        "At `start`, `gradients` differs from the numerical derivatives of `losses` for parameter ",
        enumerate(check$parameter[!check$ok]), ", so the result may be wrong. See ",
        "lrisk_check_gradients(), or set `check = FALSE` if a loss has a kink there."
      ),
      "lrisk_bad_gradients",
      check = check
    )
  }
}
