#' Print a fit
#'
#' Describes the objective in words, and shows the coefficients, the risk and the duality gap. Under
#' the squared loss, the risk is that of half the squared residuals.
#'
#' @param x A fit from [lrisk_fit()] or [lrisk_fit_xy()].
#' @param digits A whole number: the significant digits to show.
#' @param ... Ignored.
#' @return `x`, invisibly.
#' @seealso [summary.lrisk_fit()], and `vignette("lrisk", package = "lrisk")` for how to read the
#'   output.
#' @examples
#' print(lrisk_fit(dist ~ speed, cars), digits = 3)
#' @export
print.lrisk_fit <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  fit <- upgrade(x)
  print_heading(fit$call, describe_objective(fit))
  print_coefficients(fit, digits)
  cat("\n")
  writeLines(strwrap(c(
    describe_result(fit, digits), describe_binding(fit$binding, digits), describe_fixed_groups(fit),
    describe_cautions(fit)
  )))
  invisible(x)
}

print_heading <- function(call, objective) {
  writeLines(c("Call:", format_call(call), "", strwrap(objective), "", "Coefficients:"))
}

# do.call() puts whole data sets in a call.
format_call <- function(call) {
  for (i in seq_along(call)[-1L]) {
    value <- call[[i]]
    if (inherits(value, c("lrisk_spectrum", "lrisk_loss"))) {
      call[[i]] <- as.name(format(value))
    } else if (!is.language(value) && (is.recursive(value) || length(value) > 10L)) {
      call[[i]] <- placeholder(value)
    }
  }
  deparse(call, nlines = 10L)
}

print_grid_heading <- function(call, description) {
  writeLines(c("Call:", format_call(call), "", strwrap(description), ""))
}
