# A problem is what the C++ core takes: a design without rows of weight zero, its basis, and the
# settings in working units.
engine_problem <- function(design, settings, basis) {
  design <- place_design(design)
  width <- predictor_width(design)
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
    typical_span = scale$typical_span,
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

# Where a fit starts, and the sizes that the solvers measure against. A response's scale has:
#   centre      a typical linear predictor
#   span        the size of a change in it that matters
#   curvature   the order of the loss's second derivative, which sets it against a ridge penalty
#   small_loss  a loss that is small beside those of a fit that explains nothing
#   floor       what the gap is relative to if the objective is smaller, as in a perfect fit

# A separated fit nears 0 without end. It stops at this share of a typical loss, times `tol`.
separated_floor <- 1e-6

response_scale <- function(design, intercept) {
  loss <- design$loss
  if (is_custom_loss(loss)) {
    return(custom_scale(design))
  }
  if (is_class_loss(loss)) {
    return(new_scale(0, 0.1, separated_floor))
  }
  found <- summarise_response(design)
  if (is_residual_loss(loss)) {
    return(residual_scale(loss, found, if (intercept) 0 else abs(found$centre)))
  }
  means <- c(found$spread, if (found$typical > 0) found$typical else 1)
  curvatures <- core_loss_derivatives(loss, means, log(means))$curvatures
  new_scale(found$centre, curvatures[1L], separated_floor * curvatures[2L])
}

new_scale <- function(centre, curvature, floor, span = 1, small_loss = Inf, typical_span = span) {
  list(
    centre = centre, span = span, curvature = curvature, small_loss = small_loss, floor = floor,
    typical_span = typical_span
  )
}

# `level` is the part of the responses' size that no intercept takes away.
residual_scale <- function(loss, found, level) {
  least_loss <- function(size) min(core_losses(loss, c(0, 0), c(size, -size)))
  span <- if (found$spread > 0) found$spread else 1
  slopes <- core_loss_derivatives(loss, c(0, 0), c(-span, span))$slopes
  # The objective of a perfect fit is rounding, which the default `tol` of 1e-8 must let pass.
  rounding <- least_loss(4 * .Machine$double.eps * (found$spread + level))
  new_scale(
    found$centre, (slopes[2L] - slopes[1L]) / (2 * span), max(1e8 * rounding, 1e-180), span,
    small_loss = if (found$typical > 0) least_loss(0.03 * found$typical) else Inf,
    # One outlying response can make up all of the span.
    typical_span = if (found$typical > 0) min(found$typical, span) else span
  )
}

# The `centre` on the scale of the link, and the responses' mean (`spread`) and `typical` distance
# from it. Under the log link those are the mean of all responses, and of the positive ones.
summarise_response <- function(design) {
  UseMethod("summarise_response")
}

#' @export
summarise_response.default <- function(design) {
  n <- length(design$y)
  rows <- if (n <= scale_rows) seq_len(n) else round(seq.int(1, n, length.out = scale_rows))
  offset <- if (is.null(design$offset)) 0 else design$offset[rows]
  if (design$loss$link == "log") {
    top <- max(offset)
    mean <- mean(design$y)
    typical <- mean * n / max(sum(design$y > 0), 1)
    if (mean == 0) mean <- separated_floor / n
    centre <- log(mean / mean(exp(offset - top))) - top
    return(list(centre = centre, spread = mean, typical = typical))
  }
  y <- design$y[rows] - offset
  centre <- core_quantile(y, 0.5)
  distances <- abs(y - centre)
  spread <- mean(distances)
  if (spread < 1e-70) check_not_tiny(design$y)
  list(centre = centre, spread = spread, typical = typical_distance(distances))
}

# Ties at the centre say nothing of the scale.
typical_distance <- function(distances) {
  distances <- distances[distances > 0]
  if (length(distances) > 0L) core_quantile(distances, 0.5) else 0
}

check_not_tiny <- function(y) {
  size <- max(abs(y))
  if (size > 0 && size < 1e-70) abort_data("The response is too small to square. Change its units.")
}
