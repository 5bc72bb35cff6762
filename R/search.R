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

# `design` is NULL for the user's own losses, which any solver may descend.
check_search_takes <- function(solver, settings, design = NULL) {
  refused <- c(
    "`smoothing`" = settings$smoothing > 0,
    "`lower`, `upper` or `constraints`" = is_constrained(settings),
    "sharded data" = !is.null(design) && design_storage(design)[["shards"]],
    "a first-order `solver`" = !is.null(design) && solver %in% names(first_order_solvers)
  )
  if (any(refused)) {
    abort(
      paste0(
        "A falling spectrum such as trimmed() is not convex, and its search cannot take ",
        names(which(refused))[1L], "."
      ),
      c("lrisk_unsupported", "lrisk_bad_argument")
    )
  }
}

run_search <- function(problem, settings) {
  check_keeps_enough(problem)
  control <- settings$control
  control$max_iter <- newton_limit(control)
  size <- length(problem$cold_start)
  plan <- search_plan(problem$given_spectrum, control, length(problem$y), size)
  result <- core_trimmed(problem, plan, control)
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
      count_of(free, "coefficient"), " can fit whichever they are. Keep more, or add a penalty."
    )
  }
}

is_searched <- function(result) {
  !is.null(result[["search"]])
}

describe_search <- function(result) {
  search <- result$search
  paste0(
    if (result$converged) "The best local minimum found" else "Not converged. The best point found",
    ", reached from ", format_count(search$reached), " of ", count_of(search$starts, "start"),
    ". A lower one may exist."
  )
}

# The rows that are left out or, where none is, those with less weight `q` than in the mean.
is_discounted <- function(q, masses) {
  if (any(q == 0 & masses > 0)) q == 0 & masses > 0 else q < masses * (1 - 1e-6)
}

# For a fit by_unit(). The trials of a row may be left out in part, so they are not counted.
describe_left_out <- function(fit) {
  q <- fit$risk_weights
  out <- sum(q == 0 & masses_of(fit$weights, length(q)) > 0)
  if (out > 0L && fit$unit != "trial") paste0(" (leaving out ", count_of(out, fit$unit), ")")
}

# The `count` worst of those rows.
left_out_rows <- function(fit, count) {
  q <- fit$risk_weights
  discounted <- is_discounted(q, masses_of(fit$weights, length(q)))
  top <- core_largest(ifelse(discounted, fit$losses, 0), count)
  data.frame(row = row_labels(fit, top), loss = fit$losses[top], weight = q[top])
}

print_left_out <- function(rows, digits) {
  if (nrow(rows) > 0L) {
    fate <- if (all(rows$weight == 0)) "left out" else "given little weight"
    cat("\nThe worst ", count_of(nrow(rows), "row"), " ", fate, ":\n", sep = "")
    print(rows, digits = digits, row.names = FALSE)
  }
}
