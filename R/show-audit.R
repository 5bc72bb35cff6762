#' Methods for a subpopulation audit
#'
#' `print()` gives the estimate and, if a subpopulation was found, the columns in which it differs
#' most from the whole population. `plot()` draws the mean loss of the worst subpopulation against
#' its share of the population, with pointwise confidence limits, and marks the audited share. At a
#' share of 1 the curve equals the overall mean loss, and it is flat if the expected loss does not
#' depend on the columns.
#'
#' @param x A result of [lrisk_audit()].
#' @param digits A whole number: the significant digits to show.
#' @param ... Graphical parameters for `plot()`. Elsewhere it is ignored.
#' @return `tidy()` gives the audit's `profile` as a tibble, and `glance()` gives its estimates.
#' @seealso [lrisk_audit()] and `vignette("judging", package = "lrisk")`.
#' @name lrisk_audit_methods
NULL

# A printed profile has at most this many lines, for differences of at least this many standard
# deviations.
max_profile_lines <- 6L
least_printed_difference <- 0.25

#' @rdname lrisk_audit_methods
#' @export
print.lrisk_audit <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  writeLines(c(strwrap(paste0(
    "An audit of ", count_of(x$nobs, "row"), " by ", enumerate(sort(unique(x$profile$column))),
    ". The risk is ", describe_spectrum(x$spectrum, "expected losses"), ", given those columns."
  )), ""))
  figures <- c("mean_loss", "estimate", "std.error", "conf.low", "conf.high", "raw_risk")
  print(list2DF(unclass(x)[figures]), digits = digits, row.names = FALSE)
  test <- paste0(" (p-value ", format.pval(x$p.value, digits = 2L), ").")
  writeLines(c("", strwrap(if (x$found) {
    paste0("A subpopulation has a higher mean loss than the whole", test, " It differs most in:")
  } else {
    paste0("No subpopulation was found with a higher mean loss than the whole", test)
  })))
  if (x$found) {
    cat("\n")
    print(printed_profile(x$profile, digits), quote = FALSE, right = TRUE)
  }
  invisible(x)
}

printed_profile <- function(profile, digits) {
  is_level <- !is.na(profile$level)
  is_large <- ifelse(is_level, profile$difference, abs(profile$difference)) >=
    least_printed_difference
  shown <- if (any(is_large, na.rm = TRUE)) utils::head(which(is_large), max_profile_lines) else 1L
  cells <- lapply(shown, function(i) {
    values <- c(profile$worst[i], profile$all[i])
    if (is_level[i]) vapply(values, format_percent, "", 2L) else format(values, digits = digits)
  })
  column <- profile$column
  labels <- ifelse(is_level, paste(column, "=", profile$level), paste("mean", column))
  `dimnames<-`(do.call(rbind, cells), list(labels[shown], c("worst", "all")))
}

#' @rdname lrisk_audit_methods
#' @export
plot.lrisk_audit <- function(x, ...) {
  curve <- upgrade(x)$curve
  ends <- curve[c("conf.low", "conf.high")]
  draw_plot(curve$size, curve$estimate, list(...), list(
    type = "n", xlim = c(0, 1), ylim = range(ends, curve$estimate, finite = TRUE),
    xlab = "Share of the population", ylab = "Mean loss"
  ))
  draw_band(curve$size, curve$estimate, ends, tail_colour, discrete = FALSE)
  graphics::abline(h = x$mean_loss, col = mean_colour, lty = 2L)
  graphics::points(1 - superquantile_level(x$spectrum), x$estimate, pch = 19L, col = tail_colour)
  draw_legend(c("Worst subpopulation", "Everyone"), col = c(tail_colour, mean_colour), lty = 1:2)
  invisible(x)
}

#' @rdname lrisk_audit_methods
#' @exportS3Method generics::tidy
tidy.lrisk_audit <- function(x, ...) { # nolint: object_name_linter.
  check_foreign_dots(...)
  new_tibble(as.list(upgrade(x)$profile))
}

#' @rdname lrisk_audit_methods
#' @exportS3Method generics::glance
glance.lrisk_audit <- function(x, ...) { # nolint: object_name_linter.
  check_foreign_dots(...)
  fields <- c(
    "estimate", "std.error", "conf.low", "conf.high", "mean_loss", "raw_risk", "excess", "p.value",
    "nobs"
  )
  new_tibble(c(list(spectrum = format(x$spectrum)), unclass(upgrade(x))[fields]))
}
