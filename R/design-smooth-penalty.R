# The penalties of smooth terms. Each basis is turned so that its penalty is diagonal. A design's
# `ridge` then has a strength for each coefficient, in its own units, and the objective gains
# sum(ridge * b^2) / 2. mgcv adds b'Sb to a deviance, so ridge is S over the total weight.

# A penalty's eigenvalue below this share of its largest is zero.
null_penalty_share <- 1e-11

# A tail has fewer rows to learn from than the mean, so its penalties are stronger by that factor:
# 10 for superquantile(0.9). Past the greatest, a smooth would lose even its clearest features.
max_inflation <- 100

tail_inflation <- function(spectrum, limit) {
  ranks <- 1000L
  min(ranks * sum(spectrum_weights(spectrum, ranks)^2), limit)
}

inflation_limit <- function(smooths) {
  min(max_inflation, unlist(lapply(smooths, `[[`, "inflation_limit")))
}

# A tail of groups holds whole groups, and the worst of them tend to tie. So its factor is at most
# that of a tail which the two smallest share. `sizes` are the groups' numbers of observations.
with_group_inflation <- function(smooths, sizes) {
  smallest <- utils::head(sort(sizes), 2L)
  limit <- sum(sizes) * sum(1 / smallest) / length(smallest)^2
  lapply(smooths, replace, "inflation_limit", limit)
}

# NULL without smooths, or until their smoothness is picked.
smooth_ridge <- function(smooths, size) {
  ridge <- unlist(lapply(smooths, `[[`, "ridge"))
  if (!is.null(ridge)) replace(numeric(size), unlist(lapply(smooths, `[[`, "columns")), ridge)
}

#' A design with these smoothing parameters
#'
#' @param design A design with smooths.
#' @param sp A numeric vector with a value for each penalty, in mgcv's units.
#' @param unit A number that takes those to the mean loss.
#' @noRd
with_smoothness <- function(design, sp, unit) {
  owners <- rep(seq_along(design$smooths), lengths(lapply(design$smooths, `[[`, "penalties")))
  for (k in seq_along(design$smooths)) {
    smooth <- design$smooths[[k]]
    smooth$sp <- sp[owners == k]
    turn <- diagonal_penalty(smooth$penalties, smooth$sp, length(smooth$columns))
    smooth$ridge <- unit * turn$values
    if (!is.null(turn$vectors)) {
      design$x[, smooth$columns] <- as.matrix(design$x[, smooth$columns] %*% turn$vectors)
      smooth <- turned_smooth(smooth, turn$vectors)
    }
    design$smooths[[k]] <- smooth
  }
  design$ridge <- smooth_ridge(design$smooths, length(design$names))
  design
}

# A smooth with one penalty has the same axes whatever its smoothing parameter is, so it is turned
# once, before its values are computed.
with_fixed_rotation <- function(smooth) {
  if (length(smooth$penalties) != 1L) {
    return(smooth)
  }
  turn <- diagonal_penalty(smooth$penalties, 1, length(smooth$columns))
  replace(smooth, c("rotation", "penalties"), list(turn$vectors, list(turn$values)))
}

turned_smooth <- function(smooth, vectors) {
  smooth$penalties <- lapply(smooth$penalties, function(s) crossprod(vectors, s %*% vectors))
  smooth$rotation <- if (is.null(smooth$rotation)) vectors else smooth$rotation %*% vectors
  smooth
}

# The eigenvalues of the sum of `penalties` times `sp` over `size` columns, and its eigenvectors
# unless it is diagonal already.
diagonal_penalty <- function(penalties, sp, size) {
  used <- sp > 0
  if (!any(used)) {
    return(list(values = numeric(size)))
  }
  whole <- Reduce(`+`, Map(`*`, penalties, sp))
  if (!is.matrix(whole)) {
    return(list(values = whole))
  }
  if (all(whole[row(whole) != col(whole)] == 0)) {
    return(list(values = diag(whole)))
  }
  # The parameters may be so far apart that the smaller penalty looks like the other's rounding.
  shape <- Reduce(`+`, lapply(penalties[used], function(s) s / max(abs(s))))
  axes <- eigen(shape, symmetric = TRUE)
  penalised <- axes$values > null_penalty_share * axes$values[1L]
  range <- axes$vectors[, penalised, drop = FALSE]
  within <- eigen(crossprod(range, whole %*% range), symmetric = TRUE)
  list(
    values = c(
      pmax(within$values, .Machine$double.eps * within$values[1L]), numeric(sum(!penalised))
    ),
    vectors = cbind(range %*% within$vectors, axes$vectors[, !penalised, drop = FALSE])
  )
}

# A model's smoothing parameters, named as mgcv names them.
smoothing_parameters <- function(smooths) {
  unlist(lapply(smooths, function(smooth) {
    suffixes <- if (length(smooth$sp) == 1L) "" else seq_along(smooth$sp)
    stats::setNames(smooth$sp, sprintf("%s%s", smooth$label, suffixes))
  }))
}
