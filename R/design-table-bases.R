# Factors, polynomials and splines in SQL; see design-table-terms.R. Their constants must be given,
# as they are in the terms of a fit, since a sample of the rows would give others than all of them.

basis_translators <- function() {
  list(
    factor = translate_factor, as.factor = translate_factor, ordered = translate_factor,
    relevel = function(scope, x, ref) translate(x, scope), cut = translate_cut,
    scale = translate_scale, poly = translate_poly, ns = sql_spline("ns"), bs = sql_spline("bs")
  )
}

# The SQL for what a `value` is at each of these `levels`.
level_literals <- function(value, levels, scope) {
  if (value$type == "text") {
    return(sql_text(scope, levels))
  }
  # SQLite holds logical values as numbers.
  numbers <- suppressWarnings(as.numeric(levels))
  is_flag <- levels %in% c("FALSE", "TRUE")
  numbers[is_flag] <- as.logical(levels[is_flag])
  literal_value(if (value$type == "logical") numbers != 0 else numbers, scope)$sql
}

translate_factor <- function(scope, x, levels = NULL, labels = levels, ordered = FALSE) {
  value <- translate(x, scope)
  if (!is.null(levels)) {
    levels <- constant_of(levels, scope)
    labels <- as.character(factor(levels, levels, constant_of(labels, scope)))
    conditions <- sprintf("%s = %s", value$sql, level_literals(value, levels, scope))
    value <- new_value(sql_cases(conditions, sql_text(scope, labels)), "text", list(value))
  } else if (!is.null(labels)) {
    abort_not_sql("its `labels` need `levels`")
  }
  replace(value, "is_factor", TRUE)
}

translate_cut <- function(scope, x, breaks, ...) {
  x <- number_of(x, scope)
  breaks <- sort(constant_of(breaks, scope))
  if (length(breaks) < 2L) abort_not_sql("its breaks depend on all rows, so give them as numbers")
  arguments <- c(list(breaks), lapply(list(...), constant_of, scope))
  # R says what each break gets, and what lies between it and the next.
  breaks <- pmin(pmax(breaks, -largest_number), largest_number)
  ends <- sql_number(scope, breaks)
  points <- c(breaks, (breaks[-1L] + breaks[-length(breaks)]) / 2)
  labels <- do.call(cut, c(list(points), arguments))
  conditions <- c(
    sprintf("%s = %s", x$sql, ends),
    sprintf("%s BETWEEN %s AND %s", x$sql, ends[-length(ends)], ends[-1L])
  )
  value <- literal_value(labels, scope)
  new_value(sql_cases(conditions, value$sql), value$type, list(x))
}

translate_scale <- function(scope, x, center = TRUE, scale = TRUE) {
  constants <- lapply(list(center, scale), constant_of, scope)
  if (any(vapply(constants, isTRUE, NA))) {
    abort_not_sql("it depends on all rows, so give `center` and `scale` as numbers")
  }
  divisor <- if (isFALSE(constants[[2L]])) 1 else constants[[2L]]
  translate(call("/", call("-", x, as.double(constants[[1L]])), divisor), scope)
}

translate_poly <- function(scope, x, ..., degree = 1, coefs = NULL, raw = FALSE) {
  if (...length() > 1L) abort_not_sql("it has several variables")
  degree <- constant_of(if (...length() == 1L) ..1 else degree, scope)
  if (constant_of(raw, scope)) {
    powers <- lapply(seq_len(degree), function(k) translate_power(scope, x, k))
    return(new_value(sql_of(powers), from = powers))
  }
  coefs <- constant_of(coefs, scope)
  if (is.null(coefs)) abort_not_sql("it depends on all rows, so use `raw = TRUE`")
  # The mean and the standard deviation of the training rows.
  ends <- coefs$alpha[1L] + c(-1, 1) * sqrt(coefs$norm2[3L] / coefs$norm2[2L])
  basis <- function(at) stats::poly(at, degree = degree, coefs = coefs)
  x <- number_of(x, scope)
  new_value(polynomial_sql(scope, x$sql, basis, ends, degree), from = list(x))
}

sql_spline <- function(name) {
  function(scope, x, ...) {
    given <- lapply(list(...), constant_of, scope)
    if (is.null(given$Boundary.knots) || is.null(given$knots) && !is.null(given$df)) {
      abort_not_sql("its knots depend on all rows, so give `knots` and `Boundary.knots`")
    }
    # bs() warns of points beyond its boundary.
    basis <- function(at) {
      suppressWarnings(do.call(getExportedValue("splines", name), c(list(at), given)))
    }
    knots <- sort(unique(c(given$knots, given$Boundary.knots)))
    ends <- c(knots[1L] - diff(range(knots)), knots, knots[length(knots)] + diff(range(knots)))
    degrees <- rep(if (is.null(given$degree)) 3L else given$degree, length(knots) + 1L)
    if (name == "ns") degrees[c(1L, length(degrees))] <- 1L
    x <- number_of(x, scope)
    pieces <- do.call(rbind, lapply(seq_along(degrees), function(k) {
      polynomial_sql(scope, x$sql, basis, ends[k + 0:1], degrees[k])
    }))
    conditions <- c(sprintf("%s < %s", x$sql, sql_number(scope, knots)), sql_known(x$sql))
    new_value(apply(pieces, 2L, sql_cases, conditions = conditions), from = list(x))
  }
}

# The SQL of each column of `basis(x)`, which is a polynomial of this `degree` between two `ends`.
# Its coefficients come from its values at Chebyshev's nodes.
polynomial_sql <- function(scope, x, basis, ends, degree) {
  nodes <- cos(pi * (0:degree + 0.5) / (degree + 1))
  radius <- diff(ends) / 2
  values <- matrix(basis(mean(ends) + radius * nodes), length(nodes))
  coefficients <- solve(outer(nodes, 0:degree, `^`), values)
  unit <- sprintf("((%s - %s) / %s)", x, sql_number(scope, mean(ends)), sql_number(scope, radius))
  horner <- function(a, rest) sprintf("(%s + %s * %s)", a, unit, rest)
  apply(coefficients, 2L, function(a) {
    if (all(a == 0)) sql_number(scope, 0) else Reduce(horner, sql_number(scope, a), right = TRUE)
  })
}
