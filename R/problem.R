# A problem is what the C++ core takes: a design without rows of weight zero, its basis, and the
# settings in working units.
engine_problem <- function(design, settings, basis) {
  width <- link_columns(design)
  response <- response_summary(design)
  shift <- if (basis$intercept && is_residual_loss(design$loss)) response$centre else 0
  factors <- c(if (basis$intercept) 1, basis$factors) * basis$scales[basis$kept]
  strength <- settings$lambda * basis$shares[basis$kept]
  cold_start <- numeric(length(basis$kept) * width)
  if (basis$intercept && design$loss$name == "poisson") cold_start[1L] <- response$centre
  groups <- if (!is.null(design$groups)) {
    index_groups(design$groups, design$weights, design$group_weights)
  }
  problem <- list(
    x = design$x, y = design$y, weights = design$weights, offset = design$offset,
    groups = groups$codes, group_weights = groups$mass,
    loss = design$loss, width = width, basis = basis, shift = shift,
    spectrum = spectrum_core(settings$spectrum), smoothing = settings$smoothing,
    divergence = settings$divergence,
    l1 = rep(pmin(strength * settings$l1_ratio * factors, 1e150), width),
    l2 = rep(pmin(strength * (1 - settings$l1_ratio) * factors * factors, 1e150), width),
    floor = objective_floor(design$loss, response, shift),
    cold_start = cold_start,
    start = if (!is.null(settings$start)) working_coefficients(basis, settings$start, shift),
    start_weights = NULL, start_error = 0.05, has_offset = !is.null(design$offset)
  )
  connect_problem(design, problem, settings)
}

# The problem, with what the core needs to reach rows that are not in it. It takes the design's
# class, so that it can stand for the design in design_gram() and response_summary().
connect_problem <- function(design, problem, settings) {
  UseMethod("connect_problem")
}

#' @export
connect_problem.default <- function(design, problem, settings) {
  problem
}

is_residual_loss <- function(loss) {
  !is_class_loss(loss) && loss$name != "poisson"
}

# A typical linear predictor, and the responses' distance from it, or for counts their mean. A few
# rows are enough for both. `design` can also be a problem.
response_summary <- function(design) {
  if (is_class_loss(design$loss)) {
    return(list(centre = 0, spread = 1))
  }
  summarise_response(design)
}

summarise_response <- function(design) {
  UseMethod("summarise_response")
}

#' @export
summarise_response.default <- function(design) {
  n <- length(design$y)
  rows <- if (n > 1001L) round(seq(1, n, length.out = 1001L)) else seq_len(n)
  offset <- if (is.null(design$offset)) 0 else design$offset[rows]
  if (design$loss$name == "poisson") {
    top <- max(offset)
    rate <- max(mean(design$y), 1 / n / 1e6) / mean(exp(offset - top))
    return(list(centre = log(rate) - top, spread = mean(design$y)))
  }
  y <- design$y[rows] - offset
  middle <- (length(y) + 1L) %/% 2L
  centre <- sort.int(y, partial = middle)[middle]
  spread <- mean(abs(y - centre))
  if (spread < 1e-70) check_not_tiny(design$y)
  list(centre = centre, spread = spread)
}

check_not_tiny <- function(y) {
  size <- max(abs(y))
  if (size > 0 && size < 1e-70) abort_data("The response is too small to square. Change its units.")
}

# Gaps are relative to the objective. A perfect fit has none but rounding, so its gap is relative to
# 1e8 times the loss of a rounding error.
objective_floor <- function(loss, response, shift) {
  if (!is_residual_loss(loss)) {
    return(1e-6 * max(1, response$spread))
  }
  error <- 4 * .Machine$double.eps * (response$spread + abs(response$centre - shift))
  max(1e8 * min(core_losses(loss, c(0, 0), c(error, -error))), 1e-180)
}
