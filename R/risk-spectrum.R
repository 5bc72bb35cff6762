#' Spectra of spectral risk measures
#'
#' A spectrum says how much weight each rank of the losses receives. It is a probability density
#' \eqn{s} on (0, 1), with distribution function \eqn{S}. The L-risk of \eqn{n} losses is the
#' weighted sum of their order statistics in which the \eqn{i}-th smallest has the weight
#' \eqn{\sigma_i = S(i/n) - S((i-1)/n)}{sigma[i] = S(i/n) - S((i-1)/n)}.
#'
#' | Spectrum | \eqn{S(t)} | The L-risk is |
#' |---|---|---|
#' | `uniform()` | `t` | the mean |
#' | `superquantile(p)` | `max(t - p, 0) / (1 - p)` | the mean of the worst fraction `1 - p` |
#' | `extremile(r)` | `t^r` | the expected maximum of `r` independent draws |
#' | `esrm(rho)` | `(exp(rho t) - 1) / (exp(rho) - 1)` | the exponential spectral risk measure |
#'
#' The superquantile is also called the conditional value at risk (CVaR), the tail value at risk
#' (TVaR) or the expected shortfall. `mix_spectra()` gives the weighted mean of several spectra.
#' [wang()] and [proportional_hazard()] are the spectra of distortion risk measures.
#'
#' All of these densities are *non-decreasing*, which makes the L-risk convex and coherent. A
#' spectrum is more *risk-averse* the more weight it puts on the largest losses, that is, the larger
#' its `p`, `r` or `rho`.
#'
#' @param p A number between 0 (the mean) and 1 (the maximum).
#' @param r A number of at least 1 (the mean).
#' @param rho A number of at least 0 (the mean).
#' @param ... For `mix_spectra()`, spectra or one list of them. Otherwise it must be empty.
#' @param weights A non-negative numeric vector with one value for each spectrum, scaled to sum
#'   to 1. `NULL` weighs them equally.
#' @return An object of class `lrisk_spectrum`.
#' @seealso [lrisk()] and [lrisk_fit()] use a spectrum, [spectrum_weights()] and
#'   [plot.lrisk_spectrum()] show one, and [trimmed()] and [custom_spectrum()] make others.
#'   `vignette("lrisk", package = "lrisk")` has advice on choosing one.
#' @concept spectral risk measure
#' @concept TVaR
#' @examples
#' superquantile(0.9)
#' spectrum_weights(extremile(2), 4)
#' mix_spectra(uniform(), superquantile(0.95), weights = c(3, 1))
#' @concept CVaR
#' @concept conditional value at risk
#' @concept expected shortfall
#' @name spectra
NULL

#' @rdname spectra
#' @export
uniform <- function() {
  new_spectrum("superquantile", 0, label = "uniform()")
}

#' @rdname spectra
#' @export
superquantile <- function(p = 0.9, ...) {
  check_not_data(list(p, ...), "superquantile", "0.9")
  check_dots_empty(...)
  if (is_number(p) && p > 1 && p <= 100) {
    abort_argument(
      "`p` is a fraction between 0 and 1, not a percentage. Did you mean superquantile(", p / 100,
      ")?"
    )
  }
  builtin_spectrum("superquantile", check_number(p, "p", 0, 1))
}

#' @rdname spectra
#' @export
extremile <- function(r = 2, ...) {
  check_not_data(list(r, ...), "extremile", "2")
  check_dots_empty(...)
  builtin_spectrum("extremile", check_number(r, "r", 1))
}

#' @rdname spectra
#' @export
esrm <- function(rho = 1, ...) {
  check_not_data(list(rho, ...), "esrm", "1")
  check_dots_empty(...)
  builtin_spectrum("esrm", check_number(rho, "rho", 0))
}

#' @rdname spectra
#' @export
mix_spectra <- function(..., weights = NULL) {
  spectra <- list(...)
  if (length(spectra) == 1L && identical(class(spectra[[1L]]), "list")) spectra <- spectra[[1L]]
  if (length(spectra) == 0L) abort_argument("mix_spectra() needs at least one spectrum.")
  valid <- vapply(spectra, inherits, NA, "lrisk_spectrum")
  if (!all(valid)) {
    if (any(nzchar(names(spectra)[!valid]))) abort_unknown(names(spectra)[!valid], "weights")
    abort_argument(
      "mix_spectra() takes spectra, not ", describe_value(spectra[!valid][[1L]]),
      ". Pass their shares as `weights = `."
    )
  }
  weights <- mixture_weights(labelled_vector(weights, "weights"), spectra)
  spectra <- unname(spectra)
  gather <- function(field) do.call(c, lapply(spectra, `[[`, field))
  labels <- gather("label")
  nested <- lengths(lapply(spectra, `[[`, "kind")) > 1L
  labels[nested] <- paste0("(", labels[nested], ")")
  new_spectrum(
    gather("kind"), gather("parameter"),
    weight = unlist(Map(function(spectrum, share) share * spectrum$weight, spectra, weights)),
    tables = gather("tables"),
    label = paste(signif(weights, 3L), "*", labels, collapse = " + ")
  )
}

mixture_weights <- function(weights, spectra) {
  n <- length(spectra)
  if (is.null(weights)) weights <- rep(1, n)
  valid <- is.numeric(weights) && length(weights) == n && all(is.finite(weights), weights >= 0)
  if (!valid || sum(weights) == 0) {
    abort_argument(
      "`weights` must be ", count_of(n, "non-negative number"), ", one for each spectrum, and not ",
      "all zero."
    )
  }
  places <- label_order(names(weights), names(spectra), "spectrum", "weights", n)
  as.double(weights / sum(weights))[places]
}

#' The weights that a spectrum gives to the order statistics
#'
#' @param spectrum A [spectrum][spectra].
#' @param n A positive whole number: how many losses there are.
#' @return A numeric vector of `n` weights that sum to 1, from the smallest loss to the largest.
#' @seealso [spectra] defines the weights, and [lrisk_weights()] gives them in the order of a
#'   sample. `vignette("lrisk", package = "lrisk")` compares them between spectra.
#' @examples
#' spectrum_weights(superquantile(0.75), 6)
#' @export
spectrum_weights <- function(spectrum, n) {
  core <- spectrum_core(check_spectrum(spectrum))
  n <- check_count(n, "n")
  check_memory(8 * n, paste("There would be", count_of(n, "weight")), "Use a smaller `n`.")
  core_spectrum_weights(core, n)
}

# Every spectrum is a mixture, held as plain data with one element of each field per part. `tables`
# holds NULL for a built-in part.
new_spectrum <- function(kind, parameter, weight = 1, tables = list(NULL), label) {
  spectrum <- list(
    kind = kind, parameter = parameter, weight = weight, tables = tables, label = label
  )
  class(spectrum) <- "lrisk_spectrum"
  spectrum
}

builtin_spectrum <- function(kind, parameter) {
  label <- sprintf("%s(%.15g)", kind, parameter)
  flat <- switch(kind,
    extremile = , trimmed = , proportional_hazard = parameter == 1,
    esrm = , wang = parameter < .Machine$double.eps,
    FALSE
  )
  if (flat) {
    new_spectrum("superquantile", 0, label = label)
  } else {
    new_spectrum(kind, parameter, label = label)
  }
}

check_not_data <- function(arguments, kind, example) {
  x <- Find(function(x) length(x) > 1L || is.data.frame(x), arguments)
  if (!is.null(x)) {
    abort_argument(
      kind, "() takes one number and describes a risk; it was given ", describe_value(x),
      ". For the ", kind, " of data `x`, call lrisk(x, ", kind, "(", example, "))."
    )
  }
}

# `convex_for` names the use, if any, that needs the L-risk to be convex.
check_spectrum <- function(spectrum, convex_for = NULL, name = "spectrum") {
  if (!inherits(spectrum, "lrisk_spectrum")) {
    abort_argument(
      "`", name, "` must be a spectrum such as superquantile(",
      suggested_level(spectrum),
      "), extremile(2) or uniform(), not ", describe_value(spectrum), "."
    )
  }
  if (!is.null(convex_for) && !spectrum_is_monotone(spectrum)) {
    abort_argument(
      convex_for, " needs a spectrum whose density never decreases, or the risk is not convex. ",
      "Use one under which a larger loss never weighs less."
    )
  }
  spectrum
}

# The level that a number in the place of a spectrum stands for. One near 0 is the tail's share.
suggested_level <- function(x) {
  if (!is_number(x) || x < 0 || x > 100) {
    return(0.9)
  }
  if (x > 1) x <- x / 100
  if (x > 0 && x < 0.5) 1 - x else x
}

spectrum_is_monotone <- function(spectrum) {
  rising <- c(core_kinds, unbounded_kinds)
  if (all(spectrum$kind %in% rising)) {
    return(TRUE)
  }
  tables <- spectrum$tables[spectrum$kind == "custom" & spectrum$weight > 0]
  if (all(vapply(tables, `[[`, NA, "monotone"), spectrum$kind %in% c(rising, "custom"))) {
    return(TRUE)
  }
  # Another part's rise may make up for a part's fall.
  edges <- check_points(unlist(lapply(tables, `[[`, "edges")))
  is_concave(edges, 1 - spectrum_cdf(spectrum, 1 - edges))
}
