# The values that a study compares its estimates with: `truth` and `null`.
#
# *Targets* are a list with the `name` of the argument, and these for each pair of a generator and
# an estimator, with the estimator changing fastest:
#   values       NULL, or a numeric vector
#   source       which part of the argument that came from, such as "truth$normal"
#   reference_n  the size of the sample that gave the values, or Inf

study_pairs <- function(plan) {
  study_cases(replace(plan, "n", list(plan$n[1L])))[c("design", "estimator")]
}

#' Read `truth` or `null`
#'
#' @param given What the user passed.
#' @param name A string: the argument's name.
#' @param plan A list of the `generators`, `estimators` and sizes `n`.
#' @return Targets.
#' @noRd
read_targets <- function(given, name, plan) {
  pairs <- study_pairs(plan)
  choices <- list(generator = names(plan$generators), estimator = names(plan$estimators))
  found <- unname(Map(function(design, estimator) {
    pick_target(given, name, choices, list(generator = design, estimator = estimator))
  }, pairs$design, pairs$estimator))
  list(
    name = name, values = lapply(found, `[[`, "values"), source = vapply(found, `[[`, "", "source"),
    reference_n = rep(Inf, length(found))
  )
}

# Descends into `given` by the `chosen` generator and estimator, as far as it is named by the
# `choices` of those.
pick_target <- function(given, source, choices, chosen) {
  labels <- names(given)
  by <- Find(function(noun) length(labels) > 0L && all(labels %in% choices[[noun]]), names(choices))
  if (!is.null(by) && !is.data.frame(given)) {
    check_distinct_labels(labels, source)
    label <- chosen[[by]]
    inner <- if (label %in% labels) given[[label]]
    return(pick_target(inner, paste0(source, "$", label), choices[names(choices) != by], chosen))
  }
  if (identical(class(given), "list") && length(choices) > 0L) {
    abort_target_names(labels, source, choices)
  }
  list(values = if (!is.null(given)) check_target_values(given, source), source = source)
}

abort_target_names <- function(labels, source, choices) {
  known <- paste0("the ", names(choices), "s (", vapply(choices, enumerate, ""), ")")
  abort_argument(
    "`", source, "` is a list, so its names must be among ", paste(known, collapse = " or "),
    if (length(labels) > 0L) paste(", not", enumerate(labels)), "."
  )
}

check_target_values <- function(given, source) {
  if (!is.numeric(given) || length(given) == 0L || any(is.infinite(given))) {
    abort_argument("`", source, "` must hold finite numbers, not ", describe_value(given), ".")
  }
  values <- flat_estimate(given)
  check_distinct_labels(names(values), source)
  values
}

# Fills in the values that `targets` lack, from one sample of size `n` of each generator.
with_reference_truth <- function(targets, plan, n, stream) {
  pairs <- study_pairs(plan)
  lacking <- vapply(targets$values, is.null, NA)
  for (design in unique(pairs$design[lacking])) {
    own <- which(lacking & pairs$design == design)
    targets$values[own] <- with_stream(stream, {
      data <- with_context(
        plan$generators[[design]](n), reference_failure(design, n), "lrisk_bad_argument"
      )
      lapply(pairs$estimator[own], reference_estimate, plan$estimators, data, n)
    })
    targets$source[own] <- NA
    targets$reference_n[own] <- n
  }
  targets
}

reference_failure <- function(label, n) {
  paste0(
    "Give `truth`, or another `reference_n`. On the reference sample of ", format_count(n), ", ",
    enumerate(label), " failed"
  )
}

# An estimator that fails here still has a variance and intervals, so the study goes on.
reference_estimate <- function(label, estimators, data, n) {
  tryCatch({
    estimate <- read_estimate(estimators[[label]](data), NULL)$estimate
    names(estimate) <- estimate_terms(names(estimate), length(estimate))
    replace(estimate, !is.finite(estimate), NA)
  }, error = function(error) {
    if (is_time_limit(error)) stop(error)
    warn(paste0(reference_failure(label, n), ": ", conditionMessage(error)), "lrisk_no_truth")
    NA_real_
  })
}

# The terms that each pair of a generator and an estimator has in these `rows` of results.
pair_terms <- function(rows, plan) {
  pair <- (rows$case - 1L) %/% length(plan$n) + 1L
  count <- length(plan$generators) * length(plan$estimators)
  lapply(split_by_code(rows$term, pair, count), unique)
}

# Whether each pair has one unnamed value, which fits any terms.
fits_any_terms <- function(targets) {
  all(lengths(targets$values) == 1L) && is.null(names(unlist(targets$values)))
}

# Refuses values that do not fit the terms in these `results`.
check_targets <- function(targets, results, plan) {
  terms <- pair_terms(results$rows, plan)
  estimators <- study_pairs(plan)$estimator
  for (source in unique(targets$source[!is.na(targets$source)])) {
    own <- which(targets$source == source)
    values <- targets$values[[own[1L]]]
    counts <- lengths(terms[own])
    # An estimator that has only failed so far may have any terms.
    if (!is.null(names(values)) && all(counts > 0L)) {
      items <- list(names = unique(unlist(terms[own])), noun = "term")
      check_labels_known(names(values), items, source)
    }
    misfit <- own[counts > 0L & counts != length(values)][1L]
    if (is.null(names(values)) && length(values) > 1L && !is.na(misfit)) {
      abort_argument(
        "`", source, "` has ", count_of(length(values), "value"), ", but ",
        enumerate(estimators[misfit]), " estimates ", enumerate(terms[[misfit]]),
        ". Name the values."
      )
    }
  }
}

# The value for each of these `terms`, or NA.
target_values <- function(values, terms) {
  if (!is.null(names(values))) {
    unname(values[match(terms, names(values))])
  } else if (length(values) == 1L) {
    rep(values, length(terms))
  } else {
    as.double(values)[seq_along(terms)]
  }
}
