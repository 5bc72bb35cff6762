# The weighted least-squares problem on which smoothing parameters are searched for. It is reduced
# to cross-products, so that the search costs nothing for each row.
#
# The columns of a plain random effect have no row in common, so their cross-products are diagonal.
# The widest one is eliminated from the equations, which then have the size of the other columns.

#' The columns and penalties of a design, for that problem
#'
#' @param design A design with smooths.
#' @return A list of the dense columns `x`, the eliminated ones `z` or `NULL`, and the `penalties`.
#'   Each of those has its `sp` as it was given, or -1; its `matrix`, which is a vector for a plain
#'   random effect; and its `columns` in `x`, which are `NULL` for the eliminated one.
#' @noRd
search_columns <- function(design) {
  smooths <- design$smooths
  widths <- vapply(smooths, function(smooth) has_plain_effect(smooth) * length(smooth$columns), 0)
  eliminated <- if (any(widths > 0)) smooths[[which.max(widths)]]$columns
  dense <- setdiff(seq_along(design$names), eliminated)
  check_free_count(length(dense), kind = "coefficients beside smooth terms")
  penalties <- do.call(c, lapply(smooths, function(smooth) {
    columns <- if (!identical(smooth$columns, eliminated)) match(smooth$columns, dense)
    sp <- rep_len(if (is.null(smooth$mgcv$sp)) -1 else smooth$mgcv$sp, length(smooth$penalties))
    Map(function(s, sp) {
      if (!is.matrix(s) && !has_plain_effect(smooth)) s <- diag(s, length(s))
      list(sp = sp, matrix = s, columns = columns)
    }, smooth$penalties, sp)
  }))
  list(
    x = scaled_columns(design, dense), penalties = penalties,
    z = if (!is.null(eliminated)) design$x[, eliminated, drop = FALSE]
  )
}

given_parameters <- function(penalties) {
  vapply(penalties, `[[`, 0, "sp")
}

# These columns of the model matrix, with the linear terms centred and scaled so that their
# cross-products show their rank.
scaled_columns <- function(design, columns) {
  x <- design$x
  x <- as.matrix(if (length(columns) < ncol(x)) x[, columns, drop = FALSE] else x)
  intercept <- design$intercept != "none"
  for (j in which(!columns %in% c(if (intercept) 1L, smooth_places(design)))) {
    column <- x[, j] - intercept * mean(x[, j])
    x[, j] <- column / max(sqrt(mean(column^2)), 1e-14 * max(abs(x[, j])), 1e-300)
  }
  x
}

# The weighted cross-products of the dense columns and the response (`dense`), of the eliminated
# columns with those (`mixed`), and of each eliminated column with itself (`squares`).
cross_products <- function(columns, y, weights, control) {
  x <- columns$x
  with_y <- c(crossprod(x, weights * y))
  dense <- cbind(weighted_gram(x, weights, control), with_y, deparse.level = 0L)
  dense <- rbind(dense, c(with_y, sum(weights * y^2)))
  sums <- list(
    dense = dense, mixed = matrix(0, 0L, ncol(dense)), squares = numeric(), control = control
  )
  if (!is.null(columns$z)) {
    sums$mixed <- t(matrix_product(t(weights * cbind(x, y)), columns$z))
    sums$squares <- as.vector(weights %*% columns$z^2)
  }
  sums
}

weighted_gram <- function(x, weights, control) {
  size <- ncol(x)
  if (size == 0L || !any(weights > 0)) {
    return(matrix(0, size, size))
  }
  sum(weights) * core_gram(x, plain_basis(size), weights, Inf, control)
}

# The sum of the `penalties` times `sp`: a matrix over the `dense` columns, and a number for each
# `eliminated` one.
penalty_sum <- function(sums, penalties, sp) {
  size <- ncol(sums$dense) - 1L
  whole <- list(dense = matrix(0, size, size), eliminated = numeric(length(sums$squares)))
  for (k in seq_along(penalties)) {
    own <- penalties[[k]]$columns
    s <- sp[k] * penalties[[k]]$matrix
    if (is.null(own)) {
      whole$eliminated <- s
    } else {
      whole$dense[own, own] <- whole$dense[own, own] + if (is.matrix(s)) s else diag(s, length(s))
    }
  }
  whole
}

# The `dense` cross-products once the random effect is eliminated, as in generalised least squares,
# and the `inverses` of its diagonal. A level with neither rows nor a penalty has an inverse of 0.
eliminate_effect <- function(sums, penalty) {
  diagonal <- sums$squares + penalty$eliminated
  inverses <- ifelse(diagonal > 0, 1 / diagonal, 0)
  list(dense = sums$dense - weighted_gram(sums$mixed, inverses, sums$control), inverses = inverses)
}

# This share of the diagonal is added to the equations, so that aliased columns count for nothing.
aliasing_ridge <- 1e-11

#' The least-squares fit under a penalty
#'
#' @param sums A list from `cross_products()`.
#' @param penalty A list from `penalty_sum()`.
#' @return A list of the `coefficients` of the dense columns and the `effects` of the eliminated
#'   ones; the diagonal of the inverse of the equations for the first (`variances`), and its sum for
#'   the second (`effect_variance`); the sum of `squares` of the residuals; and the effective
#'   degrees of freedom, `edf`.
#' @noRd
penalised_fit <- function(sums, penalty) {
  own <- seq_len(ncol(penalty$dense))
  reduced <- eliminate_effect(sums, penalty)
  equations <- reduced$dense[own, own, drop = FALSE] + penalty$dense
  diag(equations) <- diag(equations) + aliasing_ridge * pmax(diag(sums$dense)[own], 1)
  inverse <- if (length(own) > 0L) chol2inv(chol(equations)) else equations
  coefficients <- c(inverse %*% reduced$dense[own, length(own) + 1L])
  residual <- c(-coefficients, 1)
  shares <- sums$squares * reduced$inverses
  # The cross-products of what the effects leave of the dense columns and the response.
  left <- sums$dense - weighted_gram(sums$mixed, reduced$inverses * (2 - shares), sums$control)
  passed_on <- weighted_gram(sums$mixed, reduced$inverses^2, sums$control)
  list(
    coefficients = coefficients, effects = reduced$inverses * c(sums$mixed %*% residual),
    variances = diag(inverse),
    effect_variance = sum(reduced$inverses) + sum(inverse * passed_on[own, own]),
    squares = sum(residual * (left %*% residual)),
    edf = sum(shares) + sum(inverse * left[own, own])
  )
}
