# The plots of a study: a panel for each generator and term, and a curve for each estimator.

figure_labels <- c(
  mse = "Mean squared error", bias = "Bias", variance = "Variance", coverage = "Coverage",
  width = "Mean width", se_ratio = "Standard error / true spread", rejection = "Rejection rate",
  excess_risk = "Excess risk", qq = "Standardised error"
)

# These fall as a power of n. The others are shown beside their ideal.
falling_figures <- c("mse", "variance", "width", "excess_risk")

#' @rdname lrisk_study_methods
#' @export
plot.lrisk_study <- function(x, type = "mse", ..., design = NULL, estimator = NULL, term = NULL,
                             n = NULL) {
  study <- upgrade(x)
  type <- check_choice(type, "type", names(figure_labels))
  by_term <- if (is.null(study[["coefficients"]])) study$table else study$coefficients
  table <- if (is.null(term) && type %in% names(study$table)) study$table else by_term
  table$line <- seq_len(nrow(table))
  if (type %in% c("mse", "bias", "variance", "qq")) table <- distinct_estimates_of(table, estimator)
  table <- chosen_lines(table, list(design = design, estimator = estimator, term = term, n = n))
  title <- if (inherits(study[["spectrum"]], "lrisk_spectrum")) format(study$spectrum)
  if (type == "qq") {
    plot_normality(study, table, title, list(...))
  } else {
    plot_figure(table, type, study$level, title, list(...))
  }
  invisible(x)
}

# distinct_estimates(), unless the user chose an `estimator` by a name that includes its method.
distinct_estimates_of <- function(table, estimator) {
  if (all(estimator %in% table[["spectrum"]])) distinct_estimates(table) else table
}

# The lines of `table` that have the values in each element of `chosen` that is not NULL.
chosen_lines <- function(table, chosen) {
  kept <- rep(TRUE, nrow(table))
  for (key in names(Filter(Negate(is.null), chosen))) {
    values <- table[[key]]
    if (key == "estimator" && all(chosen[[key]] %in% table[["spectrum"]])) values <- table$spectrum
    noun <- if (key == "n") "size" else key
    check_labels_known(unique(chosen[[key]]), list(names = unique(values), noun = noun), key)
    kept <- kept & values %in% chosen[[key]]
  }
  table[kept, ]
}

#' Plot one figure against n
#'
#' @param table A data frame: lines of a study's table.
#' @param type A string: the column to draw.
#' @param level A number: the level of the study's intervals.
#' @param title `NULL`, or a string: the title of a lone panel.
#' @param parameters A list of the user's graphical parameters.
#' @noRd
plot_figure <- function(table, type, level, title, parameters) {
  y <- table[[type]]
  if (!any(is.finite(y))) abort_argument("This study has no figures for ", enumerate(type), ".")
  table <- table[is.finite(y), ]
  y <- table[[type]]
  logarithmic <- type %in% falling_figures && all(y > 0)
  margin <- 2 * table[[paste0(type, "_se")]]
  # A bar that would reach zero is cut off at a tenth of its figure.
  low <- if (logarithmic) pmax(y - margin, y / 10) else y - margin
  high <- y + margin
  guides <- if (logarithmic) falling_guides(table, type) else ideal_guide(type, level, length(y))
  styles <- curve_styles(table, parameters)
  curve <- curve_numbers(table)
  key <- rbind(styles$key, guide_key(names(guides)))
  draw_panels(table, title, key, function(own, title) {
    limits <- range(y[own], low[own], high[own], lapply(guides, `[`, own), finite = TRUE)
    draw_frame(range(table$n), limits, parameters, list(
      log = if (logarithmic) "xy" else "x", main = title, xlab = "Sample size",
      ylab = figure_labels[[type]]
    ))
    for (i in split(own, curve[own])) {
      style <- styles$lines[i[1L], ]
      for (k in seq_along(guides)) {
        if (logarithmic) {
          graphics::lines(table$n[i], guides[[k]][i], lty = guide_types[k], col = style$col)
        } else {
          graphics::abline(h = guides[[k]][1L], lty = guide_types[k], col = guide_colour)
        }
      }
      graphics::segments(table$n[i], low[i], y1 = high[i], col = style$col)
      do.call(graphics::lines, c(list(table$n[i], y[i], type = "o"), style))
    }
  })
}

# The named lines to draw beside a figure on log scales, with a value for each line of `table`.
falling_guides <- function(table, type) {
  known <- list(
    "Asymptotic variance / n" = if (type %in% c("mse", "variance")) {
      table[["asymptotic_variance"]] / table$n
    },
    Bound = if (type == "mse") table[["bound"]]
  )
  known <- Filter(function(values) any(is.finite(values) & values > 0), known)
  if (length(known) > 0L) {
    return(lapply(known, function(values) replace(values, values <= 0, NA)))
  }
  # The line of the usual slope through the middle of each curve.
  slope <- if (type == "width") -0.5 else -1
  height <- exp(stats::ave(log(table[[type]] / table$n^slope), curve_numbers(table)))
  stats::setNames(list(height * table$n^slope), paste("Slope", slope))
}

ideal_guide <- function(type, level, count) {
  ideal <- switch(type,
    coverage = list("Nominal level" = level), rejection = list("Nominal size" = 1 - level),
    se_ratio = list(One = 1), list(Zero = 0)
  )
  lapply(ideal, rep, count)
}

# A curve of a Q-Q plot has at most this many points, evenly spaced in rank.
max_qq_points <- 1000L

# The arguments are those of plot_figure(). `table$line` has each line's number in the study.
plot_normality <- function(study, table, title, parameters) {
  if (is.null(study[["replicates"]])) {
    abort_argument("This study was saved without its replicates. Run it again for a Q-Q plot.")
  }
  table <- table[which(table$variance > 0), ]
  if (nrow(table) == 0L) abort_argument("This study has no estimates that vary.")
  several <- length(unique(table$estimator)) > 1L
  if (several) table <- table[table$n == max(table$n), ]
  points <- lapply(seq_len(nrow(table)), function(i) {
    estimates <- sort(study$replicates$estimate[line_replicates(table$line[i], study$reps)])
    centre <- if (is.na(table$truth[i])) mean(estimates) else table$truth[i]
    ranks <- unique(round(seq(1, length(estimates), length.out = max_qq_points)))
    list(
      x = stats::qnorm(stats::ppoints(length(estimates)))[ranks],
      y = (estimates[ranks] - centre) / sqrt(table$variance[i])
    )
  })
  sizes <- paste("n =", format_count(table$n))
  curves <- data.frame(estimator = if (several) table$estimator else sizes)
  styles <- curve_styles(curves, utils::modifyList(list(pch = 20L, lty = 0L), parameters))
  across <- paste0("Normal quantile", if (length(unique(sizes)) == 1L) paste0(" (", sizes[1L], ")"))
  draw_panels(table, title, styles$key, function(own, title) {
    limits <- function(axis) range(lapply(points[own], `[[`, axis))
    draw_frame(limits("x"), limits("y"), parameters, list(
      main = title, xlab = across, ylab = figure_labels[["qq"]]
    ))
    for (i in own) {
      graphics::points(points[[i]], col = styles$lines$col[i], pch = styles$lines$pch[i], cex = 0.6)
    }
    graphics::abline(0, 1, col = guide_colour)
  })
}
