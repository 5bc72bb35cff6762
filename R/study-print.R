#' Print, plot and tidy a simulation study
#'
#' `print()` shows each performance measure with its Monte Carlo standard error. It rounds the
#' values and omits uninformative columns, while `tidy()` and `as.data.frame()` give the whole
#' table.
#'
#' `plot()` draws a panel for each generator and term, with a curve for each estimator. The bars
#' extend two Monte Carlo standard errors to each side.
#'
#' | `type` | Shows |
#' |---|---|
#' | `"mse"`, `"variance"`, `"width"`, `"excess_risk"` | that measure against n, on log scales |
#' | `"bias"`, `"coverage"`, `"se_ratio"`, `"rejection"` | that measure against n, and its target |
#' | `"qq"` | a normal Q-Q plot of the errors, divided by their standard deviation |
#'
#' With several estimators, `"qq"` shows only the largest of the sizes `n`. Plots of the error also
#' show the asymptotic variance divided by n and the theoretical bound, if those are known, and
#' otherwise a line of slope -1. A study from [lrisk_fit_consistency()] shows its sums over the
#' coefficients, if it has them and no `term` is chosen.
#'
#' @param x The result of [lrisk_study()], [lrisk_consistency()], [lrisk_fit_consistency()] or
#'   [lrisk_batch_bias()].
#' @param digits A whole number: the significant digits to show.
#' @param type A string: what to draw.
#' @param design,estimator,term,n Vectors of the values to draw, or `NULL` for all.
#' @param row.names,optional,... For `plot()`, graphical parameters. Otherwise ignored.
#' @return `as.data.frame()` gives the study's table, and `tidy()` the same as a tibble. `print()`
#'   and `plot()` return `x` invisibly.
#' @seealso [lrisk_study()] and `vignette("consistency", package = "lrisk")`.
#' @examples
#' study <- lrisk_study(
#'   list(normal = rnorm, t3 = function(n) rt(n, 3)), list(mean = mean, median = median),
#'   n = c(10, 40, 160), reps = 200, truth = 0
#' )
#' as.data.frame(study)[c("design", "estimator", "n", "mse", "rate")]
#' plot(study)
#' plot(study, type = "qq", n = 10)
#' @name lrisk_study_methods
NULL

# nolint start: object_name_linter.

#' @rdname lrisk_study_methods
#' @export
as.data.frame.lrisk_study <- function(x, row.names = NULL, optional = FALSE, ...) {
  upgrade(x)$table
}

#' @rdname lrisk_study_methods
#' @exportS3Method generics::tidy
tidy.lrisk_study <- function(x, ...) {
  check_foreign_dots(...)
  new_tibble(as.list(upgrade(x)$table))
}

# nolint end

#' @rdname lrisk_study_methods
#' @export
print.lrisk_study <- function(x, digits = 3L, ...) {
  x <- upgrade(x)
  heading <- paste0(
    "A simulation study of ", enumerate(unique(x$table$estimator)), ". ",
    if (!is.null(x$reference_n)) {
      paste0(
        "Where no truth was given, it is the estimator's own value on a sample of ",
        format_count(x$reference_n), "."
      )
    }
  )
  blocks <- list(
    c("truth", "bias", "variance", "mse", "failures"),
    c("coverage", "width", "se_ratio", "rejection", "no_interval")
  )
  print_study(x, heading, c("Estimates", interval_title(x)), blocks, digits)
}

#' @export
print.lrisk_consistency <- function(x, digits = 3L, ...) {
  x <- upgrade(x)
  heading <- if (length(x$truth) > 1L) {
    "The L-risk of a sample, against that of its distribution."
  } else {
    paste0(
      "The ", x$table$spectrum[1L], " risk of a sample, against its population value ",
      format(x$truth, digits = digits + 2L), "."
    )
  }
  bound <- if (anyNA(x$moment)) {
    paste(
      "There is no bound", if (!all(is.na(x$moment))) "for some,", "since it needs independent",
      "draws, a bounded spectrum and a finite moment of order above 2."
    )
  } else if (length(x$moment) == 1L) {
    paste0("The bound on the mse uses the moment of order ", x$moment, ".")
  }
  blocks <- list(
    c("bias", "mse", "bound", "n_variance", "asymptotic_variance", "failures"),
    c("coverage", "width", "se_ratio", "no_interval")
  )
  print_study(x, paste(heading, bound), c("Estimates", interval_title(x)), blocks, digits)
}

#' @export
print.lrisk_fit_consistency <- function(x, digits = 3L, ...) {
  x <- upgrade(x)
  spectra <- unique(x$table$estimator)
  heading <- paste0(
    "The ", if (length(spectra) == 1L) paste0(spectra, " "), "fit to a sample, against the ",
    "population minimiser. The mse and the variances are summed over the coefficients, and the ",
    "coverage of ", format_percent(x$level), " intervals is averaged over them."
  )
  columns <- c("mse", "excess_risk", "coverage", "n_variance", "asymptotic_variance")
  print_study(x, heading, NULL, list(columns), digits)
}

interval_title <- function(study) {
  paste(format_percent(study$level), "intervals")
}

#' Print a study's table in blocks, then its rates and what went wrong
#'
#' @param study A list of class `lrisk_study`.
#' @param heading A string.
#' @param titles `NULL`, or a character vector: the title of each block.
#' @param blocks A list with the names of each block's columns. The first is on the estimates, and
#'   any other on the intervals.
#' @param digits A whole number: the significant digits to show.
#' @return `study`, invisibly.
#' @noRd
print_study <- function(study, heading, titles, blocks, digits) {
  digits <- check_count(digits, "digits")
  table <- study$table
  estimates <- distinct_estimates(table)
  keys <- function(table) varying_keys(table, c("design", "estimator", "term"))
  writeLines(strwrap(heading))
  print_figures(estimates, titles[1L], c(keys(estimates), "n"), blocks[[1L]], digits)
  if (length(blocks) > 1L) {
    is_known <- rowSums(!is.na(table[c("coverage", "width", "se_ratio")])) > 0L
    has_intervals <- stats::ave(is_known, curve_numbers(table), FUN = any)
    print_figures(table[has_intervals, ], titles[2L], c(keys(table), "n"), blocks[[2L]], digits)
  }
  rates <- estimates[!duplicated(curve_numbers(estimates)), ]
  if (nrow(rates) > 1L) {
    print_figures(rates, "Slope of log mse on log n", keys(rates), "rate", digits)
  }
  writeLines(c("", strwrap(c(
    paste(
      "In brackets: Monte Carlo standard errors, from", format_count(study$reps),
      "replicates of each size."
    ),
    if (nrow(rates) == 1L && !is.na(rates$rate)) {
      sprintf("Slope of log mse on log n: %.2f (%.2f).", rates$rate, rates$rate_se)
    },
    if (inherits(study, "lrisk_consistency") && all(is.na(table$coverage))) {
      "There is no coverage, since lrisk_ci() gives no interval for so few values in the tail."
    },
    describe_failures(study$failures, study$total), describe_warnings(study$warnings)
  ))))
  invisible(study)
}

# The methods of lrisk_consistency() share their estimates. This keeps one line for each spectrum.
distinct_estimates <- function(table) {
  if (is.null(table[["method"]])) {
    return(table)
  }
  table$estimator <- table$spectrum
  table[table$method %in% table$method[1L], names(table) != "method"]
}

# The `columns` of `table` that have something to say, after its `keys`.
print_figures <- function(table, title, keys, columns, digits) {
  is_empty <- function(name) {
    all(table[[name]] %in% c(NA, if (name %in% c("failures", "no_interval")) 0))
  }
  columns <- Filter(Negate(is_empty), columns)
  if (length(columns) == 0L) {
    return()
  }
  table <- table[order(curve_numbers(table)), ]
  keys <- lapply(table[keys], as.character)
  figures <- lapply(stats::setNames(nm = columns), function(name) {
    se <- table[[paste0(name, "_se")]]
    format_with_error(table[[name]], if (is.null(se)) NA else se, digits)
  })
  writeLines(c("", if (!is.null(title)) paste0(title, ":")))
  print_with_keys(keys, figures)
}

# Prints lists of text columns. Figures that do not fit the line go below, after the keys again.
print_with_keys <- function(keys, figures) {
  widths <- function(columns) {
    pmax(nchar(names(columns)), vapply(columns, function(x) max(nchar(x, keepNA = FALSE)), 0L)) + 1L
  }
  room <- getOption("width") - sum(widths(keys))
  while (length(figures) > 0L) {
    fitting <- seq_len(max(sum(cumsum(widths(figures)) < room), 1L))
    print(list2DF(c(keys, figures[fitting])), row.names = FALSE)
    figures <- figures[-fitting]
    if (length(figures) > 0L) writeLines("")
  }
}

# Past this many places on either side of the point, a figure is written with an exponent.
max_fixed_places <- 7L

# Each value and its error, to the place at which the error has `digits` - 1 significant digits.
format_with_error <- function(values, errors, digits) {
  unlist(Map(function(value, error) {
    if (!isTRUE(error > 0 && is.finite(error))) {
      return(format(value, digits = digits))
    }
    places <- max(digits - 1L, 1L) - 1L - floor(log10(error))
    text <- function(x) {
      if (abs(places) > max_fixed_places) {
        format(round(x, places), digits = 15L, scientific = TRUE)
      } else {
        formatC(round(x, places), format = "f", digits = max(places, 0))
      }
    }
    paste0(text(value), " (", text(error), ")")
  }, values, errors))
}
