# plot(type = "terms"): a panel for each term, against the variables that it is made from.

# A panel draws at most this many rows.
drawn_term_rows <- 1000L

# `parameters` may have `terms`, which chooses some.
plot_terms <- function(fit, parameters, env) {
  training <- local_design(fit, env)
  means <- centring_means(fit, training)
  rows <- positive_rows(fit)
  inference <- fit_inference(fit, NULL, env)
  labels <- term_labels(fit)
  labels <- labels[chosen_places(labels, parameters[["terms"]], "terms", "terms")]
  parameters[["terms"]] <- NULL
  if (length(labels) == 0L) abort_argument("The model has no terms to plot.")
  layout <- panel_layout(length(labels))
  on.exit(graphics::par(layout))
  for (label in labels) {
    variables <- lapply(term_variables(fit, label, training), take_rows, rows)
    # These are spread over the range of each variable, and of each level.
    ranked <- do.call(order, unname(variables[order(!vapply(variables, is_categorical, NA))]))
    ranked <- ranked[!duplicated(list2DF(lapply(variables, `[`, ranked)))]
    shown <- ranked[unique(round(seq(1, length(ranked), length.out = drawn_term_rows)))]
    found <- term_predictions(fit, design_rows(training, rows[shown]), means, label, inference)
    if (is_biased(inference)) found$se[] <- NA
    panel <- lapply(
      found, function(x) matrix(x, length(shown), dimnames = list(NULL, dimnames(x)[3L][[1L]]))
    )
    draw_term(panel, lapply(variables, `[`, shown), label, parameters)
  }
}

# A named list of the variables of a term, each a vector. Row numbers stand in for a matrix.
term_variables <- function(fit, label, training) {
  if (is_xy_fit(fit)) {
    column <- match(label, predictor_names(fit$x))
    return(stats::setNames(list(as.vector(training$x[, column])), label))
  }
  terms <- fit$terms
  variables <- as.list(attr(terms, "variables"))[-1L][attr(terms, "factors")[, label] > 0L]
  smooth <- Find(function(smooth) identical(smooth$call, variables[[1L]]), attr(terms, "smooths"))
  if (!is.null(smooth)) variables <- smooth$inputs
  frame <- fit_frame(fit, globalenv())[variable_places(variables, terms)]
  # A factor made in the formula is drawn as one, and a transformed number as it was given.
  coded <- as.list(Filter(is_categorical, frame))
  reads <- expression_variables(as.call(c(quote(list), variables[!names(frame) %in% names(coded)])))
  names <- intersect(reads, names(fit$inputs$prototypes))
  variables <- Filter(is_one_column, c(fit_variables(fit, names, "Use termplot()."), coded))
  if (length(variables) > 0L) variables else list(Row = seq_along(fit$y))
}

# `panel` has the `fit` and the `se` of some rows, with a column for each class.
draw_term <- function(panel, variables, label, parameters) {
  coded <- vapply(variables, is_categorical, NA)
  if (sum(!coded) > 1L) {
    return(draw_surface(variables[!coded], panel$fit[, 1L], label, parameters))
  }
  levels <- if (any(coded)) interaction(variables[coded], drop = TRUE, sep = ":")
  along <- if (all(coded)) as.integer(levels) else variables[!coded][[1L]]
  reach <- stats::qnorm(0.975) * panel$se
  ends <- list(panel$fit - reach, panel$fit + reach)
  draw_plot(along, panel$fit[, 1L], parameters, c(
    list(type = "n", ylim = range(panel$fit, ends, finite = TRUE), ylab = label),
    list(xlab = paste(names(variables)[coded == all(coded)], collapse = ":")),
    if (all(coded)) list(xaxt = "n", xlim = c(0.5, nlevels(levels) + 0.5))
  ))
  if (all(coded)) graphics::axis(1L, seq_len(nlevels(levels)), levels(levels))
  parts <- list(
    if (any(coded) && !all(coded)) levels[row(panel$fit)], colnames(panel$fit)[col(panel$fit)]
  )
  parts <- Filter(length, parts)
  curves <- if (length(parts) > 0L) {
    split(seq_along(panel$fit), parts, drop = TRUE)
  } else {
    list(seq_along(panel$fit))
  }
  colours <- if (length(curves) > 1L) line_colours(length(curves)) else tail_colour
  for (k in seq_along(curves)) {
    places <- curves[[k]]
    draw_band(
      along[row(panel$fit)[places]], panel$fit[places], lapply(ends, `[`, places), colours[k],
      all(coded)
    )
  }
  if (length(curves) %in% 2:panels_a_page) draw_legend(names(curves), col = colours, lwd = 2)
}

# A term of two numbers is drawn at the rows, in colours from blue (negative) to red.
draw_surface <- function(variables, values, label, parameters) {
  colours <- grDevices::hcl.colors(21L, "Blue-Red 2")
  size <- max(abs(values), .Machine$double.xmin)
  draw_plot(variables[[1L]], variables[[2L]], parameters, list(
    pch = 19L, col = colours[round(10 * values / size) + 11L], xlab = names(variables)[1L],
    ylab = names(variables)[2L]
  ))
  ends <- format(range(values), digits = 2L, trim = TRUE)
  graphics::mtext(paste0(label, ": ", ends[1L], " (blue) to ", ends[2L], " (red)"), cex = 0.7)
}
