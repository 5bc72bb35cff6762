# What a result is, in words.

describe_losses <- function(fit) {
  paste0(if (has_groups(fit)) "group-mean ", format(fit$loss), " losses")
}

# Where the rows are, to follow their count.
describe_places <- function(fit) {
  paste0(
    if (has_trials(fit)) paste0(" (", count_of(fit$ntrials, "trial"), ")"),
    if (has_groups(fit)) {
      paste(
        " in", count_of(fit$ngroups, "group"),
        if (fit$group_weights == "size") "weighted by size" else "of equal weight"
      )
    },
    describe_source(fit)
  )
}

describe_fixed_groups <- function(fit) {
  if (has_fixed_groups(fit)) {
    paste(
      "The groups are taken as fixed, and their", if (has_trials(fit)) "trials" else "rows",
      "as the sample. If the groups are a sample of many, set `fixed_groups = FALSE`."
    )
  }
}

describe_source <- function(fit) {
  if (is_sharded(fit)) paste(", from", describe_shards(fit$shards$data))
}

describe_dropped <- function(fit) {
  if (fit$ndropped > 0) {
    paste0(" (", stats::naprint(structure(seq_len(fit$ndropped), class = "omit")), ")")
  }
}

describe_objective <- function(fit) {
  estimator_of(fit)$describe(fit)
}

describe_risk <- function(fit) {
  paste0(
    "Minimises ", describe_spectrum(fit$spectrum, describe_losses(fit)),
    describe_tail(fit),
    if (fit$smoothing > 0) {
      paste0(", with ", fit$divergence, " smoothing of ", format(fit$smoothing, digits = 4L))
    },
    describe_penalty(fit), if (is_constrained(fit)) ", under constraints", ".",
    describe_prediction(fit),
    if (!is.null(fit$spectrum_reason)) {
      paste0(" ", format(fit$spectrum), " is the default for ", fit$spectrum_reason, ".")
    }
  )
}

# Only the mean loss is least at the true probability.
describe_prediction <- function(fit) {
  if (has_trials(fit) || loss_link(fit$loss)$name %in% probability_links) {
    event <- if (has_trials(fit)) "a success" else enumerate(fit$classes[2L], "\"")
    if (is_mean(fit$spectrum)) {
      paste0(" Models the probability of ", event, ".")
    } else {
      paste0(" Predicts a score from 0 to 1 for ", event, ", which is not calibrated to its rate.")
    }
  }
}

describe_tail <- function(fit) {
  units <- risk_units(fit)
  if (is_searched(fit)) {
    return(describe_left_out(units))
  }
  p <- superquantile_level(fit$spectrum)
  if (!is.na(p) && !p %in% 0:1) paste0(" (", describe_tail_units(units, 1 - p), ")")
}

# How many of the `units` a tail with this `share` of their mass holds.
describe_tail_units <- function(units, share) {
  if (units$weighted && is.null(units$risk_weights)) {
    return("by weight")
  }
  frequencies <- frequencies_of(units, length(units$weights))
  weights <- (units$weights / frequencies)[units$weights > 0]
  equal <- length(weights) == 0L || min(weights) >= (1 - 4 * .Machine$double.eps) * max(weights)
  # The size of the tail, in units of the smallest weight.
  size <- share * if (equal) units$count else sum(units$weights) / min(weights)
  if (size < 1 - 1e-9) {
    paste0("the tail is under one ", units$noun, ", so this is the largest loss")
  } else if (equal) {
    count_of(round(size, 1L), units$noun)
  } else {
    paste("by weight;", count_of(sum(frequencies[units$risk_weights > 0]), units$noun))
  }
}

# The trials of a row may be left out in part, so they are not counted.
describe_left_out <- function(units) {
  q <- units$risk_weights
  out <- sum(q == 0 & masses_of(units$weights, length(q)) > 0)
  if (out > 0L && units$noun != "trial") paste0(" (leaving out ", count_of(out, units$noun), ")")
}

describe_penalty <- function(fit) {
  if (fit$lambda > 0) {
    kind <- c("a ridge", "an elastic-net", "a lasso")[1L + (fit$l1_ratio > 0) + (fit$l1_ratio == 1)]
    paste0(
      ", plus ", kind, " penalty (lambda = ", format(fit$lambda, digits = 4L),
      if (!fit$l1_ratio %in% 0:1) paste(", l1_ratio =", format(fit$l1_ratio, digits = 4L)), ")"
    )
  }
}

describe_result <- function(fit, digits) {
  c(
    paste0(
      "Risk ", format(fit$risk, digits = digits),
      if (is_penalised(fit)) paste(" and objective", format(fit$objective, digits = digits)),
      " on ", count_of(fit$nobs, "row"), describe_places(fit),
      describe_dropped(fit), "."
    ),
    if (identical(fit[["loss"]]$name, "squared")) "The squared loss is half the squared residual.",
    describe_convergence(fit)
  )
}

describe_convergence <- function(result) {
  if (is_searched(result)) {
    return(describe_search(result))
  }
  paste0(
    if (result$converged) "Converged" else "Not converged", ": relative duality gap ",
    format(result$gap, digits = 2L), " after ", count_of(result$iterations, "iteration"), "."
  )
}

describe_search <- function(result) {
  search <- result$search
  paste0(
    if (result$converged) "The best local minimum found" else "Not converged. The best point found",
    ", reached from ", format_count(search$reached), " of ", count_of(search$starts, "start"),
    ". A lower one may exist."
  )
}

# For a result of many `points`.
describe_gaps <- function(result) {
  paste0(
    if (result$converged) "All" else paste("Only", sum(result$points$converged)),
    " converged; the largest relative duality gap is ", format(result$gap, digits = 2L), "."
  )
}

describe_cautions <- function(fit) {
  found <- fit$diagnostics
  aliased <- coefficient_names(fit)[is.na(as.matrix(fit$coefficients)[, 1L])]
  c(
    if (length(aliased) > 0L) paste0("Aliased with other columns: ", enumerate(aliased), "."),
    if (length(found$separation) > 0L) {
      paste0("Separation: no finite optimum exists for ", enumerate(found$separation), ".")
    },
    if (isTRUE(found$collapsed)) "Collapsed: the best fit for this tail is a constant.",
    if (length(found$not_unique) > 0L) {
      paste0("Not unique: other values for ", enumerate(found$not_unique), " do equally well.")
    }
  )
}
