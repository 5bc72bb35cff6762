# Limits are a model's constraints as numbers. They concern each coefficient, class by class, and
# then each of some sums of them.
#   a             the sums, a row each
#   lower, upper  the limits on all of those
#   stated        a matrix of those two as the user knows them, with NA for any that is not theirs
#   rule          NULL, or a sentence on why there are such limits
#   labels        what to call each
#   caps          a list of risk_constraint(), named by their labels

new_limits <- function(names, lower, upper, sums, caps = list()) {
  gather <- function(field) unlist(lapply(sums, `[[`, field), use.names = FALSE)
  limits <- list(
    a = do.call(rbind, c(list(matrix(0, 0L, length(names))), lapply(sums, `[[`, "a"))),
    lower = c(lower, gather("lower")), upper = c(upper, gather("upper")),
    labels = make.unique(c(names, gather("labels")), " #"), caps = caps
  )
  limits$stated <- cbind(limits$lower, limits$upper)
  crossed <- which(limits$lower > limits$upper)
  if (length(crossed) > 0L) {
    abort_infeasible(
      limits$labels[crossed], "The lower limit on ", enumerate(limits$labels[crossed]),
      " is above the upper one."
    )
  }
  limits
}

# Sums of the coefficients, in the form that new_limits() takes.
limited_sums <- function(a, lower, upper, labels) {
  list(a = a, lower = rep_len(lower, nrow(a)), upper = rep_len(upper, nrow(a)), labels = labels)
}

# What the arguments can call each coefficient, from the most general label to its own. Values
# without names are for the `slopes`: those of the linear terms.
coefficient_labels <- function(design) {
  k <- predictor_width(design)
  own <- if (k > 1L) {
    paste(rep(design$classes, each = length(design$names)), design$names, sep = ":")
  }
  columns <- seq_along(design$names)
  slopes <- rep(columns > (design$intercept != "none") & !columns %in% smooth_places(design), k)
  list(
    names = if (k > 1L) own else design$names, slopes = slopes, noun = "coefficient",
    aliases = list(rep(design$terms, k), rep(design$names, k)), classes = k
  )
}

# The limits of a fit, or NULL.
fit_limits <- function(design, settings) {
  if (!is_constrained(settings)) {
    return(NULL)
  }
  labels <- coefficient_labels(design)
  caps <- cap_list(settings$constraints)
  lower <- align_values(settings$lower, labels, "lower", -Inf)
  upper <- align_values(settings$upper, labels, "upper", Inf)
  check_curves_unbounded(lower > -Inf | upper < Inf, design)
  sums <- constraint_sums(settings$constraints, labels)
  limits <- new_limits(labels$names, lower, upper, sums, caps)
  if (labels$classes == 1L) limits else with_class_sums(limits, design, settings)
}

# The signs and sizes of a curve's columns are arbitrary, so a bound on them would mean nothing.
check_curves_unbounded <- function(bounded, design) {
  curves <- smooth_places(design, Negate(is_random_effect))
  columns <- intersect(rep_len(seq_along(design$names), length(bounded))[bounded], curves)
  if (length(columns) > 0L) {
    abort_unsupported(
      "`lower` and `upper` cannot bound ", enumerate(unique(design$terms[columns])),
      ": its coefficients are those of a basis, and say nothing of the curve's sign or shape."
    )
  }
}

# The multiples `a` with a column for each coefficient.
expand_multiples <- function(a, labels) {
  size <- length(labels$names)
  check_matrix_size(nrow(a), size, "The linear constraints", "Use fewer of them.")
  if (is.null(colnames(a))) {
    if (!ncol(a) %in% c(size, sum(labels$slopes))) {
      abort_argument(
        "A linear constraint must name its ", labels$noun, "s, or have a value for each: ", size,
        ", not ", ncol(a), "."
      )
    }
    places <- if (ncol(a) == size) seq_len(size) else which(labels$slopes)
  } else {
    check_labels_known(colnames(a), labels[c("names", "noun")], "constraints")
    places <- match(colnames(a), labels$names)
  }
  full <- matrix(0, nrow(a), size, dimnames = list(rownames(a), labels$names))
  full[, places] <- a
  full
}

# A name for each of a list of constraints, or "".
given_labels <- function(constraints) {
  if (is.null(names(constraints))) character(length(constraints)) else names(constraints)
}

constraint_sums <- function(constraints, labels) {
  constraints <- Filter(Negate(is_cap), constraints)
  unname(Map(function(constraint, label) {
    a <- expand_multiples(constraint$a, labels)
    if (nzchar(label) && is.null(rownames(a))) {
      rownames(a) <- if (nrow(a) == 1L) label else paste0(label, seq_len(nrow(a)))
    }
    limited_sums(unname(a), constraint$lower, constraint$upper, sum_labels(a))
  }, constraints, given_labels(constraints)))
}

cap_list <- function(constraints) {
  caps <- as.list(Filter(is_cap, constraints))
  labels <- given_labels(caps)
  labels[!nzchar(labels)] <- vapply(caps[!nzchar(labels)], function(x) format(x$spectrum), "")
  stats::setNames(caps, make.unique(labels, " #"))
}

# Marks the columns that the limits concern: all of them, if they concern an intercept, since that
# stands for a combination of them.
limited_columns <- function(limits, design) {
  p <- length(design$names)
  coefficients <- seq_len(ncol(limits$a))
  by_column <- function(marks) rowSums(matrix(marks, p)) > 0
  lower <- limits$lower[coefficients]
  upper <- limits$upper[coefficients]
  summed <- by_column(colSums(limits$a != 0) > 0)
  any <- summed | by_column(lower > -Inf | upper < Inf)
  all <- design$intercept != "none" && any[1L]
  # A constant column's coefficient can be left out, unless it is needed for a limit's sake.
  list(any = any | all, needed = summed | by_column(lower > 0 | upper < 0) | all)
}

# The solver holds one class's coefficient of a free column at 0, and their mean is then taken out.
# A constrained column needs that rule as a constraint.
with_class_sums <- function(limits, design, settings) {
  unpenalised <- penalty_shares(design, settings) + smooth_strengths(design, settings) == 0
  columns <- which(limited_columns(limits, design)$any & unpenalised)
  sums <- outer(columns, rep(seq_along(design$names), predictor_width(design)), "==") + 0
  limits$a <- rbind(limits$a, sums)
  limits$lower <- c(limits$lower, numeric(length(columns)))
  limits$upper <- c(limits$upper, numeric(length(columns)))
  limits$labels <- c(limits$labels, character(length(columns)))
  limits$stated <- rbind(limits$stated, matrix(NA, length(columns), 2L))
  limits$rule <- "A column's unpenalised coefficients sum to 0 over the classes."
  limits
}

# Settings whose constraints name their coefficients, so that they keep their meaning in update().
name_constraints <- function(settings, design) {
  if (!is_constrained(settings) || anyDuplicated(design$names) > 0L) {
    return(settings)
  }
  labels <- coefficient_labels(design)
  columns <- design$names[labels$slopes[seq_along(design$names)]]
  for (side in c("lower", "upper")) {
    bounds <- settings[[side]]
    if (all(is.null(names(bounds)), length(bounds) == length(columns), length(bounds) > 1L)) {
      names(settings[[side]]) <- columns
    }
  }
  for (i in which(!vapply(settings$constraints, is_cap, NA))) {
    a <- expand_multiples(settings$constraints[[i]]$a, labels)
    settings$constraints[[i]]$a <- a[, colSums(a != 0) > 0 | all(a == 0), drop = FALSE]
  }
  settings
}

# A fit's `bounds` for another design: one on a column that has gone goes with it.
carried_bounds <- function(bounds, design) {
  labels <- coefficient_labels(design)
  if (!is.null(names(bounds))) {
    bounds <- bounds[names(bounds) %in% c(labels$names, unlist(labels$aliases))]
  }
  if (length(bounds) > 0L) bounds
}
