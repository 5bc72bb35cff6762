# The values of a spectrum: its form for the core, its distribution function and its density.

# The kinds of part that the C++ core evaluates itself.
core_kinds <- c("superquantile", "extremile", "esrm")

# The form that the C++ core takes: its own distinct parts, and one function for the weighted mass
# that the others put on the top fraction v.
spectrum_core <- function(spectrum) {
  spectrum <- unclass(spectrum)
  own <- spectrum$kind %in% core_kinds
  if (identical(own, TRUE)) {
    return(c(spectrum[c("kind", "parameter", "weight")], list(tail = NULL)))
  }
  parts <- which(own & spectrum$weight > 0)
  key <- sprintf("%s %a", spectrum$kind[parts], spectrum$parameter[parts])
  first <- !duplicated(key)
  weight <- vapply(key[first], function(k) sum(spectrum$weight[parts[key == k]]), 0)
  spectrum$weight[own] <- 0
  list(
    kind = spectrum$kind[parts[first]],
    parameter = spectrum$parameter[parts[first]],
    weight = unname(weight),
    tail = if (any(spectrum$weight > 0)) tail_function(spectrum)
  )
}

tail_function <- function(spectrum) {
  force(spectrum)
  function(v) spectrum_tail(spectrum, v)
}

# The weight of the top fraction v. Unlike 1 - spectrum_cdf(1 - v), it keeps its digits at small v.
spectrum_tail <- function(spectrum, v) {
  sum_parts(spectrum, function(kind, a, table) part_tail(kind, a, table, v))
}

part_tail <- function(kind, a, table, v) {
  switch(kind,
    superquantile = if (a == 1) as.double(v > 0) else pmin(v / (1 - a), 1),
    extremile = -expm1(a * log1p(-v)),
    esrm = expm1(-a * v) / expm1(-a),
    # A sum of masses may pass 0 or 1 by rounding.
    wang = stats::pnorm(stats::qnorm(pmin(pmax(v, 0), 1)) + a),
    proportional_hazard = pmax(v, 0)^a,
    custom = table_tail(table, v),
    reversed_tail(kind, a, v)
  )
}

spectrum_cdf <- function(spectrum, t) {
  sum_parts(spectrum, function(kind, a, table) part_cdf(kind, a, table, t))
}

part_cdf <- function(kind, a, table, t) {
  switch(kind,
    superquantile = if (a == 1) as.double(t >= 1) else pmax(t - a, 0) / (1 - a),
    extremile = t^a,
    esrm = exp(a * (t - 1)) * expm1(-a * t) / expm1(-a),
    1 - part_tail(kind, a, table, 1 - t)
  )
}

spectrum_density <- function(spectrum, t) {
  sum_parts(spectrum, function(kind, a, table) part_density(kind, a, table, t))
}

part_density <- function(kind, a, table, t) {
  switch(kind,
    superquantile = ifelse(t >= a, 1 / (1 - a), 0),
    extremile = a * t^(a - 1),
    esrm = -a * exp(a * (t - 1)) / expm1(-a),
    wang = exp(a * stats::qnorm(t) - a^2 / 2),
    proportional_hazard = a * (1 - t)^(a - 1),
    custom = table_density(table, 1 - t),
    trimmed = ifelse(t < a, 1 / a, 0),
    part_density(reversed_kinds[[kind]], a, table, 1 - t)
  )
}

sum_parts <- function(spectrum, part) {
  total <- 0
  for (i in which(spectrum$weight > 0)) {
    value <- part(spectrum$kind[i], spectrum$parameter[i], spectrum$tables[[i]])
    total <- total + spectrum$weight[i] * value
  }
  total
}

# p if the spectrum is one superquantile (0 for the mean), and NA otherwise.
superquantile_level <- function(spectrum) {
  core <- spectrum_core(spectrum)
  if (identical(core$kind, "superquantile") && is.null(core$tail)) core$parameter else NA_real_
}

# The spectrum's point masses, each between the top fractions `from` and `to`. In a table, one is a
# tiny cell that outweighs its neighbours by far.
spectrum_atoms <- function(spectrum) {
  maximum <- spectrum$kind == "superquantile" & spectrum$parameter == 1 & spectrum$weight > 0
  minimum <- spectrum$kind == "trimmed" & spectrum$parameter == 0 & spectrum$weight > 0
  end <- as.double(minimum)
  kept <- maximum | minimum
  atoms <- list2DF(list(from = end[kept], to = end[kept], mass = spectrum$weight[kept]))
  for (i in which(spectrum$kind == "custom")) {
    edges <- spectrum$tables[[i]]$edges
    mass <- spectrum$weight[i] * diff(spectrum$tables[[i]]$powers[[1L]])
    around <- c(0, mass[-length(mass)]) + c(mass[-1L], 0)
    cells <- which(diff(edges) <= end_width & mass > pmax(1e3 * around, 1e-9))
    found <- data.frame(from = edges[cells], to = edges[cells + 1L], mass = mass[cells])
    atoms <- rbind(atoms, found)
  }
  atoms
}

# The least and the greatest density. The greatest is Inf for a point mass or a pole.
spectrum_range <- function(spectrum) {
  custom <- spectrum$kind == "custom" & spectrum$weight > 0
  edges <- check_points(unlist(lapply(spectrum$tables[custom], `[[`, "edges")))
  # Nearer to the ends, a table's slope is mostly rounding.
  margin <- if (any(custom)) 2^-30 else 0
  v <- pmin(pmax(edges, margin), 1 - margin)
  density <- spectrum_density(spectrum, 1 - v)
  peak <- max(density)
  pole <- any(custom) && peak > 1.01 * max(density[abs(v - 0.5) < 0.5 - 2^-24])
  c(min(density), if (pole || nrow(spectrum_atoms(spectrum)) > 0L) Inf else peak)
}

is_mean <- function(spectrum) {
  isTRUE(superquantile_level(spectrum) == 0)
}
