# Checks a custom loss on the data. Over any interval, the chord of a convex function is between the
# slopes at the ends. Unlike a finite difference that has no truncation error, so only rounding
# needs allowing for. `span` and `slope` are the typical sizes of a change in eta and of a slope.

# A wrong formula is wrong on most rows, so a few are enough.
checked_rows <- 100L
# Intervals are centred this many spans from each row's predictor.
checked_offsets <- c(-2, -1, 0, 1, 2)
# Their half-widths, in spans. Wide ones leave no kink between them, and narrow ones pin the slope.
checked_widths <- c(0.5, 1e-3)
# Smaller relative errors pass. That leaves room for digits lost inside the user's formulas.
slope_tolerance <- 1e-3
curvature_tolerance <- 1e-2
# The relative error of a result of a few dozen operations.
formula_rounding <- 64 * .Machine$double.eps

# A row's result must not change with the rows beside it.
check_by_row <- function(loss, eta, y) {
  some <- rev(seq_len(ceiling(length(y) / 2)))
  for (name in names(loss$functions)) {
    together <- run_custom_function(loss, name, eta, y)[some]
    apart <- run_custom_function(loss, name, eta[some], y[some])
    if (any(abs(apart - together) > formula_rounding * abs(together), na.rm = TRUE)) {
      abort_loss(
        "The custom loss's `", name, "` gives a row different results in different calls. It must ",
        "depend on that row's `eta` and `y` alone, and not on a sum, a maximum or other data."
      )
    }
  }
}

check_derivatives <- function(loss, eta, y, span, slope) {
  centres <- c(outer(eta, span * checked_offsets, `+`))
  half <- rep(span * checked_widths, each = length(centres))
  y <- rep_len(y, length(half))
  left <- loss_points(loss, centres - half, y)
  right <- loss_points(loss, centres + half, y)
  inside <- is.finite(left$value + left$slope + right$value + right$slope) & left$eta < right$eta
  if (!any(inside)) {
    return()
  }
  left <- take_points(left, inside)
  right <- take_points(right, inside)
  middle <- cut_points(loss, left, right)
  check_convex(left, middle, right, span * slope)
  check_slopes(left, middle, right, slope)
  if (!any(is.finite(middle$curvature))) {
    abort_loss(
      "The custom loss's `curvature` must be finite. ",
      describe_point(middle$eta[1L], middle$y[1L]), " it is ", middle$curvature[1L], "."
    )
  }
  check_curvatures(loss, left, right, span, slope)
  k <- which(middle$curvature < -slope_tolerance * slope / span)[1L]
  if (!is.na(k)) abort_concave(middle$eta[k], middle$y[k])
}

# Points of the loss: vectors of their `eta`, `y`, `value`, `slope` and `curvature`.
loss_points <- function(loss, eta, y) {
  names <- stats::setNames(nm = names(loss$functions))
  c(list(eta = eta, y = y), lapply(names, run_custom_function, loss = loss, eta = eta, y = y))
}

take_points <- function(points, kept) {
  lapply(points, `[`, kept)
}

# Intervals are cut off centre. A kink on the cut would otherwise give both parts the same rise, and
# pass for a straight slope.
cut_share <- 0.45

cut_points <- function(loss, left, right) {
  loss_points(loss, left$eta + cut_share * (right$eta - left$eta), left$y)
}

# The place of the largest `error` as a share of what is `allowed`, or NA if all are allowed.
worst_point <- function(error, allowed) {
  beyond <- which(error > allowed)
  beyond[which.max(error[beyond] / allowed[beyond])][1L]
}

check_convex <- function(left, middle, right, typical_loss) {
  along <- (middle$eta - left$eta) / (right$eta - left$eta)
  bulge <- middle$value - ((1 - along) * left$value + along * right$value)
  rounding <- formula_rounding * (abs(left$value) + abs(right$value))
  k <- worst_point(bulge, slope_tolerance * typical_loss + rounding)
  if (!is.na(k)) abort_concave(middle$eta[k], middle$y[k])
}

abort_concave <- function(eta, y) {
  abort_loss(
    "The custom loss is not convex in eta. ", describe_point(eta, y), " its `value` bends ",
    "downwards. The solver needs a convex loss. If this one is, its formula loses too many digits."
  )
}

check_slopes <- function(left, middle, right, slope) {
  width <- right$eta - left$eta
  chord <- (right$value - left$value) / width
  lowest <- pmin(left$slope, middle$slope, right$slope)
  highest <- pmax(left$slope, middle$slope, right$slope)
  rounding <- formula_rounding * (abs(left$value) + abs(right$value)) / width
  error <- pmax(lowest - chord, chord - highest)
  k <- worst_point(error, slope_tolerance * (abs(chord) + slope) + rounding)
  if (!is.na(k)) abort_derivative("slope", "value", take_points(middle, k), chord[k])
}

abort_derivative <- function(name, of, point, expected) {
  abort_loss(
    "The custom loss's `", name, "` is not the derivative of its `", of, "` with respect to eta. ",
    describe_point(point$eta, point$y), " it is ", format(point[[name]], digits = 4L),
    ", but differences of `", of, "` give ", format(expected, digits = 4L), "."
  )
}

# How far the rise of the slope over each interval is from what the curvatures at its ends allow,
# beyond the tolerance.
unexplained_rise <- function(left, right, span, slope) {
  width <- right$eta - left$eta
  rise <- right$slope - left$slope
  lowest <- width * pmin(left$curvature, right$curvature)
  highest <- width * pmax(left$curvature, right$curvature)
  allowed <- curvature_tolerance * (abs(rise) + width * slope / span) +
    sqrt(.Machine$double.eps) * (abs(left$slope) + abs(right$slope) + slope)
  excess <- pmax(lowest - rise, rise - highest) - allowed
  replace(excess, !is.finite(excess), 0)
}

# Cuts the intervals whose rise is unexplained, and follows the worse part. A peak of curvature is
# explained in the end. A wrong curvature is as wrong in both parts, and a kink stays in one.
check_curvatures <- function(loss, left, right, span, slope) {
  open <- unexplained_rise(left, right, span, slope) > 0
  while (any(open)) {
    left <- take_points(left, open)
    right <- take_points(right, open)
    middle <- cut_points(loss, left, right)
    below <- unexplained_rise(left, middle, span, slope)
    above <- unexplained_rise(middle, right, span, slope)
    check_straight_slopes(left, middle, right, below > 0 & above > 0)
    narrow <- right$eta - left$eta <= formula_rounding * (span + abs(middle$eta))
    if (any(narrow)) {
      check_no_kink(loss, take_points(left, narrow), take_points(right, narrow), slope)
    }
    lower <- below >= above
    left <- Map(ifelse, list(lower), left, middle)
    right <- Map(ifelse, list(lower), middle, right)
    names(left) <- names(right) <- names(middle)
    open <- !narrow & pmax(below, above) > 0
  }
}

# Where the slope is a straight line, its rise gives the curvature. `suspect` marks the intervals in
# which neither part has that curvature.
check_straight_slopes <- function(left, middle, right, suspect) {
  below <- (middle$slope - left$slope) / (middle$eta - left$eta)
  above <- (right$slope - middle$slope) / (right$eta - middle$eta)
  mean <- (below + above) / 2
  straight <- abs(above - below) <= slope_tolerance * abs(mean - middle$curvature)
  k <- which(suspect & straight)[1L]
  if (!is.na(k)) abort_derivative("curvature", "slope", take_points(middle, k), mean[k])
}

# A slope that is continuous but steep, as that of abs(y - eta)^1.2 is, rises over three times as
# much over an interval this many times as wide.
kink_zoom <- 1e4

# The intervals are as narrow as rounding allows.
check_no_kink <- function(loss, left, right, slope) {
  jump <- right$slope - left$slope
  margin <- kink_zoom / 2 * (right$eta - left$eta)
  wider <- run_custom_function(loss, "slope", right$eta + margin, right$y) -
    run_custom_function(loss, "slope", left$eta - margin, left$y)
  k <- which(abs(jump) > pmax(slope_tolerance * slope, abs(wider) / 3))[1L]
  if (is.na(k)) {
    return()
  }
  if (jump[k] < 0) abort_concave(left$eta[k], left$y[k])
  abort_loss(
    "The custom loss has a kink. ", describe_point(left$eta[k], left$y[k]), " its `slope` jumps ",
    "by ", format(wider[k], digits = 4L), ", and it must be continuous. Use \"absolute\" or ",
    "loss_quantile(), round the kink off, or use lrisk_minimize()."
  )
}
