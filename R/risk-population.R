#' The spectral risk measure of a distribution
#'
#' Integrates a quantile function \eqn{Q} against a spectrum \eqn{s}, giving
#' \eqn{\int_0^1 s(t) Q(t) dt}{the integral of s(t) Q(t) over (0, 1)}. This is the limit of
#' [lrisk()] as the sample grows.
#'
#' `quantile` may have steps. It is evaluated to within \eqn{2^{-44}}{2^-44} of 0 and of 1, and the
#' remainder of each tail is extrapolated as a power law. A warning of class `lrisk_inaccurate` is
#' given if that extrapolation makes the result uncertain by more than a relative 1e-6.
#'
#' @param quantile A vectorised, non-decreasing function of `t` in (0, 1), such as [qnorm()].
#' @param spectrum A [spectrum][spectra].
#' @param ... Named arguments for `quantile`, such as `df = 5`.
#' @return A number. If the integral diverges it is `Inf`, `-Inf` or (at both ends) `NaN`, with a
#'   warning of class `lrisk_divergent`.
#' @seealso [lrisk_ci()], [lrisk_consistency()] and `vignette("consistency", package = "lrisk")`.
#' @examples
#' lrisk_population(qnorm, superquantile(0.9))
#' dnorm(qnorm(0.9)) / 0.1
#'
#' lrisk_population(qt, extremile(2), df = 5)
#' @export
lrisk_population <- function(quantile, spectrum, ...) {
  result <- population_risk(checked_quantile(quantile, list(...)), check_spectrum(spectrum))
  if (!is.finite(result$value)) {
    warn(divergence_message, "lrisk_divergent")
  } else if (result$error > 1e-6) {
    warn(
      paste0(
        "The integral may be off by a relative ", format(result$error, digits = 1L), ", or may ",
        "diverge slowly: much of it lies further out in the tail than `quantile` can be evaluated."
      ),
      "lrisk_inaccurate"
    )
  }
  result$value
}

divergence_message <- paste(
  "The integral diverges: the distribution's tail is too heavy for this spectrum,",
  "so the L-risk is not finite."
)

# The user's quantile function as a function of t alone, after a check of its shape.
checked_quantile <- function(quantile, arguments) {
  if (!is.function(quantile)) {
    abort_argument(
      "`quantile` must be a quantile function such as qnorm, not ", describe_value(quantile),
      ". For a sample, use lrisk() or lrisk_ci()."
    )
  }
  known <- names(formals(quantile))
  unknown <- setdiff(names(arguments), c(known, ""))
  if (length(unknown) > 0L && !"..." %in% known) abort_unknown(unknown, c("spectrum", known[-1L]))
  bound <- bind_arguments(quantile, arguments)
  values <- checked_function(bound, "quantile")(999:1 / 1000)
  if (min(diff(values)) < -1e-8 * max(abs(values))) {
    abort_argument("`quantile` must be non-decreasing, as qnorm is. Is it a density or a sampler?")
  }
  bound
}

bind_arguments <- function(f, arguments) {
  force(f)
  force(arguments)
  function(t) do.call(f, c(list(t), arguments), quote = TRUE)
}

# The integral and its relative error. `v` is the top fraction, 1 - t.
population_risk <- function(quantile, spectrum) {
  from_top <- checked_function(quantile, "quantile")
  atoms <- spectrum_atoms(spectrum)
  integrand <- function(v) {
    v <- as.vector(v)
    value <- spectrum_density(spectrum, 1 - v)
    for (i in seq_len(nrow(atoms))) value[v >= atoms$from[i] & v < atoms$to[i]] <- 0
    weighted <- value > 0
    if (any(weighted)) value[weighted] <- value[weighted] * from_top(v[weighted])
    value
  }
  result <- apply_rule(quadrature_rule(integrand))
  if (nrow(atoms) > 0L) {
    t <- ifelse(atoms$from == 0, 1, ifelse(atoms$to == 1, 0, 1 - atoms$to))
    result$value <- result$value + sum(atoms$mass * quantile(t))
  }
  result
}

# Boole's rule on cells fitted to f, and f at distances 2^-44, 2^-42 and 2^-40 from each end.
# integrate() cannot serve: its nodes are rounded next to 1, and it misses steps.
quadrature_rule <- function(f) {
  cells <- interpolate_cells(f, function(values, width, scale) {
    pmax(1e-9 * rowMeans(abs(values)), 1e-13 * scale / width)
  })
  distances <- end_width * c(1, 4, 16)
  list(
    values = cells$first + cells$rises %*% t(outer(0:4 / 4, 1:4, `^`)),
    weights = outer(cells$width, c(7, 32, 12, 32, 7) / 90),
    ends = list(f(distances), f(1 - distances))
  )
}

# The integral of transform(f), and its error relative to the integral of the absolute value.
apply_rule <- function(rule, transform = identity) {
  terms <- rule$weights * transform(rule$values)
  size <- sum(abs(terms))
  ends <- vapply(rule$ends, function(values) end_integrals(transform(values), size), numeric(2L))
  list(
    value = sum(terms, ends[1L, ]),
    error = sum(abs(ends[1L, ] - ends[2L, ])) / max(size, .Machine$double.xmin)
  )
}

# Two estimates of an end cell's integral, from the power law through each pair of values.
end_integrals <- function(values, size) {
  flat <- end_width * values[1L]
  if (!isTRUE(abs(flat) > 1e-11 * size && all(values * sign(flat) > 0))) {
    return(c(flat, flat))
  }
  powers <- log(values[1:2] / values[2:3], 4)
  flat / ifelse(powers > 1 - 1e-6, 0, 1 - powers)
}
