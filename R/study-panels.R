# The layout of a study's plots: the styles of the curves, the panels, and one legend above them.
# A *key* is a data frame with the `label`, `col`, `pch`, `lty` and `lwd` of each legend entry.

guide_colour <- "grey40"
guide_types <- c(3L, 2L)
method_types <- c(1L, 5L)
# Filled and open symbols, which tell curves of one colour apart.
curve_symbols <- c(19L, 2L, 15L, 5L)
legend_size <- 0.85

#' How to draw each line of a table
#'
#' @param table A data frame. Each `estimator` gets a colour or, if there is a `method`, each
#'   `spectrum` does, and each method gets a symbol and a type of line.
#' @param parameters A list of the user's graphical parameters. Its `col`, `pch`, `lty` and `lwd`
#'   are recycled over the curves.
#' @return A list of `lines`, a data frame with those four for each line, and the `key`.
#' @noRd
curve_styles <- function(table, parameters) {
  methods <- length(unique(table[["method"]])) > 1L
  coloured <- if (methods) table$spectrum else table$estimator
  labels <- unique(coloured)
  colours <- line_colours(length(labels))
  # When the colours run out, they come again with the next symbol.
  turns <- stats::ave(seq_along(colours), colours, FUN = seq_along)
  defaults <- list(col = colours, pch = rep_len(curve_symbols, max(turns))[turns], lty = 1, lwd = 1)
  chosen <- utils::modifyList(defaults, parameters[intersect(names(parameters), names(defaults))])
  key <- data.frame(label = labels, lapply(chosen, rep_len, length(labels)))
  lines <- key[match(coloured, labels), -1L]
  if (length(labels) == 1L) key <- NULL
  if (methods) {
    labels <- unique(table$method)
    symbols <- rep_len(c(parameters[["pch"]], curve_symbols), length(labels))
    lines$pch <- symbols[match(table$method, labels)]
    types <- rep_len(method_types, length(labels))
    if (is.null(parameters[["lty"]])) lines$lty <- types[match(table$method, labels)]
    if (!is.null(key)) key$pch <- NA
    entries <- data.frame(label = labels, col = "black", pch = symbols, lty = types, lwd = 1)
    key <- rbind(key, entries)
  }
  list(lines = lines, key = key)
}

guide_key <- function(labels) {
  data.frame(
    label = labels, col = guide_colour, pch = NA, lty = guide_types[seq_along(labels)], lwd = 1
  )
}

#' Draw a panel for each generator and term
#'
#' A lone panel takes the next place in the user's layout. Several take whole pages.
#'
#' @param table A data frame: lines of a study's table.
#' @param title `NULL`, or a string: the title of a lone panel.
#' @param key `NULL`, or a key.
#' @param draw A function of the numbers of a panel's lines and of its title, which draws it.
#' @noRd
draw_panels <- function(table, title, key, draw) {
  labels <- key_labels(table, c("design", "term"))
  panels <- split(seq_along(labels), factor(labels, unique(labels)))
  alone <- length(panels) == 1L
  old <- if (alone) list() else graphics::par(c("mfrow", "cex", "mar", "mgp", "oma"))
  on.exit(graphics::par(old))
  if (!alone) {
    panel_layout(length(panels))
    graphics::par(mar = c(4, 3.5, title_lines, 1), mgp = c(2.2, 0.7, 0))
  }
  shape <- legend_shape(key, graphics::par(if (alone) "pin" else "din")[1L])
  if (!alone) {
    graphics::par(oma = c(0, 0, shape$lines, 0))
  } else if (graphics::par("mar")[3L] < shape$lines + title_lines) {
    old <- graphics::par(mar = replace(graphics::par("mar"), 3L, shape$lines + title_lines))
  }
  for (i in seq_along(panels)) {
    draw(panels[[i]], if (alone) title else names(panels)[i])
    if (!is.null(key) && (i - 1L) %% panels_a_page == 0L) {
      draw_at_each_size(draw_key, key, shape, alone)
    }
  }
}

# The lines of margin that a title takes.
title_lines <- 1.8

# The `columns`, the `size` of the text and the `lines` of margin for a legend within these inches.
legend_shape <- function(key, inches) {
  if (is.null(key)) {
    return(list(lines = 0))
  }
  # legend() takes about five characters' width for a line, a symbol and the gaps around them.
  entry <- max(graphics::strwidth(key$label, "inches")) + 5 * graphics::strwidth("M", "inches")
  size <- min(legend_size, inches / entry)
  rows <- ceiling(nrow(key) / max(floor(inches / (size * entry)), 1))
  list(columns = ceiling(nrow(key) / rows), size = size, lines = size * (rows + 1))
}

# Between a lone panel and its title, or else at the top of the page.
draw_key <- function(key, shape, alone) {
  graphics::legend(
    graphics::grconvertX(0.5, if (alone) "npc" else "ndc"),
    graphics::grconvertY(1, if (alone) "npc" else "ndc"),
    legend = paste0(key$label, "  "), col = key$col, pch = key$pch, lty = line_types(key$lty),
    lwd = key$lwd, ncol = shape$columns, cex = shape$size,
    xjust = 0.5, yjust = if (alone) 0 else 1, xpd = NA, bty = "n"
  )
}

# A user's named type beside numbered ones makes text of the numbers, which R would refuse.
line_types <- function(types) {
  named <- c("blank", "solid", "dashed", "dotted", "dotdash", "longdash", "twodash")
  number <- match(types, seq_along(named) - 1L)
  if (is.character(types)) ifelse(is.na(number), types, named[number]) else types
}

# An empty panel that spans `x` and `y`.
draw_frame <- function(x, y, parameters, defaults) {
  parameters[c("col", "pch", "lty", "lwd")] <- NULL
  draw_plot(x, y, parameters, c(defaults, type = "n"))
}
