# Groups as the units of risk. A design's `groups` has a label or a code for each row, and its
# `group_weights` is "equal" or "size". A group's loss is the weighted mean over its rows.

with_groups <- function(design, groups, group_weights, rows = NULL) {
  design[c("groups", "group_weights")] <- list(
    as_groups(groups, length(design$y), rows), check_group_weights(group_weights, groups)
  )
  design
}

# NULL without groups.
check_group_weights <- function(group_weights, groups) {
  if (is.null(group_weights)) group_weights <- "equal"
  chosen <- check_choice(group_weights, "group_weights", c("equal", "size"))
  if (is.null(groups) && chosen == "size") abort_argument("`group_weights` needs `groups`.")
  if (!is.null(groups)) chosen
}

# The user's labels as a factor.
as_groups <- function(x, n, rows = NULL) {
  if (is.null(x)) {
    return(NULL)
  }
  check_group_vector(x)
  check_complete(check_length(x, "groups", n), "groups", rows)
  values <- sort(unique(x))
  structure(match(x, values), levels = group_labels(values), class = "factor")
}

check_group_vector <- function(x) {
  if (!is.atomic(x) || !is_one_column(x)) {
    abort_data(
      "`groups` must be one vector or factor, such as a column of the data, not ",
      describe_value(x), ". To cross two columns, use interaction().",
      column = "groups"
    )
  }
  check_storage(x, "groups")
}

group_labels <- function(values) {
  if (!is.double(values)) {
    return(as.character(values))
  }
  make.unique(if (is.object(values)) as.character(values) else sprintf("%.15g", values))
}

# For a design's groups: each row's `codes` (from 1) and `shares` of its group, and each group's
# `first` row, `rows`, `size` (the sum of the weights) and `mass`.
index_groups <- function(groups, weights, group_weights) {
  groups <- as.integer(groups)
  present <- which(tabulate(groups) > 0L)
  codes <- match(groups, present)
  rows <- tabulate(codes)
  size <- if (is.null(weights)) as.double(rows) else group_sums(weights, codes)
  list(
    codes = codes, first = match(present, groups), rows = rows, size = size,
    mass = group_masses(size, group_weights),
    shares = (if (is.null(weights)) 1 else weights) / size[codes]
  )
}

group_sums <- function(values, codes) {
  as.vector(rowsum(values, codes))
}

# The groups whose rows do not all have the same label, as text.
divided_groups <- function(groups, labels) {
  as.character(unique(groups[labels != labels[match(groups, groups)]]))
}

group_masses <- function(size, group_weights) {
  masses_of(if (identical(group_weights, "size")) size, length(size))
}

# One row for each group that has weight, or NULL. `design` can also be a fit.
group_table <- function(design, losses, risk_weights) {
  if (is.null(design$groups)) {
    return(NULL)
  }
  units <- design_units(design, losses)
  if (!is.null(design$weights)) risk_weights <- risk_weights[design$weights > 0]
  new_group_table(
    as.character(units$labels), units$index$rows, units$weights, units$losses,
    group_sums(risk_weights, units$index$codes)
  )
}

new_group_table <- function(group, rows, mass, loss, weight) {
  list2DF(list(group = group, rows = rows, mass = mass, loss = loss, weight = weight))
}

# The risk weight of each row of a design, all of which have weight. Tied losses share equally.
row_risk_weights <- function(design, losses, settings) {
  units <- design_units(design, losses)
  q <- lrisk_weights(
    units$losses, settings$spectrum, units$weights, settings$smoothing, settings$divergence
  )
  if (is.null(units$index)) q else q[units$index$codes] * units$index$shares
}

# `model` is a design, a fit or its summary.
has_groups <- function(model) {
  !is.null(model[["group_weights"]])
}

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
