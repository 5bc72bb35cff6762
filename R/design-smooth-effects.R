# Random effects, s(g, bs = "re"). mgcv defines one as the columns of ~ g - 1 with a ridge penalty,
# and stores both as dense matrices. A plain one, with no `by`, `xt`, `pc` or `fx`, is stored here
# by its non-zeros: one in each row.

# With more levels than this, the whole model matrix is sparse.
most_dense_levels <- 200L

is_plain_effect <- function(spec, inputs) {
  inherits(spec, "re.smooth.spec") && spec$by == "NA" && !any(spec$fixed) &&
    is.null(c(spec$xt, spec$point.con)) && !any(vapply(inputs, is.matrix, NA))
}

has_plain_effect <- function(smooth) {
  inherits(smooth$mgcv, "re.smooth.spec")
}

is_random_effect <- function(smooth) {
  has_plain_effect(smooth) || inherits(smooth$mgcv, "random.effect")
}

is_wide_effect <- function(smooth) {
  has_plain_effect(smooth) && length(smooth$columns) > most_dense_levels
}

has_wide_effect <- function(smooths) {
  any(vapply(smooths, is_wide_effect, NA))
}

# The fields of its smooth. mgcv scales a penalty by the square of the basis's largest row sum.
random_effect <- function(spec, inputs) {
  entries <- effect_entries(inputs)
  check_sparse_width(entries$width, "Merge the levels of the random effect.")
  list(
    mgcv = spec, columns = seq_len(entries$width),
    penalties = list(rep(max(abs(entries$values))^2, entries$width))
  )
}

# For each row, its column (`places`) and its entry there (`values`), which is NA if an input is
# missing; and the number of columns (`width`). The first factor varies fastest.
effect_entries <- function(inputs) {
  n <- length(inputs[[1L]])
  entries <- list(places = rep(1, n), values = rep(1, n), width = 1)
  for (x in inputs) {
    if (is.factor(x)) {
      entries$places <- entries$places + entries$width * (as.integer(x) - 1)
      entries$width <- entries$width * nlevels(x)
    } else {
      entries$values <- entries$values * x
    }
  }
  entries$values[is.na(entries$places)] <- NA
  entries$places[is.na(entries$places)] <- 1
  entries
}

effect_values <- function(inputs, sparse) {
  entries <- effect_entries(inputs)
  rows <- seq_along(entries$places)
  size <- c(length(rows), entries$width)
  if (sparse) {
    return(Matrix::sparseMatrix(rows, entries$places, x = entries$values, dims = size))
  }
  replace(array(0, size), cbind(rows, entries$places), entries$values)
}
