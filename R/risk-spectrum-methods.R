#' Print and plot a spectrum
#'
#' @param x A [spectrum][spectra].
#' @param type A string: `"density"` draws the weight of each rank relative to equal weights, and
#'   `"cdf"` draws the cumulative weight. A dotted line marks the uniform spectrum, and an arrow
#'   marks a point mass on the largest loss.
#' @param add A logical value: draw on the current plot?
#' @param ... For `plot()`, graphical parameters. Otherwise unused.
#' @return `format()` gives a string. `print()` and `plot()` return `x` invisibly.
#' @seealso [spectra], [spectrum_weights()] and `vignette("consistency", package = "lrisk")`.
#' @examples
#' format(esrm(2))
#' plot(superquantile(0.8))
#' plot(extremile(3), add = TRUE, col = "firebrick")
#' @export
plot.lrisk_spectrum <- function(x, type = c("density", "cdf"), add = FALSE, ...) {
  density <- check_choice(type, "type", c("density", "cdf")) == "density"
  levels <- x$parameter[x$kind %in% c("superquantile", "trimmed") & x$weight > 0]
  jumps <- levels[levels > 0 & levels < 1]
  t <- sort(c(seq_len(999L) / 1000, 1e-4, 1 - 1e-4, jumps, jumps * (1 - 1e-12), (1 + jumps) / 2))
  if (!density) t <- c(0, t, 1)
  height <- if (density) spectrum_density(x, t) else spectrum_cdf(x, t)
  if (check_flag(add, "add")) {
    graphics::lines(t, height, ...)
  } else {
    draw_plot(t, height, list(...), list(
      type = "l", main = format(x), xlim = c(0, 1), ylim = c(0, max(height, 1)),
      xlab = "Rank of the loss, as a fraction",
      ylab = if (density) "Weight relative to the mean" else "Cumulative weight"
    ))
    graphics::lines(0:1, c(as.double(density), 1), lty = 3, col = "grey50")
  }
  if (density && any(levels == 1)) graphics::arrows(1, 0, 1, max(height, 1), length = 0.1)
  invisible(x)
}

#' @rdname plot.lrisk_spectrum
#' @export
format.lrisk_spectrum <- function(x, ...) {
  x$label
}

#' @rdname plot.lrisk_spectrum
#' @export
print.lrisk_spectrum <- function(x, ...) {
  writeLines(strwrap(paste0("Spectrum ", format(x), ": ", describe_spectrum(x)), exdent = 2L))
  invisible(x)
}

# The L-risk in words.
describe_spectrum <- function(spectrum, losses = "losses") {
  if (is_falling(spectrum)) {
    return(describe_falling(spectrum, losses))
  }
  core <- spectrum_core(spectrum)
  kind <- if (length(core$kind) == 1L && is.null(core$tail)) core$kind else "other"
  a <- core$parameter
  if (kind == "extremile" && a == round(a)) {
    paste("the expected worst of", format_count(a), losses, "drawn at random")
  } else if (kind != "superquantile") {
    share <- format_percent(1 - spectrum_cdf(spectrum, 0.9), 3L)
    paste("a weighted mean of the", losses, "that puts", share, "of the weight on the worst 10%")
  } else if (a == 0) {
    paste("the mean of the", losses)
  } else if (a == 1) {
    paste("the largest of the", losses)
  } else {
    paste("the mean of the worst", format_percent(1 - a), "of", losses)
  }
}

# The `kind` and the `levels` of spectra that differ in their parameter alone; otherwise NULL.
spectrum_family <- function(spectra) {
  if (any(lengths(lapply(spectra, `[[`, "kind")) > 1L)) {
    return(NULL)
  }
  flat <- vapply(spectra, is_mean, NA)
  kind <- unique(vapply(spectra[!flat], `[[`, "", "kind"))
  if (length(kind) == 1L && kind != "custom") {
    levels <- unname(vapply(spectra, `[[`, 0, "parameter"))
    of_mean <- as.double(kind %in% c("extremile", "proportional_hazard"))
    list(kind = kind, levels = replace(levels, flat, of_mean))
  }
}

# The call that makes a built-in spectrum. Any other stands for itself.
spectrum_call <- function(spectrum) {
  if (length(spectrum$kind) > 1L || !spectrum$kind %in% c(core_kinds, unbounded_kinds, "trimmed")) {
    spectrum
  } else if (is_mean(spectrum)) {
    quote(uniform())
  } else {
    call(spectrum$kind, spectrum$parameter)
  }
}
