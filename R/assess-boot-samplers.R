# The schemes by which a bootstrap draws its samples.

#' A scheme of resampling
#'
#' @param draw A `function(design, sampler)` that gives the design of one replicate.
#' @param noun A string: `"row"`, `"trial"`, or `"group"` for groups and clusters.
#' @param count A number: how many of those are drawn.
#' @param strata A list of the sets of units that are drawn apart: one for each fixed group, or one.
#' @param block `NULL`, or a whole number: how many consecutive units are drawn together.
#' @param whole A logical value: do the units hold whole groups of risk?
#' @noRd
new_sampler <- function(draw, noun, count, strata, block = NULL, whole = FALSE) {
  if (count < 2) abort_data("A bootstrap needs at least two ", noun, "s.")
  list(draw = draw, noun = noun, count = count, strata = strata, block = block, whole = whole)
}

# Draws rows, blocks of them, or the `clusters` that label them. A stratum is a vector of rows, or a
# list with the rows of each cluster. `block` comes from check_block().
row_sampler <- function(design, clusters, block) {
  rows <- if (is.null(design$weights)) seq_along(design$y) else which(design$weights > 0)
  clusters <- cluster_codes(design, clusters, block)
  whole <- holds_whole_groups(clusters[rows], design$groups[rows])
  strata <- list(rows)
  if (has_groups(design) && !whole) strata <- group_strata(design$groups, rows, clusters, block)
  if (!is.null(clusters)) {
    strata <- lapply(strata, function(rows) unname(split(rows, clusters[rows])))
  }
  sampler <- new_sampler(
    draw_design, if (is.null(clusters)) "row" else "group", sum(lengths(strata)), strata,
    block_length(block, lengths(strata)), whole
  )
  if (has_groups(design) && whole == has_fixed_groups(design)) warn_of_other_sampling(whole)
  sampler
}

# A whole number for each row's cluster, or NULL if rows are drawn. Sampled groups are the default.
cluster_codes <- function(design, clusters, block) {
  if (is.null(clusters) && has_sampled_groups(design)) clusters <- design$groups
  if (is.null(clusters)) {
    return(NULL)
  }
  if (!is.null(block)) {
    abort_unsupported(
      "`block` draws runs of rows, so it cannot be combined with `groups`, or with a fit whose ",
      "groups are not fixed. To draw whole periods, give their labels as `groups`."
    )
  }
  match(clusters, clusters)
}

holds_whole_groups <- function(clusters, groups) {
  !is.null(clusters) && !is.null(groups) && length(divided_groups(groups, clusters)) == 0L
}

# The clusters decide what is drawn, even against the fit's `fixed_groups`.
warn_of_other_sampling <- function(whole) {
  message <- if (whole) {
    paste(
      "The fit's groups are fixed, but the clusters in `groups` contain whole groups, so they are",
      "drawn as a sample. Leave `groups` out to resample within them, or refit with",
      "`fixed_groups = FALSE`."
    )
  } else {
    paste(
      "The fit's groups are a sample, but `groups` divides them, so they are taken as fixed.",
      "Leave `groups` out to draw them whole, or refit with `fixed_groups = TRUE`."
    )
  }
  warn(message, "lrisk_other_sampling")
}

# The rows of each group, or all rows as one if clusters or blocks cross the groups.
group_strata <- function(groups, rows, clusters, block) {
  groups <- groups[rows]
  strata <- split(rows, groups, drop = TRUE)
  if (is.null(clusters)) {
    check_group_counts(lengths(strata), "row")
    crossed <- !is.null(block) && length(rle(as.integer(groups))$lengths) > length(strata)
  } else {
    crossed <- length(divided_groups(clusters[rows], groups)) > 0L
    counts <- vapply(strata, function(rows) length(unique(clusters[rows])), 0L)
    if (!crossed) check_group_counts(counts, "cluster")
  }
  if (crossed) list(rows) else unname(strata)
}

# `counts` has the number of units in each fixed group, by name.
check_group_counts <- function(counts, noun) {
  single <- names(counts)[counts < 2]
  if (length(single) == length(counts)) {
    abort_data("A bootstrap within fixed groups needs a group with at least two ", noun, "s.")
  }
  if (length(single) > 0L) {
    warn(
      paste0(
        "There is only one ", noun, " to draw in ", enumerate(single, "\""), ", so the bootstrap ",
        "leaves out its sampling error. Merge small groups."
      ),
      "lrisk_small_group",
      groups = single
    )
  }
}

# NULL, TRUE or a length.
check_block <- function(block) {
  if (is.null(block) || isFALSE(block)) {
    return(NULL)
  }
  if (isTRUE(block)) TRUE else check_count(block, "block")
}

# Blocks of length l understate a variance by a share of the order 1 / l, and make its estimate vary
# by the order l / n. The error of an interval's coverage is least where those two are alike.
block_length <- function(block, sizes) {
  shortest <- min(sizes)
  if (isTRUE(block)) {
    return(as.integer(sqrt(shortest)))
  }
  if (!is.null(block) && block > max(1, shortest / 2)) {
    abort_argument(
      "`block` is ", format_count(block), ", more than half of the ", count_of(shortest, "row"),
      if (length(sizes) > 1L) " of the smallest group", ". Use shorter blocks, or `block = TRUE`."
    )
  }
  block
}

draw_design <- function(design, sampler) {
  drawn <- do.call(c, lapply(sampler$strata, function(units) {
    units[draw_places(length(units), sampler$block)]
  }))
  resample <- design_rows(design, unlist(drawn))
  if (sampler$whole) {
    # A group that is drawn twice counts as two.
    labels <- paste(rep(seq_along(drawn), lengths(drawn)), resample$groups)
    resample$groups <- match(labels, unique(labels))
  } else if (has_fixed_groups(design)) {
    check_groups_drawn(resample, design)
  }
  resample
}

# `n` of the places 1 to `n`. Blocks wrap around the end, so that each place is as likely as any.
draw_places <- function(n, block) {
  if (is.null(block)) {
    return(sample.int(n, replace = TRUE))
  }
  starts <- sample.int(n, ceiling(n / block), replace = TRUE)
  places <- rep(starts, each = block) + seq_len(block) - 2L
  places[seq_len(n)] %% n + 1L
}

check_groups_drawn <- function(resample, design) {
  if (length(count_by_group(resample)) < length(count_by_group(design))) {
    abort("The sample has no row of one of the fixed groups. Merge small groups.")
  }
}

# Draws the trials of binomial counts, at a cost that does not depend on their number. `outcomes`
# comes from outcome_design(), and has no groups or fixed ones.
trial_sampler <- function(outcomes) {
  frequencies <- outcomes$frequencies
  strata <- list(seq_along(frequencies))
  if (has_fixed_groups(outcomes)) {
    strata <- split(strata[[1L]], outcomes$groups, drop = TRUE)
    check_group_counts(vapply(strata, function(places) sum(frequencies[places]), 0), "trial")
  }
  new_sampler(draw_trials, "trial", sum(frequencies), strata)
}

draw_trials <- function(outcomes, sampler) {
  drawn <- outcomes$frequencies
  for (places in sampler$strata) drawn[places] <- redraw_frequencies(drawn[places])
  outcomes$weights <- outcomes$weights / outcomes$frequencies * drawn
  outcomes
}

# How often each outcome comes up when all trials are drawn again with replacement. rmultinom()
# takes under 2^31 of them, so this halves each run of outcomes and shares out its draws binomially.
redraw_frequencies <- function(frequencies) {
  before <- c(0, cumsum(frequencies))
  first <- 1L
  last <- length(frequencies)
  draws <- max(round(sum(frequencies)), 1)
  result <- numeric(last)
  while (length(first) > 0L) {
    middle <- (first + last) %/% 2L
    share <- (before[middle + 1L] - before[first]) / (before[last + 1L] - before[first])
    lower <- stats::rbinom(length(draws), draws, share)
    draws <- c(lower, draws - lower)
    first <- c(first, middle + 1L)
    last <- c(middle, last)
    single <- first == last
    result[first[single]] <- draws[single]
    open <- first < last & draws > 0
    first <- first[open]
    last <- last[open]
    draws <- draws[open]
  }
  result
}
