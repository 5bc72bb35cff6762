# The interval of a score test.

# A limit is sought up to this many rough standard errors away, and is infinite past that.
max_limit_distance <- 1e4
# The relative precision of a limit's distance from the estimate.
limit_precision <- 0.01

# The values nearest to the estimate, on either side, that a test of one combination rejects.
score_limits <- function(hypothesis, inference, level) {
  critical <- stats::qnorm((1 + level) / 2)
  vapply(c(-1, 1), function(side) {
    test <- score_test(hypothesis, inference)
    # The root of the statistic is about proportional to the distance, so this is about linear.
    excess <- function(log_distance) {
      z <- sqrt(test$at(hypothesis$estimate + side * test$scale * exp(log_distance)))
      log(min(max(z / critical, 1 / 4), 4))
    }
    hypothesis$estimate + side * test$scale * exp(find_crossing(excess, log(critical)))
  }, 0)
}

# Where the `excess` of score_limits() passes 0. The search steps from `start` until it is crossed.
find_crossing <- function(excess, start) {
  last <- c(at = start, value = excess(start))
  overshoot <- 1.2
  while (abs(last[["value"]]) > limit_precision) {
    if (last[["at"]] == log(max_limit_distance)) {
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
