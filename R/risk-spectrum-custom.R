#' A user-defined spectrum
#'
#' Builds a [spectrum][spectra] from a density or a distribution function on (0, 1), or from a
#' vector of weights. The input need not be normalised. A density may have steps, and may be
#' unbounded at either end if its integral is finite. [lrisk()] accepts any such spectrum. A fit
#' needs a density that is non-decreasing or [non-increasing][trimmed], and `smoothing` needs a
#' non-decreasing one.
#'
#' The function is tabulated once, to about 12 digits of the distribution function, and is not kept.
#' A saved fit therefore does not depend on the function or on the variables that it uses. A peak in
#' the density that is narrower than 1e-4 can be missed, so give such a spectrum by its `cdf`.
#'
#' @param density A vectorised function of `t` in (0, 1) with non-negative values, or `NULL`.
#' @param cdf A vectorised, non-decreasing function of `t` from 0 to 1, or `NULL`. One of `density`
#'   and `cdf` is enough; if both are given they must agree.
#' @param name A string that labels the spectrum in print and plots.
#' @param sigma A non-negative numeric vector, or `NULL`: the weights of that many losses, from the
#'   smallest up. For any other number of losses they are the steps of a density.
#' @return An object of class `lrisk_spectrum`.
#' @seealso [spectra], [wang()], [plot.lrisk_spectrum()] and
#'   `vignette("consistency", package = "lrisk")`.
#' @examples
#' beta <- custom_spectrum(cdf = function(t) pbeta(t, 3, 0.8), name = "Beta(3, 0.8)")
#' lrisk(precip, beta)
#'
#' middle <- custom_spectrum(density = function(t) t > 0.1 & t < 0.9)
#' c(lrisk(precip, middle), mean(precip, trim = 0.1))
#'
#' lrisk(c(10, 0), custom_spectrum(sigma = c(0.3, 0.7)))
#' @export
custom_spectrum <- function(density = NULL, cdf = NULL, name = "custom spectrum", sigma = NULL) {
  check_string(name, "name")
  if (!is.null(sigma) && !(is.null(density) && is.null(cdf))) {
    abort_argument("Give `sigma` alone, without a `density` or a `cdf`.")
  }
  tables <- c(
    if (!is.null(density)) list(tabulate_density(checked_function(density, "density"))),
    if (!is.null(cdf)) list(tabulate_cdf(checked_function(cdf, "cdf"))),
    if (!is.null(sigma)) list(tabulate_steps(sigma))
  )
  if (length(tables) == 0L) {
    abort_argument("custom_spectrum() needs a `density` or a `cdf`, or weights as `sigma`.")
  }
  if (length(tables) == 2L) {
    v <- check_points(tables[[1L]]$edges)
    if (max(abs(table_tail(tables[[1L]], v) - table_tail(tables[[2L]], v))) > 1e-6) {
      abort_argument("`cdf` is not the integral of `density`. Give only one of them.")
    }
  }
  new_spectrum("custom", NA_real_, tables = tables[1L], label = name)
}

# The user's function of t, as a function of the top fraction v = 1 - t.
checked_function <- function(f, name) {
  if (!is.function(f)) {
    abort_argument(
      "`", name, "` must be a function, not ", describe_value(f), ".",
      if (is.numeric(f)) " Pass a vector of weights as `sigma = `."
    )
  }
  function(v) {
    t <- 1 - as.vector(v)
    value <- with_context(
      f(t), paste0("`", name, "` failed on a vector of points (see Vectorize())"),
      "lrisk_bad_argument"
    )
    if (!(is.numeric(value) || is.logical(value)) || length(value) != length(t)) {
      abort_argument(
        "`", name, "` must return one number for each element of its argument. See Vectorize()."
      )
    }
    bad <- which(!is.finite(value) | (name == "density" & value < 0))
    if (length(bad) > 0L) {
      abort_argument(
        "`", name, "` must be finite", if (name == "density") " and non-negative", ", but is ",
        value[bad[1L]], " at t = ", t[bad[1L]], "."
      )
    }
    as.double(value)
  }
}

# A table holds the mass T(v) of the top fraction v as a piecewise polynomial. On the cell from
# edges[i] to edges[i + 1], T = sum_k powers[[k]][i] u^(k - 1), with u running from 0 to 1.
#
# Cells have dyadic ends and equally spaced nodes, so that 1 - v is exact even next to a
# singularity at t = 1. They cover all but `end_width` at either end.
end_width <- 2^-44

tabulate_density <- function(density) {
  cells <- interpolate_cells(density, function(values, width, scale) {
    pmax(1e-11 * rowMeans(values), 1e-17 * scale / width)
  })
  rises <- cells$width * sweep(cbind(cells$first, cells$rises), 2L, 1:5, "/")
  top <- end_mass(density(end_width * c(1, 0.5)))
  bottom <- end_mass(density(1 - end_width * c(1, 0.5)))
  rises <- rbind(c(top, numeric(4L)), rises, c(bottom, numeric(4L)))
  new_table(cell_edges(cells), c(0, cumsum(rowSums(rises))), rises, "density")
}

# The mass of an end cell, from the density at its inner edge and its middle, taking the density to
# be a power of the distance to the end.
end_mass <- function(values) {
  power <- if (all(values > 0)) log2(values[2L] / values[1L]) else 0
  if (power > 1 - 1e-6) abort_argument("`density` must have a finite integral over (0, 1).")
  end_width * values[1L] / (1 - power)
}

tabulate_cdf <- function(cdf) {
  ends <- cdf(c(0, 1))
  tail <- function(v) ends[1L] - cdf(v)
  noise <- 2e-14 * max(abs(ends))
  cells <- interpolate_cells(tail, function(values, width, scale) noise)
  mass <- c(0, cells$first, tail(c(1 - end_width, 1)))
  step <- diff(mass)
  if (min(diff(tail(check_points(cells$left)))) < -100 * noise) {
    abort_argument("`cdf` must be non-decreasing.")
  }
  rises <- rbind(c(step[1L], numeric(3L)), cells$rises, c(step[length(step)], numeric(3L)))
  new_table(cell_edges(cells), mass, rises, "cdf")
}

cell_edges <- function(cells) {
  c(0, cells$left, 1 - end_width, 1)
}

tabulate_steps <- function(sigma) {
  if (!is.numeric(sigma) || length(sigma) == 0L || !all(is.finite(sigma), sigma >= 0)) {
    abort_argument(
      "`sigma` must hold finite, non-negative numbers, not ", describe_value(sigma), "."
    )
  }
  rises <- rev(as.double(sigma))
  new_table(c(0, seq_along(rises)) / length(rises), c(0, cumsum(rises)), matrix(rises), "sigma")
}

# The table of 1 - T(1 - v). Each cell's polynomial is expanded in 1 - u.
reverse_table <- function(table) {
  powers <- do.call(cbind, table$powers)
  degrees <- seq_len(ncol(powers) - 1L)
  turn <- outer(degrees, degrees, function(k, j) -choose(k, j) * (-1)^j)
  rises <- powers[rev(seq_len(nrow(powers) - 1L)), -1L, drop = FALSE] %*% turn
  new_table(1 - rev(table$edges), 1 - rev(powers[, 1L]), rises, "spectrum")
}

new_table <- function(edges, mass, rises, name) {
  total <- mass[length(mass)]
  if (total <= 0) abort_argument("`", name, "` must put some mass on (0, 1).")
  # A last, constant cell makes T(1) exactly 1.
  powers <- unname(cbind(mass, rbind(rises, 0))) / total
  table <- list(
    edges = edges,
    widths = c(diff(edges), 1),
    powers = lapply(seq_len(ncol(powers)), function(k) powers[, k])
  )
  v <- check_points(edges)
  c(table, list(monotone = is_concave(v, table_tail(table, v))))
}

# Where to check the shape of a table: at its edges, and inside its wide cells.
check_points <- function(edges) {
  sort(unique(c(edges, 0:2048 / 2048, 1 - end_width)))
}

# Whether the slope of `mass` never rises by more than rounding explains.
is_concave <- function(edges, mass) {
  slope <- diff(mass) / diff(edges)
  slack <- 1e-12 / diff(edges) + 1e-9 * abs(slope)
  all(slope - slack <= cummin(slope + slack))
}

# Halves cells until the quartic through five nodes also matches f, within `tolerance`, at two
# points off the dyadic grid and at a fixed fine grid of probes, which finds narrow bumps. A cell
# that cannot be halved again holds a jump, and gets a line.
interpolate_cells <- function(f, tolerance) {
  graded <- 2^(log2(end_width):-2)
  edges <- c(graded, 0.5, 1 - rev(graded))
  probes <- seq_len(2^14 - 1) / 2^14
  probed <- f(probes)
  left <- edges[-length(edges)]
  width <- diff(edges)
  to_powers <- t(solve(outer(1:4 / 4, 1:4, `^`)))
  done <- list()
  scale <- mean(abs(probed))
  while (length(left) > 0L) {
    points <- 1 - (1 - (left + outer(width, c(0:4 / 4, 0.1181, 0.6472))))
    values <- matrix(f(points), ncol = 7L)
    rises <- (values[, 2:5, drop = FALSE] - values[, 1L]) %*% to_powers
    allowed <- rep_len(tolerance(values, width, scale), length(left))
    powers <- lapply(1:4, function(k) rises[, k])
    misses <- function(cell, v, value) {
      u <- (v - left[cell]) / width[cell]
      fitted <- values[cell, 1L] + u * horner(powers, cell, u)
      cell[u <= 1 & abs(fitted - value) > allowed[cell]]
    }
    home <- findInterval(probes, left)
    # Probes in finished cells are not needed again.
    open <- probes <= c(0, left + width)[home + 1L]
    home <- home[open]
    probes <- probes[open]
    probed <- probed[open]
    rough <- seq_along(left) %in% c(
      misses(rep(seq_along(left), 2L), c(points[, 6:7]), c(values[, 6:7])),
      misses(home, probes, probed)
    )
    # The cap on cells ends the search in a function that is noisy everywhere.
    split <- rough & width > 2^-51 & length(left) < 2^16
    line <- rough & !split
    rises[line, ] <- outer(values[line, 5L] - values[line, 1L], c(1, 0, 0, 0))
    done[[length(done) + 1L]] <- cbind(left, width, values[, 1L], rises)[!split, , drop = FALSE]
    left <- c(rbind(left[split], left[split] + width[split] / 2))
    width <- rep(width[split] / 2, each = 2L)
  }
  cells <- unname(do.call(rbind, done))
  cells <- cells[order(cells[, 1L]), ]
  list(left = cells[, 1L], width = cells[, 2L], first = cells[, 3L], rises = cells[, 4:7])
}

table_tail <- function(table, v) {
  cell <- pmax(findInterval(v, table$edges), 1L)
  horner(table$powers, cell, (v - table$edges[cell]) / table$widths[cell])
}

table_density <- function(table, v) {
  cell <- findInterval(v, table$edges, all.inside = TRUE)
  slopes <- Map(`*`, table$powers[-1L], seq_along(table$powers[-1L]))
  width <- table$widths[cell]
  pmax(horner(slopes, cell, (v - table$edges[cell]) / width) / width, 0)
}

horner <- function(powers, cell, u) {
  value <- powers[[length(powers)]][cell]
  for (power in rev(powers)[-1L]) value <- value * u + power[cell]
  value
}
