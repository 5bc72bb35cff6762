# The z value, the standard error and the interval of one combination, all from its score test.
#
# A score statistic levels off far from the estimate. So past the limit at `last_exact_level`, z is
# taken to grow in proportion to the distance, as Wald's does.
last_exact_level <- 0.995

# A limit is sought up to this many rough standard errors away, and is infinite past that.
max_limit_distance <- 1e4
# The relative precision of a limit's distance from the estimate.
limit_precision <- 0.01
# Below this z value, the distance over z is mostly noise, and is no standard error.
least_telling_z <- 0.5

# The z value of the hypothesis that a combination is `null`. `test` is its score_test().
score_z <- function(test, estimate, null) {
  distance <- estimate - null
  z <- sqrt(test$at(null))
  last <- critical_z(last_exact_level)
  if (z > last) {
    reach <- limit_distance(test, estimate, -sign(distance), last)
    if (reach < abs(distance)) z <- last * abs(distance) / reach
  }
  sign(distance) * z
}

# The standard error that gives that `z`. Near the null it is that of the 95% limit on that side.
score_error <- function(test, estimate, null, z) {
  if (abs(z) >= least_telling_z) {
    return((estimate - null) / z)
  }
  side <- if (estimate < null) 1 else -1
  limit_distance(test, estimate, side, critical_z(0.95)) / critical_z(0.95)
}

# The values on either side of the estimate that the test just rejects. The statistic need not rise
# all the way, so the limit on the side of `null` is one that agrees with the test of that value.
score_ends <- function(test, estimate, level, null = NULL) {
  critical <- min(critical_z(level), critical_z(last_exact_level))
  vapply(c(-1, 1), function(side) {
    reach <- limit_distance(test, estimate, side, critical)
    to_null <- side * (null - estimate)
    if (isTRUE(to_null > 0) && (test$at(null) > critical^2) != (reach < to_null)) {
      reach <- limit_distance(test, estimate, side, critical, to_null)
    }
    estimate + side * reach * critical_z(level) / critical
  }, 0)
}

# How far from the estimate, on one `side`, z reaches its `critical` value. The search begins at the
# distance `start`.
limit_distance <- function(test, estimate, side, critical, start = critical * test$scale) {
  # z is about proportional to the distance, so this is about linear. A search ends at a 0.
  excess <- function(log_distance) {
    z <- sqrt(test$at(estimate + side * test$scale * exp(log_distance)))
    ratio <- log(min(max(z / critical, 1 / 4), 4))
    if (abs(ratio) > limit_precision) ratio else 0
  }
  test$scale * exp(find_crossing(excess, log(start / test$scale)))
}

# Where the `excess` of limit_distance() passes 0. The search steps from `start` until it is
# crossed.
find_crossing <- function(excess, start) {
  last <- c(at = start, value = excess(start))
  overshoot <- 1.2
  while (last[["value"]] != 0) {
    if (last[["at"]] >= log(max_limit_distance) && last[["value"]] < 0) {
      return(Inf)
    }
    at <- min(last[["at"]] - overshoot * last[["value"]], log(max_limit_distance))
    now <- c(at = at, value = excess(at))
    if (now[["value"]] * last[["value"]] < 0) {
      ends <- if (at > last[["at"]]) cbind(last, now) else cbind(now, last)
      return(stats::uniroot(
        excess, ends["at", ], f.lower = ends["value", 1L], f.upper = ends["value", 2L],
        tol = 2 * limit_precision
      )$root)
    }
    last <- now
    overshoot <- 1.5 * overshoot
  }
  last[["at"]]
}
