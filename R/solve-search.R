# The search for the best local minimum under a falling spectrum, and how its result is shown.

# FAST-LTS takes 500 starts. On few rows they cost little, and one row more or less moves the
# objective much, so there are more. A start's time grows as the square of the coefficients, while
# its chance of being free of outliers vanishes, so large models get fewer.
usual_starts <- 500L
starts_on_few_rows <- 2500L
few_search_rows <- 250L
fewest_starts <- 20L
size_of_usual_starts <- 50L
# What a start takes beside its coefficients.
start_bytes <- 100

# What the C++ core needs to search among `size` coefficients. It draws one random number.
search_plan <- function(spectrum, control, rows, size) {
  starts <- control[["starts"]]
  if (is.null(starts)) {
    most <- if (rows <= few_search_rows) starts_on_few_rows else usual_starts
    starts <- as.integer(max(most * min(size_of_usual_starts / size, 1)^2, fewest_starts))
  }
  check_memory(
    starts * (start_bytes + 8 * size), paste("There would be", count_of(starts, "start")),
    "Use fewer `starts`."
  )
  list(
    reversed = spectrum_core(reverse_spectrum(spectrum)), starts = starts,
    seed = sample.int(.Machine$integer.max, 1L)
  )
}

run_search <- function(problem, settings) {
  check_keeps_enough(problem)
  control <- settings$control
  control$max_iter <- newton_limit(control)
  size <- length(problem$cold_start)
  plan <- search_plan(problem$given_spectrum, control, length(problem$y), size)
  result <- core_trimmed(problem, plan, control, progress_reporter(control, problem))
  if (!is.null(result$conflict)) abort_conflict(result$conflict, problem$limits)
  result$search <- list(starts = plan$starts, reached = result$reached)
  c(result, control["max_iter"])
}

# So few rows could be fitted perfectly, whichever they were. Weights may stand for many rows each.
check_keeps_enough <- function(problem) {
  rows <- length(problem$y)
  free <- sum(problem$l1 + problem$l2 == 0) / problem$width
  kept <- sum(spectrum_weights(problem$given_spectrum, rows) > 0)
  if (is.null(problem$groups) && kept <= free && kept < rows) {
    abort_argument(
      "The spectrum keeps ", format_count(kept), " of ", count_of(rows, "row"), ", which ",
      count_of(free, "coefficient"), " can always fit exactly. Keep more, or add a penalty."
    )
  }
}

is_searched <- function(result) {
  !is.null(result[["search"]])
}

# The rows that are left out or, where none is, those with less weight `q` than in the mean.
is_discounted <- function(q, masses) {
  if (any(q == 0 & masses > 0)) q == 0 & masses > 0 else q < masses * (1 - 1e-6)
}
