#' The influence of each row on a mean under risk weights
#'
#' The weights follow the ranks of the losses, so a row also moves the weights of the others.
#'
#' @param x A numeric matrix.
#' @param losses,masses,q Numeric vectors: the rows' losses, masses and risk weights.
#' @param spectrum The spectrum that gave `q`.
#' @param ties A whole number: how many losses a fit has made tie with another.
#' @return A matrix like `x`: each row's share of the error of `q %*% x`, to first order.
#' @noRd
ranked_influence <- function(x, losses, masses, q, spectrum, ties = ncol(x)) {
  work <- list(
    columns = plain_columns(x, lrisk_control()), ridge = numeric(ties),
    settings = list(spectrum = spectrum, smoothing = 0),
    tail_units = tail_size(spectrum, round(effective_rows(masses)))
  )
  units <- list(losses = losses - min(losses), masses = masses, weights = q, frequencies = NULL)
  rows <- matrix_vectors(x, work$columns$control)
  scores <- rank_parts(rows, masses, q, rank_units(units, work, all = TRUE), work)$scores
  vector_products(scores, diag(ncol(x)))
}
