#' Spectra: how much each rank weighs
#'
#' A spectrum is a density \eqn{s} on (0, 1) with distribution function \eqn{S}. The L-risk of
#' \eqn{n} losses, sorted upward, gives the \eqn{i}-th the weight \eqn{S(i/n) - S((i-1)/n)}.
#'
#' | Spectrum | \eqn{S(t)} | The L-risk is |
#' |---|---|---|
#' | `uniform()` | `t` | the mean |
#' | `superquantile(p)` | `max(t - p, 0) / (1 - p)` | the mean of the worst fraction `1 - p` |
#' | `extremile(r)` | `t^r` | the expected worst of `r` draws |
#' | `esrm(rho)` | `(exp(rho t) - 1) / (exp(rho) - 1)` | the exponential spectral risk measure |
#'
#' The superquantile is also called the conditional value at risk, or expected shortfall.
#' `mix_spectra()` gives the weighted mean of several spectra.
#'
#' @param p A number between 0 (the mean) and 1 (the maximum).
#' @param r A number of at least 1 (the mean).
#' @param rho A number of at least 0 (the mean).
#' @param ... For `mix_spectra()`, spectra or one list of them. Otherwise it must be empty.
#' @param weights A non-negative numeric vector with one value for each spectrum, scaled to sum
#'   to 1. `NULL` weighs them equally.
#' @return An object of class `lrisk_spectrum`.
#' @seealso [trimmed()], [custom_spectrum()], [spectrum_weights()], [plot.lrisk_spectrum()],
#'   [lrisk()]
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

#' The weights that a spectrum gives to sorted losses
#'
#' @param spectrum A [spectrum][spectra].
#' @param n A positive whole number: how many losses there are.
#' @return A numeric vector of `n` weights that sum to 1, from the smallest loss to the largest.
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
    extremile = , trimmed = parameter == 1, esrm = parameter < .Machine$double.eps, FALSE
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
  if (all(spectrum$kind %in% core_kinds)) {
    return(TRUE)
  }
  tables <- spectrum$tables[spectrum$kind == "custom" & spectrum$weight > 0]
  if (all(vapply(tables, `[[`, NA, "monotone"), spectrum$kind %in% c(core_kinds, "custom"))) {
    return(TRUE)
  }
  # Another part's rise may make up for a part's fall.
  edges <- check_points(unlist(lapply(tables, `[[`, "edges")))
  is_concave(edges, 1 - spectrum_cdf(spectrum, 1 - edges))
}

# The kinds of part that the C++ core evaluates itself.
core_kinds <- c("superquantile", "extremile", "esrm")

# The form that the C++ core takes: its own distinct parts, and one function for the weighted mass
# that the others put on the top fraction v.
spectrum_core <- function(spectrum) {
  spectrum <- unclass(spectrum)
  own <- spectrum$kind %in% core_kinds
  if (identical(own, TRUE)) {
    return(c(spectrum[c("kind", "parameter", "weight")], list(tail = NULL)))
  }
  parts <- which(own & spectrum$weight > 0)
  key <- sprintf("%s %a", spectrum$kind[parts], spectrum$parameter[parts])
  first <- !duplicated(key)
  weight <- vapply(key[first], function(k) sum(spectrum$weight[parts[key == k]]), 0)
  spectrum$weight[own] <- 0
  list(
    kind = spectrum$kind[parts[first]],
    parameter = spectrum$parameter[parts[first]],
    weight = unname(weight),
    tail = if (any(spectrum$weight > 0)) tail_function(spectrum)
  )
}

tail_function <- function(spectrum) {
  force(spectrum)
  function(v) {
    sum_parts(spectrum, function(kind, a, table) {
      if (kind == "custom") table_tail(table, v) else reversed_tail(kind, a, v)
    })
  }
}

spectrum_cdf <- function(spectrum, t) {
  sum_parts(spectrum, function(kind, a, table) part_cdf(kind, a, table, t))
}

part_cdf <- function(kind, a, table, t) {
  switch(kind,
    superquantile = if (a == 1) as.double(t >= 1) else pmax(t - a, 0) / (1 - a),
    extremile = t^a,
    esrm = exp(a * (t - 1)) * expm1(-a * t) / expm1(-a),
    custom = 1 - table_tail(table, 1 - t),
    1 - reversed_tail(kind, a, 1 - t)
  )
}

spectrum_density <- function(spectrum, t) {
  sum_parts(spectrum, function(kind, a, table) part_density(kind, a, table, t))
}

part_density <- function(kind, a, table, t) {
  switch(kind,
    superquantile = ifelse(t >= a, 1 / (1 - a), 0),
    extremile = a * t^(a - 1),
    esrm = -a * exp(a * (t - 1)) / expm1(-a),
    custom = table_density(table, 1 - t),
    trimmed = ifelse(t < a, 1 / a, 0),
    part_density(reversed_kinds[[kind]], a, table, 1 - t)
  )
}

sum_parts <- function(spectrum, part) {
  total <- 0
  for (i in which(spectrum$weight > 0)) {
    value <- part(spectrum$kind[i], spectrum$parameter[i], spectrum$tables[[i]])
    total <- total + spectrum$weight[i] * value
  }
  total
}

# p if the spectrum is one superquantile (0 for the mean), and NA otherwise.
superquantile_level <- function(spectrum) {
  core <- spectrum_core(spectrum)
  if (identical(core$kind, "superquantile") && is.null(core$tail)) core$parameter else NA_real_
}

# The spectrum's point masses, each between the top fractions `from` and `to`. In a table, one is a
# tiny cell that outweighs its neighbours by far.
spectrum_atoms <- function(spectrum) {
  maximum <- spectrum$kind == "superquantile" & spectrum$parameter == 1 & spectrum$weight > 0
  minimum <- spectrum$kind == "trimmed" & spectrum$parameter == 0 & spectrum$weight > 0
  end <- as.double(minimum)
  kept <- maximum | minimum
  atoms <- list2DF(list(from = end[kept], to = end[kept], mass = spectrum$weight[kept]))
  for (i in which(spectrum$kind == "custom")) {
    edges <- spectrum$tables[[i]]$edges
    mass <- spectrum$weight[i] * diff(spectrum$tables[[i]]$powers[[1L]])
    around <- c(0, mass[-length(mass)]) + c(mass[-1L], 0)
    cells <- which(diff(edges) <= end_width & mass > pmax(1e3 * around, 1e-9))
    found <- data.frame(from = edges[cells], to = edges[cells + 1L], mass = mass[cells])
    atoms <- rbind(atoms, found)
  }
  atoms
}

# The least and the greatest density. The greatest is Inf for a point mass or a pole.
spectrum_range <- function(spectrum) {
  custom <- spectrum$kind == "custom" & spectrum$weight > 0
  edges <- check_points(unlist(lapply(spectrum$tables[custom], `[[`, "edges")))
  # Nearer to the ends, a table's slope is mostly rounding.
  margin <- if (any(custom)) 2^-30 else 0
  v <- pmin(pmax(edges, margin), 1 - margin)
  density <- spectrum_density(spectrum, 1 - v)
  peak <- max(density)
  pole <- any(custom) && peak > 1.01 * max(density[abs(v - 0.5) < 0.5 - 2^-24])
  c(min(density), if (pole || nrow(spectrum_atoms(spectrum)) > 0L) Inf else peak)
}

is_mean <- function(spectrum) {
  isTRUE(superquantile_level(spectrum) == 0)
}
