# The folds of a cross-validation. `parts` comes from read_spec().

# A factor with the fold of each row of the design, or NA for a row that is not scored.
assign_folds <- function(folds, parts) {
  design <- parts$design
  n <- length(design$y)
  rows <- if (is.null(design$weights)) seq_len(n) else which(design$weights > 0)
  y <- design$y[rows]
  if (!is.null(design$counts)) {
    # A row is listed once for each class that it has.
    outcomes <- index_outcomes(design)
    rows <- outcomes$rows
    y <- outcomes$y
  }
  # Each row's unit is its sampled group, or itself.
  whole <- has_sampled_groups(design)
  units <- if (whole) as.integer(design$groups)[rows] else rows
  first <- !duplicated(units)
  labels <- if (length(folds) == 1L && is_time_series(design, parts$settings)) {
    block_folds(folds, rows)
  } else if (length(folds) == 1L) {
    strata <- fold_strata(design, rows[first], y[first])
    random_folds(folds, strata, if (whole) "group" else "row")[match(units, units[first])]
  } else {
    given_folds(dated_folds(folds, design), parts$source, n, rows)
  }
  if (whole) check_groups_in_folds(design$groups[rows], labels)
  categories <- if (is_remote(design$x)) {
    gather_rare_levels(design$x, rows, labels)
  } else {
    lapply(as.list(parts$frame)[categorical_columns(parts)], `[`, rows)
  }
  if (!is.null(design$classes)) {
    categories[[response_label(parts$origin)]] <- design$classes[y + 1]
  }
  without_rare_levels(labels, categories, units, rows)[match(seq_len(n), rows)]
}

# A number for each of the `rows`, which tells apart their fixed groups and their classes `y`.
fold_strata <- function(design, rows, y) {
  strata <- if (is.null(design$classes)) integer(length(rows)) else y
  if (has_fixed_groups(design)) {
    strata <- strata + as.integer(design$groups)[rows] * (max(strata) + 1)
  }
  strata
}

check_groups_in_folds <- function(groups, folds) {
  divided <- divided_groups(groups, folds)
  if (length(divided) > 0L) {
    abort_argument(
      "`folds` must keep each group in one fold, but divides ", enumerate(divided, "\""),
      ". To split the groups' rows, set `fixed_groups = TRUE`."
    )
  }
}

categorical_columns <- function(parts) {
  if (is.null(parts$frame)) {
    return(NULL)
  }
  # A level of `by` has a smooth of its own, but a new level of a random effect is simply 0.
  terms <- attr(parts$frame, "terms")
  by <- lapply(attr(terms, "smooths"), function(smooth) smooth$inputs[[smooth$spec$by]])
  by <- parts$frame[variable_places(Filter(Negate(is.null), by), terms)]
  union(categorical_predictors(parts$frame), names(Filter(is_categorical, by)))
}

# Deals the units out in turn, stratum by stratum.
random_folds <- function(count, strata, noun = "row") {
  n <- length(strata)
  count <- check_fold_count(count, n, noun)
  factor(replace(integer(n), order(strata, sample.int(n)), rep_len(seq_len(count), n)))
}

# Consecutive `rows` of a series share a fold, as each would give its neighbours away.
block_folds <- function(count, rows) {
  times <- dense_ranks(rows)
  factor(ceiling(as.double(times) * check_fold_count(count, max(times), "row") / max(times)))
}

check_fold_count <- function(count, n, noun) {
  count <- check_count(count, "folds", 2L)
  if (count > n) {
    abort_argument(
      "`folds` is ", count, ", more than the ", count_of(n, noun), ".",
      if (noun == "group") " To split the groups' rows, set `fixed_groups = TRUE`."
    )
  }
  count
}

dated_folds <- function(folds, design) {
  if (is_remote(design$x)) folds else align_rows(list(data = design$x, folds = folds))$folds
}

given_folds <- function(folds, source, n, rows) {
  count <- if (is.null(source)) n else source$count
  if (!is.atomic(folds) || !is_one_column(folds) || !length(folds) %in% c(count, n)) {
    abort_argument(
      "`folds` must be a number of folds, or a vector with a label for each of the ",
      count_of(count, "row"), ", not ", describe_value(folds), "."
    )
  }
  if (!is.null(source) && length(folds) == count) rows <- source$rows[rows]
  check_complete(folds[rows], "folds", rows)
  labels <- factor(folds[rows])
  if (nlevels(labels) < 2L) abort_argument("`folds` must have at least two different labels.")
  labels
}

# Takes each level that lies in one fold out of the folds, with the `units` that hold it.
# `categories` is a named list of the columns that have levels, and `rows` may repeat.
without_rare_levels <- function(folds, categories, units, rows) {
  rare <- lapply(categories, function(x) {
    straddling <- x[folds != folds[match(x, x)]]
    unique(x[!x %in% straddling & !is.na(x)])
  })
  rare <- Filter(length, rare)
  if (length(rare) == 0L) {
    return(folds)
  }
  kept <- units %in% units[Reduce(`|`, Map(`%in%`, categories[names(rare)], rare))]
  named <- paste(vapply(rare, enumerate, "", "\""), "in", vapply(names(rare), enumerate, ""))
  subject <- paste("Only one fold has rows of", paste(named, collapse = "; "))
  if (all(kept)) {
    abort_data(
      subject, ", so no row can be predicted from the others. Drop that term, or change `folds`.",
      column = names(rare)
    )
  }
  scored <- factor(replace(folds, kept, NA))
  count <- length(unique(rows[kept]))
  emptied <- setdiff(levels(folds), levels(scored))
  warn(
    paste0(
      subject, ". Such rows (", format_count(count), ") stay in every training set and are ",
      "not scored", if (length(emptied) > 0L) paste(", which empties fold", enumerate(emptied, "")),
      ". Merge rare levels to score them."
    ),
    "lrisk_rare_level",
    levels = lapply(rare, as.character)
  )
  scored
}

# What a fold's design is made from: the `design` itself, or, if a term learns its coding from the
# rows as ns() does its knots, the `frame` and the `variables` that such terms read.
fold_source <- function(parts) {
  design <- parts$design
  frame <- parts$frame
  variables <- if (!is.null(frame)) stored_data(frame)
  learnt <- if (!is.null(frame)) learnt_variables(parts$origin, names(variables))
  if (length(learnt) == 0L) {
    return(list(design = design, sparse = isS4(design$x)))
  }
  attr(frame, "terms") <- fit_terms(parts$origin)
  reads <- expression_variables(attr(parts$origin$terms, "variables")[c(1L, learnt + 1L)])
  list(
    frame = frame, learnt = learnt, variables = .subset(variables, names(variables) %in% reads),
    loss = design$loss, contrasts = design$contrasts,
    sparse = if (!isTRUE(design$auto_sparse)) isS4(design$x),
    group_weights = design$group_weights, smooths = design$smooths,
    fixed_groups = design$fixed_groups, inactive = which(design$weights == 0)
  )
}

# The places of the predictors that learn their coding, and can be computed again from the `stored`
# variables. The response stays as it is, since losses are comparable only if all folds share it.
learnt_variables <- function(origin, stored) {
  variables <- as.list(attr(origin$terms, "variables"))[-1L]
  predvars <- as.list(attr(origin$terms, "predvars"))[-1L]
  absent <- setdiff(c(names(origin$inputs$prototypes), origin$inputs$summarised), stored)
  Filter(function(j) {
    !identical(variables[[j]], predvars[[j]]) &&
      !any(expression_variables(variables[[j]]) %in% absent)
  }, setdiff(which(is_used(origin$terms)), 1L))
}

# The design of all rows, coded without a look at those in `test`.
fold_design <- function(source, test, settings) {
  design <- if (is.null(source$frame)) source$design else recoded_design(source, test)
  pick_smoothness(design, settings, design_rows(design, -test))
}

recoded_design <- function(source, test) {
  frame <- source$frame
  terms <- attr(frame, "terms")
  unseen <- c(test, source$inactive)
  training <- lapply(source$variables, take_rows, -unseen)
  for (j in source$learnt) {
    variable <- attr(terms, "variables")[[j + 1L]]
    frame[[j]] <- with_context(
      {
        fixed <- stats::makepredictcall(eval(variable, training, environment(terms)), variable)
        eval(fixed, source$variables, environment(terms))
      },
      paste(enumerate(names(frame)[j]), "failed on the training rows of a fold")
    )
  }
  design <- without_count_warnings(
    frame_design(
      frame, source$loss, source$contrasts, source$sparse, source$group_weights, source$smooths
    )
  )
  with_fixed_groups(design, source$fixed_groups)
}
