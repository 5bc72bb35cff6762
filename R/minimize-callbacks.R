# The user's functions, wrapped so that they return doubles of the right shape or raise an error
# that names them. Each takes `rows`, which is NULL for all. One of `gradients` and `weighted` is
# NULL.
checked_callbacks <- function(start, losses, gradients, weighted_gradient = NULL) {
  check_function(losses, "losses", "the parameters")
  if (missing(gradients)) gradients <- NULL
  check_gradient_functions(gradients, weighted_gradient)
  call <- function(f, name, w, rows, ...) {
    names(w) <- names(start)
    with_context(
      if (is.null(rows)) f(w, ...) else f(w, ..., rows), paste0("`", name, "` failed"),
      "lrisk_bad_callback"
    )
  }
  first <- call(losses, "losses", start, NULL)
  n <- NROW(first)
  if (!is.null(gradients)) {
    check_matrix_size(n, length(start), "The gradients", "Give a `weighted_gradient` instead.")
  }
  by_row <- function(w, rows = NULL) {
    count <- if (is.null(rows)) n else length(rows)
    values <- check_returned(call(gradients, "gradients", w, rows), "gradients", count, length(w))
    dim(values) <- c(count, length(w))
    values
  }
  summed <- function(w, q, rows = NULL) {
    values <- call(weighted_gradient, "weighted_gradient", w, rows, q)
    check_returned(c(values), "weighted_gradient", length(w), 1L)
  }
  list(
    first = check_returned(first, "losses", max(n, 1L), 1L), count = n, size = length(start),
    take_rows = arity(losses) > 1L && (arity(gradients) > 1L || arity(weighted_gradient) > 2L),
    losses = function(w, rows = NULL) {
      values <- call(losses, "losses", w, rows)
      check_returned(values, "losses", if (is.null(rows)) n else length(rows), 1L)
    },
    gradients = if (!is.null(gradients)) by_row, weighted = if (is.null(gradients)) summed
  )
}

check_gradient_functions <- function(gradients, weighted_gradient) {
  if (is.null(weighted_gradient)) {
    if (is.null(gradients)) {
      abort_argument(
        "`gradients` is missing. It must be a function of the parameters that returns a matrix, ",
        "with the gradient of each loss in a row. Or give `weighted_gradient`."
      )
    }
    check_function(gradients, "gradients", "the parameters")
  } else if (is.null(gradients)) {
    check_function(weighted_gradient, "weighted_gradient", "the parameters and the rows' weights")
  } else {
    abort_argument("Give only one of `gradients` and `weighted_gradient`.")
  }
}

arity <- function(f) {
  if (is.null(f)) 0L else length(setdiff(names(formals(f)), "..."))
}

# The callbacks of groups' mean losses. `index` is an index_groups() of the `active` rows.
grouped_callbacks <- function(callbacks, index, active) {
  means <- function(values) unname(rowsum(index$shares * values, index$codes))
  list(
    first = c(means(callbacks$first[active])), count = length(index$rows), take_rows = FALSE,
    losses = function(w) c(means(callbacks$losses(w)[active])),
    gradients = if (!is.null(callbacks$gradients)) {
      function(w) means(callbacks$gradients(w)[active, , drop = FALSE])
    },
    weighted = if (!is.null(callbacks$weighted)) {
      function(w, q) weighted_sum(callbacks, w, index$shares * q[index$codes], active)
    }
  )
}

# The gradient of the sum of q times the losses of the `active` rows.
weighted_sum <- function(callbacks, w, q, active) {
  if (is.null(callbacks$weighted)) {
    drop(q %*% callbacks$gradients(w)[active, , drop = FALSE])
  } else {
    callbacks$weighted(w, replace(numeric(callbacks$count), active, q))
  }
}

# Enough for each parameter's scale to within a factor of about 1.5.
sketch_size <- 16L

# A matrix of scattered signs, with a column for each of the sketch's rows. It leaves the seed
# alone.
sketch_signs <- function(count) {
  sign(cos(outer(as.double(seq_len(count))^2, seq_len(sketch_size)))) / sqrt(sketch_size)
}

# The `active` rows' gradients times `scales` or, if the user gives only their sums, a sketch: a few
# signed sums whose cross-product is on average the same. The user's weights are never negative.
gradient_sketch <- function(callbacks, w, active, scales = 1) {
  if (is.null(callbacks$weighted)) {
    return(scales * callbacks$gradients(w)[active, , drop = FALSE])
  }
  signs <- scales * sketch_signs(length(active))
  sum_of <- function(q) weighted_sum(callbacks, w, pmax(q, 0), active)
  do.call(rbind, lapply(seq_len(sketch_size), function(k) sum_of(signs[, k]) - sum_of(-signs[, k])))
}

# A vector will do for a matrix of one row or column.
check_returned <- function(values, name, rows, columns) {
  shape <- if (is.null(dim(values))) min(rows, columns) == 1L else nrow(values) == rows
  numbers <- is.numeric(values) && !inherits(values, "integer64")
  if (!numbers || !shape || length(values) != as.double(rows) * columns) {
    abort_callback(
      "`", name, "` must return ",
      switch(name,
        losses = paste0("a numeric vector with one value a row (", rows, ")"),
        gradients = paste("a numeric", rows, "x", columns, "matrix, with a row for each loss"),
        paste0("a numeric vector with one value a parameter (", rows, ")")
      ),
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

check_sum_finite <- function(values, where) {
  index <- core_first_nonfinite(values)
  if (index > 0) abort_callback("`weighted_gradient` returned ", values[index], " ", where, ".")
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
