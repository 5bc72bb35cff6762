# What a bootstrap replicate draws. A plan has:
#   strata   a list of the sets of units that are drawn apart: one for each fixed group, or one in
#            all. A set is a vector of rows, or a list with the rows of each cluster.
#   block    NULL, or how many consecutive units are drawn together
#   grouped  whether the units are clusters

# `clusters` is NULL or a label for each row, and `block` comes from check_block().
boot_plan <- function(design, clusters, block) {
  rows <- if (is.null(design$weights)) seq_along(design$y) else which(design$weights > 0)
  if (has_sampled_groups(design)) {
    if (is.null(clusters)) clusters <- design$groups
    check_groups_whole(design$groups[rows], clusters[rows])
  }
  if (!is.null(block) && !is.null(clusters)) {
    abort_unsupported(
      "`block` draws runs of rows, so it cannot be combined with `groups`, or with a fit whose ",
      "groups are not fixed. To draw whole periods, give their labels as `groups`."
    )
  }
  if (!is.null(clusters)) clusters <- match(clusters, clusters)
  strata <- if (has_fixed_groups(design)) {
    fixed_strata(design$groups, rows, clusters, block)
  } else {
    list(rows)
  }
  if (!is.null(clusters)) {
    strata <- lapply(strata, function(rows) unname(split(rows, clusters[rows])))
  }
  if (sum(lengths(strata)) < 2L) {
    abort_data("A bootstrap needs at least two ", if (is.null(clusters)) "rows." else "groups.")
  }
  list(strata = strata, block = block_length(block, lengths(strata)), grouped = !is.null(clusters))
}

# A sampled group that was drawn in pieces would have another mean loss.
check_groups_whole <- function(groups, clusters) {
  divided <- divided_groups(groups, clusters)
  if (length(divided) > 0L) {
    abort_argument(
      "The fit's groups are a sample, so they are drawn whole, but `groups` divides ",
      enumerate(divided, "\""), ". Leave `groups` out, or refit with `fixed_groups = TRUE` to ",
      "draw within them."
    )
  }
}

# The rows of each fixed group, or all rows as one if clusters or blocks cross the groups.
fixed_strata <- function(groups, rows, clusters, block) {
  groups <- groups[rows]
  strata <- split(rows, groups, drop = TRUE)
  if (is.null(clusters)) {
    check_group_counts(lengths(strata), "row")
    crossed <- !is.null(block) && length(rle(as.integer(groups))$lengths) > length(strata)
  } else {
    check_group_clusters(groups, clusters[rows])
    crossed <- length(divided_groups(clusters[rows], groups)) > 0L
  }
  if (crossed) list(rows) else unname(strata)
}

check_group_clusters <- function(groups, clusters) {
  undivided <- setdiff(as.character(unique(groups)), divided_groups(groups, clusters))
  if (length(undivided) > 0L) {
    abort_argument(
      "The fit's groups are fixed, so clusters are drawn within them, but `groups` has only one ",
      "label in ", enumerate(undivided, "\""), ". Give finer labels, or refit with ",
      "`fixed_groups = FALSE` to draw whole groups."
    )
  }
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

# The design of one replicate.
draw_design <- function(design, plan) {
  drawn <- do.call(c, lapply(plan$strata, function(units) {
    units[draw_places(length(units), plan$block)]
  }))
  resample <- design_rows(design, unlist(drawn))
  if (has_fixed_groups(design)) {
    check_groups_drawn(resample, design)
  } else if (!is.null(design$groups)) {
    # A sampled group that is drawn twice counts as two.
    labels <- paste(rep(seq_along(drawn), lengths(drawn)), resample$groups)
    resample$groups <- match(labels, unique(labels))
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
