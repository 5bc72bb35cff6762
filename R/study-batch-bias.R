#' The bias of the L-risk of a minibatch
#'
#' The L-risk of `m` values drawn from `x` without replacement is on average below the L-risk of all
#' `n` values, which is why minibatch stochastic gradient methods do not converge to the optimum.
#' The expectation is itself a weighted sum of the order statistics of `x`, with hypergeometric
#' weights, so it is computed exactly. Each batch size takes time of order
#' \eqn{n \sqrt{m}}{n * sqrt(m)}.
#'
#' The result also has the bound of Mehta et al. (2023) on the resulting optimisation error.
#' `vignette("consistency", package = "lrisk")` gives both formulas.
#'
#' @param x A numeric vector of finite values.
#' @param spectrum A [spectrum][spectra].
#' @param batch_size A numeric vector of sizes from 1 to `length(x)`. They are rounded.
#' @return A list of class `lrisk_batch_bias`, with [print, plot and data frame
#'   methods][lrisk_study_methods]:
#'   * `table`: for each `batch_size`, the `expected` L-risk of a batch, its `bias` (`expected`
#'     minus `risk`) and the `bound`, which is `NA` for an unbounded spectrum.
#'   * `risk`: the L-risk of `x`.
#' @inherit lrisk_consistency references
#' @seealso [solvers] and [lrisk_consistency()].
#' @examples
#' study <- lrisk_batch_bias(rivers, superquantile(0.9), batch_size = 2^(0:7))
#' study
#' plot(study)
#' @export
lrisk_batch_bias <- function(x, spectrum, batch_size) {
  risk <- lrisk(x, spectrum)
  x <- sort(as_numbers(x, "x"))
  n <- length(x)
  m <- check_sizes(batch_size, "batch_size", 1L, n)
  top_weights <- function(size) c(0, cumsum(rev(spectrum_weights(spectrum, size))))
  # An L-risk is the least value plus each gap times the weight on the values above it.
  gaps <- rev(diff(x))
  whole <- top_weights(n)[-c(1L, n + 1L)]
  bias <- vapply(m, function(size) {
    sum(gaps * (core_batch_weights(top_weights(size), n) - whole))
  }, 0)
  distance <- max(abs(spectrum_range(spectrum) - 1))
  if (distance == 0) bias[] <- 0
  bound <- 2 * sqrt(2) * distance * max(abs(x)) * sqrt((n - m) / (m * max(n - 1, 1)))
  table <- data.frame(
    batch_size = m, expected = risk + bias, bias = bias,
    bound = replace(bound, !is.finite(bound), NA)
  )
  new_study("lrisk_batch_bias", table = table, risk = risk, n = n, spectrum = spectrum)
}

#' @rdname lrisk_study_methods
#' @export
print.lrisk_batch_bias <- function(x, digits = 3L, ...) {
  writeLines(c(strwrap(paste0(
    "The expected ", format(x$spectrum), " risk of a minibatch, against ",
    format(x$risk, digits = digits + 2L), " for all ", count_of(x$n, "value"), "."
  )), ""))
  print(x$table, digits = digits, row.names = FALSE)
  invisible(x)
}

#' @rdname lrisk_study_methods
#' @export
plot.lrisk_batch_bias <- function(x, ...) {
  table <- x$table[x$table$bias != 0, ]
  logarithmic <- nrow(table) > 0L
  if (!logarithmic) table <- x$table
  draw_plot(table$batch_size, abs(table$bias), list(...), list(
    type = "b", pch = 19, log = if (logarithmic) "xy" else "x", main = format(x$spectrum),
    ylim = range(abs(table$bias), table$bound, finite = TRUE), xlab = "Batch size",
    ylab = "Size of the bias"
  ))
  if (!anyNA(table$bound)) {
    graphics::lines(table$batch_size, table$bound, lty = 2L, col = guide_colour)
    draw_legend("Bound", lty = 2L, col = guide_colour)
  }
  invisible(x)
}
