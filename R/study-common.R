# What the consistency studies share. A study is a list whose `table` has a row for each size.

#' Print and plot a study
#'
#' @param x The result of [lrisk_consistency()], [lrisk_fit_consistency()] or [lrisk_batch_bias()].
#' @param digits A whole number: the significant digits to show.
#' @param type A string: the column to draw. Bars reach two Monte Carlo standard errors to each
#'   side.
#' @param row.names,optional,... For `plot()`, graphical parameters. Otherwise ignored.
#' @return `as.data.frame()` gives the study's table. `print()` and `plot()` return `x` invisibly.
#' @examples
#' study <- lrisk_consistency(qexp, extremile(2), n = c(20, 80, 320), reps = 200)
#' as.data.frame(study)
#' plot(study, type = "coverage")
#' @name lrisk_study
NULL

#' @rdname lrisk_study
#' @export
as.data.frame.lrisk_study <- function(x, row.names = NULL, # nolint: object_name_linter.
                                      optional = FALSE, ...) {
  x$table
}

new_study <- function(class, ...) {
  structure(list(..., format_version = format_version), class = c(class, "lrisk_study"))
}

# Distinct whole numbers, in increasing order.
check_sizes <- function(sizes, name, lower, upper = .Machine$integer.max) {
  valid <- is.numeric(sizes) && length(sizes) > 0L &&
    all(is.finite(sizes), sizes >= lower, sizes <= upper)
  if (!valid) {
    abort_argument(
      "`", name, "` must hold numbers between ", lower, " and ", format_count(upper), ", not ",
      describe_value(sizes), "."
    )
  }
  sort(unique(as.integer(round(sizes))))
}

# The mean of each column of replicates, and its Monte Carlo standard error, under `name`.
monte_carlo <- function(name, values) {
  values <- as.matrix(values)
  count <- colSums(!is.na(values))
  figures <- data.frame(
    replace(colMeans(values, na.rm = TRUE), count == 0L, NA),
    apply(values, 2L, stats::sd, na.rm = TRUE) / sqrt(count),
    row.names = NULL
  )
  stats::setNames(figures, paste0(name, c("", "_se")))
}

# Bias, variance and mean squared error from a column of errors for each size or coefficient.
error_figures <- function(errors) {
  count <- nrow(errors)
  deviations <- sweep(errors, 2L, colMeans(errors))
  cbind(
    monte_carlo("bias", errors),
    monte_carlo("variance", deviations^2 * count / (count - 1)),
    monte_carlo("mse", errors^2)
  )
}

# The least-squares slope of log mse on log n, and its standard error. The sizes are independent.
study_rate <- function(table) {
  table <- table[which(table$mse > 0), ]
  if (nrow(table) < 2L) {
    return(c(NA_real_, NA_real_))
  }
  x <- log(table$n) - mean(log(table$n))
  c(sum(x * log(table$mse)), sqrt(sum((x * table$mse_se / table$mse)^2))) / sum(x^2)
}

# Each figure with its standard error in brackets, then the rate and the failures.
print_study <- function(study, heading, digits) {
  table <- study$table
  for (name in intersect(names(table), sub("_se$", "", grep("_se$", names(table), value = TRUE)))) {
    se <- paste0(name, "_se")
    table[[name]] <- format_with_error(table[[name]], table[[se]], digits)
    table[[se]] <- NULL
  }
  writeLines(c(strwrap(heading), ""))
  print(table, digits = digits, row.names = FALSE)
  writeLines(c("", strwrap(c(
    paste("In brackets: Monte Carlo standard errors, from", study$reps, "replicates of each size."),
    if (!is.na(study$rate)) {
      sprintf("Slope of log mse on log n: %.2f (%.2f).", study$rate, study$rate_se)
    },
    describe_failures(study$failures, study$total)
  ))))
  invisible(study)
}

# Both to the decimal place at which the smallest error has `digits` - 2 significant digits.
format_with_error <- function(value, se, digits) {
  known <- se[which(se > 0)]
  places <- if (length(known) > 0L) digits - 3L - floor(log10(min(known))) else digits
  text <- function(x) format(round(x, places), digits = 15L, scientific = abs(places) > 9L)
  paste0(text(value), " (", text(se), ")")
}

# One column against n. Errors go on log scales, beside a line of slope -1 and the bound if any.
plot_study <- function(study, column, parameters) {
  n <- study$table$n
  y <- study$table[[column]]
  if (all(is.na(y))) abort_argument("This study has no figures for ", enumerate(column), ".")
  margin <- 2 * study$table[[paste0(column, "_se")]]
  logarithmic <- !column %in% c("bias", "coverage") && all(y > 0, na.rm = TRUE)
  low <- if (logarithmic) pmax(y - margin, y / 10) else y - margin
  guides <- study_guides(study, column, logarithmic)
  labels <- c(
    mse = "Mean squared error", bias = "Bias", variance = "Variance", coverage = "Coverage",
    excess_risk = "Excess risk"
  )
  draw_plot(n, y, parameters, list(
    type = "b", pch = 19, log = if (logarithmic) "xy" else "x", main = format(study$spectrum),
    ylim = range(y, low, y + margin, guides, finite = TRUE), xlab = "Sample size",
    ylab = labels[[column]]
  ))
  graphics::segments(n, low, n, y + margin)
  draw_guides(n, guides)
  invisible(study)
}

study_guides <- function(study, column, logarithmic) {
  table <- study$table
  if (!logarithmic) {
    level <- if (column == "coverage") list("Nominal level" = study$level) else list(Zero = 0)
    return(lapply(level, rep, nrow(table)))
  }
  c(
    list("Slope -1" = exp(mean(log(table[[column]] * table$n), na.rm = TRUE)) / table$n),
    if (column == "mse" && any(is.finite(table$bound))) list(Bound = table$bound)
  )
}

draw_guides <- function(x, guides) {
  styles <- c(3L, 2L)[seq_along(guides)]
  for (i in seq_along(guides)) graphics::lines(x, guides[[i]], lty = styles[i], col = "grey40")
  draw_legend(names(guides), lty = styles, col = "grey40")
}
