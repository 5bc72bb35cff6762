# Fixed groups are the whole population of groups, and their rows are the sample. The fit is the
# same as for sampled groups; its standard errors, bootstrap, folds and scores are not.

# Methods that take groups as the independent units need more of them than this.
max_fixed_groups <- 20L

# With fewer rows in a typical group, its mean loss is too far from normal to work within it.
min_fixed_group_rows <- 20L

# `model` is a fit or a design.
has_fixed_groups <- function(model) {
  isTRUE(model[["fixed_groups"]])
}

has_sampled_groups <- function(model) {
  !is.null(model[["group_weights"]]) && !has_fixed_groups(model)
}

check_fixed_groups <- function(fixed_groups) {
  if (!is.null(fixed_groups)) check_flag(fixed_groups, "fixed_groups")
}

# The design with its `fixed_groups`, which stays NULL without groups. A choice of NULL is left to
# are_few_and_large().
with_fixed_groups <- function(design, fixed_groups) {
  if (is.null(design$group_weights)) {
    if (isTRUE(fixed_groups)) abort_argument("`fixed_groups` needs `groups`.")
    return(design)
  }
  if (is.null(fixed_groups)) fixed_groups <- are_few_and_large(count_by_group(design))
  design$fixed_groups <- fixed_groups
  design
}

are_few_and_large <- function(counts) {
  length(counts) <= max_fixed_groups && stats::median(counts) >= min_fixed_group_rows
}

# The number of rows, or of trials, in each group that has weight.
count_by_group <- function(design) {
  UseMethod("count_by_group")
}

#' @export
count_by_group.default <- function(design) {
  counts <- if (is.null(design$counts)) {
    frequencies_of(design, length(design$groups))
  } else {
    rowSums(design$counts)
  }
  counts[design$weights == 0] <- 0
  counts <- group_sums(counts, as.integer(design$groups))
  counts[counts > 0]
}
