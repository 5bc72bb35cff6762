# Whether the objective of lrisk_minimize() falls without bound, judged along the solver's moves.

# A ray is followed to 2^100 times the move, which is past any choice of units.
ray_doublings <- 100L
# Parameters that move less than this share of the largest move may just be settling.
settling_share <- 1e-3
# A fall of this many times the losses' size at the start leaves none of their digits.
runaway_fall <- 1e16

# A function of the parameters `w` that a solver has reached: is the objective unbounded?
unbounded_test <- function(objective, start) {
  earlier <- start
  function(w) {
    moves <- list(w - earlier, w - start)
    earlier <<- w
    leading <- lapply(moves, function(move) move * (abs(move) >= settling_share * max(abs(move))))
    for (move in unique(c(moves, leading))) {
      if (falls_along(objective, w, move)) {
        return(TRUE)
      }
    }
    FALSE
  }
}

# A solver that has run so far that rounding hides the slope may even seem to have converged. No
# other ray can be followed from there, but doubling the parameters is exact.
has_run_away <- function(objective, w, value, size) {
  value < -runaway_fall * size && isTRUE(objective(2 * w) < 1.5 * objective(w))
}

# Each doubling of the distance must gain at least half of what the first did. That holds for a fall
# as slow as a logarithm's, and fails for one that levels off.
falls_along <- function(objective, w, move) {
  value <- objective(w + move)
  least_gain <- 0
  for (doubling in seq_len(ray_doublings)) {
    if (identical(value, -Inf)) break
    further <- objective(w + 2^doubling * move)
    if (!isTRUE(value - further > least_gain)) {
      return(FALSE)
    }
    if (doubling == 1L) least_gain <- (value - further) / 2
    value <- further
  }
  TRUE
}

# The objective without smoothing, which only lowers it. It is NA where the user's `losses` fail,
# as they may so far from the start.
distant_objective <- function(callbacks, active, weights, spectrum, penalty) {
  function(w) {
    losses <- tryCatch(
      suppressWarnings(callbacks$losses(w)[active]), lrisk_bad_callback = function(error) NA
    )
    if (all(is.finite(losses))) {
      lrisk(losses, spectrum, weights) + sum(penalty$l1 * abs(w), penalty$l2 * w * w / 2)
    } else if (all(losses %in% -Inf)) {
      -Inf
    } else {
      NA
    }
  }
}

warn_unbounded <- function() {
  warn(
    paste0(
      "The objective is unbounded below: it keeps falling as the parameters grow. Check the sign ",
      "of `losses`, fix the parameters' scale or sum, or add a ridge penalty with `lambda`."
    ),
    c("lrisk_unbounded", "lrisk_not_converged"),
    gap = Inf
  )
}
