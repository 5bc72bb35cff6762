# A problem is what the C++ core takes: a design without rows of weight zero, its basis, and the
# settings in working units.
engine_problem <- function(design, settings, basis) {
  design <- place_design(design)
  width <- link_columns(design)
  scale <- response_scale(design, basis$intercept)
  shift <- if (basis$intercept && is_residual_loss(design$loss)) scale$centre else 0
  factors <- penalty_units(basis)
  shares <- basis$shares[basis$kept]
  cold_start <- numeric(length(basis$kept) * width)
  if (basis$intercept) cold_start[1L] <- scale$centre - shift
  columns <- column_magnitudes(basis)
  groups <- if (!is.null(design$groups)) {
    index_groups(design$groups, design$weights, design$group_weights)
  }
  problem <- list(
    x = design$x, y = design$y, weights = design$weights, offset = design$offset,
    groups = groups$codes, group_weights = groups$mass,
    loss = design$loss, width = width, basis = basis, shift = shift,
    smoothing = settings$smoothing, divergence = settings$divergence,
    unit_l1 = rep(shares * settings$l1_ratio * factors, width),
    unit_l2 = rep(shares * (1 - settings$l1_ratio) * factors * factors, width),
    floor = scale$floor, span = scale$span, small_loss = scale$small_loss,
    extent = scale$span + abs(scale$centre - shift), curvature = scale$curvature,
    typical = rep(columns$typical, width), resolution = rep(columns$resolution, width),
    cold_start = cold_start, start_weights = NULL, start_error = 0.05,
    has_offset = !is.null(design$offset),
    limits = if (!is.null(basis[["limits"]])) working_limits(basis$limits, basis, shift)
  )
  connect_problem(design, at_point(problem, settings), settings)
}

# A penalty this strong holds a coefficient at 0, and can still be squared.
strongest_penalty <- 1e150

# The problem for the spectrum, lambda and start of `settings`, which is all that a path changes.
at_point <- function(problem, settings) {
  strength <- function(unit) {
    wanted <- settings$lambda * unit
    if (max(wanted, 0) > strongest_penalty) pmin.int(wanted, strongest_penalty) else wanted
  }
  start <- settings$start
  problem[c("l1", "l2", "start")] <- list(
    strength(problem$unit_l1),
    strength(problem$unit_l2) + working_ridge(problem$basis, settings$spectrum),
    if (!is.null(start)) working_coefficients(problem$basis, start, problem$shift)
  )
  with_spectrum(problem, settings$spectrum)
}

with_spectrum <- function(problem, spectrum) {
  problem[c("spectrum", "given_spectrum")] <- list(spectrum_core(spectrum), spectrum)
  problem
}

# The problem, with what the core needs to reach rows that are not in it. It takes the design's
# class, so that it can stand for the design in design_gram().
connect_problem <- function(design, problem, settings) {
  UseMethod("connect_problem")
}

#' @export
connect_problem.default <- function(design, problem, settings) {
  problem
}
