# The design of a model on shards. Each worker builds that of its own rows, in two rounds: the first
# finds the levels, and the second codes the rows with the levels of all.
#
# The driver's design has an `x` without rows, and `shards`:
#   handle, workers       where the rows are; workers without any are left out
#   rows, sizes         each of those workers' count of rows, and sum of weights
#   nobs, trials        the user's rows, and NULL or their trials. With those, `rows` are outcomes.
#   gathered            NULL, or for a design from place_design(), each worker's rows of it
#   has_offset          whether the rows have an offset
#   groups              NULL, or their `labels`, `rows`, `trials`, `size` and `mass`, and for each
#                       worker the `codes` and `pieces` (sums of weights) of those that it has

# The design and origin of a specification whose `data` is shards. Its `rows` are the `request`.
read_shards <- function(spec) {
  request <- spec$rows
  shards <- request$data
  loss <- spec$settings$loss
  handle <- find_handle(shards)
  request["group_weights"] <- list(
    check_group_weights(request$group_weights, request$extras$groups)
  )
  described <- shard_terms(shards, request, spec$env)
  terms <- attr(described, "terms")
  na_action <- check_na_action(request$na.action)
  found <- ask_workers(
    handle, "worker_frame", terms, request$extras, na_action, loss, !isFALSE(request$sparse)
  )
  dropped <- sum(vapply(found, `[[`, 0, "dropped"))
  workers <- which(vapply(found, `[[`, 0, "rows") > 0)
  if (length(workers) == 0L) {
    abort_data("No rows are left to fit. Check `subset`, `weights` and the missing values.")
  }
  found <- found[workers]
  attributes(terms)[names(found[[1L]]$terms)] <- found[[1L]]$terms
  cluster <- list(
    handle = handle, workers = workers, rows = vapply(found, `[[`, 0, "rows"),
    sizes = vapply(found, `[[`, 0, "size"), nobs = sum(vapply(found, `[[`, 0, "nobs")),
    trials = cluster_trials(found),
    has_offset = found[[1L]]$has_offset,
    groups = merge_groups(lapply(found, `[[`, "groups"), request$group_weights)
  )
  if (sum(cluster$sizes) == Inf) abort_data("`weights` must have a finite sum.", column = "weights")
  if (is.null(loss) && !is.null(cluster$trials)) loss <- default_loss(trial_classes)
  design <- code_shards(cluster, terms, lapply(found, `[[`, "values"), loss, request)
  # The fit needs to find the shards again, but not the names of their sources and columns.
  shards$sources$source <- shards$columns <- NULL
  list(design = design, origin = new_origin(
    spec$call, spec$envs, terms = terms, ndropped = dropped, weighted = found[[1L]]$weighted,
    inputs = with_used_levels(attr(described, "inputs"), lapply(found, `[[`, "levels"), terms),
    shards = list(data = shards, extras = request$extras),
    fingerprint = if (!request$model) list()
  ))
}

# `used` has for each worker the levels that its rows have of each factor.
with_used_levels <- function(inputs, used, terms) {
  strings <- code_names(attr(terms, "variables"))$strings
  for (name in intersect(names(inputs$prototypes), names(used[[1L]]))) {
    levels <- unlist(lapply(used, `[[`, name))
    inputs$prototypes[[name]] <- hide_unused_levels(inputs$prototypes[[name]], strings, levels)
  }
  inputs
}

# The `expressions` that give a value for each row, with the constants that they use.
shard_extras <- function(expressions, shards, formula_env, env) {
  columns <- with_source(shards)
  lapply(Filter(Negate(is.null), expressions), function(expr) {
    names <- code_names(expr)
    names$variables <- setdiff(names$variables, names(columns))
    where <- extra_environment(expr, columns, formula_env, env)
    kept <- least_capture(
      function(capture) copy_scope(names, where, capture),
      function(scope) list(eval(expr, columns, scope)), where
    )
    structure(call("~", expr), class = "formula", .Environment = kept$value)
  })
}

# The shards' prototype_row(), with the column that names a row's source.
with_source <- function(shards) {
  handle <- find_handle(shards)
  row <- handle$prototype
  if (is.null(row[[".source"]])) row$.source <- factor(NA, handle$labels)
  row
}

# A frame without columns that has the model's "terms" and "inputs".
shard_terms <- function(shards, request, env) {
  terms <- checked_terms(request$formula, find_handle(shards)$prototype)
  row <- with_source(shards)
  check_no_bars(terms, row)
  frame <- structure(list(), terms = structure(terms, predvars = attr(terms, "variables")))
  source <- list(data = row, count = 1L, rows = 1L)
  frame <- describe_inputs(frame, source, list(offset = request$extras$offset[[2L]]), env)
  attr(attr(frame, "terms"), "predvars") <- NULL
  frame
}

worker_frame <- function(state, terms, extras, na_action, loss, sparse) {
  worker_finish(state)
  frame <- if (nrow(state$data) > 0L) {
    with_sources(state, shard_frame(state$data, terms, extras, na_action, loss))
  }
  dropped <- length(attr(frame, "na.action"))
  if (NROW(frame) == 0L) {
    return(list(rows = 0, dropped = dropped))
  }
  state$frame <- frame
  state$rows <- frame[["(row)"]]
  weights <- frame[["(weights)"]]
  coded <- vapply(frame, is_categorical, NA)[seq_along(in_terms(terms))] & in_terms(terms)
  state$categories <- .subset(frame, which(coded))
  frequencies <- frame[["(frequencies)"]]
  first <- if (is.null(frequencies)) rep(TRUE, nrow(frame)) else frame[["(first)"]]
  has_classes <- !is.null(frequencies) || (!is.null(loss) && is_class_loss(loss))
  coded[1L] <- has_classes || is_categorical(frame[[1L]])
  values <- Map(distinct_values, .subset(frame, which(coded)), names(frame)[which(coded)], sparse)
  factors <- Filter(is.factor, .subset(state$data, names(state$data) %in% all.vars(terms)))
  groups <- frame[["(groups)"]]
  if (!is.null(groups)) {
    labels <- unique(groups)
    state$groups <- index_groups(match(groups, labels), weights, "size")
    codes <- state$groups$codes
    # Without frequencies, the weights are the trials if another worker finds counts.
    groups <- list(
      labels = labels, rows = tabulate(codes[first]), size = state$groups$size,
      trials = if (is.null(frequencies)) state$groups$size else group_sums(frequencies, codes)
    )
  }
  list(
    rows = nrow(frame), nobs = sum(first), dropped = dropped,
    trials = if (!is.null(frequencies)) sum(frequencies),
    size = if (is.null(weights)) nrow(frame) else sum(weights),
    terms = attributes(attr(frame, "terms"))[c("predvars", "dataClasses")], values = values,
    groups = groups, has_offset = !is.null(frame_offset(frame)),
    weighted = if (is.null(frequencies)) !is.null(weights) else any(weights != frequencies),
    levels = lapply(factors, function(x) observed_levels(x[state$rows]))
  )
}

# The frame of the rows that count. It may have none.
shard_frame <- function(data, terms, extras, na_action, loss) {
  for (variable in as.list(attr(terms, "variables"))[-1L]) {
    check_row_wise(variable, data, environment(terms), enumerate(deparse1(variable)))
  }
  extras <- Map(function(extra, name) {
    check_row_wise(extra[[2L]], data, environment(extra), enumerate(name))
    eval(extra[[2L]], data, environment(extra))
  }, extras, names(extras))
  if (!is.null(extras$groups)) check_group_vector(extras$groups)
  if (!is.null(extras$subset) && !is.logical(extras$subset)) {
    abort_argument("On shards, `subset` must be a condition on the columns, not row numbers.")
  }
  frame <- build_frame(terms, data, extras, function(frame) complete_rows(frame, na_action))
  if (nrow(frame) == 0L) frame else counted_rows(frame, loss)
}

# Other workers may have complete rows, even if this one has none.
complete_rows <- function(frame, na_action) {
  if (nrow(frame) > 0L && (!anyNA(frame[1L, ]) || any(stats::complete.cases(frame)))) {
    return(drop_incomplete(frame, na_action))
  }
  kept <- with_context(na_action(frame), "There are missing values")
  Map(check_complete, kept, column_label(kept, seq_along(kept)), list(attr(kept, "row.names")))
  kept
}

counted_rows <- function(frame, loss) {
  rows <- attr(frame, "row.names")
  frame[["(row)"]] <- as.integer(rows)
  weights <- frame[["(weights)"]]
  if (!is.null(weights)) {
    weights <- frame[["(weights)"]] <- as_numbers(weights, "weights")
    if (any(weights != 0)) check_weights(weights, nrow(frame), rows)
  }
  if (holds_counts(frame[[1L]], loss, weights)) {
    return(outcome_frame(frame))
  }
  response_vector(frame[[1L]], names(frame)[1L], rows)
  if (all(weights > 0)) frame else frame[weights > 0, , drop = FALSE]
}

# A condition's row is counted over the worker's shards. Users need the source, and the row in that.
with_sources <- function(state, code) {
  withCallingHandlers(
    code,
    lrisk_bad_data = function(error) stop(locate_in_source(error, state)),
    lrisk_fractional_counts = function(condition) {
      warning(locate_in_source(condition, state))
      invokeRestart("muffleWarning")
    }
  )
}

locate_in_source <- function(condition, state) {
  row <- suppressWarnings(as.numeric(condition[["row"]]))
  if (length(row) != 1L || is.na(row)) {
    return(condition)
  }
  k <- findInterval(row - 1, state$starts)
  place <- function(row) paste0(" in row ", format(row, scientific = FALSE))
  condition$row <- row - state$starts[k]
  condition$source <- state$labels[k]
  found <- regexpr(place(row), condition$message, fixed = TRUE)
  parts <- regmatches(condition$message, found, invert = TRUE)[[1L]]
  condition$message <- paste0(
    parts[1L], place(condition$row), " of the source ", enumerate(condition$source, "\""), parts[2L]
  )
  condition
}

# An identifier is refused here, before its values travel.
distinct_values <- function(x, name, sparse) {
  if (!is_one_column(x)) abort_data(enumerate(name), " is a matrix of text.", column = name)
  values <- unique(x)
  if (is.character(x) && length(values) > 10000L) check_not_numbers(x, name)
  check_matrix_size(
    if (sparse) 128 else length(x), length(values), paste("The coding of", enumerate(name)),
    "Drop it or merge its levels."
  )
  values
}

merge_groups <- function(parts, group_weights) {
  if (is.null(parts[[1L]])) {
    return(NULL)
  }
  field <- function(name) lapply(parts, `[[`, name)
  joined <- join_values(field("labels"), "groups")
  warn_of_spellings(unique(joined), "groups")
  groups <- as_groups(joined, length(joined))
  codes <- as.integer(groups)
  size <- group_sums(unlist(field("size")), codes)
  list(
    labels = levels(groups), rows = group_sums(unlist(field("rows")), codes), size = size,
    trials = group_sums(unlist(field("trials")), codes),
    mass = group_masses(size, group_weights), pieces = field("size"),
    codes = unname(split(codes, rep(seq_along(parts), lengths(field("size")))))
  )
}

# The local rules choose the loss and the levels, from a frame that has each distinct value often
# enough not to look like an identifier, unless it is one.
code_shards <- function(cluster, terms, values, loss, request) {
  check_same_coding(lapply(values, names))
  variables <- names(attr(terms, "dataClasses"))[seq_along(in_terms(terms))]
  frame <- lapply(stats::setNames(nm = variables), function(name) {
    if (!name %in% names(values[[1L]])) {
      # A stand-in for a numeric column, which every loss takes as a response.
      return(1)
    }
    distinct <- unique(join_values(lapply(values, `[[`, name), name))
    warn_of_spellings(distinct, name)
    distinct[rep_len(seq_along(distinct), min(sum(cluster$rows), 2 * length(distinct)))]
  })
  attr(frame, "terms") <- terms
  response <- encode_response(frame[[1L]], variables[1L], loss)
  classes <- if (!is.null(response$classes)) observed_levels(frame[[1L]])
  xlevels <- frame_levels(frame, NULL)
  contrasts <- check_contrasts(request$contrasts, frame)
  is_auto <- is.null(request$sparse) &&
    suits_sparse(frame, xlevels, contrasts, sum(cluster$rows)) &&
    all(unlist(ask_cluster(cluster, "worker_has_matrix")))
  designs <- ask_cluster(
    cluster, "worker_design", response$loss, classes, xlevels, contrasts, getOption("contrasts"),
    is_auto || isTRUE(request$sparse), !is.null(cluster$trials)
  )
  check_same_coding(lapply(designs, `[[`, "names"))
  design <- designs[[1L]]
  design$column_sums <- NULL
  design$auto_sparse <- is_auto
  sums <- Reduce(`+`, lapply(designs, `[[`, "column_sums"))
  design[c("group_weights", "shards", "column_means")] <- list(
    request$group_weights, cluster, unname(sums) / cluster$nobs
  )
  as_sharded_design(design)
}

as_sharded_design <- function(design) {
  structure(design, class = "sharded_design")
}

check_same_coding <- function(names) {
  odd <- setdiff(unlist(names), Reduce(intersect, names))
  if (length(odd) > 0L) {
    abort_data(
      "The formula gives ", enumerate(odd), " another type or shape on some workers than on ",
      "others. Compute it in `read`, with one type.",
      column = odd
    )
  }
}

ask_cluster <- function(cluster, task, ..., each = NULL) {
  ask_workers(cluster$handle, task, ..., each = each, workers = cluster$workers)
}

worker_has_matrix <- function(state) {
  has_matrix()
}

# Gives the design without its rows.
worker_design <- function(state, loss, classes, xlevels, contrasts, default_contrasts, sparse,
                          has_trials) {
  old <- options(contrasts = default_contrasts)
  on.exit(options(old))
  frame <- state$frame
  state$frame <- NULL
  response <- if (is.null(classes)) {
    rows <- attr(frame, "row.names")
    with_sources(state, encode_response(frame[[1L]], names(frame)[1L], loss, NULL, rows))
  } else {
    list(y = match_levels(frame[[1L]], classes) - 1, classes = as.character(classes), loss = loss)
  }
  x <- model_matrix(frame, xlevels, contrasts, as_training_factor, sparse)
  design <- state$design <- matrix_design(x, frame, response, frame[["(weights)"]], xlevels)
  if (has_trials) state$design$frequencies <- worker_frequencies(frame)
  # Binomial counts have a row for each outcome.
  first <- frame[["(first)"]]
  design$column_sums <- column_sums(if (is.null(first)) x else x[first, , drop = FALSE])
  design[c("x", "y", "weights", "offset")] <- list(x[0L, , drop = FALSE], NULL, NULL, NULL)
  design
}

# Frees what a fit needed.
worker_finish <- function(state) {
  if (!is.null(state$session)) core_worker_close(state$session)
  state$session <- state$design <- state$frame <- state$groups <- state$weights <- NULL
  state$matrix <- state$rows <- state$categories <- NULL
}

is_sharded_design <- function(design) {
  inherits(design, "sharded_design")
}

# Binomial counts on shards. Each worker turns its rows into outcomes (see design-trials.R) as soon
# as it has read them, and from there on the model is one of weighted 0/1 rows.

# The frame of the outcomes, with the further columns "(frequencies)" and "(first)", which marks one
# outcome of each row.
outcome_frame <- function(frame) {
  weights <- frame[["(weights)"]]
  counts <- encode_counts(frame[[1L]], names(frame)[1L], weights, attr(frame, "row.names"))
  outcomes <- index_outcomes(counts)
  frame <- frame[outcomes$rows, , drop = FALSE]
  frame[[1L]] <- outcomes$y
  frame[["(weights)"]] <- outcomes$weights
  frame[["(frequencies)"]] <- outcomes$frequencies
  frame[["(first)"]] <- !duplicated(outcomes$rows)
  frame
}

# The trials on all workers, or NULL. `found` has each one's result of worker_frame(). A worker
# whose proportions are all 0 or 1 cannot tell that its weights are trials.
cluster_trials <- function(found) {
  trials <- lapply(found, `[[`, "trials")
  unaware <- vapply(trials, is.null, NA)
  if (!all(unaware)) sum(unlist(trials), vapply(found[unaware], `[[`, 0, "size"))
}

# The frequencies of a worker's outcomes, once it is known that the model is of counts.
worker_frequencies <- function(frame) {
  if (is.null(frame[["(frequencies)"]])) frame[["(weights)"]] else frame[["(frequencies)"]]
}
