#' Plot the convergence of fits
#'
#' Draws the suboptimality `(F - F*) / (F0 - F*)` of each iterate on a logarithmic axis, where `F`
#' is the objective, `F*` its optimum and `F0` the largest starting value among the fits.
#' `plot(fit, type = "trace")` does this for one fit.
#'
#' Unless it is given, `F*` is the lowest objective if one of the fits has converged. Otherwise it
#' is the best lower bound that their duality gaps give, and the curves are upper bounds. Values
#' below 1e-16 are drawn at 1e-16.
#'
#' @param ... Results of [lrisk_fit()] or [lrisk_minimize()] for one problem, or a list of them.
#'   Their names, or else their solvers, label the curves. Other named arguments are graphical
#'   parameters.
#' @param against A string: `"passes"`, `"seconds"` or `"iteration"`.
#' @param optimum A number, a converged fit of the same problem, or `NULL`.
#' @param legend A string: `"above"` the plot, or a position for [graphics::legend()]. `NULL` draws
#'   none.
#' @param x A result of [lrisk_minimize()].
#' @param type A string: `"trace"`.
#' @return Invisibly, a data frame of the traces, with the columns `fit` and `suboptimality` added.
#'   `plot()` returns `x`.
#' @seealso [solvers] and `vignette("solvers", package = "lrisk")`.
#' @examples
#' set.seed(1)
#' fits <- lapply(c("sgd", "lsvrg", "lsvrg_prox"), function(solver) {
#'   lrisk_fit(
#'     stations ~ ., quakes, superquantile(0.5),
#'     solver = solver, control = lrisk_control(tol = 0, max_iter = 30)
#'   )
#' })
#' lrisk_plot_trace(fits, optimum = lrisk_fit(stations ~ ., quakes, superquantile(0.5)))
#' @export
lrisk_plot_trace <- function(..., against = c("passes", "seconds", "iteration"), optimum = NULL,
                             legend = "above") {
  against <- check_choice(against, "against", c("passes", "seconds", "iteration"))
  given <- list(...)
  if (is.null(names(given))) names(given) <- character(length(given))
  is_data <- vapply(given, has_trace, NA) | !nzchar(names(given))
  parameters <- given[!is_data]
  known <- c(names(formals(graphics::plot.default)), graphical_parameters)
  if (!all(names(parameters) %in% known)) {
    abort_unknown(setdiff(names(parameters), known), c("against", "optimum", "legend"))
  }
  fits <- traced_fits(given[is_data])
  traces <- suboptimal_traces(fits, optimum)
  draw_traces(traces, against, legend, parameters)
  invisible(traces)
}

#' @rdname lrisk_plot_trace
#' @export
plot.lrisk_minimum <- function(x, type = "trace", ...) {
  check_choice(type, "type", "trace")
  plot_trace(x, list(...))
  invisible(x)
}

plot_trace <- function(fit, parameters, env) {
  do.call(lrisk_plot_trace, c(list(fit), parameters), quote = TRUE)
}

graphical_parameters <- c(
  "col", "lty", "lwd", "las", "bty", "cex", "cex.axis", "cex.lab", "cex.main", "font.main", "xaxt",
  "yaxt", "xaxs", "yaxs", "mgp", "tcl", "family"
)

has_trace <- function(x) {
  inherits(x, c("lrisk_fit", "lrisk_minimum"))
}

# A flat list of fits with distinct names.
traced_fits <- function(given) {
  fits <- do.call(c, lapply(given, function(x) if (is.object(x) || !is.list(x)) list(x) else x))
  wrong <- Position(Negate(has_trace), fits)
  if (length(fits) == 0L || !is.na(wrong)) {
    abort_argument(
      "Give results of lrisk_fit() or lrisk_minimize()",
      if (!is.na(wrong)) paste(", not", describe_value(fits[[wrong]])), "."
    )
  }
  labels <- vapply(fits, `[[`, "", "solver")
  labels[nzchar(names(fits))] <- names(fits)[nzchar(names(fits))]
  stats::setNames(fits, make.unique(labels, " "))
}

suboptimal_traces <- function(fits, optimum) {
  all <- c(fits, if (has_trace(optimum)) list(optimum))
  problems <- lapply(all, function(fit) {
    list(format(fit$spectrum), as.double(unlist(fit[c("nobs", "lambda", "l1_ratio", "smoothing")])))
  })
  lowest <- min(vapply(all, function(fit) min(fit$trace$objective, fit$objective), 0))
  bound <- max(vapply(all, function(fit) fit$objective - fit$gap * abs(fit$objective), 0))
  linear <- all(vapply(all, inherits, NA, "lrisk_fit"))
  if (length(unique(problems)) > 1L || (linear && bound - lowest > 1e-6 * abs(lowest) + 1e-12)) {
    abort_argument("The fits must share their data, loss, spectrum, penalty and smoothing.")
  }
  optimum <- if (!is.null(optimum) && !has_trace(optimum)) {
    check_number(optimum, "optimum")
  } else if (any(vapply(all, `[[`, NA, "converged"))) {
    lowest
  } else {
    min(bound, lowest)
  }
  start <- max(vapply(fits, function(fit) fit$trace$objective[1L], 0))
  traces <- do.call(rbind, unname(Map(cbind, fit = names(fits), lapply(fits, `[[`, "trace"))))
  traces$suboptimality <- (traces$objective - optimum) / if (start > optimum) start - optimum else 1
  traces
}

draw_traces <- function(traces, against, legend, parameters) {
  labels <- unique(traces$fit)
  y <- pmax(traces$suboptimality, 1e-16)
  colours <- c("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
  style <- list(col = colours, lty = c("solid", "42"), lwd = 2)
  style <- lapply(utils::modifyList(style, parameters)[names(style)], rep_len, length(labels))
  draw_plot(traces[[against]], y, parameters[setdiff(names(parameters), names(style))], list(
    type = "n", log = "y", ylab = "Suboptimality",
    xlab = c(passes = "Passes", seconds = "Seconds", iteration = "Iteration")[[against]]
  ))
  for (k in seq_along(labels)) {
    own <- traces$fit == labels[k]
    graphics::lines(
      traces[[against]][own], y[own],
      type = if (sum(own) > 1L) "l" else "p",
      col = style$col[k], lty = style$lty[k], lwd = style$lwd[k]
    )
  }
  if (identical(legend, "above")) {
    do.call(draw_legend, c(list(labels), style))
  } else if (!is.null(legend)) {
    do.call(draw_at_each_size, c(list(graphics::legend, legend, legend = labels, bty = "n"), style))
  }
}
