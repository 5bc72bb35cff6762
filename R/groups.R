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

# The `losses` and `weights` of the units of risk, from the losses of a design's rows.
unit_losses <- function(design, losses) {
  if (is.null(design$groups)) {
    return(list(losses = losses, weights = design$weights))
  }
  table <- group_table(design, losses)
  list(losses = table$loss, weights = table$mass)
}

# One row for each group that has weight, or NULL. `design` can also be a fit.
group_table <- function(design, losses, risk_weights = numeric(length(losses))) {
  if (is.null(design$groups)) {
    return(NULL)
  }
  rows <- if (is.null(design$weights)) seq_along(losses) else which(design$weights > 0)
  weights <- design$weights[rows]
  index <- index_groups(design$groups[rows], weights, design$group_weights)
  new_group_table(
    as.character(design$groups[rows[index$first]]), index$rows, index$mass,
    group_sums(index$shares * losses[rows], index$codes),
    group_sums(risk_weights[rows], index$codes)
  )
}

new_group_table <- function(group, rows, mass, loss, weight) {
  list2DF(list(group = group, rows = rows, mass = mass, loss = loss, weight = weight))
}

# The risk weight of each row of a design, all of which have weight. Tied losses share equally.
row_risk_weights <- function(design, losses, settings) {
  units <- unit_losses(design, losses)
  q <- lrisk_weights(
    units$losses, settings$spectrum, units$weights, settings$smoothing, settings$divergence
  )
  if (is.null(design$groups)) {
    return(q)
  }
  index <- index_groups(design$groups, design$weights, design$group_weights)
  q[index$codes] * index$shares
}

# `model` is a design, a fit or its summary.
has_groups <- function(model) {
  !is.null(model[["group_weights"]])
}
